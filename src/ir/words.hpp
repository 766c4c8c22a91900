#pragma once

#include <array>
#include <string_view>

namespace gyre::ir {

/// Whether `name` can be declared in text: a word that is neither a keyword nor a scalar type.
[[nodiscard]] bool is_identifier(std::string_view name);
/// Whether `name(...)` means something when a program does not define it.
[[nodiscard]] bool is_builtin(std::string_view name);

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word_part(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
}

/// The built-ins that are functions of std.maths.
inline constexpr std::array<std::string_view, 18> maths_names{"exp",  "exp2", "log",   "log2",  "pow",   "sin",
                                                              "cos",  "tan",  "asin",  "acos",  "atan",  "sinh",
                                                              "cosh", "tanh", "asinh", "acosh", "atanh", "erf"};
[[nodiscard]] bool is_maths(std::string_view name);

}  // namespace gyre::ir
