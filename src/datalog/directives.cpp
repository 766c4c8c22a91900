// Reads a program: its directives here, and its clauses in clauses.cpp. A name may be used before it is declared.
#include <algorithm>
#include <set>

#include "datalog/clauses.hpp"

namespace gyre::datalog {
namespace {

class DirectiveParser {
 public:
  explicit DirectiveParser(Program& program) : program_(program), source_(program.source), tokens_(program.source) {
    for (const ColumnType type : {ColumnType::Number, ColumnType::Unsigned, ColumnType::Float, ColumnType::Symbol})
      types_[name_of(type)].base = type;
  }

  void run() {
    while (tokens_.peek().kind != Token::End) {
      if (tokens_.peek().kind == Token::Directive) {
        directive(tokens_.take());
      } else {
        std::ranges::move(parse_clause(tokens_), std::back_inserter(program_.rules));
      }
    }
    for (auto& [name, type] : types_) resolve(type, 0);
    for (std::size_t i = 0; i < column_types_.size(); ++i) {
      for (std::size_t k = 0; k < column_types_[i].size(); ++k)
        program_.relations[i].columns[k].type = base_of(column_types_[i][k], 0);
    }
    for (const Use& use : uses_) {
      Relation& relation = program_.relations[program_.relation_named(std::string(use.relation.text), use.relation.at)];
      relation.prints_size = relation.prints_size || use.directive == ".printsize";
      if (use.directive != ".printsize")
        (use.directive == ".input" ? relation.inputs : relation.outputs).push_back(use.file);
    }
  }

 private:
  struct DeclaredType {
    std::optional<ColumnType> base;
    std::vector<Token> members;
  };
  struct Use {
    std::string_view directive;
    Token relation;
    RelationFile file;
  };

  void directive(const Token& word) {
    if (word.text == ".decl") return declaration();
    if (word.text.ends_with("type")) return type(word);
    if (word.text == ".input" || word.text == ".output" || word.text == ".printsize") return use(word);
    if (word.text == ".plan") return skip_plan();
    if (word.text == ".comp" || word.text == ".init" || word.text == ".override")
      source_.refuse(word.at, "components", "write out each instance's relations and rules");
    source_.refuse(word.at, shown(word.text) + " directives",
                   "the directives are `.decl`, `.type`, `.input`, `.output` and `.printsize`");
  }

  /// It changes no result, and the order of joins is the plan's to choose.
  void skip_plan() {
    while (tokens_.peek().kind == Token::Number || tokens_.accept(":") || tokens_.accept("(") || tokens_.accept(",") ||
           tokens_.accept(")")) {
      if (tokens_.peek().kind == Token::Number) tokens_.take();
    }
  }

  std::vector<Token> names(const std::string& remedy) {
    std::vector<Token> found{tokens_.expect_name("a relation's name", remedy)};
    while (tokens_.accept(",")) found.push_back(tokens_.expect_name("a relation's name", remedy));
    return found;
  }

  void declaration() {
    const std::string remedy = "write it as in `.decl edge(from: number, to: number)`";
    const std::vector<Token> declared = names(remedy);
    std::vector<Column> columns;
    std::vector<Token> types;
    for (tokens_.expect("(", remedy); !tokens_.accept(")");) {
      if (!columns.empty()) tokens_.expect(",", remedy);
      const Token& name = tokens_.expect_name("a column's name", remedy);
      if (std::ranges::count(columns, name.text, &Column::name) != 0)
        source_.fail(ErrorKind::Type, name.at, "two columns are called " + shown(name.text), "rename one");
      columns.push_back({std::string(name.text)});
      source_.require_at_most(limits::columns, columns.size(), name.at, "columns");
      tokens_.expect(":", remedy);
      types.push_back(tokens_.expect_name("a type", remedy));
    }
    qualifiers();
    for (const Token& name : declared) {
      if (!program_.numbers.emplace(name.text, program_.relations.size()).second)
        source_.fail(ErrorKind::Type, name.at, shown(name.text) + " is declared twice", "remove one declaration");
      program_.relations.push_back({std::string(name.text), columns});
      column_types_.push_back(types);
      source_.require_at_most(limits::relations, program_.relations.size(), name.at, "relations");
    }
  }

  void qualifiers() {
    static const std::set<std::string_view> hints{"inline", "no_inline", "magic", "no_magic", "btree", "brie"};
    for (; tokens_.peek().kind == Token::Name && tokens_.peek(1).text != "("; tokens_.take()) {
      const Token& word = tokens_.peek();
      if (word.text == "eqrel")
        source_.refuse(word.at, "`eqrel` relations", "write the rules for reflexivity, symmetry and transitivity");
      if (word.text == "choice") source_.refuse(word.at, "choice domains", "choose with `min` in a later relation");
      if (word.text == "btree_delete")
        source_.refuse(word.at, "subsumption and `btree_delete`", "use `min` or `max` in a later relation");
      if (word.text == "overridable") source_.refuse(word.at, "components and `overridable`", "remove the word");
      if (word.text == "input" || word.text == "output" || word.text == "printsize")
        source_.refuse(word.at, "directives without a dot", "write it as in `." + std::string(word.text) + " NAME`");
      if (!hints.contains(word.text)) return;
    }
  }

