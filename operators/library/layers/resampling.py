# Nearest, linear and cubic interpolation, one dimension at a time.

# Input elements per output element. A factor that the caller gave wins over the ratio of the sizes.
@internal
def sampling_step(size: int, count: int, factor: Optional[float], align_corners: bool) -> float:
    if align_corners:
        # A single output has a step of zero.
        return (size - 1) * min(count - 1, 1) / max(count - 1, 1)
    if factor is not None and factor > 0:
        return 1 / factor
    return size / count


@internal
def sampled(self: Tensor, dim: int, places: Tensor) -> Tensor:
    return self.index_select(dim, places.to(torch.int64).clamp(0, self.size(dim) - 1))


# Keys' cubic convolution kernel, for distances up to 2.
@internal
def cubic_kernel(distance: Tensor, a: float) -> Tensor:
    near = (distance * (a + 2) - (a + 3)) * distance * distance + 1
    return torch.where(distance <= 1, near, ((distance * a - 5 * a) * distance + 8 * a) * distance - 4 * a)


# Where the outputs' centres lie in the input. PyTorch multiplies and subtracts with one rounding.
@internal
def centres_of(count: int, step: float, dtype: ScalarType) -> Tensor:
    exact_step = scalar_tensor(step, dtype).to(torch.float64)
    return ((iota(count).to(torch.float64) + 0.5) * exact_step - 0.5).to(dtype)


# If an output lies on the border between two inputs, rounding picks one, so this must round as PyTorch does.
# PyTorch has two kernels: the direct one works in float32, and the other in the precision of the elements.
@internal
def nearest_places(
    size: int, count: int, factor: Optional[float], is_exact: bool, is_direct: bool, dtype: ScalarType
) -> Tensor:
    if is_direct and not is_exact and factor is not None and count in [size, 2 * size]:
        step = 1.0 if count == size else 0.5
    else:
        step = sampling_step(size, count, factor, False)
    if is_exact and not is_direct:
        return (centres_of(count, step, dtype) + 0.5).to(torch.float32)
    outputs = iota(count).to(torch.float32 if is_direct else dtype)
    return ((outputs + 0.5 if is_exact else outputs) * step).to(torch.float32)


@internal
def nearest_along(
    self: Tensor, dim: int, count: int, factor: Optional[float], is_exact: bool, is_direct: bool
) -> Tensor:
    dtype = torch.float64 if self.dtype == torch.float64 else torch.float32
    places = nearest_places(self.size(dim), count, factor, is_exact, is_direct, dtype)
    if is_direct or not is_recorded(self):
        return sampled(self, dim, places)
    # PyTorch's gradient always goes to the inputs that the direct kernel would take.
    result = sampled(self, dim, nearest_places(self.size(dim), count, factor, is_exact, True, dtype))
    result.detach().copy_(sampled(self.detach(), dim, places))
    return result


# For each output, the input at or before its place, and how far the place lies past that.
@internal
def places_between(
    size: int, count: int, factor: Optional[float], mode: str, align_corners: bool, dtype: ScalarType
) -> Tuple[Tensor, Tensor]:
    step = sampling_step(size, count, factor, align_corners)
    places = iota(count).to(dtype) * step if align_corners else centres_of(count, step, dtype)
    if mode == "linear":
        places = places.clamp_min(0)
    below = places.floor()
    return below, places - below


@internal
def interpolated_along(
    self: Tensor, dim: int, count: int, factor: Optional[float], mode: str, align_corners: bool
) -> Tensor:
    if mode == "linear" and count == self.size(dim):
        return self.clone()
    below, fractions = places_between(self.size(dim), count, factor, mode, align_corners, self.dtype)
    past = along(fractions, dim, self.dim())
    if mode == "linear":
        return sampled(self, dim, below) * (1 - past) + sampled(self, dim, below + 1) * past
    result = sampled(self, dim, below - 1) * cubic_kernel(past + 1, -0.75)
    for tap in range(3):
        result = result + sampled(self, dim, below + tap) * cubic_kernel((past - tap).abs(), -0.75)
    return result


# Whether PyTorch's nearest sampling takes its direct kernel.
@internal
def samples_directly(self: Tensor, sizes: List[int]) -> bool:
    if len(sizes) == 2 and sizes[0] + sizes[1] <= 128:
        return True
    channels_last = torch.channels_last if len(sizes) == 2 else torch.channels_last_3d
    return self.size(1) > 3 and self.is_contiguous(channels_last)


