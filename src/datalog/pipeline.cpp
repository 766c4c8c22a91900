#include "datalog/pipeline.hpp"

#include <algorithm>

#include "datalog/kernels.hpp"

namespace gyre::datalog {
namespace {

/// What all that a rule's head may hold is below, besides what its atoms hold. Nothing if it computes values.
std::optional<std::uint64_t> span_of_constants(const Rule& rule) {
  std::set<std::uint32_t> copied;
  for (const Literal& literal : rule.body) {
    if (literal.kind == Literal::Atom)
      for_each_variable(literal, [&](std::uint32_t variable) { copied.insert(variable); });
  }
  std::uint64_t span = 1;
  for (const Term& term : rule.head.terms) {
    if (term.kind == Term::Constant) {
      span = std::max(span, std::uint64_t{term.value} + 1);
    } else if (term.kind != Term::Variable || !copied.contains(term.value)) {
      return std::nullopt;
    }
  }
  return span;
}

class PipelineWriter {
 public:
  PipelineWriter(const Program& program, const Plan& plan, bool counts_tuples)
      : program_(program),
        plan_(plan),
        counts_tuples_(counts_tuples),
        spans_(program.relations.size()),
        rooms_(program.relations.size()) {
    for (const Relation& relation : program.relations) {
      const auto named = [&](const char* ending) { return names_.namer(relation.name + ending); };
      names_.relations.push_back({named(""), named("_set"), named("_rows"), named("_tally")});
    }
    body_.depth = 1;
  }

  Generated run() && {
    made_.code.line("// Made from Datalog. A cell of a row is the bits of a number, or the number of a symbol.");
    made_.code.line("use std.relation;");
    for (std::size_t i = 0; i < plan_.strata.size(); ++i) stratum(i);
    std::vector<std::string> results;
    body_.line("");
    for (std::uint32_t i = 0; i < program_.relations.size(); ++i) {
      if (program_.relations[i].outputs.empty()) continue;
      const RelationNames& own = names_.relations[i];
      const std::string& name = made_.results[i] = names_.namer(program_.relations[i].name + "_found");
      results.push_back(name + ": [" + row_type(program_.relations[i]) + ']');
      body_.line("truncate(" + own.rows + ", " + own.extent + ".to);");
      body_.line(name + " = " + own.rows + ';');
    }
    body_.close();
    if (made_.takes_ranks) parameters_.insert(parameters_.begin() + 1, "ranks: [u32]");
    made_.code.origin = {};
    made_.code.line("");
    made_.code.line(
        "// `board` shows the stratum, the round and each relation's size. The rows that are given include the "
        "program's facts.");
    made_.code.line("pipeline fixpoint(" + joined(parameters_) + ')' +
                    (results.empty() ? "" : " -> (" + joined(results) + ')') + " {");
    made_.code.append(body_);
    return std::move(made_);
  }

 private:
  void post(std::size_t cell, const std::string& value) {
    body_.line("atomic_store(board[" + std::to_string(cell) + "], " + value + ");");
  }
  void post_size(std::uint32_t relation) {
    post(board::sizes + relation,
         "size_so_far(" + joined({names_.relations[relation].extent, names_.relations[relation].tally}) + ')');
  }

  std::string for_each_of(const Stratum& own, std::string_view separator, const auto& spell) const {
    return joined(own.relations, separator, [&](std::uint32_t relation) { return spell(names_.relations[relation]); });
  }

  void stratum(std::size_t number) {
    const Stratum& own = plan_.strata[number];
    body_.line("");
    body_.line("// Stratum " + std::to_string(number + 1) + ": " +
               joined(own.relations, ", ", [&](std::uint32_t relation) { return program_.relations[relation].name; }));
    for (const std::uint32_t relation : own.relations) declare(relation, !own.joins.empty());
    if (own.joins.empty()) return post_size(own.relations[0]);
    post(board::stratum, std::to_string(number + 1));
    for (const Index& index : own.finished_indexes) {
      declare(index, false);
      extend(index, false);
    }
    for (const Index& index : own.growing_indexes) declare(index, true);
    bound_values(own);
    loop(own);
    body_.origin = {};
  }

