#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "gyre/device.hpp"

namespace gyre {

namespace scan {
class Engine;
}

struct ScanOptions {
  bool are_literals = false;  ///< Every byte of a pattern stands for itself.
  bool ignores_case = false;  ///< As `(?i)`.
  bool is_multiline = false;  ///< As `(?m)`: `^` and `$` match at the ends of lines.
  bool overlaps = false;      ///< Only for literals: report every occurrence, even within another.
  /// How much text goes to the device at a time; 0 leaves that to Gyre.
  std::uint64_t chunk_bytes = 0;
};

/// The bytes from `start` up to `end` of one text. They order as scans give them.
struct Match {
  std::uint64_t text = 0, pattern = 0, start = 0, end = 0;

  friend bool operator==(const Match&, const Match&) = default;
  friend auto operator<=>(const Match& a, const Match& b) {
    return std::tie(a.text, a.start, a.pattern, a.end) <=> std::tie(b.text, b.start, b.pattern, b.end);
  }
};

/// What scan_files found in one file. It lasts only for the call that it is given to.
struct ScannedFile {
  std::size_t number = 0;  ///< Among the paths.
  std::string_view content;
  std::span<const Match> matches;  ///< Their `text` is `number`.
  const Error* error = nullptr;    ///< If the file could not be read.
};

/// A set of regular expressions in RE2's syntax, compiled for one device. Cheap to copy and thread-safe.
class GYRE_API Scanner {
 public:
  /// Throws Error (Syntax, Limit), whose line is the pattern's position in the list, from 1.
  Scanner(const Device& device, const std::vector<std::string>& patterns, const ScanOptions& options = {});

  /// Text number i is the bytes from `offsets[i]` up to `offsets[i + 1]`. With no offsets, all are one text.
  [[nodiscard]] std::vector<Match> scan(std::string_view bytes, std::span<const std::uint64_t> offsets = {}) const;
  /// The same for bytes that are on the scanner's device.
  [[nodiscard]] std::vector<Match> scan(const RawBuffer& bytes, std::span<const std::uint64_t> offsets = {}) const;
  [[nodiscard]] std::vector<Match> scan_each(std::span<const std::string_view> texts) const;
  /// Reads files while it scans earlier ones, and calls `report` for each in order, on this thread. "-" is standard
  /// input.
  void scan_files(std::span<const std::string> paths, const std::function<void(const ScannedFile&)>& report) const;

  /// What each group of the pattern holds in a match of `text`, in the order of their opening brackets.
  [[nodiscard]] std::vector<std::optional<std::string_view>> groups(const Match& match, std::string_view text) const;

 private:
  std::shared_ptr<scan::Engine> engine_;
};

/// A line of a file of patterns.
struct PatternLine {
  std::string pattern;
  std::uint32_t line = 0;
};

/// The lines that are not empty, without a byte-order mark or their line ends. Throws Error (Io, Format).
[[nodiscard]] GYRE_API std::vector<PatternLine> read_patterns(const std::string& path);

}  // namespace gyre
