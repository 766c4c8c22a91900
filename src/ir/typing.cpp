#include "ir/typing.hpp"

#include <algorithm>

#include "support/limits.hpp"

namespace gyre::ir {
namespace {

bool passes_as(Type given, Type wanted) {
  if (!wanted.is_buffer() || !given.is_buffer()) return given == wanted;
  const bool axes_fit = given.rank() == wanted.rank() || (given.rank() == 0 && wanted.rank() == 1);
  return axes_fit && given.element() == wanted.element() && (given.is_mutable() || !wanted.is_mutable());
}

bool is_flat_buffer(Type type) { return type.is_buffer() && type.rank() == 0; }

bool atomic_fits(Access access, Type cell) {
  const bool is_bitwise = access.atomic >= AtomicOp::And && access.atomic <= AtomicOp::Xor;
  return (is_bitwise ? cell.is_integer() : cell.is_number()) && cell.size() >= 4 && allows(access.atomic, access.order);
}

class Typing {
 public:
  Typing(const Function& function, std::uint32_t at)
      : function_(function), at_(at), inst_(function.code[at]), count_(inst_.operand_count) {}

  [[nodiscard]] bool fits() const {
    const Type given = inst_.type;
    switch (inst_.op) {
      GYRE_CASES(GYRE_PURE_OPS): return pure_types_fit(function_, at_);

      case Op::Param: return !is_flat() || given.is_scalar();
      case Op::Var: return is_value(given) && (count_ == 1 || (count_ == 0 && !is_flat())) && all_are(given);
      case Op::Partial: return is_value(given) && all_are(given);
      case Op::Get:
      case Op::Other: return is_cell(operand(0)) && all_are(given);
      case Op::Set: return is_cell(operand(0)) && all_are(type(0));

      case Op::Call: return call_fits();
      case Op::Result: return result_fits();
      case Op::Return: return count_ == (function_.returns == Type::Void ? 0U : 1U) && all_are(function_.returns);
      case Op::Otherwise: return is(0, Op::When) && type(1) == given;
      case Op::Chosen: return is(0, Op::Otherwise) && given.is_data() && all_are(given);
      case Op::Combine: return given.is_data() && all_are(given);
      case Op::Combined: return is(0, Op::Combine) && all_are(given);
      case Op::Accumulate: return is(0, Op::Combined) && all_are(type(0));
      case Op::Reduced:
        return function_.level == Level::Source ? count_ == 1 && is(0, Op::Combined) && all_are(given) : count_ == 0;
      case Op::Merge: return merge_fits();

      case Op::SharedVar: return given.is_data();
      case Op::ArrayVar:
      case Op::ReducedArray: return given.is_buffer() && count_ == axis_count(given) && all_are(Type::U64);
      case Op::ArrayName:
        return given.is_mutable() && given.rank() != 1 && count_ <= 1 && all_are(given) &&
               (count_ == 0 || is_own_array(function_, operand(0)));
      case Op::Assign: return is(0, Op::ArrayName) && all_are(type(0)) && is_own_array(function_, operand(1));
      case Op::Contribute:
        return place_fits() && type(0).is_buffer() && type(0).is_mutable() && combines(innermost(held())) &&
               innermost(held()).size() >= 4;
      case Op::Make: return members_fit();
      case Op::Load: return place_fits() && given == held();
      case Op::Store: return place_fits() && is_writable(operand(0));
      case Op::Atomic:
        return place_fits() && atomic_fits(inst_.access(), held()) &&
               (inst_.access().atomic == AtomicOp::Load || is_writable(operand(0)));
      case Op::Borrow: return borrow_fits();
      case Op::View: return is_flat_buffer(type(0)) && are_indices() && gives_view(0);
      case Op::Len: return (type(0).is_buffer() || type(0).is_queue()) && given == Type::U64;
      case Op::LoadAt: return is_flat_buffer(type(0)) && type(1).is_integer() && given.is_data();
      case Op::StoreAt:
        return is_flat_buffer(type(0)) && type(0).is_mutable() && type(1).is_integer() && type(2).is_data();
      case Op::Print: return all([](Type printed) { return printed.is_data(); });
      case Op::Fill: return type(0).is_mutable() && type(1) == type(0).element();
      case Op::Copy:
        return type(0).is_mutable() && type(1).element() == type(0).element() &&
               axis_count(type(0)) == axis_count(type(1));
      case Op::Swap: return type(0).is_mutable() && all_are(type(0));
      case Op::Resize:
      case Op::Truncate: return type(0).is_mutable() && is_flat_buffer(type(0)) && type(1).is_integer();
      case Op::Bind: return !given.is_data() && passes_as(type(0), given);
      case Op::QueueVar: return type(0) == Type::U64 && given.is_queue();
      case Op::Push: return type(0).is_queue() && type(1) == type(0).element();
      case Op::Clear: return type(0).is_queue();
      case Op::Reserve: return type(0).is_queue() && type(1).is_integer();
      case Op::Take: return type(0).is_queue() && given == Type::buffer(type(0).element(), false);

      case Op::Extent: return has_axis() && given == Type::I64;
      case Op::Conform: return count_ >= 2 && type(0).is_buffer() && count_ == 1 + axis_count(type(0)) && are_indices();
      case Op::Slice:
        return (count_ == 2 || count_ == 3) && has_axis() && are_indices() && gives_view(axis_count(type(0)));
      case Op::Pick: return has_axis() && are_indices() && type(0).rank() > 1 && gives_view(type(0).rank() - 1);
      case Op::Transpose: return has_axis() && gives_view(axis_count(type(0)));
      case Op::Flat: return has_axis() && gives_view(0);
      case Op::Reshape: return count_ >= 2 && is_flat_buffer(type(0)) && are_indices() && gives_view(count_ - 1);
      case Op::Range: return given.is_integer() && all_are(given);

      case Op::Span:
      case Op::Table:
      case Op::Pointer:
      case Op::Shared:
      case Op::Allocate:
      case Op::Tally: return given == Type::U64 && all_are(Type::U64);
      case Op::Private: return given == Type::U64 && (count_ == 0 || count_ == 2) && all_are(Type::U64);
      case Op::Total:
        return given == Type::U64 && is(0, Op::Tally) && inst_.immediate < function_[operand(0)].immediate;
      case Op::Read:
      case Op::Write:
      case Op::Update: return access_fits();
      case Op::Word: return is(0, Op::Read) && given == type(0).element() && inst_.immediate < type(0).count();
      case Op::FillMemory: return type(0) == Type::U64 && type(1) == Type::U64 && type(2).is_unsigned();
      case Op::CopyMemory: return all_are(Type::U64) && std::has_single_bit(inst_.immediate);
      case Op::Output:
      case Op::Log: return all([](Type scalar) { return scalar.is_scalar(); });
      case Op::Foreign: return count_ >= 1 && type(0) == Type::U32 && inst_.immediate < function_.foreign.size();
      case Op::Check: return type(0) == Type::Bool && all_are(Type::U64, 1);

      case Op::Map: return !function_.extents(at_).empty() && are_axes();
      case Op::Groups:
        return function_.extents(at_).size() == 1 && are_axes() && inst_.immediate >= 1 &&
               inst_.immediate <= limits::lanes;
      case Op::Index: return index_fits();
      case Op::Persist: return type(0) == Type::U64 && type(1) == Type::U32 && type(2) == Type::U64;
      case Op::For: return given.is_integer() && all_are(given);
      case Op::Break: return is(0, Op::Block) || is(0, Op::Loop) || is(0, Op::For);
      case Op::Continue: return is(0, Op::Loop) || is(0, Op::For);
      case Op::Dispatch:
        return count_ >= 2 && type(0) == Type::U32 &&
               std::ranges::all_of(function_.operands(at_).subspan(1),
                                   [&](Value way) { return function_.is(way, Op::Block); });
      case Op::Assert:
      case Op::When:
      case Op::If:
      case Op::Quit: return type(0) == Type::Bool;
      case Op::Else:
      case Op::Loop:
      case Op::Block:
      case Op::End:
      case Op::Poll:
      case Op::Fence:
      case Op::Barrier:
      case Op::WarpBarrier: return given == Type::Void;

      case Op::GroupAny: return given == Type::Bool && type(0) == Type::Bool;
      case Op::GroupCount:
      case Op::Ballot: return given == Type::U32 && type(0) == Type::Bool;
      case Op::Broadcast:
      case Op::Shuffle:
      case Op::PeerShuffle: return is_value(given) && type(0) == given && all_are(Type::U32, 1);
      case Op::Match: return given == Type::U32 && type(0).is_scalar();
      case Op::Peers: return given == Type::U32 && count_ <= 1 && all_are(Type::U64);
      case Op::WarpReduce:
      case Op::WarpScan:
      case Op::GroupReduce:
      case Op::GroupScan: return combines(given) && all_are(given);
      case Op::Register: return given == type_of(static_cast<Special>(inst_.immediate));
      case Op::SetCondition: return type(0) == Type::U64 && type(1) == Type::U32;
    }
    return false;
  }

