#pragma once

#include <array>
#include <chrono>
#include <cstring>
#include <functional>
#include <optional>

#include "gyre/argument.hpp"
#include "gyre/error.hpp"
#include "gyre/module.hpp"

namespace gyre {

namespace runtime {
class Job;
class Prepared;
}  // namespace runtime

using Seconds = std::chrono::duration<double>;

struct ByteRange {
  std::uint64_t offset = 0, count = all;
};

/// A result array, or a resident `mut` argument, to bring back within the run's own wait.
struct ReadBack {
  std::string name;
  ByteRange range{};
};

struct RunOptions {
  std::vector<ReadBack> read_back{};
  /// Measure Results::device_time.
  bool timed = false;
  /// Stop the run, with Error (Timeout), this long after it is submitted. Waiting counts, within submit() too, but
  /// compiling does not.
  std::optional<Seconds> timeout{};
  /// A CUstream. The run starts after the work now in it, and what is queued there after submit() follows the run.
  std::optional<void*> stream{};
  /// Called once on a helper thread when the run has ended, with its error or null. It must not throw.
  std::function<void(const Error*)> on_done{};
  /// Stop the run, with Error (Timeout), when any `while` loop in a pipeline or a kernel goes round more often than
  /// this. The first run with a limit compiles the entry again, with counters.
  std::optional<std::uint64_t> iteration_limit{};
  /// Gives the address of `count` elements, aligned to 256 bytes, for each array that may turn out to be a result. The
  /// caller keeps that memory while the run or its results use it. It is called within submit(), on the same thread,
  /// and not for an entry with queues or a run with `read_back`, whose arrays come from Gyre's pool as usual.
  std::function<std::uint64_t(Type element, std::uint64_t count)> allocate_result{};
};

/// Where a result array will be once its run has ended.
struct PlannedArray {
  std::uint64_t address = 0;
  std::vector<std::int64_t> shape;
};

/// How a Sequence::repeat_until ended, the last time that it ran.
struct LoopOutcome {
  std::uint64_t iterations = 0;
  bool reached_limit = false;
};

/// What one run, or one item of a batch, gave. Arrays stay on the device until they are read. Cheap to copy.
class GYRE_API Results {
 public:
  /// For an item of a batch: what went wrong, if anything. Every accessor below then throws it.
  [[nodiscard]] const Error* error() const;

  /// A result array, or a resident `mut` argument, as it lies on the device: it can feed the next run.
  [[nodiscard]] RawBuffer raw_buffer(std::string_view name) const;
  template <class T>
  [[nodiscard]] Buffer<T> buffer(std::string_view name) const {
    return Buffer<T>(raw_buffer(name));
  }
  /// The extents of a result array, whose elements lie row by row. A flat one has its length.
  [[nodiscard]] std::vector<std::int64_t> shape(std::string_view name) const;
  /// A whole array. This waits for a copy unless RunOptions::read_back named it.
  template <class T>
  [[nodiscard]] std::vector<T> read(std::string_view name) const {
    const Buffer<T> resident = buffer<T>(name);
    const auto whole = find_read_back(name);
    return whole && whole->size() == resident.bytes() ? elements<T>(*whole) : resident.download();
  }
  /// The range that RunOptions::read_back named, cut at the array's end.
  [[nodiscard]] std::span<const std::byte> read_back(std::string_view name) const;

  /// A result that is a scalar or a struct.
  template <class T>
  [[nodiscard]] T value(std::string_view name) const {
    T held{};
    std::memcpy(&held, value_bytes(name, Element::of<T>()).data(), sizeof held);
    return held;
  }
  [[nodiscard]] std::string value_bytes(std::string_view name, Element element) const;

  /// From events around the steps, without transfers. Needs RunOptions::timed. A batch has one time for all.
  [[nodiscard]] Seconds device_time() const;
  /// For each repeat_until of a sequence, in the order written.
  [[nodiscard]] std::vector<LoopOutcome> loops() const;

