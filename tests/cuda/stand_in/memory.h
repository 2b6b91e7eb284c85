#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "tests/cuda/stand_in/api.h"

namespace stand_in {

/// What nothing has written holds this: a NaN as a float or a double, and far too large as an index.
constexpr uint64_t poison = 0x7ff5'a5a5'7ff5'a5a5;
void fill_with_poison(std::byte* data, size_t size);

std::string hex(uint64_t number);

/// A range of simulated addresses and the host memory behind it.
struct Window {
  uint64_t address = 0;
  uint64_t size = 0;
  std::byte* data = nullptr;

  bool holds(uint64_t start, uint64_t bytes) const {
    return start - address < size && bytes <= size - (start - address);
  }
  std::byte* at(uint64_t start) const { return data + (start - address); }
};

struct Allocation : Window {
  CUcontext context = nullptr;
  CUdevice device = 0;
  bool is_pinned = false;
};

/// The unified address space of all devices and of pinned host memory.
class AddressSpace {
 public:
  uint64_t allocate(size_t size, CUcontext context, CUdevice device, bool is_pinned);
  void free(uint64_t address);
  void free_all_of(CUcontext context);

  /// The allocation that contains `address`, or null.
  const Allocation* find(uint64_t address) const;
  /// The allocation through which `context` may access these bytes. Refuses with `error` if there is none.
  const Allocation& reach(uint64_t address, uint64_t bytes, CUcontext context, CUresult error) const;

  size_t count() const { return allocations_.size(); }
  size_t bytes_used_on(CUdevice device) { return used_[device]; }

 private:
  std::map<uint64_t, Allocation> allocations_;
  std::map<CUdevice, size_t> used_;
  // No host can dereference an address this high, and none is handed out twice.
  uint64_t next_address_ = uint64_t{1} << 53;
};

}  // namespace stand_in
