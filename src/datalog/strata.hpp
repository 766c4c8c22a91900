#pragma once

#include "datalog/program.hpp"

namespace gyre::datalog {

/// The groups of relations that depend on each other.
struct Strata {
  /// Throws Error (Type), showing the cycle, if one goes through a negation or an aggregate.
  explicit Strata(const Program& program);

  std::vector<std::vector<std::uint32_t>> members;  ///< Each after all that it reads.
  std::vector<std::uint32_t> stratum_of;
  /// How many of them an `.output` or a `.printsize` needs. Those come first.
  std::size_t needed = 0;
};

}  // namespace gyre::datalog
