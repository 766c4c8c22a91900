#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_set>

#include "ir/builder.hpp"
#include "ir/vectors.hpp"
#include "passes/lower/passes.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace gyre::passes {
namespace {

using namespace ir;

/// What is the same for every call of a function.
struct Shape {
  explicit Shape(const Function& function)
      : regions(function), is_broken(function.size()), is_continued(function.size()) {
    for (std::uint32_t at = 0; at < function.size(); ++at) {
      const Op op = function.ops[at];
      if (is_jump(op)) (op == Op::Break ? is_broken : is_continued)[function.operands(at)[0].id] = true;
      returns_early = returns_early || (op == Op::Return && at + 1 != function.size());
    }
  }
  Regions regions;
  std::vector<bool> is_broken, is_continued;
  bool returns_early = false;
};

struct Frame {
  const Function& function;
  const Shape& shape;
  std::vector<Value> map = std::vector<Value>(function.size());
  std::unordered_map<std::uint32_t, std::pair<Value, Value>> unrolled{};  ///< Where a break and a continue go.
  std::unordered_map<std::uint32_t, std::vector<Value>> results{};
  std::vector<std::uint32_t> reductions{};  ///< Declared, and waiting for their region.
  Value exit{}, returned{};
  Liberties liberties{};
  Location called_at{};
};

class Inliner : Builder {
 public:
  explicit Inliner(const Lowering& lowering) : may_unroll_for_capture_(lowering.is_for_capture) {}

  Function run(const Function& entry) {
    function.kind = FunctionKind::Pipeline;
    function.level = Level::Inlined;
    function.name = entry.name;
    function.where = here = entry.where;
    std::vector<Value> arguments;
    for (std::uint32_t at = 0; at < entry.parameter_count(); ++at) {
      here = entry.code[at].where;
      arguments.push_back(parameter(entry.code[at].type, entry.name_of({at})));
    }
    function.results = call(entry, arguments);
    return std::move(function);
  }

 private:
  Value mapped(const Frame& frame, Value old) {
    return old.is_constant() ? import(frame.function, old) : frame.map[old.id];
  }

  /// Valid until the next call.
  const std::vector<Value>& operands(const Frame& frame, std::uint32_t at) {
    operands_.clear();
    for (const Value old : frame.function.operands(at)) operands_.push_back(mapped(frame, old));
    return operands_;
  }

  /// Work is counted apart from operations, since calls and loops that emit nothing can still multiply.
  void spend(std::uint64_t work) {
    constexpr std::uint64_t most_work = 4 * limits::operations;
    if ((work_ += std::min(work, most_work)) >= most_work) refuse_size();
    if (depth_ <= limits::call_depth) return;
    fail(here, concat("calls and unrolled loops nest more than ", limits::call_depth, " deep"),
         "use loops where it repeats itself: every call is inlined and every `unroll for` written out",
         ErrorKind::Limit);
  }

  /// Gives a pipeline's result variables, or a function's value. `arguments` are read before any code is.
  std::vector<Value> call(const Function& callee, std::span<const Value> arguments, Liberties inherited = {}) {
    if (inherited.approximates && callee.approximation)
      return call(*callee.approximation, arguments, {.is_fast = inherited.is_fast});
    Frame frame{callee, shapes_.try_emplace(&callee, callee).first->second};
    frame.called_at = here;
    if (callee.size() > function.size()) reserve(function.size() + callee.size());
    frame.liberties = callee.kind == FunctionKind::Function && !callee.keeps_roundings ? inherited : callee.liberties;
    std::uint32_t at = 0;
    for (; at < callee.parameter_count(); ++at) {
      const Type wanted = callee.code[at].type;
      const bool binds = callee.kind == FunctionKind::Kernel && !wanted.is_data();
      frame.map[at] = binds ? named(emit(Op::Bind, wanted, {arguments[at]}), callee.name_of({at})) : arguments[at];
    }
    // What outlives a `return` comes before the block that it leaves.
    std::uint32_t body = callee.results.empty() ? at : callee.results.back().id + 1;
    std::uint32_t body_end = callee.size();
    if (callee.kind == FunctionKind::Kernel) {
      body = frame.shape.regions.parent(--body_end) + 1;
      while (callee.code[body].op == Op::Index) ++body;
    }
    range(frame, at, body);
    if (callee.kind == FunctionKind::Kernel) {
      declare_reductions(frame, Op::Partial);
      merge_reductions(frame);
    }
    const bool has_cell = frame.shape.returns_early && callee.returns != Type::Void;
    if (has_cell) frame.returned = emit(Op::Var, callee.returns);
    if (frame.shape.returns_early) frame.exit = emit(Op::Block);
    range(frame, body, body_end);
    if (frame.exit) end();
    range(frame, body_end, callee.size());

    if (callee.returns != Type::Void) {
      return {has_cell         ? emit(Op::Load, callee.returns, {frame.returned})
              : frame.returned ? frame.returned
                               : zero(callee.returns)};
    }
    std::vector<Value> results;
    results.reserve(callee.results.size());
    std::uint64_t reduced = 0;
    for (const Value result : callee.results) {
      const Value held = frame.map[result.id];
      results.push_back(callee.kind != FunctionKind::Kernel   ? held
                        : callee.is(result, Op::ReducedArray) ? function.operand(held, 0)
                                                              : emit(Op::Reduced, callee.type(result), {}, reduced++));
    }
    return results;
  }

