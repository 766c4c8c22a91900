#include "scan/anchors.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <string_view>

namespace gyre::scan {
namespace {

using Node = Nfa::Node;

/// For one anchor. More would crowd the filter. Past the usual length they must be few to be worth having.
constexpr std::size_t most_grams = 4200, most_long_grams = 16, most_anchors = 4096;
/// A place that the device cannot rule out costs the host about so many times what looking at it cost the device.
constexpr double cost_on_host = 200;
/// If more places than this pass the filter, it saves nothing.
constexpr double most_passing = 0.2;
constexpr double unusable = std::numeric_limits<double>::infinity();

ByteSet with_case_bit(const ByteSet& bytes) {
  ByteSet folded;
  for (unsigned byte = 0; byte < 256; ++byte) {
    if (bytes[byte]) folded.set(byte | case_bit);
  }
  return folded;
}

double share_of_all(const ByteSet& bytes, bool ignores_case_bit) {
  const ByteSet folded = with_case_bit(bytes);
  double share = 0;
  for (unsigned byte = 0; byte < 256; ++byte) {
    if (ignores_case_bit ? folded[byte | case_bit] : bytes[byte]) share += share_of(static_cast<std::uint8_t>(byte));
  }
  return std::min(share, 1.0);
}

/// For each node, the sum over the paths from it of the product of their sets' weights. Loops count about once.
/// A path ends with its first byte, to be followed by `rest`, or without that at `accept`.
std::vector<double> weigh_paths(const Nfa& nfa, const std::vector<double>& weights, const std::vector<double>* rest,
                                double at_accept, double ceiling) {
  std::vector<double> sums(nfa.nodes.size());
  for (int sweep = 0; sweep < 2; ++sweep) {
    for (std::uint32_t at = 0; at < nfa.nodes.size(); ++at) {
      const Node& node = nfa.nodes[at];
      const bool reads = node.kind == Node::Byte;
      double sum = at == nfa.accept ? at_accept : 0;
      for (const std::uint32_t next : node.next) sum += (reads && rest != nullptr ? *rest : sums)[next];
      const bool tests = node.kind == Node::Looks && rest == nullptr;
      sums[at] = std::min(sum * (reads ? weights[node.which] : tests ? 0.5 : 1), ceiling);
    }
  }
  return sums;
}

/// What it would cost, for each byte of a text, to have a node as an anchor.
std::vector<double> anchor_costs(const Nfa& nfa) {
  std::vector<double> counts;
  std::vector<double> folded_shares;
  std::vector<double> shares;
  for (const ByteSet& set : nfa.sets) {
    counts.push_back(static_cast<double>(with_case_bit(set).count()));
    folded_shares.push_back(share_of_all(set, true));
    shares.push_back(share_of_all(set, false));
  }
  std::vector<double> grams(nfa.nodes.size(), 1);
  std::vector<double> passing = grams;
  std::vector<double> costs = grams;
  for (std::size_t length = 1; length <= usual_gram; ++length) {
    grams = weigh_paths(nfa, counts, &grams, 1, 1e30);
    passing = weigh_paths(nfa, folded_shares, &passing, 1, 1);
    for (std::size_t at = 0; at < costs.size(); ++at) costs[at] = grams[at] <= most_grams ? passing[at] : costs[at];
  }
  const std::vector<double> surviving = weigh_paths(nfa, shares, nullptr, 1, 1);
  for (std::size_t at = 0; at < costs.size(); ++at) {
    // Real text repeats its words, so a gram is more common than its letters make it seem.
    constexpr double clumping = 0.8;
    costs[at] = costs[at] > most_passing
                    ? unusable
                    : std::pow(costs[at], clumping) + cost_on_host * std::pow(surviving[at], clumping);
  }
  return costs;
}

/// The cheapest nodes that all paths meet, or none. In the graph of a pattern, the paths from a node come together
/// again at one node, its *joint*. So a node is itself the cheapest way to block those paths, or all its branches are
/// blocked before the joint, or that is left for after the joint.
class Blocker {
 public:
  explicit Blocker(const Nfa& nfa) : nfa_(nfa), costs_(anchor_costs(nfa)), joints_(nfa.nodes.size()) {
    for (std::uint32_t at = 1; at < nfa.nodes.size(); ++at) {
      const Nodes onward = forward_edges(at);
      std::uint32_t joint = onward[0];
      for (std::uint32_t other : onward) {
        while (joint != other) (joint > other ? joint : other) = joints_[std::max(joint, other)];
      }
      joints_[at] = joint;
    }
  }

  struct Block {
    double cost = unusable;
    Nodes nodes{};
  };

