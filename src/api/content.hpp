#pragma once

#include <map>
#include <mutex>

#include "lang/unit.hpp"
#include "runtime/internals.hpp"
#include "runtime/memo.hpp"

namespace gyre {

/// All that it takes to compile a module again, anywhere.
struct ModuleSources {
  ir::Source main;
  std::map<std::pair<std::string, std::string>, ir::Source> used;  ///< By the user's name and the path that it wrote.
};

/// The generic entries that hosts have asked a module for. They can ask for new ones without end, so few are kept.
struct Instances {
  static constexpr std::size_t most_kept = 256;
  /// A unit keeps all that it has ever instantiated, so after this many a fresh one takes over.
  static constexpr std::size_t most_per_unit = 64;

  runtime::Memo<std::string, const runtime::Entry> by_spelling{most_kept};
  std::unique_ptr<lang::Unit> unit;  ///< Null while the module's own serves.
  std::size_t asked_of_unit = 0;
  /// Of that unit, so that two spellings of one instance share what devices compile for it.
  std::map<const ir::Function*, std::shared_ptr<const runtime::Entry>> by_function;
};

struct Module::Content {
  /// Lowers every entry, which finishes checking it.
  void check_entries();
  std::shared_ptr<const runtime::Entry> lowered(const ir::FunctionPtr& function);
  /// An entry that is generic or in a used file. The caller holds `mutex`.
  std::shared_ptr<const runtime::Entry> instantiate(const std::string& spelled);

  ModuleSources sources;
  std::unique_ptr<lang::Unit> unit;  ///< Null for a module that was not made from text.
  std::vector<ir::FunctionPtr> functions;
  /// An entry that `functions` call, and so check. It is lowered only if it is asked for.
  ir::FunctionPtr inner_entry;
  /// Pipelines that resize or swap a parameter, so that only another pipeline can call them.
  std::map<std::string, ir::FunctionPtr> helpers;
  std::shared_ptr<const runtime::MachineCode> prebuilt;

  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const runtime::Entry>> by_name;
  std::map<const ir::Function*, std::shared_ptr<const runtime::Entry>> by_function;
  Instances instances;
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
