# Solutions, inverses and determinants, over the primitives that factor a matrix.


@internal
def check_matrices(self: Tensor, square: bool) -> None:
    if self.dim() < 2 or (square and self.size(-1) != self.size(-2)):
        raise RuntimeError(
            "{} are needed, but got {}".format("square matrices" if square else "matrices", describe(self))
        )


# `info` holds, for each matrix, the place of the step that failed, or 0.
@internal
def check_factors(info: Tensor, fault: str) -> None:
    if bool(info.any()):
        matrix = int((info != 0).to(torch.int64).argmax())
        where = " in batch element {}".format(matrix) if info.dim() > 0 else ""
        raise RuntimeError(
            "the matrix{} {} (at diagonal element {})".format(where, fault, int(info.flatten()[matrix]))
        )


def _linalg_check_errors(info: Tensor, api_name: str, *, is_matrix: bool) -> None:
    check_factors(info, "is not positive-definite" if "cholesky" in api_name else "is singular")


@internal
def stored_by_columns(self: Tensor) -> Tensor:
    return self.resolve_conj().mT.contiguous().mT


@internal
def joint_batch(a: Tensor, b: Tensor) -> List[int]:
    check_matrices(a, False)
    check_matrices(b, False)
    return torch._infer_size(a.size()[:-2], b.size()[:-2])


# Repeats the last `rank` dimensions over a batch.
@internal
def over_batch(self: Tensor, batch: List[int], rank: int = 2) -> Tensor:
    return self.expand(batch + self.size()[-rank:])


@internal
def identities(model: Tensor, rows: int, columns: int) -> Tensor:
    return over_batch(torch.eye(rows, columns, dtype=model.dtype), model.size()[:-2])


# Whether `b` holds one vector for each matrix of `a`, or a single one.
@internal
def holds_vectors(b: Tensor, a: Tensor) -> bool:
    return b.dim() == 1 or b.size() == a.size()[:-1]


