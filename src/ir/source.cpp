#include "ir/source.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <mutex>
#include <utility>

#include "support/text.hpp"

namespace gyre::ir {

struct Source::StandIns {
  std::mutex mutex;
  std::map<std::pair<std::uint32_t, const Source*>, Source> by_call_and_module;
};

namespace {

/// Takes ":12" off the front of the text, if it is there.
std::optional<std::uint32_t> take_number(std::string_view& text) {
  if (!text.starts_with(':')) return std::nullopt;
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data() + 1, text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return number;
}

/// Of "file:line:column: the whole line". The file's name may have colons too.
std::optional<SourceLocation> read_place(std::string_view text) {
  for (std::size_t colon = text.find(':'); colon != std::string_view::npos; colon = text.find(':', colon + 1)) {
    std::string_view rest = text.substr(colon);
    const std::optional<std::uint32_t> line = take_number(rest);
    const std::optional<std::uint32_t> column = take_number(rest);
    if (line && column && rest.starts_with(": "))
      return SourceLocation{std::string(text.substr(0, colon)), *line, *column, std::string(rest.substr(2)), "", true};
  }
  return std::nullopt;
}

/// What the last line before `offset` that is an `//at` comment says.
std::optional<SourceLocation> original_of(std::string_view text, std::size_t offset) {
  constexpr std::string_view mark = "//at ";
  for (std::size_t at = offset; at != 0 && (at = text.rfind(mark, at - 1)) != std::string_view::npos;) {
    const std::size_t earlier = at == 0 ? std::string_view::npos : text.find_last_not_of(' ', at - 1);
    if (earlier != std::string_view::npos && text[earlier] != '\n') continue;
    const std::string_view rest = text.substr(at + mark.size());
    if (auto place = read_place(rest.substr(0, rest.find_first_of("\r\n")))) return place;
  }
  return std::nullopt;
}

}  // namespace

std::shared_ptr<const Source> share(Source source) {
  constexpr std::string_view mark = "\n//from ";
  if (const std::size_t last = source.text.rfind('\n');
      last != std::string::npos && source.text.substr(last, mark.size()) == mark) {
    source.origin = source.text.substr(last + mark.size());
    source.text.resize(last);
  }
  if (!source.is_standard) source.stand_ins = std::make_shared<Source::StandIns>();
  return std::make_shared<const Source>(std::move(source));
}

Location Location::called_from(Location call) const {
  if (!is_standard() || call.source == nullptr) return *this;
  if (call.source->stands_in_for != nullptr) call = call.source->call;  // One standard function has called another.
  if (!call.source->stand_ins) return *this;
  Source::StandIns& known = *call.source->stand_ins;
  const std::scoped_lock lock(known.mutex);
  const auto [entry, is_new] = known.by_call_and_module.try_emplace({call.offset, source});
  if (is_new) entry->second = {.stands_in_for = source, .call = call};
  return {&entry->second, offset};
}

std::optional<SourceLocation> Location::resolve() const {
  if (source == nullptr) return std::nullopt;
  if (const Source* module = source->stands_in_for) {
    std::optional<SourceLocation> call = source->call.resolve();
    if (!call->is_translated) call->within = concat(module->name, ':', Location{module, offset}.resolve()->line);
    return call;
  }
  const std::string_view text = source->text;
  if (std::optional<SourceLocation> original = original_of(text, offset)) return original;
  const std::string_view before = text.substr(0, offset);
  const std::size_t start = before.rfind('\n') + 1;  // 0 on the first line.
  const std::string_view line = text.substr(start, text.find_first_of("\r\n", before.size()) - start);
  return SourceLocation{source->name,
                        static_cast<std::uint32_t>(std::ranges::count(before, '\n') + 1),
                        static_cast<std::uint32_t>(before.size() - start + 1),
                        std::string(line),
                        "",
                        false,
                        source->origin};
}

void fail(Location where, std::string problem, std::string remedy, ErrorKind kind) {
  throw Error(kind, std::move(problem), std::move(remedy), where.resolve());
}

}  // namespace gyre::ir
