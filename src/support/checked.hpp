#pragma once

#include <cstdint>
#include <string_view>

namespace gyre {

[[noreturn]] void throw_overflow(std::string_view what, std::uint64_t a, char operation, std::uint64_t b);
/// For states that only a bug in Gyre can reach.
[[noreturn]] void throw_internal(std::string_view what);

[[nodiscard]] inline std::uint64_t checked_add(std::uint64_t a, std::uint64_t b, std::string_view what) {
  std::uint64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw_overflow(what, a, '+', b);
  return sum;
}

[[nodiscard]] inline std::uint64_t checked_mul(std::uint64_t a, std::uint64_t b, std::string_view what) {
  std::uint64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw_overflow(what, a, '*', b);
  return product;
}

[[nodiscard]] constexpr std::uint64_t ceil_div(std::uint64_t a, std::uint64_t b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

[[nodiscard]] inline std::uint64_t round_up(std::uint64_t a, std::uint64_t multiple) {
  return checked_mul(ceil_div(a, multiple), multiple, "a size");
}

/// The largest power of two that divides `n`, but at most `most`, which is a power of two.
[[nodiscard]] constexpr std::uint64_t alignment_of(std::uint64_t n, std::uint64_t most) {
  return (n | most) & (0 - (n | most));
}

}  // namespace gyre
