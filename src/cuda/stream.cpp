#include "cuda/stream.hpp"

#include <tuple>
#include <utility>

#include "support/threads.hpp"

namespace gyre::cuda {

void require_no_capture(const Context& context, CUstream_st* stream) {
  const Context::Scope scope(context);
  int is_capturing = 0;
  // The legacy stream is tied to every blocking stream, and gives this error while one of those is being captured.
  const Status status = context.driver.cuStreamIsCapturing(stream, &is_capturing);
  if (status != capture_implicit) context.driver.check(status, "use the caller's stream");
  if (status == success && is_capturing == 0) return;
  throw Error(ErrorKind::Argument,
              status == success ? "the caller's stream is being captured into a graph"
                                : "the default stream is tied to a stream that is being captured into a graph",
              "run this outside the capture");
}

bool is_capturing(const Context& context, CUstream_st* stream) {
  const Context::Scope scope(context);
  int state = 0;
  return context.driver.cuStreamIsCapturing(stream, &state) == success && state == capture_active;
}

std::shared_ptr<const std::atomic<bool>> watch_capture(const Context& context, CUstream_st* stream) {
  using Flag = std::shared_ptr<std::atomic<bool>>;
  if (!is_capturing(context, stream))
    throw Error(ErrorKind::Argument, "the stream is not being captured into a graph, or its capture has been spoiled",
                "begin the capture, or submit; a call that waits for the GPU, from any thread, can spoil one");
  int state = 0;
  CUgraph_st* graph = nullptr;
  context.call("find the graph that is being captured", &Driver::cuStreamGetCaptureInfo, stream, &state, nullptr,
               &graph, nullptr, nullptr);
  const Flag is_destroyed = std::make_shared<std::atomic<bool>>(false);
  // The driver calls this on a thread of its own, on which it may not be called in turn.
  const auto on_destruction = +[](void* flag) { **std::unique_ptr<Flag>(static_cast<Flag*>(flag)) = true; };
  auto drivers_copy = std::make_unique<Flag>(is_destroyed);
  CUuserObject_st* object = nullptr;
  context.call("watch a graph", &Driver::cuUserObjectCreate, &object, drivers_copy.get(), on_destruction, 1U,
               unsigned{no_destructor_sync});
  std::ignore = drivers_copy.release();
  context.call("watch a graph", &Driver::cuGraphRetainUserObject, graph, object, 1U, unsigned{move_reference});
  return is_destroyed;
}

StreamParts::StreamParts(const Context& context)
    : stream(create<StreamHandle>(context, "create a stream", &Driver::cuStreamCreate, unsigned{non_blocking})),
      ordering(context.mark(stream.get())) {}

Stream::Stream(const Context& context, StreamParts parts)
    : context_(context), handle_(std::move(parts.stream)), ordering_(std::move(parts.ordering)) {
  context.traffic->add(handle_.get());
}

Stream::~Stream() {
  if (context_.driver.generation == fork_generation()) context_.traffic->remove(handle_.get(), foreign_end_);
}

void Stream::copy(std::uint64_t to, std::uint64_t from, std::uint64_t bytes) {
  context_.call("queue a copy", &Driver::cuMemcpyAsync, to, from, bytes, handle());
}

void Stream::fill(std::uint64_t address, std::uint64_t count, std::uint32_t pattern, std::size_t unit) {
  constexpr std::string_view action = "queue a fill";
  if (unit == 4) return context_.call(action, &Driver::cuMemsetD32Async, address, pattern, count, handle());
  if (unit == 2)
    return context_.call(action, &Driver::cuMemsetD16Async, address, static_cast<std::uint16_t>(pattern), count,
                         handle());
  context_.call(action, &Driver::cuMemsetD8Async, address, static_cast<std::uint8_t>(pattern), count, handle());
}

CUevent_st* Stream::event(std::size_t number) {
  const std::scoped_lock lock(mutex_);
  EventHandle& event = events_[number];
  const bool is_timed = number <= runtime::marks::finish || number >= runtime::marks::steps;
  if (!event)
    event = create<EventHandle>(context_, "create an event", &Driver::cuEventCreate,
                                is_timed ? 0U : unsigned{disable_timing});
  return event.get();
}

CUstream_st* Stream::handle() {
  end_.store(nullptr, std::memory_order_relaxed);
  return foreign_ != nullptr ? foreign_ : handle_.get();
}

/// A wait binds to the event's latest record, so one event serves every time.
CUevent_st* Stream::record_order(CUstream_st* stream) {
  CUevent_st* const reached = ordering_.get();
  context_.call("record an event", &Driver::cuEventRecord, reached, stream);
  return reached;
}

void Stream::follow(runtime::Stream& other) {
  auto& first = static_cast<Stream&>(other);
  CUevent_st* reached = first.end_;
  if (reached == nullptr) reached = first.record_order(first.handle_.get());
  context_.call("order two streams", &Driver::cuStreamWaitEvent, handle(), reached, 0U);
}

void Stream::take_over(runtime::Stream& other) {
  auto& first = static_cast<Stream&>(other);
  if (first.end_ != nullptr || foreign_ != nullptr) return follow(other);
  first.end_ = first.record_order(first.handle_.get());
  end_ = nullptr;
  std::swap(handle_, first.handle_);
}

void Stream::enter_foreign(void* stream) {
  // Helper threads would each mean another by the per-thread stream. The legacy one keeps its order with them all.
  constexpr std::uint64_t legacy = 1;
  constexpr std::uint64_t per_thread = 2;
  const bool is_default = runtime::address_of(stream) <= per_thread;
  foreign_ = is_default ? runtime::pointer_to<CUstream_st>(legacy) : static_cast<CUstream_st*>(stream);
  context_.traffic->add(foreign_);
}

void Stream::leave_foreign() {
  CUstream_st* const stream = std::exchange(foreign_, nullptr);
  if (stream == nullptr) return;
  try {
    end_ = record_order(stream);
    if (foreign_end_ == nullptr) context_.traffic->add(foreign_end_ = end_);
    context_.traffic->remove(stream);
  } catch (const Error&) {
    context_.traffic->remove(stream);
    context_.call("wait for the caller's stream", &Driver::cuStreamSynchronize, stream);
    throw;
  }
}

void Stream::capture(void* stream, const std::function<void()>& work) {
  foreign_ = static_cast<CUstream_st*>(stream);
  try {
    work();
  } catch (...) {
    foreign_ = nullptr;
    throw;
  }
  foreign_ = nullptr;
}

void Stream::mark(std::size_t number) {
  context_.call("record an event", &Driver::cuEventRecord, event(number), handle());
}

void Stream::await_mark(std::size_t number) {
  context_.call("wait for an event", &Driver::cuEventSynchronize, event(number));
}

double Stream::microseconds_between(std::size_t first, std::size_t second) {
  float milliseconds = 0;
  context_.call("time two events", &Driver::cuEventElapsedTime, &milliseconds, event(first), event(second));
  return milliseconds * 1000.0;
}

bool Stream::is_idle() {
  CUevent_st* const end = end_;
  return end != nullptr ? context_.has_ended(end) : context_.has_ended(handle());
}

void Stream::synchronize() {
  if (CUevent_st* const end = end_) return context_.call("wait for a run", &Driver::cuEventSynchronize, end);
  context_.call("wait for a stream", &Driver::cuStreamSynchronize, handle());
}

}  // namespace gyre::cuda
