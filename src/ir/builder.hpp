#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <unordered_map>
#include <utility>

#include "ir/function.hpp"
#include "support/position_index.hpp"

namespace gyre::ir {

/// A view of operands that a braced list or a container converts to. For parameters only.
struct Operands : std::span<const Value> {
  Operands() = default;
  Operands(std::initializer_list<Value> values) : std::span<const Value>(values.begin(), values.size()) {}
  Operands(std::span<const Value> values) : std::span<const Value>(values) {}
  Operands(const std::vector<Value>& values) : std::span<const Value>(values) {}
};

/// Appends to a function. Pure ops on constants fold as they are built, so no function holds one.
class Builder {
 public:
  Function function;
  Location here;  ///< Given to what is built next.

  /// Appends exactly this. `operands` must not point into `function`.
  Value emit(Op op, Type type = {}, Operands operands = {}, std::uint64_t immediate = 0);
  /// As emit(), but folds a pure op on constants.
  Value fold(Op op, Type type, Operands operands, std::uint64_t immediate = 0);
  Value parameter(Type type, std::string_view name, Value default_value = {});
  /// Names an instruction that has no name yet.
  Value named(Value value, std::string_view name) {
    if (!name.empty() && !value.is_constant() && function[value].name == 0) give_name(value, name);
    return value;
  }
  std::uint32_t text(std::string_view text);
  std::uint32_t callee(const FunctionPtr& callee);

  Value constant(Type type, std::uint64_t bits);
  Value aggregate(Type type, std::string_view bytes);
  /// The same constant as `value` is in another function.
  Value import(const Function& from, Value value);
  /// The bytes of a constant.
  [[nodiscard]] std::string bytes(Value constant) const;
  Value zero(Type type);
  Value u32(std::uint32_t value) { return constant(Type::U32, value); }
  Value u64(std::uint64_t value) { return constant(Type::U64, value); }
  Value boolean(bool value) { return constant(Type::Bool, value ? 1 : 0); }
  [[nodiscard]] Type type(Value value) const { return function.type(value); }
  [[nodiscard]] std::optional<std::uint64_t> bits(Value value) const {
    if (!value.is_constant() || !function.constant(value).type.is_scalar()) return std::nullopt;
    return function.constant(value).bits;
  }

  /// A pure op, with the type that its rule gives.
  Value apply(Op op, Operands operands);
  Value apply(Op op, Value a, std::uint64_t b) { return apply(op, {a, constant(type(a), b)}); }
  Value convert(Value value, Type to) { return type(value) == to ? value : fold(Op::Convert, to, {value}); }
  Value bitcast(Value value, Type to) { return type(value) == to ? value : fold(Op::Bitcast, to, {value}); }

  // Aggregates: vectors.cpp.
  /// From each member, or from one for all the elements of an array. It is a constant if they are.
  Value make(Type type, Operands members);
  /// `scalar` as every scalar of `type`.
  Value repeated(Type type, Value scalar);
  /// An element or a field. A scalar stands for each of them.
  Value member(Value whole, std::size_t which);
  using OnScalars = std::function<Value(Type result, const std::vector<Value>& operands)>;
  /// An array of what `on_scalars` makes of the operands' elements.
  Value each_element(Type result, const std::vector<Value>& operands, const OnScalars& on_scalars);
  /// A pure op on aggregates, as ops on scalars.
  Value write_out(Op op, Type result, const std::vector<Value>& operands);
  /// Refuses an aggregate that is too large for that.
  void require_short(Type type) const;

  // For passes. These also drop operands that change nothing, so that generated code stays short.
  Value add(Value a, Value b);
  Value scale(Value a, std::uint64_t factor) { return factor == 1 ? a : apply(Op::Mul, a, factor); }
  Value times(Value a, Value b);
  Value both(Value a, Value b);
  Value either(Value a, Value b);
  Value negate(Value condition) { return apply(Op::Not, {condition}); }
  Value select(Value condition, Value a, Value b);
  /// How often a For with these operands runs, as a u64.
  Value trip_count(Value begin, Value end, Value step);

