#include "fake_driver.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <utility>

#include "api/open.hpp"
#include "fake_calls.hpp"
#include "runtime/backend.hpp"
#include "support/threads.hpp"

namespace gyre::test {
namespace {

using cuda::Address;
using cuda::Status;
using runtime::address_of;
using runtime::pointer_to;
using Queue = FakeDriver::Queue;

std::set<std::uint64_t> touched(std::uint64_t address, std::size_t bytes) {
  if (allocation_at(address, bytes) == 0) misuse("a copy or fill reaches outside the driver's memory");
  return {allocation_at(address, bytes)};
}

/// Lets the other threads that want the driver have it, so that one which waits keeps none from cancelling.
void give_way() {
  if (fake->callers_waiting == 0) return;
  fake->mutex.unlock();
  while (fake->callers_waiting != 0) std::this_thread::yield();
  fake->mutex.lock();
}

/// Does one short turn of the queue's work, unless it has reached `position`. Says whether it has then.
bool advance(Queue& queue, std::size_t position) {
  if (queue.done < position && !fake->is_full && queue.work.front().take_turn()) {
    queue.work.pop_front();
    ++queue.done;
    if (queue.work.empty()) fake->busy.erase(&queue);
  }
  return queue.done >= position;
}

void complete(Queue& queue, std::size_t position) {
  while (!advance(queue, position)) {
    give_way();
    if (fake->is_full) std::this_thread::yield();
  }
}

/// Answers a query. Each moves the work on, so that polling ends: by one turn, or if kernels run, by as many as fit in
/// a few milliseconds.
Status look(Queue& queue, std::size_t position) {
  if (queue.done >= position) return cuda::success;
  const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds(5);
  while (!advance(queue, position) && fake->runs_kernels && std::chrono::steady_clock::now() < until) give_way();
  return cuda::not_ready;
}

/// Work that takes one turn.
std::function<bool()> at_once(auto action) {
  return [action] {
    action();
    return true;
  };
}

template <class T>
void enqueue_fill(Address address, T pattern, std::size_t count, CUstream_st* stream) {
  if (address % sizeof(T) != 0) misuse("a fill is misaligned");
  enqueue(
      stream,
      {at_once([=] { std::fill_n(pointer_to<T>(address), count, pattern); }), {}, touched(address, count * sizeof(T))});
}

Status allocate(std::uint64_t& address, std::size_t bytes) {
  std::size_t used = bytes;
  for (const auto& [start, size] : fake->memory) used += size;
  if (used > fake->memory_limit) return cuda::out_of_memory;
  address = address_of(std::memset(std::aligned_alloc(256, (bytes + 255) / 256 * 256), 0xCD, bytes));
  fake->memory[address] = bytes;
  return cuda::success;
}

void release(std::uint64_t address) {
  for (const Queue* queue : fake->busy) {
    for (const FakeDriver::Work& work : queue->work) {
      if (work.reads.contains(address) || work.writes.contains(address)) misuse("memory was freed while in flight");
    }
  }
  if (fake->memory.erase(address) == 0) return misuse("memory was freed twice");
  std::free(pointer_to(address));
}

void fake_devices(cuda::Driver& driver) {
  driver.cuGetErrorName = [](Status status, const char** name) {
    *name = status == cuda::invalid_value ? "THE_FIRST_ERROR" : "A_LATER_ERROR";
    return cuda::success;
  };
  FAKE(cuDeviceGetCount, [](int* count) { *count = 1; });
  FAKE(cuDeviceGet, [](int* device, int) { *device = 0; });
  FAKE(cuDeviceGetName, [](char* name, int, int) { std::memcpy(name, "Fake", 5); });
  FAKE(cuDeviceTotalMem, [](std::size_t* bytes, int) { *bytes = std::size_t{1} << 30; });
  FAKE(cuDeviceGetAttribute, [](int* value, int which, int) {
    *value = which == cuda::capability_major   ? fake->sm / 10
             : which == cuda::capability_minor ? fake->sm % 10
             : which == cuda::processor_count  ? fake->processors
                                               : 65536;
  });
  FAKE(cuDevicePrimaryCtxRetain, [](CUctx_st** context, int) {
    static std::uint64_t started = 0;
    if (fake->contexts++ == 0) fake->primary_context = pointer_to<CUctx_st>(++started);
    *context = fake->primary_context;
  });
  FAKE(cuDevicePrimaryCtxRelease, [](int) { --fake->contexts; });
  FAKE(cuCtxPushCurrent, [](CUctx_st*) { ++context_depth; });
  FAKE(cuCtxPopCurrent, [](CUctx_st**) { --context_depth; });
  // It only sets a variable of the thread's, so it is neither counted nor failed.
  driver.cuThreadExchangeStreamCaptureMode = [](int* mode) {
    std::swap(*mode, capture_mode);
    return cuda::success;
  };
  FAKE(cuMemAlloc,
       [](Address* address, std::size_t bytes) { return allocate(*reinterpret_cast<std::uint64_t*>(address), bytes); });
  FAKE(cuMemHostAlloc, [](void** address, std::size_t bytes, unsigned) {
    return allocate(*reinterpret_cast<std::uint64_t*>(address), bytes);
  });
  FAKE(cuPointerGetAttributes, [](unsigned, int*, void** answers, Address address) {
    *static_cast<int*>(answers[0]) = allocation_at(address, 1) != 0 ? cuda::device_memory : 0;
  });
  FAKE(cuMemFree, [](Address address) { release(address); });
  FAKE(cuMemFreeHost, [](void* address) { release(address_of(address)); });
}

void fake_streams(cuda::Driver& driver) {
  FAKE(cuStreamCreate, [](CUstream_st** stream, unsigned) { *stream = own<CUstream_st>(fake->queues.emplace_back()); });
  FAKE(cuStreamDestroy, [](CUstream_st* stream) { destroy(stream); });
  FAKE(cuStreamIsCapturing, [](CUstream_st* stream, int* answer) { *answer = stream == fake->captured ? 1 : 0; });
  FAKE(cuStreamGetCaptureInfo, [](CUstream_st*, int* state, auto...) { *state = cuda::capture_active; });
  FAKE(cuUserObjectCreate, [](CUuserObject_st**, void* object, void (*destroy)(void*), unsigned, unsigned) {
    fake->graph_destructors.emplace_back([=] { destroy(object); });
  });
  FAKE(cuGraphRetainUserObject, [](auto...) {});
  FAKE(cuStreamSynchronize, [](CUstream_st* stream) {
    complete(use<Queue>(stream), use<Queue>(stream).done + use<Queue>(stream).work.size());
  });
  FAKE(cuStreamQuery, [](CUstream_st* stream) {
    auto& queue = use<Queue>(stream);
    return look(queue, queue.done + queue.work.size());
  });
  FAKE(cuEventCreate, [](CUevent_st** event, unsigned) { *event = own<CUevent_st>(fake->marks.emplace_back()); });
  FAKE(cuEventDestroy, [](CUevent_st* event) { destroy(event); });
  FAKE(cuEventRecord, [](CUevent_st* event, CUstream_st* stream) {
    auto& queue = use<Queue>(stream);
    use<FakeDriver::Mark>(event) = {&queue, queue.done + queue.work.size(), queue.follows};
  });
  FAKE(cuEventSynchronize, [](CUevent_st* event) {
    if (const auto& mark = use<FakeDriver::Mark>(event); mark.queue != nullptr) complete(*mark.queue, mark.position);
  });
  FAKE(cuEventQuery, [](CUevent_st* event) {
    const auto& mark = use<FakeDriver::Mark>(event);
    return mark.queue == nullptr ? cuda::success : look(*mark.queue, mark.position);
  });
  FAKE(cuEventElapsedTime, [](float* time, CUevent_st*, CUevent_st*) { *time = 1; });
  FAKE(cuStreamWaitEvent, [](CUstream_st* stream, CUevent_st* event, unsigned) {
    FakeDriver::Mark mark = use<FakeDriver::Mark>(event);
    mark.follows[mark.queue] = mark.position;
    for (const auto& [other, position] : mark.follows)
      use<Queue>(stream).follows[other] = std::max(position, use<Queue>(stream).follows[other]);
    enqueue(stream, {[mark] { return advance(*mark.queue, mark.position); }});
  });
  FAKE(cuMemcpyAsync, [](Address to, Address from, std::size_t bytes, CUstream_st* stream) {
    enqueue(stream, {at_once([=] { std::memcpy(pointer_to(to), pointer_to(from), bytes); }), touched(from, bytes),
                     touched(to, bytes)});
  });
  FAKE(cuMemsetD8Async, [](auto... arguments) { enqueue_fill(arguments...); });
  FAKE(cuMemsetD16Async, [](auto... arguments) { enqueue_fill(arguments...); });
  FAKE(cuMemsetD32Async, [](auto... arguments) { enqueue_fill(arguments...); });
}

/// A helper thread may still be finishing a stopped run, and keeps its device open until it has.
void await_closing(FakeDriver& driver) {
  const auto is_in_use = [&] {
    const std::scoped_lock lock(driver.mutex);
    return driver.contexts != 0 && driver.fail_at == 0 && !driver.fails_for_good;
  };
  for (int pause = 0; pause < 10'000 && is_in_use(); ++pause) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

cuda::Driver table;

}  // namespace

std::uint64_t allocation_at(std::uint64_t address, std::size_t bytes) {
  auto found = fake->memory.upper_bound(address);
  return found != fake->memory.begin() && (--found)->first + found->second >= address + bytes ? found->first : 0;
}

void FakeDriver::replay(CUstream_st* stream) {
  const std::scoped_lock lock(mutex);
  for (const Work& work : recorded) enqueue(stream, work);
}

void FakeDriver::destroy_graph() {
  const std::scoped_lock lock(mutex);
  recorded.clear();
  for (const std::function<void()>& destroy : std::exchange(graph_destructors, {})) destroy();
}

void enqueue(CUstream_st* stream, FakeDriver::Work work) {
  if (fake->takes_recordings && stream == fake->captured) return fake->recorded.push_back(std::move(work));
  auto& queue = use<Queue>(stream);
  const auto meet = [](const auto& a, const auto& b) {
    return std::ranges::any_of(a, [&](auto one) { return b.contains(one); });
  };
  for (const Queue* other : fake->busy) {
    for (std::size_t i = 0; other != &queue && i < other->work.size(); ++i) {
      const FakeDriver::Work& earlier = other->work[i];
      const bool conflicts =
          meet(work.writes, earlier.writes) || meet(work.writes, earlier.reads) || meet(work.reads, earlier.writes);
      if (conflicts && other->done + i >= queue.follows[other])
        misuse("memory in flight on one stream is used on another");
    }
  }
  // A copy or fill outside all allocations has been noted, and carrying it out would crash the test.
  if (work.reads.contains(0) || work.writes.contains(0)) return;
  queue.work.push_back(std::move(work));
  fake->busy.insert(&queue);
}

void FakeDriver::hold(const std::string& call) {
  const std::scoped_lock lock(mutex);
  held_call = call;
}

void wait_while_held(const std::string& name) {
  if (name != fake->held_call) return;
  ++fake->calls_held;
  while (name == fake->held_call) {
    fake->mutex.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    fake->mutex.lock();
  }
  --fake->calls_held;
}

void disturb_neighbours(const std::string& name) {
  const bool blocks = name.starts_with("cuModule") || name.starts_with("cuMemFree");
  const bool is_unsafe = blocks || name.ends_with("Alloc") || name.ends_with("Synchronize") || name.ends_with("Query");
  if (is_unsafe && fake->captured != nullptr && capture_mode != cuda::relaxed_capture)
    misuse(name + " spoilt another library's capture");
  if (blocks && !fake->is_broken()) fake->wait_for_all_work();
}

CUstream_st* FakeDriver::foreign_stream() {
  const std::scoped_lock lock(mutex);
  return own<CUstream_st>(queues.emplace_back());
}

void FakeDriver::wait_for_all_work() {
  const std::scoped_lock lock(mutex);
  if (queued() != 0 || is_full) ++blocked_calls;
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (queued() != 0 || is_full) {
    if (std::chrono::steady_clock::now() > limit) return misuse("a call waited for work that does not end");
    for (Queue& queue : queues) advance(queue, queue.done + queue.work.size());
    if (is_full) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

FakeDriver::FakeDriver() : hidden_(fake) {
  if (hidden_ != nullptr) await_closing(*hidden_);
  fake = this;
  fake_devices(table);
  fake_streams(table);
  fake_kernels(table);

  table.generation = fork_generation();
}

FakeDriver::~FakeDriver() {
  is_full = false;
  await_closing(*this);
  for (const auto& [address, bytes] : memory) std::free(pointer_to(address));
  fake = hidden_;
}

Device FakeDriver::open(DeviceOptions options) {
  table.version = fake->version;
  table.streams_ahead = fake->streams_ahead;
  options.name = "cuda";
  if (!options.cache_folder) options.cache_folder = "";
  // Work in the background would make calls at moments that no test can foresee.
  if (options.tier == Tier::Auto && !fake->has_tiers) options.tier = Tier::Compile;
  return open_device(options, []() -> const cuda::Driver& { return table; });
}

std::size_t FakeDriver::queued() const {
  std::size_t total = 0;
  for (const Queue* queue : busy) total += queue->work.size();
  return total;
}

}  // namespace gyre::test
