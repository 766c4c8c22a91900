#include "devices.hpp"

namespace gyre::test {
namespace {

using DatalogRuns = OnDevice;
ON_EACH_DEVICE(DatalogRuns);
INSTANTIATE_TEST_SUITE_P(InTheInterpreter, DatalogRuns,
                         testing::Values("cuda_interpreted", "simulated_host_interpreted"),
                         [](const auto& device) { return device.param; });
INSTANTIATE_TEST_SUITE_P(WithoutRaces, DatalogRuns, testing::Values("cpu_checked"));

// A chain of n vertices has n (n - 1) / 2 paths, which outgrow the room that a relation starts with.
TEST_P(DatalogRuns, GrowSetsAndIndexesOfBothKinds) {
  const Datalog program(R"(
    .decl edge, path, below(a: number, b: number)
    .input edge
    .output below
    path(x, y) :- edge(x, y).
    path(x, z) :- path(x, y), path(y, z).
    below(x, n) :- edge(x, _), n = count : { path(x, y), !edge(x, y) }.)");
  constexpr u32 vertices = 70;
  for (const u32 apart : {1U, 1'000'003U}) {
    std::vector<u32> edges;
    std::vector<u32> wanted;
    for (u32 v = 0; v + 1 < vertices; ++v) {
      edges.insert(edges.end(), {v * apart, (v + 1) * apart});
      wanted.insert(wanted.end(), {v * apart, vertices - 2 - v});
    }
    Facts facts(program);
    facts.add("edge", device.upload(edges));
    const Fixpoint found = program.run(device, facts);
    EXPECT_EQ(found.size("path"), vertices * (vertices - 1) / 2);
    EXPECT_EQ(found.rows("below"), wanted);
  }
}

TEST(DatalogFacts, AreRefusedWhereTheyDoNotFit) {
  const std::string text = ".decl named(x: symbol, n: number) .input named .printsize named";
  const Datalog program(text);
  const Device device = Device::open("cpu");
  Facts facts(program);
  EXPECT_THROW(facts.add("named", std::array{0U, 1U}), Error);
  EXPECT_THROW(facts.add("named", std::array{facts.symbol("a")}), Error);
  EXPECT_THROW(facts.add("named", device.allocate<u32>(2)), Error);
  EXPECT_THROW(facts.add_text("named", "a\t1\nb\tc\n"), Error);
  EXPECT_THROW(facts.add_text("other", ""), Error);
  EXPECT_THROW(static_cast<void>(Datalog(text).run(device, facts)), Error);
  const Fixpoint found = program.run(device, facts);
  EXPECT_EQ(found.size("named"), 0);
  EXPECT_THROW(static_cast<void>(found.rows("named")), Error);
}

}  // namespace
}  // namespace gyre::test
