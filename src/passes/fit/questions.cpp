#include "passes/fit/questions.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "passes/common/prologue.hpp"
#include "passes/fit/polynomials.hpp"
#include "passes/optimise/optimise.hpp"

namespace gyre::passes {

using namespace ir;
using Node = IntervalProgram::Node;

namespace {

/// Compiling a larger entry twice would take too long.
constexpr std::uint32_t most_operations = 50'000;
/// What a loop is taken to do when only its data can tell.
constexpr std::uint64_t unknown_rounds = 16;

constexpr Interval small{-most_small, most_small}, natural{0, most_small};

double most_of(Interval rounds) { return static_cast<double>(std::max<std::int64_t>(rounds.high, 0)); }

bool is_tracked(Type type) { return type.is_integer() || type == Type::Bool; }

/// These cost more in 64 bits even if only the low half of their result is used.
bool gains_from_narrowing(const Function& code, std::uint32_t at) {
  const Op op = code.ops[at];
  const std::span<const Value> in = code.operands(at);
  const Type type = code.type(in.back());
  const bool divides = op == Op::Div || op == Op::Rem;
  if (!type.is_integer() || type.size() < 4) return false;
  if (type.size() == 4) return divides && !in[1].is_constant();
  return divides || op == Op::Lt || op == Op::Eq || op == Op::Min || op == Op::Max || op == Op::Shr ||
         (op == Op::Convert && code.code[at].type.is_float());
}

/// The Spans that only take atomics of one kind, whose order and results are of no interest.
std::set<std::uint32_t> find_collecting_spans(const Function& code) {
  const std::vector<std::uint32_t> uses = count_uses(code);
  std::map<std::uint32_t, std::uint32_t> first_access;
  std::set<std::uint32_t> collecting;
  for (std::uint32_t at = 0; at < code.size(); ++at) {
    if (!is_access(code.ops[at]) || !code.is(code.operands(at)[0], Op::Pointer)) continue;
    const std::uint32_t span = code.operand(code.operands(at)[0], 0).id;
    const auto [first, is_first] = first_access.try_emplace(span, at);
    const Inst& inst = code.code[at];
    const Inst& model = code.code[first->second];
    if (is_first) collecting.insert(span);
    if (inst.op != Op::Update || uses[at] != 0 || inst.access().atomic > AtomicOp::Xor ||
        inst.access().order != Order::Relaxed || inst.type != model.type ||
        inst.access().atomic != model.access().atomic)
      collecting.erase(span);
  }
  return collecting;
}

/// Marks the group kernels whose warps vote, and their Spans. Such a kernel was tuned for the machine by its author,
/// and fitting it only disturbs that.
std::vector<bool> find_tuned(const Function& code, const Regions& regions) {
  std::vector<bool> is_tuned(code.size());
  for (std::uint32_t at = 0; at < code.size(); ++at) {
    if (code.ops[at] != Op::Groups) continue;
    const std::span<const Op> body = std::span(code.ops).subspan(at, regions.end(at) - at);
    if (std::ranges::count(body, Op::Ballot) == 0) continue;
    std::fill_n(is_tuned.begin() + at, body.size(), true);
    for (const Value span : code.spans(at)) is_tuned[span.id] = true;
  }
  return is_tuned;
}

}  // namespace

/// One walk in program order, which gives each integer a node. A condition gives those that it compares new nodes, for
/// as long as it holds.
class Asker {
 public:
  Asker(Questions& made, const LoweredEntry& lowered)
      : made_(made),
        code_(made.code_),
        program_(made.program_),
        lowered_(lowered),
        regions_(code_),
        device_(device_dependence(code_, regions_)),
        polynomials_(code_),
        units_(find_units(code_)),
        collecting_(find_collecting_spans(code_)),
        is_tuned_(find_tuned(code_, regions_)),
        nodes_(code_.size()),
        last_set_(code_.size()) {}

  void run() {
    made_.repetitions_.push_back({0, number(1)});
    for (std::uint32_t at = 0; at < code_.size(); ++at) {
      if (code_.ops[at] == Op::Set) last_set_[code_.operands(at)[0].id] = at;
    }
    for (at_ = 0; at_ < code_.size(); ++at_) instruction();
    ask_about_strides();
    ask_about_alignment();
  }

