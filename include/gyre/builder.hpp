#pragma once

#include <functional>
#include <optional>
#include <string>
#include <tuple>

#include "gyre/expressions.hpp"
#include "gyre/module.hpp"
#include "gyre/shapes.hpp"

namespace gyre::ir {
struct Function;
}

/// Programs made by C++ code. What is built goes through the same checks as text, and prints as text.
/// C++ templates and lambdas take the place of generics, and C++ loops that of `unroll for`.
namespace gyre::build {

/// A finished function, kernel or pipeline.
using Function = std::shared_ptr<const ir::Function>;

enum class Combine : std::uint8_t { Add, Min, Max, And, Or, Xor, Exchange };
enum class Order : std::uint8_t { Relaxed, Acquire, Release, AcqRel };

/// The words that text puts before `kernel`.
struct KernelOptions {
  bool approximate = false, fused = false, fast = false;
};

/// Builds one function: parameters first, then a pipeline's results, then the body. Lambdas delimit regions, and a
/// value is valid only inside the region that made it. Mistakes throw Error (Type), from finish() at the latest.
/// As in text, a C++ number takes the type of the value that it meets, and it is a mistake if it does not fit.
class GYRE_API Builder {
 public:
  static Builder function(const std::string& name, Type returns = {}) { return {0, name, returns}; }
  static Builder kernel(const std::string& name, KernelOptions options = {}) { return {1, name, {}, options}; }
  static Builder pipeline(const std::string& name) { return {2, name, {}}; }
  [[nodiscard]] Function finish();

  // Declarations.
  template <class T>
  Value<T> parameter(const std::string& name, std::optional<T> default_value = {}) {
    return Value<T>(
        add_parameter(name, type_of<T>(), default_value ? std::optional(constant(*default_value).node) : std::nullopt));
  }
  template <class T, NumberFor<T> X>
  Value<T> parameter(const std::string& name, const X& default_value) {
    return Value<T>(add_parameter(name, type_of<T>(), constant<T>(default_value).node));
  }
  template <class T, NumberFor<T> X>
  Value<T> parameter(const std::string& name, const std::optional<X>& default_value) {
    return default_value ? parameter<T>(name, *default_value) : parameter<T>(name);
  }
  template <class T>
  Span<T> buffer(const std::string& name) {
    return Span<T>(add_parameter(name, Span<T>::type(), {}));
  }
  /// Each extent is `any_extent`, or what the argument's must be, such as `a.extent(0)` of an earlier parameter.
  template <class T, class... Extents>
  auto shaped_buffer(const std::string& name, const Extents&... extents) {
    const auto required = [&]<class Extent>(const Extent& extent) -> std::optional<detail::Node> {
      if constexpr (std::is_same_v<Extent, AnyExtent>) {
        return std::nullopt;
      } else {
        return index_of(draft_, extent);
      }
    };
    using Made = Shaped<T, sizeof...(Extents)>;
    return Made(add_shaped_parameter(name, Made::type(), {required(extents)...}));
  }
  template <class T>
  Queue<T> queue_parameter(const std::string& name) {
    return Queue<T>(add_parameter(name, Queue<T>::type(), {}));
  }
  template <class T>
  Value<T> constant(const T& value) {
    return Value<T>(node_of<T>(draft_, value));
  }
  template <class T, NumberFor<T> X>
  Value<T> constant(const X& value) {
    return Value<T>(detail::number(draft_, type_of<T>(), static_cast<long double>(value)));
  }
  /// Starts as zeros.
  template <class T>
  Ref<T> variable(const std::string& name) {
    return Ref<T>({declare("Var", name, type_of<T>(), {}, false)});
  }
  template <class T>
  Ref<T> variable(const std::string& name, const auto& initial) {
    return Ref<T>({declare("Var", name, type_of<T>(), {node_of<T>(draft_, initial)}, false)});
  }
  template <class T>
  Ref<T> shared(const std::string& name, bool uninit = false) {
    return Ref<T>({declare("SharedVar", name, type_of<T>(), {}, uninit)});
  }
  /// A pipeline's scratch array.
  template <class T>
  Span<T> array(const std::string& name, const auto& length, bool uninit = false) {
    return Span<T>(declare("ArrayVar", name, Span<T>::type(), {wide(length)}, uninit));
  }
  template <class T>
  Ref<T> result(const std::string& name) {
    return Ref<T>({as_result(variable<T>(name).place[0])});
  }
  template <class T>
  Span<T> result_array(const std::string& name, const auto& length, bool uninit = false) {
    return Span<T>(as_result(array<T>(name, length, uninit).node));
  }
  /// The same two with several extents.
  template <class T, class... Extents>
    requires(sizeof...(Extents) > 1)
  auto shaped_array(const std::string& name, const Extents&... extents) {
    using Made = Shaped<T, sizeof...(Extents)>;
    return Made(declare("ArrayVar", name, Made::type(), {wide(extents)...}, false));
  }
  template <class T>
  auto shaped_result(const std::string& name, const auto&... extents) {
    auto made = shaped_array<T>(name, extents...);
    as_result(made.node);
    return made;
  }
  /// A variable that names one of the pipeline's arrays, and can be assigned others of that shape.
  template <class Array>
  Array array_name(const std::string& name, const Array& first) {
    return Array(declare("ArrayName", name, Array::type(), {first.node}, false));
  }
  /// A result, such as a Span<float>, that is empty until it is assigned an array of any shape.
  template <class Array>
  Array open_result(const std::string& name) {
    return Array(as_result(declare("ArrayName", name, Array::type(), {}, false)));
  }
  /// A pipeline's own queue.
  template <class T>
  Queue<T> queue(const std::string& name, const auto& capacity) {
    return Queue<T>(declare("QueueVar", name, Queue<T>::type(), {wide(capacity)}, false));
  }
  template <class T>
  Queue<T> result_queue(const std::string& name, const auto& capacity) {
    return Queue<T>(as_result(queue<T>(name, capacity).node));
  }
  /// Belongs to the domain or the spread that comes next.
  template <class T>
  Reduction<T> reduction(const std::string& name, Combine how = Combine::Add) {
    return Reduction<T>(builtin_reduction(name, type_of<T>(), how));
  }
  /// `combine` takes two Value<T> and gives one, as an expression or a call. It must be associative and commutative.
  template <class T>
  Reduction<T> reduction(const std::string& name, const auto& identity, const auto& combine) {
    return Reduction<T>(
        declare_reduction(name, node_of<T>(draft_, identity), [&](const detail::Node& a, const detail::Node& b) {
          return node_of<T>(draft_, combine(Value<T>(a), Value<T>(b)));
        }));
  }
  /// A kernel's reduction that its body indexes. Calling the kernel gives a Span<T>, or with several extents a Shaped.
  template <class T, class... Extents>
  auto reduced_array(const std::string& name, Combine how, const Extents&... extents) {
    constexpr std::size_t rank = sizeof...(Extents);
    const Type type = rank == 1 ? Span<T>::type() : Shaped<T, rank>::type();
    return ReducedArray<T, rank>(indexed_reduction(name, type, {wide(extents)...}, how));
  }
  /// A struct from its fields, or an array from its elements or from one for all.
  template <class T>
  Value<T> make(const Operand auto&... members) {
    return Value<T>(emit("Make", type_of<T>(), {members.get().node...}));
  }

