// Where every iteration of a map runs through the same table, as in a search for the nearest point, a thread takes two
// iterations through it together. Each read of the table then serves both.
#include <algorithm>

#include "passes/fit/fitter.hpp"

namespace gyre::passes {

using namespace ir;

/// The loop that two iterations would share, if the map has one. All that comes before its end must be harmless to do
/// twice, since the last thread may have no second iteration.
std::optional<std::uint32_t> Fitter::loop_for_pairs(std::uint32_t map) {
  constexpr std::size_t least_bytes = 32;
  constexpr std::uint32_t most_cost = 128;
  const std::optional<Reduction> reduction = Reduction::of(source, regions_, map);
  if (source.extents(map).size() != 1 || !facts_.hold(map, Fact::ManyRounds, iterations_for_rows) ||
      !facts_.hold(map, Fact::Natural) || (reduction && reduction->atomics().empty()))
    return std::nullopt;
  std::uint32_t loop = after_shared_part(map);
  while (loop < regions_.end(map) && !(is_loop(source.ops[loop]) && few_rounds(loop) == 0)) ++loop;
  if (source.ops[loop] != Op::For || regions_.parent(loop) != map || !is_long(loop) || is_broken(loop) ||
      device_.any_varies(source.operands(loop)) || !can_be_copied(loop) || cost(loop, regions_.end(loop)) > most_cost)
    return std::nullopt;

  std::size_t table_bytes = 0;
  for (std::uint32_t at = after_indices(map); at < regions_.end(map); ++at) {
    const Op op = source.ops[at];
    const std::span<const Value> in = source.operands(at);
    if (needs_whole_warp(op) || op == Op::Private || op == Op::Log || source.code[at].is_spread()) return std::nullopt;
    if (is_jump(op) && in[0].id == map) return std::nullopt;
    if (op == Op::Merge) at = regions_.end(at);
    if (at > regions_.end(loop)) continue;
    if (op == Op::Write || op == Op::Update || (op == Op::Set && !source.is(in[0], Op::Var))) return std::nullopt;
    if (op != Op::Read || at < loop) continue;
    const auto is_alike = [&](Value factor) {
      return factor.id == loop || few_rounds(factor.id) != 0 || !device_.varies(factor);
    };
    const Polynomial offset = polynomials_.of(in[1]);
    if (std::ranges::all_of(offset, [&](const auto& term) { return std::ranges::all_of(term.first, is_alike); }))
      table_bytes += source.code[at].type.size() * std::max(few_rounds(regions_.parent(at)), 1U);
  }
  return table_bytes >= least_bytes ? std::optional(loop) : std::nullopt;
}

void Fitter::in_each_iteration(const std::function<void()>& work) {
  if (pair_.empty()) return work();
  std::vector<Meanings> pair = std::exchange(pair_, {});
  for (Meanings& meanings : pair) {
    for (const auto& [at, value] : meanings) replace(at, value);
    work();
    for (auto& [at, value] : meanings) value = mapped({at});
  }
  pair_ = std::move(pair);
}

void Fitter::map_by_pairs(std::uint32_t map, std::uint32_t loop) {
  std::vector<Value> extents = operands(map);
  const Value length = convert(extents[0], Type::U32);
  extents[0] = divide_up(extents[0], u64(2));
  const Value first = convert(open_map(map, extents)[0], Type::U32);
  const Value second = add(first, convert(extents[0], Type::U32));
  const Value has_second = apply(Op::Lt, {second, length});
  give_indices(map, std::array{convert(first, Type::U64)});
  write(after_indices(map), after_shared_part(map));

  std::vector<Meanings> pair;
  for (const Value index : {first, select(has_second, second, first)}) {
    give_indices(map, std::array{convert(index, Type::U64)});
    write_iteration(after_indices(map), loop);
    Meanings& meanings = pair.emplace_back();
    for (std::uint32_t at = map + 1; at < regions_.end(loop); ++at) meanings.emplace_back(at, mapped({at}));
  }
  pair_ = std::move(pair);
  counted_loop(loop);
  Value is_real = boolean(true);
  in_each_iteration([&] {
    when(std::exchange(is_real, has_second), [&] { write_iteration(regions_.end(loop) + 1, regions_.end(map)); });
  });
  pair_.clear();
  end();
}

}  // namespace gyre::passes
