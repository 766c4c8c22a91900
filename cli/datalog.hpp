#pragma once

#include <optional>
#include <string>

#include <gyre/gyre.hpp>

namespace cli {

struct DatalogRequest {
  std::string file, facts_folder = ".", out_folder = ".";
  gyre::DeviceOptions device;
  std::optional<double> timeout;
  bool stats = false, explain = false;
};

[[nodiscard]] gyre::Datalog load_datalog(const std::string& path, bool counts_tuples = false);
void datalog(const DatalogRequest& request);

}  // namespace cli
