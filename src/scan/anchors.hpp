#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "scan/nfa.hpp"

namespace gyre::scan {

/// The filter sets this bit in every byte of a text, so that it does not tell the cases of a letter apart.
inline constexpr std::uint8_t case_bit = 0x20;
inline constexpr std::size_t usual_gram = 4, longest_gram = 8;

/// Bytes that a match may hold at an anchor, each with the `case_bit`.
struct Gram {
  std::string bytes;
  std::uint32_t anchor;
};

/// Nodes of which every match passes through one, chosen so that what can be read from them on is rare.
struct Anchors {
  explicit Anchors(const Nfa& nfa);

  Nodes nodes;
  /// Every match holds one of these. If there are none, nothing rare was found, and the only anchor is the start.
  std::vector<Gram> grams;
};

/// About what part of source code, configuration and prose this byte is.
[[nodiscard]] double share_of(std::uint8_t byte);

/// If all paths from the start to a node read equally many bytes: that number, for each node.
[[nodiscard]] std::optional<std::vector<std::uint32_t>> fixed_depths(const Nfa& nfa);

}  // namespace gyre::scan
