# Counting elements by the bin that they fall into.

# Adds up the weights by bin. Bin `count` takes what is not to be counted.
@internal
def bin_totals(bins: Tensor, weights: Tensor, count: int) -> Tensor:
    return weights.new_zeros([count + 1]).scatter_add(0, bins, weights.expand(bins.size()))[:count]


def bincount(self: Tensor, weights: Optional[Tensor] = None, minlength: int = 0) -> Tensor:
    if self.dim() != 1 or self.is_floating_point() or minlength < 0:
        raise RuntimeError(
            "bincount needs a vector of integers and a length of at least 0, but got {} and {}".format(
                describe(self), minlength
            )
        )
    if self.numel() == 0:
        return torch.zeros([minlength], dtype=torch.int64)
    count = max(int(self.max()) + 1, minlength)
    if weights is None:
        return bin_totals(self.long(), scalar_tensor(1, torch.int64), count)
    assert weights.size() == self.size(), "{} needs as many weights, but got {}".format(
        describe(self), describe(weights)
    )
    return bin_totals(self.long(), weights if weights.dtype == torch.float32 else weights.double(), count)


# The given range, or else that of the samples. One that is a single point grows by `margin` either way.
@internal
def outer_edges(samples: Tensor, given: List[float], margin: float) -> Tuple[float, float]:
    if len(given) > 0:
        low, high = given
    elif samples.numel() > 0:
        low, high = float(samples.min()), float(samples.max())
    else:
        low, high = 0.0, 1.0
    if not (torch.isfinite(low) and torch.isfinite(high) and low <= high):
        raise RuntimeError(
            "a histogram's range must be finite and in order, but is [{}, {}]".format(low, high)
        )
    return (low, high) if low < high else (low - margin, high + margin)


def histc(self: Tensor, bins: int = 100, min: Scalar = 0, max: Scalar = 0) -> Tensor:
    check_floating(self, "histc")
    assert bins > 0, "a histogram needs at least one bin, but got {}".format(bins)
    given = [float(min), float(max)]
    low, high = outer_edges(self, given[:0] if min == max and self.numel() > 0 else given, 1.0)
    samples = self.flatten()
    start = scalar_tensor(low, self.dtype)
    places = ((samples - start) * bins / (scalar_tensor(high, self.dtype) - start)).long().clamp(0, bins - 1)
    places = torch.where((samples >= low) & (samples <= high), places, bins)
    return bin_totals(places, scalar_tensor(1, torch.int64), bins).to(self.dtype)


def histogramdd(
    self: Tensor,
    bins: List[Tensor],
    range: Optional[List[float]] = None,
    weight: Optional[Tensor] = None,
    density: bool = False,
) -> Tuple[Tensor, List[Tensor]]:
    check_floating(self, "a histogram")
    if self.dim() < 2 or self.size(-1) != len(bins):
        raise RuntimeError(
            "the points {} need bins for each coordinate, but got {}".format(describe(self), len(bins))
        )
    places = scalar_tensor(0, torch.int64)
    is_inside = scalar_tensor(1, torch.bool)
    for samples, edges in zip(self.flatten(0, -2).unbind(1), bins):
        if edges.dim() != 1 or edges.numel() < 2 or edges.dtype != self.dtype:
            raise RuntimeError(
                "the edges {} must be a vector of two or more, with the samples' dtype".format(
                    describe(edges)
                )
            )
        is_inside = is_inside & (samples >= edges[0]) & (samples <= edges[-1])
        places = places * (edges.numel() - 1) + torch.searchsorted(edges[1:-1], samples, right=True)
    sizes = [edges.numel() - 1 for edges in bins]
    weights = scalar_tensor(1, torch.int64) if weight is None else weight.reshape(places.size())
    totals = bin_totals(torch.where(is_inside, places, product_of(sizes)), weights, product_of(sizes))
    result = totals.to(self.dtype).view(sizes)
    if density:
        result = result / result.sum()
        for dim, edges in enumerate(bins):
            result = result / along(edges.diff(), dim, len(bins))
    return result, [edges.clone() for edges in bins]


def histogramdd(
    self: Tensor,
    bins: List[int],
    range: Optional[List[float]] = None,
    weight: Optional[Tensor] = None,
    density: bool = False,
) -> Tuple[Tensor, List[Tensor]]:
    given: List[float] = []
    if range is not None:
        assert len(range) == 2 * len(bins), "the range {} needs two ends for each coordinate".format(range)
        given = range
    edges: List[Tensor] = []
    for dim, count in enumerate(bins):
        low, high = outer_edges(self.select(-1, dim), given[2 * dim : 2 * dim + 2], 0.5)
        edges.append(torch.linspace(low, high, count + 1, dtype=self.dtype))
    return torch.histogramdd(self, edges, None, weight, density)


def histogramdd(
    self: Tensor,
    bins: int,
    range: Optional[List[float]] = None,
    weight: Optional[Tensor] = None,
    density: bool = False,
) -> Tuple[Tensor, List[Tensor]]:
    return torch.histogramdd(self, [bins] * self.size(-1), range, weight, density)


def histogram(
    self: Tensor, bins: Tensor, *, weight: Optional[Tensor] = None, density: bool = False
) -> Tuple[Tensor, Tensor]:
    counts, edges = torch.histogramdd(self.reshape([self.numel(), 1]), [bins], None, weight, density)
    return counts, edges[0]


def histogram(
    self: Tensor,
    bins: int = 100,
    *,
    range: Optional[List[float]] = None,
    weight: Optional[Tensor] = None,
    density: bool = False,
) -> Tuple[Tensor, Tensor]:
    counts, edges = torch.histogramdd(self.reshape([self.numel(), 1]), [bins], range, weight, density)
    return counts, edges[0]
