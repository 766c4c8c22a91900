#include "passes/fit/fitter.hpp"

#include <algorithm>
#include <bit>

#include "passes/common/prologue.hpp"
#include "passes/common/reciprocals.hpp"
#include "passes/fit/fit.hpp"
#include "passes/plan/shared_layout.hpp"

namespace gyre::passes {

using namespace ir;

namespace {

std::map<Value, std::int64_t> known_parameters(const Function& flat, const Facts& facts) {
  std::map<Value, std::int64_t> known;
  for (std::uint32_t at = 0; at < flat.parameter_count(); ++at) {
    if (const auto number = facts.least(at, Fact::Equals)) known[{at}] = *number;
  }
  return known;
}

}  // namespace

Fitter::Fitter(const Function& flat, const Facts& facts, bool keeps_loops_persistent)
    : Rewriter(flat),
      facts_(facts),
      keeps_loops_persistent_(keeps_loops_persistent),
      regions_(flat),
      device_(device_dependence(flat, regions_)),
      polynomials_(flat, known_parameters(flat, facts)),
      zeros_(flat, [&](std::uint32_t at) { return facts.low_zeros(at); }) {}

Function Fitter::run() {
  copy(0, source.parameter_count());
  for (const auto& [parameter, number] : known_parameters(source, facts_))
    replace(parameter.id, constant(source.type(parameter), static_cast<std::uint64_t>(number)));
  write(source.parameter_count(), source.size());
  return finish();
}

void Fitter::write(std::uint32_t begin, std::uint32_t stop) {
  for (std::uint32_t at = begin; at < stop; ++at) at = instruction(at);
}

/// Gives the last instruction that it dealt with.
std::uint32_t Fitter::instruction(std::uint32_t at) {
  const Inst& inst = source.code[at];
  here = inst.where;
  if (is_pure(inst.op)) {
    replace(at, named(pure(at), source.name_of({at})));
  } else if (is_domain(inst.op)) {
    launch(at);
    return regions_.end(at);
  } else if (inst.is_spread() && team_.lanes != 0) {
    team_spread(at);
    return regions_.end(at);
  } else if (inst.op == Op::For && !inst.is_spread() && (is_in_plain_map_ || narrow_type(at) != Type::Void)) {
    with_checks_first(at, [&] { counted_loop(at); });
    return regions_.end(at);
  } else if (team_.lanes != 0 && !team_.is_in_spread && (inst.op == Op::Write || inst.op == Op::Update)) {
    meet();
    when(apply(Op::Eq, team_.lane, 0), [&] { copy(at); });
  } else if (is_jump(inst.op) && jumps_.contains(source.operands(at)[0].id)) {
    const Jump jump = jumps_.at(source.operands(at)[0].id);
    emit(inst.op == Op::Continue ? jump.continues : Op::Break, {}, {jump.target});
  } else {
    copy(at);
  }
  return at;
}

/// The 32-bit type that an op's operands fit, or Void. Extending the sign keeps both orders, so an unsigned comparison
/// may take negative ones.
Type Fitter::narrow_type(std::uint32_t at) const {
  if (facts_.hold(at, Fact::Natural)) return Type::U32;
  const bool is_signed = source.type(source.operands(at).back()).is_signed();
  if (!facts_.hold(at, Fact::Small) || !(is_signed || is_comparison(source.ops[at]))) return {};
  return is_signed ? Type::I32 : Type::U32;
}

Value Fitter::pure(std::uint32_t at) {
  const Inst& inst = source.code[at];
  if (const auto truth = facts_.least(at, Fact::Equals)) return boolean(*truth != 0);
  if (passed_tests_.contains(at)) return boolean(true);
  const Type narrow = narrow_type(at);
  const Value last = source.operands(at).back();
  const bool shifts_far = inst.op == Op::Shr && (!last.is_constant() || source.constant(last).bits >= 32);
  if (narrow == Type::Void || shifts_far) return copy(at);
  std::vector<Value> in = operands(at);
  for (Value& value : in) value = convert(value, narrow);
  if (inst.op == Op::Convert) return convert(in[0], inst.type);
  const auto reciprocal = reciprocals_.find(last);
  if ((inst.op != Op::Div && inst.op != Op::Rem) || narrow != Type::U32 || reciprocal == reciprocals_.end())
    return convert(apply(inst.op, in), inst.type);
  const Value quotient = divide_by_reciprocal(*this, in[0], reciprocal->second);
  if (inst.op == Op::Div) return convert(quotient, inst.type);
  // Like the quotient, the remainder is 0 after a division by zero. The minimum also tells `simplify` its range.
  const Value rest = apply(Op::Sub, {in[0], apply(Op::Mul, {quotient, in[1]})});
  return convert(apply(Op::Min, {rest, apply(Op::Sub, apply(Op::Max, in[1], 1), 1)}), inst.type);
}

void Fitter::launch(std::uint32_t domain) {
  const std::uint32_t loop = loop_around(source, regions_, domain);
  const bool is_free = !keeps_loops_persistent_ || loop == Regions::outside;
  // Such a step cannot fill the GPU, so it is done soonest if each thread has the least to do.
  const bool is_small_step = loop != Regions::outside && !facts_.hold(domain, Fact::ManyRounds, iterations_for_rows);
  const bool is_map = source.ops[domain] == Op::Map;
  const bool spreads = has_any(domain, [&](std::uint32_t at) { return source.code[at].is_spread(); });
  size_spans(domain, is_free && !spreads && facts_.hold(domain, Fact::ManyRounds, iterations_for_tables));
  work_out_reciprocals(domain);
  if (const std::uint32_t lanes = spreads && is_free ? team_for(domain) : 0) {
    map_by_teams(domain, lanes);
  } else if (const std::uint32_t rows = is_small_step ? 1 : rows_for(domain); rows > 1) {
    map_by_rows(domain, rows);
  } else if (const auto shared = is_map ? loop_for_pairs(domain) : std::nullopt) {
    map_by_pairs(domain, *shared);
  } else if (is_map) {
    give_indices(domain, open_map(domain, operands(domain)));
    is_in_plain_map_ = true;
    write(after_indices(domain), regions_.end(domain) + 1);
    is_in_plain_map_ = false;
  } else {
    copy(domain);
    write(domain + 1, regions_.end(domain) + 1);
  }
}

void Fitter::size_spans(std::uint32_t domain, bool may_use_tables) {
  std::uint32_t table_bytes = 0;
  for (const Value span : source.spans(domain)) {
    Footprint footprint = source[span].footprint();
    if (facts_.hold(span.id, Fact::ShortSpan)) footprint.reach = Footprint::short_offsets;
    if (const auto bytes = may_use_tables ? facts_.least(span.id, Fact::FitsIn) : std::nullopt) {
      const auto bits = static_cast<std::uint8_t>(std::countr_zero(static_cast<std::uint64_t>(*bytes)));
      if ((table_bytes += shared_layout::table_bytes(bits)) <= shared_layout::most_table_bytes) footprint.reach = bits;
    }
    function.code[mapped(span).id].immediate = pack(footprint);
  }
}

/// The host works out those of the divisors that it knows.
void Fitter::work_out_reciprocals(std::uint32_t domain) {
  reciprocals_.clear();
  const std::function<Value(Value, int)> on_host = [&](Value value, int depth) -> Value {
    constexpr int deepest = 4;
    if (!device_.varies(value)) return mapped(value);
    if (value.id < domain || !is_pure(source[value].op) || depth == deepest) return {};
    std::vector<Value> in;
    for (const Value part : source.operands(value.id)) {
      if (!in.emplace_back(on_host(part, depth + 1))) return {};
    }
    return fold(source[value].op, source.type(value), in);
  };
  for (std::uint32_t at = domain; at < regions_.end(domain); ++at) {
    if ((source.ops[at] != Op::Div && source.ops[at] != Op::Rem) || !facts_.hold(at, Fact::Natural)) continue;
    const Value divisor = source.operands(at)[1];
    if (divisor.is_constant() || reciprocals_.contains(divisor)) continue;
    if (const Value known = on_host(divisor, 0)) reciprocals_[divisor] = reciprocal(*this, known);
  }
}

/// `extents` also holds the Spans. Gives the indices.
std::vector<Value> Fitter::open_map(std::uint32_t map, std::vector<Value> extents) {
  const std::size_t axes = source.extents(map).size();
  std::vector<Value> of_extents(axes);
  for (std::size_t axis = 1; axis < axes && facts_.hold(map, Fact::Natural); ++axis)
    of_extents[axis] = reciprocal(*this, extents[axis]);
  const bool fills_grid = facts_.hold(map, Fact::ManyRounds, iterations_for_grid);
  const Value region = named(emit(Op::Map, {}, extents, fills_grid ? fills_the_grid : 0), source.name_of({map}));
  std::vector<Value> indices;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    indices.push_back(of_extents[axis] ? emit(Op::Index, Type::U64, {region, of_extents[axis]}, axis)
                                       : emit(Op::Index, Type::U64, {region}, axis));
  }
  return indices;
}

