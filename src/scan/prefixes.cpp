#include "scan/prefixes.hpp"

#include <algorithm>
#include <span>

namespace gyre::scan {
namespace {

/// What is left of a sequence.
using Tail = std::span<Regex>;

bool starts_with_byte(Tail tail) { return !tail.empty() && tail[0].kind == Regex::Byte; }

/// A tail may move ahead of those that cannot match where it does, since their order then decides nothing.
std::vector<std::vector<Tail>> by_first_byte(const std::vector<Tail>& tails) {
  std::vector<std::vector<Tail>> groups;
  for (const Tail tail : tails) {
    const auto rival = std::find_if(groups.rbegin(), groups.rend(), [&](const std::vector<Tail>& group) {
      return !starts_with_byte(tail) || !starts_with_byte(group[0]) || (group[0][0].bytes & tail[0].bytes).any() ||
             tail[0].bytes.none();
    });
    const bool joins = rival != groups.rend() && starts_with_byte(tail) && starts_with_byte((*rival)[0]) &&
                       (*rival)[0][0].bytes == tail[0].bytes;
    (joins ? *rival : groups.emplace_back()).push_back(tail);
  }
  return groups;
}

Regex join_tails(const std::vector<Tail>& tails, std::size_t depth) {
  constexpr std::size_t deepest = 12;
  Regex either{.kind = Regex::Either};
  for (std::vector<Tail>& group : by_first_byte(tails)) {
    if (group.size() > 1 && depth < deepest) {
      Regex shared;
      while (by_first_byte(group).size() == 1) {
        shared.parts.push_back(group[0][0]);
        for (Tail& tail : group) tail = tail.subspan(1);
      }
      shared.parts.push_back(join_tails(group, depth + 1));
      either.parts.push_back(std::move(shared));
      continue;
    }
    for (const Tail tail : group) std::ranges::move(tail, std::back_inserter(either.parts.emplace_back().parts));
  }
  return either.parts.size() == 1 ? std::move(either.parts[0]) : std::move(either);
}

}  // namespace

Regex either_of(std::vector<Regex> sequences) {
  std::vector<Tail> tails;
  tails.reserve(sequences.size());
  for (Regex& sequence : sequences) tails.emplace_back(sequence.parts);
  return join_tails(tails, 0);
}

}  // namespace gyre::scan