 private:
  [[nodiscard]] Value operand(std::size_t which) const { return function_.operands(at_)[which]; }
  [[nodiscard]] Type type(std::size_t which) const { return function_.type(operand(which)); }
  [[nodiscard]] bool is(std::size_t which, Op op) const { return function_.is(operand(which), op); }
  [[nodiscard]] bool all(const auto& test, std::size_t from = 0) const {
    return std::ranges::all_of(function_.operands(at_).subspan(from),
                               [&](Value value) { return test(function_.type(value)); });
  }
  [[nodiscard]] bool all_are(Type wanted, std::size_t from = 0) const {
    return all([wanted](Type found) { return found == wanted; }, from);
  }
  [[nodiscard]] bool is_flat() const { return function_.level >= Level::Flat; }
  [[nodiscard]] bool is_value(Type of) const { return is_flat() ? of.is_scalar() : of.is_data(); }
  [[nodiscard]] bool is_cell(Value value) const {
    return function_.is(value, Op::Var) || function_.is(value, Op::Partial);
  }
  [[nodiscard]] bool is_writable(Value root) const {
    return is_cell(root) || function_.is(root, Op::SharedVar) || function_.type(root).is_mutable();
  }

  [[nodiscard]] bool combines(Type scalar) const {
    const auto combine = static_cast<Op>(inst_.immediate);
    return !combiner_name(combine).empty() && accepts(info(combine).rule, scalar);
  }
  [[nodiscard]] bool has_axis() const { return type(0).is_buffer() && inst_.immediate < axis_count(type(0)); }
  [[nodiscard]] bool are_indices() const {
    return all([](Type index) { return index.is_integer(); }, 1);
  }
  /// Once inlined, a parameter that is not `mut` may stand for an argument that is.
  [[nodiscard]] bool gives_view(std::size_t rank) const {
    return inst_.type.rank() == rank && passes_as(with_rank(type(0), rank), inst_.type);
  }
  [[nodiscard]] bool are_axes() const {
    return std::ranges::all_of(function_.operands(at_), [&](Value axis) {
      return function_.type(axis) == Type::U64 || function_.is(axis, Op::Range);
    });
  }

