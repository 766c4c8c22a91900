// vyre lets lanes leave, or take other branches, on their way to a barrier or subgroup expression, and Gyre does not.
// So where they might, every lane walks through all the code, and only its effects depend on `is_live`.
#include "vyre/kernel.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/limits.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"
#include "vyre/copies.hpp"

namespace gyre::vyre {
namespace {

using ir::Op;
using ir::Value;

constexpr std::array<std::string_view, 3> axis_names{"x", "y", "z"};

/// Whether the reference gives a bool here. To vyre's validator a load of a Bool is one too, but that gives a word.
bool is_surely_bool(const Expr& expr) {
  const auto is_among = [&](auto first, auto last) {
    return expr.number >= static_cast<unsigned>(first) && expr.number <= static_cast<unsigned>(last);
  };
  switch (expr.kind) {
    case Expr::BinOp: return is_among(Binary::Eq, Binary::Or);
    case Expr::UnOp: return is_among(Unary::LogicalNot, Unary::LogicalNot) || is_among(Unary::IsNan, Unary::IsFinite);
    case Expr::Cast: return is_among(DataType::Bool, DataType::Bool);
    case Expr::Select: return is_surely_bool(expr.in[1]) && is_surely_bool(expr.in[2]);
    default: return expr.kind == Expr::LitBool;
  }
}

class KernelWriter : Copies {
 public:
  KernelWriter(const Program& program, std::size_t axes) : Copies(program), axes_(axes) {}

  Kernel run(std::span<const Statement* const> phase, std::string name) {
    function.kind = ir::FunctionKind::Kernel;
    function.name = std::move(name);
    std::size_t nodes = 0;
    for (const Statement* statement : phase) {
      survey(*statement);
      nodes += statement->nodes;
    }
    reserve(nodes);
    std::vector<std::size_t> passed = declare_parameters(mentioned_);
    for (std::size_t axis = 0; axis < axes_; ++axis)
      groups_[axis] = parameter(Type::U32, concat("groups_", axis_names[axis]));
    const bool meets = std::ranges::any_of(phase, &Statement::meets);
    const auto is_shared = [&](const Buffer& buffer) {
      return buffer.role == Buffer::Workgroup && mentioned_.contains(buffer.name);
    };
    meets || std::ranges::any_of(program.buffers, is_shared) ? open_groups() : open_map();
    declare_shared(mentioned_);
    declare_copies(copies_);
    if (meets && std::ranges::any_of(phase, &Statement::returns))
      is_done_ = named(emit(Op::Var, Type::Bool), "is_done");
    const Value outer = is_live;
    for (const Statement* next : phase) statement(*next, outer);
    require_no_copies();
    end();
    return {ir::seal(std::move(function)), std::move(passed)};
  }

 private:
  struct Variable {
    Operand content;
    bool is_cell = false;
    bool is_uniform = false;  ///< The same in all lanes of a workgroup, in a way that Gyre's barrier rule sees too.
  };

  void survey(const Expr& expr) {
    if (expr.kind != Expr::Var && !expr.name.empty()) mentioned_.insert(expr.name);
    for (const Expr& part : expr.in) survey(part);
  }

  void survey(const Statement& statement) {
    if (statement.kind == Statement::Assign) assigned_.insert(statement.name);
    if (statement.kind == Statement::Assign && !is_surely_bool(statement.in[0])) assigned_words_.insert(statement.name);
    if (statement.kind == Statement::AsyncLoad || statement.kind == Statement::AsyncStore)
      copies_.push_back(&statement);
    if (statement.kind == Statement::Store || !statement.destination.empty())
      mentioned_.insert({statement.name, statement.destination});
    for (const Expr& part : statement.in) survey(part);
    for (const Statement& inner : statement.body) survey(inner);
    for (const Statement& inner : statement.otherwise) survey(inner);
  }

  // Ids.

