#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/prepared.hpp"
#include "runtime/transfers.hpp"
#include "support/limits.hpp"

namespace gyre::runtime {

/// What one tuple of arguments gives.
struct Item {
  /// A buffer that can be asked for by name: a result array or a `mut` argument.
  struct Output {
    std::string_view name;
    std::shared_ptr<Allocation> allocation{};  ///< Null for a borrowed argument.
    std::uint64_t offset = 0, count = 0;
    Type element{};
    std::optional<ByteRange> wanted{};
    std::vector<std::byte> read_back{};
    std::optional<std::uint64_t> fetched_from{};  ///< The array that `read_back` is downloaded from with the run.
  };

  std::vector<std::uint64_t> words;   ///< The program's parameters.
  std::vector<std::uint64_t> values;  ///< The program's Outputs.
  std::vector<Output> outputs;
  std::vector<std::shared_ptr<Allocation>> arrays;  ///< Those that may turn out to hold a result.
  std::size_t first_arrays = 0;                     ///< How many of them it started with. The rest came from growth.
  std::optional<Error> error;
};

/// The entry that a job runs, and an Item for each time that it runs it: none for a transfer, and many for a batch.
class Items {
 public:
  Items(JobMemory& memory, Transfers& transfers) : memory_(memory), transfers_(transfers) {}

  std::shared_ptr<Prepared> prepared;
  std::vector<ReadBack> read_back;
  /// RunOptions::allocate_result, while the items are first laid out.
  const std::function<std::uint64_t(Type, std::uint64_t)>* allocate_result = nullptr;
  bool is_recorded = false;
  std::vector<Item> list;
  /// The device memory of a `mut` argument, and where its first content is kept while the run may start again.
  struct Written {
    std::uint64_t address, bytes, copy = 0;
  };
  std::vector<Written> written;
  /// False if putting a `mut` argument back might undo what another library writes between its elements.
  bool can_restart = true;

  [[nodiscard]] const Entry& entry() const { return *prepared->entry; }
  [[nodiscard]] Executable& executable() const { return *variant_->executable; }
  [[nodiscard]] std::span<std::uint64_t> frame(std::size_t item);

  // Where their arrays and queues go: item_layout.cpp.

  void resize(std::size_t count, bool is_batch);
  /// For a run that is no batch, once its words are known.
  void choose_variant();
  /// Runs the prologue on an item's words, which takes its arrays, and adds the downloads of `read_back`.
  void lay_out(std::size_t index);
  /// Takes a workspace, and tells each frame where its Status, Mailbox, state and log are.
  void take_workspace();

  // How those grow: item_growth.cpp.

  /// As Execution::make_room.
  void make_room(std::size_t index);
  /// Once all that was queued has ended: whether some item has only paused, and can now go on.
  bool answer_pauses();
  /// If a queue was full and may grow, lays the items out to run again.
  bool grow_queues();

  // Whether they are interpreted: item_tiers.cpp.
  /// Before the job is submitted. It compiles, unless the run is to be interpreted.
  void choose_tier();
  [[nodiscard]] const Interpreting* interpreting() const { return interpreting_ ? &*interpreting_ : nullptr; }
  [[nodiscard]] bool may_give_up() const { return interpreting_ && interpreting_->gives_up_after; }
  /// Queues the copies that restart() needs.
  void save_written();
  [[nodiscard]] bool has_given_up() const;
  /// Compiles, and queues the undoing of what the interpreter did. If another run's kernel keeps the code from loading,
  /// the interpreter gets another attempt, twice as long.
  void restart();

  // What they give: item_results.cpp.

  /// Queues what must be reset before each attempt.
  void begin_attempt();
  /// Whether a kernel stopped because it found no time left.
  [[nodiscard]] bool any_was_interrupted() const;
  void print_log();
  /// Reads each item's fault or results. The work must have run to its end.
  void collect();
  void release_spare_arrays();

  // What is known of a run that is no batch without its having ended.
  [[nodiscard]] const Parameter* first_unplanned_result() const;
  [[nodiscard]] std::optional<std::vector<PlannedArray>> planned_arrays();
  /// As collect(), for a recording, which keeps all its arrays.
  void collect_planned();
  /// What a replay has posted since the last call.
  [[nodiscard]] std::optional<Error> take_fault();

 private:
  static constexpr std::uint64_t log_bytes =
      passes::abi::log_header + limits::print_bytes + 8 * (limits::passed_scalars + 1);

  void lay_out_read(std::size_t index, const ReadBack& wanted);
  bool enlarge_queue(Item& item, const Fault& fault) const;
  void grant(Item& item, passes::RoomRequest& request);
  /// Keeps the device from running any more of an item that has its error.
  void skip(std::size_t index);
  [[nodiscard]] std::optional<Fault> posted_fault(std::size_t item) const;
  void collect(std::size_t index);
  [[nodiscard]] Forecast forecast() const;
  [[nodiscard]] std::uint64_t written_bytes() const;
  [[nodiscard]] bool can_spare_memory(const Interpreting& chosen) const;
  void take_interpreters_memory(Interpreting& chosen);

  JobMemory& memory_;
  Transfers& transfers_;
  Prepared::Variant* variant_ = nullptr;
  std::optional<Interpreting> interpreting_;
  std::vector<std::uint64_t> frames_;
  std::uint64_t log_ = 0;
  bool has_parked_ = false;
};

}  // namespace gyre::runtime
