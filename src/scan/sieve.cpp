#include "scan/sieve.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <numeric>

namespace gyre::scan {
namespace {

// These are as in sieve.gyre.
struct DeviceGram {
  std::uint32_t hash, rule;
  std::uint64_t bytes;
  std::uint32_t shift;
  std::uint16_t skipped, length;
  friend auto operator<=>(const DeviceGram&, const DeviceGram&) = default;
};
struct DeviceRule {
  std::array<std::uint16_t, side_count> first_states;
  std::uint64_t table;
  std::uint32_t width;
  bool is_exact;
};
constexpr std::size_t filter_words = 8192;

std::uint64_t window_of(std::string_view gram) {
  std::uint64_t window = 0;
  std::memcpy(&window, gram.data(), gram.size());
  return window;
}

std::uint32_t hash_of(std::string_view gram) {
  const std::uint64_t window = window_of(gram);
  return static_cast<std::uint32_t>(window) * 0x9E3779B1 + static_cast<std::uint32_t>(window >> 32) * 0x85EBCA6B;
}

/// Further than a check reads on either side of a place.
constexpr std::uint64_t margin = 1024;

struct Filter {
  explicit Filter(std::span<const Rule> rules) {
    // If all grams are long, only every fourth place need be looked at.
    const auto is_long = [](const Gram& gram) { return gram.bytes.size() == longest_gram; };
    const auto has_long_grams = [&](const Rule& rule) { return std::ranges::all_of(rule.anchors.grams, is_long); };
    stride = std::ranges::all_of(rules, has_long_grams) ? 4 : 1;
    const std::size_t longest = stride == 1 ? usual_gram : longest_gram + 1 - stride;
    for (std::uint32_t number = 0; number < rules.size(); ++number) {
      const Rule& rule = rules[number];
      if (rule.anchors.grams.empty()) plain.push_back(number);
      for (const Gram& gram : rule.anchors.grams) {
        for (std::uint32_t skipped = 0; skipped < stride; ++skipped) {
          const std::string_view bytes = std::string_view(gram.bytes).substr(skipped, longest);
          lengths |= 1U << bytes.size();
          grams.push_back({hash_of(bytes), number, window_of(gram.bytes),
                           skipped + (rule.exact_length != 0 ? rule.depths[gram.anchor] : 0),
                           static_cast<std::uint16_t>(skipped), static_cast<std::uint16_t>(gram.bytes.size())});
        }
      }
    }
    std::ranges::sort(grams);
    grams.erase(std::ranges::unique(grams).begin(), grams.end());
    buckets.resize(4 * grams.size() + 2);
    for (const DeviceGram& gram : grams) {
      bits[gram.hash >> 19] |= 1U << (gram.hash >> 14) % 32 | 1U << (gram.hash >> 9) % 32 | 1U << (gram.hash >> 4) % 32;
      ++buckets[(gram.hash * (buckets.size() - 1) >> 32) + 1];
    }
    std::partial_sum(buckets.begin(), buckets.end(), buckets.begin());
  }

