#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>

#include "passes/fit/fit.hpp"
#include "runtime/entry.hpp"

namespace gyre::runtime {

/// An entry on one device, with the variants of its code. Each is planned when it is first wanted. Thread-safe.
class Prepared {
 public:
  struct Variant {
    std::unique_ptr<Executable> executable;
    std::unique_ptr<Prologue> prologue;
    passes::Answers assumed{};
  };

  Prepared(std::shared_ptr<Core> core, std::shared_ptr<const Entry> entry);

  /// Makes machine code of the general variant now, and of any other before its first run.
  void compile_ahead();
  /// Whether a run may be given to the interpreter while its variant has no machine code.
  [[nodiscard]] bool may_interpret() const { return core->options.tier == Tier::Auto && !compiles_ahead_; }
  [[nodiscard]] passes::Effort effort(std::span<const std::uint64_t> words, bool is_hopeful) const;

  /// The one that is right for all arguments.
  Variant& general();
  Variant& for_batches();
  /// One whose loops never pause, since no host is there to resume a replayed graph.
  Variant& for_recording();
  /// The general one, or for a large run one that is fitted to these words of the entry's parameters.
  Variant& for_arguments(std::span<const std::uint64_t> words);
  /// This entry for an iteration limit or a capture.
  std::shared_ptr<Prepared> lowered_anew(const passes::Lowering& lowering);

  const std::shared_ptr<Core> core;
  const std::shared_ptr<const Entry> entry;
  std::shared_ptr<Allocation> tables;

 private:
  /// Arguments that keep changing must not keep the compiler busy.
  static constexpr std::size_t most_fitted = 8;

  Variant plan(bool for_batches, const passes::Fit* fit = nullptr, bool is_recorded = false);
  Variant* find_fitted(const passes::Answers& answers, bool is_large);

  std::optional<passes::Questions> questions_;  ///< On a GPU.
  std::atomic<bool> has_general_ = false, compiles_ahead_ = false;
  Variant general_, batched_, recorded_;
  std::deque<Variant> fitted_;
  std::vector<passes::Answers> wanted_once_;
  std::map<passes::Lowering, std::shared_ptr<Prepared>> lowered_anew_;
  std::mutex mutex_;
};

}  // namespace gyre::runtime
