// Time-outs, cancellations and interruptions of work that is stuck behind other work. What is in the way never ends
// by itself, so these need no clock: a wait that is not cut short fails the test. `bench/` has the times.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <list>
#include <random>
#include <thread>
#include <vector>

#include "endless.hpp"
#include "gyre/gyre.h"

namespace gyre::test {
namespace {

using namespace std::chrono_literals;

class Stopping : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped() || HasFailure()) return;
    add = device.prepare(step("add"));
    staring = device.prepare(stare());
    x = device.upload(U32s{1, 2, 3});
    other = device.allocate<u32>(1);
  }

  /// It reads `x` and writes `other`.
  [[nodiscard]] gyre::Run stare_at_x(u32 threads = 1) const { return staring.submit(x, threads, other); }

  Prepared add, staring;
  Buffer<u32> x, other;
};
ON_EACH_DEVICE(Stopping);
ALSO_SIMULATED(Stopping, {"simulated", "simulated_interpreted"});

TEST_P(Stopping, TimesOutBehindARunOnTheSameBufferAndThenNeverRuns) {
  const Sequence sequence = Sequence().step(step("add"), x);
  const std::vector<Arguments> batch{{x.view(0, 1)}, {x.view(1)}};
  device.prepare(sequence);
  add.submit_batch(std::vector<Arguments>{{other}}).wait();
  // These leave memory for six runs in the pool, or a slow host would time out while taking it, before `submit`
  // returns.
  std::vector<gyre::Run> rehearsals;
  for (int run = 0; run < 6; ++run) rehearsals.push_back(add.submit(other));
  for (const gyre::Run& run : rehearsals) run.wait();
  {
    const Endless endless(stare_at_x());
    EXPECT_ERROR(Timeout, "`add` ran past its time-out", add.run({.timeout = 10ms}, x));
    EXPECT_ERROR(Timeout, "time-out", add.submit({.timeout = 10ms}, x).wait());
    EXPECT_ERROR(Timeout, "time-out", add.submit_batch(batch, {.timeout = 10ms}).wait_all());
    EXPECT_ERROR(Timeout, "time-out", device.run(sequence, {.timeout = 10ms}));
    std::promise<ErrorKind> told;
    const gyre::Run unwatched =
        add.submit({.timeout = 10ms, .on_done = [&](const Error* error) { told.set_value(error->kind); }}, x);
    EXPECT_EQ(told.get_future().get(), ErrorKind::Timeout);
    EXPECT_ERROR(Timeout, "time-out", unwatched.wait());
  }
  EXPECT_EQ(x.download(), (U32s{1, 2, 3}));
}

TEST_P(Stopping, CancelsARunThatIsQueuedAndNeverTouchesItsMemoryAgain) {
  const Prepared sum = device.prepare(step("sum"));
  U32s borrowed{5};
  {
    const Endless endless(stare_at_x());
    const gyre::Run queued = sum.submit(other, other, borrowed);
    queued.cancel();
    EXPECT_ERROR(Cancelled, "`sum` was cancelled", queued.wait());
    borrowed[0] = 77;
  }
  other.fill(0);
  EXPECT_EQ(borrowed, U32s{77});
}

TEST_P(Stopping, LeavesARunThatHasEndedAlone) {
  const gyre::Run run = add.submit(x);
  EXPECT_EQ(x.download(), (U32s{2, 3, 4}));
  run.cancel();
  EXPECT_EQ(run.wait().error(), nullptr);
}

TEST_P(Stopping, InterruptsEveryWaitBehindAnEndlessRun) {
  {
    const Endless endless(stare_at_x());
    const Patience patience(std::nullopt, pressed);
    EXPECT_ERROR(Cancelled, "was cancelled", other.download());
    EXPECT_ERROR(Cancelled, "was cancelled", x.upload(U32s{7}));
    EXPECT_ERROR(Cancelled, "was cancelled", x.fill(7));
    EXPECT_ERROR(Cancelled, "was cancelled", x.view(0, 1).copy_from(other));
    EXPECT_ERROR(Cancelled, "was cancelled", add.run(x));
    EXPECT_ERROR(Cancelled, "was cancelled", device.run(Sequence().fill(x, 7)));
  }
  EXPECT_EQ(x.download(), (U32s{1, 2, 3}));
}

