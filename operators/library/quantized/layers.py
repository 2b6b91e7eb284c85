# The `quantized` operators without weights to multiply. Most compute in float32, and quantize the result.


@internal
def rectified(self: Tensor) -> Tensor:
    return quantized_like(integers_of(self).clamp_min(self.q_zero_point()), self)


# The integers stay as they are, unless the zero point would leave their range.
@internal
def shifted(self: Tensor, amount: float) -> Tensor:
    integers = integers_of(self)
    least, most = integer_range(integers.dtype)
    zero_point = self.q_zero_point() - int(round(amount / self.q_scale()))
    if least <= zero_point and zero_point <= most:
        return as_quantized(integers.clone(), self.q_scale(), zero_point)
    growth = (max(most, zero_point) - min(least, zero_point)) / (most - least)
    steps = (integers.float() - zero_point) * (1 / growth)
    return from_steps(steps, self.q_scale() * growth, least if zero_point < least else most, integers.dtype)


@internal
def multiplied(a: Tensor, b: Tensor, scale: float, zero_point: int) -> Tensor:
    factor = single(a.q_scale()) * b.q_scale() * single(scale).reciprocal()
    return from_steps(steps_of(a) * steps_of(b) * factor, scale, zero_point, integers_of(a).dtype)


@internal
def rescaled(self: Tensor, factor: float) -> Tensor:
    integers = integers_of(self)
    if factor > 0:
        return as_quantized(integers.clone(), self.q_scale() * factor, self.q_zero_point())
    if factor == 0:
        return as_quantized(torch.zeros_like(integers), 1.0, 0)
    least, most = integer_range(integers.dtype)
    return as_quantized(least + most - integers, self.q_scale() * -factor, least + most - self.q_zero_point())


@quantized
def add(qa: Tensor, qb: Tensor, scale: float, zero_point: int) -> Tensor:
    return requantized(qa.dequantize() + qb.dequantize(), qa, scale, zero_point)


@quantized
def add(qa: Tensor, b: Scalar) -> Tensor:
    return shifted(qa, float(b))


@quantized
def add(b: Scalar, qa: Tensor) -> Tensor:
    return shifted(qa, float(b))


@quantized
def add_scalar(qa: Tensor, b: Scalar) -> Tensor:
    return shifted(qa, float(b))


@quantized
def add_relu(qa: Tensor, qb: Tensor, scale: float, zero_point: int) -> Tensor:
    return rectified(requantized(qa.dequantize() + qb.dequantize(), qa, scale, zero_point))


@quantized
def add_relu(qa: Tensor, b: Scalar) -> Tensor:
    return rectified(shifted(qa, float(b)))


@quantized
def add_relu(b: Scalar, qa: Tensor) -> Tensor:
    return rectified(shifted(qa, float(b)))


@quantized
def add_scalar_relu(qa: Tensor, b: Scalar) -> Tensor:
    return rectified(shifted(qa, float(b)))


@quantized
def mul(qa: Tensor, qb: Tensor, scale: float, zero_point: int) -> Tensor:
    return multiplied(qa, qb, scale, zero_point)


@quantized
def mul(qa: Tensor, b: Scalar) -> Tensor:
    return rescaled(qa, float(b))


@quantized
def mul(b: Scalar, qa: Tensor) -> Tensor:
    return rescaled(qa, float(b))


@quantized
def mul_scalar(qa: Tensor, b: Scalar) -> Tensor:
    return rescaled(qa, float(b))


@quantized
def mul_relu(qa: Tensor, qb: Tensor, scale: float, zero_point: int) -> Tensor:
    return rectified(multiplied(qa, qb, scale, zero_point))


@quantized
def mul_relu(qa: Tensor, b: Scalar) -> Tensor:
    return rectified(rescaled(qa, float(b)))


@quantized
def mul_relu(b: Scalar, qa: Tensor) -> Tensor:
    return rectified(rescaled(qa, float(b)))


@quantized
def mul_scalar_relu(qa: Tensor, b: Scalar) -> Tensor:
    return rectified(rescaled(qa, float(b)))


@quantized
def matmul(qa: Tensor, qb: Tensor, scale: float, zero_point: int) -> Tensor:
    return requantized(torch.matmul(qa.dequantize(), qb.dequantize()), qa, scale, zero_point)


@quantized
def cat(qx: List[Tensor], dim: int, scale: Optional[float], zero_point: Optional[int]) -> Tensor:
    step = qx[0].q_scale() if scale is None else scale
    zero = qx[0].q_zero_point() if zero_point is None else zero_point
    parts = [integers_of(requantized(part.dequantize(), qx[0], step, zero)) for part in qx]
    return as_quantized(torch.cat(parts, dim), step, zero)


@quantized
def cat_relu(qx: List[Tensor], dim: int, scale: Optional[float], zero_point: Optional[int]) -> Tensor:
    return rectified(ops.quantized.cat(qx, dim, scale, zero_point))


@quantized
def relu6(qx: Tensor, inplace: bool = False) -> Tensor:
    return quantized_hardtanh_(qx, 0, 6) if inplace else quantized_clamp(qx, 0, 6)


@quantized
def clamp(qx: Tensor, min: Optional[Scalar] = None, max: Optional[Scalar] = None) -> Tensor:
    return quantized_clamp(qx, min, max)


@quantized
def threshold(qx: Tensor, threshold: Scalar, value: Scalar) -> Tensor:
    return quantized_threshold(qx, threshold, value)


