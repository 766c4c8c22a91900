#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gyre/gyre.hpp"

namespace gyre::test {

using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using U32s = std::vector<u32>;

/// With no disk cache, unless the options name one. `name` may also be one of loop_devices() or
/// simulated_devices(), "simulated" with no strategy forced, or "cpu_checked", which looks for races.
/// A GPU's name may add "_interpreted", "_mixed" for `Tier::Random`, or "_tiered" for `Tier::Auto`.
/// A test that has a FakeDriver of its own cannot also use a simulated device.
Device open(const std::string& name, DeviceOptions options = {});
/// The tier of a device whose name and options give none: GYRE_TIER, or else `Compile`.
Tier forced_tier();
/// Whether the device of this name is a real GPU.
inline bool needs_gpu(const std::string& name) { return name.starts_with("cuda"); }
/// Why there is no GPU, or nothing if there is one.
std::optional<std::string> missing_gpu();

/// A missing GPU skips the test, or fails it if GYRE_TEST_GPU is set.
#define REQUIRE_GPU()                                           \
  if (const auto why = ::gyre::test::missing_gpu()) {           \
    ASSERT_EQ(secure_getenv("GYRE_TEST_GPU"), nullptr) << *why; \
    GTEST_SKIP() << "needs a GPU: " << *why;                    \
  }

/// A test that runs on each device.
class OnDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  [[nodiscard]] Device reopened(DeviceOptions options) const { return open(GetParam(), std::move(options)); }
  /// A simulated one counts too.
  [[nodiscard]] bool on_gpu() const { return device.info().is_gpu; }
  /// For a test that counts what machine code does, whatever GYRE_TIER says.
  void use_machine_code() { device = reopened({.tier = Tier::Compile}); }
  [[nodiscard]] bool is_simulated() const { return GetParam().starts_with("simulated"); }

  Device device;
};

#define ON_EACH_DEVICE(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("cpu", "cuda"), [](const auto& device) { return device.param; })

/// The CPU, and the GPU with each strategy forced. A `_sliced` one pauses its loops whenever it can. The
/// `_fitted` one chooses its own strategies, and fits the code to every run, however small.
std::vector<std::string> loop_devices();
/// The simulated GPU, with each strategy forced in the same way. It is always there.
std::vector<std::string> simulated_devices();

#define UNDER_EACH_STRATEGY(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(loop_devices()), [](const auto& device) { return device.param; })

/// Runs a suite on simulated devices too. Takes their names: a list in braces, or simulated_devices().
#define ALSO_SIMULATED(suite, ...)                                                                     \
  INSTANTIATE_TEST_SUITE_P(Simulated, suite, testing::ValuesIn(std::vector<std::string>(__VA_ARGS__)), \
                           [](const auto& device) { return device.param; })

/// Compiles, and checks that the printed text is the same module. Leaves the PTX in GYRE_TEST_PTX_DIR for ptxas.
Module compiled(const std::string& text, const std::string& name = "test.gyre");
void keep_ptx(const Module& module);
void keep_ptx(const std::string& ptx, const std::string& name, int sm);
/// The same for all that the open simulated device has loaded, which includes fitted code.
void keep_simulated_ptx();

/// The Error that `action` throws. Fails the test unless it has this kind and its message holds `part`.
Error expect_error(ErrorKind kind, std::string_view part, const std::function<void()>& action);
#define EXPECT_ERROR(kind, part, ...)                                                                   \
  do {                                                                                                  \
    SCOPED_TRACE(#__VA_ARGS__);                                                                         \
    ::gyre::test::expect_error(::gyre::ErrorKind::kind, part, [&] { static_cast<void>(__VA_ARGS__); }); \
  } while (false)

U32s random_words(std::size_t count, u32 seed = 1);
U32s iota(std::size_t count);

/// A new folder, deleted with all that is in it.
class Folder {
 public:
  Folder();
  ~Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  /// Gives the file's path.
  std::string write(const std::string& name, std::string_view bytes) const;  // NOLINT(modernize-use-nodiscard)

  std::filesystem::path path;
};

/// The project's folder. GYRE_TEST_ROOT overrides the one that the tests were built in.
std::filesystem::path root();
std::string read_all(const std::filesystem::path& path);

}  // namespace gyre::test
