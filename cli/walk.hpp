#pragma once

#include <string>
#include <vector>

#include <gyre/error.hpp>

namespace cli {

struct Walked {
  std::vector<std::string> files;  ///< In the order of their bytes, and each once.
  std::vector<gyre::Error> errors;
};

/// The paths that are no folders, and the regular files below those that are. Only the paths themselves may be links.
[[nodiscard]] Walked walk(const std::vector<std::string>& paths);

}  // namespace cli
