// Operators that change a tensor's shape for everyone who holds it.

#include "operators/families.h"
#include "operators/views/views.h"

namespace rushlight::core {
namespace {

template <Operator::Run view>
Value in_place(const Args& args) {
  args[0].tensor().become(view(args).tensor());
  return args[0];
}

Value resize(const Args& args) {
  Tensor& self = args[0].tensor();
  Layout layout{self.dtype(), args[1].shape(), args[2].shape()};
  if (layout.sizes.size() != layout.strides.size()) fail("resize_: each size needs one stride");
  const int64_t reach = layout.reach().high;
  const auto needed =
      static_cast<size_t>(reach == 0 ? 0 : (self.offset() + reach) * element_size(self.dtype()));
  if (needed > self.storage().size()) {
    if (self.storage().is_borrowed()) {
      fail("the argument {} lies in the caller's memory, which cannot grow to {}", to_string(self.layout()),
           to_string(layout.sizes));
    }
    self.storage().own(needed);
  }
  self.become(*Tensor::over(Ref<Storage>(&self.storage()), std::move(layout), self.offset()));
  return args[0];
}

}  // namespace

void declare_in_place_shapes(Declarations& declarations) {
  const auto add = [&](std::string_view schema, Operator::Run run) {
    declarations.add(schema, Role::Effect, run);
  };
  add("t_(Tensor(a!) self) -> Tensor(a!)", in_place<matrix_transpose_view<int64_t>>);
  add("transpose_(Tensor(a!) self, int dim0, int dim1) -> Tensor(a!)", in_place<transpose_view<int64_t>>);
  add("swapdims_(Tensor(a!) self, int dim0, int dim1) -> Tensor(a!)", in_place<transpose_view<int64_t>>);
  add("swapaxes_(Tensor(a!) self, int axis0, int axis1) -> Tensor(a!)", in_place<transpose_view<int64_t>>);
  add("unsqueeze_(Tensor(a!) self, int dim) -> Tensor(a!)", in_place<unsqueeze_view<int64_t>>);
  add("squeeze_(Tensor(a!) self) -> Tensor(a!)", in_place<squeeze_view<int64_t>>);
  add("squeeze_(Tensor(a!) self, int dim) -> Tensor(a!)", in_place<squeeze_view<int64_t>>);
  add("squeeze_(Tensor(a!) self, int[] dim) -> Tensor(a!)", in_place<squeeze_view<int64_t>>);
  add("as_strided_(Tensor(a!) self, int[] size, int[] stride, int? storage_offset=None) -> Tensor(a!)",
      in_place<strided_view>);
  add("rl::resize_strided(Tensor(a!) self, int[] size, int[] stride) -> Tensor(a!)", resize);
}

}  // namespace rushlight::core
