// Names, types, constants and signatures.
#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "ir/words.hpp"
#include "lang/body.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace gyre::lang {
using ir::fail;
using ir::Op;

void require_distinct(std::initializer_list<const std::vector<Declared>*> lists) {
  std::unordered_set<std::string_view> seen;
  for (const std::vector<Declared>* list : lists) {
    for (const Declared& declared : *list) {
      if (seen.insert(declared.name.text).second) continue;
      fail(declared.name.where, ticked(declared.name.text) + " is declared twice", "rename one of them");
    }
  }
}

void Body::bind(std::string_view name, Binding binding) {
  scope_.bindings[name].push_back(std::move(binding));
  scope_.order.push_back(name);
}

void Body::unbind(std::size_t kept) {
  for (; scope_.order.size() > kept; scope_.order.pop_back()) scope_.bindings[scope_.order.back()].pop_back();
}

const Binding* Body::local(std::string_view name) const {
  const auto found = scope_.bindings.find(name);
  if (found == scope_.bindings.end() || found->second.empty()) return nullptr;
  if (found->second.back().is_broken) throw Errors::Consequence();
  return &found->second.back();
}

void Body::fail_unknown(const Expr& word, std::string_view what) const {
  if (local(word.text) != nullptr || global(word).definition != nullptr || Type::scalar(word.text)) {
    fail(word.where, concat(ticked(word.text), " is not a ", what), concat("name a ", what, " here"));
  }
  std::vector<std::string> names = Program::visible_names(*file_);
  names.insert(names.end(), scope_.order.begin(), scope_.order.end());
  std::string otherwise = "declare it first, or `use` the file that does";
  if (what == "type") {
    otherwise = "the scalar types are bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32 and f64";
  } else if (what == "function") {
    for (const ir::OpInfo& op : ir::op_table) {
      if (op.form == ir::Form::Builtin) names.emplace_back(op.spelling);
    }
    for (const ir::WrittenBuiltin& written : ir::written_builtins()) names.emplace_back(written.name);
    names.insert(names.end(), {"flat", "reshaped", "extent", "group_reduce", "group_scan", "atomic_sub"});
    for (const std::string_view atomic : ir::atomic_names) names.push_back(concat("atomic_", atomic));
  }
  fail(word.where, concat("unknown ", what, ' ', ticked(word.text)), suggest(word.text, names, otherwise));
}

std::optional<Type> Body::named_type(const Expr& word) {
  if (const Binding* binding = local(word.text)) {
    return binding->type == Type::Void ? std::nullopt : std::optional(binding->type);
  }
  const Found found = global(word);
  if (found.definition == nullptr) return Type::scalar(word.text);
  return is_type(*found.definition) ? std::optional(defined_type(found, word)) : std::nullopt;
}

/// For a place where only a type can stand, so that a variable does not hide a struct of its name.
std::optional<Type> Body::written_type(const Expr& word) {
  if (const auto type = named_type(word)) return type;
  const Found found = global(word);
  if (found.definition == nullptr || !is_type(*found.definition)) return std::nullopt;
  return defined_type(found, word);
}

Type Body::type_of(const Expr& spelled) {
  const Descent descent(program_, spelled.where);
  if (spelled.kind == Expr::Word) {
    if (const auto type = written_type(spelled)) return *type;
    fail_unknown(spelled, "type");
  }
  if (spelled.kind == Expr::List && spelled.items.size() == 1) return Type::buffer(data_type(*spelled.items[0]), false);
  if (spelled.kind == Expr::Repeat) return fixed_array_type(spelled);
  if (spelled.kind == Expr::Choice) {
    const Value holds = constant(*spelled.items[0], Type::Bool, "the condition that chooses a type");
    return type_of(*spelled.items[ir_.function.equals(holds, 1) ? 1 : 2]);
  }
  if (spelled.kind == Expr::Tuple) {
    std::vector<Type> members;
    members.reserve(spelled.items.size());
    for (const Expr* member : spelled.items) members.push_back(data_type(*member));
    return located(spelled.where, [&] { return tuple_type(members); });
  }
  if (spelled.kind == Expr::Queue) {
    if (spelled.items.size() == 1) return Type::queue(data_type(*spelled.items[0]));
    fail(spelled.where, "only a pipeline's `var` or result declares a queue with its capacity",
         "declare it there, and pass it on as `queue<T>`");
  }
  if (spelled.kind != Expr::Mutable) fail(spelled.where, "expected a type", "name one, such as u32 or [f32; 4]");
  const Type inner = type_of(*spelled.items[0]);
  if (inner.is_queue()) fail(spelled.where, "a queue can always be pushed to", "remove `mut`");
  if (inner.element() == Type::Void) {
    fail(spelled.where, concat("only a buffer can be `mut`, not ", inner), concat("write `mut [", inner, "]`"));
  }
  return Type::buffer(inner.element(), true);
}

