#include "show.hpp"

#include <utility>

namespace cli {
namespace {

using gyre::Type;

/// Names are identifiers and all else is numbers, so JSON needs no escapes. It is streamed, since arrays are large.
struct Writer {
  void value(Type type, const char* bytes) const {
    if (type.kind() == Type::Array) return list(type.element(), bytes, type.count());
    if (type.is_scalar()) {
      const std::string text = gyre::format_scalar(type, bytes);
      const char* const quote = is_json && (text == "nan" || text.ends_with("inf")) ? "\"" : "";
      out << quote << text << quote;
      return;
    }
    const char* separator = "{";
    for (const gyre::Field& field : type.fields()) {
      out << std::exchange(separator, ", ");
      key(field.name);
      value(field.type, bytes + field.offset);
    }
    out << '}';
  }

  void list(Type element, const char* bytes, std::uint64_t count) const {
    constexpr std::uint64_t most_shown = 1000;
    constexpr std::uint64_t at_each_end = 3;
    out << '[';
    for (std::uint64_t i = 0; i < count; ++i) {
      if (i > 0) out << ", ";
      if (!is_json && count > most_shown && i == at_each_end) {
        out << "..., ";
        i = count - at_each_end;
      }
      value(element, bytes + i * element.size());
    }
    out << ']';
  }

  void key(const std::string& name) const { out << (is_json ? '"' + name + '"' : name) << ": "; }

  void output(const Output& one) const {
    if (one.is_value) return value(one.array.element, one.array.bytes.data());
    list(one.array.element, one.array.bytes.data(), one.array.size());
  }

  std::ostream& out;
  bool is_json;
};

}  // namespace

void show_short(std::ostream& out, const std::vector<Output>& outputs) {
  for (const Output& one : outputs) {
    const std::string element = one.array.element.name();
    out << one.name << ": " << (one.is_value ? element : '[' + element + "; " + std::to_string(one.array.size()) + ']')
        << " = ";
    Writer{out, false}.output(one);
    out << '\n';
  }
}

void show_json(std::ostream& out, const std::vector<Output>& outputs) {
  const Writer writer{out, true};
  out << '{';
  for (const Output& one : outputs) {
    if (&one != outputs.data()) out << ", ";
    writer.key(one.name);
    writer.output(one);
  }
  out << "}\n";
}

}  // namespace cli
