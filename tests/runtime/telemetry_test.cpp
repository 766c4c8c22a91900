#include <algorithm>

#include "steps.hpp"

namespace gyre::test {
namespace {

using Telemetry = OnDevice;
ON_EACH_DEVICE(Telemetry);

TEST_P(Telemetry, CountsUnpaddedBytesAndKeepsLevelsOverAReset) {
  const Buffer<u32> x = device.upload(iota(3));
  device.run(compile("kernel k(x: mut [u32]) for i in len(x) { x[i] = 1; } pipeline p(x: mut [u32]) { var t: [u32; 5] "
                     "= uninit; k(t); k(x); }")["p"],
             x);
  EXPECT_EQ(x.download(1), U32s(2, 1));
  const Counters counted = device.counters();
  EXPECT_EQ(std::tuple(counted.upload_bytes, counted.download_bytes, counted.transient_bytes, counted.launches,
                       counted.waits),
            std::tuple(12, 8, 20, 2, 3));
  EXPECT_TRUE(counted.json().starts_with(R"({"uploads":1,"upload_bytes":12,)"));
  const std::string text = counted.prometheus("a\"b\\\n");
  EXPECT_NE(text.find("# TYPE gyre_waits_total counter\ngyre_waits_total{device=\"a\\\"b\\\\\\n\"} 3\n"),
            std::string::npos)
      << text;
  EXPECT_NE(text.find("# TYPE gyre_resident_bytes gauge"), std::string::npos);
  device.reset_counters();
  EXPECT_EQ(std::tuple(device.counters().waits, device.counters().resident_bytes), std::tuple(0, 12));
}

TEST_P(Telemetry, ProbesNestedPhasesAndEachStep) {
  use_machine_code();
  device.run(step("add"), iota(1));
  const Probe probe;
  EXPECT_ERROR(Argument, "already on", Probe());
  device.run(
      compile("kernel mark(x: mut [u32]) for i in len(x) { x[i] = 77; } pipeline p(x: mut [u32]) { mark(x); mark(x); }")
          ["p"],
      iota(50'000));
  const std::vector<Probe::Span> spans = probe.spans();
  std::vector<std::string> phases{"parse", "verify", "lower", "launch", "wait", "read back"};
  if (on_gpu()) phases.insert(phases.end(), {"optimise", "digest", "emit", "JIT", "load", "stage"});
  for (const std::string& name : phases)
    EXPECT_NE(std::ranges::find(spans, name, &Probe::Span::name), spans.end()) << name;
  EXPECT_EQ(std::ranges::count_if(spans,
                                  [](const Probe::Span& span) {
                                    return span.name == "mark" && span.thread == 0 && span.duration_us > 0;
                                  }),
            2);
  EXPECT_NE(probe.table().find("\n  verify "), std::string::npos);
  EXPECT_NE(probe.trace().find(R"("tid":0,"name":"mark")"), std::string::npos);
}

}  // namespace
}  // namespace gyre::test
