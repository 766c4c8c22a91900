#include "ir/source.hpp"

#include <algorithm>

namespace gyre::ir {

std::optional<SourceLocation> Location::resolve() const {
  if (source == nullptr) return std::nullopt;
  const std::string_view text = source->text;
  const std::string_view before = text.substr(0, offset);
  const std::size_t start = before.rfind('\n') + 1;  // 0 on the first line.
  const std::string_view line = text.substr(start, text.find_first_of("\r\n", before.size()) - start);
  return SourceLocation{source->name, static_cast<std::uint32_t>(std::ranges::count(before, '\n') + 1),
                        static_cast<std::uint32_t>(before.size() - start + 1), std::string(line)};
}

void fail(Location where, std::string problem, std::string remedy, ErrorKind kind) {
  throw Error(kind, std::move(problem), std::move(remedy), where.resolve());
}

}  // namespace gyre::ir
