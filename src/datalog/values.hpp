#pragma once

#include <functional>

#include "datalog/code.hpp"

namespace gyre::datalog {

/// Writes a rule's terms as Gyre expressions. Each variable holds a cell.
class Values {
 public:
  /// `use_ranks` is called when an expression needs the parameter `ranks`, which has each symbol's place in their
  /// order.
  Values(std::size_t variables, std::function<void()> use_ranks)
      : names(variables), failures(variables), use_ranks_(std::move(use_ranks)) {}

  [[nodiscard]] std::string cell(const Term& term) const;
  /// As its own type, which gyre_type() names.
  [[nodiscard]] std::string typed(const Term& term) const;
  [[nodiscard]] std::string comparison(const Literal& literal) const;
  /// Adds the conditions under which the term has no value, since it divides by zero or uses what did.
  void add_failures(const Term& term, std::vector<std::string>& conditions) const;

  std::vector<std::string> names;     ///< Of each variable that has a value so far.
  std::vector<std::string> failures;  ///< For each that may have none, the name of a bool that says so.

 private:
  [[nodiscard]] std::string applied(const Term& term) const;

  std::function<void()> use_ranks_;
};

[[nodiscard]] std::string gyre_type(ColumnType type);
[[nodiscard]] std::string as_cell(const std::string& typed, ColumnType type);

}  // namespace gyre::datalog
