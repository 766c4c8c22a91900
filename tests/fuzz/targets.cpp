// libFuzzer targets for all that Gyre reads. GYRE_FUZZ_TARGET chooses one; scripts/fuzz.py seeds and runs them.
// Any input may be refused with an Error. All else is a finding: a crash, another exception, or an internal error.
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <map>

#include "api/content.hpp"
#include "cuda/generate.hpp"
#include "datalog/pipeline.hpp"
#include "formats/archive.hpp"
#include "formats/cells.hpp"
#include "formats/matrix_market.hpp"
#include "gyre/files.hpp"
#include "gzip.hpp"
#include "runtime/disk_cache.hpp"
#include "scan/regex.hpp"
#include "support/files.hpp"
#include "support/scalars.hpp"
#include "vyre_files.hpp"
#include "zip.hpp"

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

/// Notes would flood the fuzzer's log.
ReadOptions quiet(ReadAs as = ReadAs::Content) {
  return {.as = as, .note = [](const std::string&) {}};
}

/// A billion vertices or zeros are within the limits, and rightly take gigabytes.
bool has_large_number(std::string_view text) {
  const auto is_large = [](std::string_view word) {
    const std::uint64_t value = formats::parse_cell(Type::U64, word).value_or(0);
    return value > 1U << 10 && value <= 1U << 30;
  };
  for (std::size_t start = 0; start < text.size(); ++start) {
    const std::string_view rest = text.substr(start, 40);
    const std::size_t longest =
        formats::is_digit(rest[0]) ? std::min(rest.find_first_not_of("0123456789abcdefABCDEFxX.,+-"), rest.size()) : 0;
    for (std::size_t length = 1; length <= longest; ++length) {
      if (is_large(rest.substr(0, length))) return true;
    }
  }
  return false;
}

