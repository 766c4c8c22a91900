#include "passes/lower/formulas.hpp"

#include <algorithm>

#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::passes {
namespace {

using namespace ir;

std::string parameter_word(const LoweredEntry& lowered, std::uint32_t scalar) {
  const std::vector<std::uint32_t>& firsts = lowered.parameters.first_scalar;
  if (scalar >= lowered.parameters.first_capacity) return "";
  const auto which = static_cast<std::uint32_t>(std::ranges::upper_bound(firsts, scalar) - firsts.begin() - 1);
  const Type type = lowered.source->code[which].type;
  const std::uint32_t word = scalar - firsts[which];
  if (type.is_scalar()) return concat('$', which);
  if (!type.is_buffer() || word % 2 == 0) return "";
  return type.rank() == 0 ? concat('#', which) : concat('#', which, '.', word / 2);
}

/// False if it is more than whole-number arithmetic on the arguments.
bool append_formula(const LoweredEntry& lowered, Value value, std::size_t depth, std::vector<std::string>& words) {
  constexpr std::size_t most_words = 512, deepest = 64;
  constexpr std::array known{Op::Add, Op::Sub, Op::Mul, Op::Div,    Op::Rem,    Op::Min, Op::Max,
                             Op::Shl, Op::Shr, Op::Eq,  Op::Ne,     Op::Lt,     Op::Le,  Op::Gt,
                             Op::Ge,  Op::And, Op::Or,  Op::Select, Op::Convert};
  const Function& flat = lowered.body;
  if (flat.type(value).is_float() || words.size() > most_words || depth > deepest) return false;
  if (value.is_constant()) {
    const Constant number = flat.constant(value);
    words.push_back(format_scalar(number.type == Type::Bool ? Type(Type::U8) : number.type, number.bits));
    return true;
  }
  const Op op = flat[value].op;
  if (op == Op::Param) return !words.emplace_back(parameter_word(lowered, value.id)).empty();
  if (std::ranges::find(known, op) == known.end()) return false;
  for (const Value operand : flat.operands(value.id)) {
    if (!append_formula(lowered, operand, depth + 1, words)) return false;
  }
  if (op != Op::Convert) words.emplace_back(info(op).spelling);
  return true;
}

}  // namespace

std::vector<std::string> formula_of(const LoweredEntry& lowered, std::uint32_t output) {
  const Function& flat = lowered.body;
  const auto is_wanted = [&](const Inst& inst) { return inst.op == Op::Output && inst.immediate == output; };
  const auto at = static_cast<std::uint32_t>(std::ranges::find_if(flat.code, is_wanted) - flat.code.begin());
  std::vector<std::string> words;
  return append_formula(lowered, flat.operands(at)[0], 0, words) ? words : std::vector<std::string>();
}

}  // namespace gyre::passes
