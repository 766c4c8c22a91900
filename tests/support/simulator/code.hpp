#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "ir/evaluate.hpp"
#include "passes/gpu/lower.hpp"

// A simulated GPU. It interprets the thread code that the PTX emitter is given. docs/testing.md says what it checks.
namespace gyre::test::simulator {

/// A kernel has done something that a GPU does not allow, or for which it promises nothing.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A value for each of a warp's 32 lanes, side by side, as the evaluators take them.
struct Register {
  std::uint32_t offset = 0;
  std::uint8_t bytes = 0;    ///< Of one lane's value.
  bool is_constant = false;  ///< Whether it is among the launch's constants, and not the warp's own registers.
};

enum class Action : std::uint8_t {
  Compute,
  Copy,
  Special,
  JumpUnless,
  Jump,
  Dispatch,
  Read,
  Write,
  Update,
  Barrier,
  WarpBarrier,
  Ballot,
  Match,
  Shuffle,
  Peers,
  SetCondition,
  Exit,
};

enum class Space : std::uint8_t { Global, Shared, Private };

struct Instruction {
  Action action = Action::Exit;
  std::uint8_t inputs = 0;
  bool gives_bool = false;
  std::uint32_t target = 0;          ///< Of a jump.
  ir::Evaluator evaluate = nullptr;  ///< Of Compute, and of an Update that combines.
  Register out;                      ///< A vector's words are in this register and those after it.
  std::array<Register, 7> in{};      ///< The op's operands. A Write of four words has the most.
  ir::Special special{};

  // Of an access to memory.
  ir::Access access;
  Space space = Space::Global;
  std::uint8_t words = 1;
  std::uint32_t array_begin = 0, array_end = 0;  ///< Where its shared or private array lies.

  std::uint32_t position = 0;  ///< In the thread code.
};

/// Thread code in the form that is quick to run: regions have become jumps, and values have become registers.
struct Code {
  explicit Code(std::shared_ptr<const passes::gpu::ThreadCode> lowered);

  /// The op and its line of source, for a message.
  [[nodiscard]] std::string describe(const Instruction& instruction) const;

  std::shared_ptr<const passes::gpu::ThreadCode> source;
  std::vector<Instruction> instructions;
  std::vector<std::byte> constants;
  std::vector<Register> parameters;  ///< Constants that each launch fills in.
  std::uint32_t register_bytes = 0, shared_bytes = 0, private_bytes = 0;
  bool reads_unchanging = false;
};

/// Gives every lane of the register at `lanes` the same value.
void broadcast(std::byte* lanes, std::size_t bytes, std::uint64_t bits);

}  // namespace gyre::test::simulator
