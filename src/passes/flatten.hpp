#pragma once

#include "passes/places.hpp"

namespace gyre::passes {

/// The state of `flatten`. Values and checks are in flatten.cpp; what only pipelines do is in flatten_pipeline.cpp.
class Flattener : Places {
 public:
  Flattener(const ir::Function& inlined, Program& program);
  ir::Function run();

 private:
  using Value = ir::Value;

  /// A buffer.
  struct View {
    Place start;  ///< Of its first element, whose type it has.
    Value length;
    std::string name;
    std::uint32_t origin = 0;  ///< The instruction that declares the memory: different ones never overlap.
    bool is_whole = false;     ///< It is its origin as it is now, not a view taken earlier.
  };
  /// A pipeline's array. It has cells only if a swap or a truncate changes it.
  struct LocalArray {
    Value address_cell, length_cell;
  };

  // flatten.cpp
  void survey();
  void instruction(std::uint32_t at);
  void parameters();
  void check(Value holds, std::vector<std::string> texts, std::string remedy, std::initializer_list<Value> shown = {},
             ErrorKind kind = ErrorKind::Fault);
  Value as_index(Value old);
  View view_of(Value old);
  Place place_of(Value old);
  Place locate(std::span<const Value> steps);
  Place element(const Place& start, Value old_index, Value length, const std::string& name);
  Place locate_bytes(std::uint32_t at, Type type);
  void define(std::uint32_t at, const Place& from);
  void declare(std::uint32_t at);
  void declare_shared(std::uint32_t at);
  void make(std::uint32_t at);
  void atomic(std::uint32_t at);
  void take_view(std::uint32_t at);
  void print(std::uint32_t at);
  void exchange(std::uint32_t at);
  void checked_arithmetic(std::uint32_t at);

  // flatten_pipeline.cpp
  Value address_of(const View& view);
  void declare_array(std::uint32_t at);
  void fill(const View& target, const Place& value);
  void copy_buffer(const View& to, const View& from);
  void swap(std::uint32_t at);
  void truncate_array(std::uint32_t at);
  void require_apart(const View& a, const View& b, bool may_be_same);
  std::uint32_t open_domain(std::uint32_t at);
  void output_results();

  ir::Regions regions_;
  std::vector<bool> needs_memory_, is_swapped_, is_truncated_;
  std::unordered_map<std::uint32_t, Place> places_;
  std::unordered_map<std::uint32_t, View> views_;
  std::unordered_map<std::uint32_t, LocalArray> arrays_;
  std::vector<std::uint32_t> binds_;  ///< Of the kernel about to start.
  std::string owner_;
  std::size_t shared_bytes_ = 0;
};

}  // namespace gyre::passes
