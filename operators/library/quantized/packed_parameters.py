# Makes the named tuples of frontend/script/packed_types.h, and checks what a file gives for them.
#
# In QuantizedWeights, `elements` are the integers less their zero points, as int8 if those are all 0 and otherwise as
# int16. They are float16 in a layer of that dtype. `scales` and `zero_points` have one number, or one for each output
# channel. `sums` adds up each row of `elements`, which is what an input's zero point contributes to a product.


@internal
def checked_bias(bias: Optional[Tensor], channels: int) -> Optional[Tensor]:
    if bias is None:
        return None
    if bias.size() != [channels] or not (bias.is_quantized or bias.is_floating_point()):
        raise RuntimeError("the bias must be {} floats, but it is {}".format(channels, describe(bias)))
    return bias.detach().dequantize()


@internal
def with_sums(
    elements: Tensor, scales: Tensor, zero_points: Tensor, bias: Optional[Tensor]
) -> QuantizedWeights:
    sums = elements.sum([dim for dim in range(1, elements.dim())], dtype=torch.int32)
    return QuantizedWeights(elements, scales.float(), zero_points, sums, bias)


@internal
def centred_weights(
    integers: Tensor, scale: float, zero_point: int, bias: Optional[Tensor]
) -> QuantizedWeights:
    elements = integers if zero_point == 0 else integers.short() - zero_point
    return with_sums(elements, single(scale), scalar_tensor(zero_point, torch.int64), bias)


# `zero_points` must broadcast to the integers.
@internal
def centred_weights(
    integers: Tensor, scales: Tensor, zero_points: Tensor, bias: Optional[Tensor]
) -> QuantizedWeights:
    if bool(zero_points.any()):
        rarely()
        return with_sums(integers.short() - zero_points.short(), scales, zero_points, bias)
    return with_sums(integers, scales, zero_points, bias)


# `axis` is that of the output channels, and has `channels // groups` of them.
@internal
def packed_weights(
    weight: Tensor, bias: Optional[Tensor], rank: int, axis: int = 0, groups: int = 1
) -> QuantizedWeights:
    if not weight.is_quantized or weight.dtype != torch.qint8 or weight.dim() != rank:
        raise RuntimeError(
            "the weight must be a qint8 tensor of {} dimensions, but it is {}".format(rank, describe(weight))
        )
    checked = checked_bias(bias, weight.size(axis) * groups)
    if not is_per_channel(weight):
        return centred_weights(integers_of(weight), weight.q_scale(), weight.q_zero_point(), checked)
    if weight.q_per_channel_axis() != axis or part_of(weight, 1).is_floating_point():
        raise RuntimeError("the weight must have a scale and a whole zero point for each output channel")
    scales = part_of(weight, 0).repeat([groups])
    return centred_weights(integers_of(weight), scales, along(part_of(weight, 1), axis, rank), checked)


@internal
def unpacked_weights(weights: QuantizedWeights, axis: int = 0) -> Tuple[Tensor, Optional[Tensor]]:
    if weights.elements.is_floating_point():
        return weights.elements.float(), weights.bias
    integers = (weights.elements + weights.zero_points).to(torch.int8)
    if weights.scales.dim() == 0:
        return as_quantized(integers, float(weights.scales), int(weights.zero_points)), weights.bias
    scales = weights.scales[: integers.size(axis)].double()
    return as_quantized_per_channel(integers, scales, weights.zero_points.flatten(), axis), weights.bias


@quantized
def linear_prepack(W: Tensor, B: Optional[Tensor] = None) -> QuantizedWeights:
    return packed_weights(W, B, 2)


@quantized
def linear_prepack_fp16(W: Tensor, B: Optional[Tensor] = None) -> QuantizedWeights:
    if W.dtype != torch.float32 or W.dim() != 2:
        raise RuntimeError("the weight must be a float32 matrix, but it is {}".format(describe(W)))
    elements = W.detach().clamp(-65504, 65504).half()
    return QuantizedWeights(elements, single(1.0), single(0.0), single(0.0), checked_bias(B, W.size(0)))