  /// Of the paths from `from` up to, and without, `to`.
  [[nodiscard]] Block between(std::uint32_t from, std::uint32_t to) const {
    Block best;
    for (std::uint32_t at = from; at != to; at = joints_[at]) {
      const Nodes onward = forward_edges(at);
      if (costs_[at] < best.cost) best = {costs_[at], {at}};
      if (onward.size() == 1 || std::ranges::count(onward, joints_[at]) != 0) continue;
      Block branches{0};
      for (const std::uint32_t next : onward) {
        const Block own = between(next, joints_[at]);
        branches.cost += own.cost;
        branches.nodes.insert(branches.nodes.end(), own.nodes.begin(), own.nodes.end());
      }
      if (branches.cost < best.cost) best = std::move(branches);
    }
    return best;
  }

 private:
  /// Going round a loop again avoids no node, so those edges are left out.
  [[nodiscard]] Nodes forward_edges(std::uint32_t at) const {
    Nodes onward = nfa_.nodes[at].next;
    std::erase_if(onward, [&](std::uint32_t next) { return next >= at; });
    return onward;
  }

  const Nfa& nfa_;
  std::vector<double> costs_;
  Nodes joints_;
};

/// All that can be read from a node, as long as that stays few. A gram ends early where a match can.
std::vector<std::string> grams_from(const Nfa& nfa, Walker& walker, std::uint32_t anchor) {
  std::map<std::string, Nodes> open{{"", {anchor}}};
  std::vector<std::string> grams;
  for (std::size_t length = 1; length <= longest_gram; ++length) {
    const std::size_t most = length <= usual_gram ? most_grams : most_long_grams;
    std::map<std::string, Nodes> longer;
    std::vector<std::string> ended;
    for (const auto& [gram, reached] : open) {
      Nodes readers;
      bool may_end = false;
      walker.begin();
      for (const std::uint32_t node : reached) {
        walker.walk(node, [&](std::uint32_t at) {
          may_end = may_end || at == nfa.accept;
          if (nfa.nodes[at].kind == Node::Byte) readers.push_back(at);
          return true;
        });
      }
      if (may_end) ended.push_back(gram);
      for (const std::uint32_t at : may_end ? Nodes() : readers) {
        const ByteSet bytes = with_case_bit(nfa.sets[nfa.nodes[at].which]);
        for (unsigned byte = case_bit; byte < 256; ++byte) {
          if (bytes[byte]) longer[gram + static_cast<char>(byte)].push_back(nfa.nodes[at].next[0]);
        }
      }
      if (longer.size() > most) break;
    }
    if (longer.size() > most) break;
    grams.insert(grams.end(), ended.begin(), ended.end());
    open = std::move(longer);
  }
  for (const auto& [gram, reached] : open) grams.push_back(gram);
  return grams;
}

}  // namespace

double share_of(std::uint8_t byte) {
  static const std::array<double, 256> shares = [] {
    std::array<double, 256> made{};
    made.fill(0.00002);
    const auto falling = [&](std::string_view bytes, double first, double ratio) {
      for (const char one : bytes) made[static_cast<std::uint8_t>(one)] = (first *= ratio) / ratio;
    };
    falling("etsarinolpdcmufhgybxvwkqzj", 0.062, 0.885);
    falling("ETSARINOLPDCMUFHGYBXVWKQZJ", 0.005, 0.9);
    falling("\n_,.()\"=':-[]/#*\t\\><{};`+|%@!&^$?~\r", 0.026, 0.85);
    falling("0123456789", 0.008, 0.85);
    made[' '] = 0.22;
    return made;
  }();
  return shares[byte];
}

Anchors::Anchors(const Nfa& nfa) : nodes(Blocker(nfa).between(nfa.start, nfa.accept).nodes) {
  if (nodes.size() > most_anchors) nodes.clear();
  Walker walker(nfa);
  for (const std::uint32_t anchor : nodes) {
    for (std::string& bytes : grams_from(nfa, walker, anchor)) grams.push_back({std::move(bytes), anchor});
  }
  if (std::ranges::any_of(grams, &std::string::empty, &Gram::bytes)) grams.clear();
  if (grams.empty()) nodes = {nfa.start};
}

std::optional<std::vector<std::uint32_t>> fixed_depths(const Nfa& nfa) {
  constexpr std::uint32_t unreached = ~0U;
  std::vector<std::uint32_t> depths(nfa.nodes.size(), unreached);
  depths[nfa.start] = 0;
  for (std::uint32_t at = nfa.start; at > 0; --at) {
    const std::uint32_t depth = depths[at] + (nfa.nodes[at].kind == Node::Byte ? 1 : 0);
    for (const std::uint32_t next : nfa.nodes[at].next) {
      if (next >= at || (depths[next] != unreached && depths[next] != depth)) return std::nullopt;
      depths[next] = depth;
    }
  }
  return depths;
}

}  // namespace gyre::scan
