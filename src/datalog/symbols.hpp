#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "gyre/datalog.hpp"

// Values as cells.
namespace gyre::datalog {

/// Texts, numbered in the order that they first came.
class Symbols {
 public:
  Symbols() = default;
  Symbols(const Symbols& other);
  Symbols& operator=(const Symbols&) = delete;

  std::uint32_t number_of(std::string_view text);
  [[nodiscard]] const std::string& operator[](std::uint32_t number) const { return texts_[number]; }
  [[nodiscard]] std::size_t size() const { return texts_.size(); }
  /// The numbers, in the order of their texts.
  void sort(std::span<std::uint32_t> numbers) const;

 private:
  std::deque<std::string> texts_;  ///< They never move.
  std::unordered_map<std::string_view, std::uint32_t> numbers_;
};

/// Nothing if the text is no number of that type.
[[nodiscard]] std::optional<std::uint32_t> parse_cell(std::string_view text, ColumnType type);
/// As Souffle writes it.
void append_cell(std::string& text, std::uint32_t cell, ColumnType type, const Symbols& symbols);
[[nodiscard]] std::string name_of(ColumnType type);

}  // namespace gyre::datalog
