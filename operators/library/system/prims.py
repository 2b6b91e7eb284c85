# The primitives of PyTorch's reference implementations that run_decompositions() leaves in a graph.


@prims
def broadcast_in_dim(a: Tensor, shape: List[int], broadcast_dimensions: List[int]) -> Tensor:
    added = [dim for dim in range(len(shape)) if dim not in broadcast_dimensions]
    return with_new_dims(a, added).expand(shape)


@prims
def clone(self: Tensor, *, memory_format: Optional[MemoryFormat] = None) -> Tensor:
    return self.clone(memory_format=memory_format)


@prims
def convert_element_type(a: Tensor, dtype: ScalarType) -> Tensor:
    return torch._to_copy(a, dtype=dtype)


@prims
def copy_strided(a: Tensor, stride: List[int]) -> Tensor:
    return torch.empty_strided(a.size(), stride, dtype=a.dtype).copy_(a)


@prims
def item(a: Tensor) -> Scalar:
    return a.item()


@prims
def scalar_tensor(
    s: Scalar, *, dtype: Optional[ScalarType] = None, device: Optional[Device] = None
) -> Tensor:
    return torch.full([], s, dtype=dtype)
