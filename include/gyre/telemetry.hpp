#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "gyre/export.h"

namespace gyre {

// clang-format off
#define GYRE_COUNTERS(X) /* name, whether it is a level and not a total, meaning */                      \
  X(uploads,               false, "Copies to the device, after merging")                                 \
  X(upload_bytes,          false, "Bytes copied to the device")                                          \
  X(downloads,             false, "Copies from the device, after merging")                               \
  X(download_bytes,        false, "Bytes copied from the device")                                        \
  X(parameter_bytes,       false, "Uploaded bytes that were arguments or constant tables")               \
  X(fills,                 false, "Fills queued, after merging")                                         \
  X(transient_bytes,       false, "Device bytes taken for the length of one run")                        \
  X(resident_bytes,        true,  "Device bytes that buffers hold now")                                  \
  X(pooled_bytes,          true,  "Device bytes taken from the system, in use or idle")                  \
  X(launches,              false, "Kernels launched one by one")                                         \
  X(graph_launches,        false, "Graphs launched")                                                     \
  X(graphs_built,          false, "Graphs built")                                                        \
  X(waits,                 false, "Times the host waited for a run to reach a point")                    \
  X(pool_hits,             false, "Blocks and streams that were reused")                                 \
  X(pool_misses,           false, "Blocks and streams that had to be made")                              \
  X(cache_hits,            false, "Code found in memory, on disk or in a built module")                  \
  X(cache_misses,          false, "Code that had to be generated")                                       \
  X(jit_compilations,      false, "Modules that the driver compiled")                                    \
  X(queue_reruns,          false, "Runs started again with a larger queue")                              \
  X(stepwise_runs,         false, "Sequences run step by step, for debugging")                           \
  X(quarantined_bytes,     true,  "Bytes never to be reused, since work on them may not have ended")     \
  X(interpreted_launches,  false, "Launches that the GPU's interpreter ran, in place of machine code")   \
  X(compiled_reruns,       false, "Runs started again in machine code, since interpreting took long") \
  X(growths,               false, "Times that a run paused for a larger array or queue, and went on")
// clang-format on

/// A snapshot of what a device has done. Bytes are as asked for, without padding.
struct GYRE_API Counters {
#define GYRE_COUNTER_FIELD(name, ...) std::uint64_t name = 0;
  GYRE_COUNTERS(GYRE_COUNTER_FIELD)
#undef GYRE_COUNTER_FIELD

  /// One object, from name to number.
  [[nodiscard]] std::string json() const;
  /// The Prometheus text format, with the label device="`device`".
  [[nodiscard]] std::string prometheus(const std::string& device) const;
  /// The counters that are not zero, for people.
  [[nodiscard]] std::string table() const;
};

/// While one lives, every thread of the process times the phases of compiling and running, and devices time each
/// step. Phases are also NVTX ranges, for a profiler such as Nsight Systems. Only one can live at a time.
class GYRE_API Probe {
 public:
  struct Span {
    std::string name;
    double start_us = 0, duration_us = 0;
    unsigned thread = 0;  ///< From 1; 0 is the device.
    unsigned depth = 0;
    bool is_interpreted = false;  ///< Of a step that a GPU's interpreter ran.
  };

  Probe();
  ~Probe();
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;

  /// In order of their start. The first million are kept.
  [[nodiscard]] std::vector<Span> spans() const;
  /// Count and total time for each name.
  [[nodiscard]] std::string table() const;
  /// Trace Event JSON, which Perfetto opens.
  [[nodiscard]] std::string trace() const;

  struct GYRE_PRIVATE Recording;

 private:
  std::shared_ptr<Recording> recording_;
};

}  // namespace gyre
