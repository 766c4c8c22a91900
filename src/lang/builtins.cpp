#include <algorithm>

#include "ir/words.hpp"
#include "lang/body.hpp"
#include "support/limits.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::lang {
namespace {

using ir::AtomicOp;
using ir::fail;
using ir::Op;
using ir::Order;
using ir::Value;

Order order_of(const Expr& word) {
  const auto* const found = std::ranges::find(ir::order_names, word.kind == Expr::Word ? word.text : "");
  if (found == ir::order_names.end())
    fail(word.where, "expected a memory order", "write relaxed, acquire, release or acq_rel");
  return static_cast<Order>(found - ir::order_names.begin());
}

/// The built-ins whose syntax is special are named by the op that they make.
std::optional<Op> builtin_op(std::string_view name) {
  for (const Op op : {Op::Bitcast, Op::LoadAt, Op::Assert, Op::Print, Op::Fence, Op::WarpReduce, Op::WarpScan,
                      Op::GroupReduce, Op::GroupScan, Op::Flat, Op::Reshape, Op::Extent}) {
    if (ir::info(op).spelling == name) return op;
  }
  return ir::find_op(ir::Form::Builtin, name);
}

std::optional<AtomicOp> atomic_op(std::string_view name) {
  constexpr std::string_view prefix = "atomic_";
  if (!name.starts_with(prefix)) return std::nullopt;
  if (name == "atomic_sub") return AtomicOp::Add;
  const auto* const found = std::ranges::find(ir::atomic_names, name.substr(prefix.size()));
  if (found == ir::atomic_names.end()) return std::nullopt;
  return static_cast<AtomicOp>(found - ir::atomic_names.begin());
}

}  // namespace

bool is_builtin_function(std::string_view name) {
  return name == "sizeof" || name == "ordinal_words" || name == "from_ordinal_words" || atomic_op(name) ||
         ir::find_written_builtin(name) != nullptr || builtin_op(name);
}

std::optional<Value> Body::builtin(const Expr& call, Type hint) {
  if (call.text == "sizeof") {
    require_argument_count(call, 1, 1);
    return ir_.u32(static_cast<std::uint32_t>(data_type(*call.items[0]).size()));
  }
  if (call.text == "ordinal_words") return ordinal_words(call);
  if (call.text == "from_ordinal_words") return from_ordinal_words(call);
  if (const auto op = atomic_op(call.text)) return atomic(*op, call);
  if (const auto* written = ir::find_written_builtin(call.text)) return written_builtin(*written, call, hint);
  const auto op = builtin_op(call.text);
  if (!op) return std::nullopt;
  if (ir::info(*op).form == ir::Form::Builtin) {
    const auto count = static_cast<std::size_t>(ir::info(*op).operands);
    require_argument_count(call, count, count);
  }
  if (op == Op::Bitcast) return bitcast(call);
  if (op == Op::Print) return print(call);
  if (op == Op::Assert) return assertion(call);
  if (op == Op::Fence) return fence(call);
  if (op == Op::Flat || op == Op::Reshape || op == Op::Extent) return shape_builtin(*op, call);
  if (op == Op::Len) return length(*call.items[0], call.where);
  if (op == Op::Push || op == Op::Clear || op == Op::Reserve) return queue_builtin(*op, call);
  if (op == Op::Accumulate) return accumulate(*call.items[0], *call.items[1]);
  if (ir::is_pure(*op)) return pure_builtin(*op, call, hint);
  return ir::needs_whole_group(*op) || ir::needs_whole_warp(*op) ? lane_builtin(*op, call, hint)
                                                                 : memory_builtin(*op, call);
}

Type Body::sole_generic(const Expr& call) {
  if (call.generics.size() == 1) return data_type(*call.generics[0]);
  fail(call.where, ticked(call.text) + " needs one type", concat("write it as in ", call.text, "<u32>(...)"));
}

Value Body::bitcast(const Expr& call) {
  require_argument_count(call, 1, 1);
  const Type to = sole_generic(call);
  const Expr& operand = *call.items[0];
  const Type same_size_float = to.size() == 8 ? Type::F64 : to.size() == 4 ? Type::F32 : Type::F16;
  const Value value = lower(operand, !to.is_number()                           ? to
                                     : literal_kind(operand) == Literal::Float ? same_size_float
                                                                               : unsigned_type(to.size()));
  const Type from = ir_.type(value);
  if (!from.is_number() || !to.is_number() || from.size() != to.size()) {
    fail(call.where, concat("cannot bitcast ", from, " to ", to), "both must be numbers of the same size");
  }
  ir_.here = call.where;
  return ir_.bitcast(value, to);
}

