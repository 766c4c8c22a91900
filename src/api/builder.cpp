#include "gyre/builder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <set>

#include "api/content.hpp"
#include "ir/builder.hpp"
#include "ir/vectors.hpp"
#include "ir/words.hpp"
#include "lang/maths.hpp"
#include "support/limits.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::build {

using detail::Node;
using ir::Op;

struct detail::Draft : ir::Builder {
  std::vector<ir::Value> loops;
  std::vector<ir::Value> reductions;  ///< Those that wait for their domain or spread.
  bool is_combining = false;
  bool is_closed = false;  ///< It is finished, or is a kernel whose domain has ended.
  bool has_statements = false;
};

namespace {

[[noreturn]] void refuse(const detail::Draft& draft, const std::string& problem, std::string remedy) {
  throw Error(ErrorKind::Type, concat("while building ", ticked(draft.function.name), ": ", problem),
              std::move(remedy));
}

Op op_named(std::string_view name) {
#define GYRE_OP_TITLE(title, ...) std::string_view(#title),
  static constexpr std::array titles{GYRE_OPS(GYRE_OP_TITLE)};
#undef GYRE_OP_TITLE
  return static_cast<Op>(std::ranges::find(titles, name) - titles.begin());
}

void require_name(const detail::Draft& draft, const std::string& name) {
  if (!ir::is_identifier(name))
    refuse(draft, ticked(name) + " is not a name that Gyre text could have",
           "use letters, digits and `_`, and no keyword");
}

bool is_statement(Op op, Type type) {
  return op == Op::Var || op == Op::ArrayVar || op == Op::ArrayName || op == Op::SharedVar || op == Op::QueueVar ||
         op == Op::For || (type == Type::Void && op != Op::Conform);
}

ir::Value value_of(const std::shared_ptr<detail::Draft>& draft, const Node& node) {
  if (node.draft != draft) refuse(*draft, "a value of another function is used", "pass it as an argument");
  return {node.id};
}

std::vector<ir::Value> values_of(const std::shared_ptr<detail::Draft>& draft, const std::vector<Node>& nodes) {
  std::vector<ir::Value> values;
  values.reserve(nodes.size());
  for (const Node& node : nodes) values.push_back(value_of(draft, node));
  return values;
}

/// Text names a parameter's extent once, where it declares the parameter.
ir::Value declared_extent(const ir::Function& function, ir::Value parameter, std::uint64_t axis) {
  for (std::uint32_t at = parameter.id; at < function.size(); ++at) {
    if (function.ops[at] != Op::Conform) continue;
    const std::span<const ir::Value> in = function.operands(at);
    return axis + 1 < in.size() && function.is(in[axis + 1], Op::Extent) ? in[axis + 1] : ir::Value();
  }
  return {};
}

void require_open(const detail::Draft& draft) {
  if (draft.is_closed)
    refuse(draft, "it has already ended",
           "put all of a kernel inside its one domain, and build nothing after finish()");
}

bool is_64_bit_integer(long double value) { return value == std::trunc(value) && std::fabs(value) < 0x1p64L; }

/// Nothing if `type` cannot hold the value. A float is rounded, but a finite one never becomes an infinity.
std::optional<std::uint64_t> bits_of_number(Type type, long double value) {
  if (!type.is_float()) {
    if (!is_64_bit_integer(value)) return std::nullopt;
    return from_integer(type, static_cast<std::uint64_t>(std::fabs(value)), value < 0);
  }
  const std::uint64_t bits = type == Type::F32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                                               : from_double(type, static_cast<double>(value));
  return std::isfinite(value) && std::isinf(to_double(type, bits)) ? std::nullopt : std::optional(bits);
}

}  // namespace

