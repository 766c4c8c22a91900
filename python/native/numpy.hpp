#pragma once

#include <nanobind/ndarray.h>

#include <vector>

namespace gyre::python {

/// The array takes over the vector's memory. It has as many `Scalar`s as fill that.
template <class Scalar, class T>
nanobind::ndarray<nanobind::numpy, Scalar> as_numpy(std::vector<T> items) {
  auto* const kept = new std::vector<T>(std::move(items));
  const nanobind::capsule owner(kept, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  return {kept->data(), {kept->size() * sizeof(T) / sizeof(Scalar)}, owner};
}

}  // namespace gyre::python
