#include "ir/print.hpp"

#include <algorithm>

#include "ir/immediates.hpp"
#include "ir/spelling.hpp"
#include "ir/vectors.hpp"
#include "ir/words.hpp"
#include "support/text.hpp"

namespace gyre::ir {
namespace {

using FunctionNames = std::unordered_map<const Function*, std::string>;

struct Text {
  std::string text;
  int precedence = precedence_postfix;
  int depth = 0;
};

std::string bracketed(Text text, int needed) {
  return text.precedence < needed ? '(' + text.text + ')' : std::move(text.text);
}

/// Unnamed values that are used once wait on a stack, and become part of the expression that takes them from its
/// top. All others are bound by `let` in program order. So the text evaluates things in the order of the code.
class Printer {
 public:
  Printer(const Function& function, Spelling& spelling, const FunctionNames& callees)
      : function_(function),
        spelling_(spelling),
        callees_(callees),
        regions_(function),
        uses_(count_uses(function)),
        bound_(function.size()) {}

  std::string run(std::string_view name) {
    at_ = signature(name);
    for (; at_ < body_end_; ++at_) instruction();
    flush();
    if (function_.level != Level::Source && !function_.results.empty()) {
      std::vector<std::string> names;
      for (const Value result : function_.results) names.push_back(bound_[result.id].text);
      line(concat("@results(", join(names), ");"));
    }
    return out_ + "}\n";
  }

 private:
  static constexpr int deepest_expression = 24;

  [[nodiscard]] const Inst& inst() const { return function_.code[at_]; }
  [[nodiscard]] Value operand(std::size_t which) const { return function_.operands(at_)[which]; }
  [[nodiscard]] bool next_is(std::uint32_t ahead, Op op) const {
    return at_ + ahead < function_.size() && function_.code[at_ + ahead].op == op;
  }

  const std::string& bind(std::uint32_t at, std::string_view otherwise = "t") {
    const std::string& given = function_.name_of({at});
    bound_[at].text = locals_.claim(given.empty() ? otherwise : given);
    return bound_[at].text;
  }

  std::uint32_t signature(std::string_view name) {
    static constexpr std::array<std::string_view, 3> keywords{"fn ", "kernel ", "pipeline "};
    in_header_ = true;
    at_ = function_.parameter_count();
    std::vector<std::string> parameters;
    for (std::uint32_t at = 0; at < function_.parameter_count(); ++at) {
      const std::string spelled = bind(at, "p");
      parameters.push_back(concat(spelled, ": ", parameter_type(at)));
      if (const Value given = function_.defaults[at]) append(parameters.back(), " = ", constant(given, true).text);
    }
    const Liberties liberties = function_.liberties;
    out_ += liberties.is_fast ? "fast "
                              : concat(liberties.approximates ? "approximate " : "", liberties.fuses ? "fused " : "");
    append(out_, keywords[static_cast<std::size_t>(function_.kind)], name, '(', join(parameters), ')');
    if (function_.returns != Type::Void) append(out_, " -> ", spelling_.type(function_.returns));

    std::vector<std::string> results;
    for (const Value result : function_.results) {
      if (function_.kind == FunctionKind::Kernel || function_.level != Level::Source) break;
      for (; at_ < result.id; ++at_) instruction();
      take_operands();
      const bool is_uninit = inst().op == Op::ArrayVar && inst().immediate != 0;
      results.push_back(concat(bind(at_), ": ", declared_type(), is_uninit ? " = uninit" : ""));
      ++at_;
    }
    if (!results.empty()) append(out_, " -> (", join(results), ')');
    const bool has_domain = !function_.code.empty() && function_.code.back().op == Op::End &&
                            is_domain(function_.code[regions_.parent(function_.size() - 1)].op);
    if (function_.kind == FunctionKind::Kernel && has_domain && function_.level == Level::Source) {
      for (; !is_domain(inst().op); ++at_) instruction();
      take_operands();
      out_ += ' ' + domain();
      out_ += reductions();
      ++at_;
      --body_end_;
    }
    in_header_ = false;
    out_ += " {\n";
    return at_;
  }

