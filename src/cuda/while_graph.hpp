#pragma once

#include <functional>

#include "cuda/graph.hpp"
#include "passes/plan/plan.hpp"

namespace gyre::cuda {

/// The kernel that sets a WHILE node's condition from the run's Status.
class Conditioner {
 public:
  explicit Conditioner(const Context& context);

  CUfunc_st* function = nullptr;

 private:
  ModuleHandle module_;
};

/// A Graph step as WHILE nodes, one within another. Its kernels take their arguments from a table, so it serves every
/// run that has the same Binding.
class WhileGraph {
 public:
  struct Binding {
    std::uint64_t status = 0, mailbox = 0, table = 0, slice_nanoseconds = 0;
    /// If its kernels are interpreted, the address and the size of their room.
    std::optional<std::pair<std::uint64_t, std::uint64_t>> room{};

    friend bool operator==(const Binding&, const Binding&) = default;
  };

  WhileGraph(const Context& context, const Conditioner& conditioner, Binding binding,
             std::span<const passes::Step> steps, std::uint32_t loop,
             const std::function<Launch(std::uint32_t step)>& describe);

  void queue(CUstream_st* stream) const;

  const Binding binding;

 private:
  const Context& context_;
  GraphHandle graph_;
  GraphExecHandle executable_;
};

}  // namespace gyre::cuda
