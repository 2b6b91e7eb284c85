# Subscripts with index tensors and masks, as NumPy defines them.


@internal
def is_mask(index: Tensor) -> bool:
    return index.dtype == torch.bool or index.dtype == torch.uint8


@internal
def check_mask(self: Tensor, dim: int, mask: Tensor) -> None:
    if mask.dim() == 0:
        raise NotImplementedError("indexing with a mask that has no dimensions is not supported")
    if self.size()[dim : dim + mask.dim()] != mask.size():
        raise IndexError(
            "the mask {} does not fit {} at dimension {}".format(describe(mask), describe(self), dim)
        )


# The indexed dimensions, and row-major positions within those, in the indices' broadcast shape.
@internal
def flat_positions(self: Tensor, indices: List[Optional[Tensor]]) -> Tuple[List[int], Tensor]:
    dims: List[int] = []
    positions: List[Tensor] = []
    dim = 0
    for index in indices:
        assert dim < self.dim(), "too many indices for {}".format(describe(self))
        covered = 1
        if index is not None:
            if is_mask(index):
                check_mask(self, dim, index)
                covered = index.dim()
                found = index.flatten().nonzero().squeeze(1)
            else:
                found = wrap_indices(as_index(index), self.size(dim))
            if len(positions) > 0:
                found = positions[-1] * product_of(self.size()[dim : dim + covered]) + found
            positions.append(found)
            dims += [dim + step for step in range(covered)]
        dim += covered
    assert len(positions) > 0, "at least one index must be a tensor"
    return dims, positions[-1]


# Indexed dimensions stay where they are if they are neighbours, and otherwise go to the front.
@internal
def side_by_side(self: Tensor, dims: List[int]) -> Tuple[Tensor, int]:
    if dims[-1] - dims[0] == len(dims) - 1:
        return self, dims[0]
    return self.movedim(dims, [place for place in range(len(dims))]), 0


def index(self: Tensor, indices: List[Optional[Tensor]]) -> Tensor:
    dims, positions = flat_positions(self, indices)
    source, at = side_by_side(self, dims)
    picked = source.flatten(at, at + len(dims) - 1).index_select(at, positions.flatten())
    result = picked.view(picked.size()[:at] + positions.size() + picked.size()[at + 1 :])
    if self.is_contiguous() or result.numel() == 0:
        return result
    # The dimensions that were not indexed keep their order in memory.
    for dim in dims:
        source = source.select(at, 0)
    for dim in range(positions.dim()):
        source = source.unsqueeze(at)
    return laid_out_like(result, source.expand(result.size()))


# Whether `count` dimensions from `at` on have a view as one.
@internal
def are_joined(self: Tensor, at: int, count: int) -> bool:
    for dim in range(at, at + count - 1):
        if self.stride(dim) != self.stride(dim + 1) * self.size(dim + 1):
            return False
    return True


# The distance in memory from the first element of `self` to each element that is picked by `positions`,
# which are row-major in the `count` dimensions from `at` on.
@internal
def offsets_of(self: Tensor, at: int, count: int, positions: Tensor) -> Tensor:
    rank = self.dim() - count + 1
    rest = along(positions, at, rank)
    offsets = torch.zeros_like(rest)
    for dim in range(at + count - 1, at - 1, -1):
        offsets = offsets + rest % self.size(dim) * self.stride(dim)
        rest = rest // self.size(dim)
    for axis in range(rank):
        if axis != at:
            dim = axis if axis < at else axis + count - 1
            offsets = offsets + along(iota(self.size(dim)), axis, rank) * self.stride(dim)
    return offsets


