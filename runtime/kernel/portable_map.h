#pragma once

#include <utility>

#include "runtime/kernel/kernel.h"
#include "runtime/kernel/lanes.h"

namespace rushlight::core {

/// Where one buffer's elements lie, with a stride for each axis of the loop.
struct Strided {
  std::byte* first;
  Shape strides;
};

/// Calls `visit(addresses)` for each index of the first `axes` extents, with each buffer's address there.
template <class Visit>
void for_each_position(const Shape& extents, size_t axes, std::span<const Strided> buffers,
                       std::span<const DType> dtypes, Visit visit) {
  SmallVector<std::byte*, 6> addresses;
  for (const Strided& buffer : buffers) addresses.push_back(buffer.first);
  for (size_t axis = 0; axis < axes; ++axis) {
    if (extents[axis] == 0) return;
  }
  Shape index(axes);
  for (size_t axis = 0;; axis = 0) {
    visit(addresses.data());
    for (axis = axes; axis-- > 0;) {
      const bool wraps = ++index[axis] == extents[axis];
      const int64_t steps = wraps ? 1 - std::exchange(index[axis], 0) : 1;
      for (size_t i = 0; i < buffers.size(); ++i)
        addresses[i] += steps * buffers[i].strides[axis] * element_size(dtypes[i]);
      if (!wraps) break;
    }
    if (axis > axes) return;
  }
}

/// Runs a map's body without generated code, one instruction over a chunk of elements at a time.
/// The accesses' own strides are ignored, so one of these serves every shape.
class PortableMap {
 public:
  explicit PortableMap(const Body& body);

  /// The last buffer decides the order of the loops. Returns false if a Check failed.
  bool run(Shape extents, std::span<Strided> buffers) const;

 private:
  struct Operation {
    Instruction instruction;  // Its operands are slots; for an access, its immediate is the buffer.
    int slot;
    LaneFunction function;
  };

  bool run_chunk(std::byte* slots, std::byte* const* addresses, const Shape& strides, int64_t start,
                 size_t count) const;

  std::vector<Operation> constants_;
  std::vector<Operation> steps_;
  std::vector<DType> dtypes_;
  int slot_count_ = 0;
};

}  // namespace rushlight::core
