# What the compiler calls for loops that stay loops. "Rows" are the values of all trips, stacked.


@internal
def row_of_trip(rows: Tensor, trip: int) -> Tensor:
    return rows.select(0, trip)


@internal
def store_row(rows: Tensor, trip: int, item: Tensor) -> Tensor:
    return rows.select(0, trip).copy_(item)


@internal
def trip_from_end(count: int, trips: int) -> int:
    return trips - 1 - count


@internal
def sum_of_counts(a: int, b: int) -> int:
    return a + b


@internal
def rows_along(self: Tensor, dim: int) -> Tensor:
    return self.movedim(dim, 0)


@internal
def as_one_row(item: Tensor) -> Tensor:
    return item.unsqueeze(0)


@internal
def own_item(item: Tensor) -> Tensor:
    return item.clone()


# `stack` or `cat` of all the rows, which must be alike.
@internal
def join_rows(pieces: List[Tensor], dim: int, stacks: bool) -> Tensor:
    rank = pieces[0].dim() - (0 if stacks else 1)
    assert dim >= -rank and dim < rank, "the dimension is out of range"
    at = dim + rank if dim < 0 else dim
    result = joined([piece.movedim(0, at) for piece in pieces], at, pieces[0].dtype, torch.contiguous_format)
    return result if stacks else result.flatten(at, at + 1)


@internal
def laid_out_gradient(grad: Tensor, stride: List[int]) -> Tensor:
    if not ops.prim.AutogradAnyNonZero(grad) or grad.stride() == stride:
        return grad
    return allocate(grad.size(), stride, grad.dtype).copy_(grad)
