#pragma once

#include <span>
#include <string_view>

namespace gyre {

struct StandardModule {
  std::string_view name, text;
};
/// Defined in a file that the build generates from stdlib/.
[[nodiscard]] std::span<const StandardModule> standard_modules();

}  // namespace gyre
