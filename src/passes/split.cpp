#include <algorithm>
#include <cstddef>
#include <map>
#include <tuple>

#include "ir/builder.hpp"
#include "passes/passes.hpp"
#include "passes/plan.hpp"
#include "passes/prologue.hpp"
#include "support/probe.hpp"
#include "support/scalars.hpp"

namespace gyre::passes {
namespace {

using namespace ir;

bool is_step(Op op) { return is_domain(op) || op == Op::FillMemory || op == Op::CopyMemory || op == Op::Foreign; }

/// Which regions hold steps, and who decides them.
class Structure {
 public:
  Structure(const Function& flat, const SplitOptions& options)
      : regions(flat),
        device(device_dependence(flat, regions)),
        flat_(flat),
        options_(options),
        steps_(running_count(flat, [&](std::uint32_t at) { return is_step(flat.code[at].op); })),
        uses_(count_uses(flat)),
        is_left_(flat.size()) {
    for (std::uint32_t at = 0; at < flat.size(); ++at) {
      if (!is_jump(flat.code[at].op)) continue;
      const std::uint32_t beyond = regions.parent(flat.operands(at)[0].id);
      for (std::uint32_t left = regions.parent(at); left != beyond; left = regions.parent(left)) is_left_[left] = true;
    }
  }

  [[nodiscard]] bool holds_steps(std::uint32_t at) const {
    const Op op = flat_.code[at].op;
    return opens_region(op) && !is_domain(op) && steps_[regions.end(at)] > steps_[at];
  }

  /// An If, or a For whose rounds are all alike.
  [[nodiscard]] bool is_host_decided(std::uint32_t at) const {
    const Op op = flat_.code[at].op;
    if (options_.only_kernels || device.any_varies(flat_.operands(at))) return false;
    return op == Op::If || (op == Op::For && uses_[at] == 0 && !is_left_[at]);
  }

  /// Whether the driver's own fill or copy can serve, which saves compiling a kernel.
  [[nodiscard]] bool is_native(std::uint32_t at) const {
    const std::span<const Value> in = flat_.operands(at);
    if (options_.only_kernels || device.is_conditional(at) || device.any_varies(in)) return false;
    if (flat_.code[at].op == Op::CopyMemory || flat_.type(in[2]).size() < 8) return true;
    return in[2].is_constant() && std::rotl(flat_.constant(in[2]).bits, 32) == flat_.constant(in[2]).bits;
  }

  Regions regions;
  Dependence device;

 private:
  const Function& flat_;
  SplitOptions options_;
  std::vector<std::uint32_t> steps_, uses_;
  std::vector<bool> is_left_;
};

void transfer_as_kernel(Rewriter& out, std::uint32_t at) {
  const Inst& inst = out.source.code[at];
  const std::vector<Value> in = out.operands(at);
  const bool fills = inst.op == Op::FillMemory;
  const Type unit = fills ? out.type(in[2]) : unsigned_type(inst.immediate);
  const std::uint64_t access = pack(Access{.alignment = static_cast<std::uint8_t>(unit.size())});
  const auto pointer = [&](Value address, Use use) {
    return out.emit(Op::Pointer, Type::U64, {address}, static_cast<std::uint64_t>(use));
  };
  const Value map = out.named(out.emit(Op::Map, {}, {fills ? in[1] : in[2]}), fills ? "fill" : "copy");
  const Value offset = out.scale(out.emit(Op::Index, Type::U64, {map}), unit.size());
  const Value value =
      fills ? in[2] : out.emit(Op::Read, unit, {pointer(in[1], Use::ReadsInPlace), offset, out.boolean(true)}, access);
  out.emit(Op::Write, {}, {pointer(in[0], Use::Writes), offset, out.boolean(true), value}, access);
  out.end();
}

/// Leaves only what a Step can be. A repeated For is made to count from 0, so that its end is its count.
Function normalise(const Function& flat, const SplitOptions& options) {
  const Structure structure(flat, options);
  Rewriter out(flat);
  for (std::uint32_t at = 0; at < flat.size(); ++at) {
    const Op op = flat.code[at].op;
    out.here = flat.code[at].where;
    if ((op == Op::FillMemory || op == Op::CopyMemory) && !structure.is_native(at)) {
      transfer_as_kernel(out, at);
    } else if (op == Op::For && structure.holds_steps(at) && structure.is_host_decided(at)) {
      const std::vector<Value> range = out.operands(at);
      out.emit(Op::For, Type::U64, {out.u64(0), out.trip_count(range[0], range[1], range[2]), out.u64(1)});
    } else {
      out.copy(at);
    }
  }
  const Function counted = out.finish();
  const Structure after(counted, options);
  return expand_counted_loops(counted,
                              [&](std::uint32_t at) { return after.holds_steps(at) && !after.is_host_decided(at); });
}

class Splitter {
 public:
  Splitter(Function flat, const Program& program, const SplitOptions& options)
      : flat_(std::move(flat)),
        structure_(flat_, options),
        regions_(structure_.regions),
        piece_(flat_.size()),
        state_(flat_.size(), Value::none),
        is_batch_(options.only_kernels) {
    plan_.outputs.assign(program.output_slots, Plan::in_mailbox);
  }

