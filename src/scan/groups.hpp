#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "scan/nfa.hpp"
#include "scan/text.hpp"

namespace gyre::scan {

/// What each group holds on the preferred path that reads exactly `match`. Throws Error (Argument) if there is none.
[[nodiscard]] std::vector<std::optional<std::string_view>> find_groups(const Nfa& nfa, std::string_view text,
                                                                       Range match);

}  // namespace gyre::scan