/// What was read must come back from the file that it is written to.
void array_file(const std::string& name, std::string_view bytes, const std::vector<std::string>& columns = {}) {
  const Type element = take_element(bytes);
  if (formats::find_banner(bytes) && has_large_number(bytes)) return;
  const bool is_binary = name.ends_with(".npy");
  ReadOptions options = quiet(is_binary ? ReadAs::Content : ReadAs::Text);
  options.columns = columns;
  const HostArray array = decode_array({name, std::string(bytes)}, element, options);
  options.columns.clear();
  try {
    require(decode_array({name, encode_array(name, array)}, element, options).bytes ==
                (is_binary ? array.bytes : kept_by_text(array)),
            "an array changed on its way through a file");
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

/// The length chooses the name and a column, so that every input stays a plain file.
void table(std::string_view bytes) {
  constexpr std::array names{"input.csv", "input.tsv", "input.txt", "input.json"};
  const std::array<std::vector<std::string>, 3> choices{{{}, {"b"}, {"2", "1"}}};
  try {
    array_file(names[bytes.size() % names.size()], bytes, choices[bytes.size() % choices.size()]);
  } catch (const Error& error) {
    require(error.kind == ErrorKind::Format || error.kind == ErrorKind::Limit, error.what());
  }
  const Type element = take_element(bytes);
  static_cast<void>(parse_array(bytes, element, "input"));
}

void check_graph(const NamedGraph& named) {
  const Graph& read = named.graph;
  const auto is_vertex = [&](std::uint32_t id) { return id < read.offsets.size() - 1; };
  require(std::ranges::is_sorted(read.offsets) && read.offsets.back() == read.targets.size() &&
              std::ranges::all_of(read.targets, is_vertex) && read.transposed().targets.size() == read.targets.size() &&
              (named.vertex_names.empty() || named.vertex_names.size() + 1 == read.offsets.size()),
          "the graph is not well formed");
  for (const std::string& name : named.vertex_names) static_cast<void>(format_json(name));
}

void graph(std::string_view bytes) {
  if (has_large_number(bytes)) return;
  ReadOptions options = quiet();
  options.undirected = bytes.size() % 2 == 0;
  options.relabel = bytes.size() % 5 == 0;
  check_graph(decode_graph({bytes.size() % 3 == 0 ? "input.csv" : "input.graph", std::string(bytes)}, options));
}

/// The command's gzip and zip. Other input is the members of a sparse matrix, one after another, with no checksum.
void archive(std::string_view bytes) {
  const std::string name = "input.npz";
  if (packing_of(bytes) == Packing::Gzip) {
    const std::string unpacked = cli::gunzip(bytes, name, [](double) {});
    return require(cli::gunzip(cli::gzip(unpacked), name, [](double) {}) == unpacked, "gzip changed its bytes");
  }
  if (packing_of(bytes) == Packing::Zip) {
    for (const ArchiveMember& member : cli::unzip(std::string(bytes), name)) {
      const std::string unpacked = member.unpack();
      require(cli::unzip(cli::zip("x", unpacked), name)[0].unpack() == unpacked, "zip changed its bytes");
    }
    return;
  }
  FileContent content{name};
  for (const char* const member : {"format", "shape", "data", "indices", "indptr"}) {
    const std::string_view own = bytes.substr(0, bytes.find("\x93NUMPY", 1));
    bytes.remove_prefix(own.size());
    content.members.push_back({member, [own] { return std::string(own); }});
  }
  const formats::Matrix matrix = formats::read_sparse_matrix(content, false);
  if (std::max(matrix.rows, matrix.columns) > 1U << 10) return;
  check_graph(decode_graph(content, quiet()));
  static_cast<void>(decode_array(content, Type::F32, quiet()));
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

/// A pattern, a line end, and a text.
void pattern(std::string_view bytes) {
  const std::string_view written = bytes.substr(0, bytes.find('\n'));
  constexpr std::size_t most_nodes = 2000;
  if (scan::parse(written, 0, {}).nodes > most_nodes) return;
  static const Device device = Device::open({.name = "cpu", .threads = 1});
  const Scanner scanner(device, {std::string(written)});
  const std::string_view text = bytes.substr(written.size(), 200);
  for (std::uint64_t end = 0; const Match& match : scanner.scan(text)) {
    require(std::exchange(end, match.end) <= match.start && match.start < match.end, "matches overlap or are empty");
    try {
      static_cast<void>(scanner.groups(match, text));
    } catch (const Error& error) {
      require(false, error.what());
    }
  }
}

/// A program, and after a zero byte the facts for each of its inputs.
void rules(std::string_view bytes) {
  const std::string_view written = bytes.substr(0, bytes.find('\0'));
  datalog::Program read{datalog::Source("input.dl", written)};
  datalog::parse(read);
  datalog::check(read);
  const datalog::Plan plan = datalog::plan(read);
  static_cast<void>(datalog::explained(read, plan));
  // Compiling what is generated takes a thousand times as long as all that, so only some small programs go on.
  const std::size_t generated = datalog::generate(read, plan, false).code.text.size();
  if (generated > 4000 || bytes.size() % 16 != 0) return;
  const Datalog program(written);
  Facts facts(program);
  for (const Relation& relation : program.relations()) {
    for (const RelationFile& file : relation.inputs)
      facts.add_text(relation.name, bytes.substr(std::min(written.size() + 1, bytes.size())), file);
  }
  static const Device device = Device::open({.name = "cpu", .budget = 64U << 20, .threads = 1});
  try {
    const Fixpoint found = program.run(device, facts, {.timeout = Seconds(0.05)});
    for (const Relation& relation : program.relations()) {
      for (const RelationFile& file : relation.outputs) static_cast<void>(found.text(relation.name, file));
    }
  } catch (const Error& error) {
    require(error.kind != ErrorKind::Fault || error.problem == "this rule divides by zero", error.what());
    throw;
  }
}

using Target = void (*)(std::string_view);

Target chosen_target() {
  const std::map<std::string_view, Target> targets{
      {"text", text},   {"vyre", vyre_program}, {"built", built_module}, {"npy", npy},         {"table", table},
      {"graph", graph}, {"archive", archive},   {"cache", cache_entry},  {"pattern", pattern}, {"datalog", rules}};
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
