@internal
def matrix_product(self: Tensor, other: Tensor, stays_wide: bool) -> Tensor:
    if self.dim() == 0 or other.dim() == 0:
        raise RuntimeError("both operands need at least one dimension")
    columns = other if other.dim() == 1 else other.transpose(-1, -2)
    if self.size(-1) != columns.size(-1):
        raise RuntimeError(
            "the left operand has {} columns but the right one has {} rows".format(
                self.size(-1), columns.size(-1)
            )
        )
    if self.dim() == 1 or other.dim() == 1:
        return contract(self, columns, 1, stays_wide)
    # PyTorch does not compare the dtypes of batches that have nothing to multiply.
    is_idle = self.dtype != other.dtype and other.dim() > 2 and (self.numel() == 0 or other.numel() == 0)
    rows = self.to(other.dtype) if is_idle else self
    return contract(rows.unsqueeze(-2), columns.unsqueeze(-3), 1, stays_wide)


def matmul(self: Tensor, other: Tensor) -> Tensor:
    return matrix_product(self, other, False)


def linear(input: Tensor, weight: Tensor, bias: Optional[Tensor] = None) -> Tensor:
    if input.dim() == 0 or weight.dim() == 0 or weight.dim() > 2:
        raise RuntimeError("the input needs a dimension, and the weight one or two")
    if input.size(-1) != weight.size(-1):
        raise RuntimeError(
            "the input has {} features but the weight expects {}".format(input.size(-1), weight.size(-1))
        )
    product = contract(input if weight.dim() == 1 else input.unsqueeze(-2), weight, 1, bias is not None)
    if bias is None:
        return product
    if bias.dtype == input.dtype and weight.dim() == 2 and bias.size() == [weight.size(0)]:
        return product + bias if product.dtype == bias.dtype else (product + bias).to(bias.dtype)
    return add_to_product(product, input.dtype, bias, 1, 1)


# The product is still in the accumulator's type, so that the result is rounded to `dtype` only once.
@internal
def add_to_product(product: Tensor, dtype: ScalarType, addend: Tensor, beta: Scalar, alpha: Scalar) -> Tensor:
    if addend.dtype != dtype:
        raise RuntimeError("{} must have the dtype of the product's operands".format(describe(addend)))
    added = spread(addend.to(product.dtype), product.size())
    scaled = product if is_exactly(alpha, 1.0) else product * scalar_tensor(alpha, product.dtype)
    # With a beta of 0, not even a NaN in the addend shows.
    if is_exactly(beta, 0.0):
        return (straight_through(scaled, scaled + added * 0) if is_recorded(addend) else scaled).to(dtype)
    if not is_exactly(beta, 1.0):
        added = added * scalar_tensor(beta, product.dtype)
    return (scaled + added).to(dtype)


@internal
def matmul_of_ranks(
    left: Tensor, right: Tensor, left_rank: int, right_rank: int, stays_wide: bool = False
) -> Tensor:
    if left.dim() != left_rank or right.dim() != right_rank:
        raise RuntimeError("the operands must have {} and {} dimensions".format(left_rank, right_rank))
    if left_rank == 3 and left.size(0) != right.size(0):
        raise RuntimeError("the operands' batch sizes differ")
    return matrix_product(left, right, stays_wide)


def mm(self: Tensor, mat2: Tensor) -> Tensor:
    return matmul_of_ranks(self, mat2, 2, 2)


def bmm(self: Tensor, mat2: Tensor) -> Tensor:
    return matmul_of_ranks(self, mat2, 3, 3)


def mv(self: Tensor, vec: Tensor) -> Tensor:
    return matmul_of_ranks(self, vec, 2, 1)


def dot(self: Tensor, tensor: Tensor) -> Tensor:
    return matmul_of_ranks(self, tensor, 1, 1)


def vdot(self: Tensor, other: Tensor) -> Tensor:
    return dot(self.conj(), other)


def addmm(self: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1) -> Tensor:
    return add_to_product(matmul_of_ranks(mat1, mat2, 2, 2, True), mat1.dtype, self, beta, alpha)


def addmv(self: Tensor, mat: Tensor, vec: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1) -> Tensor:
    return add_to_product(matmul_of_ranks(mat, vec, 2, 1, True), mat.dtype, self, beta, alpha)


def baddbmm(self: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1) -> Tensor:
    return add_to_product(matmul_of_ranks(batch1, batch2, 3, 3, True), batch1.dtype, self, beta, alpha)


def addbmm(self: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1) -> Tensor:
    products = matmul_of_ranks(batch1, batch2, 3, 3, True)
    return add_to_product(products.sum([0], dtype=products.dtype), batch1.dtype, self, beta, alpha)


def addr(self: Tensor, vec1: Tensor, vec2: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1) -> Tensor:
    dtype = torch.promote_types(self.dtype, torch.promote_types(vec1.dtype, vec2.dtype))
    product = outer(widened(vec1.to(dtype)), widened(vec2.to(dtype)))
    return add_to_product(product, dtype, self.to(dtype), beta, alpha)


def outer(self: Tensor, vec2: Tensor) -> Tensor:
    if self.dim() != 1 or vec2.dim() != 1:
        raise RuntimeError("both operands must have one dimension")
    return self.unsqueeze(1) * vec2


# Mixtures of experts. An operand with two dimensions is cut into groups that end at `offs`.
def _grouped_mm(
    self: Tensor, mat2: Tensor, offs: Optional[Tensor] = None, bias: None = None, out_dtype: None = None
) -> Tensor:
    if offs is None:
        return torch.bmm(self, mat2)
    ends: List[int] = offs.tolist()
    groups = [(group, 0 if group == 0 else ends[group - 1], ends[group]) for group in range(len(ends))]
    if self.dim() == 2 and mat2.dim() == 2:
        return torch.stack([torch.mm(self[:, start:end], mat2[start:end]) for _, start, end in groups])
    result = self.new_zeros([self.size(-2), mat2.size(-1)])
    for group, start, end in groups:
        if self.dim() == 2:
            result[start:end] = torch.mm(self[start:end], mat2[group])
        else:
            result[:, start:end] = torch.mm(self[group], mat2[:, start:end])
    return result


def ger(self: Tensor, vec2: Tensor) -> Tensor:
    return torch.outer(self, vec2)
