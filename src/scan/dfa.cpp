#include "scan/dfa.hpp"

#include <algorithm>

namespace gyre::scan {
namespace {

/// The facts of a state: the Side before it in the lowest bits, and these.
constexpr char32_t still_searches = 4, has_read_nothing = 8;

}  // namespace

Dfa::Dfa(const Nfa& nfa, Nodes first_nodes, Goal goal)
    : nfa(nfa), first_nodes_(std::move(first_nodes)), goal_(goal), walker_(nfa) {
  starts_.fill(unknown);
}

Dfa::Move Dfa::intern(const State& state) {
  const auto [entry, is_new] = known_.try_emplace(state, static_cast<Move>(moves_.size() << flag_bits));
  if (!is_new) return entry->second;
  if (state.size() == 1) entry->second |= (state[0] & still_searches) != 0 ? is_idle : is_dead;
  states_.push_back(&entry->first);
  moves_.resize(moves_.size() + end_symbol() + 1, unknown);
  constexpr std::size_t overhead = 100;
  bytes_ += sizeof(Move) * (state.size() + end_symbol()) + overhead;
  return entry->second;
}

Dfa::Move Dfa::start(Side before, bool searches) {
  const auto side = static_cast<char32_t>(nfa.has_looks ? before : Side::Other);
  Move& known = starts_[side | (searches ? still_searches : 0)];
  if (known != unknown) return known;
  State state(1, side | (searches ? still_searches : goal_ == Goal::NotEmpty ? has_read_nothing : 0));
  if (!searches) state.append(first_nodes_.begin(), first_nodes_.end());
  return known = intern(state);
}

Dfa::Move Dfa::build(Move from, std::uint32_t symbol) {
  const State& state = *states_[row_of(from) / (end_symbol() + 1)];
  const bool is_end = symbol == end_symbol();
  const std::uint8_t byte = is_end ? 0 : nfa.byte_of[symbol];
  const Side after = is_end ? Side::Nothing : nfa.has_looks ? side_of(byte) : Side::Other;
  bool is_match = false;
  const auto visit = [&](std::uint32_t at) {
    if (is_match && goal_ == Goal::Preferred) return false;
    const Nfa::Node& node = nfa.nodes[at];
    is_match = is_match || (at == nfa.accept && (state[0] & has_read_nothing) == 0);
    if (node.kind == Nfa::Node::Byte && !is_end && nfa.takes(at, byte))
      reached_.append(node.next.begin(), node.next.end());
    return node.kind != Nfa::Node::Looks ||
           holds(static_cast<Look>(node.which), static_cast<Side>(state[0] % side_count), after);
  };
  reached_.assign(1, 0);
  walker_.begin();
  for (const char32_t node : std::u32string_view(state).substr(1)) walker_.walk(node, visit);
  const bool searches = (state[0] & still_searches) != 0;
  if (searches) {
    for (const std::uint32_t node : first_nodes_) walker_.walk(node, visit);
  }
  reached_[0] = static_cast<char32_t>(after) | (searches && !is_match && !is_end ? still_searches : 0);
  if (goal_ != Goal::Preferred) {
    std::sort(reached_.begin() + 1, reached_.end());
    reached_.erase(std::unique(reached_.begin() + 1, reached_.end()), reached_.end());
  }

  const bool forgets = bytes_ > most_bytes;
  if (forgets) {
    known_.clear();
    states_.clear();
    moves_.clear();
    starts_.fill(unknown);
    bytes_ = 0;
  }
  const Move made = intern(reached_) | (is_match ? has_matched : 0);
  if (!forgets) moves_[row_of(from) + symbol] = made;
  return made;
}

}  // namespace gyre::scan
