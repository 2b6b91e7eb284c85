@internal
def assign(self: Tensor, value: Tensor) -> Tensor:
    if not can_cast(value.dtype, self.dtype):
        raise RuntimeError(
            "the result, {}, cannot be stored in place in {}".format(describe(value), describe(self))
        )
    if value.size() != self.size():
        raise RuntimeError(
            "the result, {}, does not fit in place in {}".format(describe(value), describe(self))
        )
    return self.copy_(value)


def fill_(self: Tensor, value: Tensor) -> Tensor:
    if value.dim() != 0:
        raise RuntimeError("the value must have no dimensions, but it is {}".format(describe(value)))
    without_repeats(self).copy_(value)
    return self


def copy_(self: Tensor, other: Scalar) -> Tensor:
    return self.fill_(other)


# PyTorch takes a tensor without dimensions as a plain number in some places.
@internal
def check_element_fits(value: Tensor, dtype: ScalarType) -> None:
    if value.dtype != dtype:
        check_fits(value.item(), dtype)


def fill_(self: Tensor, value: Scalar) -> Tensor:
    # PyTorch lets a single half-precision element overflow to infinity.
    if accumulator_for(self.dtype) == self.dtype or self.numel() != 1:
        check_fits(value, self.dtype)
    without_repeats(self).copy_(scalar_tensor(value, self.dtype))
    return self
