#pragma once

#include <chrono>
#include <functional>

namespace gyre::runtime {

/// Queues work that nothing waits for, such as compiling ahead. A few helper threads take it in order, and drop what it
/// throws. It should hold its subject weakly. Once the process has begun to exit, or in a forked child, what is still
/// queued never runs. False if it was not taken, since the queue is full or there is no thread to be had.
[[nodiscard]] bool do_later(std::function<void()> task);
/// The same, but it joins the queue only after a while, so that a process which is about to exit never begins it.
void do_after(std::chrono::milliseconds delay, std::function<void()> task);

/// While one lives, an exit of the process waits. The driver's compiler needs that: an exit frees the memory that it
/// is working on, and the process would crash. Once an exit has begun, making one in queued work throws.
class HoldsUpExit {
 public:
  HoldsUpExit();
  ~HoldsUpExit();
  HoldsUpExit(const HoldsUpExit&) = delete;
  HoldsUpExit& operator=(const HoldsUpExit&) = delete;
};

}  // namespace gyre::runtime
