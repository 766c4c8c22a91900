#pragma once

#include <map>

#include <functional>

#include "passes/common/reduction.hpp"
#include "passes/common/spreads.hpp"
#include "passes/gpu/lower.hpp"
#include "passes/gpu/sweeps.hpp"
#include "passes/plan/kernel_builder.hpp"

namespace gyre::passes::gpu {

/// Writes one thread's share of a domain. Its parts are in threads.cpp, wide.cpp, reduce.cpp, tables.cpp and
/// spread.cpp.
class ThreadWriter : public ir::Rewriter {
 public:
  /// The blocks that share a domain, and the threads of each, as u32 values. Except in a group kernel, `threads` is a
  /// power of two and at least a warp. Without `blocks`, each block takes one share, counted from the frame's first.
  struct Team {
    ir::Value blocks, threads;
    /// If set, the domain's one reduction is a flag, and this cell gets its word for the block in place of the tally.
    ir::Value flag{};
  };

  ThreadWriter(const ir::Function& kernel, Runner runner) : Rewriter(kernel), regions(kernel), runner(runner) {
    function.level = ir::Level::Thread;
  }

  /// Gives the iterations or groups that are worth a block of `abi::map_threads`.
  std::uint32_t write_domain(std::uint32_t domain, Team team);

  const ir::Regions regions;
  const Runner runner;

 protected:
  using Value = ir::Value;
  using Values = std::vector<Value>;

  Value wide(Value value) { return convert(value, Type::U64); }
  Value is_first_thread() { return apply(ir::Op::Eq, special(ir::Special::Thread), 0); }
  void quit_if(Value condition) { emit(ir::Op::Quit, {}, {condition}); }

 private:
  /// The most lanes that a kernel with a spread gives to one iteration. More would push in more and smaller atomics.
  static constexpr std::uint32_t most_helpers = 4;

  /// A sweep's elements live in cells while the iterations run: loaded before them, and stored after.
  struct Staged {
    Value root, offset;
    Values elements{}, is_dirty{};
  };
  /// What each lane has to run of a spread. `length` is 32 bits wide unless the index is 64.
  struct Range {
    Value begin, length;
    Values captures;
  };

  /// Where a block collects the atomics on one buffer.
  struct Table {
    Value root;
    Type type;
    ir::AtomicOp atomic{};
    std::uint32_t copies = 1;
  };

  // threads.cpp
  std::uint32_t share_map();
  Values indices_of(Value linear);
  std::uint32_t share_domain(std::uint32_t domain, Team team);
  Value lane() { return apply(ir::Op::And, special(ir::Special::Thread), ir::warp_size - 1); }
  Value warp() { return apply(ir::Op::Div, special(ir::Special::Thread), ir::warp_size); }
  Value any_lane(Value condition) { return apply(ir::Op::Ne, emit(ir::Op::Ballot, Type::U32, {condition}), 0); }
  Value shuffle(Value value, Value from) { return emit(ir::Op::Shuffle, type(value), {value, from}); }
  Values shuffle(Values values, Value from);
  Value block_number();
  void share(Value first, Value limit, Value per_block, const std::function<void(Value)>& body);
  void copy_invariants(std::uint32_t until);
  void body(std::span<const Value> indices, const std::function<bool(std::uint32_t)>& chosen = {});
  void iteration(Value linear) { body(indices_of(linear)); }
  void groups();
  void map();

  // wide.cpp
  void regular_values(std::span<const Value> indices);
  Values advanced(Values indices, std::uint32_t by);
  Value can_go_wide(Value linear, const Values& first);
  [[nodiscard]] std::uint8_t alignment(const Sweep& sweep) const;
  [[nodiscard]] std::uint64_t element_access(const Sweep& sweep, std::uint32_t k) const;
  Staged stage(const Sweep& sweep);
  void write_back(const Sweep& sweep, const Staged& staged);
  void wide_iterations(Values first);

  // reduce.cpp
  void for_each_distance(const Reduction& reduction, Value levels, const std::function<void(Value)>& step);
  void across_lanes(const Reduction& reduction, Value levels);
  void across_block(const Reduction& reduction);
  void add_to_tally(const Reduction& reduction, std::span<const ir::AtomicOp> atomics);
  void ordered_map(const Reduction& reduction);
  void ordered_runs(Value first, Value run, std::uint32_t rounds);
  void read_blocks(const Reduction& reduction, Value first, std::uint32_t count, Value limit);
  void combine_blocks(const Reduction& reduction, Value blocks);

  // tables.cpp
  Value table_offset(const Table& table, Value element, Value copy);
  Value neutral(const Table& table);
  void open_tables();
  void collect(const Table& table, std::uint32_t at);
  void close_tables();

  // spread.cpp
  [[nodiscard]] bool spreads_over_block() const;
  void spreading_map();
  void iteration_together(Value linear, Value is_active, Value helper_bits);
  void share_spread(const SharedSpread& spread, Value is_active, Value helper_bits);
  void round(const SharedSpread& spread, const Values& captures, Value begin, Value offset);
  Value by_block(const SharedSpread& spread, const Range& range);
  void by_neighbours(const SharedSpread& spread, const Range& range, Value helper_bits);
  void by_warp(const SharedSpread& spread, Range range);
  void end_to_end(const SharedSpread& spread, const Range& range);
  Value all_lanes(Value condition);
  void require_whole_warp();

  std::uint32_t domain_ = 0;
  Team team_;
  Values extents_, reciprocals_;
  std::map<Value, Table> tables_;  ///< By their Pointers.
  Value total_;
  Sweeps sweeps_;
  std::vector<SharedSpread> spreads_;
};

}  // namespace gyre::passes::gpu
