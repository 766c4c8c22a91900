#pragma once

#include "datalog/code.hpp"

namespace gyre::datalog {

/// The pipeline writes how far it has come on a *board* in host memory: its stratum, its round, each relation's size,
/// and then perhaps the tuples that each rule has found.
namespace board {
inline constexpr std::size_t stratum = 0, round = 1, sizes = 2;
}

/// The entry `fixpoint` takes the board, `ranks` if it compares symbols, and then the rows of the `given` relations.
struct Generated {
  Code code;
  bool takes_ranks = false;
  std::vector<std::uint32_t> given;
  std::map<std::uint32_t, std::string> results;     ///< By relation.
  std::map<std::string, std::size_t> kernel_rules;  ///< The rule that each kernel is of.
};

[[nodiscard]] Generated generate(const Program& program, const Plan& plan, bool counts_tuples);

}  // namespace gyre::datalog
