#include "scan/searcher.hpp"

#include <algorithm>

#include "gyre/patience.hpp"

namespace gyre::scan {
namespace {

/// The nodes that a path can pass before it comes to an anchor.
Nodes nodes_before(const Nfa& reversed, const Nodes& anchors) {
  std::vector<bool> is_before(reversed.nodes.size());
  Nodes found;
  for (Nodes waiting = anchors; !waiting.empty();) {
    const std::uint32_t at = waiting.back();
    waiting.pop_back();
    for (const std::uint32_t next : reversed.nodes[at].next) {
      if (is_before[next]) continue;
      is_before[next] = true;
      found.push_back(next);
      waiting.push_back(next);
    }
  }
  return found;
}

struct Reading {
  std::optional<std::uint64_t> matched_at;  ///< The last place.
  std::uint64_t stopped_at = 0;
  bool is_over = false;  ///< Otherwise it came to its limit.
};

/// Feeds a DFA the bytes from `at` to `limit`, and looks whether it matches there. It stops sooner if it dies, or is
/// idle at `idle_from` or later.
template <bool backwards>
Reading feed(Dfa& dfa, bool searches, Reader& reader, Range text, std::uint64_t at, std::uint64_t limit,
             std::uint64_t idle_from = 0) {
  constexpr std::int64_t ahead = backwards ? -1 : 1;
  constexpr std::uint64_t to_next = backwards ? 1 : 0;  // The byte that is read at a place lies so far before it.
  constexpr std::uint64_t between_checks = 8192;
  const auto& symbol_of = dfa.nfa.symbol_of;
  const bool is_at_edge = at == (backwards ? text.end : text.begin);
  Dfa::Move move = dfa.start(is_at_edge ? Side::Nothing : side_of(reader.at(at + to_next - 1)), searches);
  Reading reading;
  while (at != limit) {
    const Excerpt& excerpt = reader.around(at - to_next);
    const auto* const first = reinterpret_cast<const std::uint8_t*>(&excerpt.bytes[at - to_next - excerpt.begin]);
    const auto count = static_cast<std::int64_t>(std::min(
        between_checks, backwards ? at - std::max(limit, excerpt.begin) : std::min(limit, excerpt.end()) - at));
    const auto place = [&](std::int64_t read) { return at + static_cast<std::uint64_t>(ahead * read); };
    for (std::int64_t i = 0; i < count; ++i) {
      move = dfa.step(move, symbol_of[first[ahead * i]]);
      // While it stays in one state, the lookups need not wait for each other.
      constexpr std::int64_t stretch = 16;
      const auto stays = [&] {
        Dfa::Move differs = 0;
        for (std::int64_t k = 1; k <= stretch; ++k) differs |= move ^ dfa.peek(move, symbol_of[first[ahead * (i + k)]]);
        return differs == 0;
      };
      if (i % (4 * stretch) == 4 * stretch - 1 && (move & (Dfa::is_dead | Dfa::is_idle)) == 0) {
        while (i + stretch < count && stays()) i += stretch;
      }
      if ((move & Dfa::has_matched) != 0) reading.matched_at = place(i);
      if ((move & Dfa::is_dead) != 0 || ((move & Dfa::is_idle) != 0 && place(i + 1) >= idle_from))
        return {reading.matched_at, place(i + 1), true};
    }
    at = place(count);
    Patience::check();
  }
  reading.is_over = at == (backwards ? text.begin : text.end);
  if ((dfa.step(move, reading.is_over ? dfa.end_symbol() : symbol_of[reader.at(at - to_next)]) & Dfa::has_matched) != 0)
    reading.matched_at = at;
  reading.stopped_at = at;
  return reading;
}

}  // namespace

Searcher::Searcher(const Rule& rule)
    : reversed_(rule.nfa.reversed()),
      forward_(rule.nfa, {rule.nfa.start}, Dfa::Goal::Preferred),
      to_start_(reversed_, {reversed_.start}, Dfa::Goal::Every),
      before_anchors_(reversed_, nodes_before(reversed_, rule.anchors.nodes), Dfa::Goal::Every) {}

std::uint64_t Searcher::earliest_start(Reader& reader, Range text, std::uint64_t floor, std::uint64_t place) {
  if (floor >= place) return place;
  return feed<true>(before_anchors_, false, reader, text, place, floor).matched_at.value_or(place);
}

std::optional<Searcher::Finding> Searcher::find(Reader& reader, Range text, Range starts, std::uint64_t horizon) {
  const std::uint64_t limit = std::min(text.end, horizon);
  // A match most often starts at the first place that may have one, and needs far fewer states if that is assumed.
  for (const bool searches : {false, true}) {
    const Reading reading = feed<false>(forward_, searches, reader, text, starts.begin, limit, starts.end);
    if (!reading.is_over) return std::nullopt;
    if (reading.matched_at) {
      const std::uint64_t end = *reading.matched_at;
      const std::uint64_t start =
          searches ? feed<true>(to_start_, false, reader, text, end, starts.begin).matched_at.value() : starts.begin;
      return Finding{Range{start, end}, end};
    }
    starts.end = searches ? reading.stopped_at : starts.end;
  }
  return Finding{std::nullopt, starts.end};
}

}  // namespace gyre::scan
