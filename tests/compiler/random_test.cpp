// Seeded random pipelines, whose results the unoptimised CPU, the optimised CPU and the GPU must agree on.
// GYRE_TEST_SEEDS sets how many.
#include "devices.hpp"
#include "passes/passes.hpp"
#include "random_programs.hpp"
#include "runtime/internals.hpp"

namespace gyre::test {
namespace {

/// The results, or nothing after a fault.
using Outcome = std::optional<std::tuple<U32s, std::vector<u64>, u32>>;

Outcome outcome(const Device& device, const Entry& entry, u32 seed) {
  U32s a = random_words(seed % 4 == 0 ? 4515 : 515, seed);
  for (u32& word : a) word >>= word % 32;
  try {
    const Results results = device.run(entry, a, a[1]);
    return {{results.read<u32>("c"), results.read<u64>("cells"), results.value<u32>("r")}};
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Fault) throw;
    return std::nullopt;
  }
}

class RandomPrograms : public testing::TestWithParam<u32> {
 public:
  static constexpr u32 parts = 12;

 protected:
  static void expect_agreement(const std::function<Outcome(const Entry&, u32)>& other) {
    const char* const chosen = secure_getenv("GYRE_TEST_SEEDS");
    const Device cpu = open("cpu", {.threads = 1});
    std::size_t answers = 0;
    for (u32 seed = GetParam(); seed < (chosen != nullptr ? std::stoul(chosen) : 48); seed += parts) {
      const std::string text = random_program(seed);
      SCOPED_TRACE("seed " + std::to_string(seed));
      const Entry entry = compiled(text)["p"];
      const Outcome wanted = outcome(cpu, entry, seed);
      answers += wanted ? 1 : 0;
      ASSERT_TRUE(other(entry, seed) == wanted) << shrink(text, [&](const std::string& smaller) {
        try {
          const Entry candidate = compile(smaller)["p"];
          return other(candidate, seed) != outcome(cpu, candidate, seed);
        } catch (const Error&) {
          return false;
        }
      });
    }
    EXPECT_GT(answers, 0U);
  }
};
INSTANTIATE_TEST_SUITE_P(, RandomPrograms, testing::Range(0U, RandomPrograms::parts));

TEST_P(RandomPrograms, MeanTheSameOnceOptimised) {
  expect_agreement([cpu = open("cpu")](const Entry& entry, u32 seed) {
    const auto optimised = std::make_shared<runtime::Entry>(*Internals::entry(entry));
    optimised->program.body =
        passes::remove_dead_clears(passes::optimise(optimised->program.body, passes::Extent::Pipeline));
    EXPECT_FALSE(entry.ptx().empty());
    return outcome(cpu, Internals::entry(optimised), seed);
  });
}

TEST_P(RandomPrograms, MeanTheSameOnTheGpuUnderEachStrategy) {
  REQUIRE_GPU();
  std::vector<Device> gpus{open("cuda")};
  for (const std::string& name : loop_devices()) {
    if (name != "cpu") gpus.push_back(open(name));
  }
  expect_agreement([&](const Entry& entry, u32 seed) {
    try {
      return outcome(gpus[seed / parts % gpus.size()], entry, seed);
    } catch (const Error& error) {
      if (error.kind != ErrorKind::Argument) throw;
      return outcome(gpus[0], entry, seed);  // One of its loops cannot run under the forced strategy.
    }
  });
}

TEST(Shrinking, KeepsOnlyWhatAFailureNeeds) {
  const auto fails = [](const std::string& text) { return text.find("wrong") != std::string::npos; };
  EXPECT_EQ(shrink("p {\na;\nif x {\nb;\n} else {\nwrong;\n}\nif y {\nc;\n}\n}\n", fails),
            "p {\nif x {\n} else {\nwrong;\n}\n}\n");
}

}  // namespace
}  // namespace gyre::test
