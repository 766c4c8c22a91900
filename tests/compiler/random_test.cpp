// Seeded random pipelines, whose results the unoptimised CPU, the optimised CPU and the GPU must agree on.
// GYRE_TEST_SEEDS sets how many.
#include <random>

#include "devices.hpp"
#include "passes/passes.hpp"
#include "runtime/internals.hpp"
#include "support/text.hpp"

namespace gyre::test {
namespace {

/// Every program ends, and none depends on the order of iterations. Some fault.
class Generator {
 public:
  explicit Generator(u32 seed) : random_(seed) {}

  std::string program() {
    std::string text;
    for (const char* name : {"ka", "kb"}) {
      const bool is_map = pick(3) != 0;
      variables_ = {{"i", "u64", false}, {"n", "u32", false}};
      append(text, "kernel ", name, "(a: [u32], c: mut [u32], n: u32) for ",
             is_map ? "i in len(c) {\n"
                    : "g in (len(c) + 63) / 64 with lane in 64 {\nlet i = g * 64 + lane;\nif i >= len(c) { return; }\n",
             "var own: [u32; 4];\n", block(static_cast<int>(pick(4)), false), "c[i] ^= ", value("u32", 2),
             " + a[i];\n}\n");
    }
    in_pipeline_ = true;
    variables_ = {{"n", "u32", false}, {"r", "u32", true}};
    return concat(
        text,
        "pipeline p(a: [u32], n: u32) -> (c: [u32; len(a)], r: u32) {\nvar d: [u32; len(a)];\nvar own: [u32; 4];\n",
        "ka(a, c, n);\n", block(2, false), block(2, false), "}\n");
  }

 private:
  struct Variable {
    std::string name, type;
    bool is_mutable;
  };

  std::size_t pick(std::size_t count) { return random_() % count; }
  std::string one_of(std::initializer_list<const char*> choices) { return choices.begin()[pick(choices.size())]; }
  std::string any_type() { return one_of({"u8", "i8", "u16", "u32", "u32", "i32", "u64", "u64", "i64"}); }

  std::string literal(const std::string& type) {
    return pick(5) == 0 ? type + one_of({".MAX", ".MIN"})
                        : concat(type, '(', one_of({"0", "1", "2", "3", "4", "7", "31", "64", "100"}), ')');
  }

  std::string leaf() {
    if (pick(4) != 0) return variables_[pick(variables_.size())].name;
    const std::string index = value(any_type(), 1);
    if (pick(2) == 0) return concat("own[", index, pick(40) == 0 ? " % 5]" : " & 3]");
    return in_pipeline_ ? concat("c[u64(", index, ") % len(c)]")
                        : one_of({"a[i]", "c[i]", "a[min(i + 1, len(a) - 1)]", "(i > 0 ? a[i - 1] : 0)"});
  }

  std::string value(const std::string& type, int depth) {
    if (depth <= 0)
      return pick(3) == 0 ? literal(type) : concat(type, '(', variables_[pick(variables_.size())].name, ')');
    const std::string a = pick(2) == 0 ? concat(type, '(', leaf(), ')') : value(type, depth - 1);
    const std::string b = value(type, depth - 1);
    switch (pick(7)) {
      case 0: return concat(type, '(', value(any_type(), depth - 1), ')');
      case 1: return concat(one_of({"min(", "max(", "mul_high("}), a, ", ", b, ')');
      case 2: return concat('(', a, one_of({" / ", " % "}), '(', b, pick(60) == 0 ? "))" : " | 1))");
      case 3: return concat('(', condition(depth - 1), " ? ", a, " : ", b, ')');
      default: return concat('(', a, one_of({" + ", " + ", " - ", " * ", " & ", " | ", " ^ ", " << ", " >> "}), b, ')');
    }
  }

  std::string condition(int depth) {
    const std::string type = any_type();
    const std::string a = value(type, depth);
    const std::string test = concat(a, one_of({" < ", " <= ", " > ", " >= ", " == ", " != "}), value(type, depth - 1));
    return depth > 0 && pick(4) == 0 ? concat('(', test, one_of({" && ", " || "}), condition(depth - 1), ')') : test;
  }

  std::string loop(int depth) {
    const std::string counter = concat('k', names_++);
    const std::string type = any_type();
    const std::string head =
        pick(3) == 0 ? concat("var ", counter, ": ", type, ";\nwhile ", counter, " < 3 {\n", counter, " += 1;\n")
                     : concat("for ", counter, " in ", type, one_of({"(0)", "(1)"}), "..", value(type, 1), " % 5",
                              one_of({"", " step 2"}), " {\n");
    variables_.push_back({counter, type, false});
    const std::string body = block(depth - 1, true);
    variables_.pop_back();
    return concat(head, body, "}\n");
  }

