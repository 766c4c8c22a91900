#include <algorithm>
#include <cstddef>
#include <map>
#include <tuple>

#include "ir/builder.hpp"
#include "ir/digest.hpp"
#include "passes/common/pass.hpp"
#include "passes/common/prologue.hpp"
#include "passes/common/resume_points.hpp"
#include "passes/fit/fit.hpp"
#include "passes/optimise/optimise.hpp"
#include "passes/plan/kernel_builder.hpp"
#include "passes/plan/long_ranges.hpp"
#include "passes/plan/persistent_scratch.hpp"
#include "passes/plan/private_arrays.hpp"
#include "passes/plan/structure.hpp"
#include "support/probe.hpp"
#include "support/scalars.hpp"

namespace gyre::passes {
namespace {

using namespace ir;

class Splitter {
 public:
  Splitter(Function flat, const LoweredEntry& lowered, const SplitOptions& options)
      : flat_(std::move(flat)),
        structure_(flat_, options),
        regions_(structure_.regions),
        piece_(flat_.size()),
        state_(flat_.size(), Value::none),
        is_batch_(options.only_kernels),
        slice_nanoseconds_(options.slice_nanoseconds) {
    plan_.outputs.assign(lowered.output_slots, Plan::in_mailbox);
    plan_.grows = flat_.has(Op::Loop, &Inst::pauses);
  }

  Plan run() {
    assign_state();
    std::vector<std::size_t> open;
    std::uint32_t scalar_from = flat_.parameter_count();
    const auto cut = [&](std::uint32_t stop, std::uint32_t resume) {
      scalar_kernel(scalar_from, stop);
      scalar_from = resume;
      pauses_in_step_ = 0;
    };
    for (std::uint32_t at = scalar_from; at < flat_.size(); ++at) {
      const Op op = flat_.ops[at];
      if (starts_step(at)) {
        const std::uint32_t last = opens_region(op) ? regions_.end(at) : at;
        cut(at, last + 1);
        op == Op::Loop ? persistent_step(at, last) : step(at, last);
        at = last;
      } else if (op == Op::Output && !structure_.device.varies({at})) {
        plan_.outputs[flat_.code[at].immediate] = slot(flat_.operands(at)[0]);
      } else if (const std::uint32_t region = marked_region(at); region != Regions::outside) {
        const Op kind = flat_.code[region].op;
        if (flat_.code[region].pauses()) {
          if (at == region && pauses_in_step_ == abi::pauses_in_step) cut(at, at);
          // The scalar code around it will be the next step.
          if (at == region)
            pauses_[at] = abi::paused_at(static_cast<std::uint32_t>(plan_.steps.size()), pauses_in_step_++);
          continue;
        }
        if (kind != Op::Loop && !structure_.is_host_decided(region)) continue;
        // A loop's End is handled twice: before the cut it ends the round, and after it the loop.
        cut(op == Op::End && kind == Op::Loop ? at + 1 : at, op == Op::End && kind == Op::Loop ? at : at + 1);
        const auto position = static_cast<std::uint32_t>(plan_.steps.size());
        if (at == region) {
          open.push_back(position);
          Step& made = plan_.steps.emplace_back(Step{kind == Op::If    ? Step::If
                                                     : kind == Op::For ? Step::Repeat
                                                                       : Step::Loop});
          if (kind == Op::Loop && flat_.code[at].loop().kind == LoopHint::Graph) made.kind = Step::Graph;
          if (kind != Op::Loop) made.arguments = {slot(flat_.operands(at)[kind == Op::If ? 0 : 1])};
          in_loop_ += kind == Op::If ? 0 : 1;
          is_in_graph_ = structure_.loop_around(at) == LoopHint::Graph;
          may_be_passed_over_ = may_be_passed_over_ || kind == Op::Loop;
          continue;
        }
        if (at == regions_.middle(region)) plan_.steps[open.back()].middle = position;
        if (op != Op::End) continue;
        const std::size_t opener = open.back();
        plan_.steps[opener].end = position;
        open.pop_back();
        in_loop_ -= kind == Op::If ? 0 : 1;
        is_in_graph_ = is_in_graph_ && plan_.steps[opener].kind != Step::Graph;
        ended_loop_ = kind == Op::Loop ? at : Value::none;
      }
    }
    scalar_kernel(scalar_from, flat_.size());
    plan_.prologue = extract_prologue(flat_, regions_, structure_.device, wanted_, abi::FixedSlots);
    return std::move(plan_);
  }

