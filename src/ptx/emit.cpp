#include "ptx/emit.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ir/shared_memory.hpp"
#include "ptx/arithmetic.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"

namespace gyre::ptx {
namespace {

using namespace ir;

constexpr std::string_view whole_warp = "-1";

class KernelEmitter {
 public:
  KernelEmitter(const Function& code, int target)
      : code_(code), regions_(code), uses_(count_uses(code)), out_(target), values_(code.size()) {}

  void append_to(std::string& text, std::string_view name, const Kernel& kernel) {
    constexpr std::size_t usual_line = 40;
    out_.text.reserve(usual_line * code_.size());
    for (at_ = 0; at_ < code_.size(); ++at_) values_[at_] = instruction();
    append(text, "\n.visible .entry ", name, '(', join(parameters_), ")\n");
    // Only a larger block can run out of registers, and the bound costs the driver's compiler time.
    constexpr std::uint32_t always_fits = 256;
    if (kernel.threads > always_fits) append(text, ".maxntid ", kernel.threads, ", 1, 1\n");
    // Otherwise that compiler spills registers, to make room for a second block that never comes.
    if (kernel.threads > always_fits && kernel.is_alone) text += ".minnctapersm 1\n";
    text += "{\n";
    if (private_bytes_ != 0) append(text, "\t.local .align 16 .b8 own[", private_bytes_, "];\n");
    out_.text.append("\tret;\n}\n");
    append(text, out_.declarations(), out_.text.view());
  }

 private:
  [[nodiscard]] const Inst& inst() const { return code_.code[at_]; }
  [[nodiscard]] Value input(std::size_t which) const { return code_.operands(at_)[which]; }
  Operand operand(std::size_t which) {
    const Value value = input(which);
    return value.is_constant() ? out_.constant(code_.type(value), code_.constant(value).bits) : values_[value.id];
  }
  Operand in_register(std::size_t which) {
    const Type type = code_.type(input(which));
    return input(which).is_constant() ? out_.make(type, concat("mov", bits(type)), operand(which)) : operand(which);
  }
  Operand pure(Op op, Type result, Type from, const Operand& value) {
    return emit_pure(out_, {op, result, from, {&value, 1}, {}});
  }
  void label(char kind, std::uint32_t region) { out_.text.append(kind, region, ":\n"); }

  Operand parameter() {
    const Type type = stored_type(inst().type);
    parameters_.push_back(concat(".param ", stored(type), " a", at_));
    if (uses_[at_] == 0) return "";
    return pure(Op::Convert, inst().type, type, out_.make(type, "ld.param" + stored(type), concat("[a", at_, ']')));
  }

  // Memory.

  struct Address {
    std::string guard;  ///< "@%p1 ", or empty.
    std::string_view space;
    std::string operand;
  };

  Address address() {
    const bool is_shared = code_.is(input(0), Op::Shared);
    Operand base = in_register(0);
    if (!code_.equals(input(1), 0)) base = out_.make(Type::U64, "add.s64", base, operand(1));
    if (is_shared) base = out_.make(Type::U32, "cvt.u32.u64", base);
    const std::uint32_t displacement = inst().access().displacement;
    return {code_.equals(input(2), 1) ? "" : concat('@', operand(2), ' '),
            is_shared                         ? ".shared"
            : code_.is(input(0), Op::Private) ? ".local"
                                              : ".global",
            displacement == 0 ? concat('[', base, ']') : concat('[', base, '+', displacement, ']')};
  }

  /// A register for what an access gives: 0 if its guard skips it.
  Operand destination(Type type, const Address& where) {
    return where.guard.empty() ? out_.fresh(type) : out_.make(type, concat("mov", bits(type)), 0);
  }

  static std::string vector_suffix(std::size_t count) { return count == 1 ? "" : concat(".v", count); }
  static std::string vector(const std::vector<Operand>& words) {
    return words.size() == 1 ? listed(words) : concat('{', listed(words), '}');
  }

