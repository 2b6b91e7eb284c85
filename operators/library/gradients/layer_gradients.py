# The operators that PyTorch's own backward graphs use for the derivatives of layers.


def embedding_backward(
    grad: Tensor, indices: Tensor, num_weights: int, padding_idx: int, scale_grad_by_freq: bool, sparse: bool
) -> Tensor:
    return embedding_gradient(grad, [num_weights, grad.size(-1)], indices, padding_idx, scale_grad_by_freq)


def embedding_dense_backward(
    grad_output: Tensor, indices: Tensor, num_weights: int, padding_idx: int, scale_grad_by_freq: bool
) -> Tensor:
    return embedding_backward(grad_output, indices, num_weights, padding_idx, scale_grad_by_freq, False)


@internal
def if_wanted(wanted: bool, grad: Tensor) -> Tensor:
    return grad if wanted else ops.prim.AutogradZero()


# The gradient of normalizing over `dims`, except for the final factor of one over the standard deviation.
@internal
def standardizing_gradient(grad: Tensor, standard: Tensor, dims: List[int]) -> Tensor:
    return grad - mean_over(grad, dims, True) - standard * mean_over(grad * standard, dims, True)


def native_layer_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    normalized_shape: List[int],
    mean: Tensor,
    rstd: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    output_mask: List[bool],
) -> Tuple[Tensor, Tensor, Tensor]:
    standard = (input - mean) * rstd
    weighted = grad_out if weight is None else grad_out * weight
    return (
        if_wanted(
            output_mask[0],
            standardizing_gradient(weighted, standard, trailing_dims(input, normalized_shape)) * rstd,
        ),
        if_wanted(output_mask[1], (grad_out * standard).sum_to_size(normalized_shape)),
        if_wanted(output_mask[2], grad_out.sum_to_size(normalized_shape)),
    )


def _batch_norm_impl_index_backward(
    impl_index: int,
    input: Tensor,
    grad_output: Tensor,
    weight: Optional[Tensor],
    running_mean: Optional[Tensor],
    running_var: Optional[Tensor],
    save_mean: Optional[Tensor],
    save_var_transform: Optional[Tensor],
    train: bool,
    eps: float,
    output_mask: List[bool],
    reservedSpace: Tensor,
) -> Tuple[Tensor, Tensor, Tensor]:
    mean = save_mean if train else running_mean
    spread = save_var_transform if train else running_var
    if mean is None or spread is None:
        raise RuntimeError("batch normalization's gradient needs its statistics")
    dims = [0] + [dim for dim in range(2, input.dim())]
    scale = per_channel(input, spread if train else (spread + eps).rsqrt())
    standard = (input - per_channel(input, mean)) * scale
    if weight is not None:
        scale = scale * per_channel(input, weight)
    inner = standardizing_gradient(grad_output, standard, dims) if train else grad_output
    return (
        if_wanted(output_mask[0], inner * scale),
        if_wanted(output_mask[1], sum_over(grad_output * standard, dims, False)),
        if_wanted(output_mask[2], sum_over(grad_output, dims, False)),
    )


def native_batch_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    weight: Optional[Tensor],
    running_mean: Optional[Tensor],
    running_var: Optional[Tensor],
    save_mean: Optional[Tensor],
    save_invstd: Optional[Tensor],
    train: bool,
    eps: float,
    output_mask: List[bool],
) -> Tuple[Tensor, Tensor, Tensor]:
    return torch._batch_norm_impl_index_backward(
        0,
        input,
        grad_out,
        weight,
        running_mean,
        running_var,
        save_mean,
        save_invstd,
        train,
        eps,
        output_mask,
        input,
    )


