#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "ir/function.hpp"

namespace gyre::passes {

/// Which of an inlined pipeline's arrays can come to hold each other's memory and length, through any chain of swaps
/// and assignments. An array is named by the position of its ArrayVar or ArrayName.
class Moves {
 public:
  /// `unbounded` has those whose length the host cannot bound. Throws if what is swapped or resized is no array.
  Moves(const ir::Function& inlined, const ir::Regions& regions, const std::set<std::uint32_t>& unbounded);

  /// Whether the instruction is an array whose memory may be exchanged for a larger one as the pipeline runs.
  [[nodiscard]] bool grows(std::uint32_t at) const { return arrays_.contains(at) && family_of(at).grows; }
  [[nodiscard]] bool any_grows() const { return std::ranges::any_of(families_, &Family::grows); }
  /// The same for all arrays that can hold each other's memory.
  [[nodiscard]] std::uint32_t first_partner(std::uint32_t array) const { return family_of(array).members[0]; }

  /// Whether another array may hold its memory at some time.
  [[nodiscard]] bool has_partners(std::uint32_t array) const { return family_of(array).members.size() > 1; }
  /// Whether only the run can tell which memory it holds.
  [[nodiscard]] bool needs_cells(std::uint32_t array) const { return arrays_.at(array).needs_cells; }
  [[nodiscard]] bool is_assigned(std::uint32_t name) const { return arrays_.at(name).is_assigned; }
  [[nodiscard]] bool may_be_result(std::uint32_t array) const { return family_of(array).has_result; }
  [[nodiscard]] bool may_be_shortened(std::uint32_t array) const;
  /// Those that may have taken over an array's memory, and are in scope at the instruction `at`.
  [[nodiscard]] std::vector<std::uint32_t> takers_at(std::uint32_t array, std::uint32_t at) const;
  /// For an array that a loop declares: how many of those last from one round to the next.
  [[nodiscard]] std::size_t count_outliving(std::uint32_t array) const;

 private:
  struct Member {
    std::size_t family;
    bool needs_cells = false, is_assigned = false, is_truncated = false;
  };
  struct Family {
    std::vector<std::uint32_t> members;
    bool is_truncated = false, has_result = false, grows = false;
  };

  [[nodiscard]] const Family& family_of(std::uint32_t array) const { return families_[arrays_.at(array).family]; }
  Member& own_array(std::uint32_t user, std::size_t operand);
  void join(std::uint32_t a, std::uint32_t b);

  const ir::Function& inlined_;
  const ir::Regions& regions_;
  std::vector<Family> families_;
  std::unordered_map<std::uint32_t, Member> arrays_;
};

}  // namespace gyre::passes
