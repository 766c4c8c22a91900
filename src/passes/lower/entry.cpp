#include "passes/lower/entry.hpp"

#include "passes/common/pass.hpp"
#include "passes/lower/passes.hpp"
#include "support/limits.hpp"
#include "support/probe.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::passes {

std::string Site::describe(std::span<const std::uint64_t> values) const {
  std::string text = texts[0];
  for (std::size_t i = 0; i < types.size(); ++i)
    append(text, format_scalar(types[i], values[i] & all_ones(types[i])), texts[i + 1]);
  return text;
}

Error Fault::error() const {
  return {site->kind, concat("in ", site->owner, ": ", site->describe(std::array{first, second})), site->remedy,
          site->where.resolve()};
}

ParameterLayout::ParameterLayout(const ir::Function& entry, std::uint32_t queues, bool limits_iterations, bool grows) {
  const auto take = [&](std::size_t scalars) {
    return std::exchange(count, count + static_cast<std::uint32_t>(scalars));
  };
  for (std::uint32_t at = 0; at < entry.parameter_count(); ++at) {
    const ir::Inst& parameter = entry.code[at];
    const std::size_t scalars = parameter.type.is_data() ? parameter.type.scalar_count()
                                                         : std::max<std::size_t>(2, 1 + 2 * parameter.type.rank());
    if (scalars > limits::passed_scalars) {
      fail(parameter.where,
           concat(ticked(entry.name_of({at})), " holds more than ", limits::passed_scalars, " scalars"),
           "pass it as a buffer", ErrorKind::Limit);
    }
    first_scalar.push_back(take(scalars));
  }
  first_capacity = take(queues);
  if (limits_iterations) iteration_limit = take(1);
  tables = take(1);
  if (grows) request = take(1);
}

LoweredEntry lower(const ir::FunctionPtr& entry, const Lowering& lowering) {
  const Phase phase("lower");
  const StandardFloats floats;
  LoweredEntry lowered{.source = entry, .limits_iterations = lowering.limits_iterations};
  const ir::Function inlined = after_pass(inline_calls(*entry, lowering), "inline");
  ir::Function flat = after_pass(flatten(inlined, lowering, lowered), "flatten");
  lowered.body = after_last_pass(synchronise_lanes(std::move(flat), lowered), "synchronise");
  enforce_spread_rules(lowered.body);
  return lowered;
}

}  // namespace gyre::passes
