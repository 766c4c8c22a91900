#pragma once

#include <map>
#include <tuple>

#include "vyre/memory.hpp"

namespace gyre::vyre {

/// vyre's asynchronous copies. Each is noted in variables where it begins, and made at its wait.
class Copies : public Memory {
 protected:
  using Memory::Memory;

  /// `beginnings` are all the AsyncLoad and AsyncStore statements of the kernel.
  void declare_copies(std::span<const Statement* const> beginnings);
  void begin_copy(const Statement& copy, ir::Value offset, ir::Value size);
  void await_copy(const Statement& wait);
  /// Where an invocation ends.
  void require_no_copies();

 private:
  /// The statements that have one tag, source, destination and direction share these cells.
  struct Copy {
    const Statement* statement;
    ir::Value is_pending, offset, size;
  };
  using Route = std::tuple<std::string_view, std::string_view, Statement::Kind>;

  ir::Value any_pending(std::string_view tag);
  void move_bytes(const Copy& copy);

  std::map<std::string_view, std::map<Route, Copy>> by_tag_;
};

}  // namespace gyre::vyre
