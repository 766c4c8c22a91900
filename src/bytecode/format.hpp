#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "ir/ops.hpp"

// What the encoder and the interpreter kernel agree on.
//
// Each thread has a few *registers* in shared memory. One holds any scalar, in its low bits with zeros above. What does
// not fit them lies in the block's *room*, which is device memory from the pool.
namespace gyre::bytecode {

using Register = std::uint8_t;
inline constexpr Register zero_register = 0;
inline constexpr std::uint32_t register_bytes = 8;

/// Every instruction writes `out`. Its handler's last operand is register `b` plus the immediate, the one before that
/// is `a`, and the one before that is `c`. An access is to the address `a + b + immediate`, if `c` is true or is the
/// zero register, and its value is `d`. A compare-and-swap leaves `a` out of the address, and stores it.
struct Instruction {
  /// Lanes that a branch has parted can meet again here.
  static constexpr std::uint8_t begins_block = 1;
  /// All of the warp's lanes must run this together.
  static constexpr std::uint8_t needs_warp = 2;

  std::uint16_t handler = 0;
  std::uint8_t flags = 0;
  Register out = 0, a = 0, b = 0, c = 0, d = 0;
  std::uint64_t immediate = 0;
};
static_assert(sizeof(Instruction) == 16, "one load fetches it");

/// What an instruction does.
struct Handler {
  enum Kind : std::uint8_t {
    Compute,       ///< `op`, on registers.
    GlobalAccess,  ///< `op`, on device memory. `last` is the type in memory, and `detail` any AtomicOp.
    SharedAccess,
    Argument,  ///< Gives the kernel's argument that is so many bytes into its list.
    /// These three name a place in the room by an immediate from room_place(). They give its address, read it, and
    /// write `a` to it.
    RoomAddress,
    Reload,
    Spill,
    JumpIf,  ///< To so many bytes into the code, if `a` is true.
    JumpUnless,
    Exit,
  };

  Kind kind = Compute;
  ir::Op op{};
  Type::Kind result = Type::Void, last = Type::Void;  ///< `last` is the type of the last operand.
  std::uint8_t detail = 0;                            ///< The op's immediate.

  friend auto operator<=>(const Handler&, const Handler&) = default;
};

/// Whether a pure op gives just the bits of its one operand, and so needs no instruction.
[[nodiscard]] bool keeps_bits(ir::Op op, Type result, Type operand);

/// All that there are, by number.
[[nodiscard]] std::span<const Handler> handlers();
/// Throws Error (Internal) if there is none such.
[[nodiscard]] std::uint16_t number_of(const Handler& handler);

/// The place that is `offset + thread * stride` bytes into the block's room.
constexpr std::uint64_t room_place(std::uint32_t offset, std::uint32_t stride) {
  return std::uint64_t{stride} << 32 | offset;
}

/// The interpreter's own parameters.
struct Parameters {
  std::uint64_t code;
  std::uint64_t arguments, argument_stride;       ///< The kernel's list, and the distance to the next item's.
  std::uint64_t room, room_stride;                ///< The first block's, and the distance to the next block's.
  std::uint64_t first_register, register_stride;  ///< The same for threads, in shared memory.

  [[nodiscard]] std::vector<std::uint64_t> words() const {
    return {code, arguments, argument_stride, room, room_stride, first_register, register_stride};
  }
};

}  // namespace gyre::bytecode
