#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include "gyre/gyre.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"
#include "vyre/wire.hpp"

// Writes vyre programs, and reads and checks cases with vyre's own outputs. For tests and benchmarks.
namespace gyre::test::wire {

using Bytes = std::string;
using Nodes = std::vector<Bytes>;
using vyre::Binary;
using vyre::DataType;
using vyre::Expr;
using vyre::Statement;

inline Bytes byte(auto value) { return {static_cast<char>(value)}; }
inline Bytes word(std::size_t value) { return {reinterpret_cast<const char*>(&value), 4}; }
inline Bytes text(std::string_view name) { return concat(word(name.size()), name); }
inline Bytes leb(std::size_t value) { return value < 0x80 ? byte(value) : byte(value | 0x80) + leb(value >> 7); }
inline Bytes sized(std::string_view part) { return concat(leb(part.size()), part); }
inline Bytes nodes(const Nodes& all) { return word(all.size()) + join(all, ""); }

inline Bytes literal(std::uint32_t value) { return byte(Expr::LitU32) + word(value); }
inline Bytes variable(std::string_view name) { return byte(Expr::Var) + text(name); }
inline Bytes id(int axis = 0) { return byte(Expr::InvocationId) + byte(axis); }
inline Bytes load(std::string_view name, const Bytes& index) { return concat(byte(Expr::Load), text(name), index); }
inline Bytes binary(Binary op, const Bytes& a, const Bytes& b) { return concat(byte(Expr::BinOp), byte(op), a, b); }
inline Bytes cast(DataType to, const Bytes& value) { return concat(byte(Expr::Cast), byte(to), value); }
inline Bytes select(const Bytes& condition, const Bytes& a, const Bytes& b) {
  return concat(byte(Expr::Select), condition, a, b);
}
inline Bytes let(std::string_view name, const Bytes& value) { return concat(byte(Statement::Let), text(name), value); }
inline Bytes assign(std::string_view name, const Bytes& value) {
  return concat(byte(Statement::Assign), text(name), value);
}
inline Bytes store(std::string_view name, const Bytes& index, const Bytes& value) {
  return concat(byte(Statement::Store), text(name), index, value);
}
inline Bytes branch(const Bytes& condition, const Nodes& then, const Nodes& otherwise = {}) {
  return concat(byte(Statement::If), condition, nodes(then), nodes(otherwise));
}
inline Bytes loop(std::string_view name, const Bytes& to, const Nodes& body) {
  return concat(byte(Statement::Loop), text(name), literal(0), to, nodes(body));
}
inline Bytes begin_copy(Statement::Kind kind, std::string_view from, std::string_view to, const Bytes& offset,
                        const Bytes& size) {
  return concat(byte(kind), text(from), text(to), offset, size, text("t"));
}
inline Bytes await_copy() { return byte(Statement::AsyncWait) + text("t"); }
inline Bytes barrier(bool of_grid = false) { return byte(Statement::Barrier) + byte(of_grid ? 5 : 4); }

struct Declared {
  enum Access : std::uint8_t { ReadOnly, ReadWrite, Uniform, Workgroup, WriteOnly };
  std::string name;
  Access access;
  std::uint32_t count;
  DataType element = DataType::U32;
  std::optional<std::array<std::size_t, 2>> returned_bytes{};
  std::size_t array_bytes = 0;
};

/// Gives a file the checksum of what it now holds.
inline Bytes sealed(Bytes file) {
  constexpr std::size_t checksum = 8, header = 40;
  if (file.size() >= header) file.replace(checksum, sizeof(Digest), blake3(file.substr(header)).view());
  return file;
}

inline Bytes file(const std::vector<Declared>& buffers, const Nodes& body,
                  std::array<std::uint32_t, 3> workgroup = {1, 1, 1}, int version = 6) {
  const Bytes hints = Bytes(5, '\0') + byte(1);
  Bytes metadata = concat("VYRE-META", byte(0), word(workgroup[0]), word(workgroup[1]), word(workgroup[2]), byte(0),
                          leb(buffers.size()));
  Bytes regions = leb(buffers.size());
  Nodes outputs;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const auto& [name, access, count, element, range, array_bytes] = buffers[i];
    const Bytes returned = range ? concat(byte(1), leb((*range)[0]), leb((*range)[1])) : byte(0);
    const Bytes shape = leb(count) + (element == DataType::Array ? leb(array_bytes) : "");
    append(metadata, text(name), word(i), word(count), Bytes(2, '\0'), returned, hints,
           version == 6 ? Bytes("\3\0\0", 3) : "");
    append(regions, leb(i), byte(0), byte(access), byte(element), byte(0), sized(shape), sized(hints));
    if (access == Declared::ReadWrite || access == Declared::WriteOnly) outputs.push_back(leb(i));
  }
  const Bytes root = concat(byte(Statement::Region), text("vyre.program.root"), byte(0), nodes(body));
  return sealed(concat("VYRE", word(static_cast<std::size_t>(version) | 4U << 16), Bytes(sizeof(Digest), '\0'), leb(2),
                       sized("vyre.program.metadata"), sized(metadata), byte(0), sized("vyre.node.region"), sized(root),
                       byte(0), regions, leb(outputs.size()), join(outputs, "")));
}

