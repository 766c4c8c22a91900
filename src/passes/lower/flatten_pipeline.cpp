#include "passes/lower/flatten.hpp"
#include "support/checked.hpp"
#include "support/limits.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::passes {

using namespace ir;

Value Flattener::address_of(const View& view) { return add(view.start.root, view.start.offset); }

/// The memory for an array's declaration. An array that a loop declares again may have passed its memory of the last
/// round to one that lives on. So it has one allocation more than there are such arrays, and takes one that none
/// holds.
Flattener::Memory Flattener::free_memory(std::uint32_t array, Value length) {
  const Type element = source.code[array].type.element();
  constexpr std::uint64_t least_growing_bytes = 1024;
  const Value room = grows(array) ? first_room(length, ceil_div(least_growing_bytes, element.size())) : Value();
  const auto allocation = [&](std::size_t which) -> Memory {
    if (room) {
      const Memory& cells = growing_.at(array)[which];
      begin_growing(array, cells, {}, room);
      return {get(cells.address), get(cells.room)};
    }
    const Value address = allocate(length, element.size(), source.name_of({array}));
    if (moves_.may_be_result(array)) lowered.arrays.back().result_element = element;
    lowered.arrays.back().origin = array;
    return {address};
  };
  const std::size_t spares = moves_.count_outliving(array);
  if (spares == 0) return allocation(0);
  // Swaps earlier in this round may have passed that memory on to any partner.
  std::vector<Value> held;
  for (const std::uint32_t other : moves_.takers_at(array, array)) held.push_back(view_of({other}).start.root);
  Memory chosen = allocation(0);
  for (std::size_t spare = 1; spare <= spares; ++spare) {
    Value is_free = boolean(true);
    for (const Value address : held) is_free = both(is_free, apply(Op::Ne, {chosen.address, address}));
    const Memory next = allocation(spare);
    chosen = {select(is_free, chosen.address, next.address), room ? select(is_free, chosen.room, next.room) : room};
  }
  return chosen;
}

void Flattener::clear(Value address, Value length, Type element) {
  const Type unit = unsigned_type(element.alignment());
  emit(Op::FillMemory, {}, {address, scale(length, dense_stride(element)), constant(unit, 0)});
}

void Flattener::declare_array(std::uint32_t at) {
  const Type element = source.code[at].type.element();
  const bool is_flat = source.code[at].type.rank() == 0;
  const std::string& name = source.name_of({at});
  std::vector<Value> extents = operands(at);
  Value length = u64(1);
  for (Value& extent : extents) {
    // The prologue sees what is wrong with a length, but two negative extents would hide each other.
    if (extents.size() > 1 || grows(at)) as_extent(extent, name);
    length = times(length, extent);
  }
  LocalArray& array = arrays_[at];
  const Memory taken = free_memory(at, length);
  Value address = taken.address;
  if (grows(at)) {
    require_countable(extents, "a shape");
    const Memory cells = declare_holder(at, taken);
    make_room(at, at, cells, length);
    array = {.address_cell = cells.address, .room_cell = cells.room};
    address = get(cells.address);
  }
  if (source.code[at].immediate == 0) clear(address, length, element);
  if (moves_.needs_cells(at) && !grows(at)) array.address_cell = named(variable(address), name);
  if (moves_.may_be_shortened(at) || (grows(at) && is_flat)) array.length_cell = named(variable(length), "len_" + name);
  views_[at] = {memory(element, address), length, name, at, !grows(at)};
  if (!is_flat) give_axes(views_[at], dense_axes(element, extents));
}

/// A launch that gives each element of `target` one value, or the element of another view at the same position.
void Flattener::map_elements(std::string_view name, View target, std::variant<Place, View> from) {
  const std::vector<Axis> axes = axes_of(target);
  list_view(target, true);
  View* const origin = std::get_if<View>(&from);
  Place& value = origin != nullptr ? origin->start : std::get<Place>(from);
  if (origin != nullptr) {
    // Even if it is the target itself, no element changes while it is read.
    list_view(*origin, false);
  } else if (value.kind == Place::Memory) {
    list_value(value, "value");
  }
  std::vector<Value> extents;
  extents.reserve(axes.size());
  for (const Axis& axis : axes) extents.push_back(axis.extent);
  open_domain(Op::Map, extents, 0, name);
  std::vector<Value> indices;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) indices.push_back(emit(Op::Index, Type::U64, {domain}, axis));
  point_at_spans();
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    target.start = step_along(target.start, indices[axis], axes[axis]);
    if (origin != nullptr) value = step_along(value, indices[axis], axes_of(*origin)[axis]);
  }
  copy_place(target.start, value);
  end();
  close_launch();
}

/// Runs `in_one_piece` if `condition` holds, and else `by_element`. A constant condition leaves no branch.
void Flattener::choose_transfer(Value condition, const std::function<void()>& in_one_piece,
                                const std::function<void()>& by_element) {
  if (!condition.is_constant()) return when(condition, in_one_piece, by_element);
  function.equals(condition, 1) ? in_one_piece() : by_element();
}

