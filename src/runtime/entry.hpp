#pragma once

#include "runtime/core.hpp"
#include "runtime/prologue.hpp"

namespace gyre::runtime {

using passes::is_written;

/// A lowered program with its signature. It knows no device.
struct Entry {
  explicit Entry(const ir::FunctionPtr& function, std::shared_ptr<const MachineCode> prebuilt = {},
                 const passes::Lowering& lowering = {});

  /// What an axis of a parameter must be as long as: one of an earlier parameter, or else a constant.
  struct ExtentRule {
    std::uint32_t parameter, axis;
    std::optional<std::uint32_t> model{};
    std::uint32_t model_axis = 0;
    std::int64_t constant = 0;
  };

  /// The first of the Outputs that hold a result array's extents, and how many they are.
  [[nodiscard]] std::pair<std::uint32_t, std::uint32_t> extent_outputs(std::size_t result) const;

  passes::LoweredEntry lowered;
  std::vector<ExtentRule> extent_rules;  ///< The prologue checks any other extent, but cannot name both shapes.
  std::vector<Parameter> parameters, results;
  std::vector<std::uint32_t> first_output;  ///< Of each result.
  std::vector<bool> is_queue;               ///< Of each result.
  std::shared_ptr<const MachineCode> prebuilt;
  /// A sequence's pipeline: its steps' arguments have been compared step by step, and may overlap otherwise.
  bool is_sequence = false;
  /// It has queues and no `mut` argument, so a run that fills one can start again.
  bool may_grow = false;
};

}  // namespace gyre::runtime