def native_group_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    mean: Tensor,
    rstd: Tensor,
    weight: Optional[Tensor],
    N: int,
    C: int,
    HxW: int,
    group: int,
    output_mask: List[bool],
) -> Tuple[Tensor, Tensor, Tensor]:
    sizes = [N, group, C // group, HxW]
    grad = grad_out.reshape(sizes)
    scale = rstd.reshape([N, group, 1, 1])
    standard = (input.reshape(sizes) - mean.reshape([N, group, 1, 1])) * scale
    weighted = grad if weight is None else grad * weight.view([group, C // group, 1])
    return (
        if_wanted(
            output_mask[0], (standardizing_gradient(weighted, standard, [2, 3]) * scale).reshape(input.size())
        ),
        if_wanted(output_mask[1], (grad * standard).sum([0, 3]).flatten()),
        if_wanted(output_mask[2], grad.sum([0, 3]).flatten()),
    )


def _weight_norm_interface_backward(
    grad_w: Tensor, saved_v: Tensor, saved_g: Tensor, saved_norms: Tensor, dim: int
) -> Tuple[Tensor, Tensor]:
    directions = saved_v / saved_norms
    along_them = (grad_w * directions).sum_to_size(saved_norms.size())
    return saved_g / saved_norms * (grad_w - directions * along_them), along_them


def convolution_backward(
    grad_output: Tensor,
    input: Tensor,
    weight: Tensor,
    bias_sizes: Optional[List[int]],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    transposed: bool,
    output_padding: List[int],
    groups: int,
    output_mask: List[bool],
) -> Tuple[Tensor, Tensor, Tensor]:
    count = weight.dim() - 2
    steps = per_axis(stride, count, 1, "stride")
    margins = per_axis(padding, count, 0, "padding")
    gaps = per_axis(dilation, count, 1, "dilation")
    # A convolution reads the `fine` tensor and gives the `coarse` one. A transposed one goes the other way.
    coarse, fine = (input, grad_output) if transposed else (grad_output, input)
    of_input = of_weight = ops.prim.AutogradZero()
    if output_mask[0] and transposed:
        of_input = convolve_in(count, fine, weight, None, steps, margins, gaps, groups)
        for dim in range(2, count + 2):
            of_input = of_input.narrow(dim, 0, input.size(dim))
    elif output_mask[0]:
        unread = [
            (fine.size(axis + 2) + 2 * margins[axis] - gaps[axis] * (weight.size(axis + 2) - 1) - 1)
            % steps[axis]
            for axis in range(count)
        ]
        of_input = convolve_in(count, coarse, weight, None, steps, margins, gaps, groups, unread)
    if output_mask[1]:
        padded = torch.constant_pad_nd(fine, [margins[count - 1 - side // 2] for side in range(2 * count)])
        of_weight = spread_weight_gradient(padded, coarse, weight.size(), steps, gaps, groups)
    return (
        of_input,
        of_weight,
        if_wanted(output_mask[2], grad_output.sum([0] + [axis + 2 for axis in range(count)])),
    )


def _scaled_dot_product_flash_attention_for_cpu_backward(
    grad_out: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    out: Tensor,
    logsumexp: Tensor,
    dropout_p: float,
    is_causal: bool,
    *,
    attn_mask: Optional[Tensor] = None,
    scale: Optional[float] = None,
) -> Tuple[Tensor, Tensor, Tensor]:
    if dropout_p != 0.0:
        raise NotImplementedError("the gradient of attention with dropout is not supported in a traced graph")
    grad = widened(grad_out)
    weights = attention_weights(attention_scores(query, key, attn_mask, is_causal, scale, True))
    of_weights = grad @ shared_heads(value, query, True).mT
    of_scores = softmax_gradient(of_weights, weights, -1) * attention_factor(query, scale)
    heads = [key.size(1), query.size(1) // key.size(1)]
    return (
        laid_out_like((of_scores @ shared_heads(key, query, True)).to(query.dtype), query),
        laid_out_like((of_scores.mT @ widened(query)).unflatten(1, heads).sum([2]).to(key.dtype), key),
        laid_out_like((weights.mT @ grad).unflatten(1, heads).sum([2]).to(value.dtype), value),
    )


def _cdist_backward(grad_output: Tensor, x1: Tensor, x2: Tensor, p: float, cdist: Tensor) -> Tensor:
    return gap_gradient(grad_output, x1.unsqueeze(-2) - x2.unsqueeze(-3), p, cdist).sum([-2])


def _pdist_backward(grad_output: Tensor, self: Tensor, p: float, pdist: Tensor) -> Tensor:
    return pairs_gradient(grad_output, self, p, pdist)


@internal
def average_gradient(
    grad: Tensor,
    self: Tensor,
    kernel: List[int],
    stride: List[int],
    padding: List[int],
    ceil_mode: bool,
    counts_padding: bool,
    divisor: Optional[int],
) -> Tensor:
    count = len(kernel)
    pixels = product_of(self.size()[-count:])
    # The padding goes to an extra pixel.
    places = windows_of(pixel_numbers(self, count), kernel, stride, padding, [1], ceil_mode, pixels)
    if divisor is None:
        shares = grad / window_areas(self, kernel, stride, padding, counts_padding, grad)
    else:
        shares = grad / divisor
    spread = with_trailing(shares, count).expand(shares.size() + kernel).flatten(-2 * count)
    sums = self.new_zeros(self.size()[:-count] + [pixels + 1]).index_add(-1, places.flatten(), spread)
    return sums[..., :pixels].reshape(self.size())


# The windows that hold a pixel are those that pooling the other way round would give it.
@internal
def adaptive_average_gradient(grad: Tensor, self: Tensor, count: int) -> Tensor:
    result = grad
    for dim in range(self.dim() - count, self.dim()):
        shares = result / adaptive_lengths(self, dim, result.size(dim))
        result = adaptive_sums(shares, dim, self.size(dim))
    return result.contiguous()


@internal
def maximum_gradient(grad: Tensor, self: Tensor, indices: Tensor, count: int) -> Tensor:
    return tied_to(in_format_of(unpooled(grad, indices, self.size()[-count:], "sum"), self), self)


def avg_pool2d_backward(
    grad_output: Tensor,
    self: Tensor,
    kernel_size: BroadcastingList2[int],
    stride: BroadcastingList2[int],
    padding: BroadcastingList2[int],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: Optional[int],
) -> Tensor:
    kernel = per_axis(kernel_size, 2, 1, "kernel_size")
    return average_gradient(
        grad_output, self, kernel, stride, padding, ceil_mode, count_include_pad, divisor_override
    )


def _adaptive_avg_pool2d_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    return adaptive_average_gradient(grad_output, self, 2)


def max_pool2d_with_indices_backward(
    grad_output: Tensor,
    self: Tensor,
    kernel_size: BroadcastingList2[int],
    stride: BroadcastingList2[int],
    padding: BroadcastingList2[int],
    dilation: BroadcastingList2[int],
    ceil_mode: bool,
    indices: Tensor,
) -> Tensor:
    return maximum_gradient(grad_output, self, indices, 2)


def adaptive_max_pool2d_backward(grad_output: Tensor, self: Tensor, indices: Tensor) -> Tensor:
    return maximum_gradient(grad_output, self, indices, 2)


def avg_pool3d_backward(
    grad_output: Tensor,
    self: Tensor,
    kernel_size: BroadcastingList3[int],
    stride: BroadcastingList3[int],
    padding: BroadcastingList3[int],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: Optional[int],
) -> Tensor:
    kernel = per_axis(kernel_size, 3, 1, "kernel_size")
    return average_gradient(
        grad_output, self, kernel, stride, padding, ceil_mode, count_include_pad, divisor_override
    )


def _adaptive_avg_pool3d_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    return adaptive_average_gradient(grad_output, self, 3)


def max_pool3d_with_indices_backward(
    grad_output: Tensor,
    self: Tensor,
    kernel_size: BroadcastingList3[int],
    stride: BroadcastingList3[int],
    padding: BroadcastingList3[int],
    dilation: BroadcastingList3[int],
    ceil_mode: bool,
    indices: Tensor,
) -> Tensor:
    return maximum_gradient(grad_output, self, indices, 3)


def adaptive_max_pool3d_backward(grad_output: Tensor, self: Tensor, indices: Tensor) -> Tensor:
    return maximum_gradient(grad_output, self, indices, 3)