 private:
  friend Internals;
  [[nodiscard]] std::optional<std::span<const std::byte>> find_read_back(std::string_view name) const;
  template <class T>
  static std::vector<T> elements(std::span<const std::byte> bytes) {
    if constexpr (std::is_same_v<T, bool>) {
      const std::vector<std::uint8_t> flags = elements<std::uint8_t>(bytes);
      return {flags.begin(), flags.end()};
    } else {
      std::vector<T> copy(bytes.size() / sizeof(T));
      if (!copy.empty()) std::memcpy(copy.data(), bytes.data(), bytes.size());
      return copy;
    }
  }

  std::shared_ptr<runtime::Job> job_;
  std::size_t item_ = 0;
};

/// Work that has been submitted. Its methods may be called from any thread. Dropping it lets the work finish, and
/// waits for that only if host memory was borrowed; an error then goes to the log and to the next use of what it wrote.
class GYRE_API Run {
 public:
  Run(Run&& other) noexcept = default;
  Run& operator=(Run&& other) noexcept;
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  /// Throws the run's error. Borrowed `mut` memory has its new content once this returns.
  Results wait() const;  // NOLINT(modernize-use-nodiscard): many runs have no results.
  /// One for each item of a batch. Throws only what spoilt the whole batch.
  [[nodiscard]] std::vector<Results> wait_all() const;
  /// Whether the run has ended, after waiting at most this long. It goes on either way.
  [[nodiscard]] bool wait_for(Seconds patience) const;
  [[nodiscard]] bool is_done() const { return wait_for(Seconds(0)); }
  /// Progress: about how many rounds the pipeline's loops have run. A GPU reports them after each slice.
  [[nodiscard]] std::uint64_t rounds() const;
  /// Each result in order, without waiting. Nothing unless all are arrays whose places and shapes the host knows.
  [[nodiscard]] std::optional<std::vector<PlannedArray>> planned_arrays() const;
  /// Ends the run soon, with Error (Cancelled), unless it has already ended. This never blocks.
  void cancel() const;

 private:
  friend Internals;
  Run() = default;
  [[nodiscard]] runtime::Job& job() const;

  std::shared_ptr<runtime::Job> job_;
};

template <class... Args>
concept ArgumentList = (... && !std::same_as<std::remove_cvref_t<Args>, RunOptions>);

/// An entry compiled for one device. Cheap to copy, and many threads may use one at once.
class GYRE_API Prepared {
 public:
  /// Checks the arguments, queues the run and returns. Throws Error (Argument) before anything is queued.
  template <class... Args>
    requires ArgumentList<Args...>
  [[nodiscard]] Run submit(Args&&... args) const {
    return submit_list(std::array<Argument, sizeof...(Args)>{Argument(std::forward<Args>(args))...});
  }
  template <class... Args>
  [[nodiscard]] Run submit(const RunOptions& options, Args&&... args) const {
    return submit_list(std::array<Argument, sizeof...(Args)>{Argument(std::forward<Args>(args))...}, options);
  }
  [[nodiscard]] Run submit_list(std::span<const Argument> arguments, const RunOptions& options = {}) const;

  /// As submit() and wait(), on the calling thread alone.
  template <class... Args>
    requires ArgumentList<Args...>
  Results run(Args&&... args) const {
    return run_list(std::array<Argument, sizeof...(Args)>{Argument(std::forward<Args>(args))...});
  }
  template <class... Args>
  Results run(const RunOptions& options, Args&&... args) const {
    return run_list(std::array<Argument, sizeof...(Args)>{Argument(std::forward<Args>(args))...}, options);
  }
  Results run_list(std::span<const Argument> arguments,
                   const RunOptions& options = {}) const;  // NOLINT(modernize-use-nodiscard)

  /// Adds the run to the graph that `options.stream` is being captured into, and runs nothing. Each replay writes the
  /// same result arrays. A replay's fault is thrown by the device's next submit() or synchronize(). Throws Error
  /// (Argument), and leaves the capture good, if the run would need the host.
  Results record(std::span<const Argument> arguments,
                 const RunOptions& options) const;  // NOLINT(modernize-use-nodiscard)

  /// Runs the entry once for each item, in no order, with one wait. Items may share inputs, but nothing written.
  [[nodiscard]] Run submit_batch(std::span<const Arguments> items, const RunOptions& options = {}) const;

  [[nodiscard]] Entry entry() const;

 private:
  friend Internals;
  std::shared_ptr<runtime::Prepared> prepared_;
};

}  // namespace gyre