Type Body::data_type(const Expr& spelled) {
  const Type type = type_of(spelled);
  if (type.is_data()) return type;
  fail(spelled.where, concat("a value of type ", type, " cannot be stored"),
       "use a scalar, a struct or an array with a length, as in [u32; 8]");
}

/// Outside the places that can have a shape, `[T; M, N]` is short for `[[T; N]; M]`.
Type Body::fixed_array_type(const Expr& spelled) {
  Type type = data_type(*spelled.items[0]);
  for (const Expr* extent : Exprs(spelled.items).subspan(1) | std::views::reverse) {
    const std::uint64_t count = constant_count(*extent, "the length of a fixed array");
    type = located(spelled.where, [&] { return Type::array(type, count); });
  }
  return type;
}

ir::Value Body::global_constant(Found found, Type hint, ir::Location used_at) {
  const Definition& definition = *found.definition;
  if (definition.type != nullptr || !hint.is_scalar()) hint = {};
  const std::pair key(&definition, hint.kind());
  if (!program_.constants.contains(key)) {
    const Unfinished unfinished(program_, definition, used_at);
    const auto outside = std::make_unique<Body>(program_, *found.file);
    const Type declared = definition.type != nullptr ? outside->data_type(*definition.type) : Type();
    const bool adapts = declared == Type::Void && outside->literal_kind(*definition.value) != Literal::No;
    const Value value = outside->constant(*definition.value, adapts ? hint : declared, "a constant's value");
    program_.constants[key] = {outside->ir_.type(value), outside->ir_.bytes(value)};
  }
  const Program::ConstantValue& known = program_.constants[key];
  return ir_.aggregate(known.type, known.bytes);
}

ir::Value Body::constant(const Expr& expr, Type type, std::string_view what) {
  const Value value = type == Type::Void ? lower(expr) : lower_as(expr, type);
  if (value.is_constant()) return value;
  fail(expr.where, concat(what, " must be known when the program is compiled"),
       "use literals, constants and operators, and do not divide by zero");
}

std::uint64_t Body::constant_count(const Expr& expr, std::string_view what) {
  if (const auto bits = ir_.bits(ir_.convert(lower_integer(expr, what), Type::U64))) return *bits;
  fail(expr.where, concat(what, " must be known when the program is compiled"),
       "use a constant or a `const` generic parameter; only parameters and a pipeline's arrays can be sized at run "
       "time");
}

ir::FunctionPtr Body::check(const Definition& definition, Errors& errors) try {
  const Found found{&definition, file_};
  Expr use;
  use.where = definition.name.where;
  use.text = definition.name.text;
  errors_ = &errors;
  if (!definition.generics.empty()) return nullptr;
  if (definition.kind <= Definition::Pipeline) return instance(found, use);
  if (definition.kind != Definition::Const) {
    defined_type(found, use);
  } else if (literal_kind(use) == Literal::No) {
    global_constant(found, {}, use.where);
  }
  return nullptr;
} catch (const Error& error) {
  errors.add(error);
  return nullptr;
} catch (const Errors::Consequence&) {
  return nullptr;
}

ir::Value Body::declare_queue(Name name, const Expr& type) {
  const Type queue = Type::queue(data_type(*type.items[0]));
  const Value capacity = type.items.size() == 1
                             ? ir_.u64(ir::usual_queue_capacity)
                             : ir_.convert(lower_integer(*type.items[1], "a queue's capacity"), Type::U64);
  ir_.here = name.where;
  return ir_.emit(Op::QueueVar, queue, {capacity});
}

ir::Value Body::declare_storage(Name name, const Expr& type, bool is_uninit) {
  Value declared;
  if (ir_.function.kind == ir::FunctionKind::Pipeline && !is_uninit && has_open_extents(type)) {
    declared = declare_array_name(name, type);
  } else if (ir_.function.kind == ir::FunctionKind::Pipeline && type.kind == Expr::Repeat) {
    declared = declare_array(Op::ArrayVar, type, name.where, is_uninit ? 1 : 0);
  } else if (is_uninit) {
    fail(name.where, "only a pipeline's arrays and shared memory can be `uninit`", "remove `= uninit`");
  } else if (ir_.function.kind == ir::FunctionKind::Pipeline && type.kind == Expr::Queue) {
    declared = declare_queue(name, type);
  } else {
    const Type held = data_type(type);
    ir_.here = name.where;
    declared = ir_.emit(Op::Var, held);
  }
  bind(name.text, {ir_.named(declared, name.text)});
  return declared;
}

ir::Value Body::domain_axis(const Expr& axis) {
  if (axis.kind == Expr::Range) {
    const std::vector<Value> ends = lower_range(axis.items, axis.where);
    const Type type = ir_.type(ends[0]);
    if (!type.is_integer()) fail(axis.where, concat("a range runs over integers, not ", type), "convert its ends");
    ir_.here = axis.where;
    return ir_.emit(Op::Range, type, ends);
  }
  Value size = lower_integer(axis, "a domain's size");
  if (ir_.type(size).is_signed()) size = ir_.apply(Op::Max, size, 0);
  return ir_.convert(size, Type::U64);
}

