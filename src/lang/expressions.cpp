#include <algorithm>
#include <charconv>
#include <numbers>

#include "ir/vectors.hpp"
#include "lang/body.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::lang {
namespace {

using ir::fail;
using ir::Op;
using ir::Value;

bool is_number(const Expr& expr) { return expr.kind == Expr::Integer || expr.kind == Expr::Float; }
bool is_negated_number(const Expr& expr) {
  return expr.kind == Expr::Unary && expr.op == Op::Neg && is_number(*expr.items[0]);
}
bool is_infix(const Expr& expr) { return expr.kind == Expr::Binary || expr.kind == Expr::Logical; }

std::optional<std::uint64_t> number_bits(const Expr& literal, Type type, bool negative) {
  std::string digits(literal.text);
  std::erase(digits, '_');
  if (literal.kind == Expr::Float)
    return type.is_float() ? parse_scalar(type, (negative ? "-" : "") + digits) : std::nullopt;
  const int base = digits.starts_with("0b") ? 2 : digits.starts_with("0x") || digits.starts_with("0X") ? 16 : 10;
  std::uint64_t magnitude = 0;
  const char* const last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data() + (base == 10 ? 0 : 2), last, magnitude, base);
  if (error != std::errc() || end != last) return std::nullopt;
  const auto bits = from_integer(type, magnitude, negative);
  return bits && type.is_float() && (*bits & all_ones(type) >> 1) == infinity(type) ? std::nullopt : bits;
}

}  // namespace

Type literal_type(Literal kind, Type hint) {
  if (kind == Literal::Float) return hint.is_float() ? hint : Type::F32;
  return hint.is_number() ? hint : Type::U32;
}

const Expr& root_of(const Expr& expr) {
  const Expr* root = &expr;
  while (root->kind == Expr::Index || root->kind == Expr::Member) root = root->items[0];
  return *root;
}

Value Body::lower(const Expr& expr, Type hint) {
  const Value value = lower_maybe_void(expr, hint);
  if (ir_.type(value) != Type::Void) return value;
  fail(expr.where, ticked(expr.text) + " gives no single value",
       "call it as a statement; a pipeline's several results are taken with `let (a, b) = ...`");
}

Value Body::lower_maybe_void(const Expr& expr, Type hint) {
  const Descent descent(program_, expr.where);
  if (expansion_) spend_on_lambdas(1, expr.where);
  switch (expr.kind) {
    case Expr::Integer:
    case Expr::Float: return number(expr, literal_type(literal_kind(expr), hint), false);
    case Expr::Boolean: return ir_.boolean(expr.text == "true");
    case Expr::Character:
    case Expr::String: {
      const std::string bytes = unquote(expr.text, expr.where);
      if (expr.kind == Expr::String) {
        return ir_.aggregate(located(expr.where, [&] { return Type::array(Type::U8, bytes.size()); }), bytes);
      }
      if (bytes.size() != 1) fail(expr.where, "a character is exactly one byte", "put longer text in double quotes");
      return ir_.aggregate(Type::U8, bytes);
    }
    case Expr::Unary:
      if (is_negated_number(expr)) return number(*expr.items[0], literal_type(literal_kind(expr), hint), true);
      return pure(expr.op, {lower(*expr.items[0], hint)}, expr.where);
    case Expr::Binary:
    case Expr::Logical: return chain(expr, hint);
    case Expr::Choice: {
      const Value condition = lower_as(*expr.items[0], Type::Bool);
      const Type type = common_type(Exprs(expr.items).subspan(1), hint, expr.where);
      if (!type.is_data()) fail(expr.where, concat("`?` cannot choose a ", type), "use `if`");
      ir_.here = expr.where;
      return choose(condition, type, expr.items[1], expr.items[2]);
    }
    case Expr::Call: return call(expr, hint);
    case Expr::List:
    case Expr::Repeat: return array(expr, hint);
    case Expr::Record: return record(expr, hint);
    case Expr::Tuple: return tuple(expr, hint);
    case Expr::Range: fail(expr.where, "a range is not a value", "give one number here");
    case Expr::Word:
    case Expr::Index:
    case Expr::Member: return load(place(expr, hint), expr.where);
    case Expr::Mutable:
    case Expr::Queue:
    case Expr::Lambda: break;
  }
  fail(expr.where, "a function is not a value",
       "pass it between `<` and `>`, for a generic parameter declared with `fn`");
}

