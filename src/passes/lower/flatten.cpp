#include "passes/lower/flatten.hpp"

#include "passes/lower/passes.hpp"
#include "support/checked.hpp"
#include "support/limits.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::passes {
namespace {

using namespace ir;

std::string entry_owner(const Function& entry) {
  return concat(entry.kind == FunctionKind::Kernel ? "kernel " : "pipeline ", ticked(entry.name));
}

/// Adds how an aggregate prints to a site whose last text is still open.
void describe_printed(Type type, Site& site) {
  if (type.is_scalar()) {
    site.types.push_back(type);
    site.texts.emplace_back();
    return;
  }
  const bool is_struct = type.kind() == Type::Struct;
  site.texts.back() += is_struct ? type.name() + " { " : "[";
  for (std::size_t i = 0; i < (is_struct ? type.fields().size() : type.count()); ++i) {
    append(site.texts.back(), i == 0 ? "" : ", ", is_struct ? type.fields()[i].name + ": " : "");
    describe_printed(is_struct ? type.fields()[i].type : type.element(), site);
  }
  site.texts.back() += is_struct ? " }" : "]";
}

}  // namespace

Flattener::Flattener(const Function& inlined, const Lowering& lowering, LoweredEntry& lowered,
                     std::set<std::uint32_t>& unbounded)
    : Places(inlined, lowered),
      regions_(inlined),
      unbounded_(unbounded),
      moves_(inlined, regions_, unbounded),
      pushers_(inlined, regions_, !lowering.is_for_capture),
      may_pause_(!lowering.is_for_capture),
      needs_memory_(inlined.size()),
      changes_address_(inlined.size()),
      owner_(entry_owner(*lowered.source)) {
  function.level = Level::Flat;
}

std::string Flattener::display_name(const std::string& name) { return name.empty() ? "an array" : ticked(name); }

Function Flattener::run() {
  survey();
  parameters();
  for (std::uint32_t at = source.parameter_count(); at < source.size(); ++at) {
    here = source.code[at].where;
    if (is_domain(source.code[at].op)) {
      at = open_launch(at);
      continue;
    }
    instruction(at);
    if (source.ops[at] != Op::End) continue;
    const std::uint32_t region = regions_.parent(at);
    if (source.ops[region] == Op::Merge && source.ops[regions_.parent(region)] == Op::Map)
      count_from_starts(regions_.parent(region));
    if (is_domain(source.ops[region])) {
      close_launch();
      close_tallies(region);
      owner_ = entry_owner(*lowered.source);
    }
  }
  output_results();
  return reserve_arrays(finish(), lengths_, lowered, unbounded_);
}

void Flattener::survey() {
  for (std::uint32_t at = 0; at < source.size(); ++at) {
    if (is_pure(source.ops[at])) continue;
    const Inst& inst = source.code[at];
    const std::span<const Value> in = source.operands(at);
    if (inst.type.is_aggregate() && inst.type.scalar_count() > most_registers) needs_memory_[at] = true;
    if (inst.op == Op::ArrayVar || inst.op == Op::ArrayName) changes_address_[at] = moves_.has_partners(at);
    if (inst.op == Op::Take) changes_address_[queue_origin(source, in[0])] = true;
    if (inst.type.is_queue() && inst.op != Op::Bind)
      queues_[at] = {inst.type.element(), source.name_of({at}), lowered.queues++};
    if ((inst.op != Op::Load && inst.op != Op::Store && inst.op != Op::Borrow) || in[0].is_constant()) continue;
    const std::span<const Value> steps = source.place(at);
    bool is_static = inst.op != Op::Borrow;
    for (std::size_t i = 1; i < steps.size(); ++i) {
      const Type holder = source.place_type(steps.first(i));
      is_static = is_static && steps[i].is_constant() &&
                  (holder.kind() == Type::Struct || function.constant(as_index(steps[i])).bits < holder.count());
    }
    if (!is_static) needs_memory_[in[0].id] = true;
  }
}

