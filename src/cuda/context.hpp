#pragma once

#include <memory>

#include "cuda/driver.hpp"
#include "gyre/device.hpp"

namespace gyre::cuda {

/// A device's primary context, which it shares with every library built on the CUDA runtime.
class Context {
 public:
  Context(const Driver& driver, int ordinal, std::function<void(std::string_view)> log);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// Makes the context current while it lives, and then restores the caller's.
  class Scope {
   public:
    explicit Scope(const Context& context);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    const Context& context_;
    const Context* outer_;
  };

  /// Makes one call in this context, and throws if it fails.
  template <class... Parameters, class... Arguments>
  void call(std::string_view action, Status (*Driver::*function)(Parameters...), Arguments... arguments) const {
    const Scope scope(*this);
    driver.check((driver.*function)(arguments...), action);
  }

  /// As call(), for the calls that a stream being captured on another thread would otherwise forbid.
  Status call_beside_captures(const std::function<Status()>& call) const;

  /// Never throws, and does nothing in a forked child.
  void release(std::string_view what, const std::function<Status()>& call) const noexcept;

  [[nodiscard]] int attribute(int which) const;
  [[nodiscard]] CUctx_st* handle() const { return handle_; }

  const Driver& driver;
  int device = 0;

 private:
  CUctx_st* handle_ = nullptr;
  std::function<void(std::string_view)> log_;
};

/// Destroys a handle of a context that outlives it.
template <auto destroy>
struct Release {
  const Context* context = nullptr;
  void operator()(auto* handle) const noexcept {
    context->release("a handle", [&] { return (context->driver.*destroy)(handle); });
  }
};

using StreamHandle = std::unique_ptr<CUstream_st, Release<&Driver::cuStreamDestroy>>;
using EventHandle = std::unique_ptr<CUevent_st, Release<&Driver::cuEventDestroy>>;
using ModuleHandle = std::unique_ptr<CUmod_st, Release<&Driver::cuModuleUnload>>;
using LinkHandle = std::unique_ptr<CUlinkState_st, Release<&Driver::cuLinkDestroy>>;
using GraphHandle = std::unique_ptr<CUgraph_st, Release<&Driver::cuGraphDestroy>>;
using GraphExecHandle = std::unique_ptr<CUgraphExec_st, Release<&Driver::cuGraphExecDestroy>>;

/// Calls a function whose first parameter receives a new handle.
template <class Handle, class Function, class... Arguments>
Handle create(const Context& context, std::string_view action, Function function, Arguments... arguments) {
  typename Handle::pointer made = nullptr;
  context.driver.check(context.call_beside_captures([&] { return (context.driver.*function)(&made, arguments...); }),
                       action);
  return Handle(made, {&context});
}

}  // namespace gyre::cuda
