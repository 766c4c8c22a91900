// Whether a run is interpreted, and how one that the interpreter has given up starts again.
#include "runtime/items.hpp"
#include "runtime/waiting.hpp"

namespace gyre::runtime {

Forecast Items::forecast() const {
  // Copying more would take as long as a small kernel takes to compile.
  constexpr std::uint64_t most_saved = 1U << 30;
  Forecast forecast{.effort = {}, .time_left = Waiting::time_left()};
  for (const Item& item : list) {
    if (item.error) continue;
    const passes::Effort own = prepared->effort(item.words);
    passes::Effort& all = forecast.effort;
    all = {all.operations + own.operations, std::max(all.longest_path, own.longest_path),
           all.widest + std::max<double>(own.widest, passes::abi::map_threads), all.is_open || own.is_open};
  }
  std::uint64_t written_bytes = 0;
  for (const Written& memory : written) written_bytes += memory.bytes;
  forecast.can_restart = can_restart && written_bytes <= most_saved;
  return forecast;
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
  try {
    if (chosen) take_interpreters_memory(*chosen);
    interpreting_ = chosen;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::OutOfMemory || tier == Tier::Interpret) throw;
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
  executable().compile();
  prepared->core->meters.compiled_reruns += 1;
  interpreting_.reset();
  for (const Written& memory : written) memory_.stream().copy(memory.address, memory.copy, memory.bytes);
}

}  // namespace gyre::runtime
