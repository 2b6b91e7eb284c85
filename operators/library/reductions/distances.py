# Distances between rows.


# Between the rows of `a` and `b`, which broadcast. `largest` is the measure for an infinite `p`.
@internal
def distances(a: Tensor, b: Tensor, p: float, largest: str) -> Tensor:
    if p == 0.0 or p == 1.0:
        return reduce_gaps(a, b, "count" if p == 0.0 else "sum")
    if p == 2.0:
        return reduce_gaps(a, b, "squares").sqrt()
    return reduce_gaps(a, b, largest) if torch.isinf(p) else reduce_gaps(a, b, "powers", p).pow(1 / p)


# Unlike a norm's, this passes NaN on, and gives the whole gradient to each of several largest gaps.
@internal
def gap_gradient(grad: Tensor, gaps: Tensor, p: float, result: Tensor) -> Tensor:
    if p == 0.0:
        return zeros_like(gaps)
    distance = result.unsqueeze(-1)
    signed = grad.unsqueeze(-1) * where(gaps.isnan(), math.nan, gaps.sign())
    if p == 1.0:
        return signed
    if torch.isinf(p):
        return signed * (1 - (gaps.abs() - distance).detach().abs().ceil().clamp_max(1))
    divisor = where(distance == 0, 1, distance)
    if p == 2.0:
        return unless(distance == 0, grad.unsqueeze(-1) * gaps / divisor)
    is_flat = distance == 0 if p > 1 else (distance == 0) | (gaps == 0)
    return unless(is_flat, signed * (where(is_flat, 1, gaps.abs()) / divisor).pow(p - 1))


# Between each row of `x1` and each of `x2`.
@internal
def direct_distances(x1: Tensor, x2: Tensor, p: float, largest: str) -> Tensor:
    rank = max(x1.dim(), x2.dim())
    a = widened(x1).view([1] * (rank - x1.dim()) + x1.size()).unsqueeze(-2)
    b = widened(x2).view([1] * (rank - x2.dim()) + x2.size()).unsqueeze(-3)
    if x1.size(-1) == 0:
        return (a - b).sum([-1]).to(x1.dtype)
    return distances(a, b, p, largest).to(x1.dtype)


# By a matrix product, as PyTorch finds many distances. The terms cancel for rows that are close, which double
# precision hides.
def _euclidean_dist(x1: Tensor, x2: Tensor) -> Tensor:
    a = in_double_precision(x1)
    b = in_double_precision(x2)
    lengths = (a * a).sum([-1]).unsqueeze(-1) + (b * b).sum([-1]).unsqueeze(-2)
    return root_of((lengths - 2 * (a @ b.mT)).clamp_min(0), 0.5).to(x1.dtype)


# For p = 2, the mode 1 asks for a matrix product, 2 forbids one, and 0 leaves it to the number of rows.
def cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: Optional[int] = None) -> Tensor:
    check_real(x1, "cdist")
    check_floating(x1, "cdist")
    if p < 0 or x1.dim() < 2 or x2.dim() < 2 or x1.size(-1) != x2.size(-1) or x1.dtype != x2.dtype:
        raise RuntimeError(
            "cdist needs p >= 0 and rows of one length and dtype, but got {}, {} and {}".format(
                p, describe(x1), describe(x2)
            )
        )
    mode = 0 if compute_mode is None else compute_mode
    assert mode in [0, 1, 2], "cdist has no mode {}".format(mode)
    # Nothing is wider than float64, so its rows are always subtracted.
    if (
        p == 2.0
        and mode != 2
        and x1.dtype != torch.float64
        and (mode == 1 or max(x1.size(-2), x2.size(-2)) > 25)
    ):
        return torch._euclidean_dist(x1, x2)
    # PyTorch passes over NaN here, though not in pdist.
    return direct_distances(x1, x2, p, "largest number")


def _cdist_forward(x1: Tensor, x2: Tensor, p: float, compute_mode: Optional[int]) -> Tensor:
    return torch.cdist(x1, x2, p, compute_mode)


def pdist(self: Tensor, p: float = 2.0) -> Tensor:
    check_floating(self, "pdist")
    assert self.dim() == 2 and p >= 0, "pdist needs a matrix and p >= 0, but got {} and {}".format(
        describe(self), p
    )
    pairs = torch.triu_indices(self.size(0), self.size(0), 1)
    if not is_recorded(self) or self.size(1) == 0:
        return direct_distances(self, self, p, "largest").take(pairs[0] * self.size(0) + pairs[1])
    # A distance that is left out would still spoil the gradient if it were not finite.
    rows = [widened(self).index_select(0, pairs[side]) for side in range(2)]
    return distances(rows[0], rows[1], p, "largest").to(self.dtype)
