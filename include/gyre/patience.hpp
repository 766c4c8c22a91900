#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "gyre/run.hpp"

namespace gyre {

namespace runtime {
class Waiting;
}

/// While one lives, it limits all the waiting that its own thread does in Gyre: for runs and transfers, for room to
/// submit, for the caller's streams, and for the moment to load code. A wait that is cut short stops the run or
/// transfer that it was for. They nest, and must be destroyed in the reverse order, on the thread that made them.
class GYRE_API Patience {
 public:
  /// Once the waits have taken `limit` in all, they end with Error (Timeout), and a run that is submitted gets what is
  /// left of it as a time-out. `is_interrupted` is asked about every 20 ms of a wait, and must not throw. Once it has
  /// said yes, waits end with Error (Cancelled).
  explicit Patience(std::optional<Seconds> limit, std::function<bool()> is_interrupted = {});
  ~Patience();
  Patience(const Patience&) = delete;
  Patience& operator=(const Patience&) = delete;

  /// For long work on the host: throws Error (Cancelled) if this thread has been interrupted. It is cheap.
  static void check();

 private:
  friend runtime::Waiting;

  std::optional<Seconds> left_;
  std::function<bool()> is_interrupted_;
  std::optional<std::chrono::steady_clock::time_point> next_question_;
  bool was_interrupted_ = false;
  Patience* outer_ = nullptr;
};

}  // namespace gyre