  void open_map() {
    std::vector<Value> extents;
    for (std::size_t axis = axes_; axis-- > 0;)
      extents.push_back(scale(convert(groups_[axis], Type::U64), program.workgroup[axis]));
    const Value region = emit(Op::Map, {}, extents);
    for (std::size_t i = 0; i < axes_; ++i)
      invocation_[axes_ - 1 - i] =
          named(emit(Op::Index, Type::U64, {region}, i), concat("i", axis_names[axes_ - 1 - i]));
    for (std::size_t axis = 0; axis < axes_; ++axis)
      invocation_[axis] = named(convert(invocation_[axis], Type::U32), concat("id_", axis_names[axis]));
  }

  void open_groups() {
    const auto& size = program.workgroup;
    if (std::ranges::max(size) > limits::lanes || size[0] * size[1] * size[2] > limits::lanes) {
      program.refuse(0, concat("its workgroups work together and have more than ", limits::lanes, " invocations"),
                     "make them smaller", ErrorKind::Limit);
    }
    lanes_ = size[0] * size[1] * size[2];
    Value total = convert(groups_[0], Type::U64);
    for (std::size_t axis = 1; axis < axes_; ++axis) total = apply(Op::Mul, {total, convert(groups_[axis], Type::U64)});
    const Value region = emit(Op::Groups, {}, {total}, lanes_);
    Value group = named(emit(Op::Index, Type::U64, {region}, 0), "group");
    Value lane = lane_ = named(emit(Op::Index, Type::U32, {region}, 1), "lane");
    for (std::size_t axis = 0; axis < axes_; ++axis) {
      const std::string_view letter = axis_names[axis];
      const bool is_last = axis + 1 == axes_;
      const Value across = is_last ? Value() : convert(groups_[axis], Type::U64);
      workgroup_[axis] =
          named(convert(is_last ? group : apply(Op::Rem, {group, across}), Type::U32), concat("group_", letter));
      local_[axis] = named(is_last ? lane : apply(Op::Rem, lane, size[axis]), concat("local_", letter));
      invocation_[axis] = named(add(scale(workgroup_[axis], size[axis]), local_[axis]), concat("id_", letter));
      if (is_last) break;
      group = apply(Op::Div, {group, across});
      lane = apply(Op::Div, lane, size[axis]);
    }
  }

  Value id(Expr::Kind kind, std::size_t axis) {
    if (axis >= axes_) return u32(0);
    if (kind == Expr::InvocationId) return invocation_[axis];
    if (lane_) return (kind == Expr::WorkgroupId ? workgroup_ : local_)[axis];
    return apply(kind == Expr::WorkgroupId ? Op::Div : Op::Rem, invocation_[axis], program.workgroup[axis]);
  }

  Value lane_in_subgroup() {
    if (lane_) return apply(Op::Rem, lane_, ir::warp_size);
    Value linear = u32(0);
    for (std::size_t axis = axes_; axis-- > 0;) {
      linear = scale(linear, program.workgroup[axis]);
      linear = add(linear, id(Expr::LocalId, axis));
    }
    return apply(Op::Rem, linear, ir::warp_size);
  }

  // Expressions.

  const Variable& variable_named(std::string_view name, std::size_t offset) {
    const auto found = variables_.find(name);
    if (found != variables_.end() && !found->second.empty()) return found->second.back();
    program.refuse(offset, concat("there is no variable ", ticked(name), " here"),
                   "declare it first; none outlives a grid barrier");
  }

  bool is_uniform(const Expr& expr) {
    switch (expr.kind) {
      case Expr::Var: return variable_named(expr.name, expr.offset).is_uniform;
      case Expr::Load:
      case Expr::AtomicOp:
      case Expr::InvocationId:
      case Expr::LocalId: return false;
      default:
        return expr.kind < Expr::SubgroupReduce &&
               std::ranges::all_of(expr.in, [&](const Expr& part) { return is_uniform(part); });
    }
  }

  [[nodiscard]] bool are_alike(Operand a, Operand b) const {
    return type(a.value) == type(b.value) && a.is_raw == b.is_raw && a.tail_of == b.tail_of;
  }

  Operand choose(const Expr& expr, Value condition, Operand a, Operand b) {
    if (!are_alike(a, b)) {
      const Type common = type(a.value).is_float() ? Type::F64 : Type::U32;
      a = as_kind({constant(common, 0)}, a, expr.offset);
      b = as_kind(a, b, expr.offset);
    }
    if (type(a.value).is_scalar()) return a.holding(select(condition, a.value, b.value));
    const Value chosen = named(variable(b.value), "chosen");
    when(condition, [&] { assign(chosen, a.value); });
    return a.holding(content(chosen));
  }

