// What the host does for memory that grows. tests/programs/growth.gyre has what growth means.
#include "steps.hpp"

namespace gyre::test {
namespace {

using Growth = OnDevice;
UNDER_EACH_STRATEGY(Growth);
ALSO_SIMULATED(Growth, {"simulated_persistent_sliced", "simulated_graph_sliced", "simulated_host"});

Entry growing(const std::string& name) {
  static const Module module = compiled(R"(
    use std.sort;
    kernel bump(x: mut [u32]) for i in len(x) { x[i] += 1; }
    kernel number(x: mut [u32]) for i in len(x) { x[i] = u32(i); }
    kernel mix(x: mut [u32]) for i in len(x) { x[i] = (x[i] + u32(i)) * 2654435761; }
    pipeline by_steps(steps: u64, each: u64) -> (length: u64) {
      var list: [u8; 0];
      for i in 0..steps { resize(list, len(list) + each); }
      length = len(list);
    }
    pipeline sized(calls: mut [u32], sizes: [u32]) -> (out: [u32]) {
      bump(calls);
      var made: [u32; sizes[0]];
      number(made);
      bump(calls);
      for i in 1..len(sizes) { resize(made, sizes[i]); bump(calls); }
      out = made;
    }
    pipeline sorts(start: u32, rounds: u32) -> (out: [u32]) {
      for round in 0..rounds {
        resize(out, start << round);
        mix(out);
        out = sort(out);
      }
    }
  )");
  return module[name];
}

TEST_P(Growth, DoublesAndGoesOnFromWhereItPaused) {
  EXPECT_EQ(device.run(growing("by_steps"), 64, 1024).value<u64>("length"), 65536U);
  EXPECT_EQ(std::pair(device.counters().growths, device.counters().queue_reruns), std::pair(u64{6}, u64{0}));
  EXPECT_EQ(device.counters().resident_bytes, 0U);
}

TEST_P(Growth, EndsAtTheBudgetInFewStepsAndLeaksNothing) {
  device = {};
  const Device small = reopened({.budget = 1U << 20, .tier = Tier::Compile});
  const Error error = expect_error(ErrorKind::OutOfMemory, "`list` cannot grow to ",
                                   [&] { static_cast<void>(small.run(growing("by_steps"), 1U << 30, 8192)); });
  EXPECT_EQ(error.location.value().line, 8U);
  EXPECT_LT(small.counters().growths, 16U);
  EXPECT_EQ(small.counters().resident_bytes, 0U);
  EXPECT_EQ(small.run(growing("by_steps"), 1, 900'000).value<u64>("length"), 900'000U);
}

TEST_P(Growth, IsStoppedByATimeOut) {
  const Prepared by_steps = device.prepare(growing("by_steps"));
  EXPECT_ERROR(Timeout, "time-out", by_steps.run({.timeout = Seconds(0.05)}, u64{1} << 40, 1));
  EXPECT_EQ(by_steps.run(3, 1000).value<u64>("length"), 3000U);
}

TEST_P(Growth, ServesEachStepOfASequence) {
  const Buffer<u32> x = device.allocate<u32>(1);
  device.run(Sequence().repeat(3, Sequence().step(step("grow"), x, 1000).step(step("triple"), x)));
  EXPECT_EQ(x.download(), U32s{((3 * 3 + 3) * 3 + 3) * 3});
}

TEST_P(Growth, LetsASortOfEitherKindSitInALoop) {
  U32s wanted;
  for (u32 round = 0; round < 4; ++round) {
    wanted.resize(1100U << round);
    for (u32 i = 0; i < wanted.size(); ++i) wanted[i] = (wanted[i] + i) * 2654435761U;
    std::ranges::sort(wanted);
  }
  EXPECT_TRUE(device.run(growing("sorts"), 1100, 4).read<u32>("out") == wanted);
}

using GrowthAnywhere = OnDevice;
ON_EACH_DEVICE(GrowthAnywhere);
ALSO_SIMULATED(GrowthAnywhere, {"simulated"});

TEST_P(GrowthAnywhere, LeavesASortsLoopPersistent) {
  for (const LoopChoice& loop : device.explain(growing("sorts")))
    EXPECT_EQ(loop.strategy, LoopStrategy::Persistent) << loop.describe();
  EXPECT_EQ(device.explain(growing("sorts")).size(), on_gpu() ? 1U : 0U);
}

TEST_P(GrowthAnywhere, IsEachItemsOwnInABatch) {
  device = {};
  const Device small = reopened({.budget = 64U << 20, .tier = Tier::Compile});
  const std::vector<U32s> sizes{{3}, {5000}, {2, 3000, 9000, 4}, {700, 1U << 30}, {900, 901}};
  std::vector<U32s> calls(sizes.size(), U32s(1));
  std::vector<Arguments> items;
  for (std::size_t i = 0; i < sizes.size(); ++i) items.push_back({calls[i], sizes[i]});
  const std::vector<Results> batch = small.prepare(growing("sized")).submit_batch(items).wait_all();
  EXPECT_ERROR(OutOfMemory, "cannot grow to 1073741824 elements", batch[3].read<u32>("out"));
  for (const std::size_t i : {0, 1, 2, 4}) {
    U32s wanted = iota(sizes[i][0]);
    wanted.resize(sizes[i].back());
    EXPECT_TRUE(batch[i].read<u32>("out") == wanted) << i;
    EXPECT_EQ(calls[i][0], 1 + sizes[i].size());
  }
  // Items that had ended were made to wait for the others, which must not outlast the batch.
  items.erase(items.begin() + 3);
  for (int run = 0; run < 2; ++run) small.prepare(growing("sized")).submit_batch(items).wait();
  EXPECT_EQ(calls[0][0], 6U);
}

TEST(Overflows, AreExplainedForEachCallThatPushes) {
  const Module module = compile(R"(
    kernel copy_all(x: [u32], q: queue<u32>) for i in len(x) { push(q, x[i]); }
    kernel take_all(x: mut [u32], q: queue<u32>) for i in len(x) { push(q, x[i..][0]); x[i] = 0; }
    kernel tell(q: queue<u32>) for item in q { print(item); push(q, item); }
    pipeline own(q: queue<u32>) { var x: [u32; 9]; copy_all(x, q); take_all(x, q); tell(q); }
  )");
  const auto lines = [&](const char* entry) {
    std::vector<std::string> all;
    for (const OverflowChoice& choice : module[entry].overflows()) all.push_back(choice.describe());
    return all;
  };
  const std::vector<std::string> own = lines("own");
  ASSERT_EQ(own.size(), 3U);
  EXPECT_TRUE(own[0].ends_with(":2: if `copy_all` fills a queue, the queue grows and only that step is repeated"));
  EXPECT_TRUE(
      own[1].ends_with("starts again with a larger one: the step cannot be repeated, since it reads and changes `x`"));
  EXPECT_TRUE(own[2].ends_with("since it prints"));
  EXPECT_NE(lines("take_all").at(0).find("the run fails"), std::string::npos);
}

}  // namespace
}  // namespace gyre::test
