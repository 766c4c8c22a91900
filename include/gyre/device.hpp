#pragma once

#include <functional>
#include <optional>

#include "gyre/loops.hpp"
#include "gyre/queue.hpp"
#include "gyre/run.hpp"
#include "gyre/sequence.hpp"
#include "gyre/telemetry.hpp"
#include "gyre/tier.hpp"

namespace gyre {

namespace runtime {
class Session;
}

struct DeviceOptions {
  /// "auto" (the first GPU if there is one, else the CPU), "cpu", "cuda" or "cuda:N".
  std::string name = "auto";
  /// The most device memory to take, in bytes; 0 is 90% of what the device has.
  std::uint64_t budget = 0;
  /// Where machine code is kept between processes; empty for nowhere. Unset, it is default_cache_folder().
  std::optional<std::string> cache_folder{};
  std::uint64_t cache_bytes = 512ULL << 20;
  /// For the CPU device; 0 is one for each core.
  unsigned threads = 0;
  /// Generate PTX for this older compute capability, such as 70; 0 is the chip's own.
  int sm = 0;
  /// Runs sequences step by step through host memory, waiting after each. For debugging.
  bool stepwise = false;
  /// Given each line that a program prints, and each of Gyre's own notes. Unset, they go to standard output and
  /// standard error. Called from any thread; they must not throw.
  std::function<void(std::string_view)> print{}, log{};
  /// Forces how a GPU runs loops. Preparing one that cannot run so throws Error (Argument), which says why.
  LoopStrategy loops = LoopStrategy::Auto;
  /// About how long a loop runs on a GPU before it returns to the host, to report progress and let other work in.
  Seconds slice{0.04};
  /// Runs on one thread of the CPU device, and ends a run at its first data race with Error (Fault).
  bool check_races = false;
  /// On a GPU, a run of about this many operations or more gets code that is fitted to the sizes, strides and
  /// alignments of its arguments. With `all`, no run does.
  std::uint64_t fit_from = 1U << 24;
  /// Forces a GPU to interpret kernels, or to wait for machine code. `Auto` leaves that to GYRE_TIER, if it is set.
  Tier tier = Tier::Auto;
};

struct DeviceInfo {
  std::string name;         ///< "cpu" or "cuda:0"
  std::string description;  ///< The chip, for people.
  bool is_gpu = false;
  int sm = 0;              ///< Compute capability, as in 90.
  int driver_version = 0;  ///< As in 12040 for CUDA 12.4.
  unsigned processors = 0;
  std::uint64_t memory = 0;
  std::optional<Error> why_not_gpu{};  ///< Why "auto" took the CPU.
};

/// A GPU or the CPU, with its memory pools and caches. Cheap to copy and thread-safe. Buffers, prepared entries and
/// runs keep what they need of it alive.
class GYRE_API Device {
 public:
  /// Throws Error (NoDevice) that says what is missing. Only this starts CUDA.
  [[nodiscard]] static Device open(const DeviceOptions& options = {});
  [[nodiscard]] static Device open(const std::convertible_to<std::string> auto& name) {
    return open(DeviceOptions{.name = name});
  }
  /// Throws Error (NoDevice) in place of giving 0.
  [[nodiscard]] static int gpu_count();

  [[nodiscard]] const DeviceInfo& info() const;

  /// Compiles the entry, or finds it in a cache. No run of it is then interpreted, unless the device forces that.
  [[nodiscard]] Prepared prepare(const Entry& entry) const;
  /// Leaves it to each run whether to interpret or compile, and which variant of the code.
  [[nodiscard]] Prepared prepare_lazily(const Entry& entry) const;
  template <class... Args>
  Results run(const Entry& entry, Args&&... args) const {
    return prepare_lazily(entry).run(std::forward<Args>(args)...);
  }

  /// Checks and compiles a sequence now, so that its first run, or that of any like it, does not have to.
  void prepare(const Sequence& sequence) const;
  [[nodiscard]] Run submit(const Sequence& sequence, const RunOptions& options = {}) const;
  Results run(const Sequence& sequence, const RunOptions& options = {}) const;  // NOLINT(modernize-use-nodiscard)

