#include "ir/verify.hpp"

#include <algorithm>

#include "support/limits.hpp"
#include "support/text.hpp"

namespace gyre::ir {
namespace {

bool passes_as(Type given, Type wanted) {
  if (!wanted.is_buffer() || !given.is_buffer()) return given == wanted;
  return given.element() == wanted.element() && (given.is_mutable() || !wanted.is_mutable());
}

class Verifier {
 public:
  Verifier(const Function& function, std::string_view author)
      : function_(function), author_(author), scope_of_(function.size()) {}

  void run() {
    for (at_ = 0; at_ < function_.size(); ++at_) {
      const Inst& inst = function_.code[at_];
      require(inst.op == function_.ops[at_], "is listed under another op");
      const int expected = info(inst.op).operands;
      require(expected == any || inst.operand_count == static_cast<std::uint32_t>(expected),
              "has the wrong operand count");
      require((inst.op == Op::Param) == (at_ < function_.parameter_count()), "is out of place: parameters come first");
      for (const Value operand : function_.operands(at_)) {
        require(is_visible(operand), "uses a value outside the block that made it");
      }
      require(is_pure(inst.op) ? pure_types_fit(inst) : types_fit(inst), "has operands of the wrong type");
      if (info(inst.op).effect >= Effect::Opens) track_regions(inst.op);
      scope_of_[at_] = open_.back().id;
    }
    if (open_.size() > 1) {
      at_ = open_.back().opener;
      refuse("is never closed");
    }
  }

 private:
  struct Scope {
    std::uint32_t opener, id;
  };

  void require(bool holds, const char* otherwise) const {
    if (!holds) refuse(otherwise);
  }

  [[noreturn]] void refuse(const char* problem) const {
    const Inst& inst = function_.code[at_];
    fail(inst.where, concat("in ", author_, ": operation ", at_, " (`", info(inst.op).spelling, "`) ", problem),
         "mend the code that built it");
  }

  [[nodiscard]] bool is_visible(Value value) const {
    if (value.is_constant()) return !value.is_pooled() || value.id - Value::pooled < function_.constants.size();
    return value.id < at_ && is_open_[scope_of_[value.id]] != 0;
  }

  void open_scope(std::uint32_t opener) {
    open_.push_back({opener, static_cast<std::uint32_t>(is_open_.size())});
    is_open_.push_back(1);
  }

  void track_regions(Op op) {
    const bool divides = op == Op::Else || op == Op::Otherwise;
    if (divides || closes_region(op)) {
      require(open_.size() > 1, "is in no region");
      const Scope closed = open_.back();
      const Op opened_by = function_.code[closed.opener].op;
      const bool fits = op == Op::End ? opened_by != Op::When && opened_by != Op::Otherwise && opened_by != Op::Combine
                        : op == Op::Else     ? opened_by == Op::If
                        : op == Op::Combined ? opened_by == Op::Combine
                                             : opened_by == (op == Op::Chosen ? Op::Otherwise : Op::When);
      require(fits, "does not belong to the region around it");
      is_open_[closed.id] = 0;
      open_.pop_back();
    }
    if (divides || opens_region(op)) open_scope(at_);
  }

  [[nodiscard]] Value operand(std::size_t which) const { return function_.operands(at_)[which]; }
  [[nodiscard]] Type type(std::size_t which) const { return function_.type(operand(which)); }
  [[nodiscard]] bool all_are(Type wanted, std::size_t from = 0) const {
    return std::ranges::all_of(function_.operands(at_).subspan(from),
                               [&](Value value) { return function_.type(value) == wanted; });
  }
  [[nodiscard]] bool in_pipeline() const { return function_.kind == FunctionKind::Pipeline; }
  [[nodiscard]] bool is_cell(Value value) const {
    return function_.is(value, Op::Var) || function_.is(value, Op::Partial);
  }
  [[nodiscard]] bool is_writable(Value root) const {
    return is_cell(root) || function_.is(root, Op::SharedVar) || function_.type(root).is_mutable();
  }

  [[nodiscard]] bool pure_types_fit(const Inst& inst) const {
    const std::span<const Value> in = function_.operands(at_);
    const Type first = function_.type(in.front());
    const Type last = function_.type(in.back());
    if (!inst.type.is_scalar() || !first.is_scalar() || (in.size() == 3 && function_.type(in[1]) != last)) return false;
    switch (inst.op) {
      case Op::Convert: return true;
      case Op::Bitcast: return inst.type.is_number() && first.is_number() && inst.type.size() == first.size();
      case Op::Select: return first == Type::Bool && last == inst.type;
      default:
        return accepts(info(inst.op).rule, first) && last == first &&
               inst.type == (is_comparison(inst.op) ? Type(Type::Bool) : first);
    }
  }

  [[nodiscard]] bool place_fits(const Inst& inst) const {
    const std::size_t values = inst.op == Op::Store ? 1 : inst.op == Op::Atomic ? value_count(inst.access().atomic) : 0;
    if (inst.operand_count <= values) return false;
    if (type(0).is_queue())
      return inst.op == Op::Borrow && inst.operand_count == 1 && inst.type == Type::buffer(type(0).element(), false);
    const Type held = function_.place_type(function_.place(at_));
    if (!held.is_data() || !all_are(held, inst.operand_count - values)) return false;
    switch (inst.op) {
      case Op::Load: return inst.type == held;
      case Op::Store: return is_writable(operand(0));
      case Op::Borrow:
        return held.kind() == Type::Array &&
               passes_as(Type::buffer(held.element(), is_writable(operand(0))), inst.type);
      default: break;
    }
    const Access access = inst.access();
    const bool is_bitwise = access.atomic >= AtomicOp::And && access.atomic <= AtomicOp::Xor;
    return (is_bitwise ? held.is_integer() : held.is_number()) && held.size() >= 4 &&
           allows(access.atomic, access.order) && (access.atomic == AtomicOp::Load || is_writable(operand(0)));
  }