Node detail::emit(const std::shared_ptr<Draft>& draft, std::string_view op_name, Type type,
                  const std::vector<Node>& operands, std::uint64_t immediate) {
  require_open(*draft);
  const Op op = op_named(op_name);
  const std::vector<ir::Value> values = values_of(draft, operands);
  if (op == Op::Extent || op == Op::Pick || op == Op::Slice) {
    const Type array = draft->type(values[0]);
    if (immediate >= array.rank())
      refuse(*draft, concat("a ", array, " has no axis ", immediate), "count axes from 0, the outermost");
  }
  if (op == Op::Extent && draft->function.is(values[0], Op::Param)) {
    if (const ir::Value declared = declared_extent(draft->function, values[0], immediate)) return {draft, declared.id};
  }
  if (ir::is_pure(op)) {
    const Type last = draft->type(values.back());
    const Type scalar = ir::innermost(last);
    if (op == Op::Rem && scalar.is_float()) return call_maths(ir::float_remainder, operands);
    draft->require_short(ir::widest_type(draft->function, values));
    if (!ir::accepts(info(op).rule, scalar) && info(op).rule != ir::Rule::Equality) {
      refuse(*draft, concat('`', info(op).spelling, "` takes ", describe(info(op).rule), ", not ", last),
             "convert it with cast<T>()");
    }
    if ((op == Op::Convert || op == Op::Bitcast) && type == last) return operands[0];
    if (op == Op::Bitcast && type.size() != last.size())
      refuse(*draft, concat("cannot bitcast ", last, " to ", type), "both must be of the same size");
  }
  if (is_statement(op, type) && (draft->is_combining || !draft->reductions.empty())) {
    refuse(*draft, "a statement stands within a reduction, or between one and its domain or spread",
           "declare each just before those, and combine with an expression or a call");
  }
  draft->has_statements = draft->has_statements || is_statement(op, type);
  const StandardFloats floats;
  return {draft, draft->fold(op, type, values, immediate).id};
}

Node detail::constant(const std::shared_ptr<Draft>& draft, Type type, const void* bytes, std::size_t size) {
  if (size != type.size())
    refuse(*draft, concat(type, " has ", type.size(), " bytes, and its C++ type ", size), "mend its TypeOf");
  // A C++ struct's padding holds anything, and must not reach the digest.
  std::string clean(size, '\0');
  for_each_scalar(type, 0, [&](Type scalar, std::size_t offset) {
    std::memcpy(&clean[offset], static_cast<const char*>(bytes) + offset, scalar.size());
  });
  return {draft, draft->aggregate(type, clean).id};
}

Node detail::number(const std::shared_ptr<Draft>& draft, Type type, long double value) {
  const StandardFloats floats;
  if (const auto bits = bits_of_number(type, value)) return {draft, draft->constant(type, *bits).id};
  const std::string shown = is_64_bit_integer(value)
                                ? concat(value < 0 ? "-" : "", static_cast<std::uint64_t>(std::fabs(value)))
                                : format_scalar(Type::F64, from_double(Type::F64, static_cast<double>(value)));
  refuse(*draft, concat(ticked(shown), " does not fit in ", type),
         concat(type, " holds ", format_scalar(type, lowest(type)), " to ", format_scalar(type, highest(type)),
                "; to use another type, convert the value that it meets with cast<T>()"));
}

Node detail::call_maths(std::string_view name, const std::vector<Node>& arguments) {
  const std::shared_ptr<Draft>& draft = arguments[0].draft;
  require_open(*draft);
  const std::vector<ir::Value> values = values_of(draft, arguments);
  const StandardFloats floats;
  return {draft, lang::call_written_builtin(*draft, *ir::find_written_builtin(name), values).id};
}

Node detail::field_number(const std::shared_ptr<Draft>& draft, Type structure, std::size_t offset) {
  const auto field = std::ranges::find(structure.fields(), offset, &Field::offset);
  if (field == structure.fields().end())
    refuse(*draft, concat(structure, " has no field at byte ", offset), "mend its TypeOf");
  return {draft, draft->u64(static_cast<std::uint64_t>(field - structure.fields().begin())).id};
}

