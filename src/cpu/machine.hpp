#pragma once

#include <array>
#include <functional>

#include "cpu/races.hpp"
#include "cpu/routine.hpp"
#include "support/limits.hpp"

namespace gyre::cpu {

/// Interprets a routine for many lanes at once, in lockstep. Pure ops run on every lane between the first and the
/// last active one, in loops that the C++ compiler vectorises; all that has an effect obeys the mask.
class Machine {
 public:
  /// Does what only a pipeline can, for the pipeline's own machine.
  using PipelineOp = std::function<void(const Instruction&)>;

  /// `frame` is the run's, and tells where its status, mailbox and log are.
  Machine(const Routine& routine, std::size_t most_lanes, std::span<const std::uint64_t> frame);

  /// Gives the first `lanes` lanes their constants and the pipeline's values.
  void import(const Machine* pipeline, std::size_t lanes);
  /// Runs `lanes` iterations of a map from number `first` on, or the group `first`. False once the run has stopped.
  bool run(std::size_t lanes, std::uint64_t first, std::span<const std::uint64_t> extents,
           const PipelineOp& pipeline_op = {});

  [[nodiscard]] std::uint64_t get(Register from, std::size_t lane = 0) const;
  void put(Register to, std::size_t lane, std::uint64_t bits);
  [[nodiscard]] bool has_stopped() const;

  /// If set, called whenever a `while` or a `for` of the program goes round.
  std::function<void()> on_round;
  /// If set, told of each access and of all that orders them.
  RaceChecker* races = nullptr;

 private:
  static constexpr std::size_t word_bits = 64;
  using Mask = std::array<std::uint64_t, limits::lanes / word_bits>;
  /// The lanes that wait at a region's End, and at its Else or for its next round.
  struct Waiting {
    Mask at_end, midway;
  };

  template <class T>
  T* lanes_of(Register which) {
    return reinterpret_cast<T*>(memory_.data() + which.index * stride_);
  }
  template <class Visit>
  void for_each_active(const Visit& visit);
  void list_active();
  void evaluate(const Instruction& instruction);
  void broadcast(Register to, std::uint64_t bits, std::size_t begin, std::size_t end);
  Mask true_lanes(Register condition);
  /// Updates the span of active lanes; false if there are none.
  bool refresh();

  std::uint32_t control(const Instruction& instruction, std::uint32_t at);
  bool effect(const Instruction& instruction);
  void observe(const Instruction& instruction);
  void observe_access(const Instruction& instruction, std::size_t lane);
  template <class T>
  void move(const Instruction& instruction);
  template <class T>
  void update(const Instruction& instruction);
  void index(const Instruction& instruction);
  void storage(const Instruction& instruction);
  void exchange(const Instruction& instruction);
  void check(const Instruction& instruction);
  void log(const Instruction& instruction);

  const Routine& routine_;
  std::span<const std::uint64_t> frame_, extents_;
  std::size_t stride_;
  std::vector<std::byte> memory_, shared_, private_;
  std::vector<Waiting> waiting_;
  Mask active_{};
  /// The active lanes, once they have been wanted one by one. Until then `listed_` is 0.
  std::array<std::uint16_t, limits::lanes> list_{};
  std::size_t listed_ = 0;
  std::size_t words_ = 0, begin_ = 0, end_ = 0;
  std::uint64_t first_ = 0;
  bool is_dense_ = true;
  bool is_sparse_ = false;  ///< So few lanes are active that pure ops take them one by one.
};

}  // namespace gyre::cpu
