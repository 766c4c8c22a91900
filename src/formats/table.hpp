#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gyre/type.hpp"

namespace gyre::formats {

/// The rows of numbers in a text file, as people and spreadsheets save them. It skips blank rows and comments
/// (`#`, `%`, `//`), and titles and headers above the first row of numbers. Fields may be quoted, and are separated
/// by semicolons, commas, bars or blanks.
class Table {
 public:
  Table(std::string_view bytes, std::string name);

  /// Moves to the next row; false at the end.
  bool next();
  [[nodiscard]] const std::vector<std::string_view>& fields() const { return fields_; }
  /// The fields of the last row of words above the numbers, if any.
  [[nodiscard]] const std::vector<std::string_view>& header() const { return header_; }
  /// The field's bits. Throws unless it is a number that `type` holds.
  [[nodiscard]] std::uint64_t number(std::size_t field, Type type) const;
  /// Throws Error (Format) that points at a field of this row, or at the row if there is no such field.
  [[noreturn]] void fail(std::size_t field, std::string problem, std::string remedy) const;

 private:
  void split();
  [[nodiscard]] bool is_heading() const;

  std::string name_;
  std::string_view rest_, line_;
  std::vector<std::string_view> fields_, header_;
  std::uint32_t line_number_ = 0, skipped_ = 0;
  char separator_ = ' ';
  bool has_data_ = false;
};

}  // namespace gyre::formats