/// NAME.vir, with the runs that NAME.json lists.
class Case {
 public:
  explicit Case(std::filesystem::path program) : path(std::move(program)) {
    const std::string json = read_file(std::filesystem::path(path).replace_extension(".json"), 1U << 30);
    inputs_ = lists(json, "\"inputs\"");
    outputs_ = lists(json, "\"outputs\"");
    types_ = lists(json, "\"output_types\"").at(0);
    ulp_ = std::stoll(json.substr(json.find(':', json.find("\"ulp\"")) + 1));
  }

  static std::vector<Case> all_in(const std::filesystem::path& folder) {
    std::vector<std::filesystem::path> paths;
    std::error_code missing;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, missing)) {
      if (entry.path().extension() == ".vir") paths.push_back(entry.path());
    }
    std::ranges::sort(paths);
    return {paths.begin(), paths.end()};
  }

  /// What differs from vyre's outputs; empty if nothing does.
  [[nodiscard]] std::string run(const Device& device, const Entry& entry) const {
    const auto prepared = device.prepare_lazily(entry);
    for (std::size_t run = 0; run < inputs_.size(); ++run) {
      Nodes given;
      for (const std::string& digits : inputs_[run]) given.push_back(from_hex(digits));
      Arguments arguments;
      for (std::size_t i = 0; i < given.size(); ++i) {
        const Type element = entry.parameters()[i].type.element();
        arguments.emplace_back(HostSpan{given[i].data(), given[i].size() / element.size(), Element::of(element)});
      }
      const Results results = prepared.submit_list(arguments).wait();
      for (std::size_t i = 0; i < outputs_[run].size(); ++i) {
        const auto got =
            Buffer<std::uint8_t>(results.raw_buffer(entry.results()[i].name).reinterpret(Element::of<std::uint8_t>()))
                .download();
        if (!agree(Bytes(got.begin(), got.end()), from_hex(outputs_[run][i]), types_[i] == "F32"))
          return concat("output ", i, " of run ", run);
      }
    }
    return "";
  }

  std::filesystem::path path;

 private:
  /// The lists of strings under each occurrence of a key.
  static std::vector<Nodes> lists(std::string_view json, std::string_view key) {
    std::vector<Nodes> found;
    for (std::size_t at = json.find(key); at != std::string_view::npos; at = json.find(key, at)) {
      Nodes& strings = found.emplace_back();
      for (at = json.find_first_of("\"]", at + key.size()); json.at(at) == '"';
           at = json.find_first_of("\"]", at + strings.back().size() + 2))
        strings.emplace_back(json.substr(at + 1, json.find('"', at + 1) - at - 1));
    }
    return found;
  }

  [[nodiscard]] bool agree(std::string_view got, std::string_view wanted, bool are_floats) const {
    if (!are_floats || got.size() != wanted.size()) return got == wanted;
    for (std::size_t at = 0; at < got.size(); at += 4) {
      std::array<std::uint32_t, 2> bits{};
      std::memcpy(bits.data(), &got[at], 4);
      std::memcpy(&bits[1], &wanted[at], 4);
      const auto rank = [](std::uint32_t value) -> std::int64_t { return value ^ (value >> 31 != 0 ? ~0U : 1U << 31); };
      const bool has_nan = std::max(bits[0] << 1, bits[1] << 1) > 0xFF000000;
      if (std::abs(rank(bits[0]) - rank(bits[1])) > (has_nan ? 0 : ulp_)) return false;
    }
    return true;
  }

  std::vector<Nodes> inputs_, outputs_;
  Nodes types_;
  std::int64_t ulp_ = 0;
};

}  // namespace gyre::test::wire
