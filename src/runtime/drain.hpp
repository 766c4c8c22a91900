#pragma once

#include "gyre/queue.hpp"
#include "runtime/sequence.hpp"

namespace gyre::runtime {

/// Runs a queue kernel, a window of items at a time, until its queue is empty.
[[nodiscard]] Drained drain(Session& session, const Entry& kernel, const QueuePlan& plan, Arguments arguments,
                            const RunOptions& options);

}  // namespace gyre::runtime
