#include "cpu/machine.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

#include "runtime/backend.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::cpu {
namespace {

using ir::AtomicOp;
using ir::Op;
using runtime::address_of;
using runtime::pointer_to;
namespace abi = passes::abi;

constexpr std::uint32_t stopped = ~0U;

void with_size(std::size_t bytes, const auto& visit) {
  switch (bytes) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

/// Programs may race, so even their plain accesses are atomic to C++. Relaxed ones compile to plain moves.
template <class T>
std::atomic_ref<T> cell(std::uint64_t address) {
  return std::atomic_ref(*pointer_to<T>(address));
}

}  // namespace

Machine::Machine(const Routine& routine, std::size_t most_lanes, std::span<const std::uint64_t> frame)
    : routine_(routine),
      frame_(frame),
      // The extra line keeps registers from falling into the same few sets of the cache.
      stride_(round_up(most_lanes, most_lanes == 1 ? 8 : word_bits) * 8 + (most_lanes == 1 ? 0 : 64)),
      memory_(routine.registers * stride_),
      shared_(routine.shared_bytes),
      private_(routine.private_bytes * most_lanes),
      waiting_(routine.levels) {}

std::uint64_t Machine::get(Register from, std::size_t lane) const {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &memory_[from.index * stride_ + lane * from.size], from.size);
  return bits;
}

void Machine::put(Register to, std::size_t lane, std::uint64_t bits) {
  std::memcpy(&memory_[to.index * stride_ + lane * to.size], &bits, to.size);
}

void Machine::broadcast(Register to, std::uint64_t bits, std::size_t begin, std::size_t end) {
  with_size(to.size,
            [&]<class T>(T) { std::fill(lanes_of<T>(to) + begin, lanes_of<T>(to) + end, static_cast<T>(bits)); });
}

void Machine::import(const Machine* pipeline, std::size_t lanes) {
  for (const Routine::Import& value : routine_.imports)
    broadcast(value.to, value.from ? pipeline->get(*value.from) : value.bits, 0, lanes);
}

bool Machine::has_stopped() const {
  // The host stores `no_time` when the deadline passes, so this device needs no clock.
  const std::uint64_t time_allowed = frame_[abi::MailboxSlot] + offsetof(abi::Mailbox, time_allowed);
  return cell<std::uint32_t>(frame_[abi::StatusSlot]).load(std::memory_order_relaxed) != 0 ||
         cell<std::uint32_t>(time_allowed).load(std::memory_order_relaxed) == abi::no_time;
}

template <class Visit>
void Machine::for_each_active(const Visit& visit) {
  if (is_dense_) {
    for (std::size_t lane = begin_, end = end_; lane < end; ++lane) visit(lane);
    return;
  }
  if (listed_ == 0) list_active();
  for (const std::uint16_t lane : std::span(list_).first(listed_)) visit(lane);
}

void Machine::list_active() {
  std::size_t count = 0;
  for (std::size_t word = begin_ / word_bits; word * word_bits < end_; ++word) {
    for (std::uint64_t bits = active_[word]; bits != 0; bits &= bits - 1)
      list_[count++] = static_cast<std::uint16_t>(word * word_bits + std::countr_zero(bits));
  }
  listed_ = count;
}

void Machine::evaluate(const Instruction& instruction) {
  const std::array operands{instruction.out, instruction.in[0], instruction.in[instruction.in.size() / 2],
                            instruction.in.back()};
  const auto over = [operands, memory = memory_.data(), stride = stride_, apply = instruction.evaluate](
                        std::size_t lane, std::size_t count) {
    const auto from = [&](std::size_t which) {
      return memory + operands[which].index * stride + lane * operands[which].size;
    };
    apply(from(0), from(1), from(2), from(3), count);
  };
  is_sparse_ ? for_each_active([over](std::size_t lane) { over(lane, 1); }) : over(begin_, end_ - begin_);
}

