// A pipeline's variables and results that name arrays, and can be assigned.
#include <algorithm>

#include "ir/typing.hpp"
#include "lang/body.hpp"

namespace gyre::lang {

using ir::Op;

/// Whether it is `[T]`, or has only `_` for its extents.
bool Body::has_open_extents(const Expr& type) const {
  const auto is_open = [&](const Expr* extent) { return extent->text == "_" && is_new_name(*extent); };
  return (type.kind == Expr::List && type.items.size() == 1) ||
         (type.kind == Expr::Repeat && std::ranges::all_of(Exprs(type.items).subspan(1), is_open));
}

ir::Value Body::declare_array_name(Name name, const Expr& type) {
  const Type element = data_type(*type.items[0]);
  const std::size_t rank = type.items.size() > 2 ? type.items.size() - 1 : 0;
  const Type held = located(type.where, [&] { return ir::with_rank(Type::buffer(element, true), rank); });
  ir_.here = name.where;
  return ir_.emit(Op::ArrayName, held);
}

void Body::assign_array(Value name, const Expr& given, ir::Location where) {
  const Type type = ir_.type(name);
  Value array = lower_as_buffer(given, Type::shaped(type.element(), false, ir::axis_count(type)));
  ir_.here = where;
  if (!ir::is_own_array(ir_.function, array)) {
    std::vector<Value> extents;
    extents.reserve(ir::axis_count(type));
    for (std::size_t axis = 0; axis < ir::axis_count(type); ++axis)
      extents.push_back(ir_.convert(ir_.emit(Op::Extent, Type::I64, {array}, axis), Type::U64));
    const Value copy = ir_.named(ir_.emit(Op::ArrayVar, type, extents, 1), "copy_for_" + ir_.function.name_of(name));
    ir_.emit(Op::Copy, {}, {copy, array});
    array = copy;
  }
  ir_.emit(Op::Assign, {}, {name, array});
}

}  // namespace gyre::lang
