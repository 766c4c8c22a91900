// Counted loops in 32 bits. A long one takes several rounds at a time, whose loads can then overlap, share an address
// and be merged, and which pay once to look for a stop.
#include <algorithm>

#include "passes/common/loops.hpp"
#include "passes/fit/fitter.hpp"
#include "support/checked.hpp"

namespace gyre::passes {

using namespace ir;

std::vector<Value> Fitter::narrow_range(std::uint32_t loop) {
  std::vector<Value> range = operands(loop);
  if (narrow_type(loop) == Type::Void) return range;
  for (Value& bound : range) bound = convert(bound, narrow_type(loop));
  return range;
}

/// One round of a loop that nothing breaks.
void Fitter::round(std::uint32_t loop, Value counter) {
  jumps_[loop] = {Op::Break, emit(Op::Block)};
  replace(loop, convert(counter, source.code[loop].type));
  for (std::uint32_t at = loop + 1; at < regions_.end(loop); ++at)
    at = source.ops[at] == Op::Merge ? regions_.end(at) : instruction(at);
  end();
  jumps_.erase(loop);
}

bool Fitter::is_broken(std::uint32_t loop) const {
  return has_any(loop,
                 [&](std::uint32_t at) { return source.ops[at] == Op::Break && source.operands(at)[0].id == loop; });
}

/// Whether several copies of a region's content would be straight code that takes no more memory.
bool Fitter::can_be_copied(std::uint32_t region) const {
  for (std::uint32_t at = region + 1; at < regions_.end(region); ++at) {
    const Op op = source.ops[at];
    if (needs_whole_group(op) || needs_whole_warp(op) || op == Op::Private || op == Op::Log) return false;
    if (!is_loop(op)) continue;
    if (few_rounds(at) == 0) return false;
    at = regions_.end(at);
  }
  return true;
}

std::optional<std::uint64_t> Fitter::known_rounds(std::uint32_t loop) const {
  const std::span<const Value> in = source.operands(loop);
  if (!in[0].is_constant() || !in[2].is_constant() || source.equals(in[2], 0)) return std::nullopt;
  if (in[1].is_constant()) return constant_trip_count(source, loop);
  const std::optional<std::uint32_t> parameter = parameter_behind(source, in[1]);
  const std::optional<std::int64_t> end = parameter ? facts_.least(*parameter, Fact::Equals) : std::nullopt;
  if (!end) return std::nullopt;
  Builder folder;
  const Value limit = folder.constant(source.type(in[1]), static_cast<std::uint64_t>(*end));
  return folder.bits(folder.trip_count(folder.import(source, in[0]), limit, folder.import(source, in[2])));
}

std::uint32_t Fitter::few_rounds(std::uint32_t loop) const {
  constexpr std::uint64_t most_cost = 256;
  const auto [known, is_new] = few_rounds_.try_emplace(loop, 0);
  if (!is_new || source.ops[loop] != Op::For || source.code[loop].is_spread() || narrow_type(loop) == Type::Void)
    return known->second;
  const std::optional<std::uint64_t> rounds = known_rounds(loop);
  if (rounds && *rounds <= rounds_to_write_out && can_be_copied(loop) && !is_broken(loop) &&
      *rounds * cost(loop, regions_.end(loop)) <= most_cost)
    known->second = static_cast<std::uint32_t>(*rounds);
  return known->second;
}

std::uint32_t Fitter::copies_of_round(std::uint32_t loop) const {
  constexpr std::uint32_t light = 48, heavy = 128;
  const bool reads = has_any(loop, [&](std::uint32_t at) { return source.ops[at] == Op::Read; });
  const std::uint32_t each = cost(loop, regions_.end(loop)) * (pair_.empty() ? 1 : 2);
  // The GPU branches within each of these, so copies would not overlap, and would only take longer to compile.
  const bool branches = has_any(loop, [&](std::uint32_t at) {
    return source.ops[at] == Op::Sqrt || (source.ops[at] == Op::Div && source.code[at].type.is_float());
  });
  return !can_be_copied(loop) || !reads || branches || each > heavy ? 1 : each > light ? 2 : 4;
}

/// For a loop each of whose rounds stands for so many of the original's in a lane. If it is surely short, it need not
/// look for a stop.
LoopHint Fitter::striding(std::uint32_t loop, std::uint32_t at_a_time) const {
  const std::uint64_t most = facts_.least(loop, Fact::FewRounds).value_or(0);
  const std::uint32_t lanes = source.code[loop].is_spread() ? team_.lanes : 1;
  return {LoopHint::Strides, static_cast<std::uint32_t>(ceil_div(most, std::uint64_t{lanes} * at_a_time))};
}

/// `range` has a constant step, and nothing breaks the loop.
void Fitter::unrolled(std::uint32_t loop, const std::vector<Value>& range) {
  const std::uint32_t copies = copies_of_round(loop);
  const auto one = [&](Value counter) { in_each_iteration([&] { round(loop, counter); }); };
  if (copies == 1) return count(range[0], range[1], range[2], one, striding(loop, 1));
  const Value stride = scale(range[2], copies);
  const Value rounds = convert(trip_count(range[0], range[1], range[2]), Type::U32);
  const Value rest = add(range[0], apply(Op::Mul, {convert(apply(Op::Div, rounds, copies), type(stride)), stride}));
  count(
      range[0], rest, stride,
      [&](Value first) {
        for (std::uint32_t k = 0; k < copies; ++k) one(add(first, scale(range[2], k)));
      },
      striding(loop, copies));
  count(rest, range[1], range[2], one, {LoopHint::Rolled, copies});
}

bool Fitter::is_long(std::uint32_t loop) const {
  constexpr std::uint64_t longest_step = 1U << 16;
  const Value step = source.operands(loop)[2];
  return facts_.hold(loop, Fact::ManyRounds, rounds_to_unroll) && narrow_type(loop) != Type::Void &&
         step.is_constant() && source.constant(step).bits - 1 < longest_step;
}

void Fitter::rolled(std::uint32_t loop, const std::vector<Value>& range) {
  const Inst& inst = source.code[loop];
  const Value region = emit(Op::For, type(range[0]), range, inst.immediate);
  replace(loop, named(convert(region, inst.type), source.name_of({loop})));
  jumps_[loop] = {Op::Continue, region};
  write(loop + 1, regions_.end(loop) + 1);
  jumps_.erase(loop);
}

void Fitter::counted_loop(std::uint32_t loop) {
  const std::vector<Value> range = narrow_range(loop);
  if (const std::uint32_t rounds = few_rounds(loop)) {
    for (std::uint32_t k = 0; k < rounds; ++k) round(loop, add(range[0], scale(range[2], k)));
    return;
  }
  if (!is_long(loop) || (pair_.empty() && (is_broken(loop) || copies_of_round(loop) == 1))) return rolled(loop, range);
  unrolled(loop, range);
}

}  // namespace gyre::passes