  Operand read() {
    const Address where = address();
    const Type word = inst().type.is_scalar() ? inst().type : inst().type.element();
    std::vector<Operand>& words = words_[at_];
    for (std::size_t i = 0; i < inst().type.scalar_count(); ++i) words.push_back(destination(word, where));
    out_.op(concat(where.guard, "ld", where.space, inst().access().sharing == Sharing::Unchanging ? ".nc" : "",
                   vector_suffix(words.size()), stored(word)),
            vector(words), where.operand);
    return words[0];
  }

  void write() {
    const Address where = address();
    std::vector<Operand> words;
    for (std::size_t i = 3; i < inst().operand_count; ++i) words.push_back(in_register(i));
    out_.op(concat(where.guard, "st", where.space, vector_suffix(words.size()), stored(code_.type(input(3)))),
            where.operand, vector(words));
  }

  Operand update() {
    const Address where = address();
    const Access access = inst().access();
    const Type type = access.atomic == AtomicOp::Store ? code_.type(input(3)) : inst().type;
    const std::string ordering = concat('.', order_names[static_cast<std::size_t>(access.order)],
                                        where.space == ".shared"              ? ".cta"
                                        : access.sharing == Sharing::WithHost ? ".sys"
                                                                              : ".gpu",
                                        where.space);
    if (access.atomic == AtomicOp::Store) {
      out_.op(concat(where.guard, "st", ordering, bits(type)), where.operand, in_register(3));
      return "";
    }
    const bool is_arithmetic = access.atomic <= AtomicOp::Max;
    const std::string_view suffix = !is_arithmetic                                        ? bits(type)
                                    : access.atomic == AtomicOp::Add && type == Type::I64 ? ".u64"
                                                                                          : arithmetic(type);
    const std::string_view name =
        access.atomic == AtomicOp::Exchange ? "exch" : atomic_names[static_cast<std::size_t>(access.atomic)];
    std::string in = where.operand;
    for (std::size_t i = 3; i < inst().operand_count; ++i) append(in, ", ", operand(i));
    const bool acquires = access.order == Order::Acquire || access.order == Order::AcqRel;
    if (uses_[at_] == 0 && access.atomic <= AtomicOp::Xor && !acquires) {
      out_.op(concat(where.guard, "red", ordering, '.', name, suffix), in);
      return "";
    }
    Operand old = destination(type, where);
    out_.op(
        concat(where.guard,
               access.atomic == AtomicOp::Load ? concat("ld", ordering) : concat("atom", ordering, '.', name), suffix),
        old, in);
    return old;
  }

  Operand address_in(std::string_view variable, std::uint32_t offset) {
    const Operand base = out_.make(Type::U64, "mov.u64", variable);
    return offset == 0 ? base : out_.make(Type::U64, "add.s64", base, offset);
  }

  // Lanes.

  /// The type whose registers a warp instruction can move `type` in.
  static Type carrier(Type type) { return type.size() == 8 ? Type::U64 : Type::U32; }

  Operand to_carrier(std::size_t which) {
    const Type type = code_.type(input(which));
    if (type == Type::Bool) return pure(Op::Convert, Type::U32, type, operand(which));
    return type.is_float() && type.size() == 2 ? pure(Op::Bitcast, Type::U16, type, operand(which))
                                               : in_register(which);
  }

  Operand shuffle() {
    const Type type = inst().type;
    const Operand lanes = inst().op == Op::PeerShuffle ? operand(2) : Operand(whole_warp);
    const auto move = [&](const Operand& word) {
      return out_.make(Type::U32, "shfl.sync.idx.b32", word, operand(1), warp_size - 1, lanes);
    };
    const Operand value = to_carrier(0);
    if (type.size() == 8) {
      const std::vector<Operand> halves{out_.fresh(Type::U32), out_.fresh(Type::U32)};
      out_.op("mov.b64", vector(halves), value);
      return out_.make(type, "mov.b64", vector({move(halves[0]), move(halves[1])}));
    }
    // A lane that has left gives any bits at all, so a narrow value is brought back into its range.
    if (!type.is_float()) return pure(Op::Convert, type, Type::U32, move(value));
    return type.size() == 2 ? pure(Op::Bitcast, type, Type::U16, move(value)) : move(value);
  }

