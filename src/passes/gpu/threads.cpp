#include "passes/gpu/threads.hpp"

#include <algorithm>

#include "passes/common/loops.hpp"

namespace gyre::passes::gpu {
namespace {

using namespace ir;

/// Lanes must go round such a loop together, which takes it in its plain form.
Function expand_loops_around_spreads(const Function& kernel) {
  const Regions regions(kernel);
  std::vector<bool> is_chosen(kernel.size());
  for (std::uint32_t map = 0; map < kernel.size(); ++map) {
    if (kernel.code[map].op != Op::Map) continue;
    for (const SharedSpread& spread : find_shared_spreads(kernel, regions, map)) {
      for (std::uint32_t region = regions.parent(spread.at); region != map; region = regions.parent(region))
        is_chosen[region] = true;
    }
  }
  return expand_counted_loops(kernel, [&](std::uint32_t at) { return is_chosen[at]; });
}

}  // namespace

std::uint32_t ThreadWriter::write_domain(std::uint32_t domain, Team team) {
  std::uint32_t pooled = domain;
  while (pooled < regions.end(domain) && (source.ops[pooled] != Op::Private || !source.code[pooled].is_pooled()))
    ++pooled;
  if (pooled == regions.end(domain)) return share_domain(domain, team);
  // Only the blocks that have room for their private arrays take part.
  const Value with_room = apply(Op::Div, {convert(operand(pooled, 1), Type::U32), team.threads});
  team.blocks = apply(Op::Min, {team.blocks, with_room});
  std::uint32_t work = 0;
  when(apply(Op::Lt, {special(Special::Block), team.blocks}), [&] { work = share_domain(domain, team); });
  return work;
}

std::uint32_t ThreadWriter::share_domain(std::uint32_t domain, Team team) {
  domain_ = domain;
  team_ = team;
  here = source.code[domain].where;
  extents_ = operands(domain);
  tables_.clear();
  if (source.code[domain].op == Op::Groups) {
    groups();
    return 1;
  }
  reciprocals_.assign(extents_.size(), {});
  for (std::uint32_t at = domain + 1; source.ops[at] == Op::Index; ++at) {
    if (source.code[at].operand_count > 1) reciprocals_[source.code[at].immediate] = operand(at, 1);
  }
  open_tables();
  const std::uint32_t work = share_map();
  close_tables();
  return work;
}

std::vector<Value> ThreadWriter::indices_of(Value linear) {
  const bool is_short = std::ranges::any_of(reciprocals_, [](Value reciprocal) { return bool(reciprocal); });
  return is_short ? short_position(*this, extents_, reciprocals_, linear) : position(*this, extents_, linear);
}

std::uint32_t ThreadWriter::share_map() {
  total_ = iteration_count(*this, extents_);
  spreads_ = find_shared_spreads(source, regions, domain_);
  const std::optional<Reduction> reduction = Reduction::of(source, regions, domain_);
  const std::vector<AtomicOp> atomics = reduction ? reduction->atomics() : std::vector<AtomicOp>();
  const bool is_ordered = reduction && atomics.empty();
  sweeps_ = find_sweeps(source, regions, domain_, runner == Runner::Interpreter ? 1 : is_ordered ? long_run : 0);
  if (is_ordered) {
    ordered_map(*reduction);
    return abi::map_threads;
  }
  if (reduction) reduction->declare(*this);
  spreads_.empty() ? map() : spreading_map();
  if (reduction) add_to_tally(*reduction, atomics);
  return spreads_.empty() ? abi::map_threads * sweeps_.width : abi::map_threads / most_helpers;
}

std::vector<Value> ThreadWriter::shuffle(Values values, Value from) {
  for (Value& value : values) value = shuffle(value, from);
  return values;
}

Value ThreadWriter::block_number() {
  const Value block = wide(special(Special::Block));
  return team_.blocks ? block : add(block, fixed_parameters::first_block);
}

/// Runs `body` for `first` if it is below `limit`; if the kernel strides, also for those that later grids would take.
void ThreadWriter::share(Value first, Value limit, Value per_block, const std::function<void(Value)>& body) {
  if (team_.blocks)
    return count(first, limit, wide(apply(Op::Mul, {team_.blocks, per_block})), body, {LoopHint::Strides});
  when(apply(Op::Lt, {first, limit}), [&] { body(first); });
}

void ThreadWriter::copy_invariants(std::uint32_t until) {
  const std::vector<bool> is_invariant = find_invariants(source, regions, domain_);
  for (std::uint32_t at = domain_ + 1; at < until; ++at) {
    if (is_invariant[at]) copy(at);
  }
}

/// Copies the instructions of the body that `chosen` leaves to it, for the iteration at `indices`.
void ThreadWriter::body(std::span<const Value> indices, const std::function<bool(std::uint32_t)>& chosen) {
  for (std::uint32_t at = domain_ + 1; at < regions.end(domain_); ++at) {
    const Op op = source.ops[at];
    if (op == Op::Index) {
      replace(at, indices[source.code[at].immediate]);
    } else if (op == Op::Merge) {
      at = regions.end(at);
    } else if (op != Op::Partial && (!chosen || chosen(at))) {
      const auto table = op == Op::Update ? tables_.find(source.operands(at)[0]) : tables_.end();
      table != tables_.end() ? collect(table->second, at) : void(copy(at));
    }
  }
}

void ThreadWriter::groups() {
  const Value lane =
      apply(Op::Min, special(Special::Thread), source.code[domain_].immediate - 1);  // Tells `simplify` its range.
  const Value first = block_number();
  const auto ops = std::span(source.ops).subspan(domain_, regions.end(domain_) - domain_);
  share(first, extents_[0], u32(1), [&](Value group) {
    // The last group's readers must be done before this one writes the same shared memory.
    if (std::ranges::count(ops, Op::Shared) != 0) when(apply(Op::Ne, {group, first}), [&] { emit(Op::Barrier); });
    body(std::array{group, lane});
  });
}

/// A warp takes 32 * width iterations. If all its threads find their share whole, in range and aligned, each does
/// its own `width` at once, unchecked. Otherwise they take turns, so that their narrow accesses still coalesce.
void ThreadWriter::map() {
  const std::uint32_t width = sweeps_.width;
  const Value thread = special(Special::Thread);
  const Value per_block = scale(team_.threads, width);
  const Value block = apply(Op::Mul, {block_number(), wide(per_block)});
  const auto one = [&](Value linear) { iteration(linear); };
  if (width == 1) return share(add(block, wide(thread)), total_, per_block, one);

  const Value own = wide(lane());
  share(add(block, wide(scale(apply(Op::And, thread, ~(warp_size - 1)), width))), total_, per_block, [&](Value tile) {
    const Value linear = add(tile, scale(own, width));
    const Values first = indices_of(linear);
    when(
        negate(any_lane(negate(can_go_wide(linear, first)))), [&] { wide_iterations(first); },
        [&] {
          const Value limit = apply(Op::Min, {total_, add(tile, u64(std::uint64_t{warp_size} * width))});
          count(add(tile, own), limit, u64(warp_size), one, {LoopHint::Rolled, width});
        });
  });
}

ThreadCode assign_threads(const Kernel& kernel, Runner runner) {
  const bool spreads = kernel.body.has(Op::For, &Inst::is_spread);
  std::optional<Function> changed;
  if (spreads) changed = expand_loops_around_spreads(kernel.body);
  if (runner == Runner::Hardware && kernel.body.has(Op::Update))
    changed = mark_contended_atomics(changed ? *changed : kernel.body);
  const Function& body = changed ? *changed : kernel.body;
  const auto region =
      std::ranges::find_if(body.code, [](const Inst& inst) { return is_domain(inst.op) || inst.op == Op::Persist; });
  if (region == body.code.end()) {
    ThreadCode scalar{body, {}};
    scalar.body.level = Level::Thread;
    return scalar;
  }
  const auto at = static_cast<std::uint32_t>(region - body.code.begin());
  if (region->op == Op::Persist) return write_persistent(body, at, runner);

  ThreadWriter out(body, runner);
  out.copy(0, at);
  const std::uint32_t threads =
      region->op == Op::Groups ? static_cast<std::uint32_t>(region->immediate) : abi::map_threads;
  const std::uint32_t work = out.write_domain(
      at, {kernel.strides || runner == Runner::Interpreter ? out.special(Special::Blocks) : Value(), out.u32(threads)});
  return {out.finish(), {threads, work}};
}

}  // namespace gyre::passes::gpu
