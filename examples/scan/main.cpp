// Prints FILE:OFFSET:LITERAL for every occurrence of the literals, which are the lines of a pattern file.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>

#include "streamer.hpp"

namespace {

std::ifstream open(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path))
    throw gyre::Error(gyre::ErrorKind::Io, "cannot read `" + path + "`", "name a readable file");
  return file;
}

std::vector<std::string> read_literals(const std::string& path) {
  std::ifstream file = open(path);
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    throw gyre::Error(gyre::ErrorKind::Format, "`" + path + "` is UTF-16 text", "save it as UTF-8");
  std::set<std::string> literals;
  for (std::size_t at = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
       (at = text.find_first_not_of("\r\n", at)) != std::string::npos;) {
    at += literals.insert(text.substr(at, text.find_first_of("\r\n", at) - at)).first->size();
  }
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
  const scan::Matcher matcher(gyre::Device::open(device_name), read_literals(words[0]));
  scan::Streamer streamer(matcher, [&](const std::string& name, const scan::Match& match) {
    std::cout << name << ':' << match.offset << ':' << matcher.literals[match.literal] << '\n';
  });
  for (const std::string& path : std::span(words).subspan(1)) {
    std::ifstream file = open(path);
    streamer.add(path, file);
  }
  streamer.finish();
  return std::cout.flush() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "scan: " << error.what() << '\n';
  return 1;
}
