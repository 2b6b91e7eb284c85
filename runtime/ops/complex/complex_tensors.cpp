// Between complex tensors and their parts.

#include "runtime/ops/complex/parts.h"
#include "runtime/ops/families.h"

namespace rushlight::core {
namespace {

const Tensor& complex_in(const Args& args) {
  const Tensor& self = args[0].tensor();
  if (!is_complex(self.dtype())) fail("it needs a complex tensor, but got {}", to_string(self.layout()));
  return self;
}

Value view_as_real(const Args& args) {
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
  return Tensor::over(Ref<Storage>(&self.storage()), std::move(layout), self.offset() / 2);
}

// real_part and imag_part copy, and so they fuse; library script prefers them to the views.
constexpr std::string_view script = R"py(
def real(self: Tensor) -> Tensor:
    return part_view(self, False) if self.is_complex() else self

def imag(self: Tensor) -> Tensor:
    return part_view(self, True)

def conj(self: Tensor) -> Tensor:
    return conjugate(self) if self.is_complex() else self

def _conj(self: Tensor) -> Tensor:
    return self.conj()

def conj_physical(self: Tensor) -> Tensor:
    return self.conj()

def _conj_physical(self: Tensor) -> Tensor:
    return conjugate(self) if self.is_complex() else self.clone()

def adjoint(self: Tensor) -> Tensor:
    return torch.mT(self).conj()

def mH(self: Tensor) -> Tensor:
    return self.adjoint()

def matrix_H(self: Tensor) -> Tensor:
    assert self.dim() != 1, "H needs a matrix, but got {}".format(describe(self))
    return self.t().conj()

def isreal(self: Tensor) -> Tensor:
    return imag_part(self) == 0 if self.is_complex() else torch.ones_like(self, dtype=torch.bool)

@internal
def check_parts(first: Tensor, second: Tensor) -> None:
    if first.dtype != second.dtype or not first.is_floating_point():
        raise RuntimeError("a complex tensor is made from floats of one dtype, not from {} and {}".format(
            describe(first), describe(second)))

def complex(real: Tensor, imag: Tensor) -> Tensor:
    check_parts(real, imag)
    return from_parts(real, imag)

def polar(abs: Tensor, angle: Tensor) -> Tensor:
    check_parts(abs, angle)
    return from_polar(abs, angle)

def view_as_real_copy(self: Tensor) -> Tensor:
    return torch.view_as_real(self).clone(memory_format=torch.contiguous_format)

def view_as_complex_copy(self: Tensor) -> Tensor:
    return torch.view_as_complex(self).clone(memory_format=torch.contiguous_format)

@internal
def is_inexact(self: Tensor) -> bool:
    return self.is_floating_point() or self.is_complex()

@internal
def abs_squared(self: Tensor) -> Tensor:
    if not self.is_complex():
        return self * self
    re = real_part(self)

    im = imag_part(self)
    return re * re + im * im
)py";

}  // namespace

void declare_complex_tensors(Declarations& declarations) {
  declarations.add("is_complex(Tensor self) -> bool", Role::Pure,
                   [](const Args& args) -> Value { return is_complex(args[0].tensor().dtype()); });
  // No tensor is conjugated or negated lazily.
  for (const char* schema : {"is_conj(Tensor self) -> bool", "is_neg(Tensor self) -> bool"}) {
    declarations.add(schema, Role::Pure, [](const Args& /*args*/) -> Value { return false; });
  }
  declarations.add("rl::part_dtype(ScalarType dtype) -> ScalarType", Role::Pure,
                   [](const Args& args) -> Value {
                     return static_cast<int>(part_dtype(dtype_from_code(args[0].integer())));
                   });
  declarations.add("rl::complex_dtype(ScalarType dtype) -> ScalarType", Role::Pure,
                   [](const Args& args) -> Value {
                     return static_cast<int>(complex_dtype(dtype_from_code(args[0].integer())));
                   });
  declarations.add("rl::is_exactly(Scalar number, float real) -> bool", Role::Pure,
                   [](const Args& args) -> Value {
                     return args[0].complex().real == args[1].real() && args[0].complex().imag == 0;
                   });
  // These end a region, because within one the optimizer gives each storage a single dtype.
  declarations.add("view_as_real(Tensor(a) self) -> Tensor(a)", Role::Effect, view_as_real);
  declarations.add("view_as_complex(Tensor(a) self) -> Tensor(a)", Role::Effect, view_as_complex);
  declarations.add(
      "rl::part_view(Tensor(a) self, bool imaginary) -> Tensor(a)", Role::Effect,
      [](const Args& args) -> Value { return part_of(complex_in(args), args[1].boolean() ? 1 : 0); });
  declarations.script("complex_tensors.py", script);
}

}  // namespace rushlight::core
