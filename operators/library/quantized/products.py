# Quantized linear layers and convolutions. Each multiplies integers, sums them in int32, and scales the sums.


def _int_mm(self: Tensor, mat2: Tensor) -> Tensor:
    if self.dim() != 2 or mat2.dim() != 2 or self.size(1) != mat2.size(0):
        raise RuntimeError(
            "{} and {} are not matrices that have a product".format(describe(self), describe(mat2))
        )
    if (self.dtype != torch.int8 and self.dtype != torch.uint8) or mat2.dtype != torch.int8:
        raise RuntimeError(
            "the operands must be int8, but they are {} and {}".format(describe(self), describe(mat2))
        )
    return contract_mixed(self.contiguous().unsqueeze(1), mat2.t(), 1, torch.int32)


def _weight_int8pack_mm(self: Tensor, mat2: Tensor, scales: Tensor) -> Tensor:
    if (
        self.dim() != 2
        or mat2.dtype != torch.int8
        or scales.size() != mat2.size()[:1]
        or not self.is_floating_point()
    ):
        raise RuntimeError("it needs a matrix of floats, an int8 weight, and a scale for each of its rows")
    return (row_products(self.detach(), mat2, torch.float32) * scales.detach()).to(self.dtype)


@internal
def row_products(input: Tensor, weight: Tensor, dtype: ScalarType, reduce_range: bool = False) -> Tensor:
    if input.dim() == 0 or weight.dim() != 2 or input.size(-1) != weight.size(1):
        raise RuntimeError(
            "the input {} does not suit the weight {}".format(describe(input), describe(weight))
        )
    rows = input.contiguous().unsqueeze(-2)
    if reduce_range and weight.dtype == torch.int8 and weight.size(1) % 4 == 0:
        return contract_reduced(rows, weight, 1)
    return contract_mixed(rows, weight, 1, dtype)


# These two give the sums of the products of steps, in float32.
@internal
def linear_steps(
    integers: Tensor, zero_point: Tensor, weights: QuantizedWeights, reduce_range: bool = False
) -> Tensor:
    return (
        row_products(integers, weights.elements, torch.int32, reduce_range) + -zero_point * weights.sums
    ).float()


