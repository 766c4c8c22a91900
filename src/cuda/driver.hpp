#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "gyre/error.hpp"

// The part of the CUDA driver's interface that Gyre uses, declared here so that no toolkit is needed.
// A test compares every line with cuda.h.
struct CUctx_st;
struct CUmod_st;
struct CUfunc_st;
struct CUstream_st;
struct CUevent_st;
struct CUlinkState_st;
struct CUgraph_st;
struct CUgraphNode_st;
struct CUgraphExec_st;
struct CUuserObject_st;

namespace gyre::cuda {

using Status = int;
using Address = unsigned long long;

// clang-format off
#define GYRE_CUDA_CONSTANTS(X) /* our name, cuda.h's, value */                                          \
  X(success,                CUDA_SUCCESS,                                           0)                  \
  X(invalid_value,          CUDA_ERROR_INVALID_VALUE,                               1)                  \
  X(out_of_memory,          CUDA_ERROR_OUT_OF_MEMORY,                               2)                  \
  X(not_initialized,        CUDA_ERROR_NOT_INITIALIZED,                             3)                  \
  X(deinitialized,          CUDA_ERROR_DEINITIALIZED,                               4)                  \
  X(stub_library,           CUDA_ERROR_STUB_LIBRARY,                                34)                 \
  X(device_unavailable,     CUDA_ERROR_DEVICE_UNAVAILABLE,                          46)                 \
  X(no_device,              CUDA_ERROR_NO_DEVICE,                                   100)                \
  X(invalid_ptx,            CUDA_ERROR_INVALID_PTX,                                 218)                \
  X(not_found,              CUDA_ERROR_NOT_FOUND,                                   500)                \
  X(not_ready,              CUDA_ERROR_NOT_READY,                                   600)                \
  X(illegal_address,        CUDA_ERROR_ILLEGAL_ADDRESS,                             700)                \
  X(context_is_destroyed,   CUDA_ERROR_CONTEXT_IS_DESTROYED,                        709)                \
  X(cooperative_too_large,  CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,                720)                \
  X(system_not_ready,       CUDA_ERROR_SYSTEM_NOT_READY,                            802)                \
  X(driver_mismatch,        CUDA_ERROR_SYSTEM_DRIVER_MISMATCH,                      803)                \
  X(compat_not_supported,   CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE,              804)                \
  X(first_capture_error,    CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,                  900)                \
  X(capture_implicit,       CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,                     906)                \
  X(last_capture_error,     CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,                 908)                \
  X(legacy_stream_lookup,   CU_GET_PROC_ADDRESS_LEGACY_STREAM,                      1)                  \
  X(processor_count,        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,               16)                 \
  X(capability_major,       CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,           75)                 \
  X(capability_minor,       CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,           76)                 \
  X(has_cooperative_launch, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH,                 95)                 \
  X(most_shared_bytes,      CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,  97)                 \
  X(dynamic_shared_limit,   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,        8)                  \
  X(pointer_device,         CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,                    9)                  \
  X(pointer_memory_type,    CU_POINTER_ATTRIBUTE_MEMORY_TYPE,                       2)                  \
  X(device_memory,          CU_MEMORYTYPE_DEVICE,                                   2)                  \
  X(non_blocking,           CU_STREAM_NON_BLOCKING,                                 1)                  \
  X(disable_timing,         CU_EVENT_DISABLE_TIMING,                                2)                  \
  X(host_mapped,            CU_MEMHOSTALLOC_DEVICEMAP,                              2)                  \
  X(relaxed_capture,        CU_STREAM_CAPTURE_MODE_RELAXED,                         2)                  \
  X(capture_active,         CU_STREAM_CAPTURE_STATUS_ACTIVE,                        1)                  \
  X(no_destructor_sync,     CU_USER_OBJECT_NO_DESTRUCTOR_SYNC,                      1)                  \
  X(move_reference,         CU_GRAPH_USER_OBJECT_MOVE,                              1)                  \
  X(conditional_node,       CU_GRAPH_NODE_TYPE_CONDITIONAL,                         13)                 \
  X(while_node,             CU_GRAPH_COND_TYPE_WHILE,                               1)                  \
  X(input_ptx,              CU_JIT_INPUT_PTX,                                       1)                  \
  X(error_log,              CU_JIT_ERROR_LOG_BUFFER,                                5)                  \
  X(error_log_size,         CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,                     6)

// The version selects the signature, so each is fixed here and never taken from the driver.
// Those that are newer than the driver stay null.
#define GYRE_CUDA_FUNCTIONS(X) /* name, version, parameters */                                                         \
  X(cuInit,                        2000,  unsigned)                                                                    \
  X(cuGetErrorName,                6000,  Status, const char**)                                                        \
  X(cuDeviceGetCount,              2000,  int*)                                                                        \
  X(cuDeviceGet,                   2000,  int*, int)                                                                   \
  X(cuDeviceGetName,               2000,  char*, int, int)                                                             \
  X(cuDeviceGetAttribute,          2000,  int*, int, int)                                                              \
  X(cuDeviceTotalMem,              3020,  std::size_t*, int)                                                           \
  X(cuDevicePrimaryCtxRetain,      7000,  CUctx_st**, int)                                                             \
  X(cuDevicePrimaryCtxRelease,     11000, int)                                                                         \
  X(cuCtxPushCurrent,              4000,  CUctx_st*)                                                                   \
  X(cuCtxPopCurrent,               4000,  CUctx_st**)                                                                  \
  X(cuThreadExchangeStreamCaptureMode, 10010, int*)                                                                    \
  X(cuMemAlloc,                    3020,  Address*, std::size_t)                                                       \
  X(cuMemFree,                     3020,  Address)                                                                     \
  X(cuMemHostAlloc,                2020,  void**, std::size_t, unsigned)                                               \
  X(cuMemFreeHost,                 2000,  void*)                                                                       \
  X(cuMemHostRegister,             6050,  void*, std::size_t, unsigned)                                                \
  X(cuMemHostUnregister,           4000,  void*)                                                                       \
  X(cuPointerGetAttributes,        7000,  unsigned, int*, void**, Address)                                             \
  X(cuMemcpyAsync,                 4000,  Address, Address, std::size_t, CUstream_st*)                                 \
  X(cuMemsetD8Async,               3020,  Address, unsigned char, std::size_t, CUstream_st*)                           \
  X(cuMemsetD16Async,              3020,  Address, unsigned short, std::size_t, CUstream_st*)                          \
  X(cuMemsetD32Async,              3020,  Address, unsigned, std::size_t, CUstream_st*)                                \
  X(cuStreamCreate,                2000,  CUstream_st**, unsigned)                                                     \
  X(cuStreamDestroy,               4000,  CUstream_st*)                                                                \
  X(cuStreamQuery,                 2000,  CUstream_st*)                                                                \
  X(cuStreamSynchronize,           2000,  CUstream_st*)                                                                \
  X(cuStreamWaitEvent,             3020,  CUstream_st*, CUevent_st*, unsigned)                                         \
  X(cuStreamIsCapturing,           10000, CUstream_st*, int*)                                                          \
  X(cuStreamGetCaptureInfo,        11030, CUstream_st*, int*, std::uint64_t*, CUgraph_st**, CUgraphNode_st* const**,   \
                                          std::size_t*)                                                                \
  X(cuUserObjectCreate,            11030, CUuserObject_st**, void*, void (*)(void*), unsigned, unsigned)               \
  X(cuGraphRetainUserObject,       11030, CUgraph_st*, CUuserObject_st*, unsigned, unsigned)                           \
  X(cuEventCreate,                 2000,  CUevent_st**, unsigned)                                                      \
  X(cuEventDestroy,                4000,  CUevent_st*)                                                                 \
  X(cuEventRecord,                 2000,  CUevent_st*, CUstream_st*)                                                   \
  X(cuEventQuery,                  2000,  CUevent_st*)                                                                 \
  X(cuEventSynchronize,            2000,  CUevent_st*)                                                                 \
  X(cuEventElapsedTime,            2000,  float*, CUevent_st*, CUevent_st*)                                            \
  X(cuLinkCreate,                  6050,  unsigned, int*, void**, CUlinkState_st**)                                    \
  X(cuLinkAddData,                 6050,  CUlinkState_st*, int, void*, std::size_t, const char*, unsigned, int*, void**) \
  X(cuLinkComplete,                5050,  CUlinkState_st*, void**, std::size_t*)                                       \
  X(cuLinkDestroy,                 5050,  CUlinkState_st*)                                                             \
  X(cuModuleLoadData,              2000,  CUmod_st**, const void*)                                                     \
  X(cuModuleUnload,                2000,  CUmod_st*)                                                                   \
  X(cuModuleGetFunction,           2000,  CUfunc_st**, CUmod_st*, const char*)                                         \
  X(cuFuncSetAttribute,            9000,  CUfunc_st*, int, int)                                                        \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, int*, CUfunc_st*, int, std::size_t)                             \
  X(cuLaunchKernel,                4000,  CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,      \
                                          unsigned, CUstream_st*, void**, void**)                                      \
  X(cuLaunchCooperativeKernel,     9000,  CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,      \
                                          unsigned, CUstream_st*, void**)                                              \
  X(cuGraphCreate,                 10000, CUgraph_st**, unsigned)                                                      \
  X(cuGraphDestroy,                10000, CUgraph_st*)                                                                 \
  X(cuGraphAddKernelNode,          12000, CUgraphNode_st**, CUgraph_st*, CUgraphNode_st* const*, std::size_t,          \
                                          const KernelNode*)                                                           \
  X(cuGraphAddNode,                12020, CUgraphNode_st**, CUgraph_st*, CUgraphNode_st* const*, std::size_t,          \
                                          ConditionalNode*)                                                            \
  X(cuGraphConditionalHandleCreate, 12030, std::uint64_t*, CUgraph_st*, CUctx_st*, unsigned, unsigned)                 \
  X(cuGraphInstantiateWithFlags,   11040, CUgraphExec_st**, CUgraph_st*, unsigned long long)                           \
  X(cuGraphExecKernelNodeSetParams, 12000, CUgraphExec_st*, CUgraphNode_st*, const KernelNode*)                        \
  X(cuGraphLaunch,                 10000, CUgraphExec_st*, CUstream_st*)                                               \
  X(cuGraphExecDestroy,            10000, CUgraphExec_st*)