  // A kernel ends with one domain.
  using Index = Value<std::uint64_t>;
  void for_each(const auto& count, const std::function<void(Index)>& body) {
    domain({wide(count)}, 0, [&](const Nodes& at) { body(Index(at[0])); });
  }
  void for_each(const auto& rows, const auto& columns, const std::function<void(Index, Index)>& body) {
    domain({wide(rows), wide(columns)}, 0, [&](const Nodes& at) { body(Index(at[0]), Index(at[1])); });
  }
  /// `body` takes an index of each range's type, as in `for_ranges([&](auto y, auto x) {...}, range(1, h), range(1,
  /// w))`.
  template <class... Ts>
  void for_ranges(const auto& body, const Range<Ts>&... ranges) {
    domain({ranges.node...}, 0, [&](const Nodes& at) {
      auto index = at.begin();
      std::apply(body, std::tuple{Value<Ts>(*index++)...});
    });
  }
  /// Takes the items that wait.
  template <class T>
  void for_each_item(const Queue<T>& queue, const auto& body) {
    const Span<const T> taken(emit("Take", Span<const T>::type(), {queue.node}));
    domain({taken.size().node}, 0, [&](const Nodes& at) { body(taken[Index(at[0])].get()); });
  }
  /// Any number of axes, outermost first.
  void for_each_of(const std::vector<Index>& extents, const std::function<void(std::vector<Index>)>& body);
  void for_groups(const auto& count, std::uint32_t lanes,
                  const std::function<void(Index, Value<std::uint32_t>)>& body) {
    domain({wide(count)}, lanes, [&](const Nodes& at) { body(Index(at[0]), Value<std::uint32_t>(at[1])); });
  }

