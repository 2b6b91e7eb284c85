# The operators that PyTorch's own backward graphs use for the derivatives of views, padding and resampling. Each sends
# the gradient back to the elements that were read.


def select_backward(grad_output: Tensor, input_sizes: List[int], dim: int, index: int) -> Tensor:
    result = grad_output.new_zeros(input_sizes)
    result.select(dim, index).copy_(grad_output)
    return result


def slice_backward(
    grad_output: Tensor, input_sizes: List[int], dim: int, start: int, end: int, step: int
) -> Tensor:
    result = grad_output.new_zeros(input_sizes)
    result.slice(dim, start, end, step).copy_(grad_output)
    return result


def diagonal_backward(
    grad_output: Tensor, input_sizes: List[int], offset: int, dim1: int, dim2: int
) -> Tensor:
    result = grad_output.new_zeros(input_sizes)
    result.diagonal(offset, dim1, dim2).copy_(grad_output)
    return result


def masked_scatter_backward(grad_output: Tensor, mask: Tensor, sizes: List[int]) -> Tensor:
    taken = grad_output.masked_select(mask)
    return torch.constant_pad_nd(taken, [0, product_of(sizes) - taken.numel()]).view(sizes)


# The gradient of taking `places` along a dimension of this size.
@internal
def sent_back(grad: Tensor, dim: int, places: Tensor, size: int) -> Tensor:
    sizes = grad.size()
    sizes[dim] = size
    return grad.new_zeros(sizes).index_add_(dim, places.to(torch.int64).clamp(0, size - 1), grad)


def unfold_backward(grad_in: Tensor, input_sizes: List[int], dim: int, size: int, step: int) -> Tensor:
    if len(input_sizes) == 0:
        return grad_in.sum()
    axis = dim % len(input_sizes)
    places = iota(input_sizes[axis]).unfold(0, size, step).flatten()
    return sent_back(grad_in.movedim(-1, axis + 1).flatten(axis, axis + 1), axis, places, input_sizes[axis])


