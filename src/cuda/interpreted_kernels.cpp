#include "cuda/interpreted_kernels.hpp"

#include <algorithm>
#include <cmath>

#include "support/threads.hpp"

namespace gyre::cuda {
namespace {

std::vector<bytecode::Code> encode_all(const Library& library, std::span<const passes::Kernel> sources) {
  const Phase phase("bytecode");
  // Less is done before another thread would have woken.
  constexpr std::size_t operations_per_thread = 100;
  std::size_t operations = 0;
  for (const passes::Kernel& source : sources) operations += source.body.size();
  std::vector<bytecode::Code> all(sources.size());
  run_each(sources.size(), std::min(1 + operations / operations_per_thread, core_count()), [&](std::size_t i) {
    const passes::gpu::ThreadCode lowered = passes::gpu::lower(sources[i], passes::gpu::Runner::Interpreter);
    library.require_shared(lowered.geometry.shared_bytes);
    all[i] = bytecode::encode(lowered, library.most_shared);
  });
  return all;
}

}  // namespace

InterpretedKernels::InterpretedKernels(const Library& library, const std::shared_ptr<const LoadedModule>& interpreter,
                                       std::span<const passes::Kernel> sources, std::span<const passes::Step> steps)
    : table(steps.size()) {
  for (const bytecode::Code& own : encode_all(library, sources)) {
    LoadedKernel loaded{interpreter, interpreter->functions[0], own.geometry, true, true};
    loaded.resident_blocks = library.count_resident(loaded);
    kernels.push_back({loaded, code.size(), own.first_register, own.register_stride, own.room_bytes});
    code.insert(code.end(), own.instructions.begin(), own.instructions.end());
  }
  for (std::size_t at = 0; at < steps.size(); ++at) {
    if (steps[at].kind != passes::Step::Launch && steps[at].kind != passes::Step::Persistent) continue;
    std::vector<std::uint32_t> list = steps[at].arguments;
    if (const auto slice = steps[at].slice) std::ranges::replace(list, *slice, ArgumentTable::slice);
    list.push_back(ArgumentTable::nanoseconds_allowed);
    table.add(at, list);
  }
}

std::uint64_t InterpretedKernels::room_for(double threads) const {
  constexpr std::uint64_t most_bytes = 64U << 20;
  std::uint64_t bytes = 0;
  for (const Kernel& kernel : kernels) {
    const double blocks = std::min<double>(std::ceil(threads / kernel.geometry.threads), kernel.resident_blocks);
    const std::uint64_t wanted = std::min(static_cast<std::uint64_t>(blocks) * kernel.room_bytes, most_bytes);
    bytes = std::max({bytes, wanted, std::uint64_t{kernel.room_bytes}});
  }
  // Programs of a like size then reuse each other's.
  return bytes == 0 ? 0 : std::bit_ceil(bytes);
}

}  // namespace gyre::cuda
