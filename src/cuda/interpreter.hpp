#pragma once

#include <atomic>

#include "cuda/library.hpp"

namespace gyre::cuda {

/// The interpreter kernel of one device. It is compiled once for a machine, and then comes from the cache folder, or
/// from another device of the process. Thread-safe. It must be owned by a shared_ptr.
class Interpreter : public std::enable_shared_from_this<Interpreter> {
 public:
  explicit Interpreter(std::shared_ptr<Library> library);

  /// Loads it, and compiles it first if need be.
  [[nodiscard]] std::shared_ptr<const LoadedModule> load();
  /// Null if that would need the compiler.
  [[nodiscard]] std::shared_ptr<const LoadedModule> if_built();
  void build_in_background();

  /// As those of Device.
  bool warm();
  [[nodiscard]] bool needs_warming() const;

  const std::shared_ptr<Library> library;

 private:
  /// What any device of this process has built for this chip and driver, or null.
  [[nodiscard]] std::shared_ptr<const runtime::MachineCode> known_to_process() const;
  void tell_process(const Generated& image) const;

  const ModuleSource source_;
  const Digest process_key_;
  runtime::Memo<bool, const LoadedModule> loaded_{1};
  std::atomic<bool> is_asked_for_ = false;
};

}  // namespace gyre::cuda
