// Variables that name one of the pipeline's arrays, and can be made to name another.
#include "passes/lower/flatten.hpp"

namespace gyre::passes {

using namespace ir;

void Flattener::declare_name(std::uint32_t at) {
  const Type type = source.code[at].type;
  const std::string& name = source.name_of({at});
  const bool has_any_shape = source.operands(at).empty();
  LocalArray& cells = arrays_[at];
  std::vector<Value> extents(axis_count(type), u64(0));
  Value address = u64(0);
  Value room;
  if (!has_any_shape) {
    const View first = view_of(source.operands(at)[0]);
    std::ranges::transform(axes_of(first), extents.begin(), &Axis::extent);
    address = first.start.root;
    if (grows(at)) room = get(arrays_.at(source.operands(at)[0].id).room_cell);
  } else if (grows(at)) {
    const Memory taken = free_memory(at, u64(0));
    address = taken.address;
    room = taken.room;
  } else if (moves_.needs_cells(at) || !moves_.is_assigned(at)) {
    address = allocate(u64(0), type.element().size(), name);  // The host expects every result to have memory.
  }
  views_[at] = named_view(at, address, extents);
  if (grows(at)) {
    const Memory holder = declare_holder(at, {address, room});
    cells = {.address_cell = holder.address, .room_cell = holder.room};
    if (type.rank() == 0) cells.length_cell = named(variable(extents[0]), "len_" + name);
  } else if (moves_.needs_cells(at)) {
    cells.address_cell = named(variable(address), name);
  }
  for (std::size_t axis = 0; has_any_shape && cells.address_cell && !cells.length_cell && axis < extents.size(); ++axis)
    cells.extent_cells.push_back(named(variable(u64(0)), "extent_" + name));
}

/// It is never whole, since another name may have the same memory.
Flattener::View Flattener::named_view(std::uint32_t name, Value address, std::span<const Value> extents) {
  const Type type = source.code[name].type;
  View view{memory(type.element(), address), extents[0], source.name_of({name}), name};
  if (type.rank() != 0) give_axes(view, dense_axes(type.element(), extents));
  return view;
}

void Flattener::assign_name(std::uint32_t at) {
  const Value name = source.operands(at)[0];
  const View old = view_of(name);
  const View given = view_of(source.operands(at)[1]);
  const LocalArray& cells = arrays_.at(name.id);
  const bool has_any_shape = source.operands(name.id).empty() || cells.length_cell;
  std::vector<Value> extents;
  for (const Axis& axis : axes_of(has_any_shape ? given : old)) extents.push_back(axis.extent);
  const Value alike =
      has_any_shape
          ? boolean(true)
          : require_same_shape(
                "assign", given, "to", old,
                "keep the variable to arrays of one shape, or declare it with none, as in `var a: [u32] = first;`");
  const Value address = select(alike, given.start.root, old.start.root);
  if (cells.room_cell)
    set(cells.room_cell, select(alike, get(arrays_.at(source.operands(at)[1].id).room_cell), get(cells.room_cell)));
  if (cells.length_cell) set(cells.length_cell, given.length);
  if (cells.address_cell) {
    set(cells.address_cell, address);
    for (std::size_t axis = 0; axis < cells.extent_cells.size(); ++axis) set(cells.extent_cells[axis], extents[axis]);
  } else {
    views_[name.id] = named_view(name.id, address, extents);
  }
}

}  // namespace gyre::passes
