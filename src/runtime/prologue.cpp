#include "runtime/prologue.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "passes/common/loops.hpp"
#include "support/checked.hpp"
#include "support/limits.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::runtime {
namespace {

using ir::Op;

__int128_t as_number(Type type, std::uint64_t bits) {
  return type.is_signed() ? __int128_t{sign_extend(type, bits)} : __int128_t{bits};
}

}  // namespace

Prologue::Prologue(const ir::Function& code, const passes::LoweredEntry& lowered) : lowered_(lowered) {
  const ir::Function plain = passes::expand_counted_loops(code);
  const ir::Regions regions(plain);
  std::map<ir::Value, std::uint32_t> constant_registers;
  const auto register_of = [&](ir::Value value) {
    if (!value.is_constant()) return value.id;
    const auto [entry, added] = constant_registers.try_emplace(value, plain.size() + constants_.size());
    const auto [type, bits] = plain.constant(value);
    if (added) constants_.push_back({bits, as_number(type, bits)});
    return entry->second;
  };
  for (std::uint32_t at = 0; at < plain.size(); ++at) {
    const ir::Inst& inst = plain.code[at];
    const std::span<const ir::Value> in = plain.operands(at);
    Instruction made{inst.op, inst.type, in.empty() ? Type() : plain.type(in.back())};
    made.immediate = inst.immediate;
    std::ranges::transform(in, made.in.begin(), register_of);
    if (is_pure(inst.op)) made.evaluate = ir::evaluator(inst.op, made.operand_type, inst.type);
    uses_floats_ = uses_floats_ || (is_pure(inst.op) && (inst.type.is_float() || made.operand_type.is_float()));
    // Where control goes on from: the instruction after `jump`.
    const std::uint32_t region = regions.parent(at);
    made.jump = inst.op == Op::If                                         ? regions.middle(at)
                : inst.op == Op::Else                                     ? regions.end(region)
                : inst.op == Op::Break                                    ? regions.end(in[0].id)
                : inst.op == Op::Continue                                 ? in[0].id
                : inst.op == Op::End && plain.code[region].op == Op::Loop ? region
                                                                          : at;
    code_.push_back(made);
  }
}

Prologue::Register Prologue::compute(const Instruction& instruction, std::span<const Register> registers) {
  const Register& a = registers[instruction.in[0]];
  const Register& b = registers[instruction.in[1]];
  const Register& c = registers[instruction.in[2]];
  if (instruction.op == Op::Select) return a.bits != 0 ? b : c;
  const std::uint64_t bits = ir::evaluate(instruction.evaluate, a.bits, b.bits, c.bits);
  if (!instruction.type.is_integer() || !instruction.operand_type.is_integer())
    return {bits, as_number(instruction.type, bits)};
  constexpr __int128_t huge = __int128_t{1} << 100;
  __int128_t exact = 0;
  switch (instruction.op) {
    case Op::Add: exact = a.exact + b.exact; break;
    case Op::Sub: exact = a.exact - b.exact; break;
    case Op::Mul:
    case Op::Shl:
      if (__builtin_mul_overflow(
              a.exact, instruction.op == Op::Mul ? b.exact : __int128_t{1} << b.bits % width(instruction.type), &exact))
        exact = huge;
      break;
    case Op::Div: exact = b.exact == 0 ? 0 : a.exact / b.exact; break;
    case Op::Convert: exact = a.exact; break;
    // clang-format off
    GYRE_CASES(GYRE_IMPURE_OPS): GYRE_CASES(GYRE_FLOAT_OPS): GYRE_CASES(GYRE_COMPARISON_OPS): case Op::Neg:
    case Op::Min: case Op::Max: case Op::Abs: case Op::Rem: case Op::And: case Op::Or: case Op::Xor: case Op::Not:
    case Op::Shr: case Op::Rotl: case Op::Rotr: case Op::Popcount: case Op::Clz: case Op::Ctz: case Op::ReverseBits:
    case Op::MulHigh: case Op::Select: case Op::Bitcast:
      exact = as_number(instruction.type, bits);
      // clang-format on
  }
  return {bits, std::clamp(exact, -huge, huge)};
}

