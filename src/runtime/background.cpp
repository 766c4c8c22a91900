#include "runtime/background.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

#include "support/fork_safe_mutex.hpp"
#include "support/threads.hpp"

namespace gyre::runtime {
namespace {

thread_local bool is_doing_backlog = false;

class Backlog {
 public:
  bool add(std::function<void()> task) {
    constexpr std::size_t most_tasks = 1024;
    constexpr std::size_t most_workers = 8;
    std::unique_lock lock(mutex_);
    if (generation_ != fork_generation() || is_closed_ || tasks_.size() == most_tasks) return false;
    tasks_.push_back(std::move(task));
    // The other half of the cores is for the callers.
    if (workers_ >= std::clamp<std::size_t>(core_count() / 2, 1, most_workers)) return true;
    ++workers_;
    lock.unlock();
    try {
      run_in_background([this] { work(); });
    } catch (const std::exception&) {
      lock.lock();
      return --workers_ != 0;
    }
    return true;
  }

  void hold_up_exit() {
    const std::scoped_lock lock(mutex_);
    if (is_closed_ && is_doing_backlog) throw std::runtime_error("the process is exiting");
    ++holders_;
  }
  void allow_exit() { --holders_; }

  void close() {
    using namespace std::chrono_literals;
    if (generation_ != fork_generation()) return;
    if (const std::scoped_lock lock(mutex_); std::exchange(is_closed_, true)) return;
    while (holders_ != 0) std::this_thread::sleep_for(1ms);
    // The rest of a task, such as loading its code, is short, unless it is waiting for a kernel that may never end.
    for (auto waited = 0ms; workers_ != 0 && waited < 100ms; waited += 1ms) std::this_thread::sleep_for(1ms);
  }

 private:
  void work() {
    while (const std::function<void()> task = take()) {
      is_doing_backlog = true;
      try {
        task();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): whoever comes to need the work does it anew.
      }
      is_doing_backlog = false;
    }
  }

  std::function<void()> take() {
    const std::scoped_lock lock(mutex_);
    if (tasks_.empty() || is_closed_) {
      --workers_;
      return {};
    }
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  ForkSafeMutex mutex_;
  std::deque<std::function<void()>> tasks_;
  std::atomic<std::size_t> workers_ = 0, holders_ = 0;
  bool is_closed_ = false;
  const unsigned generation_ = fork_generation();
};

Backlog& backlog() {
  static Backlog& instance = *new Backlog;  // Never destroyed: its threads are detached.
  return instance;
}

/// The driver adds exit handlers while it compiles, and later ones run first. What is thread_local in the thread that
/// exits is destroyed before them all.
void close_at_exit() {
  struct Closer {
    ~Closer() { backlog().close(); }
  };
  if (gettid() == getpid()) {
    [[maybe_unused]] thread_local const Closer closer;
  }
}

[[maybe_unused]] const bool is_watching_main_thread = (close_at_exit(), true);  // NOLINT(cert-err58-cpp)

}  // namespace

bool do_later(std::function<void()> task) { return backlog().add(std::move(task)); }

void do_after(std::chrono::milliseconds delay, std::function<void()> task) try {
  run_in_background([delay, task = std::move(task)] {
    std::this_thread::sleep_for(delay);
    static_cast<void>(do_later(task));
  });
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): there is no thread for work that can be left.
}

HoldsUpExit::HoldsUpExit() {
  // For an exit from another thread than the main one.
  [[maybe_unused]] static const int registered = std::atexit([] { backlog().close(); });
  backlog().hold_up_exit();
}

HoldsUpExit::~HoldsUpExit() { backlog().allow_exit(); }

}  // namespace gyre::runtime
