#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "datalog/source.hpp"

namespace gyre::datalog {

struct Token {
  enum Kind : std::uint8_t { Name, Directive, Number, String, Mark, End };

  Kind kind;
  std::string_view text;  ///< As it is written.
  std::size_t at;
  std::size_t closing = 0;  ///< Of a `(`: the position of its `)` among the tokens.
};

/// A program's tokens, and how far they have been read.
class Tokens {
 public:
  explicit Tokens(const Source& source);

  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  /// The one after the `)` of the `(` that is so far ahead.
  [[nodiscard]] const Token& after_brackets(std::size_t ahead = 0) const { return tokens_[peek(ahead).closing + 1]; }
  /// Whether the brackets that open here hold a list.
  [[nodiscard]] bool has_comma_within() const;
  const Token& take();
  bool accept(std::string_view text);
  void expect(std::string_view text, const std::string& remedy);
  const Token& expect_name(const std::string& what, const std::string& remedy);
  [[noreturn]] void fail_expecting(const std::string& what, const std::string& remedy) const;

  const Source& source;

 private:
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
};

/// The bytes that a String stands for.
[[nodiscard]] std::string unquoted(std::string_view written);

}  // namespace gyre::datalog
