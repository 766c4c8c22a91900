#pragma once

#include "ir/function.hpp"

namespace gyre::passes {

/// From the flat level to the addressed one: launches lose their Spans, and each Pointer takes its address and says
/// how the memory is used.
[[nodiscard]] ir::Function address_launches(ir::Function flat);

/// Whether the root of an access is a view that its launch never writes. For the flat level, where only the Span can
/// tell: a Pointer gets its Use from address_launches().
[[nodiscard]] bool is_only_read(const ir::Function& flat, ir::Value root);

}  // namespace gyre::passes
