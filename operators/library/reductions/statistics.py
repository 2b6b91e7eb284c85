# Variances, norms and distances.

# The mean from which deviations are measured, with `dims` kept. It is exact if all elements are equal, since
# a normalization would magnify the least error, and it is finite if they all are.
@internal
def center_of(self: Tensor, dims: List[int]) -> Tensor:
    if part_dtype(self.dtype) != torch.float64:
        return mean_over(in_double_precision(self), dims, True).to(self.dtype)
    rough = sum_over(self * (1 / max(count_over(self, dims), 1)), dims, True)
    return torch.where(rough.isinf(), rough, rough + mean_over(self - rough, dims, True))


@internal
def in_double_precision(self: Tensor) -> Tensor:
    return self.to(torch.complex128 if self.is_complex() else torch.float64)


# The sum is least at the mean, so no gradient passes through that.
@internal
def squared_deviations(terms: Tensor, mean: Tensor, dims: List[int]) -> Tensor:
    return sum_over(abs_squared(terms - mean), dims, True)


# The variance and the mean, with `dims` kept. They are in double precision, where the squares of narrower
# numbers neither overflow nor vanish.
@internal
def moments(self: Tensor, dims: List[int], correction: float) -> Tuple[Tensor, Tensor]:
    terms = in_double_precision(self)
    mean = center_of(terms, dims) if terms.dtype == self.dtype else mean_over(terms, dims, True)
    return squared_deviations(terms, mean, dims) / max(count_over(self, dims) - correction, 0.0), mean


@internal
def spread_and_mean(
    self: Tensor, dim: Optional[List[int]], correction: Optional[Scalar], keepdim: bool, takes_root: bool
) -> Tuple[Tensor, Tensor]:
    check_inexact(self, "std" if takes_root else "var")
    dims = chosen_dims(self, dim)
    spread, mean = moments(self, dims, 1.0 if correction is None else float(correction))
    if takes_root:
        spread = root_of(spread, 0.5)
    if not keepdim:
        spread = spread.squeeze(dims)
        mean = mean.squeeze(dims)
    return spread.to(part_dtype(self.dtype)), mean.to(self.dtype)


def var(self: Tensor, unbiased: bool = True) -> Tensor:
    return spread_and_mean(self, None, int(unbiased), False, False)[0]


def var(
    self: Tensor, dim: Optional[BroadcastingList1[int]], unbiased: bool = True, keepdim: bool = False
) -> Tensor:
    return spread_and_mean(self, dim, int(unbiased), keepdim, False)[0]


def var(
    self: Tensor,
    dim: Optional[BroadcastingList1[int]] = None,
    *,
    correction: Optional[Scalar] = None,
    keepdim: bool = False,
) -> Tensor:
    return spread_and_mean(self, dim, correction, keepdim, False)[0]


def std(self: Tensor, unbiased: bool = True) -> Tensor:
    return spread_and_mean(self, None, int(unbiased), False, True)[0]


def std(
    self: Tensor, dim: Optional[BroadcastingList1[int]], unbiased: bool = True, keepdim: bool = False
) -> Tensor:
    return spread_and_mean(self, dim, int(unbiased), keepdim, True)[0]


def std(
    self: Tensor,
    dim: Optional[BroadcastingList1[int]] = None,
    *,
    correction: Optional[Scalar] = None,
    keepdim: bool = False,
) -> Tensor:
    return spread_and_mean(self, dim, correction, keepdim, True)[0]


def var_mean(self: Tensor, unbiased: bool = True) -> Tuple[Tensor, Tensor]:
    return spread_and_mean(self, None, int(unbiased), False, False)


def var_mean(
    self: Tensor, dim: Optional[BroadcastingList1[int]], unbiased: bool = True, keepdim: bool = False
) -> Tuple[Tensor, Tensor]:
    return spread_and_mean(self, dim, int(unbiased), keepdim, False)


def var_mean(
    self: Tensor,
    dim: Optional[BroadcastingList1[int]] = None,
    *,
    correction: Optional[Scalar] = None,
    keepdim: bool = False,
) -> Tuple[Tensor, Tensor]:
    return spread_and_mean(self, dim, correction, keepdim, False)


def std_mean(self: Tensor, unbiased: bool = True) -> Tuple[Tensor, Tensor]:
    return spread_and_mean(self, None, int(unbiased), False, True)


def std_mean(
    self: Tensor, dim: Optional[BroadcastingList1[int]], unbiased: bool = True, keepdim: bool = False
) -> Tuple[Tensor, Tensor]:
    return spread_and_mean(self, dim, int(unbiased), keepdim, True)


def std_mean(
    self: Tensor,
    dim: Optional[BroadcastingList1[int]] = None,
    *,
    correction: Optional[Scalar] = None,
    keepdim: bool = False,
) -> Tuple[Tensor, Tensor]:
    return spread_and_mean(self, dim, correction, keepdim, True)


