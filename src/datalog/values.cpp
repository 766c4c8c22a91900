#include "datalog/values.hpp"

#include "datalog/order.hpp"

namespace gyre::datalog {

std::string gyre_type(ColumnType type) {
  return type == ColumnType::Number ? "i32" : type == ColumnType::Float ? "f32" : "u32";
}

std::string as_cell(const std::string& typed, ColumnType type) {
  return type == ColumnType::Number  ? "u32(" + typed + ')'
         : type == ColumnType::Float ? "bitcast<u32>(" + typed + ')'
                                     : typed;
}

std::string Values::cell(const Term& term) const {
  if (term.kind == Term::Apply) return as_cell(applied(term), term.type);
  return term.kind == Term::Variable ? names[term.value] : std::to_string(term.value);
}

std::string Values::typed(const Term& term) const {
  if (term.kind == Term::Apply) return applied(term);
  if (term.type == ColumnType::Float) return "bitcast<f32>(" + cell(term) + ')';
  if (term.kind == Term::Variable) return term.type == ColumnType::Number ? "i32(" + cell(term) + ')' : cell(term);
  return term.type == ColumnType::Number ? "i32(" + std::to_string(static_cast<std::int32_t>(term.value)) + ')'
                                         : "u32(" + cell(term) + ')';
}

std::string Values::applied(const Term& term) const {
  const std::string& word = term.text;
  const std::string type = gyre_type(term.type);
  std::string a = typed(term.parts[0]);
  if (word == "min" || word == "max") {
    if (term.type == ColumnType::Symbol) use_ranks_();
    const std::string call = term.type != ColumnType::Symbol ? word + '('
                             : word == "min"                 ? "first_by(ranks, "
                                                             : "last_by(ranks, ";
    for (const Term& part : std::span(term.parts).subspan(1)) a.insert(0, call).append(", ").append(typed(part)) += ')';
    return a;
  }
  if (word == "lnot") return type + '(' + a + " == 0)";
  if (word == "bnot") return "(!" + a + ')';
  if (term.parts.size() == 1) return (term.type == ColumnType::Float ? "(-" : "(0 - ") + a + ')';
  const std::string b = typed(term.parts[1]);
  if (is_division(term)) return (word == "/" ? "guarded_quotient(" : "guarded_remainder(") + a + ", " + b + ')';
  if (word == "^") return (term.type == ColumnType::Float ? "pow(" : "power(") + a + ", " + b + ')';
  if (word == "bshru") return type + "(u32(" + a + ") >> " + b + ')';
  static const std::map<std::string, std::string> marks{
      {"or", "|"}, {"xor", "^"}, {"and", "&"}, {"shl", "<<"}, {"shr", ">>"}};
  const std::string mark = ' ' + (word.size() == 1 ? word : marks.at(word.substr(1))) + ' ';
  return word[0] == 'l' ? type + "((" + a + " != 0)" + mark + '(' + b + " != 0))" : '(' + a + mark + b + ')';
}

std::string Values::comparison(const Literal& literal) const {
  const ColumnType type = literal.terms[0].type;
  const bool compares_cells =
      literal.name == "is" || (type != ColumnType::Float && (literal.is_equality() || literal.name == "!="));
  return joined(literal.terms, literal.is_equality() ? " == " : ' ' + literal.name + ' ', [&](const Term& term) {
    if (compares_cells) return cell(term);
    if (type != ColumnType::Symbol) return typed(term);
    use_ranks_();
    return "ranks[" + cell(term) + ']';
  });
}

void Values::add_failures(const Term& term, std::vector<std::string>& conditions) const {
  if (term.kind == Term::Variable && !failures[term.value].empty()) conditions.push_back(failures[term.value]);
  for (const Term& part : term.parts) add_failures(part, conditions);
  if (is_division(term)) conditions.push_back(typed(term.parts[1]) + " == 0");
}

}  // namespace gyre::datalog
