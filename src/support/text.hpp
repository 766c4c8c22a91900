#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <span>
#include <string>
#include <string_view>

namespace gyre {

inline void append_part(std::string& out, std::string_view part) { out += part; }
inline void append_part(std::string& out, char part) { out += part; }
template <std::integral T>
void append_part(std::string& out, T part) {
  std::array<char, 24> digits{};
  out += std::string_view(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), part).ptr);
}
template <class T>
  requires requires(const T& part) { part.name(); }
void append_part(std::string& out, const T& part) {
  out += part.name();
}

/// Appends strings, integers and things with a name(). It stands in for std::format, which g++ 12 lacks.
template <class... Parts>
void append(std::string& out, const Parts&... parts) {
  (append_part(out, parts), ...);
}

template <class... Parts>
[[nodiscard]] std::string concat(const Parts&... parts) {
  std::string out;
  append(out, parts...);
  return out;
}

/// "1 item", "2 items".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);
[[nodiscard]] std::string join(std::span<const std::string> parts, std::string_view separator = ", ");
/// With an escape for each byte that a terminal would obey, but a tab, and for each that is not UTF-8.
[[nodiscard]] std::string escaped(std::string_view text);
/// The text in backticks for a message: shortened, and with control bytes escaped.
[[nodiscard]] std::string ticked(std::string_view text);
/// The first few names, each in backticks.
[[nodiscard]] std::string ticked_list(std::span<const std::string> names);
/// In quotes, with control characters escaped. A byte that is not UTF-8 is taken as Latin-1.
[[nodiscard]] std::string json_string(std::string_view text);
[[nodiscard]] std::string lower_case(std::string_view text);
[[nodiscard]] std::string hex(std::string_view bytes);
/// Stops at the first pair that is not two hex digits.
[[nodiscard]] std::string from_hex(std::string_view digits);
/// "did you mean `x`?" if one of `names` is a likely correction of `wrong`, else `otherwise`.
[[nodiscard]] std::string suggest(std::string_view wrong, std::span<const std::string> names, std::string otherwise);
/// Drops a UTF-8 byte-order mark. Throws Error (Format), naming `file`, on UTF-16.
[[nodiscard]] std::string_view plain_text(std::string_view bytes, std::string_view file);

}  // namespace gyre
