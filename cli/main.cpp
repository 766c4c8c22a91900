#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "datalog.hpp"
#include "paths.hpp"
#include "scan.hpp"

namespace {

constexpr int bad_input = 1, bad_usage = 2;

void add_file(CLI::App& command, cli::Invocation& invocation) {
  command
      .add_option("FILE", invocation.file,
                  "Gyre text, Datalog (.dl), a vyre program, a built module, or a standard module such as std.bits")
      ->required();
  gyre::VyreOptions& vyre = invocation.vyre;
  const auto set_grid = [&vyre](std::vector<std::uint32_t> sizes) {
    if (sizes.size() > 3) throw cli::UsageError("--grid takes one to three sizes, as in 8,4");
    sizes.resize(3, 1);
    vyre.grid = {sizes[0], sizes[1], sizes[2]};
  };
  command
      .add_option_function<std::vector<std::uint32_t>>("--grid", set_grid, "X[,Y[,Z]] workgroups, for a vyre program")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--iterations", vyre.iterations, "How often a vyre program runs over its buffers")
      ->check(CLI::PositiveNumber);
  command.add_option("--reduce-operator", vyre.reduce_has_operator, "yes or no, for a vyre file that reads both ways");
}

void add_device(CLI::App& command, gyre::DeviceOptions& device) {
  const auto is_device = [](const std::string& name) -> std::string {
    const bool is_numbered =
        name.starts_with("cuda:") && name.size() > 5 && name.find_first_not_of("0123456789", 5) == std::string::npos;
    return name == "auto" || name == "cpu" || name == "cuda" || is_numbered
               ? ""
               : "choose auto, cpu, cuda or cuda:N, not `" + name + "`";
  };
  command.add_option("--device", device.name, "auto (the GPU if there is one), cpu, cuda or cuda:N")
      ->check(is_device)
      ->transform([](const std::string& name) { return CLI::detail::to_lower(name); });
}

void add_loops(CLI::App& command, gyre::DeviceOptions& device) {
  using enum gyre::LoopStrategy;
  std::map<std::string, gyre::LoopStrategy> strategies;
  for (const gyre::LoopStrategy strategy : {Auto, Persistent, Graph, Host})
    strategies.emplace(name_of(strategy), strategy);
  command
      .add_option_function<std::string>(
          "--loops", [&device, strategies](const std::string& name) { device.loops = strategies.at(name); },
          "Force how a GPU runs loops")
      ->transform(CLI::IsMember(strategies, CLI::ignore_case));
}

void add_tier(CLI::App& command, gyre::DeviceOptions& device) {
  const auto choose = [&device](const std::string& name) {
    try {
      device.tier = gyre::tier_named(name);
    } catch (const gyre::Error& error) {
      throw cli::UsageError("--tier: " + error.problem + ": " + error.remedy);
    }
  };
  command.add_option_function<std::string>("--tier", choose,
                                           "Force how a GPU runs kernels: auto, interpret or compile");
}

void add_run_options(CLI::App& command, cli::RunRequest& request) {
  add_file(command, request.invocation);
  command.add_option("ARGUMENTS", request.invocation.words,
                     "[ENTRY] [NAME=VALUE]...; a value is a number, [1,2,3], zeros:N, a file, or FILE:COLUMN");
  command.add_option("--in", request.invocation.ins, "The value of the next parameter, such as a file of raw bytes")
      ->allow_extra_args(false);
  add_device(command, request.device);
  command.add_option("--threads", request.device.threads, "Threads of the CPU device; the default is one a core");
  CLI::Option* graph =
      command.add_option("--graph", request.invocation.graph,
                         "An edge list or another graph file, for offsets, targets, weights, in_offsets and sources");
  gyre::ReadOptions& reading = request.invocation.graph_options;
  command.add_flag("--undirected", reading.undirected, "Add the reverse of each edge")->needs(graph);
  command.add_flag("--relabel", reading.relabel, "Number an edge list's ids from 0, in order of first appearance")
      ->needs(graph);
  command
      .add_option_function<std::string>(
          "--columns", [&reading](const std::string& text) { reading.columns = cli::split_at_commas(text); },
          "FROM,TO[,WEIGHT] of an edge list: titles, or numbers from 1")
      ->needs(graph);
  command.add_option("--timeout", request.timeout, "Stop a run after this many seconds")->check(CLI::NonNegativeNumber);
  command
      .add_option("--max-iterations", request.iteration_limit, "Stop a run when a `while` loop goes round more often")
      ->check(CLI::NonNegativeNumber);
  command.add_option("--capacity", request.invocation.capacity, "Of each queue parameter")
      ->check(CLI::NonNegativeNumber);
  add_loops(command, request.device);
  add_tier(command, request.device);
  command.add_flag("--json", request.json, "Print one JSON object");
}

void add_cache_commands(CLI::App& app, gyre::DeviceOptions& device) {
  CLI::App& cache =
      *app.add_subcommand("cache", "Look at, warm or clear the cache of machine code")->require_subcommand(1);
  const auto report = [](const char* verb, gyre::CacheUsage (*action)(const std::string&)) {
    const std::string folder = gyre::default_cache_folder();
    const gyre::CacheUsage usage = action(folder);
    std::cout << (folder.empty() ? "no cache folder" : folder) << ": " << verb << usage.entries << " entries, "
              << usage.bytes << " bytes\n";
  };
  cache.add_subcommand("info", "Say where it is and how large")->callback([=] { report("", gyre::cache_usage); });
  cache.add_subcommand("clear", "Delete its entries")->callback([=] { report("deleted ", gyre::clear_cache); });
  CLI::App& warm = *cache.add_subcommand("warm", "Compile the GPU's interpreter, so that new programs start at once");
  add_device(*warm.callback([&device] { cli::warm_cache(device); }), device);
}

/// CLI11 takes a word in brackets, such as the folder `[id]`, apart as a list. So the words of `scan` that begin with
/// one get a zero byte at their end, which no real word has. CLI11 wants them in reverse.
std::vector<std::string> guarded_words(std::span<char*> words) {
  std::vector<std::string> guarded(words.rbegin(), words.rend());
  for (std::string& word : guarded) {
    if (guarded.back() == "scan" && word.starts_with('[')) word += '\0';
  }
  return guarded;
}

std::string unguarded(const std::string& word) { return word.substr(0, word.find('\0')); }

void add_scan_options(CLI::App& command, cli::ScanRequest& request) {
  const auto add_patterns = [&](const char* names, bool is_file, const char* help) {
    const auto add = [&request, is_file](const std::string& word) {
      request.patterns.push_back({unguarded(word), is_file});
    };
    command.add_option_function<std::string>(names, add, help)
        ->trigger_on_parse()
        ->type_name(is_file ? "FILE" : "PATTERN");
  };
  add_patterns("-e,--regexp", false, "A pattern in RE2's syntax; give as many as you like");
  add_patterns("-f,--file", true, "A file with a pattern on each line");
  command.add_option("PATH", request.paths, "Files, folders, or - for standard input")->transform(unguarded);
  command.add_flag("-F,--fixed-strings", request.options.are_literals, "Every byte of a pattern stands for itself");
  command.add_flag("-i,--ignore-case", request.options.ignores_case, "Ignore the case of ASCII letters");
  CLI::Option* counts = command.add_flag("-c,--count", request.counts, "Print each file's number of matches");
  CLI::Option* lists = command.add_flag("-l,--files-with-matches", request.lists, "Print the files that have a match");
  command.add_flag("--json", request.json, "Print a JSON object for each match")
      ->excludes(counts, lists->excludes(counts));
  add_device(command, request.device);
  command.add_flag("--stats", request.stats, "Print phase times and counters on standard error");
}

void add_datalog_options(CLI::App& command, cli::DatalogRequest& request) {
  command.add_option("FILE", request.file, "A program in Souffle's language")->required();
  command.add_option("-F,--fact-dir", request.facts_folder, "The folder of the facts; the default is this one");
  command.add_option("-D,--output-dir", request.out_folder,
                     "The folder for the outputs, or - for standard output; the default is this one");
  add_device(command, request.device);
  add_tier(command, request.device);
  command.add_option("-j,--threads", request.device.threads, "Threads of the CPU device; the default is one a core")
      ->transform([](const std::string& word) { return word == "auto" ? "0" : word; });
  command.add_option("--timeout", request.timeout, "Stop the run after this many seconds")
      ->check(CLI::NonNegativeNumber);
  command.add_option("--memory", request.device.budget, "The most device memory to take, as in 2GiB")
      ->transform(CLI::AsSizeValue(true));
  command.add_flag("--explain", request.explain, "Print the plan on standard error");
  command.add_flag("--stats", request.stats, "Print each rule's time and tuples on standard error");
}

/// `on_error` is the exit status if this throws.
int run_command(int argc, char** argv, int& on_error) {
  CLI::App app("Gyre compiles kernels and the loops around them, and runs them on a GPU or the CPU.", "gyre");
  app.set_version_flag("--version", "gyre " + std::string(gyre::version()));
  app.require_subcommand(0, 1);
  cli::RunRequest request;
  const cli::Invocation& invocation = request.invocation;
  std::string entry;
  std::string output;
  std::optional<std::string> pass;
  int sm = 90;

  CLI::App& run =
      *app.add_subcommand("run", "Run an entry and print its results")->callback([&] { cli::run(request); });
  add_run_options(run, request);
  run.add_option("--out", request.outs,
                 "NAME=PATH: write a result as .npy, .npz, .txt, .csv, .tsv, .json, .mtx or raw bytes, perhaps .gz")
      ->allow_extra_args(false);
  run.add_option("--out-dir", request.out_folder, "Write every result there as raw bytes: 0.bin, 1.bin, ...");
  run.add_flag("--check", request.device.check_races, "Run on the CPU, and fail at the first data race");
  run.add_flag("--explain", request.explain,
               "Say on standard error how loops run, how queues grow, and which tier ran");
  run.add_flag("--stats", request.stats, "Print phase times and counters on standard error");
  run.add_option("--trace", request.trace, "Write a trace that Perfetto opens");

  add_file(*app.add_subcommand("check", "Report a program's errors and likely mistakes")->callback([&] {
    for (const gyre::Warning& warning : load(invocation).warnings()) std::cerr << warning.report();
  }),
           request.invocation);
  CLI::App& print = *app.add_subcommand("print", "Print a program as the compiler holds it")->callback([&] {
    if (!pass && cli::has_extension(invocation.file, ".dl")) {
      std::cout << cli::load_datalog(invocation.file).text();
      return;
    }
    const gyre::Module module = load(invocation);
    if (pass) {
      std::cout << module[choose_entry(module, invocation)].text_after(*pass, request.device.loops);
    } else {
      std::cout << (invocation.words.empty() ? module.text() : module[invocation.words[0]].text());
    }
  });
  add_file(print, request.invocation);
  print.add_option("ENTRY", request.invocation.words, "Only this entry")->expected(1);
  print.add_option("--after", pass, "Print the IR after this pass, such as inline, flatten, simplify or split");
  add_loops(print, request.device);

  CLI::App& ptx = *app.add_subcommand("ptx", "Print a program's PTX; needs no GPU")->callback([&] {
    const gyre::Module module = load(invocation);
    std::cout << (entry.empty() ? module.ptx(sm) : module[entry].ptx(sm));
  });
  add_file(ptx, request.invocation);
  ptx.add_option("ENTRY", entry, "Only this entry");
  ptx.add_option("--sm", sm, "The chip's compute capability; the default is 90")->check(CLI::Range(70, 9999));

  app.add_subcommand("info", "List the devices")->callback(cli::info);

  CLI::App& bench = *app.add_subcommand("bench", "Time an entry: cold, warm, and on the device")->callback([&] {
    cli::bench(request);
  });
  add_run_options(bench, request);
  bench.add_option("--runs", request.runs, "How many to take the median of")->check(CLI::Range(1, 1'000'000));

  CLI::App& build = *app.add_subcommand("build", "Write a module with this GPU's machine code")->callback([&] {
    const gyre::Module module = load(invocation);
    std::error_code ignored;
    if (std::filesystem::equivalent(invocation.file, output, ignored))
      throw cli::UsageError("the built module would replace its own source");
    const gyre::Device device = gyre::Device::open(request.device);
    if (!device.info().is_gpu)
      std::cerr << "gyre: no GPU is in use, so the module holds the program and no machine code\n";
    device.build(module, output);
  });
  add_file(build, request.invocation);
  build.add_option("-o,--output", output, "The file to write")->required();
  add_device(build, request.device);
  add_loops(build, request.device);
  add_cache_commands(app, request.device);

  cli::DatalogRequest datalog_request;
  add_datalog_options(
      *app.add_subcommand("datalog", "Evaluate a Datalog program")->callback([&] { cli::datalog(datalog_request); }),
      datalog_request);

  int status = 0;
  cli::ScanRequest scan_request;
  add_scan_options(*app.add_subcommand("scan", "Find a set of regular expressions in files and folders")->callback([&] {
    on_error = cli::HadTrouble;
    status = cli::scan(scan_request);
  }),
                   scan_request);

  try {
    app.parse(guarded_words({argv + 1, argv + argc}));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : bad_usage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return bad_usage;
  }
  if (!std::cout.flush())
    throw gyre::Error(gyre::ErrorKind::Io, "cannot write to standard output", "check the free space where it goes");
  return status;
}

int run_and_report(int argc, char** argv) {
  int on_error = bad_input;
  try {
    return run_command(argc, argv, on_error);
  } catch (const gyre::Error& error) {
    std::cerr << error.report();
  } catch (const cli::Interrupted&) {
    std::cerr << "gyre: interrupted\n";
    // Dying of the signal tells a calling shell to stop as well.
    static_cast<void>(std::raise(SIGINT));
  } catch (const cli::UsageError& error) {
    std::cerr << "error: " << error.what() << "\nRun with --help for more information.\n";
    return bad_usage;
  } catch (const std::bad_alloc&) {
    std::cerr << "error: the host is out of memory\n  help: work on smaller inputs\n";
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
  }
  return on_error;
}

}  // namespace

int main(int argc, char** argv) {
  const int status = run_and_report(argc, argv);
#ifdef GYRE_HAS_SANITIZER
  return status;  // It looks for leaks in an exit handler.
#else
  // An ordinary exit would wait for what is being compiled in the background, which is of no use any more.
  std::cout.flush();
  static_cast<void>(std::fflush(nullptr));
  std::_Exit(status);
#endif
}
