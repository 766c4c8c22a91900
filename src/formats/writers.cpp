// Arrays as the bytes of files.
#include <algorithm>
#include <numeric>

#include "formats/cells.hpp"
#include "formats/npy.hpp"
#include "gyre/error.hpp"
#include "support/checked.hpp"
#include "support/files.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace gyre {
namespace formats {
namespace {

/// In quotes where a reader would otherwise split or skip it, and marked as text where a spreadsheet would run it.
std::string as_cell(const std::string& name) {
  const bool is_formula = name.find_first_of("=+-@\t\r") == 0 && !is_number(name);
  if (!is_formula && name.find_first_of(" \t\r\n,;|\"#%/`{") == std::string::npos) return name;
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char byte : name) cell.append(byte == '"' ? 2 : 1, byte);
  return cell + '"';
}

void append_titles(std::string& text, const std::string& title, Type type, char separator) {
  if (type.is_scalar()) append(text, title, separator);
  for (const Field& field : type.fields()) append_titles(text, concat(title, '.', field.name), field.type, separator);
  for (std::uint64_t i = 0; i < type.count(); ++i)
    append_titles(text, concat(title, '.', i), type.element(), separator);
}

using Extents = std::span<const std::int64_t>;

std::string table_of(const HostArray& array, Extents shape, char separator, std::span<const std::string> row_names,
                     std::string_view title) {
  std::string text;
  if (!row_names.empty()) {
    append(text, "vertex", separator);
    append_titles(text, std::string(title), array.element, separator);
    text.back() = '\n';
  }
  for (std::size_t row = 0; row < array.size(); ++row) {
    if (!row_names.empty()) append(text, as_cell(row_names[row]), separator);
    for_each_scalar(array.element, row * array.element.size(), [&](Type type, std::size_t offset) {
      append(text, format_scalar(type, &array.bytes[offset]), separator);
    });
    if ((row + 1) % (array.size() / static_cast<std::size_t>(shape[0])) == 0) text.back() = '\n';
  }
  return text;
}

std::string json_list(Type element, const char* bytes, std::uint64_t count) {
  std::string text = "[";
  for (std::uint64_t i = 0; i < count; ++i)
    append(text, i == 0 ? "" : ", ", format_json(element, bytes + i * element.size()));
  return text += ']';
}

std::string nested_json(Type element, const char* bytes, Extents shape) {
  if (shape.size() == 1) return json_list(element, bytes, static_cast<std::uint64_t>(shape[0]));
  const auto row =
      std::accumulate(shape.begin() + 1, shape.end(), static_cast<std::int64_t>(element.size()), std::multiplies());
  std::string text = "[";
  for (std::int64_t i = 0; i < shape[0]; ++i)
    append(text, i == 0 ? "" : ", ", nested_json(element, bytes + i * row, shape.subspan(1)));
  return text += ']';
}

/// A row for each index of the first axis, in the array format, which goes column by column.
std::string matrix_market_of(const HostArray& array, Extents shape) {
  const auto across =
      static_cast<std::size_t>(std::accumulate(shape.begin() + 1, shape.end(), std::int64_t{1}, std::multiplies()));
  const std::size_t row_bytes = across * array.element.size();
  std::string values;
  bool has_floats = false;
  for (std::size_t start = 0; start < row_bytes; start += array.element.size()) {
    for_each_scalar(array.element, start, [&](Type type, std::size_t offset) {
      has_floats = has_floats || type.is_float();
      for (std::size_t at = offset; at < array.bytes.size(); at += row_bytes)
        append(values, format_scalar(stored_type(type), load_bits(type, &array.bytes[at])), '\n');
    });
  }
  return concat("%%MatrixMarket matrix array ", has_floats ? "real" : "integer", " general\n", shape[0], ' ',
                across * array.element.scalar_count(), '\n', values);
}

/// What a file holds before the array's own bytes, or in place of them.
struct Encoded {
  std::string text;
  bool needs_bytes = false;
};

Encoded encoded(const std::string& name, const HostArray& array, std::span<const std::string> row_names,
                std::string_view title, Extents shape) {
  const StandardFloats floats;
  const std::array flat{static_cast<std::int64_t>(array.size())};
  if (shape.empty()) shape = flat;
  const auto times = [&](std::uint64_t product, std::int64_t extent) {
    return checked_mul(product, static_cast<std::uint64_t>(extent), name);
  };
  if (std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, times) != array.size() ||
      (shape.size() > 1 && !row_names.empty()))
    throw Error(ErrorKind::Argument,
                concat("the shape for ", ticked(name), " does not fit its ", counted(array.size(), "element")),
                "give extents whose product is the length, and no names for the rows");
  const std::string extension = extension_of(name);
  if (extension == ".npz" || lower_case(name).ends_with(".gz"))
    throw Error(ErrorKind::Argument, concat("the library cannot pack ", ticked(name)),
                "write a .npy or a .csv, and pack that");
  if (!row_names.empty() && row_names.size() != array.size())
    throw Error(ErrorKind::Argument,
                concat(ticked(name), " is given ", row_names.size(), " names for ", array.size(), " rows"),
                "give one for each");
  if (extension == ".csv") return {table_of(array, shape, ',', row_names, title)};
  if (extension == ".tsv") return {table_of(array, shape, '\t', row_names, title)};
  if (extension == ".txt") return {table_of(array, shape, ' ', row_names, title)};
  if (extension == ".json") return {nested_json(array.element, array.bytes.data(), shape) + '\n'};
  if (extension == ".mtx") return {matrix_market_of(array, shape)};
  return {extension == ".npy" ? npy_header(array.element, shape) : "", true};
}

}  // namespace
}  // namespace formats

std::string format_scalar(Type type, const void* value) { return format_scalar(type, load_bits(type, value)); }

std::string format_json(Type type, const void* value) {
  const auto* const bytes = static_cast<const char*>(value);
  if (type.kind() == Type::Array) return formats::json_list(type.element(), bytes, type.count());
  if (type.is_scalar()) {
    const std::string text = format_scalar(type, value);
    return text == "nan" || text.ends_with("inf") ? json_string(text) : text;
  }
  std::vector<std::string> members;
  for (const Field& field : type.fields())
    members.push_back(concat(json_string(field.name), ": ", format_json(field.type, bytes + field.offset)));
  return concat('{', join(members), '}');
}

std::string format_json(std::string_view text) { return json_string(text); }
std::string format_plain(std::string_view text) { return escaped(text); }
std::string_view without_byte_order_mark(std::string_view bytes, std::string_view name) {
  return plain_text(bytes, name);
}

std::string encode_array(const std::string& name, const HostArray& array, std::span<const std::string> row_names,
                         std::string_view title, std::span<const std::int64_t> shape) {
  auto [text, needs_bytes] = formats::encoded(name, array, row_names, title, shape);
  if (needs_bytes) text += array.bytes;
  return std::move(text);
}

void write_array(const std::string& path, const HostArray& array) { write_array(path, array, {}); }

void write_array(const std::string& path, const HostArray& array, std::span<const std::int64_t> shape) {
  const auto [text, needs_bytes] = formats::encoded(path, array, {}, "", shape);
  write_file(path, {text, needs_bytes ? std::string_view(array.bytes) : ""});
}

void write_text(const std::string& path, std::string_view text) { write_file(path, {text}); }

}  // namespace gyre