 private:
  /// One kernel in the making.
  struct Outliner : KernelBuilder {
    /// What a value of the pipeline has become in this kernel.
    Value& map(std::uint32_t at) { return at - begin < own.size() ? own[at - begin] : earlier[at]; }

    std::uint32_t begin = 0;
    std::vector<Value> own;
    std::unordered_map<std::uint32_t, Value> earlier;
    std::vector<std::uint32_t> arguments;
    std::uint32_t first_site = 0;
  };

  [[nodiscard]] bool starts_step(std::uint32_t at) const {
    const Inst& inst = flat_.code[at];
    return is_step(inst.op) || (inst.op == Op::Loop && inst.loop().kind == LoopHint::Persistent);
  }

  /// The region with steps in it that `at` opens, divides or closes, if any.
  [[nodiscard]] std::uint32_t marked_region(std::uint32_t at) const {
    const Op op = flat_.ops[at];
    const std::uint32_t region = op == Op::Else || op == Op::End ? regions_.parent(at) : at;
    return structure_.holds_steps(region) ? region : Regions::outside;
  }

  [[nodiscard]] bool is_known(Value value) const {
    return !structure_.device.varies(value) && !opens_region(flat_[value].op);
  }

  /// A piece is the code between two steps or markers. Values that leave theirs go through the state.
  void assign_state() {
    std::uint32_t piece = 0;
    std::uint32_t next_cut = 0;  // Just past the last step or marker.
    for (std::uint32_t at = 0; at < flat_.size(); ++at) {
      const Op op = flat_.ops[at];
      const bool cuts = at >= next_cut && (starts_step(at) || marked_region(at) != Regions::outside);
      piece += cuts || at == next_cut ? 1 : 0;
      if (cuts) next_cut = (starts_step(at) && opens_region(op) ? regions_.end(at) : at) + 1;
      piece_[at] = piece;
      for (const Value operand : flat_.operands(at)) {
        if (operand.is_constant() || is_known(operand) || is_jump(op) || piece_[operand.id] == piece) continue;
        if (state_[operand.id] != Value::none) continue;
        state_[operand.id] = plan_.state_bytes;
        plan_.state_bytes += 8;
      }
    }
  }

  std::uint32_t slot(Value known) {
    const auto [entry, added] = slots_.try_emplace(known, plan_.frame_slots);
    if (added) {
      wanted_.push_back(known);
      ++plan_.frame_slots;
    }
    return entry->second;
  }

  std::uint32_t constant_slot(Type type, std::uint64_t bits) {
    flat_.constants.push_back({type, bits});
    return slot({Value::pooled + static_cast<std::uint32_t>(flat_.constants.size() - 1)});
  }

  /// Passes a number as an argument, so that kernels which differ only in it share their code and their cache key.
  Value pass_constant(Outliner& out, Type type, std::uint64_t bits, std::string_view name) {
    out.arguments.push_back(constant_slot(type, bits));
    return out.parameter(type, name);
  }

  /// Whether an instruction between steps is the device's to run.
  [[nodiscard]] bool is_device_code(std::uint32_t at) const {
    const Op op = flat_.ops[at];
    if (op == Op::Set) return structure_.device.varies(flat_.operands(at)[0]);
    if (op == Op::Check) return !is_host_check(flat_, structure_.device, at);
    const bool is_value = is_pure(op) || op == Op::Var || op == Op::Get || op == Op::Allocate || op == Op::Output;
    return !is_value || structure_.device.varies({at});
  }

  Outliner begin_kernel(std::uint32_t begin, std::uint32_t stop) {
    Outliner out;
    out.begin = begin;
    out.own.resize(stop - begin);
    out.reserve(stop - begin);
    out.function.name = flat_.name;
    out.first_site = static_cast<std::uint32_t>(plan_.sites.size());
    for (std::uint32_t fixed = 0; fixed < abi::FixedSlots; ++fixed) out.arguments.push_back(fixed);
    out.arguments.push_back(constant_slot(Type::U32, out.first_site));
    for (std::uint32_t at = begin; at < stop; ++at) {
      if (!is_device_code(at)) continue;
      for (const Value operand : flat_.operands(at)) {
        if (operand.is_constant() || !is_known(operand) || out.map(operand.id)) continue;
        out.map(operand.id) = out.parameter(flat_.type(operand), flat_.name_of(operand));
        out.arguments.push_back(slot(operand));
      }
    }
    return out;
  }

  Value load_state(Outliner& out, Value value) {
    return out.read(flat_.type(value), fixed_parameters::state, state_[value.id]);
  }

  void store_state(Outliner& out, Value home, Value content) {
    out.write(fixed_parameters::state, state_[home.id], content);
  }