@internal
def padding_gradient(grad: Tensor, self: Tensor, amounts: List[int], mode: str) -> Tensor:
    result = grad
    for pair in range(len(amounts) // 2):
        size = self.size(-1 - pair)
        places = padded_from_itself(iota(size).unsqueeze(0), amounts[2 * pair : 2 * pair + 2], 1, mode)
        result = sent_back(result, grad.dim() - 1 - pair, places.squeeze(0), size)
    return tied_to(result, self)


def reflection_pad1d_backward(grad_output: Tensor, self: Tensor, padding: BroadcastingList2[int]) -> Tensor:
    return padding_gradient(grad_output, self, padding, "reflect")


def reflection_pad2d_backward(grad_output: Tensor, self: Tensor, padding: BroadcastingList4[int]) -> Tensor:
    return padding_gradient(grad_output, self, padding, "reflect")


def reflection_pad3d_backward(grad_output: Tensor, self: Tensor, padding: BroadcastingList6[int]) -> Tensor:
    return padding_gradient(grad_output, self, padding, "reflect")


def replication_pad1d_backward(grad_output: Tensor, self: Tensor, padding: BroadcastingList2[int]) -> Tensor:
    return padding_gradient(grad_output, self, padding, "replicate")


def replication_pad2d_backward(grad_output: Tensor, self: Tensor, padding: BroadcastingList4[int]) -> Tensor:
    return padding_gradient(grad_output, self, padding, "replicate")


def replication_pad3d_backward(grad_output: Tensor, self: Tensor, padding: BroadcastingList6[int]) -> Tensor:
    return padding_gradient(grad_output, self, padding, "replicate")


@internal
def resampling_gradient(
    grad: Tensor, sizes: List[int], factors: List[Optional[float]], mode: str, align_corners: bool
) -> Tensor:
    if grad.dim() != len(factors) + 2 or grad.size()[:2] != sizes[:2] or len(sizes) != grad.dim():
        raise RuntimeError("the gradient {} does not suit an input of shape {}".format(describe(grad), sizes))
    result = widened(grad)
    for axis, factor in enumerate(factors):
        dim = axis + 2
        size, count = sizes[dim], grad.size(dim)
        if mode.startswith("nearest"):
            places = nearest_places(size, count, factor, mode != "nearest", True, result.dtype)
            result = sent_back(result, dim, places, size)
        elif mode == "cubic" or count != size:
            below, past = places_between(size, count, factor, mode, align_corners, result.dtype)
            past = along(past, dim, grad.dim())
            if mode == "linear":
                result = sent_back(result * (1 - past), dim, below, size) + sent_back(
                    result * past, dim, below + 1, size
                )
            else:
                taps = [
                    sent_back(result * cubic_kernel((past - tap).abs(), -0.75), dim, below + tap, size)
                    for tap in range(-1, 3)
                ]
                result = taps[0] + taps[1] + taps[2] + taps[3]
    return in_format_of(result.to(grad.dtype), grad)


# Resampling an identity matrix along one dimension gives the weights that each result has there.
@internal
def smoothing_gradient(
    grad: Tensor, sizes: List[int], factors: List[Optional[float]], mode: str, align_corners: bool
) -> Tensor:
    if grad.dim() != 4 or len(sizes) != 4 or grad.size()[:2] != sizes[:2]:
        raise RuntimeError("the gradient {} does not suit an input of shape {}".format(describe(grad), sizes))
    result = widened(grad)
    for axis, factor in enumerate(factors):
        size = sizes[axis + 2]
        identity = torch.eye(size, dtype=result.dtype).view([1, size, 1, size])
        weights = resampled(identity, [1, grad.size(axis + 2)], [None, factor], mode, align_corners)[0, :, 0]
        result = weights @ result if axis == 0 else result @ weights.t()
    return in_format_of(result.to(grad.dtype), grad)


def _upsample_bilinear2d_aa_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    align_corners: bool,
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return smoothing_gradient(grad_output, input_size, [scales_h, scales_w], "smooth linear", align_corners)


def _upsample_bicubic2d_aa_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    align_corners: bool,
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return smoothing_gradient(grad_output, input_size, [scales_h, scales_w], "smooth cubic", align_corners)


def upsample_nearest1d_backward(
    grad_output: Tensor, output_size: List[int], input_size: List[int], scales: Optional[float] = None
) -> Tensor:
    return resampling_gradient(grad_output, input_size, [scales], "nearest", False)


def upsample_nearest2d_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampling_gradient(grad_output, input_size, [scales_h, scales_w], "nearest", False)


def upsample_nearest3d_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    scales_d: Optional[float] = None,
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampling_gradient(grad_output, input_size, [scales_d, scales_h, scales_w], "nearest", False)


def _upsample_nearest_exact1d_backward(
    grad_output: Tensor, output_size: List[int], input_size: List[int], scales: Optional[float] = None
) -> Tensor:
    return resampling_gradient(grad_output, input_size, [scales], "nearest-exact", False)


def _upsample_nearest_exact2d_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampling_gradient(grad_output, input_size, [scales_h, scales_w], "nearest-exact", False)


def _upsample_nearest_exact3d_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    scales_d: Optional[float] = None,
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampling_gradient(
        grad_output, input_size, [scales_d, scales_h, scales_w], "nearest-exact", False
    )


def upsample_linear1d_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    align_corners: bool,
    scales: Optional[float] = None,
) -> Tensor:
    return resampling_gradient(grad_output, input_size, [scales], "linear", align_corners)


def upsample_bilinear2d_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    align_corners: bool,
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampling_gradient(grad_output, input_size, [scales_h, scales_w], "linear", align_corners)


def upsample_trilinear3d_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    align_corners: bool,
    scales_d: Optional[float] = None,
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampling_gradient(
        grad_output, input_size, [scales_d, scales_h, scales_w], "linear", align_corners
    )


def upsample_bicubic2d_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    align_corners: bool,
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return resampling_gradient(grad_output, input_size, [scales_h, scales_w], "cubic", align_corners)
