#pragma once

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
    std::size_t used_at = 0;                ///< The byte of the file that last named it.
    std::vector<ir::Value> being_copied{};  ///< Cells, each true while a copy from it is under way.
  };

  explicit Memory(const Program& program) : program(program) {}

  /// Gives the positions of the buffers that became parameters.
  std::vector<std::size_t> declare_parameters(const Names& mentioned);
  void declare_shared(const Names& mentioned);
  Array& array(std::string_view name, std::size_t offset);

  /// In held elements, as a u64.
  ir::Value length(const Array& array);
  ir::Value element_count(const Array& array);
  ir::Value holds(const Array& array, ir::Value index);
  ir::Value read_or_zero(const Array& array, ir::Value index, ir::Value is_wanted);
  void require_writable(const Array& array);
  Operand load(const Array& array, ir::Value index);
  void store(const Array& array, ir::Value index, Operand value);
  /// `in` is the index, any expected value, and the value.
  Operand atomic(const Array& array, Atomic op, std::span<const Operand> in);

  ir::Value content(ir::Value cell) { return emit(ir::Op::Load, type(cell), {cell}); }
  void assign(ir::Value cell, ir::Value value) { emit(ir::Op::Store, {}, {cell, value}); }
  void only_if(ir::Value condition, const auto& body) {
    function.equals(condition, 1) ? body() : when(condition, body);
  }

  const Program& program;

 private:
  Operand load_tail(const Array& array, ir::Value index);
  void store_bytes(const Array& array, ir::Value index, Operand value);

  std::unordered_map<std::string_view, Array> arrays_;
};

}  // namespace gyre::vyre
