#pragma once

#include <array>
#include <initializer_list>
#include <limits>
#include <memory>
#include <string_view>
#include <type_traits>
#include <vector>

#include "gyre/type.hpp"

// The values and places of <gyre/builder.hpp>. They carry their type, so mixing f32 and u32 fails to compile.
namespace gyre::build {

/// Specialise it for a struct, with `static Type get()` that returns Type::structure(...).
template <class T>
struct TypeOf {
  static_assert(scalar_type<T>() != Type::Void, "specialise gyre::build::TypeOf for this struct");
  static Type get() { return scalar_type<T>(); }
};
template <class T, std::size_t N>
struct TypeOf<std::array<T, N>> {
  static Type get() { return Type::array(TypeOf<T>::get(), N); }
};

template <class T>
Type type_of() {
  return TypeOf<std::remove_const_t<T>>::get();
}

namespace detail {

struct Draft;

/// A value of a function that is being built.
struct GYRE_API Node {
  std::shared_ptr<Draft> draft;
  std::uint32_t id = 0;
};

/// `op` is the name of a row of the op table.
GYRE_API Node emit(const std::shared_ptr<Draft>& draft, std::string_view op, Type type,
                   const std::vector<Node>& operands, std::uint64_t immediate = 0);
GYRE_API Node constant(const std::shared_ptr<Draft>& draft, Type type, const void* bytes, std::size_t size);
/// Throws Error (Type) if the scalar `type` cannot hold the number. A long double holds every 64-bit integer exactly.
GYRE_API Node number(const std::shared_ptr<Draft>& draft, Type type, long double value);
GYRE_API Node call_maths(std::string_view name, const std::vector<Node>& arguments);
/// `place` is an element of a reduction that is indexed.
GYRE_API void contribute(std::vector<Node> place, const Node& value);
GYRE_API Node field_number(const std::shared_ptr<Draft>& draft, Type structure, std::size_t offset);

}  // namespace detail

template <class T>
class Ref;

/// An immutable value of the program.
template <class T>
class Value {
 public:
  using Held = T;
  explicit Value(detail::Node node) : node(std::move(node)) {}

  [[nodiscard]] Value get() const { return *this; }
  /// An element or a field of an aggregate.
  template <class Step>
  auto operator[](const Step& step) const {
    return Ref<const T>({node})[step].get();
  }

  detail::Node node;
};

/// A Value, or a Ref, which is read where it is used.
template <class X>
concept Operand = requires(const X& x) { x.get().node; };
template <class X>
concept IntegerOperand = Operand<X> && std::is_integral_v<typename X::Held>;

/// A C++ number that must be checked against the scalar type T. A char is the byte that it holds.
template <class X, class T>
concept NumberFor = (std::is_enum_v<X> || std::is_convertible_v<X, long double>) && scalar_type<T>() != Type::Void &&
                    !std::is_same_v<X, T> && !(std::is_same_v<X, char> && sizeof(T) == 1);

/// An operand of type T, or a C++ value that becomes a constant of that type, which must be able to hold it.
template <class T, class X>
detail::Node node_of(const std::shared_ptr<detail::Draft>& draft, const X& x) {
  if constexpr (Operand<X>) {
    static_assert(std::is_same_v<typename X::Held, T>, "the types differ: convert one side with cast<T>()");
    return x.get().node;
  } else {
    static_assert(!std::is_floating_point_v<X> || !std::is_integral_v<T>, "a float cannot stand for an integer");
    if constexpr (NumberFor<X, T>) {
      return detail::number(draft, type_of<T>(), static_cast<long double>(x));
    } else {
      const T value = static_cast<T>(x);
      return detail::constant(draft, type_of<T>(), &value, sizeof value);
    }
  }
}

/// Any integer, as an index or a length.
template <class X>
detail::Node index_of(const std::shared_ptr<detail::Draft>& draft, const X& x) {
  if constexpr (IntegerOperand<X>) {
    return x.get().node;
  } else {
    return node_of<std::uint64_t>(draft, x);
  }
}

/// A variable, an element or a field. T is const where it cannot be assigned.
template <class T>
class Ref {
 public:
  using Held = std::remove_const_t<T>;
  explicit Ref(std::vector<detail::Node> place) : place(std::move(place)) {}
  Ref(const Ref&) = default;
  ~Ref() = default;

