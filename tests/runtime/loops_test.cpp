#include <future>
#include <thread>

#include "endless.hpp"
#include "fake_driver.hpp"

namespace gyre::test {
namespace {

using namespace std::chrono_literals;

using Loops = OnDevice;
UNDER_EACH_STRATEGY(Loops);
ALSO_SIMULATED(Loops, {"simulated_persistent", "simulated_graph_sliced", "simulated_host"});

Entry loop(const std::string& name) {
  static const Module module = compiled(R"(
    kernel add(x: mut [u32]) for i in len(x) -> (least: u32 by min) { x[i] += 1; least = min(least, x[i]); }
    kernel spin(x: mut [u32]) for i in len(x) { spread e in 0..i % 50 { while i % 997 == 1 { x[i] += 1; } } }
    kernel halve(x: mut [u32]) for i in len(x) { while x[i] > 0 { x[i] /= 2; } }
    kernel narrow(x: mut [u32]) for g in 1 with lane in 32 { x[lane] += 1; }
    kernel broad(x: mut [u32]) for g in 1 with lane in 64 { x[lane] += 1; }
    pipeline endless(x: mut [u32]) { while true { add(x); } }
    pipeline endless_within(x: mut [u32]) { for k in 0..2 { while add(x) != k || true { } } }
    pipeline endless_idle(x: mut [u32]) { var k: u64; while true { k += 1; if k == 0 { add(x); } } }
    pipeline endless_step(x: mut [u32]) { while add(x) > 0 { spin(x); } }
    pipeline count_to(n: u32, limit: u32) -> (x: [u32; n], rounds: u32) {
      while add(x) < limit { rounds += 1; }
      fill(x[0..1], 7);
    }
    pipeline mixed(x: mut [u32]) { while x[0] < 10 { narrow(x); broad(x); } }
  )",
                                        "loops.gyre");
  return module[name];
}

TEST_P(Loops, ThatNeverEndAreStoppedAndLeaveTheDeviceUsable) {
  for (const char* name : {"endless", "endless_within", "endless_idle", "endless_step"}) {
    for (const u64 length : {100, 50'000}) {
      SCOPED_TRACE(name + (' ' + std::to_string(length)));
      const Prepared endless = device.prepare(loop(name));
      EXPECT_ERROR(Timeout, "time-out", endless.run({.timeout = 5ms}, device.allocate<u32>(length)));
      EXPECT_ERROR(Timeout, "more than 50 times", endless.run({.iteration_limit = 50}, device.allocate<u32>(length)));
      const gyre::Run run = endless.submit(device.allocate<u32>(length));
      EXPECT_FALSE(run.wait_for(5ms));
      run.cancel();
      EXPECT_ERROR(Cancelled, "cancelled", run.wait());
      EXPECT_EQ(device.run(loop("count_to"), length, 20).value<u32>("rounds"), 19U);
    }
  }
}

TEST_P(Loops, MayGoRoundAsOftenAsTheirLimit) {
  EXPECT_EQ(device.run(loop("count_to"), RunOptions{.iteration_limit = 9}, 5, 10).value<u32>("rounds"), 9U);
  EXPECT_EQ(expect_error(ErrorKind::Timeout, "iteration limit",
                         [&] { device.run(loop("count_to"), RunOptions{.iteration_limit = 8}, 5, 10); })
                .location.value()
                .line,
            12U);
  const u64 compilations = device.counters().jit_compilations;
  device.run(loop("count_to"), RunOptions{.iteration_limit = 1000}, 5, 10);
  EXPECT_EQ(device.counters().jit_compilations, compilations);
  device.run(loop("halve"), RunOptions{.iteration_limit = 8}, U32s{255, 3});
  EXPECT_ERROR(Timeout, "in kernel `halve`", device.run(loop("halve"), RunOptions{.iteration_limit = 8}, U32s{3, 256}));
}

TEST_P(Loops, ReportTheirProgress) {
  const gyre::Run run = device.prepare(loop("endless")).submit({.timeout = hang_limit}, device.allocate<u32>(5000));
  for (u64 seen = 0, changes = 0; changes < 2; changes += std::exchange(seen, run.rounds()) < seen ? 1 : 0)
    ASSERT_FALSE(run.wait_for(1ms));
  run.cancel();
  EXPECT_ERROR(Cancelled, "cancelled", run.wait());
}

TEST_P(Loops, TakeOneWaitWithinASliceAndNoNewCodeForNewArguments) {
  const Device patient = reopened({.slice = 1000s, .tier = Tier::Compile});
  const Prepared count_to = patient.prepare(loop("count_to"));
  count_to.run(10, 10);
  patient.reset_counters();
  for (const u32 length : {3, 70'000}) {
    U32s expected(length, 40);
    expected[0] = 7;
    EXPECT_TRUE(count_to.run({.read_back = {{"x"}}}, length, 40).read<u32>("x") == expected);
  }
  const Counters counters = patient.counters();
  EXPECT_EQ(counters.jit_compilations, 0U);
  if (GetParam().ends_with("_host") || GetParam().ends_with("sliced")) {
    EXPECT_GT(counters.waits, 2U);
  } else {
    EXPECT_EQ(std::pair(counters.waits, counters.graphs_built), std::pair(u64{2}, u64{0}));
  }
}

TEST_P(Loops, RunFromSeveralThreadsOnOnePreparedEntry) {
  const Prepared count_to = device.prepare(loop("count_to"));
  std::vector<std::future<void>> threads;
  threads.reserve(6);
  for (u32 thread = 0; thread < 6; ++thread) {
    threads.push_back(std::async(std::launch::async, [=] {
      for (u32 limit = 1; limit < 40; limit += 5 + thread) {
        const u32 length = thread % 2 == 0 ? 10 : needs_gpu(GetParam()) ? 300'000 : 3000;
        const Results results = count_to.run(length, limit);
        EXPECT_EQ(std::pair(results.value<u32>("rounds"), results.read<u32>("x").back()), std::pair(limit - 1, limit));
      }
    }));
  }
}

TEST_P(Loops, OfSequencesNestAndTellHowTheyEnded) {
  const Buffer<u32> x = device.allocate<u32>(20'000);
  const Buffer<u32> flags = device.allocate<u32>(2);
  U32s between;
  U32s after;
  const Sequence inner = Sequence().step(step("add"), x, 1).step(step("above"), x, 30, flags.view(0, 1));
  const Sequence outer = Sequence()
                             .repeat_until({flags.view(0, 1)}, 7, inner)
                             .repeat(2, Sequence().step(step("add"), x, 10))
                             .step(step("above"), x, 100, flags.view(1));
  const Sequence whole = Sequence()
                             .repeat_until({flags.view(1)}, 1000, outer)
                             .read(x, between)
                             .fill(x.view(0, 1), 5)
                             .repeat(3, Sequence().step(step("triple"), x))
                             .read(x, after);
  const std::vector<LoopOutcome> loops = device.run(whole).loops();
  EXPECT_TRUE(between == U32s(20'000, 114));
  EXPECT_EQ(std::pair(after[0], after.back()), std::pair(135U, 3078U));
  EXPECT_EQ(std::tuple(loops[0].iterations, loops[0].reached_limit, loops[1].iterations), std::tuple(5, false, 1));
  EXPECT_EQ(device.explain(whole).size(), on_gpu() ? 2U : 0U);
}

TEST(Strategies, AreChosenWithAReasonOrRefusedWithOne) {
  FakeDriver fake;
  const auto chosen = [](const std::string& name, DeviceOptions options = {}) {
    return FakeDriver::open(std::move(options)).explain(loop(name)).at(0).describe();
  };
  EXPECT_EQ(chosen("endless"),
            "loops.gyre:7: persistent: its steps fit in one kernel, where a barrier costs less than a launch");
  EXPECT_EQ(chosen("mixed"),
            "loops.gyre:15: host: its groups have 32 and 64 lanes, and a kernel has one size; the driver is older than "
            "CUDA 12.4");
  EXPECT_EQ(chosen("endless", {.loops = LoopStrategy::Host}), "loops.gyre:7: host: it was asked for");
  EXPECT_ERROR(Argument, "cannot take the strategy `graph`: the driver is older",
               chosen("endless", {.loops = LoopStrategy::Graph}));
  EXPECT_ERROR(Argument, "cannot take the strategy `persistent`: its groups",
               chosen("mixed", {.loops = LoopStrategy::Persistent}));
  fake.version = 12040;
  EXPECT_EQ(chosen("mixed"), "loops.gyre:15: graph: its groups have 32 and 64 lanes, and a kernel has one size");
  EXPECT_ERROR(Argument, "the slice", FakeDriver::open({.slice = -1s}));
}

TEST(Strategies, CountTheSharedMemoryOfReductions) {
  FakeDriver fake;  // A block has 64 KiB, as on sm_75.
  fake.version = 12040;
  const auto chosen = [](int sums) {
    std::string results, adds, names, total;
    for (int k = 0; k < sums; ++k) {
      const std::string name = "s" + std::to_string(k);
      results.append(k == 0 ? "" : ", ").append(name).append(": f64 by add");
      adds.append(name).append(" += x[i] * ").append(std::to_string(k)).append(".5;");
      names.append(k == 0 ? "" : ", ").append(name);
      total.append(k == 0 ? "" : " + ").append(name);
    }
    const Module module =
        compile(R"(
      kernel turn(x: mut [f64]) for group in 1 with lane in 256 {
        shared tile: [f64; 6144];
        tile[lane * 24] = x[lane];
        barrier();
        x[lane] = tile[(255 - lane) * 24] / 2.0;
      }
      kernel sums(x: [f64]) for i in len(x) -> ()" +
                results + ") {" + adds + "}\n" + "pipeline p(x: mut [f64]) { while true { turn(x); let (" + names +
                ") = sums(x); if " + total + " < 1.0 { break; } } }");
    return FakeDriver::open().explain(module["p"]).at(0).describe();
  };
  // Beside the tile's 48 KiB, each sum takes half a KiB.
  EXPECT_NE(chosen(2).find(": persistent:"), std::string::npos);
  EXPECT_NE(chosen(36).find(": graph: its kernels and their reductions need more"), std::string::npos);
}

TEST(WatchedRuns, LeaveNothingOpenOnceTheirHandlesAreGone) {
  FakeDriver fake;
  for (int round = 0; round < 10; ++round) {
    {
      const Device device = FakeDriver::open({.loops = LoopStrategy::Host});
      const Prepared endless = device.prepare(loop("endless"));
      const RunOptions options{.timeout = 1ms, .on_done = [](const Error*) { std::this_thread::sleep_for(20ms); }};
      EXPECT_ERROR(Timeout, "time-out", endless.run(options, device.allocate<u32>(64)));
      EXPECT_ERROR(Timeout, "time-out", endless.submit(options, device.allocate<u32>(64)).wait());
    }
    // On a busy machine a run may be slow to stop, and is then released after its wait has ended.
    ASSERT_TRUE(eventually([&] {
      const std::scoped_lock lock(fake.mutex);
      return fake.live_handles() == 0;
    }));
  }
}

TEST(Strategies, GiveWayWhereTheDriverRefusesThem) {
  FakeDriver fake;
  fake.version = 12040;
  fake.most_cooperative_blocks = 1;
  const Device device = FakeDriver::open();
  device.run(loop("endless"), device.allocate<u32>(100'000));
  EXPECT_EQ(fake.count["cuLaunchCooperativeKernel"], 3U);
  // The fake runs no kernel, so a loop that the host checks never ends.
  fake.fail_next = "cuGraphAddNode";
  EXPECT_ERROR(Timeout, "time-out", device.run(loop("mixed"), RunOptions{.timeout = 50ms}, device.allocate<u32>(64)));
  fake.fail_next = "cuGraphAddNode";
  const Device forced = FakeDriver::open({.loops = LoopStrategy::Graph});
  EXPECT_ERROR(Driver, "add a loop to a graph", forced.run(loop("mixed"), forced.allocate<u32>(64)));
  EXPECT_EQ(fake.misuses, std::vector<std::string>());
}

}  // namespace
}  // namespace gyre::test
