// Views with a shape: each axis has an extent and a stride. A flat view stands for one of a single axis.
#include <algorithm>
#include <ranges>

#include "passes/lower/flatten.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace gyre::passes {

using namespace ir;

std::vector<Flattener::Axis> Flattener::axes_of(const View& view) {
  if (!view.axes.empty()) return view.axes;
  return {{view.length, u64(dense_stride(view.start.type))}};
}

void Flattener::give_axes(View& view, std::vector<Axis> axes) {
  view.axes = std::move(axes);
  view.length = view.axes[0].extent;
  view.box = {address_of(view), {}};
  for (std::size_t i = 0; i < view.axes.size(); ++i) {
    view.axes[i].number = view.axes[i].side = i;
    view.box.sides.push_back({view.axes[i].stride, u64(0), view.axes[i].extent});
  }
}

std::vector<Flattener::Axis> Flattener::dense_axes(Type element, std::span<const Value> extents) {
  std::vector<Axis> axes(extents.size());
  Value stride = u64(dense_stride(element));
  for (std::size_t i = extents.size(); i-- > 0;) {
    axes[i] = {extents[i], stride};
    if (i > 0) stride = times(extents[i], stride);
  }
  return axes;
}

Value Flattener::element_count(const View& view) {
  Value count = u64(1);
  for (const Axis& axis : axes_of(view)) count = times(count, axis.extent);
  return count;
}

/// The stride of an axis says nothing unless the view has elements along it to step between.
Value Flattener::is_contiguous(const View& view) {
  Value has_no_gaps = boolean(true);
  Value is_empty = boolean(false);
  Value wanted = u64(dense_stride(view.start.type));
  for (const Axis& axis : view.axes | std::views::reverse) {
    if (axis.stride != wanted) {
      const Value fits = apply(Op::Eq, {axis.stride, wanted});
      has_no_gaps = both(has_no_gaps, either(fits, apply(Op::Eq, axis.extent, 1)));
    }
    is_empty = either(is_empty, apply(Op::Eq, axis.extent, 0));
    wanted = times(axis.extent, wanted);
  }
  return either(has_no_gaps, is_empty);
}

Flattener::View Flattener::bounds_of(const View& view) {
  if (view.axes.empty()) return view;
  Value behind = u64(0);
  Value reach = u64(0);
  for (const Axis& axis : view.axes) {
    const Value distance = times(apply(Op::Sub, apply(Op::Max, axis.extent, 1), 1), axis.stride);
    const Value runs_back = apply(Op::Lt, convert(axis.stride, Type::I64), 0);
    const Value back = apply(Op::Neg, {distance});
    behind = add(behind, select(runs_back, back, u64(0)));
    reach = add(reach, select(runs_back, back, distance));
  }
  const Type element = view.start.type;
  View bounds{view.start, add(divide_up(reach, u64(dense_stride(element))), u64(1)), view.name, view.origin};
  bounds.start.offset = apply(Op::Sub, {view.start.offset, scale(behind, element.alignment())});
  return bounds;
}

Place Flattener::step_along(Place place, Value index, const Axis& axis) {
  const std::size_t unit = place.type.alignment();
  const std::optional<std::uint64_t> known = bits(axis.stride);
  const std::uint64_t bytes = known ? *known * unit : unit;
  place.offset = add(place.offset, scale(known ? index : times(index, axis.stride), bytes));
  place.alignment = static_cast<std::uint8_t>(alignment_of(bytes, place.alignment));
  return place;
}

std::string Flattener::describe(const View& view, const Axis& axis) {
  if (view.axes.size() <= 1 && axis.number == 0) return display_name(view.name) + ", whose length is ";
  return concat("axis ", axis.number, " of ", display_name(view.name), ", whose extent is ");
}

Place Flattener::index_axis(const Place& from, const View& view, const Axis& axis, Value old_index) {
  const Value index = as_index(old_index);
  const Value in_range = apply(Op::Lt, {index, axis.extent});
  const bool is_only_too_high = view.axes.empty() && !type(mapped(old_index)).is_signed();
  check(in_range, {"index ", " is out of range for " + describe(view, axis), ""},
        is_only_too_high ? "keep the index below the length, or pass more elements"
                         : "keep the index from 0 to below the extent",
        {mapped(old_index), axis.extent});
  Place found = step_along(from, index, axis);
  found.guard = both(found.guard, in_range);
  return found;
}

Value Flattener::as_extent(Value value, const std::string& name) {
  const Value extent = convert(value, Type::U64);
  const Value is_natural = apply(Op::Ge, convert(extent, Type::I64), 0);
  check(is_natural, {concat("an extent of ", display_name(name), " comes to "), ""},
        "check the values that it is computed from", {convert(extent, Type::I64)}, ErrorKind::Argument);
  return select(is_natural, extent, u64(0));
}

/// What follows may use the extents that were asked for. So two arrays that are declared alike share theirs, and one
/// check of an index serves for both.
void Flattener::conform(std::uint32_t at) {
  const std::span<const Value> in = source.operands(at);
  View view = view_of(in[0]);
  std::vector<Axis> axes = axes_of(view);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Value wanted = as_index(in[i + 1]);
    const bool is_extent = source.is(in[i + 1], Op::Extent);
    if (is_extent && source.operand(in[i + 1], 0) == in[0] && source[in[i + 1]].immediate == i) continue;
    const std::string& extent_name = source.name_of(in[i + 1]);
    const Value agrees = apply(Op::Eq, {axes[i].extent, wanted});
    check(agrees,
          {concat(ticked(source.name_of({at})), " has an extent of "),
           concat(" on axis ", i, ", where ", extent_name.empty() ? "it must have " : ticked(extent_name) + " is "),
           is_extent ? concat(", as on axis ", source[in[i + 1]].immediate, " of ",
                              display_name(view_of(source.operand(in[i + 1], 0)).name))
                     : ""},
          "pass arrays of the shapes that are declared", {axes[i].extent, mapped(in[i + 1])}, ErrorKind::Argument);
    axes[i].extent = wanted;
    view.start.guard = both(view.start.guard, agrees);
  }
  // Any other buffer lives on after the call that this is part of.
  if (!source.is(in[0], Op::Bind)) return;
  view.length = axes[0].extent;
  if (!view.axes.empty()) view.axes = std::move(axes);
  keep_view(in[0].id, std::move(view));
}

