#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/ops.hpp"
#include "ir/source.hpp"

namespace gyre::ir {

struct Constant {
  Type type;
  std::uint64_t bits = 0;  ///< For an aggregate, the position of its bytes in `texts`.
};

/// The position of an instruction in its function, or a constant. A small scalar is held here, so that passes need
/// not look it up; any other constant is a position in the function's pool.
struct Value {
  static constexpr std::uint32_t none = ~0U, pooled = 2U << 30, small = 3U << 30, small_bits = 26;
  std::uint32_t id = none;

  explicit operator bool() const { return id != none; }
  [[nodiscard]] bool is_constant() const { return id >= pooled && id != none; }
  [[nodiscard]] bool is_pooled() const { return id >= pooled && id < small; }
  friend auto operator<=>(Value, Value) = default;
};

/// Packed, since a large program compiles as fast as these move through the caches.
struct Inst {
  static constexpr std::uint32_t name_bits = 24;

  Type type;  ///< Of the value; for a variable, of its content.
  std::uint64_t immediate = 0;
  [[no_unique_address]] Location where;
  std::uint32_t first_operand = 0, operand_count = 0;
  Op op{};
  std::uint32_t name : name_bits = 0;  ///< In `texts`; 0 is no name.

  [[nodiscard]] Access access() const { return std::bit_cast<Access>(immediate); }
  [[nodiscard]] Storage storage() const { return std::bit_cast<Storage>(immediate); }
  [[nodiscard]] Footprint footprint() const { return std::bit_cast<Footprint>(immediate); }
  [[nodiscard]] LoopHint loop() const { return std::bit_cast<LoopHint>(immediate); }
  [[nodiscard]] bool is_pooled() const { return op == Op::Private && operand_count != 0; }
  /// Of a Pointer; 0 unless its atomics are collected in a table.
  [[nodiscard]] unsigned table_bits() const { return static_cast<unsigned>(immediate >> 8); }
  [[nodiscard]] bool is_spread() const { return op == Op::For && loop().spreads(); }
  [[nodiscard]] bool pauses() const { return op == Op::Loop && loop().kind == LoopHint::Pauses; }
};

static_assert(sizeof(Inst) == 40);

/// Of a Read, a Write or an Update.
inline bool reads_memory(const Inst& access) {
  return access.op == Op::Read || (access.op == Op::Update && access.access().atomic != AtomicOp::Store);
}
inline bool writes_memory(const Inst& access) {
  return access.op == Op::Write || (access.op == Op::Update && access.access().atomic != AtomicOp::Load);
}

inline std::uint64_t pack(Access access) { return std::bit_cast<std::uint64_t>(access); }
inline std::uint64_t pack(Footprint footprint) { return std::bit_cast<std::uint64_t>(footprint); }
inline std::uint64_t pack(LoopHint hint) { return std::bit_cast<std::uint64_t>(hint); }
inline std::uint64_t pack(Storage storage) { return std::bit_cast<std::uint64_t>(storage); }

/// A kernel written elsewhere, in PTX.
struct ForeignKernel {
  std::string ptx, name;
  std::uint32_t threads = 0, shared_bytes = 0;
  bool cooperative = false;
};

enum class FunctionKind : std::uint8_t { Function, Kernel, Pipeline };

struct Function;
struct DigestMemo;
using FunctionPtr = std::shared_ptr<const Function>;

/// Structured code in one flat array: a region is the instructions between one that opens it and its End.
/// The parameters come first. A kernel is the code of its domain's extents, then one Map or Groups region.
struct Function {
  FunctionKind kind = FunctionKind::Function;
  Level level = Level::Source;
  std::string name;
  Location where;
  std::vector<Value> defaults;  ///< One for each parameter: a constant, or none.
  Type returns;                 ///< Of a `fn`.
  std::vector<Value> results;   ///< The variables that are a pipeline's named results, or a kernel's reductions.

  Liberties liberties;
  bool is_builtin = false;       ///< Part of the language, though written in it, so that text needs only its name.
  bool keeps_roundings = false;  ///< Of a built-in whose accuracy rests on them: it takes no kernel's liberties.
  FunctionPtr approximation;     ///< Of a built-in: what stands in for it in an `approximate` kernel.