  Operand peers() {
    const Operand here = out_.make(Type::U32, "activemask.b32");
    return inst().operand_count == 0 ? here : out_.make(Type::U32, "match.any.sync.b64", in_register(0), here);
  }

  // Control. A region's labels are S for its start, M for its Else and E for its end.

  void branch_unless(const Operand& condition) {
    const std::uint32_t middle = regions_.middle(at_);

    if (middle == at_ + 2 && middle == regions_.end(at_) && is_jump(code_.code[at_ + 1].op)) {
      ++at_;
      return jump(concat('@', condition, " bra"));
    }
    out_.op(concat("@!", condition, " bra"), concat(middle == regions_.end(at_) ? 'E' : 'M', at_));
  }

  void jump(std::string_view branch) { out_.op(branch, concat(inst().op == Op::Break ? 'E' : 'S', input(0).id)); }

  void dispatch() {
    out_.text.append('T', at_, ": .branchtargets E", input(1).id);
    for (const Value block : code_.operands(at_).subspan(2)) out_.text.append(", E", block.id);
    out_.text.append(";\n");
    out_.op("brx.idx", in_register(0), concat('T', at_));
  }

  void end_region() {
    const std::uint32_t region = regions_.parent(at_);
    const bool is_else = inst().op == Op::Else;
    if (is_else || code_.ops[region] == Op::Loop) out_.op("bra", concat(is_else ? 'E' : 'S', region));
    label(is_else ? 'M' : 'E', region);
  }

  void begin_loop() {
    label('S', at_);
    const LoopHint::Kind kind = inst().loop().kind;
    if (kind >= LoopHint::Rolled && kind != LoopHint::Waits) out_.op(".pragma", "\"nounroll\"");
  }

  /// An i32 index times an element's size. ptxas finds the one instruction for that by itself only if it is unsigned.
  [[nodiscard]] bool is_widening_product() const {
    return inst().op == Op::Mul && inst().type == Type::U64 && code_.is(input(0), Op::Convert) &&
           input(1).is_constant() && code_.type(code_.operand(input(0), 0)) == Type::I32 &&
           code_.constant(input(1)).bits <= INT32_MAX;
  }

  Operand arithmetic_op() {
    const Inst& self = inst();
    if (is_widening_product())
      return out_.make(self.type, "mul.wide.s32", values_[code_.operand(input(0), 0).id],
                       code_.constant(input(1)).bits);
    std::array<Operand, 3> in;
    for (std::size_t i = 0; i < self.operand_count; ++i) in[i] = operand(i);
    const Value last = input(self.operand_count - 1);
    const auto known = last.is_constant() ? std::optional(code_.constant(last).bits) : std::nullopt;
    return emit_pure(out_, {self.op, self.type, code_.type(last), std::span(in).first(self.operand_count), known});
  }

  void set_condition() {
    const Operand handle = in_register(0);
    const Operand value = in_register(1);
    out_.text.append("\t{\n\t.param .b64 handle;\n\t.param .b32 value;\n");
    out_.op("st.param.b64", "[handle]", handle);
    out_.op("st.param.b32", "[value]", value);
    out_.text.append("\tcall.uni cudaGraphSetConditional, (handle, value);\n\t}\n");
  }

