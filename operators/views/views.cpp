// Views that rearrange a tensor's elements. Those that pick a part are in slices.cpp.

#include "operators/views/views.h"

#include <algorithm>
#include <optional>

#include "operators/builtins/numbers.h"
#include "operators/families.h"

namespace rushlight::core {
namespace {

/// Fills in a size of -1, and checks that the number of elements stays.
Shape resolve_sizes(const Tensor& self, const Shape& given) {
  Shape sizes = given;
  const auto open = std::ranges::find(sizes, -1);
  if (open != sizes.end()) *open = 1;
  const int64_t known = Layout::contiguous(self.dtype(), sizes).numel();
  if (open == sizes.end() ? known != self.numel() : known == 0 || self.numel() % known != 0) {
    fail("the shape {} does not fit the {} elements of {}", to_string(given), self.numel(),
         to_string(self.layout()));
  }
  if (open != sizes.end()) *open = self.numel() / known;
  return sizes;
}

/// The strides that read the same elements in the same order under other sizes, if there are any.
/// Each run of old dimensions that step through memory as one must split into new dimensions exactly.
std::optional<Shape> strides_of_view(const Layout& old, const Shape& sizes) {
  if (old.numel() == 0 && old.sizes == sizes) return old.strides;
  if (old.numel() == 0 || old.rank() == 0) return Layout::contiguous(old.dtype, sizes).strides;
  Shape strides(sizes.size());
  size_t unplaced = sizes.size();
  for (size_t dim = old.sizes.size(); dim > 0;) {
    const int64_t step = old.strides[--dim];
    int64_t run = old.sizes[dim];
    while (dim > 0 && (old.sizes[dim - 1] == 1 || old.strides[dim - 1] == wrapping_mul(run, step)))
      run *= old.sizes[--dim];
    int64_t placed = 1;
    while (unplaced > 0 && (placed < run || sizes[unplaced - 1] == 1)) {
      strides[--unplaced] = wrapping_mul(placed, step);
      placed *= sizes[unplaced];
    }
    if (placed != run) return std::nullopt;
  }
  return strides;
}

Value can_view(const Args& args) {
  const Tensor& self = args[0].tensor();
  return strides_of_view(self.layout(), resolve_sizes(self, args[1].shape())).has_value();
}

Value view(const Args& args) {
  const Tensor& self = args[0].tensor();
  Shape sizes = resolve_sizes(self, args[1].shape());
  std::optional<Shape> strides = strides_of_view(self.layout(), sizes);
  if (!strides) {
    fail("view: {} with the strides {} cannot be seen as {}; use reshape, which copies if it must",
         to_string(self.layout()), to_string(self.strides()), to_string(sizes));
  }
  return self.view(std::move(sizes), std::move(*strides));
}

Value alias(const Args& args) {
  const Tensor& self = args[0].tensor();
  return self.view(self.sizes(), self.strides());
}

Value toggled(const Args& args) {
  const Tensor& self = args[0].tensor();
  const auto flags = static_cast<ViewFlags>(args[1].integer() & 7);
  if (has_flag(flags, ViewFlags::Negative) && category(self.dtype()) < category(DType::F32))
    refuse("only floats and complex numbers have a negative view");
  return self.toggled(flags);
}

Value expand(const Args& args) {
  const Tensor& self = args[0].tensor();
  Shape sizes = args[1].shape();
  const auto reject = [&] {
    fail("{} cannot be expanded to {}: only new leading dimensions and those of size 1 can grow",
         to_string(self.layout()), to_string(args[1].shape()));
  };
  const int64_t lead = std::ssize(sizes) - self.rank();
  if (lead < 0) reject();
  Shape strides(sizes.size());
  for (int64_t dim = std::ssize(sizes) - 1; dim >= 0; --dim) {
    const int64_t old_size = dim >= lead ? self.sizes()[dim - lead] : 1;
    if (sizes[dim] == -1 && dim >= lead) sizes[dim] = old_size;
    if (sizes[dim] < 0 || (sizes[dim] != old_size && old_size != 1)) reject();
    if (sizes[dim] != old_size || self.rank() == 0) continue;
    strides[dim] = dim >= lead ? self.strides()[dim - lead] : wrapping_mul(sizes[dim + 1], strides[dim + 1]);
  }
  TensorRef expanded = self.view(std::move(sizes), std::move(strides));
  expanded->layout().reach();  // Fails if the number of elements overflows.
  return expanded;
}

Value move_last(const Args& args) {
  const Tensor& self = args[0].tensor();
  const Shape moved = args[1].shape();
  Shape order;
  for (int64_t dim = 0; dim < self.rank(); ++dim) {
    if (std::ranges::find(moved, dim) == moved.end()) order.push_back(dim);
  }
  order.insert(order.end(), moved.begin(), moved.end());
  return permuted(self, order);
}

Value transposed(const Tensor& self, int64_t first, int64_t second) {
  first = wrap_dim(first, self.rank());
  second = wrap_dim(second, self.rank());
  Shape sizes = self.sizes();
  Shape strides = self.strides();
  if (first != second) {
    std::swap(sizes[first], sizes[second]);
    std::swap(strides[first], strides[second]);
  }
  return self.view(std::move(sizes), std::move(strides));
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

Value reversed(const Args& args) {
  const Tensor& self = args[0].tensor();
  const auto marks = marks_for(self, args[1].shape());
  Shape strides = self.strides();
  int64_t shift = 0;
  for (int64_t dim = 0; dim < self.rank() && self.numel() > 0; ++dim) {
    if (!marks[dim] || self.sizes()[dim] == 1) continue;
    shift += (self.sizes()[dim] - 1) * strides[dim];
    strides[dim] = -strides[dim];
  }
  return self.view(self.sizes(), std::move(strides), shift);
}

}  // namespace

Value permuted(const Tensor& self, const Shape& order) {
  Shape sizes;
  Shape strides;
  SmallVector<bool, 8> taken(self.rank());
  for (const int64_t given : order) {
    const int64_t dim = wrap_dim(given, self.rank());
    if (std::ssize(order) != self.rank() || std::exchange(taken[dim], true)) break;
    sizes.push_back(self.sizes()[dim]);
    strides.push_back(self.strides()[dim]);
  }
  if (sizes.size() != order.size() || std::ssize(sizes) != self.rank()) {
    fail("{} must name each dimension of {} once", to_string(order), to_string(self.layout()));
  }
  return self.view(std::move(sizes), std::move(strides));
}

TensorRef try_view(const Tensor& self, const Shape& given) {
  Shape sizes = resolve_sizes(self, given);
  std::optional<Shape> strides = strides_of_view(self.layout(), sizes);
  return strides ? self.view(std::move(sizes), std::move(*strides)) : TensorRef();
}

Value transpose_view(const Args& args) {
  return transposed(args[0].tensor(), args[1].integer(), args[2].integer());
}

Value matrix_transpose_view(const Args& args) {
  const Tensor& self = args[0].tensor();
  if (self.rank() > 2)
    fail("t() takes at most 2 dimensions, but got {}; use transpose", to_string(self.layout()));
  return transposed(self, 0, -1);
}

Value unsqueeze_view(const Args& args) {
  const Tensor& self = args[0].tensor();
  const int64_t dim = wrap_dim(args[1].integer(), self.rank() + 1);
  Shape sizes = self.sizes();
  Shape strides = self.strides();
  const int64_t stride = dim == self.rank() ? 1 : wrapping_mul(sizes[dim], strides[dim]);
  sizes.insert(sizes.nth(dim), 1);
  strides.insert(strides.nth(dim), stride);
  return self.view(std::move(sizes), std::move(strides));
}

Value squeeze_view(const Args& args) {
  const Tensor& self = args[0].tensor();
  SmallVector<bool, 8> marks(self.rank(), true);
  if (args.values.size() > 1)
    marks = marks_for(self, args[1].is_number() ? Shape{args[1].integer()} : args[1].shape());
  Shape sizes;
  Shape strides;
  for (int64_t dim = 0; dim < self.rank(); ++dim) {
    if (marks[dim] && self.sizes()[dim] == 1) continue;
    sizes.push_back(self.sizes()[dim]);
    strides.push_back(self.strides()[dim]);
  }
  return self.view(std::move(sizes), std::move(strides));
}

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
  const auto add = [&](std::string_view schema, Operator::Run run) {
    declarations.add(schema, Role::View, run);
  };
  add("alias(Tensor(a) self) -> Tensor(a)", alias);
  add("detach(Tensor(a) self) -> Tensor(a)", alias);
  add("prim::data(Tensor(a) a) -> Tensor(a)", alias);
  add("lift_fresh(Tensor(a) self) -> Tensor(a)", [](const Args& args) { return args[0]; });
  declarations.add_infallible("rl::toggled(Tensor(a) self, int flags) -> Tensor(a)", Role::View, toggled);