TEST_P(Stopping, LimitsTransfersByTheThreadsPatience) {
  const Endless endless(stare_at_x());
  const Patience patience(10ms);
  EXPECT_ERROR(Timeout, "time-out", x.fill(7));
  EXPECT_ERROR(Argument, "negative", Patience(-1s));
}

TEST_P(Stopping, InterruptsADrain) {
  const Entry again = compiled("kernel again(work: queue<u32>) for n in work { push(work, n); }")["again"];
  const QueuePlan plan = plan_queue({.initial_items = 1, .capacity = 8, .entry_bytes = 4});
  EXPECT_ERROR(Timeout, "time-out", device.drain(again, plan, {U32s{1}}, {.timeout = 10ms}));
  const Patience patience(hang_limit, pressed);
  EXPECT_ERROR(Cancelled, "was cancelled", device.drain(again, plan, {U32s{1}}));
}

TEST_P(Stopping, CutsTheWaitForRoomShort) {
  std::vector<gyre::Run> queued;
  {
    const Endless endless(stare_at_x());
    for (int run = 1; run < 128; ++run) queued.push_back(add.submit(x, 0));
    {
      // This comes first and leaves a run's memory in the pool, or a slow host would time out while taking that.
      const Patience patience(std::nullopt, pressed);
      EXPECT_ERROR(Cancelled, "room among the unfinished runs", add.submit(x));
    }
    EXPECT_ERROR(Timeout, "room among the unfinished runs", add.submit({.timeout = 10ms}, x));
  }
  EXPECT_EQ(x.download(), (U32s{1, 2, 3}));
}

TEST_P(Stopping, FindsRoomThoughTheOldestRunNeverEnds) {
  const Buffer<u32> count = device.allocate<u32>(1);
  const Endless endless(stare_at_x());
  std::vector<gyre::Run> runs;
  for (int run = 0; run < 140; ++run) runs.push_back(add.submit(count));
  EXPECT_EQ(count.download(), U32s{140});
}

TEST_P(Stopping, EndsFortyLoopsAtOnce) {
  const Prepared forever = device.prepare(step("forever"));
  std::vector<Buffer<u32>> buffers;
  std::vector<gyre::Run> runs;
  for (int run = 0; run < 40; ++run) buffers.push_back(device.allocate<u32>(GetParam() == "cuda" ? 2'000'000 : 10));
  for (const Buffer<u32>& buffer : buffers) {
    try {
      runs.push_back(forever.submit({.timeout = 50ms}, buffer));
    } catch (const Error& error) {  // On a slow host, the time can pass while the interpreter's memory is taken.
      EXPECT_EQ(error.kind, ErrorKind::Timeout);
    }
  }
  for (const gyre::Run& run : runs) EXPECT_ERROR(Timeout, "time-out", run.wait());
  add.run(x);
  EXPECT_EQ(x.download(), (U32s{2, 3, 4}));
}

TEST_P(Stopping, IsNotNeededForWorkBesideEndlessLoops) {
  const bool is_real = GetParam() == "cuda";
  const Prepared forever = device.prepare(step("forever"));
  std::list<Endless> loops;
  for (int run = 0; run < (is_real ? 16 : 2); ++run)
    loops.emplace_back(forever.submit(device.allocate<u32>(is_real ? 2'000'000 : 10)));
  device.run(step("triple"), x);  // Its code has yet to be loaded.
  EXPECT_EQ(x.download(), (U32s{3, 6, 9}));
  device.trim();
  device.synchronize();
}

