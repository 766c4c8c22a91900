#include <future>
#include <iostream>

#include "commands.hpp"
#include "outs.hpp"

namespace cli {
namespace {

std::vector<Output> gather(Inputs& inputs, const gyre::Results& results) {
  std::vector<Output> outputs;
  const auto add_array = [&](const gyre::Parameter& from, gyre::HostArray array, Extents shape) {
    if (shape.empty()) shape = {static_cast<std::int64_t>(array.size())};
    const bool has_one_for_each =
        !inputs.vertex_names.empty() && array.size() == inputs.vertex_names.size() && shape.size() == 1;
    outputs.push_back({from.name, std::move(array), false,
                       has_one_for_each && !from.type.is_queue() && !is_part_of_graph(from), std::move(shape)});
  };
  for (const gyre::Parameter& result : inputs.entry.results()) {
    if (result.type.is_data()) {
      outputs.push_back(
          {result.name, {result.type, results.value_bytes(result.name, gyre::Element::of(result.type))}, true});
      continue;
    }
    const std::span<const std::byte> bytes = results.read_back(result.name);
    add_array(result, {result.type.element(), std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size())},
              results.shape(result.name));
  }
  for (const gyre::Parameter& parameter : inputs.entry.parameters()) {
    if (is_written(parameter.type))
      add_array(parameter, std::move(inputs.values[parameter.name]), inputs.shapes[parameter.name]);
  }
  return outputs;
}

void explain(const gyre::Device& device, Inputs& inputs) {
  const std::vector<gyre::LoopChoice> loops = device.explain(inputs.entry, inputs.arguments());
  for (const gyre::LoopChoice& loop : loops) std::cerr << loop.describe() << '\n';
  if (loops.empty())
    std::cerr << (device.info().is_gpu ? "no loop launches kernels\n" : "the CPU device interprets every loop\n");
  for (const gyre::OverflowChoice& overflow : inputs.entry.overflows()) std::cerr << overflow.describe() << '\n';
}

void explain_tier(const gyre::Counters& counters) {
  const std::uint64_t compiled = counters.launches + counters.graph_launches - counters.interpreted_launches;
  std::cerr << "tier: "
            << (counters.interpreted_launches == 0 ? "machine code"
                : counters.compiled_reruns != 0    ? "the interpreter, and then machine code from the start"
                : compiled != 0                    ? "the interpreter, and then machine code"
                                                   : "the interpreter")
            << '\n';
}

}  // namespace

gyre::RunOptions limits_of(const RunRequest& request) {
  gyre::RunOptions options{.iteration_limit = request.iteration_limit};
  if (request.timeout) options.timeout = gyre::Seconds(*request.timeout);
  return options;
}

gyre::Device open_device(const gyre::DeviceOptions& options) {
  gyre::Device device = gyre::Device::open(options);
  if (const std::optional<gyre::Error>& why = device.info().why_not_gpu)
    std::cerr << "gyre: running on the CPU, since " + why->problem + "\n";
  return device;
}

void print_stats(const gyre::Device& device, const gyre::Probe& probe) {
  std::cerr << "device: " << device.info().description << "\n\n" << probe.table() << '\n' << device.counters().table();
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
  const std::vector<Out> outs = checked_outs(request, inputs);

  const gyre::Device device = opening.get();
  if (request.explain) explain(device, inputs);
  gyre::RunOptions options = limits_of(request);
  for (const gyre::Parameter& result : inputs.entry.results()) options.read_back.push_back({result.name});
  const std::vector<Output> outputs =
      gather(inputs, watch(device.prepare_lazily(inputs.entry).submit_list(inputs.arguments(), options)));

  if (request.explain && device.info().is_gpu) explain_tier(device.counters());
  warm_cache_detached(device);

  for (const Out& out : outs) write_out(out, outputs, inputs.vertex_names);
  request.json ? show_json(std::cout, outputs, inputs.vertex_names)
               : show_short(std::cout, outputs, inputs.vertex_names);
  if (probe && request.stats) print_stats(device, *probe);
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
  } catch (const gyre::Error& error) {
    std::cout << "cuda: " << error.what() << '\n';
  }
  const std::string folder = gyre::default_cache_folder();
  std::cout << "cache: " << (folder.empty() ? "none" : folder) << '\n';
}

}  // namespace cli
