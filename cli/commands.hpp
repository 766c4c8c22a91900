#pragma once

#include <optional>

#include "values.hpp"

namespace cli {

struct RunRequest {
  Invocation invocation;
  gyre::DeviceOptions device;
  std::vector<std::string> outs;  ///< NAME=PATH
  std::string out_folder, trace;
  std::optional<double> timeout;
  std::optional<std::uint64_t> iteration_limit;
  bool json = false, stats = false, explain = false;
  unsigned runs = 20;  ///< For `bench`.
};

/// Ctrl-C has ended the run.
struct Interrupted {};

/// The time-out and the iteration limit.
[[nodiscard]] gyre::RunOptions limits_of(const RunRequest& request);
/// Waits for a run, showing its progress if standard error is a terminal. Throws Interrupted.
gyre::Results watch(const gyre::Run& run);
/// Does work whose waits Ctrl-C cancels. Throws Interrupted.
void until_interrupted(const std::function<void()>& work);

void run(const RunRequest& request);
void bench(const RunRequest& request);
void info();
void warm_cache(const gyre::DeviceOptions& options);
/// Starts `gyre cache warm` as a process of its own, if the cache lacks the interpreter and none is at it already. A
/// short run ends long before its own process could have built that.
void warm_cache_detached(const gyre::Device& device);

/// For `--stats`.
void print_stats(const gyre::Device& device, const gyre::Probe& probe);

/// Opens the device, and says on standard error if "auto" found no GPU.
[[nodiscard]] gyre::Device open_device(const gyre::DeviceOptions& options);

}  // namespace cli
