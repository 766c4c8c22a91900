#include <algorithm>
#include <tuple>

#include "ir/builder.hpp"
#include "passes/common/launches.hpp"
#include "passes/fit/fit.hpp"

namespace gyre::passes {
namespace {

using namespace ir;

/// Reads move up to their first neighbour, and writes down to the next access of their memory. Two Spans of a launch
/// share memory only if a map works in place, and then each iteration reads its element before it writes it.
class Gatherer : Rewriter {
 public:
  explicit Gatherer(const Function& flat) : Rewriter(flat), regions_(flat), is_done_(flat.size()) {}

  Function run() {
    std::uint32_t kernel_end = 0;
    for (std::uint32_t at = 0; at < source.size(); ++at) {
      const Op op = source.ops[at];
      if (is_domain(op)) kernel_end = regions_.end(at);
      if (at > kernel_end || ends_straight_code(op)) {
        write_waiting();
        forget_reads(at);
        copy(at);
      } else if (op == Op::Read) {
        read(at);
      } else if (op == Op::Write) {
        write(at);
      } else {
        copy(at);
      }
    }
    return finish();
  }

 private:
  static constexpr std::uint32_t widest = 16, farthest_neighbour = 512;
  static constexpr std::size_t most_waiting = 16, most_known = 64;

  /// The root, the offset and the guard, and then the displacement.
  using Address = std::tuple<Value, Value, Value, std::uint32_t>;

  static bool ends_straight_code(Op op) {
    return info(op).effect >= Effect::Writes && op != Op::Write && op != Op::Set && op != Op::Check;
  }
  [[nodiscard]] Address address_of(std::uint32_t at) const {
    const std::span<const Value> in = source.operands(at);
    return {in[0], in[1], in[2], source.code[at].access().displacement};
  }
  [[nodiscard]] Value root_of(std::uint32_t at) const { return source.operands(at)[0]; }
  [[nodiscard]] bool share_address(std::uint32_t a, std::uint32_t b) const {
    return std::ranges::equal(source.operands(a).first(3), source.operands(b).first(3));
  }

  /// What is read from memory that never changes is good until the region that read it ends.
  void forget_reads(std::uint32_t at) {
    const bool ends_region = source.ops[at] == Op::Else || source.ops[at] == Op::End;
    if (read_.size() > most_known) read_.clear();  // Each takes a register.
    std::erase_if(read_, [&](const auto& known) {
      const std::uint32_t region = regions_.parent(known.second.at);
      const bool is_left = ends_region && (regions_.end(region) == at || regions_.middle(region) == at);
      return is_left || !is_only_read(source, root_of(known.second.at));
    });
  }

  void read_once(std::uint32_t at) {
    const auto [known, is_new] = read_.try_emplace({address_of(at), source.code[at].type.kind()});
    if (is_new) known->second = {copy(at), at};
    replace(at, known->second.value);
    is_done_[at] = true;
  }

  void read(std::uint32_t first) {
    if (is_done_[first]) return;
    if (read_.contains({address_of(first), source.code[first].type.kind()})) return read_once(first);
    if (std::ranges::any_of(waiting_, [&](std::uint32_t at) { return root_of(at) == root_of(first); })) write_waiting();
    const Access access = source.code[first].access();
    std::vector<std::uint32_t> group{first};
    const std::uint32_t stop = access.alignment > accessed_type(source, first).size()
                                   ? std::min(source.size(), first + farthest_neighbour)
                                   : first;
    const auto stops_read = [&](Op op) {
      return ends_straight_code(op) && !(op == Op::Update && is_only_read(source, root_of(first)));
    };
    for (std::uint32_t at = first + 1; at < stop && !stops_read(source.ops[at]); ++at) {
      if (source.ops[at] == Op::Write && root_of(at) == root_of(first)) break;
      if (source.ops[at] == Op::Read && !is_done_[at] && share_address(first, at) &&
          source.code[at].access().displacement / widest == access.displacement / widest)
        group.push_back(at);
    }
    std::ranges::sort(group, {},
                      [&](std::uint32_t at) { return std::pair(source.code[at].access().displacement, at); });
    for (const std::uint32_t at : group) read_once(at);
  }

  void write(std::uint32_t at) {
    std::erase_if(read_, [&](const auto& known) { return std::get<0>(known.first.first) == root_of(at); });
    if (waiting_.size() == most_waiting) write_waiting();
    waiting_.push_back(at);
    const Type type = accessed_type(source, at);
    if (source.equals(source.operands(at)[2], 1)) read_[{address_of(at), type.kind()}] = {operand(at, 3), at};
  }

  void write_waiting() {
    // Those of different memory may change places, which brings each one's together.
    std::ranges::sort(waiting_, {}, [&](std::uint32_t at) { return std::pair(root_of(at), at); });
    for (const std::uint32_t at : std::exchange(waiting_, {})) copy(at);
  }

  /// What a place is known to hold, and the access that showed it.
  struct Content {
    Value value;
    std::uint32_t at;
  };

  const Regions regions_;
  std::vector<bool> is_done_;
  std::map<std::pair<Address, Type::Kind>, Content> read_;
  std::vector<std::uint32_t> waiting_;
};

}  // namespace

Function gather_neighbours(const Function& flat) { return Gatherer(flat).run(); }

}  // namespace gyre::passes
