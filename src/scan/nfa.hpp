#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "scan/regex.hpp"

namespace gyre::scan {

/// What lies on one side of a place in a text.
enum class Side : std::uint8_t { Nothing, Newline, Word, Other };
inline constexpr std::size_t side_count = 4;

constexpr Side side_of(std::uint8_t byte) {
  return byte == '\n' ? Side::Newline : is_word(byte) ? Side::Word : Side::Other;
}
[[nodiscard]] bool holds(Look look, Side before, Side after);

using Nodes = std::vector<std::uint32_t>;

/// A pattern as a graph. Every match is a path from `start` to `accept`, and of two paths the pattern prefers the one
/// that takes the earlier `next` where they part.
struct Nfa {
  struct Node {
    enum Kind : std::uint8_t { Pass, Byte, Looks, Save };
    Kind kind = Pass;
    std::uint32_t which = 0;  ///< One of `sets`; a Look; or twice a group, plus 1 at its end.
    Nodes next{};
  };

  explicit Nfa(const Parsed& parsed);
  /// The same nodes, for reading a text backwards. It prefers no path.
  [[nodiscard]] Nfa reversed() const;

  [[nodiscard]] bool takes(std::uint32_t node, std::uint8_t byte) const { return sets[nodes[node].which][byte]; }

  std::vector<Node> nodes;  ///< Each comes after its `next`, except where a loop goes back.
  std::vector<ByteSet> sets;
  std::uint32_t start = 0, accept = 0, groups = 0;
  bool has_looks = false;
  /// Bytes that the pattern cannot tell apart have the same symbol. One more symbol stands for the end of the text.
  std::array<std::uint8_t, 256> symbol_of{};
  std::vector<std::uint8_t> byte_of;  ///< One byte of each symbol.
};

/// Follows the edges that read no byte.
class Walker {
 public:
  explicit Walker(const Nfa& nfa) : nfa_(nfa), seen_in_(nfa.nodes.size()) {}

  /// Until this is called again, no node is visited twice.
  void begin() { ++walk_; }
  /// Calls `visit` for each node in the order of preference, and goes on past those for which it is true, but never
  /// past a Byte.
  void walk(std::uint32_t from, const auto& visit) {
    for (stack_.assign(1, from); !stack_.empty();) {
      const std::uint32_t at = stack_.back();
      stack_.pop_back();
      if (std::exchange(seen_in_[at], walk_) == walk_) continue;
      const Nfa::Node& node = nfa_.nodes[at];
      if (visit(at) && node.kind != Nfa::Node::Byte) stack_.insert(stack_.end(), node.next.rbegin(), node.next.rend());
    }
  }

 private:
  const Nfa& nfa_;
  std::vector<std::uint64_t> seen_in_;
  std::uint64_t walk_ = 0;
  Nodes stack_;
};

}  // namespace gyre::scan
