// A pipeline's loop as one kernel. Every thread runs the scalar code for itself, so a step costs one barrier and
// nothing is broadcast. The first block goes on alone while steps are small, and for scalar code that touches memory;
// the others then sleep at the grid barrier. To wake them it saves the loop's variables, with the point that it has
// reached, and they walk to that point past all other code. A launch that follows a pause starts in the same way.
#include <algorithm>
#include <map>

#include "passes/gpu/pieces.hpp"
#include "passes/gpu/threads.hpp"
#include "passes/plan/persistent_scratch.hpp"
#include "passes/plan/shared_layout.hpp"
#include "support/limits.hpp"

namespace gyre::passes::gpu {
namespace {

using namespace ir;

/// Who is running the loop.
enum Mode : std::uint8_t {
  Together,
  Leaving,  ///< The first block; but others may still be reading the last step's totals.
  Alone,
};

using Scratch = PersistentScratch;
using fixed_parameters::status;

/// Waking the grid costs two barriers, so one block takes over only after some small steps in a row. If one of them
/// turns out slow, as few iterations with long ranges do, it takes twice as many the next time.
constexpr std::uint32_t first_patience = 4, most_patience = 1U << 16, slow_cycles = 8000;
/// The rounds between two looks at the clock and the stop word double while looks come sooner than this.
constexpr std::uint64_t look_nanoseconds = 500'000;
constexpr std::uint32_t first_interval = 2, longest_interval = 1024;

class PersistentWriter : ThreadWriter {
 public:
  PersistentWriter(const Function& kernel, std::uint32_t region, Runner runner)
      : ThreadWriter(kernel, runner),
        region_(region),
        layout_(kernel),
        pieces_(*this, regions, region + 1, regions.end(region), domains()) {}

  ThreadCode run() {
    const auto groups = std::ranges::find(source.code, Op::Groups, &Inst::op);
    const auto lanes = static_cast<std::uint32_t>(groups == source.code.end() ? 0 : groups->immediate);
    copy(0, region_);
    here = source.code[region_].where;
    threads_ = lanes != 0 ? u32(lanes) : special(Special::Threads);
    declare_own_cells();
    emit(Op::Poll, {}, {}, poll_only_stop);

    finished_ = emit(Op::Block);
    when(is_first_block_, [&] { begin_slice(); });
    sleep_ = emit(Op::Loop, {}, {}, pack(LoopHint{LoopHint::Rounds}));
    when(negate(is_first_block_), [&] {
      grid_barrier();
      set(resume_, read(Type::U32, scratch_, Scratch::wake_point));
      quit_if(is_running());
      set(mode_, u32(Together));
    });
    for (const Pieces::Piece& piece : pieces_.all) {
      here = source.code[piece.begin].where;
      piece.kind == Pieces::Piece::Code   ? scalar_code(piece)
      : piece.kind == Pieces::Piece::Stop ? step(piece)
                                          : marker(piece);
    }
    go_on_alone();
    emit(Op::Break, {}, {finished_});
    end();
    end();
    in_first_thread([&] {
      write(scratch_, Scratch::wake_point, u32(0));
      arrive();
    });
    return {finish(),
            {.threads = lanes != 0 ? lanes : most_threads(), .least_threads = lanes != 0 ? lanes : abi::map_threads}};
  }

 private:
  [[nodiscard]] std::vector<std::uint32_t> domains() const {
    std::vector<std::uint32_t> all;
    for (std::uint32_t at = 0; at < source.size(); ++at) {
      if (is_domain(source.code[at].op)) all.push_back(at);
    }
    return all;
  }

  /// Every warp runs the scalar code, and idle ones hold up the rest. That matters most to a search, whose steps are
  /// often small and whose spreads need many registers.
  [[nodiscard]] std::uint32_t most_threads() const {
    const auto is_search = [&](std::uint32_t domain) {
      const Value extent = source.operands(domain)[0];
      return !extent.is_constant() && extent.id > region_ && spreads(domain);
    };
    return std::ranges::any_of(domains(), is_search) ? limits::lanes / 2 : limits::lanes;
  }

