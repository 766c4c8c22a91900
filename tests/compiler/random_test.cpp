// Seeded random pipelines. Each works out its own expected results, which every device must give.
// GYRE_TEST_SEEDS sets how many.
#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>
#include <utility>

#include "devices.hpp"
#include "gyre/builder.hpp"
#include "passes/optimise/optimise.hpp"
#include "passes/plan/plan.hpp"
#include "random_programs.hpp"
#include "runtime/internals.hpp"
#include "support/text.hpp"

namespace gyre::test {
namespace {

struct Sample {
  RandomProgram program;
  Module module;
  Outcome wanted;
};

Answer answer(const Results& results, const std::string& suffix = "") {
  return {results.read<u32>("c" + suffix), results.read<u32>("d" + suffix), results.read<u64>("cells" + suffix),
          results.value<u32>("r" + suffix)};
}

std::string difference(const char* name, const auto& got, const auto& wanted) {
  if (got.size() != wanted.size()) return concat(name, " has ", got.size(), " elements, not ", wanted.size(), ". ");
  const auto [a, b] = std::ranges::mismatch(got, wanted);
  return a == got.end() ? "" : concat(name, '[', a - got.begin(), "] is ", *a, ", not ", *b, ". ");
}

/// Empty if there is none.
std::string difference(const Answer& got, const Answer& wanted) {
  return difference("c", got.c, wanted.c) + difference("d", got.d, wanted.d) +
         difference("cells", got.cells, wanted.cells) +
         (got.r == wanted.r ? "" : concat("r is ", got.r, ", not ", wanted.r, '.'));
}

/// Says now and then how far a long test has come, so that one that is cut off still tells something.
class Progress {
 public:
  ~Progress() {
    if (agreed_ >= interval) print();
  }

  Prepared prepare(const Device& device, const Entry& entry) {
    const Clock::time_point begin = Clock::now();
    Prepared prepared = device.prepare_lazily(entry);
    compiling_ += Clock::now() - begin;
    return prepared;
  }

  void agreed(std::size_t programs) {
    agreed_ += programs;
    if (agreed_ % interval < programs) print();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::size_t interval = 50;

  void print() const {
    std::cout << agreed_ << " agreed in " << Seconds(Clock::now() - start_).count() << " s, of which compiling took "
              << compiling_.count() << " s\n"
              << std::flush;
  }

  Clock::time_point start_ = Clock::now();
  Seconds compiling_{};
  std::size_t agreed_ = 0;
};

/// Runs the sample's entry, or one that is to mean the same.
using Runner = std::function<Results(const Sample&)>;

/// Empty if the run gives what it should.
std::string complaint(const Sample& sample, const Runner& run) {
  try {
    const Answer got = answer(run(sample));
    return sample.wanted ? difference(got, *sample.wanted) : "It should fault.";
  } catch (const Error& error) {
    return error.kind == ErrorKind::Fault && !sample.wanted ? "" : error.what();
  }
}

/// Calls samples that do not fault from one pipeline, so that their kernels share modules, which saves the driver time.
std::string complaint_as_one_program(const Device& device, const std::vector<Sample>& samples, Progress& progress) {
  using build::Span;
  auto b = build::Builder::pipeline("all");
  Arguments arguments;
  std::vector<std::tuple<Span<const u32>, build::Value<u32>>> parameters;
  for (const auto& [program, module, wanted] : samples) {
    const auto a = b.buffer<const u32>(concat('a', program.seed));
    parameters.emplace_back(a, b.parameter<u32>(concat('n', program.seed)));
    arguments.emplace_back(program.a);
    arguments.emplace_back(program.n);
  }
  // A result of the wrong length makes its copy fault.
  std::vector<std::tuple<Span<u32>, Span<u32>, Span<u64>, build::Ref<u32>>> results;
  for (const auto& [program, module, wanted] : samples) {
    const auto c = b.result_array<u32>(concat('c', program.seed), wanted->c.size());
    const auto d = b.result_array<u32>(concat('d', program.seed), wanted->d.size());
    const auto cells = b.result_array<u64>(concat("cells", program.seed), wanted->cells.size());
    results.emplace_back(c, d, cells, b.result<u32>(concat('r', program.seed)));
  }
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const auto& [a, n] = parameters[i];
    const auto [c, d, cells, r] =
        b.call_for_results<Span<u32>, Span<u32>, Span<u64>, u32>(build::find_function(samples[i].module, "p"), a, n);
    b.copy(std::get<0>(results[i]), c);
    b.copy(std::get<1>(results[i]), d);
    b.copy(std::get<2>(results[i]), cells);
    std::get<3>(results[i]) = r;
  }
  try {
    const Results all = progress.prepare(device, build::make_module({b.finish()})["all"]).run_list(arguments);
    std::string complaints;
    for (const auto& [program, module, wanted] : samples) {
      const std::string wrong = difference(answer(all, concat(program.seed)), *wanted);
      if (!wrong.empty()) append(complaints, "Seed ", program.seed, ": ", wrong, '\n');
    }
    return complaints;
  } catch (const Error& error) {
    return error.what();
  }
}

/// Only `persistent` can be refused on a GPU of today: for the sizes of a loop's groups, or for their shared memory.
bool can_run_on(const std::string& device, const Sample& sample) {
  if (device.find(name_of(LoopStrategy::Persistent)) == std::string::npos) return true;
  try {
    static_cast<void>(
        passes::split(Internals::entry(sample.module["p"])->lowered, {.loops = LoopStrategy::Persistent}));
    return true;
  } catch (const Error& error) {
    return error.kind != ErrorKind::Argument;
  }
}

/// The parts take turns at each forced strategy, and at leaving the choice to the device.
std::string device_of_part(u32 part, std::vector<std::string> forced, const std::string& unforced) {
  std::erase(forced, "cpu");
  forced.insert(forced.begin(), unforced);
  return forced[part % forced.size()];
}

std::string gpu_of_part(u32 part) { return device_of_part(part, loop_devices(), "cuda"); }

class RandomPrograms : public testing::TestWithParam<u32> {
 public:
  static constexpr u32 parts = 16;

