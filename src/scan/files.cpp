// Scanning files, and reading files of patterns.
#include <algorithm>
#include <future>

#include "gyre/files.hpp"
#include "gyre/parallel.hpp"
#include "scan/engine.hpp"
#include "scan/input.hpp"

namespace gyre {
namespace scan {
namespace {

using Report = std::function<void(const ScannedFile&)>;

/// Files that are scanned together, from one buffer.
struct Batch {
  std::size_t first = 0;  ///< Among the paths.
  std::vector<std::uint64_t> offsets{0};
  /// For each, whether the buffer has it. Not if it is large, no regular file, unreadable, or changed meanwhile.
  std::vector<std::uint8_t> is_read{};
  Pinned<char> bytes{};
};

std::vector<Batch> plan_batches(std::span<const std::string> paths) {
  constexpr std::uint64_t batch_bytes = 32U << 20;
  std::vector<std::optional<std::uint64_t>> sizes(paths.size());
  for_each_in_parallel(paths.size(), [&](std::size_t i) { sizes[i] = regular_size(paths[i]); });
  std::vector<Batch> batches;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const bool fits = sizes[i].value_or(all) <= batch_bytes;
    const std::uint64_t size = fits ? sizes[i].value_or(0) : 0;
    if (batches.empty() || batches.back().offsets.back() + size > batch_bytes) batches.push_back({i});
    batches.back().offsets.push_back(batches.back().offsets.back() + size);
    batches.back().is_read.push_back(fits ? 1 : 0);
  }
  return batches;
}

Batch read_batch(const Device& device, std::span<const std::string> paths, Batch batch) {
  batch.bytes = device.allocate_pinned<char>(batch.offsets.back());
  for_each_in_parallel(batch.is_read.size(), [&](std::size_t i) {
    const std::span<char> room = batch.bytes.subspan(batch.offsets[i], batch.offsets[i + 1] - batch.offsets[i]);
    if (batch.is_read[i] == 0 || read_exactly(paths[batch.first + i], room)) return;
    batch.is_read[i] = 0;
    std::ranges::fill(room, '\0');
  });
  return batch;
}

void scan_alone(const Scanner& scanner, const std::string& path, std::size_t number, const Report& report) {
  std::optional<WholeFile> file;
  try {
    file.emplace(path);
  } catch (const Error& error) {
    if (error.kind == ErrorKind::Cancelled) throw;
    return report({.number = number, .error = &error});
  }
  std::vector<Match> matches = scanner.scan(file->bytes());
  for (Match& match : matches) match.text = number;
  report({number, file->bytes(), matches});
}

}  // namespace
}  // namespace scan

void Scanner::scan_files(std::span<const std::string> paths, const scan::Report& report) const {
  std::vector<scan::Batch> batches = scan::plan_batches(paths);
  const auto read = [&](std::size_t i) { return scan::read_batch(engine_->device, paths, std::move(batches[i])); };
  std::future<scan::Batch> next;
  for (std::size_t which = 0; which < batches.size(); ++which) {
    const scan::Batch batch = which == 0 ? read(0) : next.get();
    if (which + 1 < batches.size()) next = std::async(std::launch::async, read, which + 1);
    const std::string_view bytes(batch.bytes.data(), batch.bytes.size());
    std::vector<Match> matches = scan(bytes, batch.offsets);
    for (Match& match : matches) match.text += batch.first;
    for (std::size_t i = 0; i < batch.is_read.size(); ++i) {
      const std::size_t number = batch.first + i;
      if (batch.is_read[i] != 0) {
        const auto own = std::ranges::equal_range(matches, number, {}, &Match::text);
        report({number,
                bytes.substr(batch.offsets[i], batch.offsets[i + 1] - batch.offsets[i]),
                {own.begin(), own.end()}});
      } else {
        scan::scan_alone(*this, paths[number], number, report);
      }
    }
  }
}

std::vector<PatternLine> read_patterns(const std::string& path) {
  const scan::WholeFile file(path);
  std::string_view text = without_byte_order_mark(file.bytes(), path);
  // In UTF-16, a zero is beside each ASCII byte.
  if (text.find('\n') != std::string_view::npos &&
      2 * static_cast<std::size_t>(std::ranges::count(text, '\0')) == text.size() &&
      text.find(std::string(2, '\0')) == std::string_view::npos)
    throw Error(ErrorKind::Format, format_plain(path) + " is UTF-16 text", "save it as UTF-8");
  std::vector<PatternLine> patterns;
  for (std::uint32_t line = 1; !text.empty(); ++line) {
    const std::size_t length = std::min(text.find_first_of("\r\n"), text.size());
    if (length != 0) patterns.push_back({std::string(text.substr(0, length)), line});
    text.remove_prefix(length);
    if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  }
  return patterns;
}

}  // namespace gyre