  std::string statement(int depth, bool in_loop) {
    const Variable target = variables_[pick(variables_.size())];
    switch (pick(depth > 0 ? 10 : 6)) {
      case 0: {
        const Variable made{concat('v', names_++), any_type(), true};
        const std::string initial = value(made.type, 2);
        variables_.push_back(made);
        return concat("var ", made.name, " = ", initial, ";\n");
      }
      case 1: return concat("own[", value("u8", 1), " & 3] = ", value("u32", 1), ";\n");
      case 2:
        return concat("if ", condition(1), " { ",
                      in_loop        ? one_of({"break", "continue"})
                      : pick(3) == 0 ? "return"
                                     : "own[0] += 1",
                      "; }\n");
      case 3:
        if (target.is_mutable) return concat(target.name, one_of({" = ", " += "}), value(target.type, 2), ";\n");
        [[fallthrough]];
      case 4:
      case 5:
        if (!in_pipeline_) return concat("c[i] ", one_of({"=", "+="}), ' ', value("u32", 2), ";\n");
        return pick(4) == 0
                   ? one_of({"swap(c, d);\n", "copy(d, c);\n", "fill(d[1..], r);\n", "r = r * 3 + c[0];\n"})
                   : concat(one_of({"ka(a, c, ", "kb(d, c, ", "kb(c[1..], d[1..], "}), value("u32", 1), ");\n");
      case 6:
      case 7: return loop(depth);
      default: {
        const std::string test = condition(1);
        const std::string then = block(depth - 1, in_loop);
        return concat("if ", test, " {\n", then, pick(2) == 0 ? "} else {\n" + block(depth - 1, in_loop) : "", "}\n");
      }
    }
  }

  std::string block(int depth, bool in_loop) {
    const std::size_t outer = variables_.size();
    std::string text;
    for (std::size_t left = 1 + pick(3); left > 0; --left) text += statement(depth, in_loop);
    variables_.resize(outer);
    return text;
  }

  std::mt19937 random_;
  std::vector<Variable> variables_;
  std::size_t names_ = 0;
  bool in_pipeline_ = false;
};

/// The results, or nothing after a fault.
std::optional<U32s> outcome(const Device& device, const Entry& entry, u32 seed) {
  U32s a = random_words(515, seed);
  for (u32& word : a) word >>= word % 32;
  try {
    const Results results = device.run(entry, a, a[1]);
    U32s all = results.read<u32>("c");
    all.push_back(results.value<u32>("r"));
    return all;
  } catch (const Error& error) {
    EXPECT_EQ(error.kind, ErrorKind::Fault) << error.what();
    return std::nullopt;
  }
}

class RandomPrograms : public testing::TestWithParam<u32> {
 protected:
  static constexpr u32 parts = 8;

  static void expect_agreement(const std::function<std::optional<U32s>(const Entry&, u32)>& other) {
    const char* const chosen = secure_getenv("GYRE_TEST_SEEDS");
    const Device cpu = open("cpu");
    std::size_t answers = 0;
    for (u32 seed = GetParam(); seed < (chosen != nullptr ? std::stoul(chosen) : 64); seed += parts) {
      const std::string text = Generator(seed).program();
      SCOPED_TRACE(concat("seed ", seed, '\n', text));
      const Entry entry = compiled(text)["p"];
      const std::optional<U32s> wanted = outcome(cpu, entry, seed);
      ASSERT_TRUE(other(entry, seed) == wanted);
      answers += wanted ? 1 : 0;
    }
    EXPECT_GT(answers, 0U);
  }
};
INSTANTIATE_TEST_SUITE_P(, RandomPrograms, testing::Range(0U, 8U));

TEST_P(RandomPrograms, MeanTheSameOnceOptimised) {
  expect_agreement([cpu = open("cpu")](const Entry& entry, u32 seed) {
    const auto optimised = std::make_shared<runtime::Entry>(*Internals::entry(entry));
    optimised->program.body = passes::remove_dead_clears(passes::optimise(optimised->program.body));
    EXPECT_FALSE(entry.ptx().empty());
    return outcome(cpu, Internals::entry(optimised), seed);
  });
}

TEST_P(RandomPrograms, MeanTheSameOnTheGpu) {
  REQUIRE_GPU();
  expect_agreement([gpu = open("cuda")](const Entry& entry, u32 seed) { return outcome(gpu, entry, seed); });
}

}  // namespace
}  // namespace gyre::test