void Flattener::parameters() {
  const bool any_grows = !unbounded_.empty() || !pushers_.growing_queues.empty() || moves_.any_grows();
  const ParameterLayout& layout = lowered.parameters = {source, lowered.queues, lowered.limits_iterations, any_grows};
  struct Declared {
    Type type = Type::U64;
    std::string name{};
  };
  std::vector<Declared> all(layout.count);
  for (std::uint32_t at = 0; at < source.parameter_count(); ++at) {
    const std::string& name = source.name_of({at});
    auto next = all.begin() + layout.first_scalar[at];
    if (source.code[at].type.is_data()) {
      for_each_scalar(source.code[at].type, 0, [&](Type scalar, std::size_t) { *next++ = {scalar, name}; });
    } else {
      next[0].name = name;
      const std::size_t rank = source.code[at].type.rank();
      if (rank == 0) next[1].name = "len_" + name;
      for (std::size_t axis = 0; axis < rank; ++axis) {
        (++next)->name = concat("extent_", axis, '_', name);
        (++next)->name = concat("stride_", axis, '_', name);
      }
    }
  }
  for (const auto& [origin, queue] : queues_) all[layout.first_capacity + queue.number].name = "least_" + queue.name;
  if (layout.iteration_limit) all[(iteration_limit_ = {*layout.iteration_limit}).id].name = "iteration_limit";
  all[(tables = {layout.tables}).id].name = "tables";
  if (layout.request) all[*layout.request].name = "request";
  for (const Declared& one : all) parameter(one.type, one.name);
  if (any_grows) declare_growing_memory();

  for (std::uint32_t at = 0; at < source.parameter_count(); ++at) {
    const Type type = source.code[at].type;
    std::uint32_t next = layout.first_scalar[at];
    here = source.code[at].where;
    if (type.is_data()) {
      std::vector<Value> scalars(type.scalar_count());
      for (Value& scalar : scalars) scalar = {next++};
      define(at, values(type, scalars));
      continue;
    }
    Place start = memory(type.element(), {next});
    start.alignment = static_cast<std::uint8_t>(type.element().alignment());
    views_[at] = {start, {next + 1}, source.name_of({at}), at};
    if (type.is_queue()) fill_queue_parameter(at);
    std::vector<Axis> axes(type.rank());
    for (Axis& axis : axes) {
      axis.extent = {++next};
      axis.stride = {++next};
      lowered.strides.emplace_back(next, dense_stride(type.element()));
    }
    if (!axes.empty()) give_axes(views_[at], std::move(axes));
  }
}

/// `shown` are the source's own values, so that a negative index is reported as negative.
void Flattener::check(Value holds, std::vector<std::string> texts, std::string remedy,
                      std::initializer_list<Value> shown, ErrorKind kind) {
  if (function.equals(holds, 1)) return;
  Site site{here, owner_, std::move(texts), {}, std::move(remedy), kind};
  std::vector<Value> operands{holds};
  for (const Value value : shown) {
    site.types.emplace_back(type(value).is_signed() ? Type::I64 : Type::U64);
    operands.push_back(convert(value, Type::U64));
  }
  operands.resize(3, u64(0));
  emit(Op::Check, {}, operands, lowered.add_site(std::move(site)));
}

Value Flattener::as_index(Value old) { return convert(mapped(old), Type::U64); }

Value Flattener::at_most(Value length, Value ceiling) {
  if (!domain && !length.is_constant() && length != ceiling) lengths_.ceilings.emplace(length.id, ceiling);
  return length;
}

Flattener::View Flattener::view_of(Value old) {
  if (queues_.contains(old.id)) return waiting_items(old.id);
  View view = views_.at(old.id);
  follow_moves(view);
  view.root_cell = {};
  if (const auto array = arrays_.find(old.id); array != arrays_.end()) {
    std::vector<Value> extents;
    for (const Value cell : array->second.extent_cells) extents.push_back(get(cell));
    if (!extents.empty()) return named_view(old.id, get(array->second.address_cell), extents);
    if (array->second.address_cell) view.start.root = view.box.address = get(array->second.address_cell);
    if (const Value cell = array->second.length_cell)
      view.length = grows(old.id) ? get(cell) : at_most(get(cell), view.length);
  }
  return view;
}