 protected:
  static constexpr std::size_t bundle_size = 8;

  static void for_each_sample(const std::function<void(Sample)>& check) {
    const char* const chosen = secure_getenv("GYRE_TEST_SEEDS");
    const std::size_t seeds = chosen != nullptr ? std::stoul(chosen) : 96;
    std::size_t answers = 0;
    for (u32 seed = GetParam(); seed < seeds; seed += parts) {
      const RandomProgram program = random_program(seed);
      try {
        Sample sample{program, compile(program.text), program.expected()};
        answers += sample.wanted ? 1 : 0;
        check(std::move(sample));
      } catch (const Error& error) {
        ADD_FAILURE() << "seed " << seed << ": " << error.report() << program.text;
      }
    }
    EXPECT_GT(answers, 0U);
  }

  Runner on(const Device& device) {
    return [this, device](const Sample& sample) {
      return progress_.prepare(device, sample.module["p"]).run(sample.program.a, sample.program.n);
    };
  }

  /// Shrinks only the first that is wrong, since that takes many runs.
  void expect_right(const Sample& sample, const Runner& run) {
    std::string wrong = complaint(sample, run);
    if (wrong.empty()) return progress_.agreed(1);
    const auto still_fails = [&](const RandomProgram& smaller) {
      try {
        const std::string now = complaint({smaller, compile(smaller.text), smaller.expected()}, run);
        if (!now.empty()) wrong = now;
        return !now.empty();
      } catch (const Error&) {
        return false;
      }
    };
    const std::string text = HasFailure() ? "" : shrink(sample.program.seed, still_fails).text;
    ADD_FAILURE() << "seed " << sample.program.seed << ", with len(a) = " << sample.program.a.size()
                  << " and n = " << sample.program.n << ": " << wrong << '\n'
                  << text;
  }

  void expect_right_together(const Device& device, const std::vector<Sample>& bundle) {
    const std::string wrong = bundle.empty() ? "" : complaint_as_one_program(device, bundle, progress_);
    if (wrong.empty()) return progress_.agreed(bundle.size());
    for (const Sample& sample : bundle) expect_right(sample, on(device));
    ADD_FAILURE() << "the bundle from seed " << bundle[0].program.seed << ": " << wrong;
  }

