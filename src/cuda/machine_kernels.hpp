#pragma once

#include <atomic>

#include "cuda/library.hpp"

namespace gyre::cuda {

/// A plan's kernels as machine code, which is made when it is wanted or in the background. Thread-safe. It must be
/// owned by a shared_ptr.
class MachineKernels : public std::enable_shared_from_this<MachineKernels> {
 public:
  /// Takes the kernels out of the plan.
  MachineKernels(std::shared_ptr<Library> library, passes::Plan& plan, const runtime::Request& request);

  /// Null until they have all been loaded.
  [[nodiscard]] const std::vector<LoadedKernel>* get() const { return loaded_view_; }
  /// Whether load() would need no compiler.
  [[nodiscard]] bool are_cached() const;
  /// Large kernels compile in parallel.
  void load();
  void load_in_background();
  [[nodiscard]] bool is_on_its_way() const { return is_asked_for_; }
  /// Ends the work in the background, as far as that can be ended.
  void abandon() { is_abandoned_ = true; }
  /// About how long the compiler takes.
  [[nodiscard]] Seconds compile_time() const;

  const std::shared_ptr<const std::vector<passes::Kernel>> sources;

 private:
  /// The kernels of one module.
  struct Part {
    std::size_t first, operations;
    ModuleSource source;
  };

  void compile_part(std::size_t part);

  const std::shared_ptr<Library> library_;
  const std::shared_ptr<const runtime::MachineCode> prebuilt_;
  const bool is_fitted_, has_while_nodes_;
  std::vector<Part> parts_;

  std::atomic<bool> is_asked_for_ = false, is_abandoned_ = false;
  std::atomic<std::size_t> parts_compiled_ = 0;  ///< In the background.
  std::mutex mutex_;
  std::vector<LoadedKernel> loaded_;
  std::atomic<const std::vector<LoadedKernel>*> loaded_view_ = nullptr;
};

}  // namespace gyre::cuda
