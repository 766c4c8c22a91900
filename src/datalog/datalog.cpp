#include <algorithm>
#include <atomic>
#include <numeric>

#include "datalog/compiled.hpp"

namespace gyre {
namespace datalog {

constexpr std::string_view generated_name = "<generated from Datalog>";

Compiled::Compiled(std::string_view text, const DatalogOptions& options) : program{Source(options.name, text)} {
  parse(program);
  check(program);
  declared = program.relations.size();
  plan = datalog::plan(program);
  generated = generate(program, plan, options.counts_tuples);
  try {
    entry = compile(generated.code.text, {.name = std::string(generated_name), .may_use_files = false})["fixpoint"];
  } catch (const Error& error) {
    if (error.kind == ErrorKind::Limit) throw translated(error, {});
    throw Error(ErrorKind::Internal, "the program made from this Datalog is not valid: " + error.report(),
                "report this as a bug");
  }
}

std::uint32_t Compiled::find(std::string_view name, Use use) const {
  const auto fits = [&](const Relation& relation) {
    return use == Use::Any || (use == Use::Input    ? !relation.inputs.empty()
                               : use == Use::Output ? !relation.outputs.empty()
                                                    : relation.is_needed);
  };
  const auto found = program.numbers.find(name);
  if (found != program.numbers.end() && fits(program.relations[found->second])) return found->second;
  if (found != program.numbers.end()) {
    const std::string directive = use == Use::Input ? ".input" : use == Use::Output ? ".output" : ".printsize";
    throw Error(ErrorKind::Argument, shown(name) + " has no " + shown(directive),
                "add " + shown(directive + ' ' + std::string(name)) + " to the program");
  }
  std::vector<std::string> choices;
  for (const Relation& relation : std::span(program.relations).first(declared)) {
    if (fits(relation) && choices.size() < 12) choices.push_back(shown(relation.name));
  }
  throw Error(ErrorKind::Argument, "the program has no relation " + shown(name),
              choices.empty() ? "declare it" : "name one such as " + joined(choices));
}

Error Compiled::translated(const Error& error, std::span<const std::uint64_t> sizes) const {
  const bool has_line = error.location && error.location->file == generated_name &&
                        error.location->line - 1 < generated.code.origins.size();
  const Origin origin = has_line ? generated.code.origins[error.location->line - 1] : Origin();
  std::optional<SourceLocation> place;
  if (origin.rule) place = program.source.locate(program.rules[*origin.rule].head.at);
  if (error.kind == ErrorKind::Fault && error.problem.find("division by zero") != std::string::npos)
    return {error.kind, "this rule divides by zero", "rule that out with a literal such as `y != 0`", place};
  const bool is_too_large_to_index = error.problem.find("too many tuples for an index") != std::string::npos;
  if (error.kind == ErrorKind::Limit)
    return {error.kind, "the Gyre program for this would be too large: " + error.problem,
            "use fewer relations and rules; run earlier strata as a program of their own", place};
  if (error.kind == ErrorKind::Timeout) {
    const auto largest = std::ranges::max_element(sizes.first(declared));
    const std::string reached = declared == 0 ? ""
                                              : "; its largest relation, " +
                                                    shown(program.relations[largest - sizes.begin()].name) + ", had " +
                                                    several(*largest, "tuple");
    return {error.kind, "the run passed its time-out" + reached,
            "allow more time, or check that the rules cannot go on for ever"};
  }
  if (!origin.relation || sizes.empty() || (error.kind != ErrorKind::OutOfMemory && !is_too_large_to_index))
    return {error.kind, error.problem, error.remedy, place};
  // A relation that the plan added is best known by the rule that it is a part of.
  const auto rule =
      std::ranges::find(program.rules, *origin.relation, [](const Rule& one) { return one.head.relation; });
  if (rule != program.rules.end()) place = program.source.locate(rule->head.at);
  const std::size_t cause = error.problem.find("out of ");
  return {ErrorKind::OutOfMemory,
          shown(program.relations[*origin.relation].name) +
              (*origin.relation < declared ? "" : ", a join within this rule,") + " could not grow past " +
              several(sizes[*origin.relation], "tuple") + ": " +
              error.problem.substr(cause == std::string::npos ? 0 : cause),
          "check that its rules cannot go on for ever, or run with fewer facts or more memory", place};
}

namespace {

std::vector<std::uint32_t> ranks_of(const Symbols& symbols) {
  std::vector<std::uint32_t> order(symbols.size());
  std::iota(order.begin(), order.end(), 0);
  symbols.sort(order);
  std::vector<std::uint32_t> ranks(order.size());
  for (std::uint32_t rank = 0; rank < order.size(); ++rank) ranks[order[rank]] = rank;
  return ranks;
}

Argument rows_of(const Device& device, const Relation& relation, const std::vector<std::uint32_t>& cells,
                 const std::vector<RawBuffer>& resident) {
  const Element row = Element::of(Type::array(Type::U32, static_cast<std::uint32_t>(width_of(relation))));
  if (resident.empty())
    return HostSpan{const_cast<std::uint32_t*>(cells.data()), cells.size() / width_of(relation), row};
  if (resident.size() == 1 && cells.empty()) return resident[0].reinterpret(row);
  std::uint64_t count = cells.size();
  for (const RawBuffer& part : resident) count += part.size();
  const Buffer<std::uint32_t> whole = device.allocate<std::uint32_t>(count);
  whole.upload(cells);
  for (const RawBuffer& part : resident) whole.view(count -= part.size(), part.size()).copy_from(part);
  return whole.reinterpret(row);
}

/// The device may be writing it.
std::vector<std::uint64_t> copy_of(std::span<std::uint64_t> board) {
  std::vector<std::uint64_t> copy(board.size());
  std::ranges::transform(board, copy.begin(),
                         [](std::uint64_t& cell) { return std::atomic_ref(cell).load(std::memory_order_relaxed); });
  return copy;
}

}  // namespace
}  // namespace datalog

Datalog::Datalog(std::string_view text, const DatalogOptions& options)
    : compiled_(std::make_shared<datalog::Compiled>(text, options)) {}

std::span<const Relation> Datalog::relations() const {
  return std::span(compiled_->program.relations).first(compiled_->declared);
}
const Relation& Datalog::relation(std::string_view name) const {
  return relations()[compiled_->find(name, datalog::Compiled::Use::Any)];
}
std::string Datalog::explain() const { return datalog::explained(compiled_->program, compiled_->plan); }
const std::string& Datalog::text() const { return compiled_->generated.code.text; }

Fixpoint Datalog::run(const Device& device, const Facts& facts, const DatalogRunOptions& options) const {
  using namespace datalog;
  if (facts.compiled_ != compiled_)
    throw Error(ErrorKind::Argument, "these facts are for another program", "make them from this one");
  const Program& program = compiled_->program;
  const auto board = std::make_shared<Pinned<std::uint64_t>>(
      device.allocate_pinned<std::uint64_t>(board::sizes + program.relations.size() + program.rules.size()));
  std::ranges::fill(*board, 0);
  Arguments arguments{device.wrap(board->data(), board->size(), board)};
  if (compiled_->generated.takes_ranks) arguments.emplace_back(ranks_of(*facts.symbols_));
  for (const std::uint32_t given : compiled_->generated.given)
    arguments.push_back(
        rows_of(device, program.relations[given], facts.given_[given].cells, facts.given_[given].resident));

  Fixpoint found;
  try {
    const Prepared prepared = device.prepare_lazily(compiled_->entry);
    if (options.progress) {
      const Run run = prepared.submit_list(arguments, {.timeout = options.timeout});
      while (!run.wait_for(std::chrono::milliseconds(20))) {
        const std::vector<std::uint64_t> now = copy_of(*board);
        const auto sizes = std::span(now).subspan(board::sizes, compiled_->declared);
        options.progress({now[board::stratum], compiled_->plan.strata.size(), now[board::round],
                          std::reduce(sizes.begin(), sizes.end())});
      }
      found.results_ = run.wait();
    } else {
      found.results_ = prepared.run_list(arguments, {.timeout = options.timeout});
    }
  } catch (const Error& error) {
    const std::vector<std::uint64_t> last = copy_of(*board);
    throw compiled_->translated(error, std::span(last).subspan(board::sizes, program.relations.size()));
  }
  found.compiled_ = compiled_;
  found.symbols_ = facts.symbols_;
  found.board_ = copy_of(*board);
  return found;
}

}  // namespace gyre
