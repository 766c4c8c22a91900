#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "ir/function.hpp"
#include "support/limits.hpp"

namespace gyre::cpu {

/// Finds data races in a run on one thread. For each word it keeps a few earlier accesses, and compares each new one
/// with them. What it reports is a race; one whose other access has been displaced can be missed.
class RaceChecker {
 public:
  enum class Kind : std::uint8_t { Read, Write, AtomicWrite };
  struct Touch {
    std::uint32_t origin;  ///< The instruction in the function.
    Kind kind;
    std::size_t lane;
    std::uint64_t address;
    std::size_t bytes;
    bool changes = false;  ///< Whether a write leaves other bytes than it found.
    bool is_shared = false;
  };

  explicit RaceChecker(const ir::Function& flat) : flat_(flat) {}

  void begin_kernel(std::string_view name, bool has_groups);
  /// The lanes that run next are the group `first`, or the iterations from `first` on.
  void begin_task(std::uint64_t first);
  void barrier() { barrier_ = ++now_; }
  void warp_barrier(std::size_t lane) { warp_barriers_[lane / ir::warp_size] = ++now_; }
  void synchronise(std::size_t lane, ir::Order order);
  /// The rounds of a spread are as unordered as iterations. `level` tells nested ones apart.
  void begin_spread(std::size_t level);
  void next_round(std::size_t level);
  void end_spread(std::size_t level);

  /// Throws Error (Fault) with both places.
  void touch(const Touch& touch);

 private:
  struct Record {
    std::uint64_t time = 0, task = 0;
    std::uint32_t origin = 0;
    std::uint16_t lane = 0;
    Kind kind = Kind::Read;
  };
  struct Cell {
    Record changer;  ///< The last plain write that changed it.
    Record writer;   ///< The last write of any other kind.
    std::array<Record, 2> readers;
  };
  static constexpr std::size_t page_bytes = 256, word_bytes = 4;
  struct Spread {
    std::size_t level;
    std::uint64_t began, round_began;
  };

  [[nodiscard]] std::uint64_t task_of(std::size_t lane) const { return has_groups_ ? first_ : first_ + lane; }
  [[nodiscard]] bool is_ordered(const Record& earlier, const Touch& touch) const;
  void compare(Cell& cell, const Touch& touch);
  [[noreturn]] void report(const Record& earlier, const Touch& touch) const;

  const ir::Function& flat_;
  std::string_view kernel_;
  bool has_groups_ = false;
  std::uint64_t first_ = 0, now_ = 0, task_began_ = 0, barrier_ = 0;
  std::array<std::uint64_t, limits::lanes / ir::warp_size> warp_barriers_{};
  std::vector<Spread> spreads_;
  std::unordered_map<std::uint64_t, std::uint64_t> released_, acquired_;  ///< When each task last did.
  /// A page has a cell for each word, until something smaller is touched, and then one for each byte.
  std::unordered_map<std::uint64_t, std::vector<Cell>> pages_;
};

}  // namespace gyre::cpu