  /// How each loop runs, and why. The CPU device interprets them all, and gives none.
  [[nodiscard]] std::vector<LoopChoice> explain(const Entry& entry) const;
  /// For the next run with these arguments. A large one may choose otherwise than the rest.
  [[nodiscard]] std::vector<LoopChoice> explain(const Entry& entry, std::span<const Argument> arguments) const;
  [[nodiscard]] std::vector<LoopChoice> explain(const Sequence& sequence) const;

  /// Runs a queue kernel until its queue is empty, with the plan's capacity and at most a chunk of items at a time.
  /// The queue's argument is its first items.
  Drained drain(const Entry& kernel, const QueuePlan& plan, Arguments arguments,
                const RunOptions& options = {}) const;  // NOLINT(modernize-use-nodiscard)

  /// Zeros.
  template <class T>
  [[nodiscard]] Buffer<T> allocate(std::uint64_t count) const {
    return Buffer<T>(allocate(Element::of<T>(), count));
  }
  [[nodiscard]] RawBuffer allocate(Element element, std::uint64_t count) const;
  template <HostRange R>
  [[nodiscard]] auto upload(const R& range) const {
    return Buffer<std::ranges::range_value_t<R>>(upload_all(std::array{HostSpan::of(range)})[0]);
  }
  /// A new buffer for each, with one wait.
  [[nodiscard]] std::vector<RawBuffer> upload_all(std::span<const HostSpan> spans) const;
  /// The caller's own device memory, which must outlive the buffer and its runs. `owner` is released after them.
  template <class T>
  [[nodiscard]] Buffer<T> wrap(T* pointer, std::uint64_t count, std::shared_ptr<void> owner = {}) const {
    return Buffer<T>(wrap(reinterpret_cast<std::uint64_t>(pointer), Element::of<T>(), count, std::move(owner)));
  }
  [[nodiscard]] RawBuffer wrap(std::uint64_t address, Element element, std::uint64_t count,
                               std::shared_ptr<void> owner) const;

  /// Not cleared.
  template <class T>
  [[nodiscard]] Pinned<T> allocate_pinned(std::size_t count) const {
    return {pinned_memory(nullptr, count, sizeof(T)), count};
  }
  /// Pins the caller's own memory for as long as the result lives.
  template <class T>
  [[nodiscard]] Pinned<T> pin(std::span<T> memory) const {
    return {pinned_memory(memory.data(), memory.size(), sizeof(T)), memory.size()};
  }
  /// Waits for the work in a CUstream; without one, for all that is queued on the GPU, other libraries' work too.
  void synchronize(std::optional<void*> stream = {}) const;
  /// Whether a CUstream is being captured into a graph, so that a run there needs Prepared::record.
  [[nodiscard]] bool is_capturing(void* stream) const;
  /// Gives the pools' idle memory back to the system: now, or once a long kernel of Gyre's has ended.
  void trim() const;

  /// Writes the module with this GPU's machine code for its entries, whole or not at all. load() opens it anywhere.
  void build(const Module& module, const std::string& path) const;

  /// Compiles this GPU's interpreter now, unless that has been done, and puts it in the cache folder. False if that
  /// cannot take it, or this is the CPU device.
  bool warm() const;  // NOLINT(modernize-use-nodiscard): this process has it in any case.
  /// Whether the cache folder lacks the interpreter and could take it, on a device that may interpret.
  [[nodiscard]] bool needs_warming() const;

  [[nodiscard]] Counters counters() const;
  /// Zeroes the totals; the levels stay.
  void reset_counters() const;

 private:
  friend Internals;
  [[nodiscard]] runtime::Session& session() const;
  [[nodiscard]] std::shared_ptr<void> pinned_memory(void* own, std::size_t count, std::size_t size) const;

  std::shared_ptr<runtime::Session> session_;
};

/// GYRE_CACHE_DIR, else gyre under XDG_CACHE_HOME or ~/.cache. Empty if none of these is set.
[[nodiscard]] GYRE_API std::string default_cache_folder();

struct CacheUsage {
  std::uint64_t entries = 0, bytes = 0;
};
[[nodiscard]] GYRE_API CacheUsage cache_usage(const std::string& folder);
/// Deletes Gyre's own files there, and says what they were.
GYRE_API CacheUsage clear_cache(const std::string& folder);

}  // namespace gyre