  Plan run() {
    assign_state();
    std::vector<std::size_t> open;
    std::uint32_t scalar_from = flat_.parameter_count();
    const auto cut = [&](std::uint32_t stop, std::uint32_t resume) {
      scalar_kernel(scalar_from, stop);
      scalar_from = resume;
    };
    for (std::uint32_t at = scalar_from; at < flat_.size(); ++at) {
      const Op op = flat_.code[at].op;
      if (is_step(op)) {
        const std::uint32_t last = is_domain(op) ? regions_.end(at) : at;
        cut(at, last + 1);
        step(at, last);
        at = last;
      } else if (op == Op::Output && !structure_.device.varies({at})) {
        plan_.outputs[flat_.code[at].immediate] = slot(flat_.operands(at)[0]);
      } else if (const std::uint32_t region = marked_region(at); region != Regions::outside) {
        const Op kind = flat_.code[region].op;
        if (kind != Op::Loop && !structure_.is_host_decided(region)) continue;
        // A loop's End is handled twice: before the cut it ends the round, and after it the loop.
        cut(op == Op::End && kind == Op::Loop ? at + 1 : at, op == Op::End && kind == Op::Loop ? at : at + 1);
        const auto position = static_cast<std::uint32_t>(plan_.steps.size());
        if (at == region) {
          open.push_back(position);
          Step& made = plan_.steps.emplace_back(Step{kind == Op::If    ? Step::If
                                                     : kind == Op::For ? Step::Repeat
                                                                       : Step::Loop});
          if (kind != Op::Loop) made.arguments = {slot(flat_.operands(at)[kind == Op::If ? 0 : 1])};
          in_loop_ += kind == Op::If ? 0 : 1;
          may_skip_ = may_skip_ || kind == Op::Loop;
          continue;
        }
        if (at == regions_.middle(region)) plan_.steps[open.back()].middle = position;
        if (op != Op::End) continue;
        plan_.steps[open.back()].end = position;
        open.pop_back();
        in_loop_ -= kind == Op::If ? 0 : 1;
        ended_loop_ = kind == Op::Loop ? at : Value::none;
      }
    }
    scalar_kernel(scalar_from, flat_.size());
    plan_.prologue = extract_prologue(flat_, wanted_, abi::FixedSlots);
    return std::move(plan_);
  }

 private:
  /// One kernel in the making.
  struct Outliner : Builder {
    std::unordered_map<std::uint32_t, Value> map;
    std::vector<std::uint32_t> arguments;
    std::uint32_t first_site = 0;
  };

  /// The region with steps in it that `at` opens, divides or closes, if any.
  [[nodiscard]] std::uint32_t marked_region(std::uint32_t at) const {
    const Op op = flat_.code[at].op;
    const std::uint32_t region = op == Op::Else || op == Op::End ? regions_.parent(at) : at;
    return structure_.holds_steps(region) ? region : Regions::outside;
  }

  [[nodiscard]] bool is_known(Value value) const {
    return !structure_.device.varies(value) && !opens_region(flat_[value].op);
  }

