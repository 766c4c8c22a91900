#include "passes/fit/fit.hpp"

#include "passes/common/launches.hpp"
#include "passes/common/pass.hpp"
#include "passes/optimise/optimise.hpp"

namespace gyre::passes {

ir::Function fit_and_optimise(const Fit& fit, bool keeps_loops_persistent) {
  const Facts facts(fit.questions, fit.answers);
  ir::Function code = apply_facts(fit.questions.code(), facts, keeps_loops_persistent);
  code = after_pass(remove_dead_code(remove_dead_clears(simplify(code))), "apply_facts");
  code = after_pass(remove_dead_code(simplify(shorten_offsets(code, facts))), "shorten_offsets");
  code = after_pass(hoist_invariant_reads(code), "hoist_invariant_reads");
  code = after_pass(gather_neighbours(code), "gather_neighbours");
  return verified(remove_dead_code(address_launches(std::move(code))), "fit");
}

}  // namespace gyre::passes