bool Machine::refresh() {
  std::size_t low = 0;
  std::size_t high = words_;
  while (low < high && active_[low] == 0) ++low;
  if (low == high) return false;
  while (active_[high - 1] == 0) --high;
  begin_ = low * word_bits + std::countr_zero(active_[low]);
  end_ = high * word_bits - std::countl_zero(active_[high - 1]);
  std::size_t count = 0;
  for (std::size_t word = low; word < high; ++word)
    count += active_[word] == ~0ULL ? word_bits : std::popcount(active_[word]);
  listed_ = 0;
  is_dense_ = count == end_ - begin_;
  constexpr std::size_t lanes_for_a_call = 16;
  is_sparse_ = count * lanes_for_a_call < end_ - begin_;
  return true;
}

/// Among the active ones.
Machine::Mask Machine::true_lanes(Register condition) {
  Mask found{};
  const auto* const flags = lanes_of<std::uint8_t>(condition);
  for (std::size_t lane = begin_ & ~std::size_t{7}; lane < end_; lane += 8) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, flags + lane, sizeof eight);
    // The product gathers the low bit of each byte into the top byte.
    found[lane / word_bits] |= ((eight & 0x0101010101010101) * 0x0102040810204080 >> 56) << lane % word_bits;
  }
  for (std::size_t word = 0; word < words_; ++word) found[word] &= active_[word];
  return found;
}

bool Machine::run(std::size_t lanes, std::uint64_t first, std::span<const std::uint64_t> extents,
                  const PipelineOp& pipeline_op) {
  first_ = first;
  extents_ = extents;
  words_ = ceil_div(lanes, word_bits);
  active_.fill(~0ULL);
  active_[words_ - 1] >>= words_ * word_bits - lanes;
  refresh();
  if (races != nullptr) races->begin_task(first);
  const std::size_t size = routine_.code.size();
  for (std::uint32_t at = 0; at < size;) {
    const Instruction& instruction = routine_.code[at];
    if (instruction.evaluate != nullptr) {
      evaluate(instruction);
      ++at;
    } else if (const ir::Effect kind = info(instruction.op).effect;
               kind >= ir::Effect::Opens && !is_domain(instruction.op)) {
      at = control(instruction, at);
      if (at == stopped) return false;
    } else {
      if (races != nullptr) observe(instruction);
      if (!effect(instruction)) pipeline_op(instruction);
      if (kind != ir::Effect::Local && has_stopped()) return false;
      ++at;
    }
  }
  return true;
}

/// Gives the next instruction.
std::uint32_t Machine::control(const Instruction& instruction, std::uint32_t at) {
  Waiting& region = waiting_[instruction.level];
  const auto move_lanes = [&](Mask& to, Mask& from) {
    for (std::size_t word = 0; word < words_; ++word) to[word] |= std::exchange(from[word], 0);
  };
  switch (instruction.op) {
    case Op::If: {
      const Mask taken = true_lanes(instruction.in[0]);
      for (std::size_t word = 0; word < words_; ++word)
        region.midway[word] = std::exchange(active_[word], taken[word]) & ~taken[word];
      break;
    }
    case Op::Else:
      move_lanes(region.at_end, active_);
      move_lanes(active_, region.midway);
      break;
    case Op::Break: move_lanes(region.at_end, active_); break;
    case Op::Continue: move_lanes(region.midway, active_); break;
    case Op::End:
      move_lanes(active_, region.midway);
      if (instruction.loop_start != 0 && refresh()) {
        if (on_round) on_round();
        if (races != nullptr) races->next_round(instruction.level);
        return has_stopped() ? stopped : instruction.loop_start;
      }
      move_lanes(active_, region.at_end);
      if (races != nullptr) races->end_spread(instruction.level);
      break;
    case Op::Loop:
      if (races != nullptr && std::bit_cast<ir::LoopHint>(instruction.immediate).spreads())
        races->begin_spread(instruction.level);
      return at + 1;
    case Op::Block: return at + 1;
    // clang-format off
    GYRE_CASES(GYRE_OPS_BEFORE_MACHINE): GYRE_CASES(GYRE_PURE_OPS): case Op::Param: case Op::Var: case Op::Get:
    case Op::Set: case Op::Pointer: case Op::Shared: case Op::Private: case Op::Read: case Op::Write: case Op::Update:
    case Op::Word: case Op::Fence: case Op::Barrier: case Op::GroupAny: case Op::GroupCount: case Op::WarpBarrier:
    case Op::Ballot: case Op::Shuffle: case Op::Match: case Op::Peers: case Op::PeerShuffle: case Op::Register:
    case Op::SetCondition: case Op::Dispatch:
      throw_internal("the CPU device took this op for control flow");
      // clang-format on
  }
  return refresh() ? at + 1 : instruction.jump;
}