std::uint64_t Prologue::array_bytes(const passes::Array& array, const Register& length) const {
  std::uint64_t bytes = 0;
  if (length.exact == length.bits && !__builtin_mul_overflow(length.bits, array.element_bytes, &bytes)) return bytes;
  const bool is_negative = length.exact < 0 && length.exact >= INT64_MIN;
  throw Error(
      ErrorKind::Argument,
      concat("in ", ticked(lowered_.source->name), ": the length of ", ticked(array.name),
             is_negative ? concat(" comes to ", static_cast<std::int64_t>(length.exact)) : " overflows"),
      is_negative ? "check the arguments that it is computed from" : "check its arguments, and compute it in u64",
      array.where.resolve());
}

std::optional<Fault> Prologue::run(std::span<const std::uint64_t> arguments, std::span<std::uint64_t> frame,
                                   const Allocator& allocate) const {
  std::optional<StandardFloats> floats;
  if (uses_floats_) floats.emplace();
  thread_local std::vector<Register> scratch;
  std::vector<Register>& registers = scratch;
  registers.resize(code_.size());
  registers.insert(registers.end(), constants_.begin(), constants_.end());
  std::size_t iterations = 0;
  for (std::uint32_t at = 0; at < code_.size(); ++at) {
    const Instruction& instruction = code_[at];
    const Register& first = registers[instruction.in[0]];
    switch (instruction.op) {
      case Op::Param: registers[at] = {arguments[at], as_number(instruction.type, arguments[at])}; break;
      case Op::Output: frame[instruction.immediate] = first.bits; break;
      case Op::Var:
      case Op::Get: registers[at] = first; break;
      case Op::Set: registers[instruction.in[0]] = registers[instruction.in[1]]; break;
      case Op::Check:
        if (first.bits != 0) break;
        return Fault{&lowered_.sites[instruction.immediate], registers[instruction.in[1]].bits,
                     registers[instruction.in[2]].bits};
      case Op::Allocate: {
        const passes::Array* const array =
            instruction.immediate == passes::device_scratch ? nullptr : &lowered_.arrays[instruction.immediate];
        const std::uint64_t address =
            array == nullptr ? allocate(first.bits, {}) : allocate(array_bytes(*array, first), array->result_element);
        registers[at] = {address, address};
        break;
      }
      case Op::If: at = first.bits != 0 ? at : instruction.jump; break;
      case Op::Else:
      case Op::End:
      case Op::Break:
      case Op::Continue:
        if (instruction.jump < at && ++iterations > limits::length_iterations) {
          throw Error(ErrorKind::Limit,
                      concat("in ", ticked(lowered_.source->name), ": working out array lengths takes more than ",
                             limits::length_iterations, " loop iterations"),
                      "check that the loop ends, or pass the length as an argument");
        }
        at = instruction.jump;
        break;
      case Op::Loop:
      case Op::Block: break;
      GYRE_CASES(GYRE_PURE_OPS): registers[at] = compute(instruction, registers); break;
      // clang-format off
      GYRE_CASES(GYRE_OPS_BEFORE_ADDRESSED): GYRE_CASES(GYRE_OPS_UNTIL_KERNEL): case Op::FillMemory:
      case Op::CopyMemory: case Op::Foreign: case Op::For: case Op::Log: case Op::Quit: case Op::Poll: case Op::Pointer:
      case Op::Shared: case Op::Private: case Op::Read: case Op::Write: case Op::Update: case Op::Word: case Op::Fence:
      case Op::Barrier: case Op::GroupAny: case Op::GroupCount: case Op::WarpBarrier: case Op::Ballot: case Op::Shuffle:
      case Op::Match: case Op::Peers: case Op::PeerShuffle: case Op::Register: case Op::SetCondition: case Op::Dispatch:
        throw_internal(concat("the host cannot run `", info(instruction.op).spelling, '`'));
        // clang-format on
    }
  }
  return std::nullopt;
}

}  // namespace gyre::runtime