  /// Also takes the code of its extents, which ends in a Conform.
  std::string parameter_type(std::uint32_t parameter) {
    const Type type = function_.code[parameter].type;
    if (type.rank() == 0 || function_.level != Level::Source) return spelling_.type(type);
    for (; inst().op != Op::Conform; ++at_) {
      const bool declares_name = inst().op == Op::Extent && operand(0).id == parameter;
      declares_name ? void(bind(at_, "n")) : instruction();
    }
    take_operands();
    std::string text = concat(type.is_mutable() ? "mut " : "", spelling_.array(type, {arguments(1, Type::U64)}));
    ++at_;
    return text;
  }

  std::string declared_type() {
    if (inst().op == Op::QueueVar) return concat(spelling_.type(inst().type), '(', argument(0, Type::U64), ')');
    if (inst().op == Op::ArrayName)
      return spelling_.array(inst().type, std::vector<std::string>(inst().type.rank(), "_"));
    if (inst().op == Op::Var && inst().operand_count == 0 && inst().type.kind() == Type::Array &&
        function_.kind == FunctionKind::Pipeline && function_.level == Level::Source)
      return spelling_.alias(inst().type);
    return inst().type.is_buffer() ? spelling_.array(inst().type, {arguments(0, Type::U64)})
                                   : spelling_.type(inst().type);
  }

  /// Also takes the Index instructions that follow the domain.
  std::string domain() {
    const Inst& opener = inst();
    std::vector<std::string> extents;
    std::vector<std::string> spans;
    const std::size_t axes = function_.extents(at_).size();
    for (std::size_t i = 0; i < opener.operand_count; ++i)
      (i < axes ? extents : spans).push_back(argument(i, Type::U64));
    const std::string over = spans.empty() ? "" : concat(" over (", join(spans), ')');
    std::vector<std::string> indices(opener.op == Op::Groups ? 2 : extents.size(), "_");
    for (; next_is(1, Op::Index); ++at_) indices[function_.code[at_ + 1].immediate] = bind(at_ + 1, "i");
    if (opener.op == Op::Groups) {
      return concat("for ", indices[0], " in ", extents[0], " with ", indices[1], " in ", opener.immediate, over);
    }
    if (next_is(1, Op::Load) && function_.is(function_.operand({at_ + 1}, 0), Op::Take))
      indices[0] = bind(++at_, "item");
    if (extents.size() == 1) return concat("for ", indices[0], " in ", extents[0], over);
    return concat("for (", join(indices), ") in (", join(extents), ')', over);
  }

  /// The clause for the reductions since the last domain or spread.
  std::string reductions() { return clauses_.empty() ? "" : concat(" -> (", join(std::exchange(clauses_, {})), ')'); }

  /// Takes a whole Combine region.
  void reduction() {
    const Value combined{regions_.end(at_)};
    const Type type = inst().type;
    std::string clause = concat(bind(combined.id, "r"), ": ", spelling_.type(type), " by ");
    if (const auto op = function_.builtin_combiner(combined)) {
      clause += combiner_name(*op);
      at_ = combined.id;
    } else {
      const std::string identity = argument(0, type);
      append(clause, '|', bind(++at_, "a"), ", ");
      append(clause, bind(++at_, "b"), "| ");
      const bool was_in_header = std::exchange(in_header_, true);
      Waiting earlier = std::exchange(waiting_, {});
      while (++at_ < combined.id) instruction();
      bound_[operand(0).id].text = "@";
      take_operands();
      append(clause, argument(1, type), " from ", identity);
      waiting_ = std::move(earlier);
      in_header_ = was_in_header;
    }
    clauses_.push_back(std::move(clause));
  }

  std::string accumulation() {
    const std::string name = argument(0);
    const std::string value = argument(1, function_.type(operand(0)));
    const auto op = function_.builtin_combiner(operand(0));
    if (!op) return concat(spelling_.builtin("accumulate"), '(', name, ", ", value, ");");
    if (info(*op).form == Form::Infix) return concat(name, ' ', info(*op).spelling, "= ", value, ';');
    return concat(name, " = ", info(*op).spelling, '(', name, ", ", value, ");");
  }

