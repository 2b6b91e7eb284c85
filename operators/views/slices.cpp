// Views that pick a part of a tensor.

#include <algorithm>

#include "operators/builtins/sequences.h"
#include "operators/families.h"

namespace rushlight::core {
namespace {

/// No dimension is longer. Larger bounds, such as INT64_MAX for "to the end", must stay out of the
/// arithmetic.
constexpr int64_t longest_dimension = int64_t{1} << 59;

/// The bound that `Tensor::over` puts on an empty tensor's offset, so that its address can be computed.
constexpr int64_t largest_empty_offset = int64_t{1} << 48;

/// An existing dimension: unlike elsewhere, a scalar does not count as having one.
int64_t dim_of(const Tensor& self, const Value& dim) {
  self.symbolic_size(dim.integer());
  return wrap_dim(dim.integer(), self.rank());
}

/// An empty view may start past the end of its storage. Its strides need not fit any memory, so it stays
/// where its input starts if it would leave the range of offsets.
template <class N>
TensorRef part_of(const Tensor& self, BasicLayout<N> part, N shift) {
  for (N& size : part.sizes) size = settled(size);
  if (part.is_empty() &&
      (decide(shift < 0) || decide(Size(shift) > largest_empty_offset - self.symbolic_offset())))
    shift = 0;
  return self.view(std::move(part.sizes), std::move(part.strides), shift);
}

template <class N>
TensorRef sliced(const Tensor& self, int64_t dim, N first, N count, int64_t step = 1) {
  BasicLayout<N> part = self.layout_as<N>();
  const N shift = wrapping_mul(first, part.strides[dim]);
  if (step > INT32_MAX) step = std::min(step, std::max<int64_t>(self.size(dim), INT32_MAX));
  part.sizes[dim] = count;
  part.strides[dim] = wrapping_mul(part.strides[dim], N(step));
  return part_of(self, std::move(part), shift);
}

template <class N>
void drop_dimension(BasicLayout<N>& layout, int64_t dim) {
  layout.sizes.erase(layout.sizes.nth(dim));
  layout.strides.erase(layout.strides.nth(dim));
}

template <class N>
TensorRef selected(const Tensor& self, int64_t dim, N index) {
  BasicLayout<N> part = self.layout_as<N>();
  const N shift = wrapping_mul(wrap_index(index, part.sizes[dim]), part.strides[dim]);
  drop_dimension(part, dim);
  return part_of(self, std::move(part), shift);
}

template <class N>
Value select_index(const Args& args) {
  return selected(args[0].tensor(), dim_of(args[0].tensor(), args[1]), args[2].number<N>());
}

/// A bound of a slice. One that lies outside every dimension becomes the end that it lies beyond.
template <class N>
N bound_of(const Value& bound, N size, N absent) {
  if (bound.is_none()) return absent;
  if (bound.is(Value::Tag::Size)) return bound.number<N>();
  if (bound.integer() <= -longest_dimension) return 0;
  return bound.integer() >= longest_dimension ? size : N(bound.integer());
}

/// Clips with minimum and maximum, so that only a bound's sign and whether the slice is empty are decided.
template <class N>
Value slice(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t dim = dim_of(self, args[1]);
  const int64_t step = args[4].integer();
  if (step <= 0) fail("a tensor's slice needs a positive step, but got {}; use flip to reverse it", step);
  const N size = self.size_as<N>(dim);
  const N start = bound_of<N>(args[2], size, 0);
  const N stop = bound_of<N>(args[3], size, size);
  const N end = decide(stop < 0) ? size + stop : min_of(stop, size);
  const bool is_from_end = decide(start < 0);
  const N first = is_from_end ? max_of(size + start, N(0)) : start;
  // Both are `end - first`. In this form `x[-5:]` has the plain length min(n, 5).
  const N distance = is_from_end ? min_of(end, end - size - start) : end - start;
  if (decide(distance > 0)) return sliced<N>(self, dim, first, floor_div(distance - 1, N(step)) + 1, step);
  return sliced<N>(self, dim, min_of(first, size), 0, step);
}

template <class N>
Value narrow(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t dim = dim_of(self, args[1]);
  const N size = self.size_as<N>(dim);
  const N given = args[2].number<N>();
  const N start = decide(given < 0) ? given + size : given;
  const N length = args[3].number<N>();
  if (!expect(start >= 0) || !expect(length >= 0) || !expect(length <= size - start)) {
    fail("narrow: {} elements from position {} do not lie within dimension {} of {}", length, given, dim,
         to_string(self.symbolic_layout()));
  }
  return sliced(self, dim, start, length);
}

template <class N>
Value unbind(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t dim = dim_of(self, args[1]);
  Values parts(repeated_length(1, self.size(dim)));
  for (int64_t index = 0; index < std::ssize(parts); ++index) parts[index] = selected<N>(self, dim, index);
  return make_list(std::move(parts));
}

/// How many parts of `length` it takes to cover `size`. Both are positive.
int64_t count_of_parts(int64_t size, int64_t length) { return range_length(0, size, length); }
int64_t count_of_parts(Size size, Size length) {
  const int64_t count = count_of_parts(size.sample(), length.sample());
  if (!decide(length * (count - 1) < size) || !decide(size <= length * count))
    throw InexactSize(fmt::format("it needs the number of parts of {} in {}", length, size));
  return count;
}

/// The last of the `count` parts takes what is left.
template <class N>
Value split_evenly(const Tensor& self, int64_t dim, N length, int64_t count) {
  Values parts(repeated_length(1, count));
  for (int64_t index = 0; index < count; ++index) {
    const N first = length * index;
    parts[index] = sliced(self, dim, first, index + 1 < count ? length : self.size_as<N>(dim) - first);
  }
  return make_list(std::move(parts));
}

template <class N>
Value split(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t dim = dim_of(self, args[2]);
  const N size = self.size_as<N>(dim);
  const N length = args[1].number<N>();
  const bool is_empty = decide(size == 0);
  if (!expect(length >= (is_empty ? 0 : 1)))
    fail("split: a dimension of size {} cannot be cut into parts of {}", size, length);
  return split_evenly(self, dim, length, is_empty ? 1 : count_of_parts(size, length));
}

template <class N>
Value chunk(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t dim = dim_of(self, args[2]);
  const N size = self.size_as<N>(dim);
  const int64_t wanted = args[1].integer();
  if (wanted <= 0) fail("chunk: the number of chunks must be positive, but is {}", wanted);
  const N length = floor_div(size - 1, N(wanted)) + 1;
  return split_evenly(self, dim, length, decide(size == 0) ? wanted : count_of_parts(size, length));
}

template <class N>
Value split_with_sizes(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t dim = dim_of(self, args[2]);
  const N size = self.size_as<N>(dim);
  const Numbers<N> lengths = args[1].numbers<N>();
  Values parts;
  N start = 0;
  for (const N length : lengths) {
    if (!expect(length >= 0) || !expect(length <= size - start)) break;
    parts.emplace_back(sliced(self, dim, start, length));
    start += length;
  }
  if (parts.size() != lengths.size() || !expect(start == size)) {
    fail("split: the sizes {} must add up to dimension {} of {}", to_string(lengths), dim,
         to_string(self.symbolic_layout()));
  }
  return make_list(std::move(parts));
}

template <class N>
Value unfold(const Args& args) {
  const Tensor& self = args[0].tensor();
  const auto& whole = self.layout_as<N>();
  const int64_t dim = wrap_dim(args[1].integer(), self.rank());
  const N length = settled(args[2].number<N>());
  const int64_t step = args[3].integer();
  const N size = self.rank() == 0 ? 1 : whole.sizes[dim];
  if (step <= 0 || !expect(length >= 0) || !expect(length <= size)) {
    fail("unfold: windows of {} at steps of {} do not fit dimension {} of {}", length, step, dim,
         to_string(whole));
  }
  if (self.rank() == 0) return self.view(Numbers<N>{length}, Numbers<N>{1});
  const TensorRef starts = sliced<N>(self, dim, 0, floor_div(size - length, N(step)) + 1, step);
  BasicLayout<N> layout = starts->layout_as<N>();
  layout.sizes.push_back(length);
  layout.strides.push_back(whole.strides[dim]);
  layout.reach();  // Fails if the number of elements overflows.
  return self.view(std::move(layout.sizes), std::move(layout.strides));
}

template <class N>
Value diagonal(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t rows = dim_of(self, args[2]);
  const int64_t columns = dim_of(self, args[3]);
  if (rows == columns) fail("diagonal: the two dimensions must differ, but both are {}", rows);
  BasicLayout<N> part = self.layout_as<N>();
  const int64_t offset = std::clamp(args[1].integer(), -longest_dimension, longest_dimension);
  const N length = min_of(part.sizes[rows] - max_of(-offset, int64_t{0}),
                          part.sizes[columns] - max_of(offset, int64_t{0}));
  const N shift = wrapping_mul(N(abs_of(offset)), part.strides[offset < 0 ? rows : columns]);
  const bool exists = decide(length > 0);
  part.sizes.push_back(exists ? length : 0);
  part.strides.push_back(wrapping_add(part.strides[rows], part.strides[columns]));
  drop_dimension(part, std::max(rows, columns));
  drop_dimension(part, std::min(rows, columns));
  return part_of<N>(self, std::move(part), exists ? shift : 0);
}

}  // namespace

void declare_slices(Declarations& declarations) {
  const auto add = [&](std::string_view schema, Operator::Run run, Operator::Run run_symbolic) {
    declarations.add(schema, Role::View, run, run_symbolic);
  };
  add("select(Tensor(a) self, int dim, int index) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(select_index));
  add("slice(Tensor(a) self, int dim=0, int? start=None, int? end=None, int step=1) -> Tensor(a)",
      RUSHLIGHT_FOR_ANY_SIZES(slice));
  add("narrow(Tensor(a) self, int dim, int start, int length) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(narrow));
  add("unbind(Tensor(a) self, int dim=0) -> Tensor(a)[]", RUSHLIGHT_FOR_ANY_SIZES(unbind));
  add("split(Tensor(a) self, int split_size, int dim=0) -> Tensor(a)[]", RUSHLIGHT_FOR_ANY_SIZES(split));
  add("split(Tensor(a) self, int[] split_size, int dim=0) -> Tensor(a)[]",
      RUSHLIGHT_FOR_ANY_SIZES(split_with_sizes));
  add("split_with_sizes(Tensor(a) self, int[] split_sizes, int dim=0) -> Tensor(a)[]",
      RUSHLIGHT_FOR_ANY_SIZES(split_with_sizes));
  add("chunk(Tensor(a) self, int chunks, int dim=0) -> Tensor(a)[]", RUSHLIGHT_FOR_ANY_SIZES(chunk));
  add("unsafe_split(Tensor(a) self, int split_size, int dim=0) -> Tensor(a)[]",
      RUSHLIGHT_FOR_ANY_SIZES(split));
  add("unsafe_chunk(Tensor(a) self, int chunks, int dim=0) -> Tensor(a)[]", RUSHLIGHT_FOR_ANY_SIZES(chunk));
  add("unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)",
      RUSHLIGHT_FOR_ANY_SIZES(unfold));
  add("diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)",
      RUSHLIGHT_FOR_ANY_SIZES(diagonal));
}

}  // namespace rushlight::core
