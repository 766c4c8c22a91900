#include <algorithm>

#include "datalog/compiled.hpp"
#include "gyre/files.hpp"
#include "gyre/patience.hpp"

namespace gyre {
namespace datalog {
namespace {

/// Fields are literal: there are no quotes and no comments.
class FactReader {
 public:
  FactReader(const Relation& relation, const RelationFile& file, Symbols& symbols)
      : relation_(relation), file_(file), symbols_(symbols) {}

  std::vector<std::uint32_t> read(std::string_view text) {
    if (file_.delimiter.empty()) throw Error(ErrorKind::Argument, "the delimiter is empty", "give one such as a tab");
    const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
    for (bool skips_header = file_.has_header; !text.empty();) {
      if (++line_ % (1U << 16) == 0) Patience::check();
      row_ = text.substr(0, text.find(line_end));
      text.remove_prefix(std::min(row_.size() + 1, text.size()));
      while (row_.ends_with('\r')) row_.remove_suffix(1);
      if (!row_.empty() && !std::exchange(skips_header, false)) read_row();
    }
    return std::move(cells_);
  }

 private:
  [[noreturn]] void fail(std::string_view at, const std::string& problem, const std::string& remedy) const {
    const auto column = static_cast<std::uint32_t>(at.data() - row_.data() + 1);
    throw Error(ErrorKind::Format, problem, remedy,
                SourceLocation{file_.name.empty() ? "<facts>" : file_.name, line_, column, std::string(row_)});
  }

  void read_row() {
    const std::vector<Column>& columns = relation_.columns;
    fields_.clear();
    for (std::size_t start = 0; start <= row_.size(); start += fields_.back().size() + file_.delimiter.size())
      fields_.push_back(row_.substr(start, row_.find(file_.delimiter, start) - start));
    const auto is_symbol = [](const Column& column) { return column.type == ColumnType::Symbol; };
    const auto is_blank = [](std::string_view field) {
      return field.find_first_not_of(" \t") == std::string_view::npos;
    };
    // Blanks alone are an empty row, unless they can be symbols.
    if (std::ranges::all_of(fields_, is_blank) &&
        (fields_.size() != columns.size() || !std::ranges::all_of(columns, is_symbol)))
      return;
    if (columns.empty()) {
      if (row_ != "()")
        fail(row_, shown(relation_.name) + " has no columns", "write `()` if it holds, and nothing if not");
      return cells_.push_back(0);
    }
    if (fields_.size() != columns.size()) {
      fail(fields_.size() < columns.size() ? row_.substr(row_.size()) : fields_[columns.size()],
           "this row has " + several(fields_.size(), "field") + ", and " + shown(relation_.name) + " has " +
               several(columns.size(), "column"),
           "put " + (file_.delimiter == "\t" ? "a tab" : shown(file_.delimiter)) +
               " between fields, or name another, as in `.input " + relation_.name + "(delimiter=\",\")`");
    }
    for (std::size_t i = 0; i < columns.size(); ++i)
      cells_.push_back(is_symbol(columns[i]) ? symbols_.number_of(fields_[i]) : number(fields_[i], columns[i]));
  }

  [[nodiscard]] std::uint32_t number(std::string_view field, const Column& column) const {
    while (field.starts_with(' ')) field.remove_prefix(1);
    while (field.ends_with(' ')) field.remove_suffix(1);
    if (const std::optional<std::uint32_t> cell = parse_cell(field, column.type)) return *cell;
    fail(field,
         shown(field) + " is no 32-bit " + name_of(column.type) + ", which column " + shown(column.name) + " of " +
             shown(relation_.name) + " takes",
         cells_.size() < relation_.columns.size() && !file_.has_header
             ? "mend it; if this row is a header, write `.input " + relation_.name + "(headers=true)`"
             : "mend it, or declare the column as `symbol`");
  }

  const Relation& relation_;
  const RelationFile& file_;
  Symbols& symbols_;
  std::uint32_t line_ = 0;
  std::string_view row_;
  std::vector<std::string_view> fields_;
  std::vector<std::uint32_t> cells_;
};

void require_whole_rows(const Relation& relation, std::uint64_t cells) {
  if (cells % width_of(relation) == 0) return;
  throw Error(ErrorKind::Argument, several(cells, "cell") + " are no whole rows of " + shown(relation.name),
              "give " + std::to_string(width_of(relation)) + " for each tuple");
}

}  // namespace
}  // namespace datalog

Facts::Facts(const Datalog& program)
    : compiled_(program.compiled_), symbols_(std::make_shared<datalog::Symbols>(compiled_->program.symbols)) {
  for (const std::vector<std::uint32_t>& cells : compiled_->program.facts) given_.push_back({cells});
}

std::uint32_t Facts::symbol(std::string_view text) { return symbols_->number_of(text); }

void Facts::add(std::string_view relation, std::span<const std::uint32_t> cells) {
  const std::uint32_t number = compiled_->find(relation, datalog::Compiled::Use::Input);
  const Relation& own = compiled_->program.relations[number];
  datalog::require_whole_rows(own, cells.size());
  for (std::size_t column = 0; column < datalog::width_of(own); ++column) {
    if (!own.columns.empty() && own.columns[column].type != ColumnType::Symbol) continue;
    for (std::size_t i = column; i < cells.size(); i += datalog::width_of(own)) {
      if (cells[i] < (own.columns.empty() ? 1 : symbols_->size())) continue;
      throw Error(ErrorKind::Argument,
                  "cell " + std::to_string(i) + " for " + datalog::shown(relation) + " stands for nothing",
                  own.columns.empty() ? "give 0 for a tuple with no columns" : "get a symbol's cell from these facts");
    }
  }
  given_[number].cells.insert(given_[number].cells.end(), cells.begin(), cells.end());
}

void Facts::add(std::string_view relation, const RawBuffer& cells) {
  const std::uint32_t number = compiled_->find(relation, datalog::Compiled::Use::Input);
  const Relation& own = compiled_->program.relations[number];
  if (own.columns.empty() || std::ranges::count(own.columns, ColumnType::Symbol, &Column::type) != 0)
    throw Error(ErrorKind::Argument,
                datalog::shown(relation) + " has symbols or no columns, so its facts cannot be on the device",
                "give them from the host");
  const RawBuffer words = cells.reinterpret(Element::of<std::uint32_t>());
  datalog::require_whole_rows(own, words.size());
  given_[number].resident.push_back(words);
}

void Facts::add_text(std::string_view relation, std::string_view bytes, const RelationFile& file) {
  const Relation& own = compiled_->program.relations[compiled_->find(relation, datalog::Compiled::Use::Input)];
  add(relation, datalog::FactReader(own, file, *symbols_).read(without_byte_order_mark(bytes, file.name)));
}

}  // namespace gyre
