#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace gyre::test {

/// A well-typed program with `pipeline p(a: [u32], n: u32) -> (c: [u32], cells: [u64], r: u32)`. It ends, and its
/// results do not depend on any order that Gyre leaves open. A few fault.
std::string random_program(std::uint32_t seed);

/// Removes statements and whole blocks for as long as the text `still_fails`.
std::string shrink(const std::string& text, const std::function<bool(const std::string&)>& still_fails);

}  // namespace gyre::test
