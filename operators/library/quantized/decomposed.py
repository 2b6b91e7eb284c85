# The operators of PyTorch's int8 flow for exported programs, whose quantized tensors are plain integers.


@quantized_decomposed
def quantize_per_tensor(
    input: Tensor, scale: float, zero_point: int, quant_min: int, quant_max: int, dtype: ScalarType
) -> Tensor:
    return (
        ((widened(input.detach()) * (1.0 / scale)).round() + zero_point).clamp(quant_min, quant_max).to(dtype)
    )


@quantized_decomposed
def quantize_per_tensor(
    input: Tensor, scale: Tensor, zero_point: Tensor, quant_min: int, quant_max: int, dtype: ScalarType
) -> Tensor:
    steps = widened(input.detach()) * scale.detach().view([]).double().reciprocal().float()
    return (steps.round() + zero_point.view([]).float()).clamp(quant_min, quant_max).to(dtype)


@quantized_decomposed
def dequantize_per_tensor(
    input: Tensor,
    scale: float,
    zero_point: int,
    quant_min: int,
    quant_max: int,
    dtype: ScalarType,
    *,
    out_dtype: Optional[ScalarType] = None,
) -> Tensor:
    return (input.to(torch.float32 if out_dtype is None else out_dtype) - zero_point) * scale


@quantized_decomposed
def dequantize_per_tensor(
    input: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    quant_min: int,
    quant_max: int,
    dtype: ScalarType,
    *,
    out_dtype: Optional[ScalarType] = None,
) -> Tensor:
    values = input.to(torch.float32 if out_dtype is None else out_dtype)
    return (values - zero_point.view([]).float()) * scale.detach().view([]).float()


@quantized_decomposed
def quantize_per_channel(
    input: Tensor,
    scales: Tensor,
    zero_points: Tensor,
    axis: int,
    quant_min: int,
    quant_max: int,
    dtype: ScalarType,
) -> Tensor:
    dim = wrap_dim(input, axis)
    steps = widened(input.detach()) * along(scales.detach().reciprocal(), dim, input.dim())
    return (steps.round() + along(zero_points, dim, input.dim())).clamp(quant_min, quant_max).to(dtype)


@quantized_decomposed
def dequantize_per_channel(
    input: Tensor,
    scales: Tensor,
    zero_points: Optional[Tensor],
    axis: int,
    quant_min: int,
    quant_max: int,
    dtype: ScalarType,
    *,
    out_dtype: Optional[ScalarType] = None,
) -> Tensor:
    dim = wrap_dim(input, axis)
    steps = input if zero_points is None else input - along(zero_points, dim, input.dim())
    return (steps * along(scales.detach(), dim, input.dim())).to(
        torch.float32 if out_dtype is None else out_dtype
    )


@quantized_decomposed
def dequantize_per_channel_group(
    input: Tensor,
    scales: Tensor,
    zero_points: Optional[Tensor],
    quant_min: int,
    quant_max: int,
    dtype: ScalarType,
    group_size: int = 128,
    output_dtype: ScalarType = torch.float32,
) -> Tensor:
    groups = input.reshape([-1, min(group_size, input.size(-1))])
    steps = groups if zero_points is None else groups - zero_points.reshape([-1, 1])
    return (steps * scales.detach().reshape([-1, 1])).view(input.size()).to(output_dtype)


@quantized_decomposed
def choose_qparams(
    input: Tensor, quant_min: int, quant_max: int, eps: float, dtype: ScalarType
) -> Tuple[Tensor, Tensor]:
    least, most = torch.aminmax(input.detach())
    scale, zero_point = affine_parameters(least.clamp_max(0), most.clamp_min(0), quant_min, quant_max, eps)
    return scale.double().view([1]), zero_point.long().view([1])


@quantized_decomposed
def choose_qparams_symmetric(
    input: Tensor, quant_min: int, quant_max: int, eps: float, dtype: ScalarType
) -> Tuple[Tensor, Tensor]:
    scale = (
        (input.detach().abs().max().float() / ((quant_max - quant_min) / 2)).clamp_min(eps).double().view([1])
    )
    return scale, scale.new_full([1], 128 if dtype == torch.uint8 else 0, dtype=torch.int64)