Value Body::coerce(Value value, Type type, ir::Location where) {
  const Type given = ir_.type(value);
  if (given == type) return value;
  if (ir::widens(given, type)) return ir_.convert(value, type);
  std::string remedy = "give a value of that type";
  if (given.is_scalar() && type.is_scalar()) {
    remedy = type == Type::Bool ? "compare it, as in `x != 0`" : concat("convert it with ", type, "(...)");
    if (given == Type::U64 && type == Type::I64) remedy = signed_indices_advice;
  } else if (type.kind() == Type::Array && ir::have_same_counts(type, given) && ir::innermost(type).is_number()) {
    remedy = concat("convert it with ", ir::innermost(type), "(...)");
  } else if (type == Type::Bool && ir::innermost(given) == Type::Bool) {
    remedy = "make one bool of it with any(...) or all(...), or choose by element with select(...)";
  } else if (type.kind() == Type::Array && given.is_buffer()) {
    remedy = "a buffer is not a value: to have a vector or a matrix, make it the element, as in `[[f32; 3]; n]`";
  } else if (type.kind() == Type::Array && given.is_scalar()) {
    remedy = concat("repeat it, as in `[x; ", type.count(), "]`");
  }
  fail(where, concat("expected ", type, ", found ", given), remedy);
}

Value Body::lower_as(const Expr& expr, Type type) {
  return type.is_buffer() ? lower_as_buffer(expr, type) : coerce(lower(expr, type), type, expr.where);
}

/// As an operator would take it: a scalar stands for an array full of it.
Value Body::lower_filled(const Expr& expr, Type type) {
  const bool fills =
      type.kind() == Type::Array && ir::innermost(type).is_scalar() &&
      (literal_kind(expr) != Literal::No || (literal_elements(expr) == Literal::No && peek(expr).is_scalar()));
  return fills ? ir_.repeated(type, lower_as(expr, ir::innermost(type))) : lower_as(expr, type);
}

Value Body::lower_integer(const Expr& expr, std::string_view what) {
  if (is_negated_number(expr) && expr.items[0]->kind == Expr::Integer && !number_bits(*expr.items[0], Type::U64, true))
    fail(expr.where, concat(what, " cannot be negative"), "nothing counts from the end: the last of n is at `n - 1`");
  const Value value = lower(expr, Type::U64);
  const Type type = ir_.type(value);
  if (!type.is_integer()) fail(expr.where, concat(what, " must be an integer, not ", type), "convert it with u64(...)");
  const auto bits = ir_.bits(value);
  return bits && *bits <= highest(type) ? ir_.u64(*bits) : value;
}

/// Lowers the expression to learn its type, and takes the code back. Remembering it keeps nested peeks quadratic.
Type Body::peek(const Expr& expr) {
  if (const auto known = scope_.peeked.find(&expr); known != scope_.peeked.end()) return known->second;
  const std::uint32_t size = ir_.function.size();
  const bool was_peeking = std::exchange(is_peeking_, true);
  const Type type = ir_.type(lower(expr));
  is_peeking_ = was_peeking;
  ir_.truncate(size);
  return scope_.peeked[&expr] = type;
}

Literal Body::literal_kind(const Expr& expr) {
  const Descent descent(program_, expr.where);
  Literal kind = Literal::Integer;
  const Expr* rest = &expr;
  for (; rest->kind == Expr::Binary && kind != Literal::No; rest = rest->items[0]) {
    if (ir::is_comparison(rest->op)) return Literal::No;
    if (!ir::is_shift(rest->op)) kind = std::max(kind, literal_kind(*rest->items[1]));
  }
  if (kind == Literal::No || rest->kind == Expr::Integer) return kind;
  if (rest->kind == Expr::Float) return Literal::Float;
  const bool is_name = rest->kind == Expr::Word || (rest->kind == Expr::Call && !rest->names_builtin);
  if (is_name && local(rest->text) != nullptr) return Literal::No;
  const Found found = is_name ? global(*rest) : Found();
  if (const Definition* named = found.definition) {
    if (named->kind != Definition::Const || named->type != nullptr || rest->kind == Expr::Call) return Literal::No;
    if (!program_.literal_constants.contains(named)) {
      const Unfinished unfinished(program_, *named, rest->where);
      const Literal value = std::make_unique<Body>(program_, *found.file)->literal_kind(*named->value);
      program_.literal_constants[named] = value;
    }
    return std::max(kind, program_.literal_constants[named]);
  }
  Exprs parts = rest->items;
  const auto op = rest->kind == Expr::Call ? ir::find_op(ir::Form::Builtin, rest->text) : std::nullopt;
  if (op && ir::is_pure(*op) && !parts.empty()) {
    if (ir::takes_floats(*op)) kind = Literal::Float;
    parts = *op == Op::Select ? parts.subspan(1) : ir::is_shift(*op) ? parts.first(1) : parts;
  } else if (const auto* written = rest->kind == Expr::Call ? ir::find_written_builtin(rest->text) : nullptr) {
    if (!written->is_by_element() || written->name.starts_with("is_")) return Literal::No;
    if (written->takes == ir::WrittenBuiltin::Floats) kind = Literal::Float;
  } else if (rest->kind == Expr::Choice) {
    parts = parts.subspan(1);
  } else if (rest->kind != Expr::Unary) {
    return Literal::No;
  }
  for (const Expr* part : parts) kind = std::max(kind, literal_kind(*part));
  return kind;
}

