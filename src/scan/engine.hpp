#pragma once

#include <span>
#include <string>
#include <vector>

#include "scan/settle.hpp"
#include "scan/sieve.hpp"

namespace gyre::scan {

/// What the copies of a Scanner share. A scan sifts on the device, and then settles what is left on the host.
class Engine {
 public:
  Engine(const Device& device, const std::vector<std::string>& patterns, const ScanOptions& options)
      : device(device),
        rules(compile_rules(patterns, options)),
        sieve_(device, rules, options.chunk_bytes),
        settler_(rules, options.overlaps) {}

  /// `source` has all its `size` bytes in one place.
  [[nodiscard]] std::vector<Match> scan(Source source, std::uint64_t size, std::span<const std::uint64_t> offsets);

  const Device device;
  const std::vector<Rule> rules;

 private:
  Sieve sieve_;
  Settler settler_;
};

}  // namespace gyre::scan