  std::string contribution() {
    const OpInfo& how = info(static_cast<Op>(inst().immediate));
    const std::size_t last = inst().operand_count - 1;
    const std::string element = place();
    const std::string value = argument(last, function_.type(operand(last)));
    return how.form == Form::Infix ? concat(element, ' ', how.spelling, "= ", value, ';')
                                   : concat(spelling_.builtin("accumulate"), '(', element, ", ", value, ");");
  }

  Text constant(Value value, bool in_context) {
    const Constant held = function_.constant(value);
    const char* bytes =
        held.type.is_scalar() ? reinterpret_cast<const char*>(&held.bits) : function_.texts[held.bits].data();
    std::string text = spelling_.constant(held.type, bytes, in_context);
    const int precedence = text.starts_with('-') ? info(Op::Neg).precedence : precedence_postfix;
    return {std::move(text), precedence};
  }

  /// In a signature, or an arm of a choice, each use of a value repeats its expression.
  [[nodiscard]] bool has_no_room_for_let() const { return in_header_ || !set_aside_.empty(); }

  void take_operands() {
    const std::span<const Value> all = function_.operands(at_);
    taken_.assign(all.size(), {});
    for (std::size_t i = all.size(); i-- > 0;) {
      if (waiting_.empty() || waiting_.back().first != all[i].id) continue;
      taken_[i] = std::move(waiting_.back().second);
      waiting_.pop_back();
    }
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (all[i].is_constant() || !taken_[i].text.empty()) continue;
      if (bound_[all[i].id].text.empty() && has_no_room_for_let()) {
        for (auto& [at, text] : std::exchange(waiting_, {})) bound_[at] = std::move(text);
      }
      if (bound_[all[i].id].text.empty()) flush();
      taken_[i] = bound_[all[i].id];
    }
  }

  /// `context` is the type that a literal would take in this place.
  Text take(std::size_t which, Type context = {}) {
    const Value value = operand(which);
    if (which == 1 && is_shift(inst().op) && context.is_signed()) context = {};  // A literal count is a u64.
    Text text = value.is_constant() ? constant(value, function_.type(value) == context) : std::move(taken_[which]);
    // The left side of a chain such as a + b + c adds no nesting.
    depth_ = std::max(depth_, text.depth + (which == 0 && info(inst().op).form == Form::Infix ? 0 : 1));
    return text;
  }
  std::string argument(std::size_t which, Type context = {}) { return take(which, context).text; }

  /// The type that literals take among operands of one type, from `first` on: that of any which is no literal.
  [[nodiscard]] Type shared_context(std::size_t first = 0) const {
    for (const Value value : function_.operands(at_).subspan(first)) {
      if (!value.is_constant()) return function_.type(value);
    }
    return {};
  }

  std::string arguments(std::size_t first, Type context) {
    std::vector<std::string> all;
    for (std::size_t i = first; i < inst().operand_count; ++i) all.push_back(argument(i, context));
    return join(all);
  }

  std::string place() {
    const std::span<const Value> steps = function_.place(at_);
    std::string text = bracketed(take(0), precedence_postfix);
    std::vector<std::string> indices;
    while (indices.size() < function_.type(steps[0]).rank()) indices.push_back(argument(indices.size() + 1, Type::U64));
    if (!indices.empty()) append(text, '[', join(indices), ']');
    for (std::size_t i = indices.size() + 1; i < steps.size(); ++i) {
      const Type holder = function_.place_type(steps.first(i));
      if (holder.kind() == Type::Struct) {
        append(text, '.', holder.fields()[function_.constant(steps[i]).bits].name);
      } else {
        append(text, '[', argument(i, Type::U64), ']');
      }
    }
    return text;
  }

  /// A Slice or a Pick.
  std::string part_of_axis() {
    std::string text = bracketed(take(0), precedence_postfix) + '[';
    for (std::uint64_t axis = 0; axis < inst().immediate; ++axis) text += ".., ";
    text += argument(1, Type::U64);
    if (inst().op == Op::Slice) append(text, "..", inst().operand_count == 3 ? argument(2, Type::U64) : "");
    return text + ']';
  }

  std::string range() {
    const Type context = function_.type(operand(0)) == Type::U32 ? Type(Type::U32) : shared_context();
    const std::string begin = argument(0, context);
    return concat(begin, "..", argument(1, context));
  }

