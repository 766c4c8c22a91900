#pragma once

#include "bytecode/format.hpp"
#include "passes/gpu/lower.hpp"

namespace gyre::bytecode {

/// One kernel, for the interpreter. It is right under any grid.
struct Code {
  std::vector<Instruction> instructions;
  passes::gpu::Geometry geometry;  ///< Its shared memory includes the registers.
  std::uint32_t first_register = 0, register_stride = 0;
  std::uint32_t room_bytes = 0;  ///< For each block.
};

/// `code` is from lower() for the interpreter. `shared_bytes` is the most that a block can have.
[[nodiscard]] Code encode(const passes::gpu::ThreadCode& code, std::uint32_t shared_bytes);

}  // namespace gyre::bytecode
