#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "datalog/source.hpp"
#include "datalog/symbols.hpp"

// A program on its way from text to a plan: parse() makes it, check() gives its rules their meaning, and plan() in
// plan.hpp decides how they run.
namespace gyre::datalog {

struct Literal;

struct Term {
  /// Checking turns Digits and Strings into Constants, and moves each Aggregate out into a Literal.
  enum Kind : std::uint8_t { Variable, Wildcard, Constant, Apply, Digits, String, Aggregate };

  Kind kind = Wildcard;
  std::size_t at = 0;
  std::string text{};         ///< A name, an operator, digits or a string's bytes.
  std::vector<Term> parts{};  ///< The operands, or what an aggregate combines.
  std::vector<Literal> body;  ///< Of an aggregate.
  ColumnType type = ColumnType::Number;
  std::uint32_t value = 0;  ///< The number of a variable in its rule, or a constant's cell.
  bool is_result = false;   ///< Of a variable: that only its aggregate can give it a value.
};

struct Literal {
  enum Kind : std::uint8_t { Atom, Negation, Comparison, Aggregate };
  /// What a plan does with it.
  enum Action : std::uint8_t {
    Test,    ///< Goes on or not. For an atom, all but its wildcards are known.
    Scan,    ///< Goes on with each row that fits.
    Define,  ///< Gives the variable that is its first term a value.
  };

  Kind kind = Atom;
  std::size_t at = 0;
  /// A relation; `count`, `sum`, `min` or `max`; or an operator, where `is` compares cells and is not written.
  std::string name{};
  /// Once checked, an Atom has no Apply among them. An aggregate has its result, and then what it combines.
  std::vector<Term> terms{};
  std::uint32_t relation = 0;
  std::vector<Literal> body{};         ///< Of an aggregate.
  std::vector<std::uint32_t> outer{};  ///< The variables that an aggregate takes from around it.
  Action action = Test;
  std::vector<std::uint32_t> key{};  ///< The columns of a relation that the plan looks its rows up by.

  [[nodiscard]] bool reads_relation() const { return kind == Atom || kind == Negation; }
  [[nodiscard]] bool is_equality() const { return kind == Comparison && (name == "=" || name == "is"); }
};

/// One head, and a body with no `;`.
struct Rule {
  Literal head;
  std::vector<Literal> body{};
  std::vector<std::string> variables{};
};

struct Program {
  /// Throws Error (Type).
  [[nodiscard]] std::uint32_t relation_named(const std::string& name, std::size_t at) const;

  Source source;
  std::vector<Relation> relations{};  ///< Those that are declared, and then those that a plan adds.
  std::map<std::string, std::uint32_t, std::less<>> numbers{};
  std::vector<Rule> rules{};
  std::vector<std::vector<std::uint32_t>> facts{};  ///< For each relation, the cells of those that the text has.
  Symbols symbols{};
};

/// A row has at least one cell.
inline std::size_t width_of(const Relation& relation) { return std::max<std::size_t>(relation.columns.size(), 1); }

/// Both throw Error (Syntax, Type, Limit).
void parse(Program& program);
void check(Program& program);

/// Calls `visit` for each variable of a term, or of a literal as its neighbours see it.
void for_each_variable(const Term& term, const auto& visit) {
  if (term.kind == Term::Variable) visit(term.value);
  for (const Term& part : term.parts) for_each_variable(part, visit);
}
void for_each_variable(const Literal& literal, const auto& visit) {
  for (std::size_t i = 0; i < (literal.kind == Literal::Aggregate ? 1 : literal.terms.size()); ++i)
    for_each_variable(literal.terms[i], visit);
  for (const std::uint32_t variable : literal.outer) visit(variable);
}

/// Calls `visit` for each literal, within aggregates too.
void for_each_literal(auto& body, const auto& visit) {
  for (auto& literal : body) {
    visit(literal);
    for_each_literal(literal.body, visit);
  }
}

/// As Datalog, on one line.
[[nodiscard]] std::string spelled(const Literal& literal);
[[nodiscard]] std::string spelled(const Rule& rule);

}  // namespace gyre::datalog