  Text infix(const OpInfo& op) {
    // A literal before a shift takes nothing from the count, and comparisons do not chain.
    const Type context = shared_context();
    std::string text =
        bracketed(take(0, is_shift(inst().op) ? Type() : context), op.precedence + (is_comparison(inst().op) ? 1 : 0));
    append(text, ' ', op.spelling, ' ', bracketed(take(1, context), op.precedence + 1));
    return {std::move(text), op.precedence};
  }

  Text choice() {
    const Value otherwise = operand(0);
    Text condition = std::move(bound_[function_.operand(otherwise, 0).id]);
    const Value first = function_.operand(otherwise, 1);
    Text chosen = first.is_constant() ? constant(first, !operand(1).is_constant() && inst().type.is_scalar())
                                      : std::move(bound_[otherwise.id]);
    depth_ = std::max(condition.depth, chosen.depth + 1);
    Text other = take(1, inst().type);
    const auto logical = [&](std::string_view spelling, int precedence, Text right) {
      std::string text = bracketed(std::move(condition), precedence);
      append(text, spelling, bracketed(std::move(right), precedence + 1));
      return Text{std::move(text), precedence};
    };
    if (inst().type == Type::Bool && function_.equals(operand(1), 0)) return logical(" && ", precedence_and, chosen);
    if (inst().type == Type::Bool && function_.equals(first, 1)) return logical(" || ", precedence_or, other);
    return {concat(bracketed(condition, precedence_or), " ? ", chosen.text, " : ", other.text),
            info(Op::When).precedence};
  }

  std::string call() {
    const Function& callee = *function_.callees[inst().immediate];
    if (callee.is_builtin) return concat(spelling_.builtin(callee.name), '(', arguments(0, shared_context()), ')');
    std::vector<std::string> all;
    all.reserve(inst().operand_count);
    for (std::size_t i = 0; i < inst().operand_count; ++i) all.push_back(argument(i, callee.code[i].type));
    return concat(callees_.at(&callee), '(', join(all), ')');
  }

  std::string atomic() {
    const Access access = inst().access();
    const std::span<const Value> steps = function_.place(at_);
    std::string text = concat(
        spelling_.builtin(concat("atomic_", atomic_names[static_cast<std::size_t>(access.atomic)])), '(', place());
    if (steps.size() < inst().operand_count) append(text, ", ", arguments(steps.size(), function_.place_type(steps)));
    if (access.order != Order::Relaxed) append(text, ", ", order_names[static_cast<std::size_t>(access.order)]);
    return text + ')';
  }

  std::string print_call() {
    std::vector<std::string> all;
    for (std::size_t i = 0; i <= inst().operand_count; ++i) {
      const std::string& words = function_.texts[inst().immediate + i];
      if (!words.empty()) all.push_back(string_literal(words));
      if (i < inst().operand_count) all.push_back(argument(i));
    }
    return concat(spelling_.builtin("print"), '(', join(all), ')');
  }

  std::string lowered() {
    std::string text = concat('@', info(inst().op).spelling);
    if (inst().type != Type::Void) append(text, '<', spelling_.type(inst().type), '>');
    std::vector<std::string> all;
    const std::size_t count = inst().operand_count;
    const bool unguarded = is_access(inst().op) && function_.equals(operand(2), 1);
    for (std::size_t i = 0; i < count; ++i) {
      if (i != 2 || !unguarded) all.push_back(argument(i, function_.type(operand(i))));
    }
    if (const std::uint32_t displacement = is_access(inst().op) ? inst().access().displacement : 0; displacement != 0)
      all[1] = concat(all[1] == "0" ? "" : all[1] + " + ", displacement);
    std::ranges::move(describe_immediate(inst()), std::back_inserter(all));
    return concat(text, '(', join(all), ')');
  }

