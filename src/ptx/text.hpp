#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <cstring>
#include <string>
#include <string_view>

#include "support/checked.hpp"

// A line of PTX is a handful of short parts. Appending each to a std::string, and holding each register's name in
// one, costs more than choosing the instruction does.
namespace gyre::ptx {

/// A register or an immediate. Integers below 32 bits are held in 32, extended as their sign requires.
class Operand {
 public:
  static constexpr std::size_t capacity = 23;

  Operand() = default;
  Operand(const char* text) : Operand(std::string_view(text)) {}
  explicit Operand(std::string_view text) : size_(static_cast<std::uint8_t>(text.size())) {
    if (text.size() > capacity) throw_internal("an operand of PTX is too long");
    text.copy(text_.data(), text.size());
  }
  explicit Operand(std::integral auto number) { end_with(0, number); }
  /// `%r7`, for the bank 'r'.
  Operand(char bank, std::size_t number) : text_{'%', bank} { end_with(2, number); }

  /// Needs room for `capacity` bytes, since a copy of a fixed size takes no call. Gives where the text ends.
  char* copy_to(char* out) const {
    std::memcpy(out, text_.data(), capacity);
    return out + size_;
  }
  [[nodiscard]] std::string_view name() const { return {text_.data(), size_}; }

 private:
  void end_with(std::size_t at, std::integral auto number) {
    size_ = static_cast<std::uint8_t>(std::to_chars(&text_[at], text_.data() + capacity, number).ptr - text_.data());
  }

  std::array<char, capacity> text_{};
  std::uint8_t size_ = 0;
};

/// Text that grows at its end.
class Text {
 public:
  void reserve(std::size_t bytes) { bytes_.reserve(bytes); }
  /// Takes strings, characters, integers and operands.
  void append(const auto&... parts) {
    constexpr std::size_t spare = 1024;
    const std::size_t most = (most_bytes(parts) + ...);
    if (bytes_.size() - used_ < most) bytes_.resize(used_ + most + spare);
    char* end = bytes_.data() + used_;
    ((end = put(end, parts)), ...);
    used_ = static_cast<std::size_t>(end - bytes_.data());
  }
  [[nodiscard]] std::string_view view() const { return {bytes_.data(), used_}; }

 private:
  static std::size_t most_bytes(std::string_view part) { return part.size(); }
  static std::size_t most_bytes(const char* part) { return std::strlen(part); }
  static std::size_t most_bytes(std::integral auto /*part*/) { return Operand::capacity; }
  static std::size_t most_bytes(const Operand& /*part*/) { return Operand::capacity; }

  static char* put(char* out, std::string_view part) { return std::ranges::copy(part, out).out; }
  static char* put(char* out, const char* part) { return put(out, std::string_view(part)); }
  static char* put(char* out, char part) {
    *out = part;
    return out + 1;
  }
  static char* put(char* out, std::integral auto part) { return Operand(part).copy_to(out); }
  static char* put(char* out, const Operand& part) { return part.copy_to(out); }

  std::string bytes_;
  std::size_t used_ = 0;
};

}  // namespace gyre::ptx
