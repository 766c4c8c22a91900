#pragma once

#include "session.hpp"

namespace gyre::python {

/// Repeats a call that the package has once checked, for positional arguments of the same classes on the same device:
/// numbers, Buffers, arrays with DLPack's C interface, and CuPy's. Only those last need Python, which costs more than
/// the launch. At anything else it declines, and the package takes the call and words the error.
class Shortcut {
 public:
  /// `model` is that call's arguments. `stream` is not among the options. With `has_exact_ranks`, a flat parameter
  /// takes only arrays of one axis. `readers` are functions that must go on giving the very objects that they give now.
  Shortcut(const Session& session, Prepared prepared, RunOptions options, const nb::tuple& model, bool has_exact_ranks,
           const nb::list& readers);

  /// These give a run, or None. `allocator` is as for Session::with_allocator.
  [[nodiscard]] std::optional<Run> call(const nb::tuple& values, nb::handle allocator) const;
  [[nodiscard]] nb::object submit(const nb::tuple& values, nb::handle allocator) const;

 private:
  struct Slot {
    Type type;
    nb::object kind;
    /// At most one of these is there: DLPack's C interface, or a function that makes an Array of the value.
    nb::object interface, take;
    bool is_tensor;  ///< PyTorch's, which has states that DLPack does not show.
    bool has_item;   ///< A NumPy number.
  };

  [[nodiscard]] std::optional<Run> start(const nb::tuple& values, nb::handle allocator, bool is_awaited) const;
  [[nodiscard]] std::optional<Argument> argument(const Slot& slot, nb::handle value, std::uintptr_t& stream) const;
  [[nodiscard]] bool is_plain_tensor(nb::handle tensor) const;
  [[nodiscard]] static Array array_of(const Slot& slot, nb::handle value);
  /// Raises the version of each PyTorch tensor that the call may change, as `_arrays.note_writes` does.
  void note_writes(const nb::tuple& values) const;

  const Session& session_;
  Prepared prepared_;
  RunOptions options_;
  bool has_exact_ranks_;
  std::vector<Slot> slots_;
  std::vector<std::pair<nb::object, nb::object>> readings_;  ///< Each reader, and what it gave.
  nb::object native_, with_shape_, requires_grad_, is_neg_, tensors_, extents_, item_;  // Names of attributes.
  mutable nb::object raise_versions_,
      is_grad_enabled_;  ///< Each is found at its first use, since PyTorch may be absent.
};

}  // namespace gyre::python
