#pragma once

#include "datalog/pipeline.hpp"

namespace gyre::datalog {

/// What the copies of a Datalog share.
struct Compiled {
  Compiled(std::string_view text, const DatalogOptions& options);

  enum class Use : std::uint8_t { Any, Input, Output, Size };
  /// Throws Error (Argument) unless the relation is declared, and can be used so.
  [[nodiscard]] std::uint32_t find(std::string_view name, Use use) const;
  /// An error of the generated program, in the words of the Datalog. `sizes` may be empty.
  [[nodiscard]] Error translated(const Error& error, std::span<const std::uint64_t> sizes) const;

  Program program;
  std::size_t declared = 0;  ///< How many of its relations are.
  Plan plan;
  Generated generated;
  Entry entry;
};

}  // namespace gyre::datalog
