# Sums, products, extremes and their positions, over the primitives that reduce the last dimensions.

# In the helpers, `dims` comes from chosen_dims.
@internal
def with_dims(reduced: Tensor, dims: List[int], keepdim: bool) -> Tensor:
    result = reduced
    if keepdim:
        for dim in dims:
            result = result.unsqueeze(dim)
    return result


@internal
def count_over(self: Tensor, dims: List[int]) -> int:
    return product_of([self.size(dim) for dim in dims])


@internal
def sum_over(self: Tensor, dims: List[int], keepdim: bool) -> Tensor:
    return with_dims(reduce_sum(move_last(self, dims), len(dims)), dims, keepdim)


@internal
def mean_over(self: Tensor, dims: List[int], keepdim: bool) -> Tensor:
    return sum_over(self, dims, keepdim) / count_over(self, dims)


@internal
def extreme_over(self: Tensor, dims: List[int], keepdim: bool, largest: bool) -> Tensor:
    if count_over(self, dims) == 0:
        raise RuntimeError(
            "the dimensions {} of {} are empty, so they have no {}".format(
                dims, describe(self), "maximum" if largest else "minimum"
            )
        )
    moved = move_last(self, dims)
    return with_dims(reduce_max(moved, len(dims)) if largest else reduce_min(moved, len(dims)), dims, keepdim)


@internal
def total_dtype(self: Tensor, dtype: Optional[ScalarType]) -> ScalarType:
    if dtype is not None:
        return dtype
    return self.dtype if is_inexact(self) else torch.int64


# Rounds the elements to `dtype`, and holds them in a type that is fit to accumulate in.
@internal
def terms_of(self: Tensor, dtype: ScalarType) -> Tensor:
    return self.to(dtype).to(torch.int64 if dtype == torch.bool else accumulator_for(dtype))


@internal
def check_floating(self: Tensor, operator: str) -> None:
    assert self.is_floating_point(), "{} needs floating-point input, but got {}".format(
        operator, describe(self)
    )


@internal
def check_inexact(self: Tensor, operator: str) -> None:
    if not self.is_complex():
        check_floating(self, operator)


def sum(
    self: Tensor,
    dim: Optional[BroadcastingList1[int]],
    keepdim: bool = False,
    *,
    dtype: Optional[ScalarType] = None,
) -> Tensor:
    wanted = total_dtype(self, dtype)
    return sum_over(terms_of(self, wanted), chosen_dims(self, dim), keepdim).to(wanted)


def sum(self: Tensor, *, dtype: Optional[ScalarType] = None) -> Tensor:
    return torch.sum(self, None, dtype=dtype)


@internal
def without_nans(self: Tensor) -> Tensor:
    return self.masked_fill(self.isnan(), 0)


def nansum(
    self: Tensor,
    dim: Optional[BroadcastingList1[int]] = None,
    keepdim: bool = False,
    *,
    dtype: Optional[ScalarType] = None,
) -> Tensor:
    check_real(self, "nansum")
    return without_nans(self).sum(dim, keepdim, dtype=dtype)


def sum_to_size(self: Tensor, size: List[int]) -> Tensor:
    if torch._infer_size(size, self.size()) != self.size():
        raise RuntimeError("the shape {} does not expand to that of {}".format(size, describe(self)))
    padded = [1] * (self.dim() - len(size)) + size
    dims = [dim for dim in range(self.dim()) if dim < self.dim() - len(size) or padded[dim] != self.size(dim)]
    return self.sum(dims).view(size) if len(dims) > 0 else self


def count_nonzero(self: Tensor, dim: Optional[BroadcastingList1[int]] = None) -> Tensor:
    return self.to(torch.bool).sum(dim)


def count_nonzero(self: Tensor, dim: Optional[int]) -> Tensor:
    return count_nonzero(self, None if dim is None else [dim])


def trace(self: Tensor) -> Tensor:
    assert self.dim() == 2, "trace needs a matrix, but got {}".format(describe(self))
    return self.diagonal().sum()


def mean(
    self: Tensor,
    dim: Optional[BroadcastingList1[int]],
    keepdim: bool = False,
    *,
    dtype: Optional[ScalarType] = None,
) -> Tensor:
    terms = converted(self, dtype, False, None)
    check_inexact(terms, "mean")
    return mean_over(widened(terms), chosen_dims(self, dim), keepdim).to(terms.dtype)


def mean(self: Tensor, *, dtype: Optional[ScalarType] = None) -> Tensor:
    return torch.mean(self, None, dtype=dtype)


def nanmean(
    self: Tensor,
    dim: Optional[BroadcastingList1[int]] = None,
    keepdim: bool = False,
    *,
    dtype: Optional[ScalarType] = None,
) -> Tensor:
    check_inexact(self, "nanmean")
    return self.nansum(dim, keepdim, dtype=dtype) / (self == self).sum(dim, keepdim)


@internal
def product_over(self: Tensor, dims: List[int], keepdim: bool, dtype: ScalarType) -> Tensor:
    return with_dims(reduce_prod(move_last(terms_of(self, dtype), dims), len(dims)), dims, keepdim).to(dtype)


def prod(self: Tensor, *, dtype: Optional[ScalarType] = None) -> Tensor:
    return product_over(self, chosen_dims(self, None), False, total_dtype(self, dtype))


def prod(self: Tensor, dim: int, keepdim: bool = False, *, dtype: Optional[ScalarType] = None) -> Tensor:
    return product_over(self, chosen_dims(self, [dim]), keepdim, total_dtype(self, dtype))


