// After the driver, whatever only tests or defines goes as soon as it can, and then the atom that should give the
// fewest rows. What may divide by zero goes last, so that the other literals have had their say.
#include "datalog/order.hpp"

#include <algorithm>
#include <cmath>

namespace gyre::datalog {
namespace {

bool is_known(const auto& term_or_literal, const Bound& bound) {
  bool is_all = true;
  for_each_variable(term_or_literal, [&](std::uint32_t variable) { is_all = is_all && bound[variable]; });
  return is_all;
}

bool may_divide(const Term& term) { return is_division(term) || std::ranges::any_of(term.parts, may_divide); }

class Orderer {
 public:
  /// If it `counts`, every row that fits an atom matters, and not only whether there is one.
  Orderer(std::vector<Literal> body, std::span<const double> sizes, Bound bound, bool counts)
      : left_(std::move(body)), sizes_(sizes), bound_(std::move(bound)), of_atoms_(bound_.size()), counts_(counts) {
    for (const Literal& literal : left_) {
      if (literal.kind == Literal::Atom)
        for_each_variable(literal, [&](std::uint32_t variable) { of_atoms_[variable] = true; });
    }
  }

  void drive(std::size_t position) {
    take(position);
    steps.back().action = Literal::Scan;
    steps.back().key.clear();
  }

  void finish() {
    while (!left_.empty())
      take(static_cast<std::size_t>(
          std::ranges::min_element(left_, {}, [&](const Literal& literal) { return delay(literal); }) - left_.begin()));
  }

  std::vector<Literal> steps;
  double cost = 0;

 private:
  enum class Turn : std::uint8_t { Cheap, Aggregate, Scan, MayFail, NotYet };

  [[nodiscard]] std::vector<std::uint32_t> key_of(const Literal& atom) const {
    std::vector<std::uint32_t> key;
    for (std::uint32_t i = 0; i < atom.terms.size(); ++i) {
      if (atom.terms[i].kind != Term::Wildcard && is_known(atom.terms[i], bound_)) key.push_back(i);
    }
    return key;
  }

  [[nodiscard]] bool scans(const Literal& literal) const {
    return literal.kind == Literal::Atom &&
           (!is_known(literal, bound_) || (counts_ && key_of(literal).size() < literal.terms.size()));
  }

  /// As if each column narrowed the relation equally.
  [[nodiscard]] double rows_of(const Literal& atom) const {
    return std::pow(sizes_[atom.relation],
                    1 - static_cast<double>(key_of(atom).size()) / static_cast<double>(atom.terms.size()));
  }

  [[nodiscard]] std::optional<std::size_t> side_to_define(const Literal& literal) const {
    const std::optional<std::size_t> side = defined_side(literal, bound_);
    // An atom finds floats by their bits, but `=` takes -0 and 0 to be the same.
    const bool compares_floats = literal.name == "=" && literal.terms[0].type == ColumnType::Float;
    return side && compares_floats && of_atoms_[literal.terms[*side].value] ? std::nullopt : side;
  }

