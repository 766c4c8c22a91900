#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/items.hpp"
#include "runtime/place.hpp"
#include "runtime/stop_request.hpp"

namespace gyre::runtime {

/// What a job puts in its stream, and whether that has ended.
class Work final : public Execution {
 public:
  Work(Core& core, const Place& place, JobMemory& memory, Transfers& transfers, Items& items, StopRequest& stop)
      : core_(core), place_(place), memory_(memory), transfers_(transfers), items_(items), stop_(stop) {}

  // Before it is queued.
  bool is_timed = false;
  std::optional<void*> foreign_stream;
  /// Whether queue() would keep the host busy for long.
  [[nodiscard]] bool needs_host();
  /// Whether, given a deadline, it must see a scout kernel get through the device before it is queued.
  [[nodiscard]] bool needs_scout() const;

  // For the thread that queues it. After these, even if they throw, only drain() tells that the device is done.
  /// What is queued next starts after `earlier`, which has all been queued. The first may lend its stream.
  void follow(Work& earlier);
  void enter_foreign_stream();
  void queue();

  // For any thread, once it is queued.
  /// Asks the driver, without waiting. A failure counts as an end, which drain() then looks into.
  [[nodiscard]] bool has_ended();
  /// Work that follows this has been seen to end.
  void note_ended() { state_ = State::Ended; }
  [[nodiscard]] bool is_known_to_have_ended() const { return state_ == State::Ended; }
  [[nodiscard]] std::uint64_t rounds() const { return rounds_; }

  // For the thread that finishes it.
  /// Waits for the end, after which no other thread touches the stream. Throws if the end is unproven.
  void drain();
  /// What has_ended() met.
  [[nodiscard]] std::optional<Error> failed_query();
  /// Whether kernels may have run.
  [[nodiscard]] bool has_begun() const { return has_begun_; }
  void read_times();
  std::optional<double> device_microseconds;

  // Execution.
  Stream& stream() override { return memory_.stream(); }
  [[nodiscard]] std::size_t items() const override { return items_.list.size(); }
  std::span<std::uint64_t> frame(std::size_t item) override { return items_.frame(item); }
  [[nodiscard]] bool has_stopped() const override;
  void wait() override;
  bool ends_by(Clock::time_point deadline) override;
  [[nodiscard]] const Interpreting* interpreting() const override { return items_.interpreting(); }
  std::uint64_t argument_table(std::span<const std::uint64_t> words) override {
    return memory_.argument_table(words, interpreting() != nullptr);
  }
  void make_room(std::size_t item) override { items_.make_room(item); }
  void count_rounds(std::uint64_t more) override { rounds_.fetch_add(more, std::memory_order_relaxed); }
  void begin_step(std::string_view name, bool is_interpreted) override;

 private:
  enum class State : std::uint8_t {
    Fresh,      ///< Its stream is still empty.
    Following,  ///< Its stream is in use, and a later job may take it over.
    Awaited,    ///< A thread is waiting on the stream.
    Ended,
  };

  /// Whether the host must look at the end of an attempt, and perhaps queue more.
  [[nodiscard]] bool may_go_on() const;
  [[nodiscard]] bool works_on_callers_memory() const;
  [[nodiscard]] bool expose_callers_memory();
  [[nodiscard]] bool wants_another_attempt();
  void begin_attempt();
  void queue_steps_and_downloads();

  Core& core_;
  const Place& place_;
  JobMemory& memory_;
  Transfers& transfers_;
  Items& items_;
  StopRequest& stop_;

  std::mutex stream_mutex_;  ///< For other threads' use of the stream. It is held in driver calls.
  std::atomic<State> state_ = State::Fresh;
  std::optional<Error> failed_query_;
  bool has_begun_ = false;
  std::atomic<std::uint64_t> rounds_ = 0;
  std::vector<std::pair<std::string, bool>> step_names_;  ///< Each with whether it was interpreted.
  Clock::time_point first_step_;
};

}  // namespace gyre::runtime
