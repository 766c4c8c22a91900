// RE2's syntax, on bytes.
#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "scan/prefixes.hpp"

namespace gyre::scan {
namespace {

using namespace std::string_view_literals;

/// Each pair of bytes is the ends of a range.
ByteSet ranges(std::string_view ends) {
  ByteSet bytes;
  for (std::size_t i = 0; i < ends.size(); i += 2) {
    for (unsigned byte = static_cast<std::uint8_t>(ends[i]); byte <= static_cast<std::uint8_t>(ends[i + 1]); ++byte)
      bytes.set(byte);
  }
  return bytes;
}

constexpr std::array<std::pair<std::string_view, std::string_view>, 14> named_classes{{{"alnum", "09AZaz"},
                                                                                       {"alpha", "AZaz"},
                                                                                       {"ascii", "\0\x7F"sv},
                                                                                       {"blank", "\t\t  "},
                                                                                       {"cntrl", "\0\x1F\x7F\x7F"sv},
                                                                                       {"digit", "09"},
                                                                                       {"graph", "!~"},
                                                                                       {"lower", "az"},
                                                                                       {"print", " ~"},
                                                                                       {"punct", "!/:@[`{~"},
                                                                                       {"space", "\t\r  "},
                                                                                       {"upper", "AZ"},
                                                                                       {"word", "09AZ__az"},
                                                                                       {"xdigit", "09AFaf"}}};

/// No more than a little past the limit, so that it cannot overflow.
std::size_t count_nodes(const Regex& regex) {
  std::size_t inner = 0;
  for (const Regex& part : regex.parts) inner += count_nodes(part);
  if (regex.kind == Regex::Repeat) inner = (inner + 1) * (regex.most == Regex::endless ? regex.least + 1 : regex.most);
  return std::min(inner + (regex.parts.empty() ? 1 : 2), limits::nodes + 1);
}

class Parser {
 public:
  Parser(std::string_view pattern, std::size_t number, const ScanOptions& options)
      : text_(pattern), number_(number), flags_{options.ignores_case, options.is_multiline} {}

  Parsed run(bool is_literal) {
    if (text_.size() > limits::pattern_bytes)
      fail(0, "this pattern is longer than 1 MiB", "split it into several", ErrorKind::Limit);
    Parsed parsed;
    if (is_literal) {
      while (at_ < text_.size()) parsed.regex.parts.push_back(literal(take()));
    } else {
      parsed.regex = alternatives(0);
    }
    if (at_ < text_.size()) fail(at_, "this `)` closes nothing", "write `\\)` to match it");
    parsed.groups = groups_;
    parsed.nodes = count_nodes(parsed.regex);
    if (parsed.nodes > limits::nodes) {
      fail(0, "with its repeats written out, this pattern has more than " + std::to_string(limits::nodes) + " parts",
           "use smaller counts, or `*` and `+`", ErrorKind::Limit);
    }
    return parsed;
  }

 private:
  struct Flags {
    bool ignores_case, is_multiline, dot_takes_newline = false, is_ungreedy = false;
  };

  [[noreturn]] void fail(std::size_t at, std::string problem, std::string remedy,
                         ErrorKind kind = ErrorKind::Syntax) const {
    throw Error(kind, std::move(problem), std::move(remedy),
                SourceLocation{"<patterns>", static_cast<std::uint32_t>(number_ + 1),
                               static_cast<std::uint32_t>(at + 1), std::string(text_)});
  }

  [[nodiscard]] bool is_at(std::string_view start) const { return text_.substr(at_).starts_with(start); }
  [[nodiscard]] bool is_at_one_of(std::string_view bytes) const {
    return at_ < text_.size() && bytes.find(text_[at_]) != std::string_view::npos;
  }
  bool accept(std::string_view start) {
    if (!is_at(start)) return false;
    at_ += start.size();
    return true;
  }
  std::uint8_t take() { return static_cast<std::uint8_t>(text_[at_++]); }

  [[nodiscard]] ByteSet folded(ByteSet bytes) const {
    for (unsigned letter = 'A'; flags_.ignores_case && letter <= 'Z'; ++letter)
      bytes[letter] = bytes[letter | 0x20U] = bytes[letter] || bytes[letter | 0x20U];
    return bytes;
  }
  static Regex one_of(const ByteSet& bytes) { return {.kind = Regex::Byte, .bytes = bytes}; }
  static Regex looking(Look look) { return {.kind = Regex::Looks, .look = look}; }
  [[nodiscard]] Regex literal(std::uint8_t byte) const { return one_of(folded(ByteSet().set(byte))); }

  Regex alternatives(std::size_t depth) {
    std::vector<Regex> sequences;
    do {
      sequences.push_back(sequence(depth));
    } while (accept("|"));
    return either_of(std::move(sequences));
  }

