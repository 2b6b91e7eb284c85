// Scans and sorts: the primitives that go through each line along one dimension in order.

#include <algorithm>
#include <numeric>

#include "runtime/ops/copy.h"
#include "runtime/ops/families.h"
#include "runtime/ops/numbers.h"

namespace rushlight::core {
namespace {

/// The same tensor with the chosen dimension last.
TensorRef lines_of(const Tensor& tensor, int64_t dim) {
  if (tensor.rank() == 0) return tensor.view({1}, {1});
  Shape sizes = tensor.sizes();
  Shape strides = tensor.strides();
  std::swap(sizes[wrap_dim(dim, tensor.rank())], sizes.back());
  std::swap(strides[wrap_dim(dim, tensor.rank())], strides.back());
  return tensor.view(std::move(sizes), std::move(strides));
}

/// The first argument's lines one after another, as float64 or int64, which hold every dtype exactly.
TensorRef packed_lines(const Args& args) {
  const Tensor& self = args[0].tensor();
  return contiguous_copy(*lines_of(self, args[1].integer()),
                         is_floating(self.dtype()) ? DType::F64 : DType::I64);
}

Layouts layout_with(DType dtype, const Args& args) {
  wrap_dim(args[1].integer(), args[0].tensor().rank());
  return {Layout::contiguous(dtype, args[0].tensor().sizes())};
}

Layouts scan_layout(const Args& args) { return layout_with(args[0].tensor().dtype(), args); }
Layouts order_layout(const Args& args) { return layout_with(DType::I64, args); }

template <class T, auto combine>
void scan_lines(const Tensor& lines) {
  const int64_t length = lines.sizes().back();
  T* const first = lines.edit<T>();
  for (T *line = first, *end = first + lines.numel(); line != end; line += length)
    std::partial_sum(line, line + length, line, combine);
}

template <auto combine>
void scan(const Args& args, std::span<const TensorRef> results) {
  const TensorRef lines = packed_lines(args);
  (lines->dtype() == DType::F64 ? scan_lines<double, combine> : scan_lines<int64_t, combine>)(*lines);
  copy_elements(*lines_of(*results[0], args[1].integer()), *lines);
}

/// Stable, with NaN above every number.
template <class T>
void order_lines(const Tensor& lines, const Tensor& orders, bool descending) {
  const auto is_below = [](T a, T b) { return a < b || (a == a && b != b); };
  const int64_t length = lines.sizes().back();
  for (int64_t start = 0, end = lines.numel(); start < end; start += length) {
    const T* keys = lines.data<T>() + start;
    int64_t* order = orders.edit<int64_t>() + start;
    std::iota(order, order + length, int64_t{0});
    // Ties go by position, since std::stable_sort would allocate.
    std::sort(order, order + length, [&](int64_t a, int64_t b) {
      if (is_below(keys[a], keys[b])) return !descending;
      return is_below(keys[b], keys[a]) ? descending : a < b;
    });
  }
}

void sort_order(const Args& args, std::span<const TensorRef> results) {
  const TensorRef lines = packed_lines(args);
  const TensorRef orders = Tensor::empty(DType::I64, lines->sizes());
  (lines->dtype() == DType::F64 ? order_lines<double> : order_lines<int64_t>)(*lines, *orders,
                                                                              args[2].boolean());
  copy_elements(*lines_of(*results[0], args[1].integer()), *orders);
}

constexpr std::string_view script = R"py(
def cumsum(self: Tensor, dim: int, *, dtype: Optional[ScalarType] = None) -> Tensor:
    return running_sum(self.to(total_dtype(self, dtype)), dim)

def cumprod(self: Tensor, dim: int, *, dtype: Optional[ScalarType] = None) -> Tensor:
    return running_product(self.to(total_dtype(self, dtype)), dim)

def diff(self: Tensor, n: int = 1, dim: int = -1, prepend: Optional[Tensor] = None,
         append: Optional[Tensor] = None) -> Tensor:
    assert n >= 0, "diff: the order must not be negative, but is {}".format(n)
    parts = [self]
    if prepend is not None and n > 0:
        parts.insert(0, prepend)
    if append is not None and n > 0:
        parts.append(append)
    result = self if len(parts) == 1 and n > 0 else torch.cat(parts, dim)
    for order in range(min(n, result.size(dim) + 1)):
        later = result.slice(dim, 1)
        earlier = result.slice(dim, 0, -1)
        result = later != earlier if result.dtype == torch.bool else later - earlier
    return result

def argsort(self: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False) -> Tensor:
    return laid_out_like(sort_order(self, dim, descending), self)

def sort(self: Tensor, dim: int = -1, descending: bool = False, *,
         stable: Optional[bool] = None) -> Tuple[Tensor, Tensor]:
    order = self.argsort(dim, descending)
    return laid_out_like(self.gather(dim, order), self), order

def msort(self: Tensor) -> Tensor:
    return self.sort(0)[0]

# The elements that come at `count` places from `first` on when a dimension is sorted, and where they lie.
@internal
def ranked(self: Tensor, dim: int, first: int, count: int, descending: bool) -> Tuple[Tensor, Tensor]:
    if first < 0 or count < 0 or first + count > torch.atleast_1d(self).size(dim):
        raise IndexError("k is out of range for dimension {} of {}".format(dim, describe(self)))
    order = sort_order(self, dim, descending)
    if self.dim() > 0:
        order = order.narrow(dim, first, count).clone(memory_format=torch.contiguous_format)
    return self.gather(dim, order), order

def topk(self: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Tuple[Tensor, Tensor]:
    return ranked(self, dim, 0, k, largest)

def kthvalue(self: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> Tuple[Tensor, Tensor]:
    values, indices = ranked(self, dim, k - 1, 1, False)
    return (values, indices) if keepdim else (values.squeeze(dim), indices.squeeze(dim))

# The lower of the two middle elements, or the first NaN if there is one.
def median(self: Tensor, dim: int, keepdim: bool = False) -> Tuple[Tensor, Tensor]:
    middle = (torch.atleast_1d(self).size(dim) - 1) // 2
    values, indices = self.kthvalue(middle + 1, dim, keepdim)
    largest, where_largest = self.max(dim, keepdim)
    return torch.where(largest.isnan(), largest, values), torch.where(largest.isnan(), where_largest, indices)

def median(self: Tensor) -> Tensor:
    if self.numel() == 0:
        return self.new_full([], float("nan"))
    return self.flatten().median(0)[0]

def searchsorted(sorted_sequence: Tensor, self: Tensor, *, out_int32: bool = False, right: bool = False,
                 side: Optional[str] = None, sorter: Optional[Tensor] = None) -> Tensor:
    bounds = sorted_sequence if sorter is None else sorted_sequence.gather(-1, sorter)
    if bounds.dim() != 1 and (bounds.dim() != self.dim() or bounds.size()[:-1] != self.size()[:-1]):
        raise RuntimeError("searchsorted: {} must be a vector, or share its leading sizes with {}".format(
            describe(bounds), describe(self)))
    passes_equal = right if side is None else side == "right"
    values = self.flatten() if bounds.dim() == 1 else self
    length = bounds.size(-1)
    # A binary search of every value at once: the count of bounds passed is found bit by bit.
    passed = torch.zeros(values.size(), dtype=torch.int64)
    step = 1
    while 2 * step <= length:
        step *= 2
    while step > 0 and length > 0:
        further = passed + step
        bound = bounds.gather(-1, further.clamp_max(length) - 1)
        stops = bound > values if passes_equal else bound >= values
        passed = torch.where(stops | (further > length), passed, further)
        step //= 2
    return passed.view(self.size()).to(torch.int32 if out_int32 else torch.int64)

def bucketize(self: Tensor, boundaries: Tensor, *, out_int32: bool = False, right: bool = False) -> Tensor:
    return torch.searchsorted(boundaries, self, out_int32=out_int32, right=right)
)py";

}  // namespace

void declare_ordering(Declarations& declarations) {
  declarations.compute("rl::running_sum(Tensor self, int dim) -> Tensor", scan_layout, scan<sum_of>);
  declarations.compute("rl::running_product(Tensor self, int dim) -> Tensor", scan_layout, scan<product_of>);
  declarations.compute("rl::sort_order(Tensor self, int dim, bool descending) -> Tensor", order_layout,
                       sort_order);
  declarations.script("ordering.py", script);
}

}  // namespace rushlight::core