# A token is a row along the last dimension.
@quantized_decomposed
def choose_qparams_per_token_asymmetric(input: Tensor, dtype: ScalarType) -> Tuple[Tensor, Tensor]:
    least, most = input.detach().amin([-1], True).clamp_max(0), input.detach().amax([-1], True).clamp_min(0)
    scale = ((most - least) / 255.0).clamp_min(2.0**-23)
    below, above = least / scale, most / scale
    zero_point = where((below - 128) + (above + 127) > 0, -128 - below, 127 - above)
    return scale.double(), zero_point.clamp(-128, 127).round().long()


@quantized_decomposed
def quantize_per_token(
    input: Tensor, scales: Tensor, zero_points: Tensor, quant_min: int, quant_max: int, dtype: ScalarType
) -> Tensor:
    return (
        (input.detach() * scales.detach().reciprocal() + zero_points)
        .round()
        .clamp(quant_min, quant_max)
        .to(dtype)
    )


@quantized_decomposed
def dequantize_per_token(
    input: Tensor,
    scales: Tensor,
    zero_points: Tensor,
    quant_min: int,
    quant_max: int,
    dtype: ScalarType,
    output_dtype: ScalarType = torch.float32,
) -> Tensor:
    return ((input - zero_points) * scales.detach()).to(output_dtype)


# The scale and the zero point, as floats, that spread the values from `least` to `most` over the levels.
@internal
def affine_parameters(
    least: Tensor, most: Tensor, first: int, last: int, eps: float
) -> Tuple[Tensor, Tensor]:
    scale = ((most - least) / float(last - first)).clamp_min(eps)
    return scale, (first - (least / scale).round()).clamp(first, last)


# The rest is what frontend/formats/exported/narrow_types.cpp makes of products of dequantized tensors.


@internal
def exported_weights(integers: Tensor, scale: float, zero_point: int) -> QuantizedWeights:
    return centred_weights(integers, scale, zero_point, None)


@internal
def exported_weights(integers: Tensor, scales: Tensor, zero_points: Optional[Tensor]) -> QuantizedWeights:
    zeros = scalar_tensor(0, torch.int64) if zero_points is None else along(zero_points, 0, integers.dim())
    return centred_weights(integers, scales.detach().flatten(), zeros, None)


# `count` dimensions follow the channels.
@internal
def scaled_sums(
    sums: Tensor, scale: Tensor, weights: QuantizedWeights, bias: Optional[Tensor], count: int
) -> Tensor:
    result = sums * with_trailing(scale * weights.scales, count)
    return result if bias is None else result + with_trailing(bias, count)


# Processors multiply unsigned inputs fastest.
@internal
def unsigned_shift(integers: Tensor) -> int:
    return 128 if integers.dtype == torch.int8 else 0


@internal
def as_unsigned(integers: Tensor) -> Tensor:
    return (
        integers
        if integers.dtype == torch.uint8
        else (integers.short() + unsigned_shift(integers)).to(torch.uint8)
    )


@internal
def exported_integer_linear(
    integers: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    weights: QuantizedWeights,
    bias: Optional[Tensor] = None,
) -> Tensor:
    sums = linear_steps(as_unsigned(integers), zero_point.view([]).int() + unsigned_shift(integers), weights)
    return scaled_sums(sums, scale.detach().view([]).float(), weights, bias, 0)


@internal
def exported_integer_linear(
    integers: Tensor, scale: float, zero_point: int, weights: QuantizedWeights, bias: Optional[Tensor] = None
) -> Tensor:
    return exported_integer_linear(
        integers, single(scale), scalar_tensor(zero_point, torch.int32), weights, bias
    )


@internal
def exported_integer_convolution(
    integers: Tensor,
    scale: float,
    zero_point: int,
    weights: QuantizedWeights,
    bias: Optional[Tensor] = None,
    stride: List[int] = [1],
    padding: List[int] = [0],
    dilation: List[int] = [1],
    groups: int = 1,
) -> Tensor:
    geometry = checked_geometry(weights.elements, stride, padding, dilation, groups, None)
    sums = convolution_steps(as_unsigned(integers), zero_point + unsigned_shift(integers), weights, geometry)
    result = scaled_sums(sums, single(scale), weights, bias, weights.elements.dim() - 2)
    is_last = torch.channels_last in [suggested_format(integers), suggested_format(weights.elements)]
    return result.contiguous(
        memory_format=torch.channels_last if is_last and result.dim() == 4 else torch.contiguous_format
    )
