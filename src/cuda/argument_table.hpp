#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace gyre::cuda {

/// The lists of arguments that some steps read from device memory, as slots of the frame. Equal lists share a place.
class ArgumentTable {
 public:
  /// Stand in for slots, in the lists of interpreted steps.
  static constexpr std::uint32_t nanoseconds_allowed = ~0U, slice = ~1U;

  explicit ArgumentTable(std::size_t steps) : offsets_(steps) {}

  void add(std::size_t step, const std::vector<std::uint32_t>& list) {
    const auto [known, is_new] = known_.try_emplace(list, slots_.size());
    if (is_new) slots_.insert(slots_.end(), list.begin(), list.end());
    offsets_[step] = known->second;
  }

  [[nodiscard]] const std::vector<std::uint32_t>& slots() const { return slots_; }
  /// Where the step's list begins in those.
  [[nodiscard]] std::size_t offset(std::size_t step) const { return offsets_[step]; }

 private:
  std::vector<std::uint32_t> slots_;
  std::vector<std::size_t> offsets_;
  std::map<std::vector<std::uint32_t>, std::size_t> known_;
};

}  // namespace gyre::cuda
