#pragma once

#include <map>
#include <mutex>

#include "lang/unit.hpp"
#include "runtime/internals.hpp"

namespace gyre {

/// All that it takes to compile a module again, anywhere.
struct ModuleSources {
  ir::Source main;
  std::map<std::pair<std::string, std::string>, ir::Source> used;  ///< By the user's name and the path that it wrote.
};

struct Module::Content {
  /// Lowers every entry, which finishes checking it.
  void check_entries();
  std::shared_ptr<const runtime::Entry> lowered(const ir::FunctionPtr& function);

  ModuleSources sources;
  std::unique_ptr<lang::Unit> unit;  ///< Null for a module that was not made from text.
  std::vector<ir::FunctionPtr> functions;
  /// An entry that `functions` call, and so check. It is lowered only if it is asked for.
  ir::FunctionPtr inner_entry;
  std::shared_ptr<const runtime::MachineCode> prebuilt;

  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const runtime::Entry>> by_name;
  std::map<const ir::Function*, std::shared_ptr<const runtime::Entry>> by_function;
};

/// Without `may_read_files`, only `sources.used` and the standard modules can be used.
[[nodiscard]] Module compile_sources(ModuleSources sources, bool may_read_files,
                                     std::shared_ptr<const runtime::MachineCode> prebuilt = {});

/// The file of a built module.
namespace built {
inline constexpr std::string_view magic = "\x89GYRE\r\n\x1a";
[[nodiscard]] std::string encode(const ModuleSources& sources, const runtime::MachineCode& code);
[[nodiscard]] Module decode(std::string_view bytes, const std::string& path);
}  // namespace built

}  // namespace gyre
