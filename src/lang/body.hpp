#pragma once

#include <list>
#include <optional>

#include "ir/builder.hpp"
#include "ir/words.hpp"
#include "lang/program.hpp"

namespace gyre::lang {

struct Closure;

/// What a local name stands for: exactly one of these.
struct Binding {
  ir::Value value{};
  Type type{};
  std::shared_ptr<const Closure> closure{};
  const Declared* reduction = nullptr;  ///< Beside `value`, while the reduction is being accumulated.
  bool is_broken = false;               ///< Its declaration had an error.
};
using Environment = std::vector<std::pair<std::string_view, Binding>>;

/// The definition whose text is being lowered, and those whose texts called it. A lambda belongs to the text that it is
/// written in, not to the function that calls it, so `f<|a| f<g>(a)>(x)` is no recursion.
struct CallChain {
  const Definition* definition = nullptr;
  const CallChain* caller = nullptr;
};

/// A function given as a generic argument: a lambda or a name, with the local names that it mentions.
struct Closure {
  const Expr* code;
  const File* file;
  const CallChain* chain;
  Environment environment;
};

/// Checks the types of one function's text and builds its IR. Each of its parts has a file, which is named below.
class Body {
 public:
  Body(Program& program, const File& file) : program_(program), file_(&file) {}

  /// Reports what is wrong with a definition, as far as it is not generic. Gives its IR if it is code, and right.
  ir::FunctionPtr check(const Definition& definition, Errors& errors);
  /// The IR of `callee` for the generic arguments that `call` spells out.
  ir::FunctionPtr instance(Found callee, const Expr& call);
  /// What an expression of whole literals alone comes to as a `type`. Nothing for any other expression.
  std::optional<double> value_of_whole_literals(const Expr& expr, Type type);

 private:
  using Value = ir::Value;
  using Place = std::vector<Value>;  ///< A root, then steps.
  using Exprs = std::span<const Expr* const>;
  using Inferred = std::vector<std::optional<Binding>>;  ///< For each generic parameter.

  struct Loop {
    Value region;
    bool is_left = false;
  };
  /// The names in force. A lambda's body is lowered under its own.
  struct Scope {
    std::unordered_map<std::string_view, std::vector<Binding>> bindings;
    std::vector<std::string_view> order;
    std::unordered_map<const Expr*, Type> peeked;
  };

  /// The outermost call of a closure that is being written out.
  struct Expansion {
    ir::Location where;
    std::size_t expressions_before = 0;
  };
  /// What a call of a closure gave while it was peeked at.
  struct Peeked {
    std::shared_ptr<const Closure> closure;  ///< Kept, since the key holds its address.
    Type type;
    Value constant;
  };

  // definitions.cpp
  void bind(std::string_view name, Binding binding);
  /// Forgets the names that were bound after the first `kept`.
  void unbind(std::size_t kept);
  [[nodiscard]] const Binding* local(std::string_view name) const;
  [[nodiscard]] Found global(const Expr& word) const { return Program::find(*file_, {word.text, word.where}); }
  [[noreturn]] void fail_unknown(const Expr& word, std::string_view what) const;
  std::optional<Type> named_type(const Expr& word);
  std::optional<Type> written_type(const Expr& word);
  Type type_of(const Expr& spelled);
  Type data_type(const Expr& spelled);
  Type fixed_array_type(const Expr& spelled);
  Value global_constant(Found found, Type hint, ir::Location used_at);
  Value constant(const Expr& expr, Type type, std::string_view what);
  std::uint64_t constant_count(const Expr& expr, std::string_view what);
  void define(const Definition& definition);
  void declare_parameters(const Definition& definition);
  Value domain_axis(const Expr& axis);
  std::uint64_t lane_count(const Expr& lanes);
  void open_domain(const Definition& kernel);
  Value declare_queue(Name name, const Expr& type);
  Value declare_storage(Name name, const Expr& type, bool is_uninit);

  // statements.cpp. Those that return a bool say whether control can go on past them.
  bool block(const Block& statements);
  bool statement(const Stmt& stmt);
  bool statement_or_error(const Stmt& stmt);
  void let(const Stmt& stmt);
  void let_several(const Stmt& stmt);
  void variable(const Stmt& stmt);
  void assign(const Stmt& stmt);
  bool conditional(const Stmt& stmt);
  bool while_loop(const Stmt& stmt);
  void for_loop(const Stmt& stmt);
  void leave(const Stmt& stmt);

