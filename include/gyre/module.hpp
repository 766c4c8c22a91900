#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gyre/error.hpp"
#include "gyre/loops.hpp"
#include "gyre/type.hpp"

namespace gyre {

namespace runtime {
struct Entry;
}
/// How the library reaches inside its own handles.
struct Internals;

[[nodiscard]] GYRE_API std::string_view version();

/// A parameter or a result. The type tells a buffer's mutability.
struct Parameter {
  std::string name;
  Type type;
  bool has_default = false;
};

/// A checked kernel or pipeline. Immutable, cheap to copy, and valid without its module.
class GYRE_API Entry {
 public:
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] std::span<const Parameter> parameters() const;
  /// The named results, and then each queue parameter: a queue comes back as an array of the items left in it.
  [[nodiscard]] std::span<const Parameter> results() const;
  /// Whether it launches kernels from a loop or has memory that grows, so that the host may have to queue more while it
  /// runs.
  [[nodiscard]] bool has_loops() const;
  /// One for each call of a kernel that pushes to a queue. They are the same on every device.
  [[nodiscard]] std::span<const OverflowChoice> overflows() const;
  /// How each extent of a result array follows from the arguments, in postfix: "#0.1", "255", "+", "256", "/". `$2` is
  /// parameter 2, `#2` its length and `#2.0` its first extent. Operators are spelt as in Gyre, and only `select` takes
  /// three values. A formula is empty if it would need more than that, as when only the run can tell.
  [[nodiscard]] std::vector<std::vector<std::string>> extent_formulas(std::string_view result) const;
  /// Gyre text for the entry and all that it calls.
  [[nodiscard]] std::string text() const;
  /// The IR after one of the compiler's passes, for people to read: it does not compile, and its form and the passes'
  /// names may change in any release. Needs no GPU. Throws Error (Argument), naming the passes, if there is no such
  /// one.
  [[nodiscard]] std::string text_after(std::string_view pass, LoopStrategy loops = LoopStrategy::Auto) const;
  /// What a chip of compute capability `sm` would be given. Needs no GPU.
  [[nodiscard]] std::string ptx(int sm = 90) const;

 private:
  friend Internals;
  std::shared_ptr<const runtime::Entry> entry_;
};

/// A parameter as it is written, before any generic argument is known.
struct DeclaredParameter {
  std::string name;
  std::string generic;  ///< The generic parameter that is its type or that of its elements; empty if none is.
};

/// A checked program. Immutable, cheap to copy, thread-safe.
class GYRE_API Module {
 public:
  /// The entry `name`, or a generic one with its arguments, as in "scale<f32, 4>". Throws Error (Argument).
  [[nodiscard]] Entry operator[](const std::string& name) const;
  /// The kernels and pipelines of the main text, generic ones too.
  [[nodiscard]] std::vector<std::string> entry_names() const;
  /// The generic parameters of an entry; empty for most.
  [[nodiscard]] std::vector<std::string> generic_names(const std::string& entry) const;
  /// From which a host can tell a generic entry's types by its arguments. Empty for a module that was not text.
  [[nodiscard]] std::vector<DeclaredParameter> declared_parameters(const std::string& entry) const;
  /// The entries that nothing else in the module calls.
  [[nodiscard]] std::vector<std::string> main_entry_names() const;
  /// Text that compiles to the same module, with constants folded and generics and `use` written out.
  [[nodiscard]] std::string text() const;
  /// Likely mistakes in the program's own files, at most 100. They are looked for only when this is called.
  [[nodiscard]] std::vector<Warning> warnings() const;
  /// Whether it was compiled from text, so that errors can name lines.
  [[nodiscard]] bool has_source() const;
  /// The same for modules that differ only in local names, comments and layout. 64 hex digits.
  [[nodiscard]] std::string digest() const;
  /// What load_bytes() makes the same module of, in any process. It has no machine code.
  [[nodiscard]] std::string serialise() const;
  /// One PTX module for all the entries that are not generic.
  [[nodiscard]] std::string ptx(int sm = 90) const;

  struct GYRE_PRIVATE Content;

 private:
  friend Internals;
  std::shared_ptr<Content> content_;
};

struct CompileOptions {
  /// Names the text in messages. `use "file"` looks in the folder of this path.
  std::string name = "<text>";
  /// Turn off for text from people who may not read this machine's files.
  bool may_use_files = true;
};

/// Throws Error (Syntax, Type, Limit, Io) with the place and a remedy.
[[nodiscard]] GYRE_API Module compile(std::string_view text, const CompileOptions& options = {});

/// What a vyre program's file leaves to its caller.
struct VyreOptions {
  /// In workgroups. Unset, it follows from the buffers' lengths as in vyre.
  std::optional<std::array<std::uint32_t, 3>> grid{};
  /// How often the program runs over the same buffers.
  std::uint32_t iterations = 1;
  /// Needed only for a file of wire version 4 that reads both ways: false if vyre 0.6.3 or earlier wrote it.
  std::optional<bool> reduce_has_operator{};

  friend bool operator==(const VyreOptions&, const VyreOptions&) = default;
};

/// A vyre program, as the entries `main` and `dispatch`. Throws Error (Format, Limit) with a byte offset.
[[nodiscard]] GYRE_API Module import_vyre(std::string_view bytes, const VyreOptions& options = {},
                                          const std::string& name = "<vyre>");

/// Loads Gyre text, a vyre program, a module that Device::build wrote, or a standard module such as "std.bits".
/// A built module holds machine code, so load only those that you trust.
[[nodiscard]] GYRE_API Module load(const std::string& path, const VyreOptions& options = {});
/// The same for what Module::serialise gave, or a built module's file holds.
[[nodiscard]] GYRE_API Module load_bytes(std::string_view bytes);

}  // namespace gyre