  add("view(Tensor(a) self, int[] size) -> Tensor(a)", view);
  add("expand(Tensor(a) self, int[] size, *, bool implicit=False) -> Tensor(a)", expand);
  add("broadcast_to(Tensor(a) self, int[] size) -> Tensor(a)", expand);
  add("permute(Tensor(a) self, int[] dims) -> Tensor(a)",
      [](const Args& args) { return permuted(args[0].tensor(), args[1].shape()); });
  add("transpose(Tensor(a) self, int dim0, int dim1) -> Tensor(a)", transpose_view);
  add("swapdims(Tensor(a) self, int dim0, int dim1) -> Tensor(a)", transpose_view);
  add("swapaxes(Tensor(a) self, int axis0, int axis1) -> Tensor(a)", transpose_view);
  add("t(Tensor(a) self) -> Tensor(a)", matrix_transpose_view);
  add("unsqueeze(Tensor(a) self, int dim) -> Tensor(a)", unsqueeze_view);
  add("squeeze(Tensor(a) self) -> Tensor(a)", squeeze_view);
  add("squeeze(Tensor(a) self, int dim) -> Tensor(a)", squeeze_view);
  add("squeeze(Tensor(a) self, int[] dim) -> Tensor(a)", squeeze_view);
  add("rl::reversed(Tensor(a) self, int[] dims) -> Tensor(a)", reversed);
  add("rl::move_last(Tensor(a) self, int[] dims) -> Tensor(a)", move_last);
  declarations.add("rl::can_view(Tensor self, int[] size) -> bool", Role::Pure, can_view);
  for (const char* name : {"alias", "detach", "view", "expand", "broadcast_to", "permute", "transpose", "t",
                           "unsqueeze", "squeeze", "rl::move_last", "rl::toggled"})
    declarations.treat_sizes_alike(name);
  // It may reach parts of the storage that its input does not, and guards do not cover those.
  declarations.add(
      "as_strided(Tensor(a) self, int[] size, int[] stride, int? storage_offset=None) -> Tensor(a)",
      Role::ReadsData, strided_view);
}

}  // namespace rushlight::core
