#pragma once

#include "cuda/driver.hpp"
#include "runtime/backend.hpp"

namespace gyre::cuda {

/// `driver` must outlive the backend. Throws Error (NoDevice) if the GPU is missing or too old.
[[nodiscard]] std::unique_ptr<runtime::Backend> open_backend(const Driver& driver, int ordinal,
                                                             const DeviceOptions& options);

}  // namespace gyre::cuda