std::optional<double> Body::value_of_whole_literals(const Expr& expr, Type type) {
  if (literal_kind(expr) != Literal::Integer) return std::nullopt;
  const auto bits = ir_.bits(ir_.convert(lower(expr, type), Type::F64));
  return bits ? std::optional(to_double(Type::F64, *bits)) : std::nullopt;
}

Type Body::common_type(Exprs exprs, Type hint, ir::Location where) {
  Type common;
  Literal literals = Literal::Integer;
  for (const Expr* expr : exprs) {
    if (const Literal kind = literal_kind(*expr); kind != Literal::No) {
      literals = std::max(literals, kind);
    } else if (expr->kind != Expr::List && expr->kind != Expr::Repeat) {
      common = common == Type::Void ? peek(*expr) : wider(common, peek(*expr), where);
    } else if (common == Type::Void) {
      common = hint.kind() == Type::Array ? hint : peek(*expr);
    }
  }
  return common == Type::Void ? literal_type(literals, hint) : common;
}

/// Literals alone are u32, but `-1..2` can only be meant as offsets, which go with the i64 of extents.
std::vector<Value> Body::lower_range(Exprs ends, ir::Location where) {
  const Expr& start = *ends[0];
  const bool is_below_zero = is_negated_number(start) && !number_bits(*start.items[0], Type::U32, true);
  const Type type = common_type(ends, is_below_zero ? Type::I64 : Type(), where);
  std::vector<Value> values;
  for (const Expr* end : ends) values.push_back(lower_as(*end, type));
  return values;
}

Value Body::number(const Expr& literal, Type type, bool negative) {
  if (const auto bits = number_bits(literal, type, negative)) return ir_.constant(type, *bits);
  const std::string text = ticked(concat(negative ? "-" : "", literal.text));
  if (!number_bits(literal, Type::F64, negative)) {
    fail(literal.where, text + " is not a number that any type holds",
         "write numbers as 12, 0xFF, 0b11 or 1.5e3, with no suffix: a type is given as in u64(12)", ErrorKind::Syntax);
  }
  const Type better = type.is_float()                         ? Type::F64
                      : !negative                             ? Type::U64
                      : number_bits(literal, Type::I32, true) ? Type::I32
                                                              : Type::I64;
  fail(literal.where, concat(text, " does not fit in ", type),
       concat(type, " holds ", format_scalar(type, lowest(type)), " to ", format_scalar(type, highest(type)),
              "; to use another type, say so, as in ", better, "(...)"));
}

Value Body::conversion(const Expr& operand, Type to) {
  const Literal kind = literal_kind(operand);
  const bool negative = is_negated_number(operand);
  Type hint = (kind == Literal::Float) == to.is_float() ? to : Type();
  if (negative || is_number(operand)) {
    // A lone literal is read in the target type if it fits, else in the widest of its kind and then converted.
    const Type widest = kind == Literal::Float ? Type::F64 : negative ? Type::I64 : Type::U64;
    hint = to.is_number() && number_bits(negative ? *operand.items[0] : operand, to, negative) ? to : widest;
  }
  if (kind == Literal::No && literal_elements(operand) != Literal::No && to.kind() == Type::Array) hint = to;
  const Value value = to.is_float() && kind == Literal::No && literal_elements(operand) != Literal::No
                          ? lower_operand(operand, to)
                          : lower(operand, hint);
  if (const Type given = ir_.type(value); given.kind() == Type::Array && ir::innermost(given).is_scalar() &&
                                          ir::innermost(to).is_scalar() &&
                                          (to.is_scalar() || ir::have_same_counts(given, to))) {
    ir_.require_short(given);
    return ir_.convert(value, ir::with_scalar(given, ir::innermost(to)));
  }
  if (!to.is_scalar() && ir_.type(value).is_scalar())
    fail(operand.where, concat(to, " is not a number, so no number converts to it"), "give its fields or elements");
  if (!to.is_scalar() || !ir_.type(value).is_scalar()) return coerce(value, to, operand.where);
  return ir_.convert(value, to);
}

