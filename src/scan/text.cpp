#include "scan/text.hpp"

#include <algorithm>

namespace gyre::scan {

const Excerpt* Reader::holding(Range range) const {
  const auto holds = [&](const Excerpt& excerpt) { return excerpt.begin <= range.begin && range.end <= excerpt.end(); };
  const auto excerpt = std::ranges::upper_bound(source.excerpts, range.begin, {}, &Excerpt::end);
  return excerpt != source.excerpts.end() && holds(*excerpt) ? &*excerpt : holds(downloaded_) ? &downloaded_ : nullptr;
}

void Reader::download(Range range) {
  memory_.resize(range.end - range.begin);
  source.resident.read({memory_.data(), memory_.size(), source.resident.element(), true}, range.begin);
  latest_ = downloaded_ = {range.begin, memory_};
}

std::string_view Reader::read(Range range) {
  if (const Excerpt* const excerpt = holding(range))
    return excerpt->bytes.substr(range.begin - excerpt->begin, range.end - range.begin);
  download(range);
  return memory_;
}

void Reader::find(std::uint64_t position) {
  if (const Excerpt* const excerpt = holding({position, position + 1})) {
    latest_ = *excerpt;
    return;
  }
  // Reading on past either end of the last download takes twice as much, so that a long match needs few.
  constexpr std::uint64_t least = 16U << 10, most = 1U << 20;
  const bool goes_back = position + 1 == downloaded_.begin;
  const bool goes_on = goes_back || position == downloaded_.end();
  const std::uint64_t size = goes_on ? std::clamp<std::uint64_t>(2 * downloaded_.bytes.size(), least, most) : least;
  const std::uint64_t begin = position - std::min(position, goes_back ? size - least / 4 : least / 4);
  download({begin, std::min(begin + size, source.resident.size())});
}

}  // namespace gyre::scan