 private:
  struct Scope {
    std::uint32_t opener = Regions::outside;
    std::size_t refinements = 0, repetition = 0;
    bool has_jumped = false, then_jumped = false, is_else = false;
  };

  Node number(std::uint64_t bits) { return program_.constant(Type::U64, bits); }
  Node node(Value value) {
    return value.is_constant() ? program_.constant(code_.type(value), code_.constant(value).bits) : nodes_[value.id];
  }
  std::vector<Node> operands() {
    std::vector<Node> all;
    for (const Value value : code_.operands(at_)) all.push_back(node(value));
    return all;
  }
  [[nodiscard]] bool is_in_kernel() const { return at_ < kernel_end_; }

  /// A queue's capacity may grow within a run, so nothing is assumed of it.
  [[nodiscard]] bool is_capacity(std::uint32_t parameter) const {
    return parameter - lowered_.parameters.first_capacity < lowered_.queues;
  }

  void ask(std::uint32_t at, Fact fact, std::int64_t number, Node about, Interval wanted) {
    if (!program_.is_open(about) && !is_tuned_[at] && code_.size() <= most_operations)
      made_.questions_.push_back({at, fact, number, about, wanted});
  }
  void ask_at_least(Fact fact, std::int64_t number, Node about) { ask(at_, fact, number, about, {number, INT64_MAX}); }

  void ask_about_operands() {
    const std::vector<Node> in = operands();
    Node all = in[0];
    for (const Node more : std::span(in).subspan(1)) all = program_.hull(all, more);
    ask(at_, Fact::Small, 0, all, small);
    ask(at_, Fact::Natural, 0, all, natural);
  }

  void instruction() {
    const Inst& inst = code_.code[at_];
    const std::span<const Value> in = code_.operands(at_);
    Questions::Repetition& around = made_.repetitions_[scopes_.back().repetition];
    if (is_in_kernel() || device_.varies({at_})) ++around.operations;
    if (is_in_kernel() && !is_tuned_[at_]) ++around.fitting_operations;
    if (is_tracked(inst.type)) nodes_[at_] = value();
    if (is_pure(inst.op) && is_in_kernel() && gains_from_narrowing(code_, at_)) ask_about_operands();
    if (is_comparison(inst.op) && is_tracked(code_.type(in[0]))) {
      for (const std::int64_t truth : {0, 1}) ask(at_, Fact::Equals, truth, nodes_[at_], {truth, truth});
    }
    if (inst.op == Op::Set && is_tracked(code_.type(in[0])))
      nodes_[in[0].id] = program_.hull(nodes_[in[0].id], node(in[1]));
    if (inst.op == Op::Span) ask_about_span();
    if (is_jump(inst.op)) scopes_.back().has_jumped = true;
    if (opens_region(inst.op)) open_region();
    if (inst.op == Op::Else || inst.op == Op::End) close_region();
  }

  Node value() {
    const Inst& inst = code_.code[at_];
    const std::span<const Value> in = code_.operands(at_);
    const auto are_tracked = std::ranges::all_of(in, [&](Value value) { return is_tracked(code_.type(value)); });
    if (is_pure(inst.op) && are_tracked) {
      const Node made = program_.apply(inst.op, inst.type, operands());
      return inst.op == Op::Add ? regrouped(made) : made;
    }
    if (inst.op == Op::Param && !is_capacity(at_)) return program_.argument(inst.type, at_);
    if (inst.op == Op::Var || (inst.op == Op::Get && has_seen_all_sets(in[0]))) return node(in[0]);
    if (inst.op == Op::For) {
      const std::vector<Node> range = operands();
      return program_.counter(range[0], range[1], range[2]);
    }
    if (inst.op != Op::Index) return program_.unknown(inst.type);
    const bool is_lane = code_.is(in[0], Op::Groups) && inst.immediate == 1;
    const Node extent =
        is_lane ? program_.constant(inst.type, code_[in[0]].immediate) : node(code_.operand(in[0], inst.immediate));
    const Node zero = program_.constant(inst.type, 0);
    return program_.counter(zero, extent, number(1));
  }

