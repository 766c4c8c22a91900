#include "passes/common/launches.hpp"

#include "passes/common/slice.hpp"

namespace gyre::passes {

using namespace ir;

Function address_launches(Function flat) {
  flat.level = Level::Addressed;
  std::vector<bool> is_kept(flat.size(), true);
  for (std::uint32_t at = 0; at < flat.size(); ++at) {
    const Op op = flat.ops[at];
    Inst& inst = flat.code[at];
    if (op == Op::Span) is_kept[at] = false;
    if (is_domain(op)) inst.operand_count = static_cast<std::uint32_t>(flat.extents(at).size());
    if (op == Op::Table) {
      inst.op = flat.ops[at] = Op::Pointer;
      inst.immediate = static_cast<std::uint64_t>(Use::Reads);
    } else if (op == Op::Pointer) {
      Value& span = flat.operand_pool[inst.first_operand];
      const Footprint does = flat[span].footprint();
      inst.immediate = static_cast<std::uint64_t>(does.is_written     ? Use::Writes
                                                  : does.at_own_index ? Use::ReadsInPlace
                                                                      : Use::Reads);
      if (does.reach > Footprint::short_offsets) inst.immediate |= std::uint64_t{does.reach} << 8;
      span = flat.operand(span, 0);
    }
  }
  return keep_only(std::move(flat), is_kept);
}

bool is_only_read(const Function& flat, Value root) {
  return flat.is(root, Op::Pointer) && !flat[flat.operand(root, 0)].footprint().is_written;
}

}  // namespace gyre::passes
