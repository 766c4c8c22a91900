#include <random>

#include "devices.hpp"
#include "gyre/gyre.h"

namespace gyre::test {
namespace {

using Scan = OnDevice;
ON_EACH_DEVICE(Scan);
INSTANTIATE_TEST_SUITE_P(WithoutRaces, Scan, testing::Values("cpu_checked"));

void expect_plain_search(const Device& device, const std::vector<std::string>& literals,
                         const std::vector<std::string_view>& texts, std::size_t chunk_bytes) {
  std::vector<Match> wanted;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    for (std::size_t at = 0; at < texts[i].size(); ++at) {
      for (std::size_t k = 0; k < literals.size(); ++k) {
        if (texts[i].substr(at).starts_with(literals[k])) wanted.push_back({i, k, at, at + literals[k].size()});
      }
    }
  }
  const std::vector<Match> found =
      Scanner(device, literals, {.are_literals = true, .overlaps = true, .chunk_bytes = chunk_bytes}).scan_each(texts);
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
  for (const std::size_t chunk_bytes : {211, 1 << 14})
    expect_plain_search(device, literals, {texts.begin(), texts.end()}, chunk_bytes);
}

TEST_P(Scan, LosesNothingBetweenGroups) {
  std::string text(263'000, 'x');
  for (std::size_t at = 261'000; at < text.size(); ++at) text[at] = "needle"[at % 6];
  expect_plain_search(device, {"needleneedle", "dleneedlen"}, {text, text.substr(261'000)}, 1 << 20);
}

TEST_P(Scan, SettlesPatternsOfAnyLengthInAResidentBuffer) {
  const std::string text = "to:" + std::string(3000, 'a') + "@b to:c@d";
  const Scanner scanner(device, {R"(to:(\w+)@\w)", R"(\w\W\w$)"});
  const std::vector<Match> matches = scanner.scan(device.upload(text));
  ASSERT_EQ(matches, (std::vector<Match>{{0, 0, 0, 3005}, {0, 0, 3006, 3012}, {0, 1, 3009, 3012}}));
  EXPECT_EQ(scanner.groups(matches[1], text).at(0), "c");
}

TEST(ScanFromC, ReportsFilesAndRefusesWhatIsMissing) {
  gyre_device* device = nullptr;
  gyre_scanner* scanner = nullptr;
  gyre_matches* matches = nullptr;
  ASSERT_EQ(gyre_device_open("cpu", nullptr, &device), GYRE_OK);
  const std::array patterns{"Name:", "(?=a)"};
  EXPECT_EQ(gyre_scanner_create(device, patterns.data(), nullptr, 2, nullptr, &scanner), GYRE_ERROR_SYNTAX);
  ASSERT_EQ(gyre_scanner_create(device, patterns.data(), nullptr, 1, nullptr, &scanner), GYRE_OK);
  EXPECT_EQ(gyre_scan(scanner, nullptr, 1, nullptr, 0, &matches), GYRE_ERROR_ARGUMENT);
  const std::array paths{"/proc/self/status", "/proc/self/missing"};
  std::string said;
  const auto report = [](const gyre_scanned_file* file, void* data) {
    *static_cast<std::string*>(data) +=
        file->error != nullptr ? "unread" : std::string(file->content, file->matches[0].end);
  };
  EXPECT_EQ(gyre_scan_files(scanner, paths.data(), paths.size(), report, &said), GYRE_OK);
  EXPECT_EQ(said, "Name:unread");
  gyre_scanner_free(scanner);
  gyre_device_free(device);
}

}  // namespace
}  // namespace gyre::test
