#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "scan/searcher.hpp"
#include "scan/sieve.hpp"

namespace gyre::scan {

/// The host's part of a scan, which makes exact matches of hits. Thread-safe.
class Settler {
 public:
  Settler(std::span<const Rule> rules, bool overlaps) : rules_(rules), overlaps_(overlaps), idle_(rules.size()) {}

  /// In the order that a scan gives.
  [[nodiscard]] std::vector<Match> settle(const Source& source, std::span<const std::uint64_t> ends,
                                          std::span<const Hit> hits);

 private:
  class Walk;

  std::unique_ptr<Searcher> borrow(std::uint32_t rule);
  void give_back(std::uint32_t rule, std::unique_ptr<Searcher> searcher);

  std::span<const Rule> rules_;
  bool overlaps_;
  std::mutex mutex_;
  std::vector<std::vector<std::unique_ptr<Searcher>>> idle_;  ///< For each rule. They keep the states that they made.
};

}  // namespace gyre::scan
