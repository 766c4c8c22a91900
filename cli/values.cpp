#include "values.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "datalog.hpp"
#include "paths.hpp"
#include "vertex_names.hpp"

namespace cli {
namespace {

using gyre::Error;
using gyre::ErrorKind;
using gyre::HostArray;
using gyre::Type;

bool is_assignment(const std::string& word) { return word.find('=') < word.find('<'); }

/// Of the `4x5` in `zeros:4x5`. As in NumPy, they may go on into an element such as `[f32; 3]`.
Extents extents_of_zeros(const std::string& name, std::string text, Type element, std::size_t rank) {
  const bool has_commas = text.find(',') != std::string::npos;
  std::ranges::replace(text, 'X', 'x');
  // An x after a lone 0 at the start is that of a hexadecimal count, unless the parameter's shape may have several
  // parts.
  const bool has_parts = rank > 1 || (rank == 1 && element.kind() == Type::Array);
  if (has_parts || !text.starts_with("0x")) std::ranges::replace(text, 'x', ',');
  const bool has_gaps = std::ranges::count(split_at_commas(text), "") != 0;
  const HostArray counts = gyre::parse_array(has_commas || has_gaps ? "" : text, Type::U64, name);
  if (counts.size() == 0)
    throw UsageError(name + "=zeros: needs one count, as in zeros:1024, or a shape, as in zeros:4x5");
  Extents extents(counts.size());
  counts.bytes.copy(reinterpret_cast<char*>(extents.data()), counts.bytes.size());
  Extents inner;
  for (; element.kind() == Type::Array; element = element.element())
    inner.push_back(static_cast<std::int64_t>(element.count()));
  if (extents.size() >= std::max<std::size_t>(rank, 1) + inner.size() &&
      std::equal(inner.rbegin(), inner.rend(), extents.rbegin()))
    extents.resize(extents.size() - inner.size());
  return extents;
}

HostArray zeros(const std::string& name, const Extents& shape, Type element) {
  constexpr std::uint64_t most_bytes = 1ULL << 38;
  std::uint64_t most = most_bytes / element.size();
  std::uint64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (static_cast<std::uint64_t>(extent) > most)
      throw Error(ErrorKind::OutOfMemory, "`" + name + "` would take more than 256 GiB", "give a smaller count");
    most /= std::max<std::uint64_t>(extent, 1);
    count *= static_cast<std::uint64_t>(extent);
  }
  return {element, std::string(count * element.size(), '\0')};
}

void read_value(const gyre::Parameter& parameter, const std::string& text, gyre::ReadAs unless_told, Inputs& inputs) {
  const Type type = parameter.type;
  const Type element = type.is_data() ? type : type.element();
  const bool looks_like_numbers = text.find_first_not_of("0123456789+-.,eE ") == std::string::npos;
  if (text.empty()) throw UsageError(parameter.name + "= needs a value");
  std::optional<Extents> found;
  gyre::ReadOptions options{.as = unless_told};
  if (type.rank() != 0) options.shape = [&](const Extents& extents) { found = extents; };
  if (type.rank() > 1) {
    // Raw bytes have one axis, so `--in` and an element of u8 are no reasons to leave a file of numbers undecoded.
    constexpr std::array formats{".json", ".mtx", ".npz", ".gz"};
    const bool is_named = std::ranges::any_of(formats, [&](const char* format) { return has_extension(text, format); });
    options.as = is_named && element == Type::U8 ? gyre::ReadAs::Text : gyre::ReadAs::Content;
  }
  HostArray& value = inputs.values[parameter.name];
  if (text.starts_with("zeros:")) {
    found = extents_of_zeros(parameter.name, text.substr(text.find(':') + 1), element, type.rank());
    value = zeros(parameter.name, *found, element);
  } else if (text.starts_with('[') ||
             (is_file(text) ? type.is_scalar() && looks_like_numbers : type.is_data() || looks_like_numbers)) {
    value = gyre::parse_array(text, element, parameter.name);
    if (type.rank() != 0) found = shape_of_list(parameter, text);
  } else {
    value = load_array(text, element, options);
  }
  if (type.rank() != 0) inputs.shapes[parameter.name] = fitted_shape(parameter, found, value.size());
  if (type.is_data() && value.size() != 1) {
    throw Error(ErrorKind::Argument,
                "`" + parameter.name + "` is one " + type.name() + ", and was given " + std::to_string(value.size()),
                "give exactly one");
  }
}

void bind_graph(const Invocation& invocation, const std::map<std::string, std::string>& given, Inputs& inputs) {
  std::vector<gyre::Parameter> wanted;
  std::ranges::copy_if(inputs.entry.parameters(), std::back_inserter(wanted),
                       [&](const gyre::Parameter& one) { return is_part_of_graph(one) && !given.contains(one.name); });
  if (wanted.empty()) {
    throw Error(ErrorKind::Argument, "`" + inputs.entry.name() + "` takes nothing from --graph",
                "name its buffers offsets, targets, weights, in_offsets or sources");
  }
  gyre::NamedGraph named = load_graph(invocation.graph, invocation.graph_options);
  inputs.vertex_names = std::move(named.vertex_names);
  std::optional<gyre::Graph> transposed;
  for (const auto& [name, type, has_default] : wanted) {
    const bool is_incoming = name == "in_offsets" || name == "sources";
    if (is_incoming && !transposed) transposed = named.graph.transposed();
    gyre::Graph& source = is_incoming ? transposed.value() : named.graph;
    const gyre::HostSpan span = name == "weights"
                                    ? gyre::HostSpan::of(source.weights)
                                    : gyre::HostSpan::of(name.ends_with("offsets") ? source.offsets : source.targets);
    inputs.values[name] = gyre::convert_array(span, type.element(), name);
  }
}

}  // namespace

