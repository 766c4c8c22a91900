#include "datalog.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "numpy.hpp"
#include "session.hpp"

namespace gyre::python {
namespace {

/// Each as its name, its columns' names and types, whether it is an input, an output and counted, and whether it is
/// needed.
nb::list relations_of(const Datalog& program) {
  nb::list relations;
  for (const Relation& relation : program.relations()) {
    nb::list columns;
    for (const Column& column : relation.columns)
      columns.append(nb::make_tuple(column.name, static_cast<int>(column.type)));
    relations.append(nb::make_tuple(relation.name, columns, !relation.inputs.empty(), !relation.outputs.empty(),
                                    relation.prints_size, relation.is_needed));
  }
  return relations;
}

void bind_facts(nb::module_& m) {
  nb::class_<Facts>(m, "Facts")
      .def(nb::init<const Datalog&>())
      .def("symbols",
           [](Facts& facts, const nb::list& texts) {
             std::vector<std::uint32_t> cells;
             for (const nb::handle text : texts) cells.push_back(facts.symbol(view_of(nb::cast<nb::bytes>(text))));
             return as_numpy<std::uint32_t>(std::move(cells));
           })
      .def("add_host",
           [](Facts& facts, const std::string& relation, const Array& cells) {
             facts.add(relation, {static_cast<const std::uint32_t*>(cells.span.data), cells.span.count});
           })
      .def("add_resident",
           [](Facts& facts, const std::string& relation, const RawBuffer& cells) { facts.add(relation, cells); })
      .def("add_file", [](Facts& facts, const Datalog& program, const std::string& relation, const nb::bytes& path,
                          const nb::bytes& content) {
        RelationFile file = program.relation(relation).inputs.at(0);
        file.name = view_of(path);
        const std::string_view bytes = view_of(content);
        const OthersRun others_run;
        facts.add_text(relation, bytes, file);
      });
}

}  // namespace

void bind_datalog(nb::module_& m) {
  m.def("make_datalog", [](const nb::bytes& text, const nb::bytes& name) {
    const std::string_view bytes = view_of(text);
    const DatalogOptions options{std::string(view_of(name))};
    const OthersRun others_run;
    return Datalog(bytes, options);
  });
  nb::class_<Datalog>(m, "Datalog")
      .def("relations", relations_of)
      .def("explain", [](const Datalog& program) { return decoded(program.explain()); })
      .def("text", [](const Datalog& program) { return decoded(program.text()); })
      .def(
          "run",
          [](const Datalog& program, const Session& session, const Facts& facts, std::optional<double> timeout) {
            const OthersRun others_run;
            session.reclaim();
            return program.run(session.device, facts, {timeout ? std::optional(Seconds(*timeout)) : std::nullopt});
          },
          nb::arg(), nb::arg(), nb::arg().none());
  bind_facts(m);
  nb::class_<Fixpoint>(m, "Fixpoint")
      .def("size", [](const Fixpoint& found, const std::string& relation) { return found.size(relation); })
      .def("buffer",
           [](const Fixpoint& found, const std::string& relation) { return RawBuffer(found.buffer(relation)); })
      .def("rows",
           [](const Fixpoint& found, const std::string& relation) {
             return computed_as_numpy<std::uint32_t>([&] { return found.rows(relation); });
           })
      .def("symbol", [](const Fixpoint& found, std::uint32_t cell) { return bytes_of(found.symbol(cell)); });
}

}  // namespace gyre::python