  Regex sequence(std::size_t depth) {
    Regex all;
    bool follows_repeat = false;
    while (at_ < text_.size() && !is_at_one_of("|)")) {
      const std::size_t start = at_;
      std::optional<Regex> repeat = repeat_operator();
      if (!repeat) {
        const std::size_t before = all.parts.size();
        item(all.parts, depth);
        follows_repeat = follows_repeat && all.parts.size() == before;
        continue;
      }
      if (all.parts.empty()) fail(start, "there is nothing here to repeat", "put a backslash before it to match it");
      if (follows_repeat)
        fail(start, "a repeat cannot be repeated, or be possessive", "put the first in `(?:` and `)`");
      repeat->parts.push_back(std::move(all.parts.back()));
      all.parts.back() = std::move(*repeat);
      follows_repeat = true;
    }
    return all;
  }

  std::optional<std::uint32_t> number() {
    constexpr std::string_view digits = "0123456789";
    if (!is_at_one_of(digits)) return std::nullopt;
    if (accept("0")) return 0;  // RE2 takes `{01}` as text.
    std::uint32_t value = 0;
    while (is_at_one_of(digits)) value = std::min(10 * value + (take() - '0'), limits::count + 1);
    return value;
  }

  /// A `{` that starts no count stands for itself.
  std::optional<Regex> repeat_operator() {
    const std::size_t start = at_;
    Regex repeat{.kind = Regex::Repeat};
    if (is_at_one_of("*+?")) {
      repeat.least = is_at("+") ? 1 : 0;
      repeat.most = take() == '?' ? 1 : Regex::endless;
    } else {
      const std::optional<std::uint32_t> least = accept("{") ? number() : std::nullopt;
      repeat.least = least.value_or(0);
      repeat.most = accept(",") ? number().value_or(Regex::endless) : repeat.least;
      if (!least || !accept("}")) {
        at_ = start;
        return std::nullopt;
      }
      if ((repeat.most == Regex::endless ? repeat.least : std::max(repeat.least, repeat.most)) > limits::count)
        fail(start, "a count can be at most " + std::to_string(limits::count), "use `*` or `+`", ErrorKind::Limit);
      if (repeat.least > repeat.most) fail(start, "the first count is above the second", "exchange them");
    }
    repeat.is_lazy = accept("?") != flags_.is_ungreedy;
    return repeat;
  }

  /// Adds nothing for flags, and may add many for `\Q`.
  void item(std::vector<Regex>& parts, std::size_t depth) {
    if (accept("\\Q")) {
      while (at_ < text_.size() && !accept("\\E")) parts.push_back(literal(take()));
    } else if (is_at("(")) {
      if (std::optional<Regex> inner = group(depth + 1)) parts.push_back(std::move(*inner));
    } else {
      parts.push_back(atom());
    }
  }

  Regex atom() {
    if (is_at("[")) return one_of(bracketed());
    if (accept(".")) return one_of(flags_.dot_takes_newline ? ~ByteSet() : ~ByteSet().set('\n'));
    if (accept("\\C")) return one_of(~ByteSet());
    if (accept("^")) return looking(flags_.is_multiline ? Look::LineStart : Look::TextStart);
    if (accept("$")) return looking(flags_.is_multiline ? Look::LineEnd : Look::TextEnd);
    if (accept("\\A")) return looking(Look::TextStart);
    if (accept("\\z")) return looking(Look::TextEnd);
    if (accept("\\b")) return looking(Look::WordEdge);
    if (accept("\\B")) return looking(Look::NoWordEdge);
    if (const std::optional<ByteSet> bytes = escaped_class()) return one_of(*bytes);
    return literal(character());
  }

  std::optional<Regex> group(std::size_t depth) {
    const std::size_t start = at_++;
    if (depth > limits::nesting) {
      fail(start, "groups nest more than " + std::to_string(limits::nesting) + " deep here", "simplify the pattern",
           ErrorKind::Limit);
    }
    if (is_at("?=") || is_at("?!") || is_at("?<=") || is_at("?<!"))
      fail(start, "look-ahead and look-behind are not supported", "match the context too, and put the rest in a group");
    if (is_at("?P=")) refuse_back_reference(start);
    const Flags outer = flags_;
    const bool is_named = accept("?P<") || accept("?<");
    if (is_named) name(start);
    const bool captures = is_named || !accept("?");
    if (!captures && !flags(start)) return std::nullopt;
    if (captures && groups_ == limits::groups) {
      fail(start, "a pattern can have at most " + std::to_string(limits::groups) + " groups",
           "write `(?:` for those that need not capture", ErrorKind::Limit);
    }
    Regex made{.kind = captures ? Regex::Group : Regex::Sequence, .group = captures ? groups_++ : 0};
    made.parts.push_back(alternatives(depth));
    if (!accept(")")) fail(start, "this `(` is never closed", "close it, or write `\\(` to match it");
    flags_ = outer;
    return made;
  }

  void name(std::size_t start) {
    const std::size_t first = at_;
    while (at_ < text_.size() && is_word(static_cast<std::uint8_t>(text_[at_]))) ++at_;
    if (at_ == first || !accept(">")) fail(start, "this group's name is not valid", "write it as in `(?P<name>...)`");
  }

