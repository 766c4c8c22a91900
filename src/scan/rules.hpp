#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "scan/anchors.hpp"

namespace gyre::scan {

/// A pattern, with all that is worked out from it before any text is seen.
struct Rule {
  /// The states of `table` that end a check.
  enum Verdict : std::uint8_t { NoMatch, Matches, MayMatch, FirstState };

  explicit Rule(const Parsed& parsed);

  Nfa nfa;
  Anchors anchors;
  /// Not 0 if all its matches have this length and `table` knows them all, so that the host need not look at them.
  std::uint32_t exact_length = 0;
  std::vector<std::uint32_t> depths;  ///< Of each node, if it has an exact length.
  /// What the device follows from an anchor, or with an exact length from the start: the likeliest states of its DFA.
  /// A row for each from FirstState on, with the next state for each symbol.
  std::vector<std::uint16_t> table;
  std::array<std::uint16_t, side_count> first_states{};
};

/// Throws Error (Syntax, Limit, Argument).
[[nodiscard]] std::vector<Rule> compile_rules(const std::vector<std::string>& patterns, const ScanOptions& options);

}  // namespace gyre::scan
