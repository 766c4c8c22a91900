#include "runtime/work.hpp"

#include <utility>

namespace gyre::runtime {

bool Work::may_go_on() const {
  return items() != 0 && (items_.entry().may_grow || items_.executable().may_pause() || items_.may_give_up());
}

bool Work::needs_host() {
  if (!core_.backend->info.is_gpu || may_go_on() || transfers_.any_is_large()) return true;
  if (interpreting() != nullptr && interpreting()->worth_compiling_at) return true;
  for (std::size_t item = 0; item < items(); ++item) {
    if (items_.executable().needs_host(frame(item))) return true;
  }
  return false;
}

bool Work::has_stopped() const {
  if (stop_.is_due()) return true;
  for (std::size_t item = 0; item < items(); ++item) {
    if (std::atomic_ref(memory_.mailboxes()[item].site).load(std::memory_order_relaxed) == 0) return false;
  }
  return true;
}

bool Work::ends_by(Clock::time_point deadline) {
  try {
    return poll("a run", Pace::Prompt, [this] { return stream().is_idle(); }, deadline);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Cancelled && error.kind != ErrorKind::Timeout) throw;
    stop_.make({error.kind});
    return false;
  }
}

void Work::wait() {
  // Work in the caller's stream is driven by the caller's own thread, which must then look out for an interruption.
  if (foreign_stream && Waiting::is_limited()) ends_by(never);
  core_.await(stream());
}

void Work::follow(Work& earlier) {
  const std::scoped_lock lock(earlier.stream_mutex_);
  if (earlier.state_ == State::Ended) return;
  if (state_.exchange(State::Following) == State::Fresh && earlier.state_ != State::Awaited) {
    stream().take_over(earlier.stream());
  } else {
    stream().follow(earlier.stream());
  }
}

void Work::enter_foreign_stream() {
  // Submitting would block until the end anyway, and in the driver nothing could cut that short.
  if (may_go_on() && Waiting::is_limited()) core_.backend->await_foreign(foreign_stream);
  stream().enter_foreign(*foreign_stream);
}

/// Wrapped memory does not count in the caller's own stream, where all that the caller does next follows the job.
bool Work::works_on_callers_memory() const {
  return !core_.backend->info.is_gpu || transfers_.any_is_pinned() || (!foreign_stream && place_.uses_wrapped_memory());
}

bool Work::needs_scout() const { return !foreign_stream && works_on_callers_memory(); }

/// If the device will work directly on memory of the caller's, the caller cannot leave before it has. False if the
/// caller already has.
bool Work::expose_callers_memory() {
  if (!works_on_callers_memory()) return true;
  if (stop_.has_deadline() && needs_scout()) {
    // Behind a kernel that fills the device, the scout gets stuck in the job's place, and the caller can still leave.
    core_.backend->queue_scout(stream());
    stream().synchronize();
  }
  return !stop_.is_due() && transfers_.access.make_permanent();
}

void Work::queue() {
  if (stop_.is_due() || !expose_callers_memory()) return;
  transfers_.queue_inputs();
  if (stop_.is_due()) return;  // The uploads may have been cut short.
  items_.save_written();
  begin_attempt();
  if (is_timed) stream().mark(marks::start);
  queue_steps_and_downloads();
  // The downloads are queued before it is known that the run is complete, so that one which is takes a single wait.
  while (may_go_on()) {
    wait();
    if (has_stopped() || !items_.answer_pauses()) {
      if (stop_.is_due() || !wants_another_attempt()) return note_ended();
      begin_attempt();
    }
    queue_steps_and_downloads();
  }
}

bool Work::wants_another_attempt() {
  if (!items_.has_given_up()) return items_.grow_queues();
  try {
    const Patience until_stopped(std::nullopt, [this] { return stop_.is_due(); });
    items_.restart();
    return true;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Cancelled && error.kind != ErrorKind::Timeout) throw;
    stop_.make({error.kind});
    return false;
  }
}

void Work::begin_attempt() {
  if (items() == 0) return;
  stop_.arm(memory_.mailboxes());
  items_.begin_attempt();
  has_begun_ = true;
}

void Work::queue_steps_and_downloads() {
  if (items() != 0) {
    const Phase phase("launch");
    items_.executable().run(*this);
    if (!step_names_.empty()) stream().mark(marks::steps + step_names_.size());
  }
  if (is_timed) stream().mark(marks::finish);
  transfers_.queue_downloads();
}

bool Work::has_ended() {
  const std::scoped_lock lock(stream_mutex_);
  if (state_ >= State::Awaited) return state_ == State::Ended;
  try {
    if (!stream().is_idle()) return false;
    state_ = State::Ended;
    core_.meters.waits += 1;
  } catch (const Error& error) {
    if (!failed_query_) failed_query_ = error;
  }
  return true;
}

std::optional<Error> Work::failed_query() {
  const std::scoped_lock lock(stream_mutex_);
  return failed_query_;
}

void Work::drain() {
  std::unique_lock lock(stream_mutex_);
  if (state_ == State::Ended) return;
  state_ = State::Awaited;
  lock.unlock();
  core_.await(stream());
  lock.lock();
  state_ = State::Ended;
}

void Work::begin_step(std::string_view name, bool is_interpreted) {
  constexpr std::size_t most_steps = 4096;
  if (step_names_.size() > most_steps) return;
  if (step_names_.empty()) first_step_ = Clock::now();
  stream().mark(marks::steps + step_names_.size());
  step_names_.emplace_back(step_names_.size() == most_steps ? "all later steps" : name, is_interpreted);
}

void Work::read_times() {
  if (is_timed) device_microseconds = stream().microseconds_between(marks::start, marks::finish);
  for (std::size_t i = 0; i < step_names_.size(); ++i) {
    record_device_span(step_names_[i].first, step_names_[i].second, first_step_,
                       stream().microseconds_between(marks::steps, marks::steps + i),
                       stream().microseconds_between(marks::steps + i, marks::steps + i + 1));
  }
}

}  // namespace gyre::runtime
