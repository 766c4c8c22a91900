#pragma once

#include "ir/builder.hpp"
#include "vyre/wire.hpp"

namespace gyre::vyre {

/// A value of vyre's reference interpreter. An f32 is never subnormal. Its NaN is made canonical only as it is stored.
struct Operand {
  ir::Value value;
  bool is_raw = false;  ///< Untyped bytes, held as an unsigned integer of their size, or as a [u32; 4].
  /// Set if it is all of this buffer from some byte on. Then it is a u64: the first four bytes, and their total above.
  const Buffer* tail_of = nullptr;

  [[nodiscard]] Operand holding(ir::Value other) const { return {other, is_raw, tail_of}; }
};

/// How the elements of a buffer are held, or Void if they have no size.
[[nodiscard]] Type held_type(const Buffer& buffer);
/// The type of the parameter for a buffer that is not a workgroup's.
[[nodiscard]] Type parameter_type(const Buffer& buffer);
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

  /// The first eight bytes of a vector or the first four of a tail; any other operand as it is.
  Operand front(Operand operand);
  ir::Value as_vector(Operand operand);
  ir::Value tail_length(Operand tail) { return apply(ir::Op::Shr, tail.value, 32); }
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
  /// The bytes that the reference holds a value in, cut or padded to eight.
  ir::Value bytes_of(Operand operand);
  ir::Value divide(ir::Op op, ir::Value a, ir::Value b);
  ir::Value saturate(Binary op, ir::Value a, ir::Value b);
  Operand float_unary(Unary op, ir::Value x);
};

}  // namespace gyre::vyre
