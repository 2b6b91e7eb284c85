# Operators that return their input, a view of it or a copy, depending on its layout and dtype.


@internal
def allocate_like(self: Tensor, dtype: ScalarType, memory_format: Optional[MemoryFormat]) -> Tensor:
    return allocate(self.size(), strides_like(self, memory_format), dtype)


# Gives a fresh result the strides that a clone of `model` would have.
@internal
def laid_out_like(result: Tensor, model: Tensor) -> Tensor:
    strides = strides_like(model, None)
    if result.stride() == strides:
        return result
    return allocate(result.size(), strides, result.dtype).copy_(result)


def clone(self: Tensor, *, memory_format: Optional[MemoryFormat] = None) -> Tensor:
    return allocate_like(self, self.dtype, memory_format).copy_(self)


def copy(self: Tensor, src: Tensor, non_blocking: bool = False) -> Tensor:
    return allocate_like(self, self.dtype, None).copy_(src)


def contiguous(self: Tensor, *, memory_format: MemoryFormat = 0) -> Tensor:
    if self.is_contiguous(memory_format):
        return self
    assert memory_format != torch.preserve_format, "contiguous() cannot preserve a memory format"
    return self.clone(memory_format=memory_format)


@internal
def converted(
    self: Tensor, dtype: Optional[ScalarType], copy: bool, memory_format: Optional[MemoryFormat]
) -> Tensor:
    wanted = self.dtype if dtype is None else dtype
    must_copy = copy or wanted != self.dtype
    if memory_format is not None:
        if memory_format != torch.preserve_format and memory_format != suggested_format(self):
            must_copy = True
    if must_copy:
        return allocate_like(self, wanted, memory_format).copy_(self)
    return self


# Half types compute in float32.
@internal
def widened(self: Tensor) -> Tensor:
    return self.to(accumulator_for(self.dtype))


def to(
    self: Tensor,
    dtype: ScalarType,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: Optional[MemoryFormat] = None,
) -> Tensor:
    return converted(self, dtype, copy, memory_format)


def to(
    self: Tensor,
    device: Device,
    dtype: ScalarType,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: Optional[MemoryFormat] = None,
) -> Tensor:
    return converted(self, dtype, copy, memory_format)


def to(
    self: Tensor,
    other: Tensor,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: Optional[MemoryFormat] = None,
) -> Tensor:
    return converted(self, other.dtype, copy, memory_format)


def to(
    self: Tensor,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: Optional[MemoryFormat] = None,
) -> Tensor:
    return converted(self, chosen_dtype(dtype, layout, self.dtype), copy, memory_format)


def to(
    self: Tensor,
    device: Optional[Device],
    dtype: Optional[ScalarType] = None,
    non_blocking: bool = False,
    copy: bool = False,
) -> Tensor:
    return converted(self, dtype, copy, None)


def to(self: Tensor, dtype: Optional[ScalarType], non_blocking: bool = False, copy: bool = False) -> Tensor:
    return converted(self, dtype, copy, None)


def to(self: Tensor, non_blocking: bool = False, copy: bool = False) -> Tensor:
    return converted(self, None, copy, None)


def _to_copy(
    self: Tensor,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
    non_blocking: bool = False,
    memory_format: Optional[MemoryFormat] = None,
) -> Tensor:
    return converted(self, chosen_dtype(dtype, layout, self.dtype), True, memory_format)


def type_as(self: Tensor, other: Tensor) -> Tensor:
    return self.to(other.dtype)


def _cast_Byte(self: Tensor, non_blocking: bool = False) -> Tensor:
    return self.to(torch.uint8)


def _cast_Char(self: Tensor, non_blocking: bool = False) -> Tensor:
    return self.to(torch.int8)


def _cast_Short(self: Tensor, non_blocking: bool = False) -> Tensor:
    return self.to(torch.int16)


def _cast_Int(self: Tensor, non_blocking: bool = False) -> Tensor:
    return self.to(torch.int32)


def _cast_Long(self: Tensor, non_blocking: bool = False) -> Tensor:
    return self.to(torch.int64)


def _cast_Half(self: Tensor, non_blocking: bool = False) -> Tensor:
    return self.to(torch.float16)


def _cast_Float(self: Tensor, non_blocking: bool = False) -> Tensor:
    return self.to(torch.float32)


def _cast_Double(self: Tensor, non_blocking: bool = False) -> Tensor:
    return self.to(torch.float64)


def reshape(self: Tensor, shape: List[int]) -> Tensor:
    if can_view(self, shape):
        return self.view(shape)
    return self.clone(memory_format=torch.contiguous_format).view(shape)


def _reshape_alias(self: Tensor, size: List[int], stride: List[int]) -> Tensor:
    return self.as_strided(size, stride)


def _reshape_from_tensor(self: Tensor, shape: Tensor) -> Tensor:
    return self.reshape(torch._tensor_to_list(shape))


def reshape_as(self: Tensor, other: Tensor) -> Tensor:
    return self.reshape(other.size())


def view_as(self: Tensor, other: Tensor) -> Tensor:
    return self.view(other.size())


