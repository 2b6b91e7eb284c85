# Elementwise operators that look for, replace or avoid special values.


@internal
def largest_float(dtype: ScalarType) -> float:
    if dtype == torch.float16:
        return 65504.0
    if dtype == torch.bfloat16:
        return 3.3895313892515355e38
    return 3.4028234663852886e38 if dtype == torch.float32 else 1.7976931348623157e308


def isposinf(self: Tensor) -> Tensor:
    return self.isinf() & (self > 0)


def isneginf(self: Tensor) -> Tensor:
    return self.isinf() & (self < 0)


def nan_to_num(
    self: Tensor, nan: Optional[float] = None, posinf: Optional[float] = None, neginf: Optional[float] = None
) -> Tensor:
    if self.is_complex():
        return from_parts(
            real_part(self).nan_to_num(nan, posinf, neginf), imag_part(self).nan_to_num(nan, posinf, neginf)
        )
    if not self.is_floating_point():
        return self.clone()
    largest = largest_float(self.dtype)
    result = replace_where(self.detach(), self.isnan(), 0.0 if nan is None else nan)
    result = replace_where(result, self.isposinf(), largest if posinf is None else posinf)
    result = replace_where(result, self.isneginf(), -largest if neginf is None else neginf)
    return straight_through_where(self.isfinite(), result, self)


def isclose(
    self: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False
) -> Tensor:
    if self.dtype != other.dtype or rtol < 0 or atol < 0:
        raise RuntimeError(
            "isclose needs one dtype and no negative tolerance, but got {}, {}, {} and {}".format(
                describe(self), describe(other), rtol, atol
            )
        )
    wanted = other if is_inexact(other) else other.to(torch.float32)
    error = (self.to(wanted.dtype) - wanted).abs()
    is_close = (self == other) | (error.isfinite() & (error <= (wanted * rtol).abs() + atol))
    return is_close | (self.isnan() & other.isnan()) if equal_nan else is_close


def allclose(
    self: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False
) -> bool:
    return bool(torch.isclose(self, other, rtol, atol, equal_nan).all())


def logit(self: Tensor, eps: Optional[float] = None) -> Tensor:
    check_real(self, "logit")
    chance = widened(self.to(torch.result_type(self, 1.0)))
    if eps is not None and eps >= 0:
        chance = torch.where(chance < eps, eps, chance.clamp_max(1 - eps))
    return (chance / (1 - chance)).log().to(torch.result_type(self, 1.0))


def sinc(self: Tensor) -> Tensor:
    angle = widened(self) * 3.141592653589793
    return torch.where(self == 0, 1, angle.sin() / angle).to(torch.result_type(self, 1.0))


def round(self: Tensor, *, decimals: int) -> Tensor:
    check_floating(self, "rounding to decimals")
    scale = 10.0 ** abs(decimals)
    terms = widened(self)
    return ((terms * scale).round() / scale if decimals >= 0 else (terms / scale).round() * scale).to(
        self.dtype
    )
