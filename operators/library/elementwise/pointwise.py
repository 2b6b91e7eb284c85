# Elementwise operators that choose among the functions of pointwise.cpp by their arguments.


def div(self: Tensor, other: Tensor, *, rounding_mode: Optional[str]) -> Tensor:
    if rounding_mode is None:
        return true_divide(self, other)
    return rounded_quotient(self, other, rounding_mode)


def div(self: Tensor, other: Scalar, *, rounding_mode: Optional[str]) -> Tensor:
    if rounding_mode is None:
        return true_divide(self, other)
    return rounded_quotient(self, other, rounding_mode)


def divide(self: Tensor, other: Tensor, *, rounding_mode: Optional[str]) -> Tensor:
    return div(self, other, rounding_mode=rounding_mode)


def divide(self: Tensor, other: Scalar, *, rounding_mode: Optional[str]) -> Tensor:
    return div(self, other, rounding_mode=rounding_mode)


@internal
def rounded_quotient(self: Tensor, other: Tensor, mode: str) -> Tensor:
    return floor_divide(self, other) if rounds_down(mode) else trunc_divide(self, other)


@internal
def rounded_quotient(self: Tensor, other: Scalar, mode: str) -> Tensor:
    return floor_divide(self, other) if rounds_down(mode) else trunc_divide(self, other)


@internal
def rounds_down(mode: str) -> bool:
    if mode != "floor" and mode != "trunc":
        raise RuntimeError("rounding_mode must be None, 'trunc' or 'floor', not '{}'".format(mode))
    return mode == "floor"


def pow(self: Tensor, exponent: Tensor) -> Tensor:
    return power(self, exponent)


def pow(self: Scalar, exponent: Tensor) -> Tensor:
    return power(self, exponent)


def pow(self: Tensor, exponent: Scalar) -> Tensor:
    base = self.to(result_type(self, exponent))
    if base.is_complex() and exact_dtype(exponent) == torch.complex128:
        return power(base, exponent)
    amount = float(exponent)
    if amount == 2.0:
        return base * base
    if amount == 3.0:
        return cube(base)
    if not is_inexact(base):
        if amount < 0.0:
            raise RuntimeError("integers cannot be raised to the negative integer power {}".format(exponent))
    elif amount == 1.0:
        return base * 1
    elif amount == 0.5:
        return sqrt(base)
    elif amount == -0.5:
        return rsqrt(base)
    elif amount == -1.0:
        return reciprocal(base)
    elif amount == -2.0:
        return reciprocal(base * base)
    return power(base, exponent)


@internal
def widest_for(dtype: ScalarType) -> ScalarType:
    return torch.float64 if part_dtype(dtype) == dtype else torch.complex128


def float_power(self: Tensor, exponent: Tensor) -> Tensor:
    dtype = widest_for(result_type(self, exponent))
    return power(self.to(dtype), exponent.to(dtype))


def float_power(self: Scalar, exponent: Tensor) -> Tensor:
    return power(self, exponent.to(widest_for(result_type(self, exponent))))


def float_power(self: Tensor, exponent: Scalar) -> Tensor:
    return torch.pow(self.to(widest_for(result_type(self, exponent))), exponent)


def positive(self: Tensor) -> Tensor:
    assert self.dtype != torch.bool, "positive does not take bool tensors"
    return self


def heaviside(self: Tensor, values: Tensor) -> Tensor:
    if self.dtype != values.dtype:
        raise RuntimeError(
            "heaviside needs one dtype, but got {} and {}".format(describe(self), describe(values))
        )
    return unit_step(self, values)


# Kernels widen half-precision numbers as they load them, so these take their step as integers.
@internal
def next_half(start: Tensor, goal: Tensor) -> Tensor:
    bits = start.view(torch.int16)
    moved = where((start < goal) ^ (start < 0), bits + 1, bits - 1)
    smallest = where(goal < 0, -0x7FFF, 1).to(torch.int16)
    neighbour = where(start == 0, smallest, moved).view(start.dtype)
    return where(start.isnan() | goal.isnan(), start + goal, where(start == goal, goal, neighbour))


