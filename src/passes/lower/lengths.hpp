#pragma once

#include <set>
#include <unordered_map>

#include "passes/lower/entry.hpp"

namespace gyre::passes {

/// What `flatten` knows of the lengths that only the device works out.
struct Lengths {
  /// For the length of a view, a truncated array or a queue: another value that it never exceeds.
  std::unordered_map<std::uint32_t, ir::Value> ceilings;
  /// For the length of a queue that grows: its first capacity, which it seldom exceeds.
  std::unordered_map<std::uint32_t, ir::Value> usual_ceilings;
  /// Selects that give an array which grows its first room: the larger of a length and a constant, their operand 1.
  std::set<std::uint32_t> first_rooms;
  /// By a queue's origin, the capacity that it is declared with. That must be exact, so no ceiling will do for it.
  std::map<std::uint32_t, ir::Value> capacities;
};

/// Memory is taken before the run starts, so an array whose length only the device knows gets room for the most that
/// it can be. If the host cannot know that either, the array's origin is added to `unbounded`, and the code that this
/// gives is of no use.
[[nodiscard]] ir::Function reserve_arrays(ir::Function flat, const Lengths& lengths, const LoweredEntry& lowered,
                                          std::set<std::uint32_t>& unbounded);

}  // namespace gyre::passes