  Value resolve(Outliner& out, Value value, std::uint32_t user) {
    if (value.is_constant()) return out.import(flat_, value);
    const bool is_here = is_known(value) || piece_[value.id] == piece_[user];
    return is_here || is_step_code_ ? out.map(value.id) : load_state(out, value);
  }

  void copy(Outliner& out, std::uint32_t at) {
    const Inst& inst = flat_.code[at];
    const std::span<const Value> in = flat_.operands(at);
    out.here = inst.where;
    const Value cell = inst.op == Op::Var ? Value{at} : inst.op == Op::Get || inst.op == Op::Set ? in[0] : Value();
    if (cell && state_[cell.id] != Value::none && !is_step_code_) {
      if (inst.op != Op::Get) return store_state(out, cell, resolve(out, in.back(), at));
      out.map(at) = load_state(out, cell);
    } else if (inst.op == Op::Output) {
      const Value value = resolve(out, in[0], at);
      const auto displacement = static_cast<std::uint32_t>(sizeof(abi::Mailbox) + 8 * inst.immediate);
      out.write(fixed_parameters::mailbox, displacement, value);
    } else {
      operands_.clear();
      for (const Value operand : in) operands_.push_back(resolve(out, operand, at));
      std::uint64_t immediate = inst.immediate;
      if (inst.op == Op::Check || inst.op == Op::Log) {
        immediate = plan_.sites.size() - out.first_site;
        plan_.sites.push_back(static_cast<std::uint32_t>(inst.immediate));
      }
      out.map(at) = out.named(out.emit(inst.op, inst.type, operands_, immediate), flat_.texts[inst.name]);
    }
    if (state_[at] != Value::none) store_state(out, {at}, out.map(at));
  }

  void add_launch(Outliner& out, Step step, Gate gate) {
    Function body = verified(std::move(out.function), "split");
    const Digest digest = digest_of(body);
    // With its arguments in a table, a WHILE node needs no update when they change.
    const bool from_table = is_batch_ || is_in_graph_ || body.parameter_count() > abi::most_direct_arguments;
    const bool cooperates =
        body.has(Op::Merge) || body.has(Op::Pointer, &Inst::table_bits) || body.has(Op::For, &Inst::is_spread);
    const bool strides = step.extents.empty() || from_table || cooperates || body.has(Op::Private, &Inst::is_pooled);
    const auto [entry, added] = kernels_.try_emplace({digest, gate, strides, from_table}, plan_.kernels.size());
    if (added) plan_.kernels.push_back({std::move(body), digest, gate, strides, from_table});
    step.kernel = entry->second;
    step.arguments = std::move(out.arguments);
    plan_.steps.push_back(std::move(step));
  }

  /// Reads from the state what a region takes from earlier steps, and gives those of them that are cells.
  std::vector<Value> load_earlier_values(Outliner& out, std::uint32_t at, std::uint32_t last) {
    std::vector<Value> cells;
    for (std::uint32_t inside = at; inside < last; ++inside) {
      if (is_jump(flat_.ops[inside]) || !is_device_code(inside)) continue;
      for (const Value operand : flat_.operands(inside)) {
        if (operand.is_constant() || operand.id >= at || out.map(operand.id)) continue;
        out.map(operand.id) = load_state(out, operand);
        if (flat_.is(operand, Op::Var)) cells.push_back(operand);
      }
    }
    return cells;
  }

  /// Empty unless the host can tell how many threads each of the loop's steps has work for.
  std::vector<std::vector<std::uint32_t>> known_domains(std::uint32_t loop) {
    std::vector<std::vector<std::uint32_t>> domains;
    for (std::uint32_t at = loop; at < regions_.end(loop); ++at) {
      const Inst& inst = flat_.code[at];
      if (inst.is_spread() || (is_domain(inst.op) && structure_.device.any_varies(flat_.operands(at)))) return {};
      if (!is_domain(inst.op)) continue;
      std::vector<std::uint32_t>& factors = domains.emplace_back();
      for (const Value extent : flat_.operands(at)) factors.push_back(slot(extent));
      if (inst.op == Op::Groups) factors.push_back(constant_slot(Type::U64, inst.immediate));
    }
    return domains;
  }

