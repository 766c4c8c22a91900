#include "cuda/context.hpp"

#include <utility>

#include "runtime/waiting.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace gyre::cuda {
namespace {

/// Only the outermost scope of a thread has to call the driver.
thread_local const Context* current = nullptr;

}  // namespace

Context::Context(const Driver& driver, int ordinal, std::function<void(std::string_view)> log)
    : driver(driver), log_(std::move(log)) {
  int count = 0;
  driver.check(driver.cuDeviceGetCount(&count), "count the GPUs");
  if (ordinal >= count) {
    throw Error(
        ErrorKind::NoDevice,
        concat("there is no cuda:", ordinal, ": the driver finds ", counted(static_cast<std::size_t>(count), "GPU")),
        "GPUs are numbered from 0; check CUDA_VISIBLE_DEVICES too");
  }
  driver.check(driver.cuDeviceGet(&device, ordinal), "find the GPU");
  driver.check(driver.cuDevicePrimaryCtxRetain(&handle_, device), "open the GPU");
  traffic = Traffic::of(handle_);
}

Context::~Context() {
  if (driver.generation == fork_generation()) driver.cuDevicePrimaryCtxRelease(device);
}

Context::Scope::Scope(const Context& context) : context_(context), outer_(current) {
  if (outer_ == &context) return;
  context.driver.require_same_process();
  context.driver.check(context.driver.cuCtxPushCurrent(context.handle_), "enter its context");
  context.driver.cuThreadExchangeStreamCaptureMode(&outer_capture_mode_);
  current = &context;
}

Context::Scope::~Scope() {
  if (outer_ == &context_) return;
  if (outer_capture_mode_ != relaxed_capture) context_.driver.cuThreadExchangeStreamCaptureMode(&outer_capture_mode_);
  CUctx_st* left = nullptr;
  context_.driver.cuCtxPopCurrent(&left);
  current = outer_;
}

void Context::call_in_lull(std::string_view what, std::function<void()> calls) const {
  struct Task {
    std::shared_ptr<const Context> context;  // First, so that it outlives the handles that `calls` owns.
    std::function<void()> calls;

    void operator()() const {
      const Traffic::Lull lull = context->traffic->await_lull(*context);
      calls();
    }
  };
  runtime::run_aside(what, Task{shared_from_this(), std::move(calls)});
}

Traffic::Lull Context::try_lull() const noexcept {
  Traffic::Lull lull;
  release("memory", [&] {
    lull = traffic->await_lull(*this);
    return success;
  });
  return lull;
}

bool Context::has_ended(CUstream_st* stream) const {
  const Scope scope(*this);
  const Status status = driver.cuStreamQuery(stream);
  if (status != not_ready) driver.check(status, "look at a stream");
  return status == success;
}

bool Context::has_ended(CUevent_st* event) const {
  const Scope scope(*this);
  const Status status = driver.cuEventQuery(event);
  if (status != not_ready) driver.check(status, "look at a stream");
  return status == success;
}

EventHandle Context::mark(CUstream_st* stream) const {
  auto event = create<EventHandle>(*this, "create an event", &Driver::cuEventCreate, unsigned{disable_timing});
  call("record an event", &Driver::cuEventRecord, event.get(), stream);
  return event;
}

void Context::release(std::string_view what, const std::function<Status()>& call) const noexcept {
  if (driver.generation != fork_generation()) return;
  try {
    // At exit the driver may have gone first, and taken everything with it.
    const Scope scope(*this);
    const Status status = call();
    if (status != deinitialized && status != context_is_destroyed) driver.check(status, concat("release ", what));
  } catch (const Error& error) {
    if (!error.problem.ends_with(concat('(', deinitialized, ')'))) log_(error.problem);
  } catch (const std::exception& other) {
    log_(other.what());
  }
}

int Context::attribute(int which) const {
  int value = 0;
  driver.check(driver.cuDeviceGetAttribute(&value, which, device), "describe the GPU");
  return value;
}

}  // namespace gyre::cuda