std::uint64_t Body::lane_count(const Expr& lanes) {
  const bool is_range = lanes.kind == Expr::Range;
  if (is_range && constant_count(*lanes.items[0], "a group's first lane") != 0)
    fail(lanes.where, "a group's lanes are numbered from 0", "give only their count, as in `with lane in 256`");
  const std::uint64_t count = constant_count(is_range ? *lanes.items[1] : lanes, "a group's size");
  if (count == 0 || count > limits::lanes)
    fail(lanes.where, concat("a group cannot have ", count, " lanes"), concat("choose 1 to ", limits::lanes));
  return count;
}

void Body::open_domain(const Definition& kernel) {
  const Domain& domain = kernel.domain;
  const ir::Location where = kernel.name.where;
  if (domain.indices.size() != domain.extents.size() || domain.indices.empty()) {
    fail(where,
         concat("the domain names ", counted(domain.indices.size(), "position"), " for ",
                counted(domain.extents.size(), "size")),
         "give one name for each size, as in `for (y, x) in (h, w)`");
  }
  std::vector<Value> extents;
  Value taken;
  for (const Expr* extent : domain.extents) {
    if (domain.extents.size() == 1 && domain.lanes == nullptr && extent->kind == Expr::Word &&
        literal_kind(*extent) == Literal::No && peek(*extent).is_queue()) {
      ir_.here = extent->where;
      taken = ir_.emit(Op::Take, Type::buffer(peek(*extent).element(), false), {lower(*extent)});
      extents.push_back(ir_.emit(Op::Len, Type::U64, {taken}));
      continue;
    }
    extents.push_back(domain_axis(*extent));
  }
  const std::uint64_t lanes = domain.lanes == nullptr ? 0 : lane_count(*domain.lanes);
  ir_.function.results = declare_reductions(kernel.results, kernel.body, true);
  for (std::size_t i = 0; lanes != 0 && i < kernel.results.size(); ++i) {
    if (ir_.function.is(ir_.function.results[i], Op::ReducedArray)) continue;
    fail(kernel.results[i].name.where, "a group kernel cannot reduce",
         "use a map or queue kernel, or group_reduce() and an atomic");
  }
  ir_.here = domain.indices[0].where;
  const Value region = ir_.emit(lanes == 0 ? Op::Map : Op::Groups, {}, extents, lanes);
  const auto index = [&](Name name, Type type, std::uint64_t axis) {
    Value value = ir_.emit(Op::Index, type, {region}, axis);
    if (taken) value = ir_.emit(Op::Load, ir_.type(taken).element(), {taken, value});
    bind(name.text, {ir_.named(value, name.text)});
  };
  for (std::size_t axis = 0; axis < extents.size(); ++axis) index(domain.indices[axis], ir_.type(extents[axis]), axis);
  if (lanes != 0) index(domain.lane, Type::U32, 1);
}

void Body::declare_parameters(const Definition& definition) {
  std::vector<Value> parameters;
  for (const Declared& parameter : definition.parameters) {
    const Type type = has_shape(*parameter.type) ? shaped_type(*parameter.type) : type_of(*parameter.type);
    const Value given =
        parameter.default_value != nullptr ? constant(*parameter.default_value, type, "a default") : Value();
    ir_.here = parameter.name.where;
    parameters.push_back(ir_.parameter(type, parameter.name.text, given));
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (ir_.type(parameters[i]).rank() != 0) declare_shape(definition, definition.parameters[i], parameters[i]);
    bind(definition.parameters[i].name.text, {parameters[i]});
  }
}

/// The generic parameters are already bound, and what they capture has become the first parameters.
void Body::define(const Definition& definition) {
  ir::Function& function = ir_.function;
  function.kind = static_cast<ir::FunctionKind>(definition.kind);
  function.name = definition.name.text;
  function.liberties = definition.liberties;
  function.where = definition.name.where;
  function.sources = program_.sources;
  require_distinct({&definition.generics, &definition.parameters, &definition.results});

  declare_parameters(definition);
  if (definition.type != nullptr) function.returns = data_type(*definition.type);
  if (definition.kind == Definition::Kernel) {
    open_domain(definition);
  } else {
    for (const Declared& result : definition.results)
      function.results.push_back(declare_storage(result.name, *result.type, result.is_uninit));
  }
  const std::size_t failures = errors_ != nullptr ? errors_->failures() : 0;
  const bool can_end = block(definition.body);
  if (errors_ != nullptr && errors_->failures() != failures) throw Errors::Consequence();
  if (can_end && function.returns != Type::Void) {
    fail(definition.end, concat(ticked(function.name), " can end without giving its ", function.returns),
         "end every path with `return` and a value");
  }
  if (definition.kind == Definition::Kernel) ir_.end();
}

}  // namespace gyre::lang
