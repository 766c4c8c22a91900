#pragma once

#include <cstddef>
#include <functional>

#include "gyre/export.h"

namespace gyre {

/// For the host's part of a job: calls task(0) to task(count - 1) on this thread and on Gyre's helpers, one for each
/// core. Once a task throws, or this thread's Patience ends, no more are begun, Patience::check() throws in those that
/// run, and the first exception comes out here.
GYRE_API void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace gyre
