// Gives a rule its meaning in three steps: its names, whether its variables are bound, and its types.
#include <algorithm>
#include <set>

#include "datalog/order.hpp"
#include "datalog/types.hpp"

namespace gyre::datalog {
namespace {

/// Numbers a rule's variables and relations, and leaves only variables, constants and wildcards in its atoms.
class Resolver {
 public:
  Resolver(const Program& program, Rule& rule) : program_(program), rule_(rule) {}

  void run() {
    find_relation(rule_.head);
    Scope scope;
    resolve(rule_.body, rule_.head.terms, scope);
  }

 private:
  using Scope = std::map<std::string, std::uint32_t>;

  void find_relation(Literal& atom) const {
    atom.relation = program_.relation_named(atom.name, atom.at);
    const std::vector<Column>& columns = program_.relations[atom.relation].columns;
    if (atom.terms.size() == columns.size()) return;
    program_.source.fail(
        ErrorKind::Type, atom.at,
        shown(atom.name) + " has " + several(columns.size(), "column") + ", and is given " +
            std::to_string(atom.terms.size()),
        "give a value or `_` for each of " +
            shown(atom.name + '(' + joined(columns, ", ", [](const Column& column) { return column.name; }) + ')'));
  }

  Term fresh_variable(std::size_t at) {
    const auto number = static_cast<std::uint32_t>(rule_.variables.size());
    std::string name = "value";
    for (std::size_t count = 2; std::ranges::count(rule_.variables, name) != 0; ++count)
      name = "value" + std::to_string(count);
    return {.kind = Term::Variable, .at = at, .text = rule_.variables.emplace_back(name), .value = number};
  }

  /// The variables within an aggregate are left for its own scope.
  void declare(Term& term, Scope& scope) {
    if (term.kind == Term::Variable) {
      const auto [entry, is_new] = scope.try_emplace(term.text, rule_.variables.size());
      if (is_new) rule_.variables.push_back(term.text);
      term.value = entry->second;
    }
    for (std::size_t i = 0; term.kind == Term::Apply && i < term.parts.size(); ++i) declare(term.parts[i], scope);
  }

  /// `results` are the terms that use what the body binds.
  void resolve(std::vector<Literal>& body, std::vector<Term>& results, Scope& scope) {
    for (Term& term : results) declare(term, scope);
    for (Literal& literal : body) {
      if (literal.reads_relation()) find_relation(literal);
      for (Term& term : literal.terms) declare(term, scope);
    }
    std::vector<Literal> added;
    for (Term& term : results) move_aggregates(term, scope, added);
    for (Literal& literal : body) {
      for (Term& term : literal.terms) {
        if (term.kind != Term::Wildcard || !literal.reads_relation()) move_aggregates(term, scope, added);
        if ((term.kind != Term::Apply && !term.is_result) || literal.kind != Literal::Atom) continue;
        const Term value = std::exchange(term, fresh_variable(term.at));
        added.push_back({Literal::Comparison, value.at, "is", {term, value}});
        count_added(value.at);
      }
    }
    std::ranges::move(added, std::back_inserter(body));
  }

  void count_added(std::size_t at) {
    program_.source.require_at_most(limits::literals, ++added_, at, "aggregates and computed arguments in a rule");
  }

  void move_aggregates(Term& term, const Scope& scope, std::vector<Literal>& added) {
    if (term.kind == Term::Wildcard)
      program_.source.fail(ErrorKind::Type, term.at, "`_` has no value to give here",
                           "use a variable that an atom binds");
    for (std::size_t i = 0; term.kind == Term::Apply && i < term.parts.size(); ++i)
      move_aggregates(term.parts[i], scope, added);
    if (term.kind != Term::Aggregate) return;
    count_added(term.at);
    const std::size_t first_own = rule_.variables.size();
    Scope inner = scope;
    hide_combined(term.parts[0], term.body, inner);
    resolve(term.body, term.parts, inner);
    std::set<std::uint32_t> outer;
    const auto note = [&](std::uint32_t variable) {
      if (variable < first_own) outer.insert(variable);
    };
    for_each_variable(term.parts[0], note);
    for (const Literal& literal : term.body) for_each_variable(literal, note);
    Term moved = std::exchange(term, fresh_variable(term.at));
    term.is_result = true;
    added.push_back({.kind = Literal::Aggregate,
                     .at = moved.at,
                     .name = moved.text,
                     .terms = {term, std::move(moved.parts[0])},
                     .body = std::move(moved.body),
                     .outer = {outer.begin(), outer.end()}});
  }

