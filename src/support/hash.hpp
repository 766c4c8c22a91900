#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gyre {

struct Digest {
  std::array<char, 32> bytes{};

  [[nodiscard]] std::string_view view() const { return {bytes.data(), bytes.size()}; }
  friend auto operator<=>(const Digest&, const Digest&) = default;
};

/// Unkeyed, 256 bits.
[[nodiscard]] Digest blake3(std::string_view bytes);

/// Writes numbers and length-prefixed parts, so that two different lists never give the same bytes.
class Packer {
 public:
  Packer& number(std::uint64_t value) {
    if (value >= 0x80) return long_number(value);
    bytes_.push_back(static_cast<char>(value));
    return *this;
  }
  Packer& part(std::string_view bytes);
  [[nodiscard]] std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }
  [[nodiscard]] Digest digest() const { return blake3(bytes()); }

 private:
  Packer& long_number(std::uint64_t value);

  std::vector<char> bytes_;
};

/// Reads what a Packer wrote. Throws Error (Format) past the end.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}
  std::uint64_t number();
  std::string_view part();

 private:
  std::string_view take(std::uint64_t count);
  std::string_view rest_;
};

}  // namespace gyre
