#include "vyre/copies.hpp"

#include "support/text.hpp"

namespace gyre::vyre {

using ir::Op;
using ir::Value;

void Copies::declare_copies(std::span<const Statement* const> beginnings) {
  for (const Statement* const statement : beginnings) {
    const auto [entry, added] =
        by_tag_[statement->tag].try_emplace({statement->name, statement->destination, statement->kind});
    if (!added) continue;
    Array& from = array(statement->name, statement->offset);
    const Array& to = array(statement->destination, statement->offset);
    if (&from == &to) program.refuse(statement->offset, "Gyre cannot copy a buffer onto itself", "copy to another");
    if (!type(from.root).element().is_scalar() || !type(to.root).element().is_scalar())
      program.refuse(statement->offset, "Gyre cannot copy elements of the types Vec4U32 and Array asynchronously",
                     "declare the buffer as U8 or U32");
    const auto cell = [&](Type type, std::string_view name) { return named(emit(Op::Var, type), name); };
    entry->second = {statement, cell(Type::Bool, "is_copying"), cell(Type::U32, "copy_offset"),
                     cell(Type::U32, "copy_size")};
    from.being_copied.push_back(entry->second.is_pending);
  }
}

Value Copies::any_pending(std::string_view tag) {
  Value any;
  for (const auto& [route, copy] : by_tag_[tag])
    any = any ? apply(Op::Or, {any, content(copy.is_pending)}) : content(copy.is_pending);
  return any ? any : boolean(false);
}

void Copies::begin_copy(const Statement& copy, Value offset, Value size) {
  require(negate(any_pending(copy.tag)), concat("the copy ", ticked(copy.tag), " is begun twice"));
  const Copy& cells = by_tag_[copy.tag].at({copy.name, copy.destination, copy.kind});
  only_if(is_live, [&] {
    assign(cells.is_pending, boolean(true));
    assign(cells.offset, offset);
    assign(cells.size, size);
  });
}

void Copies::await_copy(const Statement& wait) {
  require(any_pending(wait.tag), concat("no copy ", ticked(wait.tag), " was begun"));
  for (const auto& entry : by_tag_[wait.tag]) {
    const Copy& copy = entry.second;
    when(both(is_live, content(copy.is_pending)), [&] {
      assign(copy.is_pending, boolean(false));
      move_bytes(copy);
    });
  }
}

/// Every invocation makes the whole copy. Each element is put together first, so that all of them store the same.
void Copies::move_bytes(const Copy& copy) {
  const Array& from = array(copy.statement->name, copy.statement->offset);
  const Array& to = array(copy.statement->destination, copy.statement->offset);
  require_writable(to);
  const auto element_bytes = [&](const Array& array) { return type(array.root).element().size(); };
  const bool loads = copy.statement->kind == Statement::AsyncLoad;
  const Value offset = named(convert(content(copy.offset), Type::U64), "offset");
  const Value begin = loads ? u64(0) : offset;
  const Value stop = named(add(begin, convert(content(copy.size), Type::U64)), "stop");
  const Value first = apply(Op::Div, begin, element_bytes(to));
  const Value last = divide_up(stop, u64(element_bytes(to)));
  count(first, apply(Op::Min, {last, length(to)}), u64(1), [&](Value element) {
    const Value start = named(scale(element, element_bytes(to)), "start");
    const Value is_partial =
        apply(Op::Or, {apply(Op::Lt, {start, begin}), apply(Op::Gt, {add(start, u64(element_bytes(to))), stop})});
    const Value word = named(variable(to_word(read_or_zero(to, element, is_partial))), "word");
    count(apply(Op::Max, {start, begin}), apply(Op::Min, {add(start, u64(element_bytes(to))), stop}), u64(1),
          [&](Value byte) {
            const Value source = named(apply(loads ? Op::Add : Op::Sub, {byte, offset}), "source");
            const Value holder =
                to_word(read_or_zero(from, apply(Op::Div, source, element_bytes(from)), boolean(true)));
            const Value moved = apply(Op::Shr, {holder, scale(apply(Op::Rem, source, element_bytes(from)), 8)});
            const Value shift = named(scale(apply(Op::Sub, {byte, start}), 8), "shift");
            const Value change = apply(Op::And, apply(Op::Xor, {moved, apply(Op::Shr, {content(word), shift})}), 0xFF);
            assign(word, apply(Op::Xor, {apply(Op::Shl, {change, shift}), content(word)}));
          });
    emit(Op::Store, {}, {to.root, element, from_word(content(word), type(to.root).element())});
  });
}

void Copies::require_no_copies() {
  for (const auto& [tag, routes] : by_tag_)
    require(negate(any_pending(tag)), concat("nothing waits for the copy ", ticked(tag)));
}

}  // namespace gyre::vyre
