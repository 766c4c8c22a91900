// Which tier a run takes, and how it changes over. tests/compiler/interpreter_test.cpp has what the interpreter
// computes.
#include <thread>

#include "devices.hpp"
#include "fake_driver.hpp"

namespace gyre::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* programs = R"(
  kernel triple(x: mut [u32]) for i in len(x) { x[i] *= 3; }
  kernel bump(x: mut [u32]) for i in len(x) { x[i] += 1; }
  kernel churn(x: mut [u32], rounds: u64) for i in len(x) { for k in 0..rounds { x[i] += 1; } }
  // Nothing but the data tells how long it takes.
  kernel count_down(x: mut [u32], total: mut [u32]) for i in len(x) {
    if i == 0 { print("begun"); }
    while x[i] > 0 { x[i] -= 1; total[i] += 2; }
  }
  pipeline count_to(x: mut [u32], flag: [u32]) -> (rounds: u32) {
    while x[0] < flag[0] { bump(x); rounds += 1; }
  })";

/// Says whether it came true within a generous time.
bool eventually(auto condition) {
  const auto end = std::chrono::steady_clock::now() + 60s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

class Tiers : public OnDevice {
 protected:
  void SetUp() override {
    if (forced_tier() != Tier::Compile) GTEST_SKIP() << "GYRE_TIER leaves no choice to test";
    OnDevice::SetUp();
    if (!IsSkipped()) device.warm();
  }

  /// Rounds of a loop that take the interpreter far longer than compiling takes, and machine code only a moment.
  [[nodiscard]] u32 many_rounds() const { return is_simulated() ? 20'000 : 200'000; }

  const Module module = compile(programs);
};
INSTANTIATE_TEST_SUITE_P(, Tiers, testing::Values("cuda_tiered", "simulated_tiered"),
                         [](const auto& device) { return device.param; });

TEST_P(Tiers, ANewProgramIsInterpretedUntilItHasShownItselfWorthCompiling) {
  const Buffer<u32> x = device.upload(iota(100));
  const Prepared bump = device.prepare_lazily(module["bump"]);
  bump.run(x);
  EXPECT_EQ(x.download()[99], 100U);
  EXPECT_EQ(device.counters().interpreted_launches, 1U);
  EXPECT_EQ(device.counters().jit_compilations, 0U);

  u32 runs = 1;
  EXPECT_TRUE(eventually([&] {
    bump.run(x);
    return device.counters().interpreted_launches < ++runs;
  }));
  EXPECT_EQ(x.download()[99], 99 + runs);
  EXPECT_EQ(device.counters().jit_compilations, 1U);
}

TEST_P(Tiers, PreparingMeansMachineCode) {
  U32s x{1, 2};
  const Prepared triple = device.prepare(module["triple"]);
  EXPECT_EQ(device.counters().jit_compilations, 1U);
  triple.run(x);
  triple.run({.iteration_limit = 5}, x);
  const std::vector<Arguments> items{{x}};
  triple.submit_batch(items).wait();
  EXPECT_EQ(x, (U32s{27, 54}));
  EXPECT_EQ(device.counters().interpreted_launches, 0U);
}

TEST_P(Tiers, CachedMachineCodeComesFirst) {
  const Folder cache;
  U32s x{1};
  static_cast<void>(reopened({.cache_folder = cache.path}).prepare(module["triple"]));
  device.build(module, cache.path / "built");
  for (const bool is_built : {false, true}) {
    const Device later = reopened({.cache_folder = is_built ? "" : cache.path});
    later.run((is_built ? load(cache.path / "built") : module)["triple"], x);
    EXPECT_EQ(later.counters().interpreted_launches + later.counters().jit_compilations, 0U);
  }
  EXPECT_EQ(x[0], 9U);
}

TEST_P(Tiers, WorkThatIsKnownToBeLongIsCompiled) {
  U32s x{5};
  device.run(module["churn"], x, 10);
  EXPECT_EQ(device.counters().interpreted_launches, 1U);
  device.run(module["churn"], x, many_rounds());
  EXPECT_EQ(device.counters().interpreted_launches, 1U);
  EXPECT_EQ(x[0], 15 + many_rounds());
}

TEST_P(Tiers, ALoopThatOnlyMayBeLongIsTried) {
  const Module scanner = compile(R"(
    kernel k(x: mut [u32]) for i in len(x) {
      for j in 0..min(x[i], 1000000) { x[i] += j; }
    })");
  U32s x{4};
  device.run(scanner["k"], x);
  EXPECT_EQ(x[0], 10U);
  EXPECT_EQ(device.counters().interpreted_launches, 1U);
}

TEST_P(Tiers, ALongLoopChangesOver) {
  for (const LoopStrategy loops : {LoopStrategy::Auto, LoopStrategy::Graph, LoopStrategy::Host}) {
    SCOPED_TRACE(name_of(loops));
    const Device own = reopened({.loops = loops});
    const u32 rounds = many_rounds() / 4;
    U32s x(40, 0);
    EXPECT_EQ(own.run(module["count_to"], x, U32s{rounds}).value<u32>("rounds"), rounds);
    EXPECT_EQ(x, U32s(40, rounds));
    const Counters counters = own.counters();
    EXPECT_GT(counters.interpreted_launches, 0U);
    EXPECT_GT(counters.launches + counters.graph_launches, counters.interpreted_launches);
  }
}

TEST_P(Tiers, AKernelThatTurnsOutLongStartsAgainFromWhatItWasGiven) {
  std::vector<std::string> lines;
  const Device own = reopened({.print = [&](std::string_view line) { lines.emplace_back(line); }});
  const Buffer<u32> x = own.upload(U32s{3, many_rounds()});
  U32s total{10, 20};
  own.run(module["count_down"], x, total);
  EXPECT_EQ(x.download(), (U32s{0, 0}));
  EXPECT_EQ(total, (U32s{16, 20 + 2 * many_rounds()}));
  EXPECT_EQ(lines, std::vector<std::string>{"begun"});
  EXPECT_EQ(own.counters().compiled_reruns, 1U);
}

TEST_P(Tiers, ABatchStartsAgainAsAWhole) {
  const Device own = reopened({.print = [](std::string_view) {}});
  std::array<U32s, 5> data{U32s{1}, U32s{7}, U32s{many_rounds()}, U32s{7}, U32s{1}};
  U32s too_short;
  const std::vector<Arguments> items{{data[0], data[1]}, {data[2], data[3]}, {data[4], too_short}};
  const std::vector<Results> each = own.prepare_lazily(module["count_down"]).submit_batch(items).wait_all();
  EXPECT_EQ(data[1][0], 9U);
  EXPECT_EQ(data[3][0], 7 + 2 * many_rounds());
  ASSERT_NE(each[2].error(), nullptr);
  EXPECT_EQ(each[2].error()->kind, ErrorKind::Fault);
  EXPECT_EQ(own.counters().compiled_reruns, 1U);
}

TEST_P(Tiers, ATightTimeOutIsNotSpentOnInterpreting) {
  U32s x{0};
  device.prepare_lazily(module["count_to"]).run({.timeout = 3600s}, x, U32s{2});
  EXPECT_GT(device.counters().interpreted_launches, 0U);
  const Device other = reopened({});
  try {
    other.prepare_lazily(module["count_to"]).run({.timeout = 0.2s}, x, U32s{4});
  } catch (const Error& error) {
    EXPECT_EQ(error.kind, ErrorKind::Timeout) << "only a busy machine may keep it that long";
  }
  EXPECT_EQ(other.counters().interpreted_launches, 0U);
}

TEST_P(Tiers, NewProgramsEndBesideAKernelThatKeepsCodeFromLoading) {
  const Device own = reopened({.print = [](std::string_view) {}});
  own.warm();
  const Module endless = compile("kernel spin(x: mut [u32]) for i in 1 { while true { x[0] += 1; } }");
  const gyre::Run neighbour = own.prepare(endless["spin"]).submit(own.allocate<u32>(1));
  const Patience patience(1000s);
  U32s x{0};
  for (int run = 0; run < 50; ++run) own.run(module["bump"], x);
  EXPECT_EQ(x[0], 50U);
  x[0] = many_rounds() / 2;
  U32s total{0};
  own.run(module["count_down"], x, total);
  EXPECT_EQ(total[0], many_rounds());
  EXPECT_EQ(own.counters().compiled_reruns, 0U);
  neighbour.cancel();
  EXPECT_ERROR(Cancelled, "spin", neighbour.wait());
}

TEST_P(Tiers, ATraceNamesWhatWasInterpreted) {
  const Probe probe;
  U32s x{1};
  device.run(module["triple"], x);
  EXPECT_NE(probe.table().find("device: triple (interpreted)"), std::string::npos) << probe.table();
}

TEST_P(Tiers, WarmingFillsTheCacheFolder) {
  const Folder cache;
  const Device own = reopened({.cache_folder = cache.path});
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(own.needs_warming());
    EXPECT_TRUE(own.warm());
    EXPECT_FALSE(own.needs_warming());
    EXPECT_GT(clear_cache(cache.path).entries, 0U);
  }
  EXPECT_FALSE(device.needs_warming()) << "it has no folder";
  EXPECT_FALSE(device.warm());
}

