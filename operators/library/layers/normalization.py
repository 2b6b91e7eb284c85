# Softmax and the normalization layers.

# The largest element becomes zero, so that no exponential overflows.
@internal
def below_peak(self: Tensor, dims: List[int]) -> Tensor:
    check_floating(self, "softmax")
    terms = widened(self.contiguous())
    return terms - extreme_over(terms, dims, True, True) if self.numel() > 0 else terms


def softmax(self: Tensor, dim: int, dtype: Optional[ScalarType] = None) -> Tensor:
    scores = converted(self, dtype, False, None)
    dims = chosen_dims(self, [dim])
    weights = below_peak(scores, dims).exp()
    if self.numel() == 0:
        return weights.to(scores.dtype)
    return (weights * sum_over(weights, dims, True).reciprocal()).to(scores.dtype)


def log_softmax(self: Tensor, dim: int, dtype: Optional[ScalarType] = None) -> Tensor:
    scores = converted(self, dtype, False, None)
    dims = chosen_dims(self, [dim])
    shifted = below_peak(scores, dims)
    if self.numel() == 0:
        return shifted.to(scores.dtype, False, True)
    return (shifted - sum_over(shifted.exp(), dims, True).log()).to(scores.dtype)


def _softmax(self: Tensor, dim: int, half_to_float: bool) -> Tensor:
    return self.softmax(dim, torch.float32 if half_to_float else self.dtype)


def _log_softmax(self: Tensor, dim: int, half_to_float: bool) -> Tensor:
    return self.log_softmax(dim, torch.float32 if half_to_float else self.dtype)


# A line that is all minus infinity gives zeros, not NaN.
def _safe_softmax(self: Tensor, dim: int, dtype: Optional[ScalarType] = None) -> Tensor:
    return self.softmax(dim, dtype).masked_fill((self == float("-inf")).all([dim], True), 0)


def _softmax_backward_data(grad_output: Tensor, output: Tensor, dim: int, input_dtype: ScalarType) -> Tensor:
    check_real(output, "_softmax_backward_data")
    return ((grad_output - (grad_output * output).sum([dim], True)) * output).to(input_dtype).contiguous()


def _log_softmax_backward_data(
    grad_output: Tensor, output: Tensor, dim: int, input_dtype: ScalarType
) -> Tensor:
    return (grad_output - output.exp() * grad_output.sum([dim], True)).to(input_dtype).contiguous()


# A layer's weight, bias or statistic, ready to compute with. Half input may come with float32 parameters.
@internal
def parameter_for(input: Tensor, parameter: Tensor, sizes: List[int]) -> Tensor:
    if parameter.dtype != input.dtype and parameter.dtype != accumulator_for(input.dtype):
        raise RuntimeError(
            "the input is {} but the layer holds {}; convert one of them".format(
                describe(input), describe(parameter)
            )
        )
    if parameter.size() != sizes:
        raise RuntimeError(
            "the input {} needs parameters of shape {}, but the layer holds {}".format(
                describe(input), sizes, describe(parameter)
            )
        )
    return widened(parameter)


@internal
def per_channel(input: Tensor, parameter: Tensor) -> Tensor:
    return along(parameter_for(input, parameter.flatten(), [input.size(1)]), 1, input.dim())


@internal
def trailing_dims(input: Tensor, sizes: List[int]) -> List[int]:
    first = input.dim() - len(sizes)
    if len(sizes) == 0 or first < 0 or input.size()[first:] != sizes:
        raise RuntimeError("the normalized shape {} must end that of {}".format(sizes, describe(input)))
    return [dim for dim in range(first, input.dim())]


@internal
def standardized(self: Tensor, dims: List[int], eps: float) -> Tensor:
    check_floating(self, "normalization")
    terms = widened(self)
    deviation = terms - center_of(terms, dims)
    return deviation * (mean_over(deviation * deviation, dims, True) + eps).rsqrt()


def layer_norm(
    input: Tensor,
    normalized_shape: List[int],
    weight: Optional[Tensor] = None,
    bias: Optional[Tensor] = None,
    eps: float = 1e-05,
    cudnn_enable: bool = True,
) -> Tensor:
    result = standardized(input.contiguous(), trailing_dims(input, normalized_shape), eps)
    if weight is not None:
        result = result * parameter_for(input, weight, normalized_shape)
    if bias is not None:
        result = result + parameter_for(input, bias, normalized_shape)
    return result.to(input.dtype)


