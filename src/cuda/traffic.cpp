#include "cuda/traffic.hpp"

#include <chrono>
#include <map>
#include <string_view>
#include <utility>

#include "cuda/context.hpp"
#include "runtime/waiting.hpp"

namespace gyre::cuda {

/// The work that was unfinished at one moment.
class Traffic::Backlog {
 public:
  Backlog(Traffic& traffic, const Context& context) : traffic_(traffic), context_(context) {
    const Context::Scope scope(context);
    const std::scoped_lock lock(traffic.mutex_);
    for (CUstream_st* stream : traffic.streams_) {
      if (context.has_ended(stream)) continue;
      // The stream itself might never be idle, if a thread keeps adding to it.
      marks_.push_back(context.mark(stream));
    }
    for (CUevent_st* event : traffic.events_) {
      if (!context.has_ended(event)) events_.push_back(event);
    }
  }

  bool has_ended() {
    while (!marks_.empty() && context_.has_ended(marks_.back().get())) marks_.pop_back();
    const std::scoped_lock lock(traffic_.mutex_);
    std::erase_if(events_,
                  [&](CUevent_st* event) { return !traffic_.events_.contains(event) || context_.has_ended(event); });
    return marks_.empty() && events_.empty();
  }

 private:
  Traffic& traffic_;
  const Context& context_;
  std::vector<EventHandle> marks_;
  std::vector<CUevent_st*> events_;
};

std::shared_ptr<Traffic> Traffic::of(CUctx_st* primary_context) {
  struct Gpus {
    std::mutex mutex;
    std::map<CUctx_st*, std::weak_ptr<Traffic>> traffic;
  };
  static Gpus& gpus = *new Gpus;  // Never destroyed: statics may open devices.
  const std::scoped_lock lock(gpus.mutex);
  std::weak_ptr<Traffic>& known = gpus.traffic[primary_context];
  std::shared_ptr<Traffic> traffic = known.lock();
  if (!traffic) known = traffic = std::make_shared<Traffic>();
  return traffic;
}

void Traffic::add(CUstream_st* stream) {
  const std::scoped_lock lock(mutex_);
  streams_.insert(stream);
}

void Traffic::add(CUevent_st* event) {
  const std::scoped_lock lock(mutex_);
  events_.insert(event);
}

void Traffic::remove(CUstream_st* stream, CUevent_st* event) noexcept {
  const std::scoped_lock lock(mutex_);
  streams_.extract(stream);
  events_.erase(event);
}

std::optional<Traffic::Lull> Traffic::lull_if_idle(const Context& context) {
  Lull lull{.closed = gate.close()};
  if (gate.has_launch_under_way() || !Backlog(*this, context).has_ended()) return std::nullopt;
  return lull;
}

Traffic::Lull Traffic::await_lull(const Context& context) {
  constexpr std::string_view what = "the GPU's running kernels";
  // The pause doubles, so that a steady flow of long kernels cannot put the lull off for ever.
  for (std::chrono::milliseconds pause(50);; pause *= 2) {
    Lull lull;
    {
      const runtime::Waiting waiting;
      lull.turn = turns.take_next(2 * pause, [&] {
        waiting.check(what);
        return false;
      });
    }
    const Clock::time_point deadline = Clock::now() + pause;
    std::optional<Backlog> backlog(std::in_place, *this, context);
    const auto has_ended = [&] { return backlog->has_ended(); };
    // The gate stays open at first, so that a long kernel which is running already holds up no launch.
    if (runtime::poll(what, runtime::Pace::Relaxed, has_ended, deadline)) {
      lull.closed = gate.close();
      // A Patience's check may run a signal's handler that launches a kernel, which would wait for this very thread.
      const bool is_all_launched = runtime::poll_without_patience(
          runtime::Pace::Relaxed, [&] { return !gate.has_launch_under_way(); }, deadline);
      backlog.emplace(*this, context);
      if (is_all_launched && runtime::poll_without_patience(runtime::Pace::Relaxed, has_ended, deadline)) return lull;
    }
    // Some kernel is a long one. Loops and launches go on beside it until it has ended.
    lull = {};
    runtime::poll(what, runtime::Pace::Relaxed, has_ended);
  }
}

}  // namespace gyre::cuda
