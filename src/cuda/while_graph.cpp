#include "cuda/while_graph.hpp"

#include <algorithm>

#include "cuda/generate.hpp"
#include "passes/plan/conditioner.hpp"
#include "ptx/emit.hpp"
#include "support/checked.hpp"

namespace gyre::cuda {
namespace {

using passes::Step;
using Arguments = passes::ConditionerArguments;

struct Assembly {
  const Context& context;
  const Conditioner& conditioner;
  WhileGraph::Binding binding;
  std::span<const Step> steps;
  const std::function<Launch(std::uint32_t)>& describe;
  CUgraph_st* root;

  /// Adds a loop to the chain that ends at `last`, and gives the new end.
  CUgraphNode_st* add_loop(CUgraph_st* graph, CUgraphNode_st* last, std::uint32_t loop) const {
    // Going round costs as much as four launches, and rounds past the last do nothing, so a short body is repeated.
    constexpr std::uint64_t wanted_launches = 16;
    const std::uint32_t end = steps[loop].end;
    const bool is_innermost = std::ranges::count(steps.subspan(loop + 1, end - loop - 1), Step::Loop, &Step::kind) == 0;
    const std::uint64_t copies = is_innermost ? ceil_div(wanted_launches, end - loop - 1) : 1;

    ConditionalNode node{.context = context.handle()};
    context.call("make a loop's condition", &Driver::cuGraphConditionalHandleCreate, &node.handle, graph, node.context,
                 0U, 0U);
    const auto condition = [&](Arguments::Role role) {
      const Arguments arguments{
          binding.status, binding.mailbox, node.handle, binding.slice_nanoseconds, role, loop, end, copies};
      return Launch{.function = conditioner.function, .arguments = arguments.words()};
    };
    last = condition(graph == root ? Arguments::BeforeOutermost : Arguments::BeforeInner).add_to(context, graph, last);
    CUgraphNode_st* added = nullptr;
    context.call("add a loop to a graph", &Driver::cuGraphAddNode, &added, graph, &last, std::size_t{1}, &node);

    CUgraph_st* const body = node.bodies[0];
    last = nullptr;
    for (std::uint64_t copy = 0; copy < copies; ++copy) {
      for (std::uint32_t at = loop + 1; at < end; at = steps[at].kind == Step::Loop ? steps[at].end : at + 1) {
        last = steps[at].kind == Step::Loop ? add_loop(body, last, at) : describe(at).add_to(context, body, last);
      }
    }
    condition(Arguments::AfterBody).add_to(context, body, last);
    return added;
  }
};

}  // namespace

Conditioner::Conditioner(const Context& context) {
  // It is loaded as text, which is the way in which the driver is known to supply cudaGraphSetConditional.
  const std::string text = generate(std::array{passes::conditioner()}, ptx::oldest_target).code;
  module_ = create<ModuleHandle>(context, "load a module", &Driver::cuModuleLoadData, text.c_str());
  context.call("load a kernel", &Driver::cuModuleGetFunction, &function, module_.get(), ptx::kernel_name(0).c_str());
}

WhileGraph::WhileGraph(const Context& context, const Conditioner& conditioner, Binding binding,
                       std::span<const Step> steps, std::uint32_t loop,
                       const std::function<Launch(std::uint32_t)>& describe)
    : binding(binding),
      context_(context),
      graph_(create<GraphHandle>(context, "create a graph", &Driver::cuGraphCreate, 0U)) {
  Assembly{context, conditioner, binding, steps, describe, graph_.get()}.add_loop(graph_.get(), nullptr, loop);
  executable_ =
      create<GraphExecHandle>(context, "instantiate a graph", &Driver::cuGraphInstantiateWithFlags, graph_.get(), 0ULL);
}

void WhileGraph::queue(CUstream_st* stream) const {
  context_.launch("launch a graph", &Driver::cuGraphLaunch, executable_.get(), stream);
}

}  // namespace gyre::cuda
