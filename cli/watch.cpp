#include <unistd.h>

#include <atomic>
#include <csignal>
#include <iomanip>
#include <iostream>

#include "commands.hpp"

namespace cli {
namespace {

std::atomic<bool> is_interrupted = false;

/// Catches one Ctrl-C while it lives, so that the run can be stopped first. A second one kills the process.
class InterruptCatcher {
 public:
  InterruptCatcher() {
    sigaction(SIGINT, nullptr, &before_);
    // A script's background jobs start with the signal ignored, so that Ctrl-C spares them.
    if (before_.sa_handler == SIG_IGN) return;
    struct sigaction action{};
    action.sa_handler = [](int) { is_interrupted = true; };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
  }
  ~InterruptCatcher() { sigaction(SIGINT, &before_, nullptr); }
  InterruptCatcher(const InterruptCatcher&) = delete;
  InterruptCatcher& operator=(const InterruptCatcher&) = delete;

 private:
  struct sigaction before_{};
};

}  // namespace

gyre::Results watch(const gyre::Run& run) {
  using namespace std::chrono_literals;
  constexpr std::string_view clear_line = "\r\x1b[K";
  const InterruptCatcher catcher;
  const bool has_terminal = isatty(STDERR_FILENO) != 0;
  const auto start = std::chrono::steady_clock::now();
  gyre::Seconds next_shown = 500ms;
  bool is_shown = false;
  while (!run.wait_for(10ms)) {
    if (is_interrupted) run.cancel();
    const gyre::Seconds elapsed = std::chrono::steady_clock::now() - start;
    if (!has_terminal || elapsed < next_shown) continue;
    std::cerr << clear_line << "running for " << std::fixed << std::setprecision(1) << elapsed.count()
              << " s: " << run.rounds() << " rounds";
    next_shown = elapsed + 100ms;
    is_shown = true;
  }
  if (is_shown) std::cerr << clear_line;
  if (is_interrupted) throw Interrupted();
  return run.wait();
}

}  // namespace cli