template <class T>
void Machine::move(const Instruction& instruction) {
  const auto access = std::bit_cast<ir::Access>(instruction.immediate);
  const auto* const roots = lanes_of<std::uint64_t>(instruction.in[0]);
  const auto* const offsets = lanes_of<std::uint64_t>(instruction.in[1]);
  const auto address = [roots, offsets, displacement = access.displacement](std::size_t lane) {
    return roots[lane] + offsets[lane] + displacement;
  };
  // A failed Check stops the machine at once. So a guard is false only for a push, whose Check follows the kernel.
  const bool reads = instruction.op == Op::Read;
  const auto* const guards = lanes_of<std::uint8_t>(instruction.in[2]);
  T* const values = lanes_of<T>(reads ? instruction.out : instruction.in[3]);
  if ((access.alignment | access.displacement) % sizeof(T) != 0) {
    for_each_active([&](std::size_t lane) {
      if (guards[lane] == 0) return;
      std::memcpy(reads ? static_cast<void*>(values + lane) : pointer_to(address(lane)),
                  reads ? static_cast<void*>(pointer_to(address(lane))) : values + lane, sizeof(T));
    });
  } else if (reads) {
    for_each_active(
        [values, address](std::size_t lane) { values[lane] = cell<T>(address(lane)).load(std::memory_order_relaxed); });
  } else {
    for_each_active([values, address, guards](std::size_t lane) {
      if (guards[lane] != 0) cell<T>(address(lane)).store(values[lane], std::memory_order_relaxed);
    });
  }
}

template <class T>
void Machine::update(const Instruction& instruction) {
  const auto access = std::bit_cast<ir::Access>(instruction.immediate);
  const auto address = [&, roots = lanes_of<std::uint64_t>(instruction.in[0]),
                        offsets = lanes_of<std::uint64_t>(instruction.in[1])](std::size_t lane) {
    return roots[lane] + offsets[lane] + access.displacement;
  };
  const T* const values = lanes_of<T>(instruction.in.back());
  if (access.atomic == AtomicOp::Add && instruction.type.is_integer()) {
    // A counter that all lanes add to takes one atomic, as on a GPU.
    std::uint64_t differs = 0;
    T total = 0;
    for_each_active([&, first = address(begin_)](std::size_t lane) {
      differs |= address(lane) ^ first;
      total += values[lane];
    });
    if (differs == 0) {
      T next = cell<T>(address(begin_)).fetch_add(total);
      return for_each_active([&, out = lanes_of<T>(instruction.out)](std::size_t lane) {
        out[lane] = std::exchange(next, next + values[lane]);
      });
    }
  }
  for_each_active([&](std::size_t lane) {
    const std::atomic_ref<T> target = cell<T>(address(lane));
    const T given = values[lane];
    if (access.atomic == AtomicOp::Store) return target.store(given);
    T old = access.atomic == AtomicOp::Cas ? lanes_of<T>(instruction.in[3])[lane] : target.load();
    if (access.atomic == AtomicOp::Cas) target.compare_exchange_strong(old, given);
    if (access.atomic == AtomicOp::Exchange) old = target.exchange(given);
    while (instruction.combine != nullptr) {
      const auto wanted = static_cast<T>(ir::evaluate(instruction.combine, old, given));
      if ((wanted == old && access.order == ir::Order::Relaxed) || target.compare_exchange_weak(old, wanted)) break;
    }
    lanes_of<T>(instruction.out)[lane] = old;
  });
}