  [[nodiscard]] Value<Held> get() const { return Value<Held>(detail::emit(draft(), "Load", type_of<T>(), place)); }
  operator Value<Held>() const { return get(); }

  // NOLINTBEGIN(misc-unconventional-assign-operator, cert-oop54-cpp, bugprone-unhandled-self-assignment): these store.
  void operator=(const Ref& value) const { store(value); }
  void operator=(const auto& value) const { store(value); }
  // NOLINTEND(misc-unconventional-assign-operator, cert-oop54-cpp, bugprone-unhandled-self-assignment)

  /// An element, by any integer, or a field, by its member pointer.
  template <class Step>
  auto operator[](const Step& step) const {
    std::vector<detail::Node> longer = place;
    if constexpr (std::is_member_object_pointer_v<Step>) {
      const Held sample{};
      const auto offset = reinterpret_cast<const char*>(&(sample.*step)) - reinterpret_cast<const char*>(&sample);
      longer.push_back(detail::field_number(draft(), type_of<T>(), static_cast<std::size_t>(offset)));
      return Ref<Like<std::remove_cvref_t<decltype(sample.*step)>>>(std::move(longer));
    } else {
      longer.push_back(index_of(draft(), step));
      return Ref<Like<typename Held::value_type>>(std::move(longer));
    }
  }

  [[nodiscard]] const std::shared_ptr<detail::Draft>& draft() const { return place[0].draft; }
  std::vector<detail::Node> place;

 private:
  template <class Part>
  using Like = std::conditional_t<std::is_const_v<T>, const Part, Part>;

  void store(const auto& value) const {
    static_assert(!std::is_const_v<T>, "this cannot be assigned to");
    std::vector<detail::Node> operands = place;
    operands.push_back(node_of<Held>(draft(), value));
    detail::emit(draft(), "Store", {}, operands);
  }
};

/// A buffer: `[T]` if T is const, else `mut [T]`.
template <class T>
class Span {
 public:
  explicit Span(detail::Node node) : node(std::move(node)) {}
  /// All of a fixed array.
  template <class Array>
  explicit Span(const Ref<Array>& array) : node(detail::emit(array.draft(), "Borrow", type(), array.place)) {}

  static Type type() { return Type::buffer(type_of<T>(), !std::is_const_v<T>); }
  [[nodiscard]] Value<std::uint64_t> size() const {
    return Value<std::uint64_t>(detail::emit(node.draft, "Len", Type::U64, {node}));
  }
  Ref<T> operator[](const auto& index) const { return Ref<T>({node, index_of(node.draft, index)}); }
  [[nodiscard]] Span view(const auto& begin, const auto& end) const {
    return Span(
        detail::emit(node.draft, "View", type(), {node, index_of(node.draft, begin), index_of(node.draft, end)}));
  }
  /// Any value at any element, as `load<U>(x, i)` and `store(x, i, v)`.
  template <class U>
  [[nodiscard]] Value<U> load(const auto& index) const {
    return Value<U>(detail::emit(node.draft, "LoadAt", type_of<U>(), {node, index_of(node.draft, index)}));
  }
  void store(const auto& index, const Operand auto& value) const {
    detail::emit(node.draft, "StoreAt", {}, {node, index_of(node.draft, index), value.get().node});
  }

  detail::Node node;
};

/// `queue<T>`.
template <class T>
class Queue {
 public:
  explicit Queue(detail::Node node) : node(std::move(node)) {}
  static Type type() { return Type::queue(type_of<T>()); }

  [[nodiscard]] Value<std::uint64_t> size() const {
    return Value<std::uint64_t>(detail::emit(node.draft, "Len", Type::U64, {node}));
  }
  /// Those that wait, which stay.
  [[nodiscard]] Span<const T> items() const {
    return Span<const T>(detail::emit(node.draft, "Borrow", Span<const T>::type(), {node}));
  }
  void push(const auto& item) const { detail::emit(node.draft, "Push", {}, {node, node_of<T>(node.draft, item)}); }
  void clear() const { detail::emit(node.draft, "Clear", {}, {node}); }
  void reserve(const auto& items) const {
    detail::emit(node.draft, "Reserve", {}, {node, index_of(node.draft, items)});
  }

  detail::Node node;
};

/// A result of a kernel or a spread, to which each iteration contributes.
template <class T>
class Reduction {
 public:
  explicit Reduction(detail::Node node) : node_(std::move(node)) {}

