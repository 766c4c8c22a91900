#pragma once

#include <optional>
#include <span>

#include "ir/ops.hpp"
#include "ptx/assembler.hpp"

namespace gyre::ptx {

struct PureOp {
  ir::Op op;
  Type result, operand;  ///< `operand` is the type of the last one.
  std::span<const Operand> in;
  std::optional<std::uint64_t> last_bits;  ///< The last operand, if it is a constant.
};

/// Gives the bits that ir::evaluator does, mending each place where PTX leaves them open or differs.
[[nodiscard]] Operand emit_pure(Assembler& out, const PureOp& pure);

}  // namespace gyre::ptx
