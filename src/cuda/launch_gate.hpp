#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

namespace gyre::cuda {

/// Every launch on one GPU passes this. A thread closes it before it looks whether kernels are running, so that
/// the answer still holds when it acts on it. Thread-safe.
class LaunchGate {
  struct Uncount {
    LaunchGate* gate;
    void operator()(unsigned* count) const noexcept;
  };

 public:
  using Ticket = std::unique_ptr<unsigned, Uncount>;

  /// Waits until the gate is open. The launch is under way until the result is destroyed.
  [[nodiscard]] Ticket pass();
  /// The gate stays closed until the result is destroyed. This does not wait for launches that are under way, since
  /// one may be stuck in the driver.
  [[nodiscard]] Ticket close();
  [[nodiscard]] bool has_launch_under_way();

 private:
  std::mutex mutex_;
  std::condition_variable opened_;
  unsigned launches_ = 0, closers_ = 0;
};

}  // namespace gyre::cuda
