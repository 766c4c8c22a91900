#include <algorithm>
#include <filesystem>
#include <future>
#include <iostream>

#include "commands.hpp"
#include "show.hpp"

namespace cli {
namespace {

using gyre::Error;
using gyre::ErrorKind;

/// Checked before the run, so that a slip here does not waste it.
std::vector<std::pair<std::string, std::string>> checked_outs(const RunRequest& request, const gyre::Entry& entry) {
  std::vector<std::string> names;
  for (const gyre::Parameter& result : entry.results()) names.push_back(result.name);
  for (const gyre::Parameter& parameter : entry.parameters()) {
    if (is_written(parameter.type)) names.push_back(parameter.name);
  }
  std::vector<std::string> words = request.outs;
  for (std::size_t i = 0; i < names.size() && !request.out_folder.empty(); ++i)
    words.push_back(names[i] + "=" + request.out_folder + "/" + std::to_string(i) + ".bin");
  std::vector<std::pair<std::string, std::string>> outs;
  for (const std::string& word : words) {
    const auto [name, path] = split_assignment(word);
    if (std::ranges::count(names, name) == 0) {
      throw Error(ErrorKind::Argument, "`" + entry.name() + "` has no result `" + name + "`",
                  names.empty() ? "it has none" : "it has " + listed(names));
    }
    std::error_code ignored;
    if (path.empty() || !std::filesystem::is_directory(std::filesystem::absolute(path).parent_path(), ignored)) {
      throw Error(ErrorKind::Io, "cannot write `" + path + "`: its folder does not exist", "create the folder first");
    }
    if (std::ranges::count(outs, path, &std::pair<std::string, std::string>::second) != 0)
      throw UsageError("two results would be written to `" + path + "`");
    outs.emplace_back(name, path);
  }
  return outs;
}

std::vector<Output> gather(Inputs& inputs, const gyre::Results& results) {
  std::vector<Output> outputs;
  for (const gyre::Parameter& result : inputs.entry.results()) {
    if (result.type.is_data()) {
      outputs.push_back(
          {result.name, {result.type, results.value_bytes(result.name, gyre::Element::of(result.type))}, true});
      continue;
    }
    const std::span<const std::byte> bytes = results.read_back(result.name);
    outputs.push_back(
        {result.name, {result.type.element(), std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size())}});
  }
  for (const gyre::Parameter& parameter : inputs.entry.parameters()) {
    if (is_written(parameter.type)) outputs.push_back({parameter.name, std::move(inputs.values[parameter.name])});
  }
  return outputs;
}

void explain(const gyre::Device& device, const gyre::Entry& entry) {
  const std::vector<gyre::LoopChoice> loops = device.explain(entry);
  for (const gyre::LoopChoice& loop : loops) std::cerr << loop.describe() << '\n';
  if (loops.empty())
    std::cerr << (device.info().is_gpu ? "no loop launches kernels\n" : "the CPU device interprets every loop\n");
}

}  // namespace

gyre::RunOptions limits_of(const RunRequest& request) {
  gyre::RunOptions options{.iteration_limit = request.iteration_limit};
  if (request.timeout) options.timeout = gyre::Seconds(*request.timeout);
  return options;
}

gyre::Device open_device(const gyre::DeviceOptions& options) {
  gyre::Device device = gyre::Device::open(options);
  if (const std::optional<Error>& why = device.info().why_not_gpu)
    std::cerr << "gyre: running on the CPU, since " + why->problem + "\n";
  return device;
}

void run(const RunRequest& request) {
  std::optional<gyre::Probe> probe;
  if (request.stats || !request.trace.empty()) probe.emplace();
  gyre::DeviceOptions device_options = request.device;
  // With --json, standard output holds the one object alone.
  device_options.print = [&](std::string_view line) { (request.json ? std::cerr : std::cout) << line << '\n'; };
  gyre::Module module = load(request.invocation);
  // A race is reported by its lines, and those of an imported program are the ones that `gyre print` shows.
  if (device_options.check_races && !module.has_source())
    module = gyre::compile(module.text(), {.name = request.invocation.file + " (printed)"});
  // The driver takes hundreds of milliseconds to start, so the inputs are read meanwhile.
  std::future<gyre::Device> opening = std::async(std::launch::async, open_device, device_options);
  Inputs inputs = read_inputs(module, request.invocation);
  const auto outs = checked_outs(request, inputs.entry);

  const gyre::Device device = opening.get();
  if (request.explain) explain(device, inputs.entry);
  gyre::RunOptions options = limits_of(request);
  for (const gyre::Parameter& result : inputs.entry.results()) options.read_back.push_back({result.name});
  const std::vector<Output> outputs =
      gather(inputs, watch(device.prepare(inputs.entry).submit_list(inputs.arguments(), options)));

  for (const auto& [name, path] : outs) gyre::write_array(path, std::ranges::find(outputs, name, &Output::name)->array);
  (request.json ? show_json : show_short)(std::cout, outputs);
  if (probe && request.stats)
    std::cerr << "device: " << device.info().description << "\n\n"
              << probe->table() << '\n'
              << device.counters().table();
  if (probe && !request.trace.empty()) gyre::write_text(request.trace, probe->trace());
}

void info() {
  std::cout << "gyre " << gyre::version() << "\ncpu: " << gyre::Device::open("cpu").info().description << '\n';
  try {
    for (int ordinal = 0, count = gyre::Device::gpu_count(); ordinal < count; ++ordinal) {
      const gyre::DeviceInfo gpu = gyre::Device::open("cuda:" + std::to_string(ordinal)).info();
      std::cout << gpu.name << ": " << gpu.description << ", sm_" << gpu.sm << ", " << gpu.processors
                << " multiprocessors, " << (gpu.memory >> 20) << " MiB, driver for CUDA " << gpu.driver_version / 1000
                << '.' << gpu.driver_version % 1000 / 10 << '\n';
    }
  } catch (const Error& error) {
    std::cout << "cuda: " << error.what() << '\n';
  }
  const std::string folder = gyre::default_cache_folder();
  std::cout << "cache: " << (folder.empty() ? "none" : folder) << '\n';
}

}  // namespace cli
