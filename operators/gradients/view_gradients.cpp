// The gradients of views and writes, and the tape's other helpers. A patch is sizes, strides and an offset in
// a dense parent.

#include <algorithm>
#include <numeric>

#include "operators/families.h"

namespace rushlight::core {
namespace {

/// A patch that overlaps itself is added in at most this many slices, or else element by element.
constexpr int64_t most_slices = 32;

Value patch(const Args& args) {
  const Tensor& parent = args[0].tensor();
  TensorRef view = parent.view(args[1].shape(), args[2].shape(), args[3].integer());
  if (view->sizes().size() != view->strides().size()) fail("a patch needs one stride for each size");
  const Reach reach = view->layout().reach();
  const bool fits = args[3].integer() + reach.low >= 0 && args[3].integer() + reach.high <= parent.numel();
  if (reach.high != 0 && !(parent.layout().is_dense() && fits)) fail("a patch leaves its parent");
  return view;
}

Value outermost_first(const Args& args) {
  const Shape strides = args[0].shape();
  Shape order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t dim) { return std::pair(-strides[dim], dim); });
  return make_int_list(order);
}

/// The shortest dimension whose slices do not overlap themselves: -1 if none is needed, and None if none will
/// do.
Value overlap_breaker(const Args& args) {
  const Layout layout{DType::F32, args[0].shape(), args[1].shape()};
  if (layout.sizes.size() != layout.strides.size()) fail("a patch needs one stride for each size");
  if (!layout.may_overlap_itself()) return -1;
  Value best;
  for (int64_t dim = 0; dim < layout.rank(); ++dim) {
    Layout slice = layout;
    const int64_t count = std::exchange(slice.sizes[dim], 1);
    if (!slice.may_overlap_itself() && count <= (best.is_none() ? most_slices : layout.sizes[best.integer()]))
      best = dim;
  }
  return best;
}

}  // namespace

void declare_view_gradients(Declarations& declarations) {
  declarations.add("rl::patch(Tensor(a) self, int[] size, int[] stride, int offset) -> Tensor(a)", Role::View,
                   patch);
  declarations.add("rl::outermost_first(int[] stride) -> int[]", Role::Pure, outermost_first);
  declarations.add("rl::overlap_breaker(int[] size, int[] stride) -> int?", Role::Pure, overlap_breaker);
}

}  // namespace rushlight::core
