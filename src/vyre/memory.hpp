#pragma once

#include <map>
#include <unordered_set>

#include "vyre/operators.hpp"

namespace gyre::vyre {

/// Spells out vyre's accesses: past a buffer's end, a load gives 0 and a store does nothing.
class Memory : public Operators {
 protected:
  using Names = std::unordered_set<std::string_view>;
  struct Array {
    const Buffer* buffer;
    ir::Value root;
    std::size_t used_at = 0;  ///< The byte of the file that last named it.
  };
  /// An asynchronous copy that has not been waited for. It is made at the wait.
  struct Copy {
    const Statement* statement;
    ir::Value offset, size;
  };
  using Copies = std::map<std::string_view, Copy>;

  explicit Memory(const Program& program) : program(program) {}

  /// Gives the positions of the buffers that became parameters.
  std::vector<std::size_t> declare_parameters(const Names& mentioned);
  void declare_shared(const Names& mentioned);
  const Array& array(std::string_view name, std::size_t offset);

  ir::Value element_count(const Array& array);
  ir::Value holds(const Array& array, ir::Value index);
  Operand load(const Array& array, ir::Value index);
  void store(const Array& array, ir::Value index, Operand value);
  /// `in` is the index, any expected value, and the value.
  Operand atomic(const Array& array, Atomic op, std::span<const Operand> in);

  void begin_copy(const Statement& copy, ir::Value offset, ir::Value size);
  void await_copy(const Statement& wait);
  void require_no_copies(std::size_t offset) const;
  void finish_copies();

  ir::Value content(ir::Value cell) { return emit(ir::Op::Load, type(cell), {cell}); }
  void assign(ir::Value cell, ir::Value value) { emit(ir::Op::Store, {}, {cell, value}); }
  void only_if(ir::Value condition, const auto& body) {
    function.equals(condition, 1) ? body() : when(condition, body);
  }
  [[noreturn]] void refuse_wide(std::size_t offset) const;

  const Program& program;
  Copies copies;  ///< Those begun in the current region, by tag.

 private:
  ir::Value length(const Array& array);
  [[nodiscard]] Type scalar_element(const Array& array) const;
  ir::Value read_or_zero(const Array& array, ir::Value index, ir::Value is_wanted);
  void require_writable(const Array& array) const;

  std::unordered_map<std::string_view, Array> arrays_;
  std::unordered_multiset<std::string_view> being_copied_;
};

}  // namespace gyre::vyre
