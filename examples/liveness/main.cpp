// liveness FOLDER [DEVICE] counts the (variable, point) pairs that are live in one function. FOLDER holds the facts
// that `rustc -Znll-facts` writes: cfg_edge.facts, var_defined_at.facts and var_used_at.facts, two names to a line.
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <unordered_map>

#include <gyre/files.hpp>
#include <gyre/gyre.hpp>

#include "liveness_text.hpp"

namespace {

/// Numbers names in the order of their first appearance.
using Numbers = std::unordered_map<std::string, std::uint32_t>;

struct Pair {
  std::uint32_t first, second;
};

std::uint32_t number_of(Numbers& numbers, const std::string& name) {
  return numbers.try_emplace(name, numbers.size()).first->second;
}

std::vector<Pair> read_pairs(const std::filesystem::path& path, Numbers& firsts, Numbers& seconds) {
  std::ifstream file(path);
  if (!file) throw gyre::Error(gyre::ErrorKind::Io, "cannot read `" + path.string() + "`", "give a folder of facts");
  std::vector<Pair> pairs;
  std::string line;
  for (std::uint32_t number = 1; std::getline(file, line); ++number) {
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    std::istringstream words(line);
    std::string first;
    std::string second;
    if (!(words >> std::quoted(first))) continue;
    if (!(words >> std::quoted(second)) || !(words >> std::ws).eof()) {
      throw gyre::Error(gyre::ErrorKind::Format, "expected two names", "put a tab between them",
                        gyre::SourceLocation{path, number, 0, line});
    }
    pairs.push_back({number_of(firsts, first), number_of(seconds, second)});
  }
  return pairs;
}

gyre::Graph predecessors(const std::vector<Pair>& edges, std::size_t points) {
  std::vector<std::vector<std::uint32_t>> lists(points);
  for (const Pair edge : edges) lists[edge.second].push_back(edge.first);
  gyre::Graph graph;
  for (const std::vector<std::uint32_t>& list : lists) {
    graph.targets.insert(graph.targets.end(), list.begin(), list.end());
    graph.offsets.push_back(static_cast<std::uint32_t>(graph.targets.size()));
  }
  return graph;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2 && argc != 3) {
    std::cerr << "usage: liveness FOLDER [auto|cpu|cuda]\n";
    return 2;
  }
  const std::filesystem::path folder = argv[1];
  Numbers points;
  Numbers variables;
  const std::vector<Pair> edges = read_pairs(folder / "cfg_edge.facts", points, points);
  const std::vector<Pair> definitions = read_pairs(folder / "var_defined_at.facts", variables, points);
  const std::vector<Pair> uses = read_pairs(folder / "var_used_at.facts", variables, points);
  const gyre::Graph before = predecessors(edges, points.size());

  const gyre::Device device = gyre::Device::open(argc == 3 ? argv[2] : "auto");
  const gyre::Prepared liveness = device.prepare(gyre::compile(liveness_text, {.name = "liveness.gyre"})["liveness"]);
  const gyre::Results results =
      liveness.run(before.offsets, before.targets, definitions, uses, (variables.size() + 63) / 64);
  std::cout << results.value<std::uint64_t>("pairs") << " live pairs of " << variables.size() << " variables and "
            << points.size() << " points\n";
  std::cerr << "rounds: " << results.value<std::uint32_t>("rounds") << ", waits: " << device.counters().waits << '\n';
  return 0;
} catch (const gyre::Error& error) {
  std::cerr << error.report();
  return 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
