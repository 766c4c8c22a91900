// Each step of a join opens a loop or an `if`, and the head is added in the innermost. A literal that has divided by
// zero passes, and sets a flag. So the fault comes only if the binding gets past all the others.
#include "datalog/kernels.hpp"

#include <algorithm>

#include "datalog/values.hpp"

namespace gyre::datalog {
namespace {

bool is_scan(const Literal& step) { return step.action == Literal::Scan; }

class KernelWriter {
 public:
  KernelWriter(const Program& program, const Names& names, const Join& join)
      : program_(program),
        names_(names),
        join_(join),
        rule_(program.rules[join.rule]),
        namer_(&names.namer),
        values_(rule_.variables.size(), [this] { parameter("ranks", "[u32]"); }) {
    body_.origin.rule = join.rule;
    body_.depth = 1;
  }

  std::vector<std::string> write(Code& code, const std::string& name) {
    std::span<const Literal> steps = join_.steps;
    std::string domain = namer_("once") + " in 1";
    if (!steps.empty() && is_scan(steps[0])) {
      const std::string at = namer_("at");
      const std::string known = extent(steps[0].relation);
      domain = at + " in " + (join_.drives_by_news ? known + ".from.." : "") + known + ".to";
      body_.line("if is_full(" + tally() + ") { return; }");
      take_row(steps[0], rows(steps[0].relation) + '[' + at + ']');
      steps = steps.subspan(1);
    }
    std::vector<std::string> flags;
    for (const Literal& step : steps) write_step(step, flags, nullptr);
    for (const Term& term : rule_.head.terms) values_.add_failures(term, flags);
    if (!flags.empty()) body_.line("assert(!(" + joined(flags, " || ") + "), \"division by zero\");");
    const std::uint32_t head = rule_.head.relation;
    body_.line("add_row(" + joined({extent(head), set(head), rows(head), tally(), row_of(rule_.head.terms)}) + ");");
    while (body_.depth > 0) body_.close();

    code.origin = body_.origin;
    code.line("");
    code.line("// " + spelled(rule_) +
              (join_.news ? "  For what is new in " + program_.relations[*join_.news].name + '.' : ""));
    code.line("kernel " + name + '(' + joined(declared_) + ')');
    code.line("    for " + domain + " {");
    code.append(body_);
    return passed_;
  }

 private:
  /// The variables in which an aggregate collects. The last two are empty if it needs none.
  struct Totals {
    const Literal& aggregate;
    std::string value, is_found, has_failed;
    /// If a `spread` collects them as its reductions: what passes those on once it is closed, at this depth.
    std::string passing_on{};
    std::size_t spread_depth = 0;
  };

  std::string parameter(const std::string& name, const std::string& type) {
    if (std::ranges::count(passed_, name) == 0) {
      passed_.push_back(name);
      declared_.push_back(name + ": " + type);
    }
    return name;
  }
  std::string array(std::uint32_t relation, const std::string& name, const std::string& element) {
    return parameter(name, (relation == rule_.head.relation ? "mut [" : "[") + element + ']');
  }
  std::string extent(std::uint32_t relation) { return parameter(names_.relations[relation].extent, "Extent"); }
  std::string set(std::uint32_t relation) {
    return array(relation, names_.relations[relation].set, set_type(program_.relations[relation]));
  }
  std::string rows(std::uint32_t relation) {
    return array(relation, names_.relations[relation].rows, row_type(program_.relations[relation]));
  }
  std::string tally() { return parameter(names_.relations[rule_.head.relation].tally, "mut [u64]"); }

  IndexNames index(const Literal& step) {
    const IndexNames& found = names_.indexes.at({step.relation, step.key});
    return {parameter(found.buckets, "[Bucket]"),
            parameter(found.entries, '[' + row_type(program_.relations[step.relation]) + ']')};
  }

  [[nodiscard]] std::string row_of(const std::vector<Term>& terms) const {
    return terms.empty() ? "[0]"
                         : '[' + joined(terms, ", ", [&](const Term& term) { return values_.cell(term); }) + ']';
  }
  [[nodiscard]] std::string key_of(const Literal& step) const {
    return '[' + joined(step.key, ", ", [&](std::uint32_t column) { return values_.cell(step.terms[column]); }) + ']';
  }

  std::string define(const Term& variable, const std::string& value) {
    std::string& name = values_.names[variable.value];
    name = namer_(variable.text);
    return "let " + name + " = " + value + ';';
  }