  std::string builtin(const OpInfo& op) {
    const Op which = inst().op;
    const std::string name = spelling_.builtin(op.spelling);
    if (which == Op::Select) {
      const std::string condition = argument(0);
      return concat(name, '(', condition, ", ", arguments(1, shared_context(1)), ')');
    }
    if (is_pure(which) && !is_shift(which)) return concat(name, '(', arguments(0, shared_context()), ')');
    const bool takes_length = which == Op::Truncate || which == Op::Resize || which == Op::Reserve;
    std::vector<std::string> all;
    for (std::size_t i = 0; i < inst().operand_count; ++i) {
      const Type second = which == Op::Fill || which == Op::Push           ? function_.type(operand(0)).element()
                          : which == Op::StoreAt || takes_length           ? Type(Type::U64)
                          : which == Op::Shuffle || which == Op::Broadcast ? Type(Type::U32)
                                                                           : function_.type(operand(0));
      all.push_back(argument(i, i == 1 ? second : Type()));
    }
    return concat(name, '(', join(all), ')');
  }

  Text expression() {
    const Inst& self = inst();
    const OpInfo& op = info(self.op);
    if (self.op == Op::Take || (self.op == Op::Len && function_.is(operand(0), Op::Take))) return take(0);
    switch (op.form) {
      case Form::Infix: return infix(op);
      case Form::Prefix: return {concat(op.spelling, bracketed(take(0), op.precedence)), op.precedence};
      case Form::Builtin: return {builtin(op)};
      case Form::Lowered: return {lowered()};
      case Form::Special: break;
    }
    switch (self.op) {
      case Op::Convert: return {concat(innermost(self.type), '(', argument(0), ')')};
      case Op::Bitcast: return {concat(spelling_.builtin("bitcast"), '<', self.type, ">(", argument(0), ')')};
      case Op::Get: return take(0);
      case Op::Load: return {place()};
      case Op::Borrow: return {place() + "[..]"};
      case Op::Atomic: return {atomic()};
      case Op::Call: {
        const Function& callee = *function_.callees[self.immediate];
        return callee.is_builtin && callee.name == float_remainder ? infix(info(Op::Rem)) : Text{call()};
      }
      case Op::Range: return {range()};
      case Op::Slice:
      case Op::Pick: return {part_of_axis()};
      case Op::Extent: return {concat(spelling_.builtin(op.spelling), '(', argument(0), ", ", self.immediate, ')')};
      case Op::Transpose:
      case Op::Flat:
      case Op::Reshape: return {concat(spelling_.builtin(op.spelling), '(', arguments(0, Type::U64), ')')};
      case Op::Print: return {print_call()};
      case Op::Chosen: return choice();
      case Op::Assert:
        return {concat(spelling_.builtin("assert"), '(', argument(0), ", ",
                       string_literal(function_.texts[self.immediate]), ')')};
      case Op::Fence:
        return {
            concat(spelling_.builtin("fence"), '(', order_names[static_cast<std::size_t>(self.access().order)], ')')};
      case Op::LoadAt:
        return {concat(spelling_.builtin("load"), '<', spelling_.type(self.type), ">(", arguments(0, Type::U64), ')')};
      case Op::WarpReduce:
      case Op::WarpScan:
      case Op::GroupReduce:
      case Op::GroupScan:
        return {concat(spelling_.builtin(op.spelling), '(', argument(0), ", ",
                       combiner_name(static_cast<Op>(self.immediate)), ')')};
      case Op::View:
        return {concat(bracketed(take(0), precedence_postfix), '[', argument(1, Type::U64), "..",
                       argument(2, Type::U64), ']')};
      case Op::Make: {
        std::vector<std::string> members;
        for (std::size_t i = 0; i < self.operand_count; ++i) {
          members.push_back(argument(i, self.type.kind() == Type::Struct ? self.type.fields()[i].type : Type()));
        }
        return {spelling_.aggregate(self.type, members)};
      }
      // The rest are statements, or have no syntax of their own.
      // clang-format off
      GYRE_CASES(GYRE_INTEGER_OPS): GYRE_CASES(GYRE_FLOAT_OPS): GYRE_CASES(GYRE_OPS_UNTIL_KERNEL):
      GYRE_CASES(GYRE_NUMBER_OPS): GYRE_CASES(GYRE_COMPARISON_OPS): GYRE_CASES(GYRE_OPS_UNTIL_ADDRESSED):
      GYRE_CASES(GYRE_OPS_UNTIL_THREAD): case Op::Select: case Op::Result: case Op::Return: case Op::When:
      case Op::Conform: case Op::ReducedArray: case Op::Contribute: case Op::ArrayName: case Op::Assign:
      case Op::Otherwise: case Op::Combine: case Op::Combined: case Op::Accumulate: case Op::SharedVar:
      case Op::ArrayVar: case Op::Store: case Op::Len: case Op::StoreAt: case Op::Fill: case Op::Copy: case Op::Swap:
      case Op::Truncate: case Op::Bind: case Op::QueueVar: case Op::Push: case Op::Clear: case Op::Take:
      case Op::Resize: case Op::Reserve:
      case Op::Reduced: case Op::Span: case Op::Table: case Op::Broadcast: case Op::Param: case Op::Var: case Op::Set:
      case Op::If: case Op::Else: case Op::Loop: case Op::Block: case Op::End: case Op::Break: case Op::Continue:
      case Op::Pointer: case Op::Shared: case Op::Private: case Op::Read: case Op::Write: case Op::Update:
      case Op::Word: case Op::Barrier: case Op::GroupAny: case Op::GroupCount: case Op::WarpBarrier: case Op::Ballot:
      case Op::Shuffle: case Op::Match: case Op::Peers: case Op::PeerShuffle: case Op::Register: case Op::SetCondition: case Op::Dispatch:
        break;
        // clang-format on
    }
    return {lowered()};
  }

