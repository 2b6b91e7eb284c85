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


def fill_(self: Tensor, value: Scalar) -> Tensor:
    without_repeats(self).copy_(scalar_tensor(value, self.dtype))
    return self
