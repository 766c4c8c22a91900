#include "cuda/launch_gate.hpp"

namespace gyre::cuda {

void LaunchGate::Uncount::operator()(unsigned* count) const noexcept {
  const std::scoped_lock lock(gate->mutex_);
  --*count;
  if (gate->closers_ == 0) gate->opened_.notify_all();
}

LaunchGate::Ticket LaunchGate::pass() {
  std::unique_lock lock(mutex_);
  opened_.wait(lock, [this] { return closers_ == 0; });
  ++launches_;
  return {&launches_, Uncount{this}};
}

LaunchGate::Ticket LaunchGate::close() {
  const std::scoped_lock lock(mutex_);
  ++closers_;
  return {&closers_, Uncount{this}};
}

bool LaunchGate::has_launch_under_way() {
  const std::scoped_lock lock(mutex_);
  return launches_ != 0;
}

}  // namespace gyre::cuda
