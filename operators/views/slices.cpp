// Views that pick a part of a tensor.

#include <algorithm>

#include "operators/builtins/numbers.h"
#include "operators/builtins/sequences.h"
#include "operators/families.h"

namespace rushlight::core {
namespace {

/// An existing dimension: unlike elsewhere, a scalar does not count as having one.
int64_t dim_of(const Tensor& self, const Value& dim) {
  self.size(dim.integer());
  return wrap_dim(dim.integer(), self.rank());
}

/// An empty view stays where its input starts, so that no address leaves the storage.
TensorRef part_of(const Tensor& self, Shape sizes, Shape strides, int64_t shift) {
  const bool is_empty = std::ranges::find(sizes, 0) != sizes.end();
  return self.view(std::move(sizes), std::move(strides), is_empty ? 0 : shift);
}

TensorRef sliced(const Tensor& self, int64_t dim, Slice slice) {
  Shape sizes = self.sizes();
  Shape strides = self.strides();
  sizes[dim] = slice.count;
  strides[dim] =
      wrapping_mul(strides[dim], std::min(slice.step, std::max<int64_t>(self.sizes()[dim], INT32_MAX)));
  return part_of(self, std::move(sizes), std::move(strides), wrapping_mul(slice.first, self.strides()[dim]));
}

TensorRef selected(const Tensor& self, int64_t dim, int64_t index) {
  Shape sizes = self.sizes();
  Shape strides = self.strides();
  const int64_t shift = wrap_index(index, sizes[dim]) * strides[dim];
  sizes.erase(sizes.nth(dim));
  strides.erase(strides.nth(dim));
  return part_of(self, std::move(sizes), std::move(strides), shift);
}

Value slice(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t dim = dim_of(self, args[1]);
  const int64_t step = args[4].integer();
  if (step <= 0) fail("a tensor's slice needs a positive step, but got {}; use flip to reverse it", step);
  return sliced(self, dim, slice_of(self.sizes()[dim], args[2], args[3], step));
}

Value narrow(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t dim = dim_of(self, args[1]);
  const int64_t size = self.sizes()[dim];
  const int64_t start = args[2].integer() + (args[2].integer() < 0 ? size : 0);
  const int64_t length = args[3].integer();
  if (start < 0 || length < 0 || length > size - start) {
    fail("narrow: {} elements from position {} do not lie within dimension {} of {}", length,
         args[2].integer(), dim, to_string(self.layout()));
  }
  return sliced(self, dim, {start, length});
}

Value unbind(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t dim = dim_of(self, args[1]);
  Values parts(repeated_length(1, self.sizes()[dim]));
  for (int64_t index = 0; index < std::ssize(parts); ++index) parts[index] = selected(self, dim, index);
  return make_list(std::move(parts));
}

/// The last of the `count` parts takes what is left.
Value split_evenly(const Tensor& self, int64_t dim, int64_t length, int64_t count) {
  Values parts(repeated_length(1, count));
  for (int64_t index = 0; index < count; ++index) {
    parts[index] = sliced(self, dim, {index * length, std::min(length, self.sizes()[dim] - index * length)});
  }
  return make_list(std::move(parts));
}

Value split(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t dim = dim_of(self, args[2]);
  const int64_t size = self.sizes()[dim];
  const int64_t length = args[1].integer();
  if (length < 0 || (length == 0 && size > 0))
    fail("split: a dimension of size {} cannot be cut into parts of {}", size, length);
  return split_evenly(self, dim, length, size == 0 ? 1 : range_length(0, size, length));
}

Value chunk(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t dim = dim_of(self, args[2]);
  const int64_t size = self.sizes()[dim];
  const int64_t wanted = args[1].integer();
  if (wanted <= 0) fail("chunk: the number of chunks must be positive, but is {}", wanted);
  const int64_t length = range_length(0, size, wanted);
  return split_evenly(self, dim, length, size == 0 ? wanted : range_length(0, size, length));
}

Value split_with_sizes(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t dim = dim_of(self, args[2]);
  const Shape lengths = args[1].shape();
  Values parts;
  int64_t start = 0;
  for (const int64_t length : lengths) {
    if (length < 0 || length > self.sizes()[dim] - start) break;
    parts.emplace_back(sliced(self, dim, {start, length}));
    start += length;
  }
  if (parts.size() != lengths.size() || start != self.sizes()[dim]) {
    fail("split: the sizes {} must add up to dimension {} of {}", to_string(lengths), dim,
         to_string(self.layout()));
  }
  return make_list(std::move(parts));
}

Value unfold(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t dim = wrap_dim(args[1].integer(), self.rank());
  const int64_t length = args[2].integer();
  const int64_t step = args[3].integer();
  const int64_t size = self.rank() == 0 ? 1 : self.sizes()[dim];
  if (length < 0 || length > size || step <= 0) {
    fail("unfold: windows of {} at steps of {} do not fit dimension {} of {}", length, step, dim,
         to_string(self.layout()));
  }
  if (self.rank() == 0) return self.view({length}, {1});
  const TensorRef starts = sliced(self, dim, {0, (size - length) / step + 1, step});
  Layout layout = starts->layout();
  layout.sizes.push_back(length);
  layout.strides.push_back(self.strides()[dim]);
  layout.reach();  // Fails if the number of elements overflows.
  return self.view(std::move(layout.sizes), std::move(layout.strides));
}

Value diagonal(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t rows = dim_of(self, args[2]);
  const int64_t columns = dim_of(self, args[3]);
  if (rows == columns) fail("diagonal: the two dimensions must differ, but both are {}", rows);
  Shape sizes = self.sizes();
  Shape strides = self.strides();
  const int64_t offset = std::clamp(args[1].integer(), -sizes[rows], sizes[columns]);
  const int64_t first_row = std::max<int64_t>(-offset, 0);
  const int64_t first_column = std::max<int64_t>(offset, 0);
  const int64_t shift = wrapping_mul(first_row + first_column, strides[offset < 0 ? rows : columns]);
  sizes.push_back(std::min(sizes[rows] - first_row, sizes[columns] - first_column));
  strides.push_back(wrapping_add(strides[rows], strides[columns]));
  for (const int64_t dim : {std::max(rows, columns), std::min(rows, columns)}) {
    sizes.erase(sizes.nth(dim));
    strides.erase(strides.nth(dim));
  }
  return part_of(self, std::move(sizes), std::move(strides), shift);
}

}  // namespace

void declare_slices(Declarations& declarations) {
  const auto add = [&](std::string_view schema, Operator::Run run) {
    declarations.add(schema, Role::View, run);
  };
  add("select(Tensor(a) self, int dim, int index) -> Tensor(a)", [](const Args& args) -> Value {
    return selected(args[0].tensor(), dim_of(args[0].tensor(), args[1]), args[2].integer());
  });
  add("slice(Tensor(a) self, int dim=0, int? start=None, int? end=None, int step=1) -> Tensor(a)", slice);
  add("narrow(Tensor(a) self, int dim, int start, int length) -> Tensor(a)", narrow);
  add("unbind(Tensor(a) self, int dim=0) -> Tensor(a)[]", unbind);
  add("split(Tensor(a) self, int split_size, int dim=0) -> Tensor(a)[]", split);
  add("split(Tensor(a) self, int[] split_size, int dim=0) -> Tensor(a)[]", split_with_sizes);
  add("split_with_sizes(Tensor(a) self, int[] split_sizes, int dim=0) -> Tensor(a)[]", split_with_sizes);
  add("chunk(Tensor(a) self, int chunks, int dim=0) -> Tensor(a)[]", chunk);
  add("unsafe_split(Tensor(a) self, int split_size, int dim=0) -> Tensor(a)[]", split);
  add("unsafe_chunk(Tensor(a) self, int chunks, int dim=0) -> Tensor(a)[]", chunk);
  add("unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)", unfold);
  add("diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)", diagonal);
}

}  // namespace rushlight::core
