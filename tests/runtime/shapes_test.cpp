// Arguments and results with a shape, and the variants of code that are fitted to them.
#include <thread>

#include "devices.hpp"

namespace gyre::test {
namespace {

using Extents = std::vector<std::int64_t>;

Entry with_shapes(const std::string& name) {
  static const Module module = compiled(R"(
    type Pixel = [u32; 3];
    kernel stamp(from: [u32; h, w], to: mut [u32; h, w]) for (y, x) in (0..h, 0..w) {
      to[y, x] += from[y, x] * 2 + u32(y * 100 + x);
    }
    kernel trade(a: mut [u32; h, w], b: mut [u32; h, w]) for (y, x) in (0..h, 0..w) {
      let kept = a[y, x];
      a[y, x] = b[y, x];
      b[y, x] = kept;
    }
    kernel shift(from: [u32; h, w], by: i64, to: mut [u32; h, w]) for (y, x) in (0..h, 0..w - 2) {
      to[y, x] = from[y, x + by];
    }
    kernel brightness(image: [Pixel; h, w]) for (y, x) in (0..h, 0..w) -> (rows: [u32; h] by add) {
      rows[y] += dot(image[y, x], [100, 10, 1]);
    }
    kernel total(x: [u32]) for i in len(x) -> (sum: u32 by add) { sum += x[i]; }
    pipeline turn(a: [u32; h, w]) -> (turned: [u32; w, h], row: [u32; u64(w) + 1], count: i64) {
      copy(turned, transposed(a));
      count = h * w;
    })");
  return module[name];
}

std::size_t position(const Shape& shape, std::int64_t y, std::int64_t x) {
  return static_cast<std::size_t>(shape.first + y * shape.strides[0] + x * shape.strides[1]);
}

template <class T>
Argument laid_out(T&& elements, const Shape& shape) {
  return shaped(std::forward<T>(elements), shape.extents, shape.strides, shape.first);
}

/// What `stamp` leaves in all of the memory of `to`.
U32s stamped(const U32s& from, const Shape& read, U32s to, const Shape& written) {
  for (std::int64_t y = 0; y < read.extents[0]; ++y) {
    for (std::int64_t x = 0; x < read.extents[1]; ++x)
      to[position(written, y, x)] += from[position(read, y, x)] * 2 + static_cast<u32>(y * 100 + x);
  }
  return to;
}

/// Row by row, transposed, a window, stepped, reversed on each axis, and on both. All lie within 64 elements.
std::vector<Shape> layouts_of_3_by_4() {
  return {{{3, 4}, {4, 1}, 0},  {{3, 4}, {1, 3}, 0},  {{3, 4}, {8, 1}, 10},  {{3, 4}, {20, 5}, 1},
          {{3, 4}, {-4, 1}, 8}, {{3, 4}, {6, -1}, 3}, {{3, 4}, {-1, -7}, 63}};
}

using Shapes = OnDevice;
ON_EACH_DEVICE(Shapes);
ALSO_SIMULATED(Shapes, {"simulated", "simulated_fitted"});

TEST_P(Shapes, OfAnyStridesAreReadAndWrittenAndWhatLiesBetweenIsKept) {
  const Prepared stamp = device.prepare_lazily(with_shapes("stamp"));
  const U32s from = random_words(64, 1);
  const U32s before = random_words(64, 2);
  const Buffer<u32> resident_from = device.upload(from);
  std::vector<Shape> readable = layouts_of_3_by_4();
  readable.insert(readable.end(), {{{3, 4}, {0, 1}, 5}, {{3, 4}, {0, 0}, 63}, {{3, 4}, {1, 1}, 0}});
  for (const Shape& read : readable) {
    for (const Shape& written : layouts_of_3_by_4()) {
      SCOPED_TRACE(testing::PrintToString(std::pair(read.strides, written.strides)));
      const U32s wanted = stamped(from, read, before, written);
      U32s host = before;
      stamp.run(laid_out(from, read), laid_out(host, written));
      EXPECT_EQ(host, wanted);
      const Buffer<u32> resident = device.upload(before);
      stamp.run(laid_out(resident_from, read), laid_out(resident, written));
      EXPECT_EQ(resident.download(), wanted);
    }
  }
}

TEST_P(Shapes, OfResultsAreKnownAndCanFeedTheNextRun) {
  const Results first = device.run(with_shapes("turn"), shaped(iota(6), {2, 3}));
  EXPECT_EQ(first.shape("turned"), (Extents{3, 2}));
  EXPECT_EQ(first.shape("row"), Extents{4});
  EXPECT_EQ(first.read<u32>("turned"), (U32s{0, 3, 1, 4, 2, 5}));
  EXPECT_ERROR(Argument, "`count`", first.shape("count"));
  EXPECT_ERROR(Argument, "`turn`", first.shape("missing"));
  const Results second =
      device.run(with_shapes("turn"), named("a", shaped(first.buffer<u32>("turned"), first.shape("turned"))));
  EXPECT_EQ(second.read<u32>("turned"), iota(6));

  const Results empty = device.run(with_shapes("turn"), shaped(U32s(), {0, 5}));
  EXPECT_EQ(empty.shape("turned"), (Extents{5, 0}));
  EXPECT_EQ(empty.read<u32>("turned"), U32s());
}

TEST_P(Shapes, OfFixedArraysMayBeGivenAsScalars) {
  const Prepared brightness = device.prepare_lazily(with_shapes("brightness"));
  const std::vector<std::array<u32, 3>> pixels{{1, 2, 3}, {4, 5, 6}};
  EXPECT_EQ(brightness.run(shaped(pixels, {2, 1})).read<u32>("rows"), (U32s{123, 456}));
  const U32s with_alpha{1, 2, 3, 9, 4, 5, 6, 9};
  EXPECT_EQ(brightness.run(shaped(with_alpha, {1, 2, 3}, {8, 4, 1})).read<u32>("rows"), U32s{579});
  EXPECT_EQ(brightness.run(shaped(device.upload(with_alpha), {2, 1, 3}, {-4, 0, 1}, 4)).read<u32>("rows"),
            (U32s{456, 123}));
  EXPECT_ERROR(Argument, "whose shape ends in (3", brightness.run(shaped(with_alpha, {1, 2, 4})));
  EXPECT_ERROR(Argument, "not neighbours", brightness.run(shaped(with_alpha, {1, 2, 3}, {0, 1, 2})));
}

TEST_P(Shapes, GoToAFlatParameterOnlyIfContiguous) {
  const U32s words = iota(8);
  EXPECT_EQ(device.run(with_shapes("total"), shaped(words, {2, 2}, {2, 1}, 3)).value<u32>("sum"), 3U + 4 + 5 + 6);
  EXPECT_ERROR(Argument, "not contiguous", device.run(with_shapes("total"), shaped(words, {2, 2}, {4, 1})));
}

TEST_P(Shapes, ThatAreWrongAreRefusedBeforeAnythingRuns) {
  const Prepared stamp = device.prepare_lazily(with_shapes("stamp"));
  const U32s from = iota(12);
  const Buffer<u32> to = device.allocate<u32>(12);
  const auto run = [&](const Shape& shape) { return stamp.run(shaped(from, {3, 4}), laid_out(to, shape)); };
  EXPECT_ERROR(Argument, "`to` has the shape (4, 3) and `from` has (3, 4)", run({{4, 3}}));
  EXPECT_ERROR(Argument, "2 axes", run({{12}}));
  EXPECT_ERROR(Argument, "2 axes", run({{3, 4, 1}}));
  EXPECT_ERROR(Argument, "over 12 elements", run({{3, 3}}));
  EXPECT_ERROR(Argument, "over 12 elements", run({{3, 4}, {4, 1}, 1}));
  EXPECT_ERROR(Argument, "over 12 elements", run({{3, 4}, {-4, 1}, 7}));
  EXPECT_ERROR(Argument, "one stride for each axis", run({{3, 4}, {1}}));
  EXPECT_ERROR(Argument, "cannot be negative", run({{-3, -4}}));
  EXPECT_ERROR(Argument, "too large", run({{3, 4}, {INT64_MAX, 1}}));
  EXPECT_ERROR(Argument, "too large", run({{1LL << 40, 1LL << 40}}));
  EXPECT_ERROR(Argument, "may share memory", run({{3, 4}, {0, 1}}));
  EXPECT_ERROR(Argument, "may share memory", run({{3, 4}, {3, 1}}));
  EXPECT_ERROR(Argument, "no shape", stamp.run(from, shaped(to, {3, 4})));
  EXPECT_ERROR(Argument, "f32", stamp.run(shaped(std::vector<float>(12), {3, 4}), shaped(to, {3, 4})));
  EXPECT_ERROR(Argument, "`by`",
               device.run(with_shapes("shift"), shaped(from, {3, 4}), shaped(1, {1}), shaped(to, {3, 4})));
  EXPECT_EQ(to.download(), U32s(12));
}

TEST_P(Shapes, ThatInterleaveMayBeWrittenTogetherUnlessTheyShareAnElement) {
  const Prepared trade = device.prepare_lazily(with_shapes("trade"));
  const auto check = [&](auto& memory, const auto& content) {
    trade.run(shaped(memory, {2, 2}, {4, 1}), shaped(memory, {2, 2}, {4, 1}, 2));
    EXPECT_EQ(content(), (U32s{2, 3, 0, 1, 6, 7, 4, 5}));
    trade.run(shaped(memory, {2, 2}, {4, 2}), shaped(memory, {2, 2}, {4, 2}, 1));
    EXPECT_EQ(content(), (U32s{3, 2, 1, 0, 7, 6, 5, 4}));
    EXPECT_ERROR(Argument, "overlap", trade.run(shaped(memory, {2, 2}, {4, 1}), shaped(memory, {2, 2}, {4, 1}, 1)));
  };
  U32s host = iota(8);
  check(host, [&] { return host; });
  const Buffer<u32> resident = device.upload(iota(8));
  check(resident, [&] { return resident.download(); });
}

TEST_P(Shapes, GoIntoSequences) {
  const U32s from = random_words(64);
  for (const Device& one : {device, reopened({.stepwise = true})}) {
    const Buffer<u32> source = one.upload(from);
    for (const Shape& shape : layouts_of_3_by_4()) {
      const Shape left{{3, 4}, {8, 1}, 0};
      const Shape right{{3, 4}, {8, 1}, 4};
      const Buffer<u32> to = one.allocate<u32>(24);
      U32s got;
      Sequence sequence;
      sequence.repeat(2, Sequence().step(with_shapes("stamp"), laid_out(source, shape), laid_out(to, left)));
      one.run(sequence.step(with_shapes("trade"), laid_out(to, left), laid_out(to, right)).read(to, got));
      EXPECT_EQ(got, stamped(from, shape, stamped(from, shape, U32s(24), right), right));
    }
    const Buffer<u32> to = one.allocate<u32>(64);
    EXPECT_ERROR(Argument, "has the shape (4, 16)",
                 one.run(Sequence().step(with_shapes("stamp"), shaped(source, {8, 8}), shaped(to, {4, 16}))));
  }
}

TEST_P(Shapes, MayDifferBetweenTheItemsOfABatch) {
  const U32s words = random_words(64);
  const Buffer<u32> resident = device.upload(words);
  std::vector<Shape> shapes = layouts_of_3_by_4();
  shapes.insert(shapes.end(), {{{8, 8}, {8, 1}}, {{1, 5}, {0, 2}}, {{0, 2}, {2, 1}}});
  std::vector<Arguments> items;
  for (const Shape& shape : shapes)
    items.push_back({items.size() % 2 == 0 ? laid_out(words, shape) : laid_out(resident, shape)});
  const std::vector<Results> all = device.prepare(with_shapes("turn")).submit_batch(items).wait_all();
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const Extents& extents = shapes[i].extents;
    U32s wanted;
    for (std::int64_t x = 0; x < extents[1]; ++x) {
      for (std::int64_t y = 0; y < extents[0]; ++y) wanted.push_back(words[position(shapes[i], y, x)]);
    }
    EXPECT_EQ(all[i].shape("turned"), (Extents{extents[1], extents[0]})) << i;
    EXPECT_EQ(all[i].read<u32>("turned"), wanted) << i;
  }
}

class Variants : public OnDevice {
 protected:
  /// Runs of 40 by 40 are then large, and those of 3 by 4 are not.
  static constexpr u64 fit_from = 5000;

