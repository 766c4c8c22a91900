#pragma once

#include <mutex>

namespace gyre {

/// A mutex that a forked child finds unlocked, with what it guards whole, although the helper threads that also take it
/// do not exist there. All of them share a few real mutexes, which a fork waits to hold. So no thread may take one
/// while it holds another.
class ForkSafeMutex {
 public:
  ForkSafeMutex();

  void lock() { shared_.lock(); }
  void unlock() { shared_.unlock(); }

 private:
  std::mutex& shared_;
};

}  // namespace gyre