  std::uint32_t lengths = 0, stride = 1;
  std::vector<std::uint32_t> bits = std::vector<std::uint32_t>(filter_words), buckets, plain;
  std::vector<DeviceGram> grams;
};

const Module& sieve_module() {
  static const Module& module = *new Module(compile(sieve_program(), {.name = "<scanner>"}));
  return module;
}

}  // namespace

Sieve::Sieve(const Device& device, std::span<const Rule> rules, std::uint64_t chunk_bytes)
    : device_(device),
      chunk_bytes_(chunk_bytes),
      gather_(device.prepare_lazily(sieve_module()["gather"])),
      sort_(device.prepare_lazily(sieve_module()["sort_hits"])) {
  const Filter filter(rules);
  std::vector<DeviceRule> descriptions;
  std::vector<std::array<std::uint8_t, 256>> symbols;
  std::vector<std::uint16_t> tables;
  for (const Rule& rule : rules) {
    const auto width = static_cast<std::uint32_t>(rule.nfa.byte_of.size() + 1);
    descriptions.push_back({rule.first_states, tables.size(), width, rule.exact_length != 0});
    symbols.push_back(rule.nfa.symbol_of);
    tables.insert(tables.end(), rule.table.begin(), rule.table.end());
  }
  tables_ = device.upload_all(std::array{HostSpan::of(filter.bits), HostSpan::of(filter.buckets),
                                         HostSpan::of(filter.grams), HostSpan::of(filter.plain),
                                         HostSpan::of(descriptions), HostSpan::of(symbols), HostSpan::of(tables)});
  const bool are_exact = std::ranges::all_of(descriptions, &DeviceRule::is_exact);
  sift_ = device.prepare_lazily(
      sieve_module()["sift<" + std::to_string(filter.lengths) + ", " + std::to_string(filter.stride) +
                     (filter.plain.empty() ? ", false" : ", true") + (are_exact ? ", true>" : ", false>")]);
}

std::vector<Hit> Sieve::sift(const Source& source, std::span<const std::uint64_t> ends) const {
  const bool is_resident = source.excerpts.empty();
  // From the host, one chunk is uploaded while another is searched. Each costs about half a millisecond more.
  const std::uint64_t from_host = std::min<std::uint64_t>(256U << 20, device_.info().memory / 32);
  const std::uint64_t chunk = chunk_bytes_ != 0 ? chunk_bytes_ : is_resident ? 1U << 30 : from_host;
  const std::size_t most_in_flight = is_resident || !device_.info().is_gpu ? 1 : 3;
  std::vector<Hit> hits;
  std::deque<std::pair<Run, std::uint64_t>> in_flight;
  const auto collect_oldest = [&] {
    const auto [run, base] = std::move(in_flight.front());
    in_flight.pop_front();
    RawBuffer found = run.wait().raw_buffer("hits");
    constexpr std::uint64_t few = 2048;
    const bool is_sorted_there = device_.info().is_gpu && found.size() > few;
    if (is_sorted_there) found = sort_.run(found).raw_buffer("sorted");
    const auto known = static_cast<std::ptrdiff_t>(hits.size());
    hits.resize(hits.size() + found.size());
    if (found.size() != 0) found.read({hits.data() + known, found.size(), found.element(), true});
    for (Hit& hit : std::span(hits).last(found.size())) hit.bits_ += base << Hit::place_shift;
    const auto middle = hits.begin() + known;
    if (!is_sorted_there) std::sort(middle, hits.end());
    // A hit may start a little before the chunk that found it.
    if (middle != hits.begin() && middle != hits.end() && *middle < middle[-1])
      std::sort(std::upper_bound(hits.begin(), middle, *middle), std::upper_bound(middle, hits.end(), middle[-1]));
  };
  for (std::uint64_t from = ends.front(); from < ends.back();) {
    const std::uint64_t to = from + std::min(chunk, ends.back() - from);
    const std::uint64_t base = (from - std::min(from, margin)) / margin * margin;
    const std::uint64_t length = std::min(to + margin, ends.back()) - base;
    std::vector<std::uint64_t> own_ends(std::max(std::ranges::upper_bound(ends, base), ends.begin() + 1) - 1,
                                        std::ranges::lower_bound(ends, base + length) + 1);
    for (std::uint64_t& end : own_ends) end = std::clamp(end, base, base + length) - base;
    Arguments arguments{is_resident ? Argument(source.resident.raw_view(base, length))
                                    : Argument(source.excerpts[0].bytes.substr(base, length)),
                        std::move(own_ends), from - base, to - base};
    arguments.insert(arguments.end(), tables_.begin(), tables_.end());
    in_flight.emplace_back(sift_.submit_list(arguments), base);
    if (in_flight.size() == most_in_flight) collect_oldest();
    from = to;
  }
  while (!in_flight.empty()) collect_oldest();
  hits.erase(std::ranges::unique(hits).begin(), hits.end());
  return hits;
}

Pinned<char> Sieve::gather(const RawBuffer& bytes, std::span<const Range> ranges) const {
  std::vector<std::uint64_t> starts;
  for (const Range range : ranges) {
    for (std::uint64_t start = range.begin; start < range.end; start += excerpt_unit) starts.push_back(start);
  }
  if (starts.empty()) return {};
  Pinned<char> packed = device_.allocate_pinned<char>(starts.size() * excerpt_unit);
  const RawBuffer resident = gather_.run(bytes, starts).raw_buffer("packed");
  resident.read({packed.data(), packed.size(), resident.element(), true});
  return packed;
}

}  // namespace gyre::scan
