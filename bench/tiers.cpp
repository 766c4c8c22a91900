// How soon new programs answer with the interpreter, and with the driver's compiler alone.
#include <atomic>
#include <future>
#include <random>

#include "bench.hpp"

namespace bench {
namespace {

constexpr u32 rows = 1U << 20;

/// Has the interpreter, and no other code.
gyre::Device new_device(const gyre::Device& gpu, gyre::Tier tier) {
  return gyre::Device::open({.name = gpu.info().name, .cache_folder = "", .tier = tier});
}

u32 new_salt() {
  static std::atomic<u32> last = std::random_device()() >> 12;  // So that the driver's own cache has seen none of them.
  return ++last;
}

double new_kernel(const gyre::Device& device) {
  std::vector<u32> before(rows);
  std::ranges::generate(before, std::mt19937(1));
  std::vector<double> times(21);
  for (double& time : times) {
    const gyre::Buffer<u32> x = device.upload(before);
    const u32 salt = new_salt();
    const std::string text = chain_text(salt);
    time = microseconds([&] { device.run(gyre::compile(text)["chain"], x); });
    const std::vector<u32> after = x.download();
    for (u32 i = 0; i < rows; ++i) require(after[i] == chain_value(before[i], i, salt), "the new kernel");
  }
  return median(times) / 1e3;
}

/// Eight threads each run one new formula after another, while a ninth repeats a query that is compiled.
void service(const gyre::Device& device, const std::string& suffix) {
  constexpr gyre::Seconds length{1.5};
  const auto end = std::chrono::steady_clock::now() + length;
  const auto repeat = [&](const auto& entry_for) {
    const gyre::Buffer<u32> x = device.allocate<u32>(rows);
    std::vector<double> times;
    for (u32 last = 0; std::chrono::steady_clock::now() < end;) {
      const u32 salt = new_salt();
      u32 used = 0;
      times.push_back(microseconds([&] { used = entry_for(salt, x); }));
      last = chain_value(last, rows - 1, used);
      require(x.view(rows - 1).download()[0] == last, "a formula");
    }
    return times;
  };
  const u32 own_salt = new_salt();
  const gyre::Prepared query = device.prepare(gyre::compile(chain_text(own_salt))["chain"]);
  const gyre::Buffer<u32> scratch = device.allocate<u32>(rows);
  for (int run = 0; run < 2; ++run) query.run(scratch);  // The second compiles its fitted code.

  std::vector<std::future<std::vector<double>>> threads(8);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, repeat, [&](u32 salt, const gyre::Buffer<u32>& x) {
      device.run(gyre::compile(chain_text(salt))["chain"], x);
      return salt;
    });
  }
  std::vector<double> queries = repeat([&](u32, const gyre::Buffer<u32>& x) {
    query.run(x);
    return own_salt;
  });
  std::size_t formulas = 0;
  for (auto& thread : threads) formulas += thread.get().size();
  std::ranges::sort(queries);
  report("new formulas on 8 threads" + suffix, static_cast<double>(formulas) / length.count(), "a second");
  report("999 in 1,000 queries beside them" + suffix, queries[queries.size() * 999 / 1000] / 1e3, "ms");
}

}  // namespace

void tiers(const gyre::Device& gpu) {
  report("building the interpreter", microseconds([&] { gpu.warm(); }) / 1e3, "ms");
  for (const gyre::Tier tier : {gyre::Tier::Auto, gyre::Tier::Compile}) {
    const std::string suffix = tier == gyre::Tier::Auto ? "" : ", compiled";
    report("first answer of a kernel" + suffix, new_kernel(new_device(gpu, tier)), "ms");
    if (const auto time = vyre_library(new_device(gpu, tier)))
      report("first answers of vyre's library" + suffix, *time, "ms");
    service(new_device(gpu, tier), suffix);
  }
}

}  // namespace bench
