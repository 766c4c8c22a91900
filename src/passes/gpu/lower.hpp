#pragma once

#include "passes/plan/plan.hpp"

// From a kernel of a Plan to code for one GPU thread, which the PTX emitter translates op by op.
namespace gyre::passes::gpu {

/// How to launch a kernel. One that strides is right with any number of blocks.
struct Geometry {
  std::uint32_t threads = 1;
  std::uint32_t work_per_block = 0;  ///< Iterations or groups; 0 for scalar code, which takes one block.
  std::uint32_t shared_bytes = 0;
  std::uint32_t least_threads = 0;  ///< A persistent kernel takes any power of two from this to `threads`.

  /// A persistent kernel with no groups takes one block on each processor, since its barrier costs more with more.
  [[nodiscard]] bool is_alone() const { return least_threads != 0 && least_threads != threads; }
};

struct ThreadCode {
  ir::Function body;
  Geometry geometry;
};

/// What will run the thread code. The interpreter gains nothing from wide accesses or combined atomics, and is slow
/// enough to need other counts wherever operations stand for time. Its kernels all stride, and take one more parameter:
/// the nanoseconds after which they give up, with `abi::too_slow`.
enum class Runner : bool { Hardware, Interpreter };
/// About how many times as long the interpreter takes.
inline constexpr std::uint32_t interpreter_slowdown = 32;

[[nodiscard]] ThreadCode lower(const Kernel& kernel, Runner runner = Runner::Hardware);

/// Replaces the kernel's domain by one thread's share of it.
[[nodiscard]] ThreadCode assign_threads(const Kernel& kernel, Runner runner);

/// Writes one thread's code for a kernel that is a whole loop, whose Persist is at `region`.
[[nodiscard]] ThreadCode write_persistent(const ir::Function& kernel, std::uint32_t region, Runner runner);

/// Finds, while domains can still be seen, the atomics that many lanes aim at one address.
[[nodiscard]] ir::Function mark_contended_atomics(ir::Function kernel);
/// Makes one atomic of each such for a warp.
[[nodiscard]] ir::Function combine_contended_atomics(ir::Function code);

/// Spells out what PTX has no instruction for: clearing memory, and float minima and maxima in atomics.
/// Marks the reads of memory that stays unchanged.
[[nodiscard]] ir::Function expand_memory_ops(ir::Function code, const Geometry& geometry);

/// The immediates of a Poll that does not watch the time, and of a Quit that also leaves if the thread has a fault.
inline constexpr std::uint64_t poll_only_stop = 1, quit_after_fault = 1;

/// Makes faults data: a thread keeps its first in registers and reports it when it ends. Adds the polls that end
/// long loops after a fault or an interrupt, and writes `print` to the log. A GroupCount then leaves out the threads
/// that have a fault.
[[nodiscard]] ir::Function record_faults(const ir::Function& code, const Kernel& kernel, Runner runner);

/// Merges neighbouring reads or writes into the widest that their address allows, testing it where it is unknown.
/// Afterwards every access is naturally aligned.
[[nodiscard]] ir::Function merge_accesses(const ir::Function& code);
/// Only splits the accesses that may be misaligned.
[[nodiscard]] ir::Function align_accesses(ir::Function code);
/// Whether any accesses could be neighbours. They are seen as such only once equal addresses are one value.
[[nodiscard]] bool may_hold_runs(const ir::Function& code);

/// Rewrites what the driver's compiler is known to get wrong. It must come last, since `simplify` would undo it.
[[nodiscard]] ir::Function avoid_driver_faults(ir::Function code);

}  // namespace gyre::passes::gpu
