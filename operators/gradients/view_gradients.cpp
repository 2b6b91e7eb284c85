// The gradients of views and writes, and the tape's other helpers. A patch is sizes, strides and an offset in
// a dense parent.

#include <algorithm>
#include <numeric>

#include "operators/families.h"

namespace rushlight::core {
namespace {

/// A patch that overlaps itself is added in at most this many slices, or else element by element.
constexpr int64_t most_slices = 32;

template <class N>
BasicLayout<N> patch_layout(const Value& sizes, const Value& strides) {
  BasicLayout<N> layout{DType::F32, sizes.numbers<N>(), strides.numbers<N>()};
  if (layout.sizes.size() != layout.strides.size()) fail("a patch needs one stride for each size");
  for (N& size : layout.sizes) size = settled(size);
  return layout;
}

template <class N>
Value patch(const Args& args) {
  const auto& parent = args[0].tensor().layout_as<N>();
  BasicLayout<N> layout = patch_layout<N>(args[1], args[2]);
  const N offset = args[3].number<N>();
  const BasicReach<N> reach = layout.reach();
  if (!layout.is_empty() &&
      !(parent.is_dense() && expect(offset >= -reach.low) && expect(offset <= parent.numel() - reach.high)))
    fail("a patch leaves its parent");
  return args[0].tensor().view(std::move(layout.sizes), std::move(layout.strides), offset);
}

template <class N>
Value outermost_first(const Args& args) {
  const Numbers<N> strides = args[0].numbers<N>();
  Shape order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  // Ties go by position, within one comparison, so that row-major strides need no guard.
  std::ranges::sort(order, [&](int64_t a, int64_t b) {
    return decide(a < b ? strides[a] >= strides[b] : strides[a] > strides[b]);
  });
  return make_int_list(order);
}

/// The shortest dimension whose slices do not overlap themselves: -1 if none is needed, and None if none will
/// do.
template <class N>
Value overlap_breaker(const Args& args) {
  const BasicLayout<N> layout = patch_layout<N>(args[0], args[1]);
  if (!layout.may_overlap_itself()) return -1;
  Value best;
  N fewest = most_slices;
  for (int64_t dim = 0; dim < layout.rank(); ++dim) {
    BasicLayout<N> slice = layout;
    const N count = std::exchange(slice.sizes[dim], 1);
    // Every choice gives the same sum, so a size that varies is passed over without a guard.
    if (!proven(count <= fewest) || slice.may_overlap_itself()) continue;
    best = dim;
    fewest = count;
  }
  return best;
}

}  // namespace

void declare_view_gradients(Declarations& declarations) {
  declarations.add("rl::patch(Tensor(a) self, int[] size, int[] stride, int offset) -> Tensor(a)", Role::View,
                   RUSHLIGHT_FOR_ANY_SIZES(patch));
  declarations.add("rl::outermost_first(int[] stride) -> int[]", Role::Pure,
                   RUSHLIGHT_FOR_ANY_SIZES(outermost_first));
  declarations.add("rl::overlap_breaker(int[] size, int[] stride) -> int?", Role::Pure,
                   RUSHLIGHT_FOR_ANY_SIZES(overlap_breaker));
}

}  // namespace rushlight::core
