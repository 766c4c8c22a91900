// Where a run's arrays and queues go: once when it is described, and again if it starts anew with a larger queue.
#include <algorithm>
#include <span>

#include "runtime/binding.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace gyre::runtime {

namespace abi = passes::abi;

std::span<std::uint64_t> Items::frame(std::size_t item) {
  const std::size_t slots = executable().plan.frame_slots;
  return std::span(frames_).subspan(item * slots, slots);
}

void Items::resize(std::size_t count, bool is_batch) {
  list.resize(count);
  if (!is_batch) return;
  variant_ = &prepared->for_batches();
  frames_.resize(checked_mul(count, executable().plan.frame_slots, "a batch"));
}

void Items::choose_variant() {
  if (variant_ != nullptr) return;
  variant_ = &prepared->for_arguments(list[0].words);
  if (is_recorded && executable().may_pause()) variant_ = &prepared->for_recording();
  frames_.resize(executable().plan.frame_slots);
}

void Items::take_workspace() {
  memory_.take_workspace(list.size(), list.empty() ? 0 : entry().lowered.output_slots);
  if (list.empty()) return;
  const std::uint64_t state_bytes = executable().plan.state_bytes;
  const std::uint64_t state = state_bytes == 0 ? 0 : memory_.scratch(checked_mul(state_bytes, list.size(), "a batch"));
  if (entry().lowered.prints) log_ = memory_.scratch(log_bytes);
  for (std::size_t item = 0; item < list.size(); ++item) {
    const std::span<std::uint64_t> slots = frame(item);
    slots[abi::StatusSlot] = memory_.status(item);
    slots[abi::MailboxSlot] = address_of(&memory_.mailboxes()[item]);
    slots[abi::StateSlot] = state + item * state_bytes;
    slots[abi::LogSlot] = log_;
  }
}

void Items::lay_out(std::size_t index) {
  const Entry& entry = this->entry();
  Item& item = list[index];
  const auto allocate = [&](std::uint64_t bytes, Type result) {
    if (entry.lowered.output_slots == 0 && !entry.may_grow) return memory_.scratch(bytes);
    if (allocate_result == nullptr || result == Type::Void)
      return item.arrays.emplace_back(std::make_shared<Allocation>(prepared->core, bytes))->address;
    const std::uint64_t address = (*allocate_result)(result, bytes / result.size());
    item.arrays.push_back(std::make_shared<Allocation>(prepared->core, address, nullptr));
    item.arrays.back()->is_wrapped = true;
    return address;
  };
  if (const std::optional<std::uint32_t> word = entry.lowered.parameters.request; word && item.words[*word] == 0)
    item.words[*word] = address_of(memory_.pinned_scratch(sizeof(passes::RoomRequest)));
  while (const std::optional<Fault> fault = variant_->prologue->run(item.words, frame(index), allocate)) {
    if (!enlarge_queue(item, *fault)) throw fault->error();
    item.arrays.clear();
  }
  item.first_arrays = item.arrays.size();
  for (const ReadBack& wanted : read_back) lay_out_read(index, wanted);
}

void Items::lay_out_read(std::size_t index, const ReadBack& wanted) {
  const Entry& entry = this->entry();
  Item& item = list[index];
  const auto output = std::ranges::find(item.outputs, wanted.name, &Item::Output::name);
  const auto result = std::ranges::find(entry.results, wanted.name, &Parameter::name);
  const bool is_result = result != entry.results.end();
  if (is_result && result->type.is_data()) return;  // Values always come back.
  if (output == item.outputs.end() || (!is_result && !output->allocation) || output->wanted) {
    refuse(entry, concat("cannot read ", ticked(wanted.name), " back"),
           "name each result array or resident `mut` argument at most once");
  }
  output->wanted = wanted.range;
  std::uint64_t address = is_result ? 0 : output->allocation->address + output->offset;
  std::uint64_t bytes = output->count * output->element.size();
  ByteRange range = wanted.range;
  if (is_result) {
    const passes::Plan& plan = executable().plan;
    const auto which = static_cast<std::size_t>(result - entry.results.begin());
    // A queue most likely stays where it starts.
    const auto first = entry.lowered.first_addresses.find(entry.first_output[which]);
    const std::uint32_t slot =
        plan.outputs[first != entry.lowered.first_addresses.end() ? first->second : entry.first_output[which]];
    if (slot == passes::Plan::in_mailbox) return;  // Only the run will tell where it is.
    address = frame(index)[slot];
    bytes = (*std::ranges::find(item.arrays, address, [](const auto& array) { return array->address; }))->bytes;
    if (entry.is_queue[which]) {
      // A queue is mostly empty room. Beyond a little, copying that costs more than asking again for its items.
      constexpr std::uint64_t most_guessed = 256U << 10;
      range.offset = std::min(range.offset, bytes);
      range.count = std::min(range.count, bytes - range.offset);
      if (range.count > most_guessed) return;
    }
  }
  range = resolve(range, bytes, ticked(wanted.name));
  output->read_back.resize(range.count);
  output->fetched_from = address;
  transfers_.downloads.push_back(Transfer::whole(address + range.offset, output->read_back.data(), range.count));
}

}  // namespace gyre::runtime
