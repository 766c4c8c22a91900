#include "simulator/code.hpp"

#include <cstring>
#include <map>
#include <utility>

#include "ir/jumps.hpp"
#include "ir/shared_memory.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace gyre::test::simulator {
namespace {

using namespace ir;

class Decoder {
 public:
  explicit Decoder(Code& code)
      : code_(code), body_(code.source->body), regions_(body_), registers_(body_.size()), arrays_(body_.size()) {}

  void run() {
    std::vector<std::uint32_t> first_instruction;
    for (at_ = 0; at_ < body_.size(); ++at_) {
      first_instruction.push_back(static_cast<std::uint32_t>(code_.instructions.size()));
      decode();
    }
    first_instruction.push_back(static_cast<std::uint32_t>(code_.instructions.size()));
    code_.instructions.emplace_back();
    // Until here, a target has been a position in the thread code.
    for (Instruction& instruction : code_.instructions) instruction.target = first_instruction[instruction.target];
  }

 private:
  [[nodiscard]] const Inst& inst() const { return body_.code[at_]; }
  [[nodiscard]] Value input(std::size_t which) const { return body_.operands(at_)[which]; }

  Register new_constant(std::size_t bytes) {
    const std::size_t offset = code_.constants.size();
    code_.constants.resize(offset + bytes * warp_size);
    return {static_cast<std::uint32_t>(offset), static_cast<std::uint8_t>(bytes), true};
  }

  Register constant(std::size_t bytes, std::uint64_t bits) {
    const auto [known, is_new] = constants_.try_emplace({bytes, bits});
    if (is_new) {
      known->second = new_constant(bytes);
      broadcast(&code_.constants[known->second.offset], bytes, bits);
    }
    return known->second;
  }

  Register operand(std::size_t which) {
    const Value value = input(which);
    return value.is_constant() ? constant(body_.type(value).size(), body_.constant(value).bits) : registers_[value.id];
  }

  /// An instruction with the op's operands, and a new register for its value if it has one.
  Instruction& add(Action action) {
    Instruction made{.action = action, .gives_bool = inst().type == Type::Bool, .position = at_};
    for (std::size_t which = 0; which < inst().operand_count; ++which) made.in.at(made.inputs++) = operand(which);
    if (const Type type = inst().type; type != Type::Void) {
      const std::size_t word = (type.is_scalar() ? type : type.element()).size();
      made.out = registers_[at_] = {code_.register_bytes, static_cast<std::uint8_t>(word)};
      code_.register_bytes += static_cast<std::uint32_t>(type.size() * warp_size);
    }
    return code_.instructions.emplace_back(made);
  }

  /// Becomes a table of jumps, and the instruction that goes into it.
  void dispatch() {
    code_.instructions.push_back({.action = Action::Dispatch, .in = {operand(0)}, .position = at_});
    for (const Value block : body_.operands(at_).subspan(1))
      code_.instructions.push_back({.action = Action::Jump, .target = after(regions_, block), .position = at_});
  }

  /// As in PTX, an array's address is its offset in the block's or the thread's memory.
  void place_array(std::uint32_t offset) {
    arrays_[at_] = offset;
    registers_[at_] = constant(8, arrays_[at_]);
  }

  Instruction& access(Action action, std::size_t words) {
    Instruction& made = add(action);
    made.access = inst().access();
    made.words = static_cast<std::uint8_t>(words);
    const Value root = input(0);
    made.space = body_.is(root, Op::Shared)    ? Space::Shared
                 : body_.is(root, Op::Private) ? Space::Private
                                               : Space::Global;
    if (made.space != Space::Global) {
      made.array_begin = arrays_[root.id];
      const std::uint32_t bytes = body_[root].storage().bytes;
      made.array_end = bytes == Storage::all_of_launch ? UINT32_MAX : made.array_begin + bytes;
    }
    return made;
  }