  [[nodiscard]] Type held() const { return function_.place_type(function_.place(at_)); }

  [[nodiscard]] bool place_fits() const {
    const std::size_t steps = function_.place(at_).size();
    return steps > 0 && !type(0).is_queue() && held().is_data() && all_are(held(), steps);
  }

  [[nodiscard]] bool borrow_fits() const {
    if (count_ == 1 && type(0).is_queue()) return inst_.type == Type::buffer(type(0).element(), false);
    return place_fits() && held().kind() == Type::Array &&
           passes_as(Type::buffer(held().element(), is_writable(operand(0))), inst_.type);
  }

  [[nodiscard]] bool members_fit() const {
    if (inst_.type.kind() == Type::Array) {
      return (count_ == 1 || count_ == inst_.type.count()) && all_are(inst_.type.element());
    }
    return inst_.type.kind() == Type::Struct &&
           std::ranges::equal(function_.operands(at_), inst_.type.fields(),
                              [&](Value value, const Field& field) { return function_.type(value) == field.type; });
  }

  [[nodiscard]] bool call_fits() const {
    if (inst_.immediate >= function_.callees.size()) return false;
    const Function& callee = *function_.callees[inst_.immediate];
    if (count_ != callee.parameter_count()) return false;
    for (std::uint32_t i = 0; i < count_; ++i) {
      const Type wanted = callee.code[i].type;
      const bool takes_elements =
          callee.is_builtin && wanted.is_scalar() && go_together(function_, function_.operands(at_));
      if (!passes_as(takes_elements ? innermost(type(i)) : type(i), wanted)) return false;
    }
    return callee.kind == FunctionKind::Function || function_.kind == FunctionKind::Pipeline;
  }

