// What Gyre asks of the driver, and what it does when the driver fails.
#include <dlfcn.h>

#include <algorithm>

#include "api/open.hpp"
#include "endless.hpp"
#include "fake_driver.hpp"
#include "steps.hpp"

namespace gyre::test {
namespace {

TEST(Driver, ThatCannotBeUsedGetsAMessageOfItsOwn) {
  EXPECT_ERROR(NoDevice, "there is no NVIDIA driver", cuda::load_driver("libcuda-that-is-not-there.so.1"));
  const std::string path = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "libunusable_driver.so";
  void* const library = dlopen(path.c_str(), RTLD_NOW);
  ASSERT_NE(library, nullptr) << path;
  const auto set = [&](const char* name, int value) { *static_cast<int*>(dlsym(library, name)) = value; };
  set("version_status", cuda::stub_library);
  EXPECT_ERROR(NoDevice, "stub", cuda::load_driver(path));
  set("version_status", 0);
  set("version", 11080);
  EXPECT_ERROR(NoDevice, "too old: it is for CUDA 11.8", cuda::load_driver(path));
  set("version", 12000);
  set("init_status", cuda::no_device);
  EXPECT_ERROR(NoDevice, "finds no GPU", cuda::load_driver(path));
  set("init_status", cuda::driver_mismatch);
  EXPECT_ERROR(NoDevice, "different versions", cuda::load_driver(path));
}

TEST(Driver, IsStartedOnlyForAGpuAndOnlyAutoFallsBack) {
  const auto absent = []() -> const cuda::Driver& { throw Error(ErrorKind::NoDevice, "absent", "install it"); };
  EXPECT_FALSE(open_device({.name = "cpu"}, absent).info().why_not_gpu);
  EXPECT_EQ(open_device({.name = "auto"}, absent).info().why_not_gpu.value().problem, "absent");
  EXPECT_ERROR(NoDevice, "absent", open_device({.name = "cuda"}, absent));
  EXPECT_ERROR(Argument, "no device `gpu`", open_device({.name = "gpu"}, absent));
}

TEST(Driver, GetsPtxThatItsChipCanRun) {
  FakeDriver fake;
  fake.sm = 61;
  EXPECT_ERROR(NoDevice, "too old", FakeDriver::open());
  fake.sm = 150;
  static_cast<void>(FakeDriver::open().prepare(step("add")));
  EXPECT_NE(fake.loaded.back().find(".target sm_90"), std::string::npos);
  EXPECT_ERROR(
      Limit, "this GPU has 65536",
      FakeDriver::open().prepare(compile("kernel k() for g in 1 with l in 1 { shared t: [u8; 70000]; }")["k"]));
  EXPECT_EQ(fake.live_handles(), 0U);
}

/// Every kind of work. The fake runs no kernels, so what comes back shows only that the copies were in order.
void run_everything(const Device& device) {
  const Buffer<u32> x = device.upload(iota(4));
  const Buffer<u32> y = device.allocate<u32>(4);
  U32s borrowed(20'000, 3);
  U32s out;
  Sequence sequence;
  sequence.fill(y, 7).upload(y, U32s{1}, 2).step(step("square"), x).step(step("add"), borrowed);
  sequence.repeat(8, Sequence().step(step("sum"), x, y, y)).read(y, out);
  for (int run = 0; run < 2; ++run) device.run(sequence, {.timed = true});
  EXPECT_EQ(out, (U32s{7, 7, 1, 7}));
  device.prepare(step("add")).submit_batch(std::vector<Arguments>{{x}, {y}}).wait();
  // They borrow, so each is waited for even if another throws.
  const Prepared sum = device.prepare(step("sum"));
  const std::array chain{sum.submit(out, out, x), sum.submit(out, out, x), sum.submit(out, out, x)};
  for (const gyre::Run& run : chain) run.wait();
  EXPECT_EQ(x.download(), iota(4));
}

/// Memory grows in a loop, for a step that is repeated, and for a declaration. This needs a fake that runs kernels.
void run_with_growth(const Device& device) {
  const Buffer<u32> x = device.allocate<u32>(1);
  device.run(step("grow"), x, 1000);
  EXPECT_EQ(x.download(), U32s{3});
}

/// Gives the number of calls that were made.
std::size_t fail_call(void (*work)(const Device&), std::size_t number, bool for_good) {
  FakeDriver fake;
  fake.runs_kernels = work == run_with_growth;
  if (!fake.runs_kernels) fake.fail_at = number;
  fake.fails_for_good = for_good;
  std::optional<Error> error;
  std::vector<std::string> notes;
  std::optional<Device> device;
  const auto locked = [&](const auto& look) {
    const std::scoped_lock lock(fake.mutex);
    return look();
  };
  try {
    device = FakeDriver::open({.log = [&](std::string_view line) { notes.emplace_back(line); }});
    if (fake.runs_kernels) {
      // Its modules load side by side, so that no failure among those calls would be the first.
      static_cast<void>(device->prepare(step("grow")));
      locked([&] { return fake.fail_at = number == 0 ? 0 : fake.calls + number; });
    }
    work(*device);
  } catch (const Error& thrown) {
    error = thrown;
  }
  SCOPED_TRACE(testing::Message() << "call " << number << ", " << fake.failed_call << (for_good ? ", for good: " : ": ")
                                  << (error ? error->what() : "no error"));
  // A call that only tidies up cannot fail a run, so its error goes to the log, or nowhere if nothing can be done.
  const std::string& call = fake.failed_call;
  const bool only_tidies =
      call.empty() || !notes.empty() || call == "cuCtxPopCurrent" || call == "cuDevicePrimaryCtxRelease";
  EXPECT_TRUE(only_tidies || (error && error->problem.find("THE_FIRST_ERROR") < error->problem.find("A_LATER_ERROR")));

  const auto tells_of_loss = [](std::string_view text) { return text.find("the device is lost") != text.npos; };
  const bool is_unproven = (error && tells_of_loss(error->remedy)) || std::ranges::any_of(notes, tells_of_loss);
  if (is_unproven && device) {
    EXPECT_GT(device->counters().quarantined_bytes, 0U);
    const std::size_t calls = fake.calls;
    EXPECT_ERROR(DeviceLost, "was lost earlier", device->allocate<u32>(1));
    EXPECT_EQ(fake.calls, calls);
  } else if (!is_unproven) {
    EXPECT_EQ(locked([&] { return fake.queued(); }), 0U);
    if (device && error && !for_good) work(*device);
  }
  // Beside work that is still queued, frees would be left to a helper thread, which could outlive the fake.
  if (is_unproven && !for_good) fake.wait_for_all_work();
  device.reset();
  // What was released beside queued work is freed by a helper thread, which keeps the context until it is done.
  EXPECT_TRUE(is_unproven || eventually([&] { return locked([&] { return fake.contexts == 0; }); }));
  if (!is_unproven && !for_good) {
    // Without a context, the one handle that was being released cannot be.
    EXPECT_LE(fake.live_handles(), fake.failed_call == "cuCtxPushCurrent" ? 1U : 0U);
  }
  EXPECT_EQ(fake.misuses, std::vector<std::string>());
  return fake.calls;
}

TEST(Driver, MayFailAtAnyCallWithNothingLeakedOrReusedTooSoon) {
  for (const auto work : {run_everything, run_with_growth}) {
    const std::size_t calls = fail_call(work, 0, false);
    ASSERT_GT(calls, 100U);
    for (std::size_t number = 1; number <= calls && !HasFailure(); ++number) {
      fail_call(work, number, false);
      fail_call(work, number, true);
    }
  }
}

TEST(Driver, IsWaitedForAfterAFailedEnqueue) {
  FakeDriver fake;
  const Device device = FakeDriver::open();
  const Prepared add = device.prepare(step("add"));
  U32s x(20'000);
  fake.fail_next = "cuLaunchKernel";
  EXPECT_ERROR(Driver, "failed to launch a kernel: THE_FIRST_ERROR", add.run(x));
  EXPECT_EQ(std::tuple(device.counters().waits, device.counters().quarantined_bytes, fake.queued()),
            std::tuple(1, 0, 0));
  fake.fail_next = "cuLaunchKernel";
  fake.failed_call.clear();
  fake.fails_for_good = true;
  EXPECT_ERROR(Driver, "THE_FIRST_ERROR (1); waiting for the device then failed too", add.run(x));
  EXPECT_GE(device.counters().quarantined_bytes, 160'000U);
}

TEST(Driver, OrdersOnlyTheRunsThatShareAWrittenBuffer) {
  FakeDriver fake;
  const Device device = FakeDriver::open();
  const Buffer<u32> x = device.allocate<u32>(2);
  const Buffer<u32> y = device.allocate<u32>(2);
  U32s first;
  U32s second;
  const gyre::Run a = device.submit(Sequence().fill(x, 1));
  const gyre::Run b = device.submit(Sequence().fill(y, 2));
  EXPECT_EQ(fake.count["cuStreamWaitEvent"], 0U);
  const gyre::Run c = device.submit(Sequence().read(x, first));
  const gyre::Run d = device.submit(Sequence().fill(x, 3).read(x, second));
  d.wait();
  c.wait();
  b.wait();
  a.wait();
  EXPECT_TRUE(first == U32s(2, 1) && second == U32s(2, 3));
  EXPECT_EQ(fake.misuses, std::vector<std::string>());
}

TEST(Driver, GetsAChainOfRunsInOneStreamAndIsAskedOnlyAboutTheLast) {
  FakeDriver fake;
  const Device device = FakeDriver::open();
  const Prepared add = device.prepare(step("add"));
  const Buffer<u32> x = device.allocate<u32>(4);
  std::vector<gyre::Run> runs;
  for (int run = 0; run < 10; ++run) runs.push_back(add.submit(x));
  runs[0].wait();
  EXPECT_GE(fake.queued(), 9U) << "a run waited for later ones";
  EXPECT_TRUE(runs.back().wait_for(hang_limit));
  const std::size_t calls = fake.calls;
  for (const gyre::Run& run : runs) run.wait();
  EXPECT_EQ(fake.calls, calls);
  EXPECT_EQ(fake.count["cuEventSynchronize"] + fake.count["cuEventQuery"] + fake.count["cuStreamWaitEvent"], 1U);
  EXPECT_EQ(fake.misuses, std::vector<std::string>());
}

TEST(Driver, ThatIsOutOfMemoryGetsThePoolsBackFirst) {
  FakeDriver fake;
  fake.memory_limit = 1'000'000;
  const Device device = FakeDriver::open();
  static_cast<void>(device.allocate<u8>(500'000));
  const Buffer<u8> held = device.allocate<u8>(700'000);
  EXPECT_ERROR(OutOfMemory, "the system has less than the budget", device.allocate<u8>(700'000));
}

TEST(Driver, KeepsTheCallersContextAndOrdersOnItsStream) {
  REQUIRE_GPU();
  const cuda::Driver& driver = cuda::system_driver();
  const Device gpu = open("cuda");
  const Buffer<u32> x = gpu.allocate<u32>(1U << 24);
  const Pinned<u32> seen = gpu.allocate_pinned<u32>(1);
  const Prepared slow = gpu.prepare(step("slow"));
  CUctx_st* context = nullptr;
  EXPECT_NE(driver.cuCtxPopCurrent(&context), cuda::success) << "a context was left current";

  CUstream_st* stream = nullptr;
  driver.cuDevicePrimaryCtxRetain(&context, 0);
  driver.cuCtxPushCurrent(context);
  driver.cuStreamCreate(&stream, cuda::non_blocking);
  for (u32 value = 0; value <= 40; ++value) driver.cuMemsetD32Async(x.address(), value, x.size(), stream);
  const gyre::Run run = slow.submit(RunOptions{.stream = stream}, x, 200'000);
  driver.cuMemcpyAsync(reinterpret_cast<cuda::Address>(seen.data()), x.address(), 4, stream);
  EXPECT_EQ(driver.cuStreamSynchronize(stream), cuda::success);
  EXPECT_EQ(seen[0], 41U);
  run.wait();
  driver.cuStreamDestroy(stream);
  CUctx_st* current = nullptr;
  driver.cuCtxPopCurrent(&current);
  EXPECT_EQ(current, context);
  driver.cuDevicePrimaryCtxRelease(0);
}

}  // namespace
}  // namespace gyre::test
