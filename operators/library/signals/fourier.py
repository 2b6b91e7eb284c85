# torch.fft, over the primitives that transform lines.


@internal
def fourier_scale(norm: Optional[str], points: int, forward: bool) -> float:
    mode = "backward" if norm is None else norm
    if mode == "ortho":
        return 1.0 / torch.sqrt(float(points))
    assert mode == "forward" or mode == "backward", "there is no normalization called '{}'".format(mode)
    return 1.0 / points if (mode == "forward") == forward else 1.0


# The transformed dimensions, and the signal's length along each.
@internal
def fourier_extent(
    self: Tensor, s: Optional[List[int]], dim: Optional[List[int]], to_real: bool
) -> Tuple[List[int], List[int]]:
    count = self.dim() if s is None else len(s)
    dims = (
        list(range(self.dim() - count, self.dim())) if dim is None else [wrap_dim(self, one) for one in dim]
    )
    if len(chosen_dims(self, dims)) < len(dims) or (s is not None and len(dims) != count):
        raise RuntimeError("the lengths {} and dimensions {} do not suit {}".format(s, dim, describe(self)))
    lengths: List[int] = []
    for at in range(len(dims)):
        own = self.size(dims[at])
        if to_real and at == len(dims) - 1:
            own = 2 * (own - 1)
        length = own if s is None or s[at] == -1 else s[at]
        assert length >= 1, "a Fourier transform needs at least one point, but got {}".format(length)
        lengths.append(length)
    return dims, lengths


@internal
def by_falling_stride(self: Tensor, dims: List[int]) -> List[int]:
    order: List[int] = []
    for dim in dims:
        at = len(order)
        while at > 0 and self.stride(order[at - 1]) < self.stride(dim):
            at -= 1
        order.insert(at, dim)
    return order


