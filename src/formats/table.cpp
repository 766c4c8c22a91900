#include "formats/table.hpp"

#include <algorithm>
#include <array>

#include "gyre/error.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::formats {
namespace {

constexpr std::string_view blanks = " \t";

std::string_view trimmed(std::string_view text, std::string_view unwanted = blanks) {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

bool is_number(std::string_view field) { return parse_scalar(Type::F64, field) || parse_scalar(Type::Bool, field); }

bool starts_like_a_number(std::string_view field) {
  field = trimmed(field, "+-.");
  return !field.empty() && field[0] >= '0' && field[0] <= '9';
}

/// What a spreadsheet or a script leaves in place of a number.
bool is_missing_value(std::string_view field) {
  constexpr std::array<std::string_view, 6> words{"na", "n/a", "#n/a", "null", "none", "-"};
  const bool is_error_code = field.starts_with('#') && field.find(' ') == std::string_view::npos &&
                             (field.ends_with('!') || field.ends_with('?'));
  return is_error_code || std::ranges::count(words, lower_case(field)) != 0;
}

std::string_view without_comment(std::string_view line) {
  const std::string_view rest = line.substr(std::min(line.find('#'), line.size()));
  return is_missing_value(rest.substr(0, rest.find_first_of(" \t,;|\""))) ? line
                                                                          : line.substr(0, line.size() - rest.size());
}

}  // namespace

Table::Table(std::string_view bytes, std::string name) : name_(std::move(name)), rest_(plain_text(bytes, name_)) {}

void Table::split() {
  fields_.clear();
  const std::string_view text = without_comment(line_);
  // A comma is the last choice, so that "1,5;2,5" is refused as decimal commas and not read as four numbers.
  const std::size_t mark = std::min(text.find_first_of(";|"), text.size());
  separator_ = mark < text.size()                                                                      ? text[mark]
               : text.find(',') != std::string_view::npos && text.find('\t') == std::string_view::npos ? ','
                                                                                                       : ' ';
  bool is_quoted = false;
  for (std::size_t start = 0, at = 0; at <= text.size(); ++at) {
    is_quoted = at < text.size() && is_quoted != (text[at] == '"');
    if (at < text.size() && (is_quoted || (text[at] != separator_ && (separator_ != ' ' || text[at] != '\t'))))
      continue;
    const std::string_view field = trimmed(text.substr(start, at - start), separator_ == ' ' ? "\"," : " \t\"");
    if (!field.empty() || separator_ != ' ') fields_.push_back(field);
    start = at + 1;
  }
  while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
}

/// A row that could be data is taken as data, so that a slip in the first row is reported and not skipped.
bool Table::is_heading() const {
  const std::string_view first = *std::ranges::find_if_not(fields_, &std::string_view::empty);
  if (is_number(first) || starts_like_a_number(first) || is_missing_value(first)) return false;
  return 2 * std::ranges::count_if(fields_, is_number) < std::ssize(fields_) &&
         (separator_ == ' ' || std::ranges::none_of(fields_, is_number));
}

bool Table::next() {
  while (!rest_.empty()) {
    line_ = rest_.substr(0, std::min(rest_.find_first_of("\r\n"), rest_.size()));
    rest_.remove_prefix(
        std::min(rest_.size(), line_.size() + (rest_.substr(line_.size()).starts_with("\r\n") ? 2 : 1)));
    ++line_number_;
    const std::string_view text = trimmed(line_, " \t\x1a");
    if (text.empty() || text.starts_with('%') || text.starts_with("//") || text.starts_with("```")) continue;
    split();
    if (fields_.empty()) continue;
    if (has_data_ || !is_heading()) return has_data_ = true;
    header_ = fields_;
    if (constexpr std::uint32_t most_headings = 20; ++skipped_ > most_headings) break;
  }
  if (!has_data_ && (skipped_ > 1 || !rest_.empty()))
    fail(0, "there are only words here, and no row of numbers", "give a file of numbers");
  return false;
}

std::uint64_t Table::number(std::size_t field, Type type) const {
  const std::string_view text = fields_[field];
  if (const auto bits = parse_scalar(type, text)) return *bits;
  if (text.empty()) fail(field, "this field is empty", "fill it in, or remove its separator");
  if (is_number(text)) {
    fail(field, concat(ticked(text), " does not fit in ", type),
         concat(type, " holds ", type.is_float() ? "" : "whole numbers from ", format_scalar(type, lowest(type)),
                " to ", format_scalar(type, highest(type))));
  }
  fail(field, ticked(text) + " is not a number",
       text.find(',') != std::string_view::npos ? "write a decimal point, not a comma, and no separator of thousands"
                                                : "mend it, or start the line with # to make it a comment");
}

void Table::fail(std::size_t field, std::string problem, std::string remedy) const {
  const bool is_in_line = field < fields_.size() && fields_[field].data() >= line_.data() &&
                          fields_[field].data() <= line_.data() + line_.size();
  const auto column = is_in_line ? static_cast<std::uint32_t>(fields_[field].data() - line_.data() + 1) : 0;
  throw Error(ErrorKind::Format, std::move(problem), std::move(remedy),
              SourceLocation{name_, line_number_, column, std::string(line_)});
}

}  // namespace gyre::formats
