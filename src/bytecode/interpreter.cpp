// Writes the interpreter kernel. A handler is the op itself between conversions from and to registers, so what an op
// means is the PTX emitter's business here too.
//
// Each lane has its own place in the code, but a warp runs one place at a time. While its lanes are together, it goes
// straight from one instruction to the next. Once a branch has parted them, it chooses again at the start of each
// block which lanes to run.
#include "bytecode/interpreter.hpp"

#include "bytecode/format.hpp"
#include "ir/builder.hpp"
#include "passes/common/pass.hpp"
#include "support/limits.hpp"
#include "support/scalars.hpp"

namespace gyre::bytecode {
namespace {

using namespace ir;

/// One choice in this many goes to lanes that are ahead. A lane with a fault must get to report it, although others of
/// its warp may loop for ever.
constexpr std::uint32_t turns_per_favour = 32;

class InterpreterWriter : Builder {
 public:
  Function run() {
    function.name = "interpreter";
    function.kind = FunctionKind::Kernel;
    function.level = Level::Machine;
    find_own_memory();
    place_ = variable(code_);
    turns_ = variable(u32(0));
    for (Value& word : fetched_) word = variable(u32(0));
    fetch();
    whole_ = emit(Op::Loop, {}, {}, pack(LoopHint{LoopHint::Rolled}));
    when(choose_lanes(), [&] {
      const Value block = emit(Op::Loop, {}, {}, pack(LoopHint{LoopHint::Rolled}));
      instruction();
      break_if(has_flag(get(ends_turn_)), block);
      end();
    });
    end();
    return std::move(function);
  }

 private:
  Value wide(Value value) { return convert(value, Type::U64); }
  Value ballot(Value condition) { return emit(Op::Ballot, Type::U32, {condition}); }
  Value in_any_lane(Value condition) { return apply(Op::Ne, ballot(condition), 0); }
  Value from_lane(Value value, Value lane) { return emit(Op::Shuffle, Type::U32, {value, lane}); }

  void find_own_memory() {
    shared_ = emit(Op::Shared, Type::U64, {}, pack(Storage{Storage::all_of_launch, 1}));
    thread_ = special(Special::Thread);
    const Value item = wide(special(Special::Item));
    const Value block = add(times(item, wide(special(Special::Blocks))), wide(special(Special::Block)));
    own_arguments_ = add(arguments_, times(item, argument_stride_));
    own_room_ = add(room_, times(block, room_stride_));
    own_registers_ = add(convert(first_register_, Type::U32), times(thread_, convert(register_stride_, Type::U32)));
    write_register(u32(zero_register), u64(0));
  }

  // Instructions and registers.

  void fetch() {
    const Access access{.alignment = sizeof(Instruction), .sharing = Sharing::Unchanging};
    const Value words =
        emit(Op::Read, Type::array(Type::U32, fetched_.size()), {get(place_), u64(0), boolean(true)}, pack(access));
    for (std::size_t i = 0; i < fetched_.size(); ++i) set(fetched_[i], emit(Op::Word, Type::U32, {words}, i));
  }

  /// Of the fetched instruction.
  Value field(std::size_t offset, Type type) {
    return convert(convert(apply(Op::Shr, get(fetched_[offset / 4]), 8 * (offset % 4)), type), Type::U32);
  }
  Value flag_mask(std::uint8_t flags) { return u32(std::uint32_t{flags} << 8 * offsetof(Instruction, flags)); }
  Value has_flag(Value mask) { return apply(Op::Ne, apply(Op::And, {get(fetched_[0]), mask}), 0); }

  Value register_offset(Value number) { return wide(add(own_registers_, scale(number, register_bytes))); }
  Value read_register(Value number) { return read(Type::U64, shared_, 0, register_offset(number)); }
  void write_register(Value number, Value word) { write(shared_, 0, word, register_offset(number)); }

  // Which lanes run.

