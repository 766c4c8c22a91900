#pragma once

#include <string>
#include <vector>

#include "passes/lower/entry.hpp"

namespace gyre::passes {

/// What an Output comes to, in the form of Entry::extent_formulas.
[[nodiscard]] std::vector<std::string> formula_of(const LoweredEntry& lowered, std::uint32_t output);

}  // namespace gyre::passes
