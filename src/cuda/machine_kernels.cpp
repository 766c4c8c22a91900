#include "cuda/machine_kernels.hpp"

#include <algorithm>

#include "ptx/emit.hpp"
#include "runtime/background.hpp"
#include "support/threads.hpp"

namespace gyre::cuda {
namespace {

/// Small kernels share a module, since each costs the driver milliseconds. This is about where its time for the code
/// passes its time for a module. It must not depend on the machine, since the modules' keys do.
constexpr std::size_t operations_per_module = 400;

/// The blocks of a kernel that strides, if nothing more is known of it.
unsigned usual_blocks(const passes::gpu::Geometry& geometry, unsigned processors) {
  constexpr unsigned threads_per_processor = 2048;
  constexpr unsigned blocks_per_processor = 32;
  return processors * std::min(threads_per_processor / geometry.threads, blocks_per_processor);
}

}  // namespace

MachineKernels::MachineKernels(std::shared_ptr<Library> library, passes::Plan& plan, const runtime::Request& request)
    : sources(std::make_shared<std::vector<passes::Kernel>>(std::move(plan.kernels))),
      library_(std::move(library)),
      prebuilt_(request.prebuilt),
      is_fitted_(request.fit != nullptr),
      has_while_nodes_(std::ranges::count(plan.steps, passes::Step::Graph, &passes::Step::kind) != 0) {
  for (std::size_t next = 0; next < sources->size();) {
    Part& part = parts_.emplace_back(Part{next, 0, {}});
    for (; next < sources->size() && part.operations < operations_per_module; ++next) {
      part.operations += (*sources)[next].body.size();
      part.source.names.push_back(ptx::kernel_name(next - part.first));
    }
    const std::span kernels = std::span(*sources).subspan(part.first, next - part.first);
    part.source.key = kernels_key(kernels, library_->target);
    part.source.generate = [owner = sources, kernels, target = library_->target] { return generate(kernels, target); };
  }
}

bool MachineKernels::are_cached() const {
  return std::ranges::all_of(parts_, [&](const Part& part) { return library_->has(part.source, prebuilt_.get()); });
}

Seconds MachineKernels::compile_time() const {
  constexpr Seconds for_module{10e-3};
  constexpr Seconds for_operation{0.15e-3};
  std::size_t largest = 0;
  std::size_t total = 0;
  for (const Part& part : parts_) {
    largest = std::max(largest, part.operations);
    total += part.operations;
  }
  return for_module + for_operation * std::max(largest, total / core_count());
}

void MachineKernels::load() {
  if (get() != nullptr) return;
  std::vector<LoadedKernel> kernels(sources->size());
  std::atomic<std::size_t> next = 0;
  runtime::share_patience(parts_.size() <= 1 ? 1 : std::min(parts_.size(), core_count()), [&] {
    for (std::size_t part = 0; (part = next++) < parts_.size();) {
      const auto module = library_->load(parts_[part].source, prebuilt_.get());
      for (std::size_t i = 0; i < module->functions.size(); ++i) {
        const passes::Kernel& source = (*sources)[parts_[part].first + i];
        kernels[parts_[part].first + i] = {module, module->functions[i], module->image->geometries[i],
                                           source.from_table, source.strides};
      }
    }
  });
  for (LoadedKernel& kernel : kernels) {
    // Fitted kernels often take more registers or shared memory, and blocks that must wait for room would end late.
    // Groups are left to come in several waves, which keeps those that write side by side close in time.
    const bool must_fit =
        kernel.geometry.least_threads != 0 || (is_fitted_ && kernel.strides && kernel.geometry.work_per_block > 1);
    kernel.resident_blocks =
        must_fit ? library_->count_resident(kernel) : usual_blocks(kernel.geometry, library_->processors);
  }
  if (has_while_nodes_) static_cast<void>(library_->conditioner());

  const std::scoped_lock lock(mutex_);
  if (get() != nullptr) return;
  loaded_ = std::move(kernels);
  loaded_view_ = &loaded_;
}

void MachineKernels::load_in_background() {
  if (get() != nullptr || is_asked_for_.exchange(true)) return;
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    const auto task = [weak = weak_from_this(), part] {
      if (const std::shared_ptr<MachineKernels> self = weak.lock()) self->compile_part(part);
    };
    if (!runtime::do_later(task)) is_asked_for_ = false;
  }
}

void MachineKernels::compile_part(std::size_t part) {
  if (is_abandoned_ || get() != nullptr) return;
  if (!library_->has(parts_[part].source, prebuilt_.get())) library_->compile(parts_[part].source);
  if (++parts_compiled_ < parts_.size() || is_abandoned_) return;
  const Patience while_wanted(std::nullopt, [this] { return is_abandoned_.load(); });
  load();
}

}  // namespace gyre::cuda
