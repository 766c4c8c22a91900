#include "ir/typing.hpp"
#include "lang/body.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::lang {

using ir::fail;
using ir::Op;

bool Body::block(const Block& statements) {
  const std::size_t outer = scope_.order.size();
  bool continues = true;
  for (const Stmt* stmt : statements)
    continues = (errors_ != nullptr ? statement_or_error(*stmt) : statement(*stmt)) && continues;
  unbind(outer);
  return continues;
}

/// The function is never finished after an error, so its code need only be good enough to check the rest by.
bool Body::statement_or_error(const Stmt& stmt) {
  const std::size_t names = scope_.order.size();
  const std::size_t loops = loops_.size();
  try {
    return statement(stmt);
  } catch (const Error& error) {
    errors_->add(error);
  } catch (const Errors::Consequence&) {
    errors_->note_failure();
  }
  unbind(names);
  loops_.resize(loops);
  expansion_.reset();
  is_peeking_ = is_in_arm_ = false;
  for (const Declared& reduction : stmt.reductions) bind(reduction.name.text, {.is_broken = true});
  if (stmt.kind > Stmt::Shared) return true;
  for (const Name& name : stmt.names) bind(name.text, {.is_broken = true});
  return true;
}

bool Body::statement(const Stmt& stmt) {
  const Descent descent(program_, stmt.where);
  switch (stmt.kind) {
    case Stmt::Let:
    case Stmt::Const: let(stmt); break;
    case Stmt::Var:
    case Stmt::Shared: variable(stmt); break;
    case Stmt::Assign:
    case Stmt::Modify: assign(stmt); break;
    case Stmt::Evaluate:
      if (stmt.values[0]->kind != Expr::Call) {
        fail(stmt.where, "this value is not used", "assign it, or name it with `let`");
      }
      lower_maybe_void(*stmt.values[0], {});
      break;
    case Stmt::If: return conditional(stmt);
    case Stmt::While: return while_loop(stmt);
    case Stmt::For:
    case Stmt::Spread: for_loop(stmt); break;
    case Stmt::Nested: return block(stmt.blocks[0]);
    case Stmt::Break:
    case Stmt::Continue:
    case Stmt::Return: leave(stmt); return false;
  }
  return true;
}

void Body::let(const Stmt& stmt) {
  if (stmt.names.size() != 1) return let_several(stmt);
  const Expr& given = *stmt.values[0];
  const std::string_view name = stmt.names[0].text;
  if (given.kind == Expr::Lambda) return bind(name, {.closure = std::make_shared<Closure>(close_over(given))});
  const Type declared = stmt.type != nullptr ? type_of(*stmt.type) : Type();
  Value value = stmt.kind == Stmt::Const ? constant(given, declared, "a constant's value")
                : declared == Type::Void ? lower(given)
                                         : lower_as(given, declared);
  // It must keep this array when the variable is given another.
  if (ir_.function.is(value, Op::ArrayName)) value = ir_.emit(Op::ArrayName, ir_.type(value), {value});
  bind(name, {ir_.named(value, name)});
}

void Body::let_several(const Stmt& stmt) {
  const Expr& given = *stmt.values[0];
  const Value call = lower_maybe_void(given, {});
  if (const Type type = ir_.type(call); is_tuple(type) && type.fields().size() == stmt.names.size()) {
    for (std::size_t i = 0; i < stmt.names.size(); ++i) {
      const Name name = stmt.names[i];
      bind(name.text, {ir_.named(load({call, ir_.u64(i)}, name.where), name.text)});
    }
    return;
  }
  const ir::Function* callee =
      ir_.function.is(call, Op::Call) ? ir_.function.callees[ir_.function[call].immediate].get() : nullptr;
  if (callee == nullptr || callee->results.size() != stmt.names.size()) {
    fail(given.where, concat("this does not give ", counted(stmt.names.size(), "result")),
         "write one name for each result of the function, pipeline or reducing kernel");
  }
  for (std::size_t i = 0; i < stmt.names.size(); ++i) {
    const Value result = ir_.emit(Op::Result, callee->type(callee->results[i]), {call}, i);
    bind(stmt.names[i].text, {ir_.named(result, stmt.names[i].text)});
  }
}

