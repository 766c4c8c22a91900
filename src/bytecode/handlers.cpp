// The list of handlers, which follows from the op table.
#include <algorithm>

#include "bytecode/format.hpp"
#include "ir/typing.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace gyre::bytecode {
namespace {

using namespace ir;
using Handlers = std::vector<Handler>;

void for_each_scalar_type(const auto& visit) {
  for (int kind = Type::Bool; kind <= Type::F64; ++kind) visit(static_cast<Type::Kind>(kind));
}

void add_for_all_types(Handlers& all, Op op) {
  for_each_scalar_type([&](Type::Kind result) {
    for_each_scalar_type([&](Type::Kind operand) {
      if (scalar_types_fit(op, result, operand, operand, operand) && !keeps_bits(op, result, operand))
        all.push_back({Handler::Compute, op, result, operand});
    });
  });
}

void add_access(Handlers& all, Op op, Type::Kind type, AtomicOp atomic = {}) {
  for (const Handler::Kind kind : {Handler::GlobalAccess, Handler::SharedAccess})
    all.push_back({kind, op, Type::Void, type, static_cast<std::uint8_t>(atomic)});
}

void add_atomics(Handlers& all) {
  for (std::size_t number = 0; number < atomic_names.size(); ++number) {
    const auto atomic = static_cast<AtomicOp>(number);
    for (const Type::Kind type : {Type::U32, Type::U64}) add_access(all, Op::Update, type, atomic);
    if (atomic <= AtomicOp::Max) {
      for (const Type::Kind type :
           atomic == AtomicOp::Add ? std::array{Type::F32, Type::F64} : std::array{Type::I32, Type::I64})
        add_access(all, Op::Update, type, atomic);
    }
  }
}

/// An op that only moves bits needs no handler for each type.
void add_handlers(Handlers& all, Op op) {
  const auto add = [&](Type::Kind result, Type::Kind last, auto detail) {
    all.push_back({Handler::Compute, op, result, last, static_cast<std::uint8_t>(detail)});
  };
  switch (op) {
    GYRE_CASES(GYRE_PURE_OPS): return op == Op::Select ? add(Type::U64, Type::U64, 0) : add_for_all_types(all, op);
    case Op::Read:
    case Op::Write:
      for (const Type::Kind type : {Type::U8, Type::U16, Type::U32, Type::U64}) add_access(all, op, type);
      return;
    case Op::Param:
      for (const Type::Kind type : {Type::U8, Type::U16, Type::U32, Type::U64})
        all.push_back({Handler::Argument, op, type});
      return;
    case Op::Update: return add_atomics(all);
    case Op::Fence:
    case Op::Barrier:
    case Op::WarpBarrier: return add(Type::Void, Type::Void, 0);
    case Op::GroupAny: return add(Type::Bool, Type::Bool, 0);
    case Op::GroupCount:
    case Op::Ballot: return add(Type::U32, Type::Bool, 0);
    case Op::Match: return add(Type::U32, Type::U64, 0);
    case Op::Shuffle:
      for (const Type::Kind type : {Type::Bool, Type::U8, Type::U16, Type::U32, Type::U64}) add(type, Type::U32, 0);
      return;
    case Op::Register:
      for (int which = 0; which <= static_cast<int>(Special::Nanoseconds); ++which)
        add(type_of(static_cast<Special>(which)).kind(), Type::Void, which);
      return;
      // clang-format off
    // The encoder turns these into registers and jumps.
    case Op::Var: case Op::Get: case Op::Set: case Op::Pointer: case Op::Shared: case Op::Private: case Op::If:
    case Op::Else: case Op::Loop: case Op::Block: case Op::End: case Op::Break: case Op::Continue:
    // No code for the interpreter has these.
    case Op::Word: case Op::Peers: case Op::PeerShuffle: case Op::SetCondition: case Op::Dispatch:
    GYRE_CASES(GYRE_OPS_BEFORE_MACHINE): return;
      // clang-format on
  }
}

Handlers list_handlers() {
  Handlers all;
  for (std::size_t op = 0; op < op_table.size(); ++op) add_handlers(all, static_cast<Op>(op));
  for (int kind = Handler::RoomAddress; kind <= Handler::Exit; ++kind)
    all.push_back({static_cast<Handler::Kind>(kind)});
  std::ranges::sort(all);
  return all;
}

}  // namespace

bool keeps_bits(Op op, Type result, Type operand) {
  if (op != Op::Convert) return op == Op::Bitcast || (op == Op::Abs && operand.is_unsigned());
  if (!result.is_integer() || operand.is_float()) return result == operand;
  return operand.is_signed() ? result.size() == operand.size() : result.size() >= operand.size();
}

std::span<const Handler> handlers() {
  static const Handlers& all = *new Handlers(list_handlers());  // Never destroyed: a helper may be at work at exit.
  return all;
}

std::uint16_t number_of(const Handler& handler) {
  const std::span<const Handler> all = handlers();
  const auto found = std::ranges::lower_bound(all, handler);
  if (found == all.end() || *found != handler)
    throw_internal(concat("the interpreter has no `", info(handler.op).spelling, "` of ", Type(handler.last)));
  return static_cast<std::uint16_t>(found - all.begin());
}

}  // namespace gyre::bytecode
