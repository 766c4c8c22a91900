#include <algorithm>
#include <iomanip>
#include <iostream>

#include "commands.hpp"

namespace cli {
namespace {

double seconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return gyre::Seconds(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

void bench(const RunRequest& request) {
  gyre::DeviceOptions device_options = request.device;
  device_options.cache_folder = "";
  device_options.print = [](std::string_view) {};
  // The cold run may use the interpreter, which a device with the cache folder brings into the process.
  const gyre::Device with_cache = open_device(request.device);
  const gyre::Device device = gyre::Device::open(device_options);
  if (request.device.tier == gyre::Tier::Interpret) with_cache.warm();
  gyre::Module module;
  double cold = seconds_of([&] { module = load(request.invocation); });
  Inputs inputs = read_inputs(module, request.invocation);

  // Buffers are resident, and those that the entry changes are put back before each run, outside the timing.
  gyre::Arguments arguments = inputs.arguments();
  std::vector<std::pair<gyre::RawBuffer, gyre::RawBuffer>> changed;
  std::uint64_t bytes = 0;
  for (gyre::Argument& argument : arguments) {
    const gyre::Type type = std::ranges::find(inputs.entry.parameters(), argument.name, &gyre::Parameter::name)->type;
    if (type.is_data()) continue;
    const std::vector<gyre::RawBuffer> copies =
        device.upload_all(std::vector(is_written(type) ? 2 : 1, inputs.values[argument.name].span()));
    argument.value = copies[0];
    bytes += copies[0].bytes();
    if (is_written(type)) changed.emplace_back(copies[0], copies[1]);
  }
  gyre::RunOptions options = limits_of(request);
  gyre::Prepared prepared;
  gyre::Results results;
  cold += seconds_of([&] { results = (prepared = device.prepare_lazily(inputs.entry)).run_list(arguments, options); });
  for (const gyre::Parameter& result : inputs.entry.results())
    bytes += result.type.is_data() ? 0 : results.raw_buffer(result.name).bytes();

  prepared = device.prepare(inputs.entry);
  std::vector<double> walls;
  std::vector<double> on_device;
  constexpr unsigned untimed_runs = 2;  // One of these compiles any fitted code.
  for (unsigned run = 0; run < untimed_runs + 2 * request.runs; ++run) {
    results = {};
    for (const auto& [buffer, original] : changed) buffer.copy_from(original);
    options.timed = run % 2 == 1;  // Events cost time too, so the wall clock is read without them.
    const double wall = seconds_of([&] { results = prepared.run_list(arguments, options); });
    if (run < untimed_runs) continue;
    (options.timed ? on_device : walls).push_back(options.timed ? results.device_time().count() : wall);
  }
  const double device_time = median(on_device);
  const double rate = device_time > 0 ? static_cast<double>(bytes) / device_time / 1e9 : 0;
  std::cout << std::fixed << std::setprecision(4);
  if (request.json) {
    std::cout << R"({"cold_ms": )" << cold * 1e3 << R"(, "warm_ms": )" << median(walls) * 1e3 << R"(, "device_ms": )"
              << device_time * 1e3 << R"(, "bytes": )" << bytes << R"(, "gb_per_s": )" << rate << "}\n";
    return;
  }
  std::cout << inputs.entry.name() << " on " << device.info().description << ", medians of " << request.runs
            << " runs\n"
            << "cold    " << cold * 1e3 << " ms   from the file to the first answer, with none of its code cached\n"
            << "warm    " << median(walls) * 1e3 << " ms   submit and wait, on resident buffers\n"
            << "device  " << device_time * 1e3 << " ms\n"
            << "rate    " << rate << " GB/s   " << bytes << " bytes of arguments and results, each counted once\n";
}

}  // namespace cli
