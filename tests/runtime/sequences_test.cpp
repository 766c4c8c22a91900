#include "steps.hpp"

namespace gyre::test {
namespace {

using Sequences = OnDevice;
ON_EACH_DEVICE(Sequences);
ALSO_SIMULATED(Sequences, {"simulated"});

struct Outcome {
  U32s before, midway, after;
  std::vector<Pair> pairs;
  std::vector<std::pair<u64, bool>> loops;
  friend bool operator==(const Outcome&, const Outcome&) = default;
};

Outcome run_each_kind_of_step(const Device& device) {
  const Buffer<u32> x = device.upload(iota(4));
  const Buffer<u32> flag = device.allocate<u32>(2);
  const Buffer<Pair> pairs = device.allocate<Pair>(2);
  Outcome outcome;
  Sequence sequence;
  sequence.read(x, outcome.before).fill(x, 1).upload(x, U32s{5, 6}, 1).step_list(step("add"), {x, 1}, 2);
  sequence.read(x, outcome.midway, {4, 8}).fill(pairs, {2, 0.5}).upload(x, U32s{0}).fill(x.view(3), 0);
  const Sequence inner = Sequence().step(step("add"), x, 2).step(step("above"), x, 8, flag.view(1));
  sequence.repeat(2, Sequence().repeat_until({flag.view(1)}, 100, inner).step(step("triple"), x));
  sequence.repeat_until({flag.view(0, 1), StopWhen::NotZero}, 3, Sequence().step(step("add"), x, 1));
  sequence.read(x, outcome.after).read(pairs, outcome.pairs);
  for (const LoopOutcome& loop : device.run(sequence).loops())
    outcome.loops.emplace_back(loop.iterations, loop.reached_limit);
  return outcome;
}

TEST_P(Sequences, RunInOrderAndGiveTheSameBytesStepByStep) {
  const Outcome outcome = run_each_kind_of_step(device);
  EXPECT_EQ(outcome,
            (Outcome{{0, 1, 2, 3}, {7, 8}, {99, 162, 171, 99}, {{2, 0.5}, {2, 0.5}}, {{1, false}, {3, true}}}));
  EXPECT_EQ(device.counters().stepwise_runs, 0U);
  const Device stepwise = reopened({.stepwise = true});
  EXPECT_EQ(run_each_kind_of_step(stepwise), outcome);
  EXPECT_EQ(stepwise.counters().stepwise_runs, 1U);
}

TEST_P(Sequences, RepeatWithOneWaitAndReuseTheirCodeAndGraphs) {
  use_machine_code();
  const auto run = [&](u32 length, u32 amount, u64 times) {
    const Buffer<u32> x = device.allocate<u32>(length);
    U32s out;
    Sequence sequence;
    sequence.fill(x, 1).repeat(times, Sequence().step(step("add"), x, amount).step(step("add"), x, 1)).read(x, out);
    device.prepare(sequence);
    EXPECT_TRUE(out.empty());
    device.reset_counters();
    device.submit(sequence).wait();
    EXPECT_EQ(out, U32s(length, static_cast<u32>(1 + times * (amount + 1))));
    return device.counters();
  };
  const Counters first = run(100, 2, 1024);
  const Counters second = run(5000, 7, 2048);
  EXPECT_EQ(std::tuple(first.waits, first.jit_compilations, first.graphs_built), std::tuple(1, 0, on_gpu() ? 1 : 0));
  EXPECT_EQ(std::tuple(second.waits, second.cache_misses, second.graphs_built), std::tuple(1, 0, 0));
  EXPECT_EQ(second.graph_launches > 0, on_gpu());
  EXPECT_EQ(run(3, 1, 1001).waits, 1U);
}

TEST_P(Sequences, CompileNothingThatRepeatsZeroTimes) {
  const Buffer<u32> x = device.allocate<u32>(2);
  U32s out;
  U32s never{1};
  device.run(Sequence().fill(x, 3).repeat(0, Sequence().step(step("triple"), x).read(x, never)).read(x, out));
  EXPECT_TRUE(out == U32s(2, 3) && never.empty());
  EXPECT_EQ(device.counters().cache_misses + device.counters().launches, 0U);
  EXPECT_TRUE(device.run(Sequence()).loops().empty());
}

TEST_P(Sequences, ThatAreRefusedChangeNothing) {
  const Buffer<u32> x = device.upload(iota(4));
  U32s slot{42};
  const auto after_fill = [&] { return Sequence().fill(x, 9).read(x, slot); };
  U32s other;
  EXPECT_ERROR(Argument, "item 2 of the sequence: 8 bytes from 12 do not lie",
               device.run(after_fill().read(x, other, {12, 8})));
  EXPECT_ERROR(Argument, "0 bytes from 17", device.run(after_fill().read(x, other, {17, 0})));
  EXPECT_ERROR(Argument, "launch count of 0", device.run(after_fill().step_list(step("add"), {x}, 0)));
  EXPECT_ERROR(Argument, "overlap", device.run(after_fill().repeat(0, Sequence().step(step("shift"), x, x))));
  EXPECT_ERROR(Argument, "has results", device.run(after_fill().step(step("doubled"), x)));
  EXPECT_ERROR(Argument, "do not lie", device.run(after_fill().upload(x, iota(5))));
  EXPECT_ERROR(Argument, "stops on one scalar", device.run(after_fill().repeat_until({x}, 1, {})));
  std::vector<std::vector<std::byte>> slots(1);
  EXPECT_ERROR(Argument, "2 buffers with 2 ranges into 1 slot",
               Sequence().read_all(std::vector<RawBuffer>{x, x}, std::vector<ByteRange>(2), slots));
  EXPECT_TRUE(x.download() == iota(4) && slot == U32s{42});
}

TEST_P(Sequences, MergeFillsAndUploadsWhereNoStepLiesBetween) {
  const Buffer<u32> x = device.allocate<u32>(6);
  const Buffer<u32> y = device.allocate<u32>(2);
  const auto counted = [&](const Sequence& sequence) {
    device.reset_counters();
    device.run(sequence);
    return std::tuple(device.counters().fills, device.counters().uploads, device.counters().upload_bytes);
  };
  EXPECT_EQ(counted(Sequence()
                        .fill(x, 1)
                        .fill(y, 1)
                        .fill(x, 2)
                        .upload(x, U32s{3, 3}, 2)
                        .upload(y, U32s{7})
                        .upload(x, U32s{4, 4}, 1)
                        .upload(y, U32s{8}, 1)),
            std::tuple(1, 2, 20));
  EXPECT_TRUE(x.download() == (U32s{2, 4, 4, 3, 2, 2}) && y.download() == (U32s{7, 8}));
  EXPECT_EQ(counted(Sequence().upload(y, U32s{1}).fill(y, 5)), std::tuple(1, 0, 0));
  EXPECT_EQ(counted(Sequence().upload(y, U32s{1}).step(step("triple"), y).upload(y, U32s{2}, 1)), std::tuple(0, 2, 8));
  EXPECT_EQ(y.download(), (U32s{3, 2}));
  device.run(Sequence().upload(x, iota(6)).fill(x.view(1, 2), 9));
  EXPECT_EQ(x.download(), (U32s{0, 9, 9, 3, 4, 5}));
}

TEST_P(Sequences, MergeReadsAndGiveEachSlotItsOwnRange) {
  const Buffer<u8> x = device.upload(std::vector<u8>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17});
  std::vector<std::vector<std::byte>> slots(4, std::vector<std::byte>(100));
  const std::byte* const storage = slots[0].data();
  device.reset_counters();
  device.run(Sequence().read_all(std::vector<RawBuffer>(4, x), std::vector<ByteRange>{{12, 4}, {0, 8}, {18, 0}, {4, 8}},
                                 slots));
  EXPECT_EQ(std::tuple(device.counters().downloads, device.counters().download_bytes, device.counters().waits),
            std::tuple(1, 16, 1));
  EXPECT_EQ(std::tuple(slots[0].size(), slots[1].size(), slots[2].size(), slots[3].size()), std::tuple(4, 8, 0, 8));
  EXPECT_TRUE(slots[0][0] == std::byte{12} && slots[1][7] == std::byte{7} && slots[3][0] == std::byte{4} &&
              slots[0].data() == storage);
}

TEST_P(Sequences, NameTheLineOfTheStepThatFaults) {
  U32s borrowed{1, 2};
  device.run(Sequence().step(step("add"), borrowed, 1).step(step("triple"), borrowed));
  EXPECT_EQ(borrowed, (U32s{6, 9}));
  const Error error = expect_error(ErrorKind::Fault, "kernel `poke`: index 7", [&] {
    device.run(
        Sequence().step(step("poke"), borrowed, 0).repeat(1ULL << 40, Sequence().step(step("poke"), borrowed, 7)));
  });
  EXPECT_NE(error.location.value().text.find("kernel poke"), std::string::npos);
}

TEST_P(Sequences, RunForeignPtxAloneOrAsAStep) {
  use_machine_code();
  if (is_simulated()) GTEST_SKIP() << "the simulated GPU does not run foreign PTX";
  UncheckedPtx kernel{R"(.version 8.0
    .target sm_70
    .address_size 64
    .visible .entry stamp(.param .u64 x, .param .u32 n) {
      .reg .b64 a; .reg .b32 v;
      ld.param.u64 a, [x]; ld.param.u32 v, [n]; red.global.add.u32 [a], v; ret;
    })",
                      "stamp",
                      {Type::buffer(Type::U32, true), Type::U32},
                      32};
  const Buffer<u32> x = device.allocate<u32>(1);
  const Entry stamp = load_unchecked(kernel);
  if (!on_gpu()) {
    EXPECT_ERROR(Argument, "cannot run PTX", device.run(stamp, 1, x, 1));
    return;
  }
  device.run(stamp, 2, x, 1);
  kernel.cooperative = true;
  device.run(Sequence()
                 .step(step("triple"), x)
                 .repeat(10, Sequence().step(load_unchecked(kernel), 1, x, 1))
                 .repeat(600, Sequence().step(stamp, 1, x, 1)));
  EXPECT_EQ(x.download()[0], 64 * 3 + 610 * 32U);
  EXPECT_EQ(device.counters().jit_compilations, 2U);
  EXPECT_ERROR(Argument, "at least one block", device.run(Sequence().step(stamp, 0, x, 1)));
  const Buffer<u32> flag = device.allocate<u32>(1);
  device.run(Sequence().fill(x, 0).repeat_until({flag}, 99,
                                                Sequence().step(stamp, 1, x, 1).step(step("above"), x, 150, flag)));
  EXPECT_EQ(x.download()[0], 160U);
  // It must not run while an earlier step waits for memory.
  device.run(Sequence().fill(x, 0).repeat(2, Sequence().step(step("grow"), x, 1000).step(stamp, 1, x, 1)));
  EXPECT_EQ(x.download()[0], 2 * (3 + 32U));
  kernel.kernel = "missing";
  EXPECT_ERROR(Argument, "no kernel `missing`", device.prepare(load_unchecked(kernel)));
  kernel.ptx += "nonsense";
  EXPECT_ERROR(Argument, "nonsense", device.prepare(load_unchecked(kernel)));
}

}  // namespace
}  // namespace gyre::test
