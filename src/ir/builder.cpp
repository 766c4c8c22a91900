#include "ir/builder.hpp"

#include <algorithm>

#include "ir/evaluate.hpp"
#include "ir/vectors.hpp"
#include "support/limits.hpp"
#include "support/pages.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::ir {
namespace {

std::uint64_t natural_access(Type type, std::uint32_t displacement, AtomicOp op = {}, Order order = {}) {
  return pack(Access{displacement, static_cast<std::uint8_t>(type.size()), op, order});
}

}  // namespace

Value Builder::emit(Op op, Type type, Operands operands, std::uint64_t immediate) {
  const Value made{function.size()};
  if (made.id >= limits::operations) refuse_size();
  // Field by field: copying a fresh temporary would stall on its narrow stores.
  Inst& inst = function.code.emplace_back();
  inst.type = type;
  inst.immediate = immediate;
  inst.where = here;
  inst.first_operand = static_cast<std::uint32_t>(function.operand_pool.size());
  inst.operand_count = static_cast<std::uint32_t>(operands.size());
  inst.op = op;
  function.ops.push_back(op);
  for (const Value operand : operands) function.operand_pool.push_back(operand);
  return made;
}

void Builder::refuse_size() const {
  fail(here, concat(ticked(function.name), " has more than ", limits::operations, " operations"),
       "use loops where it repeats itself: every call is inlined and every `unroll for` written out", ErrorKind::Limit);
}

Value Builder::fold(Op op, Type type, Operands operands, std::uint64_t immediate) {
  if (!is_pure(op) || !std::ranges::all_of(operands, &Value::is_constant)) return emit(op, type, operands, immediate);
  if (!type.is_scalar() || !widest_type(function, operands).is_scalar())
    return write_out(op, type, {operands.begin(), operands.end()});
  const bool faults = (op == Op::Div || op == Op::Rem) && type.is_integer() && function.equals(operands[1], 0);
  if (faults) return emit(op, type, operands);
  std::array<std::uint64_t, 3> in{};
  std::ranges::transform(operands, in.begin(), [&](Value value) { return function.constant(value).bits; });
  return constant(type, evaluate(evaluator(op, function.type(operands.back()), type), in[0], in[1], in[2]));
}

Value Builder::parameter(Type type, std::string_view name, Value default_value) {
  function.defaults.push_back(default_value);
  return named(emit(Op::Param, type), name);
}

std::uint32_t Builder::text(std::string_view text) {
  function.texts.emplace_back(text);
  return static_cast<std::uint32_t>(function.texts.size() - 1);
}

void Builder::give_name(Value value, std::string_view name) {
  if (function.texts.size() >> Inst::name_bits == 0) function.code[value.id].name = text(name);
}

std::uint32_t Builder::callee(const FunctionPtr& callee) {
  const auto [entry, added] = callees_.try_emplace(callee.get(), function.callees.size());
  if (added) {
    function.callees.push_back(callee);
    first_calls_.push_back(function.size());
  }
  return entry->second;
}

Value Builder::constant(Type type, std::uint64_t bits) {
  bits &= all_ones(type);
  if (bits >> Value::small_bits == 0 && type.is_scalar())
    return {Value::small + (std::uint32_t{type.kind()} << Value::small_bits) + static_cast<std::uint32_t>(bits)};
  std::vector<Constant>& pool = function.constants;
  const std::uint32_t at = constants_.find_or_add(bits * 31 + type.kind(), [&](std::uint32_t known) {
    return pool[known].bits == bits && pool[known].type == type;
  });
  if (at == pool.size()) pool.push_back({type, bits});
  return {Value::pooled + at};
}

Value Builder::aggregate(Type type, std::string_view bytes) {
  if (type.is_scalar()) return constant(type, load_bits(type, bytes.data()));
  std::vector<Constant>& pool = function.constants;
  const std::uint32_t at = constants_.find_or_add(std::hash<std::string_view>()(bytes), [&](std::uint32_t known) {
    return pool[known].type == type && function.texts[pool[known].bits] == bytes;
  });
  if (at == pool.size()) pool.push_back({type, text(bytes)});
  return {Value::pooled + at};
}

Value Builder::import(const Function& from, Value value) {
  if (!value.is_pooled()) return value;
  const Constant original = from.constant(value);
  if (original.type.is_scalar()) return constant(original.type, original.bits);
  return aggregate(original.type, from.texts[original.bits]);
}

std::string Builder::bytes(Value constant) const {
  const Constant held = function.constant(constant);
  if (!held.type.is_scalar()) return function.texts[held.bits];
  return {reinterpret_cast<const char*>(&held.bits), held.type.size()};
}

Value Builder::zero(Type type) { return aggregate(type, std::string(type.size(), '\0')); }

Value Builder::apply(Op op, Operands operands) { return fold(op, result_type(function, op, operands), operands); }

Value Builder::add(Value a, Value b) {
  if (function.equals(a, 0)) return b;
  return function.equals(b, 0) ? a : apply(Op::Add, {a, b});
}

Value Builder::times(Value a, Value b) {
  if (function.equals(a, 1)) return b;
  return function.equals(b, 1) ? a : apply(Op::Mul, {a, b});
}

Value Builder::either(Value a, Value b) {
  if (a.is_constant()) return function.equals(a, 0) ? b : a;
  if (b.is_constant()) return function.equals(b, 0) ? a : b;
  return apply(Op::Or, {a, b});
}

