# Searching sorted sequences, membership and unique elements.


def searchsorted(
    sorted_sequence: Tensor,
    self: Tensor,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: Optional[str] = None,
    sorter: Optional[Tensor] = None,
) -> Tensor:
    bounds = sorted_sequence if sorter is None else sorted_sequence.gather(-1, sorter)
    if bounds.dim() != 1 and (bounds.dim() != self.dim() or bounds.size()[:-1] != self.size()[:-1]):
        raise RuntimeError(
            "searchsorted: {} must be a vector, or share its leading sizes with {}".format(
                describe(bounds), describe(self)
            )
        )
    passes_equal = right if side is None else side == "right"
    values = self.flatten() if bounds.dim() == 1 else self
    length = bounds.size(-1)
    # A binary search of every value at once: the count of bounds passed is found bit by bit.
    passed = torch.zeros(values.size(), dtype=torch.int64)
    # Steps that are too long do nothing, so for a length that varies they are added ten at a time.
    growth = 2 if is_fixed(length) else 1024
    step = growth // 2
    while 2 * step <= length:
        step *= growth
    while step > 0 and length > 0:
        further = passed + step
        bound = bounds.gather(-1, further.clamp_max(length) - 1)
        stops = bound > values if passes_equal else bound >= values
        passed = torch.where(stops | (further > length), passed, further)
        step //= 2
    return passed.view(self.size()).to(torch.int32 if out_int32 else torch.int64)


def bucketize(self: Tensor, boundaries: Tensor, *, out_int32: bool = False, right: bool = False) -> Tensor:
    return torch.searchsorted(boundaries, self, out_int32=out_int32, right=right)


def searchsorted(
    sorted_sequence: Tensor,
    self: Scalar,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: Optional[str] = None,
    sorter: Optional[Tensor] = None,
) -> Tensor:
    value = scalar_tensor(self, torch.result_type(sorted_sequence, self))
    return torch.searchsorted(
        sorted_sequence, value, out_int32=out_int32, right=right, side=side, sorter=sorter
    )


def bucketize(self: Scalar, boundaries: Tensor, *, out_int32: bool = False, right: bool = False) -> Tensor:
    return torch.searchsorted(boundaries, self, out_int32=out_int32, right=right)


def isin(
    elements: Tensor, test_elements: Tensor, *, assume_unique: bool = False, invert: bool = False
) -> Tensor:
    check_real(elements, "isin")
    check_real(test_elements, "isin")
    dtype = torch.result_type(elements, test_elements)
    values = elements.to(dtype).contiguous()
    known = test_elements.to(dtype).flatten()
    # Comparing with a few values is quicker than sorting them.
    if known.numel() <= 64:
        found = (values.unsqueeze(-1) == known).any([-1])
    else:
        known = known.sort()[0]
        # A search would run past NaN, which sorts last.
        bounds = known.masked_fill(known.isnan(), float("inf")) if known.is_floating_point() else known
        found = known.take(torch.searchsorted(bounds, values).clamp_max(known.numel() - 1)) == values
    return found.logical_not() if invert else found


def isin(
    elements: Tensor, test_element: Scalar, *, assume_unique: bool = False, invert: bool = False
) -> Tensor:
    return elements != test_element if invert else elements == test_element


def isin(
    element: Scalar, test_elements: Tensor, *, assume_unique: bool = False, invert: bool = False
) -> Tensor:
    return torch.all(test_elements != element) if invert else torch.any(test_elements == element)


# Of the runs of equal slices along the first dimension: each one's first slice, each slice's run, and their lengths.
@internal
def runs_of(self: Tensor) -> Tuple[Tensor, Tensor, Tensor]:
    count = self.size(0)
    rows = self.reshape([count, product_of(self.size()[1:])])
    previous = rows.index_select(0, (iota(count) - 1).clamp_min(0))
    is_first = (rows != previous).any([1]) | (iota(count) == 0)
    starts = is_first.nonzero().squeeze(1)
    return (
        self.index_select(0, starts),
        is_first.cumsum(0) - 1,
        starts.diff(1, 0, None, starts.new_full([1], count)),
    )


# The same after sorting the slices lexicographically.
@internal
def sorted_runs_of(self: Tensor) -> Tuple[Tensor, Tensor, Tensor]:
    rows = self.reshape([self.size(0), product_of(self.size()[1:])])
    order = iota(self.size(0))
    for column in range(-1 if is_always_below(self.size(0), 2) else rows.size(1) - 1, -1, -1):
        order = order.gather(0, rows.select(1, column).gather(0, order).argsort())
    values, runs, counts = runs_of(self.index_select(0, order))
    return values, runs.scatter(0, order, runs), counts


@internal
def slices_along(self: Tensor, dim: int) -> Tensor:
    slices = self.movedim(dim, 0)
    if 0 in slices.size()[1:]:
        raise RuntimeError(
            "unique cannot compare the empty slices along dimension {} of {}".format(dim, describe(self))
        )
    return slices


@internal
def or_empty(result: Tensor, is_wanted: bool) -> Tensor:
    return result if is_wanted else result.new_empty([0])


def _unique2(
    self: Tensor, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False
) -> Tuple[Tensor, Tensor, Tensor]:
    values, inverse, counts = sorted_runs_of(self.flatten())
    return values, or_empty(inverse.view(self.size()), return_inverse), or_empty(counts, return_counts)


def _unique(self: Tensor, sorted: bool = True, return_inverse: bool = False) -> Tuple[Tensor, Tensor]:
    values, inverse, counts = torch._unique2(self, sorted, return_inverse)
    return values, inverse


def unique_dim(
    self: Tensor, dim: int, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False
) -> Tuple[Tensor, Tensor, Tensor]:
    values, inverse, counts = sorted_runs_of(slices_along(self, dim))
    return values.movedim(0, dim), inverse, counts


def unique_dim_consecutive(
    self: Tensor, dim: int, return_inverse: bool = False, return_counts: bool = False
) -> Tuple[Tensor, Tensor, Tensor]:
    values, inverse, counts = runs_of(slices_along(self, dim))
    return values.movedim(0, dim), inverse, counts


def unique_consecutive(
    self: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: Optional[int] = None
) -> Tuple[Tensor, Tensor, Tensor]:
    if dim is not None and (dim != 0 or self.dim() != 1):
        return torch.unique_dim_consecutive(self, dim)
    values, inverse, counts = runs_of(self.flatten())
    return values, or_empty(inverse.view(self.size()), return_inverse), or_empty(counts, return_counts)
