#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>

#include "gyre/device.hpp"
#include "passes/fit/questions.hpp"
#include "passes/plan/plan.hpp"
#include "runtime/meters.hpp"
#include "support/probe.hpp"

// What a device must provide. Host and device share one address space, so every address is a plain number.
namespace gyre::runtime {

inline std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uint64_t>(pointer); }
template <class T = std::byte>
T* pointer_to(std::uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): addresses are numbers to programs.
}

enum class Memory : std::uint8_t {
  Device,
  Pinned,  ///< On the host, and reached by the device at the same address.
};

/// An ordered queue of work. One job has it at a time, though several threads may copy and mark at once.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual void copy(std::uint64_t to, std::uint64_t from, std::uint64_t bytes) = 0;
  /// `unit` is 1, 2 or 4 bytes.
  virtual void fill(std::uint64_t address, std::uint64_t count, std::uint32_t pattern, std::size_t unit) = 0;
  /// What is queued next starts after what `other` holds now.
  virtual void follow(Stream& other) = 0;
  /// Has the effect of follow(), but cheaply: the two swap their queues. This must be idle, and nobody may be waiting
  /// on `other`, or queue on it again before its work has ended.
  virtual void take_over(Stream& other) = 0;
  /// From the first of these calls to the second, work goes into a stream of the caller's. This must be idle before.
  virtual void enter_foreign(void* stream) = 0;
  virtual void leave_foreign() = 0;
  /// What `work` queues goes into a stream of the caller's that is being captured, and leaves no trace in this one.
  virtual void capture(void* /*stream*/, const std::function<void()>& work) { work(); }

  /// Sets a numbered mark at the end of the queue, replacing the last one of that number.
  virtual void mark(std::size_t number) = 0;
  virtual void await_mark(std::size_t number) = 0;
  virtual double microseconds_between(std::size_t first, std::size_t second) = 0;

  virtual bool is_idle() = 0;
  virtual void synchronize() = 0;
};

/// The marks that a job uses.
namespace marks {
inline constexpr std::size_t start = 0, finish = 1, pace = 2, staging = 4, steps = 64;
}

/// What is known of a run that has no machine code yet.
struct Forecast {
  passes::Effort effort;
  std::function<passes::Effort()> hopeful_effort;  ///< See Questions::effort. Only runs that look long need it.
  std::optional<Seconds> time_left;
  bool can_restart = false;  ///< Whether all that it changes can be put back.
};

/// How one run uses the interpreter.
struct Interpreting {
  /// If set, the host looks between steps whether there is machine code. From this time on, it also asks for some.
  std::optional<Clock::time_point> worth_compiling_at{};
  /// If set, a launch that takes longer ends with `abi::too_slow`, and the run must start again in machine code.
  std::optional<Seconds> gives_up_after{};
  std::uint64_t room_bytes = 0, room = 0;  ///< The scratch memory that it wants, and where the job has put that.
};

/// What an Executable may ask of the job that runs it.
class Execution {
 public:
  virtual ~Execution() = default;

  virtual Stream& stream() = 0;
  [[nodiscard]] virtual std::size_t items() const = 0;
  /// The item's frame, as the plan's prologue filled it.
  virtual std::span<std::uint64_t> frame(std::size_t item) = 0;
  /// Whether its work is only being captured into a graph, so that nothing can be waited for.
  [[nodiscard]] virtual bool is_recorded() const { return false; }
  /// Whether the run has been told to stop, or every item has been seen to fault.
  [[nodiscard]] virtual bool has_stopped() const = 0;
  /// Waits for all that is queued.
  virtual void wait() = 0;
  /// Says whether all that is queued has ended by then. It may give up sooner if the run stops.
  virtual bool ends_by(Clock::time_point deadline) = 0;
  /// Null if the run takes machine code from its start.
  [[nodiscard]] virtual const Interpreting* interpreting() const = 0;
  /// The device address of these words. They are uploaded only if the stream's last job had others.
  virtual std::uint64_t argument_table(std::span<const std::uint64_t> words) = 0;
  /// Answers the item's RoomRequest, if it has made one, or else fails the item. All that is queued must have ended.
  virtual void make_room(std::size_t /*item*/) {}
  /// For progress.
  virtual void count_rounds(std::uint64_t rounds) = 0;
  /// For a Probe: the work queued from here to the next call is the step `name`.
  virtual void begin_step(std::string_view name, bool is_interpreted = false) = 0;
};