/// Walks the left side of a + b + c + ... with a loop, since generated programs make such chains very long.
Value Body::chain(const Expr& expr, Type hint) {
  std::vector<const Expr*> links;
  const Expr* first = &expr;
  for (; is_infix(*first); first = first->items[0]) links.push_back(first);
  std::ranges::reverse(links);

  Literal kind = literal_elements(*first);
  if (kind != Literal::No) {
    for (const Expr* link : links) {
      if (ir::is_shift(link->op)) continue;
      const Literal right = literal_elements(*link->items[1]);
      if (right != Literal::No) kind = std::max(kind, right);
      if (right == Literal::No || ir::is_comparison(link->op)) {
        hint = right == Literal::No ? peek(*link->items[1]) : Type();
        break;
      }
    }
    // A hint that is an array's reaches only those literals that meet an array.
    const bool meets_array = literal_kind(expr) == Literal::No;
    hint = literal_type(kind, meets_array ? ir::innermost(hint) : hint);
  }
  const bool is_equality = links[0]->kind == Expr::Binary && ir::info(links[0]->op).rule == ir::Rule::Equality;
  const std::optional<Type> compared = is_equality && first->kind == Expr::Word ? named_type(*first) : std::nullopt;
  Value value = compared ? ir_.boolean((*compared == type_of(*links[0]->items[1])) == (links[0]->op == Op::Eq))
                : kind != Literal::No ? lower_operand(*first, hint)
                                      : lower(*first, hint);
  for (const Expr* link : std::span(links).subspan(compared ? 1 : 0)) {
    if (link->kind == Expr::Binary) {
      value = binary(link->op, value, *link->items[1], link->where);
      continue;
    }
    const Value condition = coerce(value, Type::Bool, link->items[0]->where);
    const bool is_and = link->op == Op::And;
    ir_.here = link->where;
    value = choose(condition, Type::Bool, is_and ? link->items[1] : nullptr, is_and ? nullptr : link->items[1]);
  }
  return value;
}

/// A missing first arm is `true` and a missing second one `false`, which makes `||` and `&&`.
Value Body::choose(Value condition, Type type, const Expr* first, const Expr* second) {
  const auto arm = [&](const Expr* expr, bool otherwise) {
    const bool was_in_arm = std::exchange(is_in_arm_, true);
    const Value value = expr != nullptr ? lower_as(*expr, type) : ir_.boolean(otherwise);
    is_in_arm_ = was_in_arm;
    return value;
  };
  if (const auto known = ir_.bits(condition)) {
    const std::uint32_t size = ir_.function.size();
    arm(*known != 0 ? second : first, false);  // Checked, though never run.
    ir_.truncate(size);
    return arm(*known != 0 ? first : second, *known != 0);
  }
  const Value when = ir_.emit(Op::When, {}, {condition});
  const Value otherwise = ir_.emit(Op::Otherwise, type, {when, arm(first, true)});
  return ir_.emit(Op::Chosen, type, {otherwise, arm(second, false)});
}

Value Body::array(const Expr& expr, Type hint) {
  const Exprs given = expr.kind == Expr::List ? Exprs(expr.items) : Exprs(expr.items).first(1);
  const Type element = hint.element() != Type::Void ? hint.element() : common_type(given, {}, expr.where);
  std::vector<Value> members;
  for (const Expr* member : given) members.push_back(lower_as(*member, element));
  if (expr.items.size() > 2 && expr.kind == Expr::Repeat)
    fail(expr.items[2]->where, "a value is repeated along one axis", "nest them, as in `[[0; 4]; 3]`");
  const std::uint64_t count =
      expr.kind == Expr::List ? members.size() : constant_count(*expr.items[1], "the length of a fixed array");
  ir_.here = expr.where;
  return ir_.make(located(expr.where, [&] { return Type::array(element, count); }), members);
}