std::uint32_t Fitter::after_indices(std::uint32_t domain) const {
  while (source.ops[++domain] == Op::Index) {
  }
  return domain;
}

/// What a thread has once, however many iterations it takes, comes before this.
std::uint32_t Fitter::after_shared_part(std::uint32_t map) const {
  const std::optional<Reduction> reduction = Reduction::of(source, regions_, map);
  std::uint32_t after = reduction ? reduction->end + 1 : after_indices(map);
  for (std::uint32_t at = after; at < regions_.end(map); ++at) {
    if (source.ops[at] == Op::Pointer) after = at + 1;
  }
  return after;
}

/// Leaves out what a thread has once.
void Fitter::write_iteration(std::uint32_t begin, std::uint32_t stop) {
  for (std::uint32_t at = begin; at < stop; ++at) {
    if (source.ops[at] == Op::Merge) {
      at = regions_.end(at);
    } else if (source.ops[at] != Op::Partial && source.ops[at] != Op::Pointer) {
      at = instruction(at);
    }
  }
}

void Fitter::give_indices(std::uint32_t domain, std::span<const Value> indices) {
  for (std::uint32_t at = domain + 1; at < after_indices(domain); ++at)
    replace(at, named(indices[source.code[at].immediate], source.name_of({at})));
}

