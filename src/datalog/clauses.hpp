#pragma once

#include "datalog/program.hpp"
#include "datalog/tokens.hpp"

namespace gyre::datalog {

/// Reads a fact or a rule, and gives a Rule for each of its heads and each way through its body.
[[nodiscard]] std::vector<Rule> parse_clause(Tokens& tokens);

}  // namespace gyre::datalog
