#include "matcher.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

namespace scan {
namespace {

// The text is sampled every STRIDE bytes, so the tables hold the first STRIDE grams of each literal: wherever it
// lies, exactly one of them is sampled. A filter in shared memory rejects nearly every sample, and the rest are
// looked up in a hash table and compared in full.
constexpr std::string_view kernels = R"(
use std.bits;

struct Match { offset: u64, literal: u32 }
struct Gram { hash: u32, literal: u32, shift: u32, start: u32, length: u32 }

const LANES = 512;
const SPAN = 256 * 1024;  // Enough text for a group to pay for loading the filter.
const FILTER_WORDS = 8192;

fn hash<const GRAM: u32>(window: u64) -> u32 {
  let gram = window & (u64(1) << 8 * GRAM) - 1;
  return u32(gram) * 0x9E3779B1 + u32(gram >> 32) * 0x85EBCA6B;
}

// Up to eight bytes, with zeros past the end of the text.
fn padded(text: [u8], at: u64, count: u32) -> u64 {
  var window: u64;
  for k in at..min(at + count, len(text)) { window |= u64(text[k]) << 8 * (k - at); }
  return window;
}

fn confirm(text: [u8], at: u64, h: u32, owned: u64, buckets: [u32], grams: [Gram], bytes: [u8], count: mut [u64],
           matches: mut [Match]) {
  let bucket = mul_high(h, u32(len(buckets) - 1));
  for k in buckets[bucket]..buckets[bucket + 1] {
    let gram = grams[k];
    let offset = at - gram.shift;
    if gram.hash != h || offset >= owned || offset + gram.length > len(text) { continue; }
    var same = 0;
    while same < gram.length && text[offset + same] == bytes[gram.start + same] { same += 1; }
    if same < gram.length { continue; }
    let place = atomic_add(count[0], 1);
    if place < len(matches) { matches[place] = Match { offset, literal: gram.literal }; }
  }
}

kernel scan<const STRIDE: u32, const GRAM: u32>(text: [u8], owned: u64, filter: [u32], buckets: [u32], grams: [Gram],
    bytes: [u8], count: mut [u64], matches: mut [Match]) for group in ceil_div(len(text), SPAN) with lane in LANES {
  shared bits: [u32; FILTER_WORDS] = uninit;
  for k in 4 * lane..FILTER_WORDS step 4 * LANES { store(bits, k, load<[u32; 4]>(filter, k)); }
  barrier();
  for at in group * SPAN + 16 * lane..min(group * SPAN + SPAN, len(text)) step 16 * LANES {
    var words: [u32; 6];
    if at + 20 <= len(text) {
      let own = load<[u32; 4]>(text, at);
      words = [own[0], own[1], own[2], own[3], load<u32>(text, at + 16), 0];
    } else {
      unroll for k in 0..5 { words[k] = u32(padded(text, at + 4 * k, 4)); }
    }
    var candidates = 0;
    unroll for k in 0..16 step STRIDE {
      let h = hash<GRAM>((u64(words[k / 4 + 1]) << 32 | words[k / 4]) >> 8 * (k % 4));
      let word = bits[h >> 19];
      candidates |= (word >> (h >> 14) & word >> (h >> 9) & 1) << k;
    }
    while candidates != 0 {
      let sample = at + ctz(candidates);
      candidates &= candidates - 1;
      confirm(text, sample, hash<GRAM>(padded(text, sample, GRAM)), owned, buckets, grams, bytes, count, matches);
    }
  }
}
)";

struct Gram {
  std::uint32_t hash, literal, shift, start, length;
};

/// Literals are searched by length: one short literal must not slow the search for all the long ones.
struct LengthClass {
  std::size_t shortest, stride, gram;
};
constexpr std::array<LengthClass, 5> classes{{{8, 4, 5}, {4, 1, 4}, {3, 1, 3}, {2, 1, 2}, {1, 1, 1}}};

std::uint32_t hash(std::string_view gram) {
  std::uint64_t window = 0;
  std::memcpy(&window, gram.data(), gram.size());
  return static_cast<std::uint32_t>(window) * 0x9E3779B1 + static_cast<std::uint32_t>(window >> 32) * 0x85EBCA6B;
}

/// The filter, the buckets and the grams.
std::vector<gyre::RawBuffer> upload_tables(const gyre::Device& device, std::vector<Gram> grams) {
  std::ranges::sort(grams, {}, &Gram::hash);
  std::vector<std::uint32_t> filter(8192);
  std::vector<std::uint32_t> buckets(4 * grams.size() + 1);
  for (const Gram& gram : grams) {
    filter[gram.hash >> 19] |= 1U << (gram.hash >> 14) % 32 | 1U << (gram.hash >> 9) % 32;
    ++buckets[(gram.hash * (buckets.size() - 1) >> 32) + 1];
  }
  std::partial_sum(buckets.begin(), buckets.end(), buckets.begin());
  return device.upload_all(
      std::array{gyre::HostSpan::of(filter), gyre::HostSpan::of(buckets), gyre::HostSpan::of(grams)});
}

}  // namespace