void Body::variable(const Stmt& stmt) {
  const Name name = stmt.names[0];
  if (stmt.type == nullptr && (stmt.values.empty() || stmt.kind == Stmt::Shared)) {
    fail(name.where, ticked(name.text) + " has no type", concat("give it one, as in `", name.text, ": u32`"));
  }
  Value declared;
  if (stmt.kind == Stmt::Shared) {
    if (!stmt.values.empty()) {
      fail(stmt.values[0]->where, "shared memory takes no initial value",
           "it starts as zeros: assign to it, then call barrier()");
    }
    const Type type = data_type(*stmt.type);
    ir_.here = stmt.where;
    declared = ir_.emit(Op::SharedVar, type, {}, stmt.is_uninit ? 1 : 0);
  } else if (stmt.values.empty()) {
    declare_storage(name, *stmt.type, stmt.is_uninit);
    return;
  } else if (stmt.type != nullptr && ir_.function.kind == ir::FunctionKind::Pipeline && has_open_extents(*stmt.type)) {
    declared = ir_.named(declare_array_name(name, *stmt.type), name.text);
    assign_array(declared, *stmt.values[0], name.where);
  } else {
    const Expr& given = *stmt.values[0];
    const Value initial = stmt.type != nullptr ? lower_as(given, data_type(*stmt.type)) : lower(given);
    const bool is_array = ir::is_own_array(ir_.function, initial);
    if (!is_array && !ir_.type(initial).is_data()) {
      fail(given.where, concat("a variable cannot hold a ", ir_.type(initial)), "name it with `let`");
    }
    ir_.here = name.where;
    declared = is_array ? ir_.emit(Op::ArrayName, ir_.type(initial), {initial}) : ir_.variable(initial);
  }
  bind(name.text, {ir_.named(declared, name.text)});
}

void Body::assign(const Stmt& stmt) {
  const Expr& target = *stmt.values[0];
  if (reduction_named(root_of(target)) != nullptr) return assign_reduction(stmt);
  Place operands = writable_place(target);
  const Type held = ir_.function.place_type(operands);
  if (!held.is_data()) {
    if (stmt.kind == Stmt::Assign && ir_.function.is(operands[0], Op::ArrayName))
      return assign_array(operands[0], *stmt.values[1], target.where);
    const bool looks_fixed =
        ir_.function.is(operands[0], Op::ArrayVar) && ir_.function.operand(operands[0], 0).is_constant();
    fail(target.where, "a whole buffer cannot be assigned",
         looks_fixed ? "use copy(to, from); declare it `[T]`, with no length; or make it a value, with a name for its "
                       "type as in `type Vec3 = [f32; 3];`"
                     : "assign its elements, or use copy(to, from); an array that is declared `[T]` can be assigned");
  }
  const Value value = stmt.kind == Stmt::Assign
                          ? lower_as(*stmt.values[1], held)
                          : coerce(binary(stmt.op, load(operands, target.where), *stmt.values[1], stmt.where), held,
                                   stmt.values[1]->where);
  operands.push_back(value);
  ir_.here = target.where;
  ir_.emit(Op::Store, {}, operands);
}

