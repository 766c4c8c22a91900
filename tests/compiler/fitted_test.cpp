// Each way in which code is fitted to a run, at sizes on both sides of where it sets in. Plain loops give the answers.

#include <numeric>

#include "devices.hpp"
#include "support/text.hpp"

namespace gyre::test {
namespace {

using i64 = std::int64_t;

class Fitted : public OnDevice {
  void TearDown() override {
    if (is_simulated()) keep_simulated_ptx();
  }
};
INSTANTIATE_TEST_SUITE_P(, Fitted, testing::Values("cuda_fitted", "simulated_fitted"),
                         [](const auto& device) { return device.param; });

Prepared fitted(const Device& device, const std::string& text) { return device.prepare_lazily(compiled(text)["k"]); }

TEST_P(Fitted, StencilsTakeSeveralRowsAndTheRowsLeftOver) {
  const Prepared k = fitted(device, R"(
    kernel k(a: [u32; h, w], b: mut [u32; h, w]) for (y, x) in (1..h - 1, 1..w - 1) -> (most: u32 by max) {
      b[y, x] = a[y - 1, x] + a[y + 1, x] * 3 + a[y, x - 1] * 5 + a[y, x + 1] * 7;
      most = max(most, b[y, x]);
    })");
  for (const auto& [h, w] : {std::array<i64, 2>{33, 40}, {34, 34}, {35, 61}, {37, 36}, {2, 50}}) {
    const U32s a = random_words(h * w);
    U32s got(a.size());
    U32s wanted(a.size());
    for (i64 at = w; at < (h - 1) * w; ++at) {
      if (at % w != 0 && at % w != w - 1) wanted[at] = a[at - w] + a[at + w] * 3 + a[at - 1] * 5 + a[at + 1] * 7;
    }
    EXPECT_EQ(k.run(shaped(a, {h, w}), shaped(got, {h, w})).value<u32>("most"), std::ranges::max(wanted));
    EXPECT_EQ(got, wanted) << h << " x " << w;
  }
}

TEST_P(Fitted, TwoIterationsShareATable) {
  const Prepared k = fitted(device, R"(
    kernel k(x: [u64; n], table: [[u64; 4]; m], y: mut [u64; n]) for i in 0..n -> (count: u32 by add) {
      var sum = u64(i);
      for j in 0..m {
        let row = table[j];
        if x[i] % 8 == u64(j) { continue; }
        sum += (row.x ^ x[i]) + row.y + row.z + row.w;
      }
      y[i] += sum;
      count += 1;
    })");
  const U32s words = random_words((1 << 18) + 1);
  const std::vector<u64> x(words.begin(), words.end());
  const std::vector<u64> table(x.begin(), x.begin() + 36);
  std::vector<u64> wanted(x.size());
  for (u64 i = 0; i < x.size(); ++i) {
    wanted[i] = i;
    for (u64 j = 0; j < 9; ++j)
      wanted[i] += x[i] % 8 == j ? 0 : (table[4 * j] ^ x[i]) + table[4 * j + 1] + table[4 * j + 2] + table[4 * j + 3];
  }
  std::vector<u64> y(x.size());
  EXPECT_EQ(k.run(x, shaped(table, {9, 4}), y).value<u32>("count"), x.size());
  EXPECT_EQ(y, wanted);
}

TEST_P(Fitted, ALoopOverAShortAxisIsWrittenOutForItsLength) {
  const Prepared k = fitted(device, R"(
    kernel k(x: [u32; n, d], table: [u32; m, d], y: mut [u32; n]) for i in 0..n {
      for c in 0..m {
        for j in 1..d { y[i] += (x[i, j] ^ table[c, j]) * u32(j); }
      }
    })");
  constexpr i64 n = 70, m = 9;
  for (const i64 d : {3, 16, 17, 1, 4, 3}) {
    const U32s x = random_words(n * d);
    const U32s table = random_words(m * d, 2);
    U32s wanted(n);
    for (i64 at = 0; at < n * m * d; ++at) {
      const i64 i = at / (m * d), j = at % d;
      wanted[i] += (x[i * d + j] ^ table[at % (m * d)]) * static_cast<u32>(j);
    }
    U32s y(n);
    k.run(shaped(x, {n, d}), shaped(table, {m, d}), y);
    EXPECT_EQ(y, wanted) << d;
  }
}

TEST_P(Fitted, AReadThatALoopNeverReachesIsNotMadeBeforeIt) {
  const Prepared k = fitted(device, R"(
    kernel k(x: [u32; n], y: mut [u32; m]) for i in 0..m {
      for j in i..n { y[i] += x[i] ^ x[j]; }
    })");
  const U32s x = random_words(20);
  U32s wanted(5000);
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (std::size_t j = i; j < x.size(); ++j) wanted[i] += x[i] ^ x[j];
  }
  U32s y(wanted.size());
  k.run(x, y);
  EXPECT_EQ(y, wanted);
}

TEST_P(Fitted, WhatALoopABranchOrAnAtomicChangesIsReadAgain) {
  const Prepared k = fitted(device, R"(
    kernel k(rounds: [u32], x: mut [[u32; 4]]) for i in len(x) {
      x[i][0] += 1;
      for round in 0..rounds[i] { x[i][0] *= 3; }
      if x[i][1] == 0 { x[i][1] = 5; }
      x[i][2] = x[i][0] + x[i][1];
      atomic_add(x[i][2], 100);
      x[i][3] = x[i][2];
    })");
  std::vector<std::array<u32, 4>> x{{1, 0, 0, 0}, {2, 7, 0, 0}};
  k.run(U32s{3, 0}, x);
  EXPECT_EQ(x, (std::vector<std::array<u32, 4>>{{54, 5, 159, 159}, {3, 7, 110, 110}}));
}

TEST_P(Fitted, ARangeFromMemoryIsTestedAtItsEnds) {
  const Prepared k = fitted(device, R"(
    kernel k(ends: [u32], shift: u32, x: [u32], sum: mut [u32]) for i in 1 {
      for at in ends[0]..ends[1] { sum[0] += x[at + shift]; }
    })");
  const auto sum = [&](u32 from, u32 to, u32 shift) {
    U32s total(1);
    k.run(U32s{from, to}, shift, iota(10), total);
    return total[0];
  };
  EXPECT_EQ(sum(0, 10, 0), 45);
  EXPECT_EQ(sum(2, 5, 5), 24);
  EXPECT_EQ(sum(50, 50, 0), 0);
  EXPECT_EQ(sum(50, 0, 0), 0);
  EXPECT_EQ(sum(1, 4, UINT32_MAX), 3);
  EXPECT_ERROR(Fault, "index 10 is out of range for `x`", sum(3, 11, 0));
  EXPECT_ERROR(Fault, "index 4294967295 is out of range for `x`", sum(0, 4, UINT32_MAX));
  // The index wraps, so that both its ends are in range.
  EXPECT_ERROR(Fault, "index 10 is out of range for `x`", sum(0, UINT32_MAX, 5));
}

TEST_P(Fitted, LongSpreadsGetAWarpOrABlock) {
  const Prepared k = fitted(device, R"(
    kernel k(x: [u32; h, w], y: mut [u32; h, w]) for r in 0..h {
      spread j in 0..w -> (total: u32 by add) { total += x[r, j]; }
      spread j in 0..w { y[r, j] = total - x[r, j]; }
    })");
  for (const auto& [h, w] : {std::array<i64, 2>{9, 31}, {9, 32}, {3, 77}, {64, 1024}, {65, 1031}, {2, 1100}}) {
    const U32s x = random_words(h * w);
    U32s wanted;
    for (auto row = x.begin(); row != x.end(); row += w) {
      const u32 total = std::accumulate(row, row + w, 0U);
      std::transform(row, row + w, std::back_inserter(wanted), [&](u32 one) { return total - one; });
    }
    U32s y(x.size());
    k.run(shaped(x, {h, w}), shaped(y, {h, w}));
    EXPECT_EQ(y, wanted) << h << " x " << w;
  }
}

TEST_P(Fitted, SmallReductionsGoThroughSharedMemory) {
  const Prepared k = fitted(device, R"(
    kernel k(x: [u32; n], groups: u32) for i in 0..n -> (sums: [u64; groups] by add, least: [u32; groups] by min) {
      sums[x[i] % groups] += x[i];
      least[x[i] % groups] = min(least[x[i] % groups], x[i]);
    })");
  const U32s x = random_words(5000);
  for (const u32 groups : {1, 32, 33, 500, 2048, 2049, 6000}) {
    std::vector<u64> sums(groups);
    U32s least(groups, UINT32_MAX);
    for (const u32 word : x) {
      sums[word % groups] += word;
      least[word % groups] = std::min(least[word % groups], word);
    }
    const Results got = k.run(x, groups);
    EXPECT_EQ(got.read<u64>("sums"), sums) << groups;
    EXPECT_EQ(got.read<u32>("least"), least) << groups;
  }
}

TEST(Fitting, LeavesOffsetsWidePastTwoToThe32) {
  REQUIRE_GPU();
  constexpr i64 side = 66'000;
  const Device device = open("cuda");
  const Buffer<u8> cells = device.allocate<u8>(side * side);
  const Prepared k = fitted(device, R"(
    kernel k(a: mut [u8; h, w], past: i64) for (y, x) in (0..h, 0..w) { a[y, x + past] = u8(y % 251 + x % 5); })");
  k.run(shaped(cells, {side, side}), 0);
  for (const i64 at : {i64{0}, (i64{1} << 31) + 1, (i64{1} << 32) + 7, side * side - 1})
    EXPECT_EQ(cells.download(at, 1)[0], at / side % 251 + at % side % 5) << at;
  EXPECT_ERROR(Fault, "index 66000 is out of range", k.run(shaped(cells, {side, side}), 1));
}

}  // namespace
}  // namespace gyre::test
