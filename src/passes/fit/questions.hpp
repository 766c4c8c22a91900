#pragma once

#include <map>

#include "passes/fit/intervals.hpp"
#include "passes/lower/entry.hpp"

// What is worth knowing of an entry's code, and can be told from a run's arguments before it starts.
namespace gyre::passes {

/// What may be true of an instruction, whenever a run reaches it.
enum class Fact : std::uint8_t {
  Equals,       ///< A comparison, a stride or the end of a short loop is the question's number.
  MultipleOf,   ///< A parameter is a multiple of that number.
  Small,        ///< The operands of a pure op or a For fit an i32, with room to spare.
  Natural,      ///< They are not negative either. Of a Map: the number of its iterations is so.
  ShortSpan,    ///< The offsets within a Span are so, in units of its accesses' alignment.
  FitsIn,       ///< A Span that only collects atomics has at most that many bytes.
  ManyRounds,   ///< A For may take that many, or a Map does.
  FewRounds,    ///< A For takes at most that many.
  LongRange,    ///< A spread's range is as long in every iteration, and at least that long.
  WideAndHigh,  ///< A Map's last two extents are at least that.
};

/// Below 2^31 by enough that a constant offset or a lane's number can be added.
inline constexpr std::int64_t most_small = (std::int64_t{1} << 31) - (std::int64_t{1} << 22);
/// The numbers that are asked about.
inline constexpr std::int64_t rounds_to_unroll = 8, range_for_warp = 32, range_for_block = 1024, side_for_rows = 32;
inline constexpr std::int64_t iterations_for_blocks = 64, iterations_for_tables = 1 << 12,
                              iterations_for_grid = 1 << 20;
inline constexpr std::int64_t iterations_for_rows = 1 << 18, rounds_to_write_out = 16;
inline constexpr std::int64_t few_rounds_of_loop = 64, few_rounds_of_spread = 1 << 14;
inline constexpr std::array<std::int64_t, 4> table_sizes{256, 1 << 10, 4 << 10, 16 << 10};

struct Question {
  std::uint32_t at;
  Fact fact;
  std::int64_t number;
  IntervalProgram::Node node;
  Interval wanted;  ///< The answer is yes if the node's interval lies within this.
};

/// One for each question.
using Answers = std::vector<bool>;

/// The work that a run is known to have. What only its data can tell counts as one round.
struct Effort {
  double operations = 0;
  double longest_path = 0;  ///< Of operations that must follow one another.
  double widest = 0;        ///< The iterations or lanes of its largest launch; infinite if that is unknown.
  bool is_open = false;     ///< Whether the data may make it more, by any amount.
};

/// An entry's questions. Thread-safe.
class Questions {
 public:
  explicit Questions(const LoweredEntry& lowered);

  /// About how many operations the kernels of a run with these arguments take.
  [[nodiscard]] double work(std::span<const std::uint64_t> words) const;
  /// A kernel's loop whose range varies counts with its longest or, if `is_hopeful`, as if only the data could tell.
  [[nodiscard]] Effort effort(std::span<const std::uint64_t> words, bool is_hopeful) const;
  [[nodiscard]] Answers answer(std::span<const std::uint64_t> words) const;

  /// What they are about: the entry's body, simplified.
  [[nodiscard]] const ir::Function& code() const { return code_; }
  [[nodiscard]] std::span<const Question> all() const { return questions_; }

 private:
  friend class Asker;

  /// A loop or a domain.
  struct Repetition {
    std::size_t within;  ///< The one around it. The first stands for the whole entry.
    IntervalProgram::Node rounds;
    bool is_open = false, is_parallel = false, has_varying_range = false;
    std::uint32_t operations = 0;          ///< Its own.
    std::uint32_t fitting_operations = 0;  ///< Those of them that are in a kernel which may be fitted.
  };

  ir::Function code_;
  IntervalProgram program_;
  std::vector<Question> questions_;
  std::vector<Repetition> repetitions_;
  std::vector<IntervalProgram::Node> for_work_, for_answers_;
};

/// The answers to an entry's questions, by instruction.
class Facts {
 public:
  Facts(const Questions& questions, const Answers& answers);

  [[nodiscard]] bool hold(std::uint32_t at, Fact fact, std::int64_t number = 0) const;
  /// The least number for which a fact holds.
  [[nodiscard]] std::optional<std::int64_t> least(std::uint32_t at, Fact fact) const;
  /// How many of a parameter's lowest bits are known to be zeros.
  [[nodiscard]] unsigned low_zeros(std::uint32_t parameter) const;

 private:
  std::map<std::pair<std::uint32_t, Fact>, std::vector<std::int64_t>> numbers_;  ///< Each is sorted.
};

/// The parameter that an integer is, perhaps as another type.
[[nodiscard]] std::optional<std::uint32_t> parameter_behind(const ir::Function& flat, ir::Value value);

/// For each Span of a flat function, and each Shared, Private and Table: the least alignment of its accesses.
[[nodiscard]] std::map<std::uint32_t, std::uint32_t> find_units(const ir::Function& flat);

}  // namespace gyre::passes
