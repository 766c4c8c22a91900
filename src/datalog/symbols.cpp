#include "datalog/symbols.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

namespace gyre::datalog {

Symbols::Symbols(const Symbols& other) {
  for (const std::string& text : other.texts_) number_of(text);
}

std::uint32_t Symbols::number_of(std::string_view text) {
  if (const auto known = numbers_.find(text); known != numbers_.end()) return known->second;
  if (texts_.size() == UINT32_MAX) throw Error(ErrorKind::Limit, "there are too many symbols", "use fewer than 2^32");
  const auto number = static_cast<std::uint32_t>(texts_.size());
  numbers_.emplace(texts_.emplace_back(text), number);
  return number;
}

void Symbols::sort(std::span<std::uint32_t> numbers) const {
  std::vector<std::pair<std::string_view, std::uint32_t>> pairs;
  pairs.reserve(numbers.size());
  for (const std::uint32_t number : numbers) pairs.emplace_back(texts_[number], number);
  std::ranges::sort(pairs);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = pairs[i].second;
}

std::optional<std::uint32_t> parse_cell(std::string_view text, ColumnType type) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  const auto reads = [&](auto& value, auto... base) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
    return error == std::errc() && end == text.data() + text.size() && !text.starts_with('-');
  };
  if (type == ColumnType::Float) {
    float value = 0;
    // What is too small for a float is as good as 0.
    if (double wide = 0; !reads(value) && reads(wide) && wide < 1) return 0;
    return reads(value) ? std::optional(std::bit_cast<std::uint32_t>(is_negative ? -value : value)) : std::nullopt;
  }
  const int base = text.starts_with("0x") ? 16 : text.starts_with("0b") ? 2 : 10;
  text.remove_prefix(base == 10 ? 0 : 2);
  if (type == ColumnType::Unsigned && text.ends_with('u')) text.remove_suffix(1);
  // Digits in another base may be the bits of a negative number.
  const std::uint32_t most = type == ColumnType::Unsigned ? (is_negative ? 0 : UINT32_MAX)
                             : base != 10                 ? UINT32_MAX
                                                          : std::uint32_t{INT32_MAX} + (is_negative ? 1 : 0);
  std::uint32_t value = 0;
  return reads(value, base) && value <= most ? std::optional(is_negative ? 0 - value : value) : std::nullopt;
}

void append_cell(std::string& text, std::uint32_t cell, ColumnType type, const Symbols& symbols) {
  std::array<char, 24> digits{};
  const auto append = [&](auto... how) {
    text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), how...).ptr);
  };
  switch (type) {
    case ColumnType::Number: return append(static_cast<std::int32_t>(cell));
    case ColumnType::Unsigned: return append(cell);
    case ColumnType::Float: return append(std::bit_cast<float>(cell), std::chars_format::general, 9);
    case ColumnType::Symbol: text += symbols[cell];
  }
}

std::string name_of(ColumnType type) {
  return std::array{"number", "unsigned", "float", "symbol"}[static_cast<std::size_t>(type)];
}

}  // namespace gyre::datalog
