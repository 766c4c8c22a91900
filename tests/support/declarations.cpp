// Compiles only if Gyre's declarations of the driver agree with NVIDIA's headers.
#include <cuda.h>
#include <cudaTypedefs.h>

#include <type_traits>

#include "cuda/driver.hpp"

namespace {

using gyre::cuda::ConditionalNode;
using gyre::cuda::KernelNode;

/// We write an int for each of cuda.h's enums, and our own for its structs; all else must be the same type.
template <class Ours, class Theirs>
constexpr bool same_type() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return same_type<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else if constexpr (std::is_enum_v<Theirs>) {
    return std::is_same_v<Ours, int> && sizeof(Theirs) == sizeof(int);
  } else if constexpr (std::is_same_v<Ours, const KernelNode>) {
    return std::is_same_v<Theirs, const CUDA_KERNEL_NODE_PARAMS_v2>;
  } else if constexpr (std::is_same_v<Ours, ConditionalNode>) {
    return std::is_same_v<Theirs, CUgraphNodeParams>;
  } else {
    return std::is_same_v<Ours, Theirs>;
  }
}

template <class... Ours, class... Theirs>
constexpr bool same_signature(int (* /*ours*/)(Ours...), CUresult (* /*theirs*/)(Theirs...)) {
  return (same_type<Ours, Theirs>() && ...);
}

#define SAME_FUNCTION(name, version, ...) \
  static_assert(same_signature(static_cast<int (*)(__VA_ARGS__)>(nullptr), PFN_##name##_v##version{}), #name);
#define SAME_CONSTANT(name, theirs, value) static_assert(gyre::cuda::name == static_cast<int>(theirs), #theirs);
#define SAME_OFFSET(ours, theirs) \
  static_assert(offsetof(KernelNode, ours) == offsetof(CUDA_KERNEL_NODE_PARAMS_v2, theirs));

using gyre::cuda::Address;
using gyre::cuda::Status;
GYRE_CUDA_FUNCTIONS(SAME_FUNCTION)
GYRE_CUDA_CONSTANTS(SAME_CONSTANT)

static_assert(sizeof(KernelNode) == sizeof(CUDA_KERNEL_NODE_PARAMS_v2));
SAME_OFFSET(function, func)
SAME_OFFSET(grid_x, gridDimX)
SAME_OFFSET(block_x, blockDimX)
SAME_OFFSET(shared_bytes, sharedMemBytes)
SAME_OFFSET(parameters, kernelParams)
SAME_OFFSET(extra, extra)
SAME_OFFSET(kernel, kern)
SAME_OFFSET(context, ctx)

static_assert(sizeof(ConditionalNode) == sizeof(CUgraphNodeParams));
static_assert(offsetof(ConditionalNode, handle) == offsetof(CUgraphNodeParams, conditional.handle));
static_assert(offsetof(ConditionalNode, kind) == offsetof(CUgraphNodeParams, conditional.type));
static_assert(offsetof(ConditionalNode, size) == offsetof(CUgraphNodeParams, conditional.size));
static_assert(offsetof(ConditionalNode, bodies) == offsetof(CUgraphNodeParams, conditional.phGraph_out));
static_assert(offsetof(ConditionalNode, context) == offsetof(CUgraphNodeParams, conditional.ctx));

}  // namespace
