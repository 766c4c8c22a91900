#pragma once

#include <string_view>

#include "ir/function.hpp"

namespace gyre::lang {

/// One of ir::maths_names for f32 or f64, compiled from std.maths when it is first asked for. Thread-safe.
[[nodiscard]] ir::FunctionPtr maths_function(std::string_view name, Type type);

}  // namespace gyre::lang