 private:
  Progress progress_;
};
INSTANTIATE_TEST_SUITE_P(, RandomPrograms, testing::Range(0U, RandomPrograms::parts),
                         [](const auto& part) { return concat(gpu_of_part(part.param), '_', part.param); });

TEST_P(RandomPrograms, GiveTheirExpectedResultsOnTheCpuAsWrittenOptimisedAndAsPartsOfOneProgram) {
  constexpr u32 seeds_for_ptxas = 48;
  const Device single = open("cpu", {.threads = 1});
  const Device threaded = open("cpu");
  const Runner optimised = [&](const Sample& sample) {
    const auto entry = std::make_shared<runtime::Entry>(*Internals::entry(sample.module["p"]));
    entry->lowered.body = passes::remove_dead_code(passes::remove_dead_clears(passes::simplify(entry->lowered.body)));
    return threaded.run(Internals::entry(entry), sample.program.a, sample.program.n);
  };
  std::vector<Sample> bundle;
  for_each_sample([&](Sample sample) {
    if (sample.program.seed < seeds_for_ptxas) compiled(sample.program.text);
    expect_right(sample, on(single));
    expect_right(sample, optimised);
    if (GetParam() == 0 && sample.wanted && bundle.size() < bundle_size) bundle.push_back(std::move(sample));
  });
  expect_right_together(threaded, bundle);
}

TEST_P(RandomPrograms, GiveTheirExpectedResultsOnTheSimulatorUnderEachStrategy) {
  const std::string name = device_of_part(GetParam(), simulated_devices(), "simulated");
  SCOPED_TRACE(name);
  const Device chosen = open(name);
  const Device unforced = open("simulated");
  for_each_sample(
      [&](const Sample& sample) { expect_right(sample, on(can_run_on(name, sample) ? chosen : unforced)); });
}

TEST_P(RandomPrograms, GiveTheirExpectedResultsOnTheSimulatorInEachTier) {
  const Device device = open(GetParam() % 2 == 0 ? "simulated_interpreted" : "simulated_mixed_sliced");
  for_each_sample([&](const Sample& sample) { expect_right(sample, on(device)); });
}

TEST_P(RandomPrograms, GiveTheirExpectedResultsOnTheGpuUnderEachStrategy) {
  REQUIRE_GPU();
  const std::string name = gpu_of_part(GetParam());
  const std::array devices{open(name), open("cuda")};
  // Samples that use one module of `std` go together, so that its kernels are compiled once for all of them.
  std::map<std::pair<std::size_t, std::string>, std::vector<Sample>> bundles;
  for_each_sample([&](Sample sample) {
    const std::size_t device = can_run_on(name, sample) ? 0 : 1;
    if (!sample.wanted) return expect_right(sample, on(devices[device]));
    std::vector<Sample>& bundle = bundles[{device, sample.program.std_module}];
    bundle.push_back(std::move(sample));
    if (bundle.size() == bundle_size) expect_right_together(devices[device], std::exchange(bundle, {}));
  });
  for (const auto& [kind, bundle] : bundles) expect_right_together(devices[kind.first], bundle);
}

TEST(Shrinking, KeepsOnlyWhatAFailureNeeds) {
  const auto count = [](const RandomProgram& program, const std::string& word) {
    std::size_t found = 0;
    for (std::size_t at = 0; (at = program.text.find(word, at)) != std::string::npos; ++at) ++found;
    return found;
  };
  u32 seed = 0;
  while (count(random_program(seed), "swap(") < 2 || count(random_program(seed), "fill(") == 0) ++seed;
  const RandomProgram smallest = shrink(seed, [&](const RandomProgram& one) { return count(one, "swap(") > 0; });
  EXPECT_EQ(count(smallest, "swap("), 1U) << smallest.text;
  EXPECT_EQ(count(smallest, "fill("), 0U) << smallest.text;
}

}  // namespace
}  // namespace gyre::test
