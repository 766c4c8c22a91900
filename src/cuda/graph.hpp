#pragma once

#include <vector>

#include "cuda/context.hpp"

namespace gyre::cuda {

/// One kernel with its grid and the values of its arguments.
struct Launch {
  CUfunc_st* function = nullptr;
  unsigned blocks = 1, items = 1, threads = 1, shared_bytes = 0;
  bool is_cooperative = false;
  std::vector<std::uint64_t> arguments{};

  friend bool operator==(const Launch&, const Launch&) = default;
  void queue(const Context& context, CUstream_st* stream) const;
  /// For a cooperative kernel that is right with any grid: under MPS, fewer blocks may fit than occupancy says.
  void queue_as_fits(const Context& context, CUstream_st* stream);
  /// `last` is the node to follow, or null.
  CUgraphNode_st* add_to(const Context& context, CUgraph_st* graph, CUgraphNode_st* last) const;
};

/// Some launches, several times over, as one chain of a graph. The graph is built node by node, since capturing
/// would hinder other threads. New arguments or grids update it in place.
class Chain {
 public:
  Chain(const Context& context, std::span<const Launch> launches, std::size_t copies);

  void update(std::span<const Launch> launches);
  void queue(CUstream_st* stream) const;

 private:
  const Context& context_;
  std::vector<Launch> launches_;
  GraphHandle graph_;  ///< Updates name its nodes, so it stays.
  std::vector<CUgraphNode_st*> nodes_;
  GraphExecHandle executable_;
};

}  // namespace gyre::cuda
