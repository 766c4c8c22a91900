#include "passes/gpu/lower.hpp"

#include "ir/builder.hpp"
#include "ir/shared_memory.hpp"
#include "passes/common/loops.hpp"
#include "passes/common/pass.hpp"
#include "passes/optimise/optimise.hpp"
#include "support/scalars.hpp"

namespace gyre::passes::gpu {
namespace {

using namespace ir;

Function read_arguments_from_table(const Function& code) {
  Rewriter out(code);
  const Value table = out.parameter(Type::U64, "arguments");
  const Value stride = out.parameter(Type::U64, "stride");
  const Value own = out.add(table, out.apply(Op::Mul, {out.convert(out.special(Special::Item), Type::U64), stride}));
  for (std::uint32_t at = 0; at < code.parameter_count(); ++at) {
    const Type type = code.code[at].type;
    const Access access{.displacement = 8 * at, .alignment = 8, .sharing = Sharing::Unchanging};
    const Value stored = out.emit(Op::Read, stored_type(type), {own, out.u64(0), out.boolean(true)}, pack(access));
    out.replace(at, out.convert(stored, type));
  }
  out.copy(code.parameter_count(), code.size());
  return out.finish();
}

Function lower_for_hardware(Function body, const Kernel& kernel, const Geometry& geometry) {
  body = after_pass(combine_contended_atomics(std::move(body)), "combine_contended_atomics");
  body = after_pass(expand_memory_ops(std::move(body), geometry), "expand_memory_ops");
  // The next three passes write less for simplified code. If they have nothing to work on, the last round is enough.
  if (may_hold_runs(body) || body.has(Op::For) || body.has(Op::Check)) body = remove_dead_code(simplify(body));
  body = after_pass(std::move(body), "simplify_threads");
  body = after_pass(merge_accesses(body), "merge_accesses");
  body = after_pass(expand_counted_loops(std::move(body)), "expand_counted_loops");
  body = after_pass(record_faults(body, kernel, Runner::Hardware), "record_faults");
  if (kernel.from_table) body = read_arguments_from_table(body);
  body = after_pass(std::move(body), "read_arguments_from_table");
  body = after_pass(remove_dead_code(simplify(body)), "simplify_machine");
  return after_last_pass(avoid_driver_faults(std::move(body)), "avoid_driver_faults");
}

Function lower_for_interpreter(Function body, const Kernel& kernel, const Geometry& geometry) {
  body = after_pass(align_accesses(expand_memory_ops(std::move(body), geometry)), "expand_memory_ops");
  body = after_pass(expand_counted_loops(std::move(body)), "expand_counted_loops");
  body = after_pass(record_faults(body, kernel, Runner::Interpreter), "record_faults");
  return after_last_pass(remove_dead_code(simplify(body)), "simplify_machine");
}

}  // namespace

ThreadCode lower(const Kernel& kernel, Runner runner) {
  const StandardFloats floats;
  ThreadCode code = assign_threads(kernel, runner);
  Function& body = code.body;
  const auto finish = runner == Runner::Hardware ? lower_for_hardware : lower_for_interpreter;
  body = finish(after_pass(std::move(body), "assign_threads"), kernel, code.geometry);
  code.geometry.shared_bytes = SharedMemory(body).bytes;
  return code;
}

}  // namespace gyre::passes::gpu
