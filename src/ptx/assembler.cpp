#include "ptx/assembler.hpp"

#include "support/scalars.hpp"

namespace gyre::ptx {
namespace {

constexpr std::array banks{'p', 'h', 'r', 'd'};
constexpr std::array<std::string_view, 4> classes{".pred", ".b16", ".b32", ".b64"};

std::size_t class_of(Type type) {
  if (type == Type::Bool) return 0;
  if (type.size() == 8) return 3;
  return type.is_float() && type.size() == 2 ? 1 : 2;
}

}  // namespace

Operand Assembler::fresh(Type type) { return {banks[class_of(type)], counts_[class_of(type)]++}; }

Operand Assembler::constant(Type type, std::uint64_t value) {
  if (class_of(type) < 2) return make(type, concat("mov", bits(type)), value);
  if (type.is_signed()) return Operand(sign_extend(type, value));
  if (type.is_integer()) return Operand(value);
  const std::uint64_t big_endian = __builtin_bswap64(value << (64 - width(type)));
  return Operand(
      concat(type == Type::F32 ? "0f" : "0d", hex({reinterpret_cast<const char*>(&big_endian), type.size()})));
}

void Assembler::move(Type type, const Operand& to, const Operand& from) { op(concat("mov", bits(type)), to, from); }

std::string Assembler::declarations() const {
  std::string out;
  for (std::size_t i = 0; i < counts_.size(); ++i) {
    if (counts_[i] != 0) append(out, "\t.reg ", classes[i], " %", banks[i], '<', counts_[i], ">;\n");
  }
  return out;
}

std::string listed(std::span<const Operand> operands) {
  std::string list;
  for (const Operand& operand : operands) append(list, list.empty() ? "" : ", ", operand);
  return list;
}

std::string_view arithmetic(Type type) {
  if (type == Type::Bool) return ".pred";
  if (type.is_float()) return type == Type::F64 ? ".f64" : type == Type::F32 ? ".f32" : ".f16";
  if (type.size() == 8) return type.is_signed() ? ".s64" : ".u64";
  return type.is_signed() ? ".s32" : ".u32";
}

std::string_view bits(Type type) { return classes[class_of(type)]; }

std::string stored(Type type) { return concat(type.is_float() ? ".b" : type.is_signed() ? ".s" : ".u", width(type)); }

}  // namespace gyre::ptx
