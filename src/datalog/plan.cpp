#include "datalog/plan.hpp"

#include <algorithm>
#include <set>

#include "datalog/cuts.hpp"

namespace gyre::datalog {
namespace {

void add_joins(Stratum& stratum, const Program& program, std::size_t number, const Strata& strata, Guesses& guesses) {
  const Rule& rule = program.rules[number];
  const auto is_recursive = [&](const Literal& literal) {
    return literal.kind == Literal::Atom &&
           strata.stratum_of[literal.relation] == strata.stratum_of[rule.head.relation];
  };
  if (std::ranges::none_of(rule.body, is_recursive))
    stratum.joins.push_back({number, guesses.order(rule, is_recursive, {})});
  for (std::size_t i = 0; i < rule.body.size(); ++i) {
    const Literal& atom = rule.body[i];
    if (!is_recursive(atom)) continue;
    const bool drives = std::ranges::any_of(atom.terms, [](const Term& term) { return term.kind != Term::Wildcard; });
    stratum.joins.push_back(
        {number, guesses.order(rule, is_recursive, drives ? std::optional(i) : std::nullopt), atom.relation, drives});
    stratum.is_recursive = true;
  }
}

std::string columns_of(const Program& program, std::uint32_t relation, const std::vector<std::uint32_t>& key) {
  return joined(key, ", ", [&](std::uint32_t column) { return program.relations[relation].columns[column].name; });
}

void explain_steps(std::string& text, const Program& program, const std::vector<Literal>& steps, bool has_news,
                   const std::string& indent) {
  for (const Literal& step : steps) {
    const bool is_news = std::exchange(has_news, false);
    text += indent +
            (is_news                          ? "each new "
             : step.action == Literal::Scan   ? "each "
             : step.action == Literal::Define ? "let "
                                              : "if ") +
            spelled(step);
    text += uses_index(step) ? ", by the index on " + columns_of(program, step.relation, step.key) + '\n' : "\n";
    explain_steps(text, program, step.body, false, indent + "  ");
  }
}

}  // namespace

Plan plan(Program& program) {
  Guesses guesses(program);
  cut_rules(program, guesses);
  const Strata strata(program);
  Plan made{{}, std::vector<bool>(program.relations.size())};
  for (const std::vector<std::uint32_t>& members : std::span(strata.members).first(strata.needed)) {
    made.strata.push_back({members});
    for (const std::uint32_t member : members) {
      program.relations[member].is_needed = true;
      made.keeps_rows[member] = !program.relations[member].outputs.empty();
    }
  }
  for (std::size_t i = 0; i < program.rules.size(); ++i)
    add_joins(made.strata[strata.stratum_of[program.rules[i].head.relation]], program, i, strata, guesses);

  std::set<Index> indexes;
  for (Stratum& stratum : made.strata) {
    for (const Join& join : stratum.joins) {
      for_each_literal(join.steps, [&](const Literal& step) {
        const bool is_news = join.drives_by_news && &step == join.steps.data();
        if (uses_index(step) || (step.action == Literal::Scan && !is_news)) made.keeps_rows[step.relation] = true;
        if (!uses_index(step) || !indexes.insert({step.relation, step.key}).second) return;
        const bool grows = std::ranges::binary_search(stratum.relations, step.relation);
        (grows ? stratum.growing_indexes : stratum.finished_indexes).push_back({step.relation, step.key});
      });
    }
  }
  return made;
}

std::string explained(const Program& program, const Plan& plan) {
  std::string text;
  for (std::size_t number = 0; const Stratum& stratum : plan.strata) {
    text += "stratum " + std::to_string(++number) +
            (stratum.joins.empty()  ? ", given: "
             : stratum.is_recursive ? ", until nothing is new: "
                                    : ", once: ");
    text += joined(stratum.relations, ", ", [&](std::uint32_t relation) { return program.relations[relation].name; }) +
            '\n';
    for (std::size_t last = program.rules.size(); const Join& join : stratum.joins) {
      const Rule& rule = program.rules[join.rule];
      if (std::exchange(last, join.rule) == join.rule) {
        text += "  and again:\n";
      } else {
        text += "  line " + std::to_string(program.source.line_of(rule.head.at)) + ": " + spelled(rule) + '\n';
      }
      explain_steps(text, program, join.steps, join.drives_by_news, "    ");
    }
  }
  return text.empty() ? "nothing is evaluated, since there is no `.output` or `.printsize`\n" : text;
}

}  // namespace gyre::datalog