  // expressions.cpp. A hint is the type that literals take; an expression that has a type of its own ignores it.
  Value lower(const Expr& expr, Type hint = {});
  Value lower_maybe_void(const Expr& expr, Type hint);
  Value lower_as(const Expr& expr, Type type);
  Value lower_filled(const Expr& expr, Type type);
  Value lower_integer(const Expr& expr, std::string_view what);
  Value coerce(Value value, Type type, ir::Location where);
  Type peek(const Expr& expr);
  Literal literal_kind(const Expr& expr);
  Type common_type(Exprs exprs, Type hint, ir::Location where);
  std::vector<Value> lower_range(Exprs ends, ir::Location where);
  Value number(const Expr& literal, Type type, bool negative);
  Value conversion(const Expr& operand, Type to);
  Value chain(const Expr& expr, Type hint);
  Value choose(Value condition, Type type, const Expr* first, const Expr* second);
  Value array(const Expr& expr, Type hint);
  Place place(const Expr& expr, Type hint = {});
  Place member(const Expr& expr);
  Place writable_place(const Expr& expr);
  std::optional<Value> type_property(const Expr& member);
  Value load(const Place& place, ir::Location where);

  // vectors.cpp
  Literal literal_elements(const Expr& expr);
  Value lower_operand(const Expr& expr, Type scalar);
  /// Converts a value, or each element of it, as coerce() would.
  Value with_scalars(Value value, Type scalar, ir::Location where);
  /// Scalars and fixed arrays that all hold one type.
  std::vector<Value> lower_operands(Exprs exprs, Type hint, ir::Location where);
  Value binary(ir::Op op, Value left, const Expr& right, ir::Location where);
  void require_same_counts(ir::Operands operands, ir::Location where);
  Value pure(ir::Op op, ir::Operands operands, ir::Location where);
  Value pure_builtin(ir::Op op, const Expr& call, Type hint);
  Value written_builtin(const ir::WrittenBuiltin& builtin, const Expr& call, Type hint);
  Value call_written(const ir::WrittenBuiltin& builtin, const std::vector<Value>& arguments, ir::Location where);

  // array_names.cpp
  [[nodiscard]] bool has_open_extents(const Expr& type) const;
  Value declare_array_name(Name name, const Expr& type);
  void assign_array(Value name, const Expr& given, ir::Location where);

  // shapes.cpp
  [[nodiscard]] bool is_new_name(const Expr& word) const;
  [[nodiscard]] bool has_shape(const Expr& parameter_type) const;
  Type shaped_type(const Expr& spelled);
  void declare_shape(const Definition& owner, const Declared& parameter, Value buffer);
  Value declare_array(ir::Op op, const Expr& type, ir::Location where, std::uint64_t immediate);
  Value lower_as_buffer(const Expr& expr, Type type);
  Value flat(Value buffer, ir::Location where);
  Value flat_buffer(const Expr& expr);
  Value shape_builtin(ir::Op op, const Expr& call);
  Value shaped_view(Value whole, Exprs indices, ir::Location where);
  Value flat_view(Value whole, const Expr& range, ir::Location where);
  Place indexed(const Expr& expr);
  Value as_buffer(const Place& steps, ir::Location where);
  Value buffer(const Expr& expr, Type element = {});

  // structs.cpp
  Type defined_type(Found found, const Expr& use, Inferred given = {});
  std::vector<Binding> generic_arguments_of(Type type, std::string_view name);
  Type record_type(const Expr& record, Type hint);
  Value record(const Expr& expr, Type hint);
  Value tuple(const Expr& expr, Type hint);

  // calls.cpp
  Value call(const Expr& call, Type hint);
  Value call_definition(Found callee, const Expr& call);
  Binding generic_argument(const Declared& parameter, const Expr& argument, Body& callee);
  void infer(const Definition& callee, const Expr& pattern, Type actual, Inferred& found);
  /// From pairs of a declared type and what is given for it.
  Inferred infer_generics(const Definition& generic, const std::vector<std::pair<const Expr*, const Expr*>>& uses);
  void bind_generics(const Definition& generic, const Expr& use, Inferred& inferred, Body& inside, std::string& key,
                     std::vector<Value>& captured);
  ir::FunctionPtr instantiate(Found callee, const Expr& call, std::vector<Value>& captured);
  [[nodiscard]] Error blame_call(const Error& error, Found callee, const Expr& call, std::span<const Type> types) const;

