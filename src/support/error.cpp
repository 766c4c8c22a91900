#include "gyre/error.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace gyre {
namespace {

std::string place(const std::optional<SourceLocation>& location) {
  if (!location) return "";
  std::string out = location->file;
  if (location->line != 0) append(out, ':', location->line);
  if (location->column != 0) append(out, ':', location->column);
  return out + ": ";
}

std::string within(const std::optional<SourceLocation>& location) {
  if (!location) return "";
  return concat(location->within.empty() ? "" : concat(" (inside ", location->within, ')'),
                location->origin.empty() ? "" : concat(" (in the text from ", location->origin, ')'));
}

/// The line and a caret under it. Generated programs have very long lines, so only a window is shown.
std::string excerpt(const SourceLocation& location) {
  constexpr std::size_t window = 160;
  const std::size_t column = std::min<std::size_t>(std::max(location.column, 1U) - 1, location.text.size());
  const std::size_t first = column > window ? column - window / 2 : 0;
  std::string shown = location.text.substr(first, column - first + window);
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' ' && byte != '\t'; }, '?');
  const std::string number = concat(' ', location.line);
  std::string out = concat(number, " | ", shown, '\n');
  if (location.column == 0) return out;
  append(out, std::string(number.size(), ' '), " | ");
  for (const char byte : shown.substr(0, column - first)) {
    const bool continues_character = (byte & 0xC0) == 0x80;
    if (!continues_character) out += byte == '\t' ? '\t' : ' ';
  }
  return out + "^\n";
}

std::string full_report(std::string_view severity, const std::string& problem, const std::string& remedy,
                        const std::optional<SourceLocation>& location) {
  const bool has_text = location && !location->text.empty();
  return concat(place(location), severity, ": ", problem, within(location), '\n', has_text ? excerpt(*location) : "",
                "  help: ", remedy, '\n');
}

std::string lines_of(const std::vector<Error>& errors) {
  std::string text;
  for (const Error& error : errors) append(text, text.empty() ? "" : "\n", error.what());
  return text;
}

}  // namespace

Error::Error(ErrorKind kind, std::string problem, std::string remedy, std::optional<SourceLocation> location)
    : std::runtime_error(concat(place(location), problem, within(location), "; ", remedy)),
      kind(kind),
      problem(std::move(problem)),
      remedy(std::move(remedy)),
      location(std::move(location)) {}

Error::Error(const std::vector<Error>& all)
    : std::runtime_error(lines_of(all)),
      kind(all.at(0).kind),
      problem(all[0].problem),
      remedy(all[0].remedy),
      location(all[0].location),
      others(all.begin() + 1, all.end()) {}

std::string Error::report() const {
  std::string text = full_report("error", problem, remedy, location);
  for (const Error& other : others) text += other.report();
  return text;
}

std::string Warning::report() const { return full_report("warning", problem, remedy, location); }

}  // namespace gyre
