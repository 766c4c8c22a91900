#include "lang/parser.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "ir/words.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace gyre::lang {
namespace {

using ir::Op;

class Parser {
 public:
  Parser(const ir::Source& source, std::span<const Token> tokens, const KindOfName& kind_of, Tree& tree)
      : source_(source), tokens_(tokens), kind_of_(kind_of), tree_(tree) {}

  void file(Errors& errors) {
    while (peek().kind != TokenKind::End) {
      const std::size_t start = at_;
      try {
        if (is("use")) {
          import();
        } else if (!accept(";")) {
          definition();
        }
      } catch (const Error& error) {
        errors.add(error);
        at_ = std::max(at_, start + 1);
        skip_to_definition();
      }
    }
  }

  Import import() {
    expect("use");
    Import found{.path = "", .where = here()};
    if (peek().kind == TokenKind::String) {
      found.path = unquote(next().text, found.where);
    } else {
      if (!accept("std")) unexpected("`std.name` or a file's name in quotes");
      expect(".");
      found = {concat("std.", name().text), true, found.where};
    }
    expect(";");
    return found;
  }

  const Expr& entry_name() {
    Expr& call = node(Expr::Call);
    call.text = name().text;
    if (is("<")) generic_arguments(call);
    if (peek().kind != TokenKind::End) unexpected("the end of the entry's name");
    return call;
  }

 private:
  /// Counts levels of nesting while it lives.
  class Nesting {
   public:
    explicit Nesting(Parser& parser) : parser_(parser), before_(parser.depth_) { deepen(); }
    ~Nesting() { parser_.depth_ = before_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    void deepen() {
      if (++parser_.depth_ <= limits::nesting) return;
      ir::fail(parser_.here(), concat("the text nests more than ", limits::nesting, " deep"),
               "name inner parts with `let`, or move them to a function", ErrorKind::Limit);
    }

   private:
    Parser& parser_;
    std::size_t before_;
  };

  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const {
    return at_ + ahead == split_at_ ? split_rest_ : tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }
  [[nodiscard]] bool is(std::string_view text, std::size_t ahead = 0) const { return peek(ahead).text == text; }
  [[nodiscard]] ir::Location here() const { return {&source_, peek().offset}; }
  const Token& next() {
    const Token& token = peek();
    ++at_;
    return token;
  }

  bool accept(std::string_view text) {
    if (!is(text)) return false;
    ++at_;
    return true;
  }

  [[noreturn]] void fail(std::string problem, std::string remedy) const {
    ir::fail(here(), std::move(problem), std::move(remedy), ErrorKind::Syntax);
  }

  [[nodiscard]] std::string found() const {
    return peek().kind == TokenKind::End ? "the end of the text" : ticked(peek().text);
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    fail(concat("expected ", wanted, ", found ", found()), concat("write ", wanted, " here"));
  }

  void expect(std::string_view text) {
    if (accept(text)) return;
    if (text != ";") unexpected(ticked(text));
    const Token& last = tokens_[at_ - 1];
    ir::fail({&source_, last.offset + static_cast<std::uint32_t>(last.text.size())}, "expected `;`, found " + found(),
             is("as") ? "a conversion is written `u32(x)`" : "end the statement with `;`", ErrorKind::Syntax);
  }

  /// Takes the `>` that ends a type's arguments, which may be the first half of a `>>` or a `>=`.
  bool accept_closing_angle() {
    if (peek().kind != TokenKind::Symbol || !peek().text.starts_with('>')) return false;
    if (accept(">")) return true;
    split_rest_ = {TokenKind::Symbol, peek().offset + 1, peek().text.substr(1)};
    split_at_ = at_;
    return true;
  }

  void angle_list(const auto& item) {
    while (!accept_closing_angle()) {
      item();
      if (!peek().text.starts_with('>') && !accept(",")) unexpected("`,` or `>`");
    }
  }

  Name name() {
    if (peek().kind != TokenKind::Word) unexpected("a name");
    if (!ir::is_identifier(peek().text)) {
      fail(concat(found(), " is a word of the language, not a name"),
           is("mut") ? "a variable that changes is declared with `var`" : "choose another name");
    }
    const ir::Location where = here();
    return {next().text, where};
  }

  Name local_name() {
    const Name declared = name();
    unhashed_locals_.push_back(declared.text);
    return declared;
  }

  bool names_value(std::string_view word) {
    locals_.insert(unhashed_locals_.begin(), unhashed_locals_.end());
    unhashed_locals_.clear();
    return locals_.contains(word) || kind_of_(word) == NameKind::Constant;
  }

