#pragma once

#include <span>
#include <string>
#include <unordered_set>

#include "lang/ast.hpp"
#include "lang/lexer.hpp"

namespace gyre::lang {

using GenericNames = std::unordered_set<std::string_view>;

struct Import {
  std::string path;  ///< "std.graph", or a file's path as written.
  bool is_standard = false;
  ir::Location where;
};

/// What must be known of a file before any is parsed: `f < g > (x)` is a call only if some `f` is generic.
std::vector<Import> survey(const ir::Source& source, std::span<const Token> tokens, GenericNames& generic_names);

void parse_file(const ir::Source& source, std::span<const Token> tokens, const GenericNames& generic_names, Tree& tree);

/// Parses `name` or `name<arguments>`, as a host names an entry.
const Expr& parse_entry_name(const ir::Source& source, const GenericNames& generic_names, Tree& tree);

}  // namespace gyre::lang
