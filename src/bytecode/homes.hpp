#pragma once

#include "bytecode/format.hpp"
#include "ir/function.hpp"

namespace gyre::bytecode {

/// Where each value of some machine-level code lives. Many need no instruction, since they can share another's home: a
/// conversion that changes no bit, the content of a cell that is not set meanwhile, or a value that only goes into one.
class Homes {
 public:
  struct Home {
    enum Kind : std::uint8_t {
      None,  ///< Nothing uses the value, or it is a constant.
      InRegister,
      InRoom,
      InArguments,
    };
    Kind kind = None;
    std::uint32_t number = 0;
  };

  /// Takes registers from 1 up to `most_registers`. Shared arrays count as constants if `has_shared_memory`.
  Homes(const ir::Function& code, const ir::Regions& regions, std::uint32_t most_registers, bool has_shared_memory);

  /// The constant, or the value with a home of its own, that holds the same bits.
  [[nodiscard]] ir::Value owner(ir::Value value) const {
    while (!value.is_constant() && owners_[value.id] != value) value = owners_[value.id];
    return value;
  }
  /// Of a value that is its own owner.
  [[nodiscard]] Home of(ir::Value value) const { return homes_[value.id]; }
  /// Whether the instruction only gives another name to what is there already.
  [[nodiscard]] bool is_alias(std::uint32_t at) const { return is_alias_[at]; }
  /// Whether an If tests the opposite of its operand, which is a Not that needs no instruction.
  [[nodiscard]] bool is_inverted(std::uint32_t at) const { return at > 0 && is_alias_[at - 1] && is_negation(at - 1); }

  std::uint32_t registers = 0, room_slots = 0;

 private:
  /// From where a value is made to where it may last be needed.
  struct Life {
    std::uint32_t begin = 0, end = 0, uses = 0;
    float weight = 0;  ///< Of its uses and its writes, with more for those in loops.

    [[nodiscard]] float density() const { return weight / static_cast<float>(end - begin + 1); }
  };

  [[nodiscard]] bool is_negation(std::uint32_t at) const { return code_.ops[at] == ir::Op::Not; }
  void measure_lives(const ir::Regions& regions);
  void share_with_cells();
  void merge(ir::Value value, ir::Value into);
  /// Numbers the values so that those alive together differ, and gives those for which `most` numbers are too few.
  std::vector<ir::Value> number(const std::vector<ir::Value>& values, Home::Kind kind, std::uint32_t most,
                                std::uint32_t& used);

  const ir::Function& code_;
  std::vector<ir::Value> owners_;
  std::vector<bool> is_alias_;
  std::vector<Life> lives_;
  std::vector<Home> homes_;
};

}  // namespace gyre::bytecode
