#pragma once

#include <span>

#include "ir/function.hpp"
#include "vyre/wire.hpp"

namespace gyre::vyre {

struct Kernel {
  /// Takes `buffers`, and then the grid's size in workgroups, a u32 for each of `axes`.
  ir::FunctionPtr function;
  std::vector<std::size_t> buffers;  ///< Positions in the program's list.
};

/// The kernel for the statements between two grid barriers. Past the first `axes`, grid and workgroup have size 1.
[[nodiscard]] Kernel make_kernel(const Program& program, std::span<const Statement* const> phase, std::size_t axes,
                                 std::string name);

}  // namespace gyre::vyre
