#include "bytecode/encode.hpp"

#include <algorithm>

#include "bytecode/homes.hpp"
#include "ir/jumps.hpp"
#include "ir/shared_memory.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::bytecode {
namespace {

using namespace ir;
using Home = Homes::Home;

/// The zero register, one for each operand that is in none, and one of padding.
constexpr std::uint32_t reserved_registers = 1 + 4 + 1, least_registers = reserved_registers + 2, most_registers = 255;
/// With fewer threads than this, a processor mostly waits for the results of its own instructions.
constexpr std::uint32_t wanted_threads = 512;
/// What the driver keeps of a processor's shared memory for each block.
constexpr std::uint32_t block_overhead = 1024;

/// How a block's shared memory is divided.
struct Budget {
  Budget(const passes::gpu::Geometry& geometry, std::uint32_t shared_bytes)
      : threads(geometry.least_threads == 0 ? geometry.threads
                                            : std::clamp(wanted_threads, geometry.least_threads, geometry.threads)),
        holds_arrays(geometry.shared_bytes + threads * least_registers * register_bytes <= shared_bytes) {
    const std::uint32_t arrays = holds_arrays ? geometry.shared_bytes : 0;
    const std::uint32_t blocks = std::max(wanted_threads / std::max(threads, warp_size), 1U);
    const std::uint32_t share = shared_bytes / blocks - block_overhead;
    const std::uint32_t fitting = (share - std::min(share, arrays)) / (threads * register_bytes);
    registers = std::clamp(fitting, least_registers, most_registers);
  }

  std::uint32_t threads;
  bool holds_arrays;  ///< Otherwise the kernel's shared arrays go to the room.
  std::uint32_t registers;
};

Type::Kind bits_of(Type type) { return unsigned_type(type.size()).kind(); }

class Encoder {
 public:
  Encoder(const passes::gpu::ThreadCode& source, std::uint32_t shared_bytes)
      : code_(source.body),
        regions_(code_),
        budget_(source.geometry, shared_bytes),
        homes_(code_, regions_, budget_.registers - reserved_registers, budget_.holds_arrays),
        starts_(code_.size() + 1) {
    made_.geometry = source.geometry;
    made_.geometry.threads = budget_.threads;
    made_.room_bytes = static_cast<std::uint32_t>(round_up(slot_offset(homes_.room_slots), 16));
    made_.instructions.reserve(code_.size());
  }

  Code run() {
    for (at_ = 0; at_ < code_.size(); ++at_) {
      starts_[at_] = count();
      scratch_used_ = 0;
      if (!homes_.is_alias(at_)) instruction();
    }
    starts_.back() = count();
    // The interpreter fetches one ahead.
    for (int copy = 0; copy < 2; ++copy) add({Handler::Exit}, {});
    for (const std::uint32_t jump : jumps_) {
      const std::uint32_t target = starts_[made_.instructions[jump].immediate];
      made_.instructions[jump].immediate = target * sizeof(Instruction);
      for (const std::uint32_t next : {jump + 1, target}) made_.instructions[next].flags |= Instruction::begins_block;
    }
    // An odd number of registers puts those of neighbouring threads in different banks.
    made_.first_register = budget_.holds_arrays ? shared_.bytes : 0;
    made_.register_stride = ((1 + homes_.registers + most_scratch_) | 1) * register_bytes;
    made_.geometry.shared_bytes = made_.first_register + budget_.threads * made_.register_stride;
    return std::move(made_);
  }

 private:
  [[nodiscard]] const Inst& inst() const { return code_.code[at_]; }
  [[nodiscard]] Value input(std::size_t which) const { return code_.operands(at_)[which]; }
  [[nodiscard]] std::uint32_t count() const { return static_cast<std::uint32_t>(made_.instructions.size()); }

  // Operands and results.

  [[nodiscard]] std::uint32_t slot_offset(std::uint32_t slot) const { return slot * budget_.threads * register_bytes; }
  [[nodiscard]] std::uint64_t slot_place(Home home) const {
    return room_place(slot_offset(home.number), register_bytes);
  }

  /// A register that no value has. Each is taken once for one instruction of the source.
  Register scratch() {
    most_scratch_ = std::max(most_scratch_, ++scratch_used_);
    return static_cast<Register>(homes_.registers + scratch_used_);
  }

