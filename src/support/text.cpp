#include "support/text.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "gyre/error.hpp"

namespace gyre {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string counted(std::size_t count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string out;
  for (std::size_t i = 0; i < parts.size(); ++i) append(out, i == 0 ? "" : separator, parts[i]);
  return out;
}

std::string ticked(std::string_view text) {
  constexpr std::size_t longest = 200;
  std::string out = "`";
  for (const char& byte : text.substr(0, longest)) {
    if (static_cast<unsigned char>(byte) < ' ' || byte == '\x7f') {
      append(out, "\\x", hex({&byte, 1}));
    } else {
      out += byte;
    }
  }
  return out + (text.size() > longest ? "...`" : "`");
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& letter : out) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return out;
}

std::string hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string out;
  for (const unsigned char byte : bytes) append(out, digits[byte >> 4], digits[byte & 15]);
  return out;
}

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    std::uint8_t byte = 0;
    const char* const pair = &digits.front();
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) break;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::string suggest(std::string_view wrong, std::span<const std::string> names, std::string otherwise) {
  constexpr std::size_t longest = 64;
  if (wrong.size() > longest) return otherwise;
  std::size_t best = (wrong.size() + 1) / 3 + 1;
  const std::string folded = lower_case(wrong);
  for (const std::string& name : names) {
    if (name.size() > longest) continue;
    if (const std::size_t distance = edit_distance(folded, lower_case(name)); distance < best) {
      best = distance;
      otherwise = concat("did you mean ", ticked(name), '?');
    }
  }
  return otherwise;
}

std::string_view plain_text(std::string_view bytes, std::string_view file) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    throw Error(ErrorKind::Format, concat(file, " is UTF-16 text"), "save it as UTF-8");
  }
  return bytes.starts_with("\xEF\xBB\xBF") ? bytes.substr(3) : bytes;
}

}  // namespace gyre