Place Flattener::place_of(Value old) {
  const Type type = source.type(old);
  if (const auto known = places_.find(old.id); known != places_.end()) return known->second;
  if (type.is_scalar()) return values(type, {mapped(old)});
  return {.kind = Place::Constant, .type = type, .root = old};
}

Place Flattener::locate(std::span<const Value> steps) {
  Place place;
  std::string name = source.name_of(steps[0]);
  if (source.type(steps[0]).is_buffer()) {
    const View view = view_of(steps[0]);
    name = view.name;
    place = view.start;
    steps = steps.subspan(1);
    for (const Axis& axis : axes_of(view)) {
      place = index_axis(place, view, axis, steps[0]);
      steps = steps.subspan(1);
    }
  } else {
    place = place_of(steps[0]);
    steps = steps.subspan(1);
  }
  for (const Value step : steps) {
    const std::uint64_t known = step.is_constant() ? function.constant(as_index(step)).bits : ~0ULL;
    const Type holder = place.type;
    if (holder.kind() == Type::Struct) append(name, '.', holder.fields()[known].name);
    if (holder.kind() == Type::Struct || known < holder.count()) {
      place = member(place, known);
    } else {
      const View array{member(addressable(place), 0), u64(holder.count()), name};
      place = index_axis(array.start, array, axes_of(array)[0], step);
    }
  }
  return place;
}

/// The place of `load<T>(x, i)` or `store(x, i, v)`.
Place Flattener::locate_bytes(std::uint32_t at, Type type) {
  const View view = view_of(source.operands(at)[0]);
  const Value index = as_index(source.operands(at)[1]);
  const std::uint64_t elements = ceil_div(type.size(), view.start.type.size());
  // The last index that fits is length - elements, so one past it is this, or 0 if none fits.
  const Value limit = apply(Op::Sub, apply(Op::Max, view.length, elements - 1), elements - 1);
  const Value fits = apply(Op::Lt, {index, limit});
  check(fits,
        {concat("a ", type, " at index "),
         concat(" is out of range for ", display_name(view.name), ", whose length is "), ""},
        concat("it takes ", counted(elements, "element"), ": stop that far from the end"),
        {operand(at, 1), view.length});
  Place place = advance(view.start, index, view.start.type);
  place.type = type;
  place.guard = both(place.guard, fits);
  return place;
}

/// Gives an immutable value the content of `from` as it is now.
void Flattener::define(std::uint32_t at, const Place& from) {
  if (from.type.is_scalar()) {
    replace(at, named(read_scalars(from)[0], source.name_of({at})));
  } else if (needs_memory_[at]) {
    copy_place(places_[at] = fresh_memory(from.type, false, source.name_of({at})), from);
  } else {
    places_[at] = values(from.type, read_scalars(from));
  }
}

void Flattener::declare(std::uint32_t at) {
  const Type type = source.code[at].type;
  const std::span<const Value> initial = source.operands(at);
  if (needs_memory_[at]) {
    places_[at] = fresh_memory(type, initial.empty(), source.name_of({at}));
    if (!initial.empty()) copy_place(places_[at], place_of(initial[0]));
    return;
  }
  std::vector<Value> scalars;
  if (initial.empty())
    for_each_scalar(type, 0, [&](Type scalar, std::size_t) { scalars.push_back(constant(scalar, 0)); });
  places_[at] = cells(source.code[at].op, type, initial.empty() ? scalars : read_scalars(place_of(initial[0])),
                      source.name_of({at}));
  if (type.is_scalar()) replace(at, parts(places_[at])[0]);
}

