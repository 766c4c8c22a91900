#pragma once

#include <cstdint>
#include <optional>

#include "scan/dfa.hpp"
#include "scan/rules.hpp"
#include "scan/text.hpp"

namespace gyre::scan {

/// Finds one rule's exact matches on the host, each in linear time. For one thread at a time; it gets faster with use.
class Searcher {
 public:
  explicit Searcher(const Rule& rule);

  /// The first place from `floor` on where a match may start that has yet to come to its anchor at `place`.
  std::uint64_t earliest_start(Reader& reader, Range text, std::uint64_t floor, std::uint64_t place);

  struct Finding {
    std::optional<Range> match;
    std::uint64_t reached;  ///< If there is no match, none starts before this.
  };
  /// Looks for the first match from `starts.begin` on, which may be empty, at least as far as `starts.end`. Gives
  /// nothing if that would take it past `horizon`.
  std::optional<Finding> find(Reader& reader, Range text, Range starts, std::uint64_t horizon);

 private:
  Nfa reversed_;
  Dfa forward_, to_start_, before_anchors_;
};

}  // namespace gyre::scan
