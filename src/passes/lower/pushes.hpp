#pragma once

#include <map>
#include <set>
#include <string>

#include "ir/function.hpp"

namespace gyre::passes {

/// The instruction that declares a queue, given that or a Bind of it.
[[nodiscard]] std::uint32_t queue_origin(const ir::Function& inlined, ir::Value queue);

/// Who pushes to an inlined pipeline's queues, and so which of them can grow without the run starting again.
class Pushers {
 public:
  /// Unless `may_pause`, only a queue that asks for it grows.
  Pushers(const ir::Function& inlined, const ir::Regions& regions, bool may_pause);

  /// For each domain that pushes: why it must not run twice, or nothing if that does no harm.
  std::map<std::uint32_t, std::string> harm;
  std::set<std::uint32_t> growing_queues;
  /// The pipeline's own pushes that surely come before all others, and how many each queue has. Room for these is
  /// taken from the start, so that seeding a queue does not make it one that grows.
  std::set<std::uint32_t> seeds;
  std::map<std::uint32_t, std::uint64_t> seed_counts;
};

}  // namespace gyre::passes