/// A driver of its own version, for which this process has built no interpreter.
class NewMachine : public testing::Test {
 protected:
  NewMachine() {
    static int version = 12500;
    driver.version = ++version;
    driver.has_tiers = driver.runs_kernels = true;
  }
  void SetUp() override {
    if (forced_tier() != Tier::Compile) GTEST_SKIP() << "GYRE_TIER leaves no choice to test";
  }
  void TearDown() override {
    driver.hold("");
    const auto is_all_released = [&] {
      const std::scoped_lock lock(driver.mutex);
      return driver.live_handles() == 0;
    };
    EXPECT_TRUE(eventually(is_all_released));
    EXPECT_EQ(driver.misuses, std::vector<std::string>());
  }

  FakeDriver driver;
  const Module module = compile(programs);
  U32s x{1};
};

TEST_F(NewMachine, CompilesItsFirstProgramAndBuildsTheInterpreterMeanwhile) {
  const Folder cache;
  const Device device = FakeDriver::open({.cache_folder = cache.path});
  device.run(module["triple"], x);
  EXPECT_EQ(device.counters().interpreted_launches, 0U);
  EXPECT_TRUE(eventually([&] { return !device.needs_warming(); }));
  EXPECT_TRUE(eventually([&, salt = 0]() mutable {
    device.run(compile("kernel k(x: mut [u32]) for i in len(x) { x[i] = " + std::to_string(++salt) + "; }")["k"], x);
    return device.counters().interpreted_launches == 1;
  }));
}

