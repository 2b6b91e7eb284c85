# Special functions that are made of others, and other names for them.


def gcd(self: Tensor, other: Tensor) -> Tensor:
    return common_divisor(self, other)


def lcm(self: Tensor, other: Tensor) -> Tensor:
    # The product wraps at the operands' dtype before its sign is dropped.
    return common_multiple(self, other).abs()


def frexp(self: Tensor) -> Tuple[Tensor, Tensor]:
    check_floating(self, "frexp")
    exponent = binary_exponent(self)
    return times_power_of_two(self, -exponent), exponent.to(torch.int32)


def ldexp(self: Tensor, other: Tensor) -> Tensor:
    if self.is_floating_point() and not is_inexact(other):
        return times_power_of_two(self, other)
    return self * torch.pow(2.0, other)


def polygamma(n: int, self: Tensor) -> Tensor:
    check_real(self, "polygamma")
    assert n >= 0, "polygamma: the order must not be negative, but is {}".format(n)
    dtype = torch.result_type(self, 1.0)
    if n == 0:
        return self.digamma()
    if n > 1:
        factor = torch.gamma(n + 1.0) * (1 if n % 2 == 1 else -1)
        return (torch.special_zeta(n + 1, self.to(torch.float64)) * factor).to(dtype)
    # Reflected in the operand's own precision, so that the poles come out finite as they do in PyTorch.
    x = widened(self.to(dtype))
    reflects = x < 0.5
    series = trigamma(torch.where(reflects, 1 - x, x))
    return torch.where(
        reflects, 9.869604401089358 / (x * 3.141592653589793).sin().square() - series, series
    ).to(dtype)


def special_polygamma(n: int, self: Tensor) -> Tensor:
    return torch.polygamma(n, self)


def polygamma_(self: Tensor, n: int) -> Tensor:
    return assign(self, torch.polygamma(n, self))


def mvlgamma(self: Tensor, p: int) -> Tensor:
    assert p >= 1, "mvlgamma: p must be at least 1, but is {}".format(p)
    terms = widened(self.to(torch.result_type(self, 1.0)))
    shifted = terms.unsqueeze(-1) - iota(p).to(terms.dtype) * 0.5
    return (shifted.lgamma().sum([-1]) + p * (p - 1.0) * 0.28618247146235004).to(torch.result_type(self, 1.0))


def special_multigammaln(self: Tensor, p: int) -> Tensor:
    return self.mvlgamma(p)


def special_logit(self: Tensor, eps: Optional[float] = None) -> Tensor:
    return self.logit(eps)


def special_sinc(self: Tensor) -> Tensor:
    return self.sinc()


def special_round(self: Tensor, *, decimals: int = 0) -> Tensor:
    return self.round() if decimals == 0 else self.round(decimals=decimals)


def special_logsumexp(self: Tensor, dim: BroadcastingList1[int], keepdim: bool = False) -> Tensor:
    return self.logsumexp(dim, keepdim)


def special_softmax(self: Tensor, dim: int, dtype: Optional[ScalarType] = None) -> Tensor:
    return self.softmax(dim, dtype)


def special_log_softmax(self: Tensor, dim: int, *, dtype: Optional[ScalarType] = None) -> Tensor:
    return self.log_softmax(dim, dtype)
