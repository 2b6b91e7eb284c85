// Sorting, and the statistics that pick elements by their rank.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "operators/elementwise/copy.h"
#include "operators/families.h"
#include "operators/reductions/lines.h"
#include "runtime/support/interruption.h"

namespace rushlight::core {
namespace {

/// The layout of the result, which holds the positions of the first `count` elements in sorted order.
Layouts order_layout(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t dim = wrap_dim(args[1].integer(), self.rank());
  const int64_t count = args[3].integer();
  Shape sizes = self.sizes();
  if (count < 0 || count > (sizes.empty() ? 1 : sizes[dim]))
    fail("IndexError: k is out of range for dimension {} of {}", dim, to_string(self.layout()));
  if (!sizes.empty()) sizes[dim] = count;
  return {Layout::contiguous(DType::I64, std::move(sizes))};
}

/// Orders the first `count` places of each line. Stable, with NaN above every number.
template <class T>
void order_lines(const Tensor& lines, const Tensor& orders, bool descending, int64_t count) {
  const auto is_below = [](T a, T b) { return a < b || (!std::isnan(a) && std::isnan(b)); };
  const int64_t length = lines.sizes().back();
  WorkMeter meter;
  for (int64_t start = 0, end = lines.numel(); start < end; start += length) {
    const T* keys = lines.data<T>() + start;
    int64_t* order = orders.edit<int64_t>() + start;
    std::iota(order, order + length, int64_t{0});
    // Ties go by position, since std::stable_sort would allocate.
    const auto precedes = [&](int64_t a, int64_t b) {
      meter.add(1);
      if (is_below(keys[a], keys[b])) return !descending;
      return is_below(keys[b], keys[a]) ? descending : a < b;
    };
    std::nth_element(order, order + count, order + length, precedes);
    std::sort(order, order + count, precedes);
  }
}

void sort_order(const Args& args, std::span<const TensorRef> results) {
  const TensorRef lines = packed_lines(args[0].tensor(), args[1].integer());
  const TensorRef orders = Tensor::empty(DType::I64, lines->sizes());
  const TensorRef wanted = lines_of(*results[0], args[1].integer());
  const auto order = lines->dtype() == DType::F64 ? order_lines<double> : order_lines<int64_t>;
  order(*lines, *orders, args[2].boolean(), wanted->sizes().back());
  copy_elements(*wanted, *orders->view(wanted->sizes(), orders->strides()));
}

}  // namespace

void declare_ordering(Declarations& declarations) {
  declarations.compute("rl::sort_order(Tensor self, int dim, bool descending, int count) -> Tensor",
                       order_layout, sort_order);
}

}  // namespace rushlight::core
