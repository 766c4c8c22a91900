#include "scanners.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/vector.h>

#include "numpy.hpp"
#include "session.hpp"

namespace gyre::python {
namespace {

std::string_view text_of(const Array& array) { return {static_cast<const char*>(array.span.data), array.span.bytes()}; }

std::span<const std::uint64_t> offsets_in(const Array& array) {
  return {static_cast<const std::uint64_t*>(array.span.data), array.span.count};
}

auto matches_from(const auto& scan) { return computed_as_numpy<std::uint64_t>(scan); }

Scanner make_scanner(const Session& session, const std::vector<nb::bytes>& patterns, bool are_literals,
                     bool ignores_case, bool is_multiline, bool overlaps, std::uint64_t chunk_bytes) {
  std::vector<std::string> texts;
  texts.reserve(patterns.size());
  for (const nb::bytes& pattern : patterns) texts.emplace_back(view_of(pattern));
  const OthersRun others_run;
  return {session.device, texts, {are_literals, ignores_case, is_multiline, overlaps, chunk_bytes}};
}

auto scan_each(const Scanner& scanner, const nb::list& texts) {
  std::vector<Array> held;
  std::vector<std::string_view> views;
  for (const nb::handle text : texts)
    views.push_back(text_of(held.emplace_back(Array::of_host(text, Element::of<char>()))));
  return matches_from([&] { return scanner.scan_each(views); });
}

/// The matches, and for each file that cannot be read its number, the problem and the remedy.
nb::tuple scan_files(const Scanner& scanner, const std::vector<std::filesystem::path>& paths) {
  std::vector<std::pair<std::size_t, Error>> errors;
  const auto found = matches_from([&] {
    std::vector<Match> matches;
    scanner.scan_files(std::vector<std::string>(paths.begin(), paths.end()), [&](const ScannedFile& file) {
      matches.insert(matches.end(), file.matches.begin(), file.matches.end());
      if (file.error != nullptr) errors.emplace_back(file.number, *file.error);
    });
    return matches;
  });
  nb::list unread;
  for (const auto& [number, error] : errors)
    unread.append(nb::make_tuple(number, decoded(error.problem), error.remedy.c_str()));
  return nb::make_tuple(found, unread);
}

nb::list groups_of(const Scanner& scanner, std::uint64_t pattern, std::uint64_t start, std::uint64_t end,
                   const Array& text) {
  nb::list groups;
  for (const std::optional<std::string_view>& group : scanner.groups({0, pattern, start, end}, text_of(text)))
    groups.append(group ? nb::object(bytes_of(*group)) : nb::none());
  return groups;
}

}  // namespace

void bind_scanners(nb::module_& m) {
  m.def("make_scanner", make_scanner);
  m.def("read_patterns", [](const std::filesystem::path& path) {
    nb::list patterns;
    for (const PatternLine& line : read_patterns(path))
      patterns.append(nb::bytes(line.pattern.data(), line.pattern.size()));
    return patterns;
  });
  nb::class_<Scanner>(m, "Scanner")
      .def("scan_host",
           [](const Scanner& scanner, const Array& bytes, const Array& offsets) {
             return matches_from([&] { return scanner.scan(text_of(bytes), offsets_in(offsets)); });
           })
      .def("scan_resident",
           [](const Scanner& scanner, const RawBuffer& bytes, const Array& offsets) {
             return matches_from([&] { return scanner.scan(bytes, offsets_in(offsets)); });
           })
      .def("scan_each", scan_each)
      .def("scan_files", scan_files)
      .def("groups", groups_of);
}

}  // namespace gyre::python
