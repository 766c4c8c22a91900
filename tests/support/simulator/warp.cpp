#include "simulator/warp.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstring>

#include "support/text.hpp"

namespace gyre::test::simulator {
namespace {

using ir::AtomicOp;
using ir::warp_size;

constexpr std::uint32_t nowhere = ~0U;

void for_each_lane(Lanes lanes, const auto& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

/// Calls `visit` with a zero of the unsigned type that has so many bytes.
auto with_word(unsigned bytes, const auto& visit) {
  switch (bytes) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

template <class Word>
Word load(const std::byte* words, std::size_t which) {
  Word word;
  std::memcpy(&word, words + which * sizeof word, sizeof word);
  return word;
}

template <class Word>
void store(std::byte* words, std::size_t which, Word word) {
  std::memcpy(words + which * sizeof word, &word, sizeof word);
}

/// Atomic, since the host may touch mapped memory while a kernel runs.
template <class Word>
std::atomic_ref<Word> cell(std::byte* address) {
  return std::atomic_ref<Word>(*reinterpret_cast<Word*>(address));
}

}  // namespace

Warp::Warp(LaunchState& launch, BlockState& block, unsigned first_thread, std::byte* registers,
           std::byte* private_memory)
    : launch_(launch),
      block_(block),
      first_thread_(first_thread),
      registers_(registers),
      private_memory_(private_memory) {}

// Which lanes run next.

void Warp::start() {
  live_ = ~Lanes{0} >> (warp_size - std::min(warp_size, launch_.shape.threads - first_thread_));
  strands_.assign(1, {0, live_});
}

bool Warp::can_run() const { return !std::ranges::all_of(strands_, &Strand::is_waiting); }

Warp::Strand Warp::take(std::size_t which) {
  const Strand strand = strands_[which];
  strands_.erase(strands_.begin() + static_cast<std::ptrdiff_t>(which));
  return strand;
}

void Warp::put_back(Strand strand) {
  if (strand.lanes == 0) return;
  const auto next = std::ranges::find_if(strands_, [&](const Strand& other) { return other.at >= strand.at; });
  if (next != strands_.end() && next->at == strand.at) {
    *next = {strand.at, next->lanes | strand.lanes, false};  // Those that were waiting may now be complete.
  } else {
    strands_.insert(next, strand);
  }
}

bool Warp::take_turn() {
  Random& random = launch_.random;
  const std::uint32_t steps = steps_left_ = 1 + random.below(8U << random.below(10));
  has_polled_ = false;
  if (random.below(8) == 0) {
    // Some lanes go ahead and wait for nobody. This also frees those that a spinning lane would hold up for ever.
    std::size_t which = random.below(strands_.size());
    while (strands_[which].is_waiting) which = (which + 1) % strands_.size();
    const Strand strand = take(which);
    const Lanes behind = strand.lanes & random.bits();
    put_back({strand.at, behind});
    if (behind != strand.lanes) run({strand.at, strand.lanes & ~behind}, nowhere);
  } else {
    // The lanes that are furthest behind catch up with the next, so that those that a branch has parted meet again.
    for (std::size_t first = 0; first < strands_.size() && steps_left_ > 0 && !has_polled_;) {
      if (strands_[first].is_waiting) {
        ++first;
        continue;
      }
      const Strand strand = take(first);
      run(strand, first < strands_.size() ? strands_[first].at : nowhere);
      first = 0;
    }
  }
  block_.cycles += steps - steps_left_;
  return !has_polled_;
}

/// Adds to `strand` the other lanes at its barrier or warp operation. Gives those that have all that they wait for.
Lanes Warp::gather(Strand& strand) {
  const auto others = std::ranges::find(strands_, strand.at, &Strand::at);
  if (others != strands_.end()) strand.lanes |= take(static_cast<std::size_t>(others - strands_.begin())).lanes;
  const Instruction& op = launch_.code.instructions[strand.at];
  if (op.action == Action::Barrier) return 0;  // The block lets them pass.
  const Lanes missing = live_ & ~strand.lanes;
  if (op.inputs < 3) return missing == 0 ? strand.lanes : 0;
  Lanes complete = 0;
  for_each_lane(strand.lanes, [&](unsigned lane) {
    const std::uint64_t peers = get(op.in[2], lane);
    if ((peers >> lane & 1) == 0) fail(op, lane, "is not among its own peers");
    if ((peers & missing) == 0) complete |= 1U << lane;
  });
  return complete;
}

/// Runs lanes until they part, wait, exit or reach `until`, or the turn is over.
void Warp::run(Strand strand, std::uint32_t until) {
  const Instruction* const code = launch_.code.instructions.data();
  while (strand.at < until && steps_left_ > 0) {
    --steps_left_;
    const Instruction& op = code[strand.at];
    std::uint32_t next = strand.at + 1;
    switch (op.action) {
      case Action::Compute:
        // Other lanes need no mask. One that still has a use for this value has the operands that it was made from.
        op.evaluate(lanes_of(op.out), lanes_of(op.in[0]), lanes_of(op.in[1]), lanes_of(op.in[2]),
                    std::bit_width(strand.lanes));
        break;
      case Action::Copy: copy(op, strand.lanes); break;
      case Action::Special: read_special(op, strand.lanes); break;
      case Action::Jump: next = op.target; break;
      case Action::Dispatch: {
        const auto first = static_cast<unsigned>(std::countr_zero(strand.lanes));
        const Lanes alike = strand.lanes & where_equal(op.in[0], first);
        if (alike != strand.lanes) until = strand.at;
        put_back({strand.at, strand.lanes & ~alike});
        strand.lanes = alike;
        next += static_cast<std::uint32_t>(get(op.in[0], first));
        break;
      }
      case Action::JumpUnless: {
        const Lanes jumping = strand.lanes & ~where_true(op.in[0]);
        if (jumping == strand.lanes) {
          next = op.target;
        } else if (jumping != 0) {
          put_back({op.target, jumping});
          strand.lanes &= ~jumping;
          until = std::min(until, op.target);
        }
        break;
      }
      case Action::Read: read(op, strand.lanes); break;
      case Action::Write: write(op, strand.lanes); break;
      case Action::Update:
        update(op, strand.lanes);
        if (op.access.atomic != AtomicOp::Load) break;
        has_polled_ = true;
        return put_back({next, strand.lanes});
      case Action::Barrier:
      case Action::WarpBarrier:
      case Action::Ballot:
      case Action::Match:
      case Action::Shuffle: {
        const Lanes complete = gather(strand);
        put_back({strand.at, strand.lanes & ~complete, true});
        if (complete == 0) return;
        exchange(op, strand.lanes = complete);
        break;
      }
      case Action::Peers: exchange(op, strand.lanes); break;
      case Action::SetCondition:
        for_each_lane(strand.lanes, [&](unsigned lane) {
          launch_.conditions[get(op.in[0], lane)] = static_cast<std::uint32_t>(get(op.in[1], lane));
        });
        break;
      case Action::Exit:
        live_ &= ~strand.lanes;
        for (Strand& other : strands_) other.is_waiting = false;  // They may have been waiting for these.
        return;
    }
    strand.at = next;
  }
  put_back(strand);
}

unsigned Warp::count_votes() const {
  if (strands_.empty()) return 0;
  const Instruction& op = launch_.code.instructions[strands_[0].at];
  return op.inputs == 0 ? 0 : std::popcount(where_true(op.in[0]) & live_);
}

void Warp::pass_barrier(unsigned votes_in_block) {
  if (strands_.empty()) return;
  const Instruction& op = launch_.code.instructions[strands_[0].at];
  if (op.inputs != 0) {
    const unsigned result = op.gives_bool ? std::min(votes_in_block, 1U) : votes_in_block;
    for_each_lane(live_, [&](unsigned lane) { set(op.out, lane, result); });
  }
  strands_[0] = {strands_[0].at + 1, live_};
}

// Registers.

std::byte* Warp::lanes_of(Register which) const {
  return (which.is_constant ? launch_.constants.data() : registers_) + which.offset;
}

std::uint64_t Warp::get(Register which, unsigned lane) const {
  return with_word(which.bytes, [&]<class Word>(Word) -> std::uint64_t { return load<Word>(lanes_of(which), lane); });
}

void Warp::set(Register which, unsigned lane, std::uint64_t bits) const {
  with_word(which.bytes, [&]<class Word>(Word) { store(lanes_of(which), lane, static_cast<Word>(bits)); });
}

Lanes Warp::where_true(Register which) const {
  // The product collects the lowest bits of eight bytes in its highest byte.
  Lanes lanes = 0;
  for (unsigned part = 0; part < warp_size / 8; ++part) {
    const std::uint64_t lowest_bits = load<std::uint64_t>(lanes_of(which), part) & 0x0101010101010101;
    lanes |= static_cast<Lanes>(lowest_bits * 0x0102040810204080 >> 56) << 8 * part;
  }
  return lanes;
}

/// The lanes whose value has the same bits as that of `lane`.
Lanes Warp::where_equal(Register which, unsigned lane) const {
  return with_word(which.bytes, [&]<class Word>(Word) {
    const std::byte* const values = lanes_of(which);
    Lanes equal = 0;
    for (unsigned other = 0; other < warp_size; ++other)
      equal |= Lanes{load<Word>(values, other) == load<Word>(values, lane)} << other;
    return equal;
  });
}

void Warp::copy(const Instruction& op, Lanes lanes) const {
  std::byte* const to = lanes_of(op.out);
  const std::byte* const from = lanes_of(op.in[0]);
  with_word(op.out.bytes, [&]<class Word>(Word) {
    if (lanes == live_) {
      std::memcpy(to, from, warp_size * sizeof(Word));
    } else {
      for_each_lane(lanes, [&](unsigned lane) { store(to, lane, load<Word>(from, lane)); });
    }
  });
}

void Warp::read_special(const Instruction& op, Lanes lanes) const {
  std::uint64_t value = 0;
  switch (op.special) {
    case ir::Special::Thread: value = first_thread_; break;
    case ir::Special::Threads: value = launch_.shape.threads; break;
    case ir::Special::Block: value = block_.number; break;
    case ir::Special::Blocks: value = launch_.shape.blocks; break;
    case ir::Special::Item: value = block_.item; break;
    case ir::Special::Cycles: value = block_.cycles; break;
    case ir::Special::Nanoseconds:
      value = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
      break;
  }
  const unsigned step = op.special == ir::Special::Thread ? 1 : 0;
  std::byte* const out = lanes_of(op.out);
  with_word(op.out.bytes, [&]<class Word>(Word) {
    for_each_lane(lanes, [&](unsigned lane) { store(out, lane, static_cast<Word>(value + step * lane)); });
  });
}

/// A warp operation among `lanes`, which have all arrived.
void Warp::exchange(const Instruction& op, Lanes lanes) const {
  std::byte* const out = lanes_of(op.out);
  if (op.action == Action::Shuffle) {
    with_word(op.out.bytes, [&]<class Word>(Word) {
      for_each_lane(lanes, [&](unsigned lane) {
        const auto from = static_cast<unsigned>(get(op.in[1], lane) % warp_size);
        const std::uint64_t peers = op.inputs == 3 ? lanes & get(op.in[2], lane) : lanes;
        if ((peers >> from & 1) != 0) return store(out, lane, load<Word>(lanes_of(op.in[0]), from));
        const std::uint64_t garbage = launch_.random.bits() * std::uint64_t{0x100000001};
        store(out, lane, static_cast<Word>(op.gives_bool ? garbage & 1 : garbage));
      });
    });
  } else if (op.action == Action::Ballot || (op.action == Action::Peers && op.inputs == 0)) {
    const Lanes result = op.inputs == 0 ? lanes : lanes & where_true(op.in[0]);
    for_each_lane(lanes, [&](unsigned lane) { store(out, lane, result); });
  } else if (op.action != Action::WarpBarrier) {
    while (lanes != 0) {
      const Lanes equal = lanes & where_equal(op.in[0], std::countr_zero(lanes));
      for_each_lane(equal, [&](unsigned lane) { store(out, lane, equal); });
      lanes &= ~equal;
    }
  }
}

// Memory.

/// Checks the access of each lane whose guard is true, and then calls visit(lane, its bytes).
template <class Word>
void Warp::for_each_address(const Instruction& op, Lanes lanes, bool writes, const auto& visit) const {
  const unsigned bytes = op.words * sizeof(Word);
  const bool is_noted = launch_.code.reads_unchanging && (writes || op.access.sharing == ir::Sharing::Unchanging);
  const std::byte* const roots = lanes_of(op.in[0]);
  const std::byte* const offsets = lanes_of(op.in[1]);
  // Any lane may be the first to reach a cell.
  const unsigned first = writes ? launch_.random.below(warp_size) : 0;
  Allocation* allocation = nullptr;
  for_each_lane(std::rotr(lanes, static_cast<int>(first)), [&](unsigned rank) {
    const unsigned lane = (first + rank) % warp_size;
    const std::uint64_t address =
        load<std::uint64_t>(roots, lane) + load<std::uint64_t>(offsets, lane) + op.access.displacement;
    const auto refuse = [&](std::string_view why) {
      fail(op, lane, concat(writes ? "writes " : "reads ", counted(bytes, "byte"), " at address ", address, ", ", why));
    };
    if ((address & (bytes - 1)) != 0) refuse("which is misaligned");
    if (op.space != Space::Global) {
      const std::uint32_t end =
          op.space == Space::Shared ? std::min(op.array_end, launch_.shape.shared_bytes) : op.array_end;
      if (!Extent{op.array_begin, end}.holds(address, bytes)) refuse("outside its shared or private array");
      std::byte* const base = op.space == Space::Shared
                                  ? block_.shared_memory
                                  : private_memory_ + std::size_t{lane} * launch_.code.private_bytes;
      return visit(lane, base + address);
    }
    if (allocation == nullptr || !allocation->extent.holds(address, bytes)) {
      allocation = launch_.memory.at(address);
      if (allocation == nullptr || !allocation->extent.holds(address, bytes)) refuse("outside every allocation");
    }
    if (is_noted && !allocation->note(address, bytes, writes))
      refuse("so that one kernel both writes that memory and reads it as unchanging");
    visit(lane, std::bit_cast<std::byte*>(address));
  });
}

void Warp::read(const Instruction& op, Lanes lanes) const {
  const Lanes guarded = lanes & where_true(op.in[2]);
  std::byte* const out = lanes_of(op.out);
  with_word(op.out.bytes, [&]<class Word>(Word) {
    for_each_lane(lanes & ~guarded, [&](unsigned lane) {
      for (unsigned word = 0; word < op.words; ++word) store(out, word * warp_size + lane, Word{0});
    });
    for_each_address<Word>(op, guarded, false, [&](unsigned lane, std::byte* address) {
      for (unsigned word = 0; word < op.words; ++word)
        store(out, word * warp_size + lane, cell<Word>(address + word * sizeof(Word)).load(std::memory_order_relaxed));
    });
  });
}

void Warp::write(const Instruction& op, Lanes lanes) const {
  with_word(op.in[3].bytes, [&]<class Word>(Word) {
    for_each_address<Word>(op, lanes & where_true(op.in[2]), true, [&](unsigned lane, std::byte* address) {
      for (unsigned word = 0; word < op.words; ++word) {
        cell<Word>(address + word * sizeof(Word))
            .store(load<Word>(lanes_of(op.in[3 + word]), lane), std::memory_order_relaxed);
      }
    });
  });
}

void Warp::update(const Instruction& op, Lanes lanes) const {
  const AtomicOp atomic = op.access.atomic;
  if (atomic == AtomicOp::Store) return write(op, lanes);
  if (atomic == AtomicOp::Load) return read(op, lanes);
  const Lanes guarded = lanes & where_true(op.in[2]);
  for_each_lane(lanes & ~guarded, [&](unsigned lane) { set(op.out, lane, 0); });
  with_word(op.out.bytes, [&]<class Word>(Word) {
    // Only one warp runs at a time, so no other comes between the load and the store.
    for_each_address<Word>(op, guarded, true, [&](unsigned lane, std::byte* address) {
      const Word old = cell<Word>(address).load(std::memory_order_relaxed);
      std::uint64_t value = load<Word>(lanes_of(op.in[3]), lane);
      if (atomic == AtomicOp::Cas) value = old == value ? get(op.in[4], lane) : old;
      if (op.evaluate != nullptr) value = ir::evaluate(op.evaluate, old, value);
      cell<Word>(address).store(static_cast<Word>(value), std::memory_order_relaxed);
      store(lanes_of(op.out), lane, old);
    });
  });
}

void Warp::fail(const Instruction& op, unsigned lane, std::string_view problem) const {
  throw Violation(concat("at ", launch_.code.describe(op), ", thread ", first_thread_ + lane, " of block ",
                         block_.number, ' ', problem));
}

}  // namespace gyre::test::simulator
