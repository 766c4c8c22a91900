// Runs that are captured into another library's graph, and results in the caller's own memory.
#include "devices.hpp"
#include "fake_driver.hpp"

namespace gyre::test {
namespace {

constexpr const char* recorded_programs = R"(
  use std.sort;
  pipeline ordered(x: [u32]) -> (out: [u32]) { out = sort(x); }
  kernel add(x: mut [u32], n: u32) for i in len(x) { x[i] += n; }
  kernel gather(x: [u32], at: [u32], out: mut [u32]) for i in len(at) { out[i] = x[at[i]]; }
  pipeline picked(x: [u32], at: [u32]) -> (out: [u32; len(at)]) {
    var raised: [u32; len(x)];
    copy(raised, x);
    add(raised, 10);
    gather(raised, at, out);
  }
  pipeline count_to(x: mut [u32], limit: [u32]) { while x[0] < limit[0] { add(x, 1); } }
  pipeline many(x: mut [u32], rounds: u32) { for round in 0..rounds { add(x, 1); } }
  pipeline first(x: [u32]) -> (value: u32) { value = x[0]; }
  pipeline cut(x: [u32]) -> (out: [u32; len(x)]) { truncate(out, x[0]); }
  pipeline sized(x: [u32]) { var made: [u32; x[0]]; }
  kernel note(x: [u32], q: queue<u32>) for i in len(x) { push(q, x[i]); }
  pipeline noted(x: mut [u32], room: u32) { var q: queue<u32>(room); note(x, q); x[0] = u32(len(q)); }
  pipeline talk(x: [u32]) { print(x[0]); }
  pipeline halves(a: [u32; h, w], n: u32) -> (out: [u32; (h + 1) / 2, max(w, i64(n))]) {})";

class Recordings : public testing::Test {
 protected:
  Recordings() {
    driver.runs_kernels = driver.takes_recordings = true;
    open({.slice = Seconds(0)});
  }
  void TearDown() override {
    driver.captured = nullptr;
    driver.destroy_graph();
    device.synchronize();
    EXPECT_EQ(driver.misuses, std::vector<std::string>());
  }

  void open(const DeviceOptions& options) {
    device = FakeDriver::open(options);
    x = device.upload(U32s{1, 2, 3});
    at = device.upload(U32s{2, 0});
  }

  Results record(const std::string& name, const Arguments& arguments) {
    driver.captured = stream;
    EXPECT_TRUE(device.is_capturing(stream));
    return device.prepare_lazily(module[name]).record(arguments, {.stream = stream});
  }

  void replay() {
    driver.captured = nullptr;
    driver.replay(stream);
    device.synchronize(stream);
  }

