// gyre.h. The example in examples/c shows that it is C99.
#include <array>
#include <thread>

#include "devices.hpp"
#include "gyre/gyre.h"

namespace gyre::test {
namespace {

#define EXPECT_OK(call) EXPECT_EQ(call, GYRE_OK) << gyre_last_error()
#define EXPECT_STATUS(status, part, call) \
  EXPECT_EQ(call, status);                \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, part, gyre_last_error())

/// Frees its handle, and can be passed wherever one is taken or made.
template <class T, void (*release)(T*)>
class Owned {
 public:
  Owned() = default;
  ~Owned() { release(handle_); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  operator T*() const { return handle_; }
  T** made() {
    release(std::exchange(handle_, nullptr));
    return &handle_;
  }

 private:
  T* handle_ = nullptr;
};
using OwnedBuffer = Owned<gyre_buffer, gyre_buffer_free>;
using OwnedEntry = Owned<gyre_entry, gyre_entry_free>;
using OwnedRun = Owned<gyre_run, gyre_run_free>;
using OwnedSequence = Owned<gyre_sequence, gyre_sequence_free>;
using OwnedText = Owned<char, gyre_text_free>;

class CApi : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped() || HasFailure()) return;
    const gyre_device_options options{.size = sizeof options, .cache_folder = ""};
    EXPECT_OK(gyre_device_open(GetParam().c_str(), &options, opened.made()));
    EXPECT_OK(gyre_compile(R"(
      struct Hit { at: u64, value: f32 }
      kernel add(x: mut [u32], n: u32 = 1) for i in len(x) { x[i] += n; }
      kernel above(x: [u32], limit: u32, flag: mut [u32]) for i in 1 { flag[0] = u32(x[0] > limit); }
      pipeline bumped(x: [u32]) -> (y: [u32; len(x)], first: u32) { copy(y, x); add(y); first = y[0]; }
      pipeline mark(hit: Hit, by: i64, value: f32, hits: queue<Hit>) -> (last: Hit) {
        last = Hit { at: hit.at + u64(by), value };
        push(hits, last);
      }
      pipeline endless(x: mut [u32]) { while x[0] % 2 == 0 { add(x, 2); } }
      pipeline turn(a: mut [u32; h, w]) -> (turned: [u32; w, h], r: u32) { copy(turned, transposed(a)); a[0, 1] = 0; })",
                           "test.gyre", module.made()));
    EXPECT_OK(gyre_prepare(opened, module, "add", add.made()));
    EXPECT_OK(gyre_buffer_upload(opened, GYRE_U32, U32s{1, 2, 3}.data(), 3, words.made()));
  }

  gyre_entry* prepared(const char* name) {
    EXPECT_OK(gyre_prepare(opened, module, name, entry.made()));
    return entry;
  }

  static U32s content(const gyre_buffer* buffer) {
    U32s all(gyre_buffer_count(buffer));
    EXPECT_OK(gyre_buffer_read(buffer, 0, all.data(), all.size()));
    return all;
  }

  OwnedRun run;
  OwnedBuffer words, other;
  OwnedEntry add, entry;
  // Freed first, which a caller may do.
  Owned<gyre_module, gyre_module_free> module;
  Owned<gyre_device, gyre_device_free> opened;
};
ON_EACH_DEVICE(CApi);

TEST_P(CApi, ChoosesATierAndPreparesLazily) {
  gyre_device_options options{.size = sizeof options, .cache_folder = "", .tier = GYRE_TIER_COMPILE + 1};
  EXPECT_NE(gyre_device_open(GetParam().c_str(), &options, opened.made()), GYRE_OK);
  for (const int tier : {GYRE_TIER_AUTO, GYRE_TIER_INTERPRET, GYRE_TIER_COMPILE}) {
    options.tier = tier;
    EXPECT_OK(gyre_device_open(GetParam().c_str(), &options, opened.made()));
    EXPECT_OK(gyre_device_warm(opened));
    EXPECT_OK(gyre_prepare_lazily(opened, module, "add", add.made()));
    U32s x{41};
    const gyre_argument argument = gyre_in_out(GYRE_U32, x.data(), x.size());
    EXPECT_OK(gyre_call(add, &argument, 1, nullptr, nullptr));
    EXPECT_EQ(x[0], 42U);
  }
}

