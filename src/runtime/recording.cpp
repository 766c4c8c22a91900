#include "runtime/recording.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <list>

#include "runtime/binding.hpp"
#include "support/text.hpp"

namespace gyre::runtime {
namespace {

class Recorder final : public Execution {
 public:
  explicit Recorder(Job& job) : job_(job) {}

  Stream& stream() override { return job_.memory.stream(); }
  [[nodiscard]] std::size_t items() const override { return 1; }
  std::span<std::uint64_t> frame(std::size_t item) override { return job_.items.frame(item); }
  [[nodiscard]] bool is_recorded() const override { return true; }
  [[nodiscard]] bool has_stopped() const override { return false; }
  void wait() override { throw_internal("a recording cannot wait"); }
  bool ends_by(Clock::time_point /*deadline*/) override { throw_internal("a recording cannot wait"); }
  [[nodiscard]] const Interpreting* interpreting() const override { return nullptr; }
  void count_rounds(std::uint64_t /*rounds*/) override {}
  void begin_step(std::string_view /*name*/, bool /*is_interpreted*/) override {}

  /// Not the workspace's, which would then seem to hold words that only a replay puts there.
  std::uint64_t argument_table(std::span<const std::uint64_t> words) override {
    std::byte* const staged = job_.memory.pinned_scratch(words.size_bytes());
    const std::uint64_t table = job_.memory.scratch(words.size_bytes());
    std::memcpy(staged, words.data(), words.size_bytes());
    stream().copy(table, address_of(staged), words.size_bytes());
    return table;
  }

 private:
  Job& job_;
};

struct Recordings {
  struct One {
    std::shared_ptr<Job> job;
    std::shared_ptr<const std::atomic<bool>> is_destroyed;
  };
  ForkSafeMutex mutex;
  std::list<One> all;
  std::atomic<bool> has_any = false;
};

/// Never destroyed, since a graph may be replayed until the process ends.
Recordings& recordings() {
  static Recordings& known = *new Recordings;
  return known;
}

[[noreturn]] void refuse_capture(const Entry& entry, const std::string& why, const std::string& remedy) {
  throw Error(ErrorKind::Argument, concat(ticked(entry.lowered.source->name), " cannot be captured: ", why),
              remedy + ", or run it outside the capture");
}

void require_recordable(Job& job) {
  const Entry& entry = job.items.entry();
  if (job.place.borrows()) refuse_capture(entry, "an argument is in host memory", "pass arrays on the device");
  if (entry.lowered.prints) refuse_capture(entry, "the host must read what it prints", "remove `print`");
  if (entry.lowered.parameters.request) {
    refuse_capture(entry, "the host must find memory for its arrays or queues as they grow",
                   "size them from its arguments");
  }
  if (const Parameter* result = job.items.first_unplanned_result()) {
    refuse_capture(entry,
                   concat("the host must read its result ", ticked(result->name),
                          result->type.is_data() ? "" : ", whose place or length only the run can tell"),
                   "write that to a `mut` array");
  }
  if (const std::optional<std::string> why = job.items.executable().why_not_recordable(job.items.frame(0)))
    refuse_capture(entry, *why, "see explain() for how its loops run");
}

}  // namespace

void record(const std::shared_ptr<Job>& job, void* stream) {
  require_recordable(*job);
  job->items.take_workspace();
  job->memory.mailboxes()[0] = {};
  const std::shared_ptr is_destroyed = job->core->backend->watch_capture(stream);
  {
    const std::scoped_lock lock(recordings().mutex);
    recordings().all.push_back({job, is_destroyed});
    recordings().has_any = true;
  }
  job->items.collect_planned();
  job->memory.stream().capture(stream, [&] {
    job->memory.clear_statuses(true);
    job->transfers.queue_inputs();
    Recorder recorder(*job);
    job->items.executable().run(recorder);
  });
}

void look_at_replays(const Core& core) {
  if (!recordings().has_any.load(std::memory_order_relaxed)) return;
  std::list<Recordings::One> destroyed;  // Let go of after the lock.
  const std::scoped_lock lock(recordings().mutex);
  std::list<Recordings::One>& all = recordings().all;
  for (auto next = all.begin(); next != all.end();) {
    const auto one = next++;
    if (one->job->is_of_ancestor()) continue;
    const bool is_over = *one->is_destroyed;
    if (one->job->core.get() == &core) {
      if (const std::optional<Error> fault = one->job->items.take_fault())
        throw Error(fault->kind, "in a replayed graph, " + fault->problem, fault->remedy, fault->location);
    }
    if (is_over) destroyed.splice(destroyed.end(), all, one);
  }
  recordings().has_any = !all.empty();
}

}  // namespace gyre::runtime
