// What the run time adds to the driver's own costs.
#include <unistd.h>

#include <fstream>
#include <random>

#include "bench.hpp"

namespace bench {
namespace {

const gyre::Module& small_steps() {
  static const gyre::Module module = gyre::compile(R"(
    kernel add(x: mut [u32], n: u32) for i in len(x) { x[i] += n; }
    kernel flip(x: mut [u32]) for i in len(x) { x[i] ^= x[i] >> 7; }
    kernel triple(x: mut [u32]) for i in len(x) { x[i] *= 3; }
    kernel poke(x: mut [u32], at: u32) for i in 1 { x[at] += 1; }
    pipeline copied(x: [u32], n: u32) -> (y: [u32; n]) { copy(y, x[..n]); add(y, 1); })");
  return module;
}

std::vector<u32> kilobyte() {
  std::vector<u32> words(256);
  std::ranges::generate(words, std::mt19937(1));
  return words;
}

bool grew_by(const std::vector<u32>& now, u32 amount) {
  return std::ranges::equal(now, kilobyte(), [&](u32 after, u32 before) { return after == before + amount; });
}

double resident_megabytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / 1e6;
}

void sequence(const gyre::Device& gpu) {
  const gyre::Module& steps = small_steps();
  const gyre::Buffer<u32> x = gpu.upload(kilobyte());
  const gyre::Sequence thousand = gyre::Sequence().repeat(
      1000, gyre::Sequence().step(steps["add"], x, 1).step(steps["flip"], x).step(steps["triple"], x));
  gpu.prepare(thousand);
  gpu.reset_counters();
  constexpr int runs = 11;
  report("step of a sequence", median_microseconds(runs, [&] { gpu.run(thousand); }) / 3000, "us");
  report("waits of a sequence", static_cast<double>(gpu.counters().waits) / (runs + 1), "");
  std::vector<u32> wanted = kilobyte();
  for (u32& word : wanted) {
    for (int round = 0; round < 1000 * (runs + 1); ++round) word = ((word + 1) ^ (word + 1) >> 7) * 3;
  }
  require(x.download() == wanted, "the sequence");
}

void batch(const gyre::Device& gpu, const gyre::Prepared& add) {
  std::vector<gyre::Arguments> items(1000);
  for (gyre::Arguments& item : items) item = {gpu.upload(kilobyte()), 1};
  report("batch of 1,000", median_microseconds(9, [&] { add.submit_batch(items).wait(); }), "us");
  report("1,000 calls",
         median_microseconds(9,
                             [&] {
                               for (const gyre::Arguments& item : items) add.run_list(item);
                             }),
         "us");
  for (const gyre::Arguments& item : items)
    require(grew_by(gyre::Buffer<u32>(std::get<gyre::RawBuffer>(item[0].value)).download(), 20), "the batch");
}

}  // namespace

void latency(const gyre::Device& gpu) {
  constexpr int runs = 2001;
  const gyre::Prepared add = gpu.prepare(small_steps()["add"]);
  std::vector<u32> host = kilobyte();
  const gyre::Buffer<u32> resident = gpu.upload(host);
  report("launch and wait", median_microseconds(runs, [&] { add.submit(resident, 1).wait(); }), "us");
  report("call with 1 KiB", median_microseconds(runs, [&] { add.run(host, 1); }), "us");
  require(grew_by(resident.download(), runs + 1) && grew_by(host, runs + 1), "the launches");
  sequence(gpu);
  batch(gpu, add);
}

void transfers(const gyre::Device& gpu) {
  constexpr u64 bytes = 256U << 20;
  const std::vector<u8> host = random_bytes(gpu, bytes, 3).download();
  const gyre::Buffer<u8> resident = gpu.allocate<u8>(bytes);
  std::vector<u8> back(bytes, 1);
  report("upload, pageable", bytes / median_microseconds(9, [&] { resident.upload(host); }) / 1e3, "GB/s");
  report("download, pageable", bytes / median_microseconds(9, [&] { resident.download_to(back); }) / 1e3, "GB/s");
  require(back == host, "the transfers");
}

void soak(const gyre::Device& gpu) {
  const gyre::Module& steps = small_steps();
  const gyre::Prepared add = gpu.prepare(steps["add"]);
  const gyre::Buffer<u32> x = gpu.upload(kilobyte());
  const gyre::Buffer<u32> scratch = gpu.upload(kilobyte());
  std::vector<u32> host = kilobyte();
  const std::vector<gyre::Arguments> pair{{x.view(0, 100), 1}, {x.view(100), 1}};
  u32 added = 0;
  u32 faults = 0;
  const auto mixed = [&](u32 runs) {
    for (u32 run = 0; run < runs; run += 8, added += 6) {
      add.run(x, 1);
      add.run(host, 0);
      const gyre::Run first = add.submit(x, 1);
      add.submit(x, 1).wait();
      first.wait();
      add.submit_batch(pair).wait();
      gpu.run(gyre::Sequence().repeat(2, gyre::Sequence().step(steps["add"], x, 1)));
      gpu.run(steps["copied"], x, run % 256);
      try {
        gpu.run(steps["poke"], scratch, run % 264);
      } catch (const gyre::Error&) {
        ++faults;
      }
    }
  };
  mixed(50'000);
  const double host_before = resident_megabytes();
  const u64 device_before = gpu.counters().pooled_bytes;
  mixed(1'000'000);
  report("host growth in a million runs", resident_megabytes() - host_before, "MB");
  report("device growth in a million runs", static_cast<double>(gpu.counters().pooled_bytes - device_before) / 1e6,
         "MB");
  require(grew_by(x.download(), added) && faults > 0, "the mixed runs");
}

}  // namespace bench
