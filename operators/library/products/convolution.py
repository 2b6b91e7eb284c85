# A convolution is a contraction of its weight with a sliding-window view of its padded input.


@internal
def per_axis(values: List[int], count: int, least: int, name: str) -> List[int]:
    if len(values) != 1 and len(values) != count:
        raise RuntimeError("{} must have 1 or {} entries, but it is {}".format(name, count, values))
    for value in values:
        if value < least:
            raise RuntimeError("{} must be at least {}, but it is {}".format(name, least, values))
    return [values[axis % len(values)] for axis in range(count)]


# The first and last taps that meet more than padding, as the kernel moves `travel` elements along.
@internal
def useful_taps(taps: int, length: int, before: int, dilation: int, travel: int) -> Tuple[int, int]:
    first = max(0, -((travel - before) // dilation))
    last = min(taps - 1, (before + length - 1) // dilation)
    return (first, last) if first <= last else (0, 0)


# With `widens_integers`, it gives the int32 sums of narrow integers, in any memory format.
@internal
def convolve(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    before: List[int],
    after: List[int],
    dilation: List[int],
    groups: int,
    widens_integers: bool = False,
) -> Tensor:
    count = weight.dim() - 2
    if groups < 1 or weight.size(0) % groups != 0 or input.size(1) != weight.size(1) * groups:
        raise RuntimeError(
            "with {} groups, the weight {} does not suit an input of {} channels".format(
                groups, weight.size(), input.size(1)
            )
        )
    source = input
    taps = weight
    pads = [0 for _ in range(2 * count)]
    sizes = [input.size(0), weight.size(0)]
    for axis in range(count):
        length = input.size(axis + 2)
        room = before[axis] + length + after[axis] - (weight.size(axis + 2) - 1) * dilation[axis] - 1
        if room < 0 or weight.size(axis + 2) == 0:
            raise RuntimeError(
                "the kernel {} does not fit the padded input {}".format(weight.size(), input.size())
            )
        sizes.append(room // stride[axis] + 1)
        pair = 2 * (count - 1 - axis)
        # What can be dropped depends on a remainder, so a length that varies keeps everything.
        if not is_fixed(length) and length > 0:
            pads[pair] = before[axis]
            pads[pair + 1] = after[axis]
            continue
        # Taps that only ever meet padding are dropped, along with that padding.
        travel = room - room % stride[axis]
        first, last = useful_taps(weight.size(axis + 2), length, before[axis], dilation[axis], travel)
        taps = taps.narrow(axis + 2, first, last - first + 1)
        start = first * dilation[axis] - before[axis]
        stop = last * dilation[axis] - before[axis] + travel + 1
        source = source.slice(axis + 2, max(start, 0), max(stop, 0))
        lead = min(max(-start, 0), stop - start)
        pads[pair] = lead
        pads[pair + 1] = stop - start - lead - source.size(axis + 2)
    for pad in pads:
        if pad != 0:
            source = constant_pad_nd(source, pads)
            break
    # Both operands get the dimensions [batch, group, filter, position..., channel, tap...].
    source = source.view([input.size(0), groups, 1, weight.size(1)] + source.size()[2:])
    for axis in range(count):
        window = (taps.size(axis + 2) - 1) * dilation[axis] + 1
        source = source.unfold(axis + 4, window, stride[axis]).slice(-1, 0, window, dilation[axis])
    order = (
        [0, 1, 2] + [axis + 4 for axis in range(count)] + [3] + [axis + count + 4 for axis in range(count)]
    )
    ones = [1 for _ in range(count)]
    taps = taps.view([groups, weight.size(0) // groups] + ones + taps.size()[1:])
    if widens_integers:
        return contract_mixed(taps, source.permute(order), count + 1, torch.int32).view(sizes)
    sums = contract(taps, source.permute(order), count + 1, bias is not None).view(sizes)
    result = finish_convolution(sums, input, weight, bias)
    # In PyTorch, an input without channels has a result without channels.
    return result.narrow(1, 0, 0) if input.size(1) == 0 else result


# Adds the bias to sums that may be wider than the input, and gives them the result's dtype and memory format.
@internal
def finish_convolution(sums: Tensor, input: Tensor, weight: Tensor, bias: Optional[Tensor]) -> Tensor:
    count = weight.dim() - 2
    if bias is None:
        result = sums.to(input.dtype)
    elif bias.size() == [sums.size(1)]:
        result = add_to_product(sums, input.dtype, with_trailing(bias, count), 1, 1)
    else:
        raise RuntimeError(
            "the bias {} must have one entry for each of {} filters".format(bias.size(), sums.size(1))
        )
    if count == 2 and torch.channels_last in [suggested_format(input), suggested_format(weight)]:
        return result.contiguous(memory_format=torch.channels_last)
    return result


@internal
def as_batch(input: Tensor, weight: Tensor, count: int) -> Tensor:
    if count < 1 or weight.dim() != count + 2 or (input.dim() != count + 1 and input.dim() != count + 2):
        raise RuntimeError(
            "the weight needs {} dimensions, and the input as many or one fewer".format(max(count, 1) + 2)
        )
    batch = input if input.dim() == count + 2 else input.unsqueeze(0)
    if 0 in batch.size()[2:] and 0 not in batch.size()[:2]:
        raise RuntimeError("the spatial dimensions of {} must not be empty".format(describe(input)))
    return batch


@internal
def convolve_in(
    count: int,
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
    output_padding: Optional[List[int]] = None,
) -> Tensor:
    batch = as_batch(input, weight, count)
    steps = per_axis(stride, count, 1, "stride")
    margins = per_axis(padding, count, 0, "padding")
    gaps = per_axis(dilation, count, 1, "dilation")
    if output_padding is None:
        result = convolve(batch, weight, bias, steps, margins, margins, gaps, groups)
    else:
        result = convolve_transposed(
            batch,
            weight,
            bias,
            steps,
            margins,
            per_axis(output_padding, count, 0, "output_padding"),
            gaps,
            groups,
        )
    return result if input.dim() == count + 2 else result.squeeze(0)


@internal
def convolve_in(
    count: int,
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: str,
    dilation: List[int],
    groups: int,
) -> Tensor:
    if padding == "valid":
        return convolve_in(count, input, weight, bias, stride, [0], dilation, groups)
    batch = as_batch(input, weight, count)
    steps = per_axis(stride, count, 1, "stride")
    if padding != "same" or steps != [1 for _ in range(count)]:
        raise RuntimeError("the padding must be 'valid', or 'same' with a stride of 1")
    gaps = per_axis(dilation, count, 1, "dilation")
    spans = [(weight.size(axis + 2) - 1) * gaps[axis] for axis in range(count)]
    result = convolve(
        batch,
        weight,
        bias,
        steps,
        [span // 2 for span in spans],
        [span - span // 2 for span in spans],
        gaps,
        groups,
    )
    return result if input.dim() == count + 2 else result.squeeze(0)


def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    transposed: bool,
    output_padding: List[int],
    groups: int,
) -> Tensor:
    if transposed:
        return convolve_in(
            weight.dim() - 2, input, weight, bias, stride, padding, dilation, groups, output_padding
        )
    return convolve_in(weight.dim() - 2, input, weight, bias, stride, padding, dilation, groups)


def _convolution(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    transposed: bool,
    output_padding: List[int],
    groups: int,
    benchmark: bool,
    deterministic: bool,
    cudnn_enabled: bool,
    allow_tf32: bool = True,
) -> Tensor:
    return convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding, groups)


def conv_tbc(self: Tensor, weight: Tensor, bias: Tensor, pad: int = 0) -> Tensor:
    return (
        convolve_in(1, self.permute([1, 2, 0]), weight.permute([2, 1, 0]), bias, [1], [pad], [1], 1)
        .permute([2, 0, 1])
        .contiguous()
    )


def _convolution_mode(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: str,
    dilation: List[int],
    groups: int,
) -> Tensor:
    return convolve_in(weight.dim() - 2, input, weight, bias, stride, padding, dilation, groups)


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor] = None,
    stride: BroadcastingList1[int] = [1],
    padding: BroadcastingList1[int] = [0],
    dilation: BroadcastingList1[int] = [1],
    groups: int = 1,
) -> Tensor:
    return convolve_in(1, input, weight, bias, stride, padding, dilation, groups)


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor] = None,
    stride: BroadcastingList1[int] = [1],
    padding: str = "valid",
    dilation: BroadcastingList1[int] = [1],
    groups: int = 1,
) -> Tensor:
    return convolve_in(1, input, weight, bias, stride, padding, dilation, groups)


def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor] = None,
    stride: BroadcastingList1[int] = [1],
    padding: BroadcastingList1[int] = [0],
    output_padding: BroadcastingList1[int] = [0],
    groups: int = 1,
    dilation: BroadcastingList1[int] = [1],
) -> Tensor:
    return convolve_in(1, input, weight, bias, stride, padding, dilation, groups, output_padding)


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor] = None,
    stride: BroadcastingList2[int] = [1],
    padding: BroadcastingList2[int] = [0],
    dilation: BroadcastingList2[int] = [1],
    groups: int = 1,
) -> Tensor:
    return convolve_in(2, input, weight, bias, stride, padding, dilation, groups)


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor] = None,
    stride: BroadcastingList2[int] = [1],
    padding: str = "valid",
    dilation: BroadcastingList2[int] = [1],
    groups: int = 1,
) -> Tensor:
    return convolve_in(2, input, weight, bias, stride, padding, dilation, groups)


