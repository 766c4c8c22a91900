#include "datalog/clauses.hpp"

#include <algorithm>
#include <array>

namespace gyre::datalog {
namespace {

/// A body holds if all the literals of one of these do.
using Alternatives = std::vector<std::vector<Literal>>;

/// From the loosest. `^` is tighter than the prefixes, and so is not here.
int precedence(std::string_view word) {
  static const std::map<std::string_view, int> levels{{"lor", 1},  {"lxor", 2}, {"land", 3}, {"bor", 4},   {"bxor", 5},
                                                      {"band", 6}, {"bshl", 7}, {"bshr", 7}, {"bshru", 7}, {"+", 8},
                                                      {"-", 8},    {"*", 9},    {"/", 9},    {"%", 9}};
  const auto found = levels.find(word);
  return found == levels.end() ? 0 : found->second;
}

bool is_comparison(std::string_view word) {
  return word == "=" || word == "!=" || word == "<" || word == "<=" || word == ">" || word == ">=";
}
bool continues_term(const Token& token) {
  return precedence(token.text) != 0 || token.text == "^" || is_comparison(token.text);
}
bool is_aggregate(std::string_view word) { return word == "count" || word == "sum" || word == "min" || word == "max"; }

std::size_t depth_of(const Term& term) {
  std::size_t depth = 0;
  for (const Term& part : term.parts) depth = std::max(depth, depth_of(part));
  return depth + 1;
}

class ClauseParser {
 public:
  explicit ClauseParser(Tokens& tokens) : tokens_(tokens), source_(tokens.source), start_(tokens.peek().at) {}

  std::vector<Rule> clause() {
    std::vector<Literal> heads{atom()};
    while (tokens_.accept(",")) heads.push_back(atom());
    if (tokens_.peek().text == "<=")
      source_.refuse(tokens_.peek().at, "subsumption rules", "use `min` or `max` in a later relation");
    const bool is_rule = tokens_.accept(":-");
    const Alternatives bodies = is_rule ? either(false) : Alternatives(1);
    tokens_.expect(".", is_rule ? "put `,` or `;` between literals, and end the rule with a dot"
                                : "end a fact with a dot, and begin a rule's body with `:-`");
    require_few(heads.size() * bodies.size());
    std::vector<Rule> rules;
    for (const Literal& head : heads) {
      for (const std::vector<Literal>& body : bodies) rules.push_back({head, body});
    }
    return rules;
  }

 private:
  /// Counts one level of nesting while it lives.
  struct Deeper {
    explicit Deeper(ClauseParser& parser) : depth(++parser.depth_) {
      parser.source_.require_at_most(limits::nesting, depth, parser.tokens_.peek().at, "levels of nesting");
    }
    ~Deeper() { --depth; }
    Deeper(const Deeper&) = delete;
    Deeper& operator=(const Deeper&) = delete;

    std::size_t& depth;
  };

  void require_few(std::size_t alternatives) const {
    source_.require_at_most(limits::alternatives, alternatives, start_,
                            "rules in one, with its `;` and heads written out");
  }

  /// Both hold, or else either does.
  void combine(Alternatives& left, const Alternatives& right, bool needs_both) const {
    require_few(needs_both ? left.size() * right.size() : left.size() + right.size());
    if (!needs_both) return static_cast<void>(left.insert(left.end(), right.begin(), right.end()));
    Alternatives product;
    for (const std::vector<Literal>& first : left) {
      for (const std::vector<Literal>& second : right) {
        source_.require_at_most(limits::literals, first.size() + second.size(), start_, "literals in a body");
        std::ranges::copy(second, std::back_inserter(product.emplace_back(first)));
      }
    }
    left = std::move(product);
  }

  // Under a `!`, `,` and `;` exchange their meanings.
  Alternatives either(bool is_negated) {
    Alternatives found = both(is_negated);
    while (tokens_.accept(";")) combine(found, both(is_negated), is_negated);
    return found;
  }

  Alternatives both(bool is_negated) {
    Alternatives found = literal(is_negated);
    while (tokens_.accept(",")) combine(found, literal(is_negated), !is_negated);
    return found;
  }

  Alternatives literal(bool is_negated) {
    const Deeper deeper(*this);
    const Token& first = tokens_.peek();
    if (tokens_.accept("!")) return literal(!is_negated);
    if (tokens_.accept("true") || tokens_.accept("false"))
      return Alternatives((first.text == "true") != is_negated ? 1 : 0);
    if (first.text == "(" && !continues_term(tokens_.after_brackets())) {
      tokens_.take();
      Alternatives inner = either(is_negated);
      tokens_.expect(")", "put `,` or `;` between literals");
      return inner;
    }
    if (first.kind == Token::Name && tokens_.peek(1).text == "(" && !continues_term(tokens_.after_brackets(1)) &&
        tokens_.after_brackets(1).text != ":") {
      Literal found = atom();
      found.kind = is_negated ? Literal::Negation : Literal::Atom;
      return {{std::move(found)}};
    }
    Term left = term();
    if (!is_comparison(tokens_.peek().text))
      tokens_.fail_expecting("a comparison", "a literal is as in `edge(x, y)`, `!seen(x)` or `x < y`");
    static const std::map<std::string_view, std::string_view> opposite{{"=", "!="}, {"!=", "="}, {"<", ">="},
                                                                       {">=", "<"}, {">", "<="}, {"<=", ">"}};
    const Token& mark = tokens_.take();
    return {{{Literal::Comparison,
              mark.at,
              std::string(is_negated ? opposite.at(mark.text) : mark.text),
              {std::move(left), term()}}}};
  }