  /// Items between commas, up to and with `close`. The last may have a comma too.
  void list(std::string_view close, const auto& item) {
    while (!accept(close)) {
      item();
      if (!is(close) && !accept(",")) unexpected(concat("`,` or ", ticked(close)));
    }
  }

  Expr& node(Expr::Kind kind, std::initializer_list<const Expr*> items = {}) {
    Expr& made = tree_.expressions.emplace_back();
    made.kind = kind;
    made.where = here();
    made.items = items;
    return made;
  }

  // Definitions.

  /// After an error. Of the words that begin a definition, these can begin nothing else.
  void skip_to_definition() {
    in_generics_ = false;
    const auto begins_definition = [&] {
      const std::string_view before = tokens_[at_ - 1].text;
      return (before == "}" || before == ";") && (is("fn") || is("kernel") || is("pipeline") || is("struct"));
    };
    while (peek().kind != TokenKind::End && !begins_definition()) ++at_;
  }

  Declared typed_name(bool may_have_default) {
    Declared declared{local_name()};
    expect(":");
    declared.type = type();
    if (may_have_default && accept("=")) declared.default_value = expression();
    return declared;
  }

  Declared generic_parameter(bool is_of_type = false) {
    Declared declared;
    if (accept("const")) {
      declared = typed_name(false);
    } else {
      declared.kind = accept("fn") ? Declared::Function : Declared::Type;
      declared.name = name();
    }
    if (accept("=")) declared.default_value = is_of_type ? type_argument() : generic_argument();
    return declared;
  }

  /// The clause of a kernel or a spread, if it has one.
  std::vector<Declared> reductions() {
    std::vector<Declared> all;
    if (!accept("->")) return all;
    constexpr const char* example = "write it as in `-> (sum: f32 by add)`";
    if (!accept("(")) fail("a reduction has a name", example);
    list(")", [&] {
      Declared& declared = all.emplace_back(typed_name(false));
      if (!accept("by")) fail("expected `by` and a way to combine, found " + found(), example);
      declared.combiner = expression();
      if (accept("from")) declared.default_value = expression();
    });
    return all;
  }

  const Expr* axis() {
    const Expr* first = expression();
    if (!accept("..")) return first;
    Expr& range = node(Expr::Range, {first});
    range.where = first->where;
    range.items.push_back(expression());
    return &range;
  }

  void domain(Domain& domain) {
    if (!accept("for"))
      fail("a kernel needs a domain, found " + found(), "say what it runs over, as in `for i in len(x)`");
    if (accept("(")) {
      list(")", [&] { domain.indices.push_back(local_name()); });
      expect("in");
      expect("(");
      list(")", [&] { domain.extents.push_back(axis()); });
      return;
    }
    domain.indices.push_back(local_name());
    expect("in");
    domain.extents.push_back(axis());
    if (!accept("with")) return;
    domain.lane = local_name();
    expect("in");
    domain.lanes = axis();
  }

  ir::Liberties liberties() {
    ir::Liberties taken;
    for (; is("approximate") || is("fused") || is("fast"); ++at_) {
      taken.approximates = taken.approximates || !is("fused");
      taken.fuses = taken.fuses || !is("approximate");
      taken.is_fast = taken.is_fast || is("fast");
    }
    if ((taken.fuses || taken.approximates) && !is("kernel")) unexpected("`kernel`");
    return taken;
  }

  void type_definition(Definition& made) {
    if (accept("<")) {
      angle_list([&] {
        if (is("fn")) fail("a type cannot be generic over a function", "name a type or a `const` here");
        made.generics.push_back(generic_parameter(true));
      });
    }
    if (made.kind == Definition::Struct) {
      expect("{");
      return list("}", [&] { made.parameters.push_back(typed_name(false)); });
    }
    expect("=");
    made.type = type();
    expect(";");
  }