def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor] = None,
    stride: BroadcastingList2[int] = [1],
    padding: BroadcastingList2[int] = [0],
    output_padding: BroadcastingList2[int] = [0],
    groups: int = 1,
    dilation: BroadcastingList2[int] = [1],
) -> Tensor:
    return convolve_in(2, input, weight, bias, stride, padding, dilation, groups, output_padding)


def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor] = None,
    stride: BroadcastingList3[int] = [1],
    padding: BroadcastingList3[int] = [0],
    dilation: BroadcastingList3[int] = [1],
    groups: int = 1,
) -> Tensor:
    return convolve_in(3, input, weight, bias, stride, padding, dilation, groups)


def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor] = None,
    stride: BroadcastingList3[int] = [1],
    padding: str = "valid",
    dilation: BroadcastingList3[int] = [1],
    groups: int = 1,
) -> Tensor:
    return convolve_in(3, input, weight, bias, stride, padding, dilation, groups)


def conv_transpose3d(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor] = None,
    stride: BroadcastingList3[int] = [1],
    padding: BroadcastingList3[int] = [0],
    output_padding: BroadcastingList3[int] = [0],
    groups: int = 1,
    dilation: BroadcastingList3[int] = [1],
) -> Tensor:
    return convolve_in(3, input, weight, bias, stride, padding, dilation, groups, output_padding)
