#pragma once

#include "ir/function.hpp"

// The second stage: passes that keep what a function means and make it cheaper.
namespace gyre::passes {

/// The whole stage, from the flat level to the addressed one.
[[nodiscard]] ir::Function optimise(const ir::Function& flat);
/// The same for code that `simplify` has just given.
[[nodiscard]] ir::Function optimise_simplified(ir::Function code);

/// Shares equal values, forwards cells, and drops the checks and branches that ranges and conditions decide. It works
/// at every level from the flat one on.
[[nodiscard]] ir::Function simplify(const ir::Function& code);
[[nodiscard]] ir::Function remove_dead_code(ir::Function code);

/// Drops the clearing of memory that is wholly written before anything reads it.
[[nodiscard]] ir::Function remove_dead_clears(ir::Function flat);

}  // namespace gyre::passes
