# The operators that PyTorch's own backward graphs use for the derivatives of layers.


def threshold_backward(grad_output: Tensor, self: Tensor, threshold: Scalar) -> Tensor:
    return tied_to(unless(self <= threshold, grad_output), self)


def hardtanh_backward(grad_output: Tensor, self: Tensor, min_val: Scalar, max_val: Scalar) -> Tensor:
    return tied_to(unless((self <= min_val) | (self >= max_val), grad_output), self)


def sigmoid_backward(grad_output: Tensor, output: Tensor) -> Tensor:
    return grad_output * (1 - output) * output


def tanh_backward(grad_output: Tensor, output: Tensor) -> Tensor:
    return grad_output * (1 - output * output)


def silu_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    return grad_output * silu_slope(self)


def gelu_backward(grad_output: Tensor, self: Tensor, *, approximate: str = "none") -> Tensor:
    return grad_output * (gelu_tanh_slope(self) if approximate == "tanh" else gelu_slope(self))


def embedding_backward(
    grad: Tensor, indices: Tensor, num_weights: int, padding_idx: int, scale_grad_by_freq: bool, sparse: bool
) -> Tensor:
    return embedding_gradient(grad, [num_weights, grad.size(-1)], indices, padding_idx, scale_grad_by_freq)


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
    pixels = self.size(-2) * self.size(-1)
    # The padding goes to an extra pixel.
    places = windows_of(pixel_numbers(self, 2), kernel, stride, padding, [1], ceil_mode, pixels)
    if divisor_override is None:
        shares = grad_output / window_areas(self, kernel, stride, padding, count_include_pad, grad_output)
    else:
        shares = grad_output / divisor_override
    spread = with_trailing(shares, 2).expand(shares.size() + kernel).flatten(-4)
    sums = self.new_zeros(self.size()[:-2] + [pixels + 1]).index_add(-1, places.flatten(), spread)
    return sums[..., :pixels].reshape(self.size())


# The windows that hold a pixel are those that pooling the other way round would give it.
def _adaptive_avg_pool2d_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    result = grad_output
    for dim in [self.dim() - 2, self.dim() - 1]:
        shares = result / adaptive_lengths(self, dim, result.size(dim))
        result = adaptive_sums(shares, dim, self.size(dim))
    return result.contiguous()
