# Reading images at the points of a grid.

# Turns coordinates between -1 and 1 into positions along a dimension of `size`.
@internal
def grid_positions(coordinates: Tensor, size: int, align_corners: bool) -> Tensor:
    margin = 0.0 if align_corners else 0.5
    return (coordinates + 1) * ((size - 1 + 2 * margin) / 2) - margin


# The padding modes are 0 for zeros, 1 for the border and 2 for reflection. The last two give a position
# on the border no gradient.
@internal
def brought_inside(positions: Tensor, size: int, padding_mode: int, align_corners: bool) -> Tensor:
    margin = 0.0 if align_corners else 0.5
    span = size - 1 + 2 * margin
    if padding_mode == 2 and span > 0:
        mirrored = span - ((positions + margin).remainder(2 * span) - span).abs() - margin
        # Reflecting a position that lies inside would only round it.
        is_inside = (positions > 0) & (positions < size - 1)
        return torch.where(is_inside, positions, mirrored.clamp(0, size - 1))
    return positions if padding_mode == 0 else positions.clamp(0, size - 1)


# The numbers of the pixels at whole positions, one tensor of them for each spatial dimension, and which lie inside.
# Past the batch and the channels, the positions' dimensions broadcast, and are flattened.
@internal
def pixel_places(input: Tensor, positions: List[Tensor]) -> Tuple[Tensor, Tensor]:
    numbers = scalar_tensor(0, torch.int64)
    is_inside = scalar_tensor(1, torch.bool)
    for axis in range(len(positions)):
        size = input.size(axis + 2)
        is_inside = is_inside & ((positions[axis] >= 0) & (positions[axis] < size))
        numbers = numbers * size + positions[axis].to(torch.int64).clamp(0, size - 1)
    return numbers.flatten(2).expand([-1, input.size(1), -1]), is_inside.flatten(2)


# Zero outside.
@internal
def pixels_at(input: Tensor, positions: List[Tensor]) -> Tensor:
    places, is_inside = pixel_places(input, positions)
    if is_always_below(input.size(1), 8):
        return torch.where(is_inside, input.flatten(2).gather(2, places), 0)
    # With its channels side by side, a pixel is read in whole vectors.
    return torch.where(is_inside, input.flatten(2).mT.contiguous().gather(1, places.mT).mT, 0)


# The pixels around each position, four along each dimension, are padded one by one.
@internal
def cubic_samples(input: Tensor, positions: List[Tensor], padding_mode: int, align_corners: bool) -> Tensor:
    count = len(positions)
    places: List[Tensor] = []
    weights = scalar_tensor(1, positions[0].dtype)
    for axis in range(count):
        position = positions[axis].unflatten(1, [1] * count)
        around = position.floor() + along(iota(4) - 1, axis + 1, count + 2)
        weights = weights * cubic_kernel((position - around).abs(), -0.75)
        places.append(brought_inside(around, input.size(axis + 2), padding_mode, align_corners))
    pixels = pixels_at(input, [place.unsqueeze(1) for place in places])
    return (pixels.unflatten(2, [1 << 2 * count, -1]) * weights.flatten(1, count).unsqueeze(1)).sum([2])


# The interpolation modes are 0 for linear, 1 for nearest and 2 for cubic.
def grid_sampler(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    count = input.dim() - 2
    if count not in [2, 3] or [grid.dim(), grid.size(0), grid.size(-1)] != [
        input.dim(),
        input.size(0),
        count,
    ]:
        raise RuntimeError("the grid {} does not suit the input {}".format(describe(grid), describe(input)))
    if 0 in input.size()[2:]:
        raise RuntimeError("the spatial dimensions of {} must not be empty".format(describe(input)))
    sizes = input.size()[:2] + grid.size()[1:-1]
    # PyTorch looks at the dtypes later, and skips some of that if there is nothing to compute.
    if count == 3 or 0 not in sizes:
        check_floating(input, "grid_sample")
    if grid.dtype != input.dtype and 0 not in sizes:
        raise RuntimeError("the grid {} must have the dtype of {}".format(describe(grid), describe(input)))
    # The grid names the last dimension first.
    points = widened(grid).flatten(1, -2).unsqueeze(1).unbind(-1)
    positions = [
        grid_positions(points[count - 1 - axis], input.size(axis + 2), align_corners) for axis in range(count)
    ]
    if interpolation_mode == 2:
        return (
            cubic_samples(input, positions, padding_mode, align_corners)
            .to(input.dtype)
            .contiguous()
            .view(sizes)
        )
    positions = [
        brought_inside(positions[axis], input.size(axis + 2), padding_mode, align_corners)
        for axis in range(count)
    ]
    if interpolation_mode == 1:
        return tied_to(
            pixels_at(input, [position.round() for position in positions]).contiguous().view(sizes), grid
        )
    result = scalar_tensor(0, points[0].dtype)
    for corner in range(1 << count):
        corners = [positions[axis].floor() + (corner >> axis & 1) for axis in range(count)]
        share = pixels_at(input, corners)
        for axis in range(count):
            # An absolute value would have no slope at a pixel's centre.
            share = share * (
                1
                - (
                    corners[axis] - positions[axis]
                    if corner >> axis & 1 == 1
                    else positions[axis] - corners[axis]
                )
            )
        result = result + share
    return result.to(input.dtype).contiguous().view(sizes)


def grid_sampler_2d(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    return torch.grid_sampler(input, grid, interpolation_mode, padding_mode, align_corners)


def grid_sampler_3d(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    return torch.grid_sampler(input, grid, interpolation_mode, padding_mode, align_corners)


def affine_grid_generator(theta: Tensor, size: List[int], align_corners: bool) -> Tensor:
    count = len(size) - 2
    if count not in [2, 3] or theta.size() != [size[0], count, count + 1]:
        raise RuntimeError("the transforms {} do not suit images of shape {}".format(describe(theta), size))
    columns = theta.view([size[0]] + [1] * count + [count, count + 1]).unbind(-1)
    grid = columns[count]
    for axis in range(count):
        length = size[axis + 2]
        reach = 1.0 if align_corners and length > 1 else (length - 1) / length
        # The grid names the last dimension first.
        grid = (
            grid
            + along(torch.linspace(-reach, reach, length, dtype=theta.dtype), axis, count + 1)
            * columns[count - 1 - axis]
        )
    return grid.contiguous()