  /// `y * w + x + 1` adds the 1 last, and so would not gain from a condition on `x + 1`.
  Node regrouped(Node sum) {
    constexpr std::size_t most_conditions = 16;
    const std::span<const Value> in = code_.operands(at_);
    for (const auto& [tested, earlier] : std::span(refinements_).last(std::min(refinements_.size(), most_conditions))) {
      if (code_.ops[tested] != Op::Add) continue;
      for (const std::size_t side : {0, 1, 2, 3}) {
        const Value inner = in[side / 2];
        if (!code_.is(inner, Op::Add)) continue;
        const std::array pair{code_.operand(inner, side % 2), in[1 - side / 2]};
        if (!std::ranges::is_permutation(pair, code_.operands(tested))) continue;
        const Node rest = node(code_.operand(inner, 1 - side % 2));
        sum = program_.given(sum, Op::Eq, program_.apply(Op::Add, code_.code[at_].type, {rest, nodes_[tested]}));
      }
    }
    return sum;
  }

  /// A cell's node covers all that it has been given so far. That is all that it can hold, unless a loop comes back
  /// here from a later Set, or a Merge gives it another lane's.
  [[nodiscard]] bool has_seen_all_sets(Value cell) const {
    if (!code_.is(cell, Op::Var)) return false;
    return last_set_[cell.id] < at_ ||
           std::ranges::none_of(
               scopes_,
               [&](const Scope& scope) {
                 return scope.opener != Regions::outside && scope.opener > cell.id && is_loop(code_.ops[scope.opener]);
               });
  }

  // Conditions.

  void refine(Value value, Op comparison, Node other) {
    if (value.is_constant()) return;
    refinements_.emplace_back(value.id, nodes_[value.id]);
    nodes_[value.id] = program_.given(nodes_[value.id], comparison, other);
    if (!code_.is(value, Op::Convert)) return;
    const Value inner = code_.operand(value, 0);
    if (code_.type(inner).is_integer() &&
        (code_.type(value).size() == 8 || widens(code_.type(inner), code_.type(value))))
      refine(inner, Op::Eq, nodes_[value.id]);
  }

  void assume(Value condition, bool holds, int depth = 0) {
    constexpr int deepest = 8;
    if (condition.is_constant() || depth > deepest) return;
    const Op op = code_[condition].op;
    const std::span<const Value> in = code_.operands(condition.id);
    if (op == Op::Not || op == (holds ? Op::And : Op::Or)) {
      for (const Value part : in) assume(part, holds != (op == Op::Not), depth + 1);
    } else if ((op == Op::Lt || op == Op::Eq) && code_.type(in[0]).is_integer()) {
      const Op equality = holds ? Op::Eq : Op::Ne;
      refine(in[0], op == Op::Eq ? equality : holds ? Op::Lt : Op::Ge, node(in[1]));
      refine(in[1], op == Op::Eq ? equality : holds ? Op::Gt : Op::Le, node(in[0]));
    }
  }

  // Regions.

  void open_region() {
    const Op op = code_.ops[at_];
    std::size_t repetition = scopes_.back().repetition;
    if (is_domain(op) || (is_loop(op) && !code_.code[at_].pauses())) {
      const Node rounds = is_domain(op)   ? ask_about_domain()
                          : op == Op::For ? ask_about_loop()
                                          : program_.unknown(Type::U64);
      const bool is_open = program_.is_open(rounds);
      made_.repetitions_.push_back({repetition, is_open ? number(unknown_rounds) : rounds, is_open,
                                    is_domain(op) || code_.code[at_].is_spread(),
                                    op == Op::For && is_in_kernel() && device_.any_varies(code_.operands(at_))});
      repetition = made_.repetitions_.size() - 1;
    }
    scopes_.push_back({at_, refinements_.size(), repetition});
    if (op == Op::If) assume(code_.operands(at_)[0], true);
  }

