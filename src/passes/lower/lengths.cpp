#include "passes/lower/lengths.hpp"

#include <algorithm>

#include "ir/builder.hpp"
#include "passes/common/prologue.hpp"
#include "support/limits.hpp"

namespace gyre::passes {
namespace {

using namespace ir;

class Reserver : Rewriter {
 public:
  Reserver(const Function& flat, const Lengths& lengths, const Dependence& unknown)
      : Rewriter(flat), lengths_(lengths), unknown_(unknown) {}

  Function run(const LoweredEntry& lowered, std::set<std::uint32_t>& unbounded) {
    for (std::uint32_t at = 0; at < source.size(); ++at) {
      const Inst& inst = source.code[at];
      const std::span<const Value> in = source.operands(at);
      here = inst.where;
      if (lengths_.first_rooms.contains(at) && unknown_.varies({at})) {
        const Value usual = estimate({at}, true);
        replace(at, usual ? usual : operand(at, 1));
      } else if (inst.op == Op::Allocate && unknown_.varies(in[0]) && !lengths_.first_rooms.contains(in[0].id)) {
        const Array& array = lowered.arrays[inst.immediate];
        const bool is_queue = array.origin == Value::none;
        const Value room = is_queue ? u64(0) : estimate(in[0], false);
        if (!room) unbounded.insert(array.origin);
        replace(at, named(emit(Op::Allocate, Type::U64, {room ? room : u64(0)}, inst.immediate), array.name));
      } else {
        copy(at);
      }
    }
    return finish();
  }

 private:
  Value estimate(Value length, bool may_be_too_low) {
    found_.clear();
    may_be_too_low_ = may_be_too_low;
    return most(length, 0);
  }

  [[nodiscard]] Value ceiling_of(Value old) const {
    if (const auto sure = lengths_.ceilings.find(old.id); sure != lengths_.ceilings.end()) return sure->second;
    const auto usual = lengths_.usual_ceilings.find(old.id);
    return may_be_too_low_ && usual != lengths_.usual_ceilings.end() ? usual->second : Value();
  }

  /// A u64 that the host knows and that `old` never exceeds, or nothing.
  Value most(Value old, std::size_t depth) {
    const Type type = source.type(old);
    // An extent is an i64. These ops give it the bits that they would give a u64.
    const bool is_like_unsigned = type == Type::I64 && (!unknown_.varies(old) || source.is(old, Op::Convert) ||
                                                        source.is(old, Op::Add) || source.is(old, Op::Mul));
    if (depth > limits::nesting || !(type.is_unsigned() || type == Type::Bool || is_like_unsigned)) return {};
    if (!unknown_.varies(old)) return convert(mapped(old), Type::U64);
    if (type == Type::Bool) return u64(1);
    if (const auto known = found_.find(old.id); known != found_.end()) return known->second;
    const Value ceiling = ceiling_of(old);
    const Value result = ceiling ? most(ceiling, depth + 1) : most_of_op(old, depth + 1);
    return found_[old.id] = result;
  }

  /// A subtraction has no bound, since it may wrap.
  Value most_of_op(Value old, std::size_t depth) {
    const Op op = source[old].op;
    const std::span<const Value> in = source.operands(old.id);
    if (op == Op::Convert || op == Op::Rem) return most(in[0], depth);
    if (op == Op::Div || op == Op::Shr) {
      const Value whole = most(in[0], depth);
      const bool is_exact = in[1].is_constant() && !source.equals(in[1], 0) && source.type(old) == Type::U64;
      return whole && is_exact ? apply(op, {whole, mapped(in[1])}) : whole;
    }
    if (op != Op::Add && op != Op::Mul && op != Op::Min && op != Op::Max && op != Op::Select) return {};
    const Value a = most(in[in.size() - 2], depth);
    const Value b = most(in.back(), depth);
    if (a && b) return apply(op == Op::Select ? Op::Max : op, {a, b});
    return op != Op::Min ? Value() : a ? a : b;
  }

  const Lengths& lengths_;
  const Dependence& unknown_;
  std::unordered_map<std::uint32_t, Value> found_;
  bool may_be_too_low_ = false;
};

}  // namespace

Function reserve_arrays(Function flat, const Lengths& lengths, const LoweredEntry& lowered,
                        std::set<std::uint32_t>& unbounded) {
  const auto is_computed = [&](const Inst& inst) { return !flat.operand_pool[inst.first_operand].is_constant(); };
  if (!flat.has(Op::Allocate, is_computed)) return flat;
  const Dependence unknown = unknown_at_submit(flat, Regions(flat));
  for (const auto& [queue, capacity] : lengths.capacities) {
    if (unknown.varies(capacity)) unbounded.insert(queue);
  }
  const auto is_unknown = [&](const Inst& inst) {
    return is_computed(inst) && unknown.varies(flat.operand_pool[inst.first_operand]);
  };
  if (!flat.has(Op::Allocate, is_unknown)) return flat;
  return Reserver(flat, lengths, unknown).run(lowered, unbounded);
}

}  // namespace gyre::passes
