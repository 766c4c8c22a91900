#include "ir/immediates.hpp"

#include "support/text.hpp"

namespace gyre::ir {
namespace {

using Words = std::vector<std::string>;

template <std::size_t count>
std::string word_for(auto value, const std::array<std::string_view, count>& words) {
  return std::string(words[static_cast<std::size_t>(value)]);
}

std::string table(unsigned bits) { return concat("a table of ", 1U << bits, " bytes"); }

Words of_access(const Inst& inst) {
  const Access access = inst.access();
  return {inst.op == Op::Update ? word_for(access.atomic, atomic_names) : "",
          access.order != Order::Relaxed ? word_for(access.order, order_names) : "",
          word_for<5>(access.sharing, {"", "unchanging", "one address", "few addresses", "with the host"})};
}

Words all_words(const Inst& inst) {
  const Op op = inst.op;
  if (is_access(op)) return of_access(inst);
  if (op == Op::Shared || op == Op::Private)
    return {concat(inst.storage().bytes), inst.storage().uninit != 0 ? "uninit" : ""};
  if (op == Op::Span) {
    const Footprint does = inst.footprint();
    return {concat(does.element_bytes, " bytes each"), does.is_read ? "read" : "", does.is_written ? "written" : "",
            does.at_own_index ? "at own index" : "",
            does.reach == Footprint::any_offsets     ? ""
            : does.reach == Footprint::short_offsets ? "short"
                                                     : table(does.reach)};
  }
  if (op == Op::Pointer)
    return {word_for<3>(inst.immediate & 0xFF, {"", "in place", "writes"}),
            inst.table_bits() != 0 ? table(inst.table_bits()) : ""};
  if (op == Op::Register)
    return {word_for<7>(inst.immediate, {"thread", "threads", "block", "blocks", "item", "cycles", "nanoseconds"})};
  if (is_loop(op)) {
    return {word_for<11>(inst.loop().kind, {"", "", "", "within a warp", "persistent", "graph", "rolled", "strides",
                                            "rounds", "waits", "pauses"})};
  }
  return {inst.immediate != 0 ? concat('#', static_cast<std::int64_t>(inst.immediate)) : ""};
}

}  // namespace

Words describe_immediate(const Inst& inst) {
  Words words = all_words(inst);
  std::erase(words, "");
  return words;
}

}  // namespace gyre::ir
