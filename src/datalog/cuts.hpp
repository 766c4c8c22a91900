#pragma once

#include "datalog/strata.hpp"

// Rewrites rules into ones that mean the same and cost less.
namespace gyre::datalog {

/// Guesses at the relations' sizes for ordering a rule. No facts have been read yet, so only the text can tell.
class Guesses {
 public:
  explicit Guesses(const Program& program);

  void add(const Relation& relation, bool has_one_tuple);
  /// Those that `is_recursive` are taken to be larger.
  [[nodiscard]] std::vector<Literal> order(const Rule& rule, const std::function<bool(const Literal&)>& is_recursive,
                                           std::optional<std::size_t> driver);

 private:
  std::vector<double> sizes_;
};

/// Drops the rules that nothing needs. Cuts the others where a relation between two parts would drop duplicates, and
/// leaves each body in an order that does not depend on how it was written.
void cut_rules(Program& program, Guesses& guesses);

}  // namespace gyre::datalog