  std::vector<Inst> code;
  /// The op of each instruction again. A walk that only looks for a few rare ops reads one byte for each, not forty.
  std::vector<Op> ops;
  std::vector<Value> operand_pool;
  std::vector<Constant> constants;
  std::vector<std::string> texts{""};
  std::vector<FunctionPtr> callees;
  std::vector<std::shared_ptr<const ForeignKernel>> foreign;
  std::vector<std::shared_ptr<const Source>> sources;
  std::shared_ptr<DigestMemo> digest_memo;  ///< Set by seal().

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(ops.size()); }
  [[nodiscard]] std::uint32_t parameter_count() const { return static_cast<std::uint32_t>(defaults.size()); }
  [[nodiscard]] const Inst& operator[](Value value) const { return code[value.id]; }
  [[nodiscard]] std::span<const Value> operands(std::uint32_t at) const {
    return {operand_pool.data() + code[at].first_operand, code[at].operand_count};
  }
  [[nodiscard]] Value operand(Value of, std::size_t which) const { return operands(of.id)[which]; }
  [[nodiscard]] Constant constant(Value value) const {
    if (value.id < Value::small) return constants[value.id - Value::pooled];
    return {static_cast<Type::Kind>((value.id - Value::small) >> Value::small_bits),
            value.id % (1U << Value::small_bits)};
  }
  [[nodiscard]] Type type(Value value) const {
    return value.id < Value::pooled ? code[value.id].type : constant(value).type;
  }
  [[nodiscard]] bool has(Op op) const;
  /// Whether an instruction with this op passes `test`.
  [[nodiscard]] bool has(Op op, const auto& test) const {
    for (std::uint32_t at = 0; at < size(); ++at) {
      if (ops[at] == op && std::invoke(test, code[at])) return true;
    }
    return false;
  }
  /// Whether `value` is the result of an instruction with this op.
  [[nodiscard]] bool is(Value value, Op op) const { return !value.is_constant() && ops[value.id] == op; }
  [[nodiscard]] bool equals(Value value, std::uint64_t bits) const {
    return value.is_constant() && constant(value).bits == bits;
  }
  [[nodiscard]] const std::string& name_of(Value value) const {
    return texts[value.is_constant() ? 0 : code[value.id].name];
  }
  /// The type that a place (a root, then steps) holds, or Void if a step does not fit.
  [[nodiscard]] Type place_type(std::span<const Value> place) const;
  /// The op of a reduction that is nothing but one of the built-in ones.
  [[nodiscard]] std::optional<Op> builtin_combiner(Value combined) const;
  /// The operands of a Map or a Groups are its extents, and then, at the flat level, the Spans of its launch.
  [[nodiscard]] std::span<const Value> extents(std::uint32_t domain) const;
  [[nodiscard]] std::span<const Value> spans(std::uint32_t domain) const {
    return operands(domain).subspan(extents(domain).size());
  }
  /// The operands of a Load, Store, Atomic, Contribute or Borrow that are its place.
  [[nodiscard]] std::span<const Value> place(std::uint32_t at) const;
};

/// The scalar that a Read, a Write or an Update moves.
inline Type accessed_type(const Function& function, std::uint32_t access) {
  return function.code[access].type != Type::Void ? function.code[access].type
                                                  : function.type(function.operands(access)[3]);
}

/// A flat buffer has one.
inline std::size_t axis_count(Type buffer) { return std::max<std::size_t>(buffer.rank(), 1); }
/// A buffer of the same elements that is flat, or has `rank` axes.
inline Type with_rank(Type buffer, std::size_t rank) {
  return rank == 0 ? Type::buffer(buffer.element(), buffer.is_mutable())
                   : Type::shaped(buffer.element(), buffer.is_mutable(), rank);
}

/// Verifies a finished function, which nothing may change from then on.
[[nodiscard]] FunctionPtr seal(Function function);

/// The nesting of a function's regions, by position.
class Regions {
 public:
  static constexpr std::uint32_t outside = Value::none;
  explicit Regions(const Function& function);

  /// The innermost region around an instruction. An Else or End counts as inside the region that it belongs to.
  [[nodiscard]] std::uint32_t parent(std::uint32_t at) const { return regions_[around_[at]].opener; }
  [[nodiscard]] std::uint32_t end(std::uint32_t opener) const { return opened_by(opener).end; }
  /// The region's Else or Otherwise, or its end if it has none.
  [[nodiscard]] std::uint32_t middle(std::uint32_t opener) const { return opened_by(opener).middle; }

 private:
  struct Region {
    std::uint32_t opener = outside, middle = outside, end = outside;
  };

  [[nodiscard]] const Region& opened_by(std::uint32_t at) const {
    const Region& next = regions_[around_[at + 1]];
    return next.opener == at ? next : regions_[0];
  }

  std::vector<Region> regions_{1};     ///< The first is the outside.
  std::vector<std::uint32_t> around_;  ///< For each position, the end included, one of `regions_`.
};

/// The innermost loop around an instruction, or Regions::outside.
[[nodiscard]] std::uint32_t loop_around(const Function& function, const Regions& regions, std::uint32_t at);

/// How many operands, and results of the function, name each instruction.
[[nodiscard]] std::vector<std::uint32_t> count_uses(const Function& function);

}  // namespace gyre::ir
