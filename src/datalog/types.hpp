#pragma once

#include "datalog/program.hpp"

namespace gyre::datalog {

/// Gives each term of a resolved rule its base type, and each constant its cell. Throws Error (Type).
void give_types(Program& program, Rule& rule);

}  // namespace gyre::datalog
