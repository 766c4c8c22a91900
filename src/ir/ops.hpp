#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "gyre/type.hpp"
#include "ir/op_table.hpp"

namespace gyre::ir {

/// How far a function has been lowered. Each level has its own ops and rules, which the verifier holds it to.
enum class Level : std::uint8_t {
  Source,     ///< As it was written: functions, kernels and pipelines that call each other.
  Inlined,    ///< One pipeline, with each kernel's domain where it was called.
  Flat,       ///< Scalars, cells and guarded accesses; each fault a Check. A launch lists the views that it touches.
  Addressed,  ///< The same, but launches take plain addresses. Each device starts its own work from here.
  Kernel,     ///< One step of a plan: scalar code, one domain, or a persistent loop.
  Thread,     ///< One GPU thread's share of a kernel.
  Machine,    ///< Thread code that the PTX emitter can translate op by op.
};
inline constexpr std::array<std::string_view, 7> level_names{"source", "inlined", "flat",   "addressed",
                                                             "kernel", "thread",  "machine"};
constexpr std::string_view name_of(Level level) { return level_names[static_cast<std::size_t>(level)]; }

/// How an op is written in text.
enum class Form : std::uint8_t {
  Infix,
  Prefix,
  Builtin,  ///< `spelling(operands...)`
  Special,  ///< Has syntax of its own.
  Lowered,  ///< Made by passes; prints as `@spelling(operands...)`.
};

/// What an op does besides giving a value.
enum class Effect : std::uint8_t {
  Pure,    ///< Has an evaluator: can be folded, shared and run ahead of its condition.
  Local,   ///< May be dropped if unused, but not moved or shared.
  Writes,  ///< Must stay.
  Opens,   ///< Begins a region that an End closes.
  Marks,   ///< Divides, closes or leaves a region.
};

/// The types that a pure op takes. All its operands have one type, which is also the result's unless it compares.
enum class Rule : std::uint8_t { Number, Integer, Bits, Float, Single, Equality, Order, Own };

inline constexpr int any = -1;

#define GYRE_OP_NAME(name, ...) name,
enum class Op : std::uint8_t { GYRE_OPS(GYRE_OP_NAME) };
#undef GYRE_OP_NAME

struct OpInfo {
  Level first_level;
  std::string_view spelling;
  Form form;
  int operands;
  Effect effect;
  Rule rule = Rule::Own;
  int precedence = 0;
  Level last_level = Level::Machine;
};

inline constexpr std::array op_table = [] {
#define GYRE_OP_ROW(name, level, spelling, form, operands, ...) \
  OpInfo{Level::level, spelling, Form::form, operands, Effect::__VA_ARGS__},
#define GYRE_OP_VALUE(name, ...) Op::name,
  std::array table{GYRE_OPS(GYRE_OP_ROW)};
  const auto until = [&](Level last, std::initializer_list<Op> ops) {
    for (const Op op : ops) table[static_cast<std::size_t>(op)].last_level = last;
  };
  until(Level::Source, {GYRE_OPS_UNTIL_SOURCE(GYRE_OP_VALUE)});
  until(Level::Inlined, {GYRE_OPS_UNTIL_INLINED(GYRE_OP_VALUE)});
  until(Level::Flat, {GYRE_OPS_UNTIL_FLAT(GYRE_OP_VALUE)});
  until(Level::Addressed, {GYRE_OPS_UNTIL_ADDRESSED(GYRE_OP_VALUE)});
  until(Level::Kernel, {GYRE_OPS_UNTIL_KERNEL(GYRE_OP_VALUE)});
  until(Level::Thread, {GYRE_OPS_UNTIL_THREAD(GYRE_OP_VALUE)});
  return table;
#undef GYRE_OP_VALUE
#undef GYRE_OP_ROW
}();

inline constexpr int precedence_or = 2, precedence_and = 3, precedence_comparison = 4, precedence_postfix = 12;
inline constexpr unsigned warp_bits = 5, warp_size = 1U << warp_bits;

constexpr const OpInfo& info(Op op) { return op_table[static_cast<std::size_t>(op)]; }
constexpr bool belongs_to(Op op, Level level) { return info(op).first_level <= level && level <= info(op).last_level; }
constexpr bool is_pure(Op op) { return info(op).effect == Effect::Pure; }
constexpr bool opens_region(Op op) { return info(op).effect == Effect::Opens; }
constexpr bool closes_region(Op op) { return op == Op::End || op == Op::Chosen || op == Op::Combined; }
constexpr bool is_comparison(Op op) { return info(op).rule == Rule::Equality || info(op).rule == Rule::Order; }
constexpr bool is_shift(Op op) { return op == Op::Shl || op == Op::Shr || op == Op::Rotl || op == Op::Rotr; }
/// The devices differ in the last bits of these.
constexpr bool is_approximate(Op op) { return op >= Op::HardwareExp2 && op <= Op::HardwareCos; }
constexpr bool takes_floats(Op op) { return info(op).rule == Rule::Float || info(op).rule == Rule::Single; }
constexpr bool is_loop(Op op) { return op == Op::Loop || op == Op::For; }
constexpr bool is_domain(Op op) { return op == Op::Map || op == Op::Groups; }
constexpr bool is_jump(Op op) { return op == Op::Break || op == Op::Continue; }
constexpr bool is_access(Op op) { return op == Op::Read || op == Op::Write || op == Op::Update; }
constexpr bool needs_whole_warp(Op op) {
  return op == Op::WarpBarrier || op == Op::Ballot || op == Op::Shuffle || op == Op::Match || op == Op::WarpReduce ||
         op == Op::WarpScan;
}
constexpr bool needs_whole_group(Op op) {
  return op == Op::Barrier || op == Op::GroupAny || op == Op::Broadcast || op == Op::Shared || op == Op::GroupReduce ||
         op == Op::GroupScan;
}
constexpr bool combines_lanes(Op op) {
  return op == Op::WarpReduce || op == Op::WarpScan || op == Op::GroupReduce || op == Op::GroupScan;
}
constexpr bool is_barrier(Op op) { return op == Op::Barrier || op == Op::GroupAny || op == Op::GroupCount; }

constexpr bool accepts(Rule rule, Type operand) {
  switch (rule) {
    case Rule::Number:
    case Rule::Order: return operand.is_number();
    case Rule::Integer: return operand.is_integer();
    case Rule::Bits: return operand.is_integer() || operand == Type::Bool;
    case Rule::Float: return operand.is_float();
    case Rule::Single: return operand == Type::F32;
    case Rule::Equality:
    case Rule::Own: break;
  }
  return operand.is_scalar();
}

[[nodiscard]] std::optional<Op> find_op(Form form, std::string_view spelling);
/// What `rule` accepts, for a message: "integers".
[[nodiscard]] std::string_view describe(Rule rule);
/// Whether every value of `from` is also one of `to`, both being integers.
[[nodiscard]] bool widens(Type from, Type to);

/// The ops that warps and atomics can combine with, by their names: add, min, max, and, or, xor.
[[nodiscard]] std::optional<Op> find_combiner(std::string_view name);
[[nodiscard]] std::string_view combiner_name(Op op);
/// The bits of the value that `op` leaves every other unchanged by.
[[nodiscard]] std::uint64_t identity(Op op, Type type);

/// What a reduction by `op` starts from: the identity, but +0 for a sum of floats.
[[nodiscard]] std::uint64_t starting_value(Op op, Type type);

/// What a kernel lets the compiler do to its floats, and to those of all that it calls.
struct Liberties {
  bool approximates = false;  ///< Use the hardware's approximations of the maths built-ins.
  bool fuses = false;         ///< Make an fma of a product and the sum that takes it.
  bool is_fast = false;       ///< Both of those, and the hardware's division and roots.
};

/// The immediate of a Map that is known to have work for all the threads of a GPU, several times over.
inline constexpr std::uint64_t fills_the_grid = 1;

enum class AtomicOp : std::uint8_t { Add, Min, Max, And, Or, Xor, Exchange, Cas, Load, Store };
inline constexpr std::array<std::string_view, 10> atomic_names{"add", "min",      "max", "and",  "or",
                                                               "xor", "exchange", "cas", "load", "store"};
constexpr std::size_t value_count(AtomicOp op) { return op == AtomicOp::Cas ? 2 : op == AtomicOp::Load ? 0 : 1; }

/// The atomic that combines as this pure op does.
[[nodiscard]] AtomicOp atomic_of(Op combiner);
[[nodiscard]] Op combiner_of(AtomicOp atomic);

enum class Order : std::uint8_t { Relaxed, Acquire, Release, AcqRel };
inline constexpr std::array<std::string_view, 4> order_names{"relaxed", "acquire", "release", "acq_rel"};

/// A load cannot release, nor a store acquire.
constexpr bool allows(AtomicOp op, Order order) {
  return order == Order::Relaxed || op < AtomicOp::Load ||
         order == (op == AtomicOp::Load ? Order::Acquire : Order::Release);
}

/// What is known of the others that touch an access's bytes.
enum class Sharing : std::uint8_t {
  Unknown,
  Unchanging,    ///< Nothing writes them while the kernel runs.
  OneAddress,    ///< Every lane gives this atomic the same address.
  FewAddresses,  ///< Neighbouring lanes mostly do.
  WithHost,      ///< The host writes them while the kernel runs.
};

/// The immediate of an instruction that touches memory.
struct Access {
  std::uint32_t displacement = 0;  ///< Bytes added to the root and offset.
  std::uint8_t alignment = 1;      ///< What root plus offset is known to be a multiple of.
  AtomicOp atomic = AtomicOp::Add;
  Order order = Order::Relaxed;
  Sharing sharing = Sharing::Unknown;
};

/// Of a queue that is given none.
inline constexpr std::uint64_t usual_queue_capacity = 1U << 16;

/// The immediate of Shared and Private.
struct Storage {
  /// The `bytes` of a kernel's only Shared, which is as large as its launch makes it.
  static constexpr std::uint32_t all_of_launch = 0;

