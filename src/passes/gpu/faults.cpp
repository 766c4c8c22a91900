#include <algorithm>
#include <cstddef>

#include "ir/builder.hpp"
#include "passes/gpu/lower.hpp"
#include "support/limits.hpp"
#include "support/scalars.hpp"

namespace gyre::passes::gpu {
namespace {

using namespace ir;

/// About how many operations a thread runs between two polls, and before its first.
constexpr std::uint32_t poll_interval = 1U << 14, first_poll = 1U << 10;

/// About as many blocks as a GPU starts at once.
constexpr std::uint32_t first_wave = 1024;

/// For each loop that must poll, about how many operations a round takes; 0 for loops that are surely short.
std::vector<std::uint32_t> round_costs(const Function& code) {
  std::vector<std::uint32_t> costs(code.size());
  std::vector<std::pair<std::uint32_t, std::uint64_t>> open{{0, 0}};
  for (std::uint32_t at = 0; at < code.size(); ++at) {
    ++open.back().second;
    if (opens_region(code.ops[at])) open.emplace_back(at, 0);
    if (code.ops[at] != Op::End) continue;
    auto [opener, cost] = open.back();
    open.pop_back();
    if (code.code[opener].op == Op::Loop && code.code[opener].loop().kind != LoopHint::Rounds) {
      const std::uint64_t trips = code.code[opener].loop().most_trips;
      const bool is_short =
          trips != 0 && (trips * cost <= poll_interval || code.code[opener].loop().kind == LoopHint::Rolled);
      costs[opener] = is_short ? 0 : static_cast<std::uint32_t>(std::min<std::uint64_t>(cost, poll_interval));
      cost *= is_short ? trips : 1;
    }
    open.back().second += cost;
  }
  return costs;
}

/// A thread that finds the run stopped leaves at once. That cannot strand the others, since neither barriers nor
/// warp operations wait for a thread that has exited.
class FaultRecorder : Rewriter {
 public:
  using Rewriter::Rewriter;

  Function run(Gate gate) {
    copy(0, source.parameter_count());
    site_ = named(variable(u32(0)), "site");
    values_ = {variable(u64(0)), variable(u64(0))};
    budget_ = named(variable(constant(Type::I32, first_poll)), "budget");
    whole_ = emit(Op::Block);
    if (gate != Gate::None) {
      const Value looks = gate == Gate::All ? boolean(true) : apply(Op::Ge, special(Special::Block), first_wave);
      when(looks, [&] { break_if(apply(Op::Ne, read(Type::U64, status, 0), 0), whole_); });
    }
    const Regions regions(source);
    const std::vector<std::uint32_t> costs = round_costs(source);
    for (std::uint32_t at = source.parameter_count(); at < source.size(); ++at) {
      const Inst& inst = source.code[at];
      here = inst.where;
      if (inst.op == Op::Check) {
        check(at);
      } else if (inst.op == Op::Log) {
        log(at);
      } else if (inst.op == Op::Quit) {
        break_if(inst.immediate == 0 ? operand(at, 0) : apply(Op::Or, {operand(at, 0), negate(is_clean())}), whole_);
      } else {
        // Most threads never go round a striding loop, so it pays only when they do.
        if (inst.op == Op::End && strides(regions.parent(at)) && costs[regions.parent(at)] != 0)
          tick(costs[regions.parent(at)]);
        copy(at);
        if (costs[at] != 0 && !strides(at)) tick(costs[at]);
        if (inst.op == Op::Loop && inst.loop().kind == LoopHint::Rounds)
          set(budget_, constant(Type::I32, poll_interval));
      }
    }
    end();
    report();
    return finish();
  }

 private:
  static constexpr Value status{abi::StatusSlot}, mailbox{abi::MailboxSlot}, log_address{abi::LogSlot},
      site_base{abi::FixedSlots};

  [[nodiscard]] bool strides(std::uint32_t at) const {
    return source.code[at].op == Op::Loop && source.code[at].loop().kind == LoopHint::Strides;
  }
  Value is_clean() { return apply(Op::Eq, get(site_), 0); }

  void check(std::uint32_t at) {
    when(both(negate(operand(at, 0)), is_clean()), [&] {
      set(site_, constant(Type::U32, source.code[at].immediate + 1));
      set(values_[0], operand(at, 1));
      set(values_[1], operand(at, 2));
    });
  }

  void poll() {
    const Value stop = update(AtomicOp::Load, Order::Relaxed, Type::U32, status, offsetof(abi::Status, stop));
    break_if(apply(Op::Ne, apply(Op::Or, {stop, get(site_)}), 0), whole_);
  }

  void tick(std::uint32_t cost) {
    const Value left = apply(Op::Sub, get(budget_), cost);
    set(budget_, left);
    when(apply(Op::Lt, left, 0), [&] {
      poll();
      set(budget_, constant(Type::I32, poll_interval));
    });
  }

  void log(std::uint32_t at) {
    std::vector<Value> record{convert(add(site_base, constant(Type::U32, source.code[at].immediate)), Type::U64)};
    for (const Value value : operands(at)) record.push_back(to_word(value));
    when(is_clean(), [&] {
      const Value start = update(AtomicOp::Add, Order::Relaxed, Type::U64, log_address, 0, {u64(8 * record.size())});
      // The log has room for one longest record past its limit.
      when(apply(Op::Lt, start, limits::print_bytes), [&] {
        const Value address = add(log_address, start);
        for (std::uint32_t i = 0; i < record.size(); ++i) write(address, abi::log_header + 8 * i, record[i]);
      });
    });
  }

  void report() {
    when(negate(is_clean()), [&] {
      const Value site = add(site_base, get(site_));
      const Value earlier =
          update(AtomicOp::Cas, Order::Relaxed, Type::U32, status, offsetof(abi::Status, stop), {u32(0), site});
      when(apply(Op::Eq, earlier, 0), [&] {
        write(mailbox, offsetof(abi::Mailbox, first), get(values_[0]));
        write(mailbox, offsetof(abi::Mailbox, second), get(values_[1]));
        write(mailbox, offsetof(abi::Mailbox, site), site);
      });
    });
  }

  Value site_, budget_, whole_;
  std::array<Value, 2> values_;
};

}  // namespace

Function record_faults(const Function& code, Gate gate) { return FaultRecorder(code).run(gate); }

}  // namespace gyre::passes::gpu
