#pragma once

#include "ir/function.hpp"
#include "ir/vectors.hpp"

// The verifier's rules for one instruction's types. They take for granted that its operands exist, in the right number.
namespace gyre::ir {

/// Of a pure op. With fewer than three operands, `middle` is the last.
[[nodiscard]] inline bool scalar_types_fit(Op op, Type result, Type first, Type middle, Type last) {
  if (!result.is_scalar() || !first.is_scalar() || middle != last) return false;
  if (op == Op::Convert) return true;
  if (op == Op::Bitcast) return result.is_number() && first.is_number() && result.size() == first.size();
  if (op == Op::Select) return first == Type::Bool && last == result;
  return accepts(info(op).rule, first) && last == first && result == (is_comparison(op) ? Type(Type::Bool) : first);
}

/// Inline, since most of a large function is pure ops.
[[nodiscard]] inline bool pure_types_fit(const Function& function, std::uint32_t at) {
  const Inst& inst = function.code[at];
  const std::span<const Value> in = function.operands(at);
  return scalar_types_fit(inst.op, inst.type, function.type(in.front()), function.type(in[in.size() / 2]),
                          function.type(in.back())) ||
         vector_types_fit(function, at);
}

/// Whether a pipeline has declared it or got it from a call, so that it is dense and no caller has it.
[[nodiscard]] bool is_own_array(const Function& function, Value value);

[[nodiscard]] bool types_fit(const Function& function, std::uint32_t at);

}  // namespace gyre::ir
