#include "tests/cuda/stand_in/memory.h"

#include <charconv>
#include <cstdlib>
#include <cstring>

#include "tests/cuda/stand_in/refusal.h"

namespace stand_in {
namespace {

constexpr uint64_t promised_alignment = 256;
constexpr uint64_t gap = 1 << 24;

}  // namespace

void fill_with_poison(std::byte* data, size_t size) {
  for (; size >= sizeof poison; data += sizeof poison, size -= sizeof poison)
    std::memcpy(data, &poison, sizeof poison);
  if (size > 0) std::memcpy(data, &poison, size);
}

std::string hex(uint64_t number) {
  char text[18] = "0x";
  return {text, std::to_chars(text + 2, std::end(text), number, 16).ptr};
}

uint64_t AddressSpace::allocate(size_t size, CUcontext context, CUdevice device, bool is_pinned) {
  void* storage = nullptr;
  require(posix_memalign(&storage, promised_alignment, size) == 0, CUDA_ERROR_OUT_OF_MEMORY,
          "the host has too little memory to simulate this allocation");
  auto* data = static_cast<std::byte*>(storage);
  fill_with_poison(data, size);
  auto address = reinterpret_cast<uint64_t>(data);
  if (!is_pinned) {
    address = next_address_ + promised_alignment;
    next_address_ += (size / gap + 2) * gap;
    used_[device] += size;
  }
  allocations_[address] = {{address, size, data}, context, device, is_pinned};
  return address;
}

void AddressSpace::free(uint64_t address) {
  const Allocation allocation = allocations_.extract(address).mapped();
  if (!allocation.is_pinned) used_[allocation.device] -= allocation.size;
  std::free(allocation.data);
}

void AddressSpace::free_all_of(CUcontext context) {
  for (auto next = allocations_.begin(); next != allocations_.end();) {
    const Allocation& allocation = (next++)->second;
    if (allocation.context == context) free(allocation.address);
  }
}

const Allocation* AddressSpace::find(uint64_t address) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  const Allocation& allocation = std::prev(after)->second;
  return allocation.holds(address, 1) ? &allocation : nullptr;
}

const Allocation& AddressSpace::reach(uint64_t address, uint64_t bytes, CUcontext context,
                                      CUresult error) const {
  const auto refusal = [&](const std::string& problem) {
    return Refusal{error, "the " + std::to_string(bytes) + " bytes at " + hex(address) + " " + problem};
  };
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) throw refusal("are in no allocation");
  const Allocation& nearest = std::prev(after)->second;
  if (!nearest.holds(address, bytes)) {
    throw refusal("are in no allocation; the one before has " + std::to_string(nearest.size) + " bytes at " +
                  hex(nearest.address));
  }
  if (!nearest.is_pinned && nearest.context != context) {
    throw refusal("belong to another context, on device " + std::to_string(nearest.device));
  }
  return nearest;
}

}  // namespace stand_in