  std::uint32_t bytes = 0;
  std::uint16_t uninit = 0;
  /// In a persistent kernel, the step that a Shared belongs to, from 1. Those of different steps share their memory.
  std::uint16_t step = 0;
};

/// The immediate of For and Loop.
struct LoopHint {
  enum Kind : std::uint32_t {  // NOLINT(performance-enum-size): the struct must have no padding.
    Plain,
    Unroll,      ///< Asked for by the program.
    Spread,      ///< Its rounds run in any order, on any thread.
    WarpSpread,  ///< A spread whose long ranges have been handed to the grid, so that a warp is enough for the rest.
    Persistent,  ///< A pipeline's loop that becomes one kernel.
    Graph,       ///< A pipeline's loop that becomes a WHILE node.
    Rolled,      ///< Short, and not worth the code that unrolling it would take.
    Strides,     ///< Moves a thread on to its next share of a domain.
    Rounds,      ///< A pipeline's loop in a persistent kernel, which looks for a stop by itself.
    Waits,       ///< For other blocks. They watch the time, so it need only notice that the run has stopped.
    Pauses,      ///< In a pipeline. It returns to the host before each round but its first, and seldom has a second.
  };
  Kind kind = Plain;
  std::uint32_t most_trips = 0;  ///< 0 if unknown.

  [[nodiscard]] bool spreads() const { return kind == Spread || kind == WarpSpread; }
};

/// The immediate of Span: what its launch does with the view.
struct Footprint {
  std::uint32_t element_bytes = 1;
  bool is_read = false, is_written = false;  ///< An atomic that changes its cell does both.
  bool at_own_index = false;                 ///< Each iteration touches only its own element.
  /// One of these two, or else the buffer has at most 2^reach bytes and its atomics are collected in a table.
  std::uint8_t reach = any_offsets;

  static constexpr std::uint8_t any_offsets = 0, short_offsets = 1;
};

/// The immediate of Pointer: what a kernel may do with the memory. The byte above it is the `reach` of a table.
enum class Use : std::uint8_t {
  Reads,
  ReadsInPlace,  ///< Each iteration reads its own element first, and may then write it through another pointer.
  Writes,
};

/// `Item` is the number of a batch's item. `Cycles` wraps, and each processor has a count of its own.
enum class Special : std::uint8_t { Thread, Threads, Block, Blocks, Item, Cycles, Nanoseconds };
constexpr Type type_of(Special which) { return which == Special::Nanoseconds ? Type::U64 : Type::U32; }

}  // namespace gyre::ir
