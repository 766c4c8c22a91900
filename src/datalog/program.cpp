#include "datalog/program.hpp"

#include <algorithm>

#include "gyre/files.hpp"

namespace gyre::datalog {
namespace {

std::string spelled(const Term& term) {
  if (term.kind == Term::Wildcard) return "_";
  if (term.kind != Term::Apply)
    return term.kind == Term::Constant && term.type == ColumnType::Symbol ? format_json(term.text) : term.text;
  if (term.text == "min" || term.text == "max") return term.text + '(' + joined(term.parts, ", ", spelled) + ')';
  const auto operand = [](const Term& part) {
    return part.kind == Term::Apply ? '(' + spelled(part) + ')' : spelled(part);
  };
  return term.parts.size() == 1 ? term.text + ' ' + operand(term.parts[0])
                                : joined(term.parts, ' ' + term.text + ' ', operand);
}

std::string spelled_all(const std::vector<Literal>& body) {
  return joined(body, ", ", [](const Literal& literal) { return datalog::spelled(literal); });
}

}  // namespace

std::string spelled(const Literal& literal) {
  const auto spell = [](const Term& term) { return spelled(term); };
  if (literal.reads_relation())
    return (literal.kind == Literal::Negation ? "!" : "") + literal.name + '(' + joined(literal.terms, ", ", spell) +
           ')';
  if (literal.kind == Literal::Comparison)
    return joined(literal.terms, literal.name == "is" ? " = " : ' ' + literal.name + ' ', spell);
  return spell(literal.terms[0]) + " = " + literal.name +
         (literal.name == "count" ? "" : ' ' + spell(literal.terms[1])) + " : { " + spelled_all(literal.body) + " }";
}

std::string spelled(const Rule& rule) {
  return spelled(rule.head) + (rule.body.empty() ? "" : " :- ") + spelled_all(rule.body) + '.';
}

std::uint32_t Program::relation_named(const std::string& name, std::size_t at) const {
  if (const auto found = numbers.find(name); found != numbers.end()) return found->second;
  if (name == "match" || name == "contains")
    source.refuse(at, "string functions such as " + shown(name), "work it out when the facts are made");
  const auto is_alike = [&](const Relation& relation) {
    return std::ranges::equal(relation.name, name, [](char a, char b) { return (a | 0x20) == (b | 0x20); });
  };
  const auto alike = std::ranges::find_if(relations, is_alike);
  source.fail(ErrorKind::Type, at, shown(name) + " is not declared",
              alike != relations.end() ? "did you mean " + shown(alike->name) + '?'
                                       : "declare it, as in " + shown(".decl " + name + "(x: number)"));
}

}  // namespace gyre::datalog