void Flattener::fill(const View& target, const Place& value) {
  const Type element = target.start.type;
  const auto in_one_piece = [&] {
    const Value scalar = read_scalars(value)[0];
    const Type unit = unsigned_type(element.size());
    const Value count = select(target.start.guard, element_count(target), u64(0));
    emit(Op::FillMemory, {},
         {address_of(target), count, element.is_float() ? bitcast(scalar, unit) : convert(scalar, unit)});
  };
  choose_transfer(element.is_scalar() ? is_contiguous(target) : boolean(false), in_one_piece,
                  [&] { map_elements("fill", target, value); });
}

/// The message is "cannot `action` a `joint` b".
Value Flattener::require_same_shape(std::string_view action, const View& a, std::string_view joint, const View& b,
                                    const std::string& remedy) {
  const std::vector<Axis> of_a = axes_of(a);
  const std::vector<Axis> of_b = axes_of(b);
  Value are_alike = boolean(true);
  for (std::size_t i = 0; i < of_a.size(); ++i) {
    const std::string size = of_a.size() == 1 ? ", of length " : concat(", whose axis ", i, " has extent ");
    const Value agree = apply(Op::Eq, {of_a[i].extent, of_b[i].extent});
    check(agree,
          {concat("cannot ", action, ' ', ticked(a.name), size), concat(", ", joint, ' ', ticked(b.name), size), ""},
          remedy, {of_a[i].extent, of_b[i].extent});
    are_alike = both(are_alike, agree);
  }
  return are_alike;
}

void Flattener::copy_buffer(View to, const View& from) {
  const Value alike = require_same_shape("copy to", to, "from", from,
                                         to.axes.empty() && from.axes.empty()
                                             ? "make the lengths equal, with views such as x[0..n]"
                                             : "make the shapes equal, with views such as x[0..h, 0..w]");
  require_apart(to, from, true);
  const Value is_safe = both(alike, both(to.start.guard, from.start.guard));
  const auto in_one_piece = [&] {
    const Type element = to.start.type;
    const Value units = scale(select(is_safe, element_count(to), u64(0)), dense_stride(element));
    emit(Op::CopyMemory, {}, {address_of(to), address_of(from), units}, element.alignment());
  };
  const Value target_is_contiguous = is_contiguous(to);
  choose_transfer(both(target_is_contiguous, is_contiguous(from)), in_one_piece, [&] {
    View origin = from;
    origin.start.guard = to.start.guard = is_safe;
    map_elements("copy", to, origin);
  });
}

void Flattener::swap(std::uint32_t at) {
  const std::span<const Value> in = source.operands(at);
  const View a = view_of(in[0]);
  const View b = view_of(in[1]);
  // The lengths as declared, since each array must be able to live in the other's memory, unless that can grow.
  const Value alike =
      grows(in[0].id) && a.axes.empty()
          ? boolean(true)
          : require_same_shape("swap", views_[in[0].id], "with", views_[in[1].id], "declare both with the same length");
  const auto take_over = [&](const LocalArray& array, const View& own, const View& other) {
    set(array.address_cell, select(alike, other.start.root, own.start.root));
    if (array.length_cell) set(array.length_cell, select(alike, other.length, own.length));
  };
  const LocalArray& first = arrays_.at(in[0].id);
  const LocalArray& second = arrays_.at(in[1].id);
  take_over(first, a, b);
  take_over(second, b, a);
  if (!first.room_cell) return;
  const std::array rooms{get(first.room_cell), get(second.room_cell)};
  set(first.room_cell, select(alike, rooms[1], rooms[0]));
  set(second.room_cell, select(alike, rooms[0], rooms[1]));
}

void Flattener::truncate_array(std::uint32_t at) {
  const Value array = source.operands(at)[0];
  const View view = view_of(array);
  const Value length = as_index(source.operands(at)[1]);
  check(apply(Op::Le, {length, view.length}),
        {concat("cannot truncate ", ticked(view.name), " to "), " elements, since it has only ", ""},
        "declare it longer", {operand(at, 1), view.length});
  set(arrays_[array.id].length_cell, apply(Op::Min, {length, view.length}));
}

void Flattener::output_results() {
  std::vector<std::pair<std::uint32_t, Value>> first_addresses;
  const auto output_array = [&](std::uint32_t origin) {
    if (queues_.contains(origin) && grows(origin) && !changes_address_[origin])
      first_addresses.emplace_back(lowered.output_slots, queues_.at(origin).first_front);
    output_view(view_of({origin}));
  };
  for (const Value result : source.results) {
    here = source[result].where;
    if (source.type(result).is_data()) {
      if (source.type(result).scalar_count() > limits::passed_scalars) {
        fail(here, concat("this result holds more than ", limits::passed_scalars, " scalars"), "make it an array",
             ErrorKind::Limit);
      }
      for (const Value scalar : read_scalars(place_of(result))) emit(Op::Output, {}, {scalar}, lowered.output_slots++);
      continue;
    }
    output_array(result.id);
  }
  for (const auto& [origin, queue] : queues_) {
    if (origin < source.parameter_count()) output_array(origin);
  }
  for (const auto& [slot, address] : first_addresses)
    emit(Op::Output, {}, {address}, lowered.first_addresses[slot] = lowered.output_slots++);
}

void Flattener::output_view(const View& view) {
  emit(Op::Output, {}, {view.start.root}, lowered.output_slots++);
  emit(Op::Output, {}, {element_count(view)}, lowered.output_slots++);
  for (const Axis& axis : view.axes) emit(Op::Output, {}, {axis.extent}, lowered.output_slots++);
}

}  // namespace gyre::passes
