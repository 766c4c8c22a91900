#pragma once

#include <optional>

#include "values.hpp"

namespace cli {

struct RunRequest {
  Invocation invocation;
  gyre::DeviceOptions device;
  std::vector<std::string> outs;  ///< NAME=PATH
  std::string trace;
  std::optional<double> timeout;
  bool json = false, stats = false;
  unsigned runs = 20;  ///< For `bench`.
};

void run(const RunRequest& request);
void bench(const RunRequest& request);
void info();

/// Opens the device, and says on standard error if "auto" found no GPU.
[[nodiscard]] gyre::Device open_device(const gyre::DeviceOptions& options);

}  // namespace cli