Matcher::Matcher(const gyre::Device& device, std::vector<std::string> literals)
    : device(device), literals(std::move(literals)) {
  std::string bytes;
  std::array<std::vector<Gram>, classes.size()> grams;
  for (std::uint32_t i = 0; i < this->literals.size(); ++i) {
    const std::string_view literal = this->literals[i];
    if (literal.empty() || bytes.size() + literal.size() > (1U << 28)) {
      throw gyre::Error(gyre::ErrorKind::Argument, "a literal is empty, or they pass 256 MiB in all", "remove it");
    }
    const auto* const own =
        std::ranges::find_if(classes, [&](const LengthClass& one) { return literal.size() >= one.shortest; });
    for (std::uint32_t shift = 0; shift < own->stride; ++shift) {
      grams[own - classes.begin()].push_back({hash(literal.substr(shift, own->gram)), i, shift,
                                              static_cast<std::uint32_t>(bytes.size()),
                                              static_cast<std::uint32_t>(literal.size())});
    }
    bytes += literal;
    longest = std::max(longest, literal.size());
  }
  tables_ = {device.upload(bytes)};
  std::string parameters;
  std::string calls;
  const auto numbered = [](std::string text, std::size_t number) {
    std::ranges::replace(text, '#', static_cast<char>('0' + number));
    return text;
  };
  for (std::size_t i = 0; i < classes.size(); ++i) {
    if (grams[i].empty()) continue;
    std::ranges::copy(upload_tables(device, grams[i]), std::back_inserter(tables_));
    parameters += numbered(", filter#: [u32], buckets#: [u32], grams#: [Gram]", i);
    calls += numbered("  scan<#, ", classes[i].stride) + numbered("#>", classes[i].gram);
    calls += numbered("(text, owned, filter#, buckets#, grams#, bytes, found, matches);\n", i);
  }
  const std::string pipeline = "pipeline search(text: [u8], owned: u64, capacity: u64, bytes: [u8]" + parameters +
                               ") -> (count: u64, matches: [Match; capacity]) {\n  var found: [u64; 1];\n" + calls +
                               "  count = found[0];\n  truncate(matches, min(count, capacity));\n}\n";
  search = device.prepare(gyre::compile(std::string(kernels) + pipeline, {.name = "<matcher>"})["search"]);
}

gyre::Arguments Matcher::arguments(gyre::Argument text, std::uint64_t owned, std::uint64_t capacity) const {
  gyre::Arguments all{std::move(text), owned, capacity};
  all.insert(all.end(), tables_.begin(), tables_.end());
  return all;
}

std::vector<Match> Matcher::matches(const gyre::Results& results, const gyre::Argument& text,
                                    std::uint64_t owned) const {
  const auto count = results.value<std::uint64_t>("count");
  if (count == 0) return {};
  const bool did_fit = count == results.raw_buffer("matches").size();
  std::vector<Match> found =
      (did_fit ? results : search.run_list(arguments(text, owned, count))).read<Match>("matches");
  std::ranges::sort(found);
  return found;
}

}  // namespace scan
