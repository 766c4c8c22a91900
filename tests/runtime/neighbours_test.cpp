// Gyre beside other libraries that fill the GPU, get stuck in the driver, or capture graphs.
#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <vector>

#include "cuda/turns.hpp"
#include "endless.hpp"
#include "fake_driver.hpp"

namespace gyre::test {
namespace {

using namespace std::chrono_literals;

class Neighbours : public testing::Test {
 protected:
  ~Neighbours() override {
    is_over_.set_value();
    rescuer_.wait();
    const std::scoped_lock lock(fake.mutex);
    EXPECT_EQ(fake.misuses, std::vector<std::string>());
  }

  std::size_t count(const std::string& call) {
    const std::scoped_lock lock(fake.mutex);
    return fake.count[call];
  }
  /// Fails the test if it has waited for the GPU to be emptied.
  void empty_the_gpu() { EXPECT_TRUE(fake.is_full.exchange(false)); }

  /// `action` makes a call that would wait for a running kernel. Tries to start one just before that call begins.
  void expect_no_launch_ahead_of(const std::string& call, const std::function<void()>& action) {
    add.run(x);
    fake.hold(call);
    std::future<void> acting = std::async(std::launch::async, action);
    EXPECT_TRUE(eventually([&] { return fake.calls_held == 1; })) << call;
    std::future<gyre::Run> launching = std::async(std::launch::async, [&] { return add.submit(x); });
    EXPECT_EQ(launching.wait_for(100ms), std::future_status::timeout) << call;
    fake.hold("");
    launching.get().wait();
    acting.get();
  }

  FakeDriver fake;
  const Device device = FakeDriver::open();
  const Prepared add = device.prepare(step("add"));
  const Buffer<u32> x = device.upload(U32s{1, 2, 3});

