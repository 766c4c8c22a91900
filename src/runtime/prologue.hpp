#pragma once

#include <functional>

#include "ir/evaluate.hpp"
#include "passes/lower/entry.hpp"

namespace gyre::runtime {

using passes::Fault;

/// Runs a plan's prologue on the host, once for each submission. Thread-safe.
class Prologue {
 public:
  /// Gives the address of this many bytes. `result` is as passes::Array::result_element.
  using Allocator = std::function<std::uint64_t(std::uint64_t bytes, Type result)>;

  Prologue(const ir::Function& code, const passes::LoweredEntry& lowered);

  /// Gives the first check that fails. Throws if a length overflows.
  [[nodiscard]] std::optional<Fault> run(std::span<const std::uint64_t> arguments, std::span<std::uint64_t> frame,
                                         const Allocator& allocate) const;

 private:
  struct Instruction {
    ir::Op op;
    Type type, operand_type;
    ir::Evaluator evaluate = nullptr;
    std::array<std::uint32_t, 3> in{};
    std::uint32_t jump = 0;
    std::uint64_t immediate = 0;
  };
  /// `exact` is what an integer would be had nothing wrapped, so that an overflow in a length is seen.
  struct Register {
    std::uint64_t bits = 0;
    __int128_t exact = 0;
  };

  [[nodiscard]] static Register compute(const Instruction& instruction, std::span<const Register> registers);
  [[nodiscard]] std::uint64_t array_bytes(const passes::Array& array, const Register& length) const;

  const passes::LoweredEntry& lowered_;
  std::vector<Instruction> code_;
  std::vector<Register> constants_;
  bool uses_floats_ = false;
};

}  // namespace gyre::runtime