TEST_F(NewMachine, NeverBuildsTheInterpreterIfToldToCompile) {
  FakeDriver::open({.tier = Tier::Compile}).run(module["triple"], x);
  EXPECT_EQ(driver.count["cuLinkComplete"], 1U);
}

TEST_F(NewMachine, GoesOnInterpretingAndClosesWhileTheCompilerIsBusy) {
  const Device device = FakeDriver::open();
  device.warm();
  driver.hold("cuLinkAddData");
  for (int run = 0; run < 10; ++run) device.run(module["bump"], x);
  EXPECT_EQ(x[0], 11U);
  EXPECT_EQ(device.counters().interpreted_launches, 10U);
  EXPECT_TRUE(eventually([&] { return driver.calls_held == 1; }));
}

TEST_F(NewMachine, AnInterruptionEndsTheWaitForTheCompilerAndATimeOutDoesNot) {
  const Device device = FakeDriver::open({.tier = Tier::Compile});
  driver.hold("cuLinkAddData");
  {
    const Patience patience(std::nullopt, [&] { return driver.calls_held == 1; });
    EXPECT_ERROR(Cancelled, "the compiler", device.run(module["triple"], x));
  }
  int questions = 0;
  const Patience patience(0.05s, [&] {
    if (++questions == 10) driver.hold("");  // They come 20 ms apart.
    return false;
  });
  static_cast<void>(device.prepare(module["triple"]));
  EXPECT_GE(questions, 10);
  EXPECT_EQ(device.counters().jit_compilations, 1U);
}

TEST_F(NewMachine, CompilesWhenTheBudgetHasLittleRoomForTheInterpreter) {
  const Device device = FakeDriver::open({.budget = 32U << 20});
  device.warm();
  const Buffer<u32> total = device.allocate<u32>(1U << 20);
  const Module looping = compile("kernel k(x: mut [u32]) for i in 1 { while x[0] < 3 { x[0] += 1; } }");
  device.run(looping["k"], total);
  EXPECT_EQ(total.view(0, 1).download()[0], 3U);
  EXPECT_EQ(device.counters().interpreted_launches, 0U);
}

TEST(TierNames, GoBothWays) {
  for (const Tier tier : {Tier::Auto, Tier::Interpret, Tier::Compile, Tier::Random})
    EXPECT_EQ(tier_named(name_of(tier)), tier);
  EXPECT_EQ(tier_named("Interpret"), Tier::Interpret);
  EXPECT_ERROR(Argument, "there is no tier `jit`", tier_named("jit"));
}

}  // namespace
}  // namespace gyre::test
