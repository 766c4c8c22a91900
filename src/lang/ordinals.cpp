// Any value as one long unsigned number that compares as the value does, and back. Generic code cannot walk a struct's
// fields, so this is what lets `std` sort, search and hash values of every type.
#include "ir/vectors.hpp"
#include "lang/body.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::lang {
namespace {

using ir::Builder;
using ir::Op;
using ir::Value;

std::size_t member_count(Type type) { return type.kind() == Type::Struct ? type.fields().size() : type.count(); }

std::size_t bytes_without_padding(Type type) {
  std::size_t bytes = 0;
  for_each_scalar(type, 0, [&](Type scalar, std::size_t) { bytes += scalar.size(); });
  return bytes;
}

Type words_for(Type type) { return Type::array(Type::U32, ceil_div(bytes_without_padding(type), 4)); }

std::uint64_t top_bit(Type type) { return std::uint64_t{1} << (8 * type.size() - 1); }

/// As in NumPy, -0 equals 0, and every NaN is the same and comes last.
Value to_unsigned(Builder& out, Value scalar) {
  const Type type = out.type(scalar);
  const Type same_size = unsigned_type(type.size());
  const std::uint64_t top = top_bit(type);
  if (type.is_signed()) return out.apply(Op::Xor, out.convert(scalar, same_size), top);
  if (!type.is_float()) return out.convert(scalar, same_size);
  const Value bits = out.bitcast(scalar, same_size);
  const Value ordered =
      out.select(out.apply(Op::Le, bits, top), out.apply(Op::Or, bits, top), out.apply(Op::Not, {bits}));
  return out.select(out.apply(Op::Ne, {scalar, scalar}), out.constant(same_size, all_ones(same_size)), ordered);
}

Value from_unsigned(Builder& out, Value number, Type type) {
  const std::uint64_t top = top_bit(type);
  if (type == Type::Bool) return out.apply(Op::Ne, number, 0);
  if (type.is_signed()) return out.convert(out.apply(Op::Xor, number, top), type);
  if (!type.is_float()) return number;
  return out.bitcast(
      out.select(out.apply(Op::Ge, number, top), out.apply(Op::Xor, number, top), out.apply(Op::Not, {number})), type);
}

/// The bits of `value` that fall within a number of type `to`, once it is moved up by `bytes`, or down if negative.
Value moved(Builder& out, Value value, std::int64_t bytes, Type to) {
  if (bytes < 0) return out.convert(out.apply(Op::Shr, value, static_cast<std::uint64_t>(-8 * bytes)), to);
  value = out.convert(value, to);
  return bytes == 0 ? value : out.apply(Op::Shl, value, static_cast<std::uint64_t>(8 * bytes));
}

/// Walks a value's scalars from the first, which takes the number's highest bytes.
class Packing {
 public:
  Packing(Builder& out, Type type)
      : words(words_for(type).count()), out_(out), below_(static_cast<std::int64_t>(bytes_without_padding(type))) {}

  void put(Value value) {
    const Type type = out_.type(value);
    if (!type.is_scalar()) {
      for (std::size_t i = 0; i < member_count(type); ++i) put(out_.member(value, i));
      return;
    }
    const Value number = to_unsigned(out_, value);
    for_next_words(type, [&](Value& word, std::int64_t from_word) {
      word = with_part(word, moved(out_, number, from_word, Type::U32));
    });
  }

  Value take(Type type) {
    if (!type.is_scalar()) {
      std::vector<Value> members(member_count(type));
      for (std::size_t i = 0; i < members.size(); ++i)
        members[i] = take(type.kind() == Type::Struct ? type.fields()[i].type : type.element());
      return out_.make(type, members);
    }
    Value number;
    for_next_words(type, [&](Value word, std::int64_t from_word) {
      number = with_part(number, moved(out_, word, -from_word, unsigned_type(type.size())));
    });
    return from_unsigned(out_, number, type);
  }

  std::vector<Value> words;  ///< The lowest first.

 private:
  /// Visits each word that holds some of the next scalar, with how many bytes above that word the scalar starts.
  void for_next_words(Type scalar, const auto& visit) {
    const std::int64_t end = std::exchange(below_, below_ - static_cast<std::int64_t>(scalar.size()));
    for (std::int64_t word = below_ / 4; 4 * word < end; ++word)
      visit(words[static_cast<std::size_t>(word)], below_ - 4 * word);
  }

  Value with_part(Value so_far, Value part) { return so_far ? out_.apply(Op::Or, {so_far, part}) : part; }

  Builder& out_;
  std::int64_t below_;  ///< The bytes of the scalars that are still to come.
};

}  // namespace

Value Body::ordinal_words(const Expr& call) {
  require_argument_count(call, 1, 1);
  const Value value = lower(*call.items[0]);
  const Type type = ir_.type(value);
  if (!type.is_data()) fail(call.items[0]->where, concat("a ", type, " has no order"), "pass a value");
  ir_.here = call.where;
  ir_.require_short(type);
  Packing packing(ir_, type);
  packing.put(value);
  return ir_.make(words_for(type), packing.words);
}

Value Body::from_ordinal_words(const Expr& call) {
  require_argument_count(call, 1, 1);
  const Type type = sole_generic(call);
  ir_.here = call.where;
  ir_.require_short(type);
  const Value words = lower_as(*call.items[0], words_for(type));
  ir_.here = call.where;
  Packing packing(ir_, type);
  for (std::size_t i = 0; i < packing.words.size(); ++i) packing.words[i] = ir_.member(words, i);
  return packing.take(type);
}

}  // namespace gyre::lang
