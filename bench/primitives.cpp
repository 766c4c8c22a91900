// The standard primitives on 2^28 random words, timed as CUB is: five calls in one stream, and a wait.
#include <numeric>

#include "bench.hpp"

namespace bench {
namespace {

/// Reports the median time, and gives the last run's results.
template <class... Args>
gyre::Results timed(const gyre::Device& gpu, const std::string& name, const gyre::Entry& entry, const Args&... args) {
  const gyre::Prepared prepared = gpu.prepare(entry);
  const gyre::RunOptions in_default_stream{.stream = std::make_optional<void*>(nullptr)};
  gyre::Results results;
  const auto five = [&] {
    results = {};
    std::vector<gyre::Run> runs;
    for (int call = 0; call < 5; ++call) runs.push_back(prepared.submit(in_default_stream, args...));
    for (const gyre::Run& run : runs) results = run.wait();
  };
  report(name, median_microseconds(9, five) / 5, "us");
  return results;
}

/// Sorting this many on the host would take longer than all the benchmarks.
bool is_sorted_from(const std::vector<u32>& sorted, const std::vector<u32>& keys) {
  const auto fingerprint = [](const std::vector<u32>& all) {
    return std::transform_reduce(all.begin(), all.end(), u64{0}, std::plus(), [](u64 key) {
      const u64 mixed = (key + 1) * 0x9E3779B97F4A7C15;
      return mixed * (mixed >> 29);
    });
  };
  return sorted.size() == keys.size() && std::ranges::is_sorted(sorted) && fingerprint(sorted) == fingerprint(keys);
}

}  // namespace

void primitives(const gyre::Device& gpu) {
  const gyre::Buffer<u8> bytes = random_bytes(gpu, 1U << 30, 7);
  const gyre::Buffer<u32> words(bytes.reinterpret(gyre::Element::of<u32>()));
  const std::vector<u32> host = words.download();

  const gyre::Module reduce = gyre::load("std.reduce");
  const u32 sum = std::reduce(host.begin(), host.end());
  require(timed(gpu, "reduce", reduce["sum<u32>"], words).value<u32>("result") == sum, "sum");
  const gyre::Results ordered = timed(gpu, "reduce in a fixed order", reduce["reduce<u32, add>"], words, 0);
  require(ordered.value<u32>("result") == sum, "reduce");

  std::vector<u64> counts(256);
  for (const std::byte byte : std::as_bytes(std::span(host))) ++counts[std::to_integer<std::size_t>(byte)];
  const gyre::Results counted = timed(gpu, "byte histogram", gyre::load("std.histogram")["histogram<u8>"], bytes);
  require(counted.read<u64>("counts") == counts, "histogram");

  std::vector<u32> wanted(host.size());
  std::inclusive_scan(host.begin(), host.end(), wanted.begin());
  require(timed(gpu, "scan", gyre::load("std.scan")["inclusive_scan<u32>"], words).read<u32>("out") == wanted, "scan");

  wanted.erase(std::ranges::copy_if(host, wanted.begin(), [](u32 word) { return word % 2 == 1; }).out, wanted.end());
  const gyre::Entry odd = gyre::load("std.select")["select_if<u32, |word| word % 2 == 1>"];
  require(timed(gpu, "select half", odd, words).read<u32>("out") == wanted, "select");

  require(
      is_sorted_from(timed(gpu, "radix sort", gyre::load("std.sort")["sort<u32>"], words).read<u32>("sorted"), host),
      "sort");

  wanted.resize(host.size());
  std::iota(wanted.begin(), wanted.end(), 0);
  const gyre::Results pairs =
      timed(gpu, "radix sort of pairs", gyre::load("std.sort")["sort_pairs<u32, u32>"], words, gpu.upload(wanted));
  const std::vector<u32> keys = pairs.read<u32>("sorted_keys");
  const std::vector<u32> places = pairs.read<u32>("sorted_values");
  bool are_beside_their_keys = is_sorted_from(keys, host);
  for (std::size_t i = 1; i < keys.size(); i += 7) {
    are_beside_their_keys =
        are_beside_their_keys && host[places[i]] == keys[i] && (keys[i - 1] != keys[i] || places[i - 1] < places[i]);
  }
  require(are_beside_their_keys, "sort_pairs");
}

}  // namespace bench
