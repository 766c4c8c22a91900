#pragma once

#include "runtime/backend.hpp"

namespace gyre::cpu {

/// The device that needs no GPU. It runs a program as it is written, unoptimised, which makes it the check on every
/// pass that the GPU's code goes through. `threads` is 0 for one a core.
[[nodiscard]] std::unique_ptr<runtime::Backend> open_backend(unsigned threads, bool checks_races = false);

}  // namespace gyre::cpu