std::uint32_t Fitter::cost(std::uint32_t begin, std::uint32_t stop) const {
  std::uint32_t total = 0;
  for (std::uint32_t at = begin; at < stop; ++at) {
    const Inst& inst = source.code[at];
    const Op op = inst.op;
    if (const std::uint32_t rounds = op == Op::For && at != begin ? few_rounds(at) : 0) {
      total += rounds * cost(at, regions_.end(at));
      at = regions_.end(at);
      continue;
    }
    const bool is_decided =
        facts_
            .least(op == Op::Check && !source.operands(at)[0].is_constant() ? source.operands(at)[0].id : at,
                   Fact::Equals)
            .has_value();
    // Most arithmetic on 64-bit integers is that of offsets, which neighbours will share.
    const bool is_offset = inst.type.is_integer() && inst.type.size() == 8 &&
                           (op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Convert);
    const bool is_free = op == Op::Get || op == Op::Set || op == Op::Var || op == Op::Pointer ||
                         (op == Op::And && inst.type == Type::Bool);
    if (!is_decided && !is_offset && !is_free)
      total += (op == Op::Div || op == Op::Sqrt) && inst.type.is_float() ? 16 : 1;
  }
  return total;
}

bool Fitter::has_any(std::uint32_t region, const std::function<bool(std::uint32_t)>& test) const {
  for (std::uint32_t at = region + 1; at < regions_.end(region); ++at) {
    if (test(at)) return true;
  }
  return false;
}

Function apply_facts(const Function& flat, const Facts& facts, bool keeps_loops_persistent) {
  return Fitter(flat, facts, keeps_loops_persistent).run();
}

}  // namespace gyre::passes
