#include "scan.hpp"

#include <algorithm>
#include <future>
#include <iostream>

#include "commands.hpp"
#include "status_line.hpp"
#include "walk.hpp"

namespace cli {
namespace {

/// The patterns of `-e` and `-f`, with where each was written.
class PatternList {
 public:
  explicit PatternList(const ScanRequest& request) {
    std::uint32_t words = 0;
    for (const auto& [word, is_file] : request.patterns) {
      for (gyre::PatternLine& line :
           is_file ? gyre::read_patterns(word) : std::vector{gyre::PatternLine{word, ++words}}) {
        patterns_.push_back(std::move(line.pattern));
        places_.emplace_back(is_file ? std::string_view(word) : "<-e>", line.line);
      }
    }
    if (patterns_.empty()) throw UsageError("there is no pattern; give one with -e, or a file of them with -f");
  }

  [[nodiscard]] gyre::Scanner compile(const gyre::Device& device, const gyre::ScanOptions& options) const {
    try {
      return {device, patterns_, options};
    } catch (const gyre::Error& error) {
      if (!error.location) throw;
      gyre::SourceLocation place = *error.location;
      std::tie(place.file, place.line) = places_.at(place.line - 1);
      throw gyre::Error(error.kind, error.problem, error.remedy, place);
    }
  }

 private:
  std::vector<std::string> patterns_;
  std::vector<std::pair<std::string_view, std::uint32_t>> places_;
};

/// Finds the lines of places that come in order.
struct LineCounter {
  void move_to(std::uint64_t place) {
    for (std::size_t end = 0; (end = text.substr(0, place).find('\n', counted)) != std::string_view::npos; ++line)
      counted = line_start = end + 1;
    counted = place;
  }

  std::string_view text;
  std::uint64_t counted = 0, line = 1, line_start = 0;
};

void print_groups(const std::vector<std::optional<std::string_view>>& groups) {
  for (const char* comma = ""; const std::optional<std::string_view>& group : groups)
    std::cout << std::exchange(comma, ", ") << (group ? gyre::format_json(*group) : "null");
}

void print_matches(const gyre::Scanner& scanner, const std::string& path, const gyre::ScannedFile& file, bool as_json) {
  const std::string name = as_json ? gyre::format_json(path) : gyre::format_plain(path);
  LineCounter lines{file.content};
  for (const gyre::Match& match : file.matches) {
    lines.move_to(match.start);
    const std::string_view text = file.content.substr(match.start, match.end - match.start);
    if (!as_json) {
      std::cout << name << ':' << lines.line << ':' << match.start - lines.line_start + 1 << ':'
                << gyre::format_plain(text) << '\n';
      continue;
    }
    std::cout << R"({"path": )" << name << R"(, "pattern": )" << match.pattern << R"(, "start": )" << match.start
              << R"(, "end": )" << match.end << R"(, "line": )" << lines.line << R"(, "text": )"
              << gyre::format_json(text) << R"(, "groups": [)";
    print_groups(scanner.groups(match, file.content));
    std::cout << "]}\n";
  }
}

struct Tally {
  [[nodiscard]] std::string describe(std::size_t all_files) const {
    return std::to_string(files) + " of " + std::to_string(all_files) + " files, " + std::to_string(bytes / 1'000'000) +
           " MB, " + std::to_string(matches) + " matches";
  }

  std::uint64_t files = 0, bytes = 0, matches = 0;
};

}  // namespace

ScanStatus scan(const ScanRequest& request) {
  std::ios::sync_with_stdio(false);
  std::optional<gyre::Probe> probe;
  if (request.stats) probe.emplace();
  const auto is_input = [](const ScanRequest::Patterns& given) { return given.is_file && given.word == "-"; };
  if (std::ranges::any_of(request.patterns, is_input) && std::ranges::count(request.paths, "-") != 0)
    throw UsageError("standard input cannot give both the patterns and the text; save one as a file");
  const PatternList patterns(request);
  if (request.paths.empty()) throw UsageError("there is nothing to scan; name files, folders, or - for standard input");
  // The driver takes hundreds of milliseconds to start, so the folders are walked meanwhile.
  std::future<Walked> walking = std::async(std::launch::async, walk, request.paths);
  const gyre::Device device = open_device(request.device);
  const gyre::Scanner scanner = patterns.compile(device, request.options);
  const Walked walked = walking.get();
  for (const gyre::Error& error : walked.errors) std::cerr << error.report();

  bool had_trouble = !walked.errors.empty();
  Tally tally;
  StatusLine status;
  const auto show_progress = [&] {
    status.update([&](double seconds) {
      return "scanning for " + std::to_string(static_cast<int>(seconds)) + " s: " + tally.describe(walked.files.size());
    });
    return false;
  };
  const gyre::Patience while_waiting(std::nullopt, show_progress);
  scanner.scan_files(walked.files, [&](const gyre::ScannedFile& file) {
    tally = {tally.files + 1, tally.bytes + file.content.size(), tally.matches + file.matches.size()};
    show_progress();
    if (file.error == nullptr && file.matches.empty() && !request.counts) return;
    status.clear();
    const std::string& path = walked.files[file.number];
    if (file.error != nullptr) {
      had_trouble = true;
      std::cerr << file.error->report();
    } else if (request.counts) {
      std::cout << gyre::format_plain(path) << ':' << file.matches.size() << '\n';
    } else if (request.lists) {
      std::cout << gyre::format_plain(path) << '\n';
    } else {
      print_matches(scanner, path, file, request.json);
    }
  });
  status.clear();
  warm_cache_detached(device);
  if (probe) {
    std::cerr << "scanned " << tally.describe(walked.files.size()) << '\n';
    print_stats(device, *probe);
  }
  return had_trouble ? HadTrouble : tally.matches != 0 ? HasMatches : HasNoMatch;
}

}  // namespace cli