  /// Says whether a group follows them. If not, they hold to the end of the group around.
  bool flags(std::size_t start) {
    bool turns_on = true;
    while (true) {
      if (turns_on && accept("-")) turns_on = false;
      if (!is_at_one_of("imsU")) break;
      const std::uint8_t letter = take();
      (letter == 'i'   ? flags_.ignores_case
       : letter == 'm' ? flags_.is_multiline
       : letter == 's' ? flags_.dot_takes_newline
                       : flags_.is_ungreedy) = turns_on;
    }
    if (text_[at_ - 1] == '-' || !is_at_one_of(":)"))
      fail(start, "this kind of group or flag is not supported",
           "the flags are i, m, s and U, as in `(?i)` or `(?-s:...)`");
    return take() == ':';
  }

  [[noreturn]] void refuse_back_reference(std::size_t start) const {
    fail(start, "back-references are not supported", "match both parts as groups, and compare them afterwards");
  }

  std::optional<ByteSet> escaped_class() {
    if (is_at("\\p") || is_at("\\P"))
      fail(at_, "Unicode classes are not supported", "list the characters, as in `(?:é|ñ)`, or use `[\\x80-\\xFF]`");
    for (const auto& [letters, ends] : {std::pair("dD", "09"), {"sS", "\t\n\f\r  "}, {"wW", "09AZ__az"}}) {
      if (accept(std::string{'\\', letters[0]})) return ranges(ends);
      if (accept(std::string{'\\', letters[1]})) return ~ranges(ends);
    }
    return std::nullopt;
  }

  std::optional<ByteSet> named_class() {
    const std::size_t end = is_at("[:") ? text_.find(":]", at_ + 2) : std::string_view::npos;
    if (end == std::string_view::npos) return std::nullopt;
    const bool is_negated = is_at("[:^");
    const std::size_t first = at_ + (is_negated ? 3 : 2);
    const auto* const found = std::ranges::find(named_classes, text_.substr(first, end - first),
                                                &std::pair<std::string_view, std::string_view>::first);
    if (found == named_classes.end())
      fail(at_, "there is no class of this name", "write one such as `[:alpha:]`, `[:digit:]` or `[:space:]`");
    at_ = end + 2;
    return is_negated ? ~folded(ranges(found->second)) : ranges(found->second);
  }

  ByteSet bracketed() {
    const std::size_t start = at_++;
    const bool is_negated = accept("^");
    ByteSet bytes;
    for (bool is_first = true; is_first || !accept("]"); is_first = false) {
      if (at_ == text_.size()) fail(start, "this `[` is never closed", "close it, or write `\\[` to match it");
      std::optional<ByteSet> whole = named_class();
      if (!whole) whole = escaped_class();
      bytes |= whole ? *whole : range();
    }
    return is_negated ? ~folded(bytes) : folded(bytes);
  }

  ByteSet range() {
    const std::size_t start = at_;
    const std::uint8_t low = character();
    const std::uint8_t high = at_ + 1 < text_.size() && !is_at("-]") && accept("-") ? character() : low;
    if (low > high) fail(start, "this range runs backwards", "exchange its ends, or write `\\-` to match a hyphen");
    return ranges(std::string{static_cast<char>(low), static_cast<char>(high)});
  }

  /// Up to `most` digits, and at least `least`, or else a number above any byte.
  unsigned digits(unsigned base, std::size_t least, std::size_t most) {
    constexpr unsigned too_high = 0x100;
    unsigned value = 0;
    std::size_t count = 0;
    for (; count < most && is_at_one_of(base == 8 ? "01234567" : "0123456789abcdefABCDEF"); ++count) {
      const unsigned digit = take();
      value = std::min(base * value + (digit <= '9' ? digit - '0' : (digit | 0x20U) - 'a' + 10), too_high);
    }
    return count < least ? too_high : value;
  }

  std::uint8_t character() {
    const std::size_t start = at_;
    if (!accept("\\")) return take();
    if (at_ == text_.size()) fail(start, "the pattern ends in a backslash", "write `\\\\` to match one");
    if (is_at_one_of("afnrtv")) return "\a\f\n\r\t\v"["afnrtv"sv.find(static_cast<char>(take()))];
    unsigned value = 0;
    if (is_at_one_of("0123456789gk")) {
      const bool starts_with_zero = is_at("0");
      value = digits(8, 1, 3);
      if (!starts_with_zero && at_ < start + 3) refuse_back_reference(start);
    } else if (accept("x{")) {
      value = digits(16, 1, text_.size());
      if (!accept("}")) value = 0x100;
    } else if (accept("x")) {
      value = digits(16, 2, 2);
    } else if (value = take(); value >= 0x80 || (value != '_' && is_word(value))) {
      fail(start, "this escape means nothing here", "remove the backslash, or write a byte as in `\\x1B`");
    }
    if (value > 0xFF) fail(start, "this is no byte", "write one as in `\\x1B`, or write the character itself");
    return static_cast<std::uint8_t>(value);
  }

  std::string_view text_;
  std::size_t number_, at_ = 0;
  Flags flags_;
  std::uint32_t groups_ = 0;
};

}  // namespace

Parsed parse(std::string_view pattern, std::size_t number, const ScanOptions& options) {
  return Parser(pattern, number, options).run(options.are_literals);
}

}  // namespace gyre::scan
