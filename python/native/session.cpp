#include "session.hpp"

#include <nanobind/stl/string.h>

namespace gyre::python {
namespace {

Argument::Integer integer_of(nb::handle value) {
  const bool is_negative = value < nb::int_(0);
  std::uint64_t magnitude = 0;
  if (!nb::try_cast(is_negative ? -value : nb::borrow(value), magnitude))
    throw Error(ErrorKind::Argument, "a whole number does not fit in 64 bits", "give one that its parameter can hold");
  return {magnitude, is_negative};
}

}  // namespace

nb::str decoded(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

void stop(const Run& run) {
  run.cancel();
  try {
    run.wait();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is no news.
  }
}

Session::Session(DeviceOptions options) {
  options.print = [output = output_](std::string_view line) {
    const std::scoped_lock lock(output->mutex);
    output->lines.emplace_back(line);
  };
  device = Device::open(options);
  if (device.info().is_gpu) gpu = std::stoi(device.info().name.substr(std::string_view("cuda:").size()));
}

RawBuffer Session::wrap(const Array& array, std::shared_ptr<void> owner) const {
  if (array.gpu != gpu) {
    const std::string place = array.gpu == Array::on_host ? "in host memory" : "on cuda:" + std::to_string(array.gpu);
    throw Error(ErrorKind::Argument, "an array is " + place + ", and the device is " + device.info().name,
                "move the array, or choose the device that it is on");
  }
  return device.wrap(reinterpret_cast<std::uint64_t>(array.span.data), array.span.element, array.span.count,
                     std::move(owner));
}

Argument Session::argument(nb::handle value) const {
  if (nb::isinstance<RawBuffer>(value)) return *nb::inst_ptr<RawBuffer>(value);
  if (nb::isinstance<Array>(value)) {
    const Array& array = *nb::inst_ptr<Array>(value);
    Argument made = array.gpu == Array::on_host ? Argument(array.span) : Argument(wrap(array));
    if (array.keeps_shape) made.shape = array.shape;
    return made;
  }
  if (nb::isinstance<Argument>(value)) return *nb::inst_ptr<Argument>(value);
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::int_>(value)) return integer_of(value);
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (nb::isinstance<nb::list>(value)) return queue(argument(value[0]), nb::cast<std::uint64_t>(value[1]));
  const auto bytes = nb::cast<nb::bytes>(value[1]);
  return Argument::Bytes{nb::cast<Element>(value[0]), std::string(bytes.c_str(), bytes.size())};
}

Arguments Session::arguments(const nb::list& values, const nb::tuple& names) const {
  Arguments all;
  all.reserve(values.size());
  for (const nb::handle value : values) all.push_back(argument(value));
  for (std::size_t i = 0; i < names.size(); ++i)
    all[all.size() - names.size() + i].name = nb::cast<std::string>(names[i]);
  return all;
}

nb::capsule Session::lend(const RawBuffer& buffer, Type scalar, const std::vector<std::int64_t>& shape,
                          Lending how) const {
  return export_buffer(buffer, gpu, scalar, shape, how,
                       [buffer, returned = gpu == Array::on_host ? nullptr : returned_] {
                         if (!returned) return;
                         const std::scoped_lock lock(returned->mutex);
                         returned->buffers.push_back(buffer);
                         returned->bytes += buffer.bytes();
                       });
}

RunOptions Session::with_allocator(RunOptions options, nb::handle allocator, std::uintptr_t stream) const {
  if (allocator.is_none()) return options;
  options.allocate_result = [this, allocator, stream = options.stream ? 0 : stream](Type element, std::uint64_t count) {
    std::uint64_t address = 0;
    {
      const nb::gil_scoped_acquire gil;
      address = nb::cast<std::uint64_t>(allocator(element.name(), count));
    }
    // Another thread may have freed this memory just now, with work on it still in the library's stream.
    if (stream != 0) device.synchronize(stream_of(stream));
    return address;
  };
  return options;
}

void Session::reclaim(const RunOptions& next_run) const {
  constexpr std::size_t most_buffers = 256;
  constexpr std::uint64_t most_bytes = 64U << 20;
  std::unique_lock lock(returned_->mutex);
  if (returned_->buffers.size() < most_buffers && returned_->bytes < most_bytes) return;
  // A run's time-out is not spent on this, until too much memory has piled up.
  const bool is_hurried = next_run.timeout && returned_->bytes < 16 * most_bytes;
  lock.unlock();
  reclaim_now(is_hurried);
}

void Session::reclaim_now(bool is_hurried) const {
  std::unique_lock lock(returned_->mutex);
  const std::vector<RawBuffer> buffers = std::exchange(returned_->buffers, {});
  const std::uint64_t bytes = std::exchange(returned_->bytes, 0);
  lock.unlock();
  try {
    const Patience patience(is_hurried ? std::optional(Seconds(0)) : std::nullopt);
    if (!buffers.empty()) device.synchronize();
  } catch (const Error& error) {
    lock.lock();
    returned_->buffers.insert(returned_->buffers.end(), buffers.begin(), buffers.end());
    returned_->bytes += bytes;
    lock.unlock();
    if (!is_hurried || error.kind != ErrorKind::Timeout) throw;
  }
}

bool Session::wait(const Run& run, std::optional<double> seconds) const {
  {
    const OthersRun others_run;
    const bool has_ended = run.wait_for(seconds ? Seconds(*seconds) : Seconds::max());
    if (others_run.was_interrupted()) stop(run);
    if (!has_ended) return false;
  }
  std::unique_lock lock(output_->mutex);
  const std::vector<std::string> lines = std::exchange(output_->lines, {});
  lock.unlock();
  for (const std::string& line : lines) nb::print(decoded(line));
  return true;
}

}  // namespace gyre::python
