#pragma once

#include "ir/builder.hpp"
#include "vyre/wire.hpp"

namespace gyre::vyre {

/// A value of vyre's reference interpreter. An f32 is never subnormal. Its NaN is made canonical only as it is stored.
struct Operand {
  ir::Value value;
  bool is_raw = false;  ///< Untyped bytes, held as an unsigned integer of their size.
};

/// How the elements of a buffer are held, or Void if they have no size.
[[nodiscard]] Type held_type(const Buffer& buffer);
[[nodiscard]] bool holds_nibbles(const Buffer& buffer);
/// In held elements.
[[nodiscard]] std::uint64_t declared_length(const Buffer& buffer);

/// Spells out what vyre's operators, casts and element types mean. What stops its reference becomes an assertion.
class Operators : public ir::Builder {
 public:
  Operand binary(Binary op, Operand a, Operand b);
  Operand unary(Unary op, Operand a);
  Operand fused(Operand a, Operand b, Operand c);
  Operand cast(DataType to, Operand from);
  /// What a Load gives for an element, and the element that a Store writes for a value.
  Operand loaded(DataType element, ir::Value held);
  ir::Value stored(const Buffer& buffer, Operand value);

  ir::Value truth(Operand operand);
  /// As a u32, for an index or a bound.
  ir::Value position(Operand operand);
  ir::Value flushed(ir::Value single) { return apply(ir::Op::Flush, {single}); }
  ir::Value single(double value);

  void require(ir::Value holds, std::string_view otherwise);
  Operand invalid(std::string_view why);

  /// Whether the invocation runs the code being built. It is true, unless all lanes pass through so that they can meet.
  ir::Value is_live = boolean(true);

 private:
  [[nodiscard]] bool is_float(Operand operand) const { return type(operand.value).is_float(); }
  ir::Value as_single(Operand operand);
  ir::Value narrow_to_word(Operand operand);
  ir::Value divide(ir::Op op, ir::Value a, ir::Value b);
  ir::Value saturate(Binary op, ir::Value a, ir::Value b);
  Operand float_unary(Unary op, ir::Value x);
};

}  // namespace gyre::vyre
