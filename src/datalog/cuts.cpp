#include "datalog/cuts.hpp"

#include <algorithm>
#include <set>

#include "datalog/order.hpp"

namespace gyre::datalog {
namespace {

/// A variable of an atom that is used nowhere else becomes `_`, so that the atom may be a mere test.
void drop_lone_variables(Rule& rule) {
  std::vector<std::size_t> uses(rule.variables.size());
  const auto count = [&](const Literal& literal) {
    for (const Term& term : literal.terms) for_each_variable(term, [&](std::uint32_t variable) { ++uses[variable]; });
  };
  count(rule.head);
  for_each_literal(rule.body, count);
  for_each_literal(rule.body, [&](Literal& literal) {
    for (Term& term : literal.terms) {
      if (literal.kind == Literal::Atom && term.kind == Term::Variable && uses[term.value] == 1)
        term.kind = Term::Wildcard;
    }
  });
}

class Cutter {
 public:
  Cutter(Program& program, Guesses& guesses) : program_(program), guesses_(guesses), strata_(program) {}

  void run() {
    for (Rule& rule : std::exchange(program_.rules, {})) {
      stratum_ = strata_.stratum_of[rule.head.relation];
      if (stratum_ >= strata_.needed) continue;
      lift_aggregates(rule);
      while (cut(rule)) {
      }
      program_.rules.push_back(std::move(rule));
    }
  }

 private:
  static void tidy(Rule& rule) {
    drop_lone_variables(rule);
    std::ranges::sort(rule.body, {}, [](const Literal& literal) { return spelled(literal); });
  }

  [[nodiscard]] bool is_recursive(const Literal& literal) const {
    return literal.kind == Literal::Atom && strata_.stratum_of[literal.relation] == stratum_;
  }

  /// Makes `body` the rule of a new relation over some variables, and gives the atom that stands for it.
  Literal split_off(const Rule& whole, std::vector<Literal> body, std::vector<Term> variables, bool has_one_tuple) {
    Relation relation{whole.head.name + '#' + std::to_string(++parts_[whole.head.relation]), {}};
    for (const Term& variable : variables) relation.columns.push_back({variable.text, variable.type});
    Literal atom{Literal::Atom, whole.head.at, relation.name, std::move(variables),
                 static_cast<std::uint32_t>(program_.relations.size())};
    const bool stays = std::ranges::any_of(body, [&](const Literal& literal) { return is_recursive(literal); });
    strata_.stratum_of.push_back(stays ? stratum_ : ~0U);
    guesses_.add(relation, has_one_tuple);
    program_.relations.push_back(std::move(relation));
    program_.facts.emplace_back();
    tidy(program_.rules.emplace_back(Rule{atom, std::move(body), whole.variables}));
    return atom;
  }

  /// One that takes nothing from its rule need be worked out only once.
  void lift_aggregates(Rule& rule) {
    if (std::ranges::count(rule.body, Literal::Atom, &Literal::kind) == 0) return;
    for (Literal& literal : rule.body) {
      if (literal.kind == Literal::Aggregate && literal.outer.empty() && !may_fail(literal))
        literal = split_off(rule, {literal}, {literal.terms[0]}, true);
    }
  }

  /// The variables of the first steps that the rest or the head uses, if those steps also tell rows apart by something
  /// else.
  static std::optional<std::vector<Term>> passed_on(const Rule& rule, std::span<const Literal> first,
                                                    std::span<const Literal> rest) {
    std::set<std::uint32_t> wanted;
    const auto want = [&](std::uint32_t variable) { wanted.insert(variable); };
    for_each_variable(rule.head, want);
    for (const Literal& literal : rest) for_each_variable(literal, want);
    std::vector<Term> passed;
    std::set<std::uint32_t> seen;
    bool drops_something = false;
    std::size_t widest = 3;
    for (const Literal& literal : first) {
      if (literal.action == Literal::Test) continue;
      widest = std::max(widest, literal.terms.size());
      for (const Term& term :
           std::span(literal.terms).first(literal.action == Literal::Scan ? literal.terms.size() : 1)) {
        const bool is_wanted = term.kind == Term::Variable && wanted.contains(term.value);
        if (is_wanted && seen.insert(term.value).second) passed.push_back(term);
        drops_something =
            drops_something || (literal.action == Literal::Scan && !is_wanted && term.kind != Term::Constant);
      }
    }
    // Wide rows seldom repeat, and would only take memory.
    return drops_something && passed.size() <= widest ? std::optional(passed) : std::nullopt;
  }

  /// Cuts before a step that is costly for each row that comes to it. The new relation is then never larger than what
  /// the whole rule would have gone through.
  bool cut(Rule& rule) {
    tidy(rule);
    const auto recursive = [&](const Literal& literal) { return is_recursive(literal); };
    std::optional<std::size_t> driver;
    if (std::ranges::count_if(rule.body, recursive) == 1)
      driver = std::ranges::find_if(rule.body, recursive) - rule.body.begin();
    const std::vector<Literal> steps = guesses_.order(rule, recursive, driver);
    std::size_t scans = 0;
    for (auto step = steps.begin(); step != steps.end() && !may_fail(*step); ++step) {
      const bool is_scan = step->action == Literal::Scan;
      const bool is_product = scans >= 1 && is_scan && step->key.empty();
      if ((scans >= 2 && is_scan) || is_product || (scans >= 1 && step->kind == Literal::Aggregate)) {
        if (std::optional<std::vector<Term>> passed = passed_on(rule, {steps.begin(), step}, {step, steps.end()})) {
          rule.body.assign(step, steps.end());
          rule.body.push_back(split_off(rule, {steps.begin(), step}, std::move(*passed), false));
          return true;
        }
      }
      if (is_product) break;
      scans += is_scan ? 1 : 0;
    }
    return false;
  }

  Program& program_;
  Guesses& guesses_;
  Strata strata_;
  std::uint32_t stratum_ = 0;
  std::map<std::uint32_t, std::size_t> parts_;
};

}  // namespace

Guesses::Guesses(const Program& program) {
  std::vector<bool> has_rules(program.relations.size());
  for (const Rule& rule : program.rules) has_rules[rule.head.relation] = true;
  for (std::size_t i = 0; i < program.relations.size(); ++i) {
    const Relation& relation = program.relations[i];
    add(relation, false);
    const std::size_t facts = program.facts[i].size() / width_of(relation);
    if (!has_rules[i] && relation.inputs.empty()) sizes_.back() = static_cast<double>(facts + 1);
  }
}

void Guesses::add(const Relation& relation, bool has_one_tuple) {
  sizes_.push_back(has_one_tuple || relation.columns.empty() ? 1 : relation.columns.size() == 1 ? 1e3 : 1e4);
}

std::vector<Literal> Guesses::order(const Rule& rule, const std::function<bool(const Literal&)>& is_recursive,
                                    std::optional<std::size_t> driver) {
  std::map<std::uint32_t, double> usual;
  for (const Literal& literal : rule.body) {
    if (is_recursive(literal) && usual.emplace(literal.relation, sizes_[literal.relation]).second)
      sizes_[literal.relation] *= 10;
  }
  std::vector<Literal> steps = ordered(rule, sizes_, driver);
  for (const auto& [relation, size] : usual) sizes_[relation] = size;
  return steps;
}

void cut_rules(Program& program, Guesses& guesses) { Cutter(program, guesses).run(); }

}  // namespace gyre::datalog
