# Pooling: windows are strided views, which a reduction then folds.


# The last `filled` dimensions must not be empty. Operators differ in whether that includes the channels.
@internal
def check_images(self: Tensor, count: int, filled: int) -> None:
    if self.dim() - count < 1 or self.dim() - count > 2 or 0 in self.size()[-filled:]:
        raise RuntimeError(
            "expected channels and {} spatial dimensions, with or without a batch, and the last {} not empty, "
            "but got {}".format(count, filled, describe(self))
        )


@internal
def in_format_of(result: Tensor, images: Tensor) -> Tensor:
    return result.contiguous(memory_format=suggested_format(images))


# The windows over the last len(kernel) dimensions, as that many extra dimensions. Padding has the value
# `fill`.
@internal
def windows_of(
    self: Tensor,
    kernel: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
    fill: Scalar,
) -> Tensor:
    count = len(kernel)
    steps = per_axis(stride, count, 1, "stride") if len(stride) > 0 else kernel
    pads = per_axis(padding, count, 0, "padding")
    gaps = per_axis(dilation, count, 1, "dilation")
    spans = [(kernel[axis] - 1) * gaps[axis] + 1 for axis in range(count)]
    amounts: List[int] = []
    for axis in range(count):
        pad = pads[axis]
        step = steps[axis]
        assert pad <= spans[axis] // 2, "the padding {} exceeds half the kernel {}".format(pads, kernel)
        size = self.size(axis - count)
        # Rounding up lets the last window reach further, but it may not start in the padding at the far end.
        far = min(pad + step - 1, spans[axis] - 1) if ceil_mode else pad
        room = pad + size + far - spans[axis]
        assert room >= 0, "the kernel {} is too large for {}".format(kernel, describe(self))
        # Padding that no window reaches is left out, unless its amount would vary.
        amounts = [pad, max(far - room % step, 0) if is_fixed(room) else far] + amounts
    result = torch.constant_pad_nd(self, amounts, fill) if max(amounts) > 0 else self
    for axis in range(count):
        result = result.unfold(self.dim() - count + axis, spans[axis], steps[axis])
        result = result.slice(-1, None, None, gaps[axis])
    return result


