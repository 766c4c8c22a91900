#pragma once

#include <optional>

#include "ir/function.hpp"

// Machine-level code as an interpreter sees it, with jumps in place of regions.
namespace gyre::ir {

/// The position at which to go on after leaving a region.
inline std::uint32_t after(const Regions& regions, Value region) { return regions.end(region.id) + 1; }

/// Where the instruction at `at` jumps to, if it does: an If when its condition is false, and any other always.
inline std::optional<std::uint32_t> jump_target(const Function& code, const Regions& regions, std::uint32_t at) {
  const Op op = code.ops[at];
  if (op == Op::If) return regions.middle(at) + 1;
  if (op == Op::Else) return after(regions, {regions.parent(at)});
  if (op == Op::Break) return after(regions, code.operands(at)[0]);
  // By way of the loop's End, where the lanes that stayed in the round can catch up.
  if (op == Op::Continue) return regions.end(code.operands(at)[0].id);
  if (op == Op::End && code.ops[regions.parent(at)] == Op::Loop) return regions.parent(at);
  return std::nullopt;
}

}  // namespace gyre::ir
