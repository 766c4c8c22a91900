#pragma once

#include <string>
#include <vector>

#include <gyre/gyre.hpp>

namespace cli {

struct ScanRequest {
  /// What `-e` or `-f` was given.
  struct Patterns {
    std::string word;
    bool is_file;
  };

  std::vector<Patterns> patterns;
  std::vector<std::string> paths;
  gyre::ScanOptions options{.is_multiline = true};
  gyre::DeviceOptions device;
  bool counts = false, lists = false, json = false, stats = false;
};

/// The exit statuses of `gyre scan`, which are grep's.
enum ScanStatus : std::uint8_t { HasMatches, HasNoMatch, HadTrouble };

[[nodiscard]] ScanStatus scan(const ScanRequest& request);

}  // namespace cli
