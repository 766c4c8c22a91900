#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "gyre/buffer.hpp"

// Arrays and graphs in files. Every field of a file is used, or is left out with a note, or the reader throws Error
// (Io, Format, Limit) with the line and a remedy.
namespace gyre {

/// Elements in host memory, whose type is known only at run time.
struct HostArray {
  Type element;
  std::string bytes;

  [[nodiscard]] std::uint64_t size() const { return bytes.size() / element.size(); }
  [[nodiscard]] HostSpan span() { return {bytes.data(), size(), Element::of(element), true}; }
};

/// Compressed sparse rows: the edges from vertex v are offsets[v] to offsets[v + 1], in the file's order.
struct GYRE_API Graph {
  std::vector<std::uint32_t> offsets{0}, targets;
  std::vector<double> weights;  ///< 1 where the file has none.

  [[nodiscard]] Graph transposed() const;
};

/// As decode_array() reads the file's bytes, with notes on standard error.
[[nodiscard]] GYRE_API HostArray read_array(const std::string& path, Type element);
/// As decode_graph() reads the file's bytes, with notes on standard error.
[[nodiscard]] GYRE_API Graph read_graph(const std::string& path, bool undirected = false);
/// What encode_array() gives, whole or not at all.
GYRE_API void write_array(const std::string& path, const HostArray& array);
/// For elements that lie row by row in an array of these extents. A table has a row for each index of the first axis.
GYRE_API void write_array(const std::string& path, const HostArray& array, std::span<const std::int64_t> shape);
/// Whole or not at all.
GYRE_API void write_text(const std::string& path, std::string_view text);

// The same on bytes, with more choices. The library unpacks nothing: a caller does that between reading and decoding.

/// A file in a zip archive, such as an array in a `.npz`.
struct ArchiveMember {
  std::string name;
  std::function<std::string()> unpack;
};

struct FileContent {
  std::string name;                    ///< For messages, and for its extension, of which a last `.gz` is ignored.
  std::string bytes;                   ///< If the file is gzip, what it unpacks to.
  std::vector<ArchiveMember> members;  ///< If it is a zip archive.
};

/// What decides the format of a file.
enum class ReadAs : std::uint8_t {
  Content,    ///< Its extension and its content.
  Extension,  ///< `.npy`, `.txt`, `.csv` and `.tsv` are decoded, and all else is raw.
  Text,       ///< Nothing: it is numbers in text, or an edge list.
  Raw,        ///< Nothing: it is little-endian bytes.
};

/// Is told what part of the work is done, from 0 to 1, on the calling thread.
using Progress = std::function<void(double)>;

struct ReadOptions {
  ReadAs as = ReadAs::Content;
  /// Titles, or numbers from 1. For a graph they are from, to and perhaps weight. For an array, the one may instead
  /// name a member of an archive or of a JSON object.
  std::vector<std::string> columns;
  bool undirected = false;  ///< Adds the reverse of each edge, unless the format has it already.
  bool relabel = false;     ///< Numbers an edge list's ids in order of first appearance, as names always are.
  /// Takes lines such as "x.csv:8: note: ...". If empty, they go to standard error.
  std::function<void(const std::string&)> note;
  Progress progress;
  /// Is told an array's extents as the file has them, if it has any: a table's are its rows and columns, and nested
  /// lists' their lengths. Raw bytes and rows of different widths have none.
  std::function<void(const std::vector<std::int64_t>&)> shape;
};

struct NamedGraph {
  Graph graph;
  std::vector<std::string> vertex_names;  ///< Empty unless the vertices were numbered anew.
};

[[nodiscard]] GYRE_API FileContent read_content(const std::string& path, const Progress& progress = {});

/// Reads NumPy's and SciPy's formats, tables, JSON, Matrix Market or raw bytes. Numbers are converted to `element` if
/// its range holds them. A struct takes one number for each of its scalars.
[[nodiscard]] GYRE_API HostArray decode_array(FileContent content, Type element, const ReadOptions& options = {});
/// Reads an edge list, whose ids are used as written, or Matrix Market, METIS, DIMACS or a sparse matrix of SciPy's.
[[nodiscard]] GYRE_API NamedGraph decode_graph(const FileContent& content, const ReadOptions& options = {});

/// The bytes of a file called `name`, by its extension: `.npy`, `.txt`, `.csv`, `.tsv`, `.json` or `.mtx`, and else
/// raw. If there are `row_names`, a table begins with a column of them, under a header that calls the array `title`.
[[nodiscard]] GYRE_API std::string encode_array(const std::string& name, const HostArray& array,
                                                std::span<const std::string> row_names = {},
                                                std::string_view title = {}, std::span<const std::int64_t> shape = {});

enum class Packing : std::uint8_t { None, Gzip, Zip };

/// By the first bytes.
[[nodiscard]] GYRE_API Packing packing_of(std::string_view bytes);
/// For those who unpack: throws Error (Limit) if a file will not fit in memory, given that the part `done` of it, from
/// 0 to 1, has unpacked to `size` bytes.
GYRE_API void check_unpacked_size(const std::string& name, std::uint64_t size, double done);

// Values in text.

/// Reads numbers between commas or blanks, as in "1, 2, 3"; brackets are ignored. `name` is for messages.
[[nodiscard]] GYRE_API HostArray parse_array(std::string_view text, Type element, const std::string& name);
/// The shortest text that reads back as the same scalar.
[[nodiscard]] GYRE_API std::string format_scalar(Type type, const void* value);
/// One value of any data type. NaN and the infinities are "nan", "inf" and "-inf".
[[nodiscard]] GYRE_API std::string format_json(Type type, const void* value);
/// In quotes, and safe to show on a terminal. A byte that is not UTF-8 is taken as Latin-1.
[[nodiscard]] GYRE_API std::string format_json(std::string_view text);
/// The text on one line, with `\n`, `\r` or `\x1b` for each byte that a terminal would obey or that is not UTF-8.
[[nodiscard]] GYRE_API std::string format_plain(std::string_view text);
/// Drops a UTF-8 byte-order mark. Throws Error (Format), naming `name`, if the bytes are UTF-16.
[[nodiscard]] GYRE_API std::string_view without_byte_order_mark(std::string_view bytes, std::string_view name);

/// `array` with each scalar converted. Throws Error (Format), naming `name`, if one is out of range.
[[nodiscard]] GYRE_API HostArray convert_array(const HostSpan& array, Type element, const std::string& name);

}  // namespace gyre
