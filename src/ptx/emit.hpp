#pragma once

#include <span>
#include <string>

#include "ir/function.hpp"

namespace gyre::ptx {

/// Code of the machine level, whose accesses are naturally aligned.
struct Kernel {
  const ir::Function* code;
  std::uint32_t threads;
  bool is_alone = false;  ///< Each processor runs only one of its blocks.
};

inline constexpr int oldest_target = 70;

/// The `.target` for a chip: the newest that we emit for and it can run. Throws Error (Argument) below sm_70.
[[nodiscard]] int target_for(int sm);

/// The name of the nth kernel of a module. Names are made up, so that no text of a user's reaches PTX.
[[nodiscard]] std::string kernel_name(std::size_t number);

/// One module. Equal inputs give identical text. Needs no GPU.
[[nodiscard]] std::string emit(std::span<const Kernel> kernels, int target);

}  // namespace gyre::ptx
