#include <algorithm>
#include <array>
#include <numeric>

#include "datalog/compiled.hpp"
#include "gyre/patience.hpp"

namespace gyre {
namespace datalog {
namespace {

/// For each symbol that the cells have, its place among those in the order of their texts.
std::vector<std::uint32_t> ranks_within(std::span<const std::uint32_t> cells, const std::vector<Column>& columns,
                                        const Symbols& symbols) {
  if (std::ranges::count(columns, ColumnType::Symbol, &Column::type) == 0) return {};
  std::vector<std::uint32_t> ranks(symbols.size());
  std::vector<std::uint32_t> used;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (columns[i % columns.size()].type == ColumnType::Symbol && std::exchange(ranks[cells[i]], 1) == 0)
      used.push_back(cells[i]);
  }
  symbols.sort(used);
  for (std::uint32_t rank = 0; rank < used.size(); ++rank) ranks[used[rank]] = rank;
  return ranks;
}

/// A radix sort, from the last column's lowest digit.
void sort_rows(std::vector<std::uint32_t>& cells, const std::vector<Column>& columns, const Symbols& symbols) {
  constexpr unsigned digit_bits = 11;
  constexpr std::uint32_t sign = 1U << 31;
  const std::size_t width = columns.size();
  const std::vector<std::uint32_t> ranks = ranks_within(cells, columns, symbols);
  std::vector<std::uint32_t> moved(cells.size());
  for (std::size_t column = width; column-- > 0;) {
    for (unsigned shift = 0; shift < 32; shift += digit_bits) {
      Patience::check();
      const auto digit_of = [&, type = columns[column].type](std::size_t row) {
        const std::uint32_t cell = cells[row + column];
        const std::uint32_t key = type == ColumnType::Symbol                  ? ranks[cell]
                                  : type == ColumnType::Unsigned              ? cell
                                  : type == ColumnType::Float && cell >= sign ? ~cell
                                                                              : cell ^ sign;
        return (key >> shift) % (1U << digit_bits);
      };
      std::array<std::size_t, 1U << digit_bits> places{};
      for (std::size_t row = 0; row < cells.size(); row += width) places[digit_of(row)] += width;
      if (std::ranges::max(places) == cells.size()) continue;
      std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
      for (std::size_t row = 0; row < cells.size(); row += width) {
        std::size_t& place = places[digit_of(row)];
        for (std::size_t k = 0; k < width; ++k) moved[place + k] = cells[row + k];
        place += width;
      }
      cells.swap(moved);
    }
  }
}

}  // namespace
}  // namespace datalog

std::uint64_t Fixpoint::size(std::string_view relation) const {
  return board_[datalog::board::sizes + compiled_->find(relation, datalog::Compiled::Use::Size)];
}

Buffer<std::uint32_t> Fixpoint::buffer(std::string_view relation) const {
  const std::string& result =
      compiled_->generated.results.at(compiled_->find(relation, datalog::Compiled::Use::Output));
  return Buffer<std::uint32_t>(results_.raw_buffer(result).reinterpret(Element::of<std::uint32_t>()));
}

std::vector<std::uint32_t> Fixpoint::rows(std::string_view relation) const {
  std::vector<std::uint32_t> cells = buffer(relation).download();
  datalog::sort_rows(
      cells, compiled_->program.relations[compiled_->find(relation, datalog::Compiled::Use::Any)].columns, *symbols_);
  return cells;
}

std::string Fixpoint::text(std::string_view relation, const RelationFile& file) const {
  const std::vector<std::uint32_t> cells = rows(relation);
  const std::vector<Column>& columns =
      compiled_->program.relations[compiled_->find(relation, datalog::Compiled::Use::Any)].columns;
  std::string text =
      file.has_header
          ? datalog::joined(columns, file.delimiter, [](const Column& column) { return column.name; }) + '\n'
          : "";
  if (columns.empty()) return text + (cells.empty() ? "" : "()\n");
  for (std::size_t row = 0; row < cells.size(); row += columns.size()) {
    if (row % (columns.size() << 16) == 0) Patience::check();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (i != 0) text += file.delimiter;
      datalog::append_cell(text, cells[row + i], columns[i].type, *symbols_);
    }
    text += '\n';
  }
  return text;
}

const std::string& Fixpoint::symbol(std::uint32_t cell) const {
  if (cell >= symbols_->size())
    throw Error(ErrorKind::Argument, "cell " + std::to_string(cell) + " is no symbol",
                "give one from a column of symbols");
  return (*symbols_)[cell];
}

std::vector<RuleFigures> Fixpoint::rules(const Probe& probe) const {
  const datalog::Program& program = compiled_->program;
  std::vector<RuleFigures> figures;
  for (std::size_t i = 0; i < program.rules.size(); ++i) {
    figures.push_back({program.source.line_of(program.rules[i].head.at),
                       datalog::spelled(program.rules[i]),
                       {},
                       board_[datalog::board::sizes + program.relations.size() + i]});
  }
  constexpr std::string_view step = "device: ";
  for (const Probe::Span& span : probe.spans()) {
    const auto kernel =
        compiled_->generated.kernel_rules.find(span.name.starts_with(step) ? span.name.substr(step.size()) : span.name);
    if (kernel != compiled_->generated.kernel_rules.end())
      figures[kernel->second].time += std::chrono::duration<double, std::micro>(span.duration_us);
  }
  return figures;
}

}  // namespace gyre
