#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gyre/buffer.hpp"

namespace gyre::scan {

/// Positions count from the start of all the bytes of a scan.
struct Range {
  std::uint64_t begin = 0, end = 0;
};

/// Some of those bytes, in host memory.
struct Excerpt {
  std::uint64_t begin = 0;
  std::string_view bytes;

  [[nodiscard]] std::uint64_t end() const { return begin + bytes.size(); }
};

/// The bytes of a scan. The host has them all, or else excerpts of a buffer on the device.
struct Source {
  std::vector<Excerpt> excerpts;  ///< In order.
  RawBuffer resident{};
};

/// Reads a Source, and downloads what the host lacks. For one thread.
class Reader {
 public:
  explicit Reader(const Source& source) : source(source) {}

  /// One that has the byte at `position`. It lasts until the next call.
  const Excerpt& around(std::uint64_t position) {
    if (position - latest_.begin >= latest_.bytes.size()) find(position);
    return latest_;
  }
  std::uint8_t at(std::uint64_t position) {
    const Excerpt& excerpt = around(position);
    return static_cast<std::uint8_t>(excerpt.bytes[position - excerpt.begin]);
  }
  /// It too lasts until the next call.
  std::string_view read(Range range);

  const Source& source;

 private:
  [[nodiscard]] const Excerpt* holding(Range range) const;
  void download(Range range);
  void find(std::uint64_t position);

  Excerpt latest_, downloaded_;
  std::string memory_;
};

}  // namespace gyre::scan
