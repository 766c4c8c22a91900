// Whether a run is interpreted, and how one that the interpreter has given up starts again.
#include "runtime/items.hpp"
#include "runtime/waiting.hpp"

namespace gyre::runtime {

Forecast Items::forecast() const {
  // Copying more would take as long as a small kernel takes to compile.
  constexpr std::uint64_t most_saved = 1U << 30;
  const auto effort = [this](bool is_hopeful) {
    passes::Effort all;
    for (const Item& item : list) {
      if (item.error) continue;
      const passes::Effort own = prepared->effort(item.words, is_hopeful);
      all = {all.operations + own.operations, std::max(all.longest_path, own.longest_path),
             all.widest + std::max<double>(own.widest, passes::abi::map_threads), all.is_open || own.is_open};
    }
    return all;
  };
  return {effort(false), [effort] { return effort(true); }, Waiting::time_left(),
          can_restart && written_bytes() <= most_saved};
}

std::uint64_t Items::written_bytes() const {
  std::uint64_t bytes = 0;
  for (const Written& memory : written) bytes += memory.bytes;
  return bytes;
}

/// The caller plans its memory without knowing of the interpreter, which must therefore take little of what is left.
bool Items::can_spare_memory(const Interpreting& chosen) const {
  constexpr std::uint64_t parts = 16;
  return chosen.room_bytes + (chosen.gives_up_after ? written_bytes() : 0) <=
         prepared->core->device_pool.room() / parts;
}

void Items::take_interpreters_memory(Interpreting& chosen) {
  chosen.room = memory_.scratch(chosen.room_bytes);
  if (!chosen.gives_up_after) return;
  for (Written& memory : written) memory.copy = memory_.scratch(memory.bytes);
}

void Items::choose_tier() {
  if (list.empty()) return;
  const Tier tier = prepared->core->options.tier;
  const bool is_forced = (tier == Tier::Interpret || tier == Tier::Random) && prepared->core->backend->info.is_gpu;
  std::optional<Interpreting> chosen;
  if (is_forced || (prepared->may_interpret() && !executable().is_compiled()))
    chosen = executable().choose_tier(forecast());
  if (chosen && tier != Tier::Interpret && !can_spare_memory(*chosen)) chosen.reset();
  try {
    if (chosen) take_interpreters_memory(*chosen);
    interpreting_ = chosen;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::OutOfMemory) throw;
    if (tier == Tier::Interpret)
      throw Error(error.kind, error.problem, "the interpreter wants that much: raise the budget, or force no tier");
  }
  if (!interpreting_) executable().compile();
}

void Items::save_written() {
  if (!may_give_up()) return;
  for (const Written& memory : written) memory_.stream().copy(memory.copy, memory.address, memory.bytes);
}

bool Items::has_given_up() const {
  for (std::size_t item = 0; item < list.size(); ++item) {
    if (memory_.mailboxes()[item].site == passes::abi::too_slow) return true;
  }
  return false;
}

void Items::restart() {
  constexpr Seconds usual_wait_to_load{0.1};
  const Seconds allowed = interpreting_->gives_up_after.value_or(Seconds(0));
  try {
    const Patience for_loading(std::max(allowed, usual_wait_to_load));
    executable().compile();
    prepared->core->meters.compiled_reruns += 1;
    interpreting_.reset();
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Timeout) throw;
    interpreting_->gives_up_after = 2 * allowed;
  }
  for (const Written& memory : written) memory_.stream().copy(memory.address, memory.copy, memory.bytes);
}

}  // namespace gyre::runtime
