#pragma once

#include <atomic>
#include <chrono>
#include <string>

namespace gyre {

using Clock = std::chrono::steady_clock;

extern std::atomic<bool> probe_is_on;
inline bool probing() { return probe_is_on.load(std::memory_order_relaxed); }

/// Times its own life, if a Probe is on.
class Phase {
 public:
  explicit Phase(const char* name) : name_(probing() ? name : nullptr) {
    if (name_ != nullptr) begin();
  }
  ~Phase() {
    if (name_ != nullptr) end();
  }
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;

 private:
  void begin();
  void end() noexcept;

  const char* name_;
  Clock::time_point start_;
};

/// Adds a step that the device timed, which began `offset_us` after `origin`.
void record_device_span(std::string name, bool is_interpreted, Clock::time_point origin, double offset_us,
                        double duration_us);

}  // namespace gyre
