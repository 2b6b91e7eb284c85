// Operators that return their input, a view of it or a copy, depending on its layout and dtype.

#include "operators/families.h"

namespace rushlight::core {
namespace {

/// The same bytes as elements of another dtype. Where their size differs, so does the last dimension's.
Value reinterpreted(const Args& args) {
  const Tensor& self = args[0].tensor();
  Layout layout{dtype_from_code(args[1].integer()), self.sizes(), self.strides()};
  const int64_t from = element_size(self.dtype());
  const int64_t to = element_size(layout.dtype);
  const auto reject = [&] {
    fail("{} with the strides {} cannot be seen as {}", to_string(self.layout()), to_string(self.strides()),
         name_of(layout.dtype));
  };
  const auto rescaled = [&](int64_t count) {
    if (std::abs(count) > INT64_MAX / from || count * from % to != 0) reject();
    return count * from / to;
  };
  if (self.has_flags())
    fail("a conjugate or negative view cannot be seen as another dtype; resolve it first");
  if (layout.dtype == DType::Bool) refuse("bytes cannot be seen as bools; compare them with 0");
  if (self.numel() > 0 && reinterpret_cast<uintptr_t>(self.data()) % std::min<int64_t>(to, 8) != 0) reject();
  if (from != to) {
    if (self.rank() == 0 || layout.strides.back() != 1) reject();
    layout.sizes.back() = rescaled(layout.sizes.back());
    for (int64_t dim = 0; dim + 1 < self.rank(); ++dim) layout.strides[dim] = rescaled(layout.strides[dim]);
  }
  return Tensor::over(Ref<Storage>(&self.storage()), std::move(layout), rescaled(self.offset()));
}

}  // namespace

void declare_reshaping(Declarations& declarations) {
  // Not a View, since the optimizer takes all views of a storage to have one dtype.
  declarations.add("rl::reinterpreted(Tensor(a) self, ScalarType dtype) -> Tensor(a)", Role::ReadsData,
                   reinterpreted);
}

}  // namespace rushlight::core
