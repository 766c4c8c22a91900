#include "gyre/tier.hpp"

#include <algorithm>
#include <array>

#include "gyre/error.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

constexpr std::array<std::string_view, 4> tier_names{"auto", "interpret", "compile", "random"};

}  // namespace

std::string_view name_of(Tier tier) { return tier_names.at(static_cast<std::size_t>(tier)); }

Tier tier_named(std::string_view name) {
  const auto* const found = std::ranges::find(tier_names, lower_case(std::string(name)));
  if (found == tier_names.end())
    throw Error(ErrorKind::Argument, "there is no tier " + ticked(name), "choose auto, interpret or compile");
  return static_cast<Tier>(found - tier_names.begin());
}

}  // namespace gyre
