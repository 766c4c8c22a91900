#pragma once

#include <memory>

#include "runtime/job.hpp"

// Runs that are recorded into a graph which the caller is capturing. Gyre never sees the replays, so a recording keeps
// all that it uses until the driver has destroyed the graph, and its faults wait in its mailbox.
namespace gyre::runtime {

/// Throws Error (Argument), and leaves the capture as it was, if the run needs the host. `job` has been described,
/// and is never submitted. Afterwards it has its results.
void record(const std::shared_ptr<Job>& job, void* stream);

/// Throws the fault of a replay on this device that nobody has heard of. Also frees what destroyed graphs had kept.
void look_at_replays(const Core& core);

}  // namespace gyre::runtime