  Value variable(Value initial) { return emit(Op::Var, type(initial), {initial}); }
  Value get(Value cell) { return emit(Op::Get, type(cell), {cell}); }
  void set(Value cell, Value value) { emit(Op::Set, {}, {cell, value}); }
  Value special(Special which) { return emit(Op::Register, type_of(which), {}, static_cast<std::uint64_t>(which)); }
  Value pointer(Value address, Use use) {
    return emit(Op::Pointer, Type::U64, {address}, static_cast<std::uint64_t>(use));
  }
  /// Any scalar as the low bits of a u64, and back.
  Value to_word(Value scalar);
  Value from_word(Value word, Type type);
  /// Rounds up. `a + b` must not wrap.
  Value divide_up(Value a, Value b) { return apply(Op::Div, {apply(Op::Sub, add(a, b), 1), b}); }
  /// Unguarded, naturally aligned accesses at a constant distance from an address and any offset. A bool takes a byte.
  Value read(Type type, Value address, std::uint32_t displacement, Value offset = {});
  void write(Value address, std::uint32_t displacement, Value value, Value offset = {});
  Value update(AtomicOp op, Order order, Type type, Value address, std::uint32_t displacement, Operands values = {});

  void end() { emit(Op::End); }
  void when(Value condition, const auto& then) {
    emit(Op::If, {}, {condition});
    then();
    end();
  }
  void when(Value condition, const auto& then, const auto& otherwise) {
    emit(Op::If, {}, {condition});
    then();
    emit(Op::Else);
    otherwise();
    end();
  }
  void break_if(Value condition, Value target) {
    when(condition, [&] { emit(Op::Break, {}, {target}); });
  }
  void count(Value begin, Value limit, Value step, const auto& body, LoopHint hint = {}) {
    body(emit(Op::For, type(begin), {begin, limit, step}, pack(hint)));
    end();
  }

  /// A reduction, whose code `combine(a, b)` builds.
  Value reduction(Value identity, const auto& combine) {
    const Value region = emit(Op::Combine, type(identity), {identity});
    const Value a = emit(Op::Index, type(identity), {region}, 0);
    const Value b = emit(Op::Index, type(identity), {region}, 1);
    const Value value = combine(a, b);
    return emit(Op::Combined, type(identity), {region, value});
  }

  /// Makes room for about so many instructions, since growing would copy them all.
  void reserve(std::size_t instructions);
  /// Forgets the instructions from `size` on.
  void truncate(std::uint32_t size);

 protected:
  [[noreturn]] void refuse_size() const;

 private:
  void give_name(Value value, std::string_view name);
  Value all_equal(Value a, Value b);

  PositionIndex constants_;
  std::unordered_map<const Function*, std::uint32_t> callees_;
  std::vector<std::uint32_t> first_calls_;  ///< Where each of those is first called.
};

/// The same source function, with all its parameters before its other code.
[[nodiscard]] Function with_parameters_first(const Function& draft);

/// Builds a function from another, instruction by instruction: the frame of every pass.
class Rewriter : public Builder {
 public:
  explicit Rewriter(const Function& source);

  /// What a value of the source has become.
  Value mapped(Value old) { return old.id < Value::pooled ? map_[old.id] : old.is_pooled() ? import_once(old) : old; }
  Value operand(std::uint32_t at, std::size_t which) { return mapped(source.operands(at)[which]); }
  std::vector<Value> operands(std::uint32_t at);
  void replace(std::uint32_t at, Value value) { map_[at] = value; }
  /// Appends the instruction with its operands mapped.
  Value copy(std::uint32_t at);
  void copy(std::uint32_t begin, std::uint32_t end);
  Function finish() { return std::move(function); }

  const Function& source;

 private:
  Value import_once(Value old) {
    Value& known = constant_map_[old.id - Value::pooled];
    if (!known) known = import(source, old);
    return known;
  }

  std::vector<Value> map_, constant_map_;
};

}  // namespace gyre::ir
