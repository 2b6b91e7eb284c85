# Losses over scores for classes. A reduction of 0 means none, 1 the mean and 2 the sum.

# Each sample's class and weight. Both are 0 for a sample that is ignored.
@internal
def classes_and_shares(
    self: Tensor, target: Tensor, weight: Optional[Tensor], ignore_index: int
) -> Tuple[Tensor, Tensor]:
    dim = min(self.dim() - 1, 1)
    if target.size() != self.size()[:dim] + self.size()[dim + 1 :] or target.dtype not in [
        torch.int64,
        torch.uint8,
    ]:
        raise RuntimeError(
            "the target {} does not fit the scores {}".format(describe(target), describe(self))
        )
    is_ignored = target.long() == ignore_index
    classes = target.long().masked_fill(is_ignored, 0)
    shares = (
        torch.ones_like(target, dtype=self.dtype)
        if weight is None
        else class_weights(self, weight).flatten().take(classes)
    )
    return classes, shares.masked_fill(is_ignored, 0)


@internal
def class_weights(self: Tensor, weight: Optional[Tensor]) -> Tensor:
    dim = min(self.dim() - 1, 1)
    if weight is None:
        return scalar_tensor(1, self.dtype)
    assert weight.numel() == self.size(dim), "the scores {} need a weight for each class, but got {}".format(
        describe(self), describe(weight)
    )
    return along(weight.flatten(), dim, self.dim())


def nll_loss_forward(
    self: Tensor, target: Tensor, weight: Optional[Tensor], reduction: int, ignore_index: int
) -> Tuple[Tensor, Tensor]:
    dim = min(self.dim() - 1, 1)
    labels = target.view([]) if self.dim() == 1 and target.numel() == 1 else target
    classes, shares = classes_and_shares(self, labels, weight, ignore_index)
    losses = (-self.gather(dim, classes.unsqueeze(dim)).squeeze(dim) * shares).masked_fill(
        labels.long() == ignore_index, 0
    )
    if reduction == 0:
        return losses, self.new_zeros([]) if dim == 1 else shares
    return losses.sum() / shares.sum() if reduction == 1 else losses.sum(), shares.sum()


def nll_loss2d_forward(
    self: Tensor, target: Tensor, weight: Optional[Tensor], reduction: int, ignore_index: int
) -> Tuple[Tensor, Tensor]:
    return torch.nll_loss_forward(self, target, weight, reduction, ignore_index)


def nll_loss(
    self: Tensor,
    target: Tensor,
    weight: Optional[Tensor] = None,
    reduction: int = 1,
    ignore_index: int = -100,
) -> Tensor:
    check_real(self, "nll_loss")
    return torch.nll_loss_forward(self, target, weight, reduction, ignore_index)[0]


def nll_loss2d(
    self: Tensor,
    target: Tensor,
    weight: Optional[Tensor] = None,
    reduction: int = 1,
    ignore_index: int = -100,
) -> Tensor:
    return torch.nll_loss_forward(self, target, weight, reduction, ignore_index)[0]


def nll_loss_nd(
    self: Tensor,
    target: Tensor,
    weight: Optional[Tensor] = None,
    reduction: int = 1,
    ignore_index: int = -100,
) -> Tensor:
    check_real(self, "nll_loss")
    return torch.nll_loss_forward(self, target, weight, reduction, ignore_index)[0]


def cross_entropy_loss(
    self: Tensor,
    target: Tensor,
    weight: Optional[Tensor] = None,
    reduction: int = 1,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
) -> Tensor:
    assert label_smoothing <= 1, "label_smoothing must not exceed 1, but is {}".format(label_smoothing)
    dim = min(self.dim() - 1, 1)
    logs = self.log_softmax(dim)
    if target.size() == self.size() and target.is_floating_point():
        labels = (
            target * (1 - label_smoothing) + label_smoothing / self.size(dim)
            if label_smoothing > 0
            else target
        )
        return reduced_loss(-(logs * labels * class_weights(self, weight)).sum([dim]), reduction)
    loss, total_share = torch.nll_loss_forward(logs, target, weight, reduction, ignore_index)
    if label_smoothing <= 0:
        return loss
    uniform = -(logs * class_weights(self, weight)).sum([dim]).masked_fill(target == ignore_index, 0)
    uniform = uniform.sum() / total_share if reduction == 1 else reduced_loss(uniform, reduction)
    return loss * (1 - label_smoothing) + uniform * (label_smoothing / self.size(dim))


# Unlike clamping, this drops NaN, as PyTorch's losses over margins do.
@internal
def positive_part(x: Tensor) -> Tensor:
    return only(x > 0, x)


def multi_margin_loss(
    self: Tensor,
    target: Tensor,
    p: Scalar = 1,
    margin: Scalar = 1,
    weight: Optional[Tensor] = None,
    reduction: int = 1,
) -> Tensor:
    scores = torch.atleast_2d(self)
    if self.dim() > 2 or target.dim() > 1 or target.numel() != scores.size(0) or (p != 1 and p != 2):
        raise RuntimeError(
            "multi_margin_loss needs p = 1 or 2 and a class for each row of {}".format(describe(self))
        )
    classes = target.reshape([scores.size(0), 1])
    hinges = positive_part(margin - scores.gather(1, classes) + scores).masked_fill(
        iota(scores.size(1)) == classes, 0
    )
    losses = (hinges if p == 1 else hinges * hinges).sum([1]) / scores.size(1)
    if weight is not None:
        losses = losses * class_weights(scores, weight).take(target)
    return reduced_loss(losses.view(target.size()), reduction)


