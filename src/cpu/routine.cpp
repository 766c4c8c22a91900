#include "cpu/routine.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "support/scalars.hpp"

namespace gyre::cpu {
namespace {

using namespace ir;

class Assembler {
 public:
  /// Assembles the instructions in [begin, stop). Values from before `begin` are those of `outer`.
  Assembler(const Function& flat, const Regions& regions, std::uint32_t begin, std::uint32_t stop, Assembler* outer)
      : flat_(flat),
        regions_(regions),
        begin_(begin),
        stop_(stop),
        outer_(outer),
        registers_(stop - begin),
        position_(stop - begin),
        dying_(stop - begin) {}

  Routine run(std::uint32_t next_slot) {
    find_last_uses();
    std::uint32_t level = 0;
    for (std::uint32_t at = begin_; at < stop_; ++at) {
      const Inst& inst = flat_.code[at];
      position_[at - begin_] = static_cast<std::uint32_t>(routine_.code.size());
      Instruction made = translate(at);
      if (inst.op == Op::Param || inst.op == Op::Allocate) made.immediate = next_slot++;
      if (is_domain(inst.op)) {
        made.jump = static_cast<std::uint32_t>(routine_.kernels.size());
        routine_.kernels.push_back(Assembler(flat_, regions_, at + 1, regions_.end(at), this).run(0));
        routine_.kernels.back().name = flat_.name_of({at});
      } else if (opens_region(inst.op)) {
        made.level = ++level;
        routine_.levels = std::max(routine_.levels, level + 1);
      } else if (inst.op == Op::End) {
        --level;
      }
      routine_.code.push_back(std::move(made));
      for (const std::uint32_t last = is_domain(inst.op) ? regions_.end(at) : at;; ++at) {
        for (const std::uint32_t dead : dying_[at - begin_]) free_.push_back(registers_[dead - begin_].index);
        if (at == last) break;
      }
    }
    link();
    return std::move(routine_);
  }

 private:
  [[nodiscard]] bool is_own(Value value) const { return !value.is_constant() && value.id >= begin_; }

  /// A value that a loop uses lives to the end of that loop, since the next round needs it too.
  void find_last_uses() {
    std::vector<std::uint32_t> last(stop_ - begin_);
    std::vector<std::uint32_t> loops;
    std::uint32_t kernel_end = 0;
    std::vector<bool> has_register(stop_ - begin_);
    for (std::uint32_t at = begin_; at < stop_; ++at) {
      while (!loops.empty() && regions_.end(loops.back()) < at) loops.pop_back();
      last[at - begin_] = at;
      has_register[at - begin_] = flat_.code[at].type != Type::Void && (kernel_end == 0 || at > kernel_end);
      for (const Value operand : flat_.operands(at)) {
        if (!is_own(operand)) continue;
        const auto entered_later = std::ranges::upper_bound(loops, operand.id);
        last[operand.id - begin_] =
            std::max(last[operand.id - begin_], entered_later == loops.end() ? at : regions_.end(*entered_later));
      }
      if (flat_.code[at].op == Op::Loop) loops.push_back(at);
      if (is_domain(flat_.code[at].op)) kernel_end = regions_.end(at);
    }
    for (std::uint32_t i = 0; i < last.size(); ++i) {
      if (has_register[i]) dying_[last[i] - begin_].push_back(begin_ + i);
    }
  }

  Register operand(Value value) {
    if (is_own(value)) return registers_[value.id - begin_];
    const auto [known, is_new] = imported_.try_emplace(
        value, Register{routine_.registers, static_cast<std::uint32_t>(flat_.type(value).size())});
    if (is_new) {
      ++routine_.registers;
      routine_.imports.push_back(value.is_constant() ? Routine::Import{known->second, flat_.constant(value).bits}
                                                     : Routine::Import{known->second, 0, outer_->operand(value)});
    }
    return known->second;
  }

  Instruction translate(std::uint32_t at) {
    const Inst& inst = flat_.code[at];
    const std::span<const Value> in = flat_.operands(at);
    Instruction made{.op = inst.op, .type = inst.type, .immediate = inst.immediate, .origin = at};
    if (!is_jump(inst.op) && inst.op != Op::Index) {
      for (const Value value : in) made.in.push_back(operand(value));
    }
    if (inst.type != Type::Void) {
      if (free_.empty()) free_.push_back(routine_.registers++);
      made.out = registers_[at - begin_] = {free_.back(), static_cast<std::uint32_t>(inst.type.size())};
      free_.pop_back();
    } else if (!in.empty()) {
      made.type = flat_.type(in.back());
    }
    if (is_pure(inst.op)) made.evaluate = evaluator(inst.op, flat_.type(in.back()), inst.type);
    if (inst.op == Op::Var || inst.op == Op::Get || inst.op == Op::Pointer)
      made.evaluate = evaluator(Op::Bitcast, inst.type, inst.type);
    if (inst.op == Op::Update && inst.access().atomic <= AtomicOp::Xor) {
      const auto combine = find_combiner(atomic_names[static_cast<std::size_t>(inst.access().atomic)]);
      made.combine = evaluator(combine.value_or(Op::Add), inst.type, inst.type);
    }
    if (inst.op == Op::Shared || inst.op == Op::Private) {
      std::uint32_t& used = inst.op == Op::Shared ? routine_.shared_bytes : routine_.private_bytes;
      made.jump = std::exchange(used, used + inst.storage().bytes);
    }
    routine_.has_loops = routine_.has_loops || inst.op == Op::Loop;
    return made;
  }

  void link() {
    const auto position = [&](std::uint32_t at) { return position_[at - begin_]; };
    // Where the lanes of the region around `at` next meet others.
    const auto next_marker = [&](std::uint32_t at) {
      const std::uint32_t region = regions_.parent(at);
      if (region == Regions::outside || region < begin_) return static_cast<std::uint32_t>(routine_.code.size());
      return position(at < regions_.middle(region) ? regions_.middle(region) : regions_.end(region));
    };
    for (Instruction& made : routine_.code) {
      const std::uint32_t at = made.origin;
      const std::uint32_t region = is_jump(made.op) ? flat_.operands(at)[0].id : regions_.parent(at);
      if (made.op == Op::If) made.jump = position(regions_.middle(at));
      if (made.op != Op::Else && made.op != Op::End && !is_jump(made.op)) continue;
      made.level = routine_.code[position(region)].level;
      made.jump = next_marker(made.op == Op::End ? region : at);
      if (made.op == Op::End && flat_.code[region].op == Op::Loop) made.loop_start = position(region) + 1;
    }
  }

  const Function& flat_;
  const Regions& regions_;
  std::uint32_t begin_, stop_;
  Assembler* outer_;
  Routine routine_;
  std::vector<Register> registers_;
  std::vector<std::uint32_t> position_, free_;
  std::vector<std::vector<std::uint32_t>> dying_;
  std::map<Value, Register> imported_;
};

}  // namespace

Routine assemble(const Function& flat, std::uint32_t first_slot) {
  const Regions regions(flat);
  return Assembler(flat, regions, 0, flat.size(), nullptr).run(first_slot);
}

}  // namespace gyre::cpu
