// Columns decide the types of their variables, and comparisons pass those on. Whole digits fit any kind of number.
#include "datalog/types.hpp"

#include <algorithm>

namespace gyre::datalog {
namespace {

class Typer {
 public:
  Typer(Program& program, const Rule& rule) : program_(program), types_(rule.variables.size()) {}

  void run(Rule& rule) {
    std::vector<Literal*> open;
    for_each_literal(rule.body, [&](Literal& literal) {
      literal.reads_relation() ? fit_columns(literal) : open.push_back(&literal);
    });
    // The head comes as late as it can, so that it is what an error blames.
    settle(open);
    fit_columns(rule.head);
    for (settle(open); !open.empty(); settle(open)) {
      fit_all(*open.back(), ColumnType::Number);
      open.pop_back();
    }
  }

 private:
  void settle(std::vector<Literal*>& open) {
    const auto fits = [&](Literal* literal) {
      const std::optional<ColumnType> type = known(literal->terms);
      if (type) fit_all(*literal, *type);
      return type.has_value();
    };
    while (std::erase_if(open, fits) != 0) {
    }
  }

  [[nodiscard]] std::optional<ColumnType> known(const std::vector<Term>& terms) const {
    for (const Term& term : terms) {
      if (term.kind == Term::String) return ColumnType::Symbol;
      if (term.kind == Term::Digits && term.text.find('.') != std::string::npos) return ColumnType::Float;
      if (term.kind == Term::Digits && term.text.ends_with('u')) return ColumnType::Unsigned;
      if (const std::optional<ColumnType> type = term.kind == Term::Variable ? types_[term.value] : known(term.parts))
        return type;
    }
    return std::nullopt;
  }

  void fit_columns(Literal& atom) {
    for (std::size_t i = 0; i < atom.terms.size(); ++i) {
      const Column& column = program_.relations[atom.relation].columns[i];
      fit(atom.terms[i], column.type, [&] { return "column " + shown(column.name) + " of " + shown(atom.name); });
    }
  }

  void fit_all(Literal& literal, ColumnType type) {
    if (literal.kind == Literal::Aggregate && type == ColumnType::Symbol)
      program_.source.fail(ErrorKind::Type, literal.at, shown(literal.name) + " takes and gives numbers, not symbols",
                           "use a column of numbers");
    for (Term& term : literal.terms)
      fit(term, type, [&] { return literal.kind == Literal::Aggregate ? "its result" : "the other side"; });
  }

  /// `wanting` says what has that type.
  void fit(Term& term, ColumnType type, const std::function<std::string()>& wanting) {
    const auto fail = [&](const std::string& what) {
      program_.source.fail(ErrorKind::Type, term.at, what + ", but " + wanting() + " is of type " + name_of(type),
                           "change the value or a declaration; no type converts to another");
    };
    term.type = type;
    if (term.kind == Term::Variable) {
      const ColumnType own = types_[term.value].value_or(type);
      if (own != type) fail(shown(term.text) + " is of type " + name_of(own));
      types_[term.value] = type;
    } else if (term.kind == Term::String) {
      if (type != ColumnType::Symbol) fail("this is a symbol");
      term.kind = Term::Constant;
      term.value = program_.symbols.number_of(term.text);
    } else if (term.kind == Term::Digits) {
      if (type == ColumnType::Symbol) fail("this is a number");
      term.kind = Term::Constant;
      term.value = cell_of(term);
    } else if (term.kind == Term::Apply) {
      const bool takes_any = term.text == "min" || term.text == "max";
      const bool takes_floats = takes_any || (term.text.size() == 1 && term.text != "%");
      if ((type == ColumnType::Symbol && !takes_any) || (type == ColumnType::Float && !takes_floats))
        fail(shown(term.text) + " works on " + (takes_floats ? "numbers" : "whole numbers"));
      for (Term& part : term.parts) fit(part, type, wanting);
    }
  }

  [[nodiscard]] std::uint32_t cell_of(const Term& term) const {
    const bool wraps = term.type == ColumnType::Unsigned && term.text.starts_with('-');
    const std::optional<std::uint32_t> cell = parse_cell(std::string_view(term.text).substr(wraps ? 1 : 0), term.type);
    if (!cell) {
      program_.source.fail(ErrorKind::Type, term.at, shown(term.text) + " is no value of type " + name_of(term.type),
                           "write one that fits 32 bits, with a point only if it is a float");
    }
    return wraps ? 0 - *cell : *cell;
  }

  Program& program_;
  std::vector<std::optional<ColumnType>> types_;
};

}  // namespace

void give_types(Program& program, Rule& rule) { Typer(program, rule).run(rule); }

}  // namespace gyre::datalog
