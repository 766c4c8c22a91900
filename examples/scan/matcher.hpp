#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include <gyre/gyre.hpp>

namespace scan {

struct Match {
  std::uint64_t offset;
  std::uint32_t literal;  ///< Its position in the matcher's list.
  friend auto operator<=>(const Match&, const Match&) = default;
};

/// Finds every occurrence of many literals, overlapping ones too. Its program is made for the lengths that the
/// literals have, and its tables stay on the device.
class Matcher {
 public:
  /// No literal may be empty.
  Matcher(const gyre::Device& device, std::vector<std::string> literals);

  /// The arguments that search `text` for matches that start before `owned`, with room for `capacity` of them.
  /// The run's results are `count`, which may pass the capacity, and `matches`, in no order.
  [[nodiscard]] gyre::Arguments arguments(gyre::Argument text, std::uint64_t owned, std::uint64_t capacity) const;
  /// The sorted matches of such a run. If they did not all fit, it searches again with room enough.
  [[nodiscard]] std::vector<Match> matches(const gyre::Results& results, const gyre::Argument& text,
                                           std::uint64_t owned) const;

  const gyre::Device device;
  const std::vector<std::string> literals;
  std::size_t longest = 1;
  gyre::Prepared search;

 private:
  std::vector<gyre::RawBuffer> tables_;
};

}  // namespace scan