def linalg_solve_triangular(
    self: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    batch = joint_batch(self, B)
    if left:
        return solve_triangle(over_batch(self, batch), over_batch(B, batch), upper, unitriangular)
    return stored_by_columns(
        solve_triangle(over_batch(self.mT, batch), over_batch(B.mT, batch), not upper, unitriangular).mT
    )


def triangular_solve(
    self: Tensor, A: Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> Tuple[Tensor, Tensor]:
    matrices = over_batch(A, joint_batch(A, self))
    solution = torch.linalg_solve_triangular(
        A.mT if transpose else A, self, upper=upper != transpose, unitriangular=unitriangular
    )
    return solution, matrices.mT.clone(memory_format=torch.contiguous_format).mT


def linalg_lu_factor_ex(
    A: Tensor, *, pivot: bool = True, check_errors: bool = False
) -> Tuple[Tensor, Tensor, Tensor]:
    assert pivot, "LU without pivoting is not implemented on the CPU"
    factors, pivots, info = factor_lu(A)
    if check_errors:
        check_factors(info, "is singular")
    return factors, pivots, info


def linalg_lu_factor(A: Tensor, *, pivot: bool = True) -> Tuple[Tensor, Tensor]:
    factors, pivots, _ = torch.linalg_lu_factor_ex(A, pivot=pivot, check_errors=True)
    return factors, pivots


def _lu_with_info(
    self: Tensor, pivot: bool = True, check_errors: bool = True
) -> Tuple[Tensor, Tensor, Tensor]:
    return torch.linalg_lu_factor_ex(self, pivot=pivot)


def lu_unpack(
    LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True
) -> Tuple[Tensor, Tensor, Tensor]:
    check_matrices(LU_data, False)
    rows = LU_data.size(-2)
    rank = min(rows, LU_data.size(-1))
    permutation = LU_data.new_empty([0])
    if unpack_pivots:
        permutation = swap_rows(identities(LU_data, rows, rows), LU_pivots, True).contiguous()
    if not unpack_data:
        return permutation, LU_data.new_empty([0]), LU_data.new_empty([0])
    lower = LU_data.narrow(-1, 0, rank).tril(-1) + identities(LU_data, rows, rank)
    return permutation, lower, LU_data.narrow(-2, 0, rank).triu()


def linalg_lu(A: Tensor, *, pivot: bool = True) -> Tuple[Tensor, Tensor, Tensor]:
    factors, pivots, _ = torch.linalg_lu_factor_ex(A, pivot=pivot)
    return torch.lu_unpack(factors, pivots)


@internal
def solved_by_lu(factors: Tensor, pivots: Tensor, b: Tensor, adjoint: bool) -> Tensor:
    if pivots.size() != factors.size()[:-1]:
        raise RuntimeError("{} are not the pivots of {}".format(describe(pivots), describe(factors)))
    batch = joint_batch(factors, b)
    triangles = over_batch(factors.mH if adjoint else factors, batch)
    swaps = over_batch(pivots, batch, 1)
    sides = over_batch(b, batch)
    if not adjoint:
        sides = swap_rows(sides, swaps, False)
    solution = solve_triangle(triangles, solve_triangle(triangles, sides, False, not adjoint), True, adjoint)
    return swap_rows(solution, swaps, True) if adjoint else solution


# The same, with a gradient that goes straight to the matrix `a` that was factored. That is much less work than going
# through the factors.
@internal
def solution_for(a: Tensor, factors: Tensor, pivots: Tensor, b: Tensor, adjoint: bool) -> Tensor:
    return solved_by_lu(factors, pivots, b, adjoint)


def linalg_lu_solve(
    LU: Tensor, pivots: Tensor, B: Tensor, *, left: bool = True, adjoint: bool = False
) -> Tensor:
    return solved_by_lu(LU, pivots, B, adjoint) if left else solved_by_lu(LU, pivots, B.mH, not adjoint).mH


def lu_solve(self: Tensor, LU_data: Tensor, LU_pivots: Tensor) -> Tensor:
    return solved_by_lu(LU_data, LU_pivots, self, False)


def _linalg_solve_ex(
    A: Tensor, B: Tensor, *, left: bool = True, check_errors: bool = False
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    check_matrices(A, True)
    factors, pivots, info = torch.linalg_lu_factor_ex(A, check_errors=check_errors)
    if not holds_vectors(B, A):
        solution = solution_for(A, factors.detach(), pivots, B if left else B.mH, not left)
        return solution if left else solution.mH, factors, pivots, info
    assert left, "with left=False the right-hand side must be a matrix; use B.unsqueeze(-2)"
    return (
        solution_for(A, factors.detach(), pivots, B.unsqueeze(-1), False).squeeze(-1),
        factors,
        pivots,
        info,
    )


def linalg_solve_ex(
    A: Tensor, B: Tensor, *, left: bool = True, check_errors: bool = False
) -> Tuple[Tensor, Tensor]:
    solution, _, _, info = torch._linalg_solve_ex(A, B, left=left, check_errors=check_errors)
    return solution, info


def linalg_solve(A: Tensor, B: Tensor, *, left: bool = True) -> Tensor:
    return torch._linalg_solve_ex(A, B, left=left, check_errors=True)[0]


def linalg_inv_ex(A: Tensor, *, check_errors: bool = False) -> Tuple[Tensor, Tensor]:
    check_matrices(A, True)
    factors, pivots, info = torch.linalg_lu_factor_ex(A, check_errors=check_errors)
    return solution_for(A, factors.detach(), pivots, identities(A, A.size(-1), A.size(-1)), False), info


def linalg_inv(A: Tensor) -> Tensor:
    return torch.linalg_inv_ex(A, check_errors=True)[0]


def inverse(self: Tensor) -> Tensor:
    return torch.linalg_inv(self)


def linalg_tensorinv(self: Tensor, ind: int = 2) -> Tensor:
    assert ind > 0, "tensorinv: ind must be positive, but is {}".format(ind)
    before = self.size()[:ind]
    after = self.size()[ind:]
    return torch.linalg_inv(self.reshape([product_of(before), product_of(after)])).reshape(after + before)


def linalg_tensorsolve(self: Tensor, other: Tensor, dims: Optional[List[int]] = None) -> Tensor:
    moved = self if dims is None else move_last(self, [wrap_dim(self, dim) for dim in dims])
    sizes = moved.size()[other.dim() :]
    return torch.linalg_solve(moved.reshape([other.numel(), product_of(sizes)]), other.flatten()).reshape(
        sizes
    )


# The factors whose product is the determinant.
@internal
def signed_diagonal(factors: Tensor, pivots: Tensor) -> Tensor:
    check_matrices(factors, True)
    diagonal = factors.diagonal(0, -2, -1)
    return torch.where(pivots == iota(pivots.size(-1)) + 1, diagonal, -diagonal)


def _linalg_det(A: Tensor) -> Tuple[Tensor, Tensor, Tensor]:
    factors, pivots, _ = factor_lu(A)
    return reduce_prod(signed_diagonal(factors, pivots), 1), factors, pivots


def linalg_det(A: Tensor) -> Tensor:
    return torch._linalg_det(A)[0]


def det(self: Tensor) -> Tensor:
    return torch.linalg_det(self)


def _linalg_slogdet(A: Tensor) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    factors, pivots, _ = factor_lu(A)
    diagonal = signed_diagonal(factors, pivots)
    signs = diagonal.sgn() if A.is_complex() else diagonal.detach().sign()
    return reduce_prod(signs, 1), reduce_sum(diagonal.abs().log(), 1), factors, pivots


def linalg_slogdet(A: Tensor) -> Tuple[Tensor, Tensor]:
    sign, logarithm, _, _ = torch._linalg_slogdet(A)
    return sign, logarithm


def slogdet(self: Tensor) -> Tuple[Tensor, Tensor]:
    return torch.linalg_slogdet(self)


def logdet(self: Tensor) -> Tensor:
    sign, logarithm = torch.linalg_slogdet(self)
    return sign.log() + logarithm if self.is_complex() else where(sign == -1, math.nan, logarithm)


def linalg_cholesky_ex(
    self: Tensor, *, upper: bool = False, check_errors: bool = False
) -> Tuple[Tensor, Tensor]:
    check_matrices(self, True)
    source = self.mH if upper else self
    # PyTorch takes the matrix to be its own adjoint, which decides the sign of the gradient's imaginary diagonal.
    if upper and self.is_complex() and is_recorded(self):
        source = straight_through(source.detach(), self)
    lower, info = factor_cholesky(source)
    if check_errors:
        check_factors(info, "is not positive-definite")
    return stored_by_columns(lower.mH) if upper else lower, info


def linalg_cholesky(self: Tensor, *, upper: bool = False) -> Tensor:
    return torch.linalg_cholesky_ex(self, upper=upper, check_errors=True)[0]


def cholesky(self: Tensor, upper: bool = False) -> Tensor:
    return torch.linalg_cholesky(self, upper=upper)


def cholesky_solve(self: Tensor, input2: Tensor, upper: bool = False) -> Tensor:
    halfway = torch.linalg_solve_triangular(input2.mH if upper else input2, self, upper=False)
    return torch.linalg_solve_triangular(input2 if upper else input2.mH, halfway, upper=True)


def cholesky_inverse(self: Tensor, upper: bool = False) -> Tensor:
    check_matrices(self, True)
    if bool((self.diagonal(0, -2, -1) == 0).any()):
        raise RuntimeError("the matrix is singular, since its Cholesky factor has a zero on the diagonal")
    return torch.cholesky_solve(identities(self, self.size(-1), self.size(-1)), self, upper)


def linalg_ldl_factor_ex(
    self: Tensor, *, hermitian: bool = False, check_errors: bool = False
) -> Tuple[Tensor, Tensor, Tensor]:
    factors, pivots, info = factor_ldl(self, hermitian)
    if check_errors:
        check_factors(info, "is singular")
    return factors, pivots, info


def linalg_ldl_factor(self: Tensor, *, hermitian: bool = False) -> Tuple[Tensor, Tensor]:
    factors, pivots, _ = torch.linalg_ldl_factor_ex(self, hermitian=hermitian, check_errors=True)
    return factors, pivots


def linalg_ldl_solve(LD: Tensor, pivots: Tensor, B: Tensor, *, hermitian: bool = False) -> Tensor:
    batch = joint_batch(LD, B)
    swaps = pivots if is_inexact(pivots) else pivots.to(torch.int32)
    return solve_ldl(over_batch(LD, batch), over_batch(swaps, batch, 1), over_batch(B, batch), hermitian)