  /// vyre's reference is typed as it runs. One place can hold floats of both sizes, or bools and the words that loads
  /// of bools give.
  Operand as_kind(Operand like, Operand given, std::size_t offset) {
    const Type to = type(like.value);
    const Type from = type(given.value);
    if (are_alike(like, given)) return given;
    if (like.tail_of != nullptr || given.tail_of != nullptr)
      program.refuse(offset, "Gyre cannot hold Bytes of one buffer and anything else in one place",
                     "load them in the branches of an If");
    const auto is_wordlike = [](Type type) { return type == Type::Bool || type == Type::U32; };
    if (to.is_float() && from.is_float()) return cast(to == Type::F32 ? DataType::F32 : DataType::F64, given);
    if (!like.is_raw && (is_wordlike(from) || given.is_raw) && is_wordlike(to) && from.size() <= 4)
      return {convert(given.value, to)};
    program.refuse(offset, concat("a value is a ", to, " on one path and a ", from, " on another"),
                   "cast both to one type");
  }

  /// Lanes that are not live take part too, so the operand is worked out for all.
  Operand for_all_lanes(const Expr& expr) {
    const Value outer = std::exchange(is_live, boolean(true));
    const Operand value = expression(expr);
    is_live = outer;
    return value;
  }

  Operand subgroup_reduce(Reduce op, Operand given) {
    static constexpr std::array<Op, 7> ops{Op::Add, Op::Mul, Op::Min, Op::Max, Op::And, Op::Or, Op::Xor};
    const Op combine = ops[static_cast<std::size_t>(op) - 1];
    const Type number = type(given.value);
    if (given.is_raw || (number != Type::U32 && number != Type::F32) || !accepts(info(combine).rule, number))
      return invalid("vyre cannot reduce this type over a subgroup");
    if (number == Type::U32 && combine != Op::Mul)
      return {emit(Op::WarpReduce, number, {given.value}, static_cast<std::uint64_t>(combine))};
    // In the order of the lanes, which decides how floats round.
    const Value own = named(given.value, "own");
    const double start = combine == Op::Add ? 0 : combine == Op::Mul ? 1 : combine == Op::Min ? HUGE_VAL : -HUGE_VAL;
    const Value total = named(variable(number == Type::F32 ? single(start) : u32(1)), "total");
    const Value first = named(apply(Op::And, lane_, ~(ir::warp_size - 1)), "first");
    count(u32(0), u32(ir::warp_size), u32(1), [&](Value other) {
      const Value theirs = named(emit(Op::Shuffle, number, {own, other}), "theirs");
      when(apply(Op::Lt, add(first, other), lanes_), [&] {
        const Value next = apply(combine, {content(total), theirs});
        assign(total, number == Type::F32 ? flushed(next) : next);
      });
    });
    return {content(total)};
  }

  Operand subgroup(const Expr& expr) {
    const Operand given = for_all_lanes(expr.in[0]);
    if (expr.kind == Expr::SubgroupBallot) return {emit(Op::Ballot, Type::U32, {truth(given)})};
    if (expr.kind == Expr::SubgroupReduce) return subgroup_reduce(static_cast<Reduce>(expr.number), given);
    const Value from = position(expression(expr.in[1]));
    const Type moved = type(given.value);
    if (!moved.is_scalar()) return invalid("vyre cannot shuffle a vector");
    const Value exists = apply(Op::Lt, from, ir::warp_size);
    return given.holding(select(exists, emit(Op::Shuffle, moved, {given.value, from}), constant(moved, 0)));
  }

