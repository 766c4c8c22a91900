#include "vyre/memory.hpp"

#include "support/limits.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::vyre {

using ir::AtomicOp;
using ir::Op;
using ir::Value;

std::vector<std::size_t> Memory::declare_parameters(const Names& mentioned) {
  std::vector<std::size_t> passed;
  for (std::size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    if (buffer.role == Buffer::Workgroup || !mentioned.contains(buffer.name)) continue;
    arrays_[buffer.name] = {&buffer, parameter(parameter_type(buffer), buffer.name)};
    passed.push_back(i);
  }
  return passed;
}

void Memory::declare_shared(const Names& mentioned) {
  for (const Buffer& buffer : program.buffers) {
    if (buffer.role != Buffer::Workgroup || !mentioned.contains(buffer.name)) continue;
    const std::uint64_t count = declared_length(buffer);
    if (count * held_type(buffer).size() > limits::shared_bytes) {
      program.refuse(
          buffer.offset,
          concat(ticked(buffer.name), " takes more than the ", limits::shared_bytes, " bytes that a group can share"),
          "use smaller tiles", ErrorKind::Limit);
    }
    arrays_[buffer.name] = {&buffer, named(emit(Op::SharedVar, Type::array(held_type(buffer), count)), buffer.name)};
  }
}

Memory::Array& Memory::array(std::string_view name, std::size_t offset) {
  const auto found = arrays_.find(name);
  if (found == arrays_.end()) program.refuse(offset, "there is no buffer " + ticked(name), "declare it");
  found->second.used_at = offset;
  return found->second;
}

void Memory::require_writable(const Array& array) {
  const std::string_view name = array.buffer->name;
  if (array.buffer->role == Buffer::Input)
    program.refuse(array.used_at, ticked(name) + " is read-only, and is written", "declare it ReadWrite");
  for (const Value is_pending : array.being_copied)
    require(negate(content(is_pending)),
            concat(ticked(name), " is written while it is being copied; wait for the copy first"));
}

Value Memory::length(const Array& array) {
  const Type whole = type(array.root);
  return whole.is_buffer() ? emit(Op::Len, Type::U64, {array.root}) : u64(whole.count());
}

Value Memory::element_count(const Array& array) {
  return scale(convert(length(array), Type::U32), holds_nibbles(*array.buffer) ? 2 : 1);
}

Value Memory::holds(const Array& array, Value index) {
  // A buffer is never shorter than it is declared.
  if (const auto known = bits(index); known && *known < declared_length(*array.buffer)) return boolean(true);
  const Value wide = convert(index, Type::U64);
  return apply(Op::Lt, {wide, length(array)});
}

Value Memory::read_or_zero(const Array& array, Value index, Value is_wanted) {
  const Type element = type(array.root).element();
  const Value is_read = both(is_wanted, holds(array, index));
  if (is_read.is_constant())
    return function.equals(is_read, 1) ? emit(Op::Load, element, {array.root, index}) : zero(element);
  const Value choice = emit(Op::When, {}, {is_read});
  const Value otherwise = emit(Op::Otherwise, element, {choice, emit(Op::Load, element, {array.root, index})});
  return emit(Op::Chosen, element, {otherwise, zero(element)});
}

Operand Memory::load_tail(const Array& array, Value index) {
  const Value start = named(convert(index, Type::U64), "start");
  const Value total = length(array);
  Value held = apply(Op::Shl, apply(Op::Sub, {total, apply(Op::Min, {start, total})}), 32);
  for (std::uint64_t byte = 0; byte < 4; ++byte) {
    const Value read = convert(read_or_zero(array, add(start, u64(byte)), is_live), Type::U64);
    held = apply(Op::Or, {held, apply(Op::Shl, read, 8 * byte)});
  }
  return {held, true, array.buffer};
}

Operand Memory::load(const Array& array, Value index) {
  const std::uint64_t size = array.buffer->array_bytes;
  switch (array.buffer->element) {
    case DataType::Bytes: return load_tail(array, index);
    case DataType::Array:
      return {zero(size <= 4 ? Type::U32 : size <= 8 ? Type::U64 : Type::array(Type::U32, 4)), true};
    default: return loaded(array.buffer->element, read_or_zero(array, index, is_live));
  }
}

/// Writes all the bytes of the value, as far as they fit.
void Memory::store_bytes(const Array& array, Value index, Operand value) {
  const Buffer* const source = value.tail_of;
  if (source != nullptr && source->role != Buffer::Input)
    program.refuse(
        array.used_at,
        concat("Gyre cannot store Bytes loaded from ", ticked(source->name), ", which may have changed since"),
        "declare it ReadOnly");
  const Value start = named(convert(index, Type::U64), "start");
  const Value size =
      source != nullptr
          ? tail_length(value)
          : u64(type(value.value).is_float() ? 8
                                             : std::max<std::size_t>(type(value.value).size(), value.is_raw ? 1 : 4));
  const Value words = source != nullptr ? Value() : as_vector(value);
  const auto byte_at = [&](Value byte) {
    if (source == nullptr) {
      const Value word = emit(Op::Load, Type::U32, {words, apply(Op::Div, byte, 4)});
      return convert(apply(Op::Shr, {word, scale(convert(byte, Type::U32), 8)}), Type::U8);
    }
    const Array& from = arrays_.at(source->name);
    return emit(Op::Load, Type::U8, {from.root, add(apply(Op::Sub, {length(from), size}), byte)});
  };
  only_if(both(is_live, holds(array, index)), [&] {
    count(u64(0), apply(Op::Min, {size, apply(Op::Sub, {length(array), start})}), u64(1), [&](Value byte) {
      const Value target = add(start, byte);
      emit(Op::Store, {}, {array.root, target, byte_at(byte)});
    });
  });
}

void Memory::store(const Array& array, Value index, Operand value) {
  require_writable(array);
  if (array.buffer->element == DataType::Array) return;
  if (array.buffer->element == DataType::Bytes) return store_bytes(array, index, value);
  const Value element = stored(*array.buffer, value);
  only_if(both(is_live, holds(array, index)), [&] { emit(Op::Store, {}, {array.root, index, element}); });
}

Operand Memory::atomic(const Array& array, Atomic op, std::span<const Operand> in) {
  static constexpr std::array ops{AtomicOp::Add, AtomicOp::Or,  AtomicOp::And,      AtomicOp::Xor,
                                  AtomicOp::Min, AtomicOp::Max, AtomicOp::Exchange, AtomicOp::Cas};
  require_writable(array);
  const auto row = static_cast<std::size_t>(op == Atomic::LruUpdate ? Atomic::Max : op) - 1;
  std::vector<Value> operands{array.root};
  for (const Operand operand : in) operands.push_back(position(operand));
  const Value is_made = both(is_live, holds(array, operands[1]));
  if (row >= ops.size() || type(array.root).element() != Type::U32 || in.size() != 1 + value_count(ops[row])) {
    require(negate(is_made), "vyre cannot run this atomic");
    return {u32(0)};
  }
  const auto update = [&] { return emit(Op::Atomic, Type::U32, operands, pack(ir::Access{.atomic = ops[row]})); };
  if (function.equals(is_made, 1)) return {update()};
  const Value old = named(emit(Op::Var, Type::U32), "old");
  when(is_made, [&] { assign(old, update()); });
  return {content(old)};
}

}  // namespace gyre::vyre
