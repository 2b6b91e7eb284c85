# Sparse tensors, which all hold coordinates and values; see runtime/value/encodings.h. A call of `torch.NAME` on one
# reaches `sparse_NAME` here; see frontend/script/emit_calls.cpp.


def sparse_coo_tensor(
    indices: Tensor,
    values: Tensor,
    size: List[int],
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = None,
    is_coalesced: Optional[bool] = None,
) -> Tensor:
    return as_sparse(indices.long(), without_gradient(values).to(dtype), size, torch.sparse_coo)


def sparse_csr_tensor(
    crow_indices: Tensor,
    col_indices: Tensor,
    values: Tensor,
    size: List[int],
    *,
    dtype: Optional[ScalarType] = None,
    layout: Optional[Layout] = None,
    device: Optional[Device] = None,
    pin_memory: Optional[bool] = False,
) -> Tensor:
    if len(size) != 2 or crow_indices.size() != [size[0] + 1]:
        raise RuntimeError(
            "a CSR matrix of shape {} cannot have the row indices {}".format(size, describe(crow_indices))
        )
    indices = torch.stack([torch.repeat_interleave(crow_indices.long().diff()), col_indices.long()])
    return as_sparse(indices, without_gradient(values).to(dtype), size, torch.sparse_csr)


@internal
def without_gradient(values: Tensor) -> Tensor:
    if is_recorded(values):
        raise NotImplementedError("the values of a sparse tensor cannot take a gradient; detach them")
    return values


def to_sparse(self: Tensor) -> Tensor:
    if any_sparse(self):
        return as_sparse(part_of(self, 0), part_of(self, 1), self.size(), torch.sparse_coo)
    values = without_gradient(self)
    return as_sparse(values.nonzero().t(), values.masked_select(values != 0), self.size(), torch.sparse_coo)


def to_dense(
    self: Tensor, dtype: Optional[ScalarType] = None, *, masked_grad: Optional[bool] = None
) -> Tensor:
    if not any_sparse(self):
        return self.to(dtype)
    indices, values = part_of(self, 0), part_of(self, 1)
    check_all(indices >= 0, "a sparse tensor has a negative index")
    places: List[Optional[Tensor]] = []
    for place in indices.unbind():
        places.append(place)
    return values.new_zeros(self.size()).index_put_(places, values, True).to(dtype)


@internal
def sparse_t(self: Tensor) -> Tensor:
    if self.dim() != 2:
        raise NotImplementedError("only a sparse matrix can be transposed, not {}".format(describe(self)))
    layout = (
        torch.sparse_csc
        if self.layout == torch.sparse_csr
        else torch.sparse_csr
        if self.layout == torch.sparse_csc
        else self.layout
    )
    return as_sparse(part_of(self, 0).flip([0]), part_of(self, 1), [self.size(1), self.size(0)], layout)


@internal
def sparse_transpose(self: Tensor, dim0: int, dim1: int) -> Tensor:
    return self if wrap_dim(self, dim0) == wrap_dim(self, dim1) else sparse_t(self)


@internal
def sparse_matmul(self: Tensor, other: Tensor) -> Tensor:
    if not any_sparse(self):
        columns = sparse_times_dense(sparse_t(other), self.reshape([-1, self.size(-1)]).t())
        return columns.t().contiguous().view(self.size()[:-1] + [other.size(1)])
    return sparse_times_dense(self, other)


# Sums each row's terms straight from the dense matrix, without a tensor that holds them all.
@internal
def rows_as_bags(rows: Tensor, columns: Tensor, values: Tensor, count: int, dense: Tensor) -> Tensor:
    check_all((rows >= 0) & (rows < count), "a sparse tensor has an index that is out of range")
    chosen, scales = columns, values
    if not bool((rows[:-1] <= rows[1:]).all()):
        order = rows.argsort(stable=True)
        chosen, scales = columns.index_select(0, order), values.index_select(0, order)
    bounds = rows.new_zeros([count + 1]).index_add_(0, rows + 1, torch.ones_like(rows)).cumsum(0)
    return reduce_bags(dense, chosen, bounds, scales, -1, False)


@internal
def sparse_times_dense(self: Tensor, other: Tensor) -> Tensor:
    if self.dim() != 2 or any_sparse(other):
        raise NotImplementedError("of sparse tensors, only a matrix can multiply, and only a dense tensor")
    dim = max(other.dim() - 2, 0)
    if other.dim() == 0 or other.size(dim) != self.size(1) or other.dtype != self.dtype:
        raise RuntimeError("the sparse {} cannot multiply {}".format(describe(self), describe(other)))
    rows, columns = part_of(self, 0).unbind()
    if other.dim() == 2 and reduces_bags_natively(other.contiguous(), other):
        return rows_as_bags(rows, columns, part_of(self, 1), self.size(0), other.contiguous())
    terms = widened(other.index_select(dim, columns)) * along(part_of(self, 1), dim, other.dim())
    sizes = other.size()
    sizes[dim] = self.size(0)
    return terms.new_zeros(sizes).index_add_(dim, rows, terms).to(other.dtype)


@internal
def sparse_mm(self: Tensor, mat2: Tensor) -> Tensor:
    if self.dim() != 2 or mat2.dim() != 2:
        raise RuntimeError("the operands must have 2 and 2 dimensions")
    return sparse_matmul(self, mat2)


@internal
def sparse_mv(self: Tensor, vec: Tensor) -> Tensor:
    return sparse_mm(self, vec.unsqueeze(1)).squeeze(1)


@internal
def sparse_addmm(self: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1) -> Tensor:
    return add_to_product(_sparse_mm(mat1, mat2), mat1.dtype, self, beta, alpha)


def _sparse_mm(sparse: Tensor, dense: Tensor) -> Tensor:
    return sparse_mm(sparse, dense) if any_sparse(sparse, dense) else torch.mm(sparse, dense)


def _sparse_addmm(self: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1) -> Tensor:
    return sparse_addmm(self, mat1, mat2, beta=beta, alpha=alpha)
