#pragma once

#include "ir/function.hpp"
#include "vyre/wire.hpp"

namespace gyre::vyre {

/// The pipeline that takes vyre's inputs, calls `dispatch`, and has vyre's outputs as its results.
[[nodiscard]] ir::FunctionPtr make_main(const Program& program, const ir::FunctionPtr& dispatch);

}  // namespace gyre::vyre
