#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <thread>

#include "steps.hpp"

namespace gyre::test {
namespace {

using namespace std::chrono_literals;

using Dispatch = OnDevice;
ON_EACH_DEVICE(Dispatch);

TEST_P(Dispatch, TakesValuesByPositionNameOrDefault) {
  const Results results = device.run(step("echo"), -5, named("c", 0.1), 200, named("p", Pair{7, 2.5}),
                                     named("v", std::array<std::int16_t, 2>{1, -2}));
  EXPECT_EQ(results.value<std::int64_t>("a2"), 195);
  EXPECT_EQ(results.value<float>("c2"), 0.1F);
  EXPECT_EQ(results.value<Pair>("p2"), (Pair{7, 2.5}));
  EXPECT_EQ(results.value<std::int16_t>("last"), -2);
  EXPECT_ERROR(Argument, "`a2` is i64, not u64", results.value<u64>("a2"));
  EXPECT_ERROR(Argument, "did you mean `last`?", results.value<u32>("lest"));
  U32s x{1};
  device.run(step("add"), x);
  EXPECT_EQ(x, U32s{2});
}

TEST_P(Dispatch, RefusesWrongArgumentsBeforeAnythingRuns) {
  U32s x{1, 2, 3};
  const U32s fixed{1};
  EXPECT_ERROR(Argument, "`x` is missing", device.run(step("add")));
  EXPECT_ERROR(Argument, "was given 3 arguments", device.run(step("add"), x, 1, 2));
  EXPECT_ERROR(Argument, "`n` is u32, and was given -1", device.run(step("add"), x, -1));
  EXPECT_ERROR(Argument, "`n` is u32, and was given f64", device.run(step("add"), x, 1.0));
  EXPECT_ERROR(Argument, "const host elements", device.run(step("add"), fixed));
  EXPECT_ERROR(Argument, "host elements of i32", device.run(step("add"), std::vector<int>{1}));
  EXPECT_ERROR(Argument, "`x` is given twice", device.run(step("add"), x, named("x", x)));
  EXPECT_ERROR(Argument, "`a` and `b` overlap", device.run(step("shift"), x, x));
  EXPECT_ERROR(Argument, "`a` and `c` overlap",
               device.run(step("sum"), std::span(x).first(2), iota(2), std::span(x).last(2)));
  EXPECT_EQ(device.counters().launches, 0U);
  device.run(step("sum"), x, x, x);
  EXPECT_EQ(x, (U32s{2, 4, 6}));
}

TEST_P(Dispatch, LeavesTheEnvironmentAlone) {
  const auto environment = [] {
    std::vector<std::string> variables;
    for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
    return variables;
  };
  const std::vector<std::string> before = environment();
  reopened({}).run(step("add"), iota(1));
  EXPECT_EQ(environment(), before);
}

TEST(CpuDevice, GivesOneAnswerWithAnyNumberOfThreads) {
  const U32s x = random_words(300'000);
  for (const unsigned threads : {1, 7}) {
    const Device cpu = open("cpu", {.threads = threads});
    const U32s y = cpu.run(step("doubled"), x).read<u32>("y");
    EXPECT_EQ(cpu.info().processors, threads);
    EXPECT_TRUE(std::ranges::equal(x, y, [](u32 a, u32 b) { return b == 2 * a; }));
  }
}

TEST(Entries, TellTheirSignature) {
  const Entry entry = step("count_to");
  ASSERT_EQ(entry.parameters().size(), 2U);
  EXPECT_TRUE(entry.parameters()[0].name == "x" && entry.parameters()[0].type.is_mutable() &&
              entry.parameters()[0].type.element() == Type::U32);
  EXPECT_TRUE(entry.results()[0].name == "rounds" && entry.results()[0].type == Type::U32);
  EXPECT_TRUE(step("add").parameters()[1].has_default);
}

TEST_P(Dispatch, FeedsAResidentResultOnWithNoCopy) {
  U32s host{1, 1, 1};
  const Buffer<u32> first = device.run(step("doubled"), iota(3)).buffer<u32>("y");
  device.reset_counters();
  const Results second = device.run(step("doubled"), first);
  EXPECT_EQ(device.counters().uploads + device.counters().downloads, 0U);
  const Results mixed = device.run(step("sum"), second.buffer<u32>("y"), iota(3), host);
  EXPECT_EQ(host, (U32s{0, 5, 10}));
  EXPECT_ERROR(Argument, "`c` was borrowed", mixed.buffer<u32>("c"));
}

TEST_P(Dispatch, ReadsRangesBackWithinItsOneWait) {
  const Buffer<u32> x = device.upload(iota(100));
  const Prepared doubled = device.prepare(step("doubled"));
  device.reset_counters();
  const Results part = doubled.run(RunOptions{.read_back = {{"y", {40, 8}}}}, x);
  EXPECT_EQ(reinterpret_cast<const u32*>(part.read_back("y").data())[1], 22U);
  EXPECT_EQ(device.counters().download_bytes, 8U);
  EXPECT_EQ(device.run(step("add"), RunOptions{.read_back = {{"x"}}}, x, 5).read<u32>("x")[99], 104U);
  EXPECT_EQ(device.counters().waits, 2U);
  EXPECT_ERROR(Argument, "do not lie within `y`", doubled.run(RunOptions{.read_back = {{"y", {400, 1}}}}, x));
  EXPECT_ERROR(Argument, "cannot read `x` back", doubled.run(RunOptions{.read_back = {{"x"}}}, x));
}

TEST_P(Dispatch, PollsTimesAndCallsBack) {
  const Buffer<u32> x = device.allocate<u32>(2);
  std::promise<bool> called;
  const gyre::Run run =
      device.prepare(step("slow"))
          .submit(RunOptions{.timed = true, .on_done = [&](const Error* error) { called.set_value(error == nullptr); }},
                  x, 2000);
  EXPECT_TRUE(called.get_future().get());
  EXPECT_TRUE(run.is_done());
  EXPECT_GT(run.wait().device_time().count(), 0);
  run.cancel();
  EXPECT_EQ(run.wait().read<u32>("x")[0], 1U);
  EXPECT_ERROR(Argument, "not timed", device.run(step("add"), x).device_time());
}

TEST_P(Dispatch, StopsEndlessWorkAndStaysUsable) {
  const Buffer<u32> x = device.allocate<u32>(1);
  for (const char* name : {"spin", "forever", "vast"}) {
    const gyre::Run run = device.prepare(step(name)).submit(x);
    EXPECT_FALSE(run.wait_for(20ms));
    run.cancel();
    EXPECT_ERROR(Cancelled, name, run.wait());
    EXPECT_ERROR(Timeout, name, device.run(step(name), RunOptions{.timeout = 20ms}, x));
  }
  EXPECT_ERROR(Timeout, "sequence",
               device.run(Sequence().repeat(1ULL << 50, Sequence().step(step("add"), x)), {.timeout = 20ms}));
  x.fill(0);
  EXPECT_EQ(device.run(step("count_to"), x, 70).value<u32>("rounds"), 70U);
}

TEST_P(Dispatch, EndsARunThoughAnEndlessOneFollowsIt) {
  const Module module = compiled(R"(
    kernel spin(x: mut [u32], rest: u32) for i in 1 { while atomic_add(x[0], 2) % 2 == rest {} })");
  const Prepared spin = device.prepare(module["spin"]);
  const Buffer<u32> x = device.allocate<u32>(1);
  const gyre::Run first = spin.submit(x, 1);
  const gyre::Run endless = spin.submit(x, 0);
  EXPECT_TRUE(first.wait_for(Seconds(10)));
  EXPECT_FALSE(endless.is_done());
  endless.cancel();
  EXPECT_ERROR(Cancelled, "was cancelled", endless.wait());
}

TEST_P(Dispatch, PassesAFaultToTheQueuedRunsThatReadItsBuffers) {
  const Buffer<u32> x = device.allocate<u32>(2);
  const Buffer<u32> other = device.allocate<u32>(1);
  const Prepared poke = device.prepare(step("poke"));
  const Prepared doubled = device.prepare(step("doubled"));
  const Entry late_fault =
      compile("kernel k(x: mut [u32]) for i in 1 { for k in 0..100000 { x[0] = x[0] * 3 + k; } x[2] = 1; }")["k"];
  const gyre::Run writer = device.prepare(late_fault).submit(x);
  // Whether the writer has ended by now decides only where the error comes out.
  EXPECT_ERROR(Fault, "an earlier run that wrote one of these buffers failed", doubled.submit(x).wait());
  EXPECT_ERROR(Fault, "index 2", writer.wait());
  const gyre::Run gate = device.prepare(step("spin")).submit(other);
  const gyre::Run reader = doubled.submit(other);
  const gyre::Run faulty = poke.submit(x, 2);
  gate.cancel();
  EXPECT_ERROR(Cancelled, "an earlier run that wrote one of these buffers failed", reader.wait());
  EXPECT_ERROR(Fault, "index 2 is out of range for `x`", faulty.wait());
  EXPECT_ERROR(Cancelled, "spin", gate.wait());
  x.fill(4);
  EXPECT_EQ(doubled.run(x).value<u32>("first"), 8U);
}

TEST_P(Dispatch, ReportsTheErrorOfADroppedRunToTheLogAndTheNextUse) {
  std::promise<std::string> logged;
  const Device noisy = reopened({.log = [&](std::string_view line) { logged.set_value(std::string(line)); }});
  const Buffer<u32> x = noisy.allocate<u32>(2);
  static_cast<void>(noisy.prepare(step("poke")).submit(x, 9));
  EXPECT_NE(logged.get_future().get().find("index 9"), std::string::npos);
  EXPECT_ERROR(Fault, "index 9", x.download());
  EXPECT_EQ(x.download().size(), 2U);
}

TEST_P(Dispatch, FinishesWithBorrowedMemoryBeforeItsHandleIsGone) {
  U32s x{0, 0};
  static_cast<void>(device.prepare(step("slow")).submit(x, 20'000));
  EXPECT_EQ(x[0], 1U);
  const gyre::Run run = device.prepare(step("doubled")).submit(U32s(100'000, 4));
  EXPECT_EQ(run.wait().read<u32>("y").back(), 8U);
}

TEST_P(Dispatch, UploadsTablesAndLongArgumentListsOnlyWhenTheyChange) {
  use_machine_code();
  const Buffer<u32> x = device.upload(iota(4));
  device.run(step("add"), x, 0);
  EXPECT_EQ(device.counters().parameter_bytes, 0U);
  for (int run = 0; run < 2; ++run) device.run(step("square"), x);
  EXPECT_EQ(device.counters().parameter_bytes, 16U);
  EXPECT_EQ(x.download(), (U32s{0, 1, 0, 1}));

  const Entry wide = compiled(
      "fn total(v: [u32; 600]) -> u32 { var s = 0; unroll for k in 0..600 { s += v[k]; } return s; }"
      "kernel k(v: [u32; 600], x: mut [u32]) for i in 1 { x[0] = total(v); }")["k"];
  device.run(wide, iota(600), x);
  EXPECT_EQ(x.download()[0], 179'700U);
  std::string sum = "0";
  std::string parameters;
  Arguments arguments{x};
  for (int i = 0; i < 600; ++i) {
    parameters += ", p" + std::to_string(i) + ": u32";
    sum += " + p" + std::to_string(i);
    arguments.emplace_back(i);
  }
  const Prepared many =
      device.prepare(compiled("kernel k(x: mut [u32]" + parameters + ") for i in 1 { x[0] = " + sum + "; }")["k"]);
  many.run_list(arguments);
  device.reset_counters();
  many.run_list(arguments);
  EXPECT_EQ(device.counters().parameter_bytes, 0U);
  arguments[1] = 7;
  many.run_list(arguments);
  EXPECT_EQ(device.counters().parameter_bytes > 4096, on_gpu());
  EXPECT_EQ(device.counters().upload_bytes, device.counters().parameter_bytes);
  EXPECT_EQ(x.download()[0], 179'707U);
}

TEST_P(Dispatch, BoundsWhatARunMayPrint) {
  std::size_t lines = 0;
  std::string note;
  const Device quiet =
      reopened({.print = [&](std::string_view) { ++lines; }, .log = [&](std::string_view line) { note = line; }});
  quiet.run(compile("kernel k(n: u32) for i in n { print(i, i, i, i, i, i, i); }")["k"], 66'000);
  EXPECT_EQ(lines, 65'536U);
  EXPECT_NE(note.find("dropped"), std::string::npos);
}

TEST_P(Dispatch, ServesEightThreadsFromOneDeviceAndEntry) {
  const Prepared count_to = device.prepare(step("count_to"));
  const Buffer<u32> common = device.allocate<u32>(3000);
  std::vector<std::jthread> threads;
  for (u32 thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&, thread] {
      for (u32 round = 0; round < 10; ++round) {
        U32s own(100, thread);
        const gyre::Run run = count_to.submit(own, thread + round);
        device.run(step("add"), common, 1);
        device.run(Sequence().repeat(8, Sequence().step(step("add"), common, 1)));
        EXPECT_EQ(run.wait().value<u32>("rounds"), round);
        EXPECT_EQ(own.back(), thread + round);
        EXPECT_ERROR(Fault, "index 100", device.run(step("poke"), own, 100));
      }
    });
  }
  threads.clear();
  EXPECT_EQ(common.download(), U32s(3000, 720));
}

TEST_P(Dispatch, InAForkedChildWorksOnTheCpuAndExplainsItselfOnTheGpu) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer cannot start threads after a fork";
#endif
  const Prepared add = device.prepare(step("add"));
  U32s x(300'000);
  add.submit(x, 1).wait();
  const pid_t child = fork();
  if (child == 0) {
    try {
      add.submit(x, 1).wait();
      _exit(x.back() == 2 ? 10 : 1);
    } catch (const Error& error) {
      _exit(error.problem.find("forked") != std::string::npos ? 20 : 1);
    }
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), on_gpu() ? 20 : 10);
}

using Batches = OnDevice;
ON_EACH_DEVICE(Batches);
ALSO_SIMULATED(Batches, {"simulated"});

TEST_P(Batches, RunEveryItemWithOneWait) {
  const Buffer<u32> shared = device.upload(iota(700));
  const Prepared doubled = device.prepare(step("doubled"));
  std::vector<Arguments> items;
  for (u32 i = 0; i < 300; ++i) items.push_back({shared.view(i, 1 + i)});
  device.reset_counters();
  const std::vector<Results> results = doubled.submit_batch(items, {.read_back = {{"y"}}}).wait_all();
  for (u32 i = 0; i < 300; ++i) {
    ASSERT_EQ(results[i].value<u32>("first"), 2 * i);
    ASSERT_EQ(results[i].read<u32>("y").back(), 4 * i);
  }
  EXPECT_EQ(device.counters().waits, 1U);
  EXPECT_TRUE(doubled.submit_batch({}).wait_all().empty());
}

TEST_P(Batches, KeepOneItemsFaultFromTheOthers) {
  std::array<U32s, 3> x{U32s{0, 0}, U32s{5}, U32s{0, 9}};
  const std::vector<Results> poked =
      device.prepare(step("poke")).submit_batch(std::vector<Arguments>{{x[0], 1}, {x[1], 1}, {x[2], 1}}).wait_all();
  EXPECT_TRUE(poked[0].error() == nullptr && poked[1].error()->kind == ErrorKind::Fault && poked[2].error() == nullptr);
  EXPECT_TRUE(x[0][1] == 1 && x[2][1] == 10);
  // This fault is found on the host, before anything is queued.
  const std::vector<Results> seconds =
      device.prepare(step("second")).submit_batch(std::vector<Arguments>{{x[1]}, {x[2]}}).wait_all();
  EXPECT_ERROR(Fault, "a view that ends at 2", seconds[0].value<u32>("y"));
  EXPECT_EQ(seconds[1].value<u32>("y"), 10U);
  const std::vector<Results> loops = device.prepare(step("count_to"))
                                         .submit_batch(std::vector<Arguments>{{x[0], 3}, {U32s{}, 1}, {x[2], 90}})
                                         .wait_all();
  EXPECT_TRUE(loops[0].value<u32>("rounds") == 3 && loops[1].error() != nullptr && loops[2].value<u32>("rounds") == 90);
}

TEST_P(Batches, PassTheFaultOfAnyItemOnToTheBufferThatItShares) {
  std::promise<void> logged;
  const Device noisy = reopened({.log = [&](std::string_view) { logged.set_value(); }});
  const Buffer<u32> x = noisy.allocate<u32>(2);
  static_cast<void>(
      noisy.prepare(step("poke")).submit_batch(std::vector<Arguments>{{x.view(0, 1), 0}, {x.view(1), 5}}));
  logged.get_future().wait();
  EXPECT_ERROR(Fault, "index 5", x.download());
}

TEST_P(Batches, RefuseABufferThatTwoItemsWrite) {
  const Buffer<u32> x = device.allocate<u32>(4);
  const Prepared add = device.prepare(step("add"));
  EXPECT_ERROR(Argument, "`x` of item 0 and `x` of item 1 overlap",
               add.submit_batch(std::vector<Arguments>{{x.view(0, 3)}, {x.view(2)}}));
  EXPECT_ERROR(Argument, "item 1 of the batch", add.submit_batch(std::vector<Arguments>{{x}, {1}}));
  EXPECT_EQ(x.download(), U32s(4));
}

TEST_P(Batches, MayHaveMoreItemsThanAGridHasRows) {
  const Buffer<u32> x = device.allocate<u32>(on_gpu() ? 70'000 : 700);
  std::vector<Arguments> items;
  for (u32 i = 0; i < x.size(); ++i) items.push_back({x.view(i, 1), i});
  device.prepare(step("add")).submit_batch(items).wait();
  EXPECT_TRUE(x.download() == iota(x.size()));
}

}  // namespace
}  // namespace gyre::test