  [[nodiscard]] bool spreads(std::uint32_t domain) const {
    return std::any_of(source.code.begin() + domain, source.code.begin() + regions.end(domain),
                       std::mem_fn(&Inst::is_spread));
  }

  void declare_own_cells() {
    scratch_ = operand(region_, 0);
    is_first_block_ = apply(Op::Eq, special(Special::Block), 0);
    board_ = emit(Op::Shared, Type::U64, {}, pack(Storage{shared_layout::persistent_board, 1}));
    resume_ = named(variable(u32(0)), "resume");
    mode_ = named(variable(u32(Alone)), "mode");
    patience_ = variable(u32(first_patience));
    interval_ = variable(u32(first_interval));
    rounds_ = variable(u32(0));
    began_ = special(Special::Nanoseconds);
    last_look_ = variable(began_);
    own_cells_ = {calm_ = variable(u32(0)), until_look_ = variable(u32(first_interval)), patience_};
    tallies_ =
        apply(Op::And, add(scratch_, u64(layout_.tallies_at_most())), ~std::uint64_t{Scratch::tally_alignment - 1});
    own_cells_.push_back(tally_set_ = variable(u32(0)));
  }

  void in_first_thread(const auto& body) { when(is_first_thread(), body); }
  Value is_running() { return apply(Op::Eq, get(resume_), 0); }
  Value is_in(Mode mode) { return apply(Op::Eq, get(mode_), mode); }

  // Barriers. A thread that has a fault, or has found the run stopped, says so at its block's next barrier. The whole
  // block then leaves without arriving at the grid's, and blocks that wait there poll as every long loop does.

  Value fails_in_some_thread(Value condition) {
    return apply(Op::Ne, {emit(Op::GroupCount, Type::U32, {condition}), threads_});
  }
  void block_barrier() { quit_if(fails_in_some_thread(boolean(true))); }

  /// All arrivals together flip the top bit and leave the others zero, so the word needs no resetting.
  Value arrive() {
    const Value first = apply(Op::Sub, {u32(0x80000001), special(Special::Blocks)});
    return update(AtomicOp::Add, Order::Release, Type::U32, status, offsetof(abi::Status, barrier),
                  {select(is_first_block_, first, u32(1))});
  }

  void poll(Value address, std::uint32_t displacement, const auto& is_over) {
    const Value polls = emit(Op::Loop, {}, {}, pack(LoopHint{LoopHint::Waits}));
    break_if(is_over(update(AtomicOp::Load, Order::Acquire, Type::U32, address, displacement)), polls);
    end();
  }

  void poll_barrier(const auto& is_over) { poll(status, offsetof(abi::Status, barrier), is_over); }

  void meet_other_blocks(std::uint32_t step = 0) {
    in_first_thread([&] {
      const Value before = arrive();
      clear_spare_tallies(step);
      poll_barrier([&](Value now) { return apply(Op::Ge, apply(Op::Xor, {now, before}), 0x80000000); });
    });
    block_barrier();
  }

  /// Blocks count their arrivals in the low half of the step's tally and their flags in the high half. So a loop's
  /// condition comes with the barrier, and takes no further trip to memory.
  void meet_with_flag(std::uint32_t step, Value tally, Value flag) {
    constexpr std::uint32_t half = 16;
    constexpr std::uint32_t on_board = 8;
    in_first_thread([&] {
      update(AtomicOp::Add, Order::Release, Type::U32, tally, 0,
             {add(apply(Op::Shl, convert(get(flag), Type::U32), half), u32(1))});
      clear_spare_tallies(step);
      poll(tally, 0, [&](Value now) {
        write(board_, on_board, apply(Op::Ne, apply(Op::Shr, now, half), 0));
        return apply(Op::Eq, {apply(Op::And, now, (1U << half) - 1), special(Special::Blocks)});
      });
    });
    block_barrier();
    set(flag, wide(read(Type::Bool, board_, on_board)));
  }

