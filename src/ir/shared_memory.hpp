#pragma once

#include <map>

#include "ir/function.hpp"

namespace gyre::ir {

/// Where each Shared of a GPU kernel lies in its block's shared memory. Those of no step come first, and then those of
/// each step start again from the same place.
struct SharedMemory {
  explicit SharedMemory(const Function& kernel) {
    std::map<std::uint16_t, std::uint32_t> used;
    for (std::uint32_t at = 0; at < kernel.size(); ++at) {
      if (kernel.ops[at] != Op::Shared) continue;
      const Storage storage = kernel.code[at].storage();
      offsets[at] = used[storage.step];
      used[storage.step] += storage.bytes;
    }
    for (auto& [at, offset] : offsets) {
      if (kernel.code[at].storage().step != 0) offset += used[0];
      bytes = std::max(bytes, offset + kernel.code[at].storage().bytes);
    }
  }

  std::map<std::uint32_t, std::uint32_t> offsets;
  std::uint32_t bytes = 0;
};

}  // namespace gyre::ir
