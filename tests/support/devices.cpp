#include "devices.hpp"

#include <cstdlib>
#include <fstream>
#include <list>
#include <mutex>
#include <numeric>
#include <random>
#include <sstream>

#include "fake_driver.hpp"

namespace gyre::test {
namespace {

// NOLINTNEXTLINE(concurrency-mt-unsafe): no thread has started yet.
[[maybe_unused]] const int verifies_each_pass = setenv("GYRE_VERIFY_EACH_PASS", "1", 1);

bool is_unused(FakeDriver& driver) {
  const std::scoped_lock lock(driver.mutex);
  return driver.live_handles() == 0;
}

std::list<FakeDriver>& simulated_drivers() {
  static auto& drivers = *new std::list<FakeDriver>;  // Never destroyed, since a static device may outlive it.
  return drivers;
}

/// Devices that are open together share a driver, as real ones do. Otherwise each gets a new one, so that a test's
/// schedule does not depend on the tests before it.
Device open_simulated(const DeviceOptions& options) {
  static std::mutex mutex;
  std::list<FakeDriver>& drivers = simulated_drivers();
  const std::scoped_lock lock(mutex);
  if (!drivers.empty() && is_unused(drivers.back())) drivers.pop_back();
  if (drivers.empty() || drivers.back().is_broken()) {
    FakeDriver& driver = drivers.emplace_back();
    driver.runs_kernels = true;
    driver.has_tiers = true;
    driver.version = 12040;
    driver.processors = 3;
    driver.on_misuse = [](const std::string& what) { ADD_FAILURE() << "on the simulated GPU: " << what; };
  }
  return FakeDriver::open(options);
}

}  // namespace

std::vector<std::string> loop_devices() {
  return {"cpu",       "cuda_persistent", "cuda_persistent_sliced", "cuda_graph",       "cuda_graph_sliced",
          "cuda_host", "cuda_fitted",     "cuda_interpreted",       "cuda_mixed_sliced"};
}

std::vector<std::string> simulated_devices() {
  return {"simulated_persistent", "simulated_persistent_sliced",
          "simulated_graph",      "simulated_graph_sliced",
          "simulated_host",       "simulated_fitted"};
}

Tier forced_tier() {
  const char* const name = secure_getenv("GYRE_TIER");
  return name == nullptr ? Tier::Compile : tier_named(name);
}

Device open(const std::string& name, DeviceOptions options) {
  options.name = name.substr(0, name.find('_'));
  for (const LoopStrategy strategy : {LoopStrategy::Persistent, LoopStrategy::Graph, LoopStrategy::Host}) {
    if (name.find(name_of(strategy)) != std::string::npos) options.loops = strategy;
  }
  if (name.ends_with("_sliced")) options.slice = Seconds(0);
  if (name.ends_with("_fitted")) options.fit_from = 0;
  if (name.find("_interpreted") != std::string::npos) options.tier = Tier::Interpret;
  if (name.find("_mixed") != std::string::npos) options.tier = Tier::Random;
  if (options.tier == Tier::Auto && name.find("_tiered") == std::string::npos) options.tier = forced_tier();
  if (name.ends_with("_checked")) options.check_races = true;
  if (!options.cache_folder) options.cache_folder = "";
  return options.name == "simulated" ? open_simulated(options) : Device::open(options);
}

std::optional<std::string> missing_gpu() {
  // Kept open, so that the driver's context outlives each test's device.
  static const Device best = open("auto");
  const std::optional<Error>& why = best.info().why_not_gpu;
  return why ? std::optional(why->problem) : std::nullopt;
}

void OnDevice::SetUp() {
  if (needs_gpu(GetParam())) {
    REQUIRE_GPU();
  }
  device = open(GetParam());
}

void keep_ptx(const std::string& ptx, const std::string& name, int sm) {
  const char* folder = secure_getenv("GYRE_TEST_PTX_DIR");
  if (folder != nullptr)
    std::ofstream(std::filesystem::path(folder) / (name + ".sm_" + std::to_string(sm) + ".ptx")) << ptx;
}

void keep_ptx(const Module& module) {
  if (secure_getenv("GYRE_TEST_PTX_DIR") == nullptr) return;
  for (const int sm : {70, 90}) keep_ptx(module.ptx(sm), module.digest(), sm);
}

void keep_simulated_ptx() {
  for (const std::string& ptx : simulated_drivers().back().loaded)
    keep_ptx(ptx, std::to_string(std::hash<std::string>()(ptx)), 90);
}

Module compiled(const std::string& text, const std::string& name) {
  Module module = compile(text, {.name = name});
  const std::string printed = module.text();
  try {
    EXPECT_EQ(compile(printed).digest(), module.digest()) << printed << "\n---\n" << compile(printed).text();
  } catch (const Error& error) {
    ADD_FAILURE() << "the printed text does not compile: " << error.report();
  }
  keep_ptx(module);
  return module;
}

Error expect_error(ErrorKind kind, std::string_view part, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind, kind) << error.what();
    EXPECT_NE(std::string_view(error.what()).find(part), std::string_view::npos) << error.what() << "\nlacks: " << part;
    EXPECT_FALSE(error.remedy.empty()) << error.what();
    return error;
  }
  ADD_FAILURE() << "no error; expected: " << part;
  return {ErrorKind::Internal, "", ""};
}

U32s random_words(std::size_t count, u32 seed) {
  std::mt19937 random(seed);
  U32s words(count);
  for (u32& word : words) word = static_cast<u32>(random());
  return words;
}

U32s iota(std::size_t count) {
  U32s words(count);
  std::iota(words.begin(), words.end(), 0);
  return words;
}

Folder::Folder() {
  std::string pattern = std::filesystem::temp_directory_path() / "gyre-test-XXXXXX";
  path = mkdtemp(pattern.data());
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

std::string Folder::write(const std::string& name, std::string_view bytes) const {
  std::filesystem::create_directories((path / name).parent_path());
  std::ofstream(path / name, std::ios::binary) << bytes;
  return path / name;
}

std::filesystem::path root() {
  const char* chosen = secure_getenv("GYRE_TEST_ROOT");
  return chosen != nullptr ? chosen : GYRE_ROOT;
}

std::string read_all(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

}  // namespace gyre::test