@internal
def convolution_steps(
    integers: Tensor, zero_point: int, weights: QuantizedWeights, geometry: Geometry
) -> Tensor:
    weight = weights.elements
    stride, padding, dilation, extra, groups, transposed = geometry
    count = weight.dim() - 2
    # Integers multiply in groups of neighbouring channels. Without those, floats are faster.
    if transposed or weight.size(1) % 4 != 0:
        steps = integers.float() - zero_point
        return torch.convolution(
            steps, weight.float(), None, stride, padding, dilation, transposed, extra, groups
        )
    images = as_batch(integers, weight, count).movedim(1, -1).contiguous()
    if max(padding) > 0:
        amounts = [padding[count - 1 - side // 2] for side in range(2 * count)]
        images = torch.constant_pad_nd(images, [0, 0] + amounts, zero_point)
    sums = convolve(
        images.movedim(-1, 1), weight, None, stride, [0] * count, [0] * count, dilation, groups, True
    )
    result = (sums + with_trailing(weights.sums * -zero_point, count)).float()
    return result if integers.dim() == count + 2 else result.squeeze(0)


# `count` dimensions follow the channels.
@internal
def requantized_sums(
    sums: Tensor,
    input: Tensor,
    weights: QuantizedWeights,
    count: int,
    scale: float,
    zero_point: int,
    rectifies: bool,
) -> Tensor:
    units = weights.scales * input.q_scale()
    bias = weights.bias
    totals = sums if bias is None else sums + with_trailing(bias / units, count)
    steps = totals * with_trailing(units / single(scale), count)
    return from_steps(steps.clamp_min(0) if rectifies else steps, scale, zero_point, integers_of(input).dtype)


@internal
def check_integer_weights(weights: QuantizedWeights) -> None:
    if weights.elements.is_floating_point():
        raise RuntimeError("it needs int8 weights, but these were packed as float16")


@internal
def static_linear(
    input: Tensor, weights: QuantizedWeights, scale: float, zero_point: int, rectifies: bool
) -> Tensor:
    check_integer_weights(weights)
    sums = linear_steps(integers_of(input), scalar_tensor(input.q_zero_point(), torch.int32), weights)
    return requantized_sums(sums, input, weights, 0, scale, zero_point, rectifies)


# The input is quantized for each call, to the range that it has then.
@internal
def dynamic_linear(input: Tensor, weights: QuantizedWeights, reduce_range: bool) -> Tensor:
    check_quantizable(input)
    values = input.detach()
    bias = weights.bias
    if weights.elements.is_floating_point():
        products = row_products(values, weights.elements, torch.float32)
        return products if bias is None else products + bias
    scale, zero_point = dynamic_parameters(values, 127 if reduce_range else 255)
    # Rounding can carry a reduced range to 128, but no further.
    levels = (values * scale.reciprocal()).round() + zero_point.float()
    integers = where(levels > 0, levels.clamp_max(128 if reduce_range else 255), 0).to(torch.uint8)
    sums, units = linear_steps(integers, zero_point, weights, reduce_range), scale * weights.scales
    return sums * units if bias is None else fused_multiply_add(sums, units, bias)


@quantized
def linear(X: Tensor, W_prepack: QuantizedWeights, Y_scale_i: float, Y_zero_point_i: int) -> Tensor:
    return static_linear(X, W_prepack, Y_scale_i, Y_zero_point_i, False)


@quantized
def linear_relu(X: Tensor, W_prepack: QuantizedWeights, Y_scale_i: float, Y_zero_point_i: int) -> Tensor:
    return static_linear(X, W_prepack, Y_scale_i, Y_zero_point_i, True)


@quantized
def linear_dynamic(X: Tensor, W_prepack: QuantizedWeights, reduce_range: bool = False) -> Tensor:
    return dynamic_linear(X, W_prepack, reduce_range)


@quantized
def linear_relu_dynamic(X: Tensor, W_prepack: QuantizedWeights, reduce_range: bool = False) -> Tensor:
    return dynamic_linear(X, W_prepack, reduce_range).relu()


@quantized
def linear_dynamic_fp16(X: Tensor, W_prepack: QuantizedWeights) -> Tensor:
    return dynamic_linear(X, W_prepack, False)


@quantized
def linear_relu_dynamic_fp16(X: Tensor, W_prepack: QuantizedWeights) -> Tensor:
    return dynamic_linear(X, W_prepack, False).relu()


# As in PyTorch, the result has its channels last.
@internal
def static_convolution(
    input: Tensor,
    packed: QuantizedConvolution,
    count: int,
    scale: float,
    zero_point: int,
    rectifies: bool = False,
) -> Tensor:
    if input.dim() != count + 2 or packed.weights.elements.dim() != max(count, 2) + 2:
        raise RuntimeError(
            "the input {} does not suit the weight {}".format(
                describe(input), describe(packed.weights.elements)
            )
        )
    images = integers_of(input).unsqueeze(2) if count == 1 else integers_of(input)
    sums = convolution_steps(images, input.q_zero_point(), packed.weights, packed.geometry)
    result = requantized_sums(sums, input, packed.weights, max(count, 2), scale, zero_point, rectifies)
    integers = integers_of(result).contiguous(
        memory_format=torch.channels_last_3d if count == 3 else torch.channels_last
    )
    return quantized_like(integers.squeeze(2) if count == 1 else integers, result)


@internal
def dynamic_convolution(
    input: Tensor, packed: QuantizedConvolution, count: int, reduce_range: bool
) -> Tensor:
    quantized = torch.quantize_per_tensor_dynamic(input, torch.quint8, reduce_range)
    return static_convolution(
        quantized, packed, count, quantized.q_scale(), quantized.q_zero_point()
    ).dequantize()


@quantized
def conv1d(
    qx: Tensor, packed_weight: QuantizedConvolution, output_scale: float, output_zero_point: int
) -> Tensor:
    return static_convolution(qx, packed_weight, 1, output_scale, output_zero_point)


@quantized
def conv1d_relu(
    qx: Tensor, packed_weight: QuantizedConvolution, output_scale: float, output_zero_point: int
) -> Tensor:
    return static_convolution(qx, packed_weight, 1, output_scale, output_zero_point, True)


@quantized
def conv_transpose1d(
    qx: Tensor, packed_weight: QuantizedConvolution, output_scale: float, output_zero_point: int
) -> Tensor:
    return static_convolution(qx, packed_weight, 1, output_scale, output_zero_point)


@quantized
def conv2d(
    qx: Tensor, packed_weight: QuantizedConvolution, output_scale: float, output_zero_point: int
) -> Tensor:
    return static_convolution(qx, packed_weight, 2, output_scale, output_zero_point)


# In this older form the settings repeat those in the packed weight.
@quantized
def conv2d(
    qx: Tensor,
    weight: QuantizedConvolution,
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    return static_convolution(qx, weight, 2, output_scale, output_zero_point)


@quantized
def conv2d_relu(
    qx: Tensor, packed_weight: QuantizedConvolution, output_scale: float, output_zero_point: int
) -> Tensor:
    return static_convolution(qx, packed_weight, 2, output_scale, output_zero_point, True)


@quantized
def conv2d_relu(
    qx: Tensor,
    weight: QuantizedConvolution,
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    return static_convolution(qx, weight, 2, output_scale, output_zero_point, True)


@quantized
def conv_transpose2d(
    qx: Tensor, packed_weight: QuantizedConvolution, output_scale: float, output_zero_point: int
) -> Tensor:
    return static_convolution(qx, packed_weight, 2, output_scale, output_zero_point)


@quantized
def conv3d(
    qx: Tensor, packed_weight: QuantizedConvolution, output_scale: float, output_zero_point: int
) -> Tensor:
    return static_convolution(qx, packed_weight, 3, output_scale, output_zero_point)


@quantized
def conv3d(
    qx: Tensor,
    weight: QuantizedConvolution,
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    return static_convolution(qx, weight, 3, output_scale, output_zero_point)


@quantized
def conv3d_relu(
    qx: Tensor, packed_weight: QuantizedConvolution, output_scale: float, output_zero_point: int
) -> Tensor:
    return static_convolution(qx, packed_weight, 3, output_scale, output_zero_point, True)


@quantized
def conv3d_relu(
    qx: Tensor,
    weight: QuantizedConvolution,
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    return static_convolution(qx, weight, 3, output_scale, output_zero_point, True)


@quantized
def conv_transpose3d(
    qx: Tensor, packed_weight: QuantizedConvolution, output_scale: float, output_zero_point: int
) -> Tensor:
    return static_convolution(qx, packed_weight, 3, output_scale, output_zero_point)


@quantized
def conv1d_dynamic(qx: Tensor, packed_weight: QuantizedConvolution, reduce_range: bool = False) -> Tensor:
    return dynamic_convolution(qx, packed_weight, 1, reduce_range)


@quantized
def conv_transpose1d_dynamic(
    qx: Tensor, packed_weight: QuantizedConvolution, reduce_range: bool = False
) -> Tensor:
    return dynamic_convolution(qx, packed_weight, 1, reduce_range)


@quantized
def conv2d_dynamic(qx: Tensor, packed_weight: QuantizedConvolution, reduce_range: bool = False) -> Tensor:
    return dynamic_convolution(qx, packed_weight, 2, reduce_range)


@quantized
def conv_transpose2d_dynamic(
    qx: Tensor, packed_weight: QuantizedConvolution, reduce_range: bool = False
) -> Tensor:
    return dynamic_convolution(qx, packed_weight, 2, reduce_range)


@quantized
def conv3d_dynamic(qx: Tensor, packed_weight: QuantizedConvolution, reduce_range: bool = False) -> Tensor:
    return dynamic_convolution(qx, packed_weight, 3, reduce_range)


@quantized
def conv_transpose3d_dynamic(
    qx: Tensor, packed_weight: QuantizedConvolution, reduce_range: bool = False
) -> Tensor:
    return dynamic_convolution(qx, packed_weight, 3, reduce_range)
