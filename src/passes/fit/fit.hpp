#pragma once

#include "passes/fit/questions.hpp"

// The stage that only large runs get: passes that fit an entry's code to what the host knows of the arguments.
namespace gyre::passes {

struct Fit {
  const Questions& questions;
  const Answers& answers;
};

/// In place of optimise(): from the flat level to the addressed one. The result is right for every run that gives at
/// least these answers. With `keeps_loops_persistent`, nothing is done that could bar a loop from that strategy.
[[nodiscard]] ir::Function fit_and_optimise(const Fit& fit, bool keeps_loops_persistent);

/// Drops what the facts decide, works in 32 bits where they allow it, and gives threads more to do at a time.
[[nodiscard]] ir::Function apply_facts(const ir::Function& flat, const Facts& facts, bool keeps_loops_persistent);

/// Works out the offsets within short Spans, and within shared and private memory, in 32 bits and in one form, so that
/// neighbours share all but a constant. Notes the alignments that this shows.
[[nodiscard]] ir::Function shorten_offsets(const ir::Function& flat, const Facts& facts);

/// Reads before a loop what none of its rounds changes.
[[nodiscard]] ir::Function hoist_invariant_reads(const ir::Function& flat);

/// Reads no place whose content is known, and within straight code brings together the accesses that can be merged.
[[nodiscard]] ir::Function gather_neighbours(const ir::Function& flat);

}  // namespace gyre::passes