  /// The cells that the loop shares with other steps become its own variables, and go back to the state at its end.
  void persistent_step(std::uint32_t loop, std::uint32_t last) {
    Outliner out = begin_kernel(loop, last + 1);
    out.here = flat_.code[loop].where;
    const Value scratch = pass_constant(out, Type::U64, plan_.state_bytes, "scratch");
    const Value paused =
        pass_constant(out, Type::U32, abi::paused_at(static_cast<std::uint32_t>(plan_.steps.size())), "paused");
    const Value slice = pass_constant(out, Type::U64, slice_nanoseconds_, "slice");
    const std::uint32_t slice_slot = out.arguments.back();
    const std::vector<Value> cells = load_earlier_values(out, loop, last);
    out.emit(Op::Persist, {}, {out.add(fixed_parameters::state, scratch), paused, slice});
    for (const Value cell : cells) out.map(cell.id) = out.named(out.variable(out.map(cell.id)), flat_.name_of(cell));
    const Value resume_at = out.variable(out.u32(0));
    const Value whole = out.emit(Op::Block);
    is_step_code_ = true;
    for (std::uint32_t at = loop; at <= last; ++at) {
      if (is_jump(flat_.ops[at]) && flat_.operands(at)[0].id < loop) {
        leave(out, at, resume_at, whole);
      } else if (is_device_code(at)) {
        copy(out, at);
      }
    }
    is_step_code_ = false;
    out.end();
    for (const Value cell : cells) {
      if (count_sets(out.function, out.map(cell.id)) != 0) store_state(out, cell, out.get(out.map(cell.id)));
    }
    publish_resume_point(out, resume_at);
    out.end();
    plan_.state_bytes += PersistentScratch(out.function).bytes();
    may_be_passed_over_ = true;
    add_launch(
        out, {.kind = Step::Persistent, .name = "persistent loop", .slice = slice_slot, .domains = known_domains(loop)},
        Gate::None);
  }

  void step(std::uint32_t at, std::uint32_t last) {
    const Inst& inst = flat_.code[at];
    const std::span<const Value> in = flat_.operands(at);
    Step made{.name = flat_.name_of({at})};
    if (!is_domain(inst.op)) {
      for (const Value operand : in) made.arguments.push_back(slot(operand));
      made.kind = inst.op == Op::Foreign ? Step::Foreign : inst.op == Op::FillMemory ? Step::Fill : Step::Copy;
      made.name = inst.op == Op::Foreign ? flat_.foreign[inst.immediate]->name : info(inst.op).spelling;
      made.unit = static_cast<std::uint32_t>(inst.op == Op::FillMemory ? flat_.type(in[2]).size() : inst.immediate);
      if (inst.op == Op::Foreign) {
        made.kernel = static_cast<std::uint32_t>(inst.immediate);
        made.extents = {made.arguments[0]};
        made.arguments.erase(made.arguments.begin());
      }
      plan_.steps.push_back(std::move(made));
      return;
    }
    if (!structure_.device.any_varies(in) && !is_in_graph_) {
      for (const Value extent : in) made.extents.push_back(slot(extent));
    }
    Outliner out = begin_kernel(at, last + 1);
    out.function.name = made.name;
    load_earlier_values(out, at, last);
    // It must not run after a stop if it reads the state, which earlier steps have then not written, or if it prints.
    bool must_look = is_batch_ || may_be_passed_over_ || out.function.size() > out.function.parameter_count();
    is_step_code_ = true;
    for (std::uint32_t inside = at; inside <= last; ++inside) {
      copy(out, inside);
      must_look = must_look || flat_.ops[inside] == Op::Log;
    }
    is_step_code_ = false;
    const bool is_first = plan_.kernels.empty() && in_loop_ == 0;
    add_launch(out, std::move(made), must_look ? Gate::All : is_first ? Gate::None : Gate::LaterBlocks);
  }

  /// The scalar kernel that `out` is making will be the next step.
  void take_up(Outliner& out, Value resume_at, std::uint32_t point) {
    resume_points::take_up(out, resume_at, point);
    plan_.resuming_steps[point] = static_cast<std::uint32_t>(plan_.steps.size());
  }

  void marker(Outliner& out, Value resume_at, std::uint32_t at, bool is_first) {
    const std::uint32_t region = marked_region(at);
    const Op op = flat_.ops[at];
    if (flat_.code[region].pauses()) {
      if (op == Op::End) resume_points::jump(out, resume_at, pauses_.at(region));
      take_up(out, resume_at, op == Op::End ? resume_points::after(region) : pauses_.at(region));
    } else if (op == Op::If) {
      resume_points::enter_if(out, resume_at, regions_, at, resolve(out, flat_.operands(at)[0], at));
    } else if (op == Op::Else) {
      resume_points::jump(out, resume_at, resume_points::after(region));
      take_up(out, resume_at, resume_points::midway(region));
    } else if (op == Op::End) {
      const bool ends_round = flat_.code[region].op == Op::Loop && !(is_first && at == ended_loop_);
      if (!ends_round || is_continued(region))
        take_up(out, resume_at, ends_round ? resume_points::midway(region) : resume_points::after(region));
    }
  }