/// The cell of a scalar variable, if `root` is one. Most loads and stores are of these, and need no Place.
Value Flattener::scalar_cell(Value root) {
  return source.is(root, Op::Var) && source.type(root).is_scalar() ? mapped(root) : Value();
}

void Flattener::declare_shared(std::uint32_t at) {
  const Inst& inst = source.code[at];
  const auto bytes = static_cast<std::uint32_t>(round_up(inst.type.size(), widest_access));
  if ((shared_bytes_ += bytes) > limits::shared_bytes) {
    fail(here,
         concat("a group's shared memory takes ", shared_bytes_, " bytes, and the limit is ", limits::shared_bytes),
         "use smaller tiles", ErrorKind::Limit);
  }
  const Value root = emit(Op::Shared, Type::U64, {}, pack(Storage{bytes, static_cast<std::uint16_t>(inst.immediate)}));
  places_[at] = memory(inst.type, named(root, source.name_of({at})));
}

void Flattener::make(std::uint32_t at) {
  const Type type = source.code[at].type;
  const std::span<const Value> members = source.operands(at);
  const bool repeats = members.size() < type.count();
  if (!needs_memory_[at]) {
    std::vector<Value> scalars;
    for (std::size_t i = 0; i < (repeats ? type.count() : members.size()); ++i) {
      const std::vector<Value> part = read_scalars(place_of(members[repeats ? 0 : i]));
      scalars.insert(scalars.end(), part.begin(), part.end());
    }
    places_[at] = values(type, scalars);
    return;
  }
  const Place made = places_[at] = fresh_memory(type, false, source.name_of({at}));
  if (repeats) {
    count(u64(0), u64(type.count()), u64(1),
          [&](Value i) { copy_place(advance(made, i, type.element()), place_of(members[0])); });
  } else {
    for (std::size_t i = 0; i < members.size(); ++i) copy_place(member(made, i), place_of(members[i]));
  }
}

void Flattener::atomic(std::uint32_t at) {
  const std::span<const Value> steps = source.place(at);
  const Place cell = locate(steps);
  if (cell.kind != Place::Memory || function.is(cell.root, Op::Private)) {
    fail(here, "an atomic needs a cell that lanes share, and this one is a lane's own",
         "pass a buffer or shared memory");
  }
  std::vector<Value> all{cell.root, cell.offset, cell.guard};
  for (const Value value : source.operands(at).subspan(steps.size())) all.push_back(mapped(value));
  Access access = source.code[at].access();
  access.displacement = cell.displacement;
  access.alignment = cell.alignment;
  replace(at, emit(Op::Update, source.code[at].type, all, pack(access)));
}

void Flattener::contribute(std::uint32_t at) {
  const Place cell = locate(source.place(at));
  const std::vector<Value> scalars = read_scalars(place_of(source.operands(at).back()));
  auto scalar = scalars.begin();
  for_each_scalar(cell.type, 0, [&](Type type, std::size_t offset) {
    const Access access{cell.displacement + static_cast<std::uint32_t>(offset), cell.alignment,
                        atomic_of(static_cast<Op>(source.code[at].immediate))};
    emit(Op::Update, type, {cell.root, cell.offset, cell.guard, *scalar++}, pack(access));
  });
}

void Flattener::print(std::uint32_t at) {
  const std::span<const Value> printed = source.operands(at);
  Site site{.where = here, .owner = owner_, .texts = {""}, .is_print = true};
  std::vector<Value> scalars;
  bool is_first = true;
  const auto separate = [&] { site.texts.back() += std::exchange(is_first, false) ? "" : " "; };
  for (std::size_t i = 0; i <= printed.size(); ++i) {
    if (const std::string& words = source.texts[source.code[at].immediate + i]; !words.empty()) {
      separate();
      site.texts.back() += words;
    }
    if (i == printed.size()) break;
    separate();
    describe_printed(source.type(printed[i]), site);
    for (const Value scalar : read_scalars(place_of(printed[i]))) scalars.push_back(scalar);
  }
  if (scalars.size() > limits::passed_scalars) {
    fail(here, concat("this prints more than ", limits::passed_scalars, " scalars"), "print in parts",
         ErrorKind::Limit);
  }
  lowered.prints = true;
  emit(Op::Log, {}, scalars, lowered.add_site(std::move(site)));
}

