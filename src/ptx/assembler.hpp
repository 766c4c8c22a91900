#pragma once

#include <array>
#include <string>

#include "gyre/type.hpp"
#include "support/text.hpp"

namespace gyre::ptx {

/// A register or an immediate. Integers below 32 bits are held in 32, extended as their sign requires.
using Operand = std::string;

/// Writes the instructions of one kernel, and counts its registers.
class Assembler {
 public:
  explicit Assembler(int target) : target(target) {}

  Operand fresh(Type type);
  /// An immediate, or a register where PTX takes none of that type.
  Operand constant(Type type, std::uint64_t value);

  template <class... Operands>
  void op(std::string_view instruction, const Operands&... operands) {
    append(text, '\t', instruction);
    [[maybe_unused]] std::string_view separator = " ";
    ((append(text, separator, operands), separator = ", "), ...);
    text += ";\n";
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
  std::string text;

 private:
  std::array<std::size_t, 4> counts_{};
};

/// The suffix for arithmetic on the register that holds a type: ".s32" for an i8.
[[nodiscard]] std::string_view arithmetic(Type type);
/// The suffix for moving that register: ".b32".
[[nodiscard]] std::string_view bits(Type type);
/// The suffix for the type in memory: ".s8".
[[nodiscard]] std::string stored(Type type);

}  // namespace gyre::ptx
