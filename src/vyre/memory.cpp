#include "vyre/memory.hpp"

#include "support/limits.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"
#include "vyre/kernel.hpp"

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

const Memory::Array& Memory::array(std::string_view name, std::size_t offset) {
  const auto found = arrays_.find(name);
  if (found == arrays_.end()) program.refuse(offset, "there is no buffer " + ticked(name), "declare it");
  found->second.used_at = offset;
  return found->second;
}

void Memory::refuse_wide(std::size_t offset) const {
  program.refuse(offset, "Gyre does not import values of the types Bytes, Vec4U32 and Array",
                 "declare the buffer as U8 or U32");
}

Type Memory::scalar_element(const Array& array) const {
  const Type element = type(array.root).element();
  if (!element.is_scalar() || array.buffer->element == DataType::Bytes) refuse_wide(array.used_at);
  return element;
}

void Memory::require_writable(const Array& array) const {
  const std::string_view name = array.buffer->name;
  if (array.buffer->role == Buffer::Input)
    program.refuse(array.used_at, ticked(name) + " is read-only, and is written", "declare it ReadWrite");
  if (being_copied_.contains(name))
    program.refuse(array.used_at, ticked(name) + " is written while it is being copied", "wait for the copy first");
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
  const Type element = scalar_element(array);
  const Value is_read = both(is_wanted, holds(array, index));
  if (is_read.is_constant())
    return function.equals(is_read, 1) ? emit(Op::Load, element, {array.root, index}) : constant(element, 0);
  const Value choice = emit(Op::When, {}, {is_read});
  const Value otherwise = emit(Op::Otherwise, element, {choice, emit(Op::Load, element, {array.root, index})});
  return emit(Op::Chosen, element, {otherwise, constant(element, 0)});
}

Operand Memory::load(const Array& array, Value index) {
  return loaded(array.buffer->element, read_or_zero(array, index, is_live));
}

void Memory::store(const Array& array, Value index, Operand value) {
  require_writable(array);
  static_cast<void>(scalar_element(array));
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
  if (row >= ops.size() || scalar_element(array) != Type::U32 || in.size() != 1 + value_count(ops[row])) {
    require(negate(is_made), "vyre cannot run this atomic");
    return {u32(0)};
  }
  const auto update = [&] { return emit(Op::Atomic, Type::U32, operands, pack(ir::Access{.atomic = ops[row]})); };
  if (function.equals(is_made, 1)) return {update()};
  const Value old = named(emit(Op::Var, Type::U32), "old");
  when(is_made, [&] { assign(old, update()); });
  return {content(old)};
}

void Memory::begin_copy(const Statement& copy, Value offset, Value size) {
  array(copy.name, copy.offset);
  const Copy begun{&copy, named(convert(offset, Type::U64), "offset"), named(convert(size, Type::U64), "size")};
  if (!copies.emplace(copy.tag, begun).second)
    return require(boolean(false), concat("the copy ", ticked(copy.tag), " is begun twice"));
  being_copied_.insert(copy.name);
}

/// Every invocation makes the whole copy. Each element is put together first, so that all of them store the same.
void Memory::await_copy(const Statement& wait) {
  const auto pending = copies.extract(wait.tag);
  if (!pending)
    program.refuse(wait.offset, concat("no copy ", ticked(wait.tag), " was begun in this branch or loop"),
                   "wait where the copy is begun");
  const auto [statement, offset, size] = pending.mapped();
  being_copied_.erase(being_copied_.find(statement->name));
  const Array& from = array(statement->name, statement->offset);
  const Array& to = array(statement->destination, statement->offset);
  if (&from == &to) program.refuse(statement->offset, "a buffer is copied onto itself", "copy to another");
  require_writable(to);
  const auto bytes_of = [&](const Array& array) { return type(array.root).element().size(); };
  const bool loads = statement->kind == Statement::AsyncLoad;
  const Value begin = loads ? u64(0) : offset;
  const Value stop = named(add(begin, size), "stop");
  only_if(is_live, [&] {
    const Value first = apply(Op::Div, begin, bytes_of(to));
    const Value last = divide_up(stop, u64(bytes_of(to)));
    count(first, apply(Op::Min, {last, length(to)}), u64(1), [&](Value element) {
      const Value start = named(scale(element, bytes_of(to)), "start");
      const Value is_partial =
          apply(Op::Or, {apply(Op::Lt, {start, begin}), apply(Op::Gt, {add(start, u64(bytes_of(to))), stop})});
      const Value word = named(variable(to_word(read_or_zero(to, element, is_partial))), "word");
      count(apply(Op::Max, {start, begin}), apply(Op::Min, {add(start, u64(bytes_of(to))), stop}), u64(1),
            [&](Value byte) {
              const Value source = named(apply(loads ? Op::Add : Op::Sub, {byte, offset}), "source");
              const Value holder = to_word(read_or_zero(from, apply(Op::Div, source, bytes_of(from)), boolean(true)));
              const Value moved = apply(Op::Shr, {holder, scale(apply(Op::Rem, source, bytes_of(from)), 8)});
              const Value shift = named(scale(apply(Op::Sub, {byte, start}), 8), "shift");
              const Value change =
                  apply(Op::And, apply(Op::Xor, {moved, apply(Op::Shr, {content(word), shift})}), 0xFF);
              assign(word, apply(Op::Xor, {apply(Op::Shl, {change, shift}), content(word)}));
            });
      emit(Op::Store, {}, {to.root, element, from_word(content(word), scalar_element(to))});
    });
  });
}

void Memory::require_no_copies(std::size_t offset) const {
  if (copies.empty()) return;
  program.refuse(offset, concat("the copy ", ticked(copies.begin()->first), " outlasts this branch or loop"),
                 "wait where the copy is begun");
}

void Memory::finish_copies() {
  for (const auto& [tag, copy] : copies) require(boolean(false), concat("nothing waits for the copy ", ticked(tag)));
}

}  // namespace gyre::vyre
