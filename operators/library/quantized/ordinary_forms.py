# What ordinary operators do with quantized tensors. A call of `torch.NAME` reaches `quantized_NAME` here; see
# frontend/script/emit_calls.cpp. Unless it says otherwise, a result keeps its operand's scale and zero point.


@internal
def level_of(value: Scalar, self: Tensor) -> Tensor:
    return integers_of(requantized(scalar_tensor(value, torch.float32), self))


@internal
def overwritten(self: Tensor, result: Tensor) -> Tensor:
    integers_of(self).copy_(integers_of(result))
    return self


@internal
def quantized_relu(self: Tensor) -> Tensor:
    return rectified(self)


@internal
def quantized_relu_(self: Tensor) -> Tensor:
    return overwritten(self, rectified(self))


@internal
def quantized_clamp(self: Tensor, min: Optional[Scalar] = None, max: Optional[Scalar] = None) -> Tensor:
    least = None if min is None else level_of(min, self)
    most = None if max is None else level_of(max, self)
    return quantized_like(torch.clamp(integers_of(self), least, most), self)


@internal
def quantized_hardtanh(self: Tensor, min_val: Scalar = -1, max_val: Scalar = 1) -> Tensor:
    return quantized_clamp(self, min_val, max_val)


@internal
def quantized_hardtanh_(self: Tensor, min_val: Scalar = -1, max_val: Scalar = 1) -> Tensor:
    return overwritten(self, quantized_clamp(self, min_val, max_val))


@internal
def quantized_relu6(self: Tensor) -> Tensor:
    return quantized_clamp(self, 0, 6)


@internal
def quantized_relu6_(self: Tensor) -> Tensor:
    return quantized_hardtanh_(self, 0, 6)


@internal
def quantized_threshold(self: Tensor, threshold: Scalar, value: Scalar) -> Tensor:
    return requantized(torch.threshold(self.dequantize(), threshold, value), self)


@internal
def quantized_leaky_relu(self: Tensor, negative_slope: Scalar = 0.01) -> Tensor:
    return requantized(torch.leaky_relu(self.dequantize(), negative_slope), self)


@internal
def quantized_leaky_relu_(self: Tensor, negative_slope: Scalar = 0.01) -> Tensor:
    return overwritten(self, quantized_leaky_relu(self, negative_slope))


@internal
def quantized_gelu(self: Tensor, *, approximate: str = "none") -> Tensor:
    return requantized(torch.gelu(self.dequantize(), approximate=approximate), self)


@internal
def quantized_gelu_(self: Tensor, *, approximate: str = "none") -> Tensor:
    return overwritten(self, quantized_gelu(self, approximate=approximate))


@internal
def quantized_eq(self: Tensor, other: Tensor) -> Tensor:
    return torch.eq(self.dequantize(), other.dequantize())


@internal
def quantized_eq(self: Tensor, other: Scalar) -> Tensor:
    return torch.eq(self.dequantize(), other)


@internal
def quantized_ne(self: Tensor, other: Tensor) -> Tensor:
    return torch.ne(self.dequantize(), other.dequantize())


@internal
def quantized_ne(self: Tensor, other: Scalar) -> Tensor:
    return torch.ne(self.dequantize(), other)


@internal
def quantized_lt(self: Tensor, other: Tensor) -> Tensor:
    return torch.lt(self.dequantize(), other.dequantize())


@internal
def quantized_lt(self: Tensor, other: Scalar) -> Tensor:
    return torch.lt(self.dequantize(), other)


@internal
def quantized_le(self: Tensor, other: Tensor) -> Tensor:
    return torch.le(self.dequantize(), other.dequantize())


@internal
def quantized_le(self: Tensor, other: Scalar) -> Tensor:
    return torch.le(self.dequantize(), other)


@internal
def quantized_gt(self: Tensor, other: Tensor) -> Tensor:
    return torch.gt(self.dequantize(), other.dequantize())


@internal
def quantized_gt(self: Tensor, other: Scalar) -> Tensor:
    return torch.gt(self.dequantize(), other)


@internal
def quantized_ge(self: Tensor, other: Tensor) -> Tensor:
    return torch.ge(self.dequantize(), other.dequantize())


@internal
def quantized_ge(self: Tensor, other: Scalar) -> Tensor:
    return torch.ge(self.dequantize(), other)


@internal
def quantized_fill_(self: Tensor, value: Scalar) -> Tensor:
    integers_of(self).copy_(level_of(value, self))
    return self


@internal
def quantized_masked_fill(self: Tensor, mask: Tensor, value: Scalar) -> Tensor:
    return quantized_like(integers_of(self).masked_fill(mask, level_of(value, self)), self)


@internal
def quantized_masked_fill_(self: Tensor, mask: Tensor, value: Scalar) -> Tensor:
    return overwritten(self, quantized_masked_fill(self, mask, value))


@internal
def quantized_index_put_(
    self: Tensor, indices: List[Optional[Tensor]], values: Tensor, accumulate: bool = False
) -> Tensor:
    if accumulate or values.is_quantized:
        raise RuntimeError("a quantized tensor can only be overwritten here, and only with floats")
    integers_of(self).index_put_(indices, integers_of(requantized(values, self)))
    return self


@internal
def quantized_copy_(self: Tensor, src: Tensor, non_blocking: bool = False) -> Tensor:
    if not src.is_quantized:
        return overwritten(self, requantized(src, self))
    if (
        self.q_scale() != src.q_scale()
        or self.q_zero_point() != src.q_zero_point()
        or self.dtype != src.dtype
    ):
        raise NotImplementedError("copying between quantized tensors needs one dtype, scale and zero point")
    return overwritten(self, src)


