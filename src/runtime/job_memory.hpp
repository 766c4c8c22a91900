#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/core.hpp"

namespace gyre::runtime {

/// One for each item of a job, each followed by the item's Outputs.
struct Mailboxes {
  passes::abi::Mailbox& operator[](std::size_t item) const {
    return *pointer_to<passes::abi::Mailbox>(address + item * stride);
  }

  std::uint64_t address = 0;
  std::size_t count = 0, stride = 0;
};

/// What a job has on loan from its device until its work has ended: scratch memory and a workspace.
class JobMemory {
 public:
  explicit JobMemory(Core& core) : core_(core) {}
  ~JobMemory() { release(); }
  JobMemory(const JobMemory&) = delete;
  JobMemory& operator=(const JobMemory&) = delete;

  std::uint64_t scratch(std::uint64_t bytes);
  std::byte* pinned_scratch(std::uint64_t bytes);
  /// Keeps something of the caller's alive for as long.
  void keep(std::shared_ptr<void> owner);

  /// Takes a stream, and a Status and a Mailbox for each item.
  void take_workspace(std::size_t items, std::size_t outputs);
  [[nodiscard]] bool has_workspace() const { return workspace_ != nullptr; }
  [[nodiscard]] Stream& stream() const { return *workspace_->stream; }
  [[nodiscard]] const Mailboxes& mailboxes() const { return mailboxes_; }
  [[nodiscard]] std::uint64_t status(std::size_t item) const;
  /// Queues the zeroing of the statuses, unless their last user left them so and it is not `forced`.
  void clear_statuses(bool forced = false);
  /// The work has run to its end, which leaves them zero.
  void note_clear_statuses() { workspace_->are_statuses_clear = true; }
  /// As Execution::argument_table. One that `has_bytecode` is left out of the counters, as machine code is.
  std::uint64_t argument_table(std::span<const std::uint64_t> words, bool has_bytecode);

  [[nodiscard]] std::uint64_t bytes() const;
  void release() noexcept;

  std::vector<Block> ring;  ///< Of pinned chunks, for large transfers.

 private:
  Core& core_;
  std::vector<Block> blocks_;
  std::span<std::byte> pinned_room_;
  std::vector<std::shared_ptr<void>> kept_;
  std::unique_ptr<Workspace> workspace_;
  Mailboxes mailboxes_;
};

}  // namespace gyre::runtime
