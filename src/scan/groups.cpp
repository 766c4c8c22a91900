// All paths advance together, byte by byte, in the order of preference. Each carries the places that it has saved.
#include "scan/groups.hpp"

#include <memory>

namespace gyre::scan {
namespace {

constexpr std::uint64_t unsaved = ~0ULL;

struct Path {
  std::uint32_t node;
  std::shared_ptr<const std::vector<std::uint64_t>> places;
};

}  // namespace

std::vector<std::optional<std::string_view>> find_groups(const Nfa& nfa, std::string_view text, Range match) {
  if (nfa.groups == 0) return {};
  const auto side_at = [&](std::uint64_t at) {
    return at < text.size() ? side_of(static_cast<std::uint8_t>(text[at])) : Side::Nothing;
  };
  std::vector<Path> paths{{nfa.start, std::make_shared<std::vector<std::uint64_t>>(2 * nfa.groups, unsaved)}};
  std::vector<Path> stack;
  std::vector<std::uint64_t> seen_at(nfa.nodes.size(), unsaved);
  for (std::uint64_t at = match.begin; at <= match.end; ++at) {
    stack.assign(paths.rbegin(), paths.rend());
    paths.clear();
    while (!stack.empty()) {
      Path path = std::move(stack.back());
      stack.pop_back();
      if (std::exchange(seen_at[path.node], at) == at) continue;
      const Nfa::Node& node = nfa.nodes[path.node];
      if (path.node == nfa.accept && at == match.end) {
        std::vector<std::optional<std::string_view>> groups(nfa.groups);
        for (std::size_t i = 0; i < groups.size(); ++i) {
          const std::uint64_t begin = (*path.places)[2 * i];
          if (begin != unsaved) groups[i] = text.substr(begin, (*path.places)[2 * i + 1] - begin);
        }
        return groups;
      }
      if (node.kind == Nfa::Node::Byte) {
        if (at < match.end && nfa.takes(path.node, static_cast<std::uint8_t>(text[at])))
          paths.push_back({node.next[0], std::move(path.places)});
        continue;
      }
      if (node.kind == Nfa::Node::Looks && !holds(static_cast<Look>(node.which), side_at(at - 1), side_at(at)))
        continue;
      if (node.kind == Nfa::Node::Save) {
        const auto places = std::make_shared<std::vector<std::uint64_t>>(*path.places);
        (*places)[node.which] = at;
        path.places = places;
      }
      for (auto next = node.next.rbegin(); next != node.next.rend(); ++next) stack.push_back({*next, path.places});
    }
  }
  throw Error(ErrorKind::Argument, "the pattern does not match there in this text",
              "pass the text that the match is of");
}

}  // namespace gyre::scan