@quantized
def linear_unpack(W_prepack: QuantizedWeights) -> Tuple[Tensor, Optional[Tensor]]:
    return unpacked_weights(W_prepack)


@quantized
def linear_unpack_fp16(W_prepack: QuantizedWeights) -> Tuple[Tensor, Optional[Tensor]]:
    return unpacked_weights(W_prepack)


@internal
def restore_linear(weight: Tensor, bias: Optional[Tensor]) -> QuantizedWeights:
    return (
        packed_weights(weight, bias, 2)
        if weight.is_quantized
        else ops.quantized.linear_prepack_fp16(weight, bias)
    )


# Without `output_padding` the convolution is not transposed.
@internal
def checked_geometry(
    weight: Tensor,
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
    output_padding: Optional[List[int]],
) -> Geometry:
    count = weight.dim() - 2
    if count < 1 or count > 3 or groups < 1 or groups > weight.size(0) or weight.size(0) % groups != 0:
        raise RuntimeError(
            "a convolution of {} groups cannot have the weight {}".format(groups, describe(weight))
        )
    return Geometry(
        per_axis(stride, count, 1, "stride"),
        per_axis(padding, count, 0, "padding"),
        per_axis(dilation, count, 1, "dilation"),
        per_axis([0] if output_padding is None else output_padding, count, 0, "output_padding"),
        groups,
        output_padding is not None,
    )


@internal
def packed_convolution(
    count: int,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
    output_padding: Optional[List[int]] = None,
) -> QuantizedConvolution:
    geometry = checked_geometry(weight, stride, padding, dilation, groups, output_padding)
    if geometry.transposed:
        return QuantizedConvolution(packed_weights(weight, bias, count + 2, 1, groups), geometry)
    return QuantizedConvolution(packed_weights(weight, bias, count + 2), geometry)


# Files hold a convolution along one axis as one of images that are a single row.
@internal
def packed_as_row(
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
    output_padding: Optional[List[int]] = None,
) -> QuantizedConvolution:
    extra = None if output_padding is None else [0] + output_padding[:1]
    line = packed_convolution(
        1, weight, bias, stride[:1], padding[:1], dilation[:1], groups, None if extra is None else extra[1:]
    )
    elements, scales, zero_points, sums, checked = line.weights
    return QuantizedConvolution(
        QuantizedWeights(
            elements.unsqueeze(2),
            scales,
            zero_points.unsqueeze(2) if zero_points.dim() > 0 else zero_points,
            sums,
            checked,
        ),
        checked_geometry(
            elements.unsqueeze(2), [1] + stride[:1], [0] + padding[:1], [1] + dilation[:1], groups, extra
        ),
    )


# The settings are the number of axes; the strides, paddings, dilations and output paddings; the groups; and flags.
@internal
def convolution_from(
    settings: List[int], weight: Optional[Tensor], bias: Optional[Tensor]
) -> QuantizedConvolution:
    count = (len(settings) - 3) // 4
    if (
        weight is None
        or count < 2
        or count > 3
        or len(settings) != 4 * count + 3
        or settings[0] != count
        or settings[-1] not in [0, 1]
    ):
        raise RuntimeError(
            "it lacks a weight, or its settings {} are none of a convolution".format(settings[:16])
        )
    parts = [settings[1 + part * count : 1 + (part + 1) * count] for part in range(4)]
    extra = parts[3] if settings[-1] == 1 else None
    return packed_convolution(count, weight, bias, parts[0], parts[1], parts[2], settings[-2], extra)


# The three versions of the state, in order.
@internal
def restore_convolution(
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[Tensor],
    padding: List[Tensor],
    dilation: List[Tensor],
    groups: Tensor,
) -> QuantizedConvolution:
    settings = [len(stride)] + [int(number) for number in stride + padding + dilation] + [0] * len(stride)
    return convolution_from(settings + [int(groups), 0], weight, bias)


