#include "gyre/parallel.hpp"

#include <algorithm>
#include <atomic>

#include "runtime/waiting.hpp"
#include "support/threads.hpp"

void gyre::for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count <= 1) return run_together(count, task);
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> finished = 0;
  std::atomic<bool> has_failed = false;
  run_together(std::min(count, core_count()), [&](std::size_t thread) {
    try {
      const Patience patience(std::nullopt, [&] { return has_failed.load(); });
      for (std::size_t index = next++; index < count && !has_failed; index = next++) {
        Patience::check();
        task(index);
        ++finished;
      }
      // Only the caller's thread hears of an interruption, so it must listen until the others are done.
      if (thread == 0)
        runtime::poll("work on the host", runtime::Pace::Prompt, [&] { return finished == count || has_failed; });
    } catch (...) {
      if (!has_failed.exchange(true)) throw;
    }
  });
}