  void line(std::string_view text) {
    constexpr std::size_t deepest_indent = 40;
    flush();
    append(out_, std::string(2 * std::min(indent_, deepest_indent), ' '), text, '\n');
  }

  void flush() {
    for (const auto& [at, text] : std::exchange(waiting_, {})) line(concat("let ", bind(at), " = ", text.text, ';'));
  }

  void open(std::string_view head) {
    line(concat(head, " {"));
    ++indent_;
  }

  /// Prints the start of a loop as `while condition`, if that is all that the code between here and there is.
  bool open_while() {
    const bool breaks = inst().op == Op::Not && next_is(1, Op::If) && next_is(2, Op::Break) && next_is(3, Op::End) &&
                        function_.operand({at_ + 1}, 0).id == at_ && uses_[at_] == 1 &&
                        function_.operand({at_ + 2}, 0).id == regions_.parent(at_);
    if (!breaks || !waiting_.empty() || out_.size() != unconditional_until_) return false;
    out_.resize(out_.size() - std::string_view("true {\n").size());
    append(out_, argument(0), " {\n");
    at_ += 3;
    return true;
  }

  void open_if() {
    const std::string condition = argument(0);
    const std::uint32_t around = regions_.parent(at_);
    const bool is_whole_else = waiting_.empty() && out_.size() == else_until_ && around != Regions::outside &&
                               regions_.end(at_) + 1 == regions_.end(around);
    if (!is_whole_else) return open("if " + condition);
    out_.resize(out_.size() - std::string_view("{\n").size());
    append(out_, "if ", condition, " {\n");
    unbraced_.push_back(regions_.end(at_));
  }

  /// What jumps name the loop by, and how a pass has marked it. Text as it was written has neither.
  [[nodiscard]] std::string loop_label() const {
    if (function_.level == Level::Source) return "";
    return concat('@', at_, ' ', join(describe_immediate(inst()), " "),
                  inst().loop().kind > LoopHint::Spread ? " " : "");
  }

  void open_launch() {
    std::string head = concat("@launch ", ticked(function_.name_of({at_})), ' ');
    bound_[at_].text = "@";
    open(head += domain());
  }

  void open_for() {
    std::string head = concat(inst().loop().kind == LoopHint::Unroll ? "unroll " : "",
                              inst().is_spread() ? "spread " : "for ", bind(at_, "i"), " in ", range());
    if (!function_.equals(operand(2), 1)) append(head, " step ", argument(2, inst().type));
    open(concat(loop_label(), head, inst().is_spread() ? reductions() : ""));
  }

