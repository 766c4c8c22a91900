#pragma once

#include <string_view>

#include "ir/function.hpp"

namespace gyre::ir {

/// Throws Error (Type), blaming `author`, unless:
///  - regions nest, and each Else, Break and Continue belongs to one around it;
///  - each operand is a constant, or comes earlier in a region that is still open;
///  - operands have the count and the types that the op requires;
///  - only `mut` memory and variables are written, and only pipelines do what pipelines may.
void verify(const Function& function, std::string_view author);

}  // namespace gyre::ir
