#include "cuda/graph.hpp"

namespace gyre::cuda {
namespace {

/// Valid until this thread's next call. A narrow argument is the first bytes of its 64 bits.
void** pointers_to(const std::vector<std::uint64_t>& arguments) {
  thread_local std::vector<void*> pointers;
  pointers.clear();
  for (const std::uint64_t& argument : arguments) pointers.push_back(const_cast<std::uint64_t*>(&argument));
  return pointers.data();
}

KernelNode node_of(const Launch& launch) {
  return {launch.function,
          launch.blocks,
          launch.items,
          1,
          launch.threads,
          1,
          1,
          launch.shared_bytes,
          pointers_to(launch.arguments)};
}

}  // namespace

void Launch::queue(const Context& context, CUstream_st* stream) const {
  constexpr std::string_view action = "launch a kernel";
  if (is_cooperative) {
    context.launch(action, &Driver::cuLaunchCooperativeKernel, function, blocks, items, 1U, threads, 1U, 1U,
                   shared_bytes, stream, pointers_to(arguments));
  } else {
    context.launch(action, &Driver::cuLaunchKernel, function, blocks, items, 1U, threads, 1U, 1U, shared_bytes, stream,
                   pointers_to(arguments), nullptr);
  }
}

void Launch::queue_as_fits(const Context& context, CUstream_st* stream) {
  const Context::Scope scope(context);
  const LaunchGate::Ticket under_way = context.traffic->gate.pass();
  for (;; blocks /= 2) {
    const Status status = context.driver.cuLaunchCooperativeKernel(function, blocks, 1, 1, threads, 1, 1, shared_bytes,
                                                                   stream, pointers_to(arguments));
    if (status != cooperative_too_large || blocks == 1) return context.driver.check(status, "launch a kernel");
  }
}

CUgraphNode_st* Launch::add_to(const Context& context, CUgraph_st* graph, CUgraphNode_st* last) const {
  const KernelNode node = node_of(*this);
  CUgraphNode_st* added = nullptr;
  context.call("add to a graph", &Driver::cuGraphAddKernelNode, &added, graph, last == nullptr ? nullptr : &last,
               std::size_t{last == nullptr ? 0U : 1U}, &node);
  return added;
}

Chain::Chain(const Context& context, std::span<const Launch> launches, std::size_t copies)
    : context_(context),
      launches_(launches.begin(), launches.end()),
      graph_(create<GraphHandle>(context, "create a graph", &Driver::cuGraphCreate, 0U)),
      nodes_(launches.size() * copies) {
  for (std::size_t i = 0; i < nodes_.size(); ++i)
    nodes_[i] = launches[i % launches.size()].add_to(context, graph_.get(), i == 0 ? nullptr : nodes_[i - 1]);
  executable_ =
      create<GraphExecHandle>(context, "instantiate a graph", &Driver::cuGraphInstantiateWithFlags, graph_.get(), 0ULL);
}

void Chain::update(std::span<const Launch> launches) {
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (launches[i] == launches_[i]) continue;
    launches_[i] = {};  // If an update fails halfway, the next one redoes it all.
    const KernelNode node = node_of(launches[i]);
    for (std::size_t copy = i; copy < nodes_.size(); copy += launches.size()) {
      context_.call("update a graph", &Driver::cuGraphExecKernelNodeSetParams, executable_.get(), nodes_[copy], &node);
    }
    launches_[i] = launches[i];
  }
}

void Chain::queue(CUstream_st* stream) const {
  context_.launch("launch a graph", &Driver::cuGraphLaunch, executable_.get(), stream);
}

}  // namespace gyre::cuda
