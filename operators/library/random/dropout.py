# The layers that are random in training. A probability of 0 or 1 leaves nothing to chance, and draws
# nothing.


@internal
def drops_any(input: Tensor, p: float, train: bool) -> bool:
    check_probability(p, "the dropout probability")
    return train and p > 0.0 and input.numel() > 0


@internal
def keep_mask(input: Tensor, size: List[int], p: float) -> Tensor:
    check_floating(input, "dropout")
    return full([], False) if p == 1.0 else next_unit(size, torch.float32) > p


@internal
def feature_size(input: Tensor) -> List[int]:
    if input.dim() < 2:
        raise RuntimeError("feature dropout needs an input with at least 2 dimensions")
    return [input.size(dim) if dim < 2 else 1 for dim in range(input.dim())]


@internal
def apply_dropout(input: Tensor, mask: Tensor, p: float) -> Tensor:
    return input * mask * (0.0 if p == 1.0 else 1.0 / (1.0 - p))


# The mask comes from a known place in the stream, so the backward pass can draw it again.
@internal
def dropped(input: Tensor, size: List[int], p: float, seed: int, offset: int) -> Tensor:
    return apply_dropout(input, unit_of(draw(size, torch.int32, seed, 0, offset), torch.float32) > p, p)


@internal
def dropout_over(input: Tensor, size: List[int], p: float) -> Tensor:
    if p == 1.0 or not redraws_masks() or not input.is_floating_point():
        return apply_dropout(input, keep_mask(input, size, p), p)
    seed, offset = generator_state()
    result = dropped(input, size, p, seed, offset)
    reserve_words(words_for(size, torch.int32))
    return result


# A dropped element takes SELU's lowest value, and the mean and variance are then restored.
@internal
def alpha_dropout_over(input: Tensor, size: List[int], p: float) -> Tensor:
    mask = keep_mask(input, size, p)
    if p == 1.0:
        return input * 0.0
    depth = 1.7580993408473766
    scale = 1.0 / torch.sqrt((depth * depth * p + 1.0) * (1.0 - p))
    return input * mask * scale + where(
        mask, scalar_tensor(depth * scale * p, input.dtype), depth * scale * (p - 1.0)
    )


def native_dropout(input: Tensor, p: float, train: Optional[bool]) -> Tuple[Tensor, Tensor]:
    mask = empty_like(input, dtype=torch.bool)
    if not drops_any(input, p, True if train is None else train):
        return input.clone(), mask.fill_(True)
    mask.copy_(keep_mask(input, input.size(), p))
    return apply_dropout(input, mask, p), mask


def native_dropout_backward(grad_output: Tensor, mask: Tensor, scale: float) -> Tensor:
    return grad_output * mask * scale


def rrelu_with_noise(
    self: Tensor,
    noise: Tensor,
    lower: Scalar = 0.125,
    upper: Scalar = 0.3333333333333333,
    training: bool = False,
    generator: None = None,
) -> Tensor:
    if not float(lower) <= float(upper):
        raise RuntimeError("lower must not exceed upper, but they are {} and {}".format(lower, upper))
    if not training:
        return leaky_relu(self, (float(lower) + float(upper)) / 2)
    if noise.size() != self.size():
        raise RuntimeError("the noise {} must have the input's shape".format(describe(noise)))
    slopes = where(self <= 0, uniform(self, float(lower), float(upper)), 1.0)
    noise.copy_(slopes)
    return self * slopes


def rrelu(
    self: Tensor,
    lower: Scalar = 0.125,
    upper: Scalar = 0.3333333333333333,
    training: bool = False,
    generator: None = None,
) -> Tensor:
    return rrelu_with_noise(self, empty_like(self), lower, upper, training)


# The in-place forms are spelled out because they must write nothing when they drop nothing.
def dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return dropout_over(input, input.size(), p) if drops_any(input, p, train) else input


def dropout_(self: Tensor, p: float, train: bool) -> Tensor:
    return self.copy_(dropout(self, p, train)) if drops_any(self, p, train) else self


def feature_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return dropout_over(input, feature_size(input), p) if drops_any(input, p, train) else input


def feature_dropout_(self: Tensor, p: float, train: bool) -> Tensor:
    return self.copy_(feature_dropout(self, p, train)) if drops_any(self, p, train) else self


def alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return alpha_dropout_over(input, input.size(), p) if drops_any(input, p, train) else input


def alpha_dropout_(self: Tensor, p: float, train: bool) -> Tensor:
    return self.copy_(alpha_dropout(self, p, train)) if drops_any(self, p, train) else self


def feature_alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return alpha_dropout_over(input, feature_size(input), p) if drops_any(input, p, train) else input


def feature_alpha_dropout_(self: Tensor, p: float, train: bool) -> Tensor:
    return self.copy_(feature_alpha_dropout(self, p, train)) if drops_any(self, p, train) else self
