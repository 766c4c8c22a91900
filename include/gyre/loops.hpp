#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "gyre/error.hpp"

namespace gyre {

/// How a GPU runs a pipeline's loop. All give the same result.
enum class LoopStrategy : std::uint8_t {
  Auto,        ///< The first of these that can.
  Persistent,  ///< One kernel holds all the loop's steps, with grid barriers between them.
  Graph,       ///< A graph's WHILE node launches the steps. Needs a driver for CUDA 12.4.
  Host,        ///< The host queues rounds in batches, and looks between them whether the loop has ended.
};

/// "auto", "persistent", "graph" or "host".
[[nodiscard]] GYRE_API std::string_view name_of(LoopStrategy strategy);

/// What was chosen for an outermost loop that launches kernels, and for all loops within it.
struct GYRE_API LoopChoice {
  LoopStrategy strategy = LoopStrategy::Host;
  std::string reason;
  std::optional<SourceLocation> location{};

  /// One line, for people.
  [[nodiscard]] std::string describe() const;
};

/// What happens if one call of a kernel pushes more items than a queue has room for.
struct GYRE_API OverflowChoice {
  std::string kernel;
  bool repeats = false;  ///< The queue grows, and only that call runs again.
  std::string reason;    ///< Why or when not.
  std::optional<SourceLocation> location{};

  /// One line, for people.
  [[nodiscard]] std::string describe() const;
};

}  // namespace gyre