  void leave(Outliner& out, std::uint32_t jump, Value resume_at, Value block) const {
    out.set(resume_at, out.u32(resume_points::for_jump(flat_, jump)));
    out.emit(Op::Break, {}, {block});
  }

  void publish_resume_point(Outliner& out, Value resume_at) {
    if (count_sets(out.function, resume_at) == 0) return;
    may_be_passed_over_ = true;
    write_resume_point(out, out.get(resume_at));
  }

  [[nodiscard]] bool is_continued(std::uint32_t loop) const {
    for (std::uint32_t at = loop; at < regions_.end(loop); ++at) {
      if (flat_.ops[at] == Op::Continue && flat_.operands(at)[0].id == loop) return true;
    }
    return false;
  }

  void scalar_kernel(std::uint32_t begin, std::uint32_t stop) {
    if (begin == stop) return;
    Outliner out = begin_kernel(begin, stop);
    using fixed_parameters::status;
    const Value whole = out.emit(Op::Block);
    out.break_if(out.apply(Op::Ne, out.read(Type::U32, status, offsetof(abi::Status, stop)), 0), whole);
    const Value resume_at =
        out.named(out.variable(out.read(Type::U32, status, offsetof(abi::Status, resume_at))), "resume_at");
    Value piece;
    for (std::uint32_t at = begin; at < stop; ++at) {
      const Op op = flat_.ops[at];
      if (marked_region(at) != Regions::outside) {
        if (std::exchange(piece, {})) out.end();
        marker(out, resume_at, at, at == begin);
        continue;
      }
      if (!is_device_code(at)) continue;
      if (!piece) {
        piece = out.emit(Op::Block);
        out.break_if(out.apply(Op::Ne, out.get(resume_at), 0), piece);
      }
      if (is_jump(op) && structure_.holds_steps(flat_.operands(at)[0].id)) {
        leave(out, at, resume_at, piece);
      } else {
        copy(out, at);
      }
    }
    if (piece) out.end();
    publish_resume_point(out, resume_at);
    out.end();
    out.function = remove_dead_code(std::move(out.function));
    if (out.function.size() > out.function.parameter_count())
      add_launch(out, {.name = "scalar code", .is_scalar = true}, Gate::None);
  }

  static std::size_t count_sets(const Function& function, Value cell) {
    return running_count(
               function,
               [&](std::uint32_t at) { return function.code[at].op == Op::Set && function.operands(at)[0] == cell; })
        .back();
  }

  Function flat_;
  Structure structure_;
  const Regions& regions_;
  std::vector<std::uint32_t> piece_, state_;
  Plan plan_;
  std::vector<Value> wanted_, operands_;
  std::map<Value, std::uint32_t> slots_;
  std::map<std::tuple<Digest, Gate, bool, bool>, std::uint32_t> kernels_;
  std::map<std::uint32_t, std::uint32_t> pauses_;  ///< For each loop that pauses in scalar code, its resume point.
  std::uint32_t pauses_in_step_ = 0;
  std::uint32_t ended_loop_ = Value::none;
  int in_loop_ = 0;
  bool is_batch_;
  std::uint64_t slice_nanoseconds_;
  bool is_step_code_ = false, may_be_passed_over_ = false, is_in_graph_ = false;
};

}  // namespace

Plan split(const LoweredEntry& lowered, const SplitOptions& options, const Fit* fit, const Function* simplified) {
  const Phase phase("optimise");
  const StandardFloats floats;
  Function code = fit != nullptr          ? fit_and_optimise(*fit, options.loops == LoopStrategy::Persistent)
                  : simplified != nullptr ? optimise_simplified(*simplified)
                                          : optimise(lowered.body);
  // A batch would need a list of long ranges for each item, and has its other items to keep the grid busy.
  if (!options.only_kernels) code = after_pass(share_long_ranges(std::move(code)), "share_long_ranges");
  std::vector<LoopChoice> loops = choose_strategies(code, options);
  code = after_pass(std::move(code), "choose_strategies");
  code = after_pass(pool_private_arrays(std::move(code)), "pool_private_arrays");
  code = after_pass(normalise(std::move(code), options), "normalise");
  Plan plan = Splitter(std::move(code), lowered, options).run();
  plan.loops = std::move(loops);
  return plan;
}

}  // namespace gyre::passes
