#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "cuda/driver.hpp"
#include "gyre/device.hpp"

namespace gyre::test {

namespace simulator {
struct Chip;
}

/// A CUDA driver with no GPU, for as long as it lives. Work really happens, but only while it is waited
/// for or asked about. It notes every misuse, and can fail any call.
class FakeDriver {
 public:
  FakeDriver();
  ~FakeDriver();
  FakeDriver(const FakeDriver&) = delete;
  FakeDriver& operator=(const FakeDriver&) = delete;

  /// With no disk cache, unless the options name one.
  static Device open(DeviceOptions options = {});

  /// Everything made and not yet destroyed.
  [[nodiscard]] std::size_t live_handles() const { return handles.size() + memory.size() + contexts; }
  [[nodiscard]] std::size_t queued() const;
  /// Whether every call fails from now on.
  [[nodiscard]] bool is_broken() const { return fails_for_good && !failed_call.empty(); }

  // What other libraries do.
  /// A stream of theirs, which lasts as long as the driver.
  CUstream_st* foreign_stream();
  /// As their cudaFree, it waits for all work, and holds up every other thread's calls meanwhile.
  void wait_for_all_work();
  std::atomic<bool> is_full = false;  ///< Their kernel fills the GPU, so no work moves on.
  /// They are capturing it in global mode. What would spoil that is a misuse.
  std::atomic<CUstream_st*> captured = nullptr;

  bool takes_recordings = false;  ///< Work that is queued in `captured` then joins `recorded`.
  void replay(CUstream_st* stream);
  void destroy_graph();

  // What a test sets. Calls are numbered from 1.
  std::size_t fail_at = 0;
  bool fails_for_good = false;
  std::string fail_next;      ///< The next call of this name fails.
  bool runs_kernels = false;  ///< Otherwise they do nothing.
  bool has_tiers = false;     ///< Otherwise `Tier::Auto` means `Tier::Compile`.
  std::function<void(const std::string&)> on_misuse;
  int sm = 90;
  int processors = 4;
  int version = 12000;
  std::size_t streams_ahead = 0;  ///< As in cuda::Driver. Few tests need them, and they are many calls.
  unsigned most_cooperative_blocks = 4;
  std::size_t memory_limit = std::size_t{1} << 30;

  /// Until the next `hold`, calls of this name do not begin, and hold up no other call.
  void hold(const std::string& call);

  // What a test reads.
  std::atomic<int> calls_held = 0;
  std::size_t calls = 0;
  std::string failed_call;
  std::map<std::string, std::size_t> count;
  std::vector<std::string> misuses;
  std::atomic<std::size_t> blocked_calls = 0;  ///< Those that have had to wait for all work.
  std::vector<std::string> loaded;             ///< The images of modules, which here are their PTX.

  struct Work {
    /// Says whether the work is done. A kernel takes many turns, each short, and other threads may call between them.
    std::function<bool()> take_turn;
    std::set<std::uint64_t> reads{}, writes{};  ///< Allocations; a kernel counts as reading all that it is given.
  };
  struct Queue {
    std::deque<Work> work;
    std::size_t done = 0;
    std::map<const Queue*, std::size_t> follows;  ///< How much of each other queue comes before its next work.
  };
  struct Mark {
    Queue* queue = nullptr;
    std::size_t position = 0;
    std::map<const Queue*, std::size_t> follows;
  };

  std::vector<Work> recorded;
  std::vector<std::function<void()>> graph_destructors;

  std::string held_call;
  std::recursive_mutex mutex;
  std::atomic<int> callers_waiting = 0;  ///< For the mutex.
  std::set<void*> handles;
  std::map<std::uint64_t, std::size_t> memory;
  std::size_t contexts = 0;
  CUctx_st* primary_context = nullptr;
  std::deque<Queue> queues;
  std::set<const Queue*> busy;  ///< The few queues, of thousands, that have work.
  std::deque<Mark> marks;
  std::vector<std::shared_ptr<void>> objects;  ///< Modules, functions and graphs.
  std::shared_ptr<simulator::Chip> chip;

 private:
  FakeDriver* hidden_;  ///< The one that was in use before this, and is again afterwards.
};

}  // namespace gyre::test
