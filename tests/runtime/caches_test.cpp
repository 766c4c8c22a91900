#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "fake_driver.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/memo.hpp"
#include "steps.hpp"

namespace gyre::test {
namespace {

namespace fs = std::filesystem;

Entry adder(u32 amount) {
  return compile("kernel k(x: mut [u32]) for i in len(x) { x[i] += " + std::to_string(amount) + "; }")["k"];
}

/// With a GPU the kernel is run. With the fake, what is loaded must be that kernel's own code.
class Caches : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "fake") {
      fake.emplace();
    } else {
      REQUIRE_GPU();
    }
  }

  [[nodiscard]] Device opened(DeviceOptions options = {}) const {
    if (!options.cache_folder) options.cache_folder = cache;
    options.tier = Tier::Compile;
    return fake ? FakeDriver::open(options) : open("cuda", options);
  }

  /// How often a new device has to compile to run the entry.
  u64 compilations(const Entry& entry, u32 amount, const DeviceOptions& options = {}) {
    const Device device = opened(options);
    U32s x{1};
    device.run(entry, x);
    EXPECT_TRUE(fake ? fake->loaded.back() == entry.ptx(options.sm != 0 ? options.sm : fake->sm) : x[0] == 1 + amount);
    return device.counters().jit_compilations;
  }
  u64 compilations(u32 amount, const DeviceOptions& options = {}) {
    return compilations(adder(amount), amount, options);
  }
  [[nodiscard]] std::vector<fs::path> entries() const { return {fs::directory_iterator(cache), {}}; }

  std::optional<FakeDriver> fake;
  Folder folder;
  std::string cache = folder.path / "deep" / "cache";
};
INSTANTIATE_TEST_SUITE_P(, Caches, testing::Values("fake", "cuda"), [](const auto& driver) { return driver.param; });

TEST_P(Caches, AreKeyedByWhatChangesTheCodeAlone) {
  EXPECT_EQ(compilations(1), 1U);
  EXPECT_EQ(compilations(1), 0U);
  EXPECT_EQ(
      compilations(
          compile(
              "// other\n\nkernel renamed(y: mut [u32])\nfor j in len(y) { let v = y[j]; y[j] = v + 1; }")["renamed"],
          1),
      0U);
  EXPECT_EQ(compilations(2), 1U);
  EXPECT_EQ(compilations(1, {.sm = 70}), 1U);
  EXPECT_EQ(fs::status(cache).permissions(), fs::perms::owner_all);
  if (fake) {
    fake->sm = 100;  // The same PTX, for another chip.
    EXPECT_EQ(compilations(1), 1U);
  }
}

TEST_P(Caches, NameAFaultFromTheCallersOwnText) {
  const Device device = opened();
  U32s x(1);
  for (const std::string name : {"first", "second"}) {
    const Entry entry = compile(std::string(name.size(), '\n') + "kernel k(" + name + ": mut [u32]) for i in 2 { " +
                                name + "[i] = 1; }")["k"];
    const Prepared prepared = device.prepare(entry);
    if (fake) continue;
    EXPECT_EQ(expect_error(ErrorKind::Fault, name, [&] { prepared.run(x); }).location.value().line, name.size() + 1);
  }
  EXPECT_EQ(device.counters().jit_compilations, 1U);
}

TEST_P(Caches, RebuildEntriesThatAreCutFlippedOrSwapped) {
  compilations(1);
  compilations(2);
  const std::vector<fs::path> files = entries();
  ASSERT_EQ(files.size(), 4U);
  const auto damage = [&](const auto& change) {
    std::vector<std::string> contents;
    for (const fs::path& file : files) contents.push_back(read_all(file));
    for (std::size_t i = 0; i < files.size(); ++i)
      std::ofstream(files[i], std::ios::binary) << change(contents[i], contents[(i + 1) % files.size()]);
    EXPECT_EQ(compilations(1) + compilations(2), 2U);
    EXPECT_EQ(compilations(1) + compilations(2), 0U);
  };
  damage([](const std::string& own, const std::string&) { return own.substr(0, own.size() - 1); });
  damage([](const std::string&, const std::string&) { return ""; });
  damage([](std::string own, const std::string&) { return own[own.size() / 2] ^= 1, own; });
  damage([](const std::string&, const std::string& other) { return other; });
}

TEST_P(Caches, NeverFailARunAndIgnoreAFolderThatOthersCanWrite) {
  EXPECT_EQ(compilations(1, {.cache_folder = folder.write("a-file", "") + "/below"}), 1U);
  EXPECT_EQ(compilations(1, {.cache_folder = "/proc/self"}), 1U);
  compilations(1);
  chmod(cache.c_str(), 0777);
  EXPECT_EQ(compilations(1) + compilations(2), 2U);
  EXPECT_EQ(entries().size(), 2U);
}

