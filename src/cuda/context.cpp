#include "cuda/context.hpp"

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
}

Context::~Context() {
  if (driver.generation == fork_generation()) driver.cuDevicePrimaryCtxRelease(device);
}

Context::Scope::Scope(const Context& context) : context_(context), outer_(current) {
  if (outer_ == &context) return;
  context.driver.require_same_process();
  context.driver.check(context.driver.cuCtxPushCurrent(context.handle_), "enter its context");
  current = &context;
}

Context::Scope::~Scope() {
  if (outer_ == &context_) return;
  CUctx_st* left = nullptr;
  context_.driver.cuCtxPopCurrent(&left);
  current = outer_;
}

Status Context::call_beside_captures(const std::function<Status()>& call) const {
  const Scope scope(*this);
  int mode = relaxed_capture;
  const bool is_relaxed = driver.cuThreadExchangeStreamCaptureMode(&mode) == success;
  const Status status = call();
  if (is_relaxed) driver.cuThreadExchangeStreamCaptureMode(&mode);
  return status;
}

void Context::release(std::string_view what, const std::function<Status()>& call) const noexcept {
  if (driver.generation != fork_generation()) return;
  try {
    // At exit the driver may have gone first, and taken everything with it.
    const Status status = call_beside_captures(call);
    if (status != deinitialized && status != context_is_destroyed) driver.check(status, concat("release ", what));
  } catch (const Error& error) {
    if (!error.problem.ends_with(concat('(', deinitialized, ')'))) log_(error.problem);
  }
}

int Context::attribute(int which) const {
  int value = 0;
  driver.check(driver.cuDeviceGetAttribute(&value, which, device), "describe the GPU");
  return value;
}

}  // namespace gyre::cuda
