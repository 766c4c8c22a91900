#include "datalog/tokens.hpp"

#include <algorithm>
#include <array>

namespace gyre::datalog {
namespace {

using namespace std::string_view_literals;

constexpr std::array directives{".decl"sv,     ".type"sv,        ".input"sv,       ".output"sv,    ".printsize"sv,
                                ".plan"sv,     ".symbol_type"sv, ".number_type"sv, ".comp"sv,      ".init"sv,
                                ".override"sv, ".functor"sv,     ".pragma"sv,      ".limitsize"sv, ".include"sv,
                                ".once"sv,     ".lattice"sv};
constexpr std::array long_marks{":-"sv, "<:"sv, "<="sv, ">="sv, "!="sv};

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool is_in_name(char byte) {
  return is_digit(byte) || byte == '_' || byte == '?' || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

std::size_t end_of_name(const std::string& text, std::size_t at) {
  while (is_in_name(text[at])) ++at;
  return at;
}

std::size_t after_blanks(const Source& source, std::size_t at) {
  const std::string& text = source.text;
  while ((at = text.find_first_not_of(" \t\r\n\f\v", at)) != std::string::npos && text[at] == '/') {
    if (text[at + 1] == '/') {
      at = text.find_first_of("\r\n", at);
    } else if (text[at + 1] == '*') {
      const std::size_t end = text.find("*/", at + 2);
      if (end == std::string::npos)
        source.fail(ErrorKind::Syntax, at, "this comment is never closed", "end it with `*/`");
      at = end + 2;
    } else {
      break;
    }
  }
  return std::min(at, text.size());
}

Token token_at(const Source& source, std::size_t at) {
  const std::string& text = source.text;
  const auto ending = [&](Token::Kind kind, std::size_t end) {
    return Token{kind, std::string_view(text).substr(at, end - at), at};
  };
  if (at == text.size()) return ending(Token::End, at);
  if (is_in_name(text[at])) {
    std::size_t end = end_of_name(text, at);
    if (!is_digit(text[at])) return ending(Token::Name, end);
    if (text[end] != '.' || !is_digit(text[end + 1])) return ending(Token::Number, end);
    end = end_of_name(text, end + 1);
    const bool has_signed_exponent = (text[end - 1] | 0x20) == 'e' && (text[end] == '-' || text[end] == '+');
    return ending(Token::Number, has_signed_exponent ? end_of_name(text, end + 1) : end);
  }
  if (text[at] == '"') {
    for (std::size_t end = at + 1; end < text.size() && text[end] != '\n'; end += text[end] == '\\' ? 2 : 1) {
      if (text[end] == '"') return ending(Token::String, end + 1);
    }
    source.fail(ErrorKind::Syntax, at, "this string is not closed on its line", "end it with `\"`");
  }
  if (text[at] == '#') source.refuse(at, "the preprocessor's lines", "run the file through `cpp -P` first");
  if (text[at] == '.') {
    const Token word = ending(Token::Directive, end_of_name(text, at + 1));
    if (std::ranges::count(directives, word.text) != 0) return word;
  }
  if (std::ranges::count(long_marks, std::string_view(text).substr(at, 2)) != 0) return ending(Token::Mark, at + 2);
  if (".,;:!=<>(){}[]+-*/%^|$@"sv.find(text[at]) == std::string_view::npos) {
    source.fail(ErrorKind::Syntax, at, "this character has no meaning here",
                "write names in ASCII, and symbols between straight double quotes");
  }
  return ending(Token::Mark, at + 1);
}

}  // namespace

Tokens::Tokens(const Source& source) : source(source) {
  std::vector<std::size_t> open;
  for (std::size_t at = 0; tokens_.empty() || tokens_.back().kind != Token::End;) {
    const Token& token = tokens_.emplace_back(token_at(source, after_blanks(source, at)));
    at = token.at + token.text.size();
    if (token.text == "(") {
      open.push_back(tokens_.size() - 1);
      source.require_at_most(limits::nesting, open.size(), token.at, "levels of brackets");
    } else if (token.text == ")" && !open.empty()) {
      tokens_[open.back()].closing = tokens_.size() - 1;
      open.pop_back();
    } else if (!open.empty() && (token.text == ":-" || token.kind == Token::Directive || token.kind == Token::End)) {
      source.fail(ErrorKind::Syntax, tokens_[open.back()].at, "this `(` is never closed", "add its `)`");
    }
  }
}

const Token& Tokens::peek(std::size_t ahead) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }

bool Tokens::has_comma_within() const {
  for (std::size_t at = next_ + 1; at < peek().closing; at = std::max(at, tokens_[at].closing) + 1) {
    if (tokens_[at].text == ",") return true;
  }
  return false;
}

const Token& Tokens::take() {
  const Token& token = peek();
  ++next_;
  return token;
}

bool Tokens::accept(std::string_view text) {
  if (peek().text != text) return false;
  ++next_;
  return true;
}

void Tokens::expect(std::string_view text, const std::string& remedy) {
  if (!accept(text)) fail_expecting(shown(text), remedy);
}

const Token& Tokens::expect_name(const std::string& what, const std::string& remedy) {
  if (peek().kind != Token::Name) fail_expecting(what, remedy);
  return take();
}

void Tokens::fail_expecting(const std::string& what, const std::string& remedy) const {
  source.fail(ErrorKind::Syntax, peek().at,
              "expected " + what + ", found " + (peek().kind == Token::End ? "the end" : shown(peek().text)), remedy);
}

std::string unquoted(std::string_view written) {
  std::string bytes;
  for (std::size_t at = 1; at + 1 < written.size(); ++at) {
    const std::size_t escape = written[at] == '\\' ? "\"\\tnr"sv.find(written[at + 1]) : std::string_view::npos;
    bytes += escape == std::string_view::npos ? written[at] : "\"\\\t\n\r"[escape];
    if (escape != std::string_view::npos) ++at;
  }
  return bytes;
}

}  // namespace gyre::datalog