# Whether both of PyTorch's kernels take the same inputs in the mode "nearest". The choice then needs no guard.
@internal
def nearest_kernels_agree(size: int, count: int, factor: Optional[float], dtype: ScalarType) -> bool:
    if factor is None:
        return dtype != torch.float64
    if factor in [1.0, 2.0, 4.0, 8.0]:
        return always_equals(count, size * int(factor))
    return dtype != torch.float64 and count not in [size, 2 * size]


# With a factor such as 2 or 0.75 the product is exact, so a size that varies can stay an integer expression.
@internal
def scaled_size(size: int, factor: float) -> int:
    if not is_fixed(size) and factor > 0 and factor <= 1024:
        for denominator in [1, 2, 4, 8, 16, 32, 64]:
            numerator = int(factor * denominator)
            if float(numerator) == factor * denominator:
                return size * numerator // denominator
    return int(size * factor)


@internal
def resampled(
    self: Tensor, sizes: List[int], factors: List[Optional[float]], mode: str, align_corners: bool
) -> Tensor:
    check_real(self, "interpolation")
    count = len(factors)
    if self.dim() != count + 2 or len(sizes) != count or min(sizes + self.size()[1:]) <= 0:
        raise RuntimeError(
            "{} cannot be resampled in {} dimensions to {}".format(describe(self), count, sizes)
        )
    is_nearest = mode.startswith("nearest")
    if mode.startswith("smooth") or (self.dtype == torch.uint8 and count == 2 and not is_nearest):
        return filtered_images(self, sizes, factors, mode, align_corners)
    result = self
    if not is_nearest:
        check_floating(self, "interpolation")
        result = widened(self)
    for axis in range(count - 1, -1, -1):
        dim = axis + 2
        if is_nearest:
            is_either = mode == "nearest" and nearest_kernels_agree(
                self.size(dim), sizes[axis], factors[axis], self.dtype
            )
            is_direct = is_either or samples_directly(self, sizes)
            result = nearest_along(result, dim, sizes[axis], factors[axis], mode != "nearest", is_direct)
        else:
            result = interpolated_along(result, dim, sizes[axis], factors[axis], mode, align_corners)
    return in_format_of(result.to(self.dtype), self)


@internal
def resized(
    self: Tensor,
    count: int,
    sizes: Optional[List[int]],
    factors: Optional[List[float]],
    mode: str,
    align_corners: bool,
) -> Tensor:
    given: List[Optional[float]] = []
    if sizes is not None and factors is None:
        for axis in range(count):
            given.append(None)
        return resampled(self, sizes, given, mode, align_corners)
    if sizes is None and factors is not None:
        for axis in range(count):
            given.append(factors[axis])
        scaled = [scaled_size(self.size(axis + 2), factors[axis]) for axis in range(count)]
        return resampled(self, scaled, given, mode, align_corners)
    raise RuntimeError("give either an output size or scale factors")


# What scripted code calls for F.interpolate.
def __interpolate(
    input: Tensor,
    size: Optional[BroadcastingList1[int]] = None,
    scale_factor: Optional[BroadcastingList1[float]] = None,
    mode: str = "nearest",
    align_corners: Optional[bool] = None,
    recompute_scale_factor: Optional[bool] = None,
    antialias: bool = False,
) -> Tensor:
    count = input.dim() - 2
    ranks = {
        "linear": 1,
        "bilinear": 2,
        "bicubic": 2,
        "trilinear": 3,
        "nearest": count,
        "nearest-exact": count,
        "area": count,
    }
    if count not in [1, 2, 3] or ranks.get(mode, 0) != count:
        raise RuntimeError("{} cannot be interpolated in the mode '{}'".format(describe(input), mode))
    factors: List[Optional[float]] = []
    sizes: List[int] = []
    for axis in range(count):
        if size is not None and scale_factor is None:
            factors.append(None)
            sizes.append(per_axis(size, count, 1, "size")[axis])
        elif size is None and scale_factor is not None:
            factor = scale_factor[axis if len(scale_factor) > 1 else 0]
            factors.append(None if recompute_scale_factor is not None and recompute_scale_factor else factor)
            sizes.append(scaled_size(input.size(axis + 2), factor))
        else:
            raise RuntimeError("give either an output size or scale factors")
    if mode == "area":
        return adaptive_average(input, count, sizes)
    kind = "cubic" if mode == "bicubic" else "linear" if mode.endswith("linear") else mode
    return resampled(
        input,
        sizes,
        factors,
        "smooth " + kind if antialias else kind,
        align_corners is not None and align_corners,
    )


