#include "gyre/scanner.hpp"

#include <algorithm>
#include <array>

#include "gyre/parallel.hpp"
#include "scan/engine.hpp"
#include "scan/groups.hpp"

namespace gyre {
namespace scan {
namespace {

void check_offsets(std::span<const std::uint64_t> offsets, std::uint64_t size) {
  if (size > Hit::most_bytes) throw Error(ErrorKind::Limit, "a scan can take at most 4 TiB", "scan it in parts");
  constexpr const char* remedy = "give where each text starts, and then where the last one ends";
  const auto fall = std::ranges::is_sorted_until(offsets);
  if (fall != offsets.end()) {
    throw Error(ErrorKind::Argument, "offset " + std::to_string(fall - offsets.begin()) + " is below the one before it",
                remedy);
  }
  if (offsets.back() > size) {
    throw Error(
        ErrorKind::Argument,
        "the last offset is " + std::to_string(offsets.back()) + ", past the " + std::to_string(size) + " bytes",
        remedy);
  }
}

/// What the host is likely to read, if that is little enough to be fetched at once. It fetches the rest as it goes.
std::vector<Range> ranges_around(std::span<const Hit> hits, std::span<const Rule> rules, std::uint64_t size) {
  constexpr std::uint64_t before = 64, after = 320, most_bytes = 256U << 20;
  std::vector<Range> ranges;
  std::uint64_t total = 0;
  for (const Hit hit : hits) {
    if (rules[hit.rule()].exact_length != 0) continue;
    const std::uint64_t begin =
        (hit.places().begin - std::min(hit.places().begin, before)) / excerpt_unit * excerpt_unit;
    const std::uint64_t end = std::min((hit.places().end + after) / excerpt_unit * excerpt_unit, size);
    if (ranges.empty() || ranges.back().end < begin) ranges.push_back({begin, begin});
    total += end - std::min(end, ranges.back().end);
    ranges.back().end = std::max(ranges.back().end, end);
    if (total >= most_bytes) break;
  }
  return ranges;
}

}  // namespace

std::vector<Match> Engine::scan(Source source, std::uint64_t size, std::span<const std::uint64_t> offsets) {
  const std::array<std::uint64_t, 2> one_text{0, size};
  if (offsets.empty()) offsets = one_text;
  check_offsets(offsets, size);
  const std::vector<Hit> hits = sieve_.sift(source, offsets);
  Pinned<char> fetched;
  if (source.excerpts.empty()) {
    const std::vector<Range> ranges = ranges_around(hits, rules, size);
    fetched = sieve_.gather(source.resident, ranges);
    source.excerpts.reserve(ranges.size());
    for (const char* next = fetched.data(); const Range range : ranges) {
      source.excerpts.push_back({range.begin, {next, range.end - range.begin}});
      next += range.end - range.begin;
    }
  }
  return settler_.settle(source, offsets, hits);
}

}  // namespace scan

Scanner::Scanner(const Device& device, const std::vector<std::string>& patterns, const ScanOptions& options)
    : engine_(std::make_shared<scan::Engine>(device, patterns, options)) {}

std::vector<Match> Scanner::scan(std::string_view bytes, std::span<const std::uint64_t> offsets) const {
  return engine_->scan({{{0, bytes}}}, bytes.size(), offsets);
}

std::vector<Match> Scanner::scan(const RawBuffer& bytes, std::span<const std::uint64_t> offsets) const {
  if (bytes.element().size != 1)
    throw Error(ErrorKind::Argument, "only a buffer of bytes can be scanned", "reinterpret its elements as u8");
  return engine_->scan({{}, bytes.reinterpret(Element::of<std::uint8_t>())}, bytes.size(), offsets);
}

std::vector<Match> Scanner::scan_each(std::span<const std::string_view> texts) const {
  constexpr std::uint64_t batch_bytes = 64U << 20;
  constexpr std::size_t parts = 16;
  std::vector<Match> matches;
  for (std::size_t first = 0, count = 0; first < texts.size(); first += count) {
    std::vector<std::uint64_t> offsets{0, texts[first].size()};
    for (count = 1; first + count < texts.size() && offsets.back() + texts[first + count].size() <= batch_bytes;
         ++count)
      offsets.push_back(offsets.back() + texts[first + count].size());
    const Pinned<char> packed = engine_->device.allocate_pinned<char>(count == 1 ? 0 : offsets.back());
    const std::size_t threads = (packed.size() * parts + batch_bytes - 1) / batch_bytes;
    for_each_in_parallel(threads, [&](std::size_t part) {
      for (std::size_t i = count * part / threads; i < count * (part + 1) / threads; ++i)
        std::ranges::copy(texts[first + i], packed.data() + offsets[i]);
    });
    for (Match match : count == 1 ? scan(texts[first]) : scan({packed.data(), packed.size()}, offsets)) {
      match.text += first;
      matches.push_back(match);
    }
  }
  return matches;
}

std::vector<std::optional<std::string_view>> Scanner::groups(const Match& match, std::string_view text) const {
  if (match.pattern >= engine_->rules.size() || match.start > match.end || match.end > text.size()) {
    throw Error(ErrorKind::Argument, "this is no match of this scanner in this text",
                "pass the text that the match is of");
  }
  return scan::find_groups(engine_->rules[match.pattern].nfa, text, {match.start, match.end});
}

}  // namespace gyre
