#include "passes/lower/moves.hpp"

#include <algorithm>
#include <utility>

#include "passes/lower/entry.hpp"
#include "support/text.hpp"

namespace gyre::passes {

using namespace ir;

Moves::Moves(const Function& inlined, const Regions& regions, const std::set<std::uint32_t>& unbounded)
    : inlined_(inlined), regions_(regions) {
  for (std::uint32_t at = 0; at < inlined.size(); ++at) {
    const Op op = inlined.ops[at];
    const std::span<const Value> in = inlined.operands(at);
    if (op == Op::ArrayVar || op == Op::ArrayName) {
      arrays_[at] = {families_.size()};
      families_.push_back({.members = {at}, .grows = unbounded.contains(at)});
      if (op == Op::ArrayName && !in.empty()) join(at, in[0].id);
    } else if (op == Op::Truncate) {
      Member& array = own_array(at, 0);
      array.is_truncated = families_[array.family].is_truncated = true;
      if (inlined.is(in[0], Op::ArrayName)) families_[array.family].grows = true;  // That gives a name a length to set.
    } else if (op == Op::Swap) {
      own_array(at, 0).needs_cells = true;
      own_array(at, 1).needs_cells = true;
      join(in[0].id, in[1].id);
      // A name's array, or a caller's, may have been declared with any length.
      if (inlined.code[at].immediate != 0 || inlined.is(in[0], Op::ArrayName) || inlined.is(in[1], Op::ArrayName))
        families_[own_array(at, 0).family].grows = true;
    } else if (op == Op::Resize) {
      families_[own_array(at, 0).family].grows = true;
    } else if (op == Op::Assign) {
      Member& name = arrays_.at(in[0].id);
      name.is_assigned = true;
      name.needs_cells = name.needs_cells || regions.parent(at) != regions.parent(in[0].id);
      join(in[0].id, in[1].id);
    }
  }
  for (const Value result : inlined.results) {
    if (arrays_.contains(result.id)) families_[arrays_.at(result.id).family].has_result = true;
  }
}

Moves::Member& Moves::own_array(std::uint32_t user, std::size_t operand) {
  const Value array = inlined_.operands(user)[operand];
  if (const auto found = arrays_.find(array.id); found != arrays_.end()) return found->second;
  const Location where = inlined_.code[user].where;
  const std::string problem = concat('`', info(inlined_.ops[user]).spelling, "` takes arrays that a pipeline declares");
  if (!inlined_.is(array, Op::Param)) fail(where, problem + ", and is given a view", "pass the whole array");
  throw NeedsCallersArray(ErrorKind::Type, concat(problem, ", and ", ticked(inlined_.name_of(array)), " is the host's"),
                          "declare one with `var name: [T; length];` or as a result, and copy(to, from) into it",
                          where.resolve());
}

void Moves::join(std::uint32_t a, std::uint32_t b) {
  std::size_t larger = arrays_.at(a).family;
  std::size_t smaller = arrays_.at(b).family;
  if (larger == smaller) return;
  if (families_[larger].members.size() < families_[smaller].members.size()) std::swap(larger, smaller);
  const Family joining = std::exchange(families_[smaller], {});
  families_[larger].is_truncated = families_[larger].is_truncated || joining.is_truncated;
  families_[larger].grows = families_[larger].grows || joining.grows;
  for (const std::uint32_t member : joining.members) {
    families_[larger].members.push_back(member);
    arrays_.at(member).family = larger;
  }
}

bool Moves::may_be_shortened(std::uint32_t array) const {
  return arrays_.at(array).is_truncated || (needs_cells(array) && family_of(array).is_truncated);
}

std::vector<std::uint32_t> Moves::takers_at(std::uint32_t array, std::uint32_t at) const {
  const auto is_taker = [&](std::uint32_t other) {
    if (!needs_cells(other) && inlined_.ops[other] != Op::ArrayName) return false;
    const std::uint32_t scope = regions_.parent(other);
    if (other >= at || scope == Regions::outside) return other < at;
    return at < (other < regions_.middle(scope) ? regions_.middle(scope) : regions_.end(scope));
  };
  std::vector<std::uint32_t> found;
  std::ranges::copy_if(family_of(array).members, std::back_inserter(found), is_taker);
  return found;
}

std::size_t Moves::count_outliving(std::uint32_t array) const {
  const std::uint32_t loop = loop_around(inlined_, regions_, array);
  return loop == Regions::outside ? 0 : takers_at(array, loop).size();
}

}  // namespace gyre::passes
