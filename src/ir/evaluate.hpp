#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/ops.hpp"

// What the pure ops mean. The folder and the CPU device both compute with these, under StandardFloats.
namespace gyre::ir {

/// Computes `lanes` results from as many operands, each array in its type's own layout; a bool is a byte, 0 or 1.
/// Unused operands may be anything, and `out` overlaps no operand.
using Evaluator = void (*)(void* out, const void* a, const void* b, const void* c, std::size_t lanes);

/// `operand` is the type of the op's last operand.
[[nodiscard]] Evaluator evaluator(Op op, Type operand, Type result);

[[nodiscard]] inline std::uint64_t evaluate(Evaluator run, std::uint64_t a, std::uint64_t b = 0, std::uint64_t c = 0) {
  std::uint64_t out = 0;
  run(&out, &a, &b, &c, 1);
  return out;
}

}  // namespace gyre::ir
