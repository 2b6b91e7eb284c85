# Differences, numerical gradients and the trapezoid rule.


def diff(
    self: Tensor, n: int = 1, dim: int = -1, prepend: Optional[Tensor] = None, append: Optional[Tensor] = None
) -> Tensor:
    assert n >= 0, "diff: the order must not be negative, but is {}".format(n)
    parts = [self]
    if prepend is not None and n > 0:
        parts.insert(0, prepend)
    if append is not None and n > 0:
        parts.append(append)
    result = self if len(parts) == 1 and n > 0 else torch.cat(parts, dim)
    for order in range(min(n, result.size(dim) + 1)):
        later = result.slice(dim, 1)
        earlier = result.slice(dim, 0, -1)
        result = later != earlier if result.dtype == torch.bool else later - earlier
    return result


@internal
def as_real(self: Tensor) -> Tensor:
    return self if self.is_floating_point() or self.is_complex() else self.to(torch.float32)


# The slope at the first of `samples`, from the line or parabola through them. Steps may be negative.
@internal
def slope_at_edge(samples: List[Tensor], near: Tensor, far: Tensor, edge_order: int) -> Tensor:
    slope = (samples[1] - samples[0]) / near
    if edge_order == 1:
        return slope
    return slope - ((samples[2] - samples[1]) / far - slope) * (near / (near + far))


# `steps` holds the distances between neighbours along `dim`, or the one distance that they all have.
@internal
def gradient_along(self: Tensor, dim: int, steps: Tensor, edge_order: int) -> Tensor:
    size = self.size(dim)
    if edge_order not in [1, 2] or size <= edge_order or steps.size() not in [steps.size()[:0], [size - 1]]:
        raise RuntimeError(
            "gradient needs an edge order of 1 or 2, more samples than that along dimension {} of {}, "
            "and a coordinate for each".format(dim, describe(self))
        )
    values = as_real(self)
    if steps.dim() == 0:
        middle = (values.slice(dim, 2) - values.slice(dim, 0, -2)) / (steps * 2)
        ends = [steps, steps, steps, steps]
    else:
        gaps = along(steps, wrap_dim(self, dim), self.dim())
        slopes = values.diff(1, dim) / gaps
        before = gaps.slice(dim, 0, -1)
        after = gaps.slice(dim, 1)
        middle = (slopes.slice(dim, 0, -1) * after + slopes.slice(dim, 1) * before) / (before + after)
        ends = [gaps.narrow(dim, place, 1) for place in [0, edge_order - 1, -1, -edge_order]]
    first = slope_at_edge(
        [values.narrow(dim, place, 1) for place in range(edge_order + 1)], ends[0], ends[1], edge_order
    )
    last = slope_at_edge(
        [values.narrow(dim, -1 - place, 1) for place in range(edge_order + 1)], -ends[2], -ends[3], edge_order
    )
    return torch.cat([first, middle, last], dim)


@internal
def gradients(self: Tensor, steps: List[Tensor], dims: List[int], edge_order: int) -> List[Tensor]:
    if len(steps) != len(dims) or len(dims) > len(chosen_dims(self, dims)):
        raise RuntimeError("gradient needs one spacing for each of the dimensions {}".format(dims))
    return [gradient_along(self, dims[place], steps[place], edge_order) for place in range(len(dims))]


def gradient(
    self: Tensor,
    *,
    spacing: Optional[Scalar] = None,
    dim: Optional[BroadcastingList1[int]] = None,
    edge_order: int = 1,
) -> List[Tensor]:
    dims = chosen_dims(self, None) if dim is None else dim
    step = scalar_tensor(1.0 if spacing is None else float(spacing), torch.float64)
    return gradients(self, [step] * len(dims), dims, edge_order)


def gradient(
    self: Tensor, *, spacing: List[Scalar], dim: Optional[BroadcastingList1[int]] = None, edge_order: int = 1
) -> List[Tensor]:
    steps = [scalar_tensor(step, torch.float64) for step in spacing]
    return gradients(self, steps, chosen_dims(self, None) if dim is None else dim, edge_order)


def gradient(
    self: Tensor, *, spacing: List[Tensor], dim: Optional[BroadcastingList1[int]] = None, edge_order: int = 1
) -> List[Tensor]:
    steps = [as_real(coordinates.diff()) for coordinates in spacing]
    return gradients(self, steps, chosen_dims(self, None) if dim is None else dim, edge_order)


# Twice the area of each trapezoid.
@internal
def doubled_areas(y: Tensor, x: Tensor, dim: int) -> Tensor:
    at = wrap_dim(y, dim)
    if x.dim() == 1:
        assert x.numel() == y.size(at), "{} needs a sample point for each value, but got {}".format(
            describe(y), describe(x)
        )
        points = along(x, at, y.dim())
    else:
        points = x.view([1] * (y.dim() - x.dim()) + x.size())
    return neighbour_sums(y, at) * (points.slice(at, 1) - points.slice(at, 0, -1))


@internal
def neighbour_sums(y: Tensor, dim: int) -> Tensor:
    assert y.dtype != torch.bool, "the trapezoid rule does not take bool tensors"
    return y.slice(dim, 0, -1) + y.slice(dim, 1)


def trapezoid(y: Tensor, x: Tensor, *, dim: int = -1) -> Tensor:
    if y.size(dim) == 0:
        return y.sum([dim]).to(y.dtype)
    return doubled_areas(y, x, dim).sum([wrap_dim(y, dim)]) / 2


def trapezoid(y: Tensor, *, dx: Scalar = 1, dim: int = -1) -> Tensor:
    if y.size(dim) == 0:
        return y.sum([dim]).to(y.dtype)
    return neighbour_sums(y, dim).sum([dim]) * (dx / 2)


def trapz(y: Tensor, x: Tensor, *, dim: int = -1) -> Tensor:
    return torch.trapezoid(y, x, dim=dim)


def trapz(y: Tensor, *, dx: float = 1.0, dim: int = -1) -> Tensor:
    return torch.trapezoid(y, dx=dx, dim=dim)


def cumulative_trapezoid(y: Tensor, x: Tensor, *, dim: int = -1) -> Tensor:
    return doubled_areas(y, x, dim).cumsum(wrap_dim(y, dim)) / 2


def cumulative_trapezoid(y: Tensor, *, dx: Scalar = 1, dim: int = -1) -> Tensor:
    return (neighbour_sums(y, dim) * (dx / 2)).cumsum(dim)