bool Body::conditional(const Stmt& stmt) {
  std::size_t open = 0;
  bool continues = false;
  const Block* last = stmt.blocks.size() > stmt.values.size() ? &stmt.blocks.back() : nullptr;
  for (std::size_t i = 0; i < stmt.values.size(); ++i) {
    const Expr& condition = *stmt.values[i];
    if (stmt.is_const[i]) {
      if (ir_.function.equals(constant(condition, Type::Bool, "the condition of `if const`"), 0)) continue;
      last = &stmt.blocks[i];
      break;
    }
    const Value holds = lower_as(condition, Type::Bool);
    ir_.here = condition.where;
    ir_.emit(Op::If, {}, {holds});
    ++open;
    continues = block(stmt.blocks[i]) || continues;
    ir_.emit(Op::Else);
  }
  continues = last == nullptr || block(*last) || continues;
  if (open > 0 && ir_.function.code.back().op == Op::Else) ir_.truncate(ir_.function.size() - 1);
  while (open-- > 0) ir_.end();
  return continues;
}

bool Body::while_loop(const Stmt& stmt) {
  ir_.here = stmt.where;
  const Value region = ir_.emit(Op::Loop);
  const Value holds = lower_as(*stmt.values[0], Type::Bool);
  const bool is_endless = ir_.function.equals(holds, 1);
  ir_.here = stmt.values[0]->where;
  if (!is_endless) ir_.break_if(ir_.negate(holds), region);
  loops_.push_back({region, !is_endless});
  block(stmt.blocks[0]);
  ir_.end();
  const bool is_left = loops_.back().is_left;
  loops_.pop_back();
  return is_left;
}

void Body::for_loop(const Stmt& stmt) {
  std::vector<Value> range = lower_range(stmt.values, stmt.values[0]->where);
  const Type type = ir_.type(range[0]);
  if (!type.is_integer())
    fail(stmt.values[0]->where, concat("a range runs over integers, not ", type), "convert its ends");
  if (range.size() == 2) range.push_back(ir_.constant(type, 1));
  if (const auto step = ir_.bits(range[2]); step && (*step == 0 || *step > highest(type))) {
    fail(stmt.values[2]->where, "a loop's step must be positive", "count up, and subtract the counter from the top");
  }
  const std::size_t outer = scope_.order.size();
  const std::vector<Value> reductions = declare_reductions(stmt.reductions, stmt.blocks[0], false);
  ir_.here = stmt.where;
  const Name name = stmt.names[0];
  const ir::LoopHint hint{stmt.kind == Stmt::Spread ? ir::LoopHint::Spread
                          : stmt.is_unrolled        ? ir::LoopHint::Unroll
                                                    : ir::LoopHint::Plain};
  const Value region = ir_.named(ir_.emit(Op::For, type, range, pack(hint)), name.text);
  loops_.push_back({region});
  bind(name.text, {region});
  block(stmt.blocks[0]);
  unbind(outer);
  loops_.pop_back();
  ir_.end();
  for (std::size_t i = 0; i < reductions.size(); ++i)
    bind(stmt.reductions[i].name.text, {ir_.emit(Op::Reduced, ir_.type(reductions[i]), {reductions[i]})});
}

void Body::leave(const Stmt& stmt) {
  if (stmt.kind != Stmt::Return) {
    if (loops_.empty()) fail(stmt.where, "there is no loop here to leave", "`return` ends a kernel's iteration");
    loops_.back().is_left = loops_.back().is_left || stmt.kind == Stmt::Break;
    ir_.here = stmt.where;
    ir_.emit(stmt.kind == Stmt::Break ? Op::Break : Op::Continue, {}, {loops_.back().region});
    return;
  }
  const Type returns = ir_.function.returns;
  std::vector<Value> given;
  if (returns != Type::Void) {
    if (stmt.values.empty()) fail(stmt.where, concat("this function must give a ", returns), "write it after `return`");
    given = {lower_as(*stmt.values[0], returns)};
  } else if (!stmt.values.empty()) {
    fail(stmt.values[0]->where, ticked(ir_.function.name) + " returns no value",
         ir_.function.kind == ir::FunctionKind::Function ? "declare its type with `->`"
                                                         : "assign to a named result or a `mut` buffer");
  }
  ir_.here = stmt.where;
  ir_.emit(Op::Return, {}, given);
}

}  // namespace gyre::lang
