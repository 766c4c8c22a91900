#include "passes/optimise/optimise.hpp"

#include "passes/common/launches.hpp"
#include "passes/common/pass.hpp"
#include "passes/common/slice.hpp"

namespace gyre::passes {

using namespace ir;

Function remove_dead_code(Function code) {
  // A `while` stays, since it may never end, and that is for a time-out to report.
  return slice(std::move(code), [](Op op) {
    return op == Op::Loop || op == Op::Merge || (info(op).effect == Effect::Writes && op != Op::Set);
  });
}

Function optimise(const Function& flat) { return optimise_simplified(after_pass(simplify(flat), "simplify")); }

Function optimise_simplified(Function code) {
  code = after_pass(remove_dead_clears(std::move(code)), "remove_dead_clears");
  code = after_pass(address_launches(std::move(code)), "address_launches");
  return after_pass(remove_dead_code(std::move(code)), "remove_dead_code");
}

}  // namespace gyre::passes