  /// Those that are furthest behind, so that they catch up with the rest. Lanes that need the whole warp come last.
  Value choose_lanes() {
    const Value waits = has_flag(flag_mask(Instruction::needs_warp));
    const Value rank =
        apply(Op::Or, {convert(apply(Op::Sub, {get(place_), code_}), Type::U32), select(waits, u32(1U << 31), u32(0))});
    const Value chosen = variable(rank);
    const Value lower = variable(ballot(boolean(true)));
    const Value search = emit(Op::Loop, {}, {}, pack(LoopHint{LoopHint::Rolled}));
    set(chosen, from_lane(rank, apply(Op::Ctz, {get(lower)})));
    set(lower, ballot(apply(Op::Lt, {rank, get(chosen)})));
    break_if(apply(Op::Eq, get(lower), 0), search);
    end();

    const Value is_ahead = apply(Op::Ne, {rank, get(chosen)});
    ends_turn_ = variable(select(in_any_lane(is_ahead), flag_mask(Instruction::begins_block), u32(0)));
    set(turns_, add(get(turns_), u32(1)));
    when(apply(Op::Eq, apply(Op::Rem, get(turns_), turns_per_favour), 0), [&] {
      const Value ahead = ballot(both(is_ahead, negate(waits)));
      const Value first = apply(Op::Div, get(turns_), turns_per_favour);
      const Value lane = apply(Op::Rem, add(first, apply(Op::Ctz, {apply(Op::Rotr, {ahead, first})})), warp_size);
      when(apply(Op::Ne, ahead, 0), [&] { set(chosen, from_lane(rank, lane)); });
    });
    return apply(Op::Eq, {rank, get(chosen)});
  }

  void jump_if(Value condition) {
    when(apply(Op::Eq, get(ends_turn_), 0), [&] {
      const Value parts = both(in_any_lane(condition), in_any_lane(negate(condition)));
      set(ends_turn_, select(parts, flag_mask(Instruction::begins_block), u32(0)));
    });
    when(condition, [&] {
      set(place_, add(code_, b_));
      fetch();
    });
  }

  // One instruction.

  void instruction() {
    const Value handler = field(offsetof(Instruction, handler), Type::U16);
    const Value out = field(offsetof(Instruction, out), Type::U8);
    const Value immediate = apply(Op::Or, {wide(get(fetched_[2])), apply(Op::Shl, wide(get(fetched_[3])), 32)});
    a_ = read_register(field(offsetof(Instruction, a), Type::U8));
    b_ = add(read_register(field(offsetof(Instruction, b), Type::U8)), immediate);
    operand_numbers_ = get(fetched_[offsetof(Instruction, c) / 4]);
    // The next one is on its way while this one runs.
    set(place_, add(get(place_), u64(sizeof(Instruction))));
    fetch();

    const Value result = variable(b_);
    const Value done = emit(Op::Block);
    std::vector<Value> ways(1 + handlers().size(), handler);
    for (std::size_t number = handlers().size(); number > 0; --number) ways[number] = emit(Op::Block);
    emit(Op::Dispatch, {}, ways);
    for (const Handler& one : handlers()) {
      end();
      if (const Value value = handle(one); value && type(value) != Type::Void) set(result, to_word(value));
      emit(Op::Break, {}, {done});
    }
    end();
    write_register(out, get(result));
  }

  /// Few handlers need `c` or `d`, so each of those reads them for itself.
  Value operand_number(std::size_t offset) {
    return apply(Op::And, apply(Op::Shr, operand_numbers_, 8 * (offset % 4)), UINT8_MAX);
  }
  Value c() { return read_register(operand_number(offsetof(Instruction, c))); }
  Value d() { return read_register(operand_number(offsetof(Instruction, d))); }
  Value as(Type type, Value word) { return from_word(type == Type::Bool ? convert(word, Type::U32) : word, type); }

  Value room_offset() {
    const Value stride = convert(apply(Op::Shr, b_, 32), Type::U32);
    return wide(add(convert(b_, Type::U32), times(thread_, stride)));
  }