  void accumulate(const auto& value) const {
    detail::emit(node_.draft, "Accumulate", {}, {node_, node_of<T>(node_.draft, value)});
  }
  /// Of a spread, once that has ended. A kernel's is what calling it gives.
  [[nodiscard]] Value<T> result() const {
    return Value<T>(detail::emit(node_.draft, "Reduced", type_of<T>(), {node_}));
  }

 private:
  detail::Node node_;
};

namespace detail {
template <class X>
const std::shared_ptr<Draft>& draft_of(const X& x) {
  if constexpr (requires { x.node; }) {
    return x.node.draft;
  } else {
    return x.draft();
  }
}

/// The first that is an operand gives the others their type.
template <class First, class... Rest>
const auto& leader(const First& first, const Rest&... rest) {
  if constexpr (Operand<First>) {
    return first;
  } else {
    return leader(rest...);
  }
}

/// What a fixed array holds in the end, and the same array of another scalar.
template <class T>
struct Elements {
  using Scalar = T;
  template <class U>
  using With = U;
};
template <class T, std::size_t N>
struct Elements<std::array<T, N>> {
  using Scalar = typename Elements<T>::Scalar;
  template <class U>
  using With = std::array<typename Elements<T>::template With<U>, N>;
};
template <class T>
constexpr bool is_array = !std::is_same_v<typename Elements<T>::Scalar, T>;

/// The type of an operand, or of a C++ value.
template <class X>
struct HeldBy {
  using Type = X;
};
template <Operand X>
struct HeldBy<X> {
  using Type = typename X::Held;
};

/// `T`, in an array like the first of `Xs` that is one.
template <class T, class... Xs>
struct Widest {
  using Type = T;
};
template <class T, class X, class... Rest>
struct Widest<T, X, Rest...> {
  using Own = typename HeldBy<X>::Type;
  using Type = std::conditional_t<is_array<Own>, typename Elements<Own>::template With<typename Elements<T>::Scalar>,
                                  typename Widest<T, Rest...>::Type>;
};
template <class... Xs>
using Common =
    typename Widest<typename std::remove_cvref_t<decltype(leader(std::declval<Xs>()...))>::Held, Xs...>::Type;

/// What an `X` must be beside a `T`: another `T`, or a scalar that goes with each of its elements.
template <class T, class X>
using PartOf = std::conditional_t<is_array<typename HeldBy<X>::Type>, T, typename Elements<T>::Scalar>;

template <class T, class X>
Node beside(const std::shared_ptr<Draft>& draft, const X& x) {
  return node_of<PartOf<T, X>>(draft, x);
}

template <bool compares, class... Xs>
auto apply(std::string_view op, const Xs&... xs) {
  using T = Common<Xs...>;
  using Result = std::conditional_t<compares, typename Elements<T>::template With<bool>, T>;
  const std::shared_ptr<Draft>& draft = draft_of(leader(xs...));
  return Value<Result>(emit(draft, op, type_of<Result>(), {beside<T>(draft, xs)...}));
}

/// For a count that is taken modulo a power of two, so that its high bits never matter.
template <class T, class X>
Node count_of(const std::shared_ptr<Draft>& draft, const X& count) {
  if constexpr (std::is_integral_v<X> && std::is_integral_v<T>) {
    return node_of<T>(draft, static_cast<T>(count));
  } else {
    return node_of<T>(draft, count);
  }
}

/// For a mask, which is a pattern of bits: `~7` suits an unsigned value, and 0x80000000 a signed one of 32 bits.
template <class T, class X>
Node mask_of(const std::shared_ptr<Draft>& draft, const X& mask) {
  if constexpr (std::is_integral_v<X> && std::is_integral_v<T> && !std::is_same_v<X, bool> &&
                !std::is_same_v<T, bool>) {
    const auto fits = [](long double bits) {
      return bits >= 0 && bits <= static_cast<long double>(std::numeric_limits<std::make_unsigned_t<T>>::max());
    };
    if (fits(static_cast<long double>(mask)) || fits(static_cast<long double>(~mask)))
      return node_of<T>(draft, static_cast<T>(mask));
  }
  return node_of<T>(draft, mask);
}

auto arithmetic(std::string_view op, const auto& a, const auto& b) { return apply<false>(op, a, b); }
auto comparison(std::string_view op, const auto& a, const auto& b) { return apply<true>(op, a, b); }

template <class A, class B>
Value<bool> equality(std::string_view op, const A& a, const B& b) {
  const std::shared_ptr<Draft>& draft = draft_of(leader(a, b));
  return Value<bool>(emit(draft, op, Type::Bool, {beside<Common<A, B>>(draft, a), beside<Common<A, B>>(draft, b)}));
}

template <class A, class B>
auto bitwise(std::string_view op, const A& a, const B& b) {
  using T = Common<A, B>;
  const std::shared_ptr<Draft>& draft = draft_of(leader(a, b));
  return Value<T>(emit(draft, op, type_of<T>(), {mask_of<PartOf<T, A>>(draft, a), mask_of<PartOf<T, B>>(draft, b)}));
}

template <class A, class B>
auto shift(std::string_view op, const A& a, const B& b) {
  using T = Common<A, B>;
  const std::shared_ptr<Draft>& draft = draft_of(leader(a, b));
  return Value<T>(emit(draft, op, type_of<T>(), {beside<T>(draft, a), count_of<PartOf<T, B>>(draft, b)}));
}

/// A built-in that gives a `Result`, or by default what it takes.
template <class Result = void, class... Xs>
auto written(std::string_view name, const Xs&... xs) {
  using T = Common<Xs...>;
  return Value<std::conditional_t<std::is_void_v<Result>, T, Result>>(
      call_maths(name, {beside<T>(draft_of(leader(xs...)), xs)...}));
}

template <class... Xs>
auto maths(std::string_view name, const Xs&... xs) {
  static_assert(scalar_type<typename Elements<Common<Xs...>>::Scalar>().is_float(),
                "this takes floats: convert it with cast<T>()");
  return written(name, xs...);
}

}  // namespace detail

#define GYRE_BINARY(name, op, kind)   \
  template <class A, class B>         \
    requires Operand<A> || Operand<B> \
  auto name(const A& a, const B& b) { \
    return detail::kind(op, a, b);    \
  }
#define GYRE_OPERATOR(symbol, op, kind)                     \
  GYRE_BINARY(operator symbol, op, kind)                    \
  template <class T>                                        \
  void operator symbol##=(const Ref<T>& a, const auto& b) { \
    a = a symbol b;                                         \
  }