@internal
def checked_weights(weights: Tensor, count: int, name: str) -> Tensor:
    if weights.dim() > 1 or weights.numel() != count:
        raise RuntimeError("{} must hold one weight for each of the {} observations".format(name, count))
    check_elements(weights >= 0, "{} must not be negative".format(name))
    return weights


def cov(
    self: Tensor, *, correction: int = 1, fweights: Optional[Tensor] = None, aweights: Optional[Tensor] = None
) -> Tensor:
    if self.dim() > 2 or self.dtype == torch.bool:
        raise RuntimeError("the observations need at most two dimensions, and must not be bool")
    rows = as_real(self if self.dim() == 2 else self.view([1, -1]))
    count = rows.size(1)
    weights = ones([count], dtype=torch.int64)
    if fweights is not None:
        if fweights.is_floating_point():
            raise RuntimeError("fweights must be integers")
        weights = weights * checked_weights(fweights, count, "fweights")
    if aweights is not None:
        weights = weights * checked_weights(aweights, count, "aweights")
    total = weights.sum()
    if fweights is not None or aweights is not None:
        check_elements(total != 0, "the weights must not add up to zero")
    freedom = (
        total - correction if aweights is None else total - (weights * aweights).sum() / total * correction
    )
    centred = rows - (rows * weights).sum([1], True) / total
    return (mm(centred, (centred * weights).t().conj()) / freedom.clamp_min(0)).squeeze()


def corrcoef(self: Tensor) -> Tensor:
    covariance = cov(self)
    if covariance.dim() == 0:
        return covariance / covariance
    deviations = covariance.diagonal().sqrt()
    ratios = covariance / deviations.unsqueeze(1) / deviations
    if ratios.is_complex():
        return torch.complex(ratios.real.clamp(-1, 1), ratios.imag.clamp(-1, 1))
    return ratios.clamp(-1, 1)


# At zero, where a root has no finite slope, its gradient is zero.
@internal
def root_of(powers: Tensor, exponent: float) -> Tensor:
    return powers.pow(exponent)


# For any order but 0, with `dims` kept.
@internal
def norm_of(terms: Tensor, order: float, dims: List[int]) -> Tensor:
    # A single element needs no powers, which could overflow.
    if count_over(terms, dims) == 1 or order == 1.0:
        return sum_over(terms.abs(), dims, True)
    if order == 2.0:
        return sum_over(abs_squared(terms), dims, True).sqrt()
    if torch.isinf(order):
        return extreme_over(terms.abs(), dims, True, order > 0)
    return sum_over(terms.abs().pow(order), dims, True).pow(1 / order)


@internal
def norm_over(terms: Tensor, order: float, dims: List[int], keepdim: bool) -> Tensor:
    if order < 0 and count_over(terms, dims) == 0:
        raise RuntimeError("the empty {} has no norm of order {}".format(describe(terms), order))
    if order == 0.0:
        return sum_over((terms != 0).to(part_dtype(terms.dtype)), dims, keepdim)
    norms = norm_of(terms, order, dims)
    return norms if keepdim else norms.squeeze(dims)


def linalg_vector_norm(
    self: Tensor,
    ord: Scalar = 2,
    dim: Optional[BroadcastingList1[int]] = None,
    keepdim: bool = False,
    *,
    dtype: Optional[ScalarType] = None,
) -> Tensor:
    check_inexact(self, "a norm")
    wanted = total_dtype(self, dtype)
    return norm_over(terms_of(self, wanted), float(ord), chosen_dims(self, dim), keepdim).to(
        part_dtype(wanted)
    )


def norm(
    self: Tensor,
    p: Optional[Scalar] = 2,
    dim: BroadcastingList1[int] = [],
    keepdim: bool = False,
    *,
    dtype: Optional[ScalarType] = None,
) -> Tensor:
    return torch.linalg_vector_norm(self, 2.0 if p is None else float(p), dim, keepdim, dtype=dtype)


def frobenius_norm(self: Tensor, dim: BroadcastingList1[int] = [], keepdim: bool = False) -> Tensor:
    assert len(dim) <= 2, "frobenius_norm takes at most two dimensions, but got {}".format(dim)
    return torch.linalg_vector_norm(self, 2, dim, keepdim)


@internal
def check_matrix_dims(self: Tensor, dim: List[int]) -> None:
    if len(dim) != 2 or len(chosen_dims(self, dim)) != 2:
        raise RuntimeError("a matrix norm needs two dimensions of {}, but got {}".format(describe(self), dim))


@internal
def singular_values_over(self: Tensor, dim: List[int], dtype: Optional[ScalarType]) -> Tensor:
    return torch.linalg_svdvals(move_last(self.to(total_dtype(self, dtype)), chosen_dims(self, dim)))


