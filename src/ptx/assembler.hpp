#pragma once

#include <array>
#include <string>

#include "gyre/type.hpp"
#include "ptx/text.hpp"
#include "support/text.hpp"

namespace gyre::ptx {

/// Writes the instructions of one kernel, and counts its registers.
class Assembler {
 public:
  explicit Assembler(int target) : target(target) {}

  Operand fresh(Type type);
  /// An immediate, or a register where PTX takes none of that type.
  Operand constant(Type type, std::uint64_t value);

  template <class... Operands>
  void op(std::string_view instruction, const Operands&... operands) {
    text.append('\t', instruction);
    [[maybe_unused]] bool is_first = true;
    ((is_first ? text.append(' ', operands) : text.append(',', ' ', operands), is_first = false), ...);
    text.append(';', '\n');
  }
  /// Runs `instruction` into a new register.
  template <class... Operands>
  Operand make(Type type, std::string_view instruction, const Operands&... operands) {
    Operand result = fresh(type);
    op(instruction, result, operands...);
    return result;
  }
  void move(Type type, const Operand& to, const Operand& from);

  [[nodiscard]] std::string declarations() const;

  const int target;
  Text text;

 private:
  std::array<std::size_t, 4> counts_{};
};

/// "%r1, %r2".
[[nodiscard]] std::string listed(std::span<const Operand> operands);
/// The suffix for arithmetic on the register that holds a type: ".s32" for an i8.
[[nodiscard]] std::string_view arithmetic(Type type);
/// The suffix for moving that register: ".b32".
[[nodiscard]] std::string_view bits(Type type);
/// The suffix for the type in memory: ".s8".
[[nodiscard]] std::string stored(Type type);

}  // namespace gyre::ptx
