#include <atomic>
#include <csignal>
#include <iomanip>
#include <sstream>

#include "commands.hpp"
#include "status_line.hpp"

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

void until_interrupted(const std::function<void()>& work) {
  const InterruptCatcher catcher;
  try {
    const gyre::Patience patience(std::nullopt, [] { return is_interrupted.load(); });
    work();
  } catch (const gyre::Error&) {
    if (!is_interrupted) throw;
  }
  if (is_interrupted) throw Interrupted();
}

gyre::Results watch(const gyre::Run& run) {
  using namespace std::chrono_literals;
  const InterruptCatcher catcher;
  StatusLine status;
  while (!run.wait_for(10ms)) {
    if (is_interrupted) run.cancel();
    status.update([&](double seconds) {
      return (std::ostringstream() << "running for " << std::fixed << std::setprecision(1) << seconds
                                   << " s: " << run.rounds() << " rounds")
          .str();
    });
  }
  if (is_interrupted) throw Interrupted();
  return run.wait();
}

}  // namespace cli
