#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/support/small_vector.h"

// The CUDA Driver API, found at run time, so that neither building nor running needs the toolkit.

namespace rushlight::core::cuda {

enum class Result : unsigned { Success = 0, OutOfMemory = 2, StubLibrary = 34, NoDevice = 100 };
using Address = unsigned long long;
using ContextHandle = struct ContextTag*;
using Stream = struct StreamTag*;
using Event = struct EventTag*;
using ModuleHandle = struct ModuleTag*;
using FunctionHandle = struct FunctionTag*;
using GraphHandle = struct GraphTag*;
using GraphNode = struct GraphNodeTag*;
using GraphExec = struct GraphExecTag*;

enum class DeviceAttribute : unsigned { CapabilityMajor = 75, CapabilityMinor = 76 };
enum class PointerAttribute : unsigned { MemoryType = 2, DeviceOrdinal = 9 };
enum class JitOption : unsigned { ErrorLog = 5, ErrorLogSize = 6 };
enum class CaptureMode : unsigned { Relaxed = 2 };
enum class CaptureStatus : unsigned { None = 0 };
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_without_timing = 2;
inline constexpr unsigned memory_on_host = 1;

/// The first version of the driver's structure, which goes with the symbols below.
struct KernelNode {
  FunctionHandle function;
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  void** parameters;
  void** extra;
};

/// A kernel's parameters as the driver takes them. It only reads through these.
inline SmallVector<void*, 64> pointers_to(std::span<const uint64_t> words) {
  SmallVector<void*, 64> pointers;
  for (const uint64_t& word : words) pointers.push_back(const_cast<uint64_t*>(&word));
  return pointers;
}

/// The legacy default stream goes by both 0 and 1.
inline Stream as_stream(uintptr_t handle) { return handle == 1 ? nullptr : reinterpret_cast<Stream>(handle); }

/// Each line is a member of Driver, the library's symbol for it, and its parameters.
#define RUSHLIGHT_DRIVER_FUNCTIONS(X)                                                                   \
  X(init, cuInit, unsigned)                                                                             \
  X(get_version, cuDriverGetVersion, int*)                                                              \
  X(get_error_name, cuGetErrorName, Result, const char**)                                               \
  X(get_error_text, cuGetErrorString, Result, const char**)                                             \
  X(count_devices, cuDeviceGetCount, int*)                                                              \
  X(get_device, cuDeviceGet, int*, int)                                                                 \
  X(get_device_attribute, cuDeviceGetAttribute, int*, DeviceAttribute, int)                             \
  X(retain_primary_context, cuDevicePrimaryCtxRetain, ContextHandle*, int)                              \
  X(push_context, cuCtxPushCurrent_v2, ContextHandle)                                                   \
  X(pop_context, cuCtxPopCurrent_v2, ContextHandle*)                                                    \
  X(synchronize_context, cuCtxSynchronize)                                                              \
  X(allocate, cuMemAlloc_v2, Address*, size_t)                                                          \
  X(free, cuMemFree_v2, Address)                                                                        \
  X(upload, cuMemcpyHtoDAsync_v2, Address, const void*, size_t, Stream)                                 \
  X(download, cuMemcpyDtoHAsync_v2, void*, Address, size_t, Stream)                                     \
  X(copy, cuMemcpyDtoDAsync_v2, Address, Address, size_t, Stream)                                       \
  X(fill_words, cuMemsetD32Async, Address, unsigned, size_t, Stream)                                    \
  X(get_pointer_attribute, cuPointerGetAttribute, void*, PointerAttribute, Address)                     \
  X(create_stream, cuStreamCreate, Stream*, unsigned)                                                   \
  X(destroy_stream, cuStreamDestroy_v2, Stream)                                                         \
  X(synchronize, cuStreamSynchronize, Stream)                                                           \
  X(wait_for_event, cuStreamWaitEvent, Stream, Event, unsigned)                                         \
  X(create_event, cuEventCreate, Event*, unsigned)                                                      \
  X(record_event, cuEventRecord, Event, Stream)                                                         \
  X(destroy_event, cuEventDestroy_v2, Event)                                                            \
  X(load_module, cuModuleLoadDataEx, ModuleHandle*, const void*, unsigned, JitOption*, void**)          \
  X(unload_module, cuModuleUnload, ModuleHandle)                                                        \
  X(get_function, cuModuleGetFunction, FunctionHandle*, ModuleHandle, const char*)                      \
  X(launch, cuLaunchKernel, FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, Stream, void**, void**)                                                                   \
  X(begin_capture, cuStreamBeginCapture_v2, Stream, CaptureMode)                                        \
  X(end_capture, cuStreamEndCapture, Stream, GraphHandle*)                                              \
  X(get_capture_status, cuStreamIsCapturing, Stream, CaptureStatus*)                                    \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, CaptureMode*)                             \
  X(create_graph, cuGraphCreate, GraphHandle*, unsigned)                                                \
  X(add_kernel_node, cuGraphAddKernelNode, GraphNode*, GraphHandle, const GraphNode*, size_t,           \
    const KernelNode*)                                                                                  \
  X(add_child_node, cuGraphAddChildGraphNode, GraphNode*, GraphHandle, const GraphNode*, size_t,        \
    GraphHandle)                                                                                        \
  X(update_kernel_node, cuGraphExecKernelNodeSetParams, GraphExec, GraphNode, const KernelNode*)        \
  X(instantiate_graph, cuGraphInstantiateWithFlags, GraphExec*, GraphHandle, unsigned long long)        \
  X(launch_graph, cuGraphLaunch, GraphExec, Stream)                                                     \
  X(destroy_graph, cuGraphDestroy, GraphHandle)                                                         \
  X(destroy_graph_exec, cuGraphExecDestroy, GraphExec)

/// Fails with the driver's own words unless the result is Success.
void check(Result result, const char* symbol);

template <class... Parameters>
struct DriverFunction {
  const char* symbol;
  Result (*unchecked)(Parameters...) = nullptr;

  void operator()(Parameters... arguments) const { check(unchecked(arguments...), symbol); }
};

struct Driver {
#define RUSHLIGHT_DECLARE(member, symbol, ...) DriverFunction<__VA_ARGS__> member{#symbol};
  RUSHLIGHT_DRIVER_FUNCTIONS(RUSHLIGHT_DECLARE)
#undef RUSHLIGHT_DECLARE
};

/// Fails, naming the cause, if the library is missing or too old to have every function.
const Driver& driver();

/// Starts the driver, and says how many devices it has. Fails, naming the cause, if there are none.
int count_devices();

}  // namespace rushlight::core::cuda