Value Builder::both(Value a, Value b) {
  if (a.is_constant()) return function.equals(a, 0) ? a : b;
  if (b.is_constant()) return function.equals(b, 0) ? b : a;
  return apply(Op::And, {a, b});
}

Value Builder::select(Value condition, Value a, Value b) {
  if (condition.is_constant()) return function.equals(condition, 0) ? b : a;
  return a == b ? a : apply(Op::Select, {condition, a, b});
}

Value Builder::trip_count(Value begin, Value end, Value step) {
  const Type wrapping = unsigned_type(type(begin).size());
  const Value distance = convert(convert(apply(Op::Sub, {end, begin}), wrapping), Type::U64);
  Value trips = distance;
  if (!function.equals(step, 1)) {
    trips = add(apply(Op::Div, {apply(Op::Sub, distance, 1), convert(step, Type::U64)}), u64(1));
  }
  return select(apply(Op::Lt, {begin, end}), trips, u64(0));
}

Value Builder::to_word(Value scalar) {
  const Type held = type(scalar);
  const Type bits = unsigned_type(held.size());
  return convert(held.is_float() ? bitcast(scalar, bits) : convert(scalar, bits), Type::U64);
}

Value Builder::from_word(Value word, Type type) {
  return type.is_float() ? bitcast(convert(word, unsigned_type(type.size())), type) : convert(word, type);
}

Value Builder::read(Type type, Value address, std::uint32_t displacement, Value offset) {
  return convert(emit(Op::Read, stored_type(type), {address, offset ? offset : u64(0), boolean(true)},
                      natural_access(type, displacement)),
                 type);
}

void Builder::write(Value address, std::uint32_t displacement, Value value, Value offset) {
  emit(Op::Write, {}, {address, offset ? offset : u64(0), boolean(true), convert(value, stored_type(type(value)))},
       natural_access(type(value), displacement));
}

Value Builder::update(AtomicOp op, Order order, Type type, Value address, std::uint32_t displacement, Operands values) {
  std::vector<Value> all{address, u64(0), boolean(true)};
  all.insert(all.end(), values.begin(), values.end());
  return emit(Op::Update, op == AtomicOp::Store ? Type() : type, all, natural_access(type, displacement, op, order));
}

void Builder::reserve(std::size_t instructions) {
  const std::size_t with_additions = instructions + instructions / 8 + 256;
  function.code.reserve(with_additions);
  prefer_huge_pages(function.code.data(), function.code.capacity() * sizeof(Inst));
  function.ops.reserve(with_additions);
  function.operand_pool.reserve(3 * with_additions);
}

void Builder::truncate(std::uint32_t size) {
  if (size == function.size()) return;
  function.operand_pool.resize(function.code[size].first_operand);
  function.code.resize(size);
  function.ops.resize(size);
  // A callee that nothing calls any more would still be printed with the function.
  for (; !first_calls_.empty() && first_calls_.back() >= size; first_calls_.pop_back()) {
    callees_.erase(function.callees.back().get());
    function.callees.pop_back();
  }
}

Function with_parameters_first(const Function& draft) {
  Rewriter out(draft);
  out.function.texts = draft.texts;
  out.function.callees = draft.callees;
  out.function.returns = draft.returns;
  out.function.liberties = draft.liberties;
  for (const bool takes_parameters : {true, false}) {
    for (std::uint32_t at = 0; at < draft.size(); ++at) {
      if ((draft.ops[at] == Op::Param) == takes_parameters) out.copy(at);
    }
  }
  for (std::size_t i = 0; i < draft.defaults.size(); ++i) {
    if (draft.defaults[i]) out.function.defaults[i] = out.mapped(draft.defaults[i]);
  }
  for (const Value result : draft.results) out.function.results.push_back(out.mapped(result));
  return out.finish();
}

Rewriter::Rewriter(const Function& source)
    : source(source), map_(source.size()), constant_map_(source.constants.size()) {
  function.kind = source.kind;
  function.level = source.level;
  function.name = source.name;
  function.where = source.where;
  function.sources = source.sources;
  function.foreign = source.foreign;
  reserve(source.size());
}

std::vector<Value> Rewriter::operands(std::uint32_t at) {
  std::vector<Value> all;
  all.reserve(source.code[at].operand_count);
  for (const Value old : source.operands(at)) all.push_back(mapped(old));
  return all;
}

Value Rewriter::copy(std::uint32_t at) {
  const Inst& inst = source.code[at];
  here = inst.where;
  if (inst.op == Op::Param) return map_[at] = parameter(inst.type, source.texts[inst.name]);
  if (function.size() >= limits::operations) refuse_size();
  std::vector<Value>& pool = function.operand_pool;
  const auto first = static_cast<std::uint32_t>(pool.size());
  bool folds = is_pure(inst.op);
  for (const Value old : source.operands(at)) {
    pool.push_back(mapped(old));
    folds = folds && pool.back().is_constant();
  }
  if (folds) {
    pool.resize(first);
    return map_[at] = named(fold(inst.op, inst.type, operands(at), inst.immediate), source.texts[inst.name]);
  }
  Inst& made = function.code.emplace_back(inst);
  made.first_operand = first;
  made.name = 0;
  function.ops.push_back(inst.op);
  return map_[at] = named({function.size() - 1}, source.texts[inst.name]);
}

void Rewriter::copy(std::uint32_t begin, std::uint32_t end) {
  for (std::uint32_t at = begin; at < end; ++at) copy(at);
}

}  // namespace gyre::ir
