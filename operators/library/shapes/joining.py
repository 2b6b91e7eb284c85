# Operators that assemble a new tensor from copies of others.

# Nothing is checked: the parts must agree in every dimension but `dim`.
@internal
def joined(parts: List[Tensor], dim: int, dtype: ScalarType, memory_format: MemoryFormat) -> Tensor:
    sizes = parts[0].size()
    sizes[dim] = torch.sum([part.size(dim) for part in parts])
    result = allocate(sizes, strides_for(sizes, memory_format), dtype)
    start = 0
    for part in parts:
        length = part.size(dim)
        if length > 0 or is_recorded(part):
            result.narrow(dim, start, length).copy_(part)
        start += length
    return result


# Such as the results of a long loop's trips.
@internal
def is_long_and_alike(tensors: List[Tensor]) -> bool:
    return len(tensors) > 32 and are_alike(tensors)


def cat(tensors: List[Tensor], dim: int = 0) -> Tensor:
    assert len(tensors) > 0, "cat needs at least one tensor"
    if is_long_and_alike(tensors):
        return join_alike(tensors, wrap_dim(tensors[0], dim))
    dtype = tensors[0].dtype
    memory_format = suggested_format(tensors[0])
    parts: List[Tensor] = []
    for tensor in tensors:
        assert tensor.dim() > 0, "cat cannot join a tensor without dimensions; use stack"
        dtype = torch.promote_types(dtype, tensor.dtype)
        if suggested_format(tensor) != memory_format:
            memory_format = torch.contiguous_format
        # An empty vector goes with any shape.
        if tensor.dim() > 1 or tensor.numel() > 0:
            parts.append(tensor)
    if len(parts) == 0:
        return joined(tensors, 0, dtype, torch.contiguous_format)
    at = wrap_dim(parts[0], dim)
    sizes = parts[0].size()
    for part in parts:
        if part.dim() == len(sizes):
            sizes[at] = part.size(at)
        if part.size() != sizes:
            raise RuntimeError(
                "cat: {} and {} may differ only in dimension {}".format(
                    describe(parts[0]), describe(part), at
                )
            )
    result = joined(parts, at, dtype, memory_format)
    if len(parts) < len(tensors):
        for tensor in tensors:
            if tensor.size() == [0]:
                result = tied_to(result, tensor)
    return result


def concat(tensors: List[Tensor], dim: int = 0) -> Tensor:
    return torch.cat(tensors, dim)


def concatenate(tensors: List[Tensor], dim: int = 0) -> Tensor:
    return torch.cat(tensors, dim)


def stack(tensors: List[Tensor], dim: int = 0) -> Tensor:
    if is_long_and_alike(tensors):
        lead = wrap_dim(tensors[0], dim, 1)
        if lead < tensors[0].dim():
            return join_alike(tensors, lead).unflatten(lead, [len(tensors), tensors[0].size(lead)])
        if lead < 3:
            return join_alike(tensors, lead)
    for tensor in tensors:
        if tensor.size() != tensors[0].size():
            raise RuntimeError(
                "stack: {} and {} differ in shape".format(describe(tensors[0]), describe(tensor))
            )
    assert len(tensors) > 0, "stack needs at least one tensor"
    at = wrap_dim(tensors[0], dim, 1)
    if at == tensors[0].dim():
        return torch.cat([tensor.unsqueeze(at) for tensor in tensors], at)
    # Joining along a dimension that they have keeps their memory format.
    return torch.cat(tensors, at).unflatten(at, [len(tensors), tensors[0].size(at)])


def hstack(tensors: List[Tensor]) -> Tensor:
    parts = torch.atleast_1d(tensors)
    return torch.cat(parts, 1 if len(parts) > 0 and parts[0].dim() > 1 else 0)


def vstack(tensors: List[Tensor]) -> Tensor:
    return torch.cat(torch.atleast_2d(tensors), 0)


def row_stack(tensors: List[Tensor]) -> Tensor:
    return torch.vstack(tensors)


def dstack(tensors: List[Tensor]) -> Tensor:
    return torch.cat(torch.atleast_3d(tensors), 2)


def column_stack(tensors: List[Tensor]) -> Tensor:
    return torch.hstack([part if part.dim() > 1 else part.reshape([part.numel(), 1]) for part in tensors])


def _chunk_cat(tensors: List[Tensor], dim: int, num_chunks: int) -> Tensor:
    assert len(tensors) > 0 and num_chunks > 0, "_chunk_cat needs at least one tensor and one chunk"
    at = wrap_dim(tensors[0], dim)
    parts: List[Tensor] = []
    for tensor in tensors:
        padded = torch.constant_pad_nd(
            tensor, [0, 0] * (tensor.dim() - 1 - at) + [0, -tensor.size(at) % num_chunks]
        )
        parts.append(padded.reshape(tensor.size()[:at] + [num_chunks, -1]))
    return torch.cat(parts, at + 1)


def flip(self: Tensor, dims: List[int]) -> Tensor:
    return torch.empty_like(self).copy_(reversed(self, dims))


def fliplr(self: Tensor) -> Tensor:
    assert self.dim() >= 2, "fliplr needs two dimensions, but got {}".format(describe(self))
    return self.flip([1])


def flipud(self: Tensor) -> Tensor:
    assert self.dim() >= 1, "flipud needs a dimension, but got {}".format(describe(self))
    return self.flip([0])