  void definition() {
    static constexpr std::array<std::string_view, 6> keywords{"fn", "kernel", "pipeline", "struct", "const", "type"};
    unhashed_locals_.clear();
    if (!locals_.empty()) locals_ = decltype(locals_)();
    const ir::Liberties taken = liberties();
    const auto* const keyword = std::ranges::find(keywords, peek().text);
    if (keyword == keywords.end()) unexpected("`kernel`, `pipeline`, `fn`, `struct`, `type`, `const` or `use`");
    ++at_;
    Definition& made = tree_.definitions.emplace_back();
    made.kind = static_cast<Definition::Kind>(keyword - keywords.begin());
    made.liberties = taken;
    made.name = name();
    if (is_type(made)) return type_definition(made);
    if (made.kind == Definition::Const) {
      if (accept(":")) made.type = type();
      expect("=");
      made.value = expression();
      return expect(";");
    }
    if (accept("<")) list(">", [&] { made.generics.push_back(generic_parameter()); });
    expect("(");
    list(")", [&] { made.parameters.push_back(typed_name(true)); });
    if (made.kind == Definition::Kernel) {
      domain(made.domain);
      made.results = reductions();
    } else if (made.kind == Definition::Function) {
      if (accept("->")) made.type = type();
    } else if (accept("->")) {
      if (!accept("(")) fail("a pipeline's results have names", "write them as in `-> (total: f32)`");
      list(")", [&] {
        Declared& result = made.results.emplace_back(typed_name(false));
        result.is_uninit = accept("=");
        if (result.is_uninit && !accept("uninit"))
          fail("a result starts as zeros, and cannot be given a value here",
               "assign it in the body; only `= uninit` can stand here");
      });
    }
    made.body = block();
    made.end = {&source_, tokens_[at_ - 1].offset};
  }

  const Expr* type() {
    const Nesting nesting(*this);
    if (is("mut") || (is("shared") && is("[", 1))) {
      Expr& made = node(Expr::Mutable);
      ++at_;
      made.items = {type()};
      return &made;
    }
    Expr& made = node(Expr::Word);
    if (accept("(")) {
      made.kind = Expr::Tuple;
      list(")", [&] {
        if (is(":", 1))
          fail("the values that a function gives have no names",
               "write only their types, as in `-> (u32, f32)`, and end it with `return (a, b);`");
        made.items.push_back(type());
      });
      if (made.items.empty())
        ir::fail(made.where, "`()` is not a type", "leave out the `->` and all", ErrorKind::Syntax);
      return made.items.size() == 1 ? made.items[0] : &made;
    }
    if (accept("[")) {
      made.items = {type()};
      for (bool more = accept(";"); more; more = accept(",")) made.items.push_back(expression());
      made.kind = made.items.size() == 1 ? Expr::List : Expr::Repeat;
      expect("]");
      return &made;
    }
    if (peek().kind != TokenKind::Word) unexpected("a type");
    made.text = next().text;
    if (is("<") && kind_of_(made.text) == NameKind::GenericType) {
      type_arguments(made);
    } else if (made.text == "queue" && accept("<")) {
      made.kind = Expr::Queue;
      made.items = {type()};
      if (!accept_closing_angle()) unexpected("`>`");
      if (!accept("(")) return &made;
      made.items.push_back(expression());
      expect(")");
    }
    return &made;
  }

  /// A constant among them needs parentheses if it has an operator looser than `+`.
  const Expr* type_argument() {
    const Nesting nesting(*this);
    return binary(ir::info(Op::Add).precedence);
  }

  void type_arguments(Expr& made) {
    expect("<");
    angle_list([&] {
      made.names.push_back(is("=", 1) ? name() : Name{});
      if (!made.names.back().text.empty()) expect("=");
      made.generics.push_back(type_argument());
    });
  }

  // Statements.

  Block block() {
    const Nesting nesting(*this);
    const ir::Location opened = here();
    expect("{");
    Block statements;
    while (!accept("}")) {
      if (peek().kind == TokenKind::End) ir::fail(opened, "this `{` is never closed", "add a `}`", ErrorKind::Syntax);
      if (!accept(";")) statements.push_back(&statement());
    }
    return statements;
  }

  void declaration(Stmt& made, Stmt::Kind kind) {
    made.kind = kind;
    if (kind == Stmt::Let && accept("(")) {
      list(")", [&] { made.names.push_back(local_name()); });
    } else {
      made.names = {local_name()};
      if (accept(":")) made.type = type();
    }
    if (!accept("=")) {
      if (kind == Stmt::Let || kind == Stmt::Const) unexpected("`=` and a value");
    } else if (kind != Stmt::Let && kind != Stmt::Const && is("uninit") && is(";", 1)) {
      made.is_uninit = accept("uninit");
    } else {
      made.values = {expression()};
    }
  }

  void conditional(Stmt& made) {
    made.kind = Stmt::If;
    for (bool more = true; more;) {
      made.is_const.push_back(accept("const"));
      made.values.push_back(expression());
      made.blocks.push_back(block());
      if (!accept("else")) return;
      more = accept("if");
    }
    made.blocks.push_back(block());
  }

