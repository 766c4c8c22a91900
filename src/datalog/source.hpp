#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "gyre/error.hpp"

namespace gyre::datalog {

namespace limits {
inline constexpr std::size_t bytes = 64U << 20, relations = 10'000, columns = 63, nesting = 100, literals = 100;
/// With `;` and several heads written out: of one rule as it is written, and of a program.
inline constexpr std::size_t alternatives = 1024, rules = 20'000;
}  // namespace limits

/// A program's text. A place in it is the number of bytes before.
class Source {
 public:
  Source(std::string name, std::string_view bytes);

  [[nodiscard]] std::uint32_t line_of(std::size_t at) const;
  [[nodiscard]] SourceLocation locate(std::size_t at) const;
  [[noreturn]] void fail(ErrorKind kind, std::size_t at, std::string problem, std::string remedy) const;
  /// `what` is plural, as in "records".
  [[noreturn]] void refuse(std::size_t at, const std::string& what, std::string remedy) const;
  void require_at_most(std::size_t limit, std::size_t count, std::size_t at, const char* what) const;

  std::string name, text;

 private:
  std::vector<std::size_t> line_starts_{0};
};

/// In backticks, short and safe to show.
[[nodiscard]] std::string shown(std::string_view text);
/// "1 column", "2 columns".
[[nodiscard]] std::string several(std::size_t count, const std::string& noun);

/// What `spell` gives for each item, with `separator` between.
std::string joined(const auto& items, std::string_view separator, const auto& spell) {
  std::string text;
  for (bool is_first = true; const auto& item : items) {
    text.append(is_first ? "" : separator).append(spell(item));
    is_first = false;
  }
  return text;
}
inline std::string joined(const std::vector<std::string>& items, std::string_view separator = ", ") {
  return joined(items, separator, std::identity());
}

}  // namespace gyre::datalog
