#include "cuda/compiled.hpp"

#include <algorithm>

#include "support/checked.hpp"
#include "support/text.hpp"

namespace gyre::cuda {
namespace {

using passes::Step;

bool is_device_loop(const Step& step) { return step.kind == Step::Persistent || step.kind == Step::Graph; }

}  // namespace

std::uint64_t count_grids(const Step& step, const LoadedKernel& kernel, std::span<const std::uint64_t> frame) {
  if (step.kind != Step::Launch || kernel.strides) return 1;
  return ceil_div(work_of(step.extents, frame), most_blocks * kernel.geometry.work_per_block);
}

Compiled::Compiled(const runtime::Request& request, passes::SplitOptions options, Tier tier,
                   std::shared_ptr<Interpreter> interpreter, runtime::Backend& backend)
    : library(*interpreter->library),
      context(*library.context),
      backend(backend),
      foreign_sources(request.lowered.body.foreign),
      slice_nanoseconds(options.slice_nanoseconds),
      may_fall_back(options.loops == LoopStrategy::Auto),
      tier_(tier),
      interpreter_(std::move(interpreter)) {
  options.only_kernels = request.for_batches;
  if (request.is_recorded) {
    options.slice_nanoseconds = std::chrono::nanoseconds(std::chrono::years(100)).count();
    options.is_recorded = true;
  }
  plan = passes::split(request.lowered, options, request.fit, request.simplified);
  for (const auto& kernel : foreign_sources) foreign.push_back(library.load(kernel));
  table = ArgumentTable(plan.steps.size());
  for (std::size_t at = 0; at < plan.steps.size(); ++at) {
    const Step& step = plan.steps[at];
    if ((step.kind == Step::Launch || step.kind == Step::Persistent) && plan.kernels[step.kernel].from_table)
      table.add(at, step.arguments);
  }
  survey_loops();
  machine = std::make_shared<MachineKernels>(interpreter_->library, plan, request);
}

double Compiled::count_steps(std::span<const std::uint64_t> frame) const {
  double count = 0;
  std::vector<std::pair<std::uint32_t, double>> repeats;
  for (std::uint32_t i = 0; i < plan.steps.size(); ++i) {
    const Step& step = plan.steps[i];
    while (!repeats.empty() && repeats.back().first <= i) repeats.pop_back();
    const double times = repeats.empty() ? 1 : repeats.back().second;
    if (step.kind == Step::Repeat)
      repeats.emplace_back(step.end, times * static_cast<double>(frame[step.arguments[0]]));
    count += times;
  }
  return count;
}

bool Compiled::needs_host(std::span<const std::uint64_t> frame) const {
  constexpr double most_launches = 256;
  const std::vector<LoadedKernel>* const kernels = machine->get();
  const auto blocks = [&](const Step& step) {
    return step.kind == Step::Loop || is_device_loop(step) ||
           (step.kind == Step::Launch && kernels != nullptr && count_grids(step, (*kernels)[step.kernel], frame) > 1);
  };
  return std::ranges::any_of(plan.steps, blocks) || count_steps(frame) > most_launches;
}

std::optional<std::string> Compiled::why_not_recordable(std::span<const std::uint64_t> frame) {
  constexpr std::uint32_t most_nodes = 100'000;
  const bool is_counted = std::ranges::count(plan.steps, Step::Loop, &Step::kind) == 0;
  for (const LoopChoice& loop : plan.loops) {
    if (loop.strategy == LoopStrategy::Graph || (loop.strategy == LoopStrategy::Host && !is_counted))
      return "a loop needs the host, since it is no persistent kernel: " + loop.describe();
  }
  if (count_steps(frame) > most_nodes) return concat("its loops would add more than ", most_nodes, " nodes");
  machine->load();
  return std::nullopt;
}

void Compiled::export_code(runtime::MachineCode& into) {
  machine->load();
  for (const LoadedKernel& kernel : *machine->get())
    into.try_emplace(kernel.module->built_key, kernel.module->image->pack());
}

Compiled::GraphSlot& Compiled::graph_slot(const Stream& stream, std::uint32_t first_step, std::size_t copies) {
  const std::scoped_lock lock(mutex_);
  return graphs_[{&stream, first_step, copies}];
}

void Compiled::survey_loops() {
  may_pause_ = plan.grows;
  for (std::uint32_t at = 0; at < plan.steps.size(); ++at) {
    const Step& step = plan.steps[at];
    if (step.kind == Step::Foreign) first_optimistic = std::max(first_optimistic, at);
    if (step.kind == Step::Repeat || step.kind == Step::Loop) first_optimistic = std::max(first_optimistic, step.end);
    if (step.kind == Step::Graph) at = step.end - 1;
    may_pause_ = may_pause_ || is_device_loop(step);
  }
}

}  // namespace gyre::cuda
