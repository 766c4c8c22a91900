#include "ir/function.hpp"

#include <algorithm>

#include "ir/digest.hpp"
#include "ir/verify.hpp"
#include "support/scalars.hpp"

namespace gyre::ir {

bool Function::has(Op op) const { return std::ranges::find(ops, op) != ops.end(); }

Type Function::place_type(std::span<const Value> place) const {
  Type held = type(place[0]);
  std::size_t axes_left = held.rank();
  if (place.size() > 1 && place.size() <= axes_left) return {};
  for (const Value step : place.subspan(1)) {
    if (!type(step).is_integer()) return {};
    if (axes_left > 0 && --axes_left > 0) continue;
    if (held.kind() != Type::Struct) {
      held = held.element();
    } else if (step.is_constant() && constant(step).bits < held.fields().size()) {
      held = held.fields()[constant(step).bits].type;
    } else {
      return {};
    }
  }
  return held;
}

std::span<const Value> Function::place(std::uint32_t at) const {
  const Inst& inst = code[at];
  const std::size_t values = inst.op == Op::Atomic                               ? value_count(inst.access().atomic)
                             : inst.op == Op::Store || inst.op == Op::Contribute ? 1
                                                                                 : 0;
  return operands(at).first(inst.operand_count - std::min<std::size_t>(values, inst.operand_count));
}

std::span<const Value> Function::extents(std::uint32_t domain) const {
  const std::span<const Value> all = operands(domain);
  return {all.begin(), std::ranges::find_if(all, [&](Value value) { return is(value, Op::Span); })};
}

std::optional<Op> Function::builtin_combiner(Value combined) const {
  const Value region = operand(combined, 0);
  const Value value = operand(combined, 1);
  if (value.id != region.id + 3 || combiner_name(code[value.id].op).empty()) return std::nullopt;
  const Op op = code[value.id].op;
  const Value start = operand(region, 0);
  bool is_plain = operand(value, 0).id == region.id + 1 && operand(value, 1).id == region.id + 2 && start.is_constant();
  for_each_scalar(type(start), 0, [&](Type scalar, std::size_t offset) {
    is_plain = is_plain && starting_value(op, scalar) ==
                               (type(start).is_scalar() ? constant(start).bits
                                                        : load_bits(scalar, &texts[constant(start).bits][offset]));
  });
  return is_plain ? std::optional(op) : std::nullopt;
}

FunctionPtr seal(Function function) {
  verify(function, function.name);
  function.digest_memo = std::make_shared<DigestMemo>();
  return std::make_shared<const Function>(std::move(function));
}

Regions::Regions(const Function& function) {
  const std::span<const Op> ops = function.ops;
  const auto shapes_regions = [](Op op) { return info(op).effect >= Effect::Opens; };
  around_.reserve(ops.size() + 1);
  std::uint32_t open = 0;
  for (auto next = ops.begin(); (next = std::find_if(next, ops.end(), shapes_regions)) != ops.end(); ++next) {
    const Op op = *next;
    const auto at = static_cast<std::uint32_t>(next - ops.begin());
    around_.resize(at + 1, open);
    if (opens_region(op)) {
      open = static_cast<std::uint32_t>(regions_.size());
      regions_.push_back({at});
    } else if (op == Op::Else || op == Op::Otherwise) {
      regions_[open].middle = at;
    } else if (closes_region(op)) {
      Region& region = regions_[open];
      region.end = at;
      if (region.middle == outside) region.middle = at;
      open = around_[region.opener];
    }
  }
  around_.resize(ops.size() + 1, open);
}

std::uint32_t loop_around(const Function& function, const Regions& regions, std::uint32_t at) {
  std::uint32_t region = regions.parent(at);
  while (region != Regions::outside && !is_loop(function.ops[region])) region = regions.parent(region);
  return region;
}

std::vector<std::uint32_t> count_uses(const Function& function) {
  std::vector<std::uint32_t> uses(function.size());
  for (const std::vector<Value>* list : {&function.operand_pool, &function.results}) {
    for (const Value value : *list) {
      if (!value.is_constant()) ++uses[value.id];
    }
  }
  return uses;
}

}  // namespace gyre::ir
