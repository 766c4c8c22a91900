#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "cuda/driver.hpp"
#include "cuda/launch_gate.hpp"
#include "cuda/turns.hpp"

namespace gyre::cuda {

class Context;

/// All of Gyre's work on one GPU, from every Device that has it open. Thread-safe.
///
/// Loading a module, unloading one and freeing memory wait in the driver for every running kernel, and meanwhile hold
/// up other threads' launches. So Gyre makes those calls in a *lull*: its loops are paused, its other kernels have
/// ended, and no new one can start. It waits for a long kernel outside the driver, where that holds up nobody.
class Traffic {
 public:
  /// Lasts until it is destroyed.
  struct Lull {
    Turns::Turn turn;
    LaunchGate::Ticket closed;
  };

  [[nodiscard]] static std::shared_ptr<Traffic> of(CUctx_st* primary_context);

  // Where work may be: in Gyre's own streams, in a stream of the caller's while Gyre queues there, and afterwards
  // before an event in it. Each `add` has its own `remove`.
  void add(CUstream_st* stream);
  void add(CUevent_st* event);
  void remove(CUstream_st* stream, CUevent_st* event = nullptr) noexcept;

  [[nodiscard]] std::optional<Lull> lull_if_idle(const Context& context);
  /// Throws if the thread's Patience ends.
  [[nodiscard]] Lull await_lull(const Context& context);

  Turns turns;
  LaunchGate gate;

 private:
  class Backlog;

  std::mutex mutex_;
  std::multiset<CUstream_st*> streams_;
  std::set<CUevent_st*> events_;
};

}  // namespace gyre::cuda