Value Body::print(const Expr& call) {
  std::vector<Value> values;
  std::vector<std::string> texts(1);
  for (const Expr* argument : call.items) {
    if (argument->kind == Expr::String) {
      append(texts.back(), texts.back().empty() ? "" : " ", unquote(argument->text, argument->where));
      continue;
    }
    values.push_back(lower(*argument));
    const Type type = ir_.type(values.back());
    if (!type.is_data() || type.scalar_count() > limits::passed_scalars) {
      fail(argument->where, concat("cannot print a whole ", type), "print its elements");
    }
    texts.emplace_back();
  }
  const std::size_t first = ir_.function.texts.size();
  for (const std::string& text : texts) ir_.text(text);
  ir_.here = call.where;
  return ir_.emit(Op::Print, {}, values, first);
}

Value Body::assertion(const Expr& call) {
  require_argument_count(call, 1, 2);
  const Value holds = lower_as(*call.items[0], Type::Bool);
  const Expr* words = call.items.size() == 2 ? call.items[1] : nullptr;
  if (words != nullptr && words->kind != Expr::String)
    fail(words->where, "expected a message", "write it in double quotes");
  ir_.here = call.where;
  return ir_.emit(Op::Assert, {}, {holds}, ir_.text(words != nullptr ? unquote(words->text, words->where) : ""));
}

Value Body::fence(const Expr& call) {
  require_argument_count(call, 0, 1);
  ir_.here = call.where;
  return ir_.emit(Op::Fence, {}, {},
                  pack(ir::Access{.order = call.items.empty() ? Order::AcqRel : order_of(*call.items[0])}));
}

Value Body::length(const Expr& measured, ir::Location where) {
  const std::uint32_t size = ir_.function.size();
  const Place steps = place(measured);
  const Type held = ir_.function.place_type(steps);
  if (held.kind() == Type::Array) {
    ir_.truncate(size);
    return ir_.u64(held.count());
  }
  if (held.element() == Type::Void)
    fail(measured.where, concat("a value of type ", held, " has no length"), "pass a buffer or an array");
  ir_.here = where;
  return ir_.emit(Op::Len, Type::U64, {steps[0]});
}

Value Body::require_mutable(Value buffer, ir::Location where) {
  if (!ir_.type(buffer).is_mutable())
    fail(where, "this buffer cannot be changed", concat("declare it `mut ", ir_.type(buffer), '`'));
  return buffer;
}

/// Whether a parameter is an array of the calling pipeline's shows only once the call is inlined.
Value Body::local_array(const Expr& expr, Op op) {
  const std::string_view action = ir::info(op).spelling;
  const Value value = lower(expr);
  const Type type = ir_.type(value);
  if (ir_.function.is(value, Op::ArrayVar)) return value;
  if (ir::is_own_array(ir_.function, value) && (type.rank() == 0 || op != Op::Swap)) return value;
  if (op != Op::Truncate && ir_.function.is(value, Op::Param) && type.is_mutable() && type.rank() == 0) return value;
  if (ir_.function.is(value, Op::ArrayName))
    fail(expr.where, concat('`', action, "` takes arrays, and this is a variable that names one with a shape"),
         "assign to it");
  fail(expr.where, concat('`', action, "` takes arrays that this pipeline declares"),
       "declare one with `var name: [T; length];` or as a result, and copy(to, from) into it");
}

Value Body::queue_builtin(Op op, const Expr& call) {
  if (op != Op::Push && ir_.function.kind != ir::FunctionKind::Pipeline)
    fail(call.where, concat("only a pipeline can call ", ticked(call.text)), "move the call to a pipeline");
  std::vector<Value> operands{lower(*call.items[0])};
  const Type queue = ir_.type(operands[0]);
  if (!queue.is_queue()) fail(call.items[0]->where, concat("expected a queue, found ", queue), "declare it `queue<T>`");
  if (op == Op::Push) operands.push_back(lower_as(*call.items[1], queue.element()));
  if (op == Op::Reserve) operands.push_back(lower_integer(*call.items[1], "a count of items"));
  ir_.here = call.where;
  return ir_.emit(op, {}, operands);
}

