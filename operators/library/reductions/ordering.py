# Sorting, and the statistics that pick elements by their rank.


@internal
def length_along(self: Tensor, dim: int) -> int:
    return torch.atleast_1d(self).size(dim)


def argsort(self: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False) -> Tensor:
    return laid_out_like(sort_order(self, dim, descending, length_along(self, dim)), self)


def sort(
    self: Tensor, dim: int = -1, descending: bool = False, *, stable: Optional[bool] = None
) -> Tuple[Tensor, Tensor]:
    order = self.argsort(dim, descending)
    return laid_out_like(self.gather(dim, order), self), order


def msort(self: Tensor) -> Tensor:
    return self.sort(0)[0]


def topk(
    self: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> Tuple[Tensor, Tensor]:
    order = sort_order(self, dim, largest, k)
    return self.gather(dim, order), order


# The elements at `places`, which hold one position for each line, and those places.
@internal
def picked_from_lines(self: Tensor, dim: int, places: Tensor, keepdim: bool) -> Tuple[Tensor, Tensor]:
    values = self.gather(dim, places)
    return (values, places) if keepdim else (values.squeeze(dim), places.squeeze(dim))


def kthvalue(self: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> Tuple[Tensor, Tensor]:
    if k < 1:
        raise IndexError("k is out of range for dimension {} of {}".format(dim, describe(self)))
    return picked_from_lines(self, dim, sort_order(self, dim, False, k, k - 1), keepdim)


# The lower of the two middle elements, or the first NaN if there is one.
def median(self: Tensor, dim: int, keepdim: bool = False) -> Tuple[Tensor, Tensor]:
    middle = (length_along(self, dim) - 1) // 2
    values, indices = self.kthvalue(middle + 1, dim, keepdim)
    largest, where_largest = self.max(dim, keepdim)
    return torch.where(largest.isnan(), largest, values), torch.where(largest.isnan(), where_largest, indices)


def median(self: Tensor) -> Tensor:
    if self.numel() == 0:
        return tied_to(self.new_full([], float("nan")), self)
    middle = self.flatten().median(0)[0]
    return found_in(self, middle) if is_recorded(self) else middle


def nanmedian(self: Tensor, dim: int, keepdim: bool = False) -> Tuple[Tensor, Tensor]:
    middle = torch.floor_divide(((self == self).sum([dim], True) - 1).clamp_min(0), 2)
    return picked_from_lines(self, dim, self.argsort(dim).gather(dim, middle), keepdim)


def nanmedian(self: Tensor) -> Tensor:
    middle = self.median() if self.numel() == 0 else self.flatten().nanmedian(0)[0]
    return found_in(self, middle) if is_recorded(self) else middle


# The smallest of the most frequent values, and the last place where it lies.
def mode(self: Tensor, dim: int = -1, keepdim: bool = False) -> Tuple[Tensor, Tensor]:
    if self.dim() == 0 or self.numel() == 0:
        return self.max(dim, keepdim)
    values, order = self.sort(dim)
    places = along(iota(self.size(dim)), wrap_dim(self, dim), self.dim())
    run_starts = running_max(torch.where(values != values.roll([1], [dim]), places, 0), dim)
    return picked_from_lines(self, dim, order.gather(dim, (places - run_starts).argmax(dim, True)), keepdim)


@internal
def quantiles(
    self: Tensor, q: Tensor, dim: Optional[int], keepdim: bool, interpolation: str, skips_nan: bool
) -> Tensor:
    if (
        self.dtype not in [torch.float32, torch.float64]
        or self.numel() == 0
        or q.dim() > 1
        or q.dtype != self.dtype
    ):
        raise RuntimeError(
            "quantile needs a float32 or float64 tensor that is not empty, and a number or a vector "
            "of that dtype, but got {} and {}".format(describe(self), describe(q))
        )
    dims = one_or_all_dims(self, dim)
    moved = move_last(self, dims)
    lines = moved.reshape(moved.size()[: self.dim() - len(dims)] + [-1]).sort()[0]
    last = (lines == lines).sum([-1], True) - 1
    ranks = q.flatten() * last.clamp_min(0).to(self.dtype)
    if not skips_nan:
        # NaN sorts last.
        ranks = ranks.masked_fill(last < lines.size(-1) - 1, lines.size(-1) - 1)
    lower = lines.gather(-1, ranks.floor().long())
    higher = lines.gather(-1, ranks.ceil().long())
    if interpolation == "linear":
        result = lower.lerp(higher, ranks - ranks.floor())
    elif interpolation == "midpoint":
        result = lower.lerp(higher, 0.5)
    elif interpolation == "nearest":
        result = lines.gather(-1, ranks.round().long())
    elif interpolation == "lower" or interpolation == "higher":
        result = lower if interpolation == "lower" else higher
    else:
        raise ValueError("quantile has no interpolation '{}'".format(interpolation))
    result = with_dims(result, dims, keepdim).movedim(-1, 0).contiguous()
    return result if q.dim() == 1 else result.squeeze(0)


@internal
def checked_shares(self: Tensor, q: float) -> Tensor:
    assert q >= 0 and q <= 1, "a quantile must lie between 0 and 1, but is {}".format(q)
    return scalar_tensor(q, self.dtype)


@internal
def checked_shares(self: Tensor, q: Tensor) -> Tensor:
    check_all((q >= 0) & (q <= 1), "quantiles must lie between 0 and 1")
    return q


def quantile(
    self: Tensor,
    q: Tensor,
    dim: Optional[int] = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    return quantiles(self, checked_shares(self, q), dim, keepdim, interpolation, False)


def quantile(
    self: Tensor, q: float, dim: Optional[int] = None, keepdim: bool = False, *, interpolation: str = "linear"
) -> Tensor:
    return quantiles(self, checked_shares(self, q), dim, keepdim, interpolation, False)


def nanquantile(
    self: Tensor,
    q: Tensor,
    dim: Optional[int] = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    return quantiles(self, checked_shares(self, q), dim, keepdim, interpolation, True)


def nanquantile(
    self: Tensor, q: float, dim: Optional[int] = None, keepdim: bool = False, *, interpolation: str = "linear"
) -> Tensor:
    return quantiles(self, checked_shares(self, q), dim, keepdim, interpolation, True)
