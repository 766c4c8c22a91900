#pragma once

#include <cstdint>
#include <string_view>

#include "gyre/export.h"

namespace gyre {

/// How a GPU runs kernels. All give the same results and the same faults. The CPU device has one way only.
enum class Tier : std::uint8_t {
  /// Machine code if there is any. Otherwise the interpreter, while the driver compiles in the background.
  Auto,
  Interpret,
  Compile,  ///< A program's first run waits for the driver's compiler.
  Random,   ///< For tests: a new choice at each launch and each pause.
};

/// "auto", "interpret", "compile" or "random".
[[nodiscard]] GYRE_API std::string_view name_of(Tier tier);
/// The reverse, in any letter case. Throws Error (Argument).
[[nodiscard]] GYRE_API Tier tier_named(std::string_view name);

}  // namespace gyre
