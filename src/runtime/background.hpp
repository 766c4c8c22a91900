#pragma once

#include <functional>

namespace gyre::runtime {

/// Queues work that nothing waits for, such as compiling ahead. A few helper threads take it in order, and drop what it
/// throws. It should hold its subject weakly. Once the process has begun to exit, or in a forked child, what is still
/// queued never runs. False if it was not taken, since the queue is full or there is no thread to be had.
[[nodiscard]] bool do_later(std::function<void()> task);

}  // namespace gyre::runtime
