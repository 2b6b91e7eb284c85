# Operators that change a tensor's shape for everyone who holds it.


def resize_(self: Tensor, size: List[int], *, memory_format: Optional[MemoryFormat] = None) -> Tensor:
    if memory_format is not None:
        return resize_strided(self, size, strides_for(size, memory_format))
    if self.size() == size:
        return self
    return resize_strided(self, size, strides_for(size, torch.contiguous_format))


def resize_as_(self: Tensor, the_template: Tensor, *, memory_format: Optional[MemoryFormat] = None) -> Tensor:
    return self.resize_(the_template.size(), memory_format=memory_format)


@internal
def dtype_for_out(dtype: Optional[ScalarType], out: Tensor) -> ScalarType:
    return out.dtype if dtype is None else dtype


@internal
def assign_out(out: Tensor, value: Tensor) -> Tensor:
    if out.size() != value.size():
        resize_strided(out, value.size(), strides_like(value, None))
    return assign(out, value)
