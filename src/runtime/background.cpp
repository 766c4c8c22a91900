#include "runtime/background.hpp"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <mutex>

#include "support/fork_safe_mutex.hpp"
#include "support/threads.hpp"

namespace gyre::runtime {
namespace {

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

  void close() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
  }

 private:
  void work() {
    while (const std::function<void()> task = take()) {
      try {
        task();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): whoever comes to need the work does it anew.
      }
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
  std::size_t workers_ = 0;
  bool is_closed_ = false;
  const unsigned generation_ = fork_generation();
};

Backlog& backlog() {
  static Backlog& instance = *new Backlog;  // Never destroyed: its threads are detached.
  [[maybe_unused]] static const int registered = std::atexit([] { instance.close(); });
  return instance;
}

}  // namespace

bool do_later(std::function<void()> task) { return backlog().add(std::move(task)); }

}  // namespace gyre::runtime