  FakeDriver driver;
  CUstream_st* stream = driver.foreign_stream();
  const Module module = compile(recorded_programs);
  Device device;
  Buffer<u32> x, at;
};

TEST_F(Recordings, KeepTheirMemoryAsItIs) {
  EXPECT_ERROR(Argument, "as they grow", record("sized", {x}));
  record("noted", {x, 3});
  replay();
  EXPECT_EQ(x.download(), (U32s{3, 2, 3}));
  record("noted", {x, 2});
  EXPECT_ERROR(Fault, "the queue `q` is full", replay());
}

TEST_F(Recordings, RunOnlyWhenReplayedAndSeeTheDataOfThatTime) {
  record("add", {x, 1});
  const Buffer<u32> out = record("picked", {x, at}).buffer<u32>("out");
  driver.captured = nullptr;
  EXPECT_EQ(x.download(), (U32s{1, 2, 3}));
  device.trim();
  replay();
  EXPECT_EQ(out.download(), (U32s{14, 12}));
  at.upload(U32s{1, 1});
  replay();
  EXPECT_EQ(out.download(), (U32s{14, 14}));
}

TEST_F(Recordings, KeepTheirMemoryUntilTheGraphIsDestroyed) {
  const std::uint64_t before = device.counters().resident_bytes;
  record("picked", {x, at});
  replay();
  EXPECT_GT(device.counters().resident_bytes, before);
  driver.destroy_graph();
  device.synchronize();
  EXPECT_EQ(device.counters().resident_bytes, before);
}

TEST_F(Recordings, ReportAFaultOnceAtTheNextLook) {
  const Buffer<u32> out = record("picked", {x, at}).buffer<u32>("out");
  driver.captured = nullptr;
  at.upload(U32s{0, 7});
  EXPECT_ERROR(Fault, "in a replayed graph, in kernel `gather`: index 7", replay());
  at.upload(U32s{0, 1});
  replay();
  EXPECT_EQ(out.download(), (U32s{11, 12}));
}

TEST_F(Recordings, RunALoopToItsEndWithoutPausing) {
  const Buffer<u32> limit = device.upload(U32s{40});
  record("count_to", {x, limit});
  replay();
  EXPECT_EQ(x.download(), (U32s{40, 41, 42}));
}

TEST_F(Recordings, WriteOutACountedLoopThatTheHostRuns) {
  open({.loops = LoopStrategy::Host});
  record("many", {x, 3000});
  replay();
  EXPECT_EQ(x.download()[0], 3001U);
  EXPECT_ERROR(Argument, "more than 100000 nodes", record("many", {x, 1'000'000}));
  EXPECT_ERROR(Argument, "`count_to` cannot be captured: a loop needs the host", record("count_to", {x, at}));
}

TEST_F(Recordings, TakeASortWithItsLoopOverTheBytes) {
  const Results results = record("ordered", {x});
  x.upload(U32s{1U << 24, 300, 7});
  replay();
  EXPECT_EQ(results.read<u32>("out"), (U32s{7, 300, 1U << 24}));
}

TEST_F(Recordings, RefuseWhatNeedsTheHostAndAddNothing) {
  U32s host{1};
  EXPECT_ERROR(Argument, "the host must read its result `value`", record("first", {x}));
  EXPECT_ERROR(Argument, "`out`, whose place or length only the run can tell", record("cut", {x}));
  EXPECT_ERROR(Argument, "what it prints", record("talk", {x}));
  EXPECT_ERROR(Argument, "an argument is in host memory", record("add", {host, 1}));
  EXPECT_TRUE(driver.recorded.empty());
}

TEST_F(Recordings, AResultCanBeInTheCallersMemoryAndKnownBeforeTheRunEnds) {
  std::vector<Buffer<u32>> given;
  const RunOptions options{.allocate_result = [&](Type element, std::uint64_t count) {
    EXPECT_EQ(element, Type::U32);
    return given.emplace_back(device.allocate<u32>(count)).address();
  }};
  const gyre::Run run = device.prepare(module["picked"]).submit(options, x, at);
  const std::vector<PlannedArray> planned = run.planned_arrays().value();
  ASSERT_EQ(given.size(), 1U);
  EXPECT_EQ(planned.at(0).address, given[0].address());
  EXPECT_EQ(planned[0].shape, std::vector<std::int64_t>{2});
  run.wait();
  EXPECT_EQ(given[0].download(), (U32s{13, 11}));
  EXPECT_FALSE(device.prepare(module["cut"]).submit(x).planned_arrays());
}

TEST_F(Recordings, ExtentsHaveFormulas) {
  using Formulas = std::vector<std::vector<std::string>>;
  EXPECT_EQ(module["halves"].extent_formulas("out"), (Formulas{{"#0.0", "1", "+", "2", "/"}, {"#0.1", "$1", "max"}}));
  EXPECT_EQ(module["picked"].extent_formulas("out"), Formulas{{"#1"}});
  EXPECT_EQ(module["cut"].extent_formulas("out"), Formulas{{}});
}

}  // namespace
}  // namespace gyre::test
