# Quantized tensors, which are integers with a scale and a zero point; see runtime/value/encodings.h. They round as
# in PyTorch's x86 engine, and have no gradients.


@internal
def integer_range(dtype: ScalarType) -> Tuple[int, int]:
    if dtype == torch.uint8:
        return 0, 255
    if dtype == torch.int8 or dtype == torch.int16 or dtype == torch.int32:
        end = 128 if dtype == torch.int8 else 32768 if dtype == torch.int16 else 2147483648
        return -end, end - 1
    raise NotImplementedError("quantizing to dtype number {} is not supported".format(dtype))


# Whole numbers in a float tensor, held to the range of an integer dtype.
@internal
def saturated(levels: Tensor, dtype: ScalarType) -> Tensor:
    least, most = integer_range(dtype)
    return (levels.double() if dtype == torch.int32 else levels).clamp(least, most).to(dtype)


@internal
def single(number: float) -> Tensor:
    return scalar_tensor(number, torch.float32)


@internal
def check_quantizable(self: Tensor) -> None:
    if self.dtype != torch.float32:
        raise RuntimeError("only float32 tensors can be quantized, not {}".format(describe(self)))


# `steps` counts in units of the scale.
@internal
def from_steps(steps: Tensor, scale: float, zero_point: int, dtype: ScalarType) -> Tensor:
    return as_quantized(saturated(steps.round() + zero_point, dtype), scale, zero_point)


@internal
def from_steps_like(steps: Tensor, other: Tensor) -> Tensor:
    return from_steps(steps, other.q_scale(), other.q_zero_point(), integers_of(other).dtype)


@internal
def steps_of(self: Tensor) -> Tensor:
    return integers_of(self).float() - self.q_zero_point()


# Quantizes the float result of an operator to the dtype of its operand.
@internal
def requantized(values: Tensor, operand: Tensor, scale: float, zero_point: int) -> Tensor:
    steps = values.detach() * single(scale).reciprocal()
    return from_steps(steps, scale, zero_point, integers_of(operand).dtype)


@internal
def requantized(values: Tensor, operand: Tensor) -> Tensor:
    return requantized(values, operand, operand.q_scale(), operand.q_zero_point())


# The float32 scale and the int32 zero point that spread these values and 0 over the levels from 0 to `top`.
@internal
def dynamic_parameters(self: Tensor, top: int) -> Tuple[Tensor, Tensor]:
    least, most = torch.aminmax(self if self.numel() > 0 else self.new_zeros([1]))
    below = -least.clamp_max(0).double()
    step = (most.clamp_min(0).double() + below) / top
    is_flat = step.float().reciprocal().isinf()
    zero_point = where(is_flat, 0, below / step).round().int()
    return where(is_flat, 0.1, step.clamp_min(6.1e-5)).float(), zero_point


def quantize_per_tensor(self: Tensor, scale: float, zero_point: int, dtype: ScalarType) -> Tensor:
    check_quantizable(self)
    return from_steps(self.detach() * single(scale).reciprocal(), scale, zero_point, integer_dtype(dtype))


def quantize_per_tensor(self: Tensor, scale: Tensor, zero_point: Tensor, dtype: ScalarType) -> Tensor:
    return torch.quantize_per_tensor(self, float(scale), int(zero_point), dtype)


def quantize_per_tensor_dynamic(self: Tensor, dtype: ScalarType, reduce_range: bool) -> Tensor:
    if dtype == torch.float16:
        return self.half()
    least, most = integer_range(integer_dtype(dtype))
    scale, zero_point = dynamic_parameters(self.detach(), (most - least) // (2 if reduce_range else 1))
    return torch.quantize_per_tensor(
        self, float(scale), int(zero_point) + least // (2 if reduce_range else 1), dtype
    )


def _choose_qparams_per_tensor(self: Tensor, reduce_range: bool = False) -> Tuple[float, int]:
    scale, zero_point = dynamic_parameters(self.detach(), 127 if reduce_range else 255)
    return float(scale), int(zero_point)


def quantize_per_channel(
    self: Tensor, scales: Tensor, zero_points: Tensor, axis: int, dtype: ScalarType
) -> Tensor:
    check_quantizable(self)
    steps = self.detach() * along(scales.detach().float().reciprocal(), axis, self.dim())
    zeros = along(zero_points.detach().float(), axis, self.dim())
    levels = (steps + zeros).round() if zero_points.is_floating_point() else steps.round() + zeros
    return as_quantized_per_channel(
        saturated(levels, integer_dtype(dtype)), scales.detach().clone(), zero_points.detach().clone(), axis
    )


def _make_per_tensor_quantized_tensor(self: Tensor, scale: float, zero_point: int) -> Tensor:
    return as_quantized(self.clone(), scale, zero_point)


def _make_per_channel_quantized_tensor(self: Tensor, scale: Tensor, zero_point: Tensor, axis: int) -> Tensor:
    return as_quantized_per_channel(self.clone(), scale.detach().clone(), zero_point.detach().clone(), axis)


def int_repr(self: Tensor) -> Tensor:
    return integers_of(self).clone()


def q_per_channel_scales(self: Tensor) -> Tensor:
    assert is_per_channel(self), "it needs a tensor that is quantized per channel"
    return part_of(self, 0).to(
        torch.float32 if part_of(self, 1).is_floating_point() else torch.float64, copy=True
    )


def q_per_channel_zero_points(self: Tensor) -> Tensor:
    assert is_per_channel(self), "it needs a tensor that is quantized per channel"
    zero_points = part_of(self, 1)
    return zero_points.to(torch.float32 if zero_points.is_floating_point() else torch.int64, copy=True)


def dequantize(self: Tensor) -> Tensor:
    if not self.is_quantized:
        return self.float()
    if not is_per_channel(self):
        return steps_of(self) * self.q_scale()
    axis = self.q_per_channel_axis()
    steps = integers_of(self).float() - along(part_of(self, 1).float(), axis, self.dim())
    return steps * along(part_of(self, 0).float(), axis, self.dim())


def dequantize(tensors: List[Tensor]) -> List[Tensor]:
    return [tensor.dequantize() for tensor in tensors]
