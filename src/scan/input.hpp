#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// Reading files, where "-" is standard input.
namespace gyre::scan {

/// Nothing for a pipe, a device or a path that cannot be looked at.
[[nodiscard]] std::optional<std::uint64_t> regular_size(const std::string& path);

/// False if the file cannot be read, or has more or fewer bytes than `room`.
[[nodiscard]] bool read_exactly(const std::string& path, std::span<char> room);

/// All of a file. A large one is mapped, so that it need not fit in memory.
class WholeFile {
 public:
  /// Throws Error (Io, Limit).
  explicit WholeFile(const std::string& path);

  [[nodiscard]] std::string_view bytes() const {
    return mapped_ ? std::string_view(mapped_.get(), mapped_size_) : read_;
  }

 private:
  std::shared_ptr<char> mapped_;
  std::uint64_t mapped_size_ = 0;
  std::string read_;
};

}  // namespace gyre::scan
