#include "runtime/waiting.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "support/text.hpp"
#include "support/threads.hpp"

namespace gyre {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds between_questions = 20ms;

thread_local Patience* innermost = nullptr;

}  // namespace

Patience::Patience(std::optional<Seconds> limit, std::function<bool()> is_interrupted)
    : left_(limit), is_interrupted_(std::move(is_interrupted)) {
  if (limit && !(limit->count() >= 0))
    throw Error(ErrorKind::Argument, "the time-out is negative or not a number", "give 0 seconds or more");
  if (left_ || is_interrupted_) outer_ = std::exchange(innermost, this);
}

Patience::~Patience() {
  if (left_ || is_interrupted_) innermost = outer_;
}

void Patience::check() { runtime::Waiting(true).check("work on the host"); }

namespace runtime {

Clock::time_point deadline_after(Seconds time) {
  if (!(time.count() > 0)) return {};
  if (time >= std::chrono::years(50)) return never;
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(time);
}

Waiting::Waiting(bool is_for_work)
    : innermost_(innermost),
      began_(innermost_ != nullptr ? Clock::now() : Clock::time_point()),
      is_charged_(!is_for_work) {
  for (Patience* patience = innermost_; patience != nullptr; patience = patience->outer_) {
    if (!patience->next_question_) patience->next_question_ = began_ + between_questions;
  }
}

Waiting::~Waiting() {
  for (Patience* patience = innermost_; patience != nullptr; patience = patience->outer_) {
    if (patience->left_ && is_charged_)
      patience->left_ = std::max<Seconds>(Seconds(0), *patience->left_ - (Clock::now() - began_));
  }
}

bool Waiting::is_limited() { return innermost != nullptr; }

std::optional<Seconds> Waiting::time_left() {
  std::optional<Seconds> least;
  for (const Patience* patience = innermost; patience != nullptr; patience = patience->outer_) {
    if (patience->left_ && (!least || *patience->left_ < *least)) least = patience->left_;
  }
  return least;
}

Clock::time_point Waiting::next_look() const {
  Clock::time_point next = never;
  for (const Patience* patience = innermost_; patience != nullptr; patience = patience->outer_) {
    if (patience->is_interrupted_) next = std::min(next, *patience->next_question_);
    if (patience->left_ && is_charged_)
      next = std::min(next, deadline_after(*patience->left_ - (Clock::now() - began_)));
  }
  return next;
}

std::optional<ErrorKind> Waiting::ending() const {
  for (Patience* patience = innermost_; patience != nullptr; patience = patience->outer_) {
    const Clock::time_point now = Clock::now();
    if (patience->is_interrupted_ && !patience->was_interrupted_ && now >= *patience->next_question_) {
      // The answer may come from a signal's handler that uses Gyre itself, and must not be asked again meanwhile.
      innermost = nullptr;
      patience->was_interrupted_ = patience->is_interrupted_();
      innermost = innermost_;
      if (!patience->was_interrupted_) patience->next_question_ = Clock::now() + between_questions;
    }
    if (patience->was_interrupted_) return ErrorKind::Cancelled;
    if (patience->left_ && is_charged_ && now - began_ >= *patience->left_) return ErrorKind::Timeout;
  }
  return std::nullopt;
}

void Waiting::check(std::string_view what) const {
  const std::optional<ErrorKind> why = ending();
  if (why == ErrorKind::Cancelled) throw Error(*why, concat("the wait for ", what, " was cancelled"), "call again");
  if (why) {
    throw Error(*why, concat("the wait for ", what, " ran past its time-out"),
                "let the device's other work end first, or allow more time");
  }
}

Clock::duration pause_between_looks(Pace pace, Clock::duration age) {
  if (pace == Pace::Prompt && age < 20ms) return {};
  return std::clamp<Clock::duration>(age / (pace == Pace::Prompt ? 64 : 8), 1us, 1ms);
}

namespace {

/// Polls what has just been found not to be done.
bool poll_again(Pace pace, const std::function<bool()>& is_done, Clock::time_point deadline, auto before_each_pause) {
  const Clock::time_point began = Clock::now();
  for (Clock::time_point now = began; now < deadline; now = Clock::now()) {
    before_each_pause();
    std::this_thread::sleep_for(pause_between_looks(pace, now - began));
    if (is_done()) return true;
  }
  return false;
}

}  // namespace

bool poll(std::string_view what, Pace pace, const std::function<bool()>& is_done, Clock::time_point deadline) {
  if (is_done()) return true;
  const Waiting waiting;
  return poll_again(pace, is_done, deadline, [&] { waiting.check(what); });
}

bool poll_without_patience(Pace pace, const std::function<bool()>& is_done, Clock::time_point deadline) {
  return is_done() || poll_again(pace, is_done, deadline, [] {});
}

namespace {

void run_errand(std::string_view what, std::function<void()> task, bool is_work) {
  if (!Waiting::is_limited()) return task();
  struct Errand {
    std::function<void()> task;
    std::atomic<bool> is_abandoned = false;
    std::mutex mutex;
    std::condition_variable ended;
    bool has_ended = false;
    std::exception_ptr error;
  };
  const auto errand = std::make_shared<Errand>();
  errand->task = std::move(task);
  run_in_background([errand] {
    std::exception_ptr error;
    try {
      const Patience patience(std::nullopt, [&] { return errand->is_abandoned.load(); });
      errand->task();
    } catch (...) {
      error = std::current_exception();
    }
    errand->task = nullptr;
    const std::scoped_lock lock(errand->mutex);
    errand->error = std::exchange(error, nullptr);
    errand->has_ended = true;
    errand->ended.notify_one();
  });
  const auto ends_by = [&](Clock::time_point deadline) {
    std::unique_lock lock(errand->mutex);
    return errand->ended.wait_until(lock, deadline, [&] { return errand->has_ended; });
  };
  // At first the task is more likely working than waiting, and work is not charged.
  if (is_work || !ends_by(Clock::now() + 50ms)) {
    try {
      for (const Waiting waiting(is_work); !ends_by(waiting.next_look());) waiting.check(what);
    } catch (const Error&) {
      errand->is_abandoned = true;
      throw;
    }
  }
  if (const std::exception_ptr error = std::exchange(errand->error, nullptr)) std::rethrow_exception(error);
}

}  // namespace

void run_aside(std::string_view what, std::function<void()> task) { run_errand(what, std::move(task), false); }
void work_aside(std::string_view what, std::function<void()> task) { run_errand(what, std::move(task), true); }

void share_patience(std::size_t count, const std::function<void()>& task) {
  if (count == 1 || !Waiting::is_limited()) return run_together(count, [&](std::size_t) { task(); });
  std::atomic<bool> has_failed = false;
  run_together(count, [&](std::size_t thread) {
    try {
      const Patience patience(std::nullopt, [&] { return has_failed.load(); });
      task();
    } catch (...) {
      if (thread == 0) has_failed = true;
      if (thread == 0 || !has_failed) throw;
    }
  });
}

}  // namespace runtime
}  // namespace gyre
