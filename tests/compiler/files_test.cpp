// The tests that are data files.
//
// tests/programs/*.gyre run on each device, and under each loop strategy. `// run: ENTRY NAME=VALUE...` starts a run,
// and the lines after it say what it gives: `// NAME = VALUE`, `// prints: LINE` or `// fails: PART OF THE MESSAGE`.
//
// tests/diagnostics/*.txt and tests/passes/*.txt hold cases: a program, a line `--- ...`, the whole expected output,
// and a line `===`. After `--- PASS` comes the IR before that pass, a line `-->`, and the IR after it; `--- steps`
// gives the plan in brief, and `, host` or `, graph` after either forces a strategy. `--- optimise` gives the result of
// that whole stage. GYRE_TEST_REWRITE=1 rewrites the expected outputs, for a person to read the difference.
#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>

#include "devices.hpp"
#include "gyre/files.hpp"
#include "passes/listing.hpp"
#include "runtime/internals.hpp"
#include "support/scalars.hpp"

namespace gyre::test {
namespace {

std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(root() / "tests" / folder)) {
    if (file.is_regular_file()) names.push_back(folder + "/" + file.path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

std::string scalars_of(const HostArray& array) {
  std::string text;
  for (std::size_t at = 0; at < array.bytes.size(); at += array.element.size()) {
    for_each_scalar(array.element, at,
                    [&](Type type, std::size_t offset) { text += format_scalar(type, &array.bytes[offset]) + " "; });
  }
  return text;
}

class ProgramRun {
 public:
  ProgramRun(const Device& device, const Module& module, const std::string& command) {
    std::istringstream words(command);
    std::string word;
    words >> word;
    const Entry entry = module[word];
    Arguments arguments;
    while (words >> word) {
      const std::string name = word.substr(0, word.find('='));
      // An array for several axes has its extents first, as in `a=2x3:[1,2,3,4,5,6]`.
      std::string text = word.substr(name.size() + 1);
      std::optional<Shape> shape;
      if (const std::size_t colon = text.find(':'); colon != std::string::npos && !text.starts_with("zeros:")) {
        std::istringstream extents(text.substr(0, colon));
        shape.emplace();
        for (std::string extent; std::getline(extents, extent, 'x');) shape->extents.push_back(std::stol(extent));
        text.erase(0, colon + 1);
      }
      const Type type = std::ranges::find(entry.parameters(), name, &Parameter::name)->type;
      const Type element = type.is_data() ? type : type.element();
      HostArray& value = values[name] =
          text.starts_with("zeros:")
              ? HostArray{element, std::string(std::stoul(text.substr(6)) * element.size(), '\0')}
              : parse_array(text, element, name);
      arguments.push_back(type.is_data() ? named(name, Argument::Bytes{Element::of(type), value.bytes})
                                         : named(name, value.span()));
      arguments.back().shape = shape;
    }
    try {
      const Results results = device.prepare_lazily(entry).run_list(arguments);
      for (const Parameter& result : entry.results()) {
        if (result.type.is_data()) {
          values[result.name] = {result.type, results.value_bytes(result.name, Element::of(result.type))};
        } else {
          const RawBuffer buffer = results.raw_buffer(result.name);
          buffer.read((values[result.name] = {result.type.element(), std::string(buffer.bytes(), '\0')}).span());
        }
      }
    } catch (const Error& thrown) {
      error = thrown.what();
    }
  }

  std::map<std::string, HostArray> values;
  std::string error;
};

class Programs : public testing::TestWithParam<std::tuple<std::string, std::string>> {};

TEST_P(Programs, GiveWhatTheirCommentsSay) {
  const auto [name, file] = GetParam();
  if (needs_gpu(name)) {
    REQUIRE_GPU();
  }
  std::vector<std::string> printed;
  const Device device = open(name, {.print = [&](std::string_view line) { printed.emplace_back(line); }});
  const std::string text = read_all(root() / "tests" / file);
  const Module module = compiled(text, root() / "tests" / file);
  std::optional<ProgramRun> run;
  std::istringstream lines(text);
  int checks = 0;
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    SCOPED_TRACE(file + ":" + std::to_string(number) + ": " + line);
    if (!line.starts_with("// ")) run.reset();
    const std::string rest = line.substr(std::min(line.find_first_of(":=") + 2, line.size()));
    if (line.starts_with("// run: ")) {
      printed.clear();
      run.emplace(device, module, rest);
      continue;
    }
    if (!run) continue;
    ++checks;
    if (line.starts_with("// fails: ")) {
      EXPECT_NE(run->error.find(rest), std::string::npos) << run->error;
    } else if (line.starts_with("// prints: ")) {
      EXPECT_EQ(std::ranges::count(printed, rest), 1) << testing::PrintToString(printed);
    } else if (!run->error.empty()) {
      ADD_FAILURE() << run->error;
    } else {
      const HostArray& got = run->values.at(line.substr(3, line.find(" =") - 3));
      EXPECT_EQ(scalars_of(got), scalars_of(parse_array(rest, got.element, "expected")));
    }
  }
  EXPECT_GT(checks, 0);
}

std::string stem(const std::string& file) { return std::filesystem::path(file).stem(); }

INSTANTIATE_TEST_SUITE_P(, Programs,
                         testing::Combine(testing::ValuesIn(loop_devices()), testing::ValuesIn(files_in("programs"))),
                         [](const auto& test) {
                           return std::get<0>(test.param) + "_" + stem(std::get<1>(test.param));
                         });

INSTANTIATE_TEST_SUITE_P(Simulated, Programs,
                         testing::Combine(testing::ValuesIn(simulated_devices()),
                                          testing::ValuesIn(files_in("programs"))),
                         [](const auto& test) {
                           return std::get<0>(test.param) + "_" + stem(std::get<1>(test.param));
                         });

/// The simulated GPU takes too long to interpret the programs with long loops or large sums.
std::vector<std::string> short_programs() {
  std::vector<std::string> files = files_in("programs");
  std::erase_if(files, [](const std::string& file) { return stem(file) == "loops" || stem(file) == "reductions"; });
  return files;
}

INSTANTIATE_TEST_SUITE_P(SimulatedTiers, Programs,
                         testing::Combine(testing::Values("simulated_interpreted", "simulated_mixed_sliced"),
                                          testing::ValuesIn(short_programs())),
                         [](const auto& test) {
                           return std::get<0>(test.param) + "_" + stem(std::get<1>(test.param));
                         });

std::string steps_of(const Entry& entry, LoopStrategy loops) {
  std::string steps;
  const passes::Plan plan = passes::split(Internals::entry(entry)->lowered, {.loops = loops});
  for (const LoopChoice& choice : plan.loops) steps += choice.describe() + "\n";
  for (const passes::Step& step : plan.steps) {
    constexpr std::array kinds{"launch", "foreign", "fill", "copy", "persistent", "if", "repeat", "loop", "graph"};
    steps += kinds[step.kind] +
             (step.kind == passes::Step::Launch ? " " + step.name + " #" + std::to_string(step.kernel) : "") +
             (step.end != 0 ? " until step " + std::to_string(step.end) : "") + "\n";
  }
  return steps;
}

std::string output_of(const std::string& program, const std::string& what) {
  try {
    const Module module = compile(program, {.name = "case.gyre"});
    if (what == "error") return "no error\n";
    if (what == "print") return compiled(program).text();
    const Entry entry = module[module.main_entry_names().back()];
    const LoopStrategy loops = what.ends_with(", host")    ? LoopStrategy::Host
                               : what.ends_with(", graph") ? LoopStrategy::Graph
                                                           : LoopStrategy::Auto;
    const std::string pass = what.substr(0, what.find(','));
    if (pass == "optimise") return entry.text_after("remove_dead_code");
    if (pass == "steps") return steps_of(entry, loops);
    const auto* const position = std::ranges::find(passes::pass_names, pass);
    std::string after = entry.text_after(pass, loops);
    if (position == passes::pass_names.begin()) return after;
    // The kernels that the plan lists are what the first GPU pass takes.
    // Fitting is a way round the other optimisations.
    std::string before = entry.text_after(pass == "apply_facts" ? "remove_dead_code" : position[-1], loops);
    if (position[-1] == "split") before.erase(0, before.find("// Kernel 0"));
    return before + (before == after ? "--> unchanged\n" : "-->\n" + after);
  } catch (const Error& error) {
    return error.report();
  }
}

class Cases : public testing::TestWithParam<std::string> {};

TEST_P(Cases, GiveTheExpectedOutput) {
  const std::filesystem::path path = root() / "tests" / GetParam();
  const std::string text = read_all(path);
  const bool rewrites = secure_getenv("GYRE_TEST_REWRITE") != nullptr;
  std::string rewritten;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t divider = text.find("\n--- ", at) + 1;
    const std::size_t expected = text.find('\n', divider) + 1;
    const std::size_t end = text.find("===\n", expected);
    ASSERT_TRUE(divider != 0 && end != std::string::npos) << text.substr(at);
    const std::string program = text.substr(at, divider - at);
    const std::string output = output_of(program, text.substr(divider + 4, expected - divider - 5));
    EXPECT_TRUE(output != "no error\n" && (rewrites || output == text.substr(expected, end - expected)))
        << program << "gave:\n"
        << output;
    rewritten += text.substr(at, expected - at) + output + "===\n";
    at = end + 4;
  }
  if (rewrites) std::ofstream(path) << rewritten;
}

INSTANTIATE_TEST_SUITE_P(Diagnostics, Cases, testing::ValuesIn(files_in("diagnostics")),
                         [](const auto& test) { return stem(test.param); });
INSTANTIATE_TEST_SUITE_P(Passes, Cases, testing::ValuesIn(files_in("passes")),
                         [](const auto& test) { return stem(test.param); });

TEST(Passes, EachHasACaseThatItChanges) {
  std::string all;
  for (const std::string& file : files_in("passes")) all += read_all(root() / "tests" / file);
  for (const std::string_view pass : passes::pass_names) {
    bool is_changed = false;
    for (std::size_t at = 0; (at = all.find("\n--- " + std::string(pass), at)) != std::string::npos; ++at)
      is_changed = is_changed || all.find("--> unchanged", at) > all.find("\n===", at);
    EXPECT_TRUE(is_changed) << pass;
  }
}

TEST(Passes, EachCanListEveryProgram) {
  for (const std::string& file : files_in("programs")) {
    const Module module = load(root() / "tests" / file);
    std::vector<std::string> names = module.main_entry_names();
    std::erase_if(names, [&](const std::string& name) { return !module.generic_names(name).empty(); });
    const Entry entry = module[names.back()];
    for (const std::string_view pass : passes::pass_names)
      EXPECT_NO_THROW(static_cast<void>(entry.text_after(pass))) << file;
  }
  EXPECT_ERROR(Argument, "no pass `flaten`", compile("kernel k() for i in 1 {}")["k"].text_after("flaten"));
}

}  // namespace
}  // namespace gyre::test