  void grid_barrier() {
    block_barrier();
    meet_other_blocks();
  }

  void go_on_alone() {
    when(negate(is_first_block_), [&] { emit(Op::Continue, {}, {sleep_}); });
    set(mode_, apply(Op::Max, get(mode_), Leaving));
  }

  /// Tallies are reused after two more steps, so those may not run before every other block is asleep.
  void await_sleepers() {
    if (layout_.tallying_steps.empty()) return;
    in_first_thread([&] {
      poll_barrier([&](Value now) {
        return apply(Op::Eq, {apply(Op::And, add(now, u32(1)), 0x7FFFFFFF), special(Special::Blocks)});
      });
    });
    block_barrier();
  }

  // Points, at which the loop can be taken up. Each is named by its position in the source.

  Values cells_at(std::uint32_t point) {
    Values cells = own_cells_;
    std::ranges::copy(pieces_.live_cells(point), std::back_inserter(cells));
    return cells;
  }

  void save(std::uint32_t point, std::uint32_t kind) {
    in_first_thread([&] {
      write(scratch_, kind, u32(point));
      std::uint32_t offset = Scratch::saved_cells;
      for (const Value cell : cells_at(point)) write(scratch_, std::exchange(offset, offset + 8), get(cell));
    });
  }

  void restore_if_at(std::uint32_t point) {
    when(apply(Op::Eq, get(resume_), point), [&] {
      std::uint32_t offset = Scratch::saved_cells;
      for (const Value cell : cells_at(point)) set(cell, read(type(cell), scratch_, std::exchange(offset, offset + 8)));
      set(resume_, u32(0));
      // After a pause the first block restores, and its first thread soon saves over what slower warps have yet to
      // read.
      if (is_loop(source.code[point].op)) block_barrier();
    });
  }

  void begin_slice() {
    const Value resume_at = read(Type::U32, status, offsetof(abi::Status, resume_at));
    when(
        apply(Op::Eq, {resume_at, operand(region_, 1)}),
        [&] { set(resume_, read(Type::U32, scratch_, Scratch::pause_point)); },
        [&] { break_if(apply(Op::Ne, resume_at, 0), finished_); });
    block_barrier();
    in_first_thread([&] {
      write(status, offsetof(abi::Status, resume_at), u32(0));
      clear_tallies(Scratch::tally_sets * layout_.set_bytes, u32(0));
    });
    block_barrier();
  }

  /// At the start of a round.
  void look(std::uint32_t point) {
    set(until_look_, apply(Op::Sub, get(until_look_), 1));
    when(apply(Op::Eq, get(until_look_), 0), [&] {
      go_on_alone();
      emit(Op::Poll);
      block_barrier();
      const Value now = special(Special::Nanoseconds);
      const auto is_later = [&](Value since, Value by) {
        return emit(Op::GroupAny, Type::Bool, {apply(Op::Ge, {apply(Op::Sub, {now, since}), by})});
      };
      set(rounds_, add(get(rounds_), get(interval_)));
      set(interval_,
          select(is_later(get(last_look_), u64(look_nanoseconds)), apply(Op::Max, apply(Op::Div, get(interval_), 4), 1),
                 apply(Op::Min, scale(get(interval_), 2), longest_interval)));
      set(until_look_, get(interval_));
      set(last_look_, now);
      when(is_later(began_, operand(region_, 2)), [&] { pause(point); });
    });
  }

  void pause(std::uint32_t point) {
    set(until_look_, u32(first_interval));
    save(point, Scratch::pause_point);
    in_first_thread([&] { write_pause(*this, operand(region_, 1), wide(get(rounds_))); });
    emit(Op::Break, {}, {finished_});
  }