  Operand instruction() {
    const Inst& self = inst();
    static constexpr std::array<std::string_view, 7> specials{"%tid.x",   "%ntid.x", "%ctaid.x",    "%nctaid.x",
                                                              "%ctaid.y", "%clock",  "%globaltimer"};
    switch (self.op) {
      GYRE_CASES(GYRE_PURE_OPS): return arithmetic_op();
      case Op::Param: return parameter();
      case Op::Var:
      case Op::Get: return out_.make(self.type, concat("mov", bits(self.type)), operand(0));
      case Op::Set: out_.move(code_.type(input(0)), operand(0), operand(1)); break;
      case Op::Pointer: return in_register(0);
      case Op::Shared: return address_in("tile", shared_.offsets.at(at_));
      case Op::Private: return address_in("own", std::exchange(private_bytes_, private_bytes_ + self.storage().bytes));
      case Op::Read: return read();
      case Op::Word: return words_[input(0).id][self.immediate];
      case Op::Write: write(); break;
      case Op::Update: return update();
      case Op::Register: return out_.make(self.type, concat("mov", arithmetic(self.type)), specials[self.immediate]);
      case Op::Fence:
        if (self.access().order != Order::Relaxed) out_.op("fence.acq_rel.gpu");
        break;
      // Every thread of the block must run these, which `record_faults` sees to. The forms that do not need that,
      // `barrier.sync` and `barrier.red`, make ptxas 13.0 run out of predicates and refuse some kernels.
      case Op::Barrier: out_.op("bar.sync", 0); break;
      case Op::GroupAny: return out_.make(Type::Bool, "bar.red.or.pred", 0, operand(0));
      case Op::WarpBarrier: out_.op("bar.warp.sync", whole_warp); break;
      case Op::Ballot: return out_.make(Type::U32, "vote.sync.ballot.b32", operand(0), whole_warp);
      case Op::Match:
        return out_.make(Type::U32, concat("match.any.sync", bits(carrier(code_.type(input(0))))), to_carrier(0),
                         whole_warp);
      case Op::GroupCount: return out_.make(Type::U32, "bar.red.popc.u32", 0, operand(0));
      case Op::Peers: return peers();
      case Op::Shuffle:
      case Op::PeerShuffle: return shuffle();
      case Op::SetCondition: set_condition(); break;
      case Op::If: branch_unless(operand(0)); break;
      case Op::Loop: begin_loop(); break;
      case Op::Block: break;
      case Op::Else:
      case Op::End: end_region(); break;
      case Op::Break:
      case Op::Continue: jump("bra"); break;
      case Op::Dispatch: dispatch(); break;
      GYRE_CASES(GYRE_OPS_BEFORE_MACHINE): throw_internal(concat("`", info(self.op).spelling, "` was not lowered"));
    }
    return "";
  }

  const Function& code_;
  Regions regions_;
  SharedMemory shared_{code_};
  std::vector<std::uint32_t> uses_;
  Assembler out_;
  std::vector<Operand> values_;
  std::unordered_map<std::uint32_t, std::vector<Operand>> words_;
  std::vector<std::string> parameters_;
  std::uint32_t at_ = 0, private_bytes_ = 0;
};

}  // namespace

int target_for(int sm) {
  // Plain targets run on every later chip, and PTX 8.0, which every driver from CUDA 12.0 reads, ends at sm_90.
  for (const int target : {90, 80, 75, oldest_target}) {
    if (sm >= target) return target;
  }
  throw Error(ErrorKind::Argument, concat("sm_", sm, " is older than sm_70"), "Gyre needs a Volta GPU or a later one");
}

std::string kernel_name(std::size_t number) { return concat("gyre_", number); }

std::string emit(std::span<const Kernel> kernels, int target) {
  const auto uses = [&](Op op) {
    return std::ranges::any_of(kernels, [op](const Kernel& kernel) { return kernel.code->has(op); });
  };
  // WHILE nodes came with CUDA 12.4, whose driver supplies the function when it loads the text.
  const bool sets_condition = uses(Op::SetCondition);
  std::string text =
      concat(".version ", sets_condition ? "8.4" : "8.0", "\n.target sm_", target, "\n.address_size 64\n");
  if (sets_condition) text += ".extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);\n";
  if (uses(Op::Shared)) text += ".extern .shared .align 16 .b8 tile[];\n";
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    KernelEmitter(*kernels[i].code, target).append_to(text, kernel_name(i), kernels[i]);
  }
  return text;
}

}  // namespace gyre::ptx
