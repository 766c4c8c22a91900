#include "scan/text.hpp"

#include <algorithm>

namespace gyre::scan {

void Reader::find(std::uint64_t position) {
  const auto excerpt = std::ranges::upper_bound(source_.excerpts, position, {}, &Excerpt::end);
  if (excerpt != source_.excerpts.end() && excerpt->begin <= position) {
    latest_ = *excerpt;
    return;
  }
  if (position - downloaded_.begin >= downloaded_.bytes.size()) {
    // Reading on past either end of the last download takes twice as much, so that a long match needs few.
    constexpr std::uint64_t least = 16U << 10, most = 4U << 20;
    const bool goes_back = position + 1 == downloaded_.begin;
    const bool goes_on = goes_back || position == downloaded_.end();
    const std::uint64_t size = goes_on ? std::clamp<std::uint64_t>(2 * downloaded_.bytes.size(), least, most) : least;
    const std::uint64_t begin = position - std::min(position, goes_back ? size - least / 4 : least / 4);
    memory_.resize(std::min(size, source_.resident.size() - begin));
    source_.resident.read({memory_.data(), memory_.size(), source_.resident.element(), true}, begin);
    downloaded_ = {begin, memory_};
  }
  latest_ = downloaded_;
}

}  // namespace gyre::scan