Builder::Builder(int kind, const std::string& name, Type returns, KernelOptions options)
    : draft_(std::make_shared<detail::Draft>()) {
  draft_->function.liberties = {options.approximate || options.fast, options.fused || options.fast, options.fast};
  draft_->function.kind = static_cast<ir::FunctionKind>(kind);
  draft_->function.name = name;
  draft_->function.returns = returns;
  require_name(*draft_, name);
}

Function Builder::finish() {
  const ir::Function& built = draft_->function;
  if (built.kind == ir::FunctionKind::Kernel && !draft_->is_closed)
    refuse(*draft_, "a kernel needs a domain", "end it with for_each() or for_groups()");
  if (built.returns != Type::Void && (built.code.empty() || built.code.back().op != Op::Return)) {
    refuse(*draft_, concat("it can end without giving its ", built.returns), "end it with leave(value)");
  }
  draft_->is_closed = true;
  return ir::seal(built.has(Op::Conform) ? ir::with_parameters_first(built) : built);
}

Node Builder::add_parameter(const std::string& name, Type type, const std::optional<Node>& default_value) {
  require_name(*draft_, name);
  const ir::Function& built = draft_->function;
  const auto is_of_extent = [&](Op op) {
    return built.has(Op::Conform) && (op == Op::Extent || op == Op::Conform || ir::is_pure(op));
  };
  if (!std::ranges::all_of(built.ops, [&](Op op) { return op == Op::Param || is_of_extent(op); }))
    refuse(*draft_, concat("the parameter ", ticked(name), " comes too late"), "declare all parameters first");
  if (std::ranges::count(built.texts, name) != 0)
    refuse(*draft_, ticked(name) + " is declared twice", "rename one of them");
  return {draft_, draft_->parameter(type, name, default_value ? ir::Value{default_value->id} : ir::Value()).id};
}

Node Builder::declare(std::string_view op, const std::string& name, Type type, const Nodes& operands, bool uninit) {
  require_name(*draft_, name);
  Node declared = emit(op, type, operands, uninit ? 1 : 0);
  draft_->named({declared.id}, name);
  return declared;
}

Node Builder::as_result(const Node& declared) {
  ir::Function& built = draft_->function;
  const auto statements =
      std::ranges::count_if(built.code, [](const ir::Inst& inst) { return is_statement(inst.op, inst.type); });
  if (built.kind != ir::FunctionKind::Pipeline || statements != std::ssize(built.results) + 1) {
    refuse(*draft_, concat("the result ", ticked(built.name_of({declared.id})), " is out of place"),
           "only a pipeline has results, declared before its body");
  }
  built.results.push_back({declared.id});
  return declared;
}

void Builder::domain(const Nodes& extents, std::uint32_t lanes, const std::function<void(const Nodes&)>& body) {
  if (draft_->function.kind != ir::FunctionKind::Kernel || draft_->has_statements) {
    refuse(*draft_, "this domain is out of place", "a kernel has one, with all its variables and statements inside it");
  }
  const auto is_indexed = [&](ir::Value reduction) { return draft_->function.is(reduction, Op::ReducedArray); };
  if (lanes != 0 && !std::ranges::all_of(draft_->reductions, is_indexed))
    refuse(*draft_, "a group kernel cannot reduce", "use for_each(), or group_reduce() and an atomic");
  draft_->function.results = std::exchange(draft_->reductions, {});
  const Node region = emit(lanes == 0 ? "Map" : "Groups", {}, extents, lanes);
  Nodes indices;
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    indices.push_back(emit("Index", draft_->type({extents[axis].id}), {region}, axis));
  if (lanes != 0) indices.push_back(emit("Index", Type::U32, {region}, 1));
  body(indices);
  emit("End", {}, {});
  draft_->is_closed = true;
}

void Builder::for_each_of(const std::vector<Index>& extents, const std::function<void(std::vector<Index>)>& body) {
  Nodes nodes;
  for (const Index& extent : extents) nodes.push_back(extent.node);
  domain(nodes, 0, [&](const Nodes& at) { body(std::vector<Index>(at.begin(), at.end())); });
}