  Operand operation(const Expr& expr, std::span<const Operand> in) {
    switch (expr.kind) {
      case Expr::LitU32: return {u32(expr.number)};
      case Expr::LitI32: return {constant(Type::I32, expr.number)};
      case Expr::LitBool: return {boolean(expr.number != 0)};
      case Expr::LitF32: return {flushed(constant(Type::F32, expr.number))};
      case Expr::Var: {
        const Variable& found = variable_named(expr.name, expr.offset);
        return found.is_cell ? found.content.holding(content(found.content.value)) : found.content;
      }
      case Expr::Load: return load(array(expr.name, expr.offset), position(in[0]));
      case Expr::BufLen: return {element_count(array(expr.name, expr.offset))};
      case Expr::BinOp: return binary(static_cast<Binary>(expr.number), in[0], in[1]);
      case Expr::UnOp: return unary(static_cast<Unary>(expr.number), in[0]);
      case Expr::Select: return choose(expr, truth(in[0]), in[1], in[2]);
      case Expr::Cast: return cast(static_cast<DataType>(expr.number), in[0]);
      case Expr::AtomicOp: return atomic(array(expr.name, expr.offset), static_cast<Atomic>(expr.number), in);
      case Expr::Fma: return fused(in[0], in[1], in[2]);
      case Expr::SubgroupLocalId: return {lane_in_subgroup()};
      case Expr::SubgroupSize: return {u32(ir::warp_size)};
      default: return {id(expr.kind, expr.number)};
    }
  }

  Operand expression(const Expr& expr) {
    if (expr.kind >= Expr::SubgroupReduce && expr.kind <= Expr::SubgroupBallot) return subgroup(expr);
    std::array<Operand, 3> in;
    for (std::size_t i = 0; i < expr.in.size(); ++i) in[i] = expression(expr.in[i]);
    return operation(expr, std::span(in).first(expr.in.size()));
  }

  // Statements.

  void declare(std::string_view name, Variable variable) {
    named(variable.content.value, name);
    variables_[name].push_back(variable);
    declared_.push_back(name);
  }

  void forget_names_from(std::size_t first) {
    for (; declared_.size() > first; declared_.pop_back()) variables_[declared_.back()].pop_back();
  }

  void let(const Statement& let) {
    Operand value = expression(let.in[0]);
    if (type(value.value) == Type::Bool && assigned_words_.contains(let.name))
      value = {convert(value.value, Type::U32)};
    if (assigned_.contains(let.name)) return declare(let.name, {value.holding(variable(value.value)), true});
    declare(let.name, {value, false, lane_ && is_uniform(let.in[0])});
  }

  void reassign(const Statement& statement) {
    const Operand value = expression(statement.in[0]);
    const Variable& target = variable_named(statement.name, statement.offset);
    if (!target.is_cell) program.refuse(statement.offset, "a loop's variable is assigned", "copy it to another first");
    const Value held = as_kind(target.content, value, statement.offset).value;
    only_if(is_live, [&] { assign(target.content.value, held); });
  }

  Value unless_done(Value live) { return named(both(live, negate(content(is_done_))), "is_live"); }

  /// The statements of a scope, for the lanes in which `live` holds.
  void scope(const std::vector<Statement>& body, Value live) {
    const std::size_t outer_names = declared_.size();
    const Value outer = std::exchange(is_live, live);
    for (const Statement& next : body) statement(next, live);
    is_live = outer;
    forget_names_from(outer_names);
  }

  static bool any_meets(const std::vector<Statement>& body) { return std::ranges::any_of(body, &Statement::meets); }

  void branch(const Statement& choice) {
    const Value condition = truth(expression(choice.in[0]));
    const bool meets = any_meets(choice.body) || any_meets(choice.otherwise);
    if (meets && !is_uniform(choice.in[0])) {
      const Value otherwise = choice.otherwise.empty() ? Value() : named(both(is_live, negate(condition)), "is_live");
      scope(choice.body, named(both(is_live, condition), "is_live"));
      if (otherwise) scope(choice.otherwise, otherwise);
      return;
    }
    const Value inner = meets ? is_live : boolean(true);
    only_if(meets ? boolean(true) : is_live, [&] {
      emit(Op::If, {}, {condition});
      scope(choice.body, inner);
      if (!choice.otherwise.empty()) emit(Op::Else);
      scope(choice.otherwise, inner);
      end();
    });
  }

  void rounds(const Statement& loop, Value counter, bool counts_uniformly, Value live) {
    declare(loop.name, {{counter}, false, counts_uniformly});
    scope(loop.body, live);
    forget_names_from(declared_.size() - 1);
  }

