#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "datalog/plan.hpp"

// What the writers of kernels and of the pipeline share.
namespace gyre::datalog {

/// Makes names that Gyre takes, and that hide neither each other nor anything that the generated code calls.
class Namer {
 public:
  explicit Namer(const Namer* outer = nullptr) : outer_(outer) {}

  std::string operator()(std::string_view wanted);

 private:
  [[nodiscard]] bool is_taken(const std::string& name) const;

  const Namer* outer_;
  std::map<std::string, std::size_t> taken_;  ///< With the last number that was tried after each.
};

/// What a line of the generated program is there for, so that its errors can speak of the Datalog.
struct Origin {
  std::optional<std::size_t> rule{};
  std::optional<std::uint32_t> relation{};
};

/// Indented text.
class Code {
 public:
  void line(const std::string& content);
  void open(const std::string& head) {
    line(head + " {");
    ++depth;
  }
  void close() {
    --depth;
    line("}");
  }
  void append(const Code& other);

  std::string text;
  std::vector<Origin> origins;  ///< Of each line.
  Origin origin;                ///< Of the next.
  std::size_t depth = 0;
};

/// The pipeline's variables for a relation, as in std.relation.
struct RelationNames {
  std::string extent, set, rows, tally;
};
struct IndexNames {
  std::string buckets, entries;
};

struct Names {
  Namer namer;
  std::vector<RelationNames> relations;
  std::map<Index, IndexNames> indexes;
};

[[nodiscard]] std::string row_type(const Relation& relation);
[[nodiscard]] std::string set_type(const Relation& relation);

}  // namespace gyre::datalog
