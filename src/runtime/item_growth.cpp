// A run that needs more memory than it was given: it goes on where it paused, or else starts again.
#include <algorithm>

#include "runtime/items.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace gyre::runtime {
namespace {

namespace abi = passes::abi;
using Arrays = std::vector<std::shared_ptr<Allocation>>;

Arrays allocate_blocks(const std::shared_ptr<Core>& core, const passes::Array& array, std::uint64_t length) {
  Arrays blocks;
  while (blocks.size() < array.blocks)
    blocks.push_back(std::make_shared<Allocation>(core, checked_mul(length, array.element_bytes, "its size")));
  return blocks;
}

/// Twice the room, if that leaves half of the budget's rest for other arrays. Otherwise still more than is wanted, so
/// that an array which keeps growing comes to the budget in a few steps.
Arrays allocate_larger(const std::shared_ptr<Core>& core, const passes::Array& array,
                       const passes::RoomRequest& request) {
  const std::uint64_t most = core->device_pool.room() / array.blocks / array.element_bytes;
  const std::uint64_t modest = std::max(request.wanted, std::min(request.room + request.room / 8, most));
  const std::uint64_t generous = std::min(2 * request.room, most / 2);
  try {
    if (generous > modest) return allocate_blocks(core, array, generous);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::OutOfMemory) throw;  // The system may have less than the budget.
  }
  return allocate_blocks(core, array, modest);
}

}  // namespace

void Items::grant(Item& item, passes::RoomRequest& request) {
  const passes::Array& array = entry().lowered.arrays[request.array];
  const std::span addresses = std::span(request.addresses).first(array.blocks);
  // The first arrays stay, since the run may yet start again with them.
  const auto release_old = [&] {
    const auto is_old = [&](const auto& block) { return std::ranges::count(addresses, block->address) != 0; };
    const auto grown = item.arrays.begin() + static_cast<std::ptrdiff_t>(item.first_arrays);
    item.arrays.erase(std::remove_if(grown, item.arrays.end(), is_old), item.arrays.end());
  };
  if (!array.keeps_content) release_old();
  const Arrays blocks = allocate_larger(prepared->core, array, request);
  item.arrays.insert(item.arrays.end(), blocks.begin(), blocks.end());
  if (array.keeps_content) {
    for (std::size_t i = 0; i < blocks.size(); ++i)
      memory_.stream().copy(blocks[i]->address, addresses[i], request.room * array.element_bytes);
    prepared->core->await(memory_.stream());
    release_old();
  }
  std::ranges::transform(blocks, addresses.begin(), [](const auto& block) { return block->address; });
  request.room = blocks[0]->bytes / array.element_bytes;
  request.wanted = 0;
  prepared->core->meters.growths += 1;
}

void Items::make_room(std::size_t index) {
  const std::optional<std::uint32_t> word = entry().lowered.parameters.request;
  Item& item = list[index];
  if (!word || memory_.mailboxes()[index].site != 0) return;
  passes::RoomRequest& request = *pointer_to<passes::RoomRequest>(item.words[*word]);
  try {
    if (request.wanted != 0) grant(item, request);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::OutOfMemory && error.kind != ErrorKind::Argument) throw;
    const passes::Array& array = entry().lowered.arrays[request.array];
    item.error.emplace(ErrorKind::OutOfMemory,
                       concat("in ", ticked(entry().lowered.source->name), ": ", ticked(array.name), " cannot grow to ",
                              counted(request.wanted, "element"), ", since ", error.problem),
                       error.remedy, array.where.resolve());
    skip(index);
  }
}

bool Items::answer_pauses() {
  bool any_goes_on = false;
  for (std::size_t index = 0; index < list.size(); ++index) {
    make_room(index);
    any_goes_on = any_goes_on || memory_.mailboxes()[index].is_paused();
  }
  for (std::size_t index = 0; any_goes_on && index < list.size(); ++index) {
    std::uint32_t& resume_at = memory_.mailboxes()[index].resume_at;
    if (resume_at != 0) continue;
    resume_at = abi::parked;
    memory_.stream().fill(memory_.status(index) + offsetof(abi::Status, resume_at), 1, resume_at, sizeof resume_at);
    has_parked_ = true;
  }
  return any_goes_on;
}

bool Items::enlarge_queue(Item& item, const Fault& fault) const {
  const Entry& entry = this->entry();
  if (!entry.may_grow || !fault.site->queue) return false;
  item.words[entry.lowered.parameters.first_capacity + *fault.site->queue] =
      std::max(fault.first, checked_mul(fault.second, 2, "a queue"));
  return true;
}

bool Items::grow_queues() {
  std::optional<Fault> full;
  for (std::size_t index = 0; index < list.size(); ++index) {
    const std::optional<Fault> fault = list[index].error ? std::nullopt : posted_fault(index);
    if (fault && enlarge_queue(list[index], *fault)) full = fault;
  }
  if (!full) return false;

  // With no `mut` argument, all that the run has changed is its own, and all that it downloads are its list.
  prepared->core->meters.queue_reruns += 1;
  transfers_.downloads.clear();
  for (Item& item : list) {
    item.arrays.clear();
    for (Item::Output& output : item.outputs) output = {.name = output.name, .element = output.element};
  }
  try {
    for (std::size_t index = 0; index < list.size(); ++index) {
      if (!list[index].error) lay_out(index);
    }
  } catch (const Error& error) {
    const Error cause = full->error();
    throw Error(error.kind, concat(cause.problem, "; it cannot grow, since ", error.problem), error.remedy,
                cause.location);
  }
  return true;
}

}  // namespace gyre::runtime