  void marker(const Pieces::Piece& piece) {
    const std::uint32_t at = piece.begin;
    const Op op = source.code[at].op;
    if (op == Op::If) {
      pieces_.bring_in(piece);
      emit(Op::If, {}, {select(is_running(), operand(at, 0), apply(Op::Lt, get(resume_), regions.middle(at)))});
    } else if (op == Op::Loop) {
      emit(Op::If, {}, {apply(Op::Lt, get(resume_), regions.end(at))});
      replace(at, emit(Op::Loop, {}, {}, pack(LoopHint{LoopHint::Rounds})));
      when(is_running(), [&] { source.code[at].pauses() ? void() : look(at); }, [&] { restore_if_at(at); });
    } else {
      if (op == Op::End && source.code[regions.parent(at)].pauses()) {
        go_on_alone();
        block_barrier();
        pause(regions.parent(at));
      }
      copy(at);
      if (op == Op::End && source.code[regions.parent(at)].op == Op::Loop) end();
    }
  }

  void clear_tallies(std::uint32_t bytes, Value offset) {
    for (std::uint32_t done = 0; done < bytes; done += 8)
      emit(Op::Write, {}, {tallies_, wide(offset), boolean(true), u64(0)}, pack(Access{done, 16}));
  }

  Value tally_set_after(Value set) {
    return apply(Op::And, add(set, u32(layout_.set_bytes)), Scratch::tally_sets * layout_.set_bytes - 1);
  }

  /// For the first thread, once the step has ended in its block.
  void clear_spare_tallies(std::uint32_t step) {
    if (layout_.tallying_steps.contains(step))
      when(is_first_block_, [&] { clear_tallies(layout_.set_bytes, tally_set_after(get(tally_set_))); });
  }

  /// One thread touches memory for all, so that all go on with the same value whatever else changes it.
  void touch_memory(std::uint32_t at) {
    const Type gives = source.code[at].type;
    go_on_alone();
    in_first_thread([&] {
      const Value value = copy(at);
      if (gives != Type::Void) write(board_, 0, value);
    });
    block_barrier();
    if (gives == Type::Void) return;
    pieces_.define(at, read(gives, board_, 0));
    emit(Op::Barrier);
  }

  void scalar_code(const Pieces::Piece& piece) {
    pieces_.declare(piece);
    when(is_running(), [&] {
      pieces_.bring_in(piece);
      for (std::uint32_t at = piece.begin; at < piece.end; ++at) {
        const Inst& inst = source.code[at];
        if (inst.op == Op::Tally) {
          pieces_.define(at, add(tallies_, wide(add(get(tally_set_), u32(layout_.tally_offsets.at(at))))));
        } else if (inst.op == Op::Total) {
          const auto flag = flags_.find(source.operands(at)[0]);
          pieces_.define(at, flag != flags_.end()
                                 ? get(flag->second)
                                 : read(Type::U64, operand(at, 0), static_cast<std::uint32_t>(8 * inst.immediate)));
        } else if (is_access(inst.op) || inst.op == Op::Log) {
          touch_memory(at);
        } else {
          pieces_.copy(at);
        }
      }
    });
  }

  /// Whether one block would likely take less time over a step than the grid's barrier does.
  Value is_small(std::uint32_t domain) {
    const Value work = iteration_count(*this, operands(domain));
    if (source.code[domain].op == Op::Groups) return apply(Op::Le, work, 1);
    return apply(Op::Le, {work, wide(spreads(domain) ? apply(Op::Div, threads_, 2) : scale(threads_, 2))});
  }

  [[nodiscard]] bool has_scalar_loops() const {
    return std::ranges::any_of(pieces_.all, [&](const Pieces::Piece& piece) {
      const auto ops = std::span(source.ops).subspan(piece.begin, piece.end - piece.begin);
      return piece.kind == Pieces::Piece::Code && std::ranges::any_of(ops, is_loop);
    });
  }