  void decode() {
    const Inst& self = inst();
    switch (self.op) {
      GYRE_CASES(GYRE_PURE_OPS):
        add(Action::Compute).evaluate = evaluator(self.op, body_.type(input(self.operand_count - 1)), self.type);
        break;
      case Op::Param: code_.parameters.push_back(registers_[at_] = new_constant(self.type.size())); break;
      case Op::Var:
      case Op::Get: add(Action::Copy); break;
      case Op::Set:
        code_.instructions.push_back({.action = Action::Copy, .out = operand(0), .in = {operand(1)}, .position = at_});
        break;
      case Op::Register: add(Action::Special).special = static_cast<Special>(self.immediate); break;

      case Op::If:
      case Op::Else:
      case Op::End:
      case Op::Break:
      case Op::Continue:
      case Op::Loop:
      case Op::Block:
        if (const auto target = jump_target(body_, regions_, at_))
          add(self.op == Op::If ? Action::JumpUnless : Action::Jump).target = *target;
        break;
      case Op::Dispatch: dispatch(); break;
      case Op::Fence: break;  // Every write is seen by all threads at once, so a fence has nothing to do.

      case Op::Pointer: registers_[at_] = operand(0); break;
      case Op::Shared:
        place_array(shared_.offsets.at(at_));
        code_.shared_bytes = shared_.bytes;
        break;
      case Op::Private:
        place_array(std::exchange(code_.private_bytes, code_.private_bytes + self.storage().bytes));
        break;
      case Op::Read:
        access(Action::Read, self.type.scalar_count());
        code_.reads_unchanging = code_.reads_unchanging || self.access().sharing == Sharing::Unchanging;
        break;
      case Op::Word:
        registers_[at_] = operand(0);
        registers_[at_].offset += static_cast<std::uint32_t>(self.immediate * self.type.size() * warp_size);
        break;
      case Op::Write: access(Action::Write, self.operand_count - 3); break;
      case Op::Update: {
        const auto op = find_combiner(atomic_names[static_cast<std::size_t>(self.access().atomic)]);
        access(Action::Update, 1).evaluate = op ? evaluator(*op, self.type, self.type) : nullptr;
        break;
      }

      case Op::Barrier:
      case Op::GroupAny:
      case Op::GroupCount: add(Action::Barrier); break;
      case Op::WarpBarrier: add(Action::WarpBarrier); break;
      case Op::Ballot: add(Action::Ballot); break;
      case Op::Match: add(Action::Match); break;
      case Op::Shuffle:
      case Op::PeerShuffle: add(Action::Shuffle); break;
      case Op::Peers: add(Action::Peers); break;
      case Op::SetCondition: add(Action::SetCondition); break;
      GYRE_CASES(GYRE_OPS_BEFORE_MACHINE): throw_internal(concat("`", info(self.op).spelling, "` was not lowered"));
    }
  }

  Code& code_;
  const Function& body_;
  Regions regions_;
  std::vector<Register> registers_;
  const SharedMemory shared_{body_};
  std::vector<std::uint32_t> arrays_;  ///< The address of each Shared and Private.
  std::map<std::pair<std::size_t, std::uint64_t>, Register> constants_;
  std::uint32_t at_ = 0;
};

}  // namespace

Code::Code(std::shared_ptr<const passes::gpu::ThreadCode> lowered) : source(std::move(lowered)) {
  Decoder(*this).run();
  private_bytes = static_cast<std::uint32_t>(round_up(private_bytes, 16));
}

std::string Code::describe(const Instruction& instruction) const {
  const Inst& inst = source->body.code[instruction.position];
  std::string text = concat('`', info(inst.op).spelling, "` (op ", instruction.position, " of the thread code");
  if (const auto place = inst.where.resolve()) append(text, ", from ", place->file, ':', place->line);
  return text + ')';
}

void broadcast(std::byte* lanes, std::size_t bytes, std::uint64_t bits) {
  for (unsigned lane = 0; lane < warp_size; ++lane) std::memcpy(lanes + lane * bytes, &bits, bytes);
}

}  // namespace gyre::test::simulator
