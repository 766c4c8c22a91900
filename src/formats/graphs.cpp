#include <algorithm>
#include <numeric>

#include "formats/table.hpp"
#include "gyre/error.hpp"
#include "gyre/files.hpp"
#include "support/files.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace gyre {
namespace {

using formats::Table;

struct Edge {
  std::uint32_t from, to;
  double weight;
};

/// Ids are used as written, so one stray large id would otherwise ask for gigabytes.
constexpr std::uint64_t most_vertices = 1U << 30;

Graph from_edges(const std::vector<Edge>& edges, std::uint64_t vertices) {
  if (edges.size() > UINT32_MAX)
    throw Error(ErrorKind::Limit, concat("the graph has ", edges.size(), " edges, and offsets are 32 bits"),
                "split it");
  Graph graph{std::vector<std::uint32_t>(vertices + 1), std::vector<std::uint32_t>(edges.size()),
              std::vector<double>(edges.size())};
  for (const Edge& edge : edges) ++graph.offsets[edge.from];
  std::partial_sum(graph.offsets.begin(), graph.offsets.end(), graph.offsets.begin());
  for (std::size_t i = edges.size(); i-- > 0;) {
    const std::uint32_t position = --graph.offsets[edges[i].from];
    graph.targets[position] = edges[i].to;
    graph.weights[position] = edges[i].weight;
  }
  return graph;
}

std::uint32_t vertex(const Table& table, std::size_t field, std::uint64_t first, std::uint64_t count) {
  const std::uint64_t id = table.number(field, Type::U64);
  if (id >= first && id - first < count) return static_cast<std::uint32_t>(id - first);
  table.fail(field, concat("vertex ", id, " is not between ", first, " and ", first + count - 1),
             first == 0 ? "number the vertices from 0, without large gaps"
                        : "Matrix Market counts from 1, up to the size on its first line");
}

double weight(const Table& table, std::size_t field) {
  return field < table.fields().size() ? to_double(Type::F64, table.number(field, Type::F64)) : 1;
}

/// The columns of an edge's start, end and weight: the first three, unless a header names them otherwise.
std::array<std::size_t, 3> columns_of(const Table& table) {
  const auto named = [&](std::initializer_list<std::string_view> starts) {
    const auto matches = [&](std::string_view title) {
      return std::ranges::any_of(starts, [&](std::string_view start) { return lower_case(title).starts_with(start); });
    };
    return static_cast<std::size_t>(std::ranges::find_if(table.header(), matches) - table.header().begin());
  };
  const std::array found{named({"source", "src", "from"}), named({"target", "dst", "dest", "to"}),
                         named({"weight", "cost", "length", "dist", "value"})};
  const std::size_t titles = table.header().size();
  if (titles != table.fields().size() || found[0] == titles || found[1] == titles) return {0, 1, 2};
  return {found[0], found[1], found[2] == titles && found[0] + found[1] == 1 ? 2 : found[2]};
}

Graph read_edge_list(Table& table, bool undirected) {
  std::vector<Edge> edges;
  std::uint64_t vertices = 0;
  std::array<std::size_t, 3> columns{};
  for (std::size_t width = 0; table.next();) {
    if (width == 0) columns = columns_of(table);
    const std::size_t count = table.fields().size();
    if (count < 2 || (width != 0 && count != width)) {
      table.fail(
          count,
          concat("this row has ", counted(count, "field"), width == 0 ? "" : concat(", and the first has ", width)),
          "write each edge as `from to`, or each as `from to weight`");
    }
    width = count;
    const Edge edge{vertex(table, columns[0], 0, most_vertices), vertex(table, columns[1], 0, most_vertices),
                    weight(table, columns[2])};
    vertices = std::max<std::uint64_t>({vertices, edge.from + 1, edge.to + 1});
    edges.push_back(edge);
    if (undirected && edge.from != edge.to) edges.push_back({edge.to, edge.from, edge.weight});
  }
  if (edges.empty()) table.fail(0, "there are no edges in this file", "write one on each line, as `from to`");
  return from_edges(edges, vertices);
}

Graph read_matrix_market(Table& table, const std::string& banner, const std::string& path, bool undirected) {
  const auto says = [&](std::string_view word) { return banner.find(word) != std::string::npos; };
  if (!says("coordinate") || says("complex")) {
    throw Error(ErrorKind::Format, ticked(path) + " is not a sparse real matrix",
                "save it in coordinate format, with real, integer or pattern entries");
  }
  if (!table.next() || table.fields().size() != 3)
    table.fail(3, "expected the matrix's size", "write `rows columns entries` after the comments");
  const std::array size{table.number(0, Type::U64), table.number(1, Type::U64), table.number(2, Type::U64)};
  if (std::max(size[0], size[1]) > most_vertices)
    table.fail(0, concat("the matrix has more than ", most_vertices, " rows or columns"), "split it");
  const bool is_symmetric = says("symmetric") || says("hermitian");
  const double mirrored_sign = says("skew") ? -1 : 1;
  const std::size_t width = says("pattern") ? 2 : 3;
  std::vector<Edge> edges;
  std::uint64_t entries = 0;
  for (; table.next(); ++entries) {
    if (table.fields().size() != width)
      table.fail(width, concat("an entry has ", width, " fields, not ", table.fields().size()),
                 "mend the row, or the first line");
    const Edge edge{vertex(table, 0, 1, size[0]), vertex(table, 1, 1, size[1]), weight(table, 2)};
    edges.push_back(edge);
    if ((is_symmetric || undirected) && edge.from != edge.to)
      edges.push_back({edge.to, edge.from, mirrored_sign * edge.weight});
  }
  if (entries != size[2])
    throw Error(ErrorKind::Format, concat(ticked(path), " has ", entries, " entries where it announces ", size[2]),
                "check that it was copied whole");
  return from_edges(edges, std::max(size[0], size[1]));
}

}  // namespace

Graph Graph::transposed() const {
  std::vector<Edge> reversed;
  reversed.reserve(targets.size());
  for (std::uint32_t from = 0; from + 1 < offsets.size(); ++from) {
    for (std::uint32_t edge = offsets[from]; edge < offsets[from + 1]; ++edge)
      reversed.push_back({targets[edge], from, weights[edge]});
  }
  return from_edges(reversed, offsets.size() - 1);
}

Graph read_graph(const std::string& path, bool undirected) {
  const StandardFloats floats;
  const std::string bytes = read_file(path, host_memory());
  Table table(bytes, path);
  const std::string opening = lower_case(std::string_view(bytes).substr(0, 4096));
  if (const std::size_t banner = opening.find("%matrixmarket"); banner != std::string::npos) {
    return read_matrix_market(table, opening.substr(banner, opening.find_first_of("\r\n", banner) - banner), path,
                              undirected);
  }
  if (lower_case(path).ends_with(".mtx")) {
    throw Error(ErrorKind::Format, ticked(path) + " does not start with %%MatrixMarket",
                "restore its first line, or rename it if it is an edge list");
  }
  return read_edge_list(table, undirected);
}

}  // namespace gyre
