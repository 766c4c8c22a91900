#pragma once

#include "bytecode/encode.hpp"
#include "cuda/argument_table.hpp"
#include "cuda/library.hpp"

namespace gyre::cuda {

/// A plan's kernels as bytecode. Each run uploads that with its table of arguments, so it needs no memory of its own.
struct InterpretedKernels {
  struct Kernel : LoadedKernel {
    std::size_t first_instruction = 0;
    std::uint32_t first_register = 0, register_stride = 0, room_bytes = 0;
  };

  InterpretedKernels(const Library& library, const std::shared_ptr<const LoadedModule>& interpreter,
                     std::span<const passes::Kernel> sources, std::span<const passes::Step> steps);

  /// Enough for one block of any kernel, and within reason for as many as so many threads keep busy.
  [[nodiscard]] std::uint64_t room_for(double threads) const;

  std::vector<Kernel> kernels;
  std::vector<bytecode::Instruction> code;
  ArgumentTable table;
};

}  // namespace gyre::cuda
