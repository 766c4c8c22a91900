// A job from its description until its work is queued.
#include "runtime/job.hpp"

#include <algorithm>
#include <utility>

namespace gyre::runtime {

Job::Job(std::shared_ptr<Core> core) : core(std::move(core)), generation_(fork_generation()) {
  this->core->require_usable();
}

void Job::upload(Transfer transfer) {
  for (const Transfer::Segment& segment : transfer.segments) place.borrow(segment.host, segment.bytes, false);
  transfers.uploads.push_back(std::move(transfer));
}

void Job::download(Transfer transfer) {
  for (const Transfer::Segment& segment : transfer.segments) place.borrow(segment.host, segment.bytes, true);
  transfers.downloads.push_back(std::move(transfer));
}

void Job::run(const RunOptions& options) {
  submit(options, true);
  outcome();
  if (const Error* error = first_error()) throw Error(*error);
}

void Job::submit(const RunOptions& options, bool may_block) {
  if (options.stream) core->backend->require_open(*options.stream);
  items.choose_tier();
  Place::await_room(*core);
  work_.is_timed = options.timed;
  work_.foreign_stream = options.stream;
  transfers.find_pinned();
  if (Waiting::time_left()) {
    if (work_.needs_scout()) core->backend->prepare_scout();
    stop_.set_deadline(deadline_after(*Waiting::time_left()));
  }
  submitted_ = Clock::now();
  // The caller's stream can be held back only by work that is already queued, so that is never left to a helper.
  const bool may_hand_over = !options.stream;
  const bool is_minded_throughout = may_hand_over && stop_.has_deadline();
  if (!is_minded_throughout) items.take_workspace();
  has_minder_ = stop_.has_deadline();
  place.join(shared_from_this());

  const bool is_limited = Waiting::is_limited();
  // A wait that may be cut short is better spent before anything is queued, since that cannot be taken back.
  const bool stays_back = may_block && is_limited && !place.predecessors().empty();
  const bool blocks = is_minded_throughout || stays_back || work_.needs_host() || must_await_turn();
  // A thread that runs kernels itself, or waits for them in the driver, cannot look out for an interruption.
  const bool may_block_here = may_block && !(is_limited && !items.list.empty());
  try {
    // A caller that waits for the answer watches the deadline itself.
    if (options.on_done || (stop_.has_deadline() && !(may_block && may_hand_over))) watch(options);
    if (is_minded_throughout || (blocks && may_hand_over && !may_block_here)) return hand_over();
    if (blocks && !place.predecessors().empty()) {
      if (const Waiting waiting; !await_turn(&waiting)) return hand_over();
    }
    if (stop_.has_deadline())
      helpers_.start([self = shared_from_this()] { self->await(Goal::FinishedByMinder, never, Pace::Prompt); });
  } catch (const std::exception&) {  // There is no thread to be had.
    error_ = current_error();
    has_minder_ = false;
    await_turn(nullptr);
    return enqueue(false);
  }
  enqueue(!blocks);
}

/// A helper waits for the job's turn and queues it. If the job has a deadline, that helper is its minder too.
void Job::hand_over() {
  helpers_.start([self = shared_from_this()] {
    self->await_turn(nullptr);
    self->enqueue(false);
    if (self->stop_.has_deadline()) self->await(Goal::FinishedByMinder, never, Pace::Prompt);
  });
}

/// A helper stops the job at its deadline, and calls back, although nobody may be waiting.
void Job::watch(const RunOptions& options) {
  const auto error = std::make_shared<std::optional<Error>>();
  auto see_out = [self = shared_from_this(), error] {
    self->await(Goal::Answer, never, Pace::Relaxed);
    // Made anew: a copy would share its message with the job's.
    if (const Error* own = self->first_error()) error->emplace(own->kind, own->problem, own->remedy, own->location);
  };
  helpers_.start(std::move(see_out), [error, on_done = options.on_done] {
    if (on_done) on_done(*error ? &**error : nullptr);
  });
}

bool Job::must_await_turn() const {
  return std::ranges::any_of(place.predecessors(), [](const Place::Predecessor& other) {
    return other.is_on_host || other.user.job->progress_.stage() == Stage::Queueing;
  });
}

/// Waits on the host for the jobs that this one follows. The caller's own thread passes its `waiting`, and gets false
/// if the job is stopped first. A helper waits on regardless, since later jobs rely on this one ending after these.
bool Job::await_turn(const Waiting* waiting) {
  for (const Place::Predecessor& other : place.predecessors()) {
    Job& earlier = *other.user.job;
    const Goal goal = other.is_on_host ? Goal::Answer : Goal::Finished;
    if (waiting == nullptr) earlier.await(goal, never, Pace::Relaxed);
    while (waiting != nullptr && !earlier.await(goal, waiting->next_look(), Pace::Prompt)) {
      const std::optional<ErrorKind> why = waiting->ending();
      if (!why) continue;
      stop({*why});
      return false;
    }
  }
  inherit_errors();
  return true;
}

void Job::enqueue(bool follows_on_device) noexcept {
  if (!follows_on_device && (error_ || stop_.is_due())) {
    work_.note_ended();
  } else {
    queue_work(follows_on_device);
  }
  progress_.reach(Stage::Queued);
  // On the CPU the work is over by now, and a process that forks later should find it finished.
  if (!core->backend->info.is_gpu) finish();
}

void Job::queue_work(bool follows_on_device) noexcept {
  attempt([&] {
    if (!memory.has_workspace()) items.take_workspace();
    core->backend->with_context([this, follows_on_device] {
      if (work_.foreign_stream) work_.enter_foreign_stream();
      if (follows_on_device) follow_predecessors();
      work_.queue();
      if (work_.foreign_stream) memory.stream().leave_foreign();
    });
  });
  if (!memory.has_workspace()) work_.note_ended();
  if (error_ && work_.foreign_stream) attempt([&] { memory.stream().leave_foreign(); });
}

void Job::follow_predecessors() {
  const Job* last = nullptr;
  for (const Place::Predecessor& other : place.predecessors()) {
    Job* const earlier = other.user.job.get();
    if (std::exchange(last, earlier) != earlier) work_.follow(earlier->work_);
  }
}

}  // namespace gyre::runtime