  [[nodiscard]] bool result_fits() const {
    return is(0, Op::Call) && inst_.immediate < function_.callees[function_[operand(0)].immediate]->results.size();
  }

  [[nodiscard]] bool merge_fits() const {
    const std::size_t first_cell = is_flat() ? 2 : 0;
    return count_ > first_cell && (!is_flat() || (type(0) == Type::U64 && type(1) == Type::U64)) &&
           std::ranges::all_of(function_.operands(at_).subspan(first_cell),
                               [&](Value value) { return is_cell(value); });
  }

  [[nodiscard]] bool index_fits() const {
    const std::uint64_t axis = inst_.immediate;
    if (count_ != 1 && (count_ != 2 || !is_flat() || !is(0, Op::Map) || type(1) != Type::U64)) return false;
    if (is(0, Op::Combine)) return axis < 2 && all_are(inst_.type);
    if (is(0, Op::Groups) && axis == 1) return inst_.type == Type::U32;
    if (!is(0, Op::Groups) && !is(0, Op::Map)) return false;
    const std::span<const Value> axes = function_.extents(operand(0).id);
    return axis < axes.size() && inst_.type == function_.type(axes[axis]);
  }

  /// Only thread code moves several words in one access. Memory holds a bool as a u8.
  [[nodiscard]] bool access_fits() const {
    if (count_ < 3 || type(0) != Type::U64 || type(1) != Type::U64 || type(2) != Type::Bool) return false;
    const bool may_be_wide = function_.level >= Level::Thread;
    if (inst_.op == Op::Read) return inst_.type.is_number() || (may_be_wide && inst_.type.kind() == Type::Array);
    if (inst_.op == Op::Write)
      return (count_ == 4 || (may_be_wide && count_ > 4)) && type(3).is_number() && all_are(type(3), 3);
    const Access access = inst_.access();
    if (count_ != 3 + value_count(access.atomic)) return false;
    const Type cell = access.atomic == AtomicOp::Store ? type(3) : inst_.type;
    return atomic_fits(access, cell) && all_are(cell, 3);
  }

  const Function& function_;
  std::uint32_t at_;
  const Inst& inst_;
  std::size_t count_;
};

}  // namespace

bool is_own_array(const Function& function, Value value) {
  const auto is = [&](Op op) { return function.is(value, op); };
  return function.type(value).is_buffer() && (is(Op::ArrayVar) || is(Op::ArrayName) || is(Op::Call) || is(Op::Result));
}

bool types_fit(const Function& function, std::uint32_t at) { return Typing(function, at).fits(); }

}  // namespace gyre::ir