/// With no extents, this is a group: its index is the same in all lanes, and the second index is the lane.
void Machine::index(const Instruction& instruction) {
  if (extents_.empty() && instruction.immediate == 0) return broadcast(instruction.out, first_, begin_, end_);
  if (extents_.empty())
    return for_each_active([lanes = lanes_of<std::uint32_t>(instruction.out)](std::size_t lane) {
      lanes[lane] = static_cast<std::uint32_t>(lane);
    });
  auto* const out = lanes_of<std::uint64_t>(instruction.out);
  if (extents_.size() == 1)
    return for_each_active([out, first = first_](std::size_t lane) { out[lane] = first + lane; });
  std::uint64_t period = 1;
  for (const std::uint64_t inner : extents_.subspan(instruction.immediate + 1)) period *= inner;
  const std::uint64_t extent = extents_[instruction.immediate];
  std::uint64_t phase = first_ % period;
  std::uint64_t position = first_ / period % extent;
  for (std::size_t lane = 0; lane < end_; ++lane) {
    out[lane] = position;
    if (++phase < period) continue;
    phase = 0;
    position = position + 1 == extent ? 0 : position + 1;
  }
}

void Machine::storage(const Instruction& instruction) {
  const auto declared = std::bit_cast<ir::Storage>(instruction.immediate);
  if (instruction.op == Op::Shared) {
    if (declared.uninit == 0) std::memset(&shared_[instruction.jump], 0, declared.bytes);
    return broadcast(instruction.out, address_of(&shared_[instruction.jump]), begin_, end_);
  }
  for_each_active([&](std::size_t lane) {
    std::byte* const own = &private_[lane * routine_.private_bytes + instruction.jump];
    if (declared.uninit == 0) std::memset(own, 0, declared.bytes);
    put(instruction.out, lane, address_of(own));
  });
}

void Machine::exchange(const Instruction& instruction) {
  const Register value = instruction.in[0];
  const Mask votes = instruction.op == Op::Ballot || instruction.op == Op::GroupAny ? true_lanes(value) : active_;
  if (instruction.op == Op::GroupAny) return broadcast(instruction.out, votes == Mask{} ? 0 : 1, begin_, end_);
  for_each_active([&](std::size_t lane) {
    const std::size_t warp = lane & ~std::size_t{ir::warp_size - 1};
    if (instruction.op == Op::Shuffle)
      return put(instruction.out, lane, get(value, warp + get(instruction.in[1], lane) % ir::warp_size));
    auto members = static_cast<std::uint32_t>(votes[warp / word_bits] >> warp % word_bits);
    for (std::size_t other = 0; instruction.op == Op::Match && other < ir::warp_size; ++other) {
      if (get(value, warp + other) != get(value, lane)) members &= ~(1U << other);
    }
    put(instruction.out, lane, members);
  });
}

void Machine::check(const Instruction& instruction) {
  const Mask holds = true_lanes(instruction.in[0]);
  for (std::size_t word = 0; word < words_; ++word) {
    if (holds[word] == active_[word]) continue;
    const std::size_t lane = word * word_bits + std::countr_zero(active_[word] & ~holds[word]);
    const auto site = static_cast<std::uint32_t>(instruction.immediate + 1);
    if (std::uint32_t clear = 0; cell<std::uint32_t>(frame_[abi::StatusSlot]).compare_exchange_strong(clear, site)) {
      abi::Mailbox& mailbox = *pointer_to<abi::Mailbox>(frame_[abi::MailboxSlot]);
      mailbox.site = site;
      mailbox.first = get(instruction.in[1], lane);
      mailbox.second = get(instruction.in[2], lane);
    }
    return;
  }
}

void Machine::log(const Instruction& instruction) {
  for_each_active([&](std::size_t lane) {
    const std::uint64_t start = cell<std::uint64_t>(frame_[abi::LogSlot]).fetch_add(8 * (1 + instruction.in.size()));
    if (start >= limits::print_bytes) return;
    auto* record = pointer_to<std::uint64_t>(frame_[abi::LogSlot] + abi::log_header + start);
    *record = instruction.immediate;
    for (const Register value : instruction.in) *++record = get(value, lane);
  });
}

