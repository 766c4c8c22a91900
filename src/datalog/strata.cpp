#include "datalog/strata.hpp"

#include <algorithm>

namespace gyre::datalog {
namespace {

/// For each relation, those that its rules read.
using Reads = std::vector<std::vector<std::uint32_t>>;

constexpr std::uint32_t unplaced = ~0U;

/// Tarjan's search for strong components, with a stack of its own since chains of relations may be long.
class StratumFinder {
 public:
  StratumFinder(const Reads& reads, Strata& strata) : reads_(reads), strata_(strata), lowest_(reads.size(), unplaced) {}

  void search_from(std::uint32_t root) {
    if (lowest_[root] == unplaced) enter(root);
    while (!path_.empty()) {
      const auto [relation, position, next] = path_.back();
      if (next == reads_[relation].size()) {
        path_.pop_back();
        if (lowest_[relation] == position) close(position);
      } else if (const std::uint32_t read = reads_[relation][next]; lowest_[read] == unplaced) {
        enter(read);
      } else {
        if (strata_.stratum_of[read] == unplaced) lowest_[relation] = std::min(lowest_[relation], lowest_[read]);
        ++path_.back().next;
      }
    }
  }

 private:
  struct Visit {
    std::uint32_t relation, position;
    std::size_t next;
  };

  void enter(std::uint32_t relation) {
    lowest_[relation] = static_cast<std::uint32_t>(open_.size());
    path_.push_back({relation, lowest_[relation], 0});
    open_.push_back(relation);
  }

  void close(std::uint32_t position) {
    for (const std::uint32_t member : std::span(open_).subspan(position))
      strata_.stratum_of[member] = static_cast<std::uint32_t>(strata_.members.size());
    std::ranges::sort(strata_.members.emplace_back(open_.begin() + position, open_.end()));
    open_.resize(position);
  }

  const Reads& reads_;
  Strata& strata_;
  std::vector<std::uint32_t> lowest_;  ///< The lowest position in `open_` that each is known to reach.
  std::vector<std::uint32_t> open_;
  std::vector<Visit> path_;
};

/// A shortest way from one relation to another, as in "a -> b -> c".
std::string way_between(const Program& program, const Reads& reads, std::uint32_t from, std::uint32_t to) {
  std::vector<std::uint32_t> before(reads.size(), unplaced);
  std::vector<std::uint32_t> reached{from};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (const std::uint32_t next : reads[reached[i]]) {
      if (before[next] != unplaced) continue;
      before[next] = reached[i];
      reached.push_back(next);
    }
  }
  std::vector<std::string> names{program.relations[to].name};
  for (std::uint32_t at = to; at != from; at = before[at]) names.push_back(program.relations[before[at]].name);
  std::ranges::reverse(names);
  return joined(names, " -> ");
}

}  // namespace

Strata::Strata(const Program& program) : stratum_of(program.relations.size(), unplaced) {
  Reads reads(program.relations.size());
  for (const Rule& rule : program.rules) {
    for_each_literal(rule.body, [&](const Literal& literal) {
      if (literal.reads_relation()) reads[rule.head.relation].push_back(literal.relation);
    });
  }
  StratumFinder finder(reads, *this);
  for (std::uint32_t i = 0; i < reads.size(); ++i) {
    if (program.relations[i].prints_size || !program.relations[i].outputs.empty()) finder.search_from(i);
  }
  needed = members.size();
  for (std::uint32_t i = 0; i < reads.size(); ++i) finder.search_from(i);

  for (const Rule& rule : program.rules) {
    const auto require_earlier = [&](const Literal& literal, const char* how) {
      if (!literal.reads_relation() || stratum_of[literal.relation] != stratum_of[rule.head.relation]) return;
      program.source.fail(ErrorKind::Type, literal.at,
                          shown(literal.name) + " is " + how + " within a cycle: " + rule.head.name + " -> " +
                              way_between(program, reads, literal.relation, rule.head.relation),
                          "each there depends on the next; break the cycle, so that " + shown(literal.name) +
                              " is complete before this rule runs");
    };
    for (const Literal& literal : rule.body) {
      if (literal.kind == Literal::Negation) require_earlier(literal, "negated");
      for_each_literal(literal.body, [&](const Literal& inner) { require_earlier(inner, "aggregated"); });
    }
  }
}

}  // namespace gyre::datalog