  void jump() {
    const std::uint32_t target = operand(0).id;
    std::uint32_t nearest = regions_.parent(at_);
    while (nearest != target && !is_loop(function_.code[nearest].op)) nearest = regions_.parent(nearest);
    const bool needs_label = nearest != target || !is_loop(function_.code[target].op);
    line(concat(info(inst().op).spelling, needs_label ? concat(" @", target) : "", ';'));
  }

  bool statement() {
    const Inst& self = inst();
    const std::string_view uninit = self.immediate != 0 ? " = uninit;" : ";";
    switch (self.op) {
      case Op::Var:
        line(concat("var ", bind(at_, "v"), ": ", declared_type(),
                    self.operand_count == 0 ? "" : " = " + argument(0, self.type), ';'));
        break;
      case Op::SharedVar: line(concat("shared ", bind(at_, "s"), ": ", declared_type(), uninit)); break;
      case Op::ArrayVar: line(concat("var ", bind(at_, "a"), ": ", declared_type(), uninit)); break;
      case Op::ArrayName:
        line(concat("var ", bind(at_, "a"), self.operand_count == 0 ? ": " + declared_type() : " = " + argument(0),
                    ';'));
        break;
      case Op::QueueVar: line(concat("var ", bind(at_, "q"), ": ", declared_type(), ';')); break;
      case Op::Combine: reduction(); break;
      case Op::Accumulate: line(accumulation()); break;
      case Op::ReducedArray:
        clauses_.push_back(
            concat(bind(at_, "r"), ": ", declared_type(), " by ", combiner_name(static_cast<Op>(self.immediate))));
        break;
      case Op::Contribute: line(contribution()); break;
      case Op::Reduced:
        if (self.operand_count == 0) return false;  // Inlined, it is a value like any other.
        bound_[at_] = take(0);
        break;
      case Op::Merge:
      case Op::Persist: open(lowered()); break;
      case Op::Assign:
      case Op::Set: line(concat(argument(0), " = ", argument(1, function_.type(operand(0))), ';')); break;
      case Op::Store: {
        const std::size_t last = self.operand_count - 1;
        line(concat(place(), " = ", argument(last, function_.type(operand(last))), ';'));
        break;
      }
      case Op::If: open_if(); break;
      case Op::For: open_for(); break;
      case Op::Loop:
        open(concat(loop_label(), "while true"));
        unconditional_until_ = out_.size();
        break;
      case Op::Block: open(concat('@', at_)); break;
      case Op::Map:
      case Op::Groups: open_launch(); return true;
      case Op::Else:
        flush();
        --indent_;
        open("} else");
        else_until_ = out_.size();
        break;
      case Op::End:
        flush();
        if (!unbraced_.empty() && unbraced_.back() == at_) {
          unbraced_.pop_back();
        } else {
          --indent_;
          line("}");
        }
        break;
      case Op::Break:
      case Op::Continue: jump(); break;
      case Op::Return:
        line(self.operand_count == 0 ? "return;" : "return " + argument(0, function_.returns) + ';');
        break;
      // The rest are expressions.
      // clang-format off
      GYRE_CASES(GYRE_PURE_OPS): GYRE_CASES(GYRE_OPS_UNTIL_FLAT): GYRE_CASES(GYRE_OPS_UNTIL_ADDRESSED): case Op::Call:
      case Op::Result: case Op::When: case Op::Otherwise: case Op::Chosen: case Op::Combined: case Op::Make:
      case Op::Load: case Op::Atomic: case Op::Borrow: case Op::View: case Op::Len: case Op::LoadAt: case Op::StoreAt:
      case Op::Assert: case Op::Print: case Op::Fill: case Op::Copy: case Op::Swap: case Op::Truncate: case Op::Bind:
      case Op::Resize: case Op::Reserve:
      case Op::Push: case Op::Clear: case Op::Take: case Op::Index: case Op::Tally: case Op::Total: case Op::Partial:
      case Op::Other: case Op::Check: case Op::Log: case Op::Quit: case Op::Poll: case Op::Param: case Op::Get:
      case Op::Pointer: case Op::Shared: case Op::Private: case Op::Read: case Op::Write: case Op::Update:
      case Op::Word: case Op::Fence: case Op::Barrier: case Op::GroupAny: case Op::GroupCount: case Op::WarpBarrier:
      case Op::Ballot: case Op::Shuffle: case Op::Match: case Op::Peers: case Op::PeerShuffle: case Op::Register:
      case Op::SetCondition: case Op::Dispatch: GYRE_CASES(GYRE_SHAPE_OPS):
        return false;
        // clang-format on
    }
    if (opens_region(self.op) && bound_[at_].text.empty()) bound_[at_].text = "@";
    return true;
  }