def amax(self: Tensor, dim: BroadcastingList1[int] = [], keepdim: bool = False) -> Tensor:
    return extreme_over(self, chosen_dims(self, dim), keepdim, True)


def amin(self: Tensor, dim: BroadcastingList1[int] = [], keepdim: bool = False) -> Tensor:
    return extreme_over(self, chosen_dims(self, dim), keepdim, False)


@internal
def one_or_all_dims(self: Tensor, dim: Optional[int]) -> List[int]:
    if dim is None:
        return chosen_dims(self, None)
    return chosen_dims(self, [dim])


def aminmax(self: Tensor, *, dim: Optional[int] = None, keepdim: bool = False) -> Tuple[Tensor, Tensor]:
    dims = one_or_all_dims(self, dim)
    return extreme_over(self, dims, keepdim, False), extreme_over(self, dims, keepdim, True)


def _aminmax(self: Tensor, dim: Optional[int] = None, keepdim: bool = False) -> Tuple[Tensor, Tensor]:
    return torch.aminmax(self, dim=dim, keepdim=keepdim)


# Unlike a reduction, which shares its gradient among equal elements, this passes it to one.
@internal
def picked_from_last(self: Tensor, count: int, positions: Tensor) -> Tensor:
    rows = self.reshape(positions.size() + [product_of(self.size()[self.dim() - count :])])
    return gather_along(rows, -1, positions.unsqueeze(-1)).squeeze(-1)


# The extreme and its first position, counted in row-major order over `dims`. NaN beats every number.
@internal
def located_extreme(self: Tensor, dims: List[int], keepdim: bool, largest: bool) -> Tuple[Tensor, Tensor]:
    best = extreme_over(self, dims, False, largest)
    if self.numel() == 0:
        return with_dims(best, dims, keepdim), with_dims(iota(0).view(best.size()), dims, keepdim)
    is_best = self == with_dims(best, dims, True)
    if self.is_floating_point():
        is_best = is_best | self.isnan()
    count = count_over(self, dims)
    positions = iota(count).view([self.size(dim) for dim in dims])
    # The interpreter stores a position for each element, and a kernel has twice the lanes for narrow ones.
    if count < 1 << 31:
        positions = positions.to(torch.int32)
    first = reduce_min(torch.where(move_last(is_best, dims), positions, count), len(dims)).to(torch.int64)
    if is_recorded(self):
        best = picked_from_last(move_last(self, dims), len(dims), first)
    return with_dims(best, dims, keepdim), with_dims(first, dims, keepdim)


def max(self: Tensor) -> Tensor:
    return found_in(self, self.amax()) if is_recorded(self) else self.amax()


def min(self: Tensor) -> Tensor:
    return found_in(self, self.amin()) if is_recorded(self) else self.amin()


def max(self: Tensor, dim: int, keepdim: bool = False) -> Tuple[Tensor, Tensor]:
    return located_extreme(self, chosen_dims(self, [dim]), keepdim, True)


def min(self: Tensor, dim: int, keepdim: bool = False) -> Tuple[Tensor, Tensor]:
    return located_extreme(self, chosen_dims(self, [dim]), keepdim, False)


def argmax(self: Tensor, dim: Optional[int] = None, keepdim: bool = False) -> Tensor:
    assert self.dtype != torch.bool, "argmax does not take bool tensors; convert to an integer type"
    return located_extreme(self, one_or_all_dims(self, dim), keepdim, True)[1]


def argmin(self: Tensor, dim: Optional[int] = None, keepdim: bool = False) -> Tensor:
    assert self.dtype != torch.bool, "argmin does not take bool tensors; convert to an integer type"
    return located_extreme(self, one_or_all_dims(self, dim), keepdim, False)[1]


# Here an empty list of dimensions means none, not all.
@internal
def truth_over(self: Tensor, dim: Optional[List[int]], keepdim: bool, needs_all: bool) -> Tensor:
    dims = chosen_dims(self, dim)
    if dim is not None:
        if len(dim) == 0:
            dims.clear()
    truths = self.to(torch.bool)
    if count_over(self, dims) == 0:
        result = torch.full(sum_over(truths.to(torch.int64), dims, keepdim).size(), needs_all)
    else:
        result = extreme_over(truths, dims, keepdim, not needs_all)
    return result.to(torch.uint8) if self.dtype == torch.uint8 else result


def all(self: Tensor, dim: Optional[BroadcastingList1[int]] = None, keepdim: bool = False) -> Tensor:
    return truth_over(self, dim, keepdim, True)


def any(self: Tensor, dim: Optional[BroadcastingList1[int]] = None, keepdim: bool = False) -> Tensor:
    return truth_over(self, dim, keepdim, False)


def equal(self: Tensor, other: Tensor) -> bool:
    return self.size() == other.size() and bool(torch.all(self == other))


def logsumexp(self: Tensor, dim: BroadcastingList1[int], keepdim: bool = False) -> Tensor:
    wanted = self.dtype if is_inexact(self) else torch.float32
    terms = terms_of(self, wanted)
    dims = chosen_dims(self, dim)
    if self.numel() == 0:
        return sum_over(terms, dims, keepdim).log().to(wanted)
    peak = extreme_over((real_part(terms) if terms.is_complex() else terms).detach(), dims, False, True)
    shift = peak.masked_fill(peak.isinf(), 0)
    result = sum_over((terms - with_dims(shift, dims, True)).exp(), dims, False).log() + shift
    return with_dims(result.to(wanted), dims, keepdim)