void Builder::when(const Value<bool>& condition, const std::function<void()>& then,
                   const std::function<void()>& otherwise) {
  emit("If", {}, {condition.node});
  then();
  if (otherwise) {
    emit("Else", {}, {});
    otherwise();
  }
  emit("End", {}, {});
}

void Builder::loop(const Node& region, const std::function<void(const Node&)>& body) {
  draft_->loops.push_back({region.id});
  body(region);
  draft_->loops.pop_back();
  emit("End", {}, {});
}

Node Builder::open_spread(const Node& begin, const Node& end) {
  const Type type = draft_->type(value_of(draft_, begin));
  for (const ir::Value reduction : std::exchange(draft_->reductions, {})) {
    if (draft_->function.is(reduction, Op::ReducedArray))
      refuse(*draft_, "a spread's reduction cannot be indexed", "declare it before the kernel's domain");
  }
  return emit("For", type, {begin, end, {draft_, draft_->constant(type, 1).id}},
              pack(ir::LoopHint{ir::LoopHint::Spread}));
}

Node Builder::declare_reduction(const std::string& name, const Node& identity,
                                const std::function<Node(const Node&, const Node&)>& combine) {
  require_name(*draft_, name);
  if (draft_->is_closed || std::exchange(draft_->is_combining, true) ||
      draft_->type(value_of(draft_, identity)).scalar_count() > limits::reduced_scalars) {
    refuse(*draft_, concat("the reduction ", ticked(name), " is out of place or too large"),
           concat("declare it just before a domain or spread, with at most ", limits::reduced_scalars, " scalars"));
  }
  const ir::Value made = draft_->reduction({identity.id}, [&](ir::Value a, ir::Value b) {
    return value_of(draft_, combine({draft_, a.id}, {draft_, b.id}));
  });
  draft_->is_combining = false;
  return {draft_, draft_->reductions.emplace_back(draft_->named(made, name)).id};
}

Node Builder::builtin_reduction(const std::string& name, Type type, Combine how) {
  const auto op = static_cast<Op>(combiner(how));
  const Type scalar = ir::innermost(type);
  if (op == Op::Select || !ir::accepts(info(op).rule, scalar))
    refuse(*draft_, concat("a ", type, " cannot be reduced in that way"), "give an identity and a function");
  return declare_reduction(
      name, {draft_, draft_->repeated(type, draft_->constant(scalar, ir::starting_value(op, scalar))).id},
      [&](const Node& a, const Node& b) {
        return Node{draft_, draft_->apply(op, {ir::Value{a.id}, ir::Value{b.id}}).id};
      });
}

Node Builder::indexed_reduction(const std::string& name, Type type, const Nodes& extents, Combine how) {
  const Type scalar = ir::innermost(type.element());
  const auto op = static_cast<Op>(combiner(how));
  if (op == Op::Select || !ir::accepts(info(op).rule, scalar) || scalar.size() < 4)
    refuse(*draft_, concat("a ", type, " cannot be reduced in that way"), "use 32- or 64-bit numbers");
  require_name(*draft_, name);
  const Node array = emit("ReducedArray", type, extents, combiner(how));
  draft_->reductions.push_back(draft_->named({array.id}, name));
  return array;
}

void detail::contribute(std::vector<Node> place, const Node& value) {
  place.push_back(value);
  const Node& array = place[0];
  emit(array.draft, "Contribute", {}, place, array.draft->function.code[array.id].immediate);
}

Node Builder::add_shaped_parameter(const std::string& name, Type type,
                                   const std::vector<std::optional<Node>>& extents) {
  if (extents.size() == 1 && extents[0] && ir::Value{extents[0]->id}.is_constant())
    refuse(*draft_, concat(ticked(name), " has one constant extent, which makes a fixed array"),
           "declare it with parameter()");
  Nodes operands{add_parameter(name, type, {})};
  for (const std::optional<Node>& extent : extents)
    operands.push_back(extent ? *extent : emit("Extent", Type::I64, {operands[0]}, operands.size() - 1));
  draft_->named({emit("Conform", {}, operands).id}, name);
  return operands[0];
}