TEST_P(CApi, RunsOnHostMemoryAndBuffers) {
  U32s host{5, 6};
  const std::array named{gyre_named("n", gyre_uint(10)), gyre_named("x", gyre_in_out(GYRE_U32, host.data(), 2))};
  EXPECT_OK(gyre_call(add, named.data(), named.size(), nullptr, nullptr));
  EXPECT_EQ(host, (U32s{15, 16}));

  const gyre_argument resident = gyre_resident(words);
  const gyre_run_options timed{.size = sizeof timed, .timed = 1};
  EXPECT_OK(gyre_submit(prepared("bumped"), &resident, 1, &timed, run.made()));
  u32 first = 0;
  double seconds = 0;
  EXPECT_OK(gyre_run_value(run, 0, "first", GYRE_U32, &first));
  EXPECT_OK(gyre_run_buffer(run, 0, "y", other.made()));
  EXPECT_OK(gyre_run_device_time(run, &seconds));
  EXPECT_EQ(first, 2U);
  EXPECT_EQ(content(other), (U32s{2, 3, 4}));
  EXPECT_GT(seconds, 0);
}

TEST_P(CApi, PassesStructsAndQueues) {
  struct Hit {
    u64 at;
    float value;
  };
  Hit hit{(u64{1} << 63) + 6, 0};
  const std::array arguments{gyre_value(GYRE_STRUCT(Hit), &hit), gyre_int(-1), gyre_float(0.5),
                             gyre_queue(gyre_input(GYRE_STRUCT(Hit), &hit, 1), 1)};
  EXPECT_OK(gyre_call(prepared("mark"), arguments.data(), arguments.size(), nullptr, run.made()));
  EXPECT_OK(gyre_run_value(run, 0, "last", GYRE_STRUCT(Hit), &hit));
  EXPECT_OK(gyre_run_buffer(run, 0, "hits", other.made()));
  EXPECT_EQ(hit.at, (u64{1} << 63) + 5);
  EXPECT_EQ(hit.value, 0.5);
  EXPECT_EQ(gyre_buffer_count(other), 2U);
  EXPECT_EQ(gyre_buffer_type(other), GYRE_STRUCT(Hit));
}

TEST_P(CApi, ViewsWrapsFillsAndCopies) {
  const u32 seven = 7;
  OwnedBuffer view;
  EXPECT_OK(gyre_buffer_allocate(opened, GYRE_U32, 5, other.made()));
  EXPECT_OK(gyre_buffer_view(other, 1, 3, view.made()));
  EXPECT_OK(gyre_buffer_copy(view, words));
  EXPECT_OK(gyre_buffer_write(other, 4, &seven, 1));
  EXPECT_OK(gyre_buffer_wrap(opened, GYRE_U32, gyre_buffer_pointer(other), 2, view.made()));
  EXPECT_OK(gyre_buffer_fill(view, &seven));
  const gyre_argument foreign = gyre_resident(view);
  const gyre_run_options options{.size = sizeof options, .stream = on_gpu() ? GYRE_DEFAULT_STREAM : nullptr};
  EXPECT_OK(gyre_call(add, &foreign, 1, &options, nullptr));
  EXPECT_EQ(content(other), (U32s{8, 8, 2, 3, 7}));
}

