#pragma once

#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "gyre/loops.hpp"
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
  /// The queue that is full, if that is the fault. Its values are then the items wanted and the capacity.
  std::optional<std::uint32_t> queue{};

  [[nodiscard]] std::string describe(std::span<const std::uint64_t> values) const;
};

/// A Check that has failed, with its two values.
struct Fault {
  const Site* site;
  std::uint64_t first, second;

  [[nodiscard]] Error error() const;
};

/// The error for an entry that resizes or swaps a parameter, as only a pipeline that another calls can.
struct NeedsCallersArray : Error {
  using Error::Error;
};

/// Memory that a run takes from the pool before it starts, or a place where it may ask for more.
struct Array {
  std::string name;
  std::size_t element_bytes = 1;
  ir::Location where;
  Type result_element{};  ///< If it may turn out to hold one of the entry's result arrays.
  std::uint32_t origin =
      ir::Value::none;  ///< The inlined instruction that declares it, if it is an array that does not grow.
  // When it grows:
  bool keeps_content = false;
  std::size_t blocks = 1;  ///< A queue that kernels drain has two of one size.
};

/// How a pipeline asks for larger memory, in host memory that the device reaches directly. It fills this in and
/// pauses. The host answers in the same fields, and sets `wanted` to 0. Lengths count the array's elements.
struct RoomRequest {
  std::uint64_t wanted, array, room;
  std::array<std::uint64_t, 2> addresses;  ///< Of each block.
};

/// The immediate of an Allocate that a device adds for itself, whose length counts bytes.
inline constexpr std::uint64_t device_scratch = ~0ULL;

/// Whether a run changes the caller's memory through a parameter of this type. A queue's items are copied.
[[nodiscard]] inline bool is_written(Type parameter) { return parameter.is_buffer() && parameter.is_mutable(); }

/// A stride counts units of the element's alignment. This is the stride from an element to its neighbour in memory.
inline std::uint64_t dense_stride(Type element) { return element.size() / element.alignment(); }

/// The order of a flat entry's parameters, each of which is one scalar: for flattening, and for the host that passes
/// them.
struct ParameterLayout {
  ParameterLayout() = default;
  ParameterLayout(const ir::Function& entry, std::uint32_t queues, bool limits_iterations, bool grows);

  /// For each parameter as it was written, where its scalars start. Those of a buffer, and of the first items of a
  /// queue, are its address and then its length; with a shape, its address and then each axis's extent and stride.
  std::vector<std::uint32_t> first_scalar;
  std::uint32_t first_capacity = 0;  ///< The least capacity of each queue, by its number.
  std::optional<std::uint32_t> iteration_limit;
  std::uint32_t tables = 0;              ///< The address of the entry's constant tables.
  std::optional<std::uint32_t> request;  ///< The address of a RoomRequest, if any array or queue grows as it runs.
  std::uint32_t count = 0;
};

/// An entry as one pipeline with no calls, aggregates or implicit checks: what both devices start from.
struct LoweredEntry {
  ir::FunctionPtr source;
  ir::Function body;
  ParameterLayout parameters;
  std::vector<Site> sites;
  std::vector<Array> arrays;
  /// The body has an Output for each scalar of a result, or for an array's address, its length and any extents. The
  /// entry's queue parameters are results too, after the named ones.
  std::uint32_t output_slots = 0;
  std::string tables;  ///< Constants that are indexed at run time.
  /// The pairs of the entry's parameters, lesser first, that may be given the very same range.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> in_place;
  /// The entry's buffers of which each iteration touches only its own element, so that none is touched twice.
  std::vector<std::uint32_t> touched_once;
  /// Those of the body's parameters that are strides, each with the dense_stride() of its elements.
  std::vector<std::pair<std::uint32_t, std::uint64_t>> strides;
  std::uint32_t queues = 0;  ///< Those that are parameters of the entry come first.
  std::vector<OverflowChoice> overflows;
  /// For the Output of a result queue's address, if only growth can change it: a later one that has its first.
  std::map<std::uint32_t, std::uint32_t> first_addresses;
  bool prints = false, limits_iterations = false;

  std::uint64_t add_site(Site site) {
    sites.push_back(std::move(site));
    return sites.size() - 1;
  }
};

/// What some runs need of their code, and the others should not pay for.
struct Lowering {
  bool limits_iterations = false;  ///< Every `while` counts its rounds.
  bool is_for_capture = false;     ///< It will be recorded into a graph, with no host to drive its loops.

  auto operator<=>(const Lowering&) const = default;
};

/// Also enforces the rules that show only once calls are inlined: those of barriers, spreads, array lengths and
/// memory limits.
[[nodiscard]] LoweredEntry lower(const ir::FunctionPtr& entry, const Lowering& lowering = {});

}  // namespace gyre::passes
