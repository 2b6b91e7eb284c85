# Operators that make a tensor from sizes and numbers. They ignore the device that is asked for.


@internal
def chosen_dtype(dtype: Optional[ScalarType], layout: Optional[Layout], otherwise: ScalarType) -> ScalarType:
    if layout is not None:
        if layout != 0:
            raise NotImplementedError(
                "this operator makes only dense tensors; use to_sparse() or sparse_coo_tensor"
            )
    return otherwise if dtype is None else dtype


@internal
def default_dtype(number: Scalar) -> ScalarType:
    exact = exact_dtype(number)
    return (
        torch.float32 if exact == torch.float64 else torch.complex64 if exact == torch.complex128 else exact
    )


def empty(
    size: List[int],
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
    memory_format: Optional[MemoryFormat] = None,
) -> Tensor:
    strides = strides_for(size, torch.contiguous_format if memory_format is None else memory_format)
    return allocate(size, strides, chosen_dtype(dtype, layout, torch.float32))


def empty_strided(
    size: List[int],
    stride: List[int],
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return allocate(size, stride, chosen_dtype(dtype, layout, torch.float32))


def empty_permuted(
    size: List[int],
    physical_layout: List[int],
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    packed = allocate_contiguous(
        [size[dim] for dim in physical_layout], chosen_dtype(dtype, layout, torch.float32)
    )
    return packed.permute([physical_layout.index(dim) for dim in range(len(size))])


def full(
    size: List[int],
    fill_value: Scalar,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return allocate_contiguous(size, chosen_dtype(dtype, layout, default_dtype(fill_value))).fill_(fill_value)


def zeros(
    size: List[int],
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return torch.full(size, 0.0, dtype=dtype, layout=layout)


def ones(
    size: List[int],
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return torch.full(size, 1.0, dtype=dtype, layout=layout)


def empty_like(
    self: Tensor,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
    memory_format: Optional[MemoryFormat] = None,
) -> Tensor:
    return allocate_like(self, chosen_dtype(dtype, layout, self.dtype), memory_format)


def full_like(
    self: Tensor,
    fill_value: Scalar,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
    memory_format: Optional[MemoryFormat] = None,
) -> Tensor:
    return allocate_like(self, chosen_dtype(dtype, layout, self.dtype), memory_format).fill_(fill_value)


def zeros_like(
    self: Tensor,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
    memory_format: Optional[MemoryFormat] = None,
) -> Tensor:
    return torch.full_like(self, 0, dtype=dtype, layout=layout, memory_format=memory_format)


def ones_like(
    self: Tensor,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
    memory_format: Optional[MemoryFormat] = None,
) -> Tensor:
    return torch.full_like(self, 1, dtype=dtype, layout=layout, memory_format=memory_format)


def new_empty(
    self: Tensor,
    size: List[int],
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return allocate_contiguous(size, chosen_dtype(dtype, layout, self.dtype))


def new_empty_strided(
    self: Tensor,
    size: List[int],
    stride: List[int],
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return allocate(size, stride, chosen_dtype(dtype, layout, self.dtype))


def new_full(
    self: Tensor,
    size: List[int],
    fill_value: Scalar,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return self.new_empty(size, dtype=dtype, layout=layout).fill_(fill_value)


def new_zeros(
    self: Tensor,
    size: List[int],
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return self.new_full(size, 0, dtype=dtype, layout=layout)


def new_ones(
    self: Tensor,
    size: List[int],
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return self.new_full(size, 1, dtype=dtype, layout=layout)


def fill(self: Tensor, value: Scalar) -> Tensor:
    return tied_to(torch.empty_like(self).fill_(value), self)


def fill(self: Tensor, value: Tensor) -> Tensor:
    return tied_to(torch.empty_like(self).fill_(value), self)


def zero(self: Tensor) -> Tensor:
    return tied_to(torch.zeros_like(self), self)


def zero_(self: Tensor) -> Tensor:
    return self.fill_(0)


def scalar_tensor(
    s: Scalar,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    wanted = chosen_dtype(dtype, layout, torch.float32)
    if accumulator_for(wanted) == wanted:
        check_fits(s, wanted)
    return scalar_tensor(s, wanted)


def tensor(
    t: Scalar,
    *,
    dtype: Optional[ScalarType] = None,
    device: Optional[Device] = None,
    requires_grad: bool = False,
) -> Tensor:
    # In TorchScript a single number passes through its default dtype, even on its way to float64.
    check_fits(t, default_dtype(t))
    made = converted(scalar_tensor(t, default_dtype(t)), dtype, False, None)
    return made.requires_grad_() if requires_grad else made


def as_tensor(data: Tensor, *, dtype: Optional[ScalarType] = None, device: Optional[Device] = None) -> Tensor:
    return converted(data, dtype, False, None)


def as_tensor(t: Scalar, *, dtype: Optional[ScalarType] = None, device: Optional[Device] = None) -> Tensor:
    return torch.tensor(t, dtype=dtype)


def _shape_as_tensor(self: Tensor) -> Tensor:
    return torch.tensor(self.size())


def _list_to_tensor(self: List[int]) -> Tensor:
    return torch.tensor(self, dtype=torch.int32)


def _tensor_to_list(self: Tensor) -> List[int]:
    items: List[int] = self.tolist()
    return items


def _dim_arange(like: Tensor, dim: int) -> Tensor:
    return iota(like.size(dim))


def arange(
    end: Scalar,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return torch.arange(0, end, 1, dtype=dtype, layout=layout)


def arange(
    start: Scalar,
    end: Scalar,
    step: Scalar = 1,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    is_whole = not is_floating(exact_dtype(start + end + step))
    wanted = chosen_dtype(dtype, layout, torch.int64 if is_whole else torch.float32)
    if not (step > 0 and end >= start or step < 0 and end <= start):
        raise RuntimeError("arange: steps of {} do not lead from {} to {}".format(step, start, end))
    if is_whole:
        count = torch.__range_length(int(start), int(end), int(step))
    else:
        count = torch.ceil((float(end) - float(start)) / float(step))
    numbers = iota(count)
    if is_floating(wanted) and not is_whole:
        numbers = numbers.to(torch.float64) * step + start
    elif step != 1 or (is_whole and not is_fixed(int(start))) or start != 0:
        numbers = numbers * int(step) + int(start)
    return numbers.to(wanted)


def range(
    start: Scalar,
    end: Scalar,
    step: Scalar = 1,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    if not (step > 0 and end >= start or step < 0 and end <= start):
        raise RuntimeError("range: steps of {} do not lead from {} to {}".format(step, start, end))
    numbers = iota(int((end - start) / step) + 1).to(torch.float64) * step + start
    return numbers.to(chosen_dtype(dtype, layout, torch.float32))


@internal
def dtype_between(start: Scalar, end: Scalar) -> ScalarType:
    return torch.complex64 if torch.complex128 in [exact_dtype(start), exact_dtype(end)] else torch.float32


def linspace(
    start: Scalar,
    end: Scalar,
    steps: int,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    assert steps >= 0, "linspace: the number of steps must not be negative, but is {}".format(steps)
    wanted = chosen_dtype(dtype, layout, dtype_between(start, end))
    if steps == 1:
        return torch.full([1], start, dtype=wanted)
    if steps > 1:
        check_fits(start, wanted)
        check_fits(end, wanted)
    if part_dtype(wanted) != wanted:
        low, high = scalar_tensor(start, torch.complex128), scalar_tensor(end, torch.complex128)
        return from_parts(
            torch.linspace(real_part(low), real_part(high), steps, dtype=part_dtype(wanted)),
            torch.linspace(imag_part(low), imag_part(high), steps, dtype=part_dtype(wanted)),
        )
    first = float(start) if is_floating(wanted) else float(int(start))
    last = float(end) if is_floating(wanted) else float(int(end))
    step = (last - first) / (steps - 1)
    position = iota(steps).to(torch.float64)
    # Each half counts from its own end, so that both ends are exact.
    from_last = (position - (steps - 1)) * step + last
    return torch.where(position < steps // 2, position * step + first, from_last).to(wanted)


def logspace(
    start: Scalar,
    end: Scalar,
    steps: int,
    base: float = 10.0,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    wanted = chosen_dtype(dtype, layout, dtype_between(start, end))
    if part_dtype(wanted) != wanted:
        return torch.pow(base, torch.linspace(start, end, steps, dtype=torch.complex128)).to(wanted)
    if is_floating(wanted) or steps == 1:
        return torch.pow(base, torch.linspace(start, end, steps, dtype=torch.float64)).to(wanted)
    return torch.pow(base, torch.linspace(int(start), int(end), steps, dtype=torch.float64)).to(wanted)


def linspace(
    start: Tensor,
    end: Tensor,
    steps: int,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return torch.linspace(start.item(), end.item(), steps, dtype=dtype, layout=layout)


def linspace(
    start: Tensor,
    end: Scalar,
    steps: int,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return torch.linspace(start.item(), end, steps, dtype=dtype, layout=layout)


def linspace(
    start: Scalar,
    end: Tensor,
    steps: int,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return torch.linspace(start, end.item(), steps, dtype=dtype, layout=layout)


def logspace(
    start: Tensor,
    end: Tensor,
    steps: int,
    base: float = 10.0,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return torch.logspace(start.item(), end.item(), steps, base, dtype=dtype, layout=layout)


def logspace(
    start: Tensor,
    end: Scalar,
    steps: int,
    base: float = 10.0,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return torch.logspace(start.item(), end, steps, base, dtype=dtype, layout=layout)


def logspace(
    start: Scalar,
    end: Tensor,
    steps: int,
    base: float = 10.0,
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
) -> Tensor:
    return torch.logspace(start, end.item(), steps, base, dtype=dtype, layout=layout)
