#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string_view>

#include "gyre/patience.hpp"
#include "support/probe.hpp"

// How the host waits without being deaf to time-outs and interruptions. The driver's own waits are deaf to both.
namespace gyre::runtime {

/// A century ahead. The clock's true maximum would overflow in the standard library's waits.
inline constexpr Clock::time_point never{std::chrono::years(100)};

/// Past if `time` is not positive, and at most `never`.
[[nodiscard]] Clock::time_point deadline_after(Seconds time);

/// One wait of this thread, which is charged to the thread's Patience.
class Waiting {
 public:
  /// A time-out does not count a wait that `is_for_work`, such as compiling, but an interruption still ends it.
  explicit Waiting(bool is_for_work = false);
  ~Waiting();
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;

  /// Whether this thread's waits may have to end early.
  [[nodiscard]] static bool is_limited();
  [[nodiscard]] static std::optional<Seconds> time_left();

  /// When to call ending() next.
  [[nodiscard]] Clock::time_point next_look() const;
  /// Timeout or Cancelled, if the wait must end now.
  [[nodiscard]] std::optional<ErrorKind> ending() const;
  /// Throws if it must. `what` is what is waited for.
  void check(std::string_view what) const;

 private:
  Patience* innermost_;
  Clock::time_point began_;
  bool is_charged_;
};

/// Only polling tells when a device is done, and this says how often.
enum class Pace : bool {
  Prompt,   ///< For a caller. It spins at first, as the driver's own waits do, and is never more than 2% late.
  Relaxed,  ///< For a thread in the background.
};
/// How long to sleep between two looks at work of this age.
[[nodiscard]] Clock::duration pause_between_looks(Pace pace, Clock::duration age);

/// Polls until `is_done`, and says whether that came before `deadline`. Throws if the thread's Patience ends.
bool poll(std::string_view what, Pace pace, const std::function<bool()>& is_done, Clock::time_point deadline = never);
/// The same, but it neither asks nor charges the thread's Patience.
bool poll_without_patience(Pace pace, const std::function<bool()>& is_done, Clock::time_point deadline);

/// Runs a task that may get stuck in the driver. If this thread's waits are limited, a helper runs it, and may still
/// be doing so when this throws for the end of the Patience. So the task must own all that it uses.
void run_aside(std::string_view what, std::function<void()> task);
/// The same for a task that only takes long, and waits for nothing. Its time is not charged.
void work_aside(std::string_view what, std::function<void()> task);

/// Runs `task` on `count` threads at once, this among them. When this thread's Patience ends, so do the others' waits.
void share_patience(std::size_t count, const std::function<void()>& task);

}  // namespace gyre::runtime
