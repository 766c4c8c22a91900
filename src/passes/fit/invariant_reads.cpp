// What every round of a loop reads from the same place is read once, before the loop. The driver's compiler often
// reads it again to save a register, which costs far more when each lane has a place of its own.
#include <algorithm>
#include <set>

#include "ir/builder.hpp"
#include "passes/common/launches.hpp"
#include "passes/fit/fit.hpp"

namespace gyre::passes {
namespace {

using namespace ir;

class ReadHoister : Rewriter {
 public:
  explicit ReadHoister(const Function& flat) : Rewriter(flat), regions_(flat) {}

  Function run() {
    for (std::uint32_t at = 0; at < source.size(); ++at) {
      if (is_worth_trying(at)) {
        loop(at);
        at = regions_.end(at);
      } else {
        copy(at);
      }
    }
    return finish();
  }

 private:
  /// The root, the offset and the guard, and then the displacement and the type.
  using Place = std::tuple<Value, Value, Value, std::uint32_t, Type::Kind>;

  /// Whether it is an innermost counted loop that each lane runs for itself, and is not known to be short.
  [[nodiscard]] bool is_worth_trying(std::uint32_t at) const {
    if (source.ops[at] != Op::For || source.code[at].is_spread() || source.code[at].loop().kind == LoopHint::Rolled)
      return false;
    return std::ranges::none_of(std::span(source.ops).subspan(at + 1, regions_.end(at) - at),
                                [](Op op) { return is_loop(op) || needs_whole_group(op) || needs_whole_warp(op); });
  }
  [[nodiscard]] Place place_of(std::uint32_t read) const {
    const std::span<const Value> in = source.operands(read);
    return {in[0], in[1], in[2], source.code[read].access().displacement, source.code[read].type.kind()};
  }

  /// The reads that every round surely comes to and that give the same in each, and what their places are made from.
  /// `firsts` gets the first read of each place.
  std::set<std::uint32_t> invariants_of(std::uint32_t loop, std::map<Place, std::uint32_t>& firsts) const {
    constexpr std::size_t most_bytes = 192;  // They stay in registers.
    std::set<std::uint32_t> same;
    std::size_t bytes = 0;
    const auto is_same = [&](Value value) { return value.is_constant() || value.id < loop || same.contains(value.id); };
    for (std::uint32_t at = loop + 1; at < regions_.end(loop) && !is_jump(source.ops[at]); ++at) {
      if (regions_.parent(at) != loop || !std::ranges::all_of(source.operands(at), is_same)) continue;
      if (is_pure(source.ops[at])) same.insert(at);
      if (source.ops[at] != Op::Read || !is_only_read(source, source.operands(at)[0])) continue;
      if (!firsts.contains(place_of(at)) && (bytes += source.code[at].type.size()) > most_bytes) continue;
      firsts.try_emplace(place_of(at), at);
      same.insert(at);
    }
    return same;
  }

  void loop(std::uint32_t head) {
    std::map<Place, std::uint32_t> firsts;
    const std::set<std::uint32_t> same = invariants_of(head, firsts);
    if (firsts.empty()) return copy(head, regions_.end(head) + 1);
    // A place is known to be in range only if the loop has a round.
    when(apply(Op::Lt, {operand(head, 0), operand(head, 1)}), [&] {
      for (const std::uint32_t at : same) {
        const std::uint32_t first = source.ops[at] == Op::Read ? firsts.at(place_of(at)) : at;
        replace(at, first == at ? copy(at) : mapped({first}));
      }
      for (std::uint32_t at = head; at <= regions_.end(head); ++at) {
        if (!same.contains(at)) copy(at);
      }
    });
  }

  const Regions regions_;
};

}  // namespace

Function hoist_invariant_reads(const Function& flat) { return ReadHoister(flat).run(); }

}  // namespace gyre::passes