TEST_P(Stopping, OfAnEndlessKernelWorksWhileCodeWaitsToBeLoadedAndMemoryToBeFreed) {
  const Buffer<u32> free = device.upload(U32s{1});
  std::future<Prepared> loading;
  {
    const Endless endless(stare_at_x());
    static_cast<void>(device.allocate<u32>(100'000));
    device.trim();
    loading = std::async(std::launch::async, [&] { return device.prepare(step("triple")); });
    loading.wait_for(200ms);
    for (int run = 0; run < 10; ++run) add.run(free);
    EXPECT_EQ(free.download(), U32s{11});
    if (on_gpu() && device.counters().jit_compilations != 0) {
      const Patience patience(10ms);
      EXPECT_ERROR(Timeout, "the moment to load code", device.prepare(step("shift")));
    }
  }
  loading.get().run(free);
  EXPECT_EQ(free.download(), U32s{33});
}

TEST_P(Stopping, IsNotNeededForNewMemoryOrGraphsBesideAnEndlessKernel) {
  const Device graphs = reopened({.loops = LoopStrategy::Graph});
  const Prepared count_to = graphs.prepare(step("count_to"));
  const Buffer<u32> count = graphs.allocate<u32>(1);
  // The simulated GPU gives the endless kernel a turn between any two steps, which is slow.
  const u32 steps = GetParam() == "cuda" ? 1000 : 40;
  const Sequence chain = Sequence().repeat(steps, Sequence().step(step("add"), count));
  graphs.prepare(chain);
  U32s own(1 << 16);
  Pinned<u32> pinned;  // Unpinning waits for running kernels, so this outlives the endless one.
  const Endless endless(stare_at_x());
  EXPECT_EQ(count_to.run(count, 5).value<u32>("rounds"), 5U);
  graphs.run(chain);
  EXPECT_EQ(count.download(), U32s{5 + steps});
  EXPECT_EQ(device.allocate_pinned<u32>(1 << 20).size(), 1U << 20);
  if (GetParam() == "cuda") pinned = device.pin(std::span(own));
  EXPECT_EQ(device.upload(U32s(2 << 20, 4)).download().back(), 4U);
}

TEST_P(Stopping, AtRandomOnSeveralThreadsLosesNoFinishedWork) {
  constexpr u32 rounds = 60;
  const Prepared count_to = device.prepare(step("count_to"));
  const Buffer<u32> common = device.allocate<u32>(1);
  std::atomic<u32> added = 0;
  const auto submit_and_stop = [&](u32 seed) {
    std::mt19937 random(seed);
    for (u32 round = 0; round < rounds; ++round) {
      RunOptions options;
      if (random() % 3 == 0) options.timeout = std::chrono::microseconds(random() % 3000);
      U32s own{0};
      try {
        const bool counts = random() % 2 == 0;
        const gyre::Run run = counts ? count_to.submit(options, own, 9) : add.submit(options, common);
        if (random() % 3 == 0) run.cancel();
        run.wait();
        EXPECT_EQ(own[0], counts ? 9U : 0U);
        added += counts ? 0 : 1;
      } catch (const Error& error) {
        EXPECT_TRUE(error.kind == ErrorKind::Timeout || error.kind == ErrorKind::Cancelled) << error.what();
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    for (u32 thread = 0; thread < 4; ++thread) threads.emplace_back(submit_and_stop, thread);
  }
  const u32 total = common.download()[0];
  EXPECT_TRUE(added > 0 && total >= added && total <= 4 * rounds) << total << " for " << added;
}

TEST(StoppingOnAFullGpu, KeepsTimeOutsAndTouchesNoMemoryOfTheCallers) {
  REQUIRE_GPU();
  const Device gpu = open("cuda");
  const Prepared add = gpu.prepare(step("add"));
  const Prepared staring = gpu.prepare(stare());
  const Buffer<u32> resident = gpu.allocate<u32>(1 << 20);
  const Buffer<u32> held = gpu.allocate<u32>(1 << 20);
  const Buffer<u32> wrapped(gpu.wrap(held.address(), Element::of<u32>(), held.size(), {}));
  const Pinned<u32> pinned = gpu.allocate_pinned<u32>(1 << 20);
  std::ranges::fill(pinned, 0);
  U32s small(256);
  U32s large(2 << 20);
  add.run({.timeout = 3s}, wrapped, 0);
  {
    const Endless endless(staring.submit(gpu.allocate<u32>(1), 1 << 22, gpu.allocate<u32>(1)), 3s);
    EXPECT_FALSE(endless.run().wait_for(20ms));
    const RunOptions options{.timeout = 20ms};
    EXPECT_ERROR(Timeout, "time-out", add.run(options, resident));
    EXPECT_ERROR(Timeout, "time-out", add.run(options, small));
    EXPECT_ERROR(Timeout, "time-out", add.run(options, large));
    EXPECT_FALSE(endless.run().is_done());
    EXPECT_ERROR(Timeout, "time-out", add.run(options, wrapped));
    EXPECT_ERROR(Timeout, "time-out", add.run(options, pinned));
  }
  EXPECT_EQ(wrapped.download()[0], 0U);
  gpu.synchronize();
  EXPECT_EQ(small[0] + large[0] + large.back() + pinned[0], 0U);
}

TEST(StoppingFromC, InterruptsAWait) {
  gyre_device* device = nullptr;
  gyre_module* module = nullptr;
  gyre_entry* entry = nullptr;
  ASSERT_EQ(gyre_device_open("cpu", nullptr, &device), GYRE_OK);
  ASSERT_EQ(gyre_compile("kernel k() for i in 1 { while true {} }", "k.gyre", &module), GYRE_OK);
  ASSERT_EQ(gyre_prepare(device, module, "k", &entry), GYRE_OK);
  int questions = 0;
  gyre_set_interrupt_check([](void* count) { return ++*static_cast<int*>(count) == 2 ? 1 : 0; }, &questions);
  const gyre_run_options options{.size = sizeof options, .timeout = 20};
  EXPECT_EQ(gyre_call(entry, nullptr, 0, &options, nullptr), GYRE_ERROR_CANCELLED);
  gyre_set_interrupt_check(nullptr, nullptr);
  EXPECT_EQ(questions, 2);
  gyre_entry_free(entry);
  gyre_module_free(module);
  gyre_device_free(device);
}

TEST(AForkedChild, GetsAnErrorForWhatItsParentWasStillWriting) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer cannot start threads after a fork";
#endif
  const Device cpu = open("cpu");
  const Prepared add = cpu.prepare(step("add"));
  const Buffer<u32> written = cpu.allocate<u32>(1);
  const Buffer<u32> read = cpu.upload(U32s{1});
  const Endless endless(cpu.prepare(stare()).submit(read, 1, written));
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    EXPECT_ERROR(Cancelled, "when this process was forked", written.download());
    EXPECT_ERROR(Cancelled, "when this process was forked", endless.run().wait());
    written.fill(4);
    add.submit(written).wait();
    add.submit(read).wait();
    _exit(!HasFailure() && written.download() == U32s{5} && read.download() == U32s{2} ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

using Borrowing = OnDevice;
ON_EACH_DEVICE(Borrowing);
ALSO_SIMULATED(Borrowing, {"simulated"});

TEST_P(Borrowing, KeepsTheOrderOfRunsThatShareHostMemory) {
  const Prepared add = device.prepare(step("add"));
  const Prepared triple = device.prepare(step("triple"));
  const Prepared triple_on_cpu = open("cpu").prepare(step("triple"));
  U32s x(1000);
  std::vector<gyre::Run> runs;
  for (int run = 0; run < 8; ++run) runs.push_back(add.submit(x, 100));
  runs.push_back(triple.submit(std::span(x).first(600)));
  runs.push_back(add.submit(std::span(x).subspan(599), 1));
  runs.push_back(triple_on_cpu.submit(std::span(x).last(1)));
  const U32s seen = device.upload(x).download();
  EXPECT_EQ((U32s{seen[0], seen[598], seen[599], seen[600], seen[999]}), (U32s{2400, 2400, 2401, 801, 2403}));
  runs.clear();
  EXPECT_EQ(x, seen);
}

TEST_P(Borrowing, OrdersASequencesReadsAndUploads) {
  const Buffer<u32> from = device.upload(U32s{1, 2});
  const Buffer<u32> to = device.allocate<u32>(2);
  const Prepared triple = device.prepare(step("triple"));
  U32s between(2);
  const gyre::Run read = device.submit(Sequence().read_to(from, HostSpan::of(between)));
  const gyre::Run tripled = triple.submit(between);
  device.run(Sequence().upload(to, between));
  EXPECT_EQ(to.download(), (U32s{3, 6}));
}

TEST_P(Borrowing, DoesNotOrderReadersOrNeighbours) {
  const Prepared add = device.prepare(step("add"));
  const Prepared doubled = device.prepare(step("doubled"));
  U32s x{1, 2, 3};
  const Endless endless(device.prepare(stare()).submit(std::span(x).subspan(1, 1), 1, device.allocate<u32>(1)));
  add.run(std::span(x).first(1));
  add.run(std::span(x).last(1));
  EXPECT_EQ(doubled.run(x).read<u32>("y"), (U32s{4, 4, 8}));
  EXPECT_ERROR(Timeout, "time-out", add.run({.timeout = 10ms}, x));
}

}  // namespace
}  // namespace gyre::test
