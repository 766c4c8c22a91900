#include "gyre/builder.hpp"

#include <algorithm>
#include <cmath>

#include "devices.hpp"

namespace {

struct Hit {
  std::uint8_t kind;
  float value;
};

}  // namespace

template <>
struct gyre::build::TypeOf<Hit> {
  static Type get() { return Type::structure("Hit", {{"kind", Type::U8}, {"value", Type::F32}}); }
};

namespace gyre::test {
namespace {

using namespace build;

Function saxpy() {
  Builder b = Builder::kernel("saxpy");
  const auto a = b.parameter<float>("a");
  const auto x = b.buffer<const float>("x");
  const auto y = b.buffer<float>("y");
  b.for_each(y.size(), [&](const Value<u64>& i) { y[i] = a * x[i] + y[i]; });
  return b.finish();
}

TEST(Builder, MakesTheModuleThatTextDoes) {
  EXPECT_EQ(
      make_module({saxpy()}).digest(),
      compile("kernel saxpy(a: f32, x: [f32], y: mut [f32]) for i in len(y) { y[i] = a * x[i] + y[i]; }").digest());
}

TEST(Builder, HasTheMathsAndTheKernelWordsOfText) {
  Builder b = Builder::kernel("soften", {.approximate = true, .fused = true});
  const auto x = b.buffer<float>("x");
  b.for_each(x.size(), [&](const Value<u64>& i) { x[i] = pow(tanh(flush_subnormal(x[i])), 2.0F); });
  EXPECT_EQ(make_module({b.finish()}).digest(), compile("approximate fused kernel soften(x: mut [f32]) for i in len(x) "
                                                        "{ x[i] = pow(tanh(flush_subnormal(x[i])), 2); }")
                                                    .digest());
}

Function tally() {
  Builder f = Builder::function("weigh", Type::F32);
  const auto hit = f.parameter<Hit>("hit");
  const auto scale = f.parameter<float>("scale", 2.0F);
  f.when(hit[&Hit::kind] == 0, [&] { f.leave(-hit[&Hit::value]); });
  f.leave(fma(hit[&Hit::value], scale, 1.0F));
  const Function weigh = f.finish();

  Builder b = Builder::kernel("tally");
  const auto hits = b.buffer<const Hit>("hits");
  const auto totals = b.buffer<float>("totals");
  const auto bits = b.buffer<u32>("bits");
  b.for_groups(1, 64, [&](const Value<u64>& /*group*/, const Value<u32>& lane) {
    const auto tile = b.shared<std::array<float, 2>>("tile");
    const auto own = b.choose<float>(
        cast<u64>(lane) < hits.size(), [&] { return b.call<float>(weigh, hits[lane]); }, [] { return 0.0F; });
    const auto sum = b.warp_reduce(own);
    b.when(lane % 32 == 0, [&] { tile[lane / 32] = sum; });
    b.barrier();
    b.atomic(Combine::Max, totals[0], b.group_broadcast(tile[0] + tile[1], 3), Order::Release);
    b.atomic(Combine::Or, bits[0],
             b.warp_ballot(own > 0.0F) | select(b.group_any(own < 0.0F), b.constant<u32>(256), 0));
    b.when(lane == 5, [&] {
      bits.view(1, 4).store(0,
                            b.make<std::array<u32, 3>>(b.atomic_cas(bits[4], 0, 9), bitcast<u32>(own), popcount(lane)));
    });
  });
  return b.finish();
}

Function report() {
  const Function ceil_div =
      find_function(compile("use std.bits; fn halves(n: u64) -> u64 { return ceil_div(n, 2); }"), "halves");
  Builder b = Builder::pipeline("report");
  const auto hits = b.buffer<const Hit>("hits");
  const auto totals = b.result_array<float>("totals", b.call<u64>(ceil_div, hits.size()));
  const auto bits = b.result_array<u32>("bits", 5);
  const auto rounds = b.result<u32>("rounds");
  const auto other = b.array<float>("other", totals.size(), true);
  b.call(tally(), hits, totals, bits);
  b.copy(other, totals);
  b.loop_while([&] { return totals[0] < 100.0F; },
               [&] {
                 b.call(saxpy(), 1.0F, totals, other);
                 b.swap_arrays(totals, other);
                 b.for_range<u32>(0, 9, 2, [&](const Value<u32>& k) {
                   b.when(k == 0, [&] { b.continue_loop(); }, [&] { b.when(k > 4, [&] { b.break_loop(); }); });
                   rounds += 1;
                 });
               });
  b.require(rounds > 0, "it must go round");
  b.resize(totals, 999);
  b.truncate(totals, 1);
  b.print("rounds:", rounds, b.constant(Hit{1, 0.5F}));
  return b.finish();
}

using Built = OnDevice;
ON_EACH_DEVICE(Built);
ALSO_SIMULATED(Built, {"simulated"});

TEST_P(Built, ProgramsRunAndPrintAsTextThatRunsTheSame) {
  const Module module = make_module({report()});
  const Folder folder;
  device.build(module, folder.path / "report.gyrem");
  for (const Module& version : {module, compiled(module.text()), load(folder.path / "report.gyrem")}) {
    std::string printed;
    const Results results = reopened({.print = [&](std::string_view line) {
                              printed = line;
                            }}).run(version["report"], std::vector<Hit>{{1, 2}, {0, 1}, {2, 4}});
    EXPECT_EQ(results.read<float>("totals"), std::vector<float>{104});
    EXPECT_EQ(results.read<u32>("bits"), (U32s{261, 0, 0, 2, 9}));
    EXPECT_EQ(printed, "rounds: 8 Hit { kind: 1, value: 0.5 }");
  }
}

/// Each item n leaves n - 1 behind, and stands for the product of 1 to n.
Function factorials() {
  Builder k = Builder::kernel("step");
  const auto work = k.queue_parameter<u32>("work");
  const auto sum = k.reduction<u64>("sum");
  k.for_each_item(work, [&](const Value<u32>& n) {
    const auto product = k.reduction<u64>("product", 1, [](const auto& a, const auto& b) { return a * b; });
    k.spread<u32>(1, n + 1, [&](const Value<u32>& factor) { product.accumulate(cast<u64>(factor)); });
    sum.accumulate(product.result());
    k.when(n > 1, [&] { work.push(n - 1); });
  });
  const Function step = k.finish();

  Builder b = Builder::pipeline("factorials");
  const auto top = b.parameter<u32>("top");
  const auto sums = b.result_queue<u64>("sums", 1);
  const auto waiting = b.queue<u32>("waiting", 2);
  waiting.push(0);
  waiting.clear();
  waiting.reserve(top);
  waiting.push(top);
  waiting.push(waiting.items()[0] - 2);
  b.loop_while([&] { return waiting.size() > 0; }, [&] { sums.push(b.call<u64>(step, waiting)); });
  return b.finish();
}

TEST_P(Built, QueuesSpreadsAndReductionsRunAndPrint) {
  const Module module = make_module({factorials()});
  for (const Module& one : {module, compiled(module.text())}) {
    EXPECT_EQ(device.run(one["factorials"], 5).read<u64>("sums"), (std::vector<u64>{126, 26, 7, 2, 1}));
  }
  Builder b = Builder::kernel("k");
  EXPECT_ERROR(Type, "cannot be reduced", b.reduction<float>("r", Combine::Or));
  const auto stray = b.reduction<u32>("r");
  EXPECT_ERROR(Type, "between one and its domain", stray.accumulate(1));
}

using Int = Value<std::int64_t>;
using Floats = std::vector<float>;
using Vec3 = std::array<float, 3>;

/// The module as it was built, and as its text compiles.
std::array<Module, 2> both_forms(const Function& entry) {
  const Module module = make_module({entry});
  return {module, compiled(module.text())};
}

Function smooth() {
  Builder b = Builder::kernel("smooth");
  const auto from = b.shaped_buffer<const u32>("from", any_extent, any_extent);
  const Int h = from.extent(0);
  const Int w = from.extent(1);
  const auto to = b.shaped_buffer<u32>("to", h, w);
  const auto rows = range(1, h - 1);
  const auto columns = range(0, w);
  b.for_ranges([&](const Int& y, const Int& x) { to(y, x) = from(y - 1, x) + from(y + 1, clamp(x + 1, 0, w - 1)); },
               rows, columns);
  return b.finish();
}

TEST(Builder, MakesTheShapedKernelThatTextDoes) {
  Builder b = Builder::kernel("root", {.fast = true});
  const auto from = b.shaped_buffer<const float>("from", any_extent, 3);
  const auto to = b.shaped_buffer<float>("to", from.extent(0));
  b.for_ranges([&](const Int& i) { to(i) = rsqrt(from(i, 2)); }, range(0, from.extent(0)));
  const Module built = make_module({b.finish()});
  const Module written =
      compile("fast kernel root(from: [f32; n, 3], to: mut [f32; n]) for i in 0..n { to[i] = rsqrt(from[i, 2]); }");
  EXPECT_EQ(built.digest(), written.digest()) << built.text() << written.text();
}

TEST_P(Built, ShapedKernelsRunAndCheckTheirArguments) {
  const U32s from = random_words(5 * 7);
  U32s wanted(from.size());
  for (std::size_t y = 1; y < 4; ++y) {
    for (std::size_t x = 0; x < 7; ++x)
      wanted[y * 7 + x] = from[(y - 1) * 7 + x] + from[(y + 1) * 7 + std::min<std::size_t>(x + 1, 6)];
  }
  for (const Module& module : both_forms(smooth())) {
    U32s to(from.size());
    device.run(module["smooth"], shaped(from, {5, 7}), shaped(to, {5, 7}));
    EXPECT_EQ(to, wanted);
    EXPECT_ERROR(Argument, "`to` has the shape (7, 5) and `from` has (5, 7)",
                 device.run(module["smooth"], shaped(from, {5, 7}), shaped(to, {7, 5})));
  }
}

Function rearrange() {
  Builder b = Builder::pipeline("rearrange");
  const auto x = b.buffer<const u32>("x");
  const auto h = b.parameter<std::int64_t>("h");
  const auto w = b.parameter<std::int64_t>("w");
  const auto turned = b.shaped_result<u32>("turned", w, h);
  const auto smoothed = b.result_array<u32>("smoothed", x.size());
  const auto corner = b.result<u32>("corner");
  const auto scratch = b.shaped_array<u32>("scratch", h, w);
  const auto other = b.shaped_array<u32>("other", h, w);
  const auto grid = reshaped(x, h, w);
  b.copy(turned, transposed(grid));
  b.fill(turned.pick(1, 0).slice(0, 1, w), 9);
  b.fill(scratch.slice(1, 1, 2), 7);
  b.call(smooth(), grid, scratch);
  b.swap_arrays(scratch, other);
  b.copy(smoothed, flat(other));
  corner = grid.pick(0, h - 1)(w - 1) + cast<u32>(turned.extent(0));
  return b.finish();
}

TEST_P(Built, PipelinesTakeViewsAndGiveShapes) {
  for (const Module& module : both_forms(rearrange())) {
    const Results results = device.run(module["rearrange"], U32s{1, 2, 3, 4, 5, 6}, 3, 2);
    EXPECT_EQ(results.shape("turned"), (std::vector<std::int64_t>{2, 3}));
    EXPECT_EQ(results.read<u32>("turned"), (U32s{1, 3, 5, 9, 4, 6}));
    EXPECT_EQ(results.read<u32>("smoothed"), (U32s{0, 7, 7, 8, 0, 7}));
    EXPECT_EQ(results.value<u32>("corner"), 8U);
    EXPECT_ERROR(Fault, "does not fit", device.run(module["rearrange"], U32s{1, 2, 3}, 3, 2));
  }
}

Function by_turns() {
  Builder b = Builder::pipeline("by_turns");
  const auto rounds = b.parameter<u32>("rounds");
  const auto last = b.open_result<Span<u32>>("last");
  const auto even = b.array<u32>("even", 2);
  const auto odd = b.array<u32>("odd", 2);
  const auto current = b.array_name("current", even);
  b.for_range<u32>(0, rounds, 1, [&](const Value<u32>& round) {
    b.when(round % 2 == 0, [&] { b.assign_array(current, even); }, [&] { b.assign_array(current, odd); });
    current[0] += round;
  });
  b.assign_array(last, current);
  return b.finish();
}

TEST_P(Built, AVariableNamesOneArrayAfterAnother) {
  for (const Module& module : both_forms(by_turns())) {
    EXPECT_EQ(device.run(module["by_turns"], 5).read<u32>("last"), (U32s{0 + 2 + 4, 0}));
    EXPECT_EQ(device.run(module["by_turns"], 4).read<u32>("last"), (U32s{1 + 3, 0}));
  }
}

Function bin() {
  Builder k = Builder::kernel("count");
  const auto points = k.shaped_buffer<const Vec3>("points", any_extent);
  const auto bins = k.parameter<u32>("bins");
  const auto counts = k.reduced_array<u32>("counts", Combine::Add, bins);
  const auto tops = k.reduced_array<float>("tops", Combine::Max, bins, 2);
  const auto sum = k.reduction<Vec3>("sum");
  k.for_ranges(
      [&](const Int& i) {
        const auto key = cast<u32>(points(i)[0]);
        counts.accumulate(1, key);
        tops.accumulate(points(i)[1], key, i % 2);
        sum.accumulate(points(i));
      },
      range(0, points.extent(0)));
  const Function count = k.finish();

  Builder b = Builder::pipeline("bin");
  const auto given = b.buffer<const Vec3>("points");
  const auto all_counts = b.result_array<u32>("counts", 2);
  const auto even_tops = b.result_array<float>("tops", 2);
  const auto total = b.result<Vec3>("sum");
  const auto [counted, topped, summed] =
      b.call_for_results<Span<u32>, Shaped<float, 2>, Vec3>(count, reshaped(given, given.size()), 2U);
  b.copy(all_counts, counted);
  b.copy(reshaped(even_tops, 2), topped.pick(1, 0));
  total = summed;
  return b.finish();
}

TEST_P(Built, ArraysAreReduced) {
  for (const Module& module : both_forms(bin())) {
    const Results results = device.run(module["bin"], std::vector<Vec3>{{1, 5, 1}, {1, 9, 2}, {0, -2, 4}});
    EXPECT_EQ(results.read<u32>("counts"), (U32s{1, 2}));
    EXPECT_EQ(results.read<float>("tops"), (Floats{-2, 5}));
    EXPECT_EQ(results.value<Vec3>("sum"), (Vec3{2, 12, 7}));
    EXPECT_ERROR(Fault, "index 2 is out of range", device.run(module["bin"], std::vector<Vec3>{{2, 0, 0}}));
  }
}

TEST_P(Built, GroupsReduceAndScan) {
  constexpr u32 lanes = 70;
  Builder b = Builder::kernel("meet");
  const auto x = b.buffer<u32>("x");
  const auto odd = b.reduced_array<u32>("odd", Combine::Add, x.size());
  b.for_groups(1, lanes, [&](const Value<u64>& /*group*/, const Value<u32>& lane) {
    const Value<u32> own = x[lane];
    const auto before = b.group_scan(own);
    x[lane] = before ^ b.group_reduce(own, Combine::Max);
    odd.accumulate(own & 1, 0);
  });
  const U32s given = random_words(lanes);
  U32s wanted;
  u32 sum = 0;
  u32 odd_ones = 0;
  for (const u32 word : given) {
    wanted.push_back((sum += word) ^ std::ranges::max(given));
    odd_ones += word & 1;
  }
  for (const Module& module : both_forms(b.finish())) {
    U32s words = given;
    EXPECT_EQ(device.run(module["meet"], words).read<u32>("odd")[0], odd_ones);
    EXPECT_EQ(words, wanted);
  }
}

TEST_P(Built, VectorsWorkElementByElement) {
  using Words = std::array<u32, 3>;
  using Wide = std::array<Vec3, 2>;
  using Tall = std::array<std::array<float, 2>, 3>;
  Builder b = Builder::kernel("vectors");
  const auto p = b.parameter<Vec3>("p");
  const auto q = b.parameter<Vec3>("q");
  const auto vectors = b.buffer<Vec3>("vectors");
  const auto numbers = b.buffer<float>("numbers");
  const auto words = b.buffer<Words>("words");
  const auto tall = b.buffer<Tall>("tall");
  b.for_each(1, [&](const Value<u64>& /*i*/) {
    vectors[0] = 2 * p + q / p[1] - Vec3{1, 0, 0};
    vectors[1] = select(p < q, -p, 0.5F);
    vectors[2] = select(p[0] > 0, max(p, 2), q);
    vectors[3] = cross(p, q);
    vectors[4] = normalize(q);
    vectors[5] = clamp(p, 1.5F, q[2] - 1.5F);
    vectors[6] = lerp(p, q, 0.5F);
    vectors[7] = fma(sqrt(q), p, 1) % 4;
    vectors[7] *= sign(p - 2);
    vectors[8] = cast<Vec3>(is_nan(q / (q * 1))) + 2 * cast<Vec3>(is_finite(p / q));
    numbers[0] = dot(p, q);
    numbers[1] = length(q);
    numbers[2] = cast<float>(any_of(p > q)) + 2 * cast<float>(all_of(p >= q));
    numbers[3] = cast<float>(p == Vec3{1, 2, 3}) + 2 * cast<float>(p != q);
    words[0] = (cast<Words>(p) << 4 | 1) ^ cast<Words>(q) >> cast<Words>(p);
    tall[0] = transposed(b.make<Wide>(p, q));
  });
  for (const Module& module : both_forms(b.finish())) {
    std::vector<Vec3> got(9);
    Floats scalars(4);
    std::vector<Words> bits(1);
    std::vector<Tall> turned(1);
    device.run(module["vectors"], Vec3{1, 2, 3}, Vec3{0, 0, 4}, got, scalars, bits, turned);
    EXPECT_EQ(got, (std::vector<Vec3>{{1, 4, 8},
                                      {0.5, 0.5, -3},
                                      {2, 2, 3},
                                      {8, -4, 0},
                                      {0, 0, 1},
                                      {1.5, 2, 2.5},
                                      {0.5, 1, 3.5},
                                      {-1, 0, 3},
                                      {1, 1, 2}}));
    EXPECT_EQ(scalars, (Floats{12, 4, 1, 3}));
    EXPECT_EQ(bits[0], (Words{17, 33, 49}));
    EXPECT_EQ(turned[0], (Tall{{{1, 0}, {2, 0}, {3, 4}}}));
  }
}

TEST_P(Built, EverydayMathsIsThatOfCpp) {
  Builder b = Builder::kernel("maths");
  const auto x = b.parameter<double>("x");
  const auto n = b.parameter<int>("n");
  const auto out = b.buffer<double>("out");
  b.for_each(1, [&](const Value<u64>& /*i*/) {
    int at = 0;
    for (const Value<double>& value : {rsqrt(x), log1p(x), expm1(x), hypot(x, 2), atan2(-1, x), pow(2, x), x % 0.5,
                                       cast<double>(floor_div(n, 2)), cast<double>(floor_mod(n, 4))})
      out[at++] = value;
  });
  constexpr double given = 0.7;
  const std::vector<double> wanted{1 / std::sqrt(given),
                                   std::log1p(given),
                                   std::expm1(given),
                                   std::hypot(given, 2),
                                   std::atan2(-1, given),
                                   std::pow(2, given),
                                   std::fmod(given, 0.5),
                                   -4,
                                   1};
  for (const Module& module : both_forms(b.finish())) {
    std::vector<double> got(wanted.size());
    device.run(module["maths"], given, -7, got);
    for (std::size_t i = 0; i < got.size(); ++i) EXPECT_DOUBLE_EQ(got[i], wanted[i]) << i;
  }
}

TEST(Builder, RefusesShapesThatTheLanguageDoes) {
  const auto kernel = [](const auto& body) {
    Builder b = Builder::kernel("k");
    const auto a = b.shaped_buffer<u32>("a", any_extent, any_extent);
    body(b, a);
    b.for_each(1, [](const Value<u64>& /*i*/) {});
    return make_module({b.finish()});
  };
  using A = const Shaped<u32, 2>&;
  EXPECT_ERROR(Type, "axis 2", kernel([](Builder&, A a) { return a.extent(2); }));
  EXPECT_ERROR(Type, "axis 2", kernel([](Builder&, A a) { return a.pick(2, 0); }));
  EXPECT_ERROR(Type, "axis 5", kernel([](Builder&, A a) { return a.slice(5, 0, 1); }));
  EXPECT_ERROR(Type, "one constant extent", kernel([](Builder& b, A) { b.shaped_buffer<u32>("b", 3); }));
  EXPECT_ERROR(Type, "cannot be reduced",
               kernel([](Builder& b, A a) { b.reduced_array<u8>("r", Combine::Add, a.extent(0)); }));
  EXPECT_ERROR(Type, "cannot be reduced",
               kernel([](Builder& b, A a) { b.reduced_array<float>("r", Combine::Xor, a.extent(0)); }));
  EXPECT_ERROR(Type, "another function",
               kernel([](Builder&, A a) { Builder::kernel("other").shaped_buffer<u32>("b", a.extent(0)); }));
}

TEST(Builder, RefusesWhatTheLanguageDoes) {
  const auto kernel = [](const auto& body) {
    Builder b = Builder::kernel("k");
    const auto x = b.buffer<u32>("x");
    b.for_groups(1, 64, [&](const Value<u64>& /*group*/, const Value<u32>& lane) { body(b, x, lane); });
    return make_module({b.finish()});
  };
  using X = const Span<u32>&;
  using Lane = const Value<u32>&;
  EXPECT_ERROR(Type, "may not reach this `barrier()`",
               kernel([](Builder& b, X, Lane lane) { b.when(lane == 0, [&] { b.barrier(); }); }));
  EXPECT_ERROR(Type, "takes floats, not u32", kernel([](Builder&, X x, Lane lane) { x[0] = sqrt(lane); }));
  EXPECT_ERROR(Type, "only in a pipeline", kernel([](Builder& b, X x, Lane) { b.fill(x, 0); }));
  EXPECT_ERROR(Type, "no loop here", kernel([](Builder& b, X, Lane) { b.break_loop(); }));
  EXPECT_ERROR(Type, "comes too late", kernel([](Builder& b, X, Lane) { b.parameter<u32>("n"); }));
  EXPECT_ERROR(Type, "another function",
               kernel([](Builder&, X x, Lane) { x[0] = Builder::kernel("other").parameter<u32>("n"); }));
  EXPECT_ERROR(Type, "outside the block that made it", kernel([](Builder& b, X x, Lane lane) {
                 std::optional<Value<u32>> escaped;
                 b.when(lane == 0, [&] { escaped = lane + 1; });
                 x[0] = escaped.value();
               }));
  EXPECT_ERROR(Type, "needs a domain", Builder::kernel("k").finish());
  EXPECT_ERROR(Type, "not a name", Builder::kernel("a b"));
}

}  // namespace
}  // namespace gyre::test