  void prepare(const char* name, u64 from) {
    device = reopened({.fit_from = from, .tier = Tier::Compile});
    prepared = device.prepare_lazily(with_shapes(name));
  }

  /// Checks a run of `stamp` over every `step`th element, and gives how many variants there are by then.
  u64 stamp(std::int64_t side, std::int64_t read_step = 1, std::int64_t written_step = 1) {
    const Shape read{{side, side}, {side * read_step, read_step}};
    const Shape written{{side, side}, {side * written_step, written_step}};
    const U32s from = random_words(static_cast<std::size_t>(side * side * read_step));
    const U32s before(static_cast<std::size_t>(side * side * written_step), 1);
    const Buffer<u32> to = device.upload(before);
    prepared.run(laid_out(device.upload(from), read), laid_out(to, written));
    EXPECT_EQ(to.download(), stamped(from, read, before, written)) << side << ' ' << read_step << ' ' << written_step;
    return device.counters().cache_misses + device.counters().cache_hits;
  }

  Prepared prepared;
};
INSTANTIATE_TEST_SUITE_P(, Variants, testing::Values("cuda", "simulated"),
                         [](const auto& device) { return device.param; });

TEST_P(Variants, AreFittedOnlyToLargeRuns) {
  prepare("stamp", fit_from);
  EXPECT_EQ(stamp(3), 1U);
  EXPECT_EQ(stamp(4, 2), 1U);
  EXPECT_EQ(stamp(4, 2), 1U);
  EXPECT_EQ(stamp(40), 1U) << "the first of its kind makes do with the general code";
  EXPECT_EQ(stamp(40), 2U);
  EXPECT_EQ(stamp(40), 2U);

  prepare("stamp", all);
  for (int run = 0; run < 3; ++run) EXPECT_EQ(stamp(40), 1U);
}

TEST_P(Variants, SpareALargeFirstRunTheGeneralCode) {
  prepare("stamp", fit_from);
  EXPECT_EQ(stamp(40), 1U);
  EXPECT_EQ(stamp(40), 1U);
  EXPECT_EQ(stamp(56), 1U) << "another size with the same facts";
  EXPECT_EQ(stamp(40, 2), 2U) << "no code that is there will do";
}

TEST_P(Variants, AreFewHoweverTheArgumentsChange) {
  constexpr u64 most_fitted = 8;
  prepare("stamp", 0);
  u64 made = 0;
  for (const std::int64_t side : {32, 5}) {
    for (std::int64_t steps = 0; steps < 16; ++steps) made = stamp(side, 1 + steps / 4, 1 + steps % 4);
  }
  EXPECT_EQ(made, most_fitted + 1);
}

TEST_P(Variants, ThatDroppedACheckAreNotUsedWhereItCouldFail) {
  prepare("shift", 0);
  const Prepared general = open("cpu").prepare(with_shapes("shift"));
  const U32s from = random_words(1600);
  const auto outcome = [&](const Prepared& code, std::int64_t height, std::int64_t by) -> std::pair<U32s, std::string> {
    U32s to(1600);
    try {
      code.run(shaped(from, {height, 1600 / height}), by, shaped(to, {height, 1600 / height}));
      return {to, ""};
    } catch (const Error& error) {
      EXPECT_EQ(error.kind, ErrorKind::Fault);
      // Far out of range, any iteration may be the first to fault.
      return {{}, by == 3 || by == -1 ? error.problem : "a fault"};
    }
  };
  for (const std::int64_t by : Extents{2, 3, 0, -1, 1, 1LL << 32, (1LL << 32) + 1, INT64_MIN, INT64_MAX, 2}) {
    for (const std::int64_t height : {40, 1}) {
      const auto got = outcome(prepared, height, by);
      EXPECT_EQ(got, outcome(general, height, by)) << by;
      EXPECT_EQ(got.second.empty(), by >= 0 && by <= 2) << by;
    }
  }
}

TEST_P(Variants, MayBeWantedByManyThreadsAtOnce) {
  prepare("stamp", 0);
  std::vector<std::jthread> threads;
  for (std::int64_t step = 1; step <= 4; ++step) {
    threads.emplace_back([this, step] {
      for (const std::int64_t side : {32, 5, 33}) stamp(side, step);
    });
  }
}

}  // namespace
}  // namespace gyre::test
