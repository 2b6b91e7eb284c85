# Rounding floats to the values that a quantized tensor could hold, as quantization-aware training does.


def fake_quantize_per_tensor_affine(
    self: Tensor, scale: Tensor, zero_point: Tensor, quant_min: int, quant_max: int
) -> Tensor:
    check_floating(self, "fake quantization")
    assert quant_min <= quant_max, "quant_min {} exceeds quant_max {}".format(quant_min, quant_max)
    step = (scale.view([]) if scale.numel() == 1 else scale).detach()
    zero = zero_point.view(step.size()).detach()
    levels = (widened(self.detach()) * step.reciprocal()).round() + zero
    # Unlike clamp, this gives NaN the first level.
    kept = where(levels >= quant_min, where(levels <= quant_max, levels, quant_max), quant_min)
    return straight_through_where(kept == levels, ((kept - zero) * step).to(self.dtype), self)


def fake_quantize_per_tensor_affine(
    self: Tensor, scale: float, zero_point: int, quant_min: int, quant_max: int
) -> Tensor:
    return torch.fake_quantize_per_tensor_affine(
        self, torch.tensor(scale), torch.tensor(zero_point), quant_min, quant_max
    )


def fake_quantize_per_channel_affine(
    self: Tensor, scale: Tensor, zero_point: Tensor, axis: int, quant_min: int, quant_max: int
) -> Tensor:
    if scale.size() != [self.size(axis)] or zero_point.size() != scale.size():
        raise RuntimeError(
            "dimension {} of {} needs a scale and a zero point for each channel".format(axis, describe(self))
        )
    if zero_point.is_floating_point():
        raise NotImplementedError("fake quantization with floating zero points is not supported")
    return torch.fake_quantize_per_tensor_affine(
        self, along(scale, wrap_dim(self, axis), self.dim()), zero_point, quant_min, quant_max
    )
