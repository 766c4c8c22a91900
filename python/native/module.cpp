// gyre._native: the C++ API, as thinly as it can be bound. The package's Python makes it pleasant.
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "datalog.hpp"
#include "graphs.hpp"
#include "scanners.hpp"
#include "shortcut.hpp"
#include "unfinished.hpp"

namespace gyre::python {
namespace {

using Path = std::filesystem::path;
using WithoutGil = nb::call_guard<OthersRun>;
using Values = std::pair<nb::list, nb::tuple>;

nb::object exception_of(const Error& error) {
  const std::optional<SourceLocation>& at = error.location;
  const nb::object place = at ? nb::make_tuple(decoded(at->file), at->line, at->column) : nb::object(nb::none());
  const std::string within = at && !at->within.empty() ? " (inside " + at->within + ")" : "";
  nb::list others;
  for (const Error& other : error.others) others.append(exception_of(other));
  return nb::module_::import_("gyre.errors")
      .attr("from_native")(static_cast<int>(error.kind), decoded(error.problem + within), decoded(error.remedy), place,
                           others, decoded(at ? at->text : ""), at && at->is_translated, decoded(at ? at->origin : ""));
}

/// A scalar's name; an array's element and length; or a struct's fields.
nb::object layout_of(Type type) {
  if (type.is_scalar()) return decoded(type.name());
  if (type.kind() == Type::Array) return nb::make_tuple(layout_of(type.element()), type.count());
  nb::list fields;
  for (const Field& field : type.fields()) fields.append(nb::make_tuple(field.name, layout_of(field.type)));
  return fields;
}

nb::list described(std::span<const Parameter> parameters) {
  nb::list all;
  for (const auto& [name, type, has_default] : parameters) {
    const char* const role = type.is_data()      ? "value"
                             : type.is_queue()   ? "queue"
                             : type.is_mutable() ? "mut"
                                                 : "buffer";
    all.append(nb::make_tuple(name, type.name(), role, layout_of(type.is_data() ? type : type.element()), type.rank()));
  }
  return all;
}

void bind_programs(nb::module_& m) {
  m.def("version", version);
  m.def(
      "compile",
      [](std::string_view text, const Path& name, bool may_use_files) { return compile(text, {name, may_use_files}); },
      WithoutGil());
  m.def(
      "load",
      [](const Path& path, std::optional<std::array<std::uint32_t, 3>> grid, std::uint32_t iterations) {
        return load(path, {grid, iterations});
      },
      nb::arg(), nb::arg().none(), nb::arg(), WithoutGil());
  m.def("load_bytes", [](const nb::bytes& bytes) { return load_bytes(view_of(bytes)); });
  nb::class_<Module>(m, "Module")
      .def("entry", &Module::operator[], WithoutGil())
      .def("entry_names", &Module::entry_names)
      .def("generic_names", &Module::generic_names)
      .def("declared_parameters",
           [](const Module& module, const std::string& entry) {
             nb::list all;
             for (const auto& [name, generic] : module.declared_parameters(entry))
               all.append(nb::make_tuple(name, generic));
             return all;
           })
      .def("text", &Module::text)
      .def("serialise", [](const Module& module) { return bytes_of(module.serialise()); });
  nb::class_<Entry>(m, "Entry")
      .def("parameters", [](const Entry& entry) { return described(entry.parameters()); })
      .def("results", [](const Entry& entry) { return described(entry.results()); })
      .def("has_loops", &Entry::has_loops)
      .def("text", &Entry::text)
      .def("extent_formulas", &Entry::extent_formulas)
      .def("ptx", &Entry::ptx, WithoutGil());
}

void bind_memory(nb::module_& m) {
  nb::class_<Element>(m, "Element").def("__init__", [](Element* made, std::string_view scalar, std::size_t size) {
    new (made) Element{Type::scalar(scalar).value_or(Type()), size};
  });
  nb::class_<Array>(m, "Array")
      .def_static("of_host", &Array::of_host)
      .def_static("of_strided", &Array::of_strided)
      .def_static("of_capsule", &Array::of_capsule)
      .def_static("exchange", &Array::exchange)
      .def_rw("gpu", &Array::gpu)
      .def_prop_ro("shape", [](const Array& array) { return array.shape.extents; })
      .def_rw("keeps_shape", &Array::keeps_shape)
      .def_ro("is_contiguous", &Array::is_contiguous)
      .def_rw("stream", &Array::stream)
      .def_prop_ro("count", [](const Array& array) { return array.span.count; })
      .def_prop_ro("is_writable", [](const Array& array) { return array.span.is_writable; })
      .def_prop_ro(
          "scalar",
          [](const Array& array) { return array.span.element.type.is_scalar() ? array.span.element.name() : ""; })
      .def("regroup", [](Array& array, Element element) {
        array.span.count = array.span.bytes() / element.size;
        array.span.element = element;
      });
  const nb::class_<Argument> argument(m, "Argument");

  nb::class_<RawBuffer>(m, "Buffer")
      .def("size", &RawBuffer::size)
      .def("address", &RawBuffer::address)
      .def("view", &RawBuffer::raw_view)
      .def("reinterpret", &RawBuffer::reinterpret)
      .def("shaped",
           [](const RawBuffer& buffer, Element element, std::vector<std::int64_t> extents) {
             return shaped(buffer.reinterpret(element), std::move(extents));
           })
      .def("copy_from", &RawBuffer::copy_from, WithoutGil())
      .def(
          "write", [](const RawBuffer& buffer, const Array& from) { buffer.write(from.span); }, WithoutGil())
      .def(
          "read", [](const RawBuffer& buffer, const Array& into) { buffer.read(into.span); }, WithoutGil())
      .def(
          "settle", [](const RawBuffer& buffer) { buffer.write({.element = buffer.element()}); }, WithoutGil())
      .def("fill", [](const RawBuffer& buffer, const nb::bytes& pattern) {
        const auto bytes = std::as_bytes(std::span(view_of(pattern)));
        const OthersRun others_run;
        buffer.fill_with(bytes);
      });
}

/// A Patience for the length of a `with` block.
struct TimeLimit {
  Seconds limit;
  std::unique_ptr<Patience> patience{};
};

void bind_runs(nb::module_& m) {
  nb::class_<TimeLimit>(m, "TimeLimit")
      .def("__init__", [](TimeLimit* made, double seconds) { new (made) TimeLimit{Seconds(seconds)}; })
      .def("__enter__", [](TimeLimit& own) { own.patience = std::make_unique<Patience>(own.limit); })
      .def("__exit__", [](TimeLimit& own, const nb::args& /*exception*/) { own.patience.reset(); });
  nb::class_<RunOptions>(m, "Options")
      .def(
          "__init__",
          [](RunOptions* made, std::optional<double> timeout, std::optional<std::uint64_t> iteration_limit, bool timed,
             std::uintptr_t stream) {
            new (made) RunOptions{.timed = timed, .iteration_limit = iteration_limit};
            if (timeout) made->timeout = Seconds(*timeout);
            if (stream != 0) made->stream = stream_of(stream);
          },
          nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg());
  const nb::class_<Prepared> prepared(m, "Prepared");
  nb::class_<Run>(m, "Run")
      .def("cancel", &Run::cancel, WithoutGil())
      .def("rounds", &Run::rounds)
      .def("results", &Run::wait)
      .def("planned",
           [](const Run& run) -> nb::object {
             const std::optional<std::vector<PlannedArray>> planned = run.planned_arrays();
             if (!planned) return nb::none();
             nb::list all;
             for (const auto& [address, shape] : *planned) all.append(nb::make_tuple(address, shape));
             return all;
           })
      .def("each", &Run::wait_all);
  nb::class_<Results>(m, "Results")
      .def("error",
           [](const Results& results) {
             return results.error() != nullptr ? exception_of(*results.error()) : nb::none();
           })
      .def("buffer", &Results::raw_buffer)
      .def("shape", &Results::shape)
      .def("value", [](const Results& results, std::string_view name,
                       Element element) { return bytes_of(results.value_bytes(name, element)); })
      .def("device_time", [](const Results& results) { return results.device_time().count(); })
      .def("loops", [](const Results& results) {
        nb::list all;
        for (const LoopOutcome& loop : results.loops()) all.append(nb::make_tuple(loop.iterations, loop.reached_limit));
        return all;
      });
  nb::class_<Sequence>(m, "Sequence")
      .def(nb::init<>())
      .def("fill",
           [](Sequence& steps, const RawBuffer& buffer, const nb::bytes& pattern) {
             steps.fill_with(buffer, std::as_bytes(std::span(view_of(pattern))));
           })
      .def("write",
           [](Sequence& steps, const RawBuffer& buffer, const Array& from) { steps.upload(buffer, from.span); })
      .def("read",
           [](Sequence& steps, const RawBuffer& buffer, const Array& into) { steps.read_to(buffer, into.span); })
      .def("step", [](Sequence& steps, const Session& session, const Entry& entry, const nb::list& values,
                      const nb::tuple& names) { steps.step_list(entry, session.arguments(values, names)); })
      .def("repeat", [](Sequence& steps, std::uint64_t times, const Sequence& body) { steps.repeat(times, body); })
      .def("repeat_until",
           [](Sequence& steps, const RawBuffer& cell, bool until_zero, std::uint64_t limit, const Sequence& body) {
             steps.repeat_until({cell, until_zero ? StopWhen::Zero : StopWhen::NotZero}, limit, body);
           });
}

void open_session(Session* made, const std::string& name, std::uint64_t budget, std::optional<Path> cache_folder,
                  unsigned threads, std::string_view loops, bool check_races, std::uint64_t fit_from,
                  std::string_view tier) {
  for (const LoopStrategy strategy :
       {LoopStrategy::Auto, LoopStrategy::Persistent, LoopStrategy::Graph, LoopStrategy::Host}) {
    if (name_of(strategy) != loops) continue;
    new (made) Session({.name = name,
                        .budget = budget,
                        .cache_folder = std::move(cache_folder),
                        .threads = threads,
                        .loops = strategy,
                        .check_races = check_races,
                        .fit_from = fit_from,
                        .tier = tier_named(tier)});
    return;
  }
  throw Error(ErrorKind::Argument, "there is no loop strategy `" + std::string(loops) + '`',
              "choose auto, persistent, graph or host");
}

void bind_devices(nb::module_& m) {
  m.def("forget_ended_runs", unfinished::forget_ended);
  m.def("forget_runs", unfinished::forget_all);
  m.def("stop_runs", unfinished::stop_all);
  m.def("gpu_count", &Device::gpu_count, WithoutGil());
  nb::class_<Session>(m, "Session")
      .def("__init__", open_session, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg(), WithoutGil())
      .def_ro("gpu", &Session::gpu)
      .def_prop_ro("name", [](const Session& s) { return s.device.info().name; })
      .def_prop_ro("description", [](const Session& s) { return s.device.info().description; })
      .def_prop_ro(
          "why_not_gpu",
          [](const Session& s) { return s.device.info().why_not_gpu ? s.device.info().why_not_gpu->problem : ""; })
      .def(
          "prepare", [](const Session& s, const Entry& entry) { return s.device.prepare_lazily(entry); }, WithoutGil())
      .def(
          "compile", [](const Session& s, const Entry& entry) { static_cast<void>(s.device.prepare(entry)); },
          WithoutGil())
      .def(
          "warm", [](const Session& s) { return s.device.warm(); }, WithoutGil())
      .def(
          "explain",
          [](const Session& s, const Entry& entry) {
            std::vector<std::string> lines;
            for (const LoopChoice& loop : s.device.explain(entry)) lines.push_back(loop.describe());
            for (const OverflowChoice& overflow : entry.overflows()) lines.push_back(overflow.describe());
            return lines;
          },
          WithoutGil())
      .def(
          "build", [](const Session& s, const Module& module, const Path& path) { s.device.build(module, path); },
          WithoutGil())
      .def(
          "allocate",
          [](const Session& s, Element element, std::uint64_t count) {
            s.reclaim();
            return s.device.allocate(element, count);
          },
          WithoutGil())
      .def(
          "upload",
          [](const Session& s, const Array& from) {
            s.reclaim();
            return s.device.upload_all({&from.span, 1})[0];
          },
          WithoutGil())
      .def("wrap", [](const Session& s, const Array& array) { return s.wrap(array, array.owner); })
      .def("lend",
           [](const Session& s, const RawBuffer& buffer, std::string_view scalar,
              const std::vector<std::int64_t>& shape, bool is_versioned,
              bool is_copy) { return s.lend(buffer, Type::scalar(scalar).value(), shape, {is_versioned, is_copy}); })
      .def(
          "submit",
          [](const Session& s, const Prepared& prepared, const nb::list& values, const nb::tuple& names,
             const RunOptions& options, nb::handle allocator, std::uintptr_t stream) {
            const Arguments arguments = s.arguments(values, names);
            const OthersRun others_run;
            s.reclaim(options);
            return prepared.submit_list(arguments, s.with_allocator(options, allocator, stream));
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def(
          "record",
          [](const Session& s, const Prepared& prepared, const nb::list& values, const nb::tuple& names,
             const RunOptions& options, nb::handle allocator) {
            const Arguments arguments = s.arguments(values, names);
            const OthersRun others_run;
            return prepared.record(arguments, s.with_allocator(options, allocator, 0));
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("is_capturing",
           [](const Session& s, std::uintptr_t stream) { return s.device.is_capturing(stream_of(stream)); })
      .def(
          "await_all", [](const Session& s) { s.device.synchronize(); }, WithoutGil())
      .def("submit_batch",
           [](const Session& s, const Prepared& prepared, const std::vector<Values>& items, const RunOptions& options) {
             std::vector<Arguments> lists;
             lists.reserve(items.size());
             for (const auto& [values, names] : items) lists.push_back(s.arguments(values, names));
             const OthersRun others_run;
             s.reclaim(options);
             return prepared.submit_batch(lists, options);
           })
      .def(
          "submit_sequence",
          [](const Session& s, const Sequence& sequence, const RunOptions& options) {
            return s.device.submit(sequence, options);
          },
          WithoutGil())
      .def("wait", unfinished::wait, nb::arg(), nb::arg().none())
      .def("keep", [](const Session& s, Run& run,
                      nb::object borrowed) { return unfinished::keep(s, std::move(run), std::move(borrowed)); })
      .def("unfinished", unfinished::of)
      .def(
          "await_stream", [](const Session& s, std::uintptr_t stream) { s.device.synchronize(stream_of(stream)); },
          WithoutGil())
      .def(
          "trim",
          [](const Session& s) {
            s.reclaim_now(true);
            s.device.trim();
          },
          WithoutGil())
      .def("counters", [](const Session& s) { return s.device.counters().json(); })
      .def("prometheus", [](const Session& s) { return s.device.counters().prometheus(s.device.info().name); })
      .def("reset_counters", [](const Session& s) { s.device.reset_counters(); });
  nb::class_<Shortcut>(m, "Shortcut")
      .def(nb::init<const Session&, Prepared, RunOptions, const nb::tuple&, bool, const nb::list&>(),
           nb::keep_alive<1, 2>())
      .def("call", &Shortcut::call, nb::arg(), nb::arg().none())
      .def("submit", &Shortcut::submit, nb::arg(), nb::arg().none());
  nb::class_<Probe>(m, "Probe").def(nb::init<>()).def("table", &Probe::table).def("trace", &Probe::trace);
}

}  // namespace
}  // namespace gyre::python

NB_MODULE(_native, m) {  // NOLINT(performance-unnecessary-value-param, readability-identifier-naming)
  using namespace gyre::python;
  // Objects in a program's globals rightly outlive this module.
  nb::set_leak_warnings(false);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const gyre::Error& error) {
      if (PyErr_Occurred() != nullptr) return;  // A signal's handler raised it, and so cut a wait short.
      const nb::object exception = exception_of(error);
      PyErr_SetObject(exception.type().ptr(), exception.ptr());
    }
  });
  bind_programs(m);
  bind_graphs(m);
  bind_memory(m);
  bind_runs(m);
  bind_devices(m);
  bind_scanners(m);
  bind_datalog(m);
}