  [[nodiscard]] std::optional<std::uint64_t> known(Value value) const {
    value = homes_.owner(value);
    if (value.is_constant()) return code_.constant(value).bits;
    return code_.is(value, Op::Shared) && budget_.holds_arrays ? std::optional(shared_.offsets.at(value.id))
                                                               : std::nullopt;
  }

  void load(Register to, Value value) {
    value = homes_.owner(value);
    if (const auto bits = known(value)) return add(sum, {.out = to, .immediate = *bits});
    const Home home = homes_.of(value);
    if (home.kind == Home::InRoom) return add({Handler::Reload}, {.out = to, .immediate = slot_place(home)});
    if (home.kind == Home::InArguments) return load_argument(to, value);
    add(sum, {.out = to, .b = static_cast<Register>(home.number)});
  }

  void load_argument(Register to, Value parameter) {
    add({Handler::Argument, Op::Param, bits_of(code_.type(parameter))}, {.out = to, .immediate = 8ULL * parameter.id});
  }

  Register in_register(Value value) {
    value = homes_.owner(value);
    if (known(value) == 0) return zero_register;
    if (!known(value) && homes_.of(value).kind == Home::InRegister)
      return static_cast<Register>(homes_.of(value).number);
    const Register fetched = scratch();
    load(fetched, value);
    return fetched;
  }

  /// A constant goes into the immediate, which leaves the zero register.
  Register as_addend(Value value, Instruction& instruction) {
    instruction.immediate += known(value).value_or(0);
    return known(value) ? zero_register : in_register(value);
  }

  /// An instruction with no result writes the first scratch register, which it has read by then.
  void add(const Handler& handler, Instruction instruction) {
    instruction.handler = number_of(handler);
    if (instruction.out == zero_register) instruction.out = static_cast<Register>(homes_.registers + 1);
    made_.instructions.push_back(instruction);
  }

  /// Adds the instruction that gives this position's value.
  void define(const Handler& handler, Instruction instruction) {
    const Home home = homes_.of(homes_.owner({at_}));
    if (home.kind == Home::InRegister) instruction.out = static_cast<Register>(home.number);
    add(handler, instruction);
    if (home.kind == Home::InRoom)
      add({Handler::Spill}, {.a = made_.instructions.back().out, .immediate = slot_place(home)});
  }

  void copy(Value to, Value from) {
    const Home home = homes_.of(to);
    if (homes_.owner(from) == to || home.kind == Home::None) return;
    if (home.kind == Home::InRegister) return load(static_cast<Register>(home.number), from);
    add({Handler::Spill}, {.a = in_register(from), .immediate = slot_place(home)});
  }

  // The kinds of instruction.

  void compute() {
    const Op op = inst().op;
    const std::size_t count = inst().operand_count;
    Handler handler{Handler::Compute, op, inst().type.kind()};
    Instruction made;
    if (count > 2) made.c = in_register(input(count - 3));
    if (count > 1) made.a = in_register(input(count - 2));
    if (count > 0) made.b = as_addend(input(count - 1), made);
    if (count > 0) handler.last = op == Op::Select || op == Op::Match ? Type::U64 : code_.type(input(count - 1)).kind();
    if (op == Op::Select) handler.result = Type::U64;
    if (op == Op::Shuffle && inst().type != Type::Bool) handler.result = bits_of(inst().type);
    if (op == Op::Register) handler.detail = static_cast<std::uint8_t>(inst().immediate);
    if (needs_whole_warp(op) || is_barrier(op)) made.flags = Instruction::begins_block | Instruction::needs_warp;
    if ((op == Op::Div || op == Op::Rem) && inst().type.is_unsigned() && std::has_single_bit(made.immediate)) {
      handler.op = op == Op::Div ? Op::Shr : Op::And;
      made.immediate =
          op == Op::Div ? static_cast<std::uint64_t>(std::countr_zero(made.immediate)) : made.immediate - 1;
    }
    define(handler, made);
  }

  void fence() { add({Handler::Compute, Op::Fence}, {}); }

