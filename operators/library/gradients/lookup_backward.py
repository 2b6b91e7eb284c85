# The operators that PyTorch's own backward graphs use for the derivatives of grid sampling, embedding bags and
# reductions over segments.


# Along one dimension of the input: the pixels that each point reads, their weights, and the weights' slopes by the
# point's coordinate. Each has the batch, the taps and the points.
@internal
def grid_taps(
    coordinates: Tensor, size: int, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tuple[Tensor, Tensor, Tensor]:
    margin = 0.0 if align_corners else 0.5
    span = size - 1 + 2 * margin
    raw = grid_positions(coordinates.unsqueeze(1), size, align_corners)
    if interpolation_mode == 2:
        around = raw.floor() + along(iota(4) - 1, 1, 3)
        gap = (raw - around).abs()
        slopes = where(gap <= 1, (3.75 * gap - 4.5) * gap, (7.5 - 2.25 * gap) * gap - 6)
        places = brought_inside(around, size, padding_mode, align_corners)
        return places, cubic_kernel(gap, -0.75), slopes * (raw - around).sign() * (span / 2)
    position = brought_inside(raw, size, padding_mode, align_corners)
    if interpolation_mode == 1:
        return position.round(), torch.ones_like(position), torch.zeros_like(position)
    slope = torch.full_like(position, span / 2)
    if padding_mode == 2 and span > 0:
        slope = where((raw + margin).remainder(2 * span) < span, slope, -slope)
    if padding_mode != 0:
        slope = where((position > 0) & (position < size - 1), slope, 0)
    below = position.floor()
    return (
        torch.cat([below, below + 1], 1),
        torch.cat([below + 1 - position, position - below], 1),
        torch.cat([-slope, slope], 1),
    )


# The products of one factor for each dimension, for every choice of their taps.
@internal
def over_all_taps(factors: List[Tensor]) -> Tensor:
    result = factors[0]
    for factor in factors[1:]:
        result = (result.unsqueeze(2) * factor.unsqueeze(1)).flatten(1, 2)
    return result


@internal
def grid_gradients(
    grad: Tensor, input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tuple[Tensor, Tensor]:
    count = input.dim() - 2
    if grid.size(-1) != count or grad.size() != input.size()[:2] + grid.size()[1:-1]:
        raise RuntimeError(
            "the gradient {} does not suit the input {} and the grid {}".format(
                describe(grad), describe(input), describe(grid)
            )
        )
    points = widened(grid).flatten(1, -2).unbind(-1)
    positions: List[Tensor] = []
    weights: List[Tensor] = []
    slopes: List[Tensor] = []
    for axis in range(count):
        place, weight, slope = grid_taps(
            points[count - 1 - axis], input.size(axis + 2), interpolation_mode, padding_mode, align_corners
        )
        positions.append(place.unflatten(1, [1] * (axis + 1) + [place.size(1)] + [1] * (count - 1 - axis)))
        weights.append(weight)
        slopes.append(slope)
    spread = widened(grad).flatten(2).unsqueeze(2)
    shares = spread * over_all_taps(weights).unsqueeze(1)
    places, is_inside = pixel_places(input, positions)
    of_input = shares.new_zeros(input.flatten(2).size()).scatter_add(
        2, places, where(is_inside, shares.flatten(2), 0)
    )
    of_taps = (pixels_at(input, positions).reshape(shares.size()) * spread).sum([1])
    of_points = [
        (of_taps * over_all_taps(weights[:axis] + [slopes[axis]] + weights[axis + 1 :])).sum([1])
        for axis in range(count - 1, -1, -1)
    ]
    return of_input.view(input.size()).to(input.dtype), torch.stack(of_points, -1).view(grid.size()).to(
        grid.dtype
    )


def grid_sampler_2d_backward(
    grad_output: Tensor,
    input: Tensor,
    grid: Tensor,
    interpolation_mode: int,
    padding_mode: int,
    align_corners: bool,
    output_mask: List[bool],
) -> Tuple[Tensor, Tensor]:
    return grid_gradients(grad_output, input, grid, interpolation_mode, padding_mode, align_corners)


def grid_sampler_3d_backward(
    grad_output: Tensor,
    input: Tensor,
    grid: Tensor,
    interpolation_mode: int,
    padding_mode: int,
    align_corners: bool,
    output_mask: List[bool],
) -> Tuple[Tensor, Tensor]:
    return grid_gradients(grad_output, input, grid, interpolation_mode, padding_mode, align_corners)


# Each index's row of the gradient. Those in no bag have the number after the last bag's.
@internal
def rows_of_bags(grad: Tensor, bags: Tensor) -> Tensor:
    return torch.constant_pad_nd(grad, [0, 0, 0, 1]).index_select(0, bags)


def _embedding_bag_dense_backward(
    grad: Tensor,
    indices: Tensor,
    offset2bag: Tensor,
    bag_size: Tensor,
    maximum_indices: Tensor,
    num_weights: int,
    scale_grad_by_freq: bool,
    mode: int,
    per_sample_weights: Optional[Tensor],
    padding_idx: int = -1,
) -> Tensor:
    sizes = bag_size.unsqueeze(1)
    if mode == 2:
        table = grad.new_zeros([num_weights, grad.size(1)])
        return table.scatter_add(0, maximum_indices, where(sizes > 0, grad, 0))
    rows = rows_of_bags(grad / sizes.clamp_min(1) if mode == 1 else grad, offset2bag)
    if per_sample_weights is not None:
        rows = rows * per_sample_weights.reshape([-1, 1])
    return torch.embedding_backward(
        rows, indices.flatten(), num_weights, padding_idx, scale_grad_by_freq, False
    )


def _embedding_bag_backward(
    grad: Tensor,
    indices: Tensor,
    offsets: Tensor,
    offset2bag: Tensor,
    bag_size: Tensor,
    maximum_indices: Tensor,
    num_weights: int,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Optional[Tensor],
    padding_idx: int = -1,
) -> Tensor:
    if sparse:
        raise NotImplementedError("a sparse gradient is not supported; make the embedding with sparse=False")
    return torch._embedding_bag_dense_backward(
        grad,
        indices,
        offset2bag,
        bag_size,
        maximum_indices,
        num_weights,
        scale_grad_by_freq,
        mode,
        per_sample_weights,
        padding_idx,
    )


def _embedding_bag_per_sample_weights_backward(
    grad: Tensor,
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    offset2bag: Tensor,
    mode: int,
    padding_idx: int = -1,
) -> Tensor:
    return (rows_of_bags(grad, offset2bag) * torch.embedding(weight, indices.flatten())).sum([1])


def _segment_reduce_backward(
    grad: Tensor,
    output: Tensor,
    data: Tensor,
    reduce: str,
    *,
    lengths: Optional[Tensor] = None,
    offsets: Optional[Tensor] = None,
    axis: int = 0,
    initial: Optional[Scalar] = None,
) -> Tensor:
    if reduce == "prod":
        raise NotImplementedError(
            "the gradient of a product over segments is not supported in a traced graph"
        )
    dim = wrap_dim(data, axis)
    bounds = segment_bounds(lengths, offsets)
    places = segment_places(data, dim, bounds)
    trailing = [1] * (data.dim() - dim - 1)
    around = [0, 0] * len(trailing) + [1, 1]
    if reduce in ["max", "min"]:
        return segment_extreme_gradient(
            torch.constant_pad_nd(grad, around), data, dim, places, torch.constant_pad_nd(output, around)
        )
    counts = bounds.diff().view(grad.size()[: dim + 1] + trailing)
    return torch.constant_pad_nd(grad / counts if reduce == "mean" else grad, around).gather(dim, places)
