#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "ir/function.hpp"
#include "lang/parser.hpp"

namespace gyre::lang {

struct File {
  std::shared_ptr<const ir::Source> source;
  Tree tree;
  std::vector<const File*> imports;
  std::unordered_map<std::string_view, const Definition*> definitions;
};

struct Found {
  const Definition* definition = nullptr;
  const File* file = nullptr;
};

/// Whether an expression is made of literals alone, and so takes its type from its context.
enum class Literal : std::uint8_t { Integer, Float, No };

/// What the bodies of a unit share: its files, and what has been worked out from their definitions.
struct Program {
  struct ConstantValue {
    Type type;
    std::string bytes;
  };

  /// A file's own definition comes before those of the files that it uses.
  [[nodiscard]] static Found find(const File& from, Name name);
  [[nodiscard]] static std::vector<std::string> visible_names(const File& from);

  std::mutex mutex;
  std::deque<File> files;
  GenericNames generic_names;
  std::unordered_map<const Definition*, Type> structs;
  std::unordered_map<const Definition*, Literal> literal_constants;
  std::map<std::pair<const Definition*, Type::Kind>, ConstantValue> constants;
  std::map<std::pair<const Definition*, std::string>, ir::FunctionPtr> instances;
  std::vector<Type> generic_types;            ///< Numbers the types in the keys of `instances`.
  std::vector<const Definition*> unfinished;  ///< Being worked out, outermost first.
  std::size_t depth = 0;
};

/// Marks a definition as being worked out while it lives. Refuses one that depends on itself.
class Unfinished {
 public:
  Unfinished(Program& program, const Definition& definition, ir::Location used_at);
  ~Unfinished() { program_.unfinished.pop_back(); }
  Unfinished(const Unfinished&) = delete;
  Unfinished& operator=(const Unfinished&) = delete;

 private:
  Program& program_;
};

/// Bounds the compiler's own recursion, through all the definitions that wait for one another.
class Descent {
 public:
  Descent(Program& program, ir::Location where);
  ~Descent() { --program_.depth; }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;

 private:
  Program& program_;
};

}  // namespace gyre::lang
