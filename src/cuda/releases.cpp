#include "cuda/releases.hpp"

#include <optional>

#include "cuda/context.hpp"
#include "support/threads.hpp"

namespace gyre::cuda {

void Releases::make(std::string_view what, const std::function<Status()>& call, std::uint64_t bytes) noexcept {
  std::optional<Traffic::Lull> lull;
  bool is_put_off = false;
  context_.release(what, [&] {
    if (are_done()) lull = context_.traffic->lull_if_idle(context_);
    if (lull) return success;
    const std::scoped_lock lock(mutex_);
    if (put_off_.empty()) run_in_background([context = context_.shared_from_this()] { context->releases.catch_up(); });
    put_off_.push_back({what, call, bytes});
    bytes_put_off_ += bytes;
    is_put_off = true;
    return success;
  });
  if (!is_put_off) context_.release(what, call);
}

bool Releases::are_done() {
  const std::scoped_lock lock(mutex_);
  return put_off_.empty();
}

void Releases::catch_up() noexcept {
  std::unique_lock lock(mutex_);
  while (!put_off_.empty()) {
    const std::deque<Call> calls = put_off_;
    lock.unlock();
    const Traffic::Lull lull = context_.try_lull();
    for (const Call& call : calls) {
      context_.release(call.what, call.make);
      bytes_put_off_ -= call.bytes;
    }
    lock.lock();
    put_off_.erase(put_off_.begin(), put_off_.begin() + std::ssize(calls));
  }
}

}  // namespace gyre::cuda