@internal
def put_at_positions(self: Tensor, indices: List[Optional[Tensor]], values: Tensor, how: str) -> Tensor:
    dims, positions = flat_positions(self, indices)
    target, at = side_by_side(self, dims)
    count = len(dims)
    sizes = target.size()[:at] + positions.size() + target.size()[at + count :]
    source = values
    for extra in range(values.dim() - len(sizes)):
        source = source.squeeze(0)
    source = source.expand(sizes)
    is_joined = are_joined(target, at, count)
    if not is_joined and writes_sparsely(self, values, how) and min(self.stride()) >= 0:
        offsets = offsets_of(target, at, count, positions.flatten())
        scatter_in_place(memory_under(self), 0, offsets.flatten(), source.flatten(), how)
        return self
    flat = target.flatten(at, at + count - 1)
    places = spread_over(flat, at, positions.flatten())
    if is_joined:
        scatter_in_place(flat, at, places, source.reshape(places.size()), how)
    else:
        target.copy_(scattered(flat, at, places, source.reshape(places.size()), how).view(target.size()))
    return self


# Only a single value is converted to `dtype`. Without that, a number of values that varies needs no guard.
@internal
def is_single_value(values: Tensor, dtype: ScalarType) -> bool:
    return always_equals(values.numel(), 1) if values.dtype == dtype else values.numel() == 1


def index_put_(
    self: Tensor, indices: List[Optional[Tensor]], values: Tensor, accumulate: bool = False
) -> Tensor:
    # One value under one mask needs no positions, whose number would depend on the data.
    if len(indices) == 1 and not accumulate:
        mask = indices[0]
        if mask is not None:
            if is_mask(mask) and is_single_value(values, self.dtype):
                check_mask(self, 0, mask)
                chosen = mask.to(torch.bool).view(mask.size() + [1] * (self.dim() - mask.dim()))
                return self.copy_(torch.where(chosen, values.view([]).to(self.dtype), self))
    return put_at_positions(self, indices, values, "sum" if accumulate else "copy")


def index_put(
    self: Tensor, indices: List[Optional[Tensor]], values: Tensor, accumulate: bool = False
) -> Tensor:
    return self.clone().index_put_(indices, values, accumulate)


# Older files give their indices as a plain list of tensors.
@internal
def as_optionals(tensors: List[Tensor]) -> List[Optional[Tensor]]:
    optionals: List[Optional[Tensor]] = []
    for tensor in tensors:
        optionals.append(tensor)
    return optionals


def index(self: Tensor, indices: List[Tensor]) -> Tensor:
    return torch.index(self, as_optionals(indices))


def index_put_(self: Tensor, indices: List[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
    return self.index_put_(as_optionals(indices), values, accumulate)


def index_put(self: Tensor, indices: List[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
    return self.index_put(as_optionals(indices), values, accumulate)


def _unsafe_index(self: Tensor, indices: List[Optional[Tensor]]) -> Tensor:
    return torch.index(self, indices)


def _unsafe_index_put(
    self: Tensor, indices: List[Optional[Tensor]], values: Tensor, accumulate: bool = False
) -> Tensor:
    return self.index_put(indices, values, accumulate)


def _index_put_impl_(
    self: Tensor,
    indices: List[Optional[Tensor]],
    values: Tensor,
    accumulate: bool = False,
    unsafe: bool = False,
) -> Tensor:
    return self.index_put_(indices, values, accumulate)


@internal
def clamped_indices(self: Tensor, indices: List[Optional[Tensor]]) -> List[Optional[Tensor]]:
    clamped: List[Optional[Tensor]] = []
    for dim, index in enumerate(indices):
        clamped.append(None if index is None else index.clamp(-self.size(dim), self.size(dim) - 1))
    return clamped


def _unsafe_masked_index(self: Tensor, mask: Tensor, indices: List[Optional[Tensor]], fill: Scalar) -> Tensor:
    if self.numel() == 0:
        padded = self.new_full([max(size, 1) for size in self.size()], fill)
        return torch.index(padded, clamped_indices(padded, indices))
    return torch.index(self, clamped_indices(self, indices)).masked_fill(mask.logical_not(), fill)


def _unsafe_masked_index_put_accumulate(
    self: Tensor, mask: Tensor, indices: List[Optional[Tensor]], values: Tensor
) -> Tensor:
    if self.numel() == 0:
        return self.clone()
    return self.index_put(clamped_indices(self, indices), values.masked_fill(mask.logical_not(), 0), True)
