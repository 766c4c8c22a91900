#pragma once

#include "cuda/library.hpp"

namespace gyre::cuda {

[[nodiscard]] std::unique_ptr<runtime::Executable> compile(const runtime::Request& request,
                                                           passes::SplitOptions options, const Context& context,
                                                           Library& library, runtime::Backend& backend);

}  // namespace gyre::cuda