  void counted_loop(Stmt& made, Stmt::Kind kind) {
    made.kind = kind;
    made.names = {local_name()};
    expect("in");
    made.values = {expression()};
    if (!accept("..")) fail("expected `..`, found " + found(), "a loop runs over a range, as in `for i in 0..n`");
    made.values.push_back(expression());
    if (kind == Stmt::Spread) {
      made.reductions = reductions();
    } else if (accept("step")) {
      made.values.push_back(expression());
    }
    made.blocks = {block()};
  }

  void simple_statement(Stmt& made) {
    made.kind = Stmt::Evaluate;
    made.values = {expression()};
    const std::string_view symbol = peek().text;
    if (peek().kind != TokenKind::Symbol || !symbol.ends_with('=')) return;
    const auto op = ir::find_op(ir::Form::Infix, symbol.substr(0, symbol.size() - 1));
    made.kind = op ? Stmt::Modify : Stmt::Assign;
    made.op = op.value_or(Op{});
    made.where = here();
    ++at_;
    made.values.push_back(expression());
  }

  const Stmt& statement() {
    Stmt& made = tree_.statements.emplace_back();
    made.where = here();
    made.is_unrolled = is("for", 1) && accept("unroll");
    if (is("{")) {
      made.kind = Stmt::Nested;
      made.blocks = {block()};
    } else if (accept("if")) {
      conditional(made);
    } else if (accept("for")) {
      counted_loop(made, Stmt::For);
    } else if (is("in", 2) && accept("spread")) {
      counted_loop(made, Stmt::Spread);
    } else if (accept("while")) {
      made.kind = Stmt::While;
      made.values = {expression()};
      made.blocks = {block()};
    } else {
      one_line_statement(made);
      expect(";");
    }
    return made;
  }

  void one_line_statement(Stmt& made) {
    if (accept("let")) return declaration(made, Stmt::Let);
    if (accept("var")) return declaration(made, Stmt::Var);
    if (accept("const")) return declaration(made, Stmt::Const);
    if (peek(1).kind == TokenKind::Word && accept("shared")) return declaration(made, Stmt::Shared);
    if (is("break") || is("continue")) {
      made.kind = next().text == "break" ? Stmt::Break : Stmt::Continue;
    } else if (accept("return")) {
      made.kind = Stmt::Return;
      if (!is(";")) made.values = {expression_or_tuple(";")};
    } else {
      simple_statement(made);
    }
  }

  // Expressions.

  const Expr* expression() {
    const bool outer = std::exchange(in_generics_, false);
    const Expr* parsed = choice();
    in_generics_ = outer;
    return parsed;
  }

  const Expr* expression_or_tuple(std::string_view close) {
    const Expr* first = expression();
    if (!is(",")) return first;
    Expr& made = node(Expr::Tuple, {first});
    made.where = first->where;
    while (accept(",") && !is(close)) made.items.push_back(expression());
    return made.items.size() == 1 ? first : &made;
  }

  const Expr* choice() {
    const Nesting nesting(*this);
    const Expr* condition = binary(ir::precedence_or);
    if (!is("?")) return condition;
    Expr& made = node(Expr::Choice, {condition});
    ++at_;
    made.items.push_back(expression());
    expect(":");
    made.items.push_back(choice());
    return &made;
  }

  /// Among generic arguments, a `>` is an operator only if an operand other than `(` follows.
  [[nodiscard]] bool closes_generics() const {
    return in_generics_ && is(">") && (is("(", 1) || peek(1).kind == TokenKind::End);
  }

  const Expr* binary(int least) {
    const Expr* left = unary();
    for (int last = 0; peek().kind == TokenKind::Symbol && !closes_generics();) {
      const bool is_logical = is("&&") || is("||");
      const auto op = ir::find_op(ir::Form::Infix, is_logical ? peek().text.substr(1) : peek().text);
      if (!op) break;
      const int precedence = !is_logical ? ir::info(*op).precedence : is("&&") ? ir::precedence_and : ir::precedence_or;
      if (precedence < least) break;
      if (precedence == ir::precedence_comparison && last == precedence) {
        fail("comparisons cannot be chained", "join them with `&&`, or add parentheses");
      }
      Expr& made = node(is_logical ? Expr::Logical : Expr::Binary, {left});
      made.op = *op;
      ++at_;
      const Nesting nesting(*this);
      made.items.push_back(binary(precedence + 1));
      left = &made;
      last = precedence;
    }
    return left;
  }