  /// A built-in of scalars that is given arrays is called for each element.
  std::vector<Value> call_at(Frame& frame, std::uint32_t at) {
    const Inst& inst = frame.function.code[at];
    const Function& callee = *frame.function.callees[inst.immediate];
    const std::vector<Value> arguments = operands(frame, at);
    if (!callee.is_builtin || callee.returns == inst.type) return call(callee, arguments, frame.liberties);
    return {each_element(inst.type, arguments, [&](Type, const std::vector<Value>& scalars) {
      return call(callee, scalars, frame.liberties)[0];
    })};
  }

  /// An array of the pipeline that starts as the identity, and that the kernel takes as one more argument.
  Value reduced_array(Frame& frame, std::uint32_t at) {
    const Inst& inst = frame.function.code[at];
    const std::string& name = frame.function.name_of({at});
    const Type scalar = innermost(inst.type.element());
    const std::uint64_t start = starting_value(static_cast<Op>(inst.immediate), scalar);
    const Value array = named(emit(Op::ArrayVar, inst.type, operands(frame, at), start == 0 ? 0 : 1), name);
    if (start != 0) emit(Op::Fill, {}, {array, repeated(inst.type.element(), constant(scalar, start))});
    return named(emit(Op::Bind, inst.type, {array}), name);
  }

  /// Each reduction that waits becomes a cell, which holds its identity.
  void declare_reductions(Frame& frame, Op cell) {
    const Function& source = frame.function;
    for (const std::uint32_t at : frame.reductions) {
      const Value identity = mapped(frame, source.operand(source.operands(at)[0], 0));
      frame.map[at] = named(emit(cell, source.code[at].type, {identity}), source.name_of({at}));
    }
  }

  void merge_reductions(Frame& frame) {
    const std::vector<std::uint32_t> reductions = std::exchange(frame.reductions, {});
    if (reductions.empty()) return;
    std::vector<Value> cells;
    cells.reserve(reductions.size());
    for (const std::uint32_t at : reductions) cells.push_back(frame.map[at]);
    emit(Op::Merge, {}, cells);
    for (const std::uint32_t at : reductions)
      accumulate(frame, at, emit(Op::Other, type(frame.map[at]), {frame.map[at]}));
    end();
  }

  Value cell_of(const Frame& frame, std::uint32_t reduction) {
    if (!frame.map[reduction])
      fail(here,
           concat("the reduction ", ticked(frame.function.name_of({reduction})), " belongs to no domain or spread"),
           "declare it just before one");
    return frame.map[reduction];
  }

  void accumulate(Frame& frame, std::uint32_t reduction, Value value) {
    const Value cell = cell_of(frame, reduction);
    const std::span<const Value> parts = frame.function.operands(reduction);
    frame.map[parts[0].id + 1] = emit(Op::Load, type(cell), {cell});
    frame.map[parts[0].id + 2] = value;
    range(frame, parts[0].id + 3, reduction);
    emit(Op::Store, {}, {cell, mapped(frame, parts[1])});
  }

  void range(Frame& frame, std::uint32_t begin, std::uint32_t stop) {
    ++depth_;
    spend(stop - begin + 1);
    for (std::uint32_t at = begin; at < stop; ++at) {
      here = frame.function.code[at].where;
      if (here.is_standard()) here = here.called_from(frame.called_at);
      at = instruction(frame, at);
    }
    --depth_;
  }

