#pragma once

#include <nanobind/nanobind.h>

#include <gyre/gyre.hpp>

namespace gyre::python {

namespace nb = nanobind;

/// Another library's memory, held for as long as this lives.
struct Array {
  static constexpr int on_host = -1;

  /// Of a contiguous object with the buffer protocol.
  static Array of_host(nb::handle object, Element element);
  /// Of memory that `owner` holds, whose strides count elements from the one at `address`.
  static Array of_strided(nb::handle owner, std::uintptr_t address, Element element, bool is_writable,
                          std::vector<std::int64_t> extents, std::vector<std::int64_t> strides);
  /// Of what `__dlpack__` gave.
  static Array of_capsule(nb::handle capsule);
  /// Of an object whose type has that C interface, with no call into Python.
  static Array exchange(nb::handle interface, nb::handle object);

  /// Makes `span` all the memory that `shape` reaches from the element at `first`.
  void cover(void* first);

  HostSpan span;  ///< Its type is Void if DLPack's is none of Gyre's.
  int gpu = on_host;
  bool is_contiguous = true;
  Shape shape{};
  bool keeps_shape = false;   ///< As an argument.
  std::uintptr_t stream = 0;  ///< The one that its content is ready in, if it is on a GPU.
  std::shared_ptr<void> owner{};
};

struct Lending {
  bool is_versioned, is_copy;
};

/// A DLPack capsule of `buffer` as scalars of that shape. `release` is called, on any thread, when it is given up.
nb::capsule export_buffer(const RawBuffer& buffer, int gpu, Type scalar, const std::vector<std::int64_t>& shape,
                          Lending how, const std::function<void()>& release);

}  // namespace gyre::python
