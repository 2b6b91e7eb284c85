// Between complex tensors and their parts.

#include <cmath>

#include "operators/elementwise/complex/parts.h"
#include "operators/families.h"

namespace rushlight::core {
namespace {

const Tensor& complex_in(const Args& args) {
  const Tensor& self = args[0].tensor();
  if (!is_complex(self.dtype())) fail("it needs a complex tensor, but got {}", to_string(self.layout()));
  return self;
}

Value view_as_real(const Args& args) {
  if (has_flag(complex_in(args).flags(), ViewFlags::Conjugate))
    fail("a conjugate view cannot be seen as real numbers; call resolve_conj() first");
  const TensorRef reals = part_of(complex_in(args), 0);
  Shape sizes = reals->sizes();
  Shape strides = reals->strides();
  sizes.push_back(2);
  strides.push_back(1);
  return reals->view(std::move(sizes), std::move(strides));
}

Value view_as_complex(const Args& args) {
  const Tensor& self = args[0].tensor();
  if (is_half(self.dtype())) refuse("complex32 tensors are not supported; compute in float32");
  if (!is_floating(self.dtype()) || self.rank() == 0 || self.sizes().back() != 2) {
    fail("view_as_complex needs floats whose last dimension has size 2, but got {}",
         to_string(self.layout()));
  }
  Layout layout{complex_dtype(self.dtype()), self.sizes(), self.strides()};
  layout.sizes.pop_back();
  layout.strides.pop_back();
  bool is_paired = self.strides().back() == 1 && self.offset() % 2 == 0;
  for (int64_t dim = 0; dim < layout.rank(); ++dim) {
    is_paired &= layout.strides[dim] % 2 == 0 || layout.sizes[dim] == 1;
    layout.strides[dim] /= 2;
  }
  if (!is_paired) {
    fail(
        "view_as_complex needs a last stride of 1, and even other strides and offset, but they are {} and "
        "{}; "
        "clone the tensor first",
        to_string(self.strides()), self.offset());
  }
  return Tensor::over(Ref<Storage>(&self.storage()), std::move(layout), self.offset() / 2, self.flags());
}

Value is_exactly(const Args& args) {
  const double real = args[1].real();
  if (!args[0].is(Value::Tag::Size)) return args[0].complex().real == real && args[0].complex().imag == 0;
  if (std::abs(real) >= 0x1p53) return static_cast<double>(args[0].integer()) == real;
  return real == std::floor(real) && decide(args[0].size() == static_cast<int64_t>(real));
}

}  // namespace

void declare_complex_tensors(Declarations& declarations) {
  declarations.add("is_complex(Tensor self) -> bool", Role::Pure,
                   [](const Args& args) -> Value { return is_complex(args[0].tensor().dtype()); });
  declarations.add("rl::part_dtype(ScalarType dtype) -> ScalarType", Role::Pure,
                   [](const Args& args) -> Value {
                     return static_cast<int>(part_dtype(dtype_from_code(args[0].integer())));
                   });
  declarations.add("rl::complex_dtype(ScalarType dtype) -> ScalarType", Role::Pure,
                   [](const Args& args) -> Value {
                     return static_cast<int>(complex_dtype(dtype_from_code(args[0].integer())));
                   });
  declarations.add("rl::is_exactly(Scalar number, float real) -> bool", Role::Pure, is_exactly, is_exactly);
  // These end a region, because within one the optimizer gives each storage a single dtype.
  declarations.add("view_as_real(Tensor(a) self) -> Tensor(a)", Role::Effect, view_as_real);
  declarations.add("view_as_complex(Tensor(a) self) -> Tensor(a)", Role::Effect, view_as_complex);
  declarations.add(
      "rl::part_view(Tensor(a) self, bool imaginary) -> Tensor(a)", Role::Effect,
      [](const Args& args) -> Value { return part_of(complex_in(args), args[1].boolean() ? 1 : 0); });
}

}  // namespace rushlight::core
