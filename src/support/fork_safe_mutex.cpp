#include "support/fork_safe_mutex.hpp"

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstddef>

namespace gyre {
namespace {

constinit std::array<std::mutex, 16> real_mutexes;

void lock_real_mutexes() {
  for (std::mutex& mutex : real_mutexes) mutex.lock();
}

void unlock_real_mutexes() {
  for (std::mutex& mutex : real_mutexes) mutex.unlock();
}

std::mutex& next_real_mutex() {
  [[maybe_unused]] static const int registered =
      pthread_atfork(lock_real_mutexes, unlock_real_mutexes, unlock_real_mutexes);
  static std::atomic<std::size_t> handed_out = 0;
  return real_mutexes[handed_out++ % real_mutexes.size()];
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() : shared_(next_real_mutex()) {}

}  // namespace gyre
