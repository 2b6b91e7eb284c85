#pragma once

#include <functional>

#include "cpu/vectors.h"

namespace rushlight::core::cpu {

/// Emits loops, and advances a pointer for each access along with them. Each loop restores its pointers when
/// it ends. An unrolled step costs only a displacement in the address, unless the stride varies.
class LoopNest {
 public:
  /// A handle on one access: an index into the pointers, and a displacement from that pointer.
  struct Walk {
    size_t pointer;
    int64_t displacement;
  };

  /// Sets of pointers, so that a loop moves only those that are used in it.
  enum Group : uint8_t { inner = 1, outer = 2, tile = 4, inner_draws = 8, outer_draws = 16 };
  static constexpr int both_bodies = inner | outer;

  using Emit = std::function<void()>;
  /// Gets the number of indices to handle.
  using EmitPart = std::function<void(const Count& count)>;

  LoopNest(Emitter& emitter, const Kernel& kernel, const Word& buffers);

  /// Where the code goes when a check fails or the call is interrupted. The kernel's emitter binds it.
  const Label& failed() const { return failed_; }

  bool varies(int64_t number) const { return kernel_.varying.slot_of(number).has_value(); }
  /// The address, in the size table, of a stand-in's real value.
  Address place_of(int64_t stand_in) const;
  Count extent_of(size_t axis);

  /// Call these outside any loop. An access without a buffer counts elements from zero.
  Walk add(const Access& access, Group group);
  Walk add(const Address& stack_area, DType dtype, const Shape& strides, Group group);

  Address address(Walk walk);

  /// Emits the body as if the index of `axis` were `steps` higher.
  void ahead(size_t axis, int64_t steps, int groups, const Emit& body);
  /// Emits a loop over `extent` indices of `axis`, `part` at a time, and then the remainder. If the extent
  /// varies, the remainder is covered by each of the `smaller` part sizes in turn. Unless those end in 1, the
  /// last part's count is known only at run time.
  void in_parts(size_t axis, const Count& extent, int64_t part, int groups, const EmitPart& body,
                const Shape& smaller = {});
  /// One loop for each of these axes, the first outermost.
  void over(std::span<const size_t> axes, int groups, const Emit& body);

 private:
  struct Pointer {
    Word value;
    int buffer;
    int64_t offset;
    int64_t size;  // Of an element.
    Shape strides;
    Group group;
    Shape ahead;  // Steps along each axis.
  };

  Walk add(const Word& value, int buffer, int64_t offset, int64_t size, Shape strides, Group group);
  Word times(int64_t number, int64_t factor);
  void advance(const Word& pointer, int64_t elements, int64_t factor);
  void advance_all(size_t axis, int64_t steps, int groups);
  void rewind_all(size_t axis, const Word& steps, int groups);
  void emit_trip(size_t axis, const Count& count, int groups, const EmitPart& body);
  void poll_if_long(size_t loop_axis);
  void in_varying_parts(size_t axis, const Count& extent, const Shape& parts, int groups,
                        const EmitPart& body);

  Emitter& emitter_;
  const Kernel& kernel_;
  Word buffers_;
  Word size_table_;
  std::vector<Pointer> pointers_;
  Label failed_;
  Shape covered_;  // For each axis, the most indices that the code being emitted handles, or 0 for all.
  // The iterations until the next poll for an interrupt, if the kernel polls.
  std::optional<Address> credit_;
};

}  // namespace rushlight::core::cpu
