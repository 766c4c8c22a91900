#include "scan/rules.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <queue>

#include "gyre/parallel.hpp"
#include "scan/dfa.hpp"

namespace gyre::scan {
namespace {

constexpr std::size_t most_states = 1024;
/// Longer matches are left to the host, so that a text which nearly matches everywhere cannot keep the device long.
constexpr std::uint32_t longest_exact = 128;

/// Fills in the rule's table, and says whether that has every state.
bool tabulate(Rule& rule, const Nodes& first_nodes) {
  Dfa dfa(rule.nfa, first_nodes, Dfa::Goal::NotEmpty);
  const std::uint32_t width = dfa.end_symbol() + 1;
  std::vector<double> shares(width);
  for (unsigned byte = 0; byte < 256; ++byte)
    shares[rule.nfa.symbol_of[byte]] += share_of(static_cast<std::uint8_t>(byte));

  // Real text repeats its words, so a rare byte is far likelier within one than its share makes it seem.
  for (double& share : shares) share = std::min(std::pow(share, 0.25), 0.95);

  std::unordered_map<std::uint32_t, std::uint16_t> numbers;
  std::vector<Dfa::Move> chosen;
  std::priority_queue<std::pair<double, Dfa::Move>> likeliest;
  for (std::size_t side = 0; side < side_count; ++side) likeliest.emplace(1, dfa.start(static_cast<Side>(side), false));
  // A state has a Move for each symbol, and all those must fit in the half of the memory that is left.
  const bool is_small = rule.nfa.nodes.size() * width < (1U << 21);
  for (; !likeliest.empty() && chosen.size() < most_states && is_small && !dfa.is_nearly_full();) {
    const auto [chance, state] = likeliest.top();
    likeliest.pop();
    if (!numbers.try_emplace(Dfa::row_of(state), Rule::FirstState + chosen.size()).second) continue;
    chosen.push_back(state);
    for (std::uint32_t symbol = 0; symbol < width; ++symbol) {
      const Dfa::Move next = dfa.step(state, symbol);
      if ((next & (Dfa::has_matched | Dfa::is_dead)) == 0 && !numbers.contains(Dfa::row_of(next)))
        likeliest.emplace(chance * shares[symbol], next);
    }
  }

  const auto number_of = [&](Dfa::Move move) -> std::uint16_t {
    if ((move & Dfa::has_matched) != 0) return Rule::Matches;
    if ((move & Dfa::is_dead) != 0) return Rule::NoMatch;
    const auto found = numbers.find(Dfa::row_of(move));
    return found != numbers.end() ? found->second : std::uint16_t{Rule::MayMatch};
  };
  rule.table.clear();
  for (const Dfa::Move state : chosen) {
    for (std::uint32_t symbol = 0; symbol < width; ++symbol) rule.table.push_back(number_of(dfa.peek(state, symbol)));
  }
  for (std::size_t side = 0; side < side_count; ++side)
    rule.first_states[side] = number_of(dfa.start(static_cast<Side>(side), false));
  // As after a word, for a pattern that starts with `\b`.
  for (std::uint16_t& first : rule.first_states) {
    if (first < Rule::FirstState) continue;
    const std::span row = std::span(rule.table).subspan(std::size_t{width} * (first - Rule::FirstState), width);
    if (std::ranges::count(row, Rule::NoMatch) == width) first = Rule::NoMatch;
  }
  return std::ranges::count(rule.table, Rule::MayMatch) + std::ranges::count(rule.first_states, Rule::MayMatch) == 0;
}

}  // namespace

Rule::Rule(const Parsed& parsed) : nfa(parsed), anchors(nfa) {
  std::optional<std::vector<std::uint32_t>> fixed = fixed_depths(nfa);
  const std::uint32_t length = fixed ? (*fixed)[nfa.accept] : 0;
  if (fixed && length != 0 && length <= longest_exact && tabulate(*this, {nfa.start})) {
    exact_length = length;
    depths = std::move(*fixed);
  } else {
    tabulate(*this, anchors.nodes);
  }
}

std::vector<Rule> compile_rules(const std::vector<std::string>& patterns, const ScanOptions& options) {
  if (options.overlaps && !options.are_literals)
    throw Error(ErrorKind::Argument, "only the matches of literals can overlap", "make the patterns literals too");
  const auto refuse = [](const char* what, std::size_t limit) {
    throw Error(ErrorKind::Limit, std::string(what) + " more than " + std::to_string(limit),
                "share them among several scanners");
  };
  if (patterns.size() > limits::patterns) refuse("the patterns number", limits::patterns);
  // All are checked first, and in order, so that a mistake is reported soon and is always the same one.
  std::size_t nodes = 0;
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    if ((nodes += parse(patterns[i], i, options).nodes) > limits::all_nodes)
      refuse("with their repeats written out, the patterns' parts number", limits::all_nodes);
  }
  std::vector<std::optional<Rule>> made(patterns.size());
  for_each_in_parallel(patterns.size(), [&](std::size_t i) { made[i].emplace(parse(patterns[i], i, options)); });
  std::vector<Rule> rules;
  rules.reserve(made.size());
  for (std::optional<Rule>& rule : made) rules.push_back(std::move(rule.value()));
  return rules;
}

}  // namespace gyre::scan
