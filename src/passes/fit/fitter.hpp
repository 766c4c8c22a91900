#pragma once

#include <set>

#include "ir/builder.hpp"
#include "passes/common/dependence.hpp"
#include "passes/common/reduction.hpp"
#include "passes/fit/polynomials.hpp"
#include "passes/fit/questions.hpp"

namespace gyre::passes {

/// The state of `apply_facts`. Each of its parts has a file, which is named below.
class Fitter : ir::Rewriter {
 public:
  Fitter(const ir::Function& flat, const Facts& facts, bool keeps_loops_persistent);
  ir::Function run();

 private:
  using Value = ir::Value;

  // fitter.cpp: values and launches.
  void write(std::uint32_t begin, std::uint32_t stop);
  std::uint32_t instruction(std::uint32_t at);
  [[nodiscard]] Type narrow_type(std::uint32_t at) const;
  Value pure(std::uint32_t at);
  void launch(std::uint32_t domain);
  void size_spans(std::uint32_t domain, bool may_use_tables);
  void work_out_reciprocals(std::uint32_t domain);
  std::vector<Value> open_map(std::uint32_t map, std::vector<Value> extents);
  [[nodiscard]] std::uint32_t after_indices(std::uint32_t domain) const;
  [[nodiscard]] std::uint32_t after_shared_part(std::uint32_t map) const;
  void write_iteration(std::uint32_t begin, std::uint32_t stop);
  void give_indices(std::uint32_t domain, std::span<const Value> indices);
  /// About how many instructions are left of these once the facts are applied.
  [[nodiscard]] std::uint32_t cost(std::uint32_t begin, std::uint32_t stop) const;
  [[nodiscard]] bool has_any(std::uint32_t region, const std::function<bool(std::uint32_t)>& test) const;

  // fit_loops.cpp
  std::vector<Value> narrow_range(std::uint32_t loop);
  /// The rounds of a loop whose range is constant once the facts are applied.
  [[nodiscard]] std::optional<std::uint64_t> known_rounds(std::uint32_t loop) const;
  /// The rounds of a loop that is short enough to be written out, and else 0.
  [[nodiscard]] std::uint32_t few_rounds(std::uint32_t loop) const;
  [[nodiscard]] bool can_be_copied(std::uint32_t region) const;
  [[nodiscard]] bool is_broken(std::uint32_t loop) const;
  void round(std::uint32_t loop, Value counter);
  [[nodiscard]] std::uint32_t copies_of_round(std::uint32_t loop) const;
  [[nodiscard]] ir::LoopHint striding(std::uint32_t loop, std::uint32_t at_a_time) const;
  void unrolled(std::uint32_t loop, const std::vector<Value>& range);
  /// Whether it has many rounds, counts in 32 bits and has a small constant step.
  [[nodiscard]] bool is_long(std::uint32_t loop) const;
  void rolled(std::uint32_t loop, const std::vector<Value>& range);
  void counted_loop(std::uint32_t loop);

  // fit_checks.cpp
  /// The comparisons that check an index which follows the counter, and that the facts leave open.
  [[nodiscard]] std::set<std::uint32_t> bounds_tests_of(std::uint32_t loop) const;
  Value index_in_round(std::uint32_t loop, Value index, Value counter);
  void with_checks_first(std::uint32_t loop, const std::function<void()>& write_loop);

  // fit_rows.cpp
  std::uint32_t rows_for(std::uint32_t map);
  void map_by_rows(std::uint32_t map, std::uint32_t rows);

  // fit_pairs.cpp
  std::optional<std::uint32_t> loop_for_pairs(std::uint32_t map);
  /// Does the work once, or within a map by pairs once for each of the two.
  void in_each_iteration(const std::function<void()>& work);
  void map_by_pairs(std::uint32_t map, std::uint32_t loop);

  // fit_spreads.cpp
  [[nodiscard]] std::uint32_t team_for(std::uint32_t map) const;
  [[nodiscard]] bool parts_share_memory(std::uint32_t map) const;
  void map_by_teams(std::uint32_t map, std::uint32_t lanes);
  void meet();
  void team_spread(std::uint32_t spread);
  std::uint32_t neighbours_for(std::uint32_t spread);
  void combine_team(const Reduction& reduction);

  /// The lanes that run one iteration of a map together.
  struct Team {
    std::uint32_t lanes = 0;
    Value lane{};
    bool shares_memory = false;  ///< One part of the iteration may touch what an earlier part has.
    bool is_in_spread = false;
  };

  const Facts& facts_;
  const bool keeps_loops_persistent_;
  const ir::Regions regions_;
  const Dependence device_;
  Polynomials polynomials_;
  const LowZeros zeros_;
  std::map<Value, Value> reciprocals_;  ///< Of the open launch's divisors.
  /// What a Break or a Continue of each loop that is being rewritten becomes.
  struct Jump {
    ir::Op continues;
    Value target;
  };
  std::map<std::uint32_t, Jump> jumps_;
  mutable std::map<std::uint32_t, std::uint32_t> few_rounds_;  ///< Remembered, since loops nest.
  bool is_in_plain_map_ = false;                               ///< One whose threads each take one iteration at a time.
  std::set<std::uint32_t> passed_tests_;                       ///< Known to hold in every round of the open loop.
  /// What each instruction of the source has become in one iteration.
  using Meanings = std::vector<std::pair<std::uint32_t, Value>>;
  std::vector<Meanings> pair_;
  Team team_;
};

}  // namespace gyre::passes
