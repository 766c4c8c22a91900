// A scanner of literals, on random letters and on source code.
#include <filesystem>
#include <fstream>
#include <random>
#include <set>
#include <unordered_map>

#include "bench.hpp"

namespace bench {
namespace {

constexpr u64 text_bytes = 1ULL << 30;

/// Every literal here has at least eight bytes.
std::vector<gyre::Match> search_on_host(std::string_view text, const std::vector<std::string>& literals) {
  const auto prefix = [](const char* bytes) {
    u64 word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
  };
  const auto slot = [](u64 word) { return word * 0x9E3779B97F4A7C15 >> 44; };
  std::unordered_multimap<u64, u32> by_prefix;
  std::vector<bool> is_possible(1U << 20);
  for (u32 i = 0; i < literals.size(); ++i)
    is_possible[slot(by_prefix.emplace(prefix(literals[i].data()), i)->first)] = true;
  std::vector<gyre::Match> matches;
  for (std::size_t at = 0; at + 8 <= text.size(); ++at) {
    if (!is_possible[slot(prefix(&text[at]))]) continue;
    for (auto [one, last] = by_prefix.equal_range(prefix(&text[at])); one != last; ++one) {
      if (text.substr(at).starts_with(literals[one->second]))
        matches.push_back({0, one->second, at, at + literals[one->second].size()});
    }
  }
  std::ranges::sort(matches);
  return matches;
}

void time_scan(const gyre::Scanner& scanner, const auto& text, const std::vector<gyre::Match>& wanted,
               const std::string& name) {
  std::vector<gyre::Match> found;
  const double time = median_microseconds(11, [&] { found = scanner.scan(text); });
  require(found == wanted, name);
  report(name, static_cast<double>(text.size()) / time / 1e3, "GB/s");
}

constexpr gyre::ScanOptions every_occurrence{.are_literals = true, .overlaps = true};

void random_letters(const gyre::Device& gpu) {
  std::mt19937 random(1);
  std::vector<std::string> literals(1000);
  for (std::string& literal : literals)
    std::generate_n(std::back_inserter(literal), 8 + random() % 25,
                    [&] { return static_cast<char>('a' + random() % 26); });
  const gyre::Buffer<char> letters = gpu.allocate<char>(text_bytes);
  gpu.run(
      gyre::compile("use std.bits; kernel k(x: mut [u8]) for i in len(x) { x[i] = 'a' + u8(scramble(i) % 26); }")["k"],
      letters);
  const gyre::Pinned<char> text = gpu.allocate_pinned<char>(text_bytes);
  letters.download_to(text);
  for (u64 block = 0; block < text_bytes; block += 65536)
    std::ranges::copy(literals[random() % literals.size()], &text[block + random() % 65000]);
  const std::vector<gyre::Match> wanted = search_on_host({text.data(), text.size()}, literals);
  const gyre::Scanner scanner(gpu, literals, every_occurrence);
  time_scan(scanner, gpu.upload(text), wanted, "scan, resident");
  time_scan(scanner, std::string_view(text.data(), text.size()), wanted, "scan from pinned memory");
}

/// The machine's C and C++ headers, repeated to fill the text, searched for 1,000 of their own identifiers.
void source_code(const gyre::Device& gpu) {
  std::string text;
  for (const auto& file : std::filesystem::recursive_directory_iterator("/usr/include")) {
    if (!file.is_regular_file() || text.size() > text_bytes / 16) continue;
    std::ifstream in(file.path(), std::ios::binary);
    text.append(std::istreambuf_iterator<char>(in), {});
  }
  std::set<std::string> distinct;
  constexpr std::string_view word_bytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  for (std::size_t at = 0, end = 0; (at = text.find_first_of(word_bytes, end)) != std::string::npos;) {
    end = std::min(text.find_first_not_of(word_bytes, at), text.size());
    if (end - at >= 8 && end - at <= 32) distinct.insert(text.substr(at, end - at));
  }
  std::vector<std::string> literals;
  std::ranges::sample(distinct, std::back_inserter(literals), 1000, std::mt19937(1));
  require(!literals.empty(), "there must be headers to scan");
  while (text.size() < text_bytes) text += text.substr(0, text_bytes - text.size());
  const std::vector<gyre::Match> wanted = search_on_host(text, literals);
  report("matches in the source code", static_cast<double>(wanted.size()), "");
  time_scan(gyre::Scanner(gpu, literals, every_occurrence), gpu.upload(text), wanted, "scan of source code, resident");
}

}  // namespace

void scanning(const gyre::Device& gpu) {
  random_letters(gpu);
  source_code(gpu);
}

}  // namespace bench