/// Machine code by key, as a built module holds it.
using MachineCode = std::map<Digest, std::string>;

/// A program, ready to run on one device. Thread-safe.
class Executable {
 public:
  virtual ~Executable() = default;

  /// Whether run() may block, or leave a loop paused, for this frame.
  [[nodiscard]] virtual bool needs_host(std::span<const std::uint64_t> frame) const = 0;
  /// Queues the work of every item. If a mailbox tells of a pause once that has ended, make room and call it again.
  virtual void run(Execution& execution) = 0;
  [[nodiscard]] virtual bool may_pause() const = 0;
  virtual void export_code(MachineCode& into) = 0;
  /// If nothing keeps a run with this frame from being captured, it makes machine code.
  [[nodiscard]] virtual std::optional<std::string> why_not_recordable(std::span<const std::uint64_t> /*frame*/) {
    return "the CPU device has no CUDA streams";
  }

  // Tiers, which only a GPU has. A run needs either compile() or an answer from choose_tier().
  /// Makes machine code, or bytecode if the device only interprets. Does nothing if that has been done.
  virtual void compile() {}
  virtual void compile_in_background() {}
  /// Whether there is machine code. With `looks_in_caches`, any that is cached is loaded first.
  [[nodiscard]] virtual bool is_compiled(bool /*looks_in_caches*/ = false) { return true; }
  /// Nothing if the run should take machine code.
  [[nodiscard]] virtual std::optional<Interpreting> choose_tier(const Forecast& /*forecast*/) { return {}; }

  passes::Plan plan;
};

struct Request {
  const passes::LoweredEntry& lowered;
  bool for_batches = false;
  std::shared_ptr<const MachineCode> prebuilt{};
  // Only for a GPU.
  const passes::Fit* fit = nullptr;
  const ir::Function* simplified = nullptr;
  bool is_recorded = false;
};

class Backend {
 public:
  virtual ~Backend() = default;

  /// Gives 0 if there is not that much.
  virtual std::uint64_t allocate(Memory kind, std::uint64_t bytes) = 0;
  /// Never waits for running kernels: the device may put it off until they have ended.
  virtual void release(Memory kind, std::uint64_t address, std::uint64_t bytes) noexcept = 0;
  /// The device memory whose release has been put off.
  [[nodiscard]] virtual std::uint64_t unreleased_bytes() const = 0;
  [[nodiscard]] virtual bool has_released_all() = 0;
  virtual void pin(void* memory, std::uint64_t bytes) = 0;
  virtual void unpin(void* memory) noexcept = 0;
  /// Throws Error (Argument) unless the range is memory that this device's kernels can reach.
  virtual void require_reachable(std::uint64_t address, std::uint64_t bytes) = 0;
  /// Throws if this process may no longer use the device.
  virtual void require_usable() const = 0;

  virtual std::unique_ptr<Stream> make_stream() = 0;
  /// Calls `work`, whose calls on streams are then cheaper than they would be one by one.
  virtual void with_context(const std::function<void()>& work) = 0;
  /// Loads a kernel that does nothing, unless that has been done. Throws if the thread's Patience ends.
  virtual void prepare_scout() = 0;
  /// Queues that kernel. Once it has ended, the device had room for kernels: fills and copies need none.
  virtual void queue_scout(Stream& stream) = 0;
  /// Throws Error (Argument) unless work can be queued in this stream of the caller's.
  virtual void require_open(void* stream) = 0;
  [[nodiscard]] virtual bool is_capturing(void* /*stream*/) { return false; }
  /// Gives a flag that is set once the graph now being captured in the stream, and all made from it, are destroyed.
  virtual std::shared_ptr<const std::atomic<bool>> watch_capture(void* /*stream*/) { return nullptr; }
  /// Waits for a stream of the caller's, or for all work on the device. Throws if the thread's Patience ends.
  virtual void await_foreign(std::optional<void*> stream) = 0;
  virtual std::unique_ptr<Executable> compile(const Request& request) = 0;

  /// As those of Device.
  virtual bool warm() { return false; }
  [[nodiscard]] virtual bool needs_warming() { return false; }

  DeviceInfo info;
  const std::shared_ptr<Meters> shared_meters = std::make_shared<Meters>();  ///< For work that may outlast the device.
  Meters& meters = *shared_meters;
};

}  // namespace gyre::runtime