  void choose_team(const Pieces::Piece& piece) {
    pieces_.bring_in(piece);
    // All threads run the scalar code alike, and so agree on its faults, unless some have given up a loop in it.
    has_scalar_loops() ? block_barrier() : static_cast<void>(emit(Op::Quit, {}, {boolean(false)}, quit_after_fault));
    set(calm_, select(is_small(piece.begin), apply(Op::Sub, apply(Op::Max, get(calm_), 1), 1), get(patience_)));
    when(
        apply(Op::Or, {apply(Op::Eq, get(calm_), 0), apply(Op::Eq, special(Special::Blocks), 1)}),
        [&] {
          when(negate(is_in(Alone)), [&] {
            go_on_alone();
            await_sleepers();
            set(mode_, u32(Alone));
          });
        },
        [&] {
          when(negate(is_in(Together)), [&] {
            save(piece.begin, Scratch::wake_point);
            grid_barrier();
            set(mode_, u32(Together));
          });
        });
  }

  /// The tally of a step that reduces to one flag, unless a later step adds to that too.
  [[nodiscard]] Value tally_of_flag(std::uint32_t step) const {
    const std::optional<Reduction> reduction = Reduction::of(source, regions, step);
    if (!reduction || reduction->cells.size() != 1 || !reduction->is_of_flags()) return {};
    const auto merges_into_it = [&](const Inst& inst) {
      return inst.op == Op::Merge && source.operand_pool[inst.first_operand] == reduction->tally;
    };
    return std::ranges::count_if(source.code, merges_into_it) == 1 ? reduction->tally : Value();
  }

  void end_step_alone(std::uint32_t step, Value began) {
    const std::uint32_t limit = slow_cycles * (runner == Runner::Interpreter ? interpreter_slowdown : 1);
    when(fails_in_some_thread(apply(Op::Le, apply(Op::Sub, {special(Special::Cycles), began}), limit)), [&] {
      block_barrier();
      set(patience_, apply(Op::Min, scale(get(patience_), 2), most_patience));
      set(calm_, get(patience_));
    });
    in_first_thread([&] { clear_spare_tallies(step); });
  }

  /// A barrier ends each step, so the arrays of the one that was written from `first` on can lie over those of others.
  void overlay_shared_memory(std::uint32_t first) {
    if (group_steps_ == UINT16_MAX) return;
    ++group_steps_;
    for (Inst& inst : std::span(function.code).subspan(first)) {
      if (inst.op == Op::Shared)
        inst.immediate = pack(Storage{inst.storage().bytes, inst.storage().uninit, group_steps_});
    }
  }

  void step(const Pieces::Piece& piece) {
    const std::uint32_t at = piece.begin;
    const Value tally = tally_of_flag(at);
    const Value flag = tally ? flags_[tally] = variable(u64(0)) : Value();
    when(is_running(), [&] { choose_team(piece); }, [&] { restore_if_at(at); });
    when(is_running(), [&] {
      pieces_.bring_in(piece);
      if (layout_.tallying_steps.contains(at)) set(tally_set_, tally_set_after(get(tally_set_)));
      const Value is_together = is_in(Together);
      const Value began = special(Special::Cycles);
      const std::uint32_t first = function.size();
      write_domain(at, {select(is_together, special(Special::Blocks), u32(1)), threads_, flag});
      if (source.ops[at] == Op::Groups) overlay_shared_memory(first);
      when(
          is_together,
          [&] {
            block_barrier();
            flag ? meet_with_flag(at, mapped(tally), flag) : meet_other_blocks(at);
          },
          [&] { end_step_alone(at, began); });
    });
  }

  std::uint32_t region_;
  std::uint16_t group_steps_ = 0;
  Scratch layout_;
  Pieces pieces_;
  Value scratch_, threads_, is_first_block_, board_, began_, finished_, sleep_;
  Value resume_, mode_, calm_, patience_, until_look_, interval_, rounds_, last_look_;
  Values own_cells_;              ///< Those of the above that every block must agree on.
  Value tallies_, tally_set_;     ///< The address of all sets, and the offset of the one for the next step.
  std::map<Value, Value> flags_;  ///< For the tallies of tally_of_flag, the cell that has their total.
};

}  // namespace

ThreadCode write_persistent(const Function& kernel, std::uint32_t region, Runner runner) {
  return PersistentWriter(kernel, region, runner).run();
}

}  // namespace gyre::passes::gpu
