#pragma once

#include <map>
#include <string>
#include <vector>

#include <gyre/files.hpp>
#include <gyre/gyre.hpp>

#include "shapes.hpp"

namespace cli {

/// A mistake in how the command was called, as opposed to one in a program or its input.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What `run` and `bench` are told to run.
struct Invocation {
  std::string file;
  std::vector<std::string> words;  ///< The entry, if named, then NAME=VALUE.
  std::vector<std::string> ins;    ///< Values for the parameters, in their order.
  gyre::VyreOptions vyre;
  std::string graph;
  gyre::ReadOptions graph_options;
  std::optional<std::uint64_t> capacity;  ///< Of each queue parameter.
};

struct Inputs {
  gyre::Entry entry;
  std::map<std::string, gyre::HostArray> values;  ///< By parameter.
  std::optional<std::uint64_t> capacity;
  std::map<std::string, Extents> shapes{};  ///< Of the parameters that are declared with one.
  std::vector<std::string> vertex_names;    ///< If the graph was relabelled.

  /// The buffers are borrowed from `values`.
  [[nodiscard]] gyre::Arguments arguments();
};

[[nodiscard]] gyre::Module load(const Invocation& invocation);

/// The entry that the first word names, or else the only one that nothing calls.
[[nodiscard]] std::string choose_entry(const gyre::Module& module, const Invocation& invocation);

/// Chooses the entry, instantiates it if it is generic, and reads every value for it.
[[nodiscard]] Inputs read_inputs(const gyre::Module& module, const Invocation& invocation);

/// Whether a run writes to the argument itself. A queue comes back among the results.
[[nodiscard]] inline bool is_written(gyre::Type type) { return type.is_buffer() && type.is_mutable(); }

/// Whether `--graph` has a value for it.
[[nodiscard]] bool is_part_of_graph(const gyre::Parameter& parameter);

/// Splits NAME=VALUE.
[[nodiscard]] std::pair<std::string, std::string> split_assignment(const std::string& word);
[[nodiscard]] std::string listed(const std::vector<std::string>& names);

}  // namespace cli