  void access() {
    const Access how = inst().access();
    const AtomicOp atomic = inst().op == Op::Update ? how.atomic : AtomicOp();
    const Type type = accessed_type(code_, at_);
    const bool needs_type =
        inst().op == Op::Update && (atomic == AtomicOp::Add ? type.is_float() : atomic <= AtomicOp::Max);
    const bool is_shared = code_.is(input(0), Op::Shared) && budget_.holds_arrays;

    if (how.order == Order::Release || how.order == Order::AcqRel) fence();
    Instruction made{.immediate = how.displacement};
    made.a = as_addend(input(0), made);
    made.b = as_addend(input(1), made);
    if (atomic == AtomicOp::Cas) {
      scratch_used_ = 0;
      made.out = scratch();
      add(sum, made);
      made = {.b = made.out};
      made.a = in_register(input(4));
    }
    if (known(input(2)) == 0) return define(sum, {});
    if (!known(input(2))) made.c = in_register(input(2));
    if (inst().operand_count > 3) made.d = in_register(input(3));

    define({is_shared ? Handler::SharedAccess : Handler::GlobalAccess, inst().op, Type::Void,
            needs_type ? type.kind() : bits_of(type), static_cast<std::uint8_t>(atomic)},
           made);
    if (how.order == Order::Acquire || how.order == Order::AcqRel) fence();
  }

  void array() {
    const std::uint32_t bytes = inst().storage().bytes;
    if (inst().op == Op::Shared && budget_.holds_arrays) return;
    const bool is_private = inst().op == Op::Private;
    define({Handler::RoomAddress}, {.immediate = room_place(made_.room_bytes, is_private ? bytes : 0)});
    made_.room_bytes += is_private ? bytes * budget_.threads : bytes;
  }

  /// Until all is encoded, a jump's immediate is a position in the source.
  void jump() {
    std::optional<std::uint32_t> target = jump_target(code_, regions_, at_);
    if (!target) return;
    Register condition = zero_register;
    bool if_true = false;
    if (inst().op == Op::If) {
      condition = in_register(input(0));
      if_true = homes_.is_inverted(at_);
      if (is_jump(code_.ops[at_ + 1]) && regions_.end(at_) == at_ + 2) {
        target = jump_target(code_, regions_, ++at_);
        if_true = !if_true;
      }
    }
    jumps_.push_back(count());
    add({if_true ? Handler::JumpIf : Handler::JumpUnless}, {.a = condition, .immediate = target.value_or(0)});
  }

  void instruction() {
    switch (inst().op) {
      // clang-format off
      GYRE_CASES(GYRE_PURE_OPS):
      case Op::Barrier: case Op::GroupAny: case Op::GroupCount: case Op::WarpBarrier: case Op::Ballot: case Op::Shuffle:
      case Op::Match: case Op::Register: return compute();
      case Op::Read: case Op::Write: case Op::Update: return access();
      case Op::Shared: case Op::Private: return array();
      case Op::If: case Op::Else: case Op::Loop: case Op::Block: case Op::End: case Op::Break: case Op::Continue:
        return jump();
      case Op::Param:
        if (const Home home = homes_.of({at_}); home.kind == Home::InRegister)
          load_argument(static_cast<Register>(home.number), {at_});
        return;
      case Op::Var: case Op::Get: return copy({at_}, input(0));
      case Op::Set: return copy(input(0), input(1));
      case Op::Fence: return inst().access().order == Order::Relaxed ? void() : fence();
      case Op::Pointer: case Op::Word: case Op::Peers: case Op::PeerShuffle: case Op::SetCondition: case Op::Dispatch:
      GYRE_CASES(GYRE_OPS_BEFORE_MACHINE): throw_internal(concat('`', info(inst().op).spelling, "` cannot be encoded"));
        // clang-format on
    }
  }

  /// With the zero register for `a`, it also copies.
  static constexpr Handler sum{Handler::Compute, Op::Add, Type::U64, Type::U64};

  const Function& code_;
  const Regions regions_;
  const Budget budget_;
  const Homes homes_;
  Code made_;
  std::vector<std::uint32_t> starts_;  ///< For each position, its first instruction.
  std::vector<std::uint32_t> jumps_;
  const SharedMemory shared_{code_};
  std::uint32_t at_ = 0, scratch_used_ = 0, most_scratch_ = 1;
};

}  // namespace

Code encode(const passes::gpu::ThreadCode& code, std::uint32_t shared_bytes) {
  return Encoder(code, shared_bytes).run();
}

}  // namespace gyre::bytecode