  void declare(std::uint32_t number, bool grows) {
    const Relation& relation = program_.relations[number];
    const RelationNames& own = names_.relations[number];
    const bool is_given = !relation.inputs.empty() || !program_.facts[number].empty();
    const std::string given = is_given ? names_.namer(relation.name + "_given") : "";
    const std::string& room = rooms_[number] =
        !is_given ? "LEAST_ROOM" : "len(" + given + (grows ? ") + LEAST_ROOM" : ")");
    body_.origin.relation = number;
    body_.line("var " + own.rows + ": [" + row_type(relation) + "; " + room + "] = uninit;");
    body_.line("var " + own.set + ": [" + set_type(relation) + "; 2 * (" + room + ") + 8];");
    body_.line("var " + own.tally + ": [u64; TALLY_CELLS];");
    if (!is_given)
      return body_.line("var " + own.extent + " = Extent { from: 0, to: 0, room: LEAST_ROOM, dropped: 0, span: 0 };");
    made_.given.push_back(number);
    parameters_.push_back(given + ": [" + row_type(relation) + ']');
    const std::string loaded = grows ? names_.namer(relation.name + "_at_first") : own.extent;
    spans_[number] = names_.namer(relation.name + "_span");
    body_.line("let (" + loaded + ", " + spans_[number] + ") = given_relation(" +
               joined({given, own.set, own.rows, own.tally}) + ");");
    if (grows) body_.line("var " + own.extent + " = " + loaded + ';');
  }

  void declare(const Index& index, bool grows) {
    const Relation& relation = program_.relations[index.relation];
    const std::string name = relation.name + "_by_" + joined(index.key, "_", [&](std::uint32_t column) {
                               return relation.columns[column].name;
                             });
    const IndexNames& own = names_.indexes[index] = {names_.namer(name), names_.namer(name + "_entries")};
    const std::string& room = rooms_[index.relation];
    body_.origin.relation = index.relation;
    body_.line("var " + own.buckets + ": [Bucket; " + room + " + 2];");
    body_.line("var " + own.entries + ": [" + row_type(relation) + "; " +
               (grows ? "4 * (" + room + " + 1)" : room + " + 1") + "] = uninit;");
  }

  void extend(const Index& index, bool grows) {
    const RelationNames& relation = names_.relations[index.relation];
    const IndexNames& own = names_.indexes.at(index);
    const std::string key =
        joined(index.key, ", ", [](std::uint32_t column) { return "entry[" + std::to_string(column) + ']'; });
    body_.origin.relation = index.relation;
    body_.line("extend_index<|entry| [" + key + "], " + (grows ? "true>(" : "false>(") +
               joined({relation.rows + "[.." + relation.extent + ".to]", grows ? relation.extent + ".from" : "0",
                       own.buckets, own.entries}) +
               ");");
  }

  /// Gives the stratum's relations a span: a number that none of their cells will reach.
  void bound_values(const Stratum& own) {
    std::set<std::string> spans;
    std::uint64_t constant = 1;
    constexpr std::uint64_t no_span = 1ULL << 32;
    for (const std::uint32_t relation : own.relations) spans.insert(spans_[relation]);
    for (const Join& join : own.joins) {
      constant = std::max(constant, span_of_constants(program_.rules[join.rule]).value_or(no_span));
      for (const Literal& step : join.steps) {
        if (step.kind == Literal::Atom) spans.insert(spans_[step.relation]);
      }
    }
    spans.erase("");
    const std::string name = names_.namer(program_.relations[own.relations[0]].name + "_span");
    body_.line("var " + name + ": u64 = " + (constant == no_span ? "NO_SPAN" : std::to_string(constant)) + ';');
    for (const std::string& span : constant == no_span ? std::set<std::string>() : spans)
      body_.line(name + " = max(" + joined({name, span}) + ");");
    for (const std::uint32_t relation : own.relations) spans_[relation] = name;
  }

