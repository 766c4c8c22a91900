// What a round of a device loop costs, and how soon one stops.
#include <thread>

#include "bench.hpp"

namespace bench {
namespace {

using gyre::LoopStrategy;

/// `bump` is the step of the baselines' grid barrier: each round, every element is incremented by another block.
constexpr std::string_view text = R"(
  fn bump(x: mut [u32], i: u64, round: u32) -> u32 {
    let at = (u32(i) + round * 256) % u32(len(x));
    let bumped = x[at] + 1;
    x[at] = bumped;
    return bumped;
  }
  kernel step(x: mut [u32], round: u32, goal: u32) for i in len(x) -> (more: bool by or) { more |= bump(x, i, round) < goal; }
  kernel step_to_flag(x: mut [u32], round: u32) for i in len(x) { bump(x, i, round); }
  pipeline by_reduction(n: u32, goal: u32) -> (x: [u32; n], round: u32) { while step(x, round, goal) { round += 1; } }
  pipeline by_memory(n: u32, goal: u32) -> (x: [u32; n], round: u32) { while x[0] < goal { step_to_flag(x, round); round += 1; } }

  kernel spin(x: mut [u32]) for i in len(x) { while true { x[i] += 1; } }
  pipeline endless(x: mut [u32]) { while true { step_to_flag(x, 0); } }
  pipeline endless_step(x: mut [u32]) { while x[0] < 5 { spin(x); } }

  kernel flood(n: u64, q: queue<u8>) for i in n { push(q, u8(i % 3)); }
  kernel sum(x: [u8]) for i in len(x) -> (all: u64 by add) { all += x[i]; }
  pipeline pushes(n: u64) -> (count: u64, all: u64) { var q: queue<u8>(n); flood(n, q); count = len(q); all = sum(q); }
)";

gyre::Device with_strategy(LoopStrategy strategy) {
  return gyre::Device::open({.name = "cuda", .cache_folder = "", .loops = strategy});
}

double per_round(const gyre::Device& gpu, const std::string& entry, u32 length) {
  constexpr u32 rounds = 2000;
  const gyre::Prepared loop = gpu.prepare(gyre::compile(text)[entry]);
  std::vector<gyre::Results> results;
  const double time = median_microseconds(7, [&] { results.push_back(loop.run(length, rounds)); });
  for (const gyre::Results& one : results) require(one.read<u32>("x") == std::vector<u32>(length, rounds), entry);
  return time / rounds;
}

double slowest_stop(const gyre::Device& device) {
  double slowest = 0;
  for (const char* entry : {"endless", "endless_step", "spin"}) {
    const gyre::Prepared endless = device.prepare(gyre::compile(text)[entry]);
    for (const u64 length : {100, 1 << 24}) {
      const gyre::Run run = endless.submit(device.allocate<u32>(length));
      std::this_thread::sleep_for(std::chrono::milliseconds(60));
      require(!run.is_done(), "an endless loop");
      slowest = std::max(slowest, microseconds([&] {
                           run.cancel();
                           require(run.wait_for(gyre::Seconds(10)), "a stop");
                         }));
      try {
        run.wait();
      } catch (const gyre::Error& error) {
        require(error.kind == gyre::ErrorKind::Cancelled, "a stop");
      }
    }
  }
  return slowest / 1000;
}

}  // namespace

void loop_overhead(const gyre::Device& gpu) {
  constexpr u32 length = 132 * 256;
  report("loop, condition by a reduction", per_round(gpu, "by_reduction", length), "us");
  report("loop, condition in memory, for each of its two barriers", per_round(gpu, "by_memory", length) / 2, "us");
  report("loop on one block", per_round(gpu, "by_reduction", 1024), "us");
  report("loop as a WHILE node", per_round(with_strategy(LoopStrategy::Graph), "by_reduction", length), "us");
  report("loop checked by the host", per_round(with_strategy(LoopStrategy::Host), "by_reduction", length), "us");
}

void stopping(const gyre::Device& gpu) {
  report("slowest stop",
         std::max({slowest_stop(gpu), slowest_stop(with_strategy(LoopStrategy::Graph)),
                   slowest_stop(with_strategy(LoopStrategy::Host))}),
         "ms");
  report("slowest stop, CPU device", slowest_stop(gyre::Device::open("cpu")), "ms");
}

void counters(const gyre::Device& gpu) {
  constexpr u64 count = (u64{1} << 32) + 5;
  const gyre::Prepared pushes = gpu.prepare(gyre::compile(text)["pushes"]);
  const double time = median_microseconds(1, [&] {
    const gyre::Results results = pushes.run(count);
    require(results.value<u64>("count") == count && results.value<u64>("all") == count, "2^32 + 5 pushes");
  });
  report("2^32 + 5 pushes", time / 1000, "ms");
}

}  // namespace bench