  /// `known = x + 1` as `x = known - 1`, so that `x` can be looked up. Whole numbers wrap, so the two mean the same.
  [[nodiscard]] std::optional<Literal> solved(const Literal& literal) const {
    if (!literal.is_equality() || literal.terms[0].type == ColumnType::Float || may_fail(literal)) return std::nullopt;
    for (const std::size_t side : {0, 1}) {
      const Term& sum = literal.terms[side];
      const Term& known = literal.terms[1 - side];
      if ((sum.text != "+" && sum.text != "-") || sum.parts.size() != 2 || !is_known(known, bound_)) continue;
      for (const std::size_t part : {0, 1}) {
        const Term& wanted = sum.parts[part];
        const Term& other = sum.parts[1 - part];
        if (wanted.kind != Term::Variable || wanted.is_result || bound_[wanted.value] || !of_atoms_[wanted.value] ||
            !is_known(other, bound_))
          continue;
        Term value = sum;
        value.text = sum.text == "-" && part == 0 ? "+" : "-";
        value.parts = sum.text == "-" && part == 1 ? std::vector{other, known} : std::vector{known, other};
        return Literal{Literal::Comparison, literal.at, "=", {wanted, std::move(value)}};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::pair<Turn, double> delay(const Literal& literal) const {
    if (scans(literal)) return {Turn::Scan, rows_of(literal)};
    if (!is_known(literal, bound_) && !side_to_define(literal) && !solved(literal)) return {Turn::NotYet, 0};
    return {may_fail(literal) ? Turn::MayFail : literal.kind == Literal::Aggregate ? Turn::Aggregate : Turn::Cheap, 0};
  }

  void take(std::size_t position) {
    Literal literal = solved(left_[position]).value_or(left_[position]);
    left_.erase(left_.begin() + static_cast<std::ptrdiff_t>(position));
    if (literal.reads_relation()) literal.key = key_of(literal);
    const std::optional<std::size_t> side = side_to_define(literal);
    if (side == 1) std::swap(literal.terms[0], literal.terms[1]);
    literal.action = scans(literal) ? Literal::Scan : side ? Literal::Define : Literal::Test;
    if (literal.kind == Literal::Aggregate) {
      Orderer inner(std::move(literal.body), sizes_, bound_, literal.name == "count" || literal.name == "sum");
      inner.finish();
      literal.body = std::move(inner.steps);
      cost += rows_ * inner.cost;
    }
    constexpr double passing = 0.5;
    rows_ *= literal.action == Literal::Scan ? rows_of(literal) : literal.action == Literal::Test ? passing : 1;
    cost += rows_;
    for_each_variable(literal, [&](std::uint32_t variable) { bound_[variable] = true; });
    steps.push_back(std::move(literal));
  }

  std::vector<Literal> left_;
  std::span<const double> sizes_;
  Bound bound_, of_atoms_;
  bool counts_;
  double rows_ = 1;
};

}  // namespace

std::optional<std::size_t> defined_side(const Literal& literal, const Bound& bound) {
  const auto is_free = [&](const Term& term) {
    return term.kind == Term::Variable && !term.is_result && !bound[term.value];
  };
  if (literal.kind == Literal::Aggregate) {
    const bool is_ready = std::ranges::all_of(literal.outer, [&](std::uint32_t variable) { return bound[variable]; });
    return is_ready ? std::optional<std::size_t>(0) : std::nullopt;
  }
  if (!literal.is_equality()) return std::nullopt;
  for (const std::size_t side : {0, 1}) {
    if (is_free(literal.terms[side]) && is_known(literal.terms[1 - side], bound)) return side;
  }
  return std::nullopt;
}

bool is_division(const Term& term) {
  return term.kind == Term::Apply && (term.text == "/" || term.text == "%") && term.type != ColumnType::Float &&
         (term.parts[1].kind != Term::Constant || term.parts[1].value == 0);
}

bool may_fail(const Literal& literal) {
  return std::ranges::any_of(literal.terms, may_divide) || std::ranges::any_of(literal.body, may_fail);
}

std::vector<Literal> ordered(const Rule& rule, std::span<const double> sizes, std::optional<std::size_t> driver) {
  const Bound none(rule.variables.size());
  std::optional<Orderer> best;
  for (std::size_t i = 0; i < rule.body.size(); ++i) {
    if (driver ? i != *driver : rule.body[i].kind != Literal::Atom || is_known(rule.body[i], none)) continue;
    Orderer tried(rule.body, sizes, none, false);
    tried.drive(i);
    tried.finish();
    if (!best || tried.cost < best->cost) best = std::move(tried);
  }
  if (!best) best.emplace(rule.body, sizes, none, false).finish();
  return std::move(best->steps);
}

}  // namespace gyre::datalog