def __interpolate(
    input: Tensor,
    size: Optional[int],
    scale_factor: Optional[BroadcastingList1[float]],
    mode: str = "nearest",
    align_corners: Optional[bool] = None,
    recompute_scale_factor: Optional[bool] = None,
    antialias: bool = False,
) -> Tensor:
    return torch.__interpolate(
        input,
        None if size is None else [size],
        scale_factor,
        mode,
        align_corners,
        recompute_scale_factor,
        antialias,
    )


def __interpolate(
    input: Tensor,
    size: Optional[BroadcastingList1[int]],
    scale_factor: Optional[float],
    mode: str = "nearest",
    align_corners: Optional[bool] = None,
    recompute_scale_factor: Optional[bool] = None,
    antialias: bool = False,
) -> Tensor:
    return torch.__interpolate(
        input,
        size,
        None if scale_factor is None else [scale_factor],
        mode,
        align_corners,
        recompute_scale_factor,
        antialias,
    )


def __interpolate(
    input: Tensor,
    size: Optional[int],
    scale_factor: Optional[float],
    mode: str = "nearest",
    align_corners: Optional[bool] = None,
    recompute_scale_factor: Optional[bool] = None,
    antialias: bool = False,
) -> Tensor:
    return torch.__interpolate(
        input,
        None if size is None else [size],
        None if scale_factor is None else [scale_factor],
        mode,
        align_corners,
        recompute_scale_factor,
        antialias,
    )


def __upsample(
    input: Tensor,
    size: Optional[BroadcastingList1[int]] = None,
    scale_factor: Optional[int] = None,
    mode: str = "nearest",
    align_corners: Optional[bool] = None,
) -> Tensor:
    return torch.__interpolate(
        input, size, None if scale_factor is None else [float(scale_factor)], mode, align_corners
    )


def __upsample_nearest(
    input: Tensor, size: Optional[BroadcastingList1[int]] = None, scale_factor: Optional[int] = None
) -> Tensor:
    return torch.__upsample(input, size, scale_factor)


def __upsample_bilinear(
    input: Tensor, size: Optional[BroadcastingList1[int]] = None, scale_factor: Optional[int] = None
) -> Tensor:
    return torch.__upsample(input, size, scale_factor, "bilinear", True)


def upsample_nearest1d(
    input: Tensor, output_size: Optional[List[int]], scale_factors: Optional[List[float]]
) -> Tensor:
    return resized(input, 1, output_size, scale_factors, "nearest", False)


def upsample_nearest1d(
    self: Tensor, output_size: BroadcastingList1[int], scales: Optional[float] = None
) -> Tensor:
    return resampled(self, output_size, [scales], "nearest", False)


def upsample_nearest2d(
    input: Tensor, output_size: Optional[List[int]], scale_factors: Optional[List[float]]
) -> Tensor:
    return resized(input, 2, output_size, scale_factors, "nearest", False)


