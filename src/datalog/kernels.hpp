#pragma once

#include "datalog/code.hpp"

namespace gyre::datalog {

/// Writes the kernel of a join, and gives its parameters, which have the names of the pipeline's variables.
[[nodiscard]] std::vector<std::string> write_kernel(Code& code, const Program& program, const Names& names,
                                                    const Join& join, const std::string& name);

}  // namespace gyre::datalog
