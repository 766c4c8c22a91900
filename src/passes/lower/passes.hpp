#pragma once

#include "passes/lower/entry.hpp"

// The first stage, which both devices share: from an entry as it was written to one flat pipeline.
namespace gyre::passes {

/// Makes one pipeline of an entry and all that it calls. A kernel's call becomes a Bind for each buffer and its
/// domain's region, named after it. Also writes out `unroll for`, `return` and `?:`.
[[nodiscard]] ir::Function inline_calls(const ir::Function& entry, const Lowering& lowering);

/// Turns aggregates into scalars or memory, buffers into addresses, and every possible fault into a Check.
/// Fills in `program`, all but its body.
[[nodiscard]] ir::Function flatten(const ir::Function& inlined, const Lowering& lowering, LoweredEntry& lowered);

/// Enforces the barrier rule, makes a warp that disagrees on the way to a warp operation a fault, and spells
/// broadcasts, reductions and scans out in shuffles and shared memory.
[[nodiscard]] ir::Function synchronise_lanes(ir::Function flat, LoweredEntry& lowered);

/// Throws Error (Type) for a spread whose rounds could not run on other threads.
void enforce_spread_rules(const ir::Function& flat);

}  // namespace gyre::passes
