#include "ir/builder.hpp"
#include "passes/passes.hpp"

namespace gyre::passes {

using namespace ir;

Function slice(const Function& flat, const std::function<bool(std::uint32_t)>& is_needed) {
  const Regions regions(flat);
  // What comes alive with an instruction besides its operands and its region: a cell's Sets, a region's jumps.
  // Each is a list, linked through `next`.
  std::vector<std::uint32_t> dependants(flat.size(), Value::none);
  std::vector<std::uint32_t> next(flat.size());
  for (std::uint32_t at = 0; at < flat.size(); ++at) {
    const Op op = flat.code[at].op;
    if (op == Op::Set || is_jump(op)) next[at] = std::exchange(dependants[flat.operands(at)[0].id], at);
    if (op == Op::Else || op == Op::End) next[at] = std::exchange(dependants[regions.parent(at)], at);
  }
  std::vector<bool> is_live(flat.size());
  std::vector<std::uint32_t> work;
  const auto keep = [&](std::uint32_t at) {
    if (at == Regions::outside || is_live[at]) return;
    is_live[at] = true;
    work.push_back(at);
  };
  for (std::uint32_t at = 0; at < flat.size(); ++at) {
    if (flat.code[at].op == Op::Param || is_needed(at)) keep(at);
  }
  while (!work.empty()) {
    const std::uint32_t at = work.back();
    work.pop_back();
    keep(regions.parent(at));
    for (std::uint32_t dependant = dependants[at]; dependant != Value::none; dependant = next[dependant])
      keep(dependant);
    for (const Value operand : flat.operands(at)) {
      if (!operand.is_constant()) keep(operand.id);
    }
  }
  Rewriter out(flat);
  for (std::uint32_t at = 0; at < flat.size(); ++at) {
    if (!is_live[at]) continue;
    if (flat.code[at].op == Op::End && out.function.code.back().op == Op::Else) out.truncate(out.function.size() - 1);
    out.copy(at);
  }
  return out.finish();
}

Function remove_dead_code(const Function& flat) {
  return slice(flat, [&](std::uint32_t at) {
    const Op op = flat.code[at].op;
    // A `while` stays, since it may never end, and that is for a time-out to report.
    return op == Op::Loop || op == Op::Merge || (info(op).effect == Effect::Writes && op != Op::Set);
  });
}

Function optimise(const Function& flat, Extent extent) {
  return verified(remove_dead_code(verified(simplify(flat, extent), "simplify")), "remove_dead_code");
}

}  // namespace gyre::passes
