#include "graphs.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <gyre/files.hpp>

#include "gil.hpp"
#include "numpy.hpp"
#include "session.hpp"

namespace gyre::python {
namespace {

void unpack(FileContent& content, const nb::callable& gunzip, const nb::callable& unzip) {
  const Packing packing = packing_of(content.bytes);
  if (packing == Packing::None) return;
  const auto copied = [](const nb::bytes& bytes) { return std::string(bytes.c_str(), bytes.size()); };
  const nb::bytes packed(content.bytes.data(), content.bytes.size());
  content.bytes = packing == Packing::Gzip ? copied(nb::cast<nb::bytes>(gunzip(packed))) : "";
  if (packing == Packing::Gzip) return;
  for (const auto& [name, bytes] : nb::cast<std::vector<std::pair<std::string, nb::bytes>>>(unzip(packed)))
    content.members.push_back({name, [own = copied(bytes)] { return own; }});
}

nb::tuple graph_from(const std::filesystem::path& path, std::vector<std::string> columns, bool undirected, bool relabel,
                     const nb::callable& gunzip, const nb::callable& unzip, const nb::callable& note) {
  FileContent content;
  {
    const OthersRun others_run;
    content = read_content(path);
  }
  unpack(content, gunzip, unzip);
  std::vector<std::string> notes;
  NamedGraph read;
  {
    const OthersRun others_run;
    read = decode_graph(content, {.columns = std::move(columns),
                                  .undirected = undirected,
                                  .relabel = relabel,
                                  .note = [&](const std::string& line) { notes.push_back(line); }});
  }
  for (const std::string& line : notes) note(decoded(line));
  // As JSON, names that are not UTF-8 come out as they do from the command.
  std::string names;
  for (const std::string& name : read.vertex_names) names += (names.empty() ? "" : ",") + format_json(name);
  return nb::make_tuple(as_numpy<std::uint32_t>(std::move(read.graph.offsets)),
                        as_numpy<std::uint32_t>(std::move(read.graph.targets)),
                        as_numpy<double>(std::move(read.graph.weights)), '[' + names + ']');
}

}  // namespace

void bind_graphs(nb::module_& m) {
  m.def("read_graph", graph_from);
  m.def("check_unpacked_size", [](const std::filesystem::path& path, std::uint64_t size, double done) {
    check_unpacked_size(path, size, done);
  });
}

}  // namespace gyre::python
