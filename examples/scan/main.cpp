// Prints FILE:OFFSET:LITERAL for every occurrence of the literals, which are the lines of a pattern file.
#include <iostream>
#include <set>

#include <gyre/gyre.hpp>

namespace {

std::vector<std::string> read_literals(const std::string& path) {
  std::set<std::string> literals;
  for (const gyre::PatternLine& line : gyre::read_patterns(path)) literals.insert(line.pattern);
  if (literals.empty())
    throw gyre::Error(gyre::ErrorKind::Format, "`" + path + "` has no literals", "write one on each line");
  return {literals.begin(), literals.end()};
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> words(argv + 1, argv + argc);
  const bool names_device = words.size() > 1 && words[0] == "--device";
  const std::string device_name = names_device ? words[1] : "auto";
  words.erase(words.begin(), words.begin() + (names_device ? 2 : 0));
  if (words.size() < 2) {
    std::cerr << "usage: scan [--device auto|cpu|cuda[:N]] PATTERNS FILE...\n";
    return 2;
  }
  std::ios::sync_with_stdio(false);
  const std::vector<std::string> literals = read_literals(words[0]);
  const gyre::Scanner scanner(gyre::Device::open(device_name), literals, {.are_literals = true, .overlaps = true});
  const std::span paths = std::span(words).subspan(1);
  scanner.scan_files(paths, [&](const gyre::ScannedFile& file) {
    if (file.error != nullptr) throw gyre::Error(*file.error);
    for (const gyre::Match& match : file.matches)
      std::cout << paths[file.number] << ':' << match.start << ':' << literals[match.pattern] << '\n';
  });
  return std::cout.flush() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "scan: " << error.what() << '\n';
  return 1;
}