  /// Gives the last instruction that it dealt with.
  std::uint32_t instruction(Frame& frame, std::uint32_t at) {
    const Function& source = frame.function;
    const Inst& inst = source.code[at];
    Value& result = frame.map[at];
    switch (inst.op) {
      case Op::Call: {
        std::vector<Value>& results = frame.results[at] = call_at(frame, at);
        for (Value& given : results) {
          if (function.is(given, Op::Var)) given = emit(Op::Load, type(given), {given});
        }
        if (results.size() == 1) result = named(results[0], source.texts[inst.name]);
        return at;
      }
      case Op::Result: result = frame.results[source.operands(at)[0].id][inst.immediate]; return at;
      case Op::Return: leave(frame, operands(frame, at)); return at;
      case Op::When:
      case Op::Otherwise:
      case Op::Chosen: choice(frame, at); return at;
      case Op::Take:
        result = emit(Op::Take, inst.type, operands(frame, at));
        if (source.kind == FunctionKind::Kernel)
          result = named(emit(Op::Bind, inst.type, {result}), source.name_of(source.operands(at)[0]));
        return at;
      case Op::Combine: return frame.reductions.emplace_back(frame.shape.regions.end(at));
      case Op::Accumulate:
        accumulate(frame, source.operands(at)[0].id, mapped(frame, source.operands(at)[1]));
        return at;
      case Op::Reduced: result = emit(Op::Load, inst.type, {cell_of(frame, source.operands(at)[0].id)}); return at;
      case Op::For:
        if (inst.is_spread()) declare_reductions(frame, Op::Var);
        if (inst.loop().kind == LoopHint::Unroll ? unroll(frame, at) : unroll_for_capture(frame, at))
          return frame.shape.regions.end(at);
        break;
      case Op::ReducedArray: result = reduced_array(frame, at); return at;
      GYRE_CASES(GYRE_PURE_OPS): result = named(pure(frame, at), source.texts[inst.name]); return at;
      case Op::Break:
      case Op::Continue:
        if (const auto found = frame.unrolled.find(source.operands(at)[0].id); found != frame.unrolled.end()) {
          emit(Op::Break, {}, {inst.op == Op::Break ? found->second.first : found->second.second});
          return at;
        }
        break;
      // The rest are copied as they are.
      // clang-format off
      GYRE_CASES(GYRE_OPS_UNTIL_KERNEL): GYRE_CASES(GYRE_OPS_UNTIL_FLAT): GYRE_CASES(GYRE_OPS_UNTIL_ADDRESSED):
      GYRE_CASES(GYRE_SHAPE_OPS): case Op::Contribute: case Op::ArrayName: case Op::Assign: case Op::Resize:
      case Op::Combined: case Op::SharedVar: case Op::ArrayVar: case Op::Make: case Op::Load: case Op::Reserve:
      case Op::Store: case Op::Atomic: case Op::Borrow: case Op::View: case Op::Len: case Op::LoadAt: case Op::StoreAt:
      case Op::Assert: case Op::Print: case Op::Fill: case Op::Copy: case Op::Swap: case Op::Truncate: case Op::Bind:
      case Op::QueueVar: case Op::Push: case Op::Clear: case Op::Check: case Op::Log: case Op::Quit: case Op::Poll:
      case Op::Param: case Op::Var: case Op::Get: case Op::Set: case Op::If: case Op::Else: case Op::Loop:
      case Op::Block: case Op::End: case Op::Pointer: case Op::Shared: case Op::Private: case Op::Read: case Op::Write:
      case Op::Update: case Op::Word: case Op::Fence: case Op::Barrier: case Op::GroupAny: case Op::GroupCount:
      case Op::WarpBarrier: case Op::Ballot: case Op::Shuffle: case Op::Match: case Op::Peers: case Op::PeerShuffle:
      case Op::Register: case Op::SetCondition: case Op::Dispatch:
        break;
        // clang-format on
    }
    result = fold(inst.op, inst.type, operands(frame, at), immediate(source, inst));
    named(result, is_domain(inst.op) ? source.name : source.texts[inst.name]);
    if (inst.is_spread()) merge_reductions(frame);
    return at;
  }

  Value pure(Frame& frame, std::uint32_t at) {
    const Inst& inst = frame.function.code[at];
    const std::vector<Value>& in = operands(frame, at);
    if (inst.type.is_aggregate()) {
      return each_element(inst.type, std::vector(in), [&](Type scalar, const std::vector<Value>& scalars) {
        return on_scalars(frame, at, scalar, scalars);
      });
    }
    const bool compares_wholes = info(inst.op).rule == Rule::Equality && !widest_type(function, in).is_scalar();
    return compares_wholes ? write_out(inst.op, inst.type, std::vector(in)) : on_scalars(frame, at, inst.type, in);
  }

