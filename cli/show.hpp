#pragma once

#include <ostream>
#include <string>
#include <vector>

#include <gyre/files.hpp>

namespace cli {

struct Output {
  std::string name;
  gyre::HostArray array;
  bool is_value = false;  ///< One element, shown without brackets.
};

/// A line for each; long arrays show their first and last few elements, as NumPy's do.
void show_short(std::ostream& out, const std::vector<Output>& outputs);
/// One object, from name to value or whole list.
void show_json(std::ostream& out, const std::vector<Output>& outputs);

}  // namespace cli
