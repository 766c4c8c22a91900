#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <random>

#include "gyre/files.hpp"

// Graphs to run on, and plain algorithms to compare with. The benchmarks use them too.
namespace gyre::test {

using Edges = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

inline constexpr std::uint32_t unreached = UINT32_MAX;

inline Graph graph_of(std::uint32_t vertices, const Edges& edges, bool undirected) {
  Graph graph{std::vector<std::uint32_t>(vertices + 1),
              std::vector<std::uint32_t>(edges.size() * (undirected ? 2 : 1))};
  for (const auto& [from, to] : edges) {
    ++graph.offsets[from + 1];
    if (undirected) ++graph.offsets[to + 1];
  }
  std::partial_sum(graph.offsets.begin(), graph.offsets.end(), graph.offsets.begin());
  std::vector<std::uint32_t> next = graph.offsets;
  for (const auto& [from, to] : edges) {
    graph.targets[next[from]++] = to;
    if (undirected) graph.targets[next[to]++] = from;
  }
  return graph;
}

inline Graph grid_graph(std::uint32_t width) {
  Edges edges;
  for (std::uint32_t v = 0; v < width * width; ++v) {
    if (v % width + 1 < width) edges.emplace_back(v, v + 1);
    if (v + width < width * width) edges.emplace_back(v, v + width);
  }
  return graph_of(width * width, edges, true);
}

inline Graph star_graph(std::uint32_t leaves) {
  Edges edges;
  for (std::uint32_t leaf = 1; leaf <= leaves; ++leaf) edges.emplace_back(0, leaf);
  return graph_of(leaves + 1, edges, true);
}

/// R-MAT with Graph 500's quadrant weights (57, 19, 19 and 5%), 16 edges a vertex and scrambled ids. `scale` is even.
inline Edges rmat_edges(unsigned scale) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): the same graph every time.
  const auto scrambled = [&](std::uint32_t id) { return id * 2654435761U % (1U << scale); };
  Edges edges(std::size_t{16} << scale);
  for (auto& [from, to] : edges) {
    for (unsigned bit = 0; bit < scale; bit += 2) {
      const std::uint64_t draw = random();
      for (const std::uint64_t percent : {(draw & UINT32_MAX) % 100, (draw >> 32) % 100}) {
        from = 2 * from + (percent >= 76 ? 1 : 0);
        to = 2 * to + ((percent >= 57 && percent < 76) || percent >= 95 ? 1 : 0);
      }
    }
    from = scrambled(from);
    to = scrambled(to);
  }
  return edges;
}

inline std::vector<float> random_weights(const Graph& graph) {
  std::mt19937 random(2);  // NOLINT(cert-msc32-c, cert-msc51-cpp): the same weights every time.
  std::vector<float> weights(graph.targets.size());
  for (float& weight : weights) weight = std::uniform_real_distribution<float>()(random);
  return weights;
}

inline std::vector<std::uint32_t> plain_bfs(const Graph& graph, std::uint32_t source) {
  std::vector<std::uint32_t> depth(graph.offsets.size() - 1, unreached);
  std::vector<std::uint32_t> order{source};
  depth[source] = 0;
  for (std::size_t next = 0; next < order.size(); ++next) {
    const std::uint32_t u = order[next];
    for (std::uint32_t e = graph.offsets[u]; e < graph.offsets[u + 1]; ++e) {
      if (depth[graph.targets[e]] != unreached) continue;
      depth[graph.targets[e]] = depth[u] + 1;
      order.push_back(graph.targets[e]);
    }
  }
  return depth;
}

inline std::vector<float> dijkstra(const Graph& graph, const std::vector<float>& weights, std::uint32_t source) {
  using Reached = std::pair<float, std::uint32_t>;
  std::vector<float> distance(graph.offsets.size() - 1, INFINITY);
  std::priority_queue<Reached, std::vector<Reached>, std::greater<>> nearest;
  nearest.emplace(distance[source] = 0, source);
  while (!nearest.empty()) {
    const auto [here, u] = nearest.top();
    nearest.pop();
    if (here > distance[u]) continue;
    for (std::uint32_t e = graph.offsets[u]; e < graph.offsets[u + 1]; ++e) {
      const std::uint32_t v = graph.targets[e];
      if (here + weights[e] < distance[v]) nearest.emplace(distance[v] = here + weights[e], v);
    }
  }
  return distance;
}

/// The 5-point Laplacian of a square grid.
inline Graph poisson_matrix(std::uint32_t width) {
  const Graph grid = grid_graph(width);
  Graph matrix;
  for (std::uint32_t row = 0; row < width * width; ++row) {
    matrix.targets.push_back(row);
    matrix.weights.push_back(4);
    matrix.targets.insert(matrix.targets.end(), grid.targets.begin() + grid.offsets[row],
                          grid.targets.begin() + grid.offsets[row + 1]);
    matrix.weights.resize(matrix.targets.size(), -1);
    matrix.offsets.push_back(static_cast<std::uint32_t>(matrix.targets.size()));
  }
  return matrix;
}

/// |b - A x| / |b|.
inline double relative_residual(const Graph& matrix, const std::vector<double>& x, const std::vector<double>& b) {
  double left = 0;
  for (std::size_t row = 0; row < b.size(); ++row) {
    double residual = b[row];
    for (std::uint32_t e = matrix.offsets[row]; e < matrix.offsets[row + 1]; ++e)
      residual -= matrix.weights[e] * x[matrix.targets[e]];
    left += residual * residual;
  }
  return std::sqrt(left / std::inner_product(b.begin(), b.end(), b.begin(), 0.0));
}

}  // namespace gyre::test