def view(self: Tensor, dtype: ScalarType) -> Tensor:
    return (
        self.alias()
        if dtype == self.dtype and not self.is_conj() and not self.is_neg()
        else reinterpreted(self, dtype)
    )


def _unsafe_view(self: Tensor, size: List[int]) -> Tensor:
    return self.view(size)


def expand_as(self: Tensor, other: Tensor) -> Tensor:
    return self.expand(other.size())


@internal
def product_of(sizes: List[int]) -> int:
    product = 1
    for size in sizes:
        product *= size
    return product


def flatten(self: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    first = wrap_dim(self, start_dim)
    last = wrap_dim(self, end_dim)
    assert first <= last, "flatten: start_dim {} comes after end_dim {}".format(start_dim, end_dim)
    if first == last and self.dim() > 0:
        return self
    sizes = self.size()
    return self.reshape(sizes[:first] + [product_of(sizes[first : last + 1])] + sizes[last + 1 :])


def unflatten(self: Tensor, dim: int, sizes: List[int]) -> Tensor:
    assert len(sizes) > 0, "unflatten: the sizes must not be empty"
    at = wrap_dim(self, dim)
    # The other dimensions may be empty, so a size of -1 follows from this one alone.
    known = -product_of(sizes)
    parts = [self.size(at) // known if size == -1 and known > 0 else size for size in sizes]
    if product_of(parts) != self.size(at):
        raise RuntimeError("unflatten: {} does not fit dimension {} of {}".format(sizes, at, describe(self)))
    return self.view(self.size()[:at] + parts + self.size()[at + 1 :])


def ravel(self: Tensor) -> Tensor:
    return self.contiguous().view([-1])


def narrow(self: Tensor, dim: int, start: Tensor, length: int) -> Tensor:
    return self.narrow(dim, int(start), length)


def numpy_T(self: Tensor) -> Tensor:
    return self.permute([self.dim() - 1 - dim for dim in range(self.dim())])


def mT(self: Tensor) -> Tensor:
    assert self.dim() != 1, "mT needs a matrix, but got {}".format(describe(self))
    return self.transpose(-2, -1) if self.dim() > 0 else self


def movedim(self: Tensor, source: List[int], destination: List[int]) -> Tensor:
    assert len(source) == len(destination), "movedim: {} and {} differ in length".format(source, destination)
    moved = [wrap_dim(self, dim) for dim in source]
    places = [wrap_dim(self, dim) for dim in destination]
    staying = [dim for dim in range(self.dim())]
    if self.dim() > 0:
        for dim in moved:
            staying.remove(dim)
    order: List[int] = []
    for place in range(self.dim()):
        order.append(moved[places.index(place)] if place in places else staying.pop(0))
    return self.permute(order)


def movedim(self: Tensor, source: int, destination: int) -> Tensor:
    return self.movedim([source], [destination])


def moveaxis(self: Tensor, source: BroadcastingList1[int], destination: BroadcastingList1[int]) -> Tensor:
    return self.movedim(source, destination)


def atleast_1d(self: Tensor) -> Tensor:
    return self.unsqueeze(0) if self.dim() == 0 else self


def atleast_2d(self: Tensor) -> Tensor:
    return torch.atleast_1d(self).unsqueeze(0) if self.dim() < 2 else self


def atleast_3d(self: Tensor) -> Tensor:
    return torch.atleast_2d(self).unsqueeze(-1) if self.dim() < 3 else self


def atleast_1d(tensors: List[Tensor]) -> List[Tensor]:
    return [torch.atleast_1d(tensor) for tensor in tensors]


def atleast_2d(tensors: List[Tensor]) -> List[Tensor]:
    return [torch.atleast_2d(tensor) for tensor in tensors]


def atleast_3d(tensors: List[Tensor]) -> List[Tensor]:
    return [torch.atleast_3d(tensor) for tensor in tensors]


def broadcast_tensors(tensors: List[Tensor]) -> List[Tensor]:
    sizes: List[int] = []
    for tensor in tensors:
        sizes = torch._infer_size(sizes, tensor.size())
    return [tensor if tensor.size() == sizes else tensor.expand(sizes) for tensor in tensors]


# A vector seen as running along one of `rank` dimensions.
@internal
def along(vector: Tensor, dim: int, rank: int) -> Tensor:
    return vector.view([vector.numel() if other == dim else 1 for other in range(rank)])


def meshgrid(tensors: List[Tensor], *, indexing: str = "ij") -> List[Tensor]:
    assert indexing == "ij" or indexing == "xy", "meshgrid: indexing is 'ij' or 'xy', not '{}'".format(
        indexing
    )
    for tensor in tensors:
        if tensor.dim() > 1 or tensor.dtype != tensors[0].dtype:
            raise RuntimeError("meshgrid needs vectors of one dtype, but got {}".format(describe(tensor)))
    sizes = [tensor.numel() for tensor in tensors]
    grids = [along(tensors[dim], dim, len(sizes)).expand(sizes) for dim in range(len(sizes))]
    if indexing == "xy" and len(grids) > 1:
        return [grid.transpose(0, 1) for grid in grids]
    return grids
