#pragma once

#include <vector>

#include "ir/evaluate.hpp"
#include "ir/function.hpp"

namespace gyre::cpu {

/// A register holds one value for each lane, packed at its type's size.
struct Register {
  std::uint32_t index = 0;
  std::uint32_t size = 0;
};

struct Instruction {
  ir::Op op;
  Type type;  ///< Of the result, or of what is written.
  ir::Evaluator evaluate = nullptr;
  Register out{};
  std::vector<Register> in{};
  /// For regions and jumps: the region's nesting level, and the marker to go to when no lane is left to go on.
  /// For Shared and Private, `jump` is the offset of the memory.
  std::uint32_t level = 0, jump = 0;
  std::uint64_t immediate = 0;
  std::uint32_t loop_start = 0;     ///< For the End of a loop.
  ir::Evaluator combine = nullptr;  ///< For an atomic.
  std::uint32_t origin = 0;         ///< Its position in the function.
};

/// The code of a pipeline, or of one kernel in it, with registers assigned.
struct Routine {
  /// A value that is the same in every lane: a constant, or a register of the pipeline.
  struct Import {
    Register to;
    std::uint64_t bits = 0;
    std::optional<Register> from{};
  };

  std::vector<Instruction> code;
  std::vector<Import> imports;
  std::vector<Routine> kernels;  ///< A Map or Groups instruction's `jump` is a position here.
  std::string name;
  std::uint32_t registers = 0, levels = 1, shared_bytes = 0, private_bytes = 0;
  bool has_loops = false;
};

/// `flat` has no For. Each Param and Allocate gets the next frame slot, from `first_slot`, as its immediate.
[[nodiscard]] Routine assemble(const ir::Function& flat, std::uint32_t first_slot);

}  // namespace gyre::cpu