std::optional<Value> Body::type_property(const Expr& member) {
  const auto type = member.items[0]->kind == Expr::Word ? named_type(*member.items[0]) : std::nullopt;
  if (!type) return std::nullopt;
  if (member.text == "ZERO") return ir_.zero(*type);
  if (type->is_scalar() && member.text == "MAX") return ir_.constant(*type, highest(*type));
  if (type->is_scalar() && member.text == "MIN") return ir_.constant(*type, lowest(*type));
  if (type->is_float() && member.text == "INF") return ir_.constant(*type, infinity(*type));
  if (type->is_float() && member.text == "NAN") return ir_.constant(*type, all_ones(*type) >> 1);
  if (type->is_float() && member.text == "PI") return ir_.constant(*type, from_double(*type, std::numbers::pi));
  fail(member.where, concat(*type, " has no ", ticked(member.text)),
       "every type has ZERO, scalars have MIN and MAX, and floats INF, NAN and PI too");
}

Body::Place Body::place(const Expr& expr, Type hint) {
  const Descent descent(program_, expr.where);
  if (expr.kind == Expr::Word) {
    if (reduction_named(expr) != nullptr) fail_not_accumulating(expr);
    if (const Binding* binding = local(expr.text); binding != nullptr && binding->value) return {binding->value};
    const Found found = local(expr.text) == nullptr ? global(expr) : Found();
    if (found.definition == nullptr || found.definition->kind != Definition::Const) fail_unknown(expr, "value");
    const Literal kind = literal_kind(expr);
    return {global_constant(found, kind == Literal::No ? Type() : literal_type(kind, hint), expr.where)};
  }
  if (expr.kind == Expr::Index) return indexed(expr);
  return expr.kind == Expr::Member ? member(expr) : Place{lower(expr, hint)};
}

Body::Place Body::member(const Expr& expr) {
  if (const auto property = type_property(expr)) return {*property};
  Place steps = place(*expr.items[0]);
  const Type holder = ir_.function.place_type(steps);
  const std::size_t component = expr.text.size() == 1 ? std::string_view("xyzw").find(expr.text) : std::string::npos;
  if (holder.kind() == Type::Array && component != std::string::npos) {
    if (component >= holder.count())
      fail(expr.where, concat("a ", holder, " has no ", ticked(expr.text)),
           "x, y, z and w are its first four elements");
    steps.push_back(ir_.u64(component));
    return steps;
  }
  std::vector<std::string> names;
  for (const Field& field : holder.fields()) {
    if (field.name == expr.text) {
      steps.push_back(ir_.u64(names.size()));
      return steps;
    }
    names.push_back(field.name);
  }
  fail(expr.where, concat(holder, " has no field ", ticked(expr.text)),
       names.empty() ? "only structs have fields, and fixed arrays x, y, z and w; a length is len(x)"
                     : suggest(expr.text, names, "it has " + join(names)));
}

Body::Place Body::writable_place(const Expr& expr) {
  Place steps = place(expr);
  const Value root = steps[0];
  const Type type = ir_.type(root);
  if (ir_.function.is(root, Op::Var) || ir_.function.is(root, Op::SharedVar) || type.is_mutable()) return steps;
  const Expr& named = root_of(expr);
  if (named.kind != Expr::Word)
    fail(expr.where, "this cannot be assigned to", "assign to a variable, an element or a field");
  if (const Binding* binding = local(named.text); binding != nullptr && ir_.type(binding->value).is_queue()) {
    fail(named.where, "a queue's items cannot be changed", "push() adds to it, and clear() empties it");
  }
  fail(named.where, ticked(named.text) + " cannot be changed",
       type.is_buffer() ? concat("declare it `mut ", type, '`') : "declare it with `var`, or copy it into one");
}

Value Body::load(const Place& place, ir::Location where) {
  const Value root = place[0];
  if (place.size() == 1 && !ir_.function.is(root, Op::Var) && !ir_.function.is(root, Op::SharedVar)) return root;
  Type held = ir_.type(root);
  std::size_t offset = 0;
  bool is_known = root.is_constant();
  for (std::size_t i = 1; is_known && i < place.size(); ++i) {
    const auto step = ir_.bits(ir_.type(place[i]) == Type::U64 ? place[i] : root);
    is_known = step && *step < std::max<std::uint64_t>(held.count(), held.fields().size());
    if (!is_known) break;
    offset += held.kind() == Type::Struct ? held.fields()[*step].offset : *step * held.element().size();
    held = held.kind() == Type::Struct ? held.fields()[*step].type : held.element();
  }
  if (is_known)
    return ir_.aggregate(held, ir_.function.texts[ir_.function.constant(root).bits].substr(offset, held.size()));
  ir_.here = where;
  return ir_.emit(Op::Load, ir_.function.place_type(place), place);
}

}  // namespace gyre::lang
