#pragma once

#include <string>
#include <string_view>

#include "gyre/module.hpp"
#include "ir/function.hpp"

namespace gyre::vyre {

struct Imported {
  ir::FunctionPtr main;      ///< Takes vyre's inputs, and has its outputs as results.
  ir::FunctionPtr dispatch;  ///< Works in place on all the buffers.
};

/// Whether the bytes start as one of vyre's files does, in its binary form or its text.
[[nodiscard]] bool is_vyre(std::string_view bytes, const std::string& file);
[[nodiscard]] Imported import_program(std::string_view bytes, const std::string& file, const VyreOptions& options);

}  // namespace gyre::vyre
