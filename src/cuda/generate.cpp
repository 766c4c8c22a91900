#include "cuda/generate.hpp"

#include "ptx/emit.hpp"
#include "support/probe.hpp"

namespace gyre::cuda {

decltype(on_generated) on_generated;

std::string Generated::pack() const {
  Packer out;
  out.number(geometries.size());
  for (const passes::gpu::Geometry& geometry : geometries)
    out.number(geometry.threads)
        .number(geometry.work_per_block)
        .number(geometry.shared_bytes)
        .number(geometry.least_threads);
  return std::string(out.part(code).bytes());
}

Generated Generated::unpack(std::string_view bytes) {
  Unpacker in(bytes);
  const auto next = [&] { return static_cast<std::uint32_t>(in.number()); };
  Generated generated;
  for (std::uint32_t count = next(); count > 0; --count)
    generated.geometries.push_back({next(), next(), next(), next()});
  generated.code = in.part();
  return generated;
}

Generated generate(std::span<const passes::Kernel> kernels, int target) {
  const Phase phase("emit");
  std::vector<passes::gpu::ThreadCode> lowered;
  for (const passes::Kernel& source : kernels) lowered.push_back(passes::gpu::lower(source));
  return generate(std::move(lowered), target);
}

Generated generate(std::vector<passes::gpu::ThreadCode> lowered, int target) {
  Generated generated;
  std::vector<ptx::Kernel> emitted;
  for (const passes::gpu::ThreadCode& code : lowered) {
    generated.geometries.push_back(code.geometry);
    emitted.push_back({&code.body, code.geometry.threads, code.geometry.is_alone()});
  }
  generated.code = ptx::emit(emitted, target);
  if (const auto observer = on_generated.load()) observer(generated.code, std::move(lowered));
  return generated;
}

Digest kernels_key(std::span<const passes::Kernel> kernels, int target) {
  const Phase phase("digest");
  Packer key;
  key.part("program to PTX").part(compiler_digest).number(static_cast<std::uint64_t>(target)).number(ir::warp_size);
  for (const passes::Kernel& source : kernels) {
    key.part(source.digest.view()).number(static_cast<std::uint64_t>(source.gate)).number(source.strides ? 1 : 0);
    key.number(source.from_table ? 1 : 0);
  }
  return key.digest();
}

std::string ptx_of(std::span<const passes::LoweredEntry* const> entries, int sm) {
  const int target = ptx::target_for(sm);

  std::vector<passes::Kernel> kernels;
  for (const passes::LoweredEntry* lowered : entries) {
    passes::Plan plan = passes::split(*lowered);
    std::ranges::move(plan.kernels, std::back_inserter(kernels));
  }
  return generate(kernels, target).code;
}

}  // namespace gyre::cuda
