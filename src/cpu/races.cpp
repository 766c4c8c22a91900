#include "cpu/races.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace gyre::cpu {

void RaceChecker::begin_kernel(std::string_view name, bool has_groups) {
  kernel_ = name;
  has_groups_ = has_groups;
  // New tables, since clearing one takes as long as it was ever large.
  pages_ = decltype(pages_)();
  released_ = acquired_ = decltype(released_)();
}

void RaceChecker::begin_task(std::uint64_t first) {
  first_ = first;
  task_began_ = ++now_;
  spreads_.clear();
}

/// Any release is taken to order a task's earlier accesses before all that follows any acquire.
void RaceChecker::synchronise(std::size_t lane, ir::Order order) {
  if (order == ir::Order::Release || order == ir::Order::AcqRel) released_[task_of(lane)] = ++now_;
  if (order == ir::Order::Acquire || order == ir::Order::AcqRel) acquired_[task_of(lane)] = ++now_;
}

void RaceChecker::begin_spread(std::size_t level) {
  ++now_;
  spreads_.push_back({level, now_, now_});
}

void RaceChecker::next_round(std::size_t level) {
  if (!spreads_.empty() && spreads_.back().level == level) spreads_.back().round_began = ++now_;
}

void RaceChecker::end_spread(std::size_t level) {
  if (!spreads_.empty() && spreads_.back().level == level) spreads_.pop_back();
}

bool RaceChecker::is_ordered(const Record& earlier, const Touch& touch) const {
  if (earlier.time == 0 || (touch.is_shared && earlier.time < task_began_)) return true;
  const std::uint64_t task = task_of(touch.lane);
  if (earlier.task == task && has_groups_) {
    const std::size_t warp = touch.lane / ir::warp_size;
    const bool met_in_warp = earlier.lane / ir::warp_size == warp && earlier.time < warp_barriers_[warp];
    if (earlier.lane == touch.lane || earlier.time < barrier_ || met_in_warp) return true;
  } else if (earlier.task == task) {
    const auto is_of_earlier_round = [&](const Spread& spread) {
      return earlier.time > spread.began && earlier.time < spread.round_began;
    };
    if (std::ranges::none_of(spreads_, is_of_earlier_round)) return true;
  }
  const auto release = released_.find(earlier.task);
  const auto acquire = acquired_.find(task);
  return release != released_.end() && acquire != acquired_.end() &&
         std::min(release->second, acquire->second) > earlier.time;
}

void RaceChecker::compare(Cell& cell, const Touch& touch) {
  const auto require_ordered = [&](const Record& earlier) {
    if (!is_ordered(earlier, touch)) report(earlier, touch);
  };
  const bool is_plain_change = touch.kind == Kind::Write && touch.changes;
  if (touch.kind != Kind::Write || touch.changes) require_ordered(cell.changer);
  if (is_plain_change || (touch.changes && cell.writer.kind == Kind::Write)) require_ordered(cell.writer);
  if (is_plain_change) std::ranges::for_each(cell.readers, require_ordered);

  // The first reader stays until it is ordered before another, so that a lane which reads and then writes meets one.
  Record& kept = is_plain_change            ? cell.changer
                 : touch.kind != Kind::Read ? cell.writer
                                            : cell.readers[is_ordered(cell.readers[0], touch) ? 0 : 1];
  kept = {now_, task_of(touch.lane), touch.origin, static_cast<std::uint16_t>(touch.lane), touch.kind};
}

void RaceChecker::touch(const Touch& touch) {
  ++now_;
  const bool is_words = (touch.address | touch.bytes) % word_bytes == 0;
  for (std::uint64_t at = touch.address; at < touch.address + touch.bytes;) {
    std::vector<Cell>& page = pages_[at / page_bytes];
    if (page.empty()) page.resize(page_bytes / word_bytes);
    if (!is_words && page.size() < page_bytes) {
      page.resize(page_bytes);
      for (std::size_t byte = page_bytes - 1; byte > 0; --byte) page[byte] = page[byte / word_bytes];
    }
    const std::size_t unit = page_bytes / page.size();
    compare(page[at % page_bytes / unit], touch);
    at += unit;
  }
}

void RaceChecker::report(const Record& earlier, const Touch& touch) const {
  static constexpr std::array<std::string_view, 3> verbs{"reads", "writes", "atomically changes"};
  ir::Value root = flat_.operands(touch.origin)[0];
  while (flat_.is(root, ir::Op::Add)) root = flat_.operand(root, 0);
  const std::string& array = flat_.name_of(root);
  const std::optional<SourceLocation> other = flat_.code[earlier.origin].where.resolve();
  const bool is_same_task = earlier.task == task_of(touch.lane);
  const std::string_view who = has_groups_    ? (is_same_task ? "lane" : "group")
                               : is_same_task ? "iteration or round"
                                              : "iteration";
  std::string problem =
      concat("in kernel ", ticked(kernel_), ": a data race on ", array.empty() ? "an array" : ticked(array), ": one ",
             who, ' ', verbs[static_cast<std::size_t>(touch.kind)], " it here, and another ",
             verbs[static_cast<std::size_t>(earlier.kind)], " the same place");
  if (other) {
    const std::string_view line = other->text;
    append(problem, " at ", other->file, ':', other->line, ", in ",
           ticked(line.substr(std::min(line.find_first_not_of(" \t"), line.size()))));
  }
  fail(flat_.code[touch.origin].where, problem,
       has_groups_ && is_same_task ? "put a barrier() between them, or write with atomics"
                                   : "write with atomics, or to another array",
       ErrorKind::Fault);
}

}  // namespace gyre::cpu
