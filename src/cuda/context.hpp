#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "cuda/driver.hpp"
#include "cuda/releases.hpp"
#include "cuda/traffic.hpp"
#include "gyre/device.hpp"

namespace gyre::cuda {

/// Destroys a handle of a context that outlives it. One that `blocks` beside a running kernel waits for a lull.
template <auto destroy, bool blocks = false>
struct Release {
  const Context* context = nullptr;
  void operator()(auto* handle) const noexcept;
};

using StreamHandle = std::unique_ptr<CUstream_st, Release<&Driver::cuStreamDestroy>>;
using EventHandle = std::unique_ptr<CUevent_st, Release<&Driver::cuEventDestroy>>;
using LinkHandle = std::unique_ptr<CUlinkState_st, Release<&Driver::cuLinkDestroy>>;
using ModuleHandle = std::unique_ptr<CUmod_st, Release<&Driver::cuModuleUnload, true>>;
// A graph may own device memory, and freeing that blocks.
using GraphHandle = std::unique_ptr<CUgraph_st, Release<&Driver::cuGraphDestroy, true>>;
using GraphExecHandle = std::unique_ptr<CUgraphExec_st, Release<&Driver::cuGraphExecDestroy, true>>;

/// A device's primary context, which it shares with every library built on the CUDA runtime. It must be owned by a
/// shared_ptr, since calls that have been put off keep it alive.
class Context : public std::enable_shared_from_this<Context> {
 public:
  Context(const Driver& driver, int ordinal, std::function<void(std::string_view)> log);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// Every call is made within one. While it lives the context is current, and the thread is exempt from the rules of
  /// other libraries' graph captures, which most waits and allocations would otherwise spoil.
  class Scope {
   public:
    explicit Scope(const Context& context);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    const Context& context_;
    const Context* outer_;
    int outer_capture_mode_ = relaxed_capture;
  };

  /// Makes one call in this context, and throws if it fails.
  template <class... Parameters, class... Arguments>
  void call(std::string_view action, Status (*Driver::*function)(Parameters...), Arguments... arguments) const {
    const Scope scope(*this);
    driver.check((driver.*function)(arguments...), action);
  }

  /// As `call`, for one that starts kernels. It waits for the end of a lull.
  template <class... Arguments>
  void launch(Arguments... arguments) const {
    const LaunchGate::Ticket under_way = traffic->gate.pass();
    call(arguments...);
  }

  /// Makes calls that block beside a running kernel, in a lull. `calls` must own all that it uses, since it may
  /// outlive this call if the thread's Patience ends.
  void call_in_lull(std::string_view what, std::function<void()> calls) const;

  /// For a release, which must be made even if the wait for a lull fails.
  [[nodiscard]] Traffic::Lull try_lull() const noexcept;

  /// Without waiting.
  [[nodiscard]] bool has_ended(CUstream_st* stream) const;
  [[nodiscard]] bool has_ended(CUevent_st* event) const;
  /// A new event, at the end of what the stream holds now.
  [[nodiscard]] EventHandle mark(CUstream_st* stream) const;

  /// Never throws, and does nothing in a forked child.
  void release(std::string_view what, const std::function<Status()>& call) const noexcept;

  [[nodiscard]] int attribute(int which) const;
  [[nodiscard]] CUctx_st* handle() const { return handle_; }

  const Driver& driver;
  int device = 0;
  std::shared_ptr<Traffic> traffic;
  mutable Releases releases{*this};

 private:
  CUctx_st* handle_ = nullptr;
  std::function<void(std::string_view)> log_;
};

template <auto destroy, bool blocks>
void Release<destroy, blocks>::operator()(auto* handle) const noexcept {
  const auto call = [function = context->driver.*destroy, handle] { return function(handle); };
  blocks ? context->releases.make("a handle", call) : context->release("a handle", call);
}

/// Calls a function whose first parameter receives a new handle.
template <class Handle, class Function, class... Arguments>
Handle create(const Context& context, std::string_view action, Function function, Arguments... arguments) {
  typename Handle::pointer made = nullptr;
  context.call(action, function, &made, arguments...);
  return Handle(made, {&context});
}

}  // namespace gyre::cuda
