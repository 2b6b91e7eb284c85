# The short-time Fourier transform, its inverse, and their windows.

# The window in the middle of a frame. No window means ones.
@internal
def frame_window(window: Optional[Tensor], n_fft: int, win_length: int, dtype: ScalarType) -> Tensor:
    if win_length < 1 or win_length > n_fft:
        raise RuntimeError("win_length must be between 1 and n_fft = {}, but is {}".format(n_fft, win_length))
    weights = torch.ones([win_length], dtype=dtype) if window is None else window
    if weights.size() != [win_length]:
        raise RuntimeError(
            "the window must be a vector of length {}, but is {}".format(win_length, describe(weights))
        )
    before = (n_fft - win_length) // 2
    return (
        weights
        if win_length == n_fft
        else torch.constant_pad_nd(weights, [before, n_fft - win_length - before])
    )


@internal
def short_time_spectrum(
    self: Tensor,
    n_fft: int,
    hop_length: Optional[int],
    win_length: Optional[int],
    window: Optional[Tensor],
    normalized: bool,
    onesided: Optional[bool],
    return_complex: Optional[bool],
    align_to_window: Optional[bool],
) -> Tensor:
    hop = n_fft // 4 if hop_length is None else hop_length
    width = n_fft if win_length is None else win_length
    if not is_inexact(self) or self.dim() < 1 or self.dim() > 2:
        raise RuntimeError("stft needs floats in one or two dimensions, but got {}".format(describe(self)))
    if n_fft < 1 or n_fft > self.size(-1) or hop < 1:
        raise RuntimeError(
            "stft cannot take frames of {} at a hop of {} from {}".format(n_fft, hop, describe(self))
        )
    signal = self
    if align_to_window is not None and align_to_window:
        signal = torch.constant_pad_nd(self, [(n_fft - width) // 2] * 2)
    frames = signal.unfold(-1, n_fft, hop)
    if window is not None or width != n_fft:
        frames = frames * frame_window(window, n_fft, width, self.dtype)
    if return_complex is None and not frames.is_complex():
        raise RuntimeError("stft of a real signal needs return_complex to be given")
    is_half = not frames.is_complex() if onesided is None else onesided
    assert not (is_half and frames.is_complex()), "stft of a complex signal or window cannot be onesided"
    kind = "from_real" if is_half else "complex"
    spectrum = fourier(frames, None, [-1], "ortho" if normalized else "backward", kind, True).transpose(
        -1, -2
    )
    return spectrum if return_complex is None or return_complex else torch.view_as_real(spectrum)


def stft(
    self: Tensor,
    n_fft: int,
    hop_length: Optional[int] = None,
    win_length: Optional[int] = None,
    window: Optional[Tensor] = None,
    normalized: bool = False,
    onesided: Optional[bool] = None,
    return_complex: Optional[bool] = None,
    align_to_window: Optional[bool] = None,
) -> Tensor:
    return short_time_spectrum(
        self, n_fft, hop_length, win_length, window, normalized, onesided, return_complex, align_to_window
    )


def stft(
    self: Tensor,
    n_fft: int,
    hop_length: Optional[int] = None,
    win_length: Optional[int] = None,
    window: Optional[Tensor] = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: Optional[bool] = None,
    return_complex: Optional[bool] = None,
    align_to_window: Optional[bool] = None,
) -> Tensor:
    signal = self
    if center:
        assert align_to_window is None, "stft takes align_to_window only without center"
        signal = torch.pad(self.unsqueeze(0), [n_fft // 2] * 2, pad_mode).squeeze(0)
    return short_time_spectrum(
        signal, n_fft, hop_length, win_length, window, normalized, onesided, return_complex, align_to_window
    )


@internal
def overlapped(frames: Tensor, hop: int) -> Tensor:
    if frames.is_complex():
        return from_parts(overlap_add(real_part(frames), hop), overlap_add(imag_part(frames), hop))
    return overlap_add(frames, hop)


def istft(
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
    hop = n_fft // 4 if hop_length is None else hop_length
    width = n_fft if win_length is None else win_length
    if not self.is_complex() or self.dim() < 2 or self.dim() > 3 or self.numel() == 0:
        raise RuntimeError(
            "istft needs a complex spectrogram in two or three dimensions, but got {}".format(describe(self))
        )
    is_half = self.size(-2) != n_fft if onesided is None else onesided
    if self.size(-2) != (n_fft // 2 + 1 if is_half else n_fft) or hop < 1 or hop > width:
        raise RuntimeError(
            "{} is no spectrogram of frames of {}, windows of {} and a hop of {}".format(
                describe(self), n_fft, width, hop
            )
        )
    weights = frame_window(window, n_fft, width, part_dtype(self.dtype))
    if is_half if return_complex else weights.is_complex():
        raise RuntimeError("istft needs return_complex for a complex window, and cannot have it if onesided")
    spectra = (self if self.dim() == 3 else self.unsqueeze(0)).transpose(1, 2)
    scale = fourier_scale("ortho" if normalized else "backward", n_fft, False)
    if return_complex:
        frames = fourier_complex(spectra, -1, n_fft, False, scale)
    else:
        frames = fourier_to_real(spectra, -1, n_fft, False, scale)
    sums = overlapped(frames * weights.conj(), hop)
    envelope = overlap_add(abs_squared(weights).expand([1, frames.size(1), n_fft]), hop)
    start = n_fft // 2 if center else 0
    end = sums.size(1) - start if length is None else start + length
    envelope = envelope.slice(1, start, end)
    if bool(envelope.min() < 1e-11):
        raise RuntimeError(
            "istft cannot invert where the overlapped windows vanish; use a smaller hop or center=True"
        )
    signal = sums.slice(1, start, end) / envelope
    if end > sums.size(1):
        signal = torch.constant_pad_nd(signal, [0, end - sums.size(1)])
    return signal if self.dim() == 3 else signal.squeeze(0)


# Each point's place in its window, from -1 to 1. A periodic window stops one point short.
@internal
def window_places(length: int, periodic: bool) -> Tensor:
    assert length >= 0, "a window's length must not be negative, but is {}".format(length)
    if length == 1:
        return torch.zeros([1], dtype=torch.float64)
    return iota(length).to(torch.float64) * 2 / (length if periodic else length - 1) - 1


@internal
def as_window(weights: Tensor, dtype: Optional[ScalarType], layout: Optional[Layout]) -> Tensor:
    window = weights.to(chosen_dtype(dtype, layout, torch.float32))
    check_floating(window, "a window")
    return torch.ones_like(window) if window.numel() == 1 else window


def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    angles = window_places(window_length, periodic) * 3.141592653589793
    return as_window(angles.cos() * beta + alpha, dtype, layout)


def hann_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return torch.hamming_window(window_length, periodic, 0.5, 0.5, dtype=dtype, layout=layout)


def blackman_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    angles = window_places(window_length, periodic) * 3.141592653589793
    return as_window((angles * 2).cos() * 0.08 + angles.cos() * 0.5 + 0.42, dtype, layout)


def bartlett_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return as_window(1 - window_places(window_length, periodic).abs(), dtype, layout)


def kaiser_window(
    window_length: int,
    periodic: bool = True,
    beta: float = 12.0,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    heights = (1 - window_places(window_length, periodic).square()).abs().sqrt() * beta
    return as_window(heights.i0() / scalar_tensor(beta, torch.float64).i0(), dtype, layout)