  void loop(const Statement& loop) {
    const Value from = position(expression(loop.in[0]));
    const Value to = position(expression(loop.in[1]));
    const bool meets = any_meets(loop.body);
    if (!meets || (!loop.returns && is_uniform(loop.in[0]) && is_uniform(loop.in[1]))) {
      return only_if(meets ? boolean(true) : is_live, [&] {
        count(from, to, u32(1), [&](Value counter) {
          if (is_done_ && loop.returns) break_if(content(is_done_), counter);
          rounds(loop, counter, meets, meets ? is_live : boolean(true));
        });
      });
    }
    named(to, "end");
    named(is_live, "is_live");
    const Value next = named(variable(from), "next");
    const Value all_rounds = emit(Op::Loop);
    const Value counter = named(content(next), loop.name);
    Value live = both(is_live, apply(Op::Lt, {counter, to}));
    live = named(loop.returns ? unless_done(live) : live, "is_live");
    break_if(negate(emit(Op::GroupAny, Type::Bool, {live})), all_rounds);
    rounds(loop, counter, false, live);
    assign(next, add(counter, convert(live, Type::U32)));
    end();
  }

  void leaf(const Statement& next) {
    const auto named_array = [&](std::string_view name) -> const Array& { return array(name, next.offset); };
    std::array<Value, 2> positions;
    switch (next.kind) {
      case Statement::Let: return let(next);
      case Statement::Assign: return reassign(next);
      case Statement::Store:
        positions[0] = position(expression(next.in[0]));
        return store(named_array(next.name), positions[0], expression(next.in[1]));
      case Statement::Return:
        require_no_copies();
        return only_if(is_live, [&] { is_done_ ? assign(is_done_, boolean(true)) : void(emit(Op::Return)); });
      case Statement::Barrier: emit(Op::Barrier); return;
      case Statement::AsyncLoad:
      case Statement::AsyncStore:
        for (std::size_t i = 0; i < 2; ++i) positions[i] = position(expression(next.in[i]));
        return begin_copy(next, positions[0], positions[1]);
      case Statement::AsyncWait: return await_copy(next);
      case Statement::AllGather: {
        const Array& from = named_array(next.name);
        const Value outer = std::exchange(is_live, both(is_live, holds(from, invocation_[0])));
        store(named_array(next.destination), invocation_[0], load(from, invocation_[0]));
        is_live = outer;
        return;
      }
      case Statement::Trap: expression(next.in[0]); return require(boolean(false), "the trap " + ticked(next.tag));
      case Statement::Resume: return require(boolean(false), "vyre cannot resume " + ticked(next.tag));
      default: return require(boolean(false), "vyre cannot run an IndirectDispatch; give the grid instead");
    }
  }

  /// `entered` says which lanes entered the statement's scope.
  void statement(const Statement& next, Value entered) {
    if (next.kind == Statement::If) {
      branch(next);
    } else if (next.kind == Statement::Loop) {
      loop(next);
    } else if (next.kind == Statement::Block) {
      scope(next.body, is_live);
    } else {
      leaf(next);
    }
    if (is_done_ && next.returns && next.kind != Statement::Return) is_live = unless_done(entered);
    if (is_done_ && next.kind == Statement::Return) is_live = boolean(false);
  }

  std::size_t axes_;
  std::uint32_t lanes_ = 0;
  std::array<Value, 3> groups_, invocation_, workgroup_, local_;
  Value lane_;     ///< Only a group kernel has one.
  Value is_done_;  ///< Stands in for `return` where lanes meet.
  Names mentioned_, assigned_;
  Names assigned_words_;  ///< Variables that may be given something other than a bool.
  std::vector<const Statement*> copies_;
  std::unordered_map<std::string_view, std::vector<Variable>> variables_;
  std::vector<std::string_view> declared_;
};

}  // namespace

Kernel make_kernel(const Program& program, std::span<const Statement* const> phase, std::size_t axes,
                   std::string name) {
  return KernelWriter(program, axes).run(phase, std::move(name));
}

}  // namespace gyre::vyre