@internal
def max_windows(
    self: Tensor,
    count: int,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> Tensor:
    check_images(self, count, count + 1)
    kernel = per_axis(kernel_size, count, 1, "kernel_size")
    if self.is_floating_point():
        return windows_of(self, kernel, stride, padding, dilation, ceil_mode, float("-inf"))
    lowest = -1 << (8 * self.element_size() - 1) if self.is_signed() else 0
    return windows_of(self, kernel, stride, padding, dilation, ceil_mode, lowest)


@internal
def max_pooled(
    self: Tensor,
    count: int,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> Tensor:
    if is_recorded(self):
        return max_pooled_with_indices(self, count, kernel_size, stride, padding, dilation, ceil_mode)[0]
    windows = max_windows(self, count, kernel_size, stride, padding, dilation, ceil_mode)
    return in_format_of(reduce_max(windows, count), self)


@internal
def pixel_numbers(self: Tensor, count: int) -> Tensor:
    sizes = self.size()[self.dim() - count :]
    return iota(product_of(sizes)).view(sizes)


# Each window's maximum and the index of its pixel: the first among equal values, but the last among NaNs.
@internal
def located_maxima(self: Tensor, windows: Tensor, numbers: Tensor, count: int) -> Tuple[Tensor, Tensor]:
    best = reduce_max(windows, count)
    first = reduce_min(
        torch.where(windows == best.view(best.size() + [1] * count), numbers, self.numel()), count
    )
    last_nan = reduce_max(torch.where(windows.isnan(), numbers, -1), count)
    places = torch.where(last_nan >= 0, last_nan, first)
    # The gradient goes to that one pixel.
    if is_recorded(self):
        lead = self.dim() - count
        best = gather_along(self.flatten(lead), -1, places.flatten(lead)).view(places.size())
    return in_format_of(best, self), in_format_of(places, self)


@internal
def max_pooled_with_indices(
    self: Tensor,
    count: int,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> Tuple[Tensor, Tensor]:
    windows = max_windows(self, count, kernel_size, stride, padding, dilation, ceil_mode)
    kernel = per_axis(kernel_size, count, 1, "kernel_size")
    numbers = windows_of(
        pixel_numbers(self, count), kernel, stride, padding, dilation, ceil_mode, self.numel()
    )
    return located_maxima(self, windows, numbers, count)


# How many elements each window averages.
@internal
def window_areas(
    self: Tensor, kernel: List[int], stride: List[int], padding: List[int], counts_padding: bool, sums: Tensor
) -> Tensor:
    count = len(kernel)
    steps = per_axis(stride, count, 1, "stride") if len(stride) > 0 else kernel
    pads = per_axis(padding, count, 0, "padding")
    areas = scalar_tensor(1, sums.dtype)
    for axis in range(count):
        margin = pads[axis] if counts_padding else 0
        starts = iota(sums.size(axis - count)) * steps[axis] - pads[axis]
        ends = (starts + kernel[axis]).clamp_max(self.size(axis - count) + margin)
        areas = areas.unsqueeze(-1) * (ends - starts.clamp_min(-margin)).to(sums.dtype)
    return areas


@internal
def average_pooled(
    self: Tensor,
    count: int,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    ceil_mode: bool,
    counts_padding: bool,
    divisor: Optional[int],
) -> Tensor:
    check_images(self, count, count + 1)
    kernel = per_axis(kernel_size, count, 1, "kernel_size")
    sums = reduce_sum(windows_of(widened(self), kernel, stride, padding, [1], ceil_mode, 0), count)
    if divisor is not None:
        assert divisor != 0, "divisor_override must not be zero"
        areas = scalar_tensor(divisor, sums.dtype)
    elif not ceil_mode and (counts_padding or max(padding) == 0):
        areas = scalar_tensor(product_of(kernel), sums.dtype)
    else:
        areas = window_areas(self, kernel, stride, padding, counts_padding, sums)
    means = sums / areas if self.is_floating_point() else torch.div(sums, areas, rounding_mode="trunc")
    return in_format_of(means.to(self.dtype), self)


# Where each of `count` windows starts and ends if together they cover `size` elements.
@internal
def adaptive_bounds(size: int, count: int) -> Tuple[Tensor, Tensor]:
    scaled = iota(count).unsqueeze(1) * size
    return torch.floor_divide(scaled, count), torch.floor_divide(scaled + (size + count - 1), count)


# Cuts one dimension into `count` windows, which become the last dimension. A short one repeats its end.
# The caller asks `always_divides` once for `is_even`, since a second answer might differ.
@internal
def adaptive_windows(self: Tensor, dim: int, count: int, is_even: bool) -> Tensor:
    size = self.size(dim)
    if count == 0:
        return self.narrow(dim, 0, 0).unsqueeze(-1)
    if is_even:
        return self.unfold(dim, size // count, size // count)
    starts, ends = adaptive_bounds(size, count)
    places = torch.minimum(starts + iota((size + 2 * count - 2) // count), ends - 1)
    return self.index_select(dim, places.flatten()).unflatten(dim, places.size()).movedim(dim + 1, -1)


@internal
def adaptive_lengths(self: Tensor, dim: int, count: int) -> Tensor:
    starts, ends = adaptive_bounds(self.size(dim), count)
    return along(ends - starts, dim, self.dim())


@internal
def adaptive_sums(self: Tensor, dim: int, count: int) -> Tensor:
    windows = adaptive_windows(self, dim, count, False)
    is_repeat = iota(windows.size(-1)) >= adaptive_lengths(self, dim, count).unsqueeze(-1)
    return windows.masked_fill(is_repeat, 0).sum([-1])


@internal
def adaptive_average(self: Tensor, count: int, output_size: List[int]) -> Tensor:
    check_floating(self, "adaptive average pooling")
    sizes = per_axis(output_size, count, 0, "output_size")
    check_images(self, count, max(self.dim() - 1, count) if count == 3 else count)
    if product_of(sizes) == 1:
        return self.mean([axis - count for axis in range(count)], True)
    result = widened(self)
    for axis in range(count):
        dim = self.dim() - count + axis
        if sizes[axis] == 0 or always_divides(sizes[axis], self.size(dim)):
            result = adaptive_windows(result, dim, sizes[axis], True).mean([-1])
        else:
            result = adaptive_sums(result, dim, sizes[axis]) / adaptive_lengths(self, dim, sizes[axis])
    return in_format_of(result.to(self.dtype), self)


# A single window is a plain mean, which takes images without pixels too.
@internal
def adaptive_or_global_average(self: Tensor, count: int, output_size: List[int]) -> Tensor:
    if product_of(per_axis(output_size, count, 0, "output_size")) != 1:
        return adaptive_average(self, count, output_size)
    check_floating(self, "adaptive average pooling")
    return self.mean([axis - count for axis in range(count)], True)


@internal
def adaptive_maximum(self: Tensor, count: int, output_size: List[int]) -> Tuple[Tensor, Tensor]:
    check_images(self, count, max(self.dim() - 1, count))
    sizes = per_axis(output_size, count, 0, "output_size")
    windows = self
    numbers = pixel_numbers(self, count)
    for axis in range(count):
        dim = self.dim() - count + axis
        is_even = sizes[axis] == 0 or always_divides(sizes[axis], self.size(dim))
        windows = adaptive_windows(windows, dim, sizes[axis], is_even)
        numbers = adaptive_windows(numbers, axis, sizes[axis], is_even)
    return located_maxima(self, windows, numbers, count)


# `samples` holds a number in [0, 1) for each image, channel and dimension, which decides where the windows start.
@internal
def fractional_maximum(
    self: Tensor, kernel: List[int], sizes: List[int], samples: Tensor
) -> Tuple[Tensor, Tensor]:
    count = len(kernel)
    check_images(self, count, max(self.dim() - 1, count))
    planes = self.size()[:-count]
    offsets = samples[: product_of(planes[:-1])].reshape(planes + [count]).to(self.dtype)
    numbers = scalar_tensor(0, torch.int64)
    for axis in range(count):
        room = self.size(axis - count) - kernel[axis]
        assert sizes[axis] - 1 <= room, "{} windows of {} do not fit {}".format(sizes, kernel, describe(self))
        step = room / max(sizes[axis] - 1, 1)
        offset = offsets.narrow(-1, axis, 1)
        starts = ((iota(sizes[axis]) + offset) * step).long() - (offset * step).long()
        starts = starts.masked_fill(iota(sizes[axis]) == sizes[axis] - 1, room)
        shape = [sizes[axis] if other == axis else 1 for other in range(2 * count)]
        numbers = (
            numbers * self.size(axis - count)
            + starts.view(planes + shape)
            + along(iota(kernel[axis]), count + axis, 2 * count)
        )
    windows = self.flatten(-count).gather(-1, numbers.flatten(-2 * count)).view(numbers.size())
    return located_maxima(self.contiguous(), windows, numbers, count)


def fractional_max_pool2d(
    self: Tensor,
    kernel_size: BroadcastingList2[int],
    output_size: BroadcastingList2[int],
    random_samples: Tensor,
) -> Tuple[Tensor, Tensor]:
    # Only here does the width's sample come first.
    return fractional_maximum(
        self,
        per_axis(kernel_size, 2, 1, "kernel_size"),
        per_axis(output_size, 2, 1, "output_size"),
        random_samples.flip([-1]),
    )


def fractional_max_pool3d(
    self: Tensor,
    kernel_size: BroadcastingList3[int],
    output_size: BroadcastingList3[int],
    random_samples: Tensor,
) -> Tuple[Tensor, Tensor]:
    return fractional_maximum(
        self,
        per_axis(kernel_size, 3, 1, "kernel_size"),
        per_axis(output_size, 3, 1, "output_size"),
        random_samples,
    )


def max_pool1d(
    self: Tensor,
    kernel_size: BroadcastingList1[int],
    stride: BroadcastingList1[int] = [],
    padding: BroadcastingList1[int] = [0],
    dilation: BroadcastingList1[int] = [1],
    ceil_mode: bool = False,
) -> Tensor:
    return max_pooled(self, 1, kernel_size, stride, padding, dilation, ceil_mode)


def max_pool1d_with_indices(
    self: Tensor,
    kernel_size: BroadcastingList1[int],
    stride: BroadcastingList1[int] = [],
    padding: BroadcastingList1[int] = [0],
    dilation: BroadcastingList1[int] = [1],
    ceil_mode: bool = False,
) -> Tuple[Tensor, Tensor]:
    return max_pooled_with_indices(self, 1, kernel_size, stride, padding, dilation, ceil_mode)


def avg_pool1d(
    self: Tensor,
    kernel_size: BroadcastingList1[int],
    stride: BroadcastingList1[int] = [],
    padding: BroadcastingList1[int] = [0],
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    return average_pooled(self, 1, kernel_size, stride, padding, ceil_mode, count_include_pad, None)


def adaptive_avg_pool1d(self: Tensor, output_size: BroadcastingList1[int]) -> Tensor:
    return adaptive_or_global_average(self, 1, output_size)


def adaptive_max_pool1d(self: Tensor, output_size: BroadcastingList1[int]) -> Tuple[Tensor, Tensor]:
    return adaptive_maximum(self, 1, output_size)


def max_pool2d(
    self: Tensor,
    kernel_size: BroadcastingList2[int],
    stride: BroadcastingList2[int] = [],
    padding: BroadcastingList2[int] = [0, 0],
    dilation: BroadcastingList2[int] = [1, 1],
    ceil_mode: bool = False,
) -> Tensor:
    return max_pooled(self, 2, kernel_size, stride, padding, dilation, ceil_mode)


def max_pool2d_with_indices(
    self: Tensor,
    kernel_size: BroadcastingList2[int],
    stride: BroadcastingList2[int] = [],
    padding: BroadcastingList2[int] = [0, 0],
    dilation: BroadcastingList2[int] = [1, 1],
    ceil_mode: bool = False,
) -> Tuple[Tensor, Tensor]:
    return max_pooled_with_indices(self, 2, kernel_size, stride, padding, dilation, ceil_mode)


def avg_pool2d(
    self: Tensor,
    kernel_size: BroadcastingList2[int],
    stride: BroadcastingList2[int] = [],
    padding: BroadcastingList2[int] = [0, 0],
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: Optional[int] = None,
) -> Tensor:
    return average_pooled(
        self, 2, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )


def adaptive_avg_pool2d(self: Tensor, output_size: BroadcastingList2[int]) -> Tensor:
    return adaptive_or_global_average(self, 2, output_size)


def _adaptive_avg_pool2d(self: Tensor, output_size: BroadcastingList2[int]) -> Tensor:
    return adaptive_average(self, 2, output_size)


def adaptive_max_pool2d(self: Tensor, output_size: BroadcastingList2[int]) -> Tuple[Tensor, Tensor]:
    return adaptive_maximum(self, 2, output_size)


def max_pool3d(
    self: Tensor,
    kernel_size: BroadcastingList3[int],
    stride: BroadcastingList3[int] = [],
    padding: BroadcastingList3[int] = [0, 0, 0],
    dilation: BroadcastingList3[int] = [1, 1, 1],
    ceil_mode: bool = False,
) -> Tensor:
    return max_pooled(self, 3, kernel_size, stride, padding, dilation, ceil_mode)


def max_pool3d_with_indices(
    self: Tensor,
    kernel_size: BroadcastingList3[int],
    stride: BroadcastingList3[int] = [],
    padding: BroadcastingList3[int] = [0, 0, 0],
    dilation: BroadcastingList3[int] = [1, 1, 1],
    ceil_mode: bool = False,
) -> Tuple[Tensor, Tensor]:
    return max_pooled_with_indices(self, 3, kernel_size, stride, padding, dilation, ceil_mode)


def avg_pool3d(
    self: Tensor,
    kernel_size: BroadcastingList3[int],
    stride: BroadcastingList3[int] = [],
    padding: BroadcastingList3[int] = [0, 0, 0],
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: Optional[int] = None,
) -> Tensor:
    return average_pooled(
        self, 3, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )


def adaptive_avg_pool3d(self: Tensor, output_size: BroadcastingList3[int]) -> Tensor:
    return adaptive_or_global_average(self, 3, output_size)


def _adaptive_avg_pool3d(self: Tensor, output_size: BroadcastingList3[int]) -> Tensor:
    return adaptive_average(self, 3, output_size)


def adaptive_max_pool3d(self: Tensor, output_size: BroadcastingList3[int]) -> Tuple[Tensor, Tensor]:
    return adaptive_maximum(self, 3, output_size)
