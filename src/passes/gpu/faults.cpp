#include <algorithm>
#include <cstddef>
#include <set>

#include "ir/builder.hpp"
#include "passes/gpu/companies.hpp"
#include "passes/gpu/lower.hpp"
#include "passes/plan/kernel_builder.hpp"
#include "support/limits.hpp"
#include "support/scalars.hpp"

namespace gyre::passes::gpu {
namespace {

using namespace ir;
using fixed_parameters::mailbox;
using fixed_parameters::site_base;
using fixed_parameters::status;

/// About how many operations a thread runs between two polls, and before its first.
constexpr std::uint32_t hardware_poll_interval = 1U << 14, first_poll = 1U << 10;

/// About as many blocks as a GPU starts at once.
constexpr std::uint32_t first_wave = 1024;
/// A kernel that does not stride may have a huge grid and no loop, so one block in this many watches the time.
constexpr std::uint32_t blocks_per_watcher = 4096;
/// Early in a kernel all threads poll at the same moment, and would queue up to watch the time. So each block leaves
/// the time out of its first few polls, up to this many, by which they have drifted apart.
constexpr std::uint32_t most_blind_polls = 64;

/// For each loop that must poll, about how many operations a round takes; 0 for loops that are surely short.
std::vector<std::uint32_t> round_costs(const Function& code, std::uint32_t poll_interval) {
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

/// A thread keeps its first fault in cells. A long loop polls now and then, and is given up if the thread has a fault
/// or the run has stopped.
///
/// In a kernel with no barrier, the thread then leaves; warp operations do not wait for one that has. But PTX defines a
/// barrier only if every thread of the block reaches it. So in a kernel with one, threads leave only a block at a time.
/// Until then a thread or a warp gives up just its own loop, reports, and goes on. What it computes is then of no use,
/// but its accesses are still checked.
class FaultRecorder : Rewriter {
 public:
  FaultRecorder(const Function& code, Runner runner)
      : Rewriter(code),
        regions_(code),
        has_barriers_(std::ranges::any_of(code.ops, is_barrier)),
        is_interpreted_(runner == Runner::Interpreter),
        poll_interval_(is_interpreted_ ? first_poll : hardware_poll_interval) {
    if (has_barriers_) companies_ = find_companies(code, regions_);
  }

  Function run(const Kernel& kernel) {
    function.level = Level::Machine;
    copy(0, source.parameter_count());
    if (is_interpreted_) {
      const Value allowed = parameter(Type::U64, "nanoseconds_allowed");
      gives_up_at_ = add(special(Special::Nanoseconds), allowed);
    }
    site_ = named(variable(u32(0)), "site");
    values_ = {variable(u64(0)), variable(u64(0))};
    for (Value& budget : std::span(budgets_).first(has_barriers_ ? budgets_.size() : 1))
      budget = named(variable(constant(Type::I32, first_poll)), "budget");
    polls_ = named(variable(u32(0)), "polls");
    whole_ = emit(Op::Block);
    if (kernel.gate != Gate::None) pass_gate(kernel);
    costs_ = round_costs(source, poll_interval_);
    for (std::uint32_t at = source.parameter_count(); at < source.size(); ++at) instruction(at);
    end();
    report();
    return finish();
  }

 private:
  void instruction(std::uint32_t at) {
    const Inst& inst = source.code[at];
    here = inst.where;
    if (inst.op == Op::Check) {
      check(at);
    } else if (inst.op == Op::Log) {
      log(at);
    } else if (inst.op == Op::Poll) {
      poll(boolean(inst.immediate != poll_only_stop));
      if (!has_barriers_) break_if(negate(is_clean()), whole_);
    } else if (inst.op == Op::Quit) {
      break_if(
          inst.immediate == quit_after_fault ? apply(Op::Or, {operand(at, 0), negate(is_clean())}) : operand(at, 0),
          whole_);
    } else if (inst.op == Op::GroupCount) {
      replace(at, emit(Op::GroupCount, Type::U32, {and_is_clean(operand(at, 0))}));
    } else if (inst.op == Op::Loop) {
      begin_loop(at);
    } else if (inst.op == Op::End && source.ops[regions_.parent(at)] == Op::Loop) {
      end_loop(regions_.parent(at));
    } else {
      copy(at);
    }
  }

  void begin_loop(std::uint32_t loop) {
    copy(loop);
    if (!strides(loop)) spend(loop);
    if (source.code[loop].loop().kind != LoopHint::Rounds) return;
    for (const Value budget : budgets_) set(budget, constant(Type::I32, poll_interval_));
  }

  void end_loop(std::uint32_t loop) {
    // Most threads never go round a striding loop, so it pays only when they do.
    if (strides(loop)) spend(loop);
    end();
    // Others may be in endless loops, and this thread is about to wait for them. One that only waited has no news.
    if (given_up_.erase(loop) != 0 && source.code[loop].loop().kind != LoopHint::Waits) report();
  }

  [[nodiscard]] Company company(std::uint32_t loop) const { return has_barriers_ ? companies_[loop] : Company::Thread; }

  /// The region that a loop's company leaves when it gives up.
  Value way_out(std::uint32_t loop) {
    if (!has_barriers_ || company(loop) == Company::Block) return whole_;
    std::uint32_t outermost = loop;
    for (std::uint32_t around = loop; around != Regions::outside; around = regions_.parent(around)) {
      if (source.ops[around] == Op::Loop && company(around) == company(loop)) outermost = around;
    }
    given_up_.insert(outermost);
    return mapped({outermost});
  }

  Value in_any(Company company, Value condition) {
    if (company == Company::Block) return emit(Op::GroupAny, Type::Bool, {condition});
    return company == Company::Warp ? apply(Op::Ne, emit(Op::Ballot, Type::U32, {condition}), 0) : condition;
  }

  [[nodiscard]] bool strides(std::uint32_t at) const {
    return source.code[at].op == Op::Loop && source.code[at].loop().kind == LoopHint::Strides;
  }
  Value is_clean() { return apply(Op::Eq, get(site_), 0); }
  Value and_is_clean(Value condition) { return both(condition, is_clean()); }

  void check(std::uint32_t at) {
    const auto record = [&] {
      set(site_, constant(Type::U32, source.code[at].immediate + 1));
      set(values_[0], operand(at, 1));
      set(values_[1], operand(at, 2));
    };
    const Value fails = negate(operand(at, 0));
    // A jump is the interpreter's cheapest instruction, and the hardware's dearest.
    is_interpreted_ ? when(fails, [&] { when(is_clean(), record); }) : when(and_is_clean(fails), record);
  }

  void pass_gate(const Kernel& kernel) {
    const Value block = special(Special::Block);
    when(kernel.gate == Gate::All ? boolean(true) : apply(Op::Ge, block, first_wave), [&] {
      static_assert(offsetof(abi::Status, stop) == 0 && offsetof(abi::Status, resume_at) == 4, "one read takes both");
      const Value must_leave = apply(Op::Ne, read(Type::U64, status, 0), 0);
      break_if(in_any(has_barriers_ ? Company::Block : Company::Thread, must_leave), whole_);
      if (kernel.strides || is_interpreted_) return;
      when(apply(Op::Eq, apply(Op::And, block, blocks_per_watcher - 1), first_wave), [&] { watch_time(); });
    });
  }

  Value load(Value address, std::uint32_t displacement, Sharing sharing = Sharing::Unknown) {
    const Access access{displacement, sizeof(std::uint32_t), AtomicOp::Load, Order::Relaxed, sharing};
    return emit(Op::Update, Type::U32, {address, u64(0), boolean(true)}, pack(access));
  }

  /// The device's half of "Stopping" in abi.hpp. Of the threads that notice a new tick, one wins.
  void watch_time() {
    const Value tick = convert(apply(Op::Shr, special(Special::Nanoseconds), abi::tick_bits), Type::U32);
    const Value last = load(status, offsetof(abi::Status, last_tick));
    when(apply(Op::Ne, {tick, last}), [&] {
      const Value found =
          update(AtomicOp::Cas, Order::Relaxed, Type::U32, status, offsetof(abi::Status, last_tick), {last, tick});
      when(apply(Op::Eq, {found, last}), [&] { check_time_allowed(tick); });
    });
  }

  /// A thread that finds the time up takes that as its fault.
  void check_time_allowed(Value tick) {
    const Value allowed = load(mailbox, offsetof(abi::Mailbox, time_allowed), Sharing::WithHost);
    const Value noted = load(mailbox, offsetof(abi::Mailbox, first_tick), Sharing::WithHost);
    const Value first = select(apply(Op::Eq, noted, 0), tick, noted);
    write(mailbox, offsetof(abi::Mailbox, first_tick), first);
    // Signed, since another thread may have noted a later tick. `all_the_time` becomes the greatest i32.
    const Value elapsed = convert(apply(Op::Sub, {tick, first}), Type::I32);
    const Value limit = convert(apply(Op::And, apply(Op::Sub, allowed, 1), INT32_MAX), Type::I32);
    const Value is_up = and_is_clean(apply(Op::Ge, {elapsed, limit}));
    const Value interrupted = apply(Op::Sub, {u32(abi::interrupted), site_base});
    set(site_, select(is_up, interrupted, get(site_)));
  }

  /// Takes a stop as this thread's fault. Reporting that changes nothing, since only the first report counts.
  void poll(Value watches_time) {
    const Value stop = load(status, offsetof(abi::Status, stop));
    when(watches_time, [&] { watch_time(); });
    const Value has_no_fault = is_clean();
    set(site_, select(has_no_fault, stop, get(site_)));
    if (!is_interpreted_) return;
    const Value is_too_slow = and_is_clean(apply(Op::Ge, {special(Special::Nanoseconds), gives_up_at_}));
    set(site_, select(is_too_slow, apply(Op::Sub, {u32(abi::too_slow), site_base}), get(site_)));
  }

  /// Counts a round of a loop against its budget, and polls when that is used up. A budget stays used up once the run
  /// has stopped, so that later loops are given up at once.
  void spend(std::uint32_t loop) {
    if (costs_[loop] == 0) return;
    const Value budget = budgets_[static_cast<std::size_t>(company(loop))];
    const Value left = apply(Op::Sub, get(budget), costs_[loop]);
    set(budget, left);
    when(apply(Op::Lt, left, 0), [&] {
      const Value blind_polls = apply(Op::And, special(Special::Block), most_blind_polls - 1);
      const Value polls = get(polls_);
      poll(source.code[loop].loop().kind == LoopHint::Waits ? boolean(false) : apply(Op::Gt, {polls, blind_polls}));
      set(polls_, apply(Op::Add, polls, 1));
      const Value gives_up = in_any(company(loop), negate(is_clean()));
      break_if(gives_up, way_out(loop));
      set(budget, constant(Type::I32, poll_interval_));
    });
  }

  void log(std::uint32_t at) {
    std::vector<Value> record{convert(add(site_base, constant(Type::U32, source.code[at].immediate)), Type::U64)};
    for (const Value value : operands(at)) record.push_back(to_word(value));
    when(is_clean(), [&] {
      const Value start =
          update(AtomicOp::Add, Order::Relaxed, Type::U64, fixed_parameters::log, 0, {u64(8 * record.size())});
      // The log has room for one longest record past its limit.
      when(apply(Op::Lt, start, limits::print_bytes), [&] {
        const Value address = add(fixed_parameters::log, start);
        for (std::uint32_t i = 0; i < record.size(); ++i) write(address, abi::log_header + 8 * i, record[i]);
      });
    });
  }

  void report() {
    when(negate(is_clean()), [&] {
      // Millions of threads may come here after a stop, and loads do not queue up as atomics do.
      when(apply(Op::Eq, load(status, offsetof(abi::Status, stop)), 0), [&] { claim_stop(); });
    });
  }

  void claim_stop() {
    const Value site = add(site_base, get(site_));
    const Value earlier =
        update(AtomicOp::Cas, Order::Relaxed, Type::U32, status, offsetof(abi::Status, stop), {u32(0), site});
    when(apply(Op::Eq, earlier, 0), [&] {
      write(mailbox, offsetof(abi::Mailbox, first), get(values_[0]));
      write(mailbox, offsetof(abi::Mailbox, second), get(values_[1]));
      write(mailbox, offsetof(abi::Mailbox, site), site);
    });
  }

  const Regions regions_;
  const bool has_barriers_, is_interpreted_;
  const std::uint32_t poll_interval_;
  std::vector<Company> companies_;
  std::vector<std::uint32_t> costs_;
  std::set<std::uint32_t> given_up_;  ///< The open loops that a poll may break out of.
  Value site_, whole_, polls_, gives_up_at_;
  std::array<Value, 3> budgets_;  ///< For each Company, so that its members all poll in the same round.
  std::array<Value, 2> values_;
};

}  // namespace

Function record_faults(const Function& code, const Kernel& kernel, Runner runner) {
  return FaultRecorder(code, runner).run(kernel);
}

}  // namespace gyre::passes::gpu
