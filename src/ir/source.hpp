#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "gyre/error.hpp"

namespace gyre::ir {

struct Source {
  std::string name;
  std::string text;
};

/// A byte of a Source, which the function that holds the location keeps alive.
struct Location {
  const Source* source = nullptr;
  std::uint32_t offset = 0;

  [[nodiscard]] std::optional<SourceLocation> resolve() const;
};

[[noreturn]] void fail(Location where, std::string problem, std::string remedy, ErrorKind kind = ErrorKind::Type);

}  // namespace gyre::ir