  void loop(const Stratum& own) {
    body_.line("var round: u64 = 0;");
    if (!own.growing_indexes.empty()) body_.line("var repeats = false;");
    body_.open("while true");
    for (const std::uint32_t relation : own.relations) {
      const RelationNames& names = names_.relations[relation];
      body_.origin.relation = relation;
      body_.line(names.extent +
                 " = make_space<KEEPS = " + (plan_.keeps_rows[relation] || !own.is_recursive ? "true>(" : "false>(") +
                 joined({names.extent, spans_[relation], names.set, names.rows, names.tally}) + ");");
    }
    const std::string is_full =
        for_each_of(own, " | ", [](const RelationNames& names) { return "is_full(" + names.tally + ')'; });
    for (const Index& index : own.growing_indexes) {
      body_.open("if !repeats && has_news(" + names_.relations[index.relation].extent + ')');
      extend(index, true);
      body_.close();
    }
    for (const Join& join : own.joins) call(join, own.is_recursive);
    for (const std::uint32_t relation : own.relations) post_size(relation);
    if (!own.growing_indexes.empty()) body_.line("repeats = " + is_full + ';');
    body_.line("if " + (own.growing_indexes.empty() ? is_full : "repeats") + " { continue; }");
    for (const std::uint32_t relation : own.relations) {
      const RelationNames& names = names_.relations[relation];
      body_.line(names.extent + " = next_round(" + names.extent + ", " + names.tally + ");");
    }
    body_.line("round += 1;");
    post(board::round, "round");
    const auto has_no_news = [](const RelationNames& names) { return "!has_news(" + names.extent + ')'; };
    body_.line(own.is_recursive ? "if " + for_each_of(own, " && ", has_no_news) + " { break; }" : "break;");
    body_.close();
  }

  void call(const Join& join, bool is_in_recursion) {
    const Literal& head = program_.rules[join.rule].head;
    const std::string name = names_.namer(head.name + "_line_" + std::to_string(program_.source.line_of(head.at)));
    const std::vector<std::string> arguments = write_kernel(made_.code, program_, names_, join, name);
    made_.takes_ranks = made_.takes_ranks || std::ranges::count(arguments, "ranks") != 0;
    made_.kernel_rules[name] = join.rule;

    const std::string news = join.news ? names_.relations[*join.news].extent : "";
    const std::string are_first = join.drives_by_news ? "" : " && " + news + ".dropped + " + news + ".from == 0";
    const std::string condition = join.news         ? "has_news(" + news + ')' + are_first
                                  : is_in_recursion ? "round == 0"
                                                    : "";
    const std::string rows = names_.relations[head.relation].tally + "[TALLY_ROWS]";
    body_.origin = {join.rule, head.relation};
    if (!condition.empty()) body_.open("if " + condition);
    if (counts_tuples_) body_.line("let before = " + rows + ';');
    body_.line(name + '(' + joined(arguments) + ");");
    if (counts_tuples_)
      body_.line("board[" + std::to_string(board::sizes + program_.relations.size() + join.rule) + "] += " + rows +
                 " - before;");
    if (!condition.empty()) body_.close();
    body_.origin.rule.reset();
  }

  const Program& program_;
  const Plan& plan_;
  bool counts_tuples_;
  Names names_;
  std::vector<std::string> spans_;  ///< The variable that has each relation's span, unless it is surely empty.
  std::vector<std::string> rooms_;  ///< How many rows each has room for at first.
  std::vector<std::string> parameters_{"board: mut [u64]"};
  Code body_;
  Generated made_;
};

}  // namespace

Generated generate(const Program& program, const Plan& plan, bool counts_tuples) {
  return PipelineWriter(program, plan, counts_tuples).run();
}

}  // namespace gyre::datalog