  /// The parts of a choice wait in `bound_` for its Chosen. What was waiting before it is set aside meanwhile.
  bool choice_part() {
    if (inst().op == Op::When) {
      bound_[at_] = take(0);
      set_aside_.push_back(std::exchange(waiting_, {}));
    } else if (inst().op == Op::Otherwise) {
      bound_[at_] = take(1);
    } else if (inst().op == Op::Chosen) {
      waiting_ = std::move(set_aside_.back());
      set_aside_.pop_back();
    }
    return inst().op == Op::When || inst().op == Op::Otherwise;
  }

  [[nodiscard]] bool is_called_for_effect() const {
    return inst().op == Op::Call || inst().op == Op::Atomic || inst().op == Op::Update;
  }

  void instruction() {
    depth_ = 0;
    take_operands();
    if (choice_part() || open_while() || statement()) return;
    Text text = expression();
    text.depth = depth_;
    if (inst().op == Op::Call && next_is(1, Op::Result)) {
      std::vector<std::string> names;
      while (next_is(1, Op::Result)) names.push_back(bind(++at_));
      line(concat("let (", join(names), ") = ", text.text, ';'));
    } else if (has_no_room_for_let() && uses_[at_] != 1) {
      bound_[at_] = std::move(text);
    } else if (inst().type == Type::Void || (uses_[at_] == 0 && is_called_for_effect())) {
      line(text.text + ';');
    } else if (has_no_room_for_let() || (uses_[at_] == 1 && inst().name == 0 && depth_ < deepest_expression)) {
      waiting_.emplace_back(at_, std::move(text));

    } else {
      flush();
      line(concat("let ", bind(at_), " = ", text.text, ';'));
    }
  }

  using Waiting = std::vector<std::pair<std::uint32_t, Text>>;

  const Function& function_;
  Spelling& spelling_;
  const FunctionNames& callees_;
  Regions regions_;
  std::vector<std::uint32_t> uses_, unbraced_;
  std::vector<Text> bound_, taken_;
  std::vector<std::string> clauses_;
  Waiting waiting_;
  std::vector<Waiting> set_aside_;
  Names locals_;
  std::string out_;
  std::uint32_t at_ = 0, body_end_ = function_.size();
  std::size_t indent_ = 1, unconditional_until_ = 0, else_until_ = 0;
  int depth_ = 0;
  bool in_header_ = false;
};

std::string print_all(const std::vector<const Function*>& roots) {
  Spelling spelling;
  FunctionNames names;
  for (const Function* root : roots) names.emplace(root, spelling.globals.claim(root->name));
  std::vector<std::string> texts;
  std::unordered_map<const Function*, bool> is_printed;
  std::vector<const Function*> stack(roots.rbegin(), roots.rend());
  while (!stack.empty()) {
    const Function* function = stack.back();
    const auto [entry, first_visit] = is_printed.try_emplace(function, false);
    if (first_visit) {
      for (std::size_t i = function->callees.size(); i-- > 0;) {
        if (!function->callees[i]->is_builtin) stack.push_back(function->callees[i].get());
      }
      continue;
    }
    stack.pop_back();
    if (std::exchange(entry->second, true)) continue;
    if (!names.contains(function)) {
      names[function] = spelling.globals.claim(function->name + (is_builtin(function->name) ? "_" : ""));
    }
    texts.push_back(Printer(*function, spelling, names).run(names[function]));
  }
  return spelling.declarations() + join(texts, "\n");
}

}  // namespace

std::string print(std::span<const FunctionPtr> functions) {
  std::vector<const Function*> roots;
  for (const FunctionPtr& function : functions) roots.push_back(function.get());
  return print_all(roots);
}

std::string print(const Function& function) { return print_all({&function}); }

}  // namespace gyre::ir
