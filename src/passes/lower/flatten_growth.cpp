// Arrays and queues that grow. Each keeps its address and its room in cells. When the room is too small, the pipeline
// asks the host for larger memory and pauses. It then puts the new address in every cell that had the old one, so that
// names and views follow the move.
#include <cstddef>

#include "passes/lower/flatten.hpp"
#include "support/checked.hpp"

namespace gyre::passes {
namespace {

using namespace ir;

/// The end of the outermost loop around `at` that starts at `first` or later, or else `at`.
std::uint32_t end_of_loops(const Function& inlined, const Regions& regions, std::uint32_t at, std::uint32_t first) {
  std::uint32_t end = at;
  for (std::uint32_t loop = loop_around(inlined, regions, at); loop != Regions::outside && loop >= first;
       loop = loop_around(inlined, regions, loop)) {
    end = regions.end(loop);
  }
  return end;
}

/// For each array or view, the last instruction after which it may still be used. A launch uses all its Binds.
std::vector<std::uint32_t> find_last_needs(const Function& inlined, const Regions& regions) {
  std::vector<std::uint32_t> last(inlined.size());
  std::vector<std::uint32_t> binds;
  for (std::uint32_t at = 0; at < inlined.size(); ++at) {
    last[at] = at;
    if (inlined.ops[at] == Op::Bind) binds.push_back(at);
    if (is_domain(inlined.ops[at])) {
      for (const std::uint32_t bind : std::exchange(binds, {})) last[bind] = at;
    }
    for (const Value used : inlined.operands(at)) {
      if (inlined.type(used).is_buffer())
        last[used.id] = std::max(last[used.id], end_of_loops(inlined, regions, at, used.id));
    }
  }
  for (const Value result : inlined.results) last[result.id] = inlined.size();
  return last;
}

}  // namespace

bool Flattener::grows(std::uint32_t origin) const {
  return moves_.grows(origin) || pushers_.growing_queues.contains(origin) || unbounded_.contains(origin);
}

std::uint32_t Flattener::family_of(std::uint32_t origin) const {
  return moves_.grows(origin) ? moves_.first_partner(origin) : origin;
}

bool Flattener::has_own_memory(std::uint32_t origin) const {
  return source.ops[origin] != Op::ArrayName || source.operands(origin).empty();
}

/// These cells outlast every loop, so that a declaration which runs again finds the memory as large as it left it.
void Flattener::declare_growing_memory() {
  needed_until_ = find_last_needs(source, regions_);
  for (std::uint32_t at = 0; at < source.size(); ++at) {
    if (!grows(at) || !has_own_memory(at)) continue;
    const std::uint32_t until = queues_.contains(at) ? source.size() : end_of_loops(source, regions_, at, 0);
    const std::size_t spares = moves_.grows(at) ? moves_.count_outliving(at) : 0;
    for (std::size_t i = 0; i <= spares; ++i) {
      Memory& cells = growing_[at].emplace_back(Memory{variable(u64(0)), variable(u64(0))});
      if (until != at) holders_[family_of(at)].push_back({until, cells});
      if (!queues_.contains(at) || !changes_address_[at]) continue;
      queues_.at(at).back_cell = variable(u64(0));
      holders_[at].push_back({until, {queues_.at(at).back_cell}});
    }
  }
}

/// Never 0, since empty memory has no address by which to tell it from other memory.
Value Flattener::first_room(Value length, std::uint64_t least) {
  // Not Max, after which the prologue could no longer tell that the length had overflowed.
  const Value room = emit(Op::Select, Type::U64, {apply(Op::Lt, length, least), u64(least), length});
  lengths_.first_rooms.insert(room.id);
  return room;
}

/// Gives the cells of some growing memory their first values, unless an earlier round has, and gives that address.
Value Flattener::begin_growing(std::uint32_t origin, const Memory& cells, Value twin_cell, Value room) {
  const Value is_unused = apply(Op::Eq, get(cells.address), 0);
  const auto begin_block = [&](Value cell) {
    const Value first = allocate(room, source.code[origin].type.element().size(), source.name_of({origin}));
    set(cell, select(is_unused, first, get(cell)));
    return first;
  };
  if (twin_cell) begin_block(twin_cell);
  set(cells.room, select(is_unused, room, get(cells.room)));
  return begin_block(cells.address);
}

Flattener::Memory Flattener::declare_holder(std::uint32_t at, const Memory& values) {
  const Memory cells{named(variable(values.address), source.name_of({at})), variable(values.room)};
  holders_[family_of(at)].push_back({needed_until_[at], cells});
  return cells;
}

void Flattener::keep_view(std::uint32_t at, View view) {
  if (!domain && grows(view.origin)) {
    view.root_cell = variable(view.start.root);
    holders_[family_of(view.origin)].push_back({needed_until_[at], {view.root_cell}});
  }
  views_[at] = std::move(view);
}

void Flattener::follow_moves(View& view) {
  if (!view.root_cell) return;
  const Value root = get(view.root_cell);
  if (view.box.address) view.box.address = add(view.box.address, apply(Op::Sub, {root, view.start.root}));
  view.start.root = root;
}

/// `at` is the instruction that needs the room, for the array or queue `origin`, whose memory is in `cells`.
void Flattener::make_room(std::uint32_t at, std::uint32_t origin, const Memory& cells, Value wanted) {
  const Value twin_cell = queues_.contains(origin) ? queues_.at(origin).back_cell : Value();
  const Value request{lowered.parameters.request.value_or(0)};
  constexpr std::uint32_t first_address = offsetof(RoomRequest, addresses);
  std::vector<Holder>& holders = holders_[family_of(origin)];
  std::erase_if(holders, [&](const Holder& one) { return one.needed_until < at; });
  lowered.arrays.push_back({.name = source.name_of({origin}),
                            .element_bytes = source.code[origin].type.element().size(),
                            .where = here,
                            .keeps_content = at != origin});

  when(apply(Op::Gt, {wanted, get(cells.room)}), [&] {
    std::vector<Value> before{get(cells.address)};
    if (twin_cell) before.push_back(get(twin_cell));
    write(request, offsetof(RoomRequest, wanted), wanted);
    write(request, offsetof(RoomRequest, array), u64(lowered.arrays.size() - 1));
    write(request, offsetof(RoomRequest, room), get(cells.room));
    for (std::uint32_t i = 0; i < before.size(); ++i) write(request, first_address + 8 * i, before[i]);
    lowered.arrays.back().blocks = before.size();

    const Value waiting = emit(Op::Loop, {}, {}, pack(LoopHint{LoopHint::Pauses}));
    break_if(apply(Op::Eq, read(Type::U64, request, offsetof(RoomRequest, wanted)), 0), waiting);
    end();

    const Value room = read(Type::U64, request, offsetof(RoomRequest, room));
    for (std::uint32_t i = 0; i < before.size(); ++i) {
      const Value after = read(Type::U64, request, first_address + 8 * i);
      for (const Holder& holder : holders) {
        const Value has_moved = apply(Op::Eq, {get(holder.cells.address), before[i]});
        set(holder.cells.address, select(has_moved, after, get(holder.cells.address)));
        if (holder.cells.room) set(holder.cells.room, select(has_moved, room, get(holder.cells.room)));
      }
    }
  });
}

/// Of a Resize or a Reserve.
Value Flattener::wanted_length(std::uint32_t at) {
  const Value given = operand(at, 1);
  return type(given).is_signed() ? as_extent(given, source.name_of(source.operands(at)[0])) : convert(given, Type::U64);
}

void Flattener::resize_array(std::uint32_t at) {
  const std::uint32_t origin = source.operands(at)[0].id;
  const LocalArray& array = arrays_.at(origin);
  const Value length = wanted_length(at);
  make_room(at, origin, {array.address_cell, array.room_cell}, length);
  const View view = view_of({origin});
  when(apply(Op::Gt, {length, view.length}), [&] {
    const Type element = view.start.type;
    clear(add(view.start.root, scale(view.length, element.size())), apply(Op::Sub, {length, view.length}), element);
  });
  set(array.length_cell, length);
}

void Flattener::reserve(std::uint32_t at, std::uint32_t origin, Value more_items) {
  const Value in_all = add(get(queues_.at(origin).count_cell), more_items);
  make_room(at, origin, growing_.at(origin)[0], apply(Op::Max, {in_all, more_items}));  // The sum may wrap.
}

}  // namespace gyre::passes