  // Control.
  void when(const Value<bool>& condition, const std::function<void()>& then,
            const std::function<void()>& otherwise = {});
  /// `condition ? first() : second()`, which also makes `&&` and `||`.
  template <class T>
  Value<T> choose(const Value<bool>& condition, const auto& first, const auto& second) {
    const Ref<T> chosen = variable<T>("chosen", T{});
    when(condition, [&] { chosen = first(); }, [&] { chosen = second(); });
    return chosen;
  }
  void loop_while(const std::function<Value<bool>()>& condition, const std::function<void()>& body);
  template <class T>
  void for_range(const auto& begin, const auto& end, const auto& step, const auto& body) {
    loop(emit("For", type_of<T>(), {node_of<T>(draft_, begin), node_of<T>(draft_, end), node_of<T>(draft_, step)}),
         [&](const detail::Node& counter) { body(Value<T>(counter)); });
  }
  /// As for_range, in any order and on any threads.
  template <class T>
  void spread(const auto& begin, const auto& end, const auto& body) {
    loop(open_spread(node_of<T>(draft_, begin), node_of<T>(draft_, end)),
         [&](const detail::Node& counter) { body(Value<T>(counter)); });
  }
  void break_loop() { jump("Break"); }
  void continue_loop() { jump("Continue"); }
  void leave() { emit("Return", {}, {}); }
  void leave(const Operand auto& value) { emit("Return", {}, {value.get().node}); }
  void require(const Value<bool>& condition, const std::string& message);
  /// Strings and operands, as `print` takes them.
  template <class... Parts>
  void print(const Parts&... parts) {
    std::vector<std::string> texts(1);
    Nodes values;
    const auto add = [&]<class Part>(const Part& part) {
      if constexpr (Operand<Part>) {
        values.push_back(part.get().node);
        texts.emplace_back();
      } else {
        texts.back().append(texts.back().empty() ? "" : " ").append(part);
      }
    };
    (add(parts), ...);
    print_parts(texts, values);
  }

  // Calls. Plain C++ values become constants of their own type; parameters with defaults may be left off.
  /// R is what the callee gives: void, a value's type, or Span<T>.
  template <class R = void, class... Args>
  auto call(const Function& callee, const Args&... args) {
    const detail::Node made = call_nodes(callee, {argument(args)...});
    if constexpr (!std::is_void_v<R>) return wrap<R>(made);
  }
  /// The several results of a pipeline or a reducing kernel, as a tuple.
  template <class... Rs, class... Args>
  auto call_for_results(const Function& callee, const Args&... args) {
    const detail::Node made = call_nodes(callee, {argument(args)...});
    return [&]<std::size_t... which>(std::index_sequence<which...>) {
      return std::tuple{wrap<Rs>(result_of(callee, made, which))...};
    }(std::index_sequence_for<Rs...>());
  }

  // Pipelines.
  template <class T>
  void fill(const Span<T>& buffer, const auto& value) {
    emit("Fill", {}, {buffer.node, node_of<T>(draft_, value)});
  }
  template <class T, std::size_t rank>
  void fill(const Shaped<T, rank>& array, const auto& value) {
    emit("Fill", {}, {array.node, node_of<T>(draft_, value)});
  }
  void copy(const auto& to, const auto& from) { emit("Copy", {}, {to.node, from.node}); }
  /// `array` is one of the pipeline's own, or a call's result.
  void assign_array(const auto& name, const auto& array) { emit("Assign", {}, {name.node, array.node}); }
  void swap_arrays(const auto& a, const auto& b) { emit("Swap", {}, {a.node, b.node}); }
  void resize(const auto& array, const auto& length) { emit("Resize", {}, {array.node, index_of(draft_, length)}); }
  void truncate(const auto& array, const auto& length) { emit("Truncate", {}, {array.node, index_of(draft_, length)}); }

  // Atomics give the old value.
  template <class T>
  Value<T> atomic(Combine how, const Ref<T>& cell, const auto& value, Order order = Order::Relaxed) {
    return Value<T>(atomic_nodes(static_cast<int>(how), cell.place, {node_of<T>(draft_, value)}, order));
  }
  template <class T>
  Value<T> atomic_cas(const Ref<T>& cell, const auto& expected, const auto& value, Order order = Order::Relaxed) {
    return Value<T>(atomic_nodes(cas, cell.place, {node_of<T>(draft_, expected), node_of<T>(draft_, value)}, order));
  }
  template <class T>
  auto atomic_load(const Ref<T>& cell, Order order = Order::Relaxed) {
    return Value<std::remove_const_t<T>>(atomic_nodes(cas + 1, cell.place, {}, order));
  }
  template <class T>
  void atomic_store(const Ref<T>& cell, const auto& value, Order order = Order::Relaxed) {
    atomic_nodes(cas + 2, cell.place, {node_of<T>(draft_, value)}, order);
  }
  void fence(Order order = Order::AcqRel);

