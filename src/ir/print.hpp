#pragma once

#include <span>
#include <string>

#include "ir/function.hpp"

namespace gyre::ir {

/// The functions as Gyre text, after the structs and functions that they use. Unless passes have left lowered ops
/// in them, the text compiles to functions with the same digests.
[[nodiscard]] std::string print(std::span<const FunctionPtr> functions);
[[nodiscard]] std::string print(const Function& function);

}  // namespace gyre::ir
