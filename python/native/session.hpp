#pragma once

#include <mutex>

#include "arrays.hpp"
#include "gil.hpp"

namespace gyre::python {

/// A device as Python uses it. Gyre's own threads never hold a Python object or wait for the interpreter's lock:
/// the Python side keeps a run's arguments alive, and what a program prints waits here for a Python thread.
class Session {
 public:
  explicit Session(DeviceOptions options);

  [[nodiscard]] Argument argument(nb::handle value) const;
  /// The last `names.size()` values are named.
  [[nodiscard]] Arguments arguments(const nb::list& values, const nb::tuple& names) const;
  [[nodiscard]] RawBuffer wrap(const Array& array, std::shared_ptr<void> owner = {}) const;
  [[nodiscard]] nb::capsule lend(const RawBuffer& buffer, Type scalar, const std::vector<std::int64_t>& shape,
                                 Lending how) const;
  /// Another library may have queued work on a buffer that it has given back, so reusing one takes a wait for the
  /// whole GPU. That is put off until there is enough to be worth it.
  void reclaim(const RunOptions& next_run = {}) const;
  /// If `is_hurried` and the GPU is busy for long, the buffers are kept for another time.
  void reclaim_now(bool is_hurried) const;

  /// Takes results' memory from a Python callable, unless that is None. The callable must outlive the submission.
  [[nodiscard]] RunOptions with_allocator(RunOptions options, nb::handle allocator, std::uintptr_t stream) const;

  /// Says whether the run ended in time. A signal whose handler raises, as Ctrl-C's does, cancels it.
  [[nodiscard]] bool wait(const Run& run, std::optional<double> seconds) const;

  Device device;
  int gpu = Array::on_host;

 private:
  struct Output {
    std::mutex mutex;
    std::vector<std::string> lines;
  };
  struct Returned {
    std::mutex mutex;
    std::vector<RawBuffer> buffers;
    std::uint64_t bytes = 0;
  };

  std::shared_ptr<Output> output_ = std::make_shared<Output>();
  std::shared_ptr<Returned> returned_ = std::make_shared<Returned>();
};

/// Cancels it and waits, and lets its error pass.
void stop(const Run& run);

inline void* stream_of(std::uintptr_t handle) {
  return reinterpret_cast<void*>(handle);  // NOLINT(performance-no-int-to-ptr)
}

inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline nb::bytes bytes_of(std::string_view text) { return nb::bytes(text.data(), text.size()); }

/// Text that may not be valid UTF-8, as a message that quotes a file may not.
nb::str decoded(std::string_view text);

}  // namespace gyre::python