  [[nodiscard]] bool members_fit(const Inst& inst) const {
    if (inst.type.kind() == Type::Array) {
      return (inst.operand_count == 1 || inst.operand_count == inst.type.count()) && all_are(inst.type.element());
    }
    return inst.type.kind() == Type::Struct &&
           std::ranges::equal(function_.operands(at_), inst.type.fields(),
                              [&](Value value, const Field& field) { return function_.type(value) == field.type; });
  }

  [[nodiscard]] bool call_fits(const Inst& inst) const {
    if (inst.immediate >= function_.callees.size()) return false;
    const Function& callee = *function_.callees[inst.immediate];
    if (inst.operand_count != callee.parameter_count()) return false;
    for (std::uint32_t i = 0; i < inst.operand_count; ++i) {
      if (!passes_as(type(i), callee.code[i].type)) return false;
    }
    return callee.kind == FunctionKind::Function || in_pipeline();
  }

  [[nodiscard]] bool types_fit(const Inst& inst) const {
    const std::size_t count = inst.operand_count;
    switch (inst.op) {
      case Op::Var: return inst.type.is_data() && count <= 1 && all_are(inst.type);
      case Op::ArrayVar: return in_pipeline() && type(0) == Type::U64 && inst.type.is_buffer();
      case Op::Make: return members_fit(inst);
      case Op::Load:
      case Op::Store:
      case Op::Atomic:
      case Op::Borrow: return place_fits(inst);
      case Op::View: return type(0).is_buffer() && inst.type == type(0) && type(1).is_integer() && type(2).is_integer();
      case Op::Len: return (type(0).is_buffer() || type(0).is_queue()) && inst.type == Type::U64;
      case Op::QueueVar: return in_pipeline() && type(0) == Type::U64 && inst.type.is_queue();
      case Op::Push: return type(0).is_queue() && type(1) == type(0).element();
      case Op::Clear: return in_pipeline() && type(0).is_queue();
      case Op::Take: return type(0).is_queue() && inst.type == Type::buffer(type(0).element(), false);
      case Op::Combine:
      case Op::Combined: return inst.type.is_data() && all_are(inst.type);
      case Op::Accumulate: return function_.is(operand(0), Op::Combined) && all_are(type(0));
      case Op::LoadAt: return type(0).is_buffer() && type(1).is_integer() && inst.type.is_data();
      case Op::StoreAt: return type(0).is_buffer() && type(0).is_mutable() && type(1).is_integer() && type(2).is_data();
      case Op::Call: return call_fits(inst);
      case Op::Result: return function_.is(operand(0), Op::Call);
      case Op::Fill: return in_pipeline() && type(0).is_mutable() && type(1) == type(0).element();
      case Op::Copy: return in_pipeline() && type(0).is_mutable() && type(1).element() == type(0).element();
      case Op::Swap:
        return function_.is(operand(0), Op::ArrayVar) && function_.is(operand(1), Op::ArrayVar) && all_are(type(0));
      case Op::Truncate: return function_.is(operand(0), Op::ArrayVar) && type(1).is_integer();
      case Op::Assert:
      case Op::GroupAny:
      case Op::Ballot:
      case Op::When:
      case Op::If: return type(0) == Type::Bool;
      case Op::Broadcast:
      case Op::Shuffle: return inst.type.is_data() && type(0) == inst.type && type(1) == Type::U32;
      case Op::Match: return type(0).is_scalar();
      case Op::WarpReduce:
      case Op::WarpScan: {
        const auto combine = static_cast<Op>(inst.immediate);
        return !combiner_name(combine).empty() && accepts(info(combine).rule, inst.type) && all_are(inst.type);
      }
      case Op::Otherwise: return function_.is(operand(0), Op::When) && type(1) == inst.type;
      case Op::Chosen: return inst.type.is_data() && all_are(inst.type);
      case Op::For: return inst.type.is_integer() && all_are(inst.type);
      case Op::Map: return count >= 1 && all_are(Type::U64);
      case Op::Groups: return all_are(Type::U64) && inst.immediate >= 1 && inst.immediate <= limits::lanes;
      case Op::Index:
        return !operand(0).is_constant() &&
               (is_domain(function_[operand(0)].op) || function_.is(operand(0), Op::Combine));
      case Op::Break: return function_.is(operand(0), Op::Block) || is_loop(function_[operand(0)].op);
      case Op::Continue: return is_loop(function_[operand(0)].op);
      case Op::Return: return count == (function_.returns == Type::Void ? 0U : 1U) && all_are(function_.returns);
      case Op::Get: return is_cell(operand(0)) && all_are(inst.type);
      case Op::Set: return is_cell(operand(0)) && all_are(type(0));
      case Op::Check: return type(0) == Type::Bool && all_are(Type::U64, 1);
      case Op::Read:
      case Op::Write:
      case Op::Update: return count >= 3 && type(0) == Type::U64 && type(1) == Type::U64 && type(2) == Type::Bool;
      default: return true;
    }
  }

  const Function& function_;
  std::string_view author_;
  std::uint32_t at_ = 0;
  std::vector<std::uint32_t> scope_of_;
  std::vector<std::uint8_t> is_open_{1};
  std::vector<Scope> open_{{0, 0}};
};

}  // namespace

void verify(const Function& function, std::string_view author) { Verifier(function, author).run(); }

}  // namespace gyre::ir
