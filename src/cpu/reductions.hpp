#pragma once

#include "ir/function.hpp"

namespace gyre::cpu {

/// Spells tallies and reductions out in plain maps and memory, in the order that the language defines.
/// A spread is left as the loop that it is.
[[nodiscard]] ir::Function expand_reductions(const ir::Function& flat);

}  // namespace gyre::cpu