  /// Both devices start from the inlined code, so they take the same liberties.
  Value on_scalars(Frame& frame, std::uint32_t at, Type type, std::span<const Value> in) {
    const Op op = frame.function.ops[at];
    if (frame.liberties.fuses && type.is_float() && (op == Op::Add || op == Op::Sub)) {
      if (const Value fused = fuse(frame, at, in)) return fused;
    }
    if (const Value inverse = op == Op::Div ? exact_inverse(in[1]) : Value()) return apply(Op::Mul, {in[0], inverse});
    if (frame.liberties.is_fast && type == Type::F32 && !std::ranges::all_of(in, &Value::is_constant)) {
      if (op == Op::Sqrt) return apply(Op::HardwareSqrt, in);
      if (op == Op::Div && function.equals(in[0], std::bit_cast<std::uint32_t>(1.0F)) &&
          function.is(in[1], Op::HardwareSqrt))
        return apply(Op::HardwareRsqrt, {function.operand(in[1], 0)});
      if (op == Op::Div) return apply(Op::HardwareDiv, in);
    }
    const Value made = fold(op, type, in);
    if (op == Op::Mul && frame.liberties.fuses && !made.is_constant()) fusible_products_.insert(made.id);
    return made;
  }

  /// To divide by a power of two is to multiply by its inverse, with the same rounding and at a tenth of the cost.
  Value exact_inverse(Value divisor) {
    const Type of = type(divisor);
    if (!divisor.is_constant() || (of != Type::F32 && of != Type::F64)) return {};
    const double number = std::bit_cast<double>(function.constant(convert(divisor, Type::F64)).bits);
    int exponent = 0;
    constexpr int farthest = 100;
    if (std::abs(std::frexp(number, &exponent)) != 0.5 || std::abs(exponent) > farthest || number == 1) return {};
    return convert(constant(Type::F64, std::bit_cast<std::uint64_t>(1 / number)), of);
  }

  /// The factors of an operand that is a product: one written here, or else one that came from or through a call.
  std::vector<Value> factors(Frame& frame, Value operand, Value product, bool looks_through_calls) {
    const Function& source = frame.function;
    const bool is_written_here = source.is(operand, Op::Mul);
    if (is_written_here && source.type(operand).is_scalar())
      return {mapped(frame, source.operand(operand, 0)), mapped(frame, source.operand(operand, 1))};
    // An Index of floats is a value that a reduction takes in, which is rounded before it is combined.
    if (!is_written_here && (!looks_through_calls || source.is(operand, Op::Index))) return {};
    if (!fusible_products_.contains(product.id)) return {};
    return {function.operand(product, 0), function.operand(product, 1)};
  }

  /// Gives nothing if neither of the two scalars is a product.
  Value fuse(Frame& frame, std::uint32_t at, std::span<const Value> scalars) {
    const Function& source = frame.function;
    const std::span<const Value> in = source.operands(at);
    const bool looks_through_calls = !source.is(in[0], Op::Mul) && !source.is(in[1], Op::Mul);
    std::vector<Value> parts = factors(frame, in[0], scalars[0], looks_through_calls);
    const bool product_first = !parts.empty();
    if (!product_first) parts = factors(frame, in[1], scalars[1], looks_through_calls);
    if (parts.empty()) return {};
    parts.push_back(scalars[product_first ? 1 : 0]);
    Value& subtracted = parts[product_first ? 2 : 0];
    if (source.code[at].op == Op::Sub) subtracted = apply(Op::Neg, {subtracted});
    return apply(Op::Fma, parts);
  }

  std::uint64_t immediate(const Function& source, const Inst& inst) {
    if (inst.op == Op::Foreign) {
      function.foreign.push_back(source.foreign[inst.immediate]);
      return function.foreign.size() - 1;
    }
    if (inst.op == Op::Swap) {
      const auto is_given = [&](std::size_t i) {
        return source.is(source.operand_pool[inst.first_operand + i], Op::Param);
      };
      return is_given(0) || is_given(1) ? 1 : 0;
    }
    if (inst.op != Op::Assert && inst.op != Op::Print) return inst.immediate;
    const std::size_t first = function.texts.size();
    for (std::size_t i = 0; i <= (inst.op == Op::Print ? inst.operand_count : 0); ++i)
      text(source.texts[inst.immediate + i]);
    return first;
  }

