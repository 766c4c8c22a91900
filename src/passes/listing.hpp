#pragma once

#include <array>
#include <string>
#include <string_view>

#include "passes/plan/plan.hpp"

namespace gyre::passes {

/// Every pass on the way to the GPU, in order.
inline constexpr std::array<std::string_view, 26> pass_names{
    // lower/
    "inline", "flatten", "synchronise",
    // optimise/
    "simplify", "remove_dead_clears", "address_launches", "remove_dead_code",
    // fit/, in place of optimise/ for a large run
    "apply_facts", "shorten_offsets", "hoist_invariant_reads", "gather_neighbours",
    // plan/
    "share_long_ranges", "choose_strategies", "pool_private_arrays", "normalise", "split",
    // gpu/
    "assign_threads", "combine_contended_atomics", "expand_memory_ops", "simplify_threads", "merge_accesses",
    "expand_counted_loops", "record_faults", "read_arguments_from_table", "simplify_machine", "avoid_driver_faults"};

/// What an entry has become after a pass: one pipeline, or the plan with its prologue and kernels, or each kernel.
/// The passes of fit/ are shown for contiguous arrays whose extents are 1,024, flat ones of 2^20 elements, and integers
/// of 1,024. Throws Error (Argument) if there is no such pass.
[[nodiscard]] std::string list_after(const ir::FunctionPtr& entry, std::string_view pass,
                                     const SplitOptions& options = {});

}  // namespace gyre::passes
