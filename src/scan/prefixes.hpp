#pragma once

#include <vector>

#include "scan/regex.hpp"

namespace gyre::scan {

/// A choice among these sequences, with those that begin alike joined: `ab|c|ad` becomes `a(?:b|d)|c`. A list of
/// words so becomes a tree, of which a text is in one place at a time.
[[nodiscard]] Regex either_of(std::vector<Regex> sequences);

}  // namespace gyre::scan