  void type(const Token& word) {
    const std::string remedy = "write it as in `.type Node <: symbol` or `.type Any = Node | Edge`";
    const Token& name = tokens_.expect_name("a type's name", remedy);
    const auto [entry, is_new] = types_.try_emplace(std::string(name.text));
    if (!is_new)
      source_.fail(ErrorKind::Type, name.at, "there is already a type " + shown(name.text),
                   "remove or rename this one");
    if (!tokens_.accept("<:") && !tokens_.accept("=")) {
      entry->second.base = word.text == ".number_type" ? ColumnType::Number : ColumnType::Symbol;
      return;
    }
    do {
      if (tokens_.peek().text == "[") source_.refuse(tokens_.peek().at, "records", "give each field a column");
      entry->second.members.push_back(tokens_.expect_name("a type", remedy));
      if (tokens_.peek().text == "{") source_.refuse(name.at, "algebraic data types", "give each branch a relation");
    } while (tokens_.accept("|"));
  }

  ColumnType base_of(const Token& name, std::size_t depth) {
    const auto found = types_.find(name.text);
    if (found == types_.end())
      source_.fail(ErrorKind::Type, name.at, "there is no type " + shown(name.text),
                   "use `number`, `unsigned`, `float` or `symbol`, or declare it with `.type`");
    if (depth > limits::nesting)
      source_.fail(ErrorKind::Type, name.at, "this type is defined by itself, or through over 100 others",
                   "base it on `number`, `unsigned`, `float` or `symbol`");
    return resolve(found->second, depth + 1);
  }

  ColumnType resolve(DeclaredType& type, std::size_t depth) {
    if (type.base) return *type.base;
    const ColumnType base = base_of(type.members[0], depth);
    for (const Token& member : type.members) {
      if (base_of(member, depth) != base)
        source_.fail(ErrorKind::Type, member.at, "this union mixes " + name_of(base) + " with another kind of value",
                     "give its members one base type");
    }
    type.base = base;
    return base;
  }

  void use(const Token& word) {
    const std::string remedy =
        "write it as in `" + std::string(word.text) + R"( edge(filename="e.csv", delimiter=",", headers=true)`)";
    const std::vector<Token> relations = names(remedy);
    RelationFile file;
    bool is_terminal = false;
    if (tokens_.accept("(")) {
      for (bool is_first = true; !tokens_.accept(")"); is_first = false) {
        if (!is_first) tokens_.expect(",", remedy);
        const Token& key = tokens_.expect_name("a parameter", remedy);
        tokens_.expect("=", remedy);
        const Token& given = tokens_.take();
        const std::string value = given.kind == Token::String ? unquoted(given.text) : std::string(given.text);
        if (key.text == "IO" && (value == "file" || (value == "stdout" && word.text != ".input"))) {
          is_terminal = value == "stdout";
        } else {
          set_parameter(file, key, value, given.at);
        }
      }
    }
    for (const Token& relation : relations) {
      std::string& name = uses_.emplace_back(Use{word.text, relation, file}).file.name;
      if (name.empty()) name = std::string(relation.text) + (word.text == ".input" ? ".facts" : ".csv");
      if (is_terminal) name.clear();
    }
  }

  void set_parameter(RelationFile& file, const Token& key, const std::string& value, std::size_t at) const {
    const auto require = [&](bool holds, const char* remedy) {
      if (!holds) source_.fail(ErrorKind::Syntax, at, shown(key.text) + " cannot be " + shown(value), remedy);
    };
    if (key.text == "filename") {
      require(!value.empty() && value.find('\0') == std::string::npos, "name a file");
      file.name = value;
    } else if (key.text == "delimiter") {
      require(!value.empty() && value.find_first_of("\r\n") == std::string::npos, R"(give one such as "," or "\t")");
      file.delimiter = value;
    } else if (key.text == "headers") {
      require(value == "true" || value == "false", "write `true` or `false`");
      file.has_header = value == "true";
    } else {
      source_.refuse(key.at, "parameters such as " + shown(std::string(key.text) + '=' + value),
                     "the parameters are `filename`, `delimiter` and `headers`");
    }
  }

  Program& program_;
  const Source& source_;
  Tokens tokens_;
  std::map<std::string, DeclaredType, std::less<>> types_;
  std::vector<std::vector<Token>> column_types_;
  std::vector<Use> uses_;
};

}  // namespace

void parse(Program& program) { DirectiveParser(program).run(); }

}  // namespace gyre::datalog