TEST_P(CApi, PassesAndGivesShapes) {
  U32s host = iota(6);
  const std::array<std::int64_t, 2> extents{2, 3};
  const std::array<std::int64_t, 2> upside_down{-3, 1};
  const gyre_shape shape{2, extents.data(), upside_down.data(), 3};
  const gyre_argument borrowed = gyre_named("a", gyre_shaped(gyre_in_out(GYRE_U32, host.data(), 6), &shape));
  EXPECT_OK(gyre_call(prepared("turn"), &borrowed, 1, nullptr, run.made()));
  EXPECT_OK(gyre_run_buffer(run, 0, "turned", other.made()));
  EXPECT_EQ(content(other), (U32s{3, 0, 4, 1, 5, 2}));
  EXPECT_EQ(host, (U32s{0, 1, 2, 3, 0, 5}));
  std::size_t axes = 0;
  std::array<std::int64_t, GYRE_MOST_AXES> given{};
  EXPECT_OK(gyre_run_shape(run, 0, "turned", &axes, given.data()));
  EXPECT_EQ(std::tuple(axes, given[0], given[1]), std::tuple(2U, 3, 2));
  EXPECT_STATUS(GYRE_ERROR_ARGUMENT, "`r`", gyre_run_shape(run, 0, "r", &axes, given.data()));
  EXPECT_STATUS(GYRE_ERROR_ARGUMENT, "NULL", gyre_run_shape(run, 0, "turned", nullptr, given.data()));

  const gyre_shape row_by_row{2, extents.data(), nullptr, 0};
  const gyre_argument resident = gyre_shaped(gyre_resident(other), &row_by_row);
  EXPECT_OK(gyre_call(entry, &resident, 1, nullptr, run.made()));
  EXPECT_OK(gyre_run_buffer(run, 0, "turned", other.made()));
  EXPECT_EQ(content(other), (U32s{3, 1, 0, 5, 4, 2}));

  const gyre_argument flat = gyre_resident(words);
  EXPECT_OK(gyre_call(prepared("bumped"), &flat, 1, nullptr, run.made()));
  EXPECT_OK(gyre_run_shape(run, 0, "y", &axes, given.data()));
  EXPECT_EQ(std::tuple(axes, given[0]), std::tuple(1U, 3));
}

TEST_P(CApi, RefusesShapesThatDoNotFit) {
  const std::array<std::int64_t, 2> extents{2, 3};
  const auto call = [&](const gyre_shape* shape) {
    const gyre_argument a = gyre_shaped(gyre_resident(words), shape);
    return gyre_call(prepared("turn"), &a, 1, nullptr, nullptr);
  };
  const gyre_shape too_large{2, extents.data(), nullptr, 0};
  const gyre_shape no_extents{2, nullptr, nullptr, 0};
  EXPECT_STATUS(GYRE_ERROR_ARGUMENT, "the shape (2, 3) over 3 elements", call(&too_large));
  EXPECT_STATUS(GYRE_ERROR_ARGUMENT, "NULL", call(&no_extents));
  EXPECT_EQ(call(nullptr), GYRE_ERROR_ARGUMENT);
}

TEST_P(CApi, KeepsTheItemsOfABatchApart) {
  const std::array items{gyre_input(GYRE_U32, nullptr, 0), gyre_resident(words)};
  EXPECT_OK(gyre_submit_batch(prepared("bumped"), items.data(), 1, items.size(), nullptr, run.made()));
  EXPECT_STATUS(GYRE_ERROR_FAULT, "test.gyre:5", gyre_run_wait(run));
  EXPECT_EQ(gyre_run_status(run, 0), GYRE_ERROR_FAULT);
  u32 first = 0;
  EXPECT_OK(gyre_run_value(run, 1, "first", GYRE_U32, &first));
  EXPECT_EQ(first, 2U);
  EXPECT_STATUS(GYRE_ERROR_ARGUMENT, "no item 2", gyre_run_status(run, 2));
}

TEST_P(CApi, RunsASequenceWithOneWait) {
  const u32 zero = 0;
  const u32 start = 40;
  u32 last = 0;
  OwnedSequence body;
  OwnedSequence whole;
  EXPECT_OK(gyre_buffer_allocate(opened, GYRE_U32, 1, other.made()));
  const std::array arguments{gyre_resident(words), gyre_uint(14), gyre_resident(other)};
  EXPECT_OK(gyre_sequence_create(body.made()));
  EXPECT_OK(gyre_sequence_create(whole.made()));
  EXPECT_OK(gyre_sequence_fill(whole, words, &zero));
  EXPECT_OK(gyre_sequence_write(whole, words, 2, &start, 1));
  EXPECT_OK(gyre_sequence_step(body, add, arguments.data(), 1));
  EXPECT_OK(gyre_sequence_repeat(whole, 10, body));
  EXPECT_OK(gyre_sequence_step(body, prepared("above"), arguments.data(), 3));
  EXPECT_OK(gyre_sequence_repeat_until(whole, other, 0, 100, body));
  EXPECT_OK(gyre_sequence_read(whole, words, 2, &last, 1));
  EXPECT_OK(gyre_counters_reset(opened));
  EXPECT_OK(gyre_submit_sequence(opened, whole, nullptr, run.made()));
  u64 iterations = 0;
  u64 waits = 0;
  int reached_limit = 1;
  EXPECT_OK(gyre_run_loop(run, 0, &iterations, &reached_limit));
  EXPECT_OK(gyre_counter(opened, "waits", &waits));
  EXPECT_EQ(std::tuple(last, iterations, reached_limit, waits), std::tuple(55U, 5U, 0, 1U));
}

