# Each distribution checks its parameters before it draws, so that an error leaves the generator unchanged.


@internal
def check_probability(p: float, name: str) -> None:
    if not (0.0 <= p and p <= 1.0):
        raise RuntimeError("{} must lie between 0 and 1, but it is {}".format(name, p))


@internal
def check_scale(scale: float, name: str, may_be_zero: bool) -> None:
    if not (scale > 0.0 or (may_be_zero and scale == 0.0)):
        raise RuntimeError(
            "{} must be {}, but it is {}".format(name, "at least 0" if may_be_zero else "positive", scale)
        )


@internal
def check_elements(holds: Tensor, message: str) -> None:
    if holds.numel() > 0 and not bool(holds.all()):
        raise RuntimeError(message)


# The limit up to which a dtype represents every integer exactly.
@internal
def largest_whole(dtype: ScalarType) -> int:
    dtypes = [
        torch.bool,
        torch.int8,
        torch.uint8,
        torch.bfloat16,
        torch.float16,
        torch.int16,
        torch.float32,
        torch.int32,
        torch.float64,
    ]
    limits = [1, 127, 255, 1 << 8, 1 << 11, 32767, 1 << 24, 2147483647, 1 << 53]
    return limits[dtypes.index(dtype)] if dtype in dtypes else 9223372036854775807


# Clamps a heavy tail to the dtype's largest number, and a positive distribution to its smallest.
@internal
def store_finite(like: Tensor, values: Tensor, is_positive: bool) -> Tensor:
    dtypes = [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int64]
    largest = [65504.0, 3.3895313892515355e38, 3.4028234663852886e38, 1.7976931348623157e308, 9e18]
    smallest = [
        5.9604644775390625e-8,
        9.183549615799121e-41,
        1.401298464324817e-45,
        2.2250738585072014e-308,
        1.0,
    ]
    is_listed = like.dtype in dtypes
    high = largest[dtypes.index(like.dtype)] if is_listed else float(largest_whole(like.dtype))
    low = smallest[dtypes.index(like.dtype)] if is_listed else 1.0
    return empty_like(like).copy_(values.clamp(low if is_positive else -high, high))


# The ends and their distance are rounded to the dtype first, as in PyTorch.
@internal
def stretched(unit: Tensor, low: float, high: float, dtype: ScalarType) -> Tensor:
    start = scalar_tensor(low, dtype)
    return (unit * (scalar_tensor(high, dtype) - start).to(unit.dtype) + start.to(unit.dtype)).to(dtype)


@internal
def next_standard(size: List[int], dtype: ScalarType, is_normal: bool) -> Tensor:
    if part_dtype(dtype) == dtype:
        return next_normal(size, dtype) if is_normal else next_unit(size, dtype)
    pairs = next_standard(size + [2], part_dtype(dtype), is_normal) * (
        0.7071067811865476 if is_normal else 1.0
    )
    return from_parts(pairs.select(-1, 0), pairs.select(-1, 1))


