#pragma once

#include "ir/builder.hpp"

namespace gyre::passes::gpu {

/// Code cut at some of its regions, the stops, so that each piece between them can be put under a condition of its
/// own. What one piece computes for another then passes through a cell.
class Pieces {
 public:
  struct Piece {
    enum Kind : std::uint8_t {
      Code,
      Stop,
      Marker,  ///< Opens, divides or closes a region that holds a stop, or a loop that pauses.
    };
    Kind kind;
    std::uint32_t begin, end;
  };

  /// Cuts [begin, end) of `out.source`, in which no For may hold a stop. The caller has copied what `is_given` names.
  Pieces(ir::Rewriter& out, const ir::Regions& regions, std::uint32_t begin, std::uint32_t end,
         std::span<const std::uint32_t> stops, std::vector<bool> is_given = {});

  [[nodiscard]] bool holds_stop(std::uint32_t region) const { return holds_stop_[region]; }
  /// Declares the cells for what a piece hands on. Call it outside the piece's condition.
  void declare(const Piece& piece);
  /// Reads what a piece needs from earlier ones.
  void bring_in(const Piece& piece);
  /// Copies an instruction of a Code piece, or gives it `value`.
  void copy(std::uint32_t at);
  void define(std::uint32_t at, ir::Value value);
  /// The cells that were set before `at`, and may be read at it or later.
  [[nodiscard]] std::vector<ir::Value> live_cells(std::uint32_t at) const;

  std::vector<Piece> all;

 private:
  ir::Rewriter& out_;
  std::vector<bool> holds_stop_, is_given_;
  std::vector<std::uint32_t> needed_until_;  ///< 0 for what stays in its piece.
  std::vector<ir::Value> cells_;
};

}  // namespace gyre::passes::gpu
