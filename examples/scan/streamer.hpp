#pragma once

#include <deque>
#include <functional>
#include <istream>
#include <optional>

#include "matcher.hpp"

namespace scan {

/// Streams inputs through a matcher. Each batch is one pinned slab, with a piece of every input that fits in it.
/// While the device searches one batch, the next is uploaded and the one after it is read.
class Streamer {
 public:
  /// Called in the order of the inputs, and within each by offset.
  using Report = std::function<void(const std::string& name, const Match& match)>;

  Streamer(const Matcher& matcher, Report report, std::size_t batch_bytes = 16U << 20);

  void add(const std::string& name, std::istream& input);
  /// Reports all that is still in flight.
  void finish();

 private:
  struct Piece {
    std::string name;
    std::span<const char> text;
    std::uint64_t offset, owned;  ///< Matches that start past `owned` are the next piece's.
  };
  struct Batch {
    gyre::Pinned<char> slab;
    std::size_t used = 0;
    std::vector<Piece> pieces{};
    std::optional<gyre::Run> run{};
  };

  void submit();
  void report_oldest();

  const Matcher& matcher_;
  Report report_;
  std::size_t slab_bytes_;
  Batch filling_;
  std::deque<Batch> in_flight_;
};

}  // namespace scan
