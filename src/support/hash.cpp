#include "support/hash.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "gyre/error.hpp"

namespace gyre {
namespace {

static_assert(std::endian::native == std::endian::little, "Gyre runs on little-endian hosts, as CUDA does");

using Chain = std::array<std::uint32_t, 8>;
using Block = std::array<std::uint32_t, 16>;

constexpr Chain initial{0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A, 0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19};
constexpr std::uint32_t chunk_start = 1, chunk_end = 2, parent = 4, root = 8;
constexpr std::size_t block_bytes = 64, chunk_bytes = 1024;

/// Which message word each round reads at each position.
constexpr auto schedule = [] {
  constexpr std::array<std::uint8_t, 16> permutation{2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8};
  std::array<std::array<std::uint8_t, 16>, 7> rounds{};
  for (std::uint8_t i = 0; i < 16; ++i) rounds[0][i] = i;
  for (std::size_t round = 1; round < rounds.size(); ++round) {
    for (std::size_t i = 0; i < 16; ++i) rounds[round][i] = rounds[round - 1][permutation[i]];
  }
  return rounds;
}();

Chain compress(const Chain& chain, const Block& message, std::uint64_t counter, std::size_t length,
               std::uint32_t flags) {
  Block v{};
  std::ranges::copy(chain, v.begin());
  std::copy_n(initial.begin(), 4, v.begin() + 8);
  v[12] = static_cast<std::uint32_t>(counter);
  v[13] = static_cast<std::uint32_t>(counter >> 32);
  v[14] = static_cast<std::uint32_t>(length);
  v[15] = flags;
#pragma GCC unroll 7
  for (const auto& order : schedule) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 8; ++i) {
      const std::size_t slant = i / 4;  // Four columns, then four diagonals.
      auto& a = v[i % 4];
      auto& b = v[4 + (i + slant) % 4];
      auto& c = v[8 + (i + 2 * slant) % 4];
      auto& d = v[12 + (i + 3 * slant) % 4];
      a += b + message[order[2 * i]];
      d = std::rotr(d ^ a, 16);
      c += d;
      b = std::rotr(b ^ c, 12);
      a += b + message[order[2 * i + 1]];
      d = std::rotr(d ^ a, 8);
      c += d;
      b = std::rotr(b ^ c, 7);
    }
  }
  Chain out{};
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = v[i] ^ v[i + 8];
  return out;
}

Chain subtree(std::string_view bytes, std::uint64_t first_chunk, std::uint32_t root_flag) {
  if (bytes.size() > chunk_bytes) {
    const std::size_t left = std::bit_floor(bytes.size() - 1);
    const std::array children{subtree(bytes.substr(0, left), first_chunk, 0),
                              subtree(bytes.substr(left), first_chunk + left / chunk_bytes, 0)};
    return compress(initial, std::bit_cast<Block>(children), 0, block_bytes, parent | root_flag);
  }
  Chain chain = initial;
  for (std::uint32_t flags = chunk_start; flags == chunk_start || !bytes.empty(); flags = 0) {
    Block block{};
    const std::size_t length = bytes.copy(reinterpret_cast<char*>(block.data()), block_bytes);
    bytes.remove_prefix(length);
    chain = compress(chain, block, first_chunk, length, flags | (bytes.empty() ? chunk_end | root_flag : 0));
  }
  return chain;
}

}  // namespace

Digest blake3(std::string_view bytes) { return std::bit_cast<Digest>(subtree(bytes, 0, root)); }

Packer& Packer::long_number(std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes_.push_back(static_cast<char>(value | 0x80));
  return number(value);
}

Packer& Packer::part(std::string_view bytes) {
  number(bytes.size());
  bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  return *this;
}

std::string_view Unpacker::take(std::uint64_t count) {
  if (count > rest_.size()) throw Error(ErrorKind::Format, "the data ends early", "write the file again");
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

std::uint64_t Unpacker::number() {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(take(1)[0]);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

std::string_view Unpacker::part() { return take(number()); }

}  // namespace gyre