/// A shuffle or broadcast moves an aggregate scalar by scalar.
void Flattener::exchange(std::uint32_t at) {
  const Inst& inst = source.code[at];
  std::vector<Value> scalars = read_scalars(place_of(source.operands(at)[0]));
  for (Value& scalar : scalars) scalar = emit(inst.op, type(scalar), {scalar, operand(at, 1)});
  define(at, values(inst.type, scalars));
}

void Flattener::checked_arithmetic(std::uint32_t at) {
  const Inst& inst = source.code[at];
  std::vector<Value> in = operands(at);
  if (inst.op == Op::For) {
    const Value is_positive = apply(Op::Gt, in[2], 0);
    check(is_positive, {"a loop's step is ", ""}, "a step must be positive", {in[2]});
    in[1] = select(is_positive, in[1], in[0]);
  } else if (inst.type.is_integer()) {
    check(apply(Op::Ne, in[1], 0), {"division by zero"}, "test the divisor first");
  }
  replace(at, named(fold(inst.op, inst.type, in, inst.immediate), source.name_of({at})));
}

void Flattener::open_loop(std::uint32_t at) {
  // The loops in a standard kernel all end, and some only wait, so that their rounds differ from run to run.
  const Value rounds = iteration_limit_ && !(domain && here.comes_from_standard()) ? variable(u64(0)) : Value();
  copy(at);
  if (!rounds) return;
  check(apply(Op::Le, {get(rounds), iteration_limit_}),
        {"a loop went round more than ", " times, which is the iteration limit"},
        "check that it ends, or allow more iterations", {iteration_limit_}, ErrorKind::Timeout);
  set(rounds, add(get(rounds), u64(1)));
}