  /// Binds the atom's new variables, and compares the rest.
  void take_row(const Literal& atom, const std::string& source) {
    const std::string row = namer_("row");
    body_.line("let " + row + " = " + source + ';');
    std::vector<std::string> conditions;
    for (std::size_t i = 0; i < atom.terms.size(); ++i) {
      const Term& term = atom.terms[i];
      const std::string cell = row + '[' + std::to_string(i) + ']';
      if (term.kind == Term::Variable && values_.names[term.value].empty()) {
        body_.line(define(term, cell));
      } else if (term.kind != Term::Wildcard) {
        conditions.push_back(cell + " == " + values_.cell(term));
      }
    }
    if (!conditions.empty()) body_.open("if " + joined(conditions, " && "));
  }

  /// Defines a flag that says whether any of the failures holds, and gives its name. That is empty if there are none.
  std::string add_flag(const std::vector<std::string>& failures, std::vector<std::string>& flags) {
    if (failures.empty()) return "";
    flags.push_back(namer_("has_failed"));
    body_.line("let " + flags.back() + " = " + joined(failures, " || ") + ';');
    return flags.back();
  }

  void write_step(const Literal& step, std::vector<std::string>& flags, Totals* totals) {
    if (is_scan(step)) return scan(step, totals);
    if (step.kind == Literal::Aggregate) return aggregate(step, flags);
    std::vector<std::string> failures;
    for (const Term& term : step.terms) values_.add_failures(term, failures);
    const std::string flag = add_flag(failures, flags);
    if (step.action == Literal::Define) {
      body_.line(define(step.terms[0], values_.cell(step.terms[1])));
      values_.failures[step.terms[0].value] = flag;
    } else {
      const std::string holds = !step.reads_relation() ? values_.comparison(step)
                                                       : (step.kind == Literal::Negation ? "!" : "") + has_any(step);
      body_.open("if " + (flag.empty() ? "" : flag + " || ") + holds);
    }
  }

  std::string has_any(const Literal& atom) {
    if (atom.key.empty()) return "(size_of(" + extent(atom.relation) + ") != 0)";
    if (!uses_index(atom))
      return "has_row(" + joined({extent(atom.relation), set(atom.relation), row_of(atom.terms)}) + ')';
    const auto [buckets, entries] = index(atom);
    const auto same = [&](std::uint32_t column) {
      return "entry[" + std::to_string(column) + "] == " + values_.cell(atom.terms[column]);
    };
    return "any_entry<|entry| (" + joined(atom.key, " && ", same) + ")>(" + joined({buckets, entries, key_of(atom)}) +
           ')';
  }

  /// The outermost is a `spread`, so that a key with many rows gets many threads.
  void scan(const Literal& atom, Totals* totals) {
    std::vector<std::string> ends{"0"};
    if (uses_index(atom)) {
      ends = {namer_("first"), namer_("end")};
      body_.line("let (" + joined(ends) + ") = find_bucket(" + index(atom).buckets + ", " + key_of(atom) + ");");
    } else {
      ends.push_back(extent(atom.relation) + ".to");
    }
    if (totals == nullptr && needs_one_row()) ends = until_head_is_found(ends, uses_index(atom) ? "u32" : "u64");
    const std::string range = joined(ends, "..");
    const std::string at = namer_("at");
    if (std::exchange(is_in_spread_, true)) {
      body_.open("for " + at + " in " + range);
    } else {
      body_.open("spread " + at + " in " + range + (totals != nullptr ? as_reductions(*totals) : ""));
    }
    // A round that is out of room will be repeated, so it should not first go through a product.
    if (totals == nullptr &&
        (atom.key.empty() || std::any_of(&atom + 1, join_.steps.data() + join_.steps.size(), is_scan)))
      body_.open("if !is_full(" + tally() + ')');
    take_row(atom, (uses_index(atom) ? index(atom).entries : rows(atom.relation)) + '[' + at + ']');
  }

  /// Whether the head is already known, and the remaining steps can do no more than let it through.
  [[nodiscard]] bool needs_one_row() const {
    bool is_known = true;
    for_each_variable(rule_.head,
                      [&](std::uint32_t variable) { is_known = is_known && !values_.names[variable].empty(); });
    return is_known && !may_fail(rule_.head) && std::ranges::none_of(rule_.body, may_fail);
  }

