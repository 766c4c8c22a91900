// Each match of a rule decides where the next may start, so one rule's hits would have to be settled in order. Threads
// therefore *guess*: each settles a piece as if no match reached into it. The pieces are then joined in order, and
// only where a guess was wrong is a little searched again.
#include "scan/settle.hpp"

#include <algorithm>
#include <map>

#include "gyre/parallel.hpp"
#include "gyre/patience.hpp"

namespace gyre::scan {

/// Places of one text at which a rule may have an anchor.
struct Window {
  Range places;
  std::uint64_t text;
  bool has_starts = false;  ///< Whether `places` has been widened to all where a match with such an anchor may start.
};

struct Piece {
  std::uint32_t rule;
  std::size_t first, last;  ///< Of the rule's windows.
  std::vector<Match> guessed{};
  std::uint64_t reached = 0;  ///< `guessed` has all that start before this.
};

namespace {

constexpr std::uint64_t piece_bytes = 256U << 10, piece_windows = 128;
/// A guess stops this far past its piece. Otherwise each piece of one huge match would be searched to its end.
constexpr std::uint64_t guess_beyond = 64U << 10;
constexpr std::uint64_t no_horizon = ~0ULL;

void add_windows(std::vector<Window>& windows, std::span<const std::uint64_t> ends, std::uint64_t text, Range places) {
  if (!windows.empty()) places.begin = std::max(places.begin, windows.back().places.end);
  for (; text + 1 < ends.size() && ends[text] < places.end; ++text) {
    const Range own{std::max(places.begin, ends[text]), std::min(places.end, ends[text + 1])};
    if (own.begin >= own.end) continue;
    Window* const last = windows.empty() ? nullptr : &windows.back();
    if (last != nullptr && last->text == text && last->places.end == own.begin &&
        own.end - last->places.begin <= piece_bytes) {
      last->places.end = own.end;
    } else {
      windows.push_back({own, text});
    }
  }
}

std::vector<Piece> cut_into_pieces(const std::map<std::uint32_t, std::vector<Window>>& windows) {
  std::vector<Piece> pieces;
  for (const auto& [rule, own] : windows) {
    for (std::size_t next = 0; next < own.size();) {
      Piece& piece = pieces.emplace_back(Piece{rule, next, next});
      for (std::uint64_t bytes = 0; next < own.size() && bytes < piece_bytes / 2 && next - piece.first < piece_windows;
           ++next)
        bytes += own[next].places.end - own[next].places.begin;
      piece.last = next;
    }
  }
  return pieces;
}

/// Each list is in order.
std::vector<Match> merge_all(std::vector<std::vector<Match>> lists) {
  std::erase_if(lists, [](const std::vector<Match>& list) { return list.empty(); });
  constexpr std::size_t worth_threads = 1U << 17;
  std::size_t total = 0;
  for (const std::vector<Match>& list : lists) total += list.size();
  while (lists.size() > 1) {
    const std::size_t pairs = lists.size() / 2;
    const auto merge_pair = [&](std::size_t i) {
      const std::vector<Match> first = std::move(lists[i]);
      const std::vector<Match>& second = lists[lists.size() - 1 - i];
      lists[i].resize(first.size() + second.size());
      std::ranges::merge(first, second, lists[i].begin());
    };
    if (total >= worth_threads) for_each_in_parallel(pairs, merge_pair);
    for (std::size_t i = 0; total < worth_threads && i < pairs; ++i) merge_pair(i);
    lists.resize(lists.size() - pairs);
  }
  return lists.empty() ? std::vector<Match>() : std::move(lists[0]);
}

}  // namespace

/// Goes through one rule's windows, from match to match.
class Settler::Walk {
 public:
  Walk(Settler& settler, std::uint32_t rule, std::span<Window> windows, const Source& source,
       std::span<const std::uint64_t> ends)
      : settler_(settler),
        rule_(rule),
        windows_(windows),
        reader_(source),
        ends_(ends),
        searcher_(settler.borrow(rule)) {}

  void guess(Piece& piece) {
    next_ = piece.first;
    while (step(piece, windows_[piece.last - 1].places.end + guess_beyond, piece.guessed)) {
    }
    piece.reached = cursor_;
  }

  /// A search that starts again at some place finds what the guess did from there on, unless a guess spans that place.
  void join(Piece& piece, std::vector<Match>& matches) {
    const auto start_of = [&](const Match& match) { return ends_[match.text] + match.start; };
    const auto first_ahead = [&] { return std::ranges::lower_bound(piece.guessed, cursor_, {}, start_of); };
    const auto is_spanned = [&] {
      const auto ahead = first_ahead();
      return !settler_.overlaps_ && ahead != piece.guessed.begin() && ends_[ahead[-1].text] + ahead[-1].end > cursor_;
    };
    Patience::check();
    next_ = piece.first;
    while (is_spanned() && step(piece, no_horizon, matches)) {
    }
    if (cursor_ < piece.reached && !is_spanned()) {
      matches.insert(matches.end(), first_ahead(), piece.guessed.end());
      cursor_ = piece.reached;
    }
    while (step(piece, no_horizon, matches)) {
    }
    piece.guessed = {};
  }