def repeat(self: Tensor, repeats: List[int]) -> Tensor:
    assert len(repeats) >= self.dim(), "repeat: {} is too short for {}".format(repeats, describe(self))
    sizes = [1] * (len(repeats) - self.dim()) + self.size()
    source: List[int] = []
    copies: List[int] = []
    for dim in range(len(sizes)):
        source += [1, sizes[dim]]
        copies += [repeats[dim], sizes[dim]]
    result = self.new_empty(copies).copy_(self.view(source))
    return result.view([repeats[dim] * sizes[dim] for dim in range(len(sizes))])


def tile(self: Tensor, dims: List[int]) -> Tensor:
    return self.repeat([1] * (self.dim() - len(dims)) + dims)


def roll(self: Tensor, shifts: BroadcastingList1[int], dims: BroadcastingList1[int] = []) -> Tensor:
    if len(dims) == 0 and len(shifts) == 1:
        return rolled(self.reshape([self.numel()]), shifts[0], 0).view(self.size())
    assert len(shifts) > 0 and len(shifts) == len(dims), "roll: {} and {} do not pair up".format(shifts, dims)
    result = self
    for step in range(len(dims)):
        result = rolled(result, shifts[step], dims[step])
    return result


@internal
def rolled(self: Tensor, shift: int, dim: int) -> Tensor:
    if self.numel() == 0:
        return self.clone()
    moved = shift % self.size(dim)
    parts = self.split([self.size(dim) - moved, moved], dim)
    return torch.cat([parts[1], parts[0]], dim)


@internal
def overwrite(part: Tensor, src: Tensor) -> None:
    assert part.size() == src.size(), "{} cannot replace the part {}".format(describe(src), describe(part))
    part.copy_(src)


@internal
def clone_with_gaps(self: Tensor) -> Tensor:
    if may_overlap_itself(self) or min(self.stride() + [0]) < 0:
        return self.clone()
    return allocate(self.size(), self.stride(), self.dtype).copy_(self)


def slice_scatter(
    self: Tensor,
    src: Tensor,
    dim: int = 0,
    start: Optional[int] = None,
    end: Optional[int] = None,
    step: int = 1,
) -> Tensor:
    result = clone_with_gaps(self)
    overwrite(result.slice(dim, start, end, step), src)
    return result


def select_scatter(self: Tensor, src: Tensor, dim: int, index: int) -> Tensor:
    result = clone_with_gaps(self)
    overwrite(result.select(dim, index), src)
    return result


def diagonal_scatter(self: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    result = clone_with_gaps(self)
    overwrite(result.diagonal(offset, dim1, dim2), src)
    return result


# The strides refer to the storage, so all of it that is reached is copied.
def as_strided_scatter(
    self: Tensor, src: Tensor, size: List[int], stride: List[int], storage_offset: Optional[int] = None
) -> Tensor:
    start = self.storage_offset()
    first = start if storage_offset is None else storage_offset
    storage = self.as_strided(
        [max(start + span_of(self.size(), self.stride()), first + span_of(size, stride))], [1], 0
    ).clone()
    overwrite(storage.as_strided(size, stride, first), src)
    return storage.as_strided(self.size(), self.stride(), start)


@internal
def span_of(sizes: List[int], strides: List[int]) -> int:
    return 0 if 0 in sizes else 1 + torch.sum([(size - 1) * stride for size, stride in zip(sizes, strides)])


def pixel_shuffle(self: Tensor, upscale_factor: int) -> Tensor:
    factor = upscale_factor
    assert factor > 0, "pixel_shuffle: the factor must be positive, but is {}".format(factor)
    blocks = self.unflatten(-3, [-1, factor, factor]).movedim([-4, -3], [-3, -1])
    return regrouped(self, blocks, [blocks.size(-5), self.size(-2) * factor, self.size(-1) * factor])


def pixel_unshuffle(self: Tensor, downscale_factor: int) -> Tensor:
    factor = downscale_factor
    assert factor > 0, "pixel_unshuffle: the factor must be positive, but is {}".format(factor)
    blocks = self.unflatten(-1, [-1, factor]).unflatten(-3, [-1, factor]).movedim([-3, -1], [-4, -3])
    # PyTorch leaves the sizes of an empty tensor as they are.
    if self.numel() == 0:
        return self.clone()
    return regrouped(self, blocks, [self.size(-3) * factor * factor, blocks.size(-2), blocks.size(-1)])


# A copy of `blocks` as images of the given size, in the batches and memory format of `images`.
@internal
def regrouped(images: Tensor, blocks: Tensor, image_size: List[int]) -> Tensor:
    sizes = images.size()[:-3] + image_size
    result = allocate(sizes, strides_for(sizes, suggested_format(images)), images.dtype)
    result.view(blocks.size()).copy_(blocks)
    return result


def channel_shuffle(self: Tensor, groups: int) -> Tensor:
    assert self.dim() > 2, "channel_shuffle needs spatial dimensions, but got {}".format(describe(self))
    result = torch.empty_like(self, memory_format=suggested_format(self))
    result.unflatten(1, [-1, groups]).copy_(self.unflatten(1, [groups, -1]).transpose(1, 2))
    return result


def native_channel_shuffle(self: Tensor, groups: int) -> Tensor:
    return torch.channel_shuffle(self, groups)


def rot90(self: Tensor, k: int = 1, dims: List[int] = [0, 1]) -> Tensor:
    assert len(dims) == 2 and len(chosen_dims(self, dims)) == 2, "rot90 needs two dimensions, not {}".format(
        dims
    )
    if k % 2 == 1:
        return self.flip([dims[1] if k % 4 == 1 else dims[0]]).transpose(dims[0], dims[1])
    return self.flip(dims) if k % 4 == 2 else self.clone(memory_format=torch.contiguous_format)
