# Gradients at bounds, ties and singular points, where the one that a script would inherit is not PyTorch's.


# A bound that is a tensor takes half of the gradient at a tie. One that is a number stops it.
@internal
def gradient_above(grad: Tensor, self: Tensor, bound: Tensor) -> Tensor:
    return unless(self < bound, halved_where(self == bound, grad))


@internal
def gradient_above(grad: Tensor, self: Tensor, bound: Scalar) -> Tensor:
    return only(self > bound, grad)


@internal
def gradient_below(grad: Tensor, self: Tensor, bound: Tensor) -> Tensor:
    return unless(self > bound, halved_where(self == bound, grad))


@internal
def gradient_below(grad: Tensor, self: Tensor, bound: Scalar) -> Tensor:
    return only(self < bound, grad)


@internal
def gradient_between(grad: Tensor, self: Tensor, low: Tensor, high: Tensor) -> Tensor:
    is_shared = ((self == low) | (self == high)) & (low < high)
    return unless((self < low) | (self > high), halved_where(is_shared, grad))


@internal
def gradient_between(grad: Tensor, self: Tensor, low: Scalar, high: Scalar) -> Tensor:
    return only((self > low) & (self < high), grad)


@internal
def logit_gradient(grad: Tensor, self: Tensor, eps: Optional[float]) -> Tensor:
    chance = widened(self)
    gradient = (grad / (chance * (1 - chance)).abs()).to(grad.dtype)
    if eps is not None and eps >= 0:
        return unless((chance < eps) | (chance > 1 - eps), gradient)
    return where((chance < 0) | (chance > 1), math.nan, gradient)


# Near zero the closed form cancels, so Taylor's series takes over.
@internal
def sinc_slope(x: Tensor) -> Tensor:
    angle = widened(x) * math.pi
    is_small = angle.abs() < 0.25
    near = only(is_small, angle)
    far = where(is_small, 1, angle)
    square = near * near
    series = near * (
        ((((square / -3991680) + 1 / 45360) * square - 1 / 840) * square + 1 / 30) * square - 1 / 3
    )
    return (where(is_small, series, (far.cos() - far.sin() / far) / far) * math.pi).to(x.dtype)


@internal
def logit_loss_slope(self: Tensor, target: Tensor, pos_weight: Optional[Tensor]) -> Tensor:
    if pos_weight is None:
        return sigmoid(self) - target
    positive = pos_weight * target
    return (positive + 1 - target) * sigmoid(self) - positive


@internal
def logit_loss_target_slope(self: Tensor, pos_weight: Optional[Tensor]) -> Tensor:
    return -self if pos_weight is None else log_sigmoid(-self) - pos_weight * log_sigmoid(self)


# The floor keeps it finite at chances of 0 and 1. PyTorch's is 1e-12 rounded to float32.
@internal
def chance_loss_gradient(grad: Tensor, self: Tensor, target: Tensor) -> Tensor:
    chance = widened(self)
    return (grad * (chance - target) / ((1 - chance) * chance).clamp_min(9.999999960041972e-13)).to(
        grad.dtype
    )


@internal
def smooth_error_slope(error: Tensor, beta: float) -> Tensor:
    return where(error <= -beta, -1, where(error >= beta, 1, error / (beta if beta > 0 else 1.0)))


@internal
def huber_slope(error: Tensor, delta: float) -> Tensor:
    return where(error <= -delta, -delta, where(error >= delta, delta, error))


# Zeros get no gradient. The norm comes with `dims` kept.
@internal
def norm_gradient(grad: Tensor, terms: Tensor, order: float, dims: List[int], norm: Tensor) -> Tensor:
    if order == 1.0:
        return grad * terms.sgn()
    if torch.isinf(order):
        is_extreme = terms.abs() == norm
        return terms.sgn() * (
            grad / sum_over(is_extreme.to(grad.dtype), dims, True).clamp_min(1) * is_extreme
        )
    divisor = where(norm == 0, 1, norm)
    if order == 2.0:
        return grad * unless(norm == 0, terms / divisor)
    # A zero counts as 1, so that its power is finite unless the norm spoils it.
    powers = (where(terms == 0, 1, terms.abs()) / divisor).pow(order - 1)
    slopes = unless(norm == 0, terms.sgn() * powers)
    return (unless(norm == 0, grad) if order > 1 else grad) * slopes


@internal
def logsumexp_gradient(grad: Tensor, self: Tensor, dims: List[int], keepdim: bool, result: Tensor) -> Tensor:
    shares = exp(widened(self) - with_dims(result, dims, not keepdim))
    return (with_dims(grad, dims, not keepdim) * shares).to(grad.dtype)


# Unless a factor is zero, PyTorch divides the product by each one, which gives NaN for those that are not finite.
@internal
def as_if_divided_by(factors: Tensor, gradient: Tensor) -> Tensor:
    if factors.dim() == 0:
        return gradient
    return where(factors.isfinite() | (factors == 0).any(), gradient, math.nan)
