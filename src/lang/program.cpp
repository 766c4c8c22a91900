#include "lang/program.hpp"

#include <algorithm>

#include "support/limits.hpp"
#include "support/text.hpp"

namespace gyre::lang {

Found Program::find(const File& from, Name name) {
  if (const auto own = from.definitions.find(name.text); own != from.definitions.end()) return {own->second, &from};
  Found found;
  for (const File* file : from.imports) {
    const auto used = file->definitions.find(name.text);
    if (used == file->definitions.end() || found.file == file) continue;
    if (found.file != nullptr) {
      ir::fail(name.where,
               concat(ticked(name.text), " is defined in both ", found.file->source->name, " and ", file->source->name),
               "rename one of them");
    }
    found = {used->second, file};
  }
  return found;
}

std::vector<std::string> Program::visible_names(const File& from) {
  std::vector<std::string> names;
  const auto add = [&](const File& file) {
    for (const Definition& definition : file.tree.definitions) names.emplace_back(definition.name.text);
  };
  add(from);
  for (const File* file : from.imports) add(*file);
  return names;
}

Unfinished::Unfinished(Program& program, const Definition& definition, ir::Location used_at) : program_(program) {
  if (std::ranges::find(program.unfinished, &definition) != program.unfinished.end()) {
    const bool is_code = definition.kind != Definition::Struct && definition.kind != Definition::Const;
    ir::fail(used_at,
             concat(ticked(definition.name.text), is_code ? " calls itself" : " is defined in terms of itself"),
             is_code ? "Gyre has no recursion: write a loop" : "break the cycle");
  }
  program.unfinished.push_back(&definition);
}

Descent::Descent(Program& program, ir::Location where) : program_(program) {
  constexpr std::size_t deepest = 4 * limits::nesting;
  if (program.depth >= deepest) {
    ir::fail(where, concat("definitions, blocks and expressions wait for one another more than ", deepest, " deep"),
             "define things before their use, or nest less", ErrorKind::Limit);
  }
  ++program.depth;
}

}  // namespace gyre::lang
