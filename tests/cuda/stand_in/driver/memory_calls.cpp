// The entry points that allocate, copy and fill.

#include <cstring>

#include "tests/cuda/stand_in/driver/driver.h"

using namespace stand_in;

namespace {

constexpr size_t max_pinned_bytes = size_t{1} << 36;

/// Bytes that were valid when work was queued, and are looked up again when it runs.
class Range {
 public:
  Range(uint64_t address, size_t bytes, CUcontext context)
      : address_(address), bytes_(bytes), context_(context) {
    the_driver().memory.reach(address, bytes, context, CUDA_ERROR_INVALID_VALUE);
  }

  std::byte* data() const {
    return the_driver().memory.reach(address_, bytes_, context_, CUDA_ERROR_ILLEGAL_ADDRESS).at(address_);
  }

 private:
  uint64_t address_;
  size_t bytes_;
  CUcontext context_;
};

uint64_t address_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

bool is_pageable(const Driver& driver, const void* host) {
  const Allocation* allocation = driver.memory.find(address_of(host));
  require(host && (!allocation || allocation->is_pinned), CUDA_ERROR_INVALID_VALUE,
          "the host pointer is null or a device address");
  return allocation == nullptr;
}

void submit_copy(Stream& stream, Range to, Range from, size_t bytes) {
  stream.submit([=] { std::memcpy(to.data(), from.data(), bytes); });
}

template <class T>
void submit_fill(Stream& stream, CUdeviceptr address, T value, size_t count) {
  if (count == 0) return;
  require(address % sizeof(T) == 0 && count <= SIZE_MAX / sizeof(T), CUDA_ERROR_INVALID_VALUE,
          "the address is misaligned or the count too large");
  const Range to(address, count * sizeof(T), stream.context.handle);
  stream.submit([=] { std::fill_n(reinterpret_cast<T*>(to.data()), count, value); });
}

void release(Driver& driver, uint64_t address, bool is_pinned) {
  driver.current();
  if (address == 0) return;
  const Allocation* allocation = driver.memory.find(address);
  require(allocation && allocation->address == address && allocation->is_pinned == is_pinned,
          CUDA_ERROR_INVALID_VALUE, "this is not the start of a live allocation of that kind");
  if (!is_pinned) driver.current(allocation->context);
  driver.check_captures_allow_unsafe_call();
  // The API does not promise to wait, so queued work that still needs the memory will fault.
  driver.memory.free(address);
}

template <class T>
void put(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

}  // namespace

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t bytes) {
  return enter(__func__, [&](Driver& driver) {
    const Context& context = driver.current();
    require(address && bytes > 0, CUDA_ERROR_INVALID_VALUE, "a null pointer or a size of 0");
    driver.check_captures_allow_unsafe_call();
    require(bytes <= driver.memory_size &&
                driver.memory.bytes_used_on(context.device) <= driver.memory_size - bytes,
            CUDA_ERROR_OUT_OF_MEMORY, "");
    *address = driver.memory.allocate(bytes, context.handle, context.device, false);
  });
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return enter(__func__, [&](Driver& driver) { release(driver, address, false); });
}

CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return enter(__func__, [&](Driver& driver) {
    const Context& context = driver.current();
    require(pointer && bytes > 0 && flags <= 7, CUDA_ERROR_INVALID_VALUE,
            "a null pointer, a size of 0 or unknown flags");
    driver.check_captures_allow_unsafe_call();
    require(bytes <= max_pinned_bytes, CUDA_ERROR_OUT_OF_MEMORY, "");
    *pointer = reinterpret_cast<void*>(driver.memory.allocate(bytes, context.handle, context.device, true));
  });
}

CUresult cuMemFreeHost(void* pointer) {
  return enter(__func__, [&](Driver& driver) { release(driver, address_of(pointer), true); });
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return enter(__func__, [&](Driver& driver) {
    Stream& queue = driver.stream(stream);
    if (bytes == 0) return;
    const Range target(to, bytes, queue.context.handle);
    if (!is_pageable(driver, from))
      return submit_copy(queue, target, {address_of(from), bytes, queue.context.handle}, bytes);
    queue.check_is_not_capturing("a copy from pageable memory cannot be captured");
    queue.submit([target, staged = std::string(static_cast<const char*>(from), bytes)] {
      std::memcpy(target.data(), staged.data(), staged.size());
    });
  });
}

CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return enter(__func__, [&](Driver& driver) {
    Stream& queue = driver.stream(stream);
    if (bytes == 0) return;
    const Range source(from, bytes, queue.context.handle);
    if (!is_pageable(driver, to))
      return submit_copy(queue, {address_of(to), bytes, queue.context.handle}, source, bytes);
    queue.check_is_not_capturing("a copy to pageable memory cannot be captured");
    queue.submit([=] { std::memcpy(to, source.data(), bytes); });
    queue.synchronize();
  });
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return enter(__func__, [&](Driver& driver) {
    Stream& queue = driver.stream(stream);
    if (bytes == 0) return;
    // Under unified addressing, one end may be on another device.
    const CUcontext own = queue.context.handle;
    const auto owner = [&](CUdeviceptr address) {
      const Allocation* allocation = driver.memory.find(address);
      return allocation ? allocation->context : own;
    };
    const Range target(to, bytes, owner(to));
    const Range source(from, bytes, owner(to) == own ? owner(from) : own);
    require((to < from ? from - to : to - from) >= bytes, CUDA_ERROR_INVALID_VALUE,
            "the source and the destination overlap");
    submit_copy(queue, target, source, bytes);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return enter(__func__, [&](Driver& driver) { submit_fill(driver.stream(stream), to, value, count); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return enter(__func__, [&](Driver& driver) { submit_fill(driver.stream(stream), to, value, count); });
}

// It needs no current context, since it is how a caller learns which one to use.
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return enter(__func__, [&](Driver& driver) {
    const Allocation* allocation = driver.memory.find(address);
    require(value && allocation, CUDA_ERROR_INVALID_VALUE, "");
    switch (attribute) {
      case CU_POINTER_ATTRIBUTE_CONTEXT: return put(value, allocation->context);
      case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return put(value, allocation->is_pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
      case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return put(value, allocation->device);
      case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return put(value, allocation->address);
      case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return put(value, allocation->size);
    }
    throw Refusal{CUDA_ERROR_INVALID_VALUE, "attribute " + std::to_string(attribute) + " is not simulated"};
  });
}
