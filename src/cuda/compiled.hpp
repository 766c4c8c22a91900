#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "cuda/interpreted_kernels.hpp"
#include "cuda/interpreter.hpp"
#include "cuda/machine_kernels.hpp"
#include "cuda/stream.hpp"

namespace gyre::cuda {

/// Each block that a stopped run has still to start delays the stop, so no grid is larger than this.
inline constexpr std::uint64_t most_blocks = 1U << 21;

inline std::uint64_t work_of(std::span<const std::uint32_t> extents, std::span<const std::uint64_t> frame) {
  std::uint64_t work = 1;
  for (const std::uint32_t extent : extents) work *= frame[extent];
  return work;
}

/// How many launches a step takes to cover its domain.
[[nodiscard]] std::uint64_t count_grids(const passes::Step& step, const LoadedKernel& kernel,
                                        std::span<const std::uint64_t> frame);

/// A plan with its kernels in either tier, and the graphs that its runs have built. tiers.cpp chooses between the
/// tiers, and executor.cpp runs it.
class Compiled final : public runtime::Executable {
 public:
  Compiled(const runtime::Request& request, passes::SplitOptions options, Tier tier,
           std::shared_ptr<Interpreter> interpreter, runtime::Backend& backend);
  ~Compiled() override { machine->abandon(); }
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;

  /// A loop that the host checks blocks, and so does queueing more than the driver has room for.
  [[nodiscard]] bool needs_host(std::span<const std::uint64_t> frame) const override;
  void run(runtime::Execution& execution) override;
  [[nodiscard]] bool may_pause() const override { return may_pause_; }
  void export_code(runtime::MachineCode& into) override;
  [[nodiscard]] std::optional<std::string> why_not_recordable(std::span<const std::uint64_t> frame) override;

  void compile() override;
  void compile_in_background() override { machine->load_in_background(); }
  [[nodiscard]] bool is_compiled(bool looks_in_caches) override;
  [[nodiscard]] std::optional<runtime::Interpreting> choose_tier(const runtime::Forecast& forecast) override;
  /// Made when it is first wanted.
  [[nodiscard]] const InterpretedKernels& interpreted();
  /// Whether the next launch of a run that uses the interpreter should.
  [[nodiscard]] bool interprets_next() const;
  /// WHILE nodes need a module of their own, so the host checks an interpreted loop unless it may not.
  [[nodiscard]] bool interprets_graphs() const { return !may_fall_back || tier_ == Tier::Random; }

  /// Each stream has its own graphs, since the launches of one graph never overlap.
  struct GraphSlot {
    std::unique_ptr<Chain> chain;
    std::unique_ptr<WhileGraph> loop;
    bool was_wanted = false;
  };
  GraphSlot& graph_slot(const Stream& stream, std::uint32_t first_step, std::size_t copies);

  Library& library;
  const Context& context;
  runtime::Backend& backend;
  std::vector<std::shared_ptr<const ir::ForeignKernel>> foreign_sources;
  std::vector<LoadedKernel> foreign;
  std::shared_ptr<MachineKernels> machine;
  ArgumentTable table{0};  ///< For the machine code.
  const std::uint64_t slice_nanoseconds;
  /// From this step on, all do nothing behind a loop that has paused, and are few. So they are queued without a wait.
  std::uint32_t first_optimistic = 0;
  /// A driver may refuse a WHILE node that its version allows. The host then checks the loop, unless that was
  /// forbidden.
  const bool may_fall_back;
  std::atomic<bool> has_fallen_back = false;

 private:
  void survey_loops();
  /// About how many steps a run queues, if each loop on the device is one.
  [[nodiscard]] double count_steps(std::span<const std::uint64_t> frame) const;
  [[nodiscard]] std::optional<runtime::Interpreting> weigh_tiers(const runtime::Forecast& forecast);

  const Tier tier_;
  const std::shared_ptr<Interpreter> interpreter_;
  runtime::Memo<bool, const InterpretedKernels> interpreted_{1};
  bool may_pause_ = false;
  std::atomic<bool> lacked_interpreter_ = false;
  std::mutex mutex_;
  unsigned interpreted_runs_ = 0;
  // Both as they were forecast.
  Seconds interpreted_time_{};
  Clock::time_point busy_until_;
  std::map<std::tuple<const Stream*, std::uint32_t, std::size_t>, GraphSlot> graphs_;
};

}  // namespace gyre::cuda
