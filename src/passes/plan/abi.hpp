#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// What kernels and the host agree on: the memory that each run has besides its buffers, the first parameters of every
// kernel, and how a run stops and pauses.
namespace gyre::passes::abi {

// Stopping.
//
// A run is stopped once `Status::stop` is not 0. Every long loop reads that word now and then, and is given up
// if it is set. A thread sets it when it ends with a fault, or when it finds that the run's time is up.
//
// The host says how long the run may take in `Mailbox::time_allowed`, and cancels it by storing `no_time` there.
// Neither needs the driver. Reading host memory is slow, so of all a run's threads only the first to notice each new
// tick of the device's clock does it.

/// The device's clock counts nanoseconds, and a tick is 2^tick_bits of them: about a quarter of a millisecond.
inline constexpr unsigned tick_bits = 18;
/// Values of `Mailbox::time_allowed`. Any other is one more than the ticks allowed.
inline constexpr std::uint32_t all_the_time = 0, no_time = 1;
/// The `time_allowed` that is never less than so many nanoseconds. The count of ticks wraps after some days.
constexpr std::uint32_t time_allowed_for(std::uint64_t nanoseconds) {
  const std::uint64_t ticks = (nanoseconds >> tick_bits) + 2;
  return ticks >> 30 == 0 ? static_cast<std::uint32_t>(ticks + 1) : all_the_time;
}
/// In place of a fault's site: the run was cancelled, or its time was up.
inline constexpr std::uint32_t interrupted = ~0U;
/// Likewise: an interpreted kernel has given up, since the run would end sooner if it began again in machine code.
inline constexpr std::uint32_t too_slow = ~1U;

// Pausing.
//
// A loop on the device runs for one slice of time. If it is not done by then, it writes `paused_at(its step)` to
// `resume_at` in both the Status and the Mailbox, and the rounds that it has run to `Mailbox::rounds`. The steps queued
// behind it find `resume_at` set, and do nothing. The host sees the pause in the Mailbox, clears it there, and queues
// the loop and the later steps again. The loop finds its own name in the Status, clears it, and goes on.
//
// A pipeline also pauses at the end of a round of a Pauses loop, as when it has asked for more memory. A persistent
// kernel does so as above. In scalar code, the pause names the step that holds the loop's start, and which of that
// step's loops it is. The host leaves both words as they are, and that step clears them when it runs again.

inline constexpr std::uint32_t pauses_in_step = 64;
constexpr std::uint32_t paused_at(std::uint32_t step, std::uint32_t which = 0) {
  return 1U << 31 | (step * pauses_in_step + which);
}
constexpr bool is_pause(std::uint32_t resume_at) { return resume_at >= paused_at(0); }
constexpr std::uint32_t paused_step(std::uint32_t resume_at) { return (resume_at - paused_at(0)) / pauses_in_step; }
/// A point that no code has. An item of a batch that has ended waits for it, while the steps run again for the others.
inline constexpr std::uint32_t parked = 1;

/// In device memory. Whenever no run is using it, `stop`, `resume_at` and all but the top bit of `barrier` are zero.
struct Status {
  std::uint32_t stop;       ///< The first fault's site, from 1, or `interrupted`.
  std::uint32_t resume_at;  ///< While not 0, steps do nothing: it names the point where the pipeline takes up again.
  std::uint32_t barrier;    ///< Of a persistent kernel's grid.
  std::uint32_t last_tick;  ///< At which a thread read `Mailbox::time_allowed`.
  std::uint64_t rounds;     ///< Of a WHILE node's slice, which ends when the device's clock reaches `slice_end`.
  std::uint64_t slice_end;
};

/// In host memory that the device reaches directly, followed by 8 bytes for each Output. A run starts with it zeroed.
struct Mailbox {
  std::uint32_t site;           ///< A copy of `Status::stop`.
  std::uint32_t resume_at;      ///< A copy of `Status::resume_at`.
  std::uint64_t first, second;  ///< The fault's values.
  std::uint64_t rounds;         ///< Of the slice that has paused.
  std::uint32_t time_allowed;   ///< Only the host writes it.
  std::uint32_t first_tick;     ///< From which that time counts. The first thread to read it writes this.

  /// A run that has stopped does not go on, whatever it was waiting for.
  [[nodiscard]] bool is_paused() const { return site == 0 && is_pause(resume_at); }
};

/// The first slots of a frame, which are also the first parameters of every kernel.
/// A domain too large for one grid takes several launches, each told the number of its first block.
enum Slot : std::uint8_t { StatusSlot, MailboxSlot, StateSlot, LogSlot, FirstBlockSlot, FixedSlots };
inline constexpr std::array<const char*, FixedSlots> slot_names{"status", "mailbox", "state", "log", "first_block"};

/// The arguments of a kernel that has more than this, and those of a batch, come from a table in device memory.
inline constexpr std::size_t most_direct_arguments = 4096 / 8;

/// The log is a count of the bytes wanted, then records: a site and its values, 8 bytes each.
inline constexpr std::uint32_t log_header = 8;

inline constexpr std::uint32_t map_threads = 256;

}  // namespace gyre::passes::abi