  void close_region() {
    const Scope closed = scopes_.back();
    scopes_.pop_back();
    for (; refinements_.size() > closed.refinements; refinements_.pop_back())
      nodes_[refinements_.back().first] = refinements_.back().second;
    if (code_.ops[closed.opener] != Op::If) return;
    const Value condition = code_.operands(closed.opener)[0];
    if (code_.ops[at_] == Op::Else) {
      scopes_.push_back({closed.opener, closed.refinements, closed.repetition, false, closed.has_jumped, true});
      assume(condition, false);
    } else if (closed.has_jumped || closed.then_jumped) {
      assume(condition, closed.is_else && !closed.then_jumped);
    }
  }

  /// Gives its iterations.
  Node ask_about_domain() {
    kernel_end_ = regions_.end(at_);
    const std::span<const Value> extents = code_.extents(at_);
    Node total = number(std::max<std::uint64_t>(code_.code[at_].immediate, 1));
    for (const Value extent : extents) total = program_.apply(Op::Mul, Type::U64, {total, node(extent)});
    if (code_.ops[at_] != Op::Map || device_.any_varies(extents)) return total;
    for (const std::int64_t count :
         {iterations_for_blocks, iterations_for_tables, iterations_for_rows, iterations_for_grid})
      ask_at_least(Fact::ManyRounds, count, total);
    ask(at_, Fact::Natural, 0, total, natural);
    if (extents.size() > 1)
      ask_at_least(Fact::WideAndHigh, side_for_rows,
                   program_.hull(node(extents.back()), node(extents[extents.size() - 2])));
    return total;
  }

  /// Gives its rounds.
  Node ask_about_loop() {
    const std::vector<Node> range = operands();
    Node rounds = program_.rounds(range[0], range[1], range[2]);
    if (!is_in_kernel() || code_.code[at_].type.size() < 4) return rounds;
    ask_about_operands();
    const bool is_spread = code_.code[at_].is_spread();
    const std::optional<Node> length = fixed_length();
    if (length) rounds = program_.rounds(number(0), *length, range[2]);
    if (!is_spread) {
      ask_at_least(Fact::ManyRounds, rounds_to_unroll, rounds);
      ask_about_short_range();
    }
    for (const std::int64_t least : {range_for_warp, range_for_block}) {
      if (is_spread && length) ask_at_least(Fact::LongRange, least, *length);
    }
    const std::int64_t few = is_spread ? few_rounds_of_spread : few_rounds_of_loop;
    ask(at_, Fact::FewRounds, few, rounds, {0, few});
    return rounds;
  }

  /// A small loop over a short axis, such as a point's coordinates, can be written out if its length is known.
  void ask_about_short_range() {
    constexpr std::uint32_t most_instructions = 64;
    const std::span<const Value> in = code_.operands(at_);
    const std::span<const Op> body = std::span(code_.ops).subspan(at_ + 1, regions_.end(at_) - at_);
    const std::optional<std::uint32_t> end = parameter_behind(code_, in[1]);
    if (!end || is_capacity(*end) || is_tuned_[at_] || !in[0].is_constant() || !in[2].is_constant() ||
        body.size() > most_instructions || std::ranges::any_of(body, is_loop) || !ends_of_loops_.insert(*end).second)
      return;
    for (std::int64_t length = 1; length <= rounds_to_write_out; ++length)
      ask(*end, Fact::Equals, length, program_.argument(code_.code[*end].type, *end), {length, length});
  }

  /// The length of a loop's range, if all iterations have the same. It only guides choices, so a length that is wrong
  /// by a wrap does no harm.
  std::optional<Node> fixed_length() {
    const Polynomial end = polynomials_.of(code_.operands(at_)[1]);
    Node sum = number(0);
    for (const auto& [factors, times] : difference(end, polynomials_.of(code_.operands(at_)[0]))) {
      Node term = number(static_cast<std::uint64_t>(times));
      for (const Value factor : factors) {
        if (!is_same_in_all_iterations(factor)) return std::nullopt;
        const Node widened = program_.apply(Op::Convert, Type::U64, {node(factor)});
        term = program_.apply(Op::Mul, Type::U64, {term, widened});
      }
      sum = program_.apply(Op::Add, Type::U64, {sum, term});
    }
    return sum;
  }

