#include <random>
#include <sstream>

#include "devices.hpp"
#include "streamer.hpp"

namespace gyre::test {
namespace {

using Scan = OnDevice;
ON_EACH_DEVICE(Scan);
INSTANTIATE_TEST_SUITE_P(WithoutRaces, Scan, testing::Values("cpu_checked"));

using Found = std::vector<std::pair<std::string, scan::Match>>;

void expect_plain_search(const Device& device, const std::vector<std::string>& literals,
                         const std::vector<std::string>& texts, std::size_t batch_bytes) {
  Found wanted;
  Found found;
  const scan::Matcher matcher(device, literals);
  scan::Streamer streamer(
      matcher, [&](const std::string& name, const scan::Match& match) { found.emplace_back(name, match); },
      batch_bytes);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    for (std::size_t at = 0; at < texts[i].size(); ++at) {
      for (u32 k = 0; k < literals.size(); ++k) {
        if (texts[i].compare(at, literals[k].size(), literals[k]) == 0) wanted.push_back({std::to_string(i), {at, k}});
      }
    }
    std::istringstream input(texts[i]);
    streamer.add(std::to_string(i), input);
  }
  streamer.finish();
  EXPECT_FALSE(wanted.empty());
  EXPECT_TRUE(found == wanted) << found.size() << " found, " << wanted.size() << " wanted";
}

std::string letters(std::mt19937& random, std::size_t count) {
  std::string text(count, '\0');
  for (char& byte : text) byte = "ab\0\xFF"[random() % 4];
  return text;
}

TEST_P(Scan, FindsShortAndOverlappingLiteralsAcrossEveryBorder) {
  std::mt19937 random(1);
  const std::vector<std::string> texts{letters(random, 700), "", "a", letters(random, 1500), letters(random, 64)};
  std::vector<std::string> literals{"a", "aa", "aba", std::string(2, '\0')};
  for (std::size_t length = 4; length < 40; length += 1 + length / 8)
    literals.push_back(texts[3].substr(random() % 1400, length));
  literals.push_back(texts[3].substr(1490));
  for (const std::size_t batch_bytes : {211, 1 << 14}) expect_plain_search(device, literals, texts, batch_bytes);
}

TEST_P(Scan, LosesNothingBetweenGroupsOrWhenItsBufferFills) {
  std::string text(263'000, 'x');
  for (std::size_t at = 261'000; at < text.size(); ++at) text[at] = "needle"[at % 6];
  expect_plain_search(device, {"needleneedle", "dleneedlen"}, {text, text.substr(261'000)}, 1 << 20);
}

}  // namespace
}  // namespace gyre::test