def rand(
    size: List[int],
    *,
    generator: None = None,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    chosen = chosen_dtype(dtype, layout, torch.float32)
    return next_standard(size, chosen, False).to(chosen)


def randn(
    size: List[int],
    *,
    generator: None = None,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    chosen = chosen_dtype(dtype, layout, torch.float32)
    return next_standard(size, chosen, True).to(chosen)


def randint(
    high: int,
    size: List[int],
    *,
    generator: None = None,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return randint(0, high, size, dtype=dtype, layout=layout)


def randint(
    low: int,
    high: int,
    size: List[int],
    *,
    generator: None = None,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    chosen = chosen_dtype(dtype, layout, torch.int64)
    if low >= high:
        raise RuntimeError(
            "the range from {} up to {} is empty; low must be less than high".format(low, high)
        )
    least = (
        0
        if chosen == torch.bool or chosen == torch.uint8 or chosen == torch.uint64
        else -largest_whole(chosen) - 1
    )
    if low < least or high - 1 > largest_whole(chosen):
        raise RuntimeError("the dtype cannot hold every number from {} up to {}".format(low, high))
    bits = next_draw(size, torch.int64)
    span = high - low
    if span > 0:
        return ((bits & 9223372036854775807) % span + low).to(chosen)
    # The span is past 2^63 and has wrapped round, so at most one subtraction brings a draw into it.
    sign = -9223372036854775807 - 1
    return (where((bits ^ sign) < (span ^ sign), bits, bits - span) + low).to(chosen)


def rand_like(
    self: Tensor,
    *,
    generator: None = None,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
    memory_format: Optional[MemoryFormat] = None,
) -> Tensor:
    result = empty_like(self, dtype=dtype, layout=layout, memory_format=memory_format)
    return result.copy_(next_standard(self.size(), result.dtype, False))


def randn_like(
    self: Tensor,
    *,
    generator: None = None,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
    memory_format: Optional[MemoryFormat] = None,
) -> Tensor:
    result = empty_like(self, dtype=dtype, layout=layout, memory_format=memory_format)
    return result.copy_(next_standard(self.size(), result.dtype, True))


def randint_like(
    self: Tensor,
    high: int,
    *,
    generator: None = None,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
    memory_format: Optional[MemoryFormat] = None,
) -> Tensor:
    check_real(self, "randint_like")
    return randint_like(self, 0, high, dtype=dtype, layout=layout, memory_format=memory_format)


def randint_like(
    self: Tensor,
    high: Tensor,
    *,
    generator: None = None,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
    memory_format: Optional[MemoryFormat] = None,
) -> Tensor:
    check_real(self, "randint_like")
    return randint_like(self, 0, int(high), dtype=dtype, layout=layout, memory_format=memory_format)


def randint_like(
    self: Tensor,
    low: int,
    high: int,
    *,
    generator: None = None,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
    memory_format: Optional[MemoryFormat] = None,
) -> Tensor:
    check_real(self, "randint_like")
    result = empty_like(self, dtype=dtype, layout=layout, memory_format=memory_format)
    return result.copy_(randint(low, high, self.size(), dtype=result.dtype))


def random(self: Tensor, to: int, *, generator: None = None) -> Tensor:
    return randint_like(self, 0, to)


def random(self: Tensor, low: int = 0, to: Optional[int] = None, *, generator: None = None) -> Tensor:
    largest = min(largest_whole(self.dtype), 9223372036854775806)
    return randint_like(self, low, largest + 1 if to is None else to)


def uniform(self: Tensor, low: float = 0.0, to: float = 1.0, *, generator: None = None) -> Tensor:
    if not (low <= to and to - low < float("inf")):
        raise RuntimeError("the range from {} to {} is empty or not finite".format(low, to))
    values = stretched(next_unit(self.size(), self.dtype), low, to, self.dtype)
    # Rounding can reach the upper end, which is not part of the range.
    return empty_like(self).copy_(
        where(values < scalar_tensor(to, self.dtype), values, scalar_tensor(low, self.dtype))
    )


def normal_functional(self: Tensor, mean: float = 0.0, std: float = 1.0, *, generator: None = None) -> Tensor:
    check_scale(std, "std", True)
    return empty_like(self).copy_(next_normal(self.size(), self.dtype) * std + mean)


def normal_(self: Tensor, mean: float = 0.0, std: float = 1.0, *, generator: None = None) -> Tensor:
    return self.copy_(normal_functional(self, mean, std))


def normal(mean: Tensor, std: float = 1.0, *, generator: None = None) -> Tensor:
    check_scale(std, "std", True)
    return (next_normal(mean.size(), mean.dtype) * std + mean).to(mean.dtype)


def normal(mean: float, std: Tensor, *, generator: None = None) -> Tensor:
    return normal(scalar_tensor(mean, std.dtype), std)


def normal(mean: Tensor, std: Tensor, *, generator: None = None) -> Tensor:
    size = broadcast_tensors([mean, std])[0].size()
    check_elements(std >= 0, "every element of std must be at least 0")
    return (next_normal(size, mean.dtype) * std + mean).to(mean.dtype)


def normal(
    mean: float,
    std: float,
    size: List[int],
    *,
    generator: None = None,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return normal_functional(empty(size, dtype=dtype, layout=layout), mean, std)


def log_normal(self: Tensor, mean: float = 1.0, std: float = 2.0, *, generator: None = None) -> Tensor:
    check_scale(std, "std", False)
    return store_finite(self, exp(next_normal(self.size(), self.dtype) * std + mean), True)


@internal
def exponential_of(open_unit: Tensor, rate: float) -> Tensor:
    return log(open_unit) * (-1.0 / rate)


def exponential(self: Tensor, lambd: float = 1.0, *, generator: None = None) -> Tensor:
    check_scale(lambd, "lambd", False)
    return store_finite(self, exponential_of(next_open_unit(self.size(), self.dtype), lambd), True)


@internal
def cauchy_of(open_unit: Tensor) -> Tensor:
    angle = (open_unit - 0.5) * 3.141592653589793
    return sin(angle) / cos(angle)


def cauchy(self: Tensor, median: float = 0.0, sigma: float = 1.0, *, generator: None = None) -> Tensor:
    check_scale(sigma, "sigma", False)
    return store_finite(self, cauchy_of(next_open_unit(self.size(), self.dtype)) * sigma + median, False)


def geometric(self: Tensor, p: float, *, generator: None = None) -> Tensor:
    check_real(self, "geometric")
    if not (0.0 < p and p < 1.0):
        raise RuntimeError("p must lie strictly between 0 and 1, but it is {}".format(p))
    unit = next_open_unit(self.size(), self.dtype if self.is_floating_point() else torch.float64)
    return store_finite(self, ceil(exponential_of(unit, -torch.log1p(-p))), True)


def bernoulli(self: Tensor, *, generator: None = None) -> Tensor:
    return bernoulli(self, self)


def bernoulli(self: Tensor, p: float, *, generator: None = None) -> Tensor:
    check_probability(p, "p")
    return empty_like(self).copy_(next_unit(self.size(), torch.float32) < p)


def bernoulli(self: Tensor, p: Tensor, *, generator: None = None) -> Tensor:
    chances = p.expand(self.size()).to(working_float(p.dtype))
    check_elements((p >= 0) & (p <= 1), "every probability must lie between 0 and 1")
    return empty_like(self).copy_(next_unit(self.size(), torch.float32) < chances)


def bernoulli_(self: Tensor, p: float = 0.5, *, generator: None = None) -> Tensor:
    return self.copy_(bernoulli(self, p))


def bernoulli_(self: Tensor, p: Tensor, *, generator: None = None) -> Tensor:
    return self.copy_(bernoulli(self, p))


def randperm(
    n: int,
    *,
    generator: None = None,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    chosen = chosen_dtype(dtype, layout, torch.int64)
    if n < 0 or n - 1 > largest_whole(chosen):
        raise RuntimeError(
            "n must be at least 0, and the dtype must hold every number below it, but it is {}".format(n)
        )
    return argsort(next_draw([n], torch.int64), stable=True).to(chosen)


def multinomial(
    self: Tensor, num_samples: int, replacement: bool = False, *, generator: None = None
) -> Tensor:
    check_floating(self, "multinomial")
    if self.dim() < 1 or self.dim() > 2 or self.size(-1) == 0:
        raise RuntimeError("the weights need one or two dimensions, and at least one category")
    if num_samples < 1 or (not replacement and num_samples > self.size(-1)):
        raise RuntimeError("{} samples cannot be drawn from {} categories".format(num_samples, self.size(-1)))
    weights = self.to(torch.float64)
    check_elements((weights >= 0) & isfinite(weights), "every probability must be finite and at least 0")
    check_elements(weights.amax([-1]) > 0, "the probabilities of a row must not all be 0")
    if not replacement:
        # Sampling by an exponential race: take the categories with the largest weight / Exp(1).
        return topk(weights / exponential_of(next_open_unit(self.size(), torch.float64), 1.0), num_samples)[1]
    totals = cumsum(weights, -1)
    marks = next_open_unit(self.size()[:-1] + [num_samples], torch.float64) * totals.narrow(-1, -1, 1)
    return searchsorted(totals, marks)
