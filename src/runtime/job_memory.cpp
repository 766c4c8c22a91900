#include "runtime/job_memory.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "support/checked.hpp"

namespace gyre::runtime {

namespace abi = passes::abi;

std::uint64_t JobMemory::scratch(std::uint64_t bytes) {
  core_.meters.transient_bytes += bytes;
  return blocks_.emplace_back(core_.device_pool.acquire(bytes)).address();
}

std::byte* JobMemory::pinned_scratch(std::uint64_t bytes) {
  // Pinning is slow, so small requests share blocks.
  constexpr std::uint64_t least = 64U << 10;
  bytes = round_up(bytes, 64);
  if (bytes > pinned_room_.size()) {
    const Block& block = blocks_.emplace_back(core_.pinned_pool.acquire(std::max(bytes, least)));
    pinned_room_ = {pointer_to(block.address()), block.bytes()};
  }
  return std::exchange(pinned_room_, pinned_room_.subspan(bytes)).data();
}

void JobMemory::keep(std::shared_ptr<void> owner) {
  if (owner) kept_.push_back(std::move(owner));
}

void JobMemory::take_workspace(std::size_t items, std::size_t outputs) {
  workspace_ = core_.acquire_workspace();
  // A transfer needs neither, but takes one of each, so that the workspace is ready for a run.
  const std::size_t count = std::max<std::size_t>(items, 1);
  const std::size_t stride = sizeof(abi::Mailbox) + 8 * outputs;
  if (workspace_->mailbox.bytes() < count * stride) workspace_->mailbox = core_.pinned_pool.acquire(count * stride);
  mailboxes_ = {workspace_->mailbox.address(), items, stride};
  if (workspace_->status.bytes() >= count * sizeof(abi::Status)) return;
  workspace_->status = core_.device_pool.acquire(count * sizeof(abi::Status));
  workspace_->are_statuses_clear = false;
}

std::uint64_t JobMemory::status(std::size_t item) const {
  return workspace_->status.address() + item * sizeof(abi::Status);
}

void JobMemory::clear_statuses(bool forced) {
  if (!std::exchange(workspace_->are_statuses_clear, false) || forced)
    stream().fill(status(0), workspace_->status.bytes(), 0, 1);
}

std::uint64_t JobMemory::argument_table(std::span<const std::uint64_t> words, bool has_bytecode) {
  Workspace& workspace = *workspace_;
  const std::uint64_t bytes = words.size_bytes();
  if (std::ranges::equal(words,
                         std::span(pointer_to<std::uint64_t>(workspace.table_copy.address()), workspace.table_words)))
    return workspace.table.address();
  workspace.table_words = 0;
  if (workspace.table.bytes() < bytes) workspace.table = core_.device_pool.acquire(bytes);
  if (workspace.table_copy.bytes() < bytes) workspace.table_copy = core_.pinned_pool.acquire(bytes);
  std::memcpy(pointer_to(workspace.table_copy.address()), words.data(), bytes);
  stream().copy(workspace.table.address(), workspace.table_copy.address(), bytes);
  workspace.table_words = words.size();
  if (has_bytecode) return workspace.table.address();
  core_.meters.uploads += 1;
  core_.meters.upload_bytes += bytes;
  core_.meters.parameter_bytes += bytes;
  return workspace.table.address();
}

std::uint64_t JobMemory::bytes() const {
  std::uint64_t total = workspace_ ? workspace_->status.bytes() + workspace_->mailbox.bytes() : 0;
  for (const std::vector<Block>* held : {&blocks_, &ring}) {
    for (const Block& block : *held) total += block.bytes();
  }
  return total;
}

void JobMemory::release() noexcept {
  blocks_.clear();
  ring.clear();
  kept_.clear();
  if (workspace_) core_.release_workspace(std::move(workspace_));
}

}  // namespace gyre::runtime
