// A kernel's call becomes one launch: a Map or a Groups whose operands are its extents and a Span for each view that
// it may touch. Within it, a Pointer gives a Span's address.
#include "passes/lower/flatten.hpp"
#include "support/text.hpp"

namespace gyre::passes {

using namespace ir;

/// Gives how the kernel touches each of its buffers.
std::vector<Touch> Flattener::require_arguments_apart(std::uint32_t region) {
  std::vector<Touch> touches = find_touches(source, regions_, region, binds_);
  const bool is_entry = lowered.source->kind == FunctionKind::Kernel;
  const auto is_mutable = [&](std::size_t i) { return source.code[binds_[i]].type.is_mutable(); };
  for (std::size_t i = 0; i < binds_.size(); ++i) {
    here = source.code[binds_[i]].where;
    if (is_entry && touches[i].is_own_index_only) lowered.touched_once.push_back(views_[binds_[i]].origin);
    for (std::size_t j = i + 1; j < binds_.size(); ++j) {
      if (!is_mutable(i) && !is_mutable(j)) continue;
      const View& a = views_[binds_[i]];
      const View& b = views_[binds_[j]];
      const bool may_be_same = a.start.type.size() == b.start.type.size() && may_share_range(touches[i], touches[j]);
      if (may_be_same && is_entry) lowered.in_place.emplace_back(a.origin, b.origin);
      require_apart(a, b, may_be_same);
    }
  }
  return touches;
}

/// The product of the extents must fit 64 bits. With an empty axis it is 0, however large the others are.
Value Flattener::require_countable(std::span<const Value> extents, std::string_view what) {
  Value product = extents[0];
  Value is_countable = boolean(true);
  for (std::size_t axis = 1; axis < extents.size(); ++axis) {
    Value fits = apply(Op::Eq, apply(Op::MulHigh, {product, extents[axis]}), 0);
    for (const Value later : extents.subspan(axis + 1)) fits = apply(Op::Or, {fits, apply(Op::Eq, later, 0)});
    check(fits, {concat(what, " of "), " by ", " overflows 64 bits"}, "check its sizes", {product, extents[axis]});
    is_countable = both(is_countable, fits);
    product = apply(Op::Mul, {product, extents[axis]});
  }
  return is_countable;
}

/// How many points an axis of a domain has.
Value Flattener::axis_length(Value old) {
  if (!source.is(old, Op::Range)) return mapped(old);
  const Value begin = operand(old.id, 0);
  const Value stop = operand(old.id, 1);
  // For `0..n` that is `n` itself, by which `simplify` can tell that the index is below it.
  const bool is_natural = type(stop).is_unsigned() || source.is(source.operand(old, 1), Op::Extent);
  if (function.equals(begin, 0) && is_natural) return convert(stop, Type::U64);
  return trip_count(begin, stop, constant(type(stop), 1));
}

void Flattener::list_view(View& view, bool at_own_index) {
  const View bounds = bounds_of(view);
  const Value address = address_of(bounds);
  view.start.offset = view.axes.empty() ? u64(0) : apply(Op::Sub, {view.start.offset, bounds.start.offset});
  const Footprint footprint{.element_bytes = static_cast<std::uint32_t>(view.start.type.size()),
                            .at_own_index = at_own_index};
  list_span(view.start.root, address, bounds.length, footprint, view.name);
}

/// Lists a view for the launch that is about to open, within which `root` will be its address.
void Flattener::list_span(Value& root, Value address, Value length, Footprint footprint, const std::string& name) {
  root = named(emit(Op::Span, Type::U64, {address, length}, pack(footprint)), name);
  listed_roots_.push_back(&root);
}

/// A value that is too large for registers, or is indexed at run time, is in the pipeline's own memory.
void Flattener::list_values_in_memory(std::uint32_t region) {
  if (places_.empty()) return;
  for (std::uint32_t at = region + 1; at < regions_.end(region); ++at) {
    if (is_pure(source.ops[at])) continue;
    for (const Value value : source.operands(at)) {
      const auto found = value.id < region ? places_.find(value.id) : places_.end();
      if (found == places_.end() || found->second.kind != Place::Memory || !outer_places_.insert(*found).second)
        continue;
      list_value(found->second, source.name_of(value));
    }
  }
}

void Flattener::list_value(Place& place, const std::string& name) {
  const Footprint footprint{.element_bytes = static_cast<std::uint32_t>(place.type.size())};
  list_span(place.root, add(place.root, place.offset), u64(1), footprint, name);
  place.offset = u64(0);
}

/// Opens a launch over the views that have been listed.
void Flattener::open_domain(Op op, std::vector<Value> extents, std::uint64_t lanes, std::string_view name) {
  for (const Value* root : listed_roots_) extents.push_back(*root);
  domain = named(emit(op, {}, extents, lanes), name);
  private_bytes = shared_bytes_ = 0;
}

/// Comes after the domain's Index instructions.
void Flattener::point_at_spans() {
  for (Value* root : std::exchange(listed_roots_, {})) {
    const std::string name = function.name_of(*root);
    *root = named(emit(Op::Pointer, Type::U64, {*root}), name);
  }
}

/// Gives the last of the Index instructions that follow the domain.
std::uint32_t Flattener::open_launch(std::uint32_t at) {
  const Inst& region = source.code[at];
  owner_ = "kernel " + ticked(source.name_of({at}));
  for (const std::uint32_t bind : binds_) follow_moves(views_[bind]);
  const std::vector<Touch> touches = require_arguments_apart(at);
  here = region.where;
  std::vector<Value> extents;
  for (const Value axis : source.operands(at)) extents.push_back(axis_length(axis));
  require_countable(extents, "a domain");
  open_attempts(at, touches);
  for (const std::vector<std::uint32_t>* binds : {&binds_, &queue_binds_}) {
    for (const std::uint32_t bind : *binds) views_[bind] = view_of({bind});
  }
  open_tallies(at);
  for (std::size_t i = 0; i < binds_.size(); ++i) list_view(views_[binds_[i]], touches[i].is_own_index_only);
  binds_.clear();
  list_queue_spans();
  list_values_in_memory(at);

  open_domain(region.op, extents, region.immediate, source.name_of({at}));
  replace(at, domain);
  const std::uint32_t domain_at = at;
  while (source.ops[at + 1] == Op::Index) {
    const Inst& index = source.code[++at];
    const Type type = index.immediate < extents.size() ? Type(Type::U64) : index.type;
    replace(at, named(emit(Op::Index, type, {domain}, index.immediate), source.name_of({at})));
  }
  point_at_spans();
  if (partials_.empty()) count_from_starts(domain_at);
  return at;
}

/// A flat domain counts from 0. An iteration's code, and so this, begins after any Merge.
void Flattener::count_from_starts(std::uint32_t region) {
  const std::span<const Value> axes = source.operands(region);
  for (std::uint32_t index = region + 1; source.ops[index] == Op::Index; ++index) {
    const std::uint64_t axis = source.code[index].immediate;
    if (axis >= axes.size() || !source.is(axes[axis], Op::Range)) continue;
    const Value counted = convert(mapped({index}), source.code[index].type);
    replace(index, named(add(counted, operand(axes[axis].id, 0)), source.name_of({index})));
  }
}

/// Notes in each Span what the launch that has just ended does with it.
void Flattener::close_launch() {
  for (const auto& [value, place] : std::exchange(outer_places_, {})) places_[value] = place;
  for (std::uint32_t at = std::exchange(domain, {}).id; at < function.size(); ++at) {
    if (!is_access(function.ops[at]) || !function.is(function.operands(at)[0], Op::Pointer)) continue;
    Inst& span = function.code[function.operand(function.operands(at)[0], 0).id];
    Footprint footprint = span.footprint();
    footprint.is_read = footprint.is_read || reads_memory(function.code[at]);
    footprint.is_written = footprint.is_written || writes_memory(function.code[at]);
    span.immediate = pack(footprint);
  }
}

}  // namespace gyre::passes