@internal
def restore_convolution(
    version: str, tensors: List[Tensor], optional: List[Optional[Tensor]]
) -> QuantizedConvolution:
    if (
        version != "2"
        or len(tensors) != 2
        or len(optional) != 1
        or tensors[0].dim() != 1
        or tensors[0].numel() > 15
    ):
        raise RuntimeError("it needs version 2, its settings, a weight and a bias")
    return convolution_from([int(number) for number in tensors[0].unbind()], tensors[1], optional[0])


@internal
def restore_convolution(
    version: int, settings: List[int], tensors: List[Optional[Tensor]]
) -> QuantizedConvolution:
    if version != 3 or len(tensors) != 3:
        raise RuntimeError("it needs version 3, its settings, a weight and a bias")
    return convolution_from(settings, tensors[1], tensors[2])


@quantized
def conv1d_prepack(
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
) -> QuantizedConvolution:
    return packed_as_row(weight, bias, stride, padding, dilation, groups)


@quantized
def conv2d_prepack(
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
) -> QuantizedConvolution:
    return packed_convolution(2, weight, bias, stride, padding, dilation, groups)


@quantized
def conv_prepack(
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
) -> QuantizedConvolution:
    return packed_convolution(2, weight, bias, stride, padding, dilation, groups)


@quantized
def conv3d_prepack(
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
) -> QuantizedConvolution:
    return packed_convolution(3, weight, bias, stride, padding, dilation, groups)


@quantized
def conv_transpose1d_prepack(
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    output_padding: List[int],
    dilation: List[int],
    groups: int,
) -> QuantizedConvolution:
    return packed_as_row(weight, bias, stride, padding, dilation, groups, output_padding)


@quantized
def conv_transpose2d_prepack(
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    output_padding: List[int],
    dilation: List[int],
    groups: int,
) -> QuantizedConvolution:
    return packed_convolution(2, weight, bias, stride, padding, dilation, groups, output_padding)


@quantized
def conv_transpose3d_prepack(
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    output_padding: List[int],
    dilation: List[int],
    groups: int,
) -> QuantizedConvolution:
    return packed_convolution(3, weight, bias, stride, padding, dilation, groups, output_padding)


@internal
def unpacked_convolution(packed: QuantizedConvolution, count: int) -> Tuple[Tensor, Optional[Tensor]]:
    elements, scales, zero_points, sums, bias = packed.weights
    if count == 1:
        elements = elements.squeeze(2)
        zero_points = zero_points.squeeze(2) if zero_points.dim() > 0 else zero_points
    return unpacked_weights(
        QuantizedWeights(elements, scales, zero_points, sums, bias), int(packed.geometry.transposed)
    )


@quantized
def conv1d_unpack(packed_weights: QuantizedConvolution) -> Tuple[Tensor, Optional[Tensor]]:
    return unpacked_convolution(packed_weights, 1)


@quantized
def conv2d_unpack(packed_weights: QuantizedConvolution) -> Tuple[Tensor, Optional[Tensor]]:
    return unpacked_convolution(packed_weights, 2)


@quantized
def conv_unpack(packed_weights: QuantizedConvolution) -> Tuple[Tensor, Optional[Tensor]]:
    return unpacked_convolution(packed_weights, 2)


@quantized
def conv3d_unpack(packed_weights: QuantizedConvolution) -> Tuple[Tensor, Optional[Tensor]]:
    return unpacked_convolution(packed_weights, 3)


@quantized
def conv_transpose1d_unpack(packed_weights: QuantizedConvolution) -> Tuple[Tensor, Optional[Tensor]]:
    return unpacked_convolution(packed_weights, 1)


@quantized
def conv_transpose2d_unpack(packed_weights: QuantizedConvolution) -> Tuple[Tensor, Optional[Tensor]]:
    return unpacked_convolution(packed_weights, 2)


@quantized
def conv_transpose3d_unpack(packed_weights: QuantizedConvolution) -> Tuple[Tensor, Optional[Tensor]]:
    return unpacked_convolution(packed_weights, 3)


# The method `unpack` of libtorch's classes.
@internal
def unpack_native(packed: QuantizedConvolution) -> Tuple[Tensor, Optional[Tensor]]:
    return unpacked_convolution(packed, packed.weights.elements.dim() - 2)