  void finish() { settler_.give_back(rule_, std::move(searcher_)); }

 private:
  /// One search. False if the piece has no window left, or the search would pass the horizon.
  bool step(const Piece& piece, std::uint64_t horizon, std::vector<Match>& matches) {
    while (next_ < piece.last && windows_[next_].places.end <= cursor_) ++next_;
    if (next_ == piece.last) return false;
    Window& window = windows_[next_];
    const Range text{ends_[window.text], ends_[window.text + 1]};
    if (!std::exchange(window.has_starts, true)) {
      // A match that starts before the last window's end is that window's to find.
      const std::uint64_t floor = std::max(text.begin, next_ == 0 ? 0 : windows_[next_ - 1].places.end);
      window.places.begin = searcher_->earliest_start(reader_, text, floor, window.places.begin);
    }
    const auto finding =
        searcher_->find(reader_, text, {std::max(cursor_, window.places.begin), window.places.end}, horizon);
    if (!finding) return false;
    cursor_ = finding->reached;
    if (!finding->match) return true;
    const auto [start, end] = *finding->match;
    if (start != end) matches.push_back({window.text, rule_, start - text.begin, end - text.begin});
    if (start == end || settler_.overlaps_) cursor_ = std::min(start + 1, text.end);
    return true;
  }

  Settler& settler_;
  std::uint32_t rule_;
  std::span<Window> windows_;
  Reader reader_;
  std::span<const std::uint64_t> ends_;
  std::unique_ptr<Searcher> searcher_;
  std::size_t next_ = 0;
  std::uint64_t cursor_ = 0;  ///< The next match starts here or later.
};

std::unique_ptr<Searcher> Settler::borrow(std::uint32_t rule) {
  std::unique_lock lock(mutex_);
  if (idle_[rule].empty()) {
    lock.unlock();
    return std::make_unique<Searcher>(rules_[rule]);
  }
  std::unique_ptr<Searcher> searcher = std::move(idle_[rule].back());
  idle_[rule].pop_back();
  return searcher;
}

void Settler::give_back(std::uint32_t rule, std::unique_ptr<Searcher> searcher) {
  const std::scoped_lock lock(mutex_);
  idle_[rule].push_back(std::move(searcher));
}

std::vector<Match> Settler::settle(const Source& source, std::span<const std::uint64_t> ends,
                                   std::span<const Hit> hits) {
  std::vector<Match> exact;
  exact.reserve(static_cast<std::size_t>(
      std::ranges::count_if(hits, [&](Hit hit) { return rules_[hit.rule()].exact_length != 0; })));
  std::vector<std::uint64_t> free_from(exact.capacity() == 0 ? 0 : rules_.size());
  std::map<std::uint32_t, std::vector<Window>> windows;
  std::uint64_t text = 0;
  for (const Hit hit : hits) {
    const std::uint64_t place = hit.places().begin;
    while (ends[text + 1] <= place) ++text;
    const std::uint32_t length = rules_[hit.rule()].exact_length;
    if (length == 0) {
      add_windows(windows[hit.rule()], ends, text, hit.places());
    } else if (overlaps_ || place >= free_from[hit.rule()]) {
      exact.push_back({text, hit.rule(), place - ends[text], place - ends[text] + length});
      free_from[hit.rule()] = place + length;
    }
  }

  std::vector<Piece> pieces = cut_into_pieces(windows);
  const auto walk_of = [&](std::uint32_t rule) { return Walk(*this, rule, windows.at(rule), source, ends); };
  for_each_in_parallel(pieces.size(), [&](std::size_t i) {
    Walk walk = walk_of(pieces[i].rule);
    walk.guess(pieces[i]);
    walk.finish();
  });
  std::vector<std::span<Piece>> by_rule;
  for (auto first = pieces.begin(); first != pieces.end(); first += std::ssize(by_rule.back()))
    by_rule.emplace_back(first, std::ranges::upper_bound(pieces, first->rule, {}, &Piece::rule));
  std::vector<std::vector<Match>> lists(by_rule.size());
  for_each_in_parallel(by_rule.size(), [&](std::size_t i) {
    std::size_t guessed = 0;
    for (const Piece& piece : by_rule[i]) guessed += piece.guessed.size() + 1;
    lists[i].reserve(guessed);
    Walk walk = walk_of(by_rule[i][0].rule);
    for (Piece& piece : by_rule[i]) walk.join(piece, lists[i]);
    walk.finish();
  });
  lists.push_back(std::move(exact));
  return merge_all(std::move(lists));
}

}  // namespace gyre::scan
