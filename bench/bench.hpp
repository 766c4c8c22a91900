#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include <gyre/gyre.hpp>

namespace bench {

using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

/// Prints "name<TAB>value<TAB>unit", which scripts/report.py reads.
void report(const std::string& name, double value, const std::string& unit);
/// Throws unless a timed result is right.
void require(bool holds, const std::string& what);

double microseconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// After one run to warm up.
double median_microseconds(int runs, const auto& work) {
  work();
  std::vector<double> times(static_cast<std::size_t>(runs));
  for (double& time : times) time = microseconds(work);
  return median(times);
}

/// Random bytes, made on the device.
gyre::Buffer<u8> random_bytes(const gyre::Device& device, u64 count, u64 seed);

/// Ten rounds of multiply-add, shift and xor on `x`: the baselines' 30-operation kernel. Each salt is a new program.
std::string chain_text(u32 salt);
u32 chain_value(u32 value, u32 index, u32 salt);

void bandwidth(const gyre::Device& gpu);
void compile_time(const gyre::Device& gpu);
void warm_cache(const gyre::Device& gpu);
/// The other process of warm_cache().
void first_run_of_process(const std::string& cache_folder);
void cpu_speed(const gyre::Device& cpu);
void latency(const gyre::Device& gpu);
void transfers(const gyre::Device& gpu);
void scanning(const gyre::Device& gpu);
void soak(const gyre::Device& gpu);
void loop_overhead(const gyre::Device& gpu);
void stopping(const gyre::Device& gpu);
void counters(const gyre::Device& gpu);
void deep_graphs(const gyre::Device& gpu);
void skewed_graphs(const gyre::Device& gpu);
void solver(const gyre::Device& gpu);
void primitives(const gyre::Device& gpu);
/// New programs, with the interpreter and without.
void tiers(const gyre::Device& gpu);

/// Without a GPU, only their compiling.
void vyre_programs(const gyre::Device& gpu);
/// Its operations from file to result, one after another, in ms. Nothing if they are not there.
std::optional<double> vyre_library(const gyre::Device& gpu);

}  // namespace bench
