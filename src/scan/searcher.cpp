#include "scan/searcher.hpp"

#include <algorithm>

#include "gyre/parallel.hpp"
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

/// About how many of the bytes `from` to `to` after `first` leave a DFA where it is. Those lookups need not wait for
/// each other.
template <std::int64_t ahead>
std::int64_t count_stays(const Dfa& dfa, Dfa::Move move, const std::uint8_t* first, std::int64_t from,
                         std::int64_t to) {
  constexpr std::int64_t stretch = 8;
  std::int64_t passed = 0;
  for (; from + passed + stretch <= to; passed += stretch) {
    Dfa::Move differs = 0;
#pragma GCC unroll 8
    for (std::int64_t k = 0; k < stretch; ++k)
      differs |= move ^ dfa.peek(move, dfa.nfa.symbol_of[first[ahead * (from + passed + k)]]);
    if (differs != 0) break;
  }
  return passed;
}

/// The same from `at` on, in whole parts and on all cores.
template <bool backwards>
std::uint64_t count_stays_in_parallel(const Dfa& dfa, Dfa::Move move, const Source& source, std::uint64_t at,
                                      std::uint64_t count) {
  constexpr std::uint64_t part = 1U << 20;
  std::vector<std::uint8_t> stays(count / part);
  for_each_in_parallel(stays.size(), [&](std::size_t i) {
    const std::uint64_t begin = backwards ? at - (i + 1) * part : at + i * part;
    Reader reader(source);
    const auto* const first = reinterpret_cast<const std::uint8_t*>(reader.read({begin, begin + part}).data());
    stays[i] = count_stays<1>(dfa, move, first, 0, part) == part ? 1 : 0;
  });
  return part * static_cast<std::uint64_t>(std::ranges::find(stays, 0) - stays.begin());
}

/// Feeds a DFA the bytes from `at` to `limit`, and looks whether it matches there. It stops sooner if it dies, or is
/// idle at `idle_from` or later.
template <bool backwards>
Reading feed(Dfa& dfa, bool searches, Reader& reader, Range text, std::uint64_t at, std::uint64_t limit,
             std::uint64_t idle_from = 0) {
  constexpr std::int64_t ahead = backwards ? -1 : 1;
  constexpr std::uint64_t to_next = backwards ? 1 : 0;  // The byte that is read at a place lies so far before it.
  constexpr std::uint64_t between_checks = 8192, steady_for_long = 1U << 20;
  const auto& symbol_of = dfa.nfa.symbol_of;
  const bool is_at_edge = at == (backwards ? text.end : text.begin);
  Dfa::Move move = dfa.start(is_at_edge ? Side::Nothing : side_of(reader.at(at + to_next - 1)), searches);
  Reading reading;
  std::uint64_t steady = 0;  // For about so many bytes, it has been in this state whenever that was looked at.
  while (at != limit) {
    const Excerpt& excerpt = reader.around(at - to_next);
    const auto* const first = reinterpret_cast<const std::uint8_t*>(&excerpt.bytes[at - to_next - excerpt.begin]);
    const auto count = static_cast<std::int64_t>(std::min(
        between_checks, backwards ? at - std::max(limit, excerpt.begin) : std::min(limit, excerpt.end()) - at));
    const auto place = [&](std::int64_t read) { return at + static_cast<std::uint64_t>(ahead * read); };
    const Dfa::Move before = move;
    for (std::int64_t i = 0; i < count; ++i) {
      move = dfa.step(move, symbol_of[first[ahead * i]]);
      constexpr std::int64_t between_tries = 64;
      if (i % between_tries == between_tries - 1 && (move & (Dfa::is_dead | Dfa::is_idle)) == 0)
        i += count_stays<ahead>(dfa, move, first, i + 1, count);
      if ((move & Dfa::has_matched) != 0) reading.matched_at = place(i);
      if ((move & Dfa::is_dead) != 0 || ((move & Dfa::is_idle) != 0 && place(i + 1) >= idle_from))
        return {reading.matched_at, place(i + 1), true};
    }
    at = place(count);
    Patience::check();
    steady = move == before ? steady + static_cast<std::uint64_t>(count) : 0;
    if (steady < steady_for_long || (move & Dfa::is_idle) != 0) continue;
    // What this reads in vain is in proportion to what has been read.
    const std::uint64_t tried = std::min(16 * steady, backwards ? at - limit : limit - at);
    const std::uint64_t passed = count_stays_in_parallel<backwards>(dfa, move, reader.source, at, tried);
    at = backwards ? at - passed : at + passed;
    if ((move & Dfa::has_matched) != 0) reading.matched_at = backwards ? at + 1 : at - 1;
    steady = passed == 0 ? 0 : steady + passed;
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
