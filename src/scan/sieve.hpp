#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gyre/gyre.hpp"
#include "scan/rules.hpp"
#include "scan/text.hpp"

namespace gyre::scan {

/// A place where a rule has an exact match, or else may have an anchor of one. As sieve.gyre makes it.
class Hit {
 public:
  [[nodiscard]] std::uint32_t rule() const { return static_cast<std::uint32_t>(bits_ >> 1) % limits::patterns; }
  [[nodiscard]] Range places() const {
    constexpr std::uint64_t block_and_more = 256 + 8;
    return {bits_ >> place_shift, (bits_ >> place_shift) + (bits_ % 2 == 0 ? 1 : block_and_more)};
  }
  friend auto operator<=>(Hit, Hit) = default;

  static constexpr std::uint64_t most_bytes = std::uint64_t{1} << 42;

 private:
  friend class Sieve;
  static constexpr unsigned place_shift = 21;

  std::uint64_t bits_ = 0;
};

/// Ranges are gathered in pieces of this many bytes.
inline constexpr std::uint64_t excerpt_unit = 128;

/// The device's part of a scan: the program for a set of rules, and its tables, which stay there. Thread-safe.
class Sieve {
 public:
  Sieve(const Device& device, std::span<const Rule> rules, std::uint64_t chunk_bytes);

  /// In order, and each once. `ends` are the borders of the texts, and `source` has all its bytes in one place.
  [[nodiscard]] std::vector<Hit> sift(const Source& source, std::span<const std::uint64_t> ends) const;
  /// Downloads ranges of a buffer, one after another. Each starts at a multiple of `excerpt_unit`, and all but the last
  /// end at one.
  [[nodiscard]] Pinned<char> gather(const RawBuffer& bytes, std::span<const Range> ranges) const;

 private:
  Device device_;
  std::uint64_t chunk_bytes_;
  Prepared sift_, gather_, sort_;
  std::vector<RawBuffer> tables_;
};

/// The text of sieve.gyre.
[[nodiscard]] std::string_view sieve_program();

}  // namespace gyre::scan
