#include <algorithm>
#include <bit>
#include <set>

#include "passes/plan/shared_layout.hpp"
#include "passes/plan/structure.hpp"
#include "support/text.hpp"

namespace gyre::passes {
namespace {

using namespace ir;

/// One kernel compiles on one thread, in a time that grows faster than its size. A loop's largest step does not count,
/// since that takes as long under any strategy.
constexpr std::uint32_t most_persistent_operations = 4000;

/// What a loop holds that bears on how it can run.
struct Content {
  Content(const Function& flat, const Structure& structure, std::uint32_t loop)
      : operations(structure.regions.end(loop) - loop) {
    std::size_t of_step = 0;
    for (std::uint32_t at = loop; at < structure.regions.end(loop); ++at) {
      const Inst& inst = flat.code[at];
      if (inst.op == Op::Groups) lanes.insert(inst.immediate);
      if (is_domain(inst.op)) {
        of_step = 0;
        largest_step = std::max(largest_step, structure.regions.end(at) - at);
      }
      if (inst.op == Op::Shared) shared_bytes = std::max(shared_bytes, of_step += inst.storage().bytes);
      if (inst.op == Op::Map) exchange_bytes += shared_layout::of_map(flat, structure.regions, at);
      if (is_domain(inst.op) && structure.device.any_varies(flat.operands(at))) has_unknown_size = true;
      has_large_step = has_large_step || (inst.op == Op::Map && inst.immediate == fills_the_grid);
      has_foreign = has_foreign || inst.op == Op::Foreign;
      has_tally = has_tally || inst.op == Op::Tally;
      is_counted = is_counted && (!is_loop(inst.op) || !structure.holds_steps(at) || structure.is_host_decided(at));
    }
  }

  std::uint32_t operations, largest_step = 0;
  std::set<std::uint64_t> lanes;
  std::size_t shared_bytes = 0, exchange_bytes = shared_layout::persistent_board;
  bool has_foreign = false, has_tally = false, is_counted = true, has_large_step = false, has_unknown_size = false;
};

/// Empty if there is none.
std::string obstacle(LoopStrategy strategy, const Content& content, const SplitOptions& options) {
  if (strategy == LoopStrategy::Host) return "";
  if (options.only_kernels) return "the items of a batch share each launch";
  if (content.has_foreign) return "it launches foreign PTX";
  if (strategy == LoopStrategy::Graph && options.is_recorded && options.loops == LoopStrategy::Auto)
    return "Gyre adds no WHILE node to a capture";
  if (strategy == LoopStrategy::Graph) return options.has_while_nodes ? "" : "the driver is older than CUDA 12.4";
  if (!options.has_cooperative_launch) return "this GPU has no cooperative launch";
  if (content.lanes.size() > 1)
    return concat("its groups have ", *content.lanes.begin(), " and ", *content.lanes.rbegin(),
                  " lanes, and a kernel has one size");
  if (const std::uint64_t lanes = content.lanes.empty() ? warp_size : *content.lanes.begin();
      lanes < warp_size || !std::has_single_bit(lanes)) {
    return concat("its groups have ", counted(lanes, "lane"), ", which is no power of two from ", warp_size, " up");
  }
  if (content.shared_bytes + content.exchange_bytes > options.shared_bytes) {
    return concat("its kernels and their reductions need more than this GPU's ", options.shared_bytes,
                  " bytes of shared memory together");
  }
  if (options.loops == LoopStrategy::Auto && content.operations - content.largest_step > most_persistent_operations)
    return "it would take long to compile as one kernel";
  return "";
}

LoopChoice choose(const Content& content, const SplitOptions& options, Location where) {
  if (options.loops != LoopStrategy::Auto) {
    const std::string why_not = obstacle(options.loops, content, options);
    if (why_not.empty()) return {options.loops, "it was asked for"};
    fail(where, concat("this loop cannot take the strategy `", name_of(options.loops), "`: ", why_not),
         "leave the choice to Gyre, or force another", ErrorKind::Argument);
  }
  if (content.is_counted && !content.has_tally)
    return {LoopStrategy::Host, "its count is known at submit, so all its rounds are queued ahead"};
  if (content.has_large_step && !content.has_unknown_size && obstacle(LoopStrategy::Graph, content, options).empty())
    return {LoopStrategy::Graph, "its steps are large, and faster as kernels of their own"};
  const std::string not_persistent = obstacle(LoopStrategy::Persistent, content, options);
  if (not_persistent.empty())
    return {LoopStrategy::Persistent, "its steps fit in one kernel, where a barrier costs less than a launch"};
  const std::string no_graph = obstacle(LoopStrategy::Graph, content, options);
  if (no_graph.empty()) return {LoopStrategy::Graph, not_persistent};
  return {LoopStrategy::Host, no_graph == not_persistent ? not_persistent : concat(not_persistent, "; ", no_graph)};
}

}  // namespace

std::vector<LoopChoice> choose_strategies(Function& flat, const SplitOptions& options) {
  std::vector<LoopChoice> choices;
  if (std::ranges::none_of(flat.ops, is_loop)) return choices;
  const Structure structure(flat, options);
  for (std::uint32_t at = 0; at < flat.size(); ++at) {
    Inst& inst = flat.code[at];
    if (!is_loop(inst.op) || inst.pauses() || !structure.holds_steps(at)) continue;
    LoopChoice& choice = choices.emplace_back(choose(Content(flat, structure, at), options, inst.where));
    choice.location = inst.where.resolve();
    if (choice.strategy != LoopStrategy::Host) {
      inst.immediate = pack(LoopHint{choice.strategy == LoopStrategy::Graph ? LoopHint::Graph : LoopHint::Persistent});
    }
    at = structure.regions.end(at);
  }
  return choices;
}

}  // namespace gyre::passes