  /// Opens a loop over ever larger parts of a range, and gives the ends of a part.
  std::vector<std::string> until_head_is_found(const std::vector<std::string>& ends, const std::string& type) {
    const std::string next = namer_("next");
    std::vector<std::string> part{namer_("part_first"), namer_("part_end")};
    const std::uint32_t head = rule_.head.relation;
    body_.line("var " + next + ": " + type + " = " + ends[0] + ';');
    body_.open("while " + next + " < " + ends[1] + " && !has_row(" +
               joined({extent(head), set(head), row_of(rule_.head.terms)}) + ')');
    body_.line("let " + part[0] + " = " + next + ';');
    body_.line(next + " += min(" + ends[1] + " - " + next + ", " + next + " - " + ends[0] + " + 4);");
    body_.line("let " + part[1] + " = " + next + ';');
    return part;
  }

  std::string as_reductions(Totals& totals) {
    std::vector<std::string> reductions;
    const auto reduce = [&](std::string& variable, const std::string& type, const std::string& way) {
      if (variable.empty()) return;
      const std::string outer = std::exchange(variable, namer_(variable + "_here"));
      reductions.push_back(variable + ": " + type + " by " + way);
      totals.passing_on += (totals.passing_on.empty() ? "" : " ") + outer + " = " + variable + ';';
    };
    reduce(totals.value, gyre_type(totals.aggregate.terms[0].type),
           totals.is_found.empty() ? "add" : totals.aggregate.name);
    reduce(totals.is_found, "bool", "or");
    reduce(totals.has_failed, "bool", "or");
    totals.spread_depth = body_.depth;
    return " -> (" + joined(reductions) + ')';
  }

  void aggregate(const Literal& step, std::vector<std::string>& flags) {
    const Term& result = step.terms[0];
    const bool adds = step.name == "count" || step.name == "sum";
    const Totals own{step, namer_("total"), adds ? "" : namer_("is_found"), may_fail(step) ? namer_("has_failed") : ""};
    const std::string type = gyre_type(result.type);
    const std::string start = adds                               ? "0"
                              : result.type == ColumnType::Float ? (step.name == "min" ? "f32.INF" : "-f32.INF")
                                                                 : type + (step.name == "min" ? ".MAX" : ".MIN");
    body_.line("var " + own.value + ": " + type + " = " + start + ';');
    for (const std::string& flag : {own.is_found, own.has_failed}) {
      if (!flag.empty()) body_.line("var " + flag + " = false;");
    }
    // What it takes from outside fails it as a whole, and need not be looked at within.
    std::vector<std::string> failures;
    const std::vector<std::string> outer_failures = values_.failures;
    for (const std::uint32_t variable : step.outer) {
      if (!values_.failures[variable].empty()) failures.push_back(std::exchange(values_.failures[variable], ""));
    }
    collect(own);
    values_.failures = outer_failures;
    if (!own.has_failed.empty()) failures.push_back(own.has_failed);
    const std::string flag = add_flag(failures, flags);
    values_.failures[result.value] = flag;
    body_.line(define(result, as_cell(own.value, result.type)));
    if (!adds) body_.open("if " + (flag.empty() ? "" : flag + " || ") + own.is_found);
  }

  void collect(Totals totals) {
    const Literal& step = totals.aggregate;
    const std::size_t depth = body_.depth;
    const bool was_in_spread = is_in_spread_;
    std::vector<std::string> flags;
    for (const Literal& inner : step.body) write_step(inner, flags, &totals);
    values_.add_failures(step.terms[1], flags);
    const std::string value = values_.typed(step.terms[1]);
    if (totals.is_found.empty()) {
      body_.line(totals.value + " += " + value + ';');
    } else {
      body_.line(totals.value + " = " + step.name + '(' + totals.value + ", " + value + ");");
      body_.line(totals.is_found +
                 " |= " + (step.terms[1].type == ColumnType::Float ? "!is_nan(" + value + ");" : "true;"));
    }
    if (!flags.empty()) body_.line(totals.has_failed + " |= " + joined(flags, " || ") + ';');
    while (body_.depth > depth) {
      body_.close();
      if (body_.depth == totals.spread_depth) body_.line(totals.passing_on);
    }
    is_in_spread_ = was_in_spread;
  }

  const Program& program_;
  const Names& names_;
  const Join& join_;
  const Rule& rule_;
  Namer namer_;
  Values values_;
  Code body_;
  std::vector<std::string> passed_, declared_;
  bool is_in_spread_ = false;
};

}  // namespace

std::vector<std::string> write_kernel(Code& code, const Program& program, const Names& names, const Join& join,
                                      const std::string& name) {
  return KernelWriter(program, names, join).write(code, name);
}

}  // namespace gyre::datalog
