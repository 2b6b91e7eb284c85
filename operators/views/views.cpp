// Views that rearrange a tensor's elements. Those that pick a part are in slices.cpp.

#include "operators/views/views.h"

#include <algorithm>
#include <optional>

#include "operators/families.h"

namespace rushlight::core {
namespace {

/// `a / b`, if it leaves no remainder. `b` is positive.
std::optional<int64_t> whole_quotient(int64_t a, int64_t b) {
  return a % b == 0 ? std::optional(a / b) : std::nullopt;
}
std::optional<Size> whole_quotient(Size a, Size b) {
  if (const std::optional<Size> quotient = exact_quotient(a, b)) return quotient;
  return expect(floor_mod(a, b) == 0) ? std::optional(floor_div(a, b)) : std::nullopt;
}

/// Fills in a size of -1, and checks that the number of elements stays.
template <class N>
Numbers<N> resolve_sizes(const BasicLayout<N>& old, const Numbers<N>& given) {
  Numbers<N> sizes = given;
  for (N& size : sizes) size = settled(size);
  const auto open = std::ranges::find_if(sizes, [](N size) { return proven(size == -1); });
  if (open != sizes.end()) *open = 1;
  const N known = BasicLayout<N>::contiguous(old.dtype, sizes).numel();
  if (open == sizes.end()) {
    if (expect(known == old.numel())) return sizes;
  } else if (const auto rest = proven(known == 0) ? std::nullopt : whole_quotient(old.numel(), known)) {
    *open = settled(*rest);
    return sizes;
  }
  fail("the shape {} does not fit the {} elements of {}", to_string(given), old.numel(), to_string(old));
}

/// Whether one of two conditions holds. It adds no guard if either is proven.
bool decide_either(const auto& a, const auto& b) { return proven(a) || proven(b) || decide(a) || decide(b); }

/// Whether a new dimension of this size comes from a run of elements, of which `placed` have their
/// dimensions.
bool comes_from_run(int64_t size, int64_t placed, int64_t run) { return placed < run || size == 1; }
bool comes_from_run(Size size, Size placed, Size run) {
  // A size that fits into what is left is 1 whenever nothing is left.
  return divides(placed * size, run) || decide_either(placed < run, size == 1);
}

/// The strides that read the same elements in the same order under other sizes, if there are any.
/// Each run of old dimensions that step through memory as one must split into new dimensions exactly.
template <class N>
std::optional<Numbers<N>> strides_of_view(const BasicLayout<N>& old, const Numbers<N>& sizes) {
  if (old.is_empty() && decide_equal(old.sizes, sizes)) return old.strides;
  if (old.is_empty() || old.rank() == 0) return BasicLayout<N>::contiguous(old.dtype, sizes).strides;
  Numbers<N> strides(sizes.size());
  size_t unplaced = sizes.size();
  for (size_t dim = old.sizes.size(); dim > 0;) {
    const N step = old.strides[--dim];
    N run = old.sizes[dim];
    while (dim > 0 && decide_either(old.strides[dim - 1] == wrapping_mul(run, step), old.sizes[dim - 1] == 1))
      run *= old.sizes[--dim];
    // The numbers of elements are equal, so the outermost run takes all the dimensions that are left.
    N placed = 1;
    while (unplaced > 0 && (dim == 0 || comes_from_run(sizes[unplaced - 1], placed, run))) {
      strides[--unplaced] = wrapping_mul(placed, step);
      placed *= sizes[unplaced];
    }
    if (dim > 0 && !decide(placed == run)) return std::nullopt;
  }
  return strides;
}

template <class N>
Value can_view(const Args& args) {
  const auto& old = args[0].tensor().layout_as<N>();
  return strides_of_view(old, resolve_sizes(old, args[1].numbers<N>())).has_value();
}

template <class N>
Value view(const Args& args) {
  const Tensor& self = args[0].tensor();
  const auto& old = self.layout_as<N>();
  Numbers<N> sizes = resolve_sizes(old, args[1].numbers<N>());
  std::optional<Numbers<N>> strides = strides_of_view(old, sizes);
  if (!strides) {
    fail("view: {} with the strides {} cannot be seen as {}; use reshape, which copies if it must",
         to_string(old), to_string(old.strides), to_string(sizes));
  }
  return self.view(std::move(sizes), std::move(*strides));
}

template <class N>
Value alias(const Args& args) {
  const Tensor& self = args[0].tensor();
  const auto& layout = self.layout_as<N>();
  return self.view(layout.sizes, layout.strides);
}

Value toggled(const Args& args) {
  const Tensor& self = args[0].tensor();
  const auto flags = static_cast<ViewFlags>(args[1].integer());
  if (has_flag(flags, ViewFlags::Negative) && category(self.dtype()) < category(DType::F32))
    refuse("only floats and complex numbers have a negative view");
  return self.toggled(flags);
}

/// PyTorch keeps the stride of a dimension of size 1 that does not grow. Without `keeps_strides` it is 0 like
/// that of one which does, so no guard needs to tell the two apart.
template <class N, bool keeps_strides = true>
Value expand(const Args& args) {
  const Tensor& self = args[0].tensor();
  const auto& old = self.layout_as<N>();
  BasicLayout<N> layout{old.dtype, args[1].numbers<N>(), {}};
  Numbers<N>& sizes = layout.sizes;
  Numbers<N>& strides = layout.strides;
  const auto reject = [&] {
    fail("{} cannot be expanded to {}: only new leading dimensions and those of size 1 can grow",
         to_string(old), to_string(args[1].numbers<N>()));
  };
  const int64_t lead = layout.rank() - old.rank();
  if (lead < 0) reject();
  strides.resize(sizes.size());
  for (int64_t dim = layout.rank() - 1; dim >= 0; --dim) {
    const N old_size = dim >= lead ? old.sizes[dim - lead] : 1;
    sizes[dim] = settled(sizes[dim]);
    if (proven(sizes[dim] == -1) && dim >= lead) sizes[dim] = old_size;
    if (proven(sizes[dim] < 0) || !decide_either(sizes[dim] == old_size, old_size == 1)) reject();
    if (old.rank() == 0 || (!keeps_strides && proven(old_size == 1))) continue;
    const N kept = dim >= lead ? old.strides[dim - lead] : wrapping_mul(sizes[dim + 1], strides[dim + 1]);
    if (!proven(kept == 0) && decide(sizes[dim] == old_size)) strides[dim] = kept;
  }
  layout.reach();  // Fails if the number of elements overflows.
  return self.view(std::move(sizes), std::move(strides));
}

template <class N>
Value in_dimension_order(const Tensor& self, const Shape& order) {
  const auto& old = self.layout_as<N>();
  Numbers<N> sizes;
  Numbers<N> strides;
  SmallVector<bool, 8> taken(self.rank());
  for (const int64_t given : order) {
    const int64_t dim = wrap_dim(given, self.rank());
    if (std::ssize(order) != self.rank() || std::exchange(taken[dim], true)) break;
    sizes.push_back(old.sizes[dim]);
    strides.push_back(old.strides[dim]);
  }
  if (sizes.size() != order.size() || std::ssize(sizes) != self.rank()) {
    fail("{} must name each dimension of {} once", to_string(order), to_string(old));
  }
  return self.view(std::move(sizes), std::move(strides));
}

template <class N>
Value permute(const Args& args) {
  return in_dimension_order<N>(args[0].tensor(), args[1].shape());
}

template <class N>
Value move_last(const Args& args) {
  const Tensor& self = args[0].tensor();
  const Shape moved = args[1].shape();
  Shape order;
  for (int64_t dim = 0; dim < self.rank(); ++dim) {
    if (std::ranges::find(moved, dim) == moved.end()) order.push_back(dim);
  }
  order.insert(order.end(), moved.begin(), moved.end());
  return in_dimension_order<N>(self, order);
}

template <class N>
Value transposed(const Tensor& self, int64_t first, int64_t second) {
  first = wrap_dim(first, self.rank());
  second = wrap_dim(second, self.rank());
  BasicLayout<N> layout = self.layout_as<N>();
  if (first != second) {
    std::swap(layout.sizes[first], layout.sizes[second]);
    std::swap(layout.strides[first], layout.strides[second]);
  }
  return self.view(std::move(layout.sizes), std::move(layout.strides));
}

/// Which of the tensor's dimensions a list names.
SmallVector<bool, 8> marks_for(const Tensor& self, const Shape& dims) {
  SmallVector<bool, 8> marks(std::max<int64_t>(self.rank(), 1));
  for (const int64_t dim : dims) {
    if (std::exchange(marks[wrap_dim(dim, self.rank())], true))
      fail("a dimension appears twice in {}", to_string(dims));
  }
  return marks;
}

template <class N>
Value reversed(const Args& args) {
  const Tensor& self = args[0].tensor();
  const auto marks = marks_for(self, args[1].shape());
  BasicLayout<N> layout = self.layout_as<N>();
  N shift = 0;
  for (int64_t dim = 0; dim < self.rank() && !layout.is_empty(); ++dim) {
    if (!marks[dim] || proven(layout.sizes[dim] == 1)) continue;
    shift += (layout.sizes[dim] - 1) * layout.strides[dim];
    layout.strides[dim] = -layout.strides[dim];
  }
  return self.view(std::move(layout.sizes), std::move(layout.strides), shift);
}

}  // namespace

Value permuted(const Tensor& self, const Shape& order) { return in_dimension_order<int64_t>(self, order); }

TensorRef try_view(const Tensor& self, const Shape& given) {
  Shape sizes = resolve_sizes(self.layout(), given);
  std::optional<Shape> strides = strides_of_view(self.layout(), sizes);
  return strides ? self.view(std::move(sizes), std::move(*strides)) : TensorRef();
}

template <class N>
Value transpose_view(const Args& args) {
  return transposed<N>(args[0].tensor(), args[1].integer(), args[2].integer());
}

template <class N>
Value matrix_transpose_view(const Args& args) {
  const Tensor& self = args[0].tensor();
  if (self.rank() > 2)
    fail("t() takes at most 2 dimensions, but got {}; use transpose", to_string(self.symbolic_layout()));
  return transposed<N>(self, 0, -1);
}

template <class N>
Value unsqueeze_view(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t dim = wrap_dim(args[1].integer(), self.rank() + 1);
  BasicLayout<N> layout = self.layout_as<N>();
  const N stride = dim == self.rank() ? 1 : wrapping_mul(layout.sizes[dim], layout.strides[dim]);
  layout.sizes.insert(layout.sizes.nth(dim), N(1));
  layout.strides.insert(layout.strides.nth(dim), stride);
  return self.view(std::move(layout.sizes), std::move(layout.strides));
}

template <class N>
Value squeeze_view(const Args& args) {
  const Tensor& self = args[0].tensor();
  const auto& old = self.layout_as<N>();
  SmallVector<bool, 8> marks(self.rank(), true);
  if (args.values.size() > 1)
    marks = marks_for(self, args[1].is(Value::Tag::List) ? args[1].shape() : Shape{args[1].integer()});
  Numbers<N> sizes;
  Numbers<N> strides;
  for (int64_t dim = 0; dim < self.rank(); ++dim) {
    if (marks[dim] && decide(old.sizes[dim] == 1)) continue;
    sizes.push_back(old.sizes[dim]);
    strides.push_back(old.strides[dim]);
  }
  return self.view(std::move(sizes), std::move(strides));
}

template Value transpose_view<int64_t>(const Args& args);
template Value matrix_transpose_view<int64_t>(const Args& args);
template Value unsqueeze_view<int64_t>(const Args& args);
template Value squeeze_view<int64_t>(const Args& args);

Value strided_view(const Args& args) {
  const Tensor& self = args[0].tensor();
  Layout layout{self.dtype(), args[1].shape(), args[2].shape()};
  if (std::ranges::any_of(layout.strides, [](int64_t stride) { return stride < 0; })) {
    fail("as_strided: the strides {} must not be negative", to_string(layout.strides));
  }
  return Tensor::over(Ref<Storage>(&self.storage()), std::move(layout),
                      args[3].is_none() ? self.offset() : args[3].integer(), self.flags());
}

void declare_views(Declarations& declarations) {
  const auto add = [&](std::string_view schema, Operator::Run run, Operator::Run run_symbolic) {
    declarations.add(schema, Role::View, run, run_symbolic);
  };
  add("alias(Tensor(a) self) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(alias));
  add("detach(Tensor(a) self) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(alias));
  add("prim::data(Tensor(a) a) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(alias));
  declarations.add("lift_fresh(Tensor(a) self) -> Tensor(a)", Role::View,
                   [](const Args& args) { return args[0]; });
  declarations.add_infallible("rl::toggled(Tensor(a) self, int flags) -> Tensor(a)", Role::View, toggled);

  add("view(Tensor(a) self, int[] size) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(view));
  add("expand(Tensor(a) self, int[] size, *, bool implicit=False) -> Tensor(a)",
      RUSHLIGHT_FOR_ANY_SIZES(expand));
  add("rl::spread(Tensor(a) self, int[] size) -> Tensor(a)", expand<int64_t, false>, expand<Size, false>);
  add("broadcast_to(Tensor(a) self, int[] size) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(expand));
  add("permute(Tensor(a) self, int[] dims) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(permute));
  add("transpose(Tensor(a) self, int dim0, int dim1) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(transpose_view));
  add("swapdims(Tensor(a) self, int dim0, int dim1) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(transpose_view));
  add("swapaxes(Tensor(a) self, int axis0, int axis1) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(transpose_view));
  add("t(Tensor(a) self) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(matrix_transpose_view));
  add("unsqueeze(Tensor(a) self, int dim) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(unsqueeze_view));
  add("squeeze(Tensor(a) self) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(squeeze_view));
  add("squeeze(Tensor(a) self, int dim) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(squeeze_view));
  add("squeeze(Tensor(a) self, int[] dim) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(squeeze_view));
  add("rl::reversed(Tensor(a) self, int[] dims) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(reversed));
  add("rl::move_last(Tensor(a) self, int[] dims) -> Tensor(a)", RUSHLIGHT_FOR_ANY_SIZES(move_last));
  declarations.add("rl::can_view(Tensor self, int[] size) -> bool", Role::Pure,
                   RUSHLIGHT_FOR_ANY_SIZES(can_view));
  // It may reach parts of the storage that its input does not, and guards do not cover those.
  declarations.add(
      "as_strided(Tensor(a) self, int[] size, int[] stride, int? storage_offset=None) -> Tensor(a)",
      Role::ReadsData, strided_view);
}

}  // namespace rushlight::core