  Value handle(const Handler& handler) {
    switch (handler.kind) {
      case Handler::Compute: return compute(handler);
      case Handler::GlobalAccess:
      case Handler::SharedAccess: return access(handler);
      case Handler::Argument: return read(handler.result, own_arguments_, 0, b_);
      case Handler::RoomAddress: return add(own_room_, room_offset());
      case Handler::Reload: return read(Type::U64, own_room_, 0, room_offset());
      case Handler::Spill: write(own_room_, 0, a_, room_offset()); break;
      case Handler::JumpIf: jump_if(as(Type::Bool, a_)); break;
      case Handler::JumpUnless: jump_if(negate(as(Type::Bool, a_))); break;
      case Handler::Exit: emit(Op::Break, {}, {whole_}); break;
    }
    return {};
  }

  Value compute(const Handler& handler) {
    const Op op = handler.op;
    std::vector<Value> in;
    if (info(op).operands > 2) in.push_back(as(op == Op::Select ? Type::Bool : handler.last, c()));
    if (info(op).operands > 1) in.push_back(as(op == Op::Shuffle ? handler.result : handler.last, a_));
    if (info(op).operands > 0) in.push_back(as(handler.last, b_));
    // PTX wants a warp's lanes to come to a block's barrier side by side.
    if (is_barrier(op)) emit(Op::WarpBarrier);
    return emit(op, handler.result, in, op == Op::Fence ? pack(Access{.order = Order::AcqRel}) : handler.detail);
  }

  /// An atomic is relaxed, and the encoder puts fences around one that is not. Any atomic load may be of the mailbox.
  Value access(const Handler& handler) {
    const Type type = handler.last;
    const auto atomic = static_cast<AtomicOp>(handler.detail);
    const bool is_shared = handler.kind == Handler::SharedAccess;
    const Value address = atomic == AtomicOp::Cas ? b_ : add(a_, b_);
    const Value is_unguarded = apply(Op::Eq, operand_number(offsetof(Instruction, c)), zero_register);
    std::vector<Value> in{is_shared ? shared_ : address, is_shared ? address : u64(0),
                          either(is_unguarded, as(Type::Bool, c()))};
    if (handler.op != Op::Read && atomic != AtomicOp::Load) in.push_back(as(type, d()));
    if (atomic == AtomicOp::Cas) in.push_back(as(type, a_));
    const Access how{.alignment = static_cast<std::uint8_t>(type.size()),
                     .atomic = atomic,
                     .sharing = atomic == AtomicOp::Load ? Sharing::WithHost : Sharing::Unknown};
    return emit(handler.op, handler.op == Op::Write || atomic == AtomicOp::Store ? Type() : type, in, pack(how));
  }

  // The parameters, in the order of Parameters::words().
  const Value code_ = parameter(Type::U64, "code");
  const Value arguments_ = parameter(Type::U64, "arguments");
  const Value argument_stride_ = parameter(Type::U64, "argument_stride");
  const Value room_ = parameter(Type::U64, "room");
  const Value room_stride_ = parameter(Type::U64, "room_stride");
  const Value first_register_ = parameter(Type::U64, "first_register");
  const Value register_stride_ = parameter(Type::U64, "register_stride");

  Value shared_, thread_, own_arguments_, own_room_, own_registers_, whole_;
  // Cells.
  Value place_, turns_;
  std::array<Value, sizeof(Instruction) / 4> fetched_;  ///< The instruction at that place.
  Value ends_turn_;  ///< The flag at which the running lanes stop: none while they are all of the warp.
  // Of the instruction that is running.
  Value a_, b_, operand_numbers_;
};

}  // namespace

passes::gpu::ThreadCode interpreter() {
  const StandardFloats floats;
  return {passes::verified(passes::gpu::avoid_driver_faults(InterpreterWriter().run()), "the interpreter"),
          {.threads = limits::lanes, .least_threads = 1}};
}

}  // namespace gyre::bytecode
