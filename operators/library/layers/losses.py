# Losses that compare element with element. A reduction of 0 means none, 1 the mean and 2 the sum.


@internal
def reduced_loss(losses: Tensor, reduction: int) -> Tensor:
    if reduction == 0:
        return losses
    return losses.mean() if reduction == 1 else losses.sum()


@internal
def weighted(losses: Tensor, weight: Optional[Tensor]) -> Tensor:
    return losses if weight is None else losses * weight


def mse_loss(self: Tensor, target: Tensor, reduction: int = 1) -> Tensor:
    check_real(self, "mse_loss")
    check_real(target, "mse_loss")
    error = self - target
    return reduced_loss(error * error, reduction)


def l1_loss(self: Tensor, target: Tensor, reduction: int = 1) -> Tensor:
    return reduced_loss((self - target).abs(), reduction)


@internal
def smooth_errors(self: Tensor, target: Tensor, beta: float) -> Tensor:
    error = (self - target).abs()
    return torch.where(error < beta, error * error * 0.5 / beta, error - 0.5 * beta)


def smooth_l1_loss(self: Tensor, target: Tensor, reduction: int = 1, beta: float = 1.0) -> Tensor:
    check_real(self, "smooth_l1_loss")
    check_real(target, "smooth_l1_loss")
    assert beta >= 0, "smooth_l1_loss: beta must not be negative, but is {}".format(beta)
    return reduced_loss(smooth_errors(self, target, beta), reduction)


@internal
def huber_errors(self: Tensor, target: Tensor, delta: float) -> Tensor:
    error = (self - target).abs()
    return torch.where(error < delta, error * error * 0.5, (error - 0.5 * delta) * delta)


def huber_loss(self: Tensor, target: Tensor, reduction: int = 1, delta: float = 1.0) -> Tensor:
    check_real(self, "huber_loss")
    check_real(target, "huber_loss")
    assert delta > 0, "huber_loss: delta must be positive, but is {}".format(delta)
    return reduced_loss(huber_errors(self, target, delta), reduction)


@internal
def logit_losses(self: Tensor, target: Tensor, pos_weight: Optional[Tensor]) -> Tensor:
    log_chance = torch.log_sigmoid(self)
    if pos_weight is not None:
        log_chance = log_chance * ((pos_weight - 1) * target + 1)
    return (1 - target) * self - log_chance


def binary_cross_entropy_with_logits(
    self: Tensor,
    target: Tensor,
    weight: Optional[Tensor] = None,
    pos_weight: Optional[Tensor] = None,
    reduction: int = 1,
) -> Tensor:
    return reduced_loss(weighted(logit_losses(self, target, pos_weight), weight), reduction)


@internal
def chance_losses(self: Tensor, target: Tensor) -> Tensor:
    return (target - 1) * (-self).log1p().clamp_min(-100) - target * self.log().clamp_min(-100)


def binary_cross_entropy(
    self: Tensor, target: Tensor, weight: Optional[Tensor] = None, reduction: int = 1
) -> Tensor:
    if self.numel() != target.numel() or self.dtype != target.dtype:
        raise RuntimeError("the target {} does not fit the input {}".format(describe(target), describe(self)))
    truth = target.reshape(self.size())
    check_all(
        (self >= 0) & (self <= 1) & (truth >= 0) & (truth <= 1),
        "the input and the target must lie between 0 and 1",
    )
    return reduced_loss(weighted(chance_losses(self, truth), weight), reduction)


def kl_div(self: Tensor, target: Tensor, reduction: int = 1, *, log_target: bool = False) -> Tensor:
    check_real(self, "kl_div")
    check_real(target, "kl_div")
    losses = target.exp() * (target - self) if log_target else torch.xlogy(target, target) - target * self
    return reduced_loss(losses, reduction)


def poisson_nll_loss(
    input: Tensor, target: Tensor, log_input: bool, full: bool, eps: float, reduction: int
) -> Tensor:
    losses = input.exp() - target * input if log_input else input - target * (input + eps).log()
    if full:
        stirling = target * target.log() - target + (target * (2 * math.pi)).log() * 0.5
        losses = losses + stirling.masked_fill(target <= 1, 0)
    return reduced_loss(losses, reduction)


def soft_margin_loss(self: Tensor, target: Tensor, reduction: int = 1) -> Tensor:
    return reduced_loss((-self * target).exp().log1p().to(self.dtype), reduction)


def hinge_embedding_loss(self: Tensor, target: Tensor, margin: float = 1.0, reduction: int = 1) -> Tensor:
    return reduced_loss(
        (margin - self).clamp_min(0).masked_fill(target == 1, 0) + self.masked_fill(target == -1, 0),
        reduction,
    )


def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: int = 1
) -> Tensor:
    return reduced_loss((-target * (input1 - input2) + margin).clamp_min(0), reduction)


def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: int = 1
) -> Tensor:
    if target.dim() > 1 or input1.dim() != target.dim() + 1 or input2.dim() != input1.dim():
        raise RuntimeError(
            "the inputs {} and {} need one dimension more than the target {}".format(
                describe(input1), describe(input2), describe(target)
            )
        )
    squares = [(input * input).sum([-1]) + 1e-12 for input in [input1, input2]]
    cosine = (input1 * input2).sum([-1]) / (squares[0] * squares[1]).sqrt()
    losses = torch.where(
        target == 1, 1 - cosine, torch.where(target == -1, (cosine - margin).clamp_min(0), 0)
    )
    return reduced_loss(losses, reduction)


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2.0,
    eps: float = 1e-06,
    swap: bool = False,
    reduction: int = 1,
) -> Tensor:
    far = torch.pairwise_distance(anchor, negative, p, eps)
    if swap:
        far = torch.minimum(far, torch.pairwise_distance(positive, negative, p, eps))
    return reduced_loss(
        (margin + torch.pairwise_distance(anchor, positive, p, eps) - far).clamp_min(0), reduction
    )
