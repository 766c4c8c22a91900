#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ir/function.hpp"

namespace gyre::passes {

/// A place in a program that can fail or print. Code knows it only by its number, so cached code holds no names.
struct Site {
  ir::Location where;
  std::string owner;               ///< "kernel `scale`"
  std::vector<std::string> texts;  ///< A value goes between each two.
  std::vector<Type> types;         ///< Of those values.
  std::string remedy;
  ErrorKind kind = ErrorKind::Fault;
  bool is_print = false;

  [[nodiscard]] std::string describe(std::span<const std::uint64_t> values) const;
  [[nodiscard]] Error error(std::uint64_t a, std::uint64_t b) const;
};

/// Memory that a run takes from the pool before it starts.
struct Array {
  std::string name;
  std::size_t element_bytes = 1;
  ir::Location where;
};

/// An entry as one pipeline with no calls, aggregates or implicit checks: what both devices start from.
struct Program {
  ir::FunctionPtr entry;
  /// Takes, for each parameter of the entry, a value's scalars or a buffer's address and length, and last the
  /// address of `tables`.
  ir::Function body;
  std::vector<Site> sites;
  std::vector<Array> arrays;
  /// The body has an Output for each scalar of a result, or for an array's address and length.
  std::uint32_t output_slots = 0;
  std::string tables;  ///< Constants that are indexed at run time.
  /// The pairs of the entry's parameters, lesser first, that may be given the very same range.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> in_place;
  /// The entry's buffers of which each iteration touches only its own element, so that none is touched twice.
  std::vector<std::uint32_t> streamed;
  bool prints = false;

  std::uint64_t add_site(Site site) {
    sites.push_back(std::move(site));
    return sites.size() - 1;
  }
};

/// Also enforces the rules that show only once calls are inlined: those of barriers, array lengths and memory limits.
[[nodiscard]] Program lower(const ir::FunctionPtr& entry);

}  // namespace gyre::passes
