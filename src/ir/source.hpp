#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "gyre/error.hpp"

namespace gyre::ir {

struct Source;

/// A byte of a Source, which the function that holds the location keeps alive.
struct Location {
  const Source* source = nullptr;
  std::uint32_t offset = 0;

  [[nodiscard]] std::optional<SourceLocation> resolve() const;
  [[nodiscard]] bool is_standard() const;
  /// Also true of what called_from() makes of such a location.
  [[nodiscard]] bool comes_from_standard() const;
  /// If this is in a standard module and `call` in a program's own text: a location that resolves to `call`, and
  /// names this line as SourceLocation::within. Otherwise this location. Thread-safe.
  [[nodiscard]] Location called_from(Location call) const;
};

struct Source {
  struct StandIns;

  std::string name;
  std::string text;
  bool is_standard = false;

  /// An instruction has room for one location, so code inlined from a standard module points at a stand-in: a Source
  /// with no text that names the module and the call. The caller's Source owns its stand-ins.
  std::shared_ptr<StandIns> stand_ins{};
  const Source* stands_in_for = nullptr;
  Location call{};

  std::string origin{};  ///< As in SourceLocation. share() moves it here from the text.
};

/// The source at the fixed address that locations need.
[[nodiscard]] std::shared_ptr<const Source> share(Source source);

inline bool Location::is_standard() const { return source != nullptr && source->is_standard; }
inline bool Location::comes_from_standard() const {
  return is_standard() || (source != nullptr && source->stands_in_for != nullptr);
}

[[noreturn]] void fail(Location where, std::string problem, std::string remedy, ErrorKind kind = ErrorKind::Type);

}  // namespace gyre::ir