def nextafter(self: Tensor, other: Tensor) -> Tensor:
    dtype = result_type(self, other)
    if accumulator_for(dtype) == dtype:
        return next_float(self, other)
    result = next_half(self.detach().to(dtype), other.detach().to(dtype))
    if is_recorded(self) or is_recorded(other):
        return straight_through(result, next_float(self, other))
    return result


def square(self: Tensor) -> Tensor:
    return torch.pow(self, 2)


def clamp(self: Tensor, min: Optional[Scalar] = None, max: Optional[Scalar] = None) -> Tensor:
    if min is not None:
        return clamp_min(self, min) if max is None else clamp_between(self, min, max)
    if max is None:
        raise RuntimeError("at least one of min and max must be given")
    return clamp_max(self, max)


def clamp(self: Tensor, min: Optional[Tensor] = None, max: Optional[Tensor] = None) -> Tensor:
    if min is not None:
        return clamp_min(self, min) if max is None else clamp_between(self, min, max)
    if max is None:
        raise RuntimeError("at least one of min and max must be given")
    return clamp_max(self, max)


def clip(self: Tensor, min: Optional[Scalar] = None, max: Optional[Scalar] = None) -> Tensor:
    return clamp(self, min, max)


def clip(self: Tensor, min: Optional[Tensor] = None, max: Optional[Tensor] = None) -> Tensor:
    return clamp(self, min, max)


def hardtanh(self: Tensor, min_val: Scalar = -1, max_val: Scalar = 1) -> Tensor:
    if is_inexact(self):
        return clamp_between(self, min_val, max_val)
    assert self.dtype != torch.bool, "hardtanh does not take bool tensors"
    return clamp_between(self, int(min_val), int(max_val))


def max(self: Tensor, other: Tensor) -> Tensor:
    return maximum(self, other)


def min(self: Tensor, other: Tensor) -> Tensor:
    return minimum(self, other)


def masked_fill(self: Tensor, mask: Tensor, value: Scalar) -> Tensor:
    return replace_where(self, mask, value).contiguous()


def masked_fill(self: Tensor, mask: Tensor, value: Tensor) -> Tensor:
    if value.dim() != 0:
        raise RuntimeError("the value must have no dimensions, but it is {}".format(describe(value)))
    check_element_fits(value, self.dtype)
    return replace_where(self, mask, value).contiguous()


def bitwise_not(self: Tensor) -> Tensor:
    return logical_not(self) if self.dtype == torch.bool else bitwise_xor(self, -1)


def gelu(self: Tensor, *, approximate: str = "none") -> Tensor:
    if approximate != "none" and approximate != "tanh":
        raise RuntimeError("approximate must be 'none' or 'tanh', not '{}'".format(approximate))
    return gelu_tanh(self) if approximate == "tanh" else gelu_erf(self)


def selu(self: Tensor) -> Tensor:
    return elu(self, 1.6732632423543772, 1.0507009873554805)


def celu(self: Tensor, alpha: Scalar = 1.0) -> Tensor:
    return elu(self, alpha, 1, 1.0 / float(alpha))


@internal
def leaky(self: Tensor, slope: Tensor) -> Tensor:
    return where(self > 0, self, self * slope)


def prelu(self: Tensor, weight: Tensor) -> Tensor:
    channels = self.size(1) if self.dim() > 1 else 1
    if weight.dim() > 1 or weight.dtype != self.dtype or (weight.numel() != 1 and weight.numel() != channels):
        raise RuntimeError("the weight must have the input's dtype, and one slope or one for each channel")
    shape = [weight.numel() if dim == 1 else 1 for dim in range(self.dim())]
    return leaky(self, weight.reshape(shape))


def glu(self: Tensor, dim: int = -1) -> Tensor:
    check_real(self, "glu")
    half = self.size(dim) // 2
    if 2 * half != self.size(dim):
        raise RuntimeError("dimension {} must have an even size".format(dim))
    return self.narrow(dim, 0, half) * sigmoid(self.narrow(dim, half, half))
