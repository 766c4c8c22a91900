#include "bytecode/homes.hpp"

#include <algorithm>
#include <set>

namespace gyre::bytecode {

using namespace ir;

Homes::Homes(const Function& code, const Regions& regions, std::uint32_t most_registers, bool has_shared_memory)
    : code_(code), owners_(code.size()), is_alias_(code.size()), lives_(code.size()), homes_(code.size()) {
  const std::vector<std::uint32_t> uses = count_uses(code);
  for (std::uint32_t at = 0; at < code.size(); ++at) {
    const bool only_decides =
        is_negation(at) && uses[at] == 1 && code.ops[at + 1] == Op::If && code.operands(at + 1)[0] == Value{at};
    const Op op = code.ops[at];
    is_alias_[at] = only_decides || op == Op::Pointer ||
                    (is_pure(op) && keeps_bits(op, code.code[at].type, code.type(code.operands(at)[0])));
    owners_[at] = is_alias_[at] ? owner(code.operands(at)[0]) : Value{at};
  }
  measure_lives(regions);
  share_with_cells();

  std::vector<Value> values;
  for (std::uint32_t at = 0; at < code.size(); ++at) {
    const bool is_constant = code.ops[at] == Op::Shared && has_shared_memory;
    if (owners_[at].id == at && code.code[at].type != Type::Void && lives_[at].uses != 0 && !is_constant)
      values.push_back({at});
  }
  std::vector<Value> spilled = number(values, Home::InRegister, most_registers, registers);
  std::erase_if(spilled, [&](Value value) {
    if (code.is(value, Op::Param)) homes_[value.id] = {Home::InArguments, value.id};
    return code.is(value, Op::Param);
  });
  std::ranges::sort(spilled);
  number(spilled, Home::InRoom, UINT32_MAX, room_slots);
}

void Homes::measure_lives(const Regions& regions) {
  constexpr float rounds = 6;
  constexpr std::size_t deepest = 12;
  std::vector<std::uint32_t> loops;
  float weight = 1;
  for (std::uint32_t at = 0; at < code_.size(); ++at) {
    if (code_.ops[at] == Op::Loop) {
      loops.push_back(at);
      if (loops.size() <= deepest) weight *= rounds;
    } else if (!loops.empty() && regions.end(loops.back()) == at) {
      if (loops.size() <= deepest) weight /= rounds;
      loops.pop_back();
    }
    lives_[at] = {at, at, 0, weight};
    if (is_alias_[at]) continue;
    for (const Value operand : code_.operands(at)) {
      const Value used = owner(operand);
      if (used.is_constant()) continue;
      // A loop that began after the value was made needs it in every round.
      const auto outermost = std::ranges::upper_bound(loops, used.id);
      Life& life = lives_[used.id];
      life.end = std::max(life.end, outermost == loops.end() ? at : regions.end(*outermost));
      life.weight += weight;
      ++life.uses;
    }
  }
}

void Homes::merge(Value value, Value into) {
  const Life own = lives_[value.id];
  Life& life = lives_[into.id];
  life = {std::min(life.begin, own.begin), std::max(life.end, own.end), life.uses + own.uses, life.weight + own.weight};
  owners_[value.id] = into;
}

void Homes::share_with_cells() {
  std::vector<std::uint32_t> next_set(code_.size(), code_.size());
  for (std::uint32_t at = code_.size(); at-- > 0;) {
    const Op op = code_.ops[at];
    if (op != Op::Get && op != Op::Set && op != Op::Var) continue;
    const Value cell = op == Op::Var ? Value{at} : code_.operands(at)[0];
    if (op == Op::Get) {
      is_alias_[at] = lives_[at].end <= next_set[cell.id];
      if (is_alias_[at]) merge({at}, cell);
      continue;
    }
    next_set[cell.id] = at;
    std::uint32_t before = at;
    while (before > 0 && is_alias_[before - 1]) --before;
    const Value value = owner(code_.operands(at).back());
    if (value.id + 1 == before && lives_[value.id].uses == 1 &&
        (is_pure(code_.ops[value.id]) || is_access(code_.ops[value.id])))
      merge(value, cell);
  }
}

/// A linear scan. When the numbers run out, the value that is used least for its length gives up its own.
std::vector<Value> Homes::number(const std::vector<Value>& values, Home::Kind kind, std::uint32_t most,
                                 std::uint32_t& used) {
  const auto ends_sooner = [&](Value a, Value b) {
    return std::pair(lives_[a.id].end, a) < std::pair(lives_[b.id].end, b);
  };
  const auto density = [&](Value value) { return lives_[value.id].density(); };
  std::set<Value, decltype(ends_sooner)> alive(ends_sooner);
  std::vector<std::uint32_t> spare;
  std::vector<Value> left_over;
  for (const Value value : values) {
    // An instruction reads before it writes, so its result can take the place of an operand that ends there.
    for (; !alive.empty() && lives_[alive.begin()->id].end <= lives_[value.id].begin; alive.erase(alive.begin()))
      spare.push_back(homes_[alive.begin()->id].number);
    if (spare.empty() && used < most) spare.push_back(kind == Home::InRegister ? ++used : used++);
    if (spare.empty()) {
      const auto least = std::ranges::min_element(alive, {}, density);
      const bool evicts = least != alive.end() && density(*least) < density(value);
      left_over.push_back(evicts ? *least : value);
      if (!evicts) continue;
      spare.push_back(homes_[least->id].number);
      alive.erase(least);
    }
    homes_[value.id] = {kind, spare.back()};
    spare.pop_back();
    alive.insert(value);
  }
  return left_over;
}

}  // namespace gyre::bytecode
