# Operators for graphs from torch.export, and helpers that check their arguments, write in place, and enforce
# the rules for the body of a hints_wrapper.


def sym_size(self: Tensor, dim: int) -> int:
    return self.size(dim)


def sym_stride(self: Tensor, dim: int) -> int:
    return self.stride(dim)


def sym_numel(self: Tensor) -> int:
    return self.numel()


def sym_storage_offset(self: Tensor) -> int:
    return self.storage_offset()


def sym_is_contiguous(self: Tensor, memory_format: MemoryFormat = 0) -> bool:
    return self.is_contiguous(memory_format=memory_format)


def sym_constrain_range(size: Scalar, *, min: Optional[int] = None, max: Optional[int] = None) -> None:
    if min is not None and size < min or max is not None and size > max:
        raise RuntimeError("{} lies outside the exported range from {} to {}".format(size, min, max))


def sym_constrain_range_for_size(
    size: Scalar, *, min: Optional[int] = None, max: Optional[int] = None
) -> None:
    sym_constrain_range(size, min=0 if min is None else min, max=max)


def _assert_scalar(self: Scalar, assert_msg: str) -> None:
    if not bool(self):
        raise RuntimeError(assert_msg)


def _pdist_forward(self: Tensor, p: float = 2.0) -> Tensor:
    return pdist(self, p)


@internal
def with_new_dims(self: Tensor, dims: List[int]) -> Tensor:
    wide = self
    for dim in sorted(dims):
        wide = wide.unsqueeze(dim)
    return wide


def _trilinear(
    i1: Tensor,
    i2: Tensor,
    i3: Tensor,
    expand1: List[int],
    expand2: List[int],
    expand3: List[int],
    sumdim: List[int],
    unroll_dim: int = 1,
) -> Tensor:
    product = with_new_dims(i1, expand1) * with_new_dims(i2, expand2) * with_new_dims(i3, expand3)
    return product.sum(sumdim) if len(sumdim) > 0 else product


@internal
def checked_quotient(a: float, b: float) -> float:
    if b == 0.0:
        raise ZeroDivisionError("{} is divided by zero".format(a))
    return a / b


@internal
def python_round(a: float) -> int:
    return int(round(a))


@internal
def python_round(a: float, digits: int) -> float:
    return round_to_decimals(a, digits)


# 1 if a tensor with these sizes, followed by these strides, covers a stretch of memory exactly once.
@internal
def dense_indicator(layout: List[int]) -> int:
    rank = len(layout) // 2
    for dim in range(rank):
        below = 1
        for other in range(rank):
            gap = layout[rank + dim] - layout[rank + other]
            if gap > 0 or gap == 0 and other < dim:
                below *= layout[other]
        if layout[dim] != 1 and layout[rank + dim] != below and (rank > 1 or layout[dim] > 1):
            return 0
    return 1


@internal
def check_exported_tensor(
    self: Tensor, name: str, dtype: ScalarType, sizes: List[int], exported: str
) -> None:
    fits = self.dtype == dtype and self.dim() == len(sizes)
    for dim in range(len(sizes)):
        fits = fits and (sizes[dim] < 0 or self.size(dim) == sizes[dim])
    if not fits:
        raise RuntimeError("{} is {}, but was exported as {}".format(name, describe(self), exported))


# Solves size = scale * symbol + shift for the symbol. As in PyTorch, a range from size 2 also accepts 0 and 1.
@internal
def solve_exported_size(size: int, name: str, scale: int, shift: int, least: int, most: int) -> int:
    if (size - shift) % scale != 0:
        raise RuntimeError("{} is {}, but was exported as {} * n + {}".format(name, size, scale, shift))
    symbol = (size - shift) // scale
    if symbol < (least if max(least, scale * least + shift) > 2 else min(least, 0)):
        raise RuntimeError(
            "{} is {}, but its exported range starts at {}".format(name, size, scale * least + shift)
        )
    if symbol > most:
        raise RuntimeError(
            "{} is {}, but its exported range ends at {}".format(name, size, scale * most + shift)
        )
    return symbol


@internal
def check_exported_relation(symbol: int, earlier: int, name: str, earlier_name: str) -> None:
    if symbol != earlier:
        raise RuntimeError(
            "{} does not go with {}, to which the export has tied it".format(name, earlier_name)
        )


# Dense, with its dimensions lying in memory in this order.
@internal
def writable_form(self: Tensor, order: List[int], needs_clone: bool) -> Tensor:
    ordered = self.permute(order)
    if not needs_clone and ordered.is_contiguous():
        return self
    return ordered.clone(memory_format=0).permute([order.index(dim) for dim in range(len(order))])


@internal
def write_back(self: Tensor, value: Tensor) -> None:
    if self is not value:
        self.copy_(value)


@internal
def autocast(self: Tensor, dtype: ScalarType) -> Tensor:
    return self.to(dtype) if self.is_floating_point() and self.dtype != torch.float64 else self


@internal
def autocast(tensors: List[Tensor], dtype: ScalarType) -> List[Tensor]:
    return [autocast(tensor, dtype) for tensor in tensors]