TEST_P(CApi, StopsEndlessRuns) {
  u32 even = 0;
  const gyre_argument x = gyre_in_out(GYRE_U32, &even, 1);
  for (const gyre_run_options& options : {gyre_run_options{.size = sizeof(gyre_run_options), .timeout = 0.01},
                                          gyre_run_options{.size = sizeof(gyre_run_options), .iteration_limit = 9}}) {
    EXPECT_EQ(gyre_call(prepared("endless"), &x, 1, &options, nullptr), GYRE_ERROR_TIMEOUT);
  }
  EXPECT_OK(gyre_submit(entry, &x, 1, nullptr, run.made()));
  int has_ended = 1;
  EXPECT_OK(gyre_run_wait_for(run, 0.01, &has_ended));
  EXPECT_EQ(has_ended, 0);
  EXPECT_OK(gyre_run_cancel(run));
  EXPECT_EQ(gyre_run_wait(run), GYRE_ERROR_CANCELLED);
}

TEST_P(CApi, TurnsEveryFailureIntoAStatus) {
  EXPECT_STATUS(GYRE_ERROR_ARGUMENT, "`ad`", gyre_prepare(opened, module, "ad", entry.made()));
  EXPECT_STATUS(GYRE_ERROR_SYNTAX, "bad.gyre:1:", gyre_compile("kernel", "bad.gyre", module.made()));
  EXPECT_EQ(static_cast<gyre_module*>(module), nullptr);
  EXPECT_STATUS(GYRE_ERROR_ARGUMENT, "module is NULL", gyre_prepare(opened, module, "add", entry.made()));
  EXPECT_STATUS(GYRE_ERROR_IO, "missing.gyre", gyre_load("missing.gyre", module.made()));
  EXPECT_STATUS(GYRE_ERROR_ARGUMENT, "not a type", gyre_buffer_allocate(opened, 99, 1, other.made()));
  EXPECT_STATUS(GYRE_ERROR_ARGUMENT, "data is NULL", gyre_buffer_read(words, 0, nullptr, 1));
  EXPECT_EQ(gyre_buffer_allocate(opened, GYRE_U8, u64{1} << 50, other.made()), GYRE_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(gyre_buffer_view(words, 2, 2, other.made()), GYRE_ERROR_ARGUMENT);
  const u32 constant = 0;
  for (const gyre_argument& wrong : {gyre_argument{}, gyre_resident(nullptr), gyre_input(GYRE_U32, &constant, 1)})
    EXPECT_EQ(gyre_call(add, &wrong, 1, nullptr, nullptr), GYRE_ERROR_ARGUMENT);
  const gyre_argument x = gyre_resident(words);
  const gyre_run_options no_size{.timed = 1};
  EXPECT_STATUS(GYRE_ERROR_ARGUMENT, "size", gyre_call(add, &x, 1, &no_size, nullptr));
  std::thread([] { EXPECT_STREQ(gyre_last_error(), ""); }).join();
}

TEST_P(CApi, GivesTexts) {
  Owned<gyre_probe, gyre_probe_free> probe;
  EXPECT_OK(gyre_probe_start(probe.made()));
  const gyre_argument x = gyre_resident(words);
  EXPECT_OK(gyre_call(add, &x, 1, nullptr, nullptr));
  OwnedText text;
  const auto holds = [&](gyre_status status, const char* part) {
    return status == GYRE_OK && std::string_view(text).find(part) != std::string_view::npos;
  };
  EXPECT_TRUE(holds(gyre_probe_table(probe, text.made()), "add"));
  EXPECT_TRUE(holds(gyre_probe_trace(probe, text.made()), "traceEvents"));
  EXPECT_TRUE(holds(gyre_counters_json(opened, text.made()), "\"upload_bytes\":12"));
  EXPECT_TRUE(holds(gyre_counters_prometheus(opened, text.made()), gyre_device_name(opened)));
  EXPECT_TRUE(holds(gyre_module_ptx(module, "add", 80, text.made()), ".target sm_80"));
  EXPECT_EQ(gyre_version(), version());
}

}  // namespace
}  // namespace gyre::test
