#pragma once

#include <optional>
#include <span>

#include "datalog/program.hpp"

// The order in which a body's literals run.
namespace gyre::datalog {

/// For each variable of a rule, whether it has a value yet.
using Bound = std::vector<bool>;

/// Which term of an `=` or an aggregate is a variable that it can now give a value.
[[nodiscard]] std::optional<std::size_t> defined_side(const Literal& literal, const Bound& bound);

/// Whether this operator itself may divide by zero.
[[nodiscard]] bool is_division(const Term& term);
/// Whether any within it may.
[[nodiscard]] bool may_fail(const Literal& literal);

/// The rule's body in order, with the `action` and `key` of each literal. A first one that is a Scan with no key is the
/// *driver*, whose rows are shared among the threads. That is the atom `driver`, if one is named. `sizes` has a guess
/// at each relation's number of tuples.
[[nodiscard]] std::vector<Literal> ordered(const Rule& rule, std::span<const double> sizes,
                                           std::optional<std::size_t> driver);

}  // namespace gyre::datalog