  Literal atom() {
    const Token& name = tokens_.expect_name("a relation", "write a directive such as `.decl`, a fact or a rule");
    return {Literal::Atom, name.at, std::string(name.text), arguments()};
  }

  std::vector<Term> arguments() {
    if (tokens_.peek().text == "." && tokens_.peek(1).at == tokens_.peek().at + 1 &&
        tokens_.peek(1).kind == Token::Name)
      source_.refuse(tokens_.peek().at, "components and their dotted names", "give the relation a plain name");
    tokens_.expect("(", "follow a relation with its arguments, as in `edge(x, y)` or `done()`");
    std::vector<Term> terms;
    while (!tokens_.accept(")")) {
      if (!terms.empty()) tokens_.expect(",", "put commas between arguments, and end them with `)`");
      terms.push_back(term());
      source_.require_at_most(limits::columns, terms.size(), terms.back().at, "arguments");
    }
    return terms;
  }

  Term applied(const Token& word, Term first, std::optional<Term> second = std::nullopt) const {
    Term made{Term::Apply, word.at, std::string(word.text)};
    made.parts.push_back(std::move(first));
    if (second) made.parts.push_back(std::move(*second));
    source_.require_at_most(limits::nesting, depth_of(made), word.at, "operators in a row");
    return made;
  }

  Term term(int loosest = 1) {
    Term left = prefixed();
    while (precedence(tokens_.peek().text) >= loosest) {
      const Token& word = tokens_.take();
      left = applied(word, std::move(left), term(precedence(word.text) + 1));
    }
    return left;
  }

  Term prefixed() {
    const Deeper deeper(*this);
    const Token& first = tokens_.peek();
    if (tokens_.accept("-") || tokens_.accept("bnot") || tokens_.accept("lnot")) {
      Term operand = prefixed();
      const bool is_sign = first.text == "-" && operand.kind == Term::Digits && !operand.text.starts_with('-');
      return is_sign ? Term{Term::Digits, first.at, '-' + operand.text} : applied(first, std::move(operand));
    }
    Term base = primary();
    const Token& next = tokens_.peek();
    return tokens_.accept("^") ? applied(next, std::move(base), prefixed()) : base;
  }

  Term primary() {
    const Token& first = tokens_.peek();
    if (first.text == "[" || first.text == "nil") source_.refuse(first.at, "records", "give each field a column");
    if (first.text == "$")
      source_.refuse(first.at, "counters and algebraic data types", "number or flatten them in the facts");
    if (first.text == "@") source_.refuse(first.at, "user-defined functors", "work it out when the facts are made");
    if (tokens_.accept("(")) {
      Term inner = term();
      tokens_.expect(")", "close the bracket");
      return inner;
    }
    if (first.kind == Token::Number) return {Term::Digits, first.at, std::string(tokens_.take().text)};
    if (first.kind == Token::String) return {Term::String, first.at, unquoted(tokens_.take().text)};
    tokens_.expect_name("a value", "write a variable, a number, or a symbol in double quotes");
    const bool has_brackets = tokens_.peek().text == "(";
    if ((first.text == "min" || first.text == "max") && has_brackets && tokens_.has_comma_within())
      return {Term::Apply, first.at, std::string(first.text), arguments()};
    if (is_aggregate(first.text)) return aggregate(first);
    if (first.text == "mean" && (has_brackets || tokens_.peek().kind == Token::Name))
      source_.refuse(first.at, "aggregates by `mean`", "divide a `sum` by a `count`");
    if (has_brackets) {
      source_.refuse(first.at, "string functions and other functors, such as " + shown(first.text) + ',',
                     "work it out when the facts are made; the only functions are `min` and `max`");
    }
    return {first.text == "_" ? Term::Wildcard : Term::Variable, first.at, std::string(first.text)};
  }

  Term aggregate(const Token& word) {
    const std::string remedy =
        shown(word.text) + " begins an aggregate, as in `count : edge(x, _)` or `sum w : { edge(x, w), w > 0 }`";
    if (tokens_.peek().text == "," || tokens_.peek().text == ")") tokens_.fail_expecting("an aggregate", remedy);
    Term made{Term::Aggregate,
              word.at,
              std::string(word.text),
              {word.text == "count" ? Term{Term::Digits, word.at, "1"} : term()}};
    tokens_.expect(":", remedy);
    if (!tokens_.accept("{")) {
      made.body = {atom()};
      return made;
    }
    Alternatives bodies = either(false);
    tokens_.expect("}", remedy);
    if (bodies.size() > 1)
      source_.refuse(word.at, "alternatives within an aggregate",
                     "make them the rules of a relation, and aggregate that");
    const Term zero{Term::Digits, word.at, "0"};
    made.body = bodies.empty() ? std::vector<Literal>{{Literal::Comparison, word.at, "!=", {zero, zero}}}
                               : std::move(bodies[0]);
    return made;
  }

  Tokens& tokens_;
  const Source& source_;
  std::size_t start_, depth_ = 0;
};

}  // namespace

std::vector<Rule> parse_clause(Tokens& tokens) { return ClauseParser(tokens).clause(); }

}  // namespace gyre::datalog