Flattener::View Flattener::slice(View view, std::uint32_t at) {
  const std::span<const Value> in = source.operands(at);
  const std::size_t which = source.code[at].immediate;
  const Axis axis = axes_of(view)[which];
  const Value begin = as_index(in[1]);
  const Value stop = in.size() > 2 ? as_index(in[2]) : axis.extent;
  const Value ends_inside = in.size() > 2 ? apply(Op::Le, {stop, axis.extent}) : boolean(true);
  const Value is_ordered = apply(Op::Le, {begin, stop});
  const Value shown_stop = in.size() > 2 ? mapped(in[2]) : stop;
  check(ends_inside, {"a view that ends at ", " is out of range for " + describe(view, axis), ""},
        "end the view at the length or before", {shown_stop, axis.extent});
  check(is_ordered, {concat("a view of ", display_name(view.name), " starts at "), ", after its end at ", ""},
        "start the view at its end or before", {mapped(in[1]), shown_stop});
  view.start = step_along(view.start, begin, axis);
  const Value is_valid = both(ends_inside, is_ordered);
  const Value extent = at_most(select(is_valid, apply(Op::Sub, {stop, begin}), u64(0)), axis.extent);
  if (which == 0) view.length = extent;
  if (view.axes.empty()) return view;
  view.axes[which].extent = extent;
  Box::Side& side = view.box.sides[axis.side];
  side.begin = add(side.begin, begin);
  side.end = add(side.begin, extent);
  return view;
}

Flattener::View Flattener::pick(View view, std::uint32_t at) {
  const auto axis = view.axes.begin() + static_cast<std::ptrdiff_t>(source.code[at].immediate);
  view.start = index_axis(view.start, view, *axis, source.operands(at)[1]);
  Box::Side& side = view.box.sides[axis->side];
  side.begin = add(side.begin, as_index(source.operands(at)[1]));
  side.end = add(side.begin, u64(1));
  view.axes.erase(axis);
  view.length = view.axes[0].extent;
  return view;
}

Flattener::View Flattener::flat(View view) {
  const Value is_flat = is_contiguous(view);
  check(is_flat, {concat("the elements of ", display_name(view.name), " are not contiguous, so it has no flat view")},
        "copy it to an array of its shape first, or take one row at a time");
  const Value is_usable = both(view.start.guard, is_flat);
  view.length = select(is_usable, element_count(view), u64(0));
  view.start.guard = boolean(true);
  view.axes.clear();
  return view;
}

Flattener::View Flattener::reshape(View view, std::uint32_t at) {
  std::vector<Value> extents;
  for (const Value old : source.operands(at).subspan(1)) extents.push_back(as_extent(mapped(old), view.name));
  const Value is_countable = require_countable(extents, "a shape");
  const Value length = view.length;
  give_axes(view, dense_axes(view.start.type, extents));
  const Value count = element_count(view);
  const Value agrees = apply(Op::Eq, {count, length});
  check(agrees, {"a shape of ", concat(" elements does not fit ", display_name(view.name), ", which has "), ""},
        "give extents whose product is its length", {count, length});
  view.start.guard = both(view.start.guard, both(is_countable, agrees));
  return view;
}

Flattener::View Flattener::borrow(std::uint32_t at) {
  const std::span<const Value> in = source.operands(at);
  if (source.type(in[0]).is_queue()) return view_of(in[0]);
  const Place array = addressable(locate(in));
  View view{member(array, 0), select(array.guard, u64(array.type.count()), u64(0)), source.name_of(in[0]), in[0].id};
  if (source.type(in[0]).is_buffer()) view.origin = views_.at(in[0].id).origin;
  view.start.offset = add(view.start.offset, u64(view.start.displacement));
  view.start.alignment = static_cast<std::uint8_t>(alignment_of(view.start.displacement, view.start.alignment));
  view.start.displacement = 0;
  view.start.guard = boolean(true);
  return view;
}

void Flattener::take_view(std::uint32_t at) {
  const Op op = source.ops[at];
  View view = op == Op::Borrow ? borrow(at) : view_of(source.operands(at)[0]);
  if (op == Op::View || op == Op::Slice) view = slice(std::move(view), at);
  if (op == Op::Pick) view = pick(std::move(view), at);
  if (op == Op::Flat) view = flat(std::move(view));
  if (op == Op::Reshape) view = reshape(std::move(view), at);
  if (op == Op::Transpose && !view.axes.empty()) {
    std::ranges::reverse(view.axes);
    view.length = view.axes[0].extent;
  }
  view.is_whole = false;
  // A fault in a view that has a name of its own counts that view's axes.
  if (const std::string& name = source.name_of({at}); !name.empty()) rename(view, name);
  keep_view(at, std::move(view));
}

void Flattener::rename(View& view, const std::string& name) {
  view.name = name;
  for (std::size_t i = 0; i < view.axes.size(); ++i) view.axes[i].number = i;
}

}  // namespace gyre::passes
