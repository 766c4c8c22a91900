#include "runtime/entry.hpp"

#include <algorithm>
#include <mutex>

#include "runtime/job.hpp"
#include "support/scalars.hpp"

namespace gyre::runtime {
namespace {

std::vector<Entry::ExtentRule> extent_rules_of(const ir::Function& entry) {
  std::vector<Entry::ExtentRule> rules;
  for (std::uint32_t at = 0; at < entry.size(); ++at) {
    if (entry.ops[at] != ir::Op::Conform) continue;
    const std::span<const ir::Value> in = entry.operands(at);
    for (std::uint32_t axis = 0; axis + 1 < in.size(); ++axis) {
      const ir::Value wanted = in[axis + 1];
      if (wanted.is_constant()) {
        rules.push_back({in[0].id, axis, std::nullopt, 0, static_cast<std::int64_t>(entry.constant(wanted).bits)});
      } else if (const ir::Value model = entry.is(wanted, ir::Op::Extent) ? entry.operand(wanted, 0) : wanted;
                 entry.is(model, ir::Op::Param) && entry.type(model).rank() != 0) {
        rules.push_back({in[0].id, axis, model.id, static_cast<std::uint32_t>(entry[wanted].immediate)});
      }
    }
  }
  return rules;
}

}  // namespace

Entry::Entry(const ir::FunctionPtr& function, std::shared_ptr<const MachineCode> prebuilt,
             const passes::Lowering& lowering)
    : lowered(passes::lower(function, lowering)),
      extent_rules(extent_rules_of(*function)),
      prebuilt(std::move(prebuilt)) {
  for (std::uint32_t at = 0; at < function->parameter_count(); ++at) {
    parameters.push_back({function->name_of({at}), function->code[at].type,
                          function->defaults[at] || function->code[at].type.is_queue()});
  }
  std::uint32_t slot = 0;
  std::vector<ir::Value> given = function->results;
  for (std::uint32_t at = 0; at < parameters.size(); ++at) {
    if (parameters[at].type.is_queue()) given.push_back({at});
  }
  for (const ir::Value result : given) {
    const Type type = function->type(result);
    results.push_back({function->name_of(result),
                       type.is_data() ? type : ir::with_rank(Type::buffer(type.element(), false), type.rank())});
    is_queue.push_back(type.is_queue());
    first_output.push_back(slot);
    slot += static_cast<std::uint32_t>(type.is_data() ? type.scalar_count() : 2 + type.rank());
  }
  may_grow = lowered.queues != 0 && std::ranges::none_of(parameters, is_written, &Parameter::type);
}

std::pair<std::uint32_t, std::uint32_t> Entry::extent_outputs(std::size_t result) const {
  const auto rank = static_cast<std::uint32_t>(results[result].type.rank());
  return rank == 0 ? std::pair(first_output[result] + 1, 1U) : std::pair(first_output[result] + 2, rank);
}

}  // namespace gyre::runtime
