#pragma once

#include "cuda/driver.hpp"
#include "gyre/device.hpp"

namespace gyre {

/// Device::open, with the driver from `get_driver`, which is called only if a GPU is wanted.
[[nodiscard]] Device open_device(const DeviceOptions& options, const cuda::Driver& (*get_driver)());

}  // namespace gyre