  void leave(Frame& frame, const std::vector<Value>& given) {
    if (!given.empty() && frame.exit) emit(Op::Store, {}, {frame.returned, given[0]});
    if (!given.empty() && !frame.exit) frame.returned = given[0];
    if (frame.exit) emit(Op::Break, {}, {frame.exit});
  }

  /// Whether both arms of a choice are so cheap and harmless that computing both beats a branch.
  static bool is_eager(const Frame& frame, std::uint32_t when) {
    constexpr std::uint32_t most_instructions = 12;
    const Function& source = frame.function;
    const std::uint32_t last = frame.shape.regions.end(when);
    if (last - when > most_instructions || !source.code[last].type.is_scalar()) return false;
    for (std::uint32_t at = when + 1; at < last; ++at) {
      const Op op = source.code[at].op;
      const std::span<const Value> in = source.operands(at);
      const bool may_fault = (op == Op::Div || op == Op::Rem) &&
                             (!in[1].is_constant() || source.equals(in[1], 0) || !source.type(in[1]).is_scalar());
      const bool reads_variable = op == Op::Load && in.size() == 1 && source.is(in[0], Op::Var);
      const bool is_part = op == Op::When || op == Op::Otherwise || op == Op::Chosen;
      if (may_fault || !(is_pure(op) || op == Op::Len || op == Op::Extent || reads_variable || is_part)) return false;
    }
    return true;
  }

  void choice(Frame& frame, std::uint32_t at) {
    const Function& source = frame.function;
    const Op op = source.code[at].op;
    const std::uint32_t when = op == Op::When ? at : frame.shape.regions.parent(at);
    const std::uint32_t last = frame.shape.regions.end(when);
    const Type chosen = source.code[last].type;
    const auto operand = [&](std::uint32_t of, std::size_t which) { return mapped(frame, source.operands(of)[which]); };
    if (is_eager(frame, when)) {
      if (at == last)
        frame.map[at] = select(operand(when, 0), operand(frame.shape.regions.middle(when), 1), operand(at, 1));
    } else if (op == Op::When) {
      frame.map[when] = emit(Op::Var, chosen);
      emit(Op::If, {}, {operand(at, 0)});
    } else {
      emit(Op::Store, {}, {frame.map[when], operand(at, 1)});
      emit(at == last ? Op::End : Op::Else);
      if (at == last) frame.map[at] = emit(Op::Load, chosen, {frame.map[when]});
    }
  }

  bool unroll(Frame& frame, std::uint32_t at, std::uint64_t most_trips = UINT64_MAX) {
    const std::vector<Value> bounds = operands(frame, at);
    if (!std::ranges::all_of(bounds, &Value::is_constant) || function.equals(apply(Op::Gt, bounds[2], 0), 0))
      return false;
    const std::uint64_t trips = function.constant(trip_count(bounds[0], bounds[1], bounds[2])).bits;
    if (trips > most_trips) return false;
    spend(trips);
    const Value whole = frame.shape.is_broken[at] ? emit(Op::Block) : Value();
    Value counter = bounds[0];
    for (std::uint64_t trip = 0; trip < trips; ++trip, counter = apply(Op::Add, {counter, bounds[2]})) {
      const Value round = frame.shape.is_continued[at] ? emit(Op::Block) : Value();
      frame.map[at] = counter;
      frame.unrolled[at] = {whole, round};
      range(frame, at + 1, frame.shape.regions.end(at));
      if (round) end();
    }
    if (whole) end();
    frame.unrolled.erase(at);
    return true;
  }

  /// The host can queue a loop ahead only if its rounds are all alike. One such as a sort's over a key's bytes is
  /// written out instead, unless it is within another that has been.
  bool unroll_for_capture(Frame& frame, std::uint32_t at) {
    constexpr std::uint64_t most_trips = 8;
    if (!may_unroll_for_capture_ || frame.function.kind != FunctionKind::Pipeline ||
        count_uses(frame.function)[at] == 0)
      return false;
    may_unroll_for_capture_ = false;
    const bool is_unrolled = unroll(frame, at, most_trips);
    may_unroll_for_capture_ = true;
    return is_unrolled;
  }

  bool may_unroll_for_capture_;
  std::unordered_map<const Function*, Shape> shapes_;
  std::unordered_set<std::uint32_t> fusible_products_;
  std::vector<Value> operands_;
  std::uint64_t work_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

Function inline_calls(const Function& entry, const Lowering& lowering) { return Inliner(lowering).run(entry); }

}  // namespace gyre::passes
