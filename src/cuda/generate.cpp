#include "cuda/generate.hpp"

#include <deque>

#include "ptx/emit.hpp"
#include "support/probe.hpp"

namespace gyre::cuda {

std::string Generated::pack() const {
  Packer out;
  out.number(geometries.size());
  for (const passes::gpu::Geometry& geometry : geometries)
    out.number(geometry.threads).number(geometry.work_per_block).number(geometry.shared_bytes);
  return out.part(code).bytes();
}

Generated Generated::unpack(std::string_view bytes) {
  Unpacker in(bytes);
  const auto next = [&] { return static_cast<std::uint32_t>(in.number()); };
  Generated generated;
  for (std::uint32_t count = next(); count > 0; --count) generated.geometries.push_back({next(), next(), next()});
  generated.code = in.part();
  return generated;
}

std::vector<KernelSource> kernel_sources(const passes::Plan& plan, bool for_batches) {
  std::vector<KernelSource> sources;
  sources.reserve(plan.kernels.size());
  for (const passes::Kernel& kernel : plan.kernels) {
    sources.push_back({&kernel, for_batches || kernel.body.parameter_count() > passes::abi::most_direct_arguments});
  }
  return sources;
}

Generated generate(std::span<const KernelSource> kernels, int target) {
  const Phase phase("emit");
  Generated generated;
  std::deque<passes::gpu::ThreadCode> lowered;
  std::vector<ptx::Kernel> emitted;
  for (const KernelSource& source : kernels) {
    const passes::gpu::ThreadCode& code = lowered.emplace_back(passes::gpu::lower(*source.kernel, source.from_table));
    generated.geometries.push_back(code.geometry);
    emitted.push_back({&code.body, code.geometry.threads});
  }
  generated.code = ptx::emit(emitted, target);
  return generated;
}

Digest program_key(std::span<const KernelSource> kernels, int target) {
  const Phase phase("digest");
  Packer key;
  key.part("program to PTX").part(compiler_digest).number(static_cast<std::uint64_t>(target)).number(ir::warp_size);
  for (const KernelSource& source : kernels) {
    key.part(source.kernel->body.digest.view())
        .number(static_cast<std::uint64_t>(source.kernel->gate))
        .number(source.kernel->strides ? 1 : 0);
    key.number(source.from_table ? 1 : 0);
  }
  return key.digest();
}

std::string ptx_of(std::span<const passes::Program* const> programs, int sm) {
  const int target = ptx::target_for(sm);
  std::deque<passes::Plan> plans;
  std::vector<KernelSource> kernels;
  for (const passes::Program* program : programs) {
    const std::vector<KernelSource> own = kernel_sources(plans.emplace_back(passes::split(*program)), false);
    kernels.insert(kernels.end(), own.begin(), own.end());
  }
  return generate(kernels, target).code;
}

}  // namespace gyre::cuda