  // Group kernels.
  void barrier() { emit("Barrier", {}, {}); }
  void warp_barrier() { emit("WarpBarrier", {}, {}); }
  Value<bool> group_any(const Value<bool>& vote) { return Value<bool>(emit("GroupAny", Type::Bool, {vote.node})); }
  Value<std::uint32_t> warp_ballot(const Value<bool>& vote) {
    return Value<std::uint32_t>(emit("Ballot", Type::U32, {vote.node}));
  }
  Value<std::uint32_t> warp_match(const Operand auto& value) {
    return Value<std::uint32_t>(emit("Match", Type::U32, {value.get().node}));
  }
  auto group_broadcast(const Operand auto& value, const auto& lane) {
    return exchange("Broadcast", value.get(), {node_of<std::uint32_t>(draft_, lane)});
  }
  auto warp_shuffle(const Operand auto& value, const auto& lane) {
    return exchange("Shuffle", value.get(), {detail::count_of<std::uint32_t>(draft_, lane)});
  }
  auto warp_reduce(const Operand auto& value, Combine how = Combine::Add) {
    return exchange("WarpReduce", value.get(), {}, combiner(how));
  }
  auto warp_scan(const Operand auto& value, Combine how = Combine::Add) {
    return exchange("WarpScan", value.get(), {}, combiner(how));
  }
  auto group_reduce(const Operand auto& value, Combine how = Combine::Add) {
    return exchange("GroupReduce", value.get(), {}, combiner(how));
  }
  auto group_scan(const Operand auto& value, Combine how = Combine::Add) {
    return exchange("GroupScan", value.get(), {}, combiner(how));
  }

 private:
  using Nodes = std::vector<detail::Node>;
  static constexpr int cas = static_cast<int>(Combine::Exchange) + 1;

  Builder(int kind, const std::string& name, Type returns, KernelOptions options = {});
  detail::Node emit(std::string_view op, Type type, const Nodes& operands, std::uint64_t immediate = 0) {
    return detail::emit(draft_, op, type, operands, immediate);
  }
  detail::Node wide(const auto& count) { return emit("Convert", Type::U64, {index_of(draft_, count)}); }
  template <class T>
  Value<T> exchange(std::string_view op, const Value<T>& value, Nodes more, std::uint64_t immediate = 0) {
    more.insert(more.begin(), value.node);
    return Value<T>(emit(op, type_of<T>(), more, immediate));
  }
  template <class X>
  detail::Node argument(const X& x) {
    if constexpr (Operand<X>) {
      return x.get().node;
    } else if constexpr (requires { x.node; }) {
      return x.node;
    } else {
      return constant(x).node;
    }
  }
  template <class R>
  auto wrap(const detail::Node& node) {
    if constexpr (requires { R::type(); }) {
      return R(require_type(node, R::type()));
    } else {
      return Value<R>(require_type(node, type_of<R>()));
    }
  }

  detail::Node add_parameter(const std::string& name, Type type, const std::optional<detail::Node>& default_value);
  detail::Node declare(std::string_view op, const std::string& name, Type type, const Nodes& operands, bool uninit);
  detail::Node as_result(const detail::Node& declared);
  void domain(const Nodes& extents, std::uint32_t lanes, const std::function<void(const Nodes&)>& body);
  void loop(const detail::Node& region, const std::function<void(const detail::Node&)>& body);
  detail::Node open_spread(const detail::Node& begin, const detail::Node& end);
  detail::Node declare_reduction(const std::string& name, const detail::Node& identity,
                                 const std::function<detail::Node(const detail::Node&, const detail::Node&)>& combine);
  detail::Node builtin_reduction(const std::string& name, Type type, Combine how);
  detail::Node indexed_reduction(const std::string& name, Type type, const Nodes& extents, Combine how);
  detail::Node add_shaped_parameter(const std::string& name, Type type,
                                    const std::vector<std::optional<detail::Node>>& extents);
  void jump(std::string_view op);
  void print_parts(const std::vector<std::string>& texts, const Nodes& values);
  detail::Node call_nodes(const Function& callee, Nodes arguments);
  detail::Node result_of(const Function& callee, const detail::Node& call, std::size_t which);
  detail::Node require_type(const detail::Node& node, Type type);
  detail::Node atomic_nodes(int op, Nodes place, const Nodes& values, Order order);
  static std::uint64_t combiner(Combine how);

  std::shared_ptr<detail::Draft> draft_;
};

/// A module whose entries are the kernels and pipelines among `functions`. Checks what shows only once calls are
/// inlined, such as the barrier rule.
[[nodiscard]] GYRE_API Module make_module(std::vector<Function> functions);

/// A function, kernel or pipeline of a module that is not generic, to call from built code.
[[nodiscard]] GYRE_API Function find_function(const Module& module, const std::string& name);

}  // namespace gyre::build
