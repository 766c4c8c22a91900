#include <algorithm>

#include "runtime/binding.hpp"
#include "runtime/internals.hpp"
#include "runtime/recording.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

using runtime::Item;
using runtime::Job;

std::shared_ptr<Job> start(const std::shared_ptr<runtime::Prepared>& prepared,
                           std::span<const std::span<const Argument>> tuples, bool is_batch, const RunOptions& options,
                           bool may_block) {
  if (!prepared) throw Error(ErrorKind::Argument, "this Prepared is empty", "make it with Device::prepare");
  runtime::look_at_replays(*prepared->core);
  const Patience patience(options.timeout);
  auto job = std::make_shared<Job>(prepared->core);
  bind_items(*job, prepared, tuples, is_batch, options);
  job->submit(options, may_block);
  return job;
}

const Item& good_item(const std::shared_ptr<Job>& job, std::size_t item) {
  if (!job || item >= job->items.list.size())
    throw Error(ErrorKind::Argument, "this run has no results", "run an entry that names some");
  if (const Error* error = job->error_of(item)) throw Error(*error);
  return job->items.list[item];
}

[[noreturn]] void throw_no_such(const Job& job, std::string_view name, std::string_view kind) {
  const runtime::Entry& entry = job.items.entry();
  std::vector<std::string> names;
  std::vector<std::string> described;
  for (const std::vector<Parameter>* list : {&entry.results, &entry.parameters}) {
    for (const Parameter& one : *list) {
      if (list == &entry.parameters && !runtime::is_written(one.type)) continue;
      if (one.name != name) names.push_back(one.name);
      described.push_back(concat(one.name, ": ", one.type));
    }
  }
  throw Error(ErrorKind::Argument, concat(ticked(entry.lowered.source->name), " has no ", kind, ' ', ticked(name)),
              suggest(name, names,
                      concat("it gives (", join(described), "); read<T>() takes arrays, and value<T>() the rest")));
}

const Item::Output& output_named(const std::shared_ptr<Job>& job, std::size_t item, std::string_view name) {
  const std::vector<Item::Output>& outputs = good_item(job, item).outputs;
  const auto found = std::ranges::find(outputs, name, &Item::Output::name);
  if (found == outputs.end()) throw_no_such(*job, name, "result array or `mut` argument");
  return *found;
}

}  // namespace

const Error* Results::error() const { return job_ ? job_->error_of(item_) : nullptr; }

RawBuffer Results::raw_buffer(std::string_view name) const {
  const Item::Output& output = output_named(job_, item_, name);
  if (!output.allocation) {
    throw Error(ErrorKind::Argument,
                concat(ticked(name), " was borrowed host memory, so it has no buffer on the device"),
                "its new content is in the memory that you passed; pass a resident buffer to keep it on the device");
  }
  return Internals::buffer(output.allocation, output.offset, output.count, Element::of(output.element));
}

std::vector<std::int64_t> Results::shape(std::string_view name) const {
  const Item& item = good_item(job_, item_);
  const runtime::Entry& entry = job_->items.entry();
  const auto result = std::ranges::find(entry.results, name, &Parameter::name);
  if (result == entry.results.end() || result->type.is_data()) throw_no_such(*job_, name, "result array");
  const auto [first, count] = entry.extent_outputs(static_cast<std::size_t>(result - entry.results.begin()));
  return {item.values.begin() + first, item.values.begin() + first + count};
}

std::optional<std::span<const std::byte>> Results::find_read_back(std::string_view name) const {
  const Item::Output& output = output_named(job_, item_, name);
  if (!output.wanted) return std::nullopt;
  return output.read_back;
}

std::span<const std::byte> Results::read_back(std::string_view name) const {
  if (const auto bytes = find_read_back(name)) return *bytes;
  throw Error(ErrorKind::Argument, ticked(name) + " was not read back with the run",
              "name it in RunOptions::read_back, or call read<T>()");
}

