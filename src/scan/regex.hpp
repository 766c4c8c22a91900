#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gyre/scanner.hpp"

namespace gyre::scan {

namespace limits {
inline constexpr std::size_t patterns = 1U << 20, pattern_bytes = 1U << 20, nesting = 256, groups = 1000;
inline constexpr std::uint32_t count = 10'000;
/// Of the automaton of one pattern, which has its counted repeats written out, and of all together.
inline constexpr std::size_t nodes = 1U << 21, all_nodes = 1U << 24;
}  // namespace limits

using ByteSet = std::bitset<256>;

/// A test of the place between two bytes.
enum class Look : std::uint8_t { TextStart, TextEnd, LineStart, LineEnd, WordEdge, NoWordEdge };

constexpr bool is_word(unsigned byte) { return byte == '_' || byte - '0' < 10 || (byte | 0x20U) - 'a' < 26; }

struct Regex {
  enum Kind : std::uint8_t { Sequence, Either, Byte, Looks, Repeat, Group };
  static constexpr std::uint32_t endless = ~0U;

  Kind kind = Sequence;
  Look look{};
  bool is_lazy = false;
  std::uint32_t least = 0, most = 0;  ///< Of a Repeat.
  std::uint32_t group = 0;            ///< From 0.
  ByteSet bytes{};
  std::vector<Regex> parts{};
};

struct Parsed {
  Regex regex;
  std::uint32_t groups = 0;
  std::size_t nodes = 0;  ///< At least as many as its automaton has.
};

/// `number` is the pattern's position in its list, for messages. Throws Error (Syntax, Limit).
[[nodiscard]] Parsed parse(std::string_view pattern, std::size_t number, const ScanOptions& options);

}  // namespace gyre::scan
