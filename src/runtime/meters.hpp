#pragma once

#include <atomic>

#include "gyre/telemetry.hpp"

namespace gyre::runtime {

class Meter {
 public:
  void operator+=(std::uint64_t amount) { value_.fetch_add(amount, std::memory_order_relaxed); }
  void operator-=(std::uint64_t amount) { value_.fetch_sub(amount, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t get() const { return value_.load(std::memory_order_relaxed); }
  void reset() { value_.store(0, std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_ = 0;
};

/// The live form of Counters.
struct Meters {
#define GYRE_METER(name, ...) Meter name;
  GYRE_COUNTERS(GYRE_METER)
#undef GYRE_METER

  [[nodiscard]] Counters snapshot() const {
    Counters counters;
#define GYRE_READ_METER(name, ...) counters.name = name.get();
    GYRE_COUNTERS(GYRE_READ_METER)
#undef GYRE_READ_METER
    return counters;
  }

  void reset() {
#define GYRE_RESET_METER(name, is_level, ...) \
  if (!(is_level)) (name).reset();
    GYRE_COUNTERS(GYRE_RESET_METER)
#undef GYRE_RESET_METER
  }
};

}  // namespace gyre::runtime
