#include "passes/plan/structure.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "passes/common/loops.hpp"
#include "passes/common/prologue.hpp"
#include "passes/common/reduction.hpp"
#include "support/scalars.hpp"

namespace gyre::passes {
namespace {

using namespace ir;

void transfer_as_kernel(Rewriter& out, std::uint32_t at) {
  const Inst& inst = out.source.code[at];
  const std::vector<Value> in = out.operands(at);
  const bool fills = inst.op == Op::FillMemory;
  const Type unit = fills ? out.type(in[2]) : unsigned_type(inst.immediate);
  const std::uint64_t access = pack(Access{.alignment = static_cast<std::uint8_t>(unit.size())});
  const Value map = out.named(out.emit(Op::Map, {}, {fills ? in[1] : in[2]}), fills ? "fill" : "copy");
  const Value offset = out.scale(out.emit(Op::Index, Type::U64, {map}), unit.size());
  const Value value =
      fills ? in[2]
            : out.emit(Op::Read, unit, {out.pointer(in[1], Use::ReadsInPlace), offset, out.boolean(true)}, access);
  out.emit(Op::Write, {}, {out.pointer(in[0], Use::Writes), offset, out.boolean(true), value}, access);
  out.end();
}

/// Copies a Map whose reduction has an order, with room for the result of each block.
void copy_with_room(Rewriter& out, std::uint32_t map, const Reduction& reduction, std::uint32_t least_threads) {
  const Value room = out.emit(Op::Allocate, Type::U64,
                              {out.u64(reduction_accumulators / least_threads * reduction.bytes())}, device_scratch);
  out.copy(map, reduction.begin);
  std::vector<Value> operands = out.operands(reduction.begin);
  operands[1] = room;
  out.emit(Op::Merge, {}, operands);
}

Function spell_out_steps(Function flat, const SplitOptions& options) {
  const Structure structure(flat, options);
  const auto is_persistent = [&](std::uint32_t at) { return structure.loop_around(at) == LoopHint::Persistent; };
  const auto changes = [&](std::uint32_t at) {
    const Op op = flat.ops[at];
    if (op == Op::FillMemory || op == Op::CopyMemory) return !structure.is_native(at);
    if (op == Op::Tally || op == Op::Total) return !is_persistent(at);
    if (op == Op::For) return structure.holds_steps(at) && structure.is_host_decided(at);
    const auto reduction = op == Op::Map ? Reduction::of(flat, structure.regions, at) : std::nullopt;
    return reduction && reduction->atomics().empty();
  };
  std::uint32_t first = 0;
  while (first < flat.size() && !changes(first)) ++first;
  if (first == flat.size()) return flat;

  Rewriter out(flat);
  for (std::uint32_t at = 0; at < flat.size(); ++at) {
    const Op op = flat.code[at].op;
    out.here = flat.code[at].where;
    if (!changes(at)) {
      out.copy(at);
    } else if (op == Op::Tally || op == Op::Total) {
      expand_tally(out, at);
    } else if (op == Op::For) {
      const std::vector<Value> range = out.operands(at);
      out.emit(Op::For, Type::U64, {out.u64(0), out.trip_count(range[0], range[1], range[2]), out.u64(1)});
    } else if (const auto reduction = op == Op::Map ? Reduction::of(flat, structure.regions, at) : std::nullopt) {
      copy_with_room(out, at, *reduction, is_persistent(at) ? warp_size : abi::map_threads);
      at = reduction->begin;
    } else {
      transfer_as_kernel(out, at);
    }
  }
  return out.finish();
}

}  // namespace

Structure::Structure(const Function& flat, const SplitOptions& options)
    : regions(flat),
      device(device_dependence(flat, regions)),
      flat_(flat),
      only_kernels_(options.only_kernels),
      steps_(running_count(flat, [&](std::uint32_t at) { return is_step(flat.ops[at]); })),
      pauses_(
          running_count(flat, [&](std::uint32_t at) { return flat.ops[at] == Op::Loop && flat.code[at].pauses(); })),
      uses_(count_uses(flat)),
      is_left_(flat.size()),
      jumps_past_(flat.size() + 1),
      loop_around_(flat.size()) {
  for (std::uint32_t at = 0; at < flat.size(); ++at) {
    const LoopHint::Kind kind = is_loop(flat.ops[at]) ? flat.code[at].loop().kind : LoopHint::Plain;
    if (kind == LoopHint::Persistent || kind == LoopHint::Graph) {
      std::fill(loop_around_.begin() + at, loop_around_.begin() + regions.end(at) + 1, kind);
      first_pause_ = std::min(first_pause_, at);
    }
    if (kind == LoopHint::Pauses) first_pause_ = std::min(first_pause_, at);
    if (!is_jump(flat.ops[at])) continue;
    const std::uint32_t target = flat.operands(at)[0].id;
    ++jumps_past_[at];
    --jumps_past_[regions.end(target)];
    const std::uint32_t beyond = regions.parent(target);
    for (std::uint32_t left = regions.parent(at); left != beyond; left = regions.parent(left)) is_left_[left] = true;
  }
  std::partial_sum(jumps_past_.begin(), jumps_past_.end(), jumps_past_.begin());
}

bool Structure::may_be_passed_over(std::uint32_t at) const { return jumps_past_[at] != 0 || device.is_conditional(at); }

bool Structure::has_few_rounds(std::uint32_t loop) const {
  constexpr std::uint64_t few = 4096;
  return std::ranges::all_of(flat_.operands(loop), &Value::is_constant) && constant_trip_count(flat_, loop) <= few;
}

bool Structure::holds_steps(std::uint32_t at) const {
  const Op op = flat_.ops[at];
  return opens_region(op) && !is_domain(op) &&
         (steps_[regions.end(at)] > steps_[at] || pauses_[regions.end(at)] > pauses_[at]);
}

bool Structure::is_host_decided(std::uint32_t at) const {
  const Op op = flat_.code[at].op;
  if (only_kernels_ || loop_around_[at] != LoopHint::Plain || device.any_varies(flat_.operands(at))) return false;
  if (op != Op::For) return op == Op::If;
  if (pauses_[regions.end(at)] > pauses_[at]) return false;
  // The host queues every round even if the device then passes over them all, which must not take long.
  return uses_[at] == 0 && !is_left_[at] && (!may_be_passed_over(at) || has_few_rounds(at));
}

bool Structure::is_native(std::uint32_t at) const {
  const std::span<const Value> in = flat_.operands(at);
  // The driver's calls know nothing of `resume_at`, which a jump may have set, or a loop that has only paused.
  if (only_kernels_ || may_be_passed_over(at) || at > first_pause_ || device.any_varies(in)) return false;
  if (flat_.code[at].op == Op::CopyMemory || flat_.type(in[2]).size() < 8) return true;
  return in[2].is_constant() && std::rotl(flat_.constant(in[2]).bits, 32) == flat_.constant(in[2]).bits;
}

Function normalise(Function flat, const SplitOptions& options) {
  flat = spell_out_steps(std::move(flat), options);
  if (!flat.has(Op::For)) return flat;
  const Structure structure(flat, options);
  std::vector<bool> is_chosen(flat.size());
  for (std::uint32_t at = 0; at < flat.size(); ++at)
    is_chosen[at] = structure.holds_steps(at) && !structure.is_host_decided(at);
  return expand_counted_loops(std::move(flat), [&](std::uint32_t at) { return is_chosen[at]; });
}

}  // namespace gyre::passes