std::string Results::value_bytes(std::string_view name, Element element) const {
  const Item& item = good_item(job_, item_);
  const runtime::Entry& entry = job_->items.entry();
  const auto result = std::ranges::find(entry.results, name, &Parameter::name);
  if (result == entry.results.end() || !result->type.is_data()) throw_no_such(*job_, name, "result value");
  if (!element.matches(Element::of(result->type))) {
    throw Error(ErrorKind::Argument, concat(ticked(name), " is ", result->type, ", not ", element),
                "ask for its own type");
  }
  std::string bytes(element.size, '\0');
  std::size_t slot = entry.first_output[static_cast<std::size_t>(result - entry.results.begin())];
  for_each_scalar(result->type, 0, [&](Type scalar, std::size_t offset) {
    std::memcpy(&bytes[offset], &item.values[slot++], scalar.size());
  });
  return bytes;
}

Seconds Results::device_time() const {
  if (!job_ || !job_->device_microseconds())
    throw Error(ErrorKind::Argument, "this run was not timed", "set RunOptions::timed");
  return std::chrono::duration<double, std::micro>(*job_->device_microseconds());
}

std::vector<LoopOutcome> Results::loops() const {
  if (!job_) return {};
  const bool has_pipeline = job_->items.prepared && job_->items.entry().is_sequence;
  const std::vector<std::uint64_t>& values = has_pipeline ? good_item(job_, item_).values : job_->stepwise_loops;
  std::vector<LoopOutcome> outcomes;
  for (std::size_t i = 0; i < values.size(); i += 2) outcomes.push_back({values[i], values[i + 1] != 0});
  return outcomes;
}

Run& Run::operator=(Run&& other) noexcept {
  Run dropped(std::move(*this));
  job_ = std::move(other.job_);
  return *this;
}

Run::~Run() {
  if (job_) job_->abandon();
}

Job& Run::job() const {
  if (!job_) throw Error(ErrorKind::Argument, "this Run has been moved from", "use the one that it was moved to");
  return *job_;
}

Results Run::wait() const {
  job().outcome();
  if (const Error* error = job_->first_error()) throw Error(*error);
  return Internals::results(job_);
}

std::vector<Results> Run::wait_all() const {
  if (const Error* error = job().outcome()) throw Error(*error);
  std::vector<Results> all;
  all.reserve(job_->items.list.size());
  for (std::size_t item = 0; item < job_->items.list.size(); ++item) all.push_back(Internals::results(job_, item));
  return all;
}

bool Run::wait_for(Seconds patience) const { return job().await_answer(runtime::deadline_after(patience)); }

std::uint64_t Run::rounds() const { return job().rounds(); }

std::optional<std::vector<PlannedArray>> Run::planned_arrays() const { return job().items.planned_arrays(); }

void Run::cancel() const { job().cancel(); }

Run Prepared::submit_list(std::span<const Argument> arguments, const RunOptions& options) const {
  return Internals::run(start(prepared_, {&arguments, 1}, false, options, false));
}

Results Prepared::run_list(std::span<const Argument> arguments, const RunOptions& options) const {
  return Internals::run(start(prepared_, {&arguments, 1}, false, options, true)).wait();
}

Results Prepared::record(std::span<const Argument> arguments, const RunOptions& options) const {
  const runtime::Entry& own = *Internals::entry(entry());
  if (!options.stream || options.timeout || options.timed || options.on_done || !options.read_back.empty()) {
    runtime::refuse(own,
                    "a run that is captured needs a stream, and can have no time-out, timing, callback or read-back",
                    "leave those out");
  }
  const auto job = std::make_shared<Job>(prepared_->core);
  job->items.is_recorded = true;
  bind_items(*job, prepared_, {&arguments, 1}, false, options);
  runtime::record(job, *options.stream);
  return Internals::results(job);
}

Run Prepared::submit_batch(std::span<const Arguments> items, const RunOptions& options) const {
  const std::vector<std::span<const Argument>> tuples(items.begin(), items.end());
  return Internals::run(start(prepared_, tuples, true, options, false));
}

Entry Prepared::entry() const { return Internals::entry(prepared_ ? prepared_->entry : nullptr); }

}  // namespace gyre
