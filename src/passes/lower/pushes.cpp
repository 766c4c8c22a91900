#include "passes/lower/pushes.hpp"

#include "support/text.hpp"

namespace gyre::passes {
namespace {

using namespace ir;

/// A second run must read what the first did, and leave nothing of the first behind.
std::string harm_of_repeating(const Function& inlined, const Regions& regions, std::uint32_t domain) {
  std::set<Value> read;
  std::set<Value> written;
  for (std::uint32_t at = domain; at < regions.end(domain); ++at) {
    const Op op = inlined.ops[at];
    if (op == Op::Print) return "prints";
    const bool is_atomic = op == Op::Atomic;
    const AtomicOp atomic = inlined.code[at].access().atomic;
    const bool reads =
        op == Op::Load || op == Op::LoadAt || op == Op::Contribute || (is_atomic && atomic != AtomicOp::Store);
    const bool writes =
        op == Op::Store || op == Op::StoreAt || op == Op::Contribute || (is_atomic && atomic != AtomicOp::Load);
    if (!reads && !writes) continue;
    Value root = inlined.operands(at)[0];
    while (inlined.type(root).is_buffer() && root.id > domain) root = inlined.operand(root, 0);
    if (!inlined.is(root, Op::Bind)) continue;
    if (reads) read.insert(root);
    if (writes) written.insert(root);
    if (read.contains(root) && written.contains(root)) return "reads and changes " + ticked(inlined.name_of(root));
  }
  return "";
}

bool is_in_loop_since(const Function& inlined, const Regions& regions, std::uint32_t at, std::uint32_t declared) {
  const std::uint32_t loop = loop_around(inlined, regions, at);
  return loop != Regions::outside && loop > declared;
}

}  // namespace

std::uint32_t queue_origin(const Function& inlined, Value queue) {
  return inlined.is(queue, Op::Bind) ? inlined.operand(queue, 0).id : queue.id;
}

Pushers::Pushers(const Function& inlined, const Regions& regions, bool may_pause) {
  std::set<std::uint32_t> past_seeding;
  std::uint32_t domain = Value::none;
  for (std::uint32_t at = 0; at < inlined.size(); ++at) {
    const Op op = inlined.ops[at];
    if (is_domain(op)) domain = at;
    if (op != Op::Push && op != Op::Reserve) continue;
    const std::uint32_t queue = queue_origin(inlined, inlined.operands(at)[0]);
    if (op == Op::Reserve) {
      growing_queues.insert(queue);
    } else if (domain != Value::none && at < regions.end(domain)) {
      if (!harm.contains(domain)) harm[domain] = harm_of_repeating(inlined, regions, domain);
      if (harm[domain].empty() && may_pause) growing_queues.insert(queue);
      past_seeding.insert(queue);
    } else if (past_seeding.contains(queue) || is_in_loop_since(inlined, regions, at, queue)) {
      if (may_pause) growing_queues.insert(queue);
      past_seeding.insert(queue);
    } else {
      seeds.insert(at);
      ++seed_counts[queue];
    }
  }
}

}  // namespace gyre::passes