  // closures.cpp
  Closure close_over(const Expr& code);
  Value call_closure(const std::shared_ptr<const Closure>& closure, const Expr& call, Type hint);
  Value write_out(const Closure& closure, const Expr& call, const std::vector<Value>& arguments, Type hint);
  Value call_as_function(const Closure& lambda, const std::vector<Value>& arguments, Type hint);
  Binding transplant(const Binding& binding, Body& callee, std::string& key, std::vector<Value>& captured);
  void add_to_key(std::string& key, Type type, Value value = {});
  void spend_on_lambdas(std::size_t expressions, ir::Location where);

  // builtins.cpp
  std::optional<Value> builtin(const Expr& call, Type hint);
  Value memory_builtin(ir::Op op, const Expr& call);
  Value lane_builtin(ir::Op op, const Expr& call, Type hint);
  Value atomic(ir::AtomicOp op, const Expr& call);
  Value bitcast(const Expr& call);
  Value ordinal_words(const Expr& call);
  Value from_ordinal_words(const Expr& call);
  Value print(const Expr& call);
  Value assertion(const Expr& call);
  Value fence(const Expr& call);
  Value length(const Expr& measured, ir::Location where);
  Type sole_generic(const Expr& call);
  Value require_mutable(Value buffer, ir::Location where);
  Value queue_builtin(ir::Op op, const Expr& call);
  Value local_array(const Expr& expr, ir::Op op);

  // reductions.cpp
  std::vector<Value> declare_reductions(const std::vector<Declared>& declared, const Block& body, bool is_kernel);
  Value declare_reduction(const Declared& declared);
  Value declare_indexed_reduction(const Declared& declared, bool is_kernel);
  [[nodiscard]] std::optional<ir::Op> combiner_of(Value reduction) const;
  Value contribute(const Expr& target, const Expr& given, bool negated);
  std::optional<ir::Op> builtin_combiner(const Expr& combiner, Type type);
  Value combine_with(const Expr& combiner, Value a, Value b);
  [[nodiscard]] const Binding* reduction_named(const Expr& expr) const;
  Value accumulate(const Expr& target, const Expr& given, bool negated = false);
  void assign_reduction(const Stmt& stmt);
  [[noreturn]] void fail_not_accumulating(const Expr& word) const;

  Program& program_;
  const File* file_;
  Errors* errors_ = nullptr;  ///< If set, a statement with an error is noted there and left out.
  ir::Builder ir_;
  Scope scope_;
  std::vector<Loop> loops_;
  CallChain own_link_;
  const CallChain* chain_ = nullptr;  ///< Of the text being lowered, as `file_` is.
  std::optional<Expansion> expansion_;
  std::unordered_map<std::string, Peeked> peeked_calls_;
  bool is_peeking_ = false;  ///< The code being built will be taken back, so only types and constants matter.
  bool is_in_arm_ = false;   ///< Of `?:`, `&&` or `||`.
  std::list<Expr> made_up_;  ///< Kept, since `peeked` knows an expression by its address.
};

/// Runs `make`, and points any error that has no place of its own at `where`.
template <class Make>
auto located(ir::Location where, const Make& make) {
  try {
    return make();
  } catch (const Error& error) {
    if (error.location) throw;
    ir::fail(where, error.problem, error.remedy, error.kind);
  }
}

inline constexpr std::string_view signed_indices_advice =
    "convert one side, as in i64(...); or keep to i64 throughout, with extents as in `x: [f32; h, w]` and ranges as in "
    "`for (y, x) in (0..h, 0..w)`";
inline constexpr std::string_view buffer_as_value_advice =
    "apply it to an element; to make a pipeline's `[T; N]` a value, give it a first value or a name with `type`";

/// The type that literals of this kind take in a place that hints at `hint`.
[[nodiscard]] Type literal_type(Literal kind, Type hint);
/// The one of two types that the other converts to by itself.
[[nodiscard]] Type wider(Type a, Type b, ir::Location where);
[[nodiscard]] Type tuple_type(const std::vector<Type>& members);
[[nodiscard]] bool is_tuple(Type type);
/// What an expression indexes or takes a field of, in the end.
[[nodiscard]] const Expr& root_of(const Expr& expr);
void require_distinct(std::initializer_list<const std::vector<Declared>*> lists);
[[nodiscard]] bool is_builtin_function(std::string_view name);
void require_argument_count(const Expr& call, std::size_t least, std::size_t most);

}  // namespace gyre::lang
