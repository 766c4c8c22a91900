// What is particular to the GPU's interpreter. The other suites run on it too, as devices named "_interpreted".
#include <numeric>

#include "bytecode/interpreter.hpp"
#include "cuda/generate.hpp"
#include "devices.hpp"
#include "support/text.hpp"

namespace gyre::test {
namespace {

class Interpreter : public OnDevice {
 protected:
  void TearDown() override {
    if (IsSkipped()) return;
    EXPECT_GT(device.counters().interpreted_launches, 0U);
    EXPECT_EQ(device.counters().jit_compilations, 0U);
  }
};
INSTANTIATE_TEST_SUITE_P(, Interpreter, testing::Values("cuda_interpreted", "simulated_interpreted"),
                         [](const auto& device) { return device.param; });

/// Keeps so many values, and as many arguments, alive across a loop.
std::string crowded_kernel(u32 count) {
  std::string parameters;
  std::string loads;
  std::string steps;
  std::string sum = "0";
  for (u32 k = 0; k < count; ++k) {
    append(parameters, ", p", k, ": u32 = ", k + 1);
    append(loads, "var v", k, " = x[i] + ", k, ";\n");
    append(steps, 'v', k, " = v", k, " * 3 + (v", (k + 1) % count, " ^ p", k, ");\n");
    append(sum, " + v", k);
  }
  return concat("kernel k(x: mut [u32], rounds: u32", parameters, ") for i in len(x) {\n", loads,
                "for round in 0..rounds + u32(i % 3) {\n", steps, "}\nx[i] = ", sum, "; }");
}

u32 crowded_value(u32 count, u32 first, u32 rounds) {
  U32s v(count);
  std::iota(v.begin(), v.end(), first);
  for (u32 round = 0; round < rounds; ++round) {
    for (u32 k = 0; k < count; ++k) v[k] = v[k] * 3 + (v[(k + 1) % count] ^ (k + 1));
  }
  return std::accumulate(v.begin(), v.end(), 0U);
}

TEST_P(Interpreter, KeepsWhatItsRegistersCannotHoldInThePool) {
  constexpr u32 count = 150;
  const Prepared kernel = device.prepare(compile(crowded_kernel(count))["k"]);
  const U32s before = random_words(700);
  std::vector<U32s> data{before, before, before};
  kernel.run(data[0], 1);
  const std::vector<Arguments> items{{data[1], 2}, {data[2], 3}};
  kernel.submit_batch(items).wait();
  for (u32 which = 0; which < data.size(); ++which) {
    for (u32 i = 0; i < before.size(); ++i)
      ASSERT_EQ(data[which][i], crowded_value(count, before[i], which + 1 + i % 3)) << which << ' ' << i;
  }
}

TEST_P(Interpreter, RunsAGroupWhoseArraysFillSharedMemory) {
  // The simulated chip has 64 KiB, and every real one at least as much.
  const Module module = compile(R"(
    kernel mirror(x: mut [u64]) for group in len(x) / 1024 with lane in 1024 {
      shared tile: [u64; 8192];
      tile[lane * 8] = x[group * 1024 + u64(lane)];
      atomic_add(tile[1], 1);
      barrier();
      x[group * 1024 + u64(lane)] = tile[(1023 - lane) * 8] + tile[1] + tile[2];
    })");
  std::vector<u64> x(2048);
  std::iota(x.begin(), x.end(), 0);
  device.run(module["mirror"], x);
  for (u64 i = 0; i < x.size(); ++i) ASSERT_EQ(x[i], (i ^ 1023) + 1024);
}

TEST_P(Interpreter, ReportsTheFaultOfALaneWhoseNeighboursNeverEnd) {
  const Module module = compile(R"(
    kernel k(x: mut [u32], late: u32) for i in 32 {
      while i != u64(late) { atomic_add(x[0], 1); }
      x[i + 100] = 1;
    })");
  for (const u32 late : {0U, 17U, 31U})
    EXPECT_ERROR(Fault, std::to_string(late + 100), device.run(module["k"], device.allocate<u32>(1), late));
}

TEST_P(Interpreter, RefusesTheSharedMemoryThatMachineCodeWouldBeRefused) {
  if (!is_simulated()) GTEST_SKIP() << "a real chip may have all that the language allows";
  const auto with_tile = [](u32 words) {
    return compile(concat("kernel k(x: mut [u32]) for group in 1 with lane in 32 { shared t: [u32; ", words,
                          "]; x[lane] = t[x[lane]]; }"))["k"];
  };
  device.run(with_tile(16384), device.allocate<u32>(32));
  EXPECT_ERROR(Limit, "bytes of shared memory", device.run(with_tile(16388), device.allocate<u32>(32)));
}

TEST(InterpreterKernel, IsValidForEachTarget) {
  for (const int sm : {70, 90}) {
    const std::string ptx = cuda::generate({bytecode::interpreter()}, sm).code;
    EXPECT_NE(ptx.find("brx.idx"), std::string::npos);
    EXPECT_EQ(ptx.find(".local"), std::string::npos) << "the driver would reserve that for every thread of the chip";
    keep_ptx(ptx, "interpreter", sm);
  }
}

}  // namespace
}  // namespace gyre::test
