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


# A product in float32 is twice as fast. The few pairs whose terms cancel are then subtracted directly. Measuring
# from the middle of the rows keeps them few.
@internal
def distances_in_single_precision(x1: Tensor, x2: Tensor) -> Tensor:
    middle = x2.mean([-2], True).nan_to_num(0.0, 0.0, 0.0)
    a = x1 - middle
    b = x2 - middle
    of_a = (a * a).sum([-1]).unsqueeze(-1)
    of_b = (b * b).sum([-1]).unsqueeze(-2)
    # In this order, the interpreter holds no more than two numbers for each pair.
    squares = (a * -2) @ b.mT + of_a + of_b
    cancels = squares - of_a / 8 < of_b / 8
    known = where(cancels, -1.0, squares.sqrt())
    batch = known.size()[:-2]
    flat = [
        part.reshape([product_of(batch)] + part.size()[-2:])
        for part in [known, over_batch(x1, batch), over_batch(x2, batch)]
    ]
    return complete_distances(flat[0], flat[1], flat[2]).view(known.size())


# By a matrix product, as PyTorch finds many distances. The terms cancel for rows that are close, which double
# precision hides.
def _euclidean_dist(x1: Tensor, x2: Tensor) -> Tensor:
    is_plain = (
        x1.dtype == torch.float32 and x2.dtype == torch.float32 and not (is_recorded(x1) or is_recorded(x2))
    )
    if is_plain and not x1.is_cuda and not is_always_below(x1.size(-1), 64):
        return distances_in_single_precision(x1, x2)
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


# The first and second rows of each pair of `count` rows. Counted from the end, the pairs of one first row start at
# a triangular number.
@internal
def rows_of_pairs(count: int) -> Tuple[Tensor, Tensor]:
    total = count * (count - 1) // 2
    later = (total - 1) - iota(total)
    run = (((later.to(torch.float64) * 8 + 1).sqrt() - 1) * 0.5).long()
    return (count - 2) - run, (count - 1) - (later - (run * (run + 1) >> 1))


# With the rows in a ring, one of each pair is at most half the way round from the other.
@internal
def pair_distances(self: Tensor, p: float) -> Tensor:
    count = self.size(0)
    half = count // 2
    if count < 2 or self.size(1) == 0:
        return self.new_zeros([count * (count - 1) // 2])
    rows = widened(self)
    ahead = cat([rows[1:], rows[:half]]).contiguous().unfold(0, half, 1).mT
    around = distances(rows.unsqueeze(1), ahead, p, "largest").to(self.dtype)
    first, second = rows_of_pairs(count)
    gap = second - first
    return around.flatten().index_select(
        0, where(gap <= half, first * half + gap, second * half + count - gap) - 1
    )


# The symmetric matrix that has a number for each pair of `count` rows, and zeros on its diagonal.
@internal
def for_both_orders(values: Tensor, count: int) -> Tensor:
    first, second = rows_of_pairs(count)
    upper = (
        values.new_zeros([count * count]).index_copy(0, first * count + second, values).view([count, count])
    )
    return upper + upper.t()


@internal
def pairs_gradient(grad: Tensor, self: Tensor, p: float, result: Tensor) -> Tensor:
    count = self.size(0)
    if p == 2.0 and self.dtype != torch.float64 and count > 1:
        # Double precision hides the cancellation.
        rows = in_double_precision(self)
        slopes = unless(result == 0, in_double_precision(grad) / where(result == 0, 1, result))
        weights = for_both_orders(slopes, count)
        return (rows * weights.sum([1], True) - weights @ rows).to(self.dtype)
    # A row's gaps from itself would spoil the gradient if they were not finite.
    gaps = unless(eye(count, dtype=torch.bool).unsqueeze(-1), widened(self).unsqueeze(1) - widened(self))
    terms = gap_gradient(
        for_both_orders(widened(grad), count), gaps, p, for_both_orders(widened(result), count)
    )
    return terms.sum([1]).to(self.dtype)


def pdist(self: Tensor, p: float = 2.0) -> Tensor:
    check_floating(self, "pdist")
    assert self.dim() == 2 and p >= 0, "pdist needs a matrix and p >= 0, but got {} and {}".format(
        describe(self), p
    )
    return pair_distances(self, p)
