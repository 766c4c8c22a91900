#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gyre/device.hpp"

// Datalog in Souffle's language, compiled into one pipeline. A tuple is a row of 32-bit *cells*: the bits of a number,
// or the number of a symbol. Functions that name a relation throw Error (Argument) if it is not of the kind they need.
namespace gyre {

namespace datalog {
struct Compiled;
class Symbols;
}  // namespace datalog

enum class ColumnType : std::uint8_t { Number, Unsigned, Float, Symbol };

struct Column {
  std::string name;
  ColumnType type = ColumnType::Number;
};

/// What an `.input` or an `.output` says.
struct RelationFile {
  std::string name{};  ///< Empty for an output to standard output.
  std::string delimiter = "\t";
  bool has_header = false;
};

struct Relation {
  std::string name;
  std::vector<Column> columns;
  std::vector<RelationFile> inputs{}, outputs{};
  bool prints_size = false;
  bool is_needed = false;  ///< By an `.output` or a `.printsize`. No other is evaluated.
};

struct DatalogOptions {
  std::string name = "<datalog>";  ///< For messages.
  bool counts_tuples = false;      ///< Of each rule, for Fixpoint::rules().
};

struct DatalogProgress {
  std::uint64_t stratum = 0, strata = 0;  ///< From 1.
  std::uint64_t round = 0, tuples = 0;    ///< In this stratum; in all relations.
};

struct DatalogRunOptions {
  std::optional<Seconds> timeout{};
  /// Called on the same thread, about every 20 ms.
  std::function<void(const DatalogProgress&)> progress{};
};

struct RuleFigures {
  std::uint32_t line = 0;
  std::string text;
  Seconds time{};
  std::uint64_t tuples = 0;  ///< That it was the first to find.
};

class Facts;
class Fixpoint;

/// A checked and planned program. Immutable, cheap to copy, thread-safe.
class GYRE_API Datalog {
 public:
  /// Throws Error (Syntax, Type, Limit) with the place and a remedy.
  explicit Datalog(std::string_view text, const DatalogOptions& options = {});

  /// In the order of their declarations.
  [[nodiscard]] std::span<const Relation> relations() const;
  [[nodiscard]] const Relation& relation(std::string_view name) const;
  /// The strata, joins and indexes, for people.
  [[nodiscard]] std::string explain() const;
  /// The Gyre program that it runs.
  [[nodiscard]] const std::string& text() const;

  /// Throws Error (Fault, Timeout, Cancelled, OutOfMemory).
  [[nodiscard]] Fixpoint run(const Device& device, const Facts& facts, const DatalogRunOptions& options = {}) const;

 private:
  friend Facts;
  std::shared_ptr<const datalog::Compiled> compiled_;
};

/// The tuples of a program's `.input` relations, which start empty. While it changes, no other thread may use it, its
/// copies or their fixpoints.
class GYRE_API Facts {
 public:
  explicit Facts(const Datalog& program);

  /// The cell for this text.
  std::uint32_t symbol(std::string_view text);
  /// Rows, one after another. For a relation with no columns, a row is one cell of 0.
  void add(std::string_view relation, std::span<const std::uint32_t> cells);
  /// The same from the device that will run, for a relation with no symbols. They are read when it runs.
  void add(std::string_view relation, const RawBuffer& cells);
  /// The content of a file of facts. Throws Error (Format) with the line, and then has added nothing.
  void add_text(std::string_view relation, std::string_view bytes, const RelationFile& file = {});

 private:
  friend Datalog;
  struct Given {
    std::vector<std::uint32_t> cells;
    std::vector<RawBuffer> resident{};
  };

  std::shared_ptr<const datalog::Compiled> compiled_;
  std::shared_ptr<datalog::Symbols> symbols_;
  std::vector<Given> given_;
};

/// What a run found. The tuples of its `.output` relations stay on the device until they are asked for. Cheap to copy.
class GYRE_API Fixpoint {
 public:
  /// Of any relation that is needed.
  [[nodiscard]] std::uint64_t size(std::string_view relation) const;
  /// Its cells on the device, with the rows in no order.
  [[nodiscard]] Buffer<std::uint32_t> buffer(std::string_view relation) const;
  /// Its cells, with the rows sorted: numbers by value, and symbols by their bytes.
  [[nodiscard]] std::vector<std::uint32_t> rows(std::string_view relation) const;
  /// Those rows as the content of a file.
  [[nodiscard]] std::string text(std::string_view relation, const RelationFile& file = {}) const;
  [[nodiscard]] const std::string& symbol(std::uint32_t cell) const;

  /// `probe` lived through the run. A GPU times rules only if its loops are LoopStrategy::Host.
  [[nodiscard]] std::vector<RuleFigures> rules(const Probe& probe) const;

 private:
  friend Datalog;
  std::shared_ptr<const datalog::Compiled> compiled_;
  std::shared_ptr<const datalog::Symbols> symbols_;
  Results results_;
  std::vector<std::uint64_t> board_;
};

}  // namespace gyre
