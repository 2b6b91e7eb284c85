#pragma once

#include <functional>
#include <map>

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

  /// `buffers` is where the first buffer's address lies. The code jumps to `failed` if it is interrupted.
  LoopNest(Emitter& emitter, const Kernel& kernel, const Address& buffers, const Label& failed);

  /// Where the value of a size that varies lies.
  Address place_of(Size size) const;
  /// A new register that holds `size * factor`.
  Word times(Size size, int64_t factor);
  /// Whether unrolled steps along the axis can be displacements, for elements of `bytes` bytes.
  bool is_displacement(size_t axis, Size stride, int64_t bytes) const;
  Count extent_of(size_t axis);

  /// Call these outside any loop. An access without a buffer counts elements from zero.
  Walk add(const Access& access, Group group);
  Walk add(const Address& stack_area, DType dtype, const Shape& strides, Group group);

  Address address(Walk walk);
  /// Adds `stride * factor` bytes to an address that has no index, in a new register.
  Address stepped(const Address& address, Size stride, int64_t factor);
  /// Changes how later loops move the walk. It must not be `ahead` along that axis.
  void set_stride(Walk walk, size_t axis, Size stride) { pointers_[walk.pointer].strides[axis] = stride; }

  /// Emits the body as if the index of `axis` were `steps` higher.
  void ahead(size_t axis, int64_t steps, int groups, const Emit& body);
  /// Emits a loop over `extent` indices of `axis`, `part` at a time, and then the remainder. If the extent
  /// varies, the remainder is covered by each of the `smaller` part sizes in turn. Unless those end in 1, the
  /// last part's count is known only at run time.
  void in_parts(size_t axis, const Count& extent, int64_t part, int groups, const EmitPart& body,
                const Shape& smaller = {});
  /// Like `in_parts`, but an extent that varies is covered by the `tile_heights` of `most`, as
  /// `first_tile_heights` says.
  void in_tiles(size_t axis, const Count& extent, int64_t most, int groups, const EmitPart& body);
  /// Like `in_parts`, but if the extent varies the body is emitted once, with a count known only at run time.
  void in_blocks(size_t axis, const Count& extent, int64_t most, int groups, const EmitPart& body);
  /// One loop for each of these axes, the first outermost.
  void over(std::span<const size_t> axes, int groups, const Emit& body);

  /// A poll for an interrupt may run the host's code, which may change any register that a call may change.
  /// These are for state that the register allocator does not know of.
  void without_polls(const Emit& loops);
  void after_each_poll(Emit emit) { after_poll_ = std::move(emit); }

 private:
  struct Pointer {
    Word value;
    int buffer;
    Size offset;
    int64_t size;  // Of an element.
    Sizes strides;
    Group group;
    Shape ahead;  // Steps along each axis.
    // A register that holds `value` moved by `moved_by`: those steps of `ahead` that are no displacements.
    std::optional<Word> moved{};
    Shape moved_by{};
  };

  Walk add(const Word& value, int buffer, Size offset, int64_t size, Sizes strides, Group group);
  Word address_of_buffer(int64_t buffer);
  Source distance(Size stride, int64_t factor);
  void advance_all(size_t axis, int64_t steps, int groups);
  void restoring_pointers(size_t axis, int groups, const Emit& loops);
  void jump_unless_first(const Word& left, int64_t height, const Shape& first_heights, const Label& target);
  void emit_trip(size_t axis, const Count& count, int groups, const EmitPart& body);
  bool poll_if_long(size_t loop_axis);
  void in_varying_parts(size_t axis, const Count& extent, const Shape& parts, int groups,
                        const EmitPart& body);

  Emitter& emitter_;
  const Kernel& kernel_;
  Address buffers_;
  Word parameters_;
  Emitter::Mark prologue_ = nullptr;
  // Stack slots that the prologue fills, by the position of a parameter and the factor it is multiplied by.
  std::map<std::pair<size_t, int64_t>, Address> distances_;
  std::vector<Pointer> pointers_;
  Label failed_;
  Shape covered_;  // For each axis, the most indices that the code being emitted handles, or 0 for all.
  // The iterations until the next poll for an interrupt, if the kernel polls.
  std::optional<Address> credit_;
  Emit after_poll_;
  bool is_counted_ = false;  // Whether an enclosing trip polls often enough for the code being emitted.
};

}  // namespace rushlight::core::cpu