# Restores the other half of a real signal's spectrum, in which each element mirrors a conjugate one.
@internal
def whole_spectrum(half: Tensor, length: int) -> Tensor:
    whole = allocate_contiguous(half.size()[:-1] + [length], half.dtype)
    whole.slice(-1, 0, half.size(-1)).copy_(half)
    whole.slice(-1, half.size(-1)).copy_(
        conjugate(ops.rl.reversed(half.slice(-1, 1, (length + 1) // 2), [-1]))
    )
    return whole


# `kind` says which side is real: "complex" for neither, "from_real" or "to_real". As in PyTorch, the
# transformed dimensions lie innermost in the result.
@internal
def fourier(
    self: Tensor,
    s: Optional[List[int]],
    dim: Optional[List[int]],
    norm: Optional[str],
    kind: str,
    forward: bool,
) -> Tensor:
    dims, lengths = fourier_extent(self, s, dim, kind == "to_real")
    signal = self if is_inexact(self) else self.to(torch.float32)
    if accumulator_for(signal.dtype) != signal.dtype:
        raise RuntimeError("a Fourier transform needs float32 or float64, but got {}".format(describe(self)))
    scale = fourier_scale(norm, product_of(lengths), forward)
    if len(dims) == 0:
        assert kind == "complex", "a real Fourier transform needs at least one dimension"
        return signal.to(complex_dtype(signal.dtype), copy=True)
    inner = (
        by_falling_stride(self, dims) if kind == "complex" else by_falling_stride(self, dims[:-1]) + dims[-1:]
    )
    others = list(range(self.dim()))
    for one in dims:
        others.remove(one)
    order = by_falling_stride(self, others) + inner
    signal = signal.permute(order)
    rest = list(range(len(dims)))
    last = rest.pop(dims.index(inner[-1]))
    if kind == "to_real":
        signal = signal.to(complex_dtype(signal.dtype))
    elif kind == "from_real":
        signal = fourier_from_real(signal, -1, lengths[last], forward, scale)
    elif signal.is_complex():
        signal = fourier_complex(signal, -1, lengths[last], forward, scale)
    else:
        signal = whole_spectrum(fourier_from_real(signal, -1, lengths[last], forward, scale), lengths[last])
    for at in rest:
        signal = fourier_complex(signal, order.index(dims[at]), lengths[at], forward, 1.0)
    if kind == "to_real":
        signal = fourier_to_real(signal, -1, lengths[last], forward, scale)
    return signal.permute([order.index(one) for one in range(len(order))])


@internal
def fourier_along(
    self: Tensor, n: Optional[int], dim: int, norm: Optional[str], kind: str, forward: bool
) -> Tensor:
    if n is None:
        return fourier(self, None, [dim], norm, kind, forward)
    assert n >= 1, "a Fourier transform needs at least one point, but got {}".format(n)
    return fourier(self, [n], [dim], norm, kind, forward)


# As in PyTorch, the inverse transform of a real signal is a conjugate view of its forward one.
@internal
def inverse_of_real(self: Tensor, n: Optional[int], dim: int, norm: Optional[str], kind: str) -> Tensor:
    mode = "backward" if norm is None else norm
    opposite = "forward" if mode == "backward" else "backward" if mode == "forward" else mode
    return fourier_along(self, n, dim, opposite, kind, True).conj()


def fft_fft(self: Tensor, n: Optional[int] = None, dim: int = -1, norm: Optional[str] = None) -> Tensor:
    return fourier_along(self, n, dim, norm, "complex", True)


def fft_fft2(
    self: Tensor,
    s: Optional[BroadcastingList1[int]] = None,
    dim: BroadcastingList1[int] = [-2, -1],
    norm: Optional[str] = None,
) -> Tensor:
    return fourier(self, s, dim, norm, "complex", True)


def fft_fftn(
    self: Tensor,
    s: Optional[BroadcastingList1[int]] = None,
    dim: Optional[BroadcastingList1[int]] = None,
    norm: Optional[str] = None,
) -> Tensor:
    return fourier(self, s, dim, norm, "complex", True)


def fft_ifft(self: Tensor, n: Optional[int] = None, dim: int = -1, norm: Optional[str] = None) -> Tensor:
    if self.is_complex():
        return fourier_along(self, n, dim, norm, "complex", False)
    return inverse_of_real(self, n, dim, norm, "complex")


def fft_ifft2(
    self: Tensor,
    s: Optional[BroadcastingList1[int]] = None,
    dim: BroadcastingList1[int] = [-2, -1],
    norm: Optional[str] = None,
) -> Tensor:
    return fourier(self, s, dim, norm, "complex", False)


def fft_ifftn(
    self: Tensor,
    s: Optional[BroadcastingList1[int]] = None,
    dim: Optional[BroadcastingList1[int]] = None,
    norm: Optional[str] = None,
) -> Tensor:
    return fourier(self, s, dim, norm, "complex", False)


def fft_rfft(self: Tensor, n: Optional[int] = None, dim: int = -1, norm: Optional[str] = None) -> Tensor:
    return fourier_along(self, n, dim, norm, "from_real", True)


def fft_rfft2(
    self: Tensor,
    s: Optional[BroadcastingList1[int]] = None,
    dim: BroadcastingList1[int] = [-2, -1],
    norm: Optional[str] = None,
) -> Tensor:
    return fourier(self, s, dim, norm, "from_real", True)


def fft_rfftn(
    self: Tensor,
    s: Optional[BroadcastingList1[int]] = None,
    dim: Optional[BroadcastingList1[int]] = None,
    norm: Optional[str] = None,
) -> Tensor:
    return fourier(self, s, dim, norm, "from_real", True)


def fft_irfft(self: Tensor, n: Optional[int] = None, dim: int = -1, norm: Optional[str] = None) -> Tensor:
    return fourier_along(self, n, dim, norm, "to_real", False)


def fft_irfft2(
    self: Tensor,
    s: Optional[BroadcastingList1[int]] = None,
    dim: BroadcastingList1[int] = [-2, -1],
    norm: Optional[str] = None,
) -> Tensor:
    return fourier(self, s, dim, norm, "to_real", False)


def fft_irfftn(
    self: Tensor,
    s: Optional[BroadcastingList1[int]] = None,
    dim: Optional[BroadcastingList1[int]] = None,
    norm: Optional[str] = None,
) -> Tensor:
    return fourier(self, s, dim, norm, "to_real", False)


def fft_hfft(self: Tensor, n: Optional[int] = None, dim: int = -1, norm: Optional[str] = None) -> Tensor:
    return fourier_along(self, n, dim, norm, "to_real", True)


def fft_hfft2(
    self: Tensor,
    s: Optional[BroadcastingList1[int]] = None,
    dim: BroadcastingList1[int] = [-2, -1],
    norm: Optional[str] = None,
) -> Tensor:
    return fourier(self, s, dim, norm, "to_real", True)


def fft_hfftn(
    self: Tensor,
    s: Optional[BroadcastingList1[int]] = None,
    dim: Optional[BroadcastingList1[int]] = None,
    norm: Optional[str] = None,
) -> Tensor:
    return fourier(self, s, dim, norm, "to_real", True)


def fft_ihfft(self: Tensor, n: Optional[int] = None, dim: int = -1, norm: Optional[str] = None) -> Tensor:
    return inverse_of_real(self, n, dim, norm, "from_real")


def fft_ihfft2(
    self: Tensor,
    s: Optional[BroadcastingList1[int]] = None,
    dim: BroadcastingList1[int] = [-2, -1],
    norm: Optional[str] = None,
) -> Tensor:
    return torch.fft_ihfftn(self, s, dim, norm)


def fft_ihfftn(
    self: Tensor,
    s: Optional[BroadcastingList1[int]] = None,
    dim: Optional[BroadcastingList1[int]] = None,
    norm: Optional[str] = None,
) -> Tensor:
    dims, lengths = fourier_extent(self, s, dim, False)
    assert len(dims) > 0, "a real Fourier transform needs at least one dimension"
    half = inverse_of_real(self, lengths[-1], dims[-1], norm, "from_real")
    return half if len(dims) == 1 else fourier(half, lengths[:-1], dims[:-1], norm, "complex", False)


# These number their normalizations: none, by the root of the length, and by the length.
@internal
def norm_numbered(normalization: int, forward: bool) -> str:
    return "ortho" if normalization == 1 else "forward" if (normalization == 2) == forward else "backward"


def _fft_c2c(self: Tensor, dim: List[int], normalization: int, forward: bool) -> Tensor:
    return fourier(self, None, dim, norm_numbered(normalization, forward), "complex", forward)


def _fft_r2c(self: Tensor, dim: List[int], normalization: int, onesided: bool) -> Tensor:
    return fourier(
        self, None, dim, norm_numbered(normalization, True), "from_real" if onesided else "complex", True
    )


def _fft_c2r(self: Tensor, dim: List[int], normalization: int, last_dim_size: int) -> Tensor:
    lengths = [-1] * (len(dim) - 1) + [last_dim_size]
    return fourier(self, lengths, dim, norm_numbered(normalization, False), "to_real", False)


@internal
def rolled_by_half(self: Tensor, dim: Optional[List[int]], sign: int) -> Tensor:
    dims = list(range(self.dim())) if dim is None else dim
    return self.roll([sign * (self.size(one) // 2) for one in dims], dims)


def fft_fftshift(self: Tensor, dim: Optional[BroadcastingList1[int]] = None) -> Tensor:
    return rolled_by_half(self, dim, 1)


def fft_ifftshift(self: Tensor, dim: Optional[BroadcastingList1[int]] = None) -> Tensor:
    return rolled_by_half(self, dim, -1)


@internal
def as_frequencies(cycles: Tensor, n: int, d: float, dtype: ScalarType) -> Tensor:
    frequencies = cycles.to(dtype)
    assert is_inexact(frequencies), "frequencies need a floating-point dtype, not {}".format(
        dtype_name(dtype)
    )
    return frequencies * (1.0 / (n * d))


def fft_fftfreq(
    n: int,
    d: float = 1.0,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    cycles = iota(n)
    cycles = torch.where(cycles < (n + 1) // 2, cycles, cycles - n)
    return as_frequencies(cycles, n, d, chosen_dtype(dtype, layout, torch.float32))


def fft_rfftfreq(
    n: int,
    d: float = 1.0,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return as_frequencies(iota(n // 2 + 1), n, d, chosen_dtype(dtype, layout, torch.float32))
