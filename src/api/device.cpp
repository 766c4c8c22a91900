#include <algorithm>

#include "api/content.hpp"
#include "api/open.hpp"
#include "cpu/backend.hpp"
#include "cuda/backend.hpp"
#include "runtime/binding.hpp"
#include "runtime/drain.hpp"
#include "runtime/recording.hpp"
#include "support/checked.hpp"
#include "support/files.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

using runtime::Job;

std::unique_ptr<runtime::Backend> open_backend(const DeviceOptions& options, const cuda::Driver& (*get_driver)()) {
  const std::string name = lower_case(options.name);
  const bool is_auto = name == "auto";
  if (name == "cpu" || (is_auto && options.check_races)) return cpu::open_backend(options.threads, options.check_races);
  if (options.check_races)
    throw Error(ErrorKind::Argument, "only the CPU device can check for races", "choose cpu or auto");
  const auto ordinal = is_auto || name == "cuda"   ? 0
                       : name.starts_with("cuda:") ? parse_scalar(Type::U16, name.substr(5))
                                                   : std::nullopt;
  if (!ordinal)
    throw Error(ErrorKind::Argument, "there is no device " + ticked(options.name), "choose auto, cpu, cuda or cuda:N");
  try {
    return cuda::open_backend(get_driver(), static_cast<int>(*ordinal), options);
  } catch (const Error& error) {
    if (!is_auto || error.kind != ErrorKind::NoDevice) throw;
    std::unique_ptr<runtime::Backend> cpu = cpu::open_backend(options.threads);
    cpu->info.why_not_gpu = error;
    return cpu;
  }
}

Tier tier_of_environment() {
  const char* const name = secure_getenv("GYRE_TIER");
  try {
    return name == nullptr || *name == '\0' ? Tier::Auto : tier_named(name);
  } catch (const Error& error) {
    throw Error(error.kind, "in GYRE_TIER: " + error.problem, error.remedy);
  }
}

RawBuffer uncleared(const std::shared_ptr<runtime::Core>& core, Element element, std::uint64_t count) {
  core->require_usable();
  return Internals::buffer(std::make_shared<runtime::Allocation>(core, checked_mul(count, element.size, "a buffer")), 0,
                           count, element);
}

std::shared_ptr<Job> start(runtime::Session& session, const Sequence& sequence, const RunOptions& options,
                           bool may_block) {
  if (!options.read_back.empty())
    throw Error(ErrorKind::Argument, "a sequence has no results to read back by name", "add reads to the sequence");
  const Patience patience(options.timeout);
  check_sequence(*session.core, sequence);
  if (session.core->options.stepwise) return run_stepwise(session, sequence, options);
  std::shared_ptr<Job> job = describe_sequence(session, sequence, options);
  job->submit(options, may_block);
  return job;
}

}  // namespace

Device open_device(const DeviceOptions& options, const cuda::Driver& (*get_driver)()) {
  if (!(options.slice >= Seconds(0) && options.slice <= std::chrono::hours(1)))
    throw Error(ErrorKind::Argument, "the slice is negative, too long or not a number", "give 0 to 3600 seconds");
  DeviceOptions complete = runtime::with_default_sinks(options);
  if (complete.tier == Tier::Auto) complete.tier = tier_of_environment();
  const auto core = std::make_shared<runtime::Core>(open_backend(complete, get_driver), complete);
  // A stream, its first blocks and its first fill cost more than a small run, and little beside opening the device.
  const auto warm_up = std::make_shared<Job>(core);
  warm_up->memory.pinned_scratch(1);
  warm_up->transfers.fills.push_back({warm_up->memory.scratch(1), 1, std::string(1, '\0')});
  warm_up->run();
  core->meters.reset();
  return Internals::device(std::make_shared<runtime::Session>(core));
}

Device Device::open(const DeviceOptions& options) { return open_device(options, cuda::system_driver); }

int Device::gpu_count() {
  const cuda::Driver& driver = cuda::system_driver();
  int count = 0;
  driver.check(driver.cuDeviceGetCount(&count), "count the GPUs");
  return count;
}

runtime::Session& Device::session() const {
  if (!session_) throw Error(ErrorKind::Argument, "this Device is not open", "make it with Device::open");
  return *session_;
}

const DeviceInfo& Device::info() const { return session().core->backend->info; }
Counters Device::counters() const { return session().core->meters.snapshot(); }
void Device::reset_counters() const { session().core->meters.reset(); }

void Device::synchronize(std::optional<void*> stream) const {
  session().core->require_usable();
  session().core->backend->await_foreign(stream);
  runtime::look_at_replays(*session().core);
}

bool Device::is_capturing(void* stream) const {
  session().core->require_usable();
  return session().core->backend->is_capturing(stream);
}