  const Expr* unary() {
    if (!is("-") && !is("!")) return postfix();
    const Nesting nesting(*this);
    Expr& made = node(Expr::Unary);
    made.op = next().text == "-" ? Op::Neg : Op::Not;
    made.items = {unary()};
    return &made;
  }

  const Expr* index() {
    const Expr* first = is("..") ? nullptr : expression();
    if (!is("..")) return first;
    Expr& range = node(Expr::Range, {first});
    ++at_;
    range.items.push_back(is("]") || is(",") ? nullptr : expression());
    return &range;
  }

  const Expr* postfix() {
    const Expr* base = primary();
    if (!is(".") && !is("[")) return base;
    for (Nesting nesting(*this); is(".") || is("["); nesting.deepen()) {
      Expr& made = node(Expr::Index, {base});
      if (accept(".")) {
        made.kind = Expr::Member;
        made.where = here();
        made.text = name().text;
      } else {
        made.where = base->where;
        expect("[");
        for (bool more = true; more; more = accept(",")) made.items.push_back(index());
        expect("]");
      }
      base = &made;
    }
    return base;
  }

  const Expr* generic_argument() {
    const bool outer = std::exchange(in_generics_, true);
    const Expr* parsed = choice();
    in_generics_ = outer;
    return parsed;
  }

  void generic_arguments(Expr& call) {
    expect("<");
    list(">", [&] {
      call.names.push_back(is("=", 1) ? name() : Name{});
      if (!call.names.back().text.empty()) expect("=");
      call.generics.push_back(generic_argument());
    });
  }

  /// Whether a `{` opens the fields of a struct's value, and not a block.
  [[nodiscard]] bool starts_fields(std::size_t ahead) const {
    return is("{", ahead) && ir::is_identifier(peek(ahead + 1).text) &&
           (is(":", ahead + 2) || is(",", ahead + 2) || is("}", ahead + 2));
  }

  /// Whether the `<` here has a matching `>(` in the same expression.
  [[nodiscard]] bool angle_ends_in_call() const {
    constexpr std::size_t farthest = 4096;
    int depth = 0;
    for (std::size_t ahead = 1; ahead < farthest && depth >= 0 && peek(ahead).kind != TokenKind::End; ++ahead) {
      if (depth == 0 && is(">", ahead) && is("(", ahead + 1)) return true;
      if (is("(", ahead) || is("[", ahead) || starts_fields(ahead)) {
        ++depth;
      } else if (is(")", ahead) || is("]", ahead) || is("}", ahead)) {
        --depth;
      } else if (depth == 0 && (is(";", ahead) || is("{", ahead))) {
        return false;
      }
    }
    return false;
  }

  /// Whether the `<` here is followed by a type, a function or `name =`, which no comparison can take.
  bool angle_cannot_compare() {
    if (is("[", 1) || is("|", 1) || is("||", 1) || is("=", 2)) return true;
    const bool is_lone_word = peek(1).kind == TokenKind::Word && (is(",", 2) || is(">", 2));
    return is_lone_word && !names_value(peek(1).text);
  }

  static bool is_generic_builtin(std::string_view name) {
    return name == "bitcast" || name == "from_ordinal_words" || name == "load" || name == "store";
  }

  /// Whether a `<` after this name starts generic arguments, and not a comparison.
  bool starts_generic_call(std::string_view callee) {
    if (!is("<")) return false;
    const NameKind kind = kind_of_(callee);
    if (kind != NameKind::Generic && kind != NameKind::StandardGeneric && !is_generic_builtin(callee)) return false;
    if (!names_value(callee)) return true;
    // The program's value comes before a generic that Gyre supplies, which may be newer than the program.
    return (kind == NameKind::Generic || angle_cannot_compare()) && angle_ends_in_call();
  }

  /// Takes the `builtin.` of `builtin.name(...)`. A field is never called, so `builtin` can be a variable's name too.
  bool accept_builtin_prefix() {
    if (!is("builtin") || !is(".", 1)) return false;
    at_ += 3;
    const bool is_call = is("(") || (is("<") && is_generic_builtin(tokens_[at_ - 1].text) && angle_cannot_compare());
    at_ -= is_call ? 1 : 3;
    return is_call;
  }

