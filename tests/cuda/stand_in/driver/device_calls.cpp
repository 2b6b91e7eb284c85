// The entry points for the driver itself, devices and contexts.

#include <cstdio>

#include "tests/cuda/stand_in/driver/driver.h"

using namespace stand_in;

namespace {

struct Description {
  CUresult code;
  const char* name;
  const char* text;
};

#define STAND_IN_DESCRIPTION(name, code, text) {name, #name, text},
constexpr Description descriptions[] = {STAND_IN_RESULTS(STAND_IN_DESCRIPTION)};

void describe(CUresult error, const char* Description::*field, const char*& result) {
  result = nullptr;
  for (const Description& description : descriptions) {
    if (description.code == error) result = description.*field;
  }
  require(result != nullptr, CUDA_ERROR_INVALID_VALUE, "");
}

int value_of(CUdevice_attribute attribute, int capability) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
      return max_block[attribute - CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X];
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return max_grid[attribute - CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X];
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return ptx::max_shared_bytes;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return ptx::warp_size;
    // Few, so that small tensors already take a grid-stride loop round more than once.
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 2;
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING: return 1;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return capability % 10;
  }
  throw Refusal{CUDA_ERROR_INVALID_VALUE, "attribute " + std::to_string(attribute) + " is not simulated"};
}

Context& live_context(Driver& driver, CUcontext handle) {
  const auto found = driver.contexts.live.find(handle);
  require(found != driver.contexts.live.end() && found->second->references > 0, CUDA_ERROR_INVALID_CONTEXT,
          "the context was never valid, or has been destroyed");
  return *found->second;
}

}  // namespace

CUresult cuInit(unsigned flags) {
  return enter_uninitialized(__func__, [&](Driver& driver) {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    require(driver.device_count > 0, CUDA_ERROR_NO_DEVICE, "");
    driver.is_initialized = true;
  });
}

CUresult cuDriverGetVersion(int* version) {
  return enter_uninitialized(__func__, [&](Driver& driver) { pointee(version) = driver.version; });
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  return enter_uninitialized(__func__, [&](Driver&) { describe(error, &Description::name, pointee(name)); });
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  return enter_uninitialized(__func__, [&](Driver&) { describe(error, &Description::text, pointee(text)); });
}

CUresult cuDeviceGetCount(int* count) {
  return enter(__func__, [&](Driver& driver) { pointee(count) = driver.device_count; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return enter(__func__, [&](Driver& driver) {
    driver.check_device(ordinal);
    pointee(device) = ordinal;
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return enter(__func__, [&](Driver& driver) {
    driver.check_device(device);
    pointee(value) = value_of(attribute, driver.capability_of(device));
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return enter(__func__, [&](Driver& driver) {
    driver.check_device(device);
    require(name && length > 0, CUDA_ERROR_INVALID_VALUE, "there is no room for the name");
    std::snprintf(name, length, "Stand-in GPU %d (simulated)", device);
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return enter(__func__, [&](Driver& driver) {
    driver.check_device(device);
    Context*& primary = driver.primary_contexts[device];
    if (!primary) primary = &driver.create_context(device, true);
    pointee(context) = primary->handle;
    ++primary->references;
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return enter(__func__, [&](Driver& driver) {
    driver.check_device(device);
    Context* primary = driver.primary_contexts[device];
    require(primary && primary->references > 0, CUDA_ERROR_INVALID_CONTEXT,
            "the primary context is not retained");
    if (--primary->references == 0) driver.destroy(*primary);
  });
}

CUresult cuCtxCreate_v2(CUcontext* context, unsigned flags, CUdevice device) {
  return enter(__func__, [&](Driver& driver) {
    driver.check_device(device);
    require(context && flags <= 0xff, CUDA_ERROR_INVALID_VALUE, "a null pointer or unknown flags");
    Context& created = driver.create_context(device, false);
    created.references = 1;
    driver.context_stacks[this_thread()].push_back(&created);
    *context = created.handle;
  });
}

CUresult cuCtxDestroy_v2(CUcontext context) {
  return enter(__func__, [&](Driver& driver) {
    Context& doomed = live_context(driver, context);
    require(!doomed.is_primary, CUDA_ERROR_INVALID_CONTEXT, "a primary context is released, not destroyed");
    driver.destroy(doomed);
    std::vector<Context*>& stack = driver.context_stacks[this_thread()];
    if (!stack.empty() && stack.back() == &doomed) stack.pop_back();
  });
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  return enter(__func__, [&](Driver& driver) {
    driver.context_stacks[this_thread()].push_back(&live_context(driver, context));
  });
}

CUresult cuCtxPopCurrent_v2(CUcontext* context) {
  return enter(__func__, [&](Driver& driver) {
    std::vector<Context*>& stack = driver.context_stacks[this_thread()];
    require(!stack.empty(), CUDA_ERROR_INVALID_CONTEXT, "the thread has no current context");
    if (context) *context = stack.back()->handle;
    stack.pop_back();
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return enter(__func__, [&](Driver& driver) {
    const std::vector<Context*>& stack = driver.context_stacks[this_thread()];
    pointee(context) = stack.empty() ? nullptr : stack.back()->handle;
  });
}

CUresult cuCtxSynchronize() {
  return enter(__func__, [&](Driver& driver) {
    Context& context = driver.current();
    for (const std::shared_ptr<Stream>& stream : context.busy)
      stream->check_is_not_capturing("a stream of the context is capturing");
    driver.check_captures_allow_unsafe_call();
    context.finish();
    context.check_is_healthy();
  });
}