bool is_part_of_graph(const gyre::Parameter& parameter) {
  constexpr std::array<std::string_view, 5> parts{"offsets", "targets", "weights", "in_offsets", "sources"};
  return parameter.type.is_buffer() && std::ranges::count(parts, parameter.name) != 0;
}

gyre::Module load(const Invocation& invocation) {
  if (!has_extension(invocation.file, ".dl")) return gyre::load(invocation.file, invocation.vyre);
  return gyre::compile(load_datalog(invocation.file).text(), {.name = invocation.file + " (printed)"});
}

std::string choose_entry(const gyre::Module& module, const Invocation& invocation) {
  if (!invocation.words.empty() && !is_assignment(invocation.words[0])) return invocation.words[0];
  const std::vector<std::string> names = module.main_entry_names();
  if (names.size() == 1) return names[0];
  if (names.empty()) throw Error(ErrorKind::Argument, invocation.file + " has no kernel or pipeline", "define one");
  throw UsageError(invocation.file + " has several entries; name one after the file: " + listed(names));
}

std::string listed(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ", ") + name;
  return text;
}

std::pair<std::string, std::string> split_assignment(const std::string& word) {
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos || equals == 0) throw UsageError("expected NAME=VALUE, found `" + word + "`");
  return {word.substr(0, equals), word.substr(equals + 1)};
}

Inputs read_inputs(const gyre::Module& module, const Invocation& invocation) {
  std::string entry = choose_entry(module, invocation);
  const std::vector<std::string> generic_names = module.generic_names(entry);
  std::vector<std::string> generics;
  std::map<std::string, std::string> given;
  for (const std::string& word : invocation.words) {
    if (&word == invocation.words.data() && !is_assignment(word)) continue;
    const auto [name, text] = split_assignment(word);
    if (std::ranges::count(generic_names, name) != 0) {
      generics.push_back(name + " = " += text);
    } else if (!given.emplace(name, text).second) {
      throw UsageError("`" + name + "` is given twice");
    }
  }
  if (!generics.empty()) entry += "<" + listed(generics) + ">";

  Inputs inputs{module[entry], {}, invocation.capacity};
  const std::span<const gyre::Parameter> parameters = inputs.entry.parameters();
  std::vector<std::string> signature;
  for (const gyre::Parameter& parameter : parameters)
    signature.push_back(parameter.name + ": " + parameter.type.name());
  if (invocation.ins.size() > parameters.size()) {
    throw Error(ErrorKind::Argument,
                "--in is given " + std::to_string(invocation.ins.size()) + " times, which is more than `" +
                    inputs.entry.name() + "` has parameters",
                "it takes (" + listed(signature) + ")");
  }
  for (std::size_t i = 0; i < invocation.ins.size(); ++i) {
    if (!given.emplace(parameters[i].name, invocation.ins[i]).second)
      throw UsageError("`" + parameters[i].name + "` is given both by name and by --in");
  }
  if (!invocation.graph.empty()) bind_graph(invocation, given, inputs);
  for (const auto& [name, text] : given) {
    const auto parameter = std::ranges::find(parameters, name, &gyre::Parameter::name);
    if (parameter == parameters.end()) {
      throw Error(ErrorKind::Argument, "`" + inputs.entry.name() + "` has no parameter `" + name + "`",
                  "it takes (" + listed(signature) + ")");
    }
    const bool is_by_position = std::cmp_less(parameter - parameters.begin(), invocation.ins.size());
    const std::string numbered = with_vertices_numbered(*parameter, text, inputs.vertex_names).value_or(text);
    read_value(*parameter, numbered, is_by_position ? gyre::ReadAs::Extension : gyre::ReadAs::Content, inputs);
  }
  for (const gyre::Parameter& parameter : parameters) {
    if (parameter.type.is_queue()) inputs.values.try_emplace(parameter.name, HostArray{parameter.type.element(), ""});
    if (parameter.has_default || inputs.values.contains(parameter.name)) continue;
    throw Error(
        ErrorKind::Argument,
        "`" + inputs.entry.name() + "` needs a value for `" + parameter.name + "`, of type " + parameter.type.name(),
        "add " + parameter.name +
            (parameter.type.is_data()    ? "=NUMBER"
             : parameter.type.rank() > 1 ? "=[[1,2],[3,4]], zeros:4x5 or a file"
                                         : "=[1,2,3], zeros:N or a file"));
  }
  return inputs;
}

gyre::Arguments Inputs::arguments() {
  gyre::Arguments all;
  for (const gyre::Parameter& parameter : entry.parameters()) {
    const auto found = values.find(parameter.name);
    if (found == values.end()) continue;
    HostArray& value = found->second;
    all.push_back(
        parameter.type.is_data()
            ? gyre::named(parameter.name, gyre::Argument::Bytes{gyre::Element::of(value.element), value.bytes})
            : gyre::named(parameter.name, value.span()));
    if (parameter.type.is_queue()) all.back().capacity = capacity;
    if (shapes.contains(parameter.name)) all.back().shape = gyre::Shape{shapes[parameter.name]};
  }
  return all;
}

}  // namespace cli