def rms_norm(
    input: Tensor, normalized_shape: List[int], weight: Optional[Tensor] = None, eps: Optional[float] = None
) -> Tensor:
    check_floating(input, "rms_norm")
    terms = widened(input.contiguous())
    floor = (2.0**-52 if terms.dtype == torch.float64 else 2.0**-23) if eps is None else eps
    result = terms * (mean_over(terms * terms, trailing_dims(input, normalized_shape), True) + floor).rsqrt()
    if weight is not None:
        result = result * parameter_for(input, weight, normalized_shape)
    return result.to(input.dtype)


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Optional[Tensor] = None,
    bias: Optional[Tensor] = None,
    eps: float = 1e-05,
    cudnn_enabled: bool = True,
) -> Tensor:
    if num_groups <= 0 or input.size(1) % num_groups != 0:
        raise RuntimeError("the channels of {} do not form {} groups".format(describe(input), num_groups))
    if 0 in input.size()[1:]:
        raise RuntimeError("in group_norm, only the batch of {} may be empty".format(describe(input)))
    groups = input.unflatten(1, [num_groups, -1])
    result = standardized(groups, [dim for dim in range(2, groups.dim())], eps).flatten(1, 2)
    if weight is not None:
        result = result * per_channel(input, weight)
    if bias is not None:
        result = result + per_channel(input, bias)
    return result.to(input.dtype).contiguous(memory_format=suggested_format(input))


@internal
def update_running(input: Tensor, running: Optional[Tensor], seen: Tensor, momentum: float) -> None:
    if running is not None:
        old = parameter_for(input, running.detach(), [input.size(1)])
        running.detach().copy_(seen.detach().mean([0]).flatten() * momentum + old * (1 - momentum))


# Batch and instance normalization, which differ in the dimensions that their statistics cover.
@internal
def normalized_channels(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Optional[Tensor],
    running_var: Optional[Tensor],
    measures: bool,
    momentum: float,
    eps: float,
    dims: List[int],
) -> Tensor:
    check_floating(input, "normalization")
    if input.numel() == 0:
        return input.clone()
    assert input.dim() > 1, "normalization needs a batch and channels, but got {}".format(describe(input))
    if measures:
        variance, mean = moments(input, dims, 0.0)
        count = count_over(input, dims)
        update_running(input, running_mean, mean, momentum)
        update_running(input, running_var, variance * (count / (count - 1)), momentum)
    elif running_mean is not None and running_var is not None:
        variance = per_channel(input, running_var)
        mean = per_channel(input, running_mean)
    else:
        raise RuntimeError("normalizing in evaluation mode needs running_mean and running_var")
    scale = (variance + eps).rsqrt().to(accumulator_for(input.dtype))
    if weight is not None:
        scale = scale * per_channel(input, weight)
    if not measures:
        # Both factors then fold into constants.
        shift = -(mean * scale) if bias is None else per_channel(input, bias) - mean * scale
        return (widened(input) * scale + shift).to(input.dtype)
    result = (widened(input) - mean.to(scale.dtype)) * scale
    if bias is not None:
        result = result + per_channel(input, bias)
    return result.to(input.dtype)


def batch_norm(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Optional[Tensor],
    running_var: Optional[Tensor],
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    dims = [0] + [dim for dim in range(2, input.dim())]
    result = normalized_channels(
        input, weight, bias, running_mean, running_var, training, momentum, eps, dims
    )
    return result.contiguous(memory_format=suggested_format(input))


def instance_norm(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Optional[Tensor],
    running_var: Optional[Tensor],
    use_input_stats: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    dims = [dim for dim in range(2, input.dim())]
    return normalized_channels(
        input.contiguous(), weight, bias, running_mean, running_var, use_input_stats, momentum, eps, dims
    )


def _weight_norm(v: Tensor, g: Tensor, dim: int = 0) -> Tensor:
    return v.contiguous() * (g / torch.norm_except_dim(v, 2, dim))
