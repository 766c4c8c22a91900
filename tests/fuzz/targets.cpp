// libFuzzer targets for all that Gyre reads. GYRE_FUZZ_TARGET chooses one; scripts/fuzz.py seeds and runs them.
// Any input may be refused with an Error. All else is a finding: a crash, another exception, or an internal error.
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <map>

#include "api/content.hpp"
#include "cuda/generate.hpp"
#include "formats/table.hpp"
#include "gyre/files.hpp"
#include "runtime/disk_cache.hpp"
#include "support/scalars.hpp"
#include "vyre_files.hpp"

namespace gyre::test {
namespace {

void require(bool holds, std::string_view otherwise) {
  if (holds) return;
  std::cerr << otherwise << '\n';
  std::abort();
}

/// A path in the working folder that holds `bytes`.
std::string saved(std::string path, std::string_view bytes) {
  write_file(path, {bytes}, Durability::Disposable);
  return path;
}

/// What was accepted must print as text that is, and become PTX.
void carry_on(const Module& module) {
  const std::string printed = module.text();
  try {
    static_cast<void>(compile(printed));
  } catch (const Error& error) {
    require(error.kind == ErrorKind::Limit, concat("the printed text is refused:\n", error.report(), printed));
  }
  static_cast<void>(module.ptx());
}

/// The first byte chooses an element type.
Type take_element(std::string_view& bytes) {
  const auto choice = static_cast<std::uint8_t>(bytes.empty() ? 0 : bytes[0] & 15);
  bytes.remove_prefix(bytes.empty() ? 0 : 1);
  if (choice == Type::Void) return Type::structure("Hit", {{"at", Type::U16}, {"value", Type::array(Type::F32, 2)}});
  return choice > Type::F64 ? Type::array(Type::I16, 3) : static_cast<Type::Kind>(choice);
}

/// Text has one spelling for all NaNs, whatever their sign and payload.
std::string kept_by_text(HostArray array) {
  for (std::size_t start = 0; start < array.bytes.size(); start += array.element.size()) {
    for_each_scalar(array.element, start, [&](Type type, std::size_t offset) {
      if (!type.is_float() || !std::isnan(to_double(type, load_bits(type, &array.bytes[offset])))) return;
      const std::uint64_t plain = from_double(type, std::nan(""));
      std::memcpy(&array.bytes[offset], &plain, type.size());
    });
  }
  return array.bytes;
}

/// What was read must come back from the file that it is written to.
void array_file(const std::string& path, std::string_view bytes) {
  const Type element = take_element(bytes);
  const HostArray array = read_array(saved(path, bytes), element);
  write_array(path, array);
  const std::string kept = path.ends_with(".npy") ? array.bytes : kept_by_text(array);
  try {
    require(read_array(path, element).bytes == kept, "an array changed on its way through a file");
  } catch (const Error& error) {
    require(false, error.what());
  }
}

void text(std::string_view bytes) { carry_on(compile(bytes, {.may_use_files = false})); }

/// Checksums are mended here and below, since a fuzzer cannot guess them.
void vyre_program(std::string_view bytes) {
  carry_on(import_vyre(bytes.starts_with("VYRE") ? wire::sealed(std::string(bytes)) : std::string(bytes)));
}

void built_module(std::string_view bytes) {
  const std::string_view content = bytes.substr(std::min(bytes.size(), built::magic.size() + sizeof(Digest)));
  static_cast<void>(load(saved("input.gyrem", concat(built::magic, blake3(content).view(), content))));
}

void npy(std::string_view bytes) { array_file("input.npy", bytes); }

void table(std::string_view bytes) {
  try {
    array_file("input.csv", bytes);
  } catch (const Error& error) {
    require(error.kind == ErrorKind::Format, error.what());
  }
  const Type element = take_element(bytes);
  static_cast<void>(parse_array(bytes, element, "input"));
}

void graph(std::string_view bytes) {
  // A billion vertices are within the limit, and rightly take gigabytes.
  for (formats::Table rows(bytes, "input"); rows.next();) {
    for (const std::string_view field : rows.fields()) {
      if (const std::uint64_t id = parse_scalar(Type::U64, field).value_or(0); id > 1U << 16 && id <= 1U << 30) return;
    }
  }
  const Graph read = read_graph(saved("input.txt", bytes), bytes.size() % 2 == 0);
  const auto is_vertex = [&](std::uint32_t id) { return id < read.offsets.size() - 1; };
  require(std::ranges::is_sorted(read.offsets) && read.offsets.back() == read.targets.size() &&
              std::ranges::all_of(read.targets, is_vertex) && read.transposed().targets.size() == read.targets.size(),
          "the graph is not well formed");
}

void cache_entry(std::string_view bytes) {
  const Digest key;
  const runtime::DiskCache cache(".", 1U << 20);
  const std::string path = concat(hex(key.view()), ".gyrecache");
  saved(path, bytes);
  require(!cache.find(key), "an entry with no checksum was believed");
  saved(path, concat("GYRECCH1", key.view(), blake3(bytes).view(), bytes));
  require(cache.find(key) == bytes, "a sound entry was not found");
  static_cast<void>(cuda::Generated::unpack(bytes));
}

using Target = void (*)(std::string_view);

Target chosen_target() {
  const std::map<std::string_view, Target> targets{
      {"text", text},   {"vyre", vyre_program}, {"built", built_module}, {"npy", npy},
      {"table", table}, {"graph", graph},       {"cache", cache_entry}};
  const char* const name = secure_getenv("GYRE_FUZZ_TARGET");
  require(name != nullptr && targets.contains(name), "set GYRE_FUZZ_TARGET to the name of a target");
  return targets.at(name);
}

}  // namespace
}  // namespace gyre::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const gyre::test::Target target = gyre::test::chosen_target();
  try {
    target({reinterpret_cast<const char*>(data), size});
  } catch (const gyre::Error& error) {
    gyre::test::require(error.kind != gyre::ErrorKind::Internal && !error.remedy.empty(), error.what());
  }
  return 0;
}