 private:
  std::promise<void> is_over_;
  std::future<void> rescuer_ = std::async(std::launch::async, [this, is_over = is_over_.get_future()] {
    is_over.wait_for(hang_limit);
    fake.is_full = false;
  });
};

TEST_F(Neighbours, ThatFillTheGpuKeepNoWaitFromEnding) {
  U32s small(3, 9);
  U32s large(3 << 20, 9);
  const Buffer<u32> source = device.allocate<u32>(large.size());
  const Pinned<u32> pinned = device.allocate_pinned<u32>(1);
  pinned[0] = 9;
  const Buffer<u32> one = device.allocate<u32>(1);
  const Buffer<u32> held = device.allocate<u32>(1);
  const Buffer<u32> spare = device.allocate<u32>(1);
  const RawBuffer wrapped = device.wrap(held.address(), held.element(), 1, {});
  add.run({.timeout = hang_limit}, wrapped);
  void* const stream = fake.foreign_stream();
  fake.is_full = true;
  const RunOptions options{.timeout = 10ms};
  EXPECT_ERROR(Timeout, "time-out", device.run(Sequence().read_to(x, HostSpan::of(small)), options));
  EXPECT_ERROR(Timeout, "time-out", device.run(Sequence().read_to(source, HostSpan::of(large)), options));
  EXPECT_ERROR(Timeout, "time-out", device.run(Sequence().read_to(one, HostSpan::of(pinned)), options));
  EXPECT_ERROR(Timeout, "`add` ran past its time-out", add.run(options, wrapped));
  EXPECT_ERROR(Timeout, "time-out", add.run({.timeout = 10ms, .stream = stream}, U32s{1}));
  const gyre::Run in_that_stream = add.submit({.stream = stream}, spare);
  {
    const Patience patience(std::nullopt, pressed);
    EXPECT_ERROR(Cancelled, "was cancelled", x.download_to(small));
    EXPECT_ERROR(Cancelled, "was cancelled", device.allocate<u32>(1));
    EXPECT_ERROR(Cancelled, "the caller's stream", device.synchronize(stream));
    EXPECT_ERROR(Cancelled, "all work on the GPU", device.synchronize());
  }
  empty_the_gpu();
  in_that_stream.wait();
  for (const Buffer<u32>& buffer : {x, source, one}) buffer.fill(0);
  EXPECT_TRUE(small == U32s(3, 9) && large == U32s(3 << 20, 9) && pinned[0] == 9);
}

TEST_F(Neighbours, ThatAreStuckInTheDriverDelayNoTimeOutOrCancellation) {
  const Buffer<u32> y = device.allocate<u32>(1);
  fake.is_full = true;
  const gyre::Run earlier = add.submit(x);
  const std::future<void> freeing = std::async(std::launch::async, [&] { fake.wait_for_all_work(); });
  ASSERT_TRUE(eventually([&] { return fake.blocked_calls == 1; }));
  EXPECT_ERROR(Timeout, "time-out", add.run({.timeout = 10ms}, y));
  EXPECT_ERROR(Timeout, "time-out", add.submit({.timeout = 10ms}, x).wait());
  EXPECT_ERROR(Timeout, "new memory", add.run({.timeout = 10ms}, U32s(100'000)));
  earlier.cancel();
  EXPECT_ERROR(Cancelled, "was cancelled", earlier.wait());
  empty_the_gpu();
  freeing.wait();
}

TEST_F(Neighbours, AreNotHeldUpByALoadOrAFreeThatMustWait) {
  static_cast<void>(device.allocate<u32>(100'000));
  std::optional<Device> second = FakeDriver::open();
  static_cast<void>(second->prepare(step("triple")));
  fake.is_full = true;
  const gyre::Run running = add.submit(x);
  device.trim();
  second.reset();
  {
    const Patience patience(10ms);
    EXPECT_ERROR(Timeout, "the moment to load code", device.prepare(step("shift")));
  }
  EXPECT_EQ(fake.blocked_calls, 0U);
  EXPECT_EQ(count("cuMemFree") + count("cuMemFreeHost") + count("cuModuleUnload"), 0U);
  empty_the_gpu();
  running.wait();
  EXPECT_TRUE(eventually([&] {
    const std::scoped_lock lock(fake.mutex);
    return fake.contexts == 1 && fake.count["cuModuleUnload"] >= 1 && fake.count["cuMemFree"] >= 2;
  }));
}

TEST_F(Neighbours, StartNoKernelAheadOfACallThatWouldWaitForIt) {
  std::optional<Prepared> triple;
  std::optional<Device> second;
  static_cast<void>(device.allocate<u32>(100'000));
  expect_no_launch_ahead_of("cuMemFree", [&] { device.trim(); });
  fake.streams_ahead = 4;
  expect_no_launch_ahead_of("cuStreamCreate", [&] { second = FakeDriver::open(); });
  expect_no_launch_ahead_of("cuModuleLoadData", [&] { triple = second->prepare(step("triple")); });
  second.reset();
  expect_no_launch_ahead_of("cuModuleUnload", [&] { triple.reset(); });
}

TEST_F(Neighbours, StartNoKernelAheadOfAFreeThatWasPutOff) {
  const Buffer<u32> y = device.allocate<u32>(1);
  static_cast<void>(device.allocate<u32>(100'000));
  expect_no_launch_ahead_of("cuMemFree", [&] {
    fake.is_full = true;
    const gyre::Run running = add.submit(y);
    device.trim();
    empty_the_gpu();
    running.wait();
  });
}

TEST_F(Neighbours, GoOnLaunchingWhenALongKernelStartsAsALoadIsAboutTo) {
  const Buffer<u32> y = device.allocate<u32>(1);
  add.run(x);
  fake.hold("cuLaunchKernel");
  std::future<gyre::Run> long_one = std::async(std::launch::async, [&] { return add.submit(x); });
  EXPECT_TRUE(eventually([&] { return fake.calls_held == 1; }));
  std::future<Prepared> loading = std::async(std::launch::async, [&] { return device.prepare(step("triple")); });
  EXPECT_EQ(loading.wait_for(100ms), std::future_status::timeout);
  fake.is_full = true;
  fake.hold("");
  const gyre::Run beside = add.submit(y);
  EXPECT_EQ(fake.blocked_calls, 0U);
  empty_the_gpu();
  long_one.get().wait();
  loading.get().run(y);
}

TEST_F(Neighbours, AreNotHeldUpByAFreeBesideALoopInTheCallersStream) {
  const Prepared count_to = device.prepare(step("count_to"));
  const Buffer<u32> y = device.allocate<u32>(1);
  static_cast<void>(device.allocate<u32>(100'000));
  const RunOptions options{.stream = fake.foreign_stream()};
  fake.hold("cuStreamSynchronize");
  std::future<void> looping = std::async(std::launch::async, [&] { count_to.run(options, y, 5); });
  EXPECT_TRUE(eventually([&] { return fake.calls_held == 1; }));
  fake.is_full = true;
  device.trim();
  EXPECT_EQ(fake.blocked_calls, 0U);
  empty_the_gpu();
  fake.hold("");
  looping.get();
}

TEST_F(Neighbours, DoNotLetFreesThatWerePutOffBreakTheBudget) {
  const Device small = FakeDriver::open({.budget = 1'000'000});
  static_cast<void>(small.allocate<u8>(600'000));
  fake.is_full = true;
  const gyre::Run running = add.submit(x);
  {
    const Patience patience(10ms);
    EXPECT_ERROR(Timeout, "keep from being freed", small.allocate<u8>(700'000));
  }
  empty_the_gpu();
  EXPECT_EQ(small.allocate<u8>(700'000).size(), 700'000U);
}

TEST_F(Neighbours, NeverSeeAStreamCreatedBesideARunningKernel) {
  fake.streams_ahead = 128;
  const Device second = FakeDriver::open();
  const Prepared triple = second.prepare(step("triple"));
  const Buffer<u32> y = second.allocate<u32>(1);
  const std::size_t created = count("cuStreamCreate") + count("cuEventCreate");
  fake.is_full = true;
  std::vector<gyre::Run> runs;
  for (int run = 0; run < 128; ++run) runs.push_back(triple.submit(y));
  EXPECT_EQ(count("cuStreamCreate") + count("cuEventCreate"), created);
  empty_the_gpu();
  for (const gyre::Run& run : runs) run.wait();
}

TEST_F(Neighbours, CaptureGraphsUndisturbed) {
  const gyre::Run earlier = add.submit(x);
  fake.captured = fake.foreign_stream();
  EXPECT_ERROR(Argument, "being captured", add.submit({.stream = fake.captured.load()}, x));
  EXPECT_ERROR(Argument, "being captured", device.synchronize(fake.captured.load()));
  EXPECT_TRUE(earlier.wait_for(hang_limit));
  {
    const Device second = FakeDriver::open();
    second.run(step("triple"), RunOptions{.timed = true, .timeout = hang_limit}, U32s(2 << 20));
    second.synchronize();
  }
  EXPECT_EQ(x.download(), (U32s{1, 2, 3}));
  device.trim();
  fake.captured = nullptr;
}

TEST_F(Neighbours, KeepTheDeviceThoughItRefusesMemoryAfterARun) {
  const Prepared printer = device.prepare(compile("kernel k() for i in 1 { print(i); }")["k"]);
  const gyre::Run run = printer.submit();
  device.trim();
  fake.fail_next = "cuMemHostAlloc";  // For reading the log, after the run has ended.
  EXPECT_ERROR(Driver, "allocate memory", run.wait());
  EXPECT_EQ(x.download(), (U32s{1, 2, 3}));
  EXPECT_EQ(device.counters().quarantined_bytes, 0U);
}

TEST(Turns, LetEightSmallLoopsRunOrOneLargeOne) {
  cuda::Turns turns;
  std::vector<cuda::Turns::Turn> small;
  for (int loop = 0; loop < 8; ++loop) ASSERT_TRUE(small.emplace_back(turns.take(1, 1h, pressed)));
  EXPECT_FALSE(turns.take(1, 1h, pressed));
  small.resize(1);
  EXPECT_FALSE(turns.take(cuda::Turns::whole, 1h, pressed));
  small.clear();
  const cuda::Turns::Turn large = turns.take(cuda::Turns::whole, 1h, pressed);
  EXPECT_TRUE(large && !turns.take(1, 1h, pressed));
}

TEST(Turns, ThatAreHeldTooLongKeepNobodyWaiting) {
  cuda::Turns turns;
  const cuda::Turns::Turn overdue = turns.take(cuda::Turns::whole, 1ms, pressed);
  EXPECT_TRUE(eventually([&] { return turns.take(cuda::Turns::whole, 1h, pressed) != nullptr; }));
}

TEST(RealNeighbours, AreWaitedForBySynchronize) {
  REQUIRE_GPU();
  const cuda::Driver& driver = cuda::system_driver();
  const Device gpu = open("cuda");
  const Buffer<u32> x = gpu.allocate<u32>(1U << 26);
  CUctx_st* context = nullptr;
  CUstream_st* stream = nullptr;
  driver.cuDevicePrimaryCtxRetain(&context, 0);
  driver.cuCtxPushCurrent(context);
  driver.cuStreamCreate(&stream, cuda::non_blocking);
  for (u32 value = 0; value < 300; ++value) driver.cuMemsetD32Async(x.address(), value, x.size(), stream);
  EXPECT_EQ(driver.cuStreamQuery(stream), cuda::not_ready);
  gpu.synchronize();
  EXPECT_EQ(driver.cuStreamQuery(stream), cuda::success);
  driver.cuStreamSynchronize(stream);
  driver.cuStreamDestroy(stream);
  driver.cuCtxPopCurrent(&context);
  driver.cuDevicePrimaryCtxRelease(0);
}

}  // namespace
}  // namespace gyre::test
