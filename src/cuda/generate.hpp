#pragma once

#include <atomic>

#include "passes/gpu/lower.hpp"

// From kernels to PTX. Nothing here touches the driver.
namespace gyre::cuda {

struct Generated {
  std::vector<passes::gpu::Geometry> geometries;
  std::string code;  ///< PTX, or the machine code made from it.

  [[nodiscard]] std::string pack() const;
  [[nodiscard]] static Generated unpack(std::string_view bytes);
};

[[nodiscard]] Generated generate(std::span<const passes::Kernel> kernels, int target);
[[nodiscard]] Generated generate(std::vector<passes::gpu::ThreadCode> lowered, int target);
/// If set, generate() hands it each module's PTX and the thread code that this was made from, on whichever thread it
/// runs. A simulated driver needs that, since it runs thread code and not PTX.
extern std::atomic<void (*)(const std::string& ptx, std::vector<passes::gpu::ThreadCode> kernels)> on_generated;
/// Covers all that generate() depends on, the compiler's own sources too.
[[nodiscard]] Digest kernels_key(std::span<const passes::Kernel> kernels, int target);

/// One module for all the programs, as a chip of capability `sm` would be given them.
[[nodiscard]] std::string ptx_of(std::span<const passes::LoweredEntry* const> entries, int sm);

/// Defined in a file that the build generates from every source of the library.
extern const std::string_view compiler_digest;

}  // namespace gyre::cuda
