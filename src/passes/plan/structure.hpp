#pragma once

#include "passes/common/dependence.hpp"
#include "passes/plan/plan.hpp"

// The control flow around a pipeline's steps, and who is to decide it.
namespace gyre::passes {

constexpr bool is_step(ir::Op op) {
  return is_domain(op) || op == ir::Op::FillMemory || op == ir::Op::CopyMemory || op == ir::Op::Foreign;
}

class Structure {
 public:
  Structure(const ir::Function& flat, const SplitOptions& options);

  /// A loop that pauses counts as a step within itself, since the host must come between its rounds.
  [[nodiscard]] bool holds_steps(std::uint32_t at) const;
  /// Whether the host runs the region itself: an If on what it knows, or a For whose rounds are all alike.
  [[nodiscard]] bool is_host_decided(std::uint32_t at) const;
  /// Whether the driver's own fill or copy can serve, which saves compiling a kernel.
  [[nodiscard]] bool is_native(std::uint32_t at) const;
  /// Persistent or Graph within such a loop, from its first instruction to its last; else Plain.
  [[nodiscard]] ir::LoopHint::Kind loop_around(std::uint32_t at) const { return loop_around_[at]; }

  ir::Regions regions;
  Dependence device;

 private:
  /// Whether `resume_at` may be set when the step is queued. Every jump over a step sets it, even one whose condition
  /// the host knows.
  [[nodiscard]] bool may_be_passed_over(std::uint32_t at) const;
  [[nodiscard]] bool has_few_rounds(std::uint32_t loop) const;

  const ir::Function& flat_;
  bool only_kernels_;
  std::vector<std::uint32_t> steps_, pauses_, uses_;
  std::vector<bool> is_left_;              ///< For each region, whether a jump leaves it.
  std::vector<std::uint32_t> jumps_past_;  ///< For each instruction, how many jumps pass over it.
  std::vector<ir::LoopHint::Kind> loop_around_;
  std::uint32_t first_pause_ = ir::Value::none;
};

/// Decides how each outermost loop with steps runs, and marks the Persistent and Graph ones by their hint.
/// Throws Error (Argument) if a strategy is forced that one cannot take.
[[nodiscard]] std::vector<LoopChoice> choose_strategies(ir::Function& flat, const SplitOptions& options);

/// Leaves only what a Step can be. A repeated For is made to count from 0, so that its end is its count.
[[nodiscard]] ir::Function normalise(ir::Function flat, const SplitOptions& options);

}  // namespace gyre::passes
