#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/waiting.hpp"

namespace gyre::runtime {

/// A bounded map that forgets what was used least recently. Threads that miss on one key make its value once.
/// Values are shared, so forgetting one that is in use does not destroy it.
template <class Key, class T>
class Memo {
 public:
  explicit Memo(std::size_t capacity) : capacity_(capacity) {}

  /// If `make` throws, so does this, and the next thread to ask tries again.
  std::shared_ptr<T> get(const Key& key, const auto& make) {
    std::vector<std::shared_ptr<T>> forgotten;  // Destroyed after the lock is released.
    std::unique_lock lock(mutex_);
    auto found = slots_.end();
    const auto is_settled = [&] {
      return (found = slots_.find(key)) == slots_.end() || found->second.value != nullptr;
    };
    if (!is_settled()) {
      for (const Waiting waiting; !made_.wait_until(lock, waiting.next_look(), is_settled); lock.lock()) {
        lock.unlock();
        waiting.check("another thread to prepare the same code");
      }
    }
    if (found != slots_.end()) {
      order_.splice(order_.end(), order_, found->second.age);
      return found->second.value;
    }
    found = slots_.try_emplace(key).first;
    lock.unlock();
    std::shared_ptr<T> value;
    try {
      value = make();
    } catch (...) {
      lock.lock();
      slots_.erase(found);
      made_.notify_all();
      throw;
    }
    lock.lock();
    found->second = {value, order_.insert(order_.end(), key)};
    for (; order_.size() > capacity_; order_.pop_front()) {
      forgotten.push_back(std::move(slots_.extract(order_.front()).mapped().value));
    }
    made_.notify_all();
    return value;
  }

  /// Null if it has not been made, or is still being.
  [[nodiscard]] std::shared_ptr<T> find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = slots_.find(key);
    return found == slots_.end() ? nullptr : found->second.value;
  }

 private:
  struct Slot {
    std::shared_ptr<T> value;  ///< Null while a thread is making it.
    typename std::list<Key>::iterator age;
  };
  std::size_t capacity_;
  std::mutex mutex_;
  std::condition_variable made_;
  std::map<Key, Slot> slots_;
  std::list<Key> order_;
};

}  // namespace gyre::runtime