  [[nodiscard]] bool is_same_in_all_iterations(Value value, int depth = 0) const {
    constexpr int deepest = 4;
    if (!device_.varies(value)) return true;
    return is_pure(code_[value].op) && depth < deepest &&
           std::ranges::all_of(
               code_.operands(value.id), [&](Value part) { return is_same_in_all_iterations(part, depth + 1); });
  }

  // Memory.

  void ask_about_span() {
    if (!units_.contains(at_)) return;
    const Node length = node(code_.operands(at_)[1]);
    const Node bytes = program_.apply(Op::Mul, Type::U64, {length, number(code_.code[at_].footprint().element_bytes)});
    ask(at_, Fact::ShortSpan, 0, bytes, {0, most_small * units_.at(at_)});
    if (!collecting_.contains(at_)) return;
    for (const std::int64_t size : table_sizes) ask(at_, Fact::FitsIn, size, bytes, {0, size});
  }

  /// Neighbours, and the channels of a pixel or the parts of a small vector apart.
  void ask_about_strides() {
    for (const auto& [parameter, dense] : lowered_.strides) {
      for (std::int64_t elements = 1; elements <= 4; ++elements) {
        const std::int64_t stride = elements * static_cast<std::int64_t>(dense);
        ask(parameter, Fact::Equals, stride, program_.argument(Type::U64, parameter), {stride, stride});
      }
    }
  }

  /// Only of the parameters that could let an access be wider, since each answer may call for code of its own.
  void ask_about_alignment() {
    const LowZeros at_best(code_, [&](std::uint32_t at) {
      if (code_.ops[at] != Op::Index) return LowZeros::most;
      const Value domain = code_.operands(at)[0];
      const bool is_outer = code_.is(domain, Op::Map) && code_.code[at].immediate + 1 < code_.extents(domain.id).size();
      return is_outer ? LowZeros::most : 0;
    });
    std::vector<bool> matters(code_.size());
    for (std::uint32_t at = code_.size(); at-- > 0;) {
      const Inst& inst = code_.code[at];
      std::span<const Value> in = code_.operands(at);
      if ((inst.op == Op::Read || inst.op == Op::Write) && code_.is(in[0], Op::Pointer)) {
        matters[at] = 1U << at_best.of(in[1]) > inst.access().alignment;
        in = in.first(2);
      }
      if (!matters[at] || inst.op == Op::Index || inst.op == Op::Allocate || inst.op == Op::Get ||
          is_comparison(inst.op))
        continue;
      for (const Value operand : inst.op == Op::Span ? in.first(1) : in) {
        if (!operand.is_constant() && !is_access(code_[operand].op)) matters[operand.id] = true;
      }
      if (inst.op != Op::Param || !inst.type.is_integer() || is_capacity(at)) continue;
      for (const std::int64_t multiple : {4, 8, 16}) {
        const Node mask = program_.constant(inst.type, static_cast<std::uint64_t>(multiple - 1));
        ask(at, Fact::MultipleOf, multiple,
            program_.apply(Op::And, inst.type, {program_.argument(inst.type, at), mask}), {0, 0});
      }
    }
  }

