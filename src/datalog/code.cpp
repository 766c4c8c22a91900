#include "datalog/code.hpp"

#include <algorithm>

namespace gyre::datalog {

bool Namer::is_taken(const std::string& name) const {
  // Gyre's own words, and all that kernels.cpp and pipeline.cpp write.
  constexpr std::string_view reserved =
      " _ break const continue else false fn for if in kernel let mut pipeline return struct true var while bool "
      "u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64 spread unroll shared step with by from use type queue "
      "uninit builtin fast fused approximate add or min max pow len assert bitcast truncate atomic_store Bucket "
      "Extent RowSlot LEAST_ROOM NO_SPAN TALLY_CELLS TALLY_ROWS add_row has_row is_full next_round size_of "
      "size_so_far has_news is_nan given_relation make_space find_bucket any_entry extend_index guarded_quotient "
      "guarded_remainder power first_by last_by fixpoint board ranks round repeats entry before ";
  return reserved.find(' ' + name + ' ') != std::string_view::npos || taken_.contains(name) ||
         (outer_ != nullptr && outer_->is_taken(name));
}

std::string Namer::operator()(std::string_view wanted) {
  constexpr std::size_t longest = 60;
  std::string base(wanted.substr(0, longest));
  std::ranges::replace_if(base, [](char byte) { return byte == '?' || byte == '#'; }, '_');
  std::string name = base;
  while (is_taken(name)) name = base + '_' + std::to_string(++taken_[base] + 1);
  taken_.try_emplace(name);
  return name;
}

void Code::line(const std::string& content) {
  text.append(content.empty() ? 0 : 2 * depth, ' ').append(content) += '\n';
  origins.push_back(origin);
}

void Code::append(const Code& other) {
  text += other.text;
  origins.insert(origins.end(), other.origins.begin(), other.origins.end());
}

std::string row_type(const Relation& relation) { return "[u32; " + std::to_string(width_of(relation)) + ']'; }
std::string set_type(const Relation& relation) { return "RowSlot<" + std::to_string(width_of(relation)) + '>'; }

}  // namespace gyre::datalog