  void word(Expr& made) {
    made.names_builtin = accept_builtin_prefix();
    made.text = Type::scalar(peek().text) ? next().text : name().text;
    if (made.names_builtin ? is("<") : starts_generic_call(made.text)) {
      generic_arguments(made);
    } else if (is("<") && kind_of_(made.text) == NameKind::GenericType && !names_value(made.text)) {
      type_arguments(made);
    }
    if (accept("(")) {
      made.kind = Expr::Call;
      list(")", [&] { made.items.push_back(expression()); });
    } else if (starts_fields(0)) {
      made.kind = Expr::Record;
      ++at_;
      list("}", [&] {
        Expr& same_name = node(Expr::Word);
        made.fields.push_back(name());
        same_name.text = made.fields.back().text;
        made.items.push_back(accept(":") ? expression() : &same_name);
      });
    }
  }

  void bracketed(Expr& made) {
    made.kind = Expr::List;
    list("]", [&] {
      made.items.push_back(expression());
      if (made.items.size() != 1 || !accept(";")) return;
      made.kind = Expr::Repeat;
      for (bool more = true; more; more = accept(",")) made.items.push_back(expression());
      if (!is("]")) unexpected("`]`");
    });
  }

  const Expr* primary() {
    if (accept("(")) {
      const Expr* inner = expression_or_tuple(")");
      expect(")");
      return inner;
    }
    Expr& made = node(Expr::Word);
    if (peek().kind >= TokenKind::Integer && peek().kind <= TokenKind::String) {
      made.kind =
          static_cast<Expr::Kind>(Expr::Integer + static_cast<int>(peek().kind) - static_cast<int>(TokenKind::Integer));
      made.text = next().text;
    } else if (is("true") || is("false")) {
      made.kind = Expr::Boolean;
      made.text = next().text;
    } else if (accept("[")) {
      bracketed(made);
    } else if (is("|") || is("||")) {
      made.kind = Expr::Lambda;
      if (next().text == "|") list("|", [&] { made.names.push_back(local_name()); });
      made.items = {choice()};
    } else if (ir::is_identifier(peek().text) || Type::scalar(peek().text)) {
      word(made);
    } else if (is("if")) {
      fail("`if` is a statement, not a value", "write `condition ? a : b`");
    } else {
      unexpected("a value");
    }
    return &made;
  }

  const ir::Source& source_;
  std::span<const Token> tokens_;
  const KindOfName& kind_of_;
  Tree& tree_;
  /// The names that this definition has declared so far. Few are ever looked up, so they are hashed only then.
  std::vector<std::string_view> unhashed_locals_;
  std::unordered_set<std::string_view> locals_;
  std::size_t at_ = 0, depth_ = 0;
  bool in_generics_ = false;
  /// The token whose first `>` has been taken, and what is left of it.
  std::size_t split_at_ = SIZE_MAX;
  Token split_rest_{};
};

}  // namespace

Outline outline_of(const ir::Source& source, std::span<const Token> tokens) {
  Outline outline;
  int depth = 0;
  for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    depth += text == "{" || text == "(" ? 1 : text == "}" || text == ")" ? -1 : 0;
    if (depth != 0) continue;
    const std::string_view before = i == 0 ? ";" : tokens[i - 1].text;
    if (before == "<" || before == ",") continue;  // Here `fn` and `const` declare generic parameters.
    const bool is_generic = tokens[i + 2].text == "<";
    const bool begins_alias =
        text == "type" && (before == ";" || before == "}") && tokens[i + 1].kind == TokenKind::Word;
    if (text == "fn" || text == "kernel" || text == "pipeline") {
      outline.names.emplace(tokens[i + 1].text, is_generic ? NameKind::Generic : NameKind::Other);
    } else if (text == "struct" || begins_alias) {
      outline.names.emplace(tokens[i + 1].text, is_generic ? NameKind::GenericType : NameKind::Other);
    } else if (text == "const") {
      outline.names.emplace(tokens[i + 1].text, NameKind::Constant);
    } else if (text == "use" && (before == ";" || before == "}")) {
      Tree unused;
      outline.imports.push_back(Parser(source, tokens.subspan(i), {}, unused).import());
    }
  }
  return outline;
}

void parse_file(const ir::Source& source, std::span<const Token> tokens, const KindOfName& kind_of, Tree& tree,
                Errors& errors) {
  Parser(source, tokens, kind_of, tree).file(errors);
}

const Expr& parse_entry_name(const ir::Source& source, const KindOfName& kind_of, Tree& tree) {
  return Parser(source, tokenize(source), kind_of, tree).entry_name();
}

}  // namespace gyre::lang