Value Body::memory_builtin(Op op, const Expr& call) {
  if (op >= Op::Fill && op <= Op::Truncate && ir_.function.kind != ir::FunctionKind::Pipeline) {
    fail(call.where, concat("only a pipeline can call ", ticked(call.text)),
         "write a loop here, or move the call to a pipeline");
  }
  std::vector<Value> operands;
  Type gives;
  if (op == Op::LoadAt) require_argument_count(call, 2, 2);
  const Expr& first = *call.items[0];
  const Expr& last = *call.items.back();
  if (op == Op::LoadAt) {
    gives = sole_generic(call);
    operands = {flat_buffer(first), lower_integer(last, "an index")};
  } else if (op == Op::StoreAt) {
    operands = {require_mutable(flat_buffer(first), first.where), lower_integer(*call.items[1], "an index")};
    operands.push_back(call.generics.empty() ? lower(last, ir_.type(operands[0]).element())
                                             : lower_as(last, sole_generic(call)));
    if (!ir_.type(operands[2]).is_data()) fail(last.where, "a whole buffer cannot be stored", "use copy(to, from)");
  } else if (op == Op::Fill || op == Op::Copy) {
    const Value target = require_mutable(buffer(first), first.where);
    const Type element = ir_.type(target).element();
    const bool is_flat_copy = ir_.type(target).rank() == 0 && op == Op::Copy && literal_elements(last) == Literal::No &&
                              peek(last).rank() == 0;
    operands = {target,
                lower_as(last, op == Op::Fill ? element
                               : is_flat_copy ? Type::buffer(element, false)
                                              : Type::shaped(element, false, ir::axis_count(ir_.type(target))))};
  } else if (op == Op::Swap) {
    operands = {local_array(first, op), local_array(last, op)};
    coerce(operands[1], ir_.type(operands[0]), last.where);
  } else if (op == Op::Truncate || op == Op::Resize) {
    operands = {local_array(first, op), lower_integer(last, "a length")};
    if (ir_.type(operands[0]).rank() != 0 && op == Op::Truncate)
      fail(first.where, "an array with a shape cannot be truncated", "take a view of it, as in `a[..n]`");
    if (ir_.type(operands[0]).rank() != 0)
      fail(first.where, "an array with a shape cannot be resized", "keep it flat, and take `reshaped(a, h, w)` of it");
  } else {
    fail(call.where, concat("the built-in ", ticked(call.text), " has no rule in Body::builtin"), "report this bug",
         ErrorKind::Internal);
  }
  ir_.here = call.where;
  return ir_.emit(op, gives, operands);
}

Value Body::lane_builtin(Op op, const Expr& call, Type hint) {
  std::vector<Value> operands;
  Type gives;
  std::uint64_t immediate = 0;
  if (op == Op::GroupAny || op == Op::Ballot) {
    operands = {lower_as(*call.items[0], Type::Bool)};
    gives = op == Op::GroupAny ? Type::Bool : Type::U32;
  } else if (ir::combines_lanes(op)) {
    require_argument_count(call, 1, 2);
    operands = {lower(*call.items[0], hint)};
    gives = ir_.type(operands[0]);
    const auto combine = call.items.size() == 1 ? Op::Add : builtin_combiner(*call.items[1], gives);
    if (!combine) {
      fail(call.items[1]->where, "expected a way to combine",
           "write add, min, max, and, or or xor, or a generic function that is one of them");
    }
    if (!ir::accepts(ir::info(*combine).rule, gives)) {
      fail(call.where,
           concat('`', ir::combiner_name(*combine), "` takes ", ir::describe(ir::info(*combine).rule), ", not ", gives),
           gives.is_scalar() ? "convert the value first" : "combine its scalars one at a time");
    }
    immediate = static_cast<std::uint64_t>(*combine);
  } else if (!call.items.empty()) {
    operands = {lower(*call.items[0], op == Op::Match ? Type() : hint)};
    const Type type = ir_.type(operands[0]);
    if (op == Op::Match ? !type.is_scalar() : !type.is_data()) {
      fail(call.items[0]->where, concat(ticked(call.text), " cannot take a ", type), "pass a scalar");
    }
    gives = op == Op::Match ? Type(Type::U32) : type;
    if (op != Op::Match) operands.push_back(lower_as(*call.items[1], Type::U32));
  }
  ir_.here = call.where;
  return ir_.emit(op, gives, operands, immediate);
}

Value Body::atomic(AtomicOp op, const Expr& call) {
  const std::size_t count = 1 + ir::value_count(op);
  require_argument_count(call, count, count + 1);
  const Expr& target = *call.items[0];
  Place operands = op == AtomicOp::Load ? place(target) : writable_place(target);
  const Type held = ir_.function.place_type(operands);
  if (!ir_.type(operands[0]).is_buffer() && !ir_.function.is(operands[0], Op::SharedVar)) {
    fail(target.where, "an atomic needs a cell that lanes share", "name an element of a buffer, or shared memory");
  }
  const bool is_bitwise = op >= AtomicOp::And && op <= AtomicOp::Xor;
  if (held.size() < 4 || !(is_bitwise ? held.is_integer() : held.is_number())) {
    fail(target.where, concat(ticked(call.text), " cannot work on ", held),
         held.is_buffer() ? "name one element, as in x[0]"
                          : concat("use a 32- or 64-bit ", is_bitwise ? "integer" : "integer or float"));
  }
  for (std::size_t i = 1; i < count; ++i) operands.push_back(lower_as(*call.items[i], held));
  if (call.text == "atomic_sub") operands.back() = pure(Op::Neg, {operands.back()}, call.where);
  const Order order = call.items.size() > count ? order_of(*call.items[count]) : Order::Relaxed;
  if (!ir::allows(op, order)) {
    fail(call.items[count]->where, concat(ticked(call.text), " cannot have this order"),
         op == AtomicOp::Load ? "use relaxed or acquire" : "use relaxed or release");
  }
  ir_.here = target.where;
  return ir_.emit(Op::Atomic, op == AtomicOp::Store ? Type() : held, operands,
                  pack(ir::Access{.atomic = op, .order = order}));
}

}  // namespace gyre::lang
