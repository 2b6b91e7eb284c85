# Table look-ups, and reductions over consecutive segments. A bag's mode is 0 for the sum, 1 the mean and 2
# the maximum.


def embedding(
    weight: Tensor,
    indices: Tensor,
    padding_idx: int = -1,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    assert weight.dim() == 2, "an embedding's weight must be a matrix, but is {}".format(describe(weight))
    return weight.index_select(0, indices.flatten()).view(indices.size() + [weight.size(1)])


def embedding_renorm_(self: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> Tensor:
    chosen = wrap_indices(as_index(indices), self.size(0)).flatten()
    rows = self.index_select(0, chosen)
    norms = torch.linalg_vector_norm(rows, norm_type, [1], True)
    return self.index_copy_(
        0, chosen, torch.where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows)
    )


# For each column of the `count` bags and the extra one: the first row that wins, or else the number of rows.
@internal
def first_in_bags(wins: Tensor, bags: Tensor, count: int) -> Tensor:
    places = where(wins, iota(wins.size(0)).unsqueeze(1), wins.size(0))
    return places.new_full([count + 1, wins.size(1)], wins.size(0)).index_reduce(0, bags, places, "amin")


# As in PyTorch, the first of equal elements takes the gradient, and NaN counts only in a bag's first row.
@internal
def bag_maxima(rows: Tensor, bags: Tensor, count: int) -> Tensor:
    places = iota(rows.size(0))
    none = places.new_full([count + 1, rows.size(1)], rows.size(0))
    is_later = none[:, 0].index_reduce(0, bags, places, "amin").index_select(0, bags) != places
    scores = rows.detach().masked_fill(rows.isnan() & is_later.unsqueeze(1), -math.inf)
    maxima = scores.new_zeros(none.size()).index_reduce(0, bags, scores, "amax", include_self=False)
    if not is_recorded(rows):
        return maxima
    wins = is_same_number(scores, maxima.index_select(0, bags))
    return torch.constant_pad_nd(rows, [0, 0, 0, 1]).gather(0, first_in_bags(wins, bags, count))


# The native kernel has no gradient and no form for a GPU, and would copy a table that it cannot read in place.
@internal
def reduces_bags_natively(weight: Tensor, scales: Tensor) -> bool:
    if is_recorded(weight) or is_recorded(scales) or weight.is_cuda:
        return False
    return (weight.dtype == torch.float32 or weight.dtype == torch.float64) and weight.is_contiguous()


# Only the first result matches PyTorch's. The others exist for its backward pass, and vary with its build.
def embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    sparse: bool = False,
    per_sample_weights: Optional[Tensor] = None,
    include_last_offset: bool = False,
    padding_idx: Optional[int] = None,
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    check_real(weight, "embedding_bag")
    count = offsets.numel() - int(include_last_offset)
    if (
        offsets.dim() != 1
        or count < 0
        or mode not in [0, 1, 2]
        or (mode != 0 and per_sample_weights is not None)
    ):
        raise RuntimeError("embedding_bag needs a vector of offsets, and takes weights only for a sum")
    chosen = indices.flatten()
    starts = as_index(offsets)
    if starts.numel() > 0:
        check_all(
            (starts[:1] == 0) & (torch.constant_pad_nd(starts[1:], [0, 1], chosen.numel()) >= starts),
            "the offsets of embedding_bag must start at 0, never fall, and not pass the number of indices",
        )
    padding = -1 if padding_idx is None else padding_idx % weight.size(0)
    # Indices that belong to no bag go to an extra one.
    bags = bin_totals(starts[1:], scalar_tensor(1, torch.int64), chosen.numel()).cumsum(0)
    bounds = starts if include_last_offset else torch.constant_pad_nd(starts, [0, 1], chosen.numel())
    sizes = bounds.diff()
    if padding >= 0:
        bags = bags.masked_fill(chosen == padding, count)
        sizes = torch.constant_pad_nd((chosen != padding).cumsum(0), [1, 0]).index_select(0, bounds).diff()
    scales = (
        weight.new_ones([]) if per_sample_weights is None else per_sample_weights.reshape([chosen.numel()])
    )
    if reduces_bags_natively(weight, scales):
        result = reduce_bags(weight, as_index(chosen), bounds, scales, padding, mode == 2)
    else:
        rows = torch.embedding(weight, chosen, -1, scale_grad_by_freq)
        if per_sample_weights is not None:
            rows = rows * scales.unsqueeze(1)
        if mode == 2:
            result = bag_maxima(rows, bags, count)[:count]
        else:
            result = rows.new_zeros([count + 1, weight.size(1)]).index_add(0, bags, rows)[:count]
    if mode == 1:
        result = result / sizes.clamp_min(1).unsqueeze(1)
    return result, bags, sizes, sizes


def _embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    sparse: bool = False,
    per_sample_weights: Optional[Tensor] = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    result, bags, sizes, _ = torch._embedding_bag_forward_only(
        weight,
        indices,
        offsets,
        scale_grad_by_freq,
        mode,
        sparse,
        per_sample_weights,
        include_last_offset,
        padding_idx,
    )
    if mode != 2:
        return result, bags, sizes, sizes
    # The backward operator needs the row of the table that each maximum came from.
    chosen = as_index(indices).flatten()
    wins = is_same_number(torch.embedding(weight.detach(), chosen), rows_of_bags(result.detach(), bags))
    winners = first_in_bags(wins, bags, result.size(0))[:-1]
    return result, bags, sizes, torch.constant_pad_nd(chosen, [0, 1]).take(winners)


def _embedding_bag_forward_only(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    sparse: bool = False,
    per_sample_weights: Optional[Tensor] = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    return torch.embedding_bag(
        weight,
        indices,
        offsets,
        scale_grad_by_freq,
        mode,
        sparse,
        per_sample_weights,
        include_last_offset,
        padding_idx if padding_idx >= 0 else None,
    )


# Unlike in a scatter, NaN takes the gradient, and the initial value takes no share of it at a tie.
@internal
def segment_extremes(initial: Tensor, dim: int, places: Tensor, data: Tensor, reduce: str) -> Tensor:
    return scattered(initial, dim, places, data, reduce)


@internal
def segment_extreme_gradient(
    grad: Tensor, data: Tensor, dim: int, places: Tensor, extremes: Tensor
) -> Tensor:
    wins = is_same_number(data, extremes.gather(dim, places))
    ties = scatter_sum(zeros_like(grad), dim, places, wins.to(grad.dtype))
    return only(wins, (grad / ties.clamp_min(1)).gather(dim, places))


@internal
def segment_bounds(lengths: Optional[Tensor], offsets: Optional[Tensor]) -> Tensor:
    if offsets is not None:
        return as_index(offsets)
    if lengths is None:
        raise RuntimeError("segment_reduce needs lengths or offsets")
    return torch.constant_pad_nd(as_index(lengths).cumsum(-1), [1, 0])


# Each element's segment. An extra first and last segment take what lies outside the bounds.
@internal
def segment_places(data: Tensor, dim: int, bounds: Tensor) -> Tensor:
    segments = torch.searchsorted(bounds, iota(data.size(dim)).expand(data.size()[: dim + 1]), right=True)
    return with_trailing(segments, data.dim() - dim - 1).expand(data.size())


def segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Optional[Tensor] = None,
    indices: Optional[Tensor] = None,
    offsets: Optional[Tensor] = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: Optional[Scalar] = None,
) -> Tensor:
    check_floating(data, "segment_reduce")
    dim = wrap_dim(data, axis)
    bounds = segment_bounds(lengths, offsets)
    if offsets is None and lengths is not None and not unsafe:
        check_all(
            (bounds[..., -1:] == data.size(dim)) & (lengths >= 0),
            "the lengths must add up to that of the data",
        )
    trailing = [1] * (data.dim() - dim - 1)
    sizes = data.size()
    sizes[dim] = bounds.size(-1) + 1
    start = (
        {"max": float("-inf"), "min": float("inf"), "prod": 1.0}.get(reduce, 0.0)
        if initial is None
        else float(initial)
    )
    places = segment_places(data, dim, bounds)
    base = data.new_full(sizes, start)
    if reduce in ["max", "min"]:
        result = segment_extremes(base, dim, places, data, reduce).slice(dim, 1, -1)
    else:
        result = scattered(base, dim, places, data, "sum" if reduce == "mean" else reduce).slice(dim, 1, -1)
    if reduce == "mean":
        counts = bounds.diff().view(result.size()[: dim + 1] + trailing)
        result = result / (counts if initial is None else counts.clamp_min(1))
    return result.contiguous()