def linalg_matrix_norm(
    self: Tensor,
    ord: Scalar,
    dim: List[int] = [-2, -1],
    keepdim: bool = False,
    *,
    dtype: Optional[ScalarType] = None,
) -> Tensor:
    check_matrix_dims(self, dim)
    order = float(ord)
    if abs(order) == 2.0:
        values = singular_values_over(self, dim, dtype)
        return with_dims(
            extreme_over(values, [values.dim() - 1], False, order > 0), chosen_dims(self, dim), keepdim
        )
    assert abs(order) == 1.0 or torch.isinf(order), "there is no matrix norm of order {}".format(ord)
    summed = 0 if abs(order) == 1.0 else 1
    sums = torch.linalg_vector_norm(self, 1, [dim[summed]], True, dtype=dtype)
    if sums.numel() == 0 and order > 0:
        return sums.sum(dim, keepdim)
    return extreme_over(sums, chosen_dims(self, dim), keepdim, order > 0)


def linalg_matrix_norm(
    self: Tensor,
    ord: str = "fro",
    dim: List[int] = [-2, -1],
    keepdim: bool = False,
    *,
    dtype: Optional[ScalarType] = None,
) -> Tensor:
    check_matrix_dims(self, dim)
    if ord == "nuc":
        return with_dims(singular_values_over(self, dim, dtype).sum([-1]), chosen_dims(self, dim), keepdim)
    assert ord == "fro", "there is no matrix norm of order '{}'".format(ord)
    return torch.linalg_vector_norm(self, 2, dim, keepdim, dtype=dtype)


def linalg_norm(
    self: Tensor,
    ord: Optional[Scalar] = None,
    dim: Optional[BroadcastingList1[int]] = None,
    keepdim: bool = False,
    *,
    dtype: Optional[ScalarType] = None,
) -> Tensor:
    if ord is None:
        return torch.linalg_vector_norm(self, 2, dim, keepdim, dtype=dtype)
    dims = chosen_dims(self, None) if dim is None else dim
    if len(dims) == 1:
        return torch.linalg_vector_norm(self, ord, dims, keepdim, dtype=dtype)
    return torch.linalg_matrix_norm(self, ord, dims, keepdim, dtype=dtype)


def linalg_norm(
    self: Tensor,
    ord: str,
    dim: Optional[BroadcastingList1[int]] = None,
    keepdim: bool = False,
    *,
    dtype: Optional[ScalarType] = None,
) -> Tensor:
    dims = chosen_dims(self, None) if dim is None else dim
    return torch.linalg_matrix_norm(self, ord, dims, keepdim, dtype=dtype)


def dist(self: Tensor, other: Tensor, p: Scalar = 2) -> Tensor:
    return torch.linalg_vector_norm(self - other, p)


def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-06, keepdim: bool = False
) -> Tensor:
    return torch.linalg_vector_norm(x1 - x2 + eps, p, [-1], keepdim)


# PyTorch's gradient ignores the lower limit on the norm.
@internal
def floored_norm(x: Tensor, dim: int, floor: float) -> Tensor:
    norm = torch.linalg_vector_norm(x, 2, [dim], True)
    return straight_through(norm.clamp_min(floor), norm) if is_recorded(x) else norm.clamp_min(floor)


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-08) -> Tensor:
    check_real(x1, "cosine_similarity")
    check_real(x2, "cosine_similarity")
    dtype = torch.result_type(x1, x2)
    pair = torch.broadcast_tensors([x1.to(dtype), x2.to(dtype)])
    units = [x / floored_norm(x, dim, eps) for x in pair]
    return (units[0] * units[1]).sum([dim])


def norm_except_dim(v: Tensor, pow: int = 2, dim: int = 0) -> Tensor:
    if dim == -1:
        return torch.linalg_vector_norm(v, pow)
    dims = chosen_dims(v, None)
    dims.remove(wrap_dim(v, dim))
    return norm_over(widened(v), float(pow), dims, True).to(part_dtype(v.dtype))


def renorm(self: Tensor, p: Scalar, dim: int, maxnorm: Scalar) -> Tensor:
    check_inexact(self, "renorm")
    if p <= 0 or maxnorm < 0 or self.dim() < 2:
        raise RuntimeError(
            "renorm needs p > 0, maxnorm >= 0 and two dimensions, but got {}, {} and {}".format(
                p, maxnorm, describe(self)
            )
        )
    dims = chosen_dims(self, None)
    dims.remove(wrap_dim(self, dim))
    norms = norm_over(widened(self), float(p), dims, True)
    if is_recorded(self):
        # A norm that is NaN must not spoil the gradient of the slice that it leaves alone.
        norms = norm_over(only(norms > maxnorm, widened(self)), float(p), dims, True)
    return (self * torch.where(norms > maxnorm, maxnorm / (norms + 1e-7), 1)).to(self.dtype).contiguous()
