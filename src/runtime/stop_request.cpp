#include "runtime/stop_request.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "support/text.hpp"

namespace gyre::runtime {

namespace abi = passes::abi;

Error StopRequest::Reason::error(std::string_view run) const {
  if (inherited) return *inherited;
  if (kind == ErrorKind::Timeout)
    return {kind, concat(run, " ran past its time-out"), "check that its loops end, or allow more time"};
  return {kind, concat(run, " was cancelled"), "submit it again to run it"};
}

bool StopRequest::make(Reason reason) {
  const std::scoped_lock lock(mutex_);
  if (reason_ || state_ == State::Closed) return false;
  reason_ = std::move(reason);
  made_at_ = Clock::now();
  tell_kernels();
  return true;
}

bool StopRequest::is_due() {
  if (made_at() == never && has_deadline() && Clock::now() >= deadline_) make({ErrorKind::Timeout});
  return made_at() != never;
}

void StopRequest::arm(Mailboxes mailboxes) {
  const std::scoped_lock lock(mutex_);
  mailboxes_ = mailboxes;
  std::memset(&mailboxes[0], 0, mailboxes.count * mailboxes.stride);
  if (reason_ || has_deadline()) tell_kernels();
}

void StopRequest::tell_kernels() const {
  // Only a request that has been made says `no_time`, since the CPU device then stops without reporting why.
  const auto left = std::max(std::chrono::nanoseconds(deadline_ - Clock::now()), std::chrono::nanoseconds(0));
  const std::uint32_t allowed =
      reason_ ? abi::no_time : abi::time_allowed_for(static_cast<std::uint64_t>(left.count()));
  for (std::size_t item = 0; item < mailboxes_.count; ++item)
    std::atomic_ref(mailboxes_[item].time_allowed).store(allowed);
}

void StopRequest::withdraw() {
  const std::scoped_lock lock(mutex_);
  if (state_ != State::Open) return;
  for (std::size_t item = 0; item < mailboxes_.count; ++item) {
    if (mailboxes_[item].site == abi::interrupted || mailboxes_[item].site == abi::too_slow) return;
  }
  reason_.reset();
  made_at_ = never;
}

std::optional<StopRequest::Reason> StopRequest::confirm() {
  const std::scoped_lock lock(mutex_);
  if (reason_ && state_ == State::Open) state_ = State::Confirmed;
  return reason_;
}

std::optional<StopRequest::Reason> StopRequest::close() {
  const std::scoped_lock lock(mutex_);
  state_ = State::Closed;
  mailboxes_ = {};
  return reason_;
}

}  // namespace gyre::runtime