  /// A piece is the code between two steps or markers. Values that leave theirs go through the state.
  void assign_state() {
    std::uint32_t piece = 0;
    for (std::uint32_t at = 0; at < flat_.size(); ++at) {
      const Op op = flat_.code[at].op;
      piece += is_step(op) || marked_region(at) != Regions::outside ? 1 : 0;
      piece_[at] = piece;
      for (const Value operand : flat_.operands(at)) {
        if (operand.is_constant() || is_known(operand) || is_jump(op) || piece_[operand.id] == piece) continue;
        if (state_[operand.id] != Value::none) continue;
        state_[operand.id] = plan_.state_bytes;
        plan_.state_bytes += 8;
      }
      const bool ends_step =
          op == Op::End ? is_domain(flat_.code[regions_.parent(at)].op) : is_step(op) && !is_domain(op);
      piece += ends_step || marked_region(at) != Regions::outside ? 1 : 0;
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

  /// Whether an instruction between steps is the device's to run.
  [[nodiscard]] bool is_device_code(std::uint32_t at) const {
    const Op op = flat_.code[at].op;
    if (op == Op::Set) return structure_.device.varies(flat_.operands(at)[0]);
    if (op == Op::Check) return !is_host_check(flat_, structure_.device, at);
    const bool is_value = is_pure(op) || op == Op::Var || op == Op::Get || op == Op::Allocate || op == Op::Output;
    return !is_value || structure_.device.varies({at});
  }

  Outliner begin_kernel(std::uint32_t begin, std::uint32_t stop) {
    Outliner out;
    out.function.kind = FunctionKind::Kernel;
    out.function.name = flat_.name;
    for (const char* name : {"status", "mailbox", "state", "log", "first_block"}) {
      out.arguments.push_back(out.parameter(Type::U64, name).id);
    }
    out.parameter(Type::U32, "site_base");
    out.first_site = static_cast<std::uint32_t>(plan_.sites.size());
    out.arguments.push_back(slot({static_cast<std::uint32_t>(flat_.constants.size()) | Value::constant_bit}));
    flat_.constants.push_back({Type::U32, out.first_site});
    for (std::uint32_t at = begin; at < stop; ++at) {
      if (!is_device_code(at)) continue;
      for (const Value operand : flat_.operands(at)) {
        if (operand.is_constant() || !is_known(operand) || out.map.contains(operand.id)) continue;
        out.map[operand.id] = out.parameter(flat_.type(operand), flat_.name_of(operand));
        out.arguments.push_back(slot(operand));
      }
    }
    return out;
  }

  static Type stored(Type type) { return type == Type::Bool ? Type::U8 : type; }

  Value load_state(Outliner& out, Value value) {
    const Type type = flat_.type(value);
    return out.convert(out.read(stored(type), {abi::StateSlot}, state_[value.id]), type);
  }

  void store_state(Outliner& out, Value home, Value content) {
    out.write({abi::StateSlot}, state_[home.id], out.convert(content, stored(out.type(content))));
  }

  Value resolve(Outliner& out, Value value, std::uint32_t user) {
    if (value.is_constant()) return out.import(flat_, value);
    const bool is_here = is_known(value) || piece_[value.id] == piece_[user];
    return is_here || is_domain_code_ ? out.map.at(value.id) : load_state(out, value);
  }

  void copy(Outliner& out, std::uint32_t at) {
    const Inst& inst = flat_.code[at];
    const std::span<const Value> in = flat_.operands(at);
    out.here = inst.where;
    const Value cell = inst.op == Op::Var ? Value{at} : inst.op == Op::Get || inst.op == Op::Set ? in[0] : Value();
    if (cell && state_[cell.id] != Value::none) {
      if (inst.op != Op::Get) return store_state(out, cell, resolve(out, in.back(), at));
      out.map[at] = load_state(out, cell);
    } else if (inst.op == Op::Output) {
      const Value value = resolve(out, in[0], at);
      const auto displacement = static_cast<std::uint32_t>(sizeof(abi::Mailbox) + 8 * inst.immediate);
      out.write({abi::MailboxSlot}, displacement, out.convert(value, stored(out.type(value))));
    } else {
      std::vector<Value> operands;
      for (const Value operand : in) operands.push_back(resolve(out, operand, at));
      std::uint64_t immediate = inst.immediate;
      if (inst.op == Op::Check || inst.op == Op::Log) {
        immediate = plan_.sites.size() - out.first_site;
        plan_.sites.push_back(static_cast<std::uint32_t>(inst.immediate));
      }
      out.map[at] = out.named(out.emit(inst.op, inst.type, operands, immediate), flat_.texts[inst.name]);
    }
    if (state_[at] != Value::none) store_state(out, {at}, out.map[at]);
  }

  void add_launch(Outliner& out, Step step, Gate gate) {
    Function body = verified(std::move(out.function), "split");
    body.digest = digest_of(body);
    const bool strides = step.extents.empty() || is_batch_ || body.parameter_count() > abi::most_direct_arguments;
    const auto [entry, added] = kernels_.try_emplace({body.digest, gate, strides}, plan_.kernels.size());
    if (added) plan_.kernels.push_back({std::move(body), gate, strides});
    step.kernel = entry->second;
    step.arguments = std::move(out.arguments);
    plan_.steps.push_back(std::move(step));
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
    if (!structure_.device.any_varies(in)) {
      for (const Value extent : in) made.extents.push_back(slot(extent));
    }
    Outliner out = begin_kernel(at, last + 1);
    out.function.name = made.name;
    for (std::uint32_t inside = at; inside < last; ++inside) {
      for (const Value operand : flat_.operands(inside)) {
        if (!operand.is_constant() && operand.id < at && !out.map.contains(operand.id))
          out.map[operand.id] = load_state(out, operand);
      }
    }
    // After a stop, what earlier steps were to leave in the state is missing, and a print would show.
    bool must_look = is_batch_ || may_skip_ || out.function.size() > out.function.parameter_count();
    is_domain_code_ = true;
    for (std::uint32_t inside = at; inside <= last; ++inside) {
      copy(out, inside);
      must_look = must_look || flat_.code[inside].op == Op::Log;
    }
    is_domain_code_ = false;
    const bool is_first = plan_.kernels.empty() && in_loop_ == 0;
    add_launch(out, std::move(made), must_look ? Gate::All : is_first ? Gate::None : Gate::LaterBlocks);
  }

  /// The values of `skip`: the pipeline takes up again after a region, or at its Else or its next round.
  static std::uint32_t after(std::uint32_t region) { return 2 * region + 2; }
  static std::uint32_t midway(std::uint32_t region) { return 2 * region + 3; }

  void marker(Outliner& out, Value skip, std::uint32_t at, bool is_first) {
    const std::uint32_t region = marked_region(at);
    const auto swap_if = [&](std::uint32_t from, std::uint32_t to, Value otherwise) {
      return out.select(out.apply(Op::Eq, out.get(skip), from), out.u32(to), otherwise);
    };
    const Value now = out.get(skip);
    const Op op = flat_.code[at].op;
    if (op == Op::If) {
      const bool has_else = regions_.middle(at) != regions_.end(at);
      const Value fails = out.negate(resolve(out, flat_.operands(at)[0], at));
      out.set(skip, out.select(fails, swap_if(0, has_else ? midway(at) : after(at), now), now));
    } else if (op == Op::Else) {
      out.set(skip, swap_if(0, after(region), swap_if(midway(region), 0, now)));
    } else if (op == Op::End) {
      const bool ends_round = flat_.code[region].op == Op::Loop && !(is_first && at == ended_loop_);
      if (!ends_round || is_continued(region))
        out.set(skip, swap_if(ends_round ? midway(region) : after(region), 0, now));
    }
  }

  [[nodiscard]] bool is_continued(std::uint32_t loop) const {
    for (std::uint32_t at = loop; at < regions_.end(loop); ++at) {
      if (flat_.code[at].op == Op::Continue && flat_.operands(at)[0].id == loop) return true;
    }
    return false;
  }

  void scalar_kernel(std::uint32_t begin, std::uint32_t stop) {
    if (begin == stop) return;
    Outliner out = begin_kernel(begin, stop);
    const Value status{abi::StatusSlot};
    const Value whole = out.emit(Op::Block);
    out.break_if(out.apply(Op::Ne, out.read(Type::U32, status, offsetof(abi::Status, stop)), 0), whole);
    const Value skip = out.named(out.variable(out.read(Type::U32, status, offsetof(abi::Status, skip))), "skip");
    Value piece;
    for (std::uint32_t at = begin; at < stop; ++at) {
      const Op op = flat_.code[at].op;
      if (marked_region(at) != Regions::outside) {
        if (std::exchange(piece, {})) out.end();
        marker(out, skip, at, at == begin);
        continue;
      }
      if (!is_device_code(at)) continue;
      if (!piece) {
        piece = out.emit(Op::Block);
        out.break_if(out.apply(Op::Ne, out.get(skip), 0), piece);
      }
      if (is_jump(op) && structure_.holds_steps(flat_.operands(at)[0].id)) {
        const std::uint32_t target = flat_.operands(at)[0].id;
        out.set(skip, out.u32(op == Op::Break ? after(target) : midway(target)));
        out.emit(Op::Break, {}, {piece});
      } else {
        copy(out, at);
      }
    }
    if (piece) out.end();
    if (count_sets(out.function, skip) != 0) {
      may_skip_ = true;
      out.write(status, offsetof(abi::Status, skip), out.get(skip));
      out.write({abi::MailboxSlot}, offsetof(abi::Mailbox, skip), out.get(skip));
    }
    out.end();
    out.function = remove_dead_code(out.function);
    if (out.function.size() > out.function.parameter_count()) add_launch(out, {.name = "scalar code"}, Gate::None);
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
  std::vector<Value> wanted_;
  std::map<Value, std::uint32_t> slots_;
  std::map<std::tuple<Digest, Gate, bool>, std::uint32_t> kernels_;
  std::uint32_t ended_loop_ = Value::none;
  int in_loop_ = 0;
  bool is_batch_;
  bool is_domain_code_ = false, may_skip_ = false;
};

}  // namespace

Plan split(const Program& program, const SplitOptions& options) {
  const Phase phase("optimise");
  const StandardFloats floats;
  Function flat = verified(normalise(remove_dead_clears(optimise(program.body)), options), "normalise");
  return Splitter(std::move(flat), program, options).run();
}

}  // namespace gyre::passes
