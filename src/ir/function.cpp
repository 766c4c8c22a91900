#include "ir/function.hpp"

#include <algorithm>

#include "ir/verify.hpp"

namespace gyre::ir {
namespace {

void pack_composite(Packer& out, Type type);

void pack_type(Packer& out, Type type) {
  out.number(type.kind());
  if (type.kind() > Type::F64) pack_composite(out, type);
}

void pack_composite(Packer& out, Type type) {
  out.number(type.count()).number(type.is_mutable() ? 1 : 0).number(type.fields().size());
  // A field is described by its size alone: nested structs would otherwise cost as much as all their scalars.
  for (const Field& field : type.fields()) out.number(field.type.kind()).number(field.type.size());
  pack_type(out, type.element());
}

/// An instruction is named by its distance from `user`, which mostly takes one byte.
void pack_value(Packer& out, const Function& function, Value value, std::uint32_t user) {
  if (!value.is_constant()) {
    out.number(user - value.id);
    return;
  }
  const Constant constant = function.constant(value);
  pack_type(out.number(0), constant.type);
  if (constant.type.is_scalar()) {
    out.number(constant.bits);
  } else {
    out.part(function.texts[constant.bits]);
  }
}

void pack_immediate(Packer& out, const Function& function, const Inst& inst) {
  if (inst.op == Op::Call) {
    out.part(function.callees[inst.immediate]->digest.view());
  } else if (inst.op == Op::Assert || inst.op == Op::Print) {
    const std::size_t texts = inst.op == Op::Assert ? 1 : inst.operand_count + 1;
    for (std::size_t i = 0; i < texts; ++i) out.part(function.texts[inst.immediate + i]);
  } else if (inst.op == Op::Foreign) {
    const ForeignKernel& kernel = *function.foreign[inst.immediate];
    out.part(kernel.ptx).part(kernel.name).number(kernel.threads).number(kernel.shared_bytes);
    out.number(kernel.cooperative ? 1 : 0);
  } else {
    out.number(inst.immediate);
  }
}

}  // namespace

bool Function::has(Op op) const { return std::ranges::find(ops, op) != ops.end(); }

Type Function::place_type(std::span<const Value> place) const {
  Type held = type(place[0]);
  for (const Value step : place.subspan(1)) {
    if (!type(step).is_integer()) return {};
    if (held.kind() != Type::Struct) {
      held = held.element();
    } else if (step.is_constant() && constant(step).bits < held.fields().size()) {
      held = held.fields()[constant(step).bits].type;
    } else {
      return {};
    }
  }
  return held;
}

std::span<const Value> Function::place(std::uint32_t at) const {
  const Inst& inst = code[at];
  const std::size_t values = inst.op == Op::Store ? 1 : inst.op == Op::Atomic ? value_count(inst.access().atomic) : 0;
  return operands(at).first(inst.operand_count - values);
}

std::optional<Op> Function::builtin_combiner(Value combined) const {
  const Value region = operand(combined, 0);
  const Value value = operand(combined, 1);
  if (value.id != region.id + 3 || combiner_name(code[value.id].op).empty()) return std::nullopt;
  const Op op = code[value.id].op;
  const bool is_plain = operand(value, 0).id == region.id + 1 && operand(value, 1).id == region.id + 2 &&
                        equals(operand(region, 0), starting_value(op, type(value)));
  return is_plain ? std::optional(op) : std::nullopt;
}

Digest digest_of(const Function& function) {
  Packer out;
  out.number(static_cast<std::uint64_t>(function.kind));
  for (const bool flag : {function.liberties.approximates, function.liberties.fuses, function.is_builtin})
    out.number(flag ? 1 : 0);
  pack_type(out, function.returns);
  for (const std::vector<Value>* list : {&function.defaults, &function.results}) {
    out.number(list->size());
    for (const Value value : *list) pack_value(out, function, value, function.size());
  }
  for (std::uint32_t at = 0; at < function.size(); ++at) {
    const Inst& inst = function.code[at];
    pack_type(out.number(static_cast<std::uint64_t>(inst.op)), inst.type);
    out.number(inst.operand_count);
    for (const Value operand : function.operands(at)) pack_value(out, function, operand, at);
    pack_immediate(out, function, inst);
  }
  return out.digest();
}

FunctionPtr seal(Function function) {
  verify(function, function.name);
  function.digest = digest_of(function);
  return std::make_shared<const Function>(std::move(function));
}

Regions::Regions(const Function& function) {
  const std::span<const Op> ops = function.ops;
  const auto shapes_regions = [](Op op) { return info(op).effect >= Effect::Opens; };
  around_.reserve(ops.size() + 1);
  std::uint32_t open = 0;
  for (auto next = ops.begin(); (next = std::find_if(next, ops.end(), shapes_regions)) != ops.end(); ++next) {
    const Op op = *next;
    const auto at = static_cast<std::uint32_t>(next - ops.begin());
    around_.resize(at + 1, open);
    if (opens_region(op)) {
      open = static_cast<std::uint32_t>(regions_.size());
      regions_.push_back({at});
    } else if (op == Op::Else || op == Op::Otherwise) {
      regions_[open].middle = at;
    } else if (closes_region(op)) {
      Region& region = regions_[open];
      region.end = at;
      if (region.middle == outside) region.middle = at;
      open = around_[region.opener];
    }
  }
  around_.resize(ops.size() + 1, open);
}

std::vector<std::uint32_t> count_uses(const Function& function) {
  std::vector<std::uint32_t> uses(function.size());
  for (const std::vector<Value>* list : {&function.operand_pool, &function.results}) {
    for (const Value value : *list) {
      if (!value.is_constant()) ++uses[value.id];
    }
  }
  return uses;
}

}  // namespace gyre::ir