void Flattener::instruction(std::uint32_t at) {
  const Inst& inst = source.code[at];
  const std::span<const Value> in = source.operands(at);
  switch (inst.op) {
    case Op::Var:
    case Op::Partial: return declare(at);
    case Op::QueueVar: return declare_queue(at, operand(at, 0), u64(0));
    case Op::Push: return push(at);
    case Op::Clear: return set(queues_.at(in[0].id).count_cell, u64(0));
    case Op::Reserve: return reserve(at, in[0].id, wanted_length(at));
    case Op::Take: return take(at);
    case Op::Merge: return merge(at);
    case Op::Other: return other(at);
    case Op::Reduced: return define(at, reduced_[inst.immediate]);
    case Op::Loop: return open_loop(at);
    case Op::SharedVar: return declare_shared(at);
    case Op::ArrayVar: return declare_array(at);
    case Op::ArrayName: return declare_name(at);
    case Op::Assign: return assign_name(at);
    case Op::Make: return make(at);
    case Op::Load:
      if (const Value cell = scalar_cell(in[0])) return replace(at, named(get(cell), source.name_of({at})));
      return define(at, locate(in));
    case Op::Store:
      if (const Value cell = scalar_cell(in[0])) return set(cell, mapped(in[1]));
      return copy_place(locate(source.place(at)), place_of(in.back()));
    case Op::LoadAt: return define(at, locate_bytes(at, inst.type));
    case Op::StoreAt: return copy_place(locate_bytes(at, source.type(in[2])), place_of(in[2]));
    case Op::Atomic: return atomic(at);
    case Op::Borrow:
    case Op::View:
    case Op::Slice:
    case Op::Pick:
    case Op::Transpose:
    case Op::Flat:
    case Op::Reshape: return take_view(at);
    case Op::Conform: return conform(at);
    case Op::Extent:
      return replace(at,
                     named(convert(axes_of(view_of(in[0]))[inst.immediate].extent, Type::I64), source.name_of({at})));
    case Op::Range: return;  // Its domain takes its ends.
    case Op::Contribute: return contribute(at);
    case Op::Len: return replace(at, view_of(in[0]).length);
    case Op::Print: return print(at);
    case Op::Shuffle:
    case Op::Broadcast: return exchange(at);
    case Op::Div:
    case Op::Rem:
    case Op::For: return checked_arithmetic(at);
    case Op::Fill: return fill(view_of(in[0]), place_of(in[1]));
    case Op::Copy: {
      const View to = view_of(in[0]);
      return copy_buffer(to, view_of(in[1]));
    }
    case Op::Swap: return swap(at);
    case Op::Resize: return resize_array(at);
    case Op::Truncate: return truncate_array(at);
    case Op::Assert: {
      const std::string& words = source.texts[inst.immediate];
      return check(operand(at, 0), {concat("an assertion failed", words.empty() ? "" : ": ", words)},
                   "check the arguments against what the program assumes");
    }
    case Op::Bind:
      keep_view(at, view_of(in[0]));
      rename(views_[at], source.name_of({at}));
      return (inst.type.is_queue() ? queue_binds_ : binds_).push_back(at);
    case Op::Foreign: {
      std::vector<Value> all;
      for (const Value old : in) all.push_back(source.type(old).is_buffer() ? address_of(view_of(old)) : mapped(old));
      emit(Op::Foreign, {}, all, inst.immediate);
      return;
    }
    // The rest are flat as they are, or cannot occur in inlined code.
    // clang-format off
    GYRE_CASES(GYRE_FLOAT_OPS): GYRE_CASES(GYRE_OPS_UNTIL_SOURCE): GYRE_CASES(GYRE_COMPARISON_OPS):
    GYRE_CASES(GYRE_MIXED_TYPE_OPS): case Op::Add: case Op::Sub: case Op::Mul: case Op::Neg: case Op::Min: case Op::Max:
    case Op::Abs: case Op::And: case Op::Or: case Op::Xor: case Op::Not: case Op::Shl: case Op::Shr: case Op::Rotl:
    case Op::Rotr: case Op::Popcount: case Op::Clz: case Op::Ctz: case Op::ReverseBits: case Op::MulHigh: case Op::Span:
    case Op::GroupReduce: case Op::GroupScan:
    case Op::Table: case Op::WarpReduce: case Op::WarpScan: case Op::Allocate: case Op::FillMemory: case Op::CopyMemory:
    case Op::Output: case Op::Map: case Op::Groups: case Op::Index: case Op::Persist: case Op::Tally: case Op::Total:
    case Op::Check: case Op::Log: case Op::Quit: case Op::Poll: case Op::Param: case Op::Get: case Op::Set: case Op::If:
    case Op::Else: case Op::Block: case Op::End: case Op::Break: case Op::Continue: case Op::Pointer: case Op::Shared:
    case Op::Private: case Op::Read: case Op::Write: case Op::Update: case Op::Word: case Op::Fence: case Op::Barrier:
    case Op::GroupAny: case Op::GroupCount: case Op::WarpBarrier: case Op::Ballot: case Op::Match: case Op::Peers:
    case Op::PeerShuffle: case Op::Register: case Op::SetCondition: case Op::Dispatch:
      copy(at);
      // clang-format on
  }
}

/// Only flat code shows which lengths the host cannot bound. So an entry that has such lengths is flattened again.
Function flatten(const Function& inlined, const Lowering& lowering, LoweredEntry& lowered) {
  const LoweredEntry blank = lowered;
  std::set<std::uint32_t> unbounded;
  for (;; lowered = blank) {
    const std::size_t known = unbounded.size();
    Function flat = Flattener(inlined, lowering, lowered, unbounded).run();
    if (unbounded.size() == known) return flat;
  }
}

}  // namespace gyre::passes