TEST_P(Caches, CompileOnceForThreadsThatMissTogether) {
  const Device device = opened();
  std::vector<std::jthread> threads;
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&] {
      U32s x(1);
      device.run(adder(9), x);
    });
  }
  threads.clear();
  EXPECT_EQ(std::tuple(device.counters().jit_compilations, device.counters().cache_hits), std::tuple(1, 7));
}

TEST_P(Caches, AreNotNeededByABuiltModuleWhichAlsoRunsElsewhere) {
  folder.write("amount.gyre", "const AMOUNT = 5;");
  const std::string path = folder.path / "adder.gyrem";
  opened().build(load(folder.write("adder.gyre",
                                   "use \"amount.gyre\";\nkernel k(x: mut [u32]) for i in len(x) { x[i] += AMOUNT; }")),
                 path);
  fs::remove(folder.path / "amount.gyre");
  EXPECT_EQ(compilations(load(path)["k"], 5, {.cache_folder = ""}), 0U);
  EXPECT_EQ(compilations(load(path)["k"], 5, {.cache_folder = "", .sm = 75}), 1U);
  U32s x{1};
  open("cpu").run(load(path)["k"], x);
  EXPECT_EQ(x[0], 6U);
  if (fake) {
    fake->fail_next = "cuModuleLoadData";  // As a driver would that cannot load the image.
    EXPECT_EQ(compilations(load(path)["k"], 5, {.cache_folder = ""}), 1U);
  }
  std::string bytes = read_all(path);
  EXPECT_ERROR(Format, "damaged or cut short", load(folder.write("cut", bytes.substr(0, 100))));
  bytes.back() ^= 1;
  EXPECT_ERROR(Format, "damaged or cut short", load(folder.write("flipped", bytes)));
}

TEST(BuiltModule, OfFormatVersionOneStillOpens) {
  U32s x{1, 2};
  open("cpu").run(load(root() / "tests/runtime/version1.gyrem")["add"], x, 3);
  EXPECT_EQ(x, (U32s{4, 5}));
}

TEST(BuiltModule, OfALaterFormatSaysSo) {
  const Folder folder;
  const std::string content = "\x02";
  const std::string magic = read_all(root() / "tests/runtime/version1.gyrem").substr(0, 8);
  EXPECT_ERROR(Format, "format version 2",
               load(folder.write("new", magic + std::string(blake3(content).view()) + content)));
}

TEST(DiskCache, ServesSixteenProcessesWhileWritersAreKilled) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer cannot start threads after a fork";
#endif
  const Folder folder;
  const auto start = [&](u32 rounds) {
    const pid_t child = fork();
    if (child != 0) return child;
    const FakeDriver fake;
    for (u32 round = 0; round < rounds; ++round) {
      static_cast<void>(FakeDriver::open({.cache_folder = folder.path}).prepare(adder(round)));
      if (fake.loaded.back() != adder(round).ptx()) _exit(1);
    }
    _exit(0);
  };
  std::vector<pid_t> victims;
  std::vector<pid_t> children;
  for (int i = 0; i < 4; ++i) victims.push_back(start(100'000));
  for (int i = 0; i < 16; ++i) children.push_back(start(6));
  for (const pid_t victim : victims) kill(victim, SIGKILL);
  children.push_back(start(12));
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  for (const pid_t victim : victims) waitpid(victim, nullptr, 0);
}

TEST(DiskCache, EvictsItsOwnLeastRecentlyUsedFiles) {
  const Folder folder;
  const std::string notes = folder.write("notes.txt", std::string(9000, 'x'));
  const auto cache = [&] { return runtime::DiskCache(folder.path, 3500); };
  for (const char* name : {"a", "b", "c"}) cache().store(blake3(name), std::string(1000, *name));
  for (const auto& file : fs::directory_iterator(folder.path))
    fs::last_write_time(file, file.last_write_time() - std::chrono::hours(1));
  EXPECT_TRUE(cache().find(blake3("a")) && cache().find(blake3("c")));
  cache().store(blake3("d"), std::string(1000, 'd'));
  EXPECT_FALSE(cache().find(blake3("b")));
  EXPECT_EQ(cache().find(blake3("a")), std::string(1000, 'a'));
  EXPECT_EQ(clear_cache(folder.path).entries, 3U);
  EXPECT_TRUE(cache_usage(folder.path).entries == 0 && fs::exists(notes));
}

TEST(Memo, ForgetsTheLeastRecentlyUsedButDestroysNothingInUse) {
  runtime::Memo<int, int> memo(2);
  int made = 0;
  const auto get = [&](int key) { return memo.get(key, [&] { return ++made, std::make_shared<int>(key); }); };
  get(1);
  const std::shared_ptr<int> held = get(2);
  get(1);
  get(3);
  get(1);
  EXPECT_EQ(std::tuple(made, *held, held.use_count()), std::tuple(3, 2, 1));
}

}  // namespace
}  // namespace gyre::test