  /// As in Souffle, a variable that an aggregate combines is its own, whatever the same name means outside.
  static void hide_combined(const Term& combined, const std::vector<Literal>& body, Scope& scope) {
    const auto is_it = [&](const Term& term) { return term.kind == Term::Variable && term.text == combined.text; };
    const auto binds_it = [&](const Literal& atom) {
      return atom.kind == Literal::Atom && std::ranges::any_of(atom.terms, is_it);
    };
    if (combined.kind == Term::Variable && std::ranges::any_of(body, binds_it)) scope.erase(combined.text);
    for (std::size_t i = 0; combined.kind == Term::Apply && i < combined.parts.size(); ++i)
      hide_combined(combined.parts[i], body, scope);
  }

  const Program& program_;
  Rule& rule_;
  std::size_t added_ = 0;
};

void require_bound(const Source& source, const Term& term, const Bound& bound, bool is_fact) {
  for (const Term& part : term.parts) require_bound(source, part, bound, is_fact);
  if (term.kind != Term::Variable || bound[term.value]) return;
  source.fail(ErrorKind::Type, term.at, "nothing binds " + shown(term.text),
              is_fact
                  ? "a fact has only constants; write a symbol in double quotes"
                  : "use it in an atom that is neither negated nor within an aggregate, or give it a value with `=`");
}

void require_bound(const Source& source, const std::vector<Literal>& body, std::span<const Term> results, Bound bound,
                   bool is_fact) {
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const Literal& literal : body) {
      const auto bind = [&](std::uint32_t variable) {
        has_changed = has_changed || !bound[variable];
        bound[variable] = true;
      };
      if (literal.kind == Literal::Atom) for_each_variable(literal, bind);
      if (const std::optional<std::size_t> side = defined_side(literal, bound)) bind(literal.terms[*side].value);
    }
  }
  // An aggregate's result is unbound only because something that it takes is, which is the better thing to name.
  for (const Literal& literal : body) {
    for (const std::uint32_t variable : literal.outer) {
      const auto is_it = [&](const Term& term) { return term.kind == Term::Variable && term.value == variable; };
      for_each_literal(literal.body, [&](const Literal& inner) {
        if (const auto found = std::ranges::find_if(inner.terms, is_it);
            found != inner.terms.end() && !bound[variable]) {
          source.fail(ErrorKind::Type, found->at,
                      "nothing binds " + shown(found->text) + " outside this aggregate, where it is used too",
                      "bind it with an atom there, or rename it here; an aggregate gives no witness");
        }
      });
    }
    if (literal.kind == Literal::Aggregate)
      require_bound(source, literal.body, std::span(literal.terms).last(1), bound, false);
  }
  for (const Literal& literal : body) {
    for (std::size_t i = literal.terms.size(); literal.kind != Literal::Aggregate && i-- > 0;)
      require_bound(source, literal.terms[i], bound, false);
  }
  for (const Term& term : results) require_bound(source, term, bound, is_fact);
}

}  // namespace

void check(Program& program) {
  program.facts.resize(program.relations.size());
  for (Rule& rule : std::exchange(program.rules, {})) {
    Resolver(program, rule).run();
    require_bound(program.source, rule.body, rule.head.terms, Bound(rule.variables.size()), rule.body.empty());
    give_types(program, rule);
    const auto is_constant = [](const Term& term) { return term.kind == Term::Constant; };
    if (rule.body.empty() && std::ranges::all_of(rule.head.terms, is_constant)) {
      std::vector<std::uint32_t>& cells = program.facts[rule.head.relation];
      for (const Term& term : rule.head.terms) cells.push_back(term.value);
      if (rule.head.terms.empty()) cells.push_back(0);
    } else {
      program.source.require_at_most(limits::rules, program.rules.size() + 1, rule.head.at, "rules");
      program.rules.push_back(std::move(rule));
    }
  }
}

}  // namespace gyre::datalog
