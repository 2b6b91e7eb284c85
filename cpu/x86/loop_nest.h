#pragma once

#include <functional>

#include "cpu/x86/vectors.h"

namespace rushlight::core::cpu {

/// Emits loops, and keeps a pointer for each access in step with them. All extents are constants, so
/// each loop puts its pointers back afterwards, and a fixed position costs only a displacement.
class LoopNest {
 public:
  /// Names one access.
  struct Walk {
    size_t pointer;
    int64_t displacement;
  };

  /// Sets of pointers, so that a loop moves only those that are used in it.
  enum Group : uint8_t { inner = 1, outer = 2, tile = 4, inner_draws = 8, outer_draws = 16 };

  using Emit = std::function<void()>;
  /// Gets the number of indices to handle.
  using EmitPart = std::function<void(int64_t count)>;

  LoopNest(x86::Compiler& compiler, const Shape& extents, const x86::Gp& buffers)
      : cc_(compiler), extents_(extents), buffers_(buffers) {}

  /// Call these outside any loop. An access without a buffer counts elements from zero.
  Walk add(const Access& access, Group group);
  Walk add(const x86::Mem& stack_area, DType dtype, const Shape& strides, Group group);

  x86::Mem address(Walk walk) const;

  /// Emits the body as if the index of `axis` were `steps` higher.
  void ahead(size_t axis, int64_t steps, int groups, const Emit& body);
  /// Covers `extent` indices of `axis` in parts of `part`, and then the rest.
  void in_parts(size_t axis, int64_t extent, int64_t part, int groups, const EmitPart& body);
  /// One loop for each of these axes, the first outermost.
  void over(std::span<const size_t> axes, int groups, const Emit& body);

 private:
  struct Pointer {
    x86::Gp value;
    int buffer;
    int64_t offset;
    Shape byte_strides;
    Group group;
    int64_t ahead = 0;
  };

  Shape byte_strides(Shape strides, int64_t size) const;
  void advance(const x86::Gp& pointer, int64_t bytes);
  void advance_all(size_t axis, int64_t steps, int groups);

  x86::Compiler& cc_;
  Shape extents_;
  x86::Gp buffers_;
  std::vector<Pointer> pointers_;
};

}  // namespace rushlight::core::cpu
