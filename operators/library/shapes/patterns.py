# Diagonals, triangles and lists of combinations.

# For each element of a matrix, its column less its row.
@internal
def diagonal_numbers(rows: int, columns: int) -> Tensor:
    if rows == 0 or columns == 0:
        return iota(0).view([rows, columns])
    return iota(columns) - iota(rows).unsqueeze(1)


def eye(
    n: int,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return torch.eye(n, n, dtype=dtype, layout=layout)


def eye(
    n: int,
    m: int,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return (diagonal_numbers(n, m) == 0).to(chosen_dtype(dtype, layout, torch.float32))


def tril(self: Tensor, diagonal: int = 0) -> Tensor:
    if self.dim() > 1 and self.numel() == 0:
        return self.clone()
    return self.masked_fill(diagonal_numbers(self.size(-2), self.size(-1)) > diagonal, 0).contiguous()


def triu(self: Tensor, diagonal: int = 0) -> Tensor:
    if self.dim() > 1 and self.numel() == 0:
        return self.clone()
    return self.masked_fill(diagonal_numbers(self.size(-2), self.size(-1)) < diagonal, 0).contiguous()


def diag_embed(self: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    first = wrap_dim(self, dim1, 1)
    second = wrap_dim(self, dim2, 1)
    side = self.size(-1) + abs(offset)
    sizes = self.size()[:-1]
    sizes.insert(min(first, second), side)
    sizes.insert(max(first, second), side)
    result = self.new_zeros(sizes)
    result.diagonal(offset, first, second).copy_(self)
    return result


def diag(self: Tensor, diagonal: int = 0) -> Tensor:
    if self.dim() == 1:
        return self.diag_embed(diagonal)
    assert self.dim() == 2, "diag needs a vector or a matrix, but got {}".format(describe(self))
    return self.diagonal(diagonal).clone()


def diagflat(self: Tensor, offset: int = 0) -> Tensor:
    return self.flatten().diag_embed(offset)


def fill_diagonal_(self: Tensor, fill_value: Scalar, wrap: bool = False) -> Tensor:
    if self.dim() < 2 or (self.dim() > 2 and self.size() != [self.size(0)] * self.dim()):
        raise RuntimeError("fill_diagonal_ needs a matrix or equal sizes, but got {}".format(describe(self)))
    if wrap and self.dim() == 2:
        period = self.size(1) + 1
        return self.masked_fill_(diagonal_numbers(self.size(0), self.size(1)) % period == 0, fill_value)
    diagonal = self
    for dim in range(1, self.dim()):
        diagonal = diagonal.diagonal(0, -2, -1)
    diagonal.fill_(fill_value)
    return self


def block_diag(tensors: List[Tensor]) -> Tensor:
    if len(tensors) == 0:
        return torch.empty([1, 0])
    blocks = torch.atleast_2d(tensors)
    dtype = blocks[0].dtype
    for block in blocks:
        assert block.dim() == 2, "block_diag takes at most two dimensions, but got {}".format(describe(block))
        dtype = torch.promote_types(dtype, block.dtype)
    result = torch.zeros([torch.sum([block.size(dim) for block in blocks]) for dim in range(2)], dtype=dtype)
    rest = result
    for block in blocks:
        rest[: block.size(0), : block.size(1)].copy_(block)
        rest = rest[block.size(0) :, block.size(1) :]
    return result


# The rows and columns of the cells in a matrix whose row r holds counts[r] of them, from column firsts[r] on.
# Their number comes from the sizes, so that the result's shape does not depend on data.
@internal
def cells_by_row(firsts: Tensor, counts: Tensor, total: int, dtype: Optional[ScalarType]) -> Tensor:
    ends = counts.cumsum(0)
    rows = ends.new_zeros([total + 1]).index_add(0, ends, torch.ones_like(ends))[:total].cumsum(0)
    return converted(
        torch.stack([rows, iota(total) + (firsts + counts - ends).gather(0, rows)]), dtype, False, None
    )


@internal
def lower_triangle_size(rows: int, columns: int, offset: int) -> int:
    assert rows >= 0 and columns >= 0, "a matrix cannot have {} rows and {} columns".format(rows, columns)
    first = min(max(-offset, 0), rows)
    full = min(max(columns - offset - 1, first), rows)
    return (full - first) * (first + full + 2 * offset + 1) // 2 + (rows - full) * columns


def tril_indices(
    row: int,
    col: int,
    offset: int = 0,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    counts = (iota(row) + (offset + 1)).clamp(0, col)
    return cells_by_row(torch.zeros_like(counts), counts, lower_triangle_size(row, col, offset), dtype)


def triu_indices(
    row: int,
    col: int,
    offset: int = 0,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    firsts = (iota(row) + offset).clamp(0, col)
    return cells_by_row(firsts, col - firsts, row * col - lower_triangle_size(row, col, offset - 1), dtype)


def cartesian_prod(tensors: List[Tensor]) -> Tensor:
    for tensor in tensors:
        assert tensor.dim() == 1, "cartesian_prod needs vectors, but got {}".format(describe(tensor))
    if len(tensors) == 1:
        return tensors[0]
    return torch.stack([grid.flatten() for grid in torch.meshgrid(tensors)], 1)


def combinations(self: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    assert self.dim() == 1 and r >= 0, "combinations needs a vector and r >= 0, but got {} and {}".format(
        describe(self), r
    )
    if r == 0:
        return self.new_empty([0])
    places = iota(self.numel())
    chosen = places.unsqueeze(1)
    for step in range(1, r):
        pairs = (places >= chosen[:, -1:] + int(not with_replacement)).nonzero()
        chosen = torch.cat([chosen.index_select(0, pairs[:, 0]), pairs[:, 1:]], 1)
    return self.take(chosen)
