#pragma once

#include <compare>
#include <optional>

#include "datalog/program.hpp"

namespace gyre::datalog {

/// One kernel. A rule that reads its own stratum has one for each atom that does, which joins that atom's *news*, the
/// rows of the last round, with all of the others. Any other rule has one, which runs in the first round.
struct Join {
  std::size_t rule;
  std::vector<Literal> steps;
  std::optional<std::uint32_t> news{};  ///< The relation.
  bool drives_by_news = false;          ///< If not, the atom is all `_`, and only its first rows matter.
};

struct Index {
  std::uint32_t relation;
  std::vector<std::uint32_t> key;
  friend auto operator<=>(const Index&, const Index&) = default;
};

struct Stratum {
  std::vector<std::uint32_t> relations;
  std::vector<Join> joins{};
  /// Those that it is the first to use: of earlier relations, and of its own.
  std::vector<Index> finished_indexes{}, growing_indexes{};
  bool is_recursive = false;
};

struct Plan {
  std::vector<Stratum> strata;
  /// For each relation, whether anything reads rows of it that are no longer news.
  std::vector<bool> keeps_rows;
};

/// Whether a step finds its rows through an index.
inline bool uses_index(const Literal& step) { return !step.key.empty() && step.key.size() < step.terms.size(); }

/// Rewrites the rules of a checked program, and marks the relations that are needed.
[[nodiscard]] Plan plan(Program& program);
[[nodiscard]] std::string explained(const Program& program, const Plan& plan);

}  // namespace gyre::datalog
