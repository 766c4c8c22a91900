#pragma once

#include <mutex>

#include "runtime/core.hpp"
#include "runtime/prologue.hpp"

namespace gyre::runtime {

/// A lowered program with its signature. It knows no device.
struct Entry {
  explicit Entry(const ir::FunctionPtr& function, std::shared_ptr<const MachineCode> prebuilt = {});

  passes::Program program;
  std::vector<Parameter> parameters, results;
  std::vector<std::uint32_t> first_output;  ///< Of each result.
  std::shared_ptr<const MachineCode> prebuilt;
  /// A sequence's pipeline: its steps' arguments have been compared step by step, and may overlap otherwise.
  bool is_sequence = false;
};

/// An entry compiled for one device.
class Prepared {
 public:
  struct Variant {
    std::unique_ptr<Executable> executable;
    std::unique_ptr<Prologue> prologue;
  };

  Prepared(std::shared_ptr<Core> core, std::shared_ptr<const Entry> entry);

  /// The one for batches is compiled when it is first wanted.
  Variant& variant(bool for_batches);

  const std::shared_ptr<Core> core;
  const std::shared_ptr<const Entry> entry;
  std::shared_ptr<Allocation> tables;

 private:
  Variant compile(bool for_batches);

  Variant single_, batched_;
  std::mutex mutex_;
};

}  // namespace gyre::runtime
