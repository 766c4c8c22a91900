#pragma once

#include "passes/gpu/lower.hpp"

namespace gyre::bytecode {

/// The kernel that runs bytecode, as machine-level code. It takes the words of `Parameters`, any number of threads, and
/// as much shared memory as its launch gives it.
[[nodiscard]] passes::gpu::ThreadCode interpreter();

}  // namespace gyre::bytecode
