// Queues and reductions. A kernel adds to both through a tally: words that are zero when it starts, and that the
// pipeline reads when it has ended. So a queue's length is an ordinary variable of the pipeline.
#include "passes/common/reduction.hpp"
#include "passes/lower/flatten.hpp"
#include "support/text.hpp"

namespace gyre::passes {

using namespace ir;

void Flattener::declare_queue(std::uint32_t at, Value capacity, Value first_items) {
  Queue& queue = queues_.at(at);
  Value least{lowered.parameters.first_capacity + queue.number};
  if (const auto seeds = pushers_.seed_counts.find(at); seeds != pushers_.seed_counts.end())
    least = apply(Op::Max, {least, add(first_items, u64(seeds->second))});
  // Not Max, after which the prologue could no longer tell that the capacity had overflowed.
  queue.first_capacity = select(apply(Op::Lt, {capacity, least}), least, capacity);
  if (grows(at)) {
    const Memory& cells = growing_.at(at)[0];
    const Value wanted = queue.first_capacity;
    queue.first_capacity = first_room(wanted, 1);
    queue.first_front = begin_growing(at, cells, queue.back_cell, queue.first_capacity);
    queue.front_cell = named(cells.address, queue.name);
    queue.capacity_cell = named(cells.room, "capacity_" + queue.name);
    if (unbounded_.contains(at)) {
      as_extent(capacity, queue.name);
      make_room(at, at, cells, wanted);
    }
  }
  const auto block = [&] { return allocate(queue.first_capacity, queue.element.size(), queue.name); };
  if (!unbounded_.contains(at) && source.ops[at] == Op::QueueVar) lengths_.capacities[at] = capacity;
  if (!grows(at)) queue.first_front = block();
  queue.count_cell = named(variable(u64(0)), "len_" + queue.name);
  if (grows(at) || !changes_address_[at]) return;
  queue.front_cell = named(variable(queue.first_front), queue.name);
  queue.back_cell = named(variable(block()), queue.name);
}

Value Flattener::capacity_of(const Queue& queue) {
  return queue.capacity_cell ? get(queue.capacity_cell) : queue.first_capacity;
}

/// The caller's items are copied, so a run that must start again still has them.
void Flattener::fill_queue_parameter(std::uint32_t at) {
  const View given = views_.at(at);
  declare_queue(at, given.length, given.length);
  const Queue& queue = queues_.at(at);
  const std::size_t unit = queue.element.alignment();
  emit(Op::CopyMemory, {}, {queue.first_front, given.start.root, scale(given.length, queue.element.size() / unit)},
       unit);
  set(queue.count_cell, given.length);
}

Flattener::View Flattener::waiting_items(std::uint32_t origin) {
  const Queue& queue = queues_.at(origin);
  const Value front = queue.front_cell ? get(queue.front_cell) : queue.first_front;
  const Value count = get(queue.count_cell);
  if (!domain) (grows(origin) ? lengths_.usual_ceilings : lengths_.ceilings).emplace(count.id, queue.first_capacity);
  return {memory(queue.element, front), count, queue.name, origin};
}

void Flattener::take(std::uint32_t at) {
  const std::uint32_t origin = queue_origin(source, source.operands(at)[0]);
  const Queue& queue = queues_.at(origin);
  const View taken = waiting_items(origin);
  keep_view(at, taken);
  set(queue.front_cell, get(queue.back_cell));
  set(queue.back_cell, taken.start.root);
  set(queue.count_cell, u64(0));
}

void Flattener::push(std::uint32_t at) {
  const std::uint32_t origin = queue_origin(source, source.operands(at)[0]);
  const Queue& queue = queues_.at(origin);
  Place items;
  Value position;
  Value capacity;
  if (domain) {
    const Pushes& pushes = pushes_.at(origin);
    items = pushes.items;
    capacity = pushes.capacity;
    position = add(pushes.waiting, update(AtomicOp::Add, Order::Relaxed, Type::U64, pushes.counter, 0, {u64(1)}));
  } else {
    if (may_pause_ && !pushers_.seeds.contains(at)) reserve(at, origin, u64(1));
    const View waiting = waiting_items(origin);
    items = waiting.start;
    capacity = capacity_of(queue);
    position = waiting.length;
    set_count(queue, add(position, u64(1)));
  }
  Place slot = advance(items, position, queue.element);
  slot.guard = apply(Op::Lt, {position, capacity});
  copy_place(slot, place_of(source.operands(at)[1]));
}

void Flattener::set_count(const Queue& queue, Value wanted) {
  const std::size_t sites = lowered.sites.size();
  const Value capacity = capacity_of(queue);
  check(apply(Op::Le, {wanted, capacity}),
        {concat("the queue ", ticked(queue.name), " is full: it was to hold "), " items, and its capacity is ", ""},
        "call reserve(queue, items) before this kernel with the most that it may push, or give the queue that capacity "
        "or more",
        {wanted, capacity});
  if (lowered.sites.size() > sites) lowered.sites.back().queue = queue.number;
  set(queue.count_cell, apply(Op::Min, {wanted, capacity}));
}

Value Flattener::tally(std::size_t words, std::string_view name) {
  return emit(Op::Tally, Type::U64, {allocate(u64(words), 8, name)}, words);
}

/// Also notes, for people, what happens if the launch fills a queue.
void Flattener::open_attempts(std::uint32_t region, std::span<const Touch> touches) {
  const auto harm = pushers_.harm.find(region);
  if (harm == pushers_.harm.end()) return;
  const auto parameters = std::span(source.code).first(source.parameter_count());
  const bool can_restart = std::ranges::none_of(parameters, is_written, &Inst::type);
  OverflowChoice& choice = lowered.overflows.emplace_back(
      OverflowChoice{source.name_of({region}), may_pause_ && harm->second.empty(), "", here.resolve()});
  if (!choice.repeats) {
    choice.reason = concat(can_restart ? "the run starts again with a larger one" : "the run fails",
                           ": the step cannot be repeated, since it ", harm->second);
    return;
  }
  // A kernel that is given one range twice, to work in place, does read what it changes.
  Value is_harmless = boolean(true);
  for (std::size_t i = 0; i < binds_.size(); ++i) {
    for (std::size_t j = 0; j < binds_.size(); ++j) {
      if (i == j || touches[i].first_write == Value::none || !may_share_range(touches[i], touches[j])) continue;
      const View& written = views_[binds_[i]];
      const Value differ = apply(Op::Ne, {address_of(written), address_of(views_[binds_[j]])});
      is_harmless = both(is_harmless, either(differ, apply(Op::Eq, written.length, 0)));
    }
  }
  if (!is_harmless.is_constant()) choice.reason = "unless it is given one array twice";
  attempts_ = {.is_harmless = is_harmless};
  std::size_t totals = 0;
  std::set<std::uint32_t> queues;
  for (std::uint32_t at = region; at < regions_.end(region); ++at) {
    if (source.ops[at] == Op::Push) queues.insert(queue_origin(source, source.operands(at)[0]));
    if (source.ops[at] == Op::Partial) totals += source.code[at].type.scalar_count();
  }
  for (totals += queues.size(); totals > 0; --totals) attempts_->total_cells.push_back(variable(u64(0)));
  attempts_->loop = emit(Op::Loop, {}, {}, pack(LoopHint{LoopHint::Pauses}));
}

/// No queue's length changes until an attempt has had room for all its items. `totals` become those of that attempt.
void Flattener::close_attempts(std::uint32_t region, std::vector<Value>& totals) {
  if (!attempts_) return;
  const Attempts attempts = *std::exchange(attempts_, std::nullopt);
  for (std::size_t i = 0; i < totals.size(); ++i) set(attempts.total_cells[i], totals[i]);
  Value all_fit = boolean(true);
  auto total = totals.begin();
  for (const auto& [origin, pushes] : pushes_)
    all_fit = both(all_fit, apply(Op::Le, {add(pushes.waiting, *total++), pushes.capacity}));
  break_if(either(all_fit, negate(attempts.is_harmless)), attempts.loop);
  total = totals.begin();
  for (const auto& [origin, pushes] : pushes_) {
    here = pushes.where;
    reserve(region, origin, *total++);
  }
  end();
  for (std::size_t i = 0; i < totals.size(); ++i) totals[i] = get(attempts.total_cells[i]);
  for (auto& [origin, pushes] : pushes_) pushes.waiting = get(queues_.at(origin).count_cell);
}

void Flattener::open_tallies(std::uint32_t region) {
  std::size_t scalars = 0;
  for (std::uint32_t at = region; at < regions_.end(region); ++at) {
    const Inst& inst = source.code[at];
    if (source.ops[at] == Op::Push)
      pushes_.try_emplace(queue_origin(source, source.operands(at)[0]), Pushes{inst.where});
    if (source.ops[at] != Op::Partial) continue;
    partials_.push_back(at);
    scalars += inst.type.scalar_count();
  }
  if (scalars != 0) reduction_tally_ = tally(scalars + Reduction::own_words, source.name_of({partials_[0]}));
  for (auto& [origin, pushes] : pushes_) {
    const Queue& queue = queues_.at(origin);
    View room = waiting_items(origin);
    pushes.tally = tally(1, queue.name);
    pushes.items = room.start;
    pushes.waiting = room.length;
    pushes.capacity = capacity_of(queue);
    // A view that was taken before the queue was last emptied may lie where the new items go.
    room.start = advance(room.start, pushes.waiting, queue.element);
    room.length = apply(Op::Sub, {pushes.capacity, pushes.waiting});
    for (const std::uint32_t bind : binds_) {
      const bool is_domain = source.is(source.operands(bind)[0], Op::Take);
      if (views_[bind].origin == origin && !is_domain) require_apart(views_[bind], room, false);
    }
  }
}

void Flattener::list_queue_spans() {
  const auto of = [](Type element) { return Footprint{.element_bytes = static_cast<std::uint32_t>(element.size())}; };
  for (const std::uint32_t bind : std::exchange(queue_binds_, {})) {
    View& waiting = views_[bind];
    list_span(waiting.start.root, waiting.start.root, waiting.length, of(waiting.start.type), "");
  }
  for (auto& [origin, pushes] : pushes_) {
    const Queue& queue = queues_.at(origin);
    list_span(pushes.counter, pushes.tally, u64(1), of(Type::U64), "");
    list_span(pushes.items.root, pushes.items.root, pushes.capacity, of(queue.element), queue.name);
  }
}

void Flattener::close_tallies(std::uint32_t region) {
  // All are read before any is used, so that their latencies overlap.
  std::vector<Value> totals;
  for (const auto& [origin, pushes] : pushes_) totals.push_back(emit(Op::Total, Type::U64, {pushes.tally}));
  std::uint64_t word = 0;
  for (const std::uint32_t partial : partials_) {
    for (std::size_t i = 0; i < source.code[partial].type.scalar_count(); ++i)
      totals.push_back(emit(Op::Total, Type::U64, {reduction_tally_}, word++));
  }
  close_attempts(region, totals);

  auto total = totals.begin();
  for (const auto& [origin, pushes] : std::exchange(pushes_, {})) {
    here = pushes.where;
    set_count(queues_.at(origin), add(pushes.waiting, *total++));
  }
  reduced_.clear();
  for (const std::uint32_t partial : std::exchange(partials_, {})) {
    std::vector<Value> scalars = read_scalars(place_of(source.operands(partial)[0]));
    for (Value& scalar : scalars) scalar = decode_total(*this, *total++, scalar);
    reduced_.push_back(values(source.code[partial].type, scalars));
  }
}

void Flattener::merge(std::uint32_t at) {
  const std::span<const Value> reductions = source.operands(at);
  std::vector<Value> all{source.is(reductions[0], Op::Partial) ? reduction_tally_ : u64(0), u64(0)};
  for (const Value reduction : reductions) std::ranges::copy(parts(places_.at(reduction.id)), std::back_inserter(all));
  replace(at, emit(Op::Merge, {}, all));
}

void Flattener::other(std::uint32_t at) {
  std::vector<Value> scalars = parts(places_.at(source.operands(at)[0].id));
  for (Value& scalar : scalars) scalar = emit(Op::Other, type(scalar), {scalar});
  define(at, values(source.code[at].type, scalars));
}

}  // namespace gyre::passes