# A row of the target lists its classes up to the first -1.
def multilabel_margin_loss_forward(self: Tensor, target: Tensor, reduction: int) -> Tuple[Tensor, Tensor]:
    scores = torch.atleast_2d(self)
    labels = torch.atleast_2d(target)
    if self.dim() > 2 or labels.size() != scores.size():
        raise RuntimeError(
            "the target {} does not fit the scores {}".format(describe(target), describe(self))
        )
    is_listed = running_min(labels, 1) >= 0
    classes = labels.masked_fill(is_listed.logical_not(), 0)
    is_target = torch.zeros_like(is_listed).scatter_reduce(1, classes, is_listed, "amax")
    hinges = positive_part(1 - scores.gather(1, classes).unsqueeze(2) + scores.unsqueeze(1))
    losses = torch.where(is_listed.unsqueeze(2) & is_target.logical_not().unsqueeze(1), hinges, 0).sum(
        [1, 2]
    ) / scores.size(1)
    return reduced_loss(losses.view(self.size()[:-1]), reduction), is_target.to(self.dtype).view(
        target.size()
    )


def multilabel_margin_loss(self: Tensor, target: Tensor, reduction: int = 1) -> Tensor:
    return torch.multilabel_margin_loss_forward(self, target, reduction)[0]


# Each sample's labels as a row, padded with blanks.
@internal
def label_rows(targets: Tensor, lengths: Tensor, blank: int) -> Tensor:
    width = targets.size(1) if targets.dim() == 2 else int(lengths.max())
    is_label = iota(width) < lengths.unsqueeze(1)
    if targets.dim() == 2:
        return torch.where(is_label, targets.long(), blank)
    places = torch.where(is_label, (lengths.cumsum(0) - lengths).unsqueeze(1) + iota(width), 0)
    return torch.where(is_label, targets.long().take(places), blank)


@internal
def moved_right(paths: Tensor, distance: int) -> Tensor:
    return torch.constant_pad_nd(paths, [distance, 0], float("-inf")).narrow(1, 0, paths.size(1))


# Where neither path is possible, the gradient is zero and not NaN.
@internal
def either_path(a: Tensor, b: Tensor) -> Tensor:
    return torch.logaddexp(a, b)


# The CTC loss: minus the log of the total probability of all paths that spell each sample's labels. A path
# runs through the states blank, label, blank and so on. At each step it stays, moves on, or skips the blank
# between two unequal labels.
@internal
def alignment_losses(
    log_probs: Tensor, labels: Tensor, input_lengths: Tensor, target_lengths: Tensor, blank: int
) -> Tensor:
    never = float("-inf")
    states = labels.new_full([labels.size(0), 2 * labels.size(1) + 1], blank)
    states[:, 1::2].copy_(labels)
    may_skip = states != states.roll([2], [1])
    emitted = log_probs.gather(2, states.expand([log_probs.size(0), -1, -1]))
    paths = log_probs.new_zeros(states.size()).masked_fill(iota(states.size(1)) > 0, never)
    for step in range(log_probs.size(0)):
        arriving = either_path(
            either_path(paths, moved_right(paths, 1)), torch.where(may_skip, moved_right(paths, 2), never)
        )
        paths = torch.where(input_lengths.unsqueeze(1) > step, arriving + emitted.select(0, step), paths)
    return -either_path(paths, moved_right(paths, 1)).gather(1, target_lengths.unsqueeze(1) * 2).squeeze(1)


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor,
    target_lengths: Tensor,
    blank: int = 0,
    reduction: int = 1,
    zero_infinity: bool = False,
) -> Tensor:
    scores = log_probs.unsqueeze(1) if log_probs.dim() == 2 else log_probs
    if (
        scores.dim() != 3
        or input_lengths.numel() != scores.size(1)
        or target_lengths.numel() != scores.size(1)
    ):
        raise RuntimeError("ctc_loss needs two lengths for each sample of {}".format(describe(log_probs)))
    steps = as_index(input_lengths).flatten()
    counts = as_index(target_lengths).flatten()
    check_all(
        (steps >= 0) & (steps <= scores.size(0)),
        "the input lengths must lie between 0 and the number of steps",
    )
    losses = alignment_losses(scores, label_rows(targets, counts, blank), steps, counts, blank)
    if is_recorded(scores):
        # PyTorch takes the scores to come from log_softmax, and adds each probability to its gradient.
        total = only((iota(scores.size(0)).unsqueeze(1) < steps).unsqueeze(2), scores.exp()).sum([0, 2])
        losses = losses + (total - total.detach())
    if zero_infinity:
        losses = losses.masked_fill(losses == float("inf"), 0)
    if reduction == 1:
        losses = losses / counts.clamp_min(1)
    return reduced_loss(losses.squeeze(0) if log_probs.dim() == 2 else losses, reduction)


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: List[int],
    target_lengths: List[int],
    blank: int = 0,
    reduction: int = 1,
    zero_infinity: bool = False,
) -> Tensor:
    return torch.ctc_loss(
        log_probs,
        targets,
        torch.tensor(input_lengths),
        torch.tensor(target_lengths),
        blank,
        reduction,
        zero_infinity,
    )
