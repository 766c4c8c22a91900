#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "gyre/export.h"

namespace gyre {

enum class ErrorKind : std::uint8_t {
  Syntax,       ///< The text is not Gyre.
  Type,         ///< The program breaks a rule of the language.
  Limit,        ///< A documented limit of size or nesting was passed.
  Argument,     ///< A call was refused before anything ran.
  Fault,        ///< The program did something illegal while it ran. The device stays usable.
  Timeout,      ///< A deadline or an iteration limit ended the run. The device stays usable.
  Cancelled,    ///< The caller ended the run. The device stays usable.
  OutOfMemory,  ///< The budget or the device's memory is used up.
  NoDevice,     ///< The device asked for cannot be opened.
  DeviceLost,   ///< The device failed in a way that only a new process mends.
  Driver,       ///< The CUDA driver refused a call.
  Io,           ///< A file cannot be read or written.
  Format,       ///< A file's content is not what its kind requires.
  Internal,     ///< A bug in Gyre.
};

struct SourceLocation {
  std::string file;
  std::uint32_t line = 0;    ///< From 1; 0 where the program was not made from text.
  std::uint32_t column = 0;  ///< From 1, in bytes; 0 where only the line is known.
  std::string text;          ///< The whole line.
  /// If the place is a call into a standard module, the line there that is meant, as in "std.sort:12". Else empty.
  std::string within{};
  /// The text that was compiled is a translation, and this is the place in its original, from an `//at` comment.
  bool is_translated = false;
  /// Where the text itself was written, as in "script.py:12", from a last line such as `//from script.py:12`.
  std::string origin{};
};

/// The one exception that Gyre throws. what() reads "file:line:column: problem; remedy".
class GYRE_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, std::string problem, std::string remedy, std::optional<SourceLocation> location = {});
  /// The first of several, with the rest as its `others`. what() then has a line for each.
  explicit Error(const std::vector<Error>& all);

  /// The message over several lines, with the source line and a caret; and then those of the others.
  [[nodiscard]] std::string report() const;

  ErrorKind kind;
  std::string problem;
  std::string remedy;
  std::optional<SourceLocation> location;
  std::vector<Error> others;  ///< Further errors that the compiler found in the same program.
};

/// Something in a valid program that is probably a mistake. See Module::warnings().
struct GYRE_API Warning {
  /// The message over several lines, with the source line and a caret.
  [[nodiscard]] std::string report() const;

  std::string problem;
  std::string remedy;
  SourceLocation location;
};

}  // namespace gyre