def upsample_nearest2d(
    self: Tensor,
    output_size: BroadcastingList2[int],
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampled(self, output_size, [scales_h, scales_w], "nearest", False)


def upsample_nearest3d(
    input: Tensor, output_size: Optional[List[int]], scale_factors: Optional[List[float]]
) -> Tensor:
    return resized(input, 3, output_size, scale_factors, "nearest", False)


def upsample_nearest3d(
    self: Tensor,
    output_size: BroadcastingList3[int],
    scales_d: Optional[float] = None,
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampled(self, output_size, [scales_d, scales_h, scales_w], "nearest", False)


def _upsample_nearest_exact1d(
    input: Tensor, output_size: Optional[List[int]], scale_factors: Optional[List[float]]
) -> Tensor:
    return resized(input, 1, output_size, scale_factors, "nearest-exact", False)


def _upsample_nearest_exact1d(
    self: Tensor, output_size: BroadcastingList1[int], scales: Optional[float] = None
) -> Tensor:
    return resampled(self, output_size, [scales], "nearest-exact", False)


def _upsample_nearest_exact2d(
    input: Tensor, output_size: Optional[List[int]], scale_factors: Optional[List[float]]
) -> Tensor:
    return resized(input, 2, output_size, scale_factors, "nearest-exact", False)


def _upsample_nearest_exact2d(
    self: Tensor,
    output_size: BroadcastingList2[int],
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampled(self, output_size, [scales_h, scales_w], "nearest-exact", False)


def _upsample_nearest_exact3d(
    input: Tensor, output_size: Optional[List[int]], scale_factors: Optional[List[float]]
) -> Tensor:
    return resized(input, 3, output_size, scale_factors, "nearest-exact", False)


def _upsample_nearest_exact3d(
    self: Tensor,
    output_size: BroadcastingList3[int],
    scales_d: Optional[float] = None,
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampled(self, output_size, [scales_d, scales_h, scales_w], "nearest-exact", False)


def upsample_linear1d(
    input: Tensor, output_size: Optional[List[int]], align_corners: bool, scale_factors: Optional[List[float]]
) -> Tensor:
    return resized(input, 1, output_size, scale_factors, "linear", align_corners)


def upsample_linear1d(
    self: Tensor, output_size: BroadcastingList1[int], align_corners: bool, scales: Optional[float] = None
) -> Tensor:
    return resampled(self, output_size, [scales], "linear", align_corners)


def upsample_bilinear2d(
    input: Tensor, output_size: Optional[List[int]], align_corners: bool, scale_factors: Optional[List[float]]
) -> Tensor:
    return resized(input, 2, output_size, scale_factors, "linear", align_corners)


def upsample_bilinear2d(
    self: Tensor,
    output_size: BroadcastingList2[int],
    align_corners: bool,
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampled(self, output_size, [scales_h, scales_w], "linear", align_corners)


def upsample_trilinear3d(
    input: Tensor, output_size: Optional[List[int]], align_corners: bool, scale_factors: Optional[List[float]]
) -> Tensor:
    return resized(input, 3, output_size, scale_factors, "linear", align_corners)


def upsample_trilinear3d(
    self: Tensor,
    output_size: BroadcastingList3[int],
    align_corners: bool,
    scales_d: Optional[float] = None,
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampled(self, output_size, [scales_d, scales_h, scales_w], "linear", align_corners)


def upsample_bicubic2d(
    input: Tensor, output_size: Optional[List[int]], align_corners: bool, scale_factors: Optional[List[float]]
) -> Tensor:
    return resized(input, 2, output_size, scale_factors, "cubic", align_corners)


def upsample_bicubic2d(
    self: Tensor,
    output_size: BroadcastingList2[int],
    align_corners: bool,
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampled(self, output_size, [scales_h, scales_w], "cubic", align_corners)


def _upsample_bilinear2d_aa(
    input: Tensor, output_size: Optional[List[int]], align_corners: bool, scale_factors: Optional[List[float]]
) -> Tensor:
    return resized(input, 2, output_size, scale_factors, "smooth linear", align_corners)


def _upsample_bilinear2d_aa(
    self: Tensor,
    output_size: BroadcastingList2[int],
    align_corners: bool,
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampled(self, output_size, [scales_h, scales_w], "smooth linear", align_corners)


def _upsample_bicubic2d_aa(
    input: Tensor, output_size: Optional[List[int]], align_corners: bool, scale_factors: Optional[List[float]]
) -> Tensor:
    return resized(input, 2, output_size, scale_factors, "smooth cubic", align_corners)


def _upsample_bicubic2d_aa(
    self: Tensor,
    output_size: BroadcastingList2[int],
    align_corners: bool,
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampled(self, output_size, [scales_h, scales_w], "smooth cubic", align_corners)


def _upsample_lanczos2d_aa(
    input: Tensor, output_size: Optional[List[int]], align_corners: bool, scale_factors: Optional[List[float]]
) -> Tensor:
    return resized(input, 2, output_size, scale_factors, "smooth lanczos", align_corners)


def _upsample_lanczos2d_aa(
    self: Tensor,
    output_size: BroadcastingList2[int],
    align_corners: bool,
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampled(self, output_size, [scales_h, scales_w], "smooth lanczos", align_corners)
