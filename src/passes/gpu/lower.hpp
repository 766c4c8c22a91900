#pragma once

#include "passes/plan.hpp"

// From a kernel of a Plan to code for one GPU thread, which the PTX emitter translates op by op.
namespace gyre::passes::gpu {

/// How to launch a kernel. One that strides is right with any number of blocks.
struct Geometry {
  std::uint32_t threads = 1;
  std::uint32_t work_per_block = 0;  ///< Iterations or groups; 0 for scalar code, which takes one block.
  std::uint32_t shared_bytes = 0;
};

struct ThreadCode {
  ir::Function body;
  Geometry geometry;
};

/// With `from_table`, the kernel takes the address of its arguments and the distance between those of two items.
[[nodiscard]] ThreadCode lower(const Kernel& kernel, bool from_table);

/// Replaces the kernel's domain by one thread's share of it.
[[nodiscard]] ThreadCode assign_threads(const Kernel& kernel);

/// Spells out what PTX has no instruction for: clearing memory, and float minima and maxima in atomics.
/// Marks the reads of memory that stays unchanged.
[[nodiscard]] ir::Function expand_memory_ops(const ir::Function& code, std::uint32_t threads);

/// Makes faults data: a thread keeps its first in registers and reports it when it ends. Adds the polls that end
/// long loops after a fault or an interrupt, and writes `print` to the log.
[[nodiscard]] ir::Function record_faults(const ir::Function& code, Gate gate);

/// Merges neighbouring reads or writes into the widest that their address allows, testing it where it is unknown.
/// Afterwards every access is naturally aligned.
[[nodiscard]] ir::Function merge_accesses(const ir::Function& code);

}  // namespace gyre::passes::gpu
