# The old meanings of operators in older archives. frontend/script/upgraders.cpp lists the versions they apply
# to.


@internal
def old_div(self: Tensor, other: Tensor) -> Tensor:
    if self.is_floating_point() or other.is_floating_point():
        return self / other
    return torch.div(self, other, rounding_mode="trunc")


@internal
def old_div(self: Tensor, other: Scalar) -> Tensor:
    if self.is_floating_point() or isinstance(other, float):
        return self / other
    return torch.div(self, other, rounding_mode="trunc")


@internal
def old_div(self: Tensor, other: Tensor, *, out: Tensor) -> Tensor:
    if self.is_floating_point() or other.is_floating_point() or out.is_floating_point():
        return torch.div(self, other, out=out)
    return torch.div(self, other, rounding_mode="trunc", out=out)


@internal
def old_full(
    size: List[int],
    fill_value: Scalar,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return torch.full(size, fill_value, dtype=torch.float32 if dtype is None else dtype, device=device)


@internal
def old_linspace(
    start: Scalar,
    end: Scalar,
    steps: Optional[int] = None,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return torch.linspace(start, end, 100 if steps is None else steps, dtype=dtype, device=device)


@internal
def old_logspace(
    start: Scalar,
    end: Scalar,
    steps: Optional[int] = None,
    base: float = 10.0,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return torch.logspace(start, end, 100 if steps is None else steps, base, dtype=dtype, device=device)


# A real signal gave pairs of real numbers, unless it asked for complex ones.
@internal
def old_stft(
    self: Tensor,
    n_fft: int,
    hop_length: Optional[int] = None,
    win_length: Optional[int] = None,
    window: Optional[Tensor] = None,
    normalized: bool = False,
    onesided: Optional[bool] = None,
    return_complex: Optional[bool] = None,
) -> Tensor:
    is_complex = self.is_complex() or (window is not None and window.is_complex())
    wanted = is_complex if return_complex is None else return_complex
    return short_time_spectrum(
        self, n_fft, hop_length, win_length, window, normalized, onesided, wanted, None
    )


@internal
def old_istft(
    self: Tensor,
    n_fft: int,
    hop_length: Optional[int] = None,
    win_length: Optional[int] = None,
    window: Optional[Tensor] = None,
    center: bool = True,
    normalized: bool = False,
    onesided: Optional[bool] = None,
    length: Optional[int] = None,
    return_complex: bool = False,
) -> Tensor:
    are_pairs = self.is_floating_point() and self.dim() > 2 and self.size(-1) == 2
    spectrogram = torch.view_as_complex(self.contiguous()) if are_pairs else self
    return torch.istft(
        spectrogram,
        n_fft,
        hop_length,
        win_length,
        window,
        center,
        normalized,
        onesided,
        length,
        return_complex,
    )
