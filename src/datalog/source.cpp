#include "datalog/source.hpp"

#include <algorithm>

#include "gyre/files.hpp"

namespace gyre::datalog {

Source::Source(std::string name, std::string_view bytes) : name(std::move(name)) {
  if (bytes.size() > limits::bytes)
    throw Error(ErrorKind::Limit, shown(this->name) + " is longer than 64 MiB", "move its facts to files for `.input`");
  text = without_byte_order_mark(bytes, this->name);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n')) line_starts_.push_back(at + 1);
  }
}

std::uint32_t Source::line_of(std::size_t at) const {
  return static_cast<std::uint32_t>(std::ranges::upper_bound(line_starts_, at) - line_starts_.begin());
}

SourceLocation Source::locate(std::size_t at) const {
  const std::size_t start = line_starts_[line_of(at) - 1];
  return {name, line_of(at), static_cast<std::uint32_t>(at - start + 1),
          text.substr(start, text.find_first_of("\r\n", start) - start)};
}

void Source::fail(ErrorKind kind, std::size_t at, std::string problem, std::string remedy) const {
  throw Error(kind, std::move(problem), std::move(remedy), locate(at));
}

void Source::refuse(std::size_t at, const std::string& what, std::string remedy) const {
  fail(ErrorKind::Syntax, at, what + " are not supported", std::move(remedy));
}

void Source::require_at_most(std::size_t limit, std::size_t count, std::size_t at, const char* what) const {
  if (count > limit)
    fail(ErrorKind::Limit, at, "more than " + std::to_string(limit) + ' ' + what, "split this into parts");
}

std::string shown(std::string_view text) {
  constexpr std::size_t longest = 200;
  return '`' + format_plain(text.substr(0, longest)) + (text.size() > longest ? "...`" : "`");
}

std::string several(std::size_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

}  // namespace gyre::datalog