// clang-format on

#define GYRE_CUDA_CONSTANT(name, theirs, value) inline constexpr int name = value;
GYRE_CUDA_CONSTANTS(GYRE_CUDA_CONSTANT)
#undef GYRE_CUDA_CONSTANT

/// CUDA_KERNEL_NODE_PARAMS_v2.
struct KernelNode {
  CUfunc_st* function;
  unsigned grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes;
  void** parameters;
  void** extra = nullptr;
  void* kernel = nullptr;
  CUctx_st* context = nullptr;
};

/// CUgraphNodeParams, for a WHILE node.
struct ConditionalNode {
  int type = conditional_node;
  std::array<int, 3> reserved{};
  std::uint64_t handle = 0;
  int kind = while_node;
  unsigned size = 1;
  CUgraph_st** bodies = nullptr;
  CUctx_st* context = nullptr;
  std::array<std::int64_t, 26> padding{};
};

/// The driver, as a table. Tests fill it with a fake.
struct Driver {
#define GYRE_CUDA_MEMBER(name, version, ...) Status (*name)(__VA_ARGS__) = nullptr;
  GYRE_CUDA_FUNCTIONS(GYRE_CUDA_MEMBER)
#undef GYRE_CUDA_MEMBER
  int version = 0;
  /// Creating a stream can wait for every running kernel, so a device makes this many when it opens.
  std::size_t streams_ahead = 0;
  std::string build;        ///< Tells two drivers of one version apart.
  unsigned generation = 0;  ///< The process's, when CUDA was started.

  /// Throws the Error for a failed call; `action` says what was being done.
  void check(Status status, std::string_view action) const {
    if (status != success) throw error(status, action);
  }
  [[nodiscard]] Error error(Status status, std::string_view action) const;
  /// Throws in a child that was forked after CUDA started.
  void require_same_process() const;
};

/// Opens the library and starts CUDA. Throws Error (NoDevice) that names what is missing.
[[nodiscard]] Driver load_driver(const std::string& library);
/// That of libcuda.so.1, loaded once and never unloaded.
[[nodiscard]] const Driver& system_driver();

}  // namespace gyre::cuda
