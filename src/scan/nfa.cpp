#include "scan/nfa.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace gyre::scan {
namespace {

using Node = Nfa::Node;

bool may_be_empty(const Regex& regex) {
  if (regex.kind == Regex::Byte) return false;
  if (regex.kind == Regex::Either) return std::ranges::any_of(regex.parts, may_be_empty);
  return (regex.kind == Regex::Repeat && regex.least == 0) || std::ranges::all_of(regex.parts, may_be_empty);
}

/// Builds from the end of a pattern to its start, so that each part knows the node that follows it.
class NfaBuilder {
 public:
  explicit NfaBuilder(Nfa& nfa) : nfa_(nfa) {}

  std::uint32_t add(Node node) {
    nfa_.nodes.push_back(std::move(node));
    return static_cast<std::uint32_t>(nfa_.nodes.size() - 1);
  }

  std::uint32_t build(const Regex& regex, std::uint32_t next) {
    switch (regex.kind) {
      case Regex::Byte: {
        const auto [set, is_new] = numbers_.try_emplace(regex.bytes, nfa_.sets.size());
        if (is_new) nfa_.sets.push_back(regex.bytes);
        return add({Node::Byte, set->second, {next}});
      }
      case Regex::Looks:
        nfa_.has_looks = true;
        return add({Node::Looks, static_cast<std::uint32_t>(regex.look), {next}});
      case Regex::Group: {
        const std::uint32_t inner = build(regex.parts[0], add({Node::Save, 2 * regex.group + 1, {next}}));
        return add({Node::Save, 2 * regex.group, {inner}});
      }
      case Regex::Either: {
        Node choice;
        for (const Regex& part : regex.parts) choice.next.push_back(build(part, next));
        return add(std::move(choice));
      }
      case Regex::Repeat: return repeat(regex, next);
      case Regex::Sequence: break;
    }
    for (const Regex& part : regex.parts | std::views::reverse) next = build(part, next);
    return next;
  }

 private:
  /// In the forms that RE2 gives them, since those decide what a loop prefers when its body matches nothing.
  std::uint32_t repeat(const Regex& regex, std::uint32_t next) {
    const Regex& body = regex.parts[0];
    const auto choice = [&, after = next](std::uint32_t again) {
      return regex.is_lazy ? Nodes{after, again} : Nodes{again, after};
    };
    std::uint32_t copies = regex.least;
    if (regex.most != Regex::endless) {
      for (std::uint32_t i = regex.least; i < regex.most; ++i) next = add({.next = choice(build(body, next))});
    } else {
      const std::uint32_t loop = add({});
      next = build(body, loop);
      nfa_.nodes[loop].next = choice(next);
      if (copies == 0) return may_be_empty(body) ? add({.next = choice(next)}) : loop;
      --copies;
    }
    for (; copies > 0; --copies) next = build(body, next);
    return next;
  }

  Nfa& nfa_;
  std::unordered_map<ByteSet, std::uint32_t> numbers_;
};

void find_symbols(Nfa& nfa) {
  const auto split_by = [&](const auto& is_in) {
    std::array<std::array<int, 2>, 256> numbers{};
    nfa.byte_of.clear();
    for (unsigned byte = 0; byte < 256; ++byte) {
      int& number = numbers[nfa.symbol_of[byte]][is_in(byte) ? 1 : 0];
      if (number == 0) {
        nfa.byte_of.push_back(static_cast<std::uint8_t>(byte));
        number = static_cast<int>(nfa.byte_of.size());
      }
      nfa.symbol_of[byte] = static_cast<std::uint8_t>(number - 1);
    }
  };
  split_by([&](unsigned byte) { return nfa.has_looks && byte == '\n'; });
  if (nfa.has_looks) split_by(is_word);
  for (const ByteSet& set : nfa.sets) split_by([&](unsigned byte) { return set[byte]; });
}

}  // namespace

bool holds(Look look, Side before, Side after) {
  switch (look) {
    case Look::TextStart: return before == Side::Nothing;
    case Look::TextEnd: return after == Side::Nothing;
    case Look::LineStart: return before <= Side::Newline;
    case Look::LineEnd: return after <= Side::Newline;
    case Look::WordEdge:
    case Look::NoWordEdge: break;
  }
  return ((before == Side::Word) != (after == Side::Word)) == (look == Look::WordEdge);
}

Nfa::Nfa(const Parsed& parsed) : groups(parsed.groups) {
  NfaBuilder builder(*this);
  accept = builder.add({});
  start = builder.add({.next = {builder.build(parsed.regex, accept)}});
  find_symbols(*this);
}

Nfa Nfa::reversed() const {
  constexpr std::array mirrored{Look::TextEnd,   Look::TextStart, Look::LineEnd,
                                Look::LineStart, Look::WordEdge,  Look::NoWordEdge};
  Nfa made = *this;
  std::swap(made.start, made.accept);
  for (Node& node : made.nodes) {
    node.next.clear();
    if (node.kind == Node::Looks) node.which = static_cast<std::uint32_t>(mirrored[node.which]);
  }
  for (std::uint32_t at = 0; at < nodes.size(); ++at) {
    for (const std::uint32_t next : nodes[at].next) made.nodes[next].next.push_back(at);
  }
  return made;
}

}  // namespace gyre::scan
