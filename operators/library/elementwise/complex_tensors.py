# real_part and imag_part copy, and so they fuse; library script prefers them to the views.


def real(self: Tensor) -> Tensor:
    return part_view(self, False) if self.is_complex() else self


def imag(self: Tensor) -> Tensor:
    return part_view(self, True)


# `toggled` takes the numbers of ViewFlags in runtime/value/tensor.h.
def conj(self: Tensor) -> Tensor:
    return toggled(self, 1) if self.is_complex() else self


def _conj(self: Tensor) -> Tensor:
    return self.conj()


def _neg_view(self: Tensor) -> Tensor:
    return toggled(self, 2)


def resolve_conj(self: Tensor) -> Tensor:
    return self.clone() if self.is_conj() else self


def resolve_neg(self: Tensor) -> Tensor:
    return self.clone() if self.is_neg() else self


def conj_physical(self: Tensor) -> Tensor:
    return conjugate(self) if self.is_complex() else self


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
        raise RuntimeError(
            "a complex tensor is made from floats of one dtype, not from {} and {}".format(
                describe(first), describe(second)
            )
        )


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


@internal
def check_real(self: Tensor, operator: str) -> None:
    assert not self.is_complex(), "{} does not take complex tensors, but got {}".format(
        operator, describe(self)
    )
