#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "scan/nfa.hpp"

namespace gyre::scan {

/// The sets of nodes that a text can lead to, made when a text first does. It forgets them all when they take too
/// much memory, so a byte costs at worst one pass over the nodes. For one thread at a time.
class Dfa {
 public:
  enum class Goal : std::uint8_t {
    Preferred,  ///< The last match that it tells of is the one that the pattern prefers.
    Every,      ///< It tells of every match.
    NotEmpty,   ///< Likewise, but not of one that reads nothing.
  };
  /// A state, and what happened on the way to it.
  using Move = std::uint32_t;
  static constexpr Move has_matched = 1;  ///< Just before the symbol that was read.
  static constexpr Move is_dead = 2;      ///< Nothing more can match.
  static constexpr Move is_idle = 4;      ///< It searches, and no match is under way.

  Dfa(const Nfa& nfa, Nodes first_nodes, Goal goal);

  /// With `searches`, a match may also start at any later place, until one is found.
  Move start(Side before, bool searches);
  /// After either of these, only the Move that it gives is sure to be valid.
  Move step(Move from, std::uint32_t symbol) {
    const Move known = peek(from, symbol);
    return known != unknown ? known : build(from, symbol);
  }
  /// Equal to step() if that has been made before.
  [[nodiscard]] Move peek(Move from, std::uint32_t symbol) const { return moves_[row_of(from) + symbol]; }

  static constexpr std::uint32_t row_of(Move move) { return move >> flag_bits; }
  [[nodiscard]] std::uint32_t end_symbol() const { return static_cast<std::uint32_t>(nfa.byte_of.size()); }
  [[nodiscard]] bool is_nearly_full() const { return bytes_ > most_bytes / 2; }

  const Nfa& nfa;

 private:
  static constexpr unsigned flag_bits = 3;
  static constexpr Move unknown = ~0U;
  static constexpr std::size_t most_bytes = 32U << 20;
  /// A word of facts, and then the nodes that have just been reached.
  using State = std::u32string;

  Move build(Move from, std::uint32_t symbol);
  Move intern(const State& state);

  Nodes first_nodes_;
  Goal goal_;
  Walker walker_;
  std::unordered_map<State, Move> known_;
  std::vector<const State*> states_;
  std::vector<Move> moves_;  ///< A row for each state, with a Move for each symbol.
  std::array<Move, 2 * side_count> starts_{};
  std::size_t bytes_ = 0;
  State reached_;
};

}  // namespace gyre::scan
