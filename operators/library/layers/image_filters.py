# Resampling as image libraries do it: with a filter that widens against aliasing, and in fixed point for
# uint8.

# The taps of these two are the first input position for each output, and the weights from there on.
@internal
def smoothing_taps(size: int, count: int, step: float, mode: str, dtype: ScalarType) -> Tuple[Tensor, Tensor]:
    stretch = max(step, 1.0)
    reach = {"smooth linear": 1, "smooth cubic": 2, "smooth lanczos": 3}[mode]
    centres = (iota(count).to(dtype).unsqueeze(1) + 0.5) * step
    firsts = (centres - reach * stretch + 0.5).long().clamp_min(0)
    places = firsts + iota(min(2 * torch.ceil(reach * stretch) + 1, size))
    distance = ((places - centres + 0.5) * (1 / stretch)).abs()
    if reach == 3:
        weights = distance.sinc() * (distance / 3).sinc()
    else:
        weights = 1 - distance if reach == 1 else cubic_kernel(distance, -0.5)
    weights = weights.masked_fill((distance >= reach) | (places >= size), 0)
    totals = weights.sum([1], True)
    return firsts, weights / totals.masked_fill(totals == 0, 1)


@internal
def interpolating_taps(
    size: int, count: int, step: float, mode: str, align_corners: bool
) -> Tuple[Tensor, Tensor]:
    reach = 1 if mode == "linear" else 2
    outputs = iota(count).to(torch.float64).unsqueeze(1)
    centres = outputs * step if align_corners else (outputs + 0.5) * step - 0.5
    if mode == "linear":
        centres = centres.clamp_min(0)
    places = centres.floor().long() + (iota(2 * reach) + (1 - reach))
    distance = (places - centres).abs()
    weights = 1 - distance if mode == "linear" else cubic_kernel(distance, -0.75)
    # The weights of the places outside go to the border.
    inside = places.clamp(0, size - 1)
    firsts = inside[:, :1]
    return firsts, torch.zeros_like(weights).scatter_add(1, inside - firsts, weights)


@internal
def filtered_along(self: Tensor, dim: int, firsts: Tensor, weights: Tensor) -> Tensor:
    places = (firsts + iota(weights.size(1))).clamp_max(self.size(dim) - 1)
    taps = self.index_select(dim, places.flatten()).unflatten(dim, places.size())
    factors = weights.view(weights.size() + [1] * (self.dim() - 1 - dim))
    if self.dtype != torch.uint8:
        # A tap without weight must not spread a NaN.
        return torch.where(factors == 0, 0, taps * factors).sum([dim + 1])
    # The weights get as many binary places as fit 16 bits, 22 at most.
    shifts = torch.bitwise_left_shift(torch.full([22], 2), iota(22))
    bits = (weights.max() * shifts + 0.5 < 32768).sum().to(torch.int32)
    one = torch.bitwise_left_shift(torch.ones_like(bits), bits)
    fixed = (factors * one + factors.sign() * 0.5).to(torch.int32)
    return (
        (((taps * fixed).sum([dim + 1], dtype=torch.int32) + (one >> 1)) >> bits)
        .clamp(0, 255)
        .to(torch.uint8)
    )


@internal
def filtered_images(
    self: Tensor, sizes: List[int], factors: List[Optional[float]], mode: str, align_corners: bool
) -> Tensor:
    if self.dtype != torch.uint8:
        check_floating(self, "interpolation")
    if sizes == self.size()[2:]:
        return self.clone(memory_format=suggested_format(self))
    result = widened(self)
    # Rows are the quicker to filter, so if they get fewer, they go first. Fixed point must round in PyTorch's order.
    for dim in [2, 3] if self.is_floating_point() and sizes[0] < self.size(2) else [3, 2]:
        size = self.size(dim)
        count = sizes[dim - 2]
        if count != size:
            step = sampling_step(size, count, factors[dim - 2], align_corners)
            if mode.startswith("smooth"):
                firsts, weights = smoothing_taps(
                    size, count, step, mode, result.dtype if self.is_floating_point() else torch.float64
                )
            else:
                firsts, weights = interpolating_taps(size, count, step, mode, align_corners)
            result = filtered_along(result, dim, firsts, weights)
    return in_format_of(result.to(self.dtype), self)
