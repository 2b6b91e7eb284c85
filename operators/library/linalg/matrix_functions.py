# Powers, chains of products, matrix norms and condition numbers.


def linalg_matmul(self: Tensor, other: Tensor) -> Tensor:
    return self @ other


def linalg_diagonal(A: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    return A.diagonal(offset, dim1, dim2)


def linalg_vecdot(x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
    if x.dtype != y.dtype or not is_inexact(x):
        raise RuntimeError(
            "vecdot needs floats of one dtype, but got {} and {}".format(describe(x), describe(y))
        )
    products = widened(x.conj()) * y
    return sum_over(products, chosen_dims(products, [dim]), False).to(x.dtype)


def linalg_matrix_exp(self: Tensor) -> Tensor:
    return matrix_exponential(widened(self)).to(self.dtype)


def matrix_exp(self: Tensor) -> Tensor:
    return torch.linalg_matrix_exp(self)


def linalg_matrix_power(self: Tensor, n: int) -> Tensor:
    check_matrices(self, True)
    if n == 0 or n == 1:
        power = self if n == 1 else tied_to(identities(self, self.size(-1), self.size(-1)), self)
        return power.clone(memory_format=torch.contiguous_format)
    square = torch.linalg_inv(self) if n < 0 else self
    product: Optional[Tensor] = None
    rest = n
    while rest != 1 and rest != -1:
        if rest % 2 == 1:
            product = square if product is None else product @ square
        square = square @ square
        rest = torch.__round_to_zero_floordiv(rest, 2)
    return square if product is None else product @ square


def matrix_power(self: Tensor, n: int) -> Tensor:
    return torch.linalg_matrix_power(self, n)


# Multiplies the neighbours with the smallest product first.
def chain_matmul(matrices: List[Tensor]) -> Tensor:
    assert len(matrices) > 0, "a chain of products needs a matrix"
    for matrix in matrices:
        assert matrix.dim() == 2, "a chain of products needs matrices, but got {}".format(describe(matrix))
    rest = matrices.copy()
    while len(rest) > 1:
        sizes = [rest[at].size(0) * rest[at + 1].size(1) for at in range(len(rest) - 1)]
        first = sizes.index(min(sizes))
        second = rest.pop(first + 1)
        rest[first] = rest[first] @ second
    return rest[0].clone() if len(matrices) == 1 else rest[0]


def linalg_multi_dot(tensors: List[Tensor]) -> Tensor:
    assert len(tensors) > 1, "multi_dot needs at least two tensors"
    first = tensors[0].unsqueeze(0) if tensors[0].dim() == 1 else tensors[0]
    last = tensors[-1].unsqueeze(1) if tensors[-1].dim() == 1 else tensors[-1]
    product = torch.chain_matmul([first] + tensors[1:-1] + [last])
    return product.view(tensors[0].size()[:-1] + tensors[-1].size()[1:])


@internal
def rising_powers(x: Tensor, count: int) -> Tensor:
    return torch.pow(
        x.unsqueeze(-1) if is_inexact(x) else x.unsqueeze(-1).to(torch.int64), iota(count)
    ).contiguous()


def linalg_vander(x: Tensor, *, N: Optional[int] = None) -> Tensor:
    points = torch.atleast_1d(x)
    count = points.size(-1) if N is None else N
    assert count > 1, "vander: N must be greater than 1, but is {}".format(count)
    return rising_powers(points, count)


def vander(x: Tensor, N: Optional[int] = None, increasing: bool = False) -> Tensor:
    assert x.dim() == 1, "vander needs a vector, but got {}".format(describe(x))
    powers = rising_powers(x, x.size(0) if N is None else N)
    return powers if increasing else powers.flip([1])


# The singular values of the matrices that lie along `dim`.
@internal
def spectrum_along(self: Tensor, dim: List[int], dtype: Optional[ScalarType]) -> Tensor:
    return torch.linalg_svdvals(
        move_last(converted(self, dtype, False, None), [wrap_dim(self, one) for one in dim])
    )


@internal
def chosen_matrix_dims(self: Tensor, dim: List[int]) -> List[int]:
    dims = chosen_dims(self, dim)
    if len(dim) != 2 or len(dims) != 2:
        raise RuntimeError("a matrix norm needs two dimensions of {}, but got {}".format(describe(self), dim))
    return dims


def linalg_matrix_norm(
    self: Tensor,
    ord: Scalar,
    dim: List[int] = [-2, -1],
    keepdim: bool = False,
    *,
    dtype: Optional[ScalarType] = None,
) -> Tensor:
    dims = chosen_matrix_dims(self, dim)
    order = float(ord)
    if abs(order) == 2.0:
        sizes = spectrum_along(self, dim, dtype)
    else:
        assert abs(order) == 1.0 or torch.isinf(order), "there is no matrix norm of order {}".format(ord)
        summed = dim[0 if abs(order) == 1.0 else 1]
        sizes = move_last(torch.linalg_vector_norm(self, 1, [summed], True, dtype=dtype), dims).flatten(-2)
    last = [sizes.dim() - 1]
    norms = (
        sizes.sum(last) if sizes.size(-1) == 0 and order > 0 else extreme_over(sizes, last, False, order > 0)
    )
    return with_dims(norms, dims, keepdim)


def linalg_matrix_norm(
    self: Tensor,
    ord: str = "fro",
    dim: List[int] = [-2, -1],
    keepdim: bool = False,
    *,
    dtype: Optional[ScalarType] = None,
) -> Tensor:
    dims = chosen_matrix_dims(self, dim)
    if ord == "nuc":
        return with_dims(spectrum_along(self, dim, dtype).sum([-1]), dims, keepdim)
    assert ord == "fro", "there is no matrix norm of order '{}'".format(ord)
    return torch.linalg_vector_norm(self, 2, dim, keepdim, dtype=dtype)


def nuclear_norm(self: Tensor, keepdim: bool = False) -> Tensor:
    assert self.dim() == 2, "nuclear_norm needs a matrix, but got {}".format(describe(self))
    return torch.linalg_matrix_norm(self, "nuc", keepdim=keepdim)


def nuclear_norm(self: Tensor, dim: BroadcastingList2[int], keepdim: bool = False) -> Tensor:
    return torch.linalg_matrix_norm(self, "nuc", dim, keepdim)


# A singular matrix has an inverse of infinite size.
@internal
def inverse_or_infinite(self: Tensor) -> Tensor:
    inverse, info = torch.linalg_inv_ex(self)
    return inverse.masked_fill((info > 0).unsqueeze(-1).unsqueeze(-1), float("inf"))


def linalg_cond(self: Tensor, p: Optional[Scalar] = None) -> Tensor:
    check_matrices(self, False)
    order = 2.0 if p is None else float(p)
    if self.numel() == 0:
        return torch.zeros(self.size()[:-2], dtype=part_dtype(self.dtype))
    if abs(order) == 2.0:
        values = torch.linalg_svdvals(self)
        return values[..., 0] / values[..., -1] if order > 0 else values[..., -1] / values[..., 0]
    product = torch.linalg_matrix_norm(self, order) * torch.linalg_matrix_norm(
        inverse_or_infinite(self), order
    )
    return product.masked_fill(product.isnan(), float("inf"))


def linalg_cond(self: Tensor, p: str) -> Tensor:
    check_matrices(self, True)
    if p == "nuc":
        values = torch.linalg_svdvals(self)
        return values.sum([-1]) * values.reciprocal().sum([-1])
    product = torch.linalg_matrix_norm(self, p) * torch.linalg_matrix_norm(inverse_or_infinite(self), p)
    return product.masked_fill(product.isnan(), float("inf"))
