// What a run's items leave behind on the device, and how the host gathers it.
#include <algorithm>
#include <atomic>
#include <span>
#include <utility>

#include "runtime/items.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::runtime {

namespace abi = passes::abi;

void Items::begin_attempt() {
  memory_.clear_statuses();
  for (std::size_t item = 0; item < list.size(); ++item) {
    if (list[item].error) {
      skip(item);
    } else if (const std::optional<std::uint32_t> word = entry().lowered.parameters.request) {
      *pointer_to<passes::RoomRequest>(list[item].words[*word]) = {};
      list[item].arrays.resize(list[item].first_arrays);
    }
  }
  if (log_ != 0) memory_.stream().fill(log_, abi::log_header, 0, 1);
}

void Items::skip(std::size_t index) {
  memory_.stream().fill(memory_.status(index), 1, abi::interrupted, sizeof(abi::interrupted));
  memory_.mailboxes()[index].site = abi::interrupted;
}

bool Items::any_was_interrupted() const {
  for (std::size_t item = 0; item < list.size(); ++item) {
    if (!list[item].error && memory_.mailboxes()[item].site == abi::interrupted) return true;
  }
  return false;
}

std::optional<Fault> Items::posted_fault(std::size_t item) const {
  const abi::Mailbox& posted = memory_.mailboxes()[item];
  if (posted.site == 0 || posted.site == abi::interrupted || posted.site == abi::too_slow) return std::nullopt;
  return Fault{&entry().lowered.sites[executable().plan.sites[posted.site - 1]], posted.first, posted.second};
}

void Items::collect() {
  for (std::size_t item = 0; item < list.size(); ++item) collect(item);
  if (!list.empty() && !has_parked_ &&
      std::ranges::none_of(list, [](const Item& item) { return item.error.has_value(); }))
    memory_.note_clear_statuses();
}

void Items::collect(std::size_t index) {
  const Entry& entry = this->entry();
  const passes::Plan& plan = executable().plan;
  const abi::Mailbox& posted = memory_.mailboxes()[index];
  Item& item = list[index];
  const std::vector<std::shared_ptr<Allocation>> arrays = std::move(item.arrays);
  if (const auto fault = item.error ? std::nullopt : posted_fault(index)) item.error = fault->error();
  if (item.error) return;
  const auto* const written = pointer_to<const std::uint64_t>(address_of(&posted) + sizeof posted);
  item.values.resize(plan.outputs.size());
  for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
    item.values[i] = plan.outputs[i] == passes::Plan::in_mailbox ? written[i] : frame(index)[plan.outputs[i]];
  }
  // The result arrays come first among the outputs. The run may have moved or cut them.
  auto output = item.outputs.begin();
  for (std::size_t i = 0; i < entry.results.size(); ++i) {
    if (entry.results[i].type.is_data()) continue;
    const std::uint64_t address = item.values[entry.first_output[i]];
    output->count = item.values[entry.first_output[i] + 1];
    output->allocation = *std::ranges::find(arrays, address, [](const auto& array) { return array->address; });
    const std::uint64_t bytes = output->count * output->element.size();
    const std::uint64_t skipped = std::min(bytes, output->wanted.value_or(ByteRange()).offset);
    if (output->wanted && output->fetched_from != address) {
      output->read_back.resize(std::min(output->wanted->count, bytes - skipped));
      transfers_.fetch(output->read_back.data(), address + skipped, output->read_back.size());
    }
    output->read_back.resize(std::min<std::uint64_t>(output->read_back.size(), bytes - skipped));
    ++output;
  }
}

const Parameter* Items::first_unplanned_result() const {
  const Entry& entry = this->entry();
  const std::vector<std::uint32_t>& slots = executable().plan.outputs;
  for (std::size_t i = 0; i < entry.results.size(); ++i) {
    const auto end = i + 1 < entry.results.size() ? slots.begin() + entry.first_output[i + 1] : slots.end();
    if (std::find(slots.begin() + entry.first_output[i], end, passes::Plan::in_mailbox) != end)
      return &entry.results[i];
  }
  return nullptr;
}

std::optional<std::vector<PlannedArray>> Items::planned_arrays() {
  if (list.size() != 1 || entry().may_grow || first_unplanned_result() != nullptr) return std::nullopt;
  const auto output = [&](std::uint32_t which) { return frame(0)[executable().plan.outputs[which]]; };
  std::vector<PlannedArray> planned;
  for (std::size_t i = 0; i < entry().results.size(); ++i) {
    if (entry().results[i].type.is_data()) return std::nullopt;
    PlannedArray& array = planned.emplace_back(PlannedArray{output(entry().first_output[i]), {}});
    const auto [first, count] = entry().extent_outputs(i);
    for (std::uint32_t axis = 0; axis < count; ++axis)
      array.shape.push_back(static_cast<std::int64_t>(output(first + axis)));
  }
  return planned;
}

void Items::collect_planned() {
  for (const std::shared_ptr<Allocation>& array : list[0].arrays) memory_.keep(array);
  collect(0);
}

std::optional<Error> Items::take_fault() {
  const std::atomic_ref site(memory_.mailboxes()[0].site);
  const std::optional<Fault> fault = site.load() == 0 ? std::nullopt : posted_fault(0);
  if (!fault) return std::nullopt;
  site = 0;
  return fault->error();
}

void Items::release_spare_arrays() {
  for (Item& item : list) item.arrays.clear();
}

void Items::print_log() {
  if (log_ == 0) return;
  std::uint64_t wanted = 0;
  transfers_.fetch(&wanted, log_, sizeof wanted);
  std::vector<std::uint64_t> words(std::min(wanted, log_bytes - abi::log_header) / 8);
  transfers_.fetch(words.data(), log_ + abi::log_header, words.size() * 8);
  const StandardFloats floats;
  std::size_t at = 0;
  while (at < words.size() && 8 * at < limits::print_bytes) {
    const passes::Site& site = entry().lowered.sites[executable().plan.sites[words[at]]];
    prepared->core->options.print(site.describe(std::span(words).subspan(at + 1, site.types.size())));
    at += 1 + site.types.size();
  }
  if (8 * at < wanted)
    prepared->core->options.log(
        concat("the run printed more than ", limits::print_bytes, " bytes of values; the rest was dropped"));
}

}  // namespace gyre::runtime
