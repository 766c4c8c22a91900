#include "gyre/type.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <mutex>

#include "gyre/error.hpp"
#include "support/checked.hpp"
#include "support/fork_safe_mutex.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

constexpr std::array<std::string_view, Type::F64 + 1> scalar_names{
    "nothing", "bool", "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "bf16", "f32", "f64"};

void require_data(Type type, std::string_view role) {
  if (type.is_data()) return;
  throw Error(ErrorKind::Type, concat(role, " cannot be of type ", type), "use a scalar, a struct or a fixed array");
}

}  // namespace

struct Type::Composite {
  alignas(kind_room) std::string name;
  Type element{};
  std::uint64_t count = 0;
  bool is_mutable = false;
  std::vector<Field> fields{};
  std::size_t rank = 0, size = 0, alignment = 1, scalar_count = 0, depth = 1;
};

Type Type::intern(Kind kind, Composite composite) {
  std::string key = composite.name;
  const auto include = [&](Type part) {
    append(key, ' ', part.word_);
    if (part.composite() != nullptr) composite.depth = std::max(composite.depth, part.composite()->depth + 1);
  };
  include(composite.element);
  for (const Field& field : composite.fields) {
    append(key, ' ', field.name);
    include(field.type);
  }
  if (composite.size > limits::value_bytes) {
    throw Error(ErrorKind::Limit,
                concat("a value of type ", composite.name, " is over ", limits::value_bytes, " bytes"),
                "keep that much data in a buffer");
  }
  if (composite.depth > limits::call_depth) {
    throw Error(ErrorKind::Limit, concat("types nest more than ", limits::call_depth, " deep"), "flatten the type");
  }
  struct Table {
    ForkSafeMutex mutex;
    std::map<std::string, Composite> types;
  };
  static Table& table = *new Table;  // Never destroyed: static objects may hold types.
  const std::scoped_lock lock(table.mutex);
  Type type(kind);
  type.word_ +=
      reinterpret_cast<std::uintptr_t>(&table.types.try_emplace(std::move(key), std::move(composite)).first->second);
  return type;
}

Type Type::array(Type element, std::uint64_t count) {
  require_data(element, "an element");
  if (count == 0) throw Error(ErrorKind::Type, "a fixed array cannot be empty", "give it at least one element");
  const std::uint64_t bounded = std::min<std::uint64_t>(count, limits::value_bytes + 1);
  return intern(Array, {.name = concat('[', element, "; ", count, ']'),
                        .element = element,
                        .count = count,
                        .size = element.size() * bounded,
                        .alignment = element.alignment(),
                        .scalar_count = element.scalar_count() * bounded});
}

Type Type::structure(std::string name, std::vector<Field> fields) {
  if (fields.empty()) throw Error(ErrorKind::Type, concat("struct ", ticked(name), " is empty"), "give it a field");
  Composite composite{.name = std::move(name)};
  for (Field& field : fields) {
    require_data(field.type, "a field");
    field.offset = round_up(composite.size, field.type.alignment());
    composite.size = field.offset + field.type.size();
    composite.alignment = std::max(composite.alignment, field.type.alignment());
    composite.scalar_count += field.type.scalar_count();
  }
  composite.size = round_up(composite.size, composite.alignment);
  composite.fields = std::move(fields);
  return intern(Struct, std::move(composite));
}

Type Type::buffer(Type element, bool is_mutable) {
  require_data(element, "an element");
  return intern(
      Buffer, {.name = concat(is_mutable ? "mut [" : "[", element, ']'), .element = element, .is_mutable = is_mutable});
}

Type Type::shaped(Type element, bool is_mutable, std::size_t rank) {
  require_data(element, "an element");
  if (rank == 0 || rank > limits::axes) {
    throw Error(ErrorKind::Limit, concat("an array cannot have ", rank, " axes"),
                concat("give it 1 to ", limits::axes));
  }
  const std::string extents = join(std::vector<std::string>(rank, "_"));
  return intern(Buffer, {.name = concat(is_mutable ? "mut [" : "[", element, "; ", extents, ']'),
                         .element = element,
                         .is_mutable = is_mutable,
                         .rank = rank});
}

Type Type::queue(Type element) {
  require_data(element, "an item");
  return intern(Queue, {.name = concat("queue<", element, '>'), .element = element, .is_mutable = true});
}

std::optional<Type> Type::scalar(std::string_view name) {
  for (std::size_t kind = Bool; kind < scalar_names.size(); ++kind) {
    if (scalar_names[kind] == name) return static_cast<Kind>(kind);
  }
  return std::nullopt;
}

const Type::Composite* Type::composite() const { return std::bit_cast<const Composite*>(word_ - kind()); }
std::size_t Type::composite_size() const { return composite()->size; }
std::size_t Type::alignment() const { return composite() != nullptr ? composite()->alignment : size(); }
Type Type::element() const { return composite() != nullptr ? composite()->element : Type(); }
std::uint64_t Type::count() const { return composite() != nullptr ? composite()->count : 0; }
std::size_t Type::rank() const { return composite() != nullptr ? composite()->rank : 0; }
bool Type::is_mutable() const { return composite() != nullptr && composite()->is_mutable; }
std::size_t Type::scalar_count() const { return composite() != nullptr ? composite()->scalar_count : 1; }
std::string Type::name() const { return composite() != nullptr ? composite()->name : std::string(scalar_names[word_]); }

std::span<const Field> Type::fields() const {
  if (composite() == nullptr) return {};
  return composite()->fields;
}

std::string Element::name() const { return type == Type::Void ? concat("a struct of ", size, " bytes") : type.name(); }

}  // namespace gyre