  Questions& made_;
  const Function& code_;
  IntervalProgram& program_;
  const LoweredEntry& lowered_;
  const Regions regions_;
  const Dependence device_;
  Polynomials polynomials_;
  const std::map<std::uint32_t, std::uint32_t> units_;
  const std::set<std::uint32_t> collecting_;
  const std::vector<bool> is_tuned_;
  std::set<std::uint32_t> ends_of_loops_;  ///< The parameters that have been asked about as such.
  std::vector<Node> nodes_;
  std::vector<std::uint32_t> last_set_;                      ///< Of each cell.
  std::vector<std::pair<std::uint32_t, Node>> refinements_;  ///< The nodes to go back to.
  std::vector<Scope> scopes_{1};
  std::uint32_t at_ = 0, kernel_end_ = 0;
};

Questions::Questions(const LoweredEntry& lowered) {
  code_ = simplify(lowered.body);
  Asker(*this, lowered).run();
  std::vector<Node> wanted;
  for (const Repetition& repetition : repetitions_) wanted.push_back(repetition.rounds);
  for_work_ = program_.needed_for(wanted);
  wanted.clear();
  for (const Question& question : questions_) wanted.push_back(question.node);
  for_answers_ = program_.needed_for(wanted);
}

double Questions::work(std::span<const std::uint64_t> words) const {
  thread_local std::vector<Interval> intervals;
  thread_local std::vector<double> times;
  program_.run(for_work_, words, intervals);
  times.assign(repetitions_.size(), 1);
  double total = 0;
  for (std::size_t i = 0; i < repetitions_.size(); ++i) {
    const Repetition& own = repetitions_[i];
    times[i] = times[own.within] * most_of(intervals[own.rounds]);
    total += times[i] * own.fitting_operations;
  }
  return total;
}

Effort Questions::effort(std::span<const std::uint64_t> words, bool is_hopeful) const {
  // A launch's threads must find their share and meet at its end.
  constexpr double operations_of_launch = 100;
  std::vector<Interval> intervals;
  program_.run(for_work_, words, intervals);
  struct Times {
    double in_all = 1, in_a_row = 1;
  };
  std::vector<Times> times(repetitions_.size());
  Effort effort;
  for (std::size_t i = 0; i < repetitions_.size(); ++i) {
    const Repetition& own = repetitions_[i];
    const bool is_open = own.is_open || (is_hopeful && own.has_varying_range);
    const double rounds = is_open ? 1 : most_of(intervals[own.rounds]);
    times[i] = {times[own.within].in_all * rounds, times[own.within].in_a_row * (own.is_parallel ? 1 : rounds)};
    effort.operations += times[i].in_all * own.operations;
    effort.longest_path += times[i].in_a_row * (own.operations + (own.is_parallel ? operations_of_launch : 0));
    if (own.is_parallel) effort.widest = std::max(effort.widest, is_open ? INFINITY : rounds);
    effort.is_open = effort.is_open || is_open;
  }
  return effort;
}

Answers Questions::answer(std::span<const std::uint64_t> words) const {
  thread_local std::vector<Interval> intervals;
  program_.run(for_answers_, words, intervals);
  Answers answers(questions_.size());
  for (std::size_t i = 0; i < answers.size(); ++i)
    answers[i] = intervals[questions_[i].node].lies_within(questions_[i].wanted);
  return answers;
}

Facts::Facts(const Questions& questions, const Answers& answers) {
  for (std::size_t i = 0; i < answers.size(); ++i) {
    const Question& question = questions.all()[i];
    if (answers[i]) numbers_[{question.at, question.fact}].push_back(question.number);
  }
}

bool Facts::hold(std::uint32_t at, Fact fact, std::int64_t number) const {
  const auto found = numbers_.find({at, fact});
  return found != numbers_.end() && std::ranges::count(found->second, number) != 0;
}

std::optional<std::int64_t> Facts::least(std::uint32_t at, Fact fact) const {
  const auto found = numbers_.find({at, fact});
  return found == numbers_.end() ? std::nullopt : std::optional(found->second.front());
}

unsigned Facts::low_zeros(std::uint32_t parameter) const {
  const auto found = numbers_.find({parameter, Fact::MultipleOf});
  return found == numbers_.end()
             ? 0
             : static_cast<unsigned>(std::countr_zero(static_cast<std::uint64_t>(found->second.back())));
}

std::optional<std::uint32_t> parameter_behind(const Function& flat, Value value) {
  while (flat.is(value, Op::Convert) && flat.type(value).is_integer()) value = flat.operand(value, 0);
  return flat.is(value, Op::Param) && flat.type(value).is_integer() ? std::optional(value.id) : std::nullopt;
}

std::map<std::uint32_t, std::uint32_t> find_units(const Function& flat) {
  std::map<std::uint32_t, std::uint32_t> units;
  for (std::uint32_t at = 0; at < flat.size(); ++at) {
    if (!is_access(flat.ops[at])) continue;
    const Value root = flat.operands(at)[0];
    const std::uint32_t alignment = flat.code[at].access().alignment;
    const Value memory = flat.is(root, Op::Pointer) ? flat.operand(root, 0) : root;
    std::uint32_t& unit = units.try_emplace(memory.id, alignment).first->second;
    unit = std::min(unit, alignment);
  }
  return units;
}

}  // namespace gyre::passes
