#include "steps.hpp"

namespace gyre::test {
namespace {

using Buffers = OnDevice;
ON_EACH_DEVICE(Buffers);

TEST_P(Buffers, MoveWholeAndRangedData) {
  const Buffer<u32> x = device.allocate<u32>(6);
  EXPECT_EQ(x.download(), U32s(6));
  x.upload(U32s{7, 8}, 3);
  x.view(0, 2).fill(0x01020304);
  EXPECT_EQ(x.download(), (U32s{0x01020304, 0x01020304, 0, 7, 8, 0}));
  x.view(1, 2).copy_from(x.view(3, 2));
  EXPECT_EQ(x.view(1).view(1).download(0, 2), (U32s{8, 7}));
  EXPECT_ERROR(Argument, "2 elements from 5 do not lie within the buffer, which has 6", x.upload(U32s{1, 2}, 5));
  EXPECT_ERROR(Argument, "do not lie within", x.view(2, ~0ULL - 1));
  EXPECT_ERROR(Argument, "overlap", x.view(0, 3).copy_from(x.view(2, 3)));
  EXPECT_ERROR(Argument, "holds u32, not f32", Buffer<float>(RawBuffer(x)));
}

TEST_P(Buffers, FillWithAnyElement) {
  const Buffer<Pair> pairs = device.allocate<Pair>(37);
  pairs.view(1).fill({3, 0.1});
  EXPECT_EQ(pairs.download()[0], (Pair{0, 0}));
  EXPECT_EQ(pairs.download(1), std::vector<Pair>(36, {3, 0.1}));
  const Buffer<std::uint16_t> shorts = device.allocate<std::uint16_t>(4);
  shorts.view(1).fill(0x0102);
  shorts.view(3).fill_with(std::array{std::byte{0xFF}});
  EXPECT_EQ(shorts.download(), (std::vector<std::uint16_t>{0, 0x0102, 0x0102, 0xFFFF}));
}

TEST_P(Buffers, UploadManyWithOneWaitAndCountNoEmptyCopy) {
  const U32s a{1, 2, 3};
  const std::vector<double> none;
  const std::string text = "gyre";
  const std::vector<RawBuffer> all =
      device.upload_all(std::array{HostSpan::of(a), HostSpan::of(none), HostSpan::of(text)});
  const Counters counted = device.counters();
  EXPECT_EQ(std::tuple(counted.waits, counted.uploads, counted.upload_bytes, counted.resident_bytes),
            std::tuple(1, 2, 16, 16));
  EXPECT_EQ(Buffer<u32>(all[0]).download(), a);
  EXPECT_TRUE(Buffer<double>(all[1]).download().empty());
  device.run(step("add"), device.allocate<u32>(0));
}

TEST_P(Buffers, CarryLargePageableAndPinnedData) {
  const U32s words = random_words(5'300'001);
  const Buffer<u32> x = device.upload(words);
  EXPECT_TRUE(x.download() == words);
  U32s borrowed = words;
  device.prepare(step("add")).submit(borrowed, 1).wait();
  EXPECT_TRUE(borrowed[0] == words[0] + 1 && borrowed.back() == words.back() + 1);

  const Pinned<u32> pinned = device.allocate_pinned<u32>(1000);
  x.download_to(pinned, 5);
  const Pinned<u32> own = device.pin(std::span(borrowed));
  device.run(step("sum"), pinned, pinned, own.first(1000));
  EXPECT_EQ(borrowed[999], 2 * words[1004]);
}

TEST_P(Buffers, OfAnotherDeviceAreRefused) {
  const Buffer<u32> foreign = reopened({}).upload(U32s{1});
  EXPECT_ERROR(Argument, "`x` is a buffer of another device", device.run(step("add"), foreign));
  EXPECT_ERROR(Argument, "another device", device.allocate<u32>(1).copy_from(foreign));
  EXPECT_ERROR(Argument, "never allocated", device.run(step("add"), Buffer<u32>()));
}

TEST_P(Buffers, OutliveEveryHandleWhileWorkUsesThem) {
  std::optional<gyre::Run> run;
  {
    const Device brief = reopened({});
    const Module module = compile("pipeline p(x: [u32]) -> (y: [u32; len(x)]) { copy(y, x); y[0] = 5; }");
    run = brief.prepare(module["p"]).submit(brief.upload(iota(3)));
  }
  EXPECT_EQ(run->wait().read<u32>("y"), (U32s{5, 1, 2}));
}

TEST_P(Buffers, OrderTheRunsThatTouchThem) {
  const Prepared add = device.prepare(step("add"));
  const Prepared triple = device.prepare(step("triple"));
  const Prepared sum = device.prepare(step("sum"));
  const Buffer<u32> x = device.allocate<u32>(50'000);
  const Buffer<u32> seen = device.allocate<u32>(50'000);
  std::vector<gyre::Run> runs;
  u32 value = 0;
  u32 total = 0;
  for (u32 round = 0; round < 60; ++round) {  // More than may be in flight at once.
    runs.push_back(add.submit(x, round));
    runs.push_back(sum.submit(x, seen, seen));
    runs.push_back(triple.submit(x));
    total += value += round;
    value *= 3;
  }
  EXPECT_EQ(x.download(49'999), U32s{value});
  EXPECT_EQ(seen.download(49'999), U32s{total});
}

TEST_P(Buffers, ComeFromPoolsSoThatASteadyRunAllocatesNothing) {
  const Prepared doubled = device.prepare(step("doubled"));
  const U32s x = iota(100'000);
  for (int warm_up = 0; warm_up < 2; ++warm_up) EXPECT_EQ(doubled.run(x).read<u32>("y")[3], 6U);
  device.reset_counters();
  for (int run = 0; run < 5; ++run) EXPECT_EQ(doubled.run(x).read<u32>("y")[3], 6U);
  EXPECT_EQ(device.counters().pool_misses, 0U);
  EXPECT_GT(device.counters().pool_hits, 0U);
  EXPECT_EQ(device.counters().resident_bytes, 0U);
}

TEST_P(Buffers, StayWithinTheBudgetByTrimmingFirst) {
  const Device small = reopened({.budget = 1'000'000});
  static_cast<void>(small.allocate<u8>(600'000));
  const Buffer<u8> held = small.allocate<u8>(999'000);
  EXPECT_LE(small.counters().pooled_bytes, 1'000'000U);
  EXPECT_ERROR(OutOfMemory, "2000 bytes wanted, 999256 in use, 1000000 allowed", small.allocate<u8>(2000));
  EXPECT_ERROR(OutOfMemory, "4000 bytes wanted", small.run(step("doubled"), iota(1000)));
  EXPECT_ERROR(Argument, "overflows", small.allocate<u64>(1ULL << 62));
  EXPECT_ERROR(OutOfMemory, "allowed", device.allocate<u8>(device.info().memory / 100 * 91));
  EXPECT_EQ(held.download(5, 1)[0], 0);
}

TEST_P(Buffers, WrapTheCallersOwnMemory) {
  const Buffer<u32> theirs = reopened({}).upload(iota(4));
  auto* const pointer = reinterpret_cast<u32*>(theirs.address());  // NOLINT(performance-no-int-to-ptr)
  const auto owner = std::make_shared<int>();
  {
    const Buffer<u32> wrapped = device.wrap(pointer + 1, 2, owner);
    device.run(step("add"), wrapped, 10);
    EXPECT_EQ(owner.use_count(), 2);
    EXPECT_ERROR(Argument, "overlap", device.run(step("shift"), wrapped, device.wrap(pointer, 2)));
  }
  EXPECT_EQ(owner.use_count(), 1);
  EXPECT_EQ(theirs.download(), (U32s{0, 11, 12, 3}));
  U32s host(4);
  EXPECT_ERROR(Argument, "wrap", device.wrap(on_gpu() ? host.data() : nullptr, 4));
  EXPECT_ERROR(Argument, "not aligned",
               device.run(step("add"), device.wrap(theirs.address() + 1, Element::of<u32>(), 1, {})));
}

}  // namespace
}  // namespace gyre::test
