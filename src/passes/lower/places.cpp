#include "passes/lower/places.hpp"

#include "support/checked.hpp"
#include "support/limits.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre::passes {
namespace {

using namespace ir;

std::uint64_t access_to(const Place& place, std::size_t offset) {
  return pack(Access{place.displacement + static_cast<std::uint32_t>(offset), place.alignment});
}

}  // namespace

Place Places::values(Type type, const std::vector<Value>& scalars) {
  pool_.insert(pool_.end(), scalars.begin(), scalars.end());
  return {.type = type, .first = pool_.size() - scalars.size()};
}

std::vector<Value> Places::parts(const Place& place) const {
  const std::span<const Value> all = std::span(pool_).subspan(place.first, place.type.scalar_count());
  return {all.begin(), all.end()};
}

Place Places::cells(Op op, Type type, const std::vector<Value>& initial, std::string_view name) {
  std::vector<Value> made;
  made.reserve(initial.size());
  for (const Value value : initial) made.push_back(named(emit(op, Builder::type(value), {value}), name));
  Place place = values(type, made);
  place.kind = Place::Cells;
  return place;
}

Place Places::memory(Type type, Value root) {
  return {.kind = Place::Memory,
          .type = type,
          .root = root,
          .offset = u64(0),
          .guard = boolean(true),
          .alignment = widest_access};
}

Value Places::allocate(Value length, std::size_t element_bytes, std::string_view name) {
  lowered.arrays.push_back({std::string(name), element_bytes, here});
  return named(emit(Op::Allocate, Type::U64, {length}, lowered.arrays.size() - 1), name);
}

Place Places::fresh_memory(Type type, bool is_zeroed, std::string_view name) {
  if (!domain) {
    const Value address = allocate(u64(1), type.size(), name);
    if (is_zeroed) emit(Op::FillMemory, {}, {address, u64(type.size()), constant(Type::U8, 0)});
    return memory(type, address);
  }
  const auto bytes = static_cast<std::uint32_t>(round_up(type.size(), widest_access));
  if ((private_bytes += bytes) > limits::private_bytes) {
    fail(here, concat("a lane's own arrays take ", private_bytes, " bytes, and the limit is ", limits::private_bytes),
         "use shared memory or a buffer, and pass large arrays to functions as `[T]`, which does not copy",
         ErrorKind::Limit);
  }
  return memory(
      type,
      named(emit(Op::Private, Type::U64, {}, pack(Storage{bytes, static_cast<std::uint16_t>(!is_zeroed)})), name));
}

Place Places::addressable(const Place& place) {
  if (place.kind != Place::Constant) return place;
  const auto [entry, added] = table_offsets_.try_emplace(place.root.id, lowered.tables.size());
  if (added) {
    lowered.tables += source.texts[source.constant(place.root).bits];
    lowered.tables.resize(round_up(lowered.tables.size(), widest_access));
  }
  const Value address = add(tables, u64(entry->second));
  Place table = memory(place.type, domain ? emit(Op::Table, Type::U64, {address}) : address);
  table.displacement = place.displacement;
  return table;
}

Place Places::member(Place place, std::uint64_t which) {
  const Type whole = place.type;
  if (whole.kind() == Type::Struct) {
    for (const Field& field : whole.fields().first(which)) place.first += field.type.scalar_count();
    place.type = whole.fields()[which].type;
    place.displacement += static_cast<std::uint32_t>(whole.fields()[which].offset);
  } else {
    place.type = whole.element();
    place.first += which * place.type.scalar_count();
    place.displacement += static_cast<std::uint32_t>(which * place.type.size());
  }
  return place;
}

Place Places::advance(Place place, Value index, Type element) {
  place.type = element;
  place.offset = add(place.offset, scale(index, element.size()));
  place.alignment = static_cast<std::uint8_t>(alignment_of(element.size(), place.alignment));
  return place;
}

std::vector<Value> Places::read_scalars(const Place& place) {
  std::vector<Value> scalars;
  for_each_scalar(place.type, 0, [&](Type type, std::size_t offset) {
    if (place.kind == Place::Memory) {
      scalars.push_back(
          emit(Op::Read, stored_type(type), {place.root, place.offset, place.guard}, access_to(place, offset)));
    } else if (place.kind == Place::Constant) {
      const std::string& bytes = source.texts[source.constant(place.root).bits];
      scalars.push_back(constant(type, load_bits(type, &bytes[place.displacement + offset])));
    } else {
      const Value held = pool_[place.first + scalars.size()];
      scalars.push_back(place.kind == Place::Cells ? get(held) : held);
    }
  });
  // Converting afterwards keeps the reads together, where they can merge.
  auto scalar = scalars.begin();
  for_each_scalar(place.type, 0, [&](Type type, std::size_t) {
    *scalar = convert(*scalar, type);
    ++scalar;
  });
  return scalars;
}

void Places::write_scalars(const Place& place, std::vector<Value> scalars) {
  if (place.kind == Place::Cells) {
    for (std::size_t i = 0; i < scalars.size(); ++i) set(pool_[place.first + i], scalars[i]);
    return;
  }
  for (Value& scalar : scalars) scalar = convert(scalar, stored_type(type(scalar)));
  auto scalar = scalars.begin();
  for_each_scalar(place.type, 0, [&](Type, std::size_t offset) {
    emit(Op::Write, {}, {place.root, place.offset, place.guard, *scalar++}, access_to(place, offset));
  });
}

void Places::copy_place(const Place& to, const Place& from) {
  const Type type = to.type;
  if (type.scalar_count() <= most_registers || to.kind != Place::Memory || from.kind < Place::Constant) {
    write_scalars(to, read_scalars(from));
  } else if (type.kind() == Type::Struct) {
    for (std::size_t i = 0; i < type.fields().size(); ++i) copy_place(member(to, i), member(from, i));
  } else {
    const Place origin = addressable(from);
    count(u64(0), u64(type.count()), u64(1),
          [&](Value i) { copy_place(advance(to, i, type.element()), advance(origin, i, type.element())); });
  }
}

}  // namespace gyre::passes
