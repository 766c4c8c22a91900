#include "support/text.hpp"

#include <algorithm>
#include <bit>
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

/// The bytes of the UTF-8 character that `text` starts with, or 0 if it starts with none.
std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  std::uint32_t code = lead & 0x7F >> length;
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  constexpr std::array<std::uint32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code < 0xE000;
  return code >= least[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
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

std::string escaped(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    const std::string_view character = text.substr(0, std::max<std::size_t>(length, 1));
    const auto is_within = [&](std::string_view first, std::string_view last) {
      return character >= first && character <= last;
    };
    // The last two ranges change the direction of the text after them.
    const bool is_obeyed = (character < " " && character != "\t") || character == "\x7f" ||
                           is_within("\u0080", "\u009f") || is_within("\xe2\x80\xaa", "\xe2\x80\xae") ||
                           is_within("\xe2\x81\xa6", "\xe2\x81\xa9");  // NOLINT(misc-misleading-bidirectional)
    if (length != 0 && !is_obeyed) {
      out += character;
    } else {
      for (const char& byte : character) out += byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : "\\x" + hex({&byte, 1});
    }
    text.remove_prefix(character.size());
  }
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

std::string ticked_list(std::span<const std::string> names) {
  constexpr std::size_t most = 12;
  std::vector<std::string> shown;
  for (const std::string& name : names.first(std::min(names.size(), most))) shown.push_back(ticked(name));
  if (names.size() > most) shown.push_back(concat("and ", names.size() - most, " more"));
  return names.empty() ? "none" : join(shown);
}

std::string json_string(std::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    // The second byte of U+0080 to U+009F, which terminals obey, is their code.
    const char& code = text[length == 2 && text[0] == '\xc2' ? 1 : 0];
    const auto value = static_cast<unsigned char>(code);
    if (value < ' ' || (value > '~' && value < 0xA0)) {
      append(out, "\\u00", hex({&code, 1}));
    } else if (length == 0) {
      append(out, static_cast<char>(0xC0 | value >> 6), static_cast<char>(0x80 | (value & 0x3F)));
    } else {
      append(out, code == '"' || code == '\\' ? "\\" : "", text.substr(0, length));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return out + '"';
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