#define GYRE_UNARY(name, op) \
  auto name(const Operand auto& a) { return detail::apply<false>(op, a); }
#define GYRE_MATHS(name) \
  auto name(const Operand auto& a) { return detail::maths(#name, a); }

// clang-format off
GYRE_OPERATOR(+, "Add", arithmetic) GYRE_OPERATOR(-, "Sub", arithmetic) GYRE_OPERATOR(*, "Mul", arithmetic)
GYRE_OPERATOR(/, "Div", arithmetic) GYRE_OPERATOR(%, "Rem", arithmetic)
GYRE_OPERATOR(&, "And", bitwise)    GYRE_OPERATOR(|, "Or", bitwise)     GYRE_OPERATOR(^, "Xor", bitwise)
GYRE_OPERATOR(<<, "Shl", shift)     GYRE_OPERATOR(>>, "Shr", shift)
GYRE_BINARY(rotl, "Rotl", shift)    GYRE_BINARY(rotr, "Rotr", shift)
GYRE_BINARY(operator==, "Eq", equality) GYRE_BINARY(operator!=, "Ne", equality)
GYRE_BINARY(operator<, "Lt", comparison)  GYRE_BINARY(operator<=, "Le", comparison)
GYRE_BINARY(operator>, "Gt", comparison)  GYRE_BINARY(operator>=, "Ge", comparison)
GYRE_BINARY(min, "Min", arithmetic) GYRE_BINARY(max, "Max", arithmetic) GYRE_BINARY(mul_high, "MulHigh", arithmetic)
GYRE_UNARY(operator-, "Neg") GYRE_UNARY(operator!, "Not") GYRE_UNARY(abs, "Abs")     GYRE_UNARY(sqrt, "Sqrt")
GYRE_UNARY(floor, "Floor")   GYRE_UNARY(ceil, "Ceil")     GYRE_UNARY(trunc, "Trunc") GYRE_UNARY(round, "Round")
GYRE_UNARY(round_even, "RoundEven") GYRE_UNARY(popcount, "Popcount") GYRE_UNARY(clz, "Clz") GYRE_UNARY(ctz, "Ctz")
GYRE_UNARY(reverse_bits, "ReverseBits")   GYRE_UNARY(flush_subnormal, "Flush")
GYRE_UNARY(hardware_exp2, "HardwareExp2") GYRE_UNARY(hardware_log2, "HardwareLog2")
GYRE_UNARY(hardware_sin, "HardwareSin")   GYRE_UNARY(hardware_cos, "HardwareCos")
GYRE_MATHS(exp)  GYRE_MATHS(exp2) GYRE_MATHS(log)  GYRE_MATHS(log2)  GYRE_MATHS(erf)
GYRE_MATHS(sin)  GYRE_MATHS(cos)  GYRE_MATHS(tan)  GYRE_MATHS(asin)  GYRE_MATHS(acos)  GYRE_MATHS(atan)
GYRE_MATHS(sinh) GYRE_MATHS(cosh) GYRE_MATHS(tanh) GYRE_MATHS(asinh) GYRE_MATHS(acosh) GYRE_MATHS(atanh)
GYRE_MATHS(rsqrt) GYRE_MATHS(log1p) GYRE_MATHS(expm1)
GYRE_BINARY(pow, "pow", maths) GYRE_BINARY(hypot, "hypot", maths) GYRE_BINARY(atan2, "atan2", maths)
GYRE_BINARY(floor_div, "floor_div", written) GYRE_BINARY(floor_mod, "floor_mod", written)
#undef GYRE_BINARY
#undef GYRE_OPERATOR
#undef GYRE_UNARY
#undef GYRE_MATHS

auto fma(const Operand auto& a, const auto& b, const auto& c) { return detail::apply<false>("Fma", a, b, c); }
// clang-format on

auto sign(const Operand auto& x) { return detail::written("sign", x); }
auto clamp(const Operand auto& x, const auto& low, const auto& high) { return detail::written("clamp", x, low, high); }
template <class A, class B, class T>
  requires Operand<A> || Operand<B> || Operand<T>
auto lerp(const A& a, const B& b, const T& t) {
  return detail::maths("lerp", a, b, t);
}
template <Operand X>
auto is_nan(const X& x) {
  return detail::written<typename detail::Widest<bool, X>::Type>("is_nan", x);
}
template <Operand X>
auto is_finite(const X& x) {
  return detail::written<typename detail::Widest<bool, X>::Type>("is_finite", x);
}

// These take fixed arrays as a whole.
template <Operand X>
auto dot(const X& a, const auto& b) {
  return detail::written<typename X::Held::value_type>("dot", a, b);
}
template <Operand X>
auto length(const X& v) {
  return detail::written<typename X::Held::value_type>("length", v);
}
auto cross(const Operand auto& a, const auto& b) { return detail::written("cross", a, b); }
auto normalize(const Operand auto& v) { return detail::written("normalize", v); }
/// The language's `any` and `all`.
Value<bool> any_of(const Operand auto& flags) { return detail::written<bool>("any", flags); }
Value<bool> all_of(const Operand auto& flags) { return detail::written<bool>("all", flags); }
template <Operand X>
auto transposed(const X& matrix) {
  using Row = typename X::Held::value_type;
  using Column = std::array<typename Row::value_type, std::tuple_size_v<typename X::Held>>;
  return detail::written<std::array<Column, std::tuple_size_v<Row>>>("transposed", matrix);
}

/// Computes both; Builder::choose computes only one. An array of conditions chooses element by element.
template <Operand Condition, class A, class B>
auto select(const Condition& condition, const A& a, const B& b) {
  static_assert(std::is_same_v<typename detail::Elements<typename Condition::Held>::Scalar, bool>,
                "a condition is a bool");
  using T = typename detail::Widest<detail::Common<A, B>, Condition>::Type;
  const auto& draft = detail::draft_of(condition);
  return Value<T>(detail::emit(draft, "Select", type_of<T>(),
                               {condition.get().node, detail::beside<T>(draft, a), detail::beside<T>(draft, b)}));
}

/// Of a fixed array, to another of the same lengths.
template <class T>
Value<T> cast(const Operand auto& a) {
  return Value<T>(detail::emit(detail::draft_of(a), "Convert", type_of<T>(), {a.get().node}));
}

template <class T>
Value<T> bitcast(const Operand auto& a) {
  return Value<T>(detail::emit(detail::draft_of(a), "Bitcast", type_of<T>(), {a.get().node}));
}

}  // namespace gyre::build