# For a function whose values lie from `low` to 1, and take all the levels.
@internal
def over_all_levels(values: Tensor, operand: Tensor, low: int) -> Tensor:
    least, most = integer_range(integers_of(operand).dtype)
    count = most - least + 1
    return requantized(values, operand, (1 - low) / count, least - low * count // 2)


@internal
def quantized_sigmoid(self: Tensor) -> Tensor:
    return over_all_levels(self.dequantize().sigmoid(), self, 0)


@internal
def quantized_hardsigmoid(self: Tensor) -> Tensor:
    return over_all_levels(torch.hardsigmoid(self.dequantize()), self, 0)


@internal
def quantized_tanh(self: Tensor) -> Tensor:
    return over_all_levels(self.dequantize().tanh(), self, -1)


@internal
def quantized_cat(tensors: List[Tensor], dim: int = 0) -> Tensor:
    return ops.quantized.cat(tensors, dim, None, None)


@internal
def quantized_hstack(tensors: List[Tensor]) -> Tensor:
    return quantized_cat(tensors, 0 if tensors[0].dim() == 1 else 1)


@internal
def quantized_stack(tensors: List[Tensor], dim: int = 0) -> Tensor:
    return ops.quantized.cat([tensor.unsqueeze(dim) for tensor in tensors], dim, None, None)


@internal
def quantized_constant_pad_nd(self: Tensor, pad: List[int], value: Scalar = 0) -> Tensor:
    return requantized(torch.constant_pad_nd(self.dequantize(), pad, value), self)


@internal
def quantized_pad(
    self: Tensor, pad: List[int], mode: str = "constant", value: Optional[float] = None
) -> Tensor:
    return requantized(torch.pad(self.dequantize(), pad, mode, value), self)


@internal
def quantized_mean(self: Tensor, *, dtype: None = None) -> Tensor:
    return from_steps_like(steps_of(self).mean(), self)


@internal
def quantized_mean(
    self: Tensor, dim: Optional[BroadcastingList1[int]], keepdim: bool = False, *, dtype: None = None
) -> Tensor:
    return from_steps_like(steps_of(self).mean(dim, keepdim), self)


# Quantizes means of the operand's steps. As in PyTorch, ties go to an even step if the channels are last, and
# otherwise to an even level.
@internal
def from_pooled_steps(means: Tensor, self: Tensor) -> Tensor:
    if suggested_format(self) != torch.contiguous_format:
        return from_steps_like(means, self)
    return quantized_like(saturated((means + self.q_zero_point()).round(), integers_of(self).dtype), self)


@internal
def adaptive_level(self: Tensor, count: int, output_size: List[int]) -> Tensor:
    return from_pooled_steps(adaptive_average(steps_of(self), count, output_size), self)


@internal
def quantized_adaptive_avg_pool1d(self: Tensor, output_size: BroadcastingList1[int]) -> Tensor:
    return adaptive_level(self, 1, output_size)


@internal
def quantized_avg_pool1d(
    self: Tensor,
    kernel_size: BroadcastingList1[int],
    stride: BroadcastingList1[int] = [],
    padding: BroadcastingList1[int] = [0],
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    means = average_pooled(
        steps_of(self), 1, kernel_size, stride, padding, ceil_mode, count_include_pad, None
    )
    return from_pooled_steps(means, self)


@internal
def quantized_adaptive_avg_pool2d(self: Tensor, output_size: BroadcastingList2[int]) -> Tensor:
    return adaptive_level(self, 2, output_size)


@internal
def quantized_avg_pool2d(
    self: Tensor,
    kernel_size: BroadcastingList2[int],
    stride: BroadcastingList2[int] = [],
    padding: BroadcastingList2[int] = [0, 0],
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: Optional[int] = None,
) -> Tensor:
    means = average_pooled(
        steps_of(self), 2, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )
    return from_pooled_steps(means, self)


@internal
def quantized_adaptive_avg_pool3d(self: Tensor, output_size: BroadcastingList3[int]) -> Tensor:
    return adaptive_level(self, 3, output_size)


@internal
def quantized_avg_pool3d(
    self: Tensor,
    kernel_size: BroadcastingList3[int],
    stride: BroadcastingList3[int] = [],
    padding: BroadcastingList3[int] = [0, 0, 0],
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: Optional[int] = None,
) -> Tensor:
    means = average_pooled(
        steps_of(self), 3, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )
    return from_pooled_steps(means, self)


@internal
def quantized_upsample_bilinear2d(
    input: Tensor, output_size: Optional[List[int]], align_corners: bool, scale_factors: Optional[List[float]]
) -> Tensor:
    return from_steps_like(
        torch.upsample_bilinear2d(steps_of(input), output_size, align_corners, scale_factors), input
    )


@internal
def quantized_upsample_bilinear2d(
    self: Tensor,
    output_size: BroadcastingList2[int],
    align_corners: bool,
    scales_h: Optional[float] = None,
    scales_w: Optional[float] = None,
) -> Tensor:
    return from_steps_like(
        torch.upsample_bilinear2d(steps_of(self), output_size, align_corners, scales_h, scales_w), self
    )


@internal
def quantized___interpolate(
    input: Tensor,
    size: Optional[BroadcastingList1[int]] = None,
    scale_factor: Optional[BroadcastingList1[float]] = None,
    mode: str = "nearest",
    align_corners: Optional[bool] = None,
    recompute_scale_factor: Optional[bool] = None,
    antialias: bool = False,
) -> Tensor:
    steps = torch.__interpolate(
        steps_of(input), size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
    )
    return from_steps_like(steps, input)