# PyTorch too ignores `inplace`.
@quantized
def leaky_relu(
    qx: Tensor, negative_slope: Scalar, inplace: bool, output_scale: float, output_zero_point: int
) -> Tensor:
    return requantized(torch.leaky_relu(qx.dequantize(), negative_slope), qx, output_scale, output_zero_point)


# PyTorch multiplies positive numbers by 1 as the weight can hold it, which may be far from 1.
@quantized
def prelu(qx: Tensor, weight: Tensor, output_scale: float, output_zero_point: int) -> Tensor:
    values = qx.dequantize()
    one = requantized(single(1.0), weight).dequantize()
    result = where(values > 0, values * one, torch.prelu(values, weight.dequantize()))
    return requantized(result, qx, output_scale, output_zero_point)


@quantized
def elu(
    self: Tensor,
    output_scale: float,
    output_zero_point: int,
    alpha: Scalar = 1,
    scale: Scalar = 1,
    input_scale: Scalar = 1,
) -> Tensor:
    return requantized(
        torch.elu(self.dequantize(), alpha, scale, input_scale), self, output_scale, output_zero_point
    )


@quantized
def celu(self: Tensor, output_scale: float, output_zero_point: int, alpha: Scalar = 1) -> Tensor:
    return requantized(torch.celu(self.dequantize(), alpha), self, output_scale, output_zero_point)


@quantized
def hardswish(input: Tensor, output_scale: float, output_zero_point: int) -> Tensor:
    return requantized(torch.hardswish(input.dequantize()), input, output_scale, output_zero_point)


@quantized
def sigmoid(qx: Tensor, output_scale: float, output_zero_point: int) -> Tensor:
    return requantized(qx.dequantize().sigmoid(), qx, output_scale, output_zero_point)


@quantized
def softmax(qx: Tensor, dim: int, output_scale: float, output_zero_point: int) -> Tensor:
    return requantized(qx.dequantize().softmax(dim), qx, output_scale, output_zero_point)


@quantized
def layer_norm(
    input: Tensor,
    normalized_shape: List[int],
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    eps: float,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    return requantized(
        torch.layer_norm(input.dequantize(), normalized_shape, weight, bias, eps),
        input,
        output_scale,
        output_zero_point,
    )


@quantized
def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    eps: float,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    return requantized(
        torch.group_norm(input.dequantize(), num_groups, weight, bias, eps),
        input,
        output_scale,
        output_zero_point,
    )


@quantized
def instance_norm(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    eps: float,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    return requantized(
        torch.group_norm(input.dequantize(), input.size(1), weight, bias, eps),
        input,
        output_scale,
        output_zero_point,
    )


def quantized_batch_norm(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    var: Tensor,
    eps: float,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    result = torch.batch_norm(input.dequantize(), weight, bias, mean, var, False, 0.0, eps, False)
    return requantized(result, input, output_scale, output_zero_point)


@quantized
def batch_norm(
    qx: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    var: Tensor,
    eps: float,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    return torch.quantized_batch_norm(qx, weight, bias, mean, var, eps, output_scale, output_zero_point)


@quantized
def batch_norm_relu(
    qx: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    var: Tensor,
    eps: float,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    return rectified(
        torch.quantized_batch_norm(qx, weight, bias, mean, var, eps, output_scale, output_zero_point)
    )


@quantized
def batch_norm1d(
    qx: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    var: Tensor,
    eps: float,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    return torch.quantized_batch_norm(qx, weight, bias, mean, var, eps, output_scale, output_zero_point)


@quantized
def batch_norm1d_relu(
    qx: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    var: Tensor,
    eps: float,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    return rectified(
        torch.quantized_batch_norm(qx, weight, bias, mean, var, eps, output_scale, output_zero_point)
    )


@quantized
def batch_norm2d(
    qx: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    var: Tensor,
    eps: float,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    return torch.quantized_batch_norm(qx, weight, bias, mean, var, eps, output_scale, output_zero_point)


@quantized
def batch_norm2d_relu(
    qx: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    var: Tensor,
    eps: float,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    return rectified(
        torch.quantized_batch_norm(qx, weight, bias, mean, var, eps, output_scale, output_zero_point)
    )


@quantized
def batch_norm3d(
    qx: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    var: Tensor,
    eps: float,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    return torch.quantized_batch_norm(qx, weight, bias, mean, var, eps, output_scale, output_zero_point)


@quantized
def batch_norm3d_relu(
    qx: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    var: Tensor,
    eps: float,
    output_scale: float,
    output_zero_point: int,
) -> Tensor:
    return rectified(
        torch.quantized_batch_norm(qx, weight, bias, mean, var, eps, output_scale, output_zero_point)
    )


@quantized
def max_pool1d(
    qx: Tensor,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> Tensor:
    return quantized_like(
        max_pooled(integers_of(qx), 1, kernel_size, stride, padding, dilation, ceil_mode), qx
    )


@quantized
def max_pool2d(
    qx: Tensor,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> Tensor:
    return quantized_like(
        max_pooled(integers_of(qx), 2, kernel_size, stride, padding, dilation, ceil_mode), qx
    )


def quantized_max_pool2d(
    self: Tensor,
    kernel_size: BroadcastingList2[int],
    stride: BroadcastingList2[int] = [],
    padding: BroadcastingList2[int] = [0, 0],
    dilation: BroadcastingList2[int] = [1, 1],
    ceil_mode: bool = False,
) -> Tensor:
    return ops.quantized.max_pool2d(self, kernel_size, stride, padding, dilation, ceil_mode)
