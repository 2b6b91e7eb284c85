# The `_copy` forms of views, which functionalized graphs hold.


@internal
def packed_copy(view: Tensor) -> Tensor:
    return view.clone(memory_format=torch.contiguous_format)


@internal
def packed_copy(views: List[Tensor]) -> List[Tensor]:
    return [packed_copy(view) for view in views]


def view_copy(self: Tensor, size: List[int]) -> Tensor:
    return packed_copy(self).view(size)


def view_copy(self: Tensor, dtype: ScalarType) -> Tensor:
    return packed_copy(torch.view(self, dtype))


def _reshape_copy(self: Tensor, size: List[int]) -> Tensor:
    return packed_copy(self).view(size)


def alias_copy(self: Tensor) -> Tensor:
    return packed_copy(self.alias())


def as_strided_copy(
    self: Tensor, size: List[int], stride: List[int], storage_offset: Optional[int] = None
) -> Tensor:
    return packed_copy(self.as_strided(size, stride, storage_offset))


def detach_copy(self: Tensor) -> Tensor:
    return packed_copy(self.detach())


def diagonal_copy(self: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    return packed_copy(self.diagonal(offset, dim1, dim2))


def expand_copy(self: Tensor, size: List[int], *, implicit: bool = False) -> Tensor:
    return packed_copy(self.expand(size))


def lift_fresh_copy(self: Tensor) -> Tensor:
    return packed_copy(self.lift_fresh())


def narrow_copy(self: Tensor, dim: int, start: int, length: int) -> Tensor:
    return packed_copy(self.narrow(dim, start, length))


def permute_copy(self: Tensor, dims: List[int]) -> Tensor:
    return packed_copy(self.permute(dims))


def select_copy(self: Tensor, dim: int, index: int) -> Tensor:
    return packed_copy(self.select(dim, index))


def slice_copy(
    self: Tensor, dim: int = 0, start: Optional[int] = None, end: Optional[int] = None, step: int = 1
) -> Tensor:
    return packed_copy(self.slice(dim, start, end, step))


def split_copy(self: Tensor, split_size: int, dim: int = 0) -> List[Tensor]:
    return packed_copy(self.split(split_size, dim))


def split_with_sizes_copy(self: Tensor, split_sizes: List[int], dim: int = 0) -> List[Tensor]:
    return packed_copy(self.split_with_sizes(split_sizes, dim))


def squeeze_copy(self: Tensor) -> Tensor:
    return packed_copy(self.squeeze())


def squeeze_copy(self: Tensor, dim: BroadcastingList1[int]) -> Tensor:
    return packed_copy(self.squeeze(dim))


def t_copy(self: Tensor) -> Tensor:
    return packed_copy(self.t())


def transpose_copy(self: Tensor, dim0: int, dim1: int) -> Tensor:
    return packed_copy(self.transpose(dim0, dim1))


def unbind_copy(self: Tensor, dim: int = 0) -> List[Tensor]:
    return packed_copy(self.unbind(dim))


def unfold_copy(self: Tensor, dimension: int, size: int, step: int) -> Tensor:
    return packed_copy(self.unfold(dimension, size, step))


def unsqueeze_copy(self: Tensor, dim: int) -> Tensor:
    return packed_copy(self.unsqueeze(dim))
