#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <type_traits>

#include "fake_driver.hpp"

// What the files of the fake driver share. Tests do not include this.
namespace gyre::test {

inline FakeDriver* fake = nullptr;
inline thread_local int context_depth = 0;
inline thread_local int capture_mode = 0;

inline void misuse(const std::string& what) {
  fake->misuses.push_back(what);
  if (fake->on_misuse) fake->on_misuse(what);
}

template <class Handle, class T>
Handle* own(T& object) {
  fake->handles.insert(&object);
  return reinterpret_cast<Handle*>(&object);
}

template <class T>
T& use(void* handle) {
  if (handle != nullptr && handle == fake->captured) misuse("a stream was used while it was being captured");
  if (!fake->handles.contains(handle)) misuse("a handle was used after it was destroyed");
  return *static_cast<T*>(handle);
}

inline void destroy(void* handle) {
  if (fake->handles.erase(handle) == 0) misuse("a handle was destroyed twice");
}

/// The start of the allocation that holds all these bytes, or 0.
std::uint64_t allocation_at(std::uint64_t address, std::size_t bytes);
void enqueue(CUstream_st* stream, FakeDriver::Work work);
void wait_while_held(const std::string& name);
/// What a call does to the work and the captures of other threads.
void disturb_neighbours(const std::string& name);
/// Fills in the calls for modules, launches and graphs.
void fake_kernels(cuda::Driver& driver);

/// Counts a call, fails it if that is wanted, and otherwise runs it. What a failed call was to release is gone anyway.
template <class Body, class... Arguments>
cuda::Status intercept(const std::string& name, Arguments... arguments) {
  ++fake->callers_waiting;
  const std::scoped_lock lock(fake->mutex);
  --fake->callers_waiting;
  wait_while_held(name);
  ++fake->count[name];
  if (context_depth == 0 && !name.starts_with("cuDevice") && !name.starts_with("cuCtxPush"))
    misuse(name + " was called outside the context");
  const bool is_chosen = ++fake->calls == fake->fail_at || name == fake->fail_next;
  if (is_chosen) fake->failed_call = name;
  if (is_chosen) fake->fail_next.clear();
  const bool releases = name.ends_with("Destroy") || name.ends_with("Unload") || name.ends_with("Release") ||
                        name.starts_with("cuMemFree") || name.starts_with("cuCtxPop");
  cuda::Status status = is_chosen ? cuda::invalid_value : fake->is_broken() ? cuda::illegal_address : cuda::success;
  if (status != cuda::success && !releases) return status;
  if constexpr (std::is_void_v<decltype(Body{}(arguments...))>) {
    Body{}(arguments...);
  } else {
    status = Body{}(arguments...);
  }
  disturb_neighbours(name);
  return status;
}

#define FAKE(name, ...)                                                           \
  do {                                                                            \
    const auto body = __VA_ARGS__;                                                \
    driver.name = [](auto... arguments) {                                         \
      return intercept<std::remove_const_t<decltype(body)>>(#name, arguments...); \
    };                                                                            \
  } while (false)

}  // namespace gyre::test