bool Device::warm() const {
  session().core->require_usable();
  return session().core->backend->warm();
}

bool Device::needs_warming() const {
  session().core->require_usable();
  return session().core->backend->needs_warming();
}

void Device::trim() const {
  session().core->require_usable();
  session().core->device_pool.trim();
  session().core->pinned_pool.trim();
  // Long enough for loops to pause. A kernel that runs on is not waited for, since it may never end.
  const auto has_released_all = [&] { return session().core->backend->has_released_all(); };
  runtime::poll("memory to be freed", runtime::Pace::Relaxed, has_released_all, runtime::deadline_after(Seconds(0.15)));
}

Prepared Device::prepare(const Entry& entry) const {
  const std::shared_ptr<runtime::Prepared> prepared = session().prepare(Internals::entry(entry));
  prepared->compile_ahead();
  return Internals::prepared(prepared);
}

Prepared Device::prepare_lazily(const Entry& entry) const {
  return Internals::prepared(session().prepare(Internals::entry(entry)));
}

void Device::prepare(const Sequence& sequence) const {
  check_sequence(*session().core, sequence);
  if (const auto prepared = describe_sequence(session(), sequence, {}, true)->items.prepared) prepared->compile_ahead();
}

std::vector<LoopChoice> Device::explain(const Entry& entry) const {
  return session().prepare(Internals::entry(entry))->general().executable->plan.loops;
}

std::vector<LoopChoice> Device::explain(const Entry& entry, std::span<const Argument> arguments) const {
  const auto job = std::make_shared<Job>(session().core);
  bind_items(*job, session().prepare(Internals::entry(entry)), {&arguments, 1}, false, {});
  return job->items.executable().plan.loops;
}

std::vector<LoopChoice> Device::explain(const Sequence& sequence) const {
  check_sequence(*session().core, sequence);
  const std::shared_ptr<runtime::Prepared> prepared = describe_sequence(session(), sequence, {}, true)->items.prepared;
  return prepared ? prepared->general().executable->plan.loops : std::vector<LoopChoice>();
}

Drained Device::drain(const Entry& kernel, const QueuePlan& plan, Arguments arguments,
                      const RunOptions& options) const {
  const Patience patience(options.timeout);
  return runtime::drain(session(), *Internals::entry(kernel), plan, std::move(arguments), options);
}

Run Device::submit(const Sequence& sequence, const RunOptions& options) const {
  return Internals::run(start(session(), sequence, options, false));
}

Results Device::run(const Sequence& sequence, const RunOptions& options) const {
  return Internals::run(start(session(), sequence, options, true)).wait();
}

RawBuffer Device::allocate(Element element, std::uint64_t count) const {
  RawBuffer buffer = uncleared(session().core, element, count);
  buffer.fill_with(std::array{std::byte{0}});
  return buffer;
}

std::vector<RawBuffer> Device::upload_all(std::span<const HostSpan> spans) const {
  const auto job = std::make_shared<Job>(session().core);
  std::vector<RawBuffer> buffers;
  for (const HostSpan& span : spans) {
    const RawBuffer& buffer = buffers.emplace_back(uncleared(job->core, span.element, span.count));
    job->place.use(Internals::allocation(buffer), true);
    job->upload(runtime::Transfer::whole(buffer.address(), span.data, buffer.bytes()));
  }
  job->run();
  return buffers;
}

RawBuffer Device::wrap(std::uint64_t address, Element element, std::uint64_t count, std::shared_ptr<void> owner) const {
  const std::shared_ptr<runtime::Core>& core = session().core;
  const std::uint64_t bytes =
      checked_add(address, checked_mul(count, element.size, "a buffer"), "a buffer's end") - address;
  if (bytes != 0) core->backend->require_reachable(address, bytes);
  const auto memory = std::make_shared<runtime::Allocation>(core, address, std::move(owner));
  memory->is_wrapped = true;
  return Internals::buffer(memory, 0, count, element);
}

std::shared_ptr<void> Device::pinned_memory(void* own, std::size_t count, std::size_t size) const {
  return session().core->pinned_memory(own, checked_mul(count, size, "pinned memory"));
}

void Device::build(const Module& module, const std::string& path) const {
  const Module::Content& content = Internals::content(module);
  // What is stored is text, so any other module is built as it will be read back.
  if (!content.unit) return build(compile(module.text(), {.name = "<built>"}), path);
  runtime::MachineCode code;
  for (const ir::FunctionPtr& function : content.functions) {
    if (function->kind == ir::FunctionKind::Function || content.helpers.contains(function->name)) continue;
    session().prepare(Internals::entry(module[function->name]))->general().executable->export_code(code);
  }
  write_file(path, {built::encode(content.sources, code)});
}

}  // namespace gyre