void Machine::observe_access(const Instruction& instruction, std::size_t lane) {
  const auto access = std::bit_cast<ir::Access>(instruction.immediate);
  const std::uint64_t address = get(instruction.in[0], lane) + get(instruction.in[1], lane) + access.displacement;
  const auto is_in = [&](const std::vector<std::byte>& memory) {
    return address - address_of(memory.data()) < memory.size();
  };
  if (get(instruction.in[2], lane) == 0 || is_in(private_)) return;
  using Kind = RaceChecker::Kind;
  const bool reads = instruction.op == Op::Read || (instruction.op == Op::Update && access.atomic == AtomicOp::Load);
  const std::size_t bytes = instruction.type.size();
  std::uint64_t value = reads ? 0 : get(instruction.in.back(), lane);
  const bool changes = !reads && (instruction.op == Op::Update || std::memcmp(pointer_to(address), &value, bytes) != 0);
  races->touch({instruction.origin,
                reads                         ? Kind::Read
                : instruction.op == Op::Write ? Kind::Write
                                              : Kind::AtomicWrite,
                lane, address, bytes, changes, is_in(shared_)});
  // The next lane's store is compared with this one, so it cannot wait for the instruction itself.
  if (instruction.op == Op::Write) std::memcpy(pointer_to(address), &value, bytes);
}

void Machine::observe(const Instruction& instruction) {
  const Op op = instruction.op;
  if (op == Op::Barrier || op == Op::GroupAny || op == Op::Shared) return races->barrier();
  if (!is_access(op) && op != Op::Fence && op != Op::WarpBarrier) return;
  for_each_active([&](std::size_t lane) {
    if (op == Op::WarpBarrier) return races->warp_barrier(lane);
    if (is_access(op)) observe_access(instruction, lane);
    races->synchronise(lane, std::bit_cast<ir::Access>(instruction.immediate).order);
  });
}

/// False for what only a pipeline can do.
bool Machine::effect(const Instruction& instruction) {
  switch (instruction.op) {
    case Op::Set:
      with_size(instruction.in[0].size, [&]<class T>(T) {
        for_each_active([to = lanes_of<T>(instruction.in[0]), from = lanes_of<T>(instruction.in[1])](std::size_t lane) {
          to[lane] = from[lane];
        });
      });
      break;
    case Op::Read:
    case Op::Write: with_size(instruction.type.size(), [&]<class T>(T) { move<T>(instruction); }); break;
    case Op::Update:
      instruction.type.size() == 8 ? update<std::uint64_t>(instruction) : update<std::uint32_t>(instruction);
      break;
    case Op::Index: index(instruction); break;
    case Op::Shared:
    case Op::Private: storage(instruction); break;
    case Op::GroupAny:
    case Op::Ballot:
    case Op::Shuffle:
    case Op::Match: exchange(instruction); break;
    case Op::Check: check(instruction); break;
    case Op::Log: log(instruction); break;
    // A read-modify-write orders as a fence does, and ThreadSanitizer understands it.
    case Op::Fence: cell<std::uint32_t>(frame_[abi::StatusSlot]).fetch_or(0); break;
    case Op::Barrier:
    case Op::WarpBarrier: break;  // Lanes in lockstep have always met.
    case Op::Param:
    case Op::Map:
    case Op::Groups:
    GYRE_CASES(GYRE_OPS_UNTIL_ADDRESSED): return false;
    // These have an evaluator, or are control flow, or have been lowered away, or are the GPU's own.
    // clang-format off
    GYRE_CASES(GYRE_PURE_OPS): GYRE_CASES(GYRE_OPS_BEFORE_ADDRESSED): case Op::Persist: case Op::Tally: case Op::Total:
    case Op::Partial: case Op::Merge: case Op::Other: case Op::For: case Op::Quit: case Op::Poll: case Op::Var:
    case Op::Get: case Op::If: case Op::Else: case Op::Loop: case Op::Block: case Op::End: case Op::Break:
    case Op::Continue: case Op::Pointer: case Op::Word: case Op::GroupCount: case Op::Peers: case Op::PeerShuffle:
    case Op::Register: case Op::SetCondition: case Op::Dispatch:
      throw_internal(concat("the CPU device cannot run `", info(instruction.op).spelling, '`'));
      // clang-format on
  }
  return true;
}

}  // namespace gyre::cpu
