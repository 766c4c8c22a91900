// The check that two views of a pipeline share no memory. The entry's own arguments are compared at submit.
#include "passes/lower/flatten.hpp"
#include "support/text.hpp"

namespace gyre::passes {

using namespace ir;

Value Flattener::have_disjoint_bounds(const View& a, const View& b) {
  std::array<Value, 2> begins;
  std::array<Value, 2> ends;
  for (const std::size_t i : {0, 1}) {
    const View& view = i == 0 ? a : b;
    const View bounds = bounds_of(view);
    const Value length =
        view.axes.empty() ? view.length : select(apply(Op::Eq, element_count(view), 0), u64(0), bounds.length);
    begins[i] = address_of(bounds);
    ends[i] = add(begins[i], scale(length, view.start.type.size()));
  }
  return apply(Op::Le, {apply(Op::Min, {ends[0], ends[1]}), apply(Op::Max, {begins[0], begins[1]})});
}

/// An array that can be written has each element at an address of its own, so its boxes share memory only if they meet.
Value Flattener::have_disjoint_boxes(const View& a, const View& b) {
  if (a.box.sides.empty() || a.box.sides.size() != b.box.sides.size() || a.start.type != b.start.type)
    return boolean(false);
  Value are_of_one_array = apply(Op::Eq, {a.box.address, b.box.address});
  Value miss = boolean(false);
  for (std::size_t i = 0; i < a.box.sides.size(); ++i) {
    const Box::Side& x = a.box.sides[i];
    const Box::Side& y = b.box.sides[i];
    are_of_one_array = both(are_of_one_array, apply(Op::Eq, {x.stride, y.stride}));
    miss = either(miss, apply(Op::Le, {apply(Op::Min, {x.end, y.end}), apply(Op::Max, {x.begin, y.begin})}));
  }
  return both(are_of_one_array, miss);
}

Value Flattener::are_same(const View& a, const View& b) {
  const std::vector<Axis> of_a = axes_of(a);
  const std::vector<Axis> of_b = axes_of(b);
  if (of_a.size() != of_b.size()) return boolean(false);
  Value same = apply(Op::Eq, {address_of(a), address_of(b)});
  for (std::size_t i = 0; i < of_a.size(); ++i) {
    same = both(same, apply(Op::Eq, {of_a[i].extent, of_b[i].extent}));
    same = both(same, apply(Op::Eq, {of_a[i].stride, of_b[i].stride}));
  }
  return same;
}

void Flattener::require_apart(const View& a, const View& b, bool may_be_same) {
  const auto may_move = [&](const View& view) {
    return view.origin < changes_address_.size() && changes_address_[view.origin];
  };
  if (a.origin != b.origin && (!may_move(a) || !may_move(b) || (a.is_whole && b.is_whole))) return;
  Value allowed = have_disjoint_bounds(a, b);
  allowed = either(allowed, have_disjoint_boxes(a, b));
  if (may_be_same) allowed = either(allowed, are_same(a, b));
  check(allowed, {concat(ticked(a.name), " and ", ticked(b.name), " overlap, and one of them is written")},
        "pass separate buffers or disjoint views");
}

}  // namespace gyre::passes
