// gyre_bench [NAME...] runs the named benchmarks, or all that this machine can.
#include <iostream>

#include "bench.hpp"

namespace bench {

void report(const std::string& name, double value, const std::string& unit) {
  std::cout << name << '\t' << value << '\t' << unit << '\n' << std::flush;
}

void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error("wrong result: " + what);
}

gyre::Buffer<u8> random_bytes(const gyre::Device& device, u64 count, u64 seed) {
  static const gyre::Module module = gyre::compile(
      "use std.bits; kernel k(x: mut [u8], seed: u64) for i in len(x) { x[i] = u8(scramble(i + (seed << 40))); }");
  gyre::Buffer<u8> bytes = device.allocate<u8>(count);
  device.run(module["k"], bytes, seed);
  return bytes;
}

}  // namespace bench

int main(int argc, char** argv) try {
  const std::vector<std::string> names(argv + 1, argv + argc);
  if (names.size() == 2 && names[0] == "--first-run") {
    bench::first_run_of_process(names[1]);
    return 0;
  }
  using Benchmark = std::pair<std::string, void (*)(const gyre::Device&)>;
  const std::vector<Benchmark> all{{"cpu", bench::cpu_speed},        {"compile", bench::compile_time},
                                   {"cache", bench::warm_cache},     {"bandwidth", bench::bandwidth},
                                   {"latency", bench::latency},      {"transfers", bench::transfers},
                                   {"scan", bench::scanning},        {"soak", bench::soak},
                                   {"loops", bench::loop_overhead},  {"stop", bench::stopping},
                                   {"counters", bench::counters},    {"deep", bench::deep_graphs},
                                   {"skewed", bench::skewed_graphs}, {"cg", bench::solver},
                                   {"vyre", bench::vyre_programs},   {"primitives", bench::primitives},
                                   {"tiers", bench::tiers}};
  const gyre::Device best = gyre::Device::open({.cache_folder = "", .tier = gyre::Tier::Compile});
  std::cout << "# " << best.info().description << '\n';
  for (const auto& [name, run] : all) {
    if (!names.empty() && std::ranges::count(names, name) == 0) continue;
    if (name == "cpu") {
      run(gyre::Device::open({.name = "cpu", .threads = 1}));
    } else if (best.info().is_gpu || name == "vyre") {
      run(best);
      best.trim();
    } else {
      std::cout << "# skipped " << name << ": it needs a GPU\n";
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
