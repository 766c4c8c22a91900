// Whether a run is interpreted or compiled. docs/tiers.md gives these rules in words.
#include <algorithm>
#include <random>

#include "cuda/compiled.hpp"
#include "runtime/waiting.hpp"

namespace gyre::cuda {
namespace {

/// A program is worth compiling once it has been interpreted for this long, or so many times.
constexpr Seconds worthwhile_time{2e-3};
constexpr unsigned worthwhile_runs = 3;
/// A run is interpreted only if its known work is at most this part of the wait for the compiler. It must also lose at
/// most this part of any time-out, which leaves compiling out but not interpreting.
constexpr double part_of_compile_time = 1.0 / 3, part_of_time_out = 1.0 / 20;

Seconds time_to_interpret(const passes::Effort& effort, unsigned processors) {
  constexpr Seconds on_one_thread{100e-9};
  constexpr Seconds on_one_processor{0.2e-9};
  return on_one_thread * effort.longest_path + on_one_processor * effort.operations / processors;
}

bool one_chance_in(unsigned count) {
  thread_local std::minstd_rand random;  // NOLINT(cert-msc51-cpp): a test should repeat.
  return random() % count == 0;
}

}  // namespace

bool Compiled::is_compiled(bool looks_in_caches) {
  // What the background has made is left for it to load, since that may have a long kernel to wait for.
  if (looks_in_caches && machine->get() == nullptr && !machine->is_on_its_way() && machine->are_cached())
    machine->load();
  return machine->get() != nullptr;
}

void Compiled::compile() {
  const bool needs_bytecode = (tier_ == Tier::Interpret || tier_ == Tier::Random) && !machine->sources->empty();
  if (needs_bytecode) static_cast<void>(interpreted());
  if (machine->get() != nullptr || (needs_bytecode && tier_ == Tier::Interpret)) return;
  machine->load();
  // Only now, so that it takes nothing from the run that is waiting.
  if (lacked_interpreter_) interpreter_->build_in_background();
}

const InterpretedKernels& Compiled::interpreted() {
  return *interpreted_.get(true, [&] {
    if (interprets_graphs() && std::ranges::count(plan.steps, passes::Step::Graph, &passes::Step::kind) != 0)
      static_cast<void>(library.conditioner());
    return std::make_shared<InterpretedKernels>(library, interpreter_->load(), *machine->sources, plan.steps);
  });
}

bool Compiled::interprets_next() const {
  return tier_ == Tier::Interpret || machine->get() == nullptr || (tier_ == Tier::Random && one_chance_in(2));
}

std::optional<runtime::Interpreting> Compiled::weigh_tiers(const runtime::Forecast& forecast) {
  if (is_compiled(true)) return {};
  const Seconds compiling = machine->compile_time();
  const bool may_be_long =
      time_to_interpret(forecast.effort, backend.info.processors) > compiling * part_of_compile_time;
  const passes::Effort effort = may_be_long ? forecast.hopeful_effort() : forecast.effort;
  const bool is_open = effort.is_open;
  const Seconds known = time_to_interpret(effort, backend.info.processors);
  const Seconds at_worst = is_open ? 2 * compiling : known;
  if (known > compiling * part_of_compile_time || (is_open && !forecast.can_restart) ||
      (forecast.time_left && at_worst > *forecast.time_left * part_of_time_out))
    return {};
  if (!interpreter_->if_built()) {
    lacked_interpreter_ = true;
    return {};
  }

  std::unique_lock lock(mutex_);
  // Runs can be queued faster than they end, and must not pile up more than the compiler would have cost them.
  const Clock::time_point now = Clock::now();
  if (busy_until_ > now + compiling) return {};
  busy_until_ = std::max(busy_until_, now) + std::chrono::duration_cast<Clock::duration>(known);
  const Seconds in_all = interpreted_time_ += known;
  const unsigned runs = ++interpreted_runs_;
  lock.unlock();
  if (runs >= worthwhile_runs || in_all >= worthwhile_time) compile_in_background();

  runtime::Interpreting chosen;
  static_cast<void>(interpreted());
  if (is_open || known >= worthwhile_time) chosen.worth_compiling_at = runtime::deadline_after(worthwhile_time);
  if (is_open) chosen.gives_up_after = compiling;
  return chosen;
}

std::optional<runtime::Interpreting> Compiled::choose_tier(const runtime::Forecast& forecast) {
  if (machine->sources->empty()) return {};
  std::optional chosen = tier_ == Tier::Auto ? weigh_tiers(forecast) : runtime::Interpreting();
  if (tier_ == Tier::Random) {
    compile();
    if (forecast.effort.is_open && forecast.can_restart && one_chance_in(4)) chosen->gives_up_after = Seconds(0);
  }
  if (chosen) chosen->room_bytes = interpreted().room_for(forecast.effort.widest);
  return chosen;
}

}  // namespace gyre::cuda
