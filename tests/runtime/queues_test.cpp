#include <algorithm>

#include "devices.hpp"

namespace gyre::test {
namespace {

TEST(QueuePlans, CountBytesOccupancyAndChunks) {
  const QueuePlan plan =
      plan_queue({.initial_items = 256, .capacity = 1024, .entry_bytes = 16, .control_bytes = 128, .budget = 32768});
  EXPECT_EQ(std::tuple(plan.queue_bytes, plan.control_bytes, plan.resident_bytes, plan.occupancy_basis_points),
            std::tuple(16384, 128, 16512, 2500));
  EXPECT_FALSE(plan.is_chunked());
  const auto chunks = [](u64 window) {
    const QueuePlan cut =
        plan_queue({.initial_items = 4096, .capacity = 65536, .entry_bytes = 16, .budget = 2U << 20, .window = window});
    return std::pair(cut.chunks, cut.items_per_chunk);
  };
  EXPECT_EQ(chunks(8192), std::pair(u64{8}, u64{8192}));
  EXPECT_EQ(chunks(65535), std::pair(u64{2}, u64{65535}));
  EXPECT_EQ(chunks(UINT64_MAX), std::pair(u64{1}, u64{65536}));
  EXPECT_EQ(
      plan_queue({.initial_items = UINT64_MAX - 1, .capacity = UINT64_MAX, .entry_bytes = 1}).occupancy_basis_points,
      9999U);
}

TEST(QueuePlans, TakeAsMuchHeadroomAsTheBudgetHas) {
  const auto capacity = [](u64 budget) {
    return plan_queue({.initial_items = 10, .headroom = 90, .entry_bytes = 4, .control_bytes = 8, .budget = budget})
        .capacity;
  };
  EXPECT_EQ(std::tuple(capacity(1000), capacity(211), capacity(48)), std::tuple(100, 50, 10));
  EXPECT_ERROR(OutOfMemory, "takes 48 bytes, and the budget is 7", capacity(7));
}

TEST(QueuePlans, NameTheFirstThingThatIsWrong) {
  QueueRequest request{.initial_items = 5,
                       .headroom = UINT64_MAX,
                       .control_bytes = UINT64_MAX,
                       .budget = 47,
                       .host_sync = HostSync::EachRound,
                       .window = 0};
  EXPECT_ERROR(Argument, "window is 0", plan_queue(request));
  request.window = 1;
  EXPECT_ERROR(Argument, "overflows", plan_queue(request));
  request.headroom = 0;
  EXPECT_ERROR(Argument, "0 bytes", plan_queue(request));
  request.headroom.reset();
  EXPECT_ERROR(Argument, "capacity is 0", plan_queue(request));
  request.capacity = 4;
  EXPECT_ERROR(Argument, "0 bytes", plan_queue(request));
  request.entry_bytes = UINT64_MAX;
  EXPECT_ERROR(Argument, "starts with 5 items", plan_queue(request));
  request.capacity = 5;
  EXPECT_ERROR(Argument, "would wait", plan_queue(request));
  request.host_sync = HostSync::Final;
  EXPECT_ERROR(Argument, "overflows", plan_queue(request));
  request.entry_bytes = 8;
  EXPECT_ERROR(Argument, "with its control", plan_queue(request));
  request.control_bytes = 8;
  EXPECT_ERROR(OutOfMemory, "budget is 47", plan_queue(request));
  request.budget = 48;
  EXPECT_EQ(plan_queue(request).resident_bytes, 48U);
}

using Queues = OnDevice;
UNDER_EACH_STRATEGY(Queues);

Entry queued(const std::string& name) {
  static const Module module = compiled(R"(
    // `busy` counts the items in flight, and keeps the most.
    kernel branch(work: queue<u32>, busy: mut [u32], leaf: u32 = 0) for n in work {
      atomic_max(busy[1], atomic_add(busy[0], 1) + 1);
      if n > leaf { push(work, n - 1); push(work, n - 1); }
      atomic_add(busy[0], u32.MAX);
    }
    kernel range(n: u64, q: queue<u32>) for i in n { push(q, u32(i)); }
    kernel draw(n: u64, next: mut [u32], q: queue<u32>) for i in n { push(q, atomic_add(next[0], 1)); }
    pipeline tickets(n: u64, q: queue<u32>) { var next: [u32; 1]; draw(n, next, q); }
    kernel range_and_sum(n: u64, q: queue<u32>) for i in n -> (sum: u64 by add) {
      spread e in 0..i { sum += 1; }
      push(q, u32(i));
    }
  )");
  return module[name];
}

U32s sorted(U32s items) {
  std::ranges::sort(items);
  return items;
}

TEST_P(Queues, AreDrainedByTheirPlanAWindowAtATime) {
  for (const u64 window : {5000, 100, 1}) {
    U32s busy(2);
    const QueuePlan plan = plan_queue({.initial_items = 3, .capacity = 1536, .entry_bytes = 4, .window = window});
    device.reset_counters();
    const Drained drained = device.drain(queued("branch"), plan, {U32s(3, 9), busy});
    EXPECT_EQ(std::tuple(drained.items, drained.rounds, drained.peak), std::tuple(3069, 10, 1536));
    EXPECT_TRUE(busy[0] == 0 && busy[1] >= 1 && busy[1] <= window) << busy[1];
  }
  const QueuePlan small = plan_queue({.capacity = 1535, .entry_bytes = 4});
  EXPECT_ERROR(Fault, "to hold 1536 items, and its capacity is 1535",
               device.drain(queued("branch"), small, {U32s(3, 9), U32s(2)}));
  EXPECT_ERROR(Argument, "must hold its first items", device.drain(queued("branch"), small, {U32s(2000), U32s(2)}));
  EXPECT_ERROR(Argument, "not a queue kernel", device.drain(queued("range"), small, {1, U32s()}));
  EXPECT_ERROR(Argument, "have 4 bytes",
               device.drain(queued("branch"), plan_queue({.capacity = 1, .entry_bytes = 8}), {}));
}

using QueueArguments = OnDevice;
ON_EACH_DEVICE(QueueArguments);

TEST_P(QueueArguments, AreCopiedAndComeBackAsResults) {
  const Buffer<u32> first = device.upload(U32s{70, 80});
  const Prepared range = device.prepare(queued("range"));
  device.reset_counters();
  EXPECT_EQ(sorted(range.run({.read_back = {{"q"}}}, 3, queue(first, 5)).read<u32>("q")), (U32s{0, 1, 2, 70, 80}));
  EXPECT_EQ(std::pair(device.counters().waits, device.counters().queue_reruns), std::pair(u64{1}, u64{0}));
  EXPECT_EQ(first.download(), (U32s{70, 80}));
  EXPECT_EQ(range.run(0).read<u32>("q"), U32s());
  EXPECT_ERROR(Argument, "is queue<u32>, and was given", range.run(1, std::vector<float>(1)));
}

TEST_P(QueueArguments, GrowWithinTheBudget) {
  const Device small = reopened({.budget = 16U << 20});
  const Prepared range = small.prepare(queued("range"));
  EXPECT_TRUE(sorted(range.submit({.read_back = {{"q"}}}, 300'000, queue(U32s(), 1)).wait().read<u32>("q")) ==
              iota(300'000));
  EXPECT_EQ(std::pair(small.counters().growths, small.counters().queue_reruns), std::pair(u64{1}, u64{0}));
  EXPECT_ERROR(OutOfMemory, "`q` cannot grow to 5000000 elements", range.run(5'000'000, queue(U32s(), 1)));
  EXPECT_EQ(range.run(1).read<u32>("q"), U32s{0});
}

TEST_P(QueueArguments, GrowByStartingAgainIfTheStepCannotBeRepeated) {
  const Device small = reopened({.budget = 16U << 20});
  const Prepared tickets = small.prepare(queued("tickets"));
  EXPECT_TRUE(sorted(tickets.submit({.read_back = {{"q"}}}, 300'000, queue(U32s(), 1)).wait().read<u32>("q")) ==
              iota(300'000));
  EXPECT_EQ(std::pair(small.counters().growths, small.counters().queue_reruns), std::pair(u64{0}, u64{1}));
  EXPECT_ERROR(OutOfMemory, "to hold 5000000 items, and its capacity is 1; it cannot grow",
               tickets.run(5'000'000, queue(U32s(), 1)));
  EXPECT_EQ(tickets.run(1).read<u32>("q"), U32s{0});
}

TEST_P(QueueArguments, GrowBeforeALaterRunChangesTheirInput) {
  const Buffer<u32> first = device.upload(U32s{7});
  const gyre::Run run = device.prepare(queued("range")).submit(2, queue(first, 1));
  first.fill(9);
  EXPECT_EQ(sorted(run.wait().read<u32>("q")), (U32s{0, 1, 7}));
}

TEST_P(QueueArguments, AndReductionsWorkForEachItemOfABatch) {
  const std::vector<u64> lengths{0, 3, 3000, 50};
  std::vector<Arguments> items;
  items.reserve(lengths.size());
  for (const u64 length : lengths) items.push_back({length, queue(U32s(), 10)});
  const std::vector<Results> results = device.prepare(queued("range_and_sum")).submit_batch(items).wait_all();
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    EXPECT_TRUE(sorted(results[i].read<u32>("q")) == iota(lengths[i]));
    EXPECT_EQ(results[i].value<u64>("sum"), lengths[i] * (lengths[i] - 1) / 2);
  }
}

TEST(QueueCounters, PassTwoToTheThirtySecond) {
  REQUIRE_GPU();
  const Module module = compiled(R"(
    kernel flood(n: u64, q: queue<u8>, x: mut [u8]) for i in n { push(q, 1); if i == 0 { x[0] += 1; } }
    pipeline overflows(n: u64, x: mut [u8]) { var q: queue<u8>(1000); flood(n, q, x); }
  )");
  EXPECT_ERROR(Fault, "to hold 4294967301 items",
               open("cuda").run(module["overflows"], (u64{1} << 32) + 5, std::vector<u8>(1)));
}

}  // namespace
}  // namespace gyre::test