void Builder::loop_while(const std::function<Value<bool>()>& condition, const std::function<void()>& body) {
  loop(emit("Loop", {}, {}), [&](const Node&) {
    const Value<bool> fails = !condition();
    if (!draft_->function.equals({fails.node.id}, 0)) when(fails, [&] { break_loop(); });
    body();
  });
}

void Builder::jump(std::string_view op) {
  if (draft_->loops.empty()) refuse(*draft_, "there is no loop here to leave", "leave() ends a kernel's iteration");
  emit(op, {}, {{draft_, draft_->loops.back().id}});
}

void Builder::require(const Value<bool>& condition, const std::string& message) {
  emit("Assert", {}, {condition.node}, draft_->text(message));
}

void Builder::print_parts(const std::vector<std::string>& texts, const Nodes& values) {
  const std::size_t first = draft_->function.texts.size();
  for (const std::string& text : texts) draft_->text(text);
  emit("Print", {}, values, first);
}

Node Builder::call_nodes(const Function& callee, Nodes arguments) {
  if (!callee) refuse(*draft_, "the callee is null", "pass what finish() gave");
  for (std::size_t i = arguments.size(); i < callee->parameter_count() && callee->defaults[i]; ++i) {
    arguments.push_back({draft_, draft_->import(*callee, callee->defaults[i]).id});
  }
  return emit("Call", callee->results.size() == 1 ? callee->type(callee->results[0]) : callee->returns, arguments,
              draft_->callee(callee));
}

Node Builder::result_of(const Function& callee, const Node& call, std::size_t which) {
  if (callee->results.size() < 2 || which >= callee->results.size()) {
    refuse(*draft_, concat(ticked(callee->name), " has ", counted(callee->results.size(), "result")),
           "name one type for each; a single result comes from call<T>()");
  }
  return emit("Result", callee->type(callee->results[which]), {call}, which);
}

Node Builder::require_type(const Node& node, Type type) {
  const Type given = draft_->type({node.id});
  if (given != type) refuse(*draft_, concat("the call gives ", given, ", not ", type), "name that type");
  return node;
}

Node Builder::atomic_nodes(int op, Nodes place, const Nodes& values, Order order) {
  const ir::Access access{.atomic = static_cast<ir::AtomicOp>(op), .order = static_cast<ir::Order>(order)};
  std::vector<ir::Value> steps;
  for (const Node& step : place) steps.push_back(value_of(draft_, step));
  place.insert(place.end(), values.begin(), values.end());
  return emit("Atomic", access.atomic == ir::AtomicOp::Store ? Type() : draft_->function.place_type(steps), place,
              pack(access));
}

void Builder::fence(Order order) { emit("Fence", {}, {}, pack(ir::Access{.order = static_cast<ir::Order>(order)})); }

std::uint64_t Builder::combiner(Combine how) {
  return static_cast<std::uint64_t>(
      ir::find_combiner(ir::atomic_names[static_cast<std::size_t>(how)]).value_or(Op::Select));
}

Module make_module(std::vector<Function> functions) {
  std::set<std::string> names;
  for (const Function& function : functions) {
    if (function && names.insert(function->name).second) continue;
    throw Error(ErrorKind::Type, function ? ticked(function->name) + " is defined twice" : "a function is null",
                "give each finished function once");
  }
  const auto content = std::make_shared<Module::Content>();
  content->functions = std::move(functions);
  content->check_entries();
  return Internals::module(content);
}

Function find_function(const Module& module, const std::string& name) {
  for (const Function& function : Internals::content(module).functions) {
    if (function->name == name) return function;
  }
  return Internals::entry(module[name])->lowered.source;
}

}  // namespace gyre::build
