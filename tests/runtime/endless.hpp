#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <thread>
#include <utility>

#include "steps.hpp"

namespace gyre::test {

/// After this, a test takes a wait for a hang. Under a sanitizer on a busy machine, the simulated GPU can need 30 s.
constexpr std::chrono::seconds hang_limit(120);

/// A run that goes on until this is destroyed. A test that wrongly waits for it fails after `limit`, and does not hang.
class Endless {
 public:
  explicit Endless(gyre::Run run, Seconds limit = hang_limit) : run_(std::move(run)), limit_(limit) {}
  ~Endless() {
    EXPECT_FALSE(run_.is_done()) << "something waited for an endless run";
    is_over_.set_value();
    canceller_.wait();
    EXPECT_ERROR(Cancelled, "was cancelled", run_.wait());
  }
  Endless(const Endless&) = delete;
  Endless& operator=(const Endless&) = delete;

  [[nodiscard]] const gyre::Run& run() const { return run_; }

 private:
  gyre::Run run_;
  Seconds limit_;
  std::promise<void> is_over_;
  std::future<void> canceller_ = std::async(std::launch::async, [this, is_over = is_over_.get_future()] {
    is_over.wait_for(limit_);
    run_.cancel();
  });
};

/// An endless kernel that only reads its buffer, on so many threads.
inline Entry stare() {
  static const Module module =
      compiled("kernel stare(x: [u32], n: u32, turns: mut [u32]) for i in n { while x[0] < 99 { turns[0] = 1; } }");
  return module["stare"];
}

/// Says whether it has come to hold within `hang_limit`.
inline bool eventually(const std::function<bool()>& holds) {
  const auto limit = std::chrono::steady_clock::now() + hang_limit;
  while (!holds() && std::chrono::steady_clock::now() < limit)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return holds();
}

/// As Ctrl-C that has just been pressed.
inline bool pressed() { return true; }

}  // namespace gyre::test
