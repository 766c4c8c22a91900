#include <algorithm>

#include "ir/builder.hpp"
#include "passes/gpu/lower.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"

namespace gyre::passes::gpu {
namespace {

using namespace ir;

constexpr std::uint32_t widest = 16;

/// One scalar of a run of accesses, or one word that memory moves.
struct Part {
  std::uint32_t begin, size;
  Value value{};
  [[nodiscard]] std::uint32_t end() const { return begin + size; }
};

class Merger : Rewriter {
 public:
  Merger(const Function& code, bool joins) : Rewriter(code), joins_(joins) {}

  Function run() {
    for (std::uint32_t at = 0; at < source.size();) {
      const Op op = source.code[at].op;
      here = source.code[at].where;
      if (op != Op::Read && op != Op::Write) {
        copy(at++);
        continue;
      }
      first_ = at;
      scalars_.clear();
      do {
        const Value value = op == Op::Write ? operand(at, 3) : Value();
        scalars_.push_back({source.code[at].access().displacement,
                            static_cast<std::uint32_t>(accessed_type(source, at).size()), value});
      } while (continues_run(++at) && joins_);
      merge();
    }
    return finish();
  }

 private:
  [[nodiscard]] bool reads() const { return source.code[first_].op == Op::Read; }
  /// Bytes between two reads belong to the same object, so they may be read too. They must not be written.
  [[nodiscard]] bool continues_run(std::uint32_t at) const {
    if (at == source.size() || source.code[at].op != source.code[first_].op) return false;
    const std::uint32_t gap = source.code[at].access().displacement - scalars_.back().end();
    return gap <= (reads() ? widest : 0) &&
           source.code[at].access().alignment == source.code[first_].access().alignment &&
           std::ranges::equal(source.operands(at).first(3), source.operands(first_).first(3));
  }

  /// The accesses that cover the scalars when the address is a multiple of `alignment`.
  [[nodiscard]] std::vector<Part> cover(std::uint32_t alignment) const {
    std::vector<Part> accesses;
    std::uint32_t at = 0;
    for (const Part& scalar : scalars_) {
      for (at = std::max(at, scalar.begin); at < scalar.end(); at = accesses.back().end()) {
        accesses.push_back({at, std::min(static_cast<std::uint32_t>(alignment_of(at, alignment)),
                                         std::bit_floor(scalars_.back().end() - at))});
      }
    }
    return accesses;
  }

  /// The bytes of `wanted`, as an unsigned number, from the sorted parts that hold them.
  Value gather(const std::vector<Part>& parts, Part wanted) {
    const Type result = unsigned_type(wanted.size);
    const Type working = unsigned_type(std::max(wanted.size, 4U));
    Value gathered = constant(working, 0);
    auto part = std::ranges::upper_bound(parts, wanted.begin, {}, &Part::end);
    for (; part != parts.end() && part->begin < wanted.end(); ++part) {
      Value moved = bitcast(part->value, unsigned_type(part->size));
      if (part->begin < wanted.begin) moved = apply(Op::Shr, moved, 8ULL * (wanted.begin - part->begin));
      moved = convert(moved, working);
      if (part->begin > wanted.begin) moved = apply(Op::Shl, moved, 8ULL * (part->begin - wanted.begin));
      gathered = function.equals(gathered, 0) ? moved : apply(Op::Or, {gathered, moved});
    }
    return convert(gathered, result);
  }

  /// Gives the words that were read.
  std::vector<Part> move(std::uint32_t alignment) {
    std::vector<Part> words;
    for (const Part& span : cover(alignment)) {
      const std::uint32_t word = std::min(span.size, largest_word_);
      const std::uint32_t count = span.size / word;
      Access access = source.code[first_].access();
      access.displacement = span.begin;
      access.alignment = static_cast<std::uint8_t>(alignment);
      std::vector<Value> in{operand(first_, 0), operand(first_, 1), operand(first_, 2)};
      if (!reads()) {
        for (std::uint32_t k = 0; k < count; ++k) in.push_back(gather(scalars_, {span.begin + k * word, word}));
        emit(Op::Write, {}, in, pack(access));
        continue;
      }
      const Type type = unsigned_type(word);
      const Value read = emit(Op::Read, count == 1 ? type : Type::array(type, count), in, pack(access));
      for (std::uint32_t k = 0; k < count; ++k)
        words.push_back({span.begin + k * word, word, count == 1 ? read : emit(Op::Word, type, {read}, k)});
    }
    return words;
  }

  /// As move(), at the widest of these alignments that the address has. The ways meet in the widest one's words, so
  /// that narrow scalars take a register each only where they are used.
  std::vector<Part> move_as_aligned(const std::vector<std::uint32_t>& rungs) {
    std::vector<Part> words;
    for (const Part& span : reads() ? cover(rungs.back()) : std::vector<Part>()) {
      const std::uint32_t word = std::min(span.size, largest_word_);
      for (std::uint32_t at = span.begin; at < span.end(); at += word)
        words.push_back({at, word, variable(constant(unsigned_type(word), 0))});
    }
    const Value address = convert(add(operand(first_, 0), operand(first_, 1)), Type::U32);
    for (std::size_t rung = rungs.size(); rung-- > 0;) {
      if (rung > 0) emit(Op::If, {}, {apply(Op::Eq, apply(Op::And, address, rungs[rung] - 1), 0)});
      const std::vector<Part> moved = move(rungs[rung]);
      for (const Part& word : words) set(word.value, gather(moved, word));
      if (rung > 0) emit(Op::Else);
    }
    for (std::size_t rung = 1; rung < rungs.size(); ++rung) end();
    for (Part& word : words) word.value = get(word.value);
    return words;
  }

  void merge() {
    // A 64-bit scalar moves as one word, so that a race cannot tear it.
    largest_word_ = std::ranges::any_of(scalars_, [](const Part& scalar) { return scalar.size == 8; }) ? 8 : 4;
    // Each alignment worth a test must at least halve the accesses.
    std::vector<std::uint32_t> rungs{source.code[first_].access().alignment};
    for (const std::uint32_t alignment : {4U, widest}) {
      const std::vector<Part> accesses = cover(alignment);
      const std::uint32_t needed = std::ranges::max(accesses, {}, &Part::size).size;
      if (needed > rungs.back() && 2 * accesses.size() <= cover(rungs.back()).size()) rungs.push_back(needed);
    }
    const std::vector<Part> words = rungs.size() == 1 ? move(rungs[0]) : move_as_aligned(rungs);
    for (std::uint32_t i = 0; reads() && i < scalars_.size(); ++i)
      replace(first_ + i, bitcast(gather(words, scalars_[i]), accessed_type(source, first_ + i)));
  }

  bool joins_;
  std::uint32_t first_ = 0, largest_word_ = 0;
  std::vector<Part> scalars_;
};

}  // namespace

bool may_hold_runs(const Function& code) {
  // All but the first of a run lie past its address.
  const auto is_displaced = [](const Inst& inst) { return inst.access().displacement != 0; };
  return code.has(Op::Read, is_displaced) || code.has(Op::Write, is_displaced);
}

Function merge_accesses(const Function& code) { return Merger(code, true).run(); }

Function align_accesses(Function code) {
  for (std::uint32_t at = 0; at < code.size(); ++at) {
    if (code.ops[at] != Op::Read && code.ops[at] != Op::Write) continue;
    const Access access = code.code[at].access();
    if (alignment_of(access.displacement, access.alignment) < accessed_type(code, at).size())
      return Merger(code, false).run();
  }
  return code;
}

}  // namespace gyre::passes::gpu
