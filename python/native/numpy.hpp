#pragma once

#include <nanobind/ndarray.h>

#include <vector>

#include "gil.hpp"

namespace gyre::python {

/// The array takes over the vector's memory. It has as many `Scalar`s as fill that.
template <class Scalar, class T>
nanobind::ndarray<nanobind::numpy, Scalar> as_numpy(std::vector<T> items) {
  auto* const kept = new std::vector<T>(std::move(items));
  const nanobind::capsule owner(kept, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  return {kept->data(), {kept->size() * sizeof(T) / sizeof(Scalar)}, owner};
}

/// The vector that `compute` gives. Other Python threads run meanwhile.
template <class Scalar>
nanobind::ndarray<nanobind::numpy, Scalar> computed_as_numpy(const auto& compute) {
  decltype(compute()) items;
  {
    const OthersRun others_run;
    items = compute();
  }
  return as_numpy<Scalar>(std::move(items));
}

}  // namespace gyre::python
