# In a transposed convolution, tap `t` of the input at `i` lands on the result at `i * stride + t * dilation`.
# No zeros are put between the inputs, which would cost time. Zeros around them would turn an infinite weight into
# NaN, so they are used only with finite weights.


# A view of the elements of the result that some taps reach: [batch, group, filter, position..., tap...].
@internal
def reached_by(
    result: Tensor, groups: int, positions: List[int], taps: List[int], stride: List[int], dilation: List[int]
) -> Tensor:
    windows = result.unflatten(1, [groups, result.size(1) // groups])
    for axis in range(len(stride)):
        span = (taps[axis] - 1) * dilation[axis] + 1
        reach = windows.narrow(axis + 3, 0, (positions[axis] - 1) * stride[axis] + span)
        windows = reach.unfold(axis + 3, span, stride[axis]).slice(-1, 0, span, dilation[axis])
    return windows


# The taps that fit within one stride form a block. Its products never meet, so one contraction gives them all.
@internal
def scattered_products(
    input: Tensor, weight: Tensor, stride: List[int], dilation: List[int], lengths: List[int], groups: int
) -> Tensor:
    count = len(stride)
    ones = [1] * count
    positions = input.size()[2:]
    grouped = [groups, weight.size(0) // groups]
    # Both operands get the dimensions [batch, group, position..., tap..., filter, channel].
    source = input.view([input.size(0)] + grouped + positions + ones + [1]).movedim(2, -1).contiguous()
    filters = weight.view(grouped + [weight.size(1)] + ones + weight.size()[2:]).movedim([2, 1], [-2, -1])
    sums = zeros([input.size(0)] + lengths + [groups * weight.size(1)], dtype=accumulator_for(input.dtype))
    sums = sums.movedim(-1, 1)
    widths = [(stride[axis] - 1) // dilation[axis] + 1 for axis in range(count)]
    blocks = [(weight.size(axis + 2) - 1) // widths[axis] + 1 for axis in range(count)]
    for block in range(product_of(blocks)):
        taps = filters
        shifted = sums
        for axis in range(count):
            first = block // product_of(blocks[:axis]) % blocks[axis] * widths[axis]
            taps = taps.slice(axis + count + 1, first, first + widths[axis])
            shifted = shifted.slice(axis + 2, first * dilation[axis])
        target = reached_by(shifted, groups, positions, taps.size()[count + 1 : -2], stride, dilation)
        target.movedim(2, -1).add_(contract(source, taps, 1, True))
    return sums


# The results at one phase of the stride are an ordinary convolution of the input with every `stride`-th tap. Along
# each axis, the first phases may have one tap more than the rest. Phases with as many taps share a contraction.
@internal
def gathered_products(
    input: Tensor,
    weight: Tensor,
    stride: List[int],
    dilation: List[int],
    lengths: List[int],
    margins: List[int],
    groups: int,
) -> Tensor:
    count = len(stride)
    ones = [1] * count
    grouped = [groups, weight.size(0) // groups]
    # Where phases interleave along several axes, only the channels give long dense runs.
    channel_dim = count + 1 if count > 1 and stride[-1] > 1 else 1
    sizes = [input.size(0)] + lengths
    sizes.insert(channel_dim, groups * weight.size(1))
    sums = zeros(sizes, dtype=accumulator_for(input.dtype)).movedim(channel_dim, 1)
    for kind in range(1 << count):
        longer = [weight.size(axis + 2) % stride[axis] for axis in range(count)]
        extra = [(kind >> axis) & 1 for axis in range(count)]
        phases = [longer[axis] if extra[axis] == 1 else stride[axis] - longer[axis] for axis in range(count)]
        taps = [weight.size(axis + 2) // stride[axis] + extra[axis] for axis in range(count)]
        if 0 not in phases and 0 not in taps:
            filters = weight.view(grouped + weight.size()[1:])
            shifted = sums
            pads: List[int] = []
            for axis in range(count):
                first = 0 if extra[axis] == 1 else longer[axis]
                reach = (taps[axis] - 1) * dilation[axis]
                skipped = min(margins[axis] // stride[axis], reach // 2)
                filters = filters.slice(axis + 3, first).unfold(axis + 3, phases[axis], stride[axis])
                shifted = shifted.slice(axis + 2, skipped * stride[axis] + first)
                pads = [reach - skipped] * 2 + pads
            source = constant_pad_nd(input, pads)
            source = source.view([input.size(0)] + grouped + source.size()[2:])
            for axis in range(count):
                window = (taps[axis] - 1) * dilation[axis] + 1
                source = source.unfold(axis + 3, window, 1).slice(-1, 0, window, dilation[axis])
            positions = source.size()[3 : count + 3]
            # Both operands get the dimensions [batch, group, filter, phase..., position..., channel, tap...].
            along_taps = [axis + 3 for axis in range(count)]
            filters = move_last(filters.flip(along_taps), [1] + along_taps)
            filters = filters.view(filters.size()[: count + 2] + ones + grouped[1:] + taps)
            source = source.movedim(2, count + 2)
            source = source.view(source.size()[:2] + [1] + ones + source.size()[2:])
            target = move_last(reached_by(shifted, groups, positions, phases, stride, ones), along_taps)
            target.copy_(contract(filters, source, count + 1, True))
    return sums


# Gathering sums each result in registers, where scattering passes over the results once for each block of taps. But
# it also multiplies the zeros around the input, which outnumber the inputs if the kernel is much the longer.
@internal
def gathering_pays(
    input: Tensor, weight: Tensor, stride: List[int], dilation: List[int], groups: int
) -> bool:
    blocks = 1
    waste = 1.0
    for axis in range(len(stride)):
        if stride[axis] > 1 and dilation[axis] > 1:
            return False
        taps = (weight.size(axis + 2) - 1) // stride[axis] + 1
        blocks *= taps
        if is_fixed(input.size(axis + 2)):
            waste *= 1 + (taps - 1) * dilation[axis] / input.size(axis + 2)
    # A block of many channels takes so long that a pass over the results is little beside it.
    channels = weight.size(0) // groups
    return blocks > 1 and 8 * blocks >= channels and waste <= 1 + min(blocks / 4, 32 / channels)


# The transposed convolution before its padding is cut off. The `margins` at both ends of each axis, which the caller
# cuts off, may be left incomplete. Half-precision sums stay in float32.
@internal
def spread_products(
    input: Tensor,
    weight: Tensor,
    stride: List[int],
    dilation: List[int],
    lengths: List[int],
    margins: List[int],
    groups: int,
) -> Tensor:
    if not gathering_pays(input, weight, stride, dilation, groups):
        return scattered_products(input, weight, stride, dilation, lengths, groups)
    if bool(weight.isfinite().all()):
        return gathered_products(input, weight, stride, dilation, lengths, margins, groups)
    rarely()
    return scattered_products(input, weight, stride, dilation, lengths, groups)


@internal
def spread_input_gradient(
    grad: Tensor, size: List[int], weight: Tensor, stride: List[int], dilation: List[int], groups: int
) -> Tensor:
    count = len(stride)
    windows = reached_by(grad.to(weight.dtype), groups, size[2:], weight.size()[2:], stride, dilation)
    # Both operands get the dimensions [batch, group, channel, position..., filter, tap...].
    taps = weight.view([groups, size[1] // groups] + [1] * count + weight.size()[1:])
    return contract(taps, windows.movedim(2, count + 2).unsqueeze(2), count + 1).view(size)


@internal
def spread_weight_gradient(
    grad: Tensor, input: Tensor, size: List[int], stride: List[int], dilation: List[int], groups: int
) -> Tensor:
    count = len(stride)
    windows = reached_by(grad.to(input.dtype), groups, input.size()[2:], size[2:], stride, dilation)
    # Both operands get the dimensions [group, channel, filter, tap..., batch, position...].
    source = input.view([input.size(0), groups, size[0] // groups] + [1] * (count + 1) + input.size()[2:])
    summed = [0] + [axis + 3 for axis in range(count)]
    return contract(source.movedim(0, count + 3), move_last(windows, summed).unsqueeze(1), count + 1).view(
        size
    )


@internal
def transposed_lengths(
    input: Tensor,
    weight: Tensor,
    stride: List[int],
    padding: List[int],
    extra: List[int],
    dilation: List[int],
) -> List[int]:
    is_empty = input.size(0) == 0
    lengths: List[int] = []
    for axis in range(len(stride)):
        if extra[axis] >= max(stride[axis], dilation[axis]) and not is_empty:
            raise RuntimeError("output_padding must be smaller than the stride or the dilation")
        span = (weight.size(axis + 2) - 1) * dilation[axis] + 1
        length = (input.size(axis + 2) - 1) * stride[axis] + span + extra[axis] - 2 * padding[axis]
        # Of PyTorch's kernels, only one for float32 takes a length of 0.
        if length < (0 if is_empty or input.dtype == torch.float32 else 1):
            raise RuntimeError("the padding {} leaves nothing of the result".format(padding))
        lengths.append(length)
    return lengths


@internal
def convolve_transposed(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    extra: List[int],
    dilation: List[int],
    groups: int,
) -> Tensor:
    if groups < 1 or weight.size(0) % groups != 0 or input.size(1) != weight.size(0) or 0 in weight.size():
        raise RuntimeError(
            "with {} groups, the weight {} does not suit an input of {} channels".format(
                groups, weight.size(), input.size(1)
            )
        )
    lengths = transposed_lengths(input, weight, stride, padding, extra, dilation)
    if input.size(0) == 0:
        sizes = [0, groups * weight.size(1)] + lengths
        nothing = tied_to(tied_to(zeros(sizes, dtype=accumulator_for(input.dtype)), input), weight)
        return finish_convolution(nothing, input, weight, bias)
    # Any stride suits a single position, and this one puts all the taps in one block.
    steps = [
        weight.size(axis + 2) * dilation[axis] if always_equals(input.size(axis + 2), 1) else stride[axis]
        for axis in range(len(stride))
    ]
    padded = [lengths[axis] + 2 * padding[axis] for axis in range(len(stride))]
    margins = [max(padding[axis] - extra[axis], 0) for axis in range(len(stride))]
    sums = spread_products(input, weight, steps, dilation, padded, margins, groups)
    for axis in range(len(stride)):
        sums = sums.narrow(axis + 2, padding[axis], lengths[axis])
    return finish_convolution(sums.clone(memory_format=torch.contiguous_format), input, weight, bias)
