# The operators that PyTorch's own backward graphs use for the derivatives of activations and losses. A graph that
# make_fx has traced holds them too.


def threshold_backward(grad_output: Tensor, self: Tensor, threshold: Scalar) -> Tensor:
    return tied_to(unless(self <= threshold, grad_output), self)


def hardtanh_backward(grad_output: Tensor, self: Tensor, min_val: Scalar, max_val: Scalar) -> Tensor:
    return tied_to(unless((self <= min_val) | (self >= max_val), grad_output), self)


def sigmoid_backward(grad_output: Tensor, output: Tensor) -> Tensor:
    return grad_output * (1 - output) * output


def tanh_backward(grad_output: Tensor, output: Tensor) -> Tensor:
    return grad_output * (1 - output * output)


def silu_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    return grad_output * silu_slope(self)


def gelu_backward(grad_output: Tensor, self: Tensor, *, approximate: str = "none") -> Tensor:
    return grad_output * (gelu_tanh_slope(self) if approximate == "tanh" else gelu_slope(self))


def mish_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    return grad_output * mish_slope(self)


def elu_backward(
    grad_output: Tensor,
    alpha: Scalar,
    scale: Scalar,
    input_scale: Scalar,
    is_result: bool,
    self_or_result: Tensor,
) -> Tensor:
    depth = float(alpha) * float(scale)
    is_low = self_or_result <= 0
    curve = (
        self_or_result + depth
        if is_result
        else exp(only(self_or_result < 0, self_or_result) * input_scale) * depth
    )
    return where(is_low, grad_output * input_scale * curve, grad_output * scale)


def leaky_relu_backward(
    grad_output: Tensor, self: Tensor, negative_slope: Scalar, self_is_result: bool
) -> Tensor:
    return tied_to(where(self > 0, grad_output, grad_output * negative_slope), self)


def _prelu_kernel(self: Tensor, weight: Tensor) -> Tensor:
    return leaky(self, weight)


def _prelu_kernel_backward(grad_output: Tensor, self: Tensor, weight: Tensor) -> Tuple[Tensor, Tensor]:
    return where(self > 0, grad_output, grad_output * weight), unless(self > 0, grad_output * self)


def softplus_backward(grad_output: Tensor, self: Tensor, beta: Scalar, threshold: Scalar) -> Tensor:
    return where(self * beta > threshold, grad_output, grad_output * sigmoid(self * beta))


def hardsigmoid_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    return only((self > -3) & (self < 3), grad_output * 0.1666666716337204)


def hardswish_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    return unless(self <= -3, where(self < 3, grad_output * (self / 3 + 0.5), grad_output))


def hardshrink_backward(grad_out: Tensor, self: Tensor, lambd: Scalar) -> Tensor:
    return tied_to(unless(self.abs() <= lambd, grad_out), self)


def softshrink_backward(grad_output: Tensor, self: Tensor, lambd: Scalar) -> Tensor:
    return hardshrink_backward(grad_output, self, lambd)


# The second result is scratch memory for PyTorch's own gradient.
def log_sigmoid_forward(self: Tensor) -> Tuple[Tensor, Tensor]:
    return log_sigmoid(self), exp(-self.detach().abs())


def log_sigmoid_backward(grad_output: Tensor, self: Tensor, buffer: Tensor) -> Tensor:
    return grad_output * sigmoid(-self)


def logit_backward(grad_output: Tensor, self: Tensor, eps: Optional[float] = None) -> Tensor:
    return logit_gradient(grad_output, self, eps)


def glu_backward(grad_output: Tensor, self: Tensor, dim: int) -> Tensor:
    values, gates = self.chunk(2, dim)
    shares = sigmoid(gates)
    return cat([grad_output * shares, grad_output * values * shares * (1 - shares)], dim)


# The gradient of each element's loss.
@internal
def unreduced(grad: Tensor, losses: Tensor, reduction: int) -> Tensor:
    return grad / losses.numel() if reduction == 1 else grad


def mse_loss_backward(grad_output: Tensor, self: Tensor, target: Tensor, reduction: int) -> Tensor:
    return unreduced(grad_output, self, reduction) * 2 * (self - target)


def smooth_l1_loss_backward(
    grad_output: Tensor, self: Tensor, target: Tensor, reduction: int, beta: float
) -> Tensor:
    return unreduced(grad_output, self, reduction) * smooth_error_slope(self - target, beta)


def huber_loss_backward(
    grad_output: Tensor, self: Tensor, target: Tensor, reduction: int, delta: float
) -> Tensor:
    return unreduced(grad_output, self, reduction) * huber_slope(self - target, delta)


def binary_cross_entropy_backward(
    grad_output: Tensor, self: Tensor, target: Tensor, weight: Optional[Tensor] = None, reduction: int = 1
) -> Tensor:
    return weighted(chance_loss_gradient(unreduced(grad_output, self, reduction), self, target), weight)


def nll_loss_backward(
    grad_output: Tensor,
    self: Tensor,
    target: Tensor,
    weight: Optional[Tensor],
    reduction: int,
    ignore_index: int,
    total_weight: Tensor,
) -> Tensor:
    dim = min(self.dim() - 1, 1)
    labels = target.view([]) if self.dim() == 1 else target
    classes, shares = classes_and_shares(self, labels, weight, ignore_index)
    terms = unless(
        labels == ignore_index,
        -shares * (grad_output / total_weight.detach() if reduction == 1 else grad_output),
    )
    return tied_to(
        self.new_zeros(self.size()).scatter(dim, classes.unsqueeze(dim), terms.unsqueeze(dim)), self
    )


def nll_loss2d_backward(
    grad_output: Tensor,
    self: Tensor,
    target: Tensor,
    weight: Optional[Tensor],
    reduction: int,
    ignore_index: int,
    total_weight: Tensor,
) -> Tensor:
    return nll_loss_backward(grad_output, self, target, weight, reduction, ignore_index, total_weight)


def rrelu_with_noise_backward(
    grad_output: Tensor,
    self: Tensor,
    noise: Tensor,
    lower: Scalar,
    upper: Scalar,
    training: bool,
    self_is_result: bool,
) -> Tensor:
    if training:
        return grad_output * noise
    return torch.leaky_relu_backward(grad_output, self, (float(lower) + float(upper)) / 2, self_is_result)


def soft_margin_loss_backward(grad_output: Tensor, self: Tensor, target: Tensor, reduction: int) -> Tensor:
    return grad_output * -target * (-self * target).sigmoid() / (self.numel() if reduction == 1 else 1)


def multi_margin_loss_backward(
    grad_output: Tensor,
    self: Tensor,
    target: Tensor,
    p: Scalar,
    margin: Scalar,
    weight: Optional[Tensor] = None,
    reduction: int = 1,
) -> Tensor:
    scores = torch.atleast_2d(self)
    classes = target.reshape([scores.size(0), 1])
    is_target = iota(scores.size(1)) == classes
    hinges = margin - scores.gather(1, classes) + scores
    slopes = where((hinges > 0) & ~is_target, torch.ones_like(hinges) if p == 1 else 2 * hinges, 0)
    factors = grad_output.reshape([-1, 1]) / (scores.numel() if reduction == 1 else scores.size(1))
    if weight is not None:
        factors = factors * weight.take(classes)
    return (where(is_target, -slopes.sum([1], True), slopes) * factors).view(self.size())
