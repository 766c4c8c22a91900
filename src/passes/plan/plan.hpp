#pragma once

#include <map>

#include "gyre/loops.hpp"
#include "passes/lower/entry.hpp"
#include "passes/plan/abi.hpp"
#include "support/hash.hpp"

namespace gyre::passes {

/// A step's numbers are slots of the frame: 64-bit values that the prologue works out at submit.
struct Step {
  enum Kind : std::uint8_t {
    Launch,      ///< `kernel` with `arguments`, over the product of `extents` if the host knows them
    Foreign,     ///< the same, where `kernel` counts the program's foreign kernels and `extents` holds the blocks
    Fill,        ///< arguments: address, count, pattern; of `unit` bytes each
    Copy,        ///< arguments: to, from, count; of `unit` bytes each
    Persistent,  ///< a Launch that runs a whole loop, whose steps have `domains` if the host knows them all
    If,          ///< the steps before `middle` if argument 0 is true, else those from there to `end`
    Repeat,      ///< the steps before `end`, argument 0 times
    Loop,        ///< the steps before `end`, until the device sets `resume_at`. Running them more often is harmless.
    Graph,       ///< a Loop of only Launch and Loop steps, which a WHILE node can run
  };
  Kind kind = Launch;
  std::uint32_t kernel = 0, unit = 0, middle = 0, end = 0;
  std::vector<std::uint32_t> arguments{}, extents{};
  std::string name{};
  std::optional<std::uint32_t> slice{};  ///< The one of its arguments that says how long a Persistent runs at a time.
  std::vector<std::vector<std::uint32_t>> domains{};  ///< For each, the factors of the threads that it can use.
  bool is_scalar = false;                             ///< Of a Launch. No other can change `resume_at`.
};

/// Which of a kernel's blocks begin by reading the Status, and leave if the run has stopped or `resume_at` is set.
/// That read costs a small step a quarter of its time.
enum class Gate : std::uint8_t {
  None,
  LaterBlocks,  ///< The step is harmless after a stop, so only the later blocks of a large grid read it.
  All,
};

struct Kernel {
  /// Straight scalar code for one thread, or code that ends in one Map, Groups or Persist region.
  ir::Function body;
  Digest digest;  ///< Of the body.
  Gate gate = Gate::All;
  /// Whether it must cover its domain under any grid, since the host does not size one for it. The loop that this
  /// takes costs the driver's compiler a third more time on a small kernel.
  bool strides = true;
  /// Whether it takes the address of its arguments, and the distance between those of two items.
  bool from_table = false;
};

struct Plan {
  static constexpr std::uint32_t in_mailbox = ~0U;

  ir::Function prologue;
  std::uint32_t frame_slots = abi::FixedSlots;
  std::uint32_t state_bytes = 0;  ///< Scratch for the scalars that pass from step to step.
  std::vector<Step> steps;
  std::vector<Kernel> kernels;         ///< Each distinct.
  std::vector<std::uint32_t> sites;    ///< The program's site for each number that a kernel can report.
  std::vector<std::uint32_t> outputs;  ///< The frame's slot for each Output, or `in_mailbox`.
  std::map<std::uint32_t, std::uint32_t>
      resuming_steps;  ///< For each resume point in scalar code, the step that has it.
  std::vector<LoopChoice> loops;
  bool grows = false;  ///< Whether it may pause for more memory.
};

struct Fit;

struct SplitOptions {
  /// For batches, whose items share each launch: only Launch and Loop steps, since the items' frames differ.
  bool only_kernels = false;
  LoopStrategy loops = LoopStrategy::Auto;
  bool has_cooperative_launch = true, has_while_nodes = true;
  bool is_recorded = false;  ///< Into a graph that the caller is capturing.
  std::uint64_t slice_nanoseconds = 0;
  std::uint32_t shared_bytes = 64U << 10;  ///< The most that a block can have. Every chip has this much.
};

/// Optimises a program and cuts it into kernels. Scalar code becomes one-thread kernels, and control flow that the
/// device decides becomes data, in Status::resume_at, so that the host can queue steps without knowing which will act.
/// `simplified` is what `simplify` makes of the body, if the caller has that.
[[nodiscard]] Plan split(const LoweredEntry& lowered, const SplitOptions& options = {}, const Fit* fit = nullptr,
                         const ir::Function* simplified = nullptr);

}  // namespace gyre::passes
