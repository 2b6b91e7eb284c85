# QR, eigenvalues and singular values, and what follows from them.

# Reflectors that gradients flow through are applied one at a time, by operators that have derivatives.
@internal
def reflected(vectors: Tensor, tau: Tensor, target: Tensor, adjoint: bool) -> Tensor:
    result = apply_reflectors(vectors.detach(), tau.detach(), target.detach(), adjoint)
    if not (is_recorded(vectors) or is_recorded(tau) or is_recorded(target)):
        return result
    count = tau.size(-1)
    columns = vectors.tril(-1) + identities(vectors, vectors.size(-2), vectors.size(-1))
    result = target.clone()
    for step in range(count):
        index = step if adjoint else count - 1 - step
        v = columns.narrow(-1, index, 1)
        result = result - v * with_trailing((tau.conj() if adjoint else tau).select(-1, index), 2) @ (
            v.mH @ result
        )
    return stored_by_columns(result)


def linalg_householder_product(input: Tensor, tau: Tensor) -> Tensor:
    check_matrices(input, False)
    assert input.size(-2) >= input.size(-1), "reflectors need at least as many rows as columns"
    return reflected(input, tau, identities(input, input.size(-2), input.size(-1)), False)


def orgqr(self: Tensor, input2: Tensor) -> Tensor:
    return torch.linalg_householder_product(self, input2)


def ormqr(self: Tensor, input2: Tensor, input3: Tensor, left: bool = True, transpose: bool = False) -> Tensor:
    if left:
        return reflected(self, input2, input3, transpose)
    return stored_by_columns(reflected(self, input2, input3.mH, not transpose).mH)


def linalg_qr(A: Tensor, mode: str = "reduced") -> Tuple[Tensor, Tensor]:
    assert mode in ["reduced", "complete", "r"], (
        "qr: the mode is 'reduced', 'complete' or 'r', not '{}'".format(mode)
    )
    packed, tau = torch.geqrf(A)
    inner = A.size(-2) if mode == "complete" else tau.size(-1)
    r = packed.narrow(-2, 0, inner).mT.tril().mT
    if mode == "r":
        return A.new_empty([0]), r
    return apply_reflectors(packed, tau, identities(A, A.size(-2), inner), False), r


def qr(self: Tensor, some: bool = True) -> Tuple[Tensor, Tensor]:
    return torch.linalg_qr(self, "reduced" if some else "complete")


def _linalg_eigh(A: Tensor, UPLO: str = "L", compute_v: bool = True) -> Tuple[Tensor, Tensor]:
    assert UPLO in ["L", "U", "l", "u"], "UPLO is 'L' or 'U', not '{}'".format(UPLO)
    check_matrices(A, True)
    values, vectors = hermitian_spectrum(A if UPLO in ["L", "l"] else A.mH, compute_v)
    return values, vectors if compute_v else A.new_empty([0])


def linalg_eigh(self: Tensor, UPLO: str = "L") -> Tuple[Tensor, Tensor]:
    return torch._linalg_eigh(self, UPLO)


def linalg_eigvalsh(self: Tensor, UPLO: str = "L") -> Tensor:
    return torch._linalg_eigh(self, UPLO, False)[0]


def symeig(self: Tensor, eigenvectors: bool = False, upper: bool = True) -> Tuple[Tensor, Tensor]:
    return torch._linalg_eigh(self, "U" if upper else "L", eigenvectors)


def linalg_eig(self: Tensor) -> Tuple[Tensor, Tensor]:
    return general_spectrum(self, True)


def linalg_eigvals(self: Tensor) -> Tensor:
    return general_spectrum(self, False)[0]


def _linalg_eigvals(self: Tensor) -> Tensor:
    return torch.linalg_eigvals(self)


# U, S and V, for any shape.
@internal
def singular_triple(a: Tensor, with_vectors: bool, full: bool) -> Tuple[Tensor, Tensor, Tensor]:
    check_matrices(a, False)
    if a.size(-2) >= a.size(-1):
        return singular_values(a, with_vectors, full)
    v, values, u = singular_values(a.mH, with_vectors, full)
    return u, values, v


def _linalg_svd(
    A: Tensor, full_matrices: bool = False, compute_uv: bool = True, *, driver: Optional[str] = None
) -> Tuple[Tensor, Tensor, Tensor]:
    u, values, v = singular_triple(A, compute_uv, full_matrices)
    if not compute_uv:
        return A.new_empty([0]), values, A.new_empty([0])
    return u, values, stored_by_columns(v.mH)


def linalg_svd(
    A: Tensor, full_matrices: bool = True, *, driver: Optional[str] = None
) -> Tuple[Tensor, Tensor, Tensor]:
    return torch._linalg_svd(A, full_matrices)


def linalg_svdvals(A: Tensor, *, driver: Optional[str] = None) -> Tensor:
    return singular_triple(A, False, False)[1]


def svd(self: Tensor, some: bool = True, compute_uv: bool = True) -> Tuple[Tensor, Tensor, Tensor]:
    u, values, v = singular_triple(self, compute_uv, not some)
    if compute_uv:
        # As in PyTorch, V is a conjugate view.
        return u, values, v.conj_physical().contiguous().conj()
    batch = self.size()[:-2]
    return self.new_zeros(batch + [self.size(-2)] * 2), values, self.new_zeros(batch + [self.size(-1)] * 2).mH


@internal
def default_rtol(a: Tensor) -> float:
    check_matrices(a, False)
    epsilon = 1.1920928955078125e-07 if part_dtype(a.dtype) == torch.float32 else 2.220446049250313e-16
    return epsilon * max(a.size(-2), a.size(-1))


# Which singular values or eigenvalues of `a` count as nonzero.
@internal
def significant(values: Tensor, a: Tensor, atol: Optional[Tensor], rtol: Optional[Tensor]) -> Tensor:
    sizes = values.abs()
    if sizes.size(-1) == 0:
        return sizes > 0
    absolute = scalar_tensor(0.0, torch.float64) if atol is None else atol
    relative = torch.where(absolute > 0, 0.0, default_rtol(a)) if rtol is None else rtol
    return sizes > torch.maximum(absolute.unsqueeze(-1), relative.unsqueeze(-1) * sizes.amax([-1], True))


@internal
def as_tolerance(tolerance: Optional[float]) -> Optional[Tensor]:
    if tolerance is None:
        return None
    return scalar_tensor(tolerance, torch.float64)


def linalg_matrix_rank(
    input: Tensor, *, atol: Optional[Tensor] = None, rtol: Optional[Tensor] = None, hermitian: bool = False
) -> Tensor:
    values = torch.linalg_eigvalsh(input) if hermitian else torch.linalg_svdvals(input)
    return significant(values, input, atol, rtol).sum([-1])


def linalg_matrix_rank(
    self: Tensor, *, atol: Optional[float] = None, rtol: Optional[float] = None, hermitian: bool = False
) -> Tensor:
    return torch.linalg_matrix_rank(
        self, atol=as_tolerance(atol), rtol=as_tolerance(rtol), hermitian=hermitian
    )


def linalg_matrix_rank(self: Tensor, tol: float, hermitian: bool = False) -> Tensor:
    return torch.linalg_matrix_rank(self, atol=tol, rtol=0.0, hermitian=hermitian)


def linalg_matrix_rank(input: Tensor, tol: Tensor, hermitian: bool = False) -> Tensor:
    return torch.linalg_matrix_rank(input, atol=tol, rtol=as_tolerance(0.0), hermitian=hermitian)


def matrix_rank(self: Tensor, symmetric: bool = False) -> Tensor:
    return torch.linalg_matrix_rank(self, hermitian=symmetric)


# u diag(values) v^H.
@internal
def recomposed(u: Tensor, values: Tensor, v: Tensor) -> Tensor:
    return (u * values.unsqueeze(-2)) @ v.mH


def linalg_pinv(
    self: Tensor, *, atol: Optional[Tensor] = None, rtol: Optional[Tensor] = None, hermitian: bool = False
) -> Tensor:
    if hermitian:
        values, v = torch.linalg_eigh(self)
        u = v
    else:
        u, values, v = singular_triple(self, True, False)
    return recomposed(v, torch.where(significant(values, self, atol, rtol), values.reciprocal(), 0), u)


def linalg_pinv(
    self: Tensor, *, atol: Optional[float] = None, rtol: Optional[float] = None, hermitian: bool = False
) -> Tensor:
    return torch.linalg_pinv(self, atol=as_tolerance(atol), rtol=as_tolerance(rtol), hermitian=hermitian)


def linalg_pinv(self: Tensor, rcond: float, hermitian: bool = False) -> Tensor:
    return torch.linalg_pinv(self, rtol=rcond, hermitian=hermitian)


def linalg_pinv(self: Tensor, rcond: Tensor, hermitian: bool = False) -> Tensor:
    return torch.linalg_pinv(self, rtol=rcond, hermitian=hermitian)


def pinverse(self: Tensor, rcond: float = 1e-15) -> Tensor:
    return torch.linalg_pinv(self, rcond)


# By QR, which is much quicker than the SVD. It gives None unless every singular value is surely above `cutoff`
# times the largest. The Frobenius norms of R and its inverse bound that ratio.
@internal
def full_rank_solution(a: Tensor, sides: Tensor, cutoff: float) -> Optional[Tensor]:
    count = a.size(-1)
    packed, tau = torch.geqrf(a)
    r = packed.narrow(-2, 0, count).mT.tril().mT
    inverse = solve_triangle(r, identities(r, count, count), True, False)
    bound = abs_squared(r).sum([-2, -1]).sqrt() * abs_squared(inverse).sum([-2, -1]).sqrt()
    if not bool(((bound > 0) & (bound * max(cutoff, default_rtol(r) / count) < 1)).all()):
        return None
    turned = apply_reflectors(packed, tau, over_batch(sides, a.size()[:-2]), True)
    return solve_triangle(r, turned.narrow(-2, 0, count), True, False)


# The driver decides which results are given. Only "gels" takes the rank to be full.
def linalg_lstsq(
    self: Tensor, b: Tensor, rcond: Optional[float] = None, *, driver: Optional[str] = None
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    method = "gelsy" if driver is None else driver.lower()
    assert method in ["gels", "gelsy", "gelsd", "gelss"], "lstsq has no driver called '{}'".format(method)
    is_vector = holds_vectors(b, self)
    sides = b.unsqueeze(-1) if is_vector else b
    a = over_batch(self, joint_batch(self, sides))
    cutoff = default_rtol(a) if rcond is None else rcond
    if cutoff < 0:
        cutoff = default_rtol(a) / (2 * max(a.size(-2), a.size(-1), 1))
    is_tall = a.size(-2) >= a.size(-1) and a.numel() > 0 and sides.numel() > 0
    if is_tall and method in ["gels", "gelsy"] and not (is_recorded(a) or is_recorded(b)):
        quick = full_rank_solution(a, sides, 0.0 if method == "gels" else cutoff)
        if quick is not None:
            nothing = torch.empty([0], dtype=part_dtype(a.dtype))
            ranks = torch.full(a.size()[:-2] if method == "gelsy" else [0], a.size(-1), dtype=torch.int64)
            has_residuals = method == "gels" and a.size(-2) > a.size(-1)
            misses = abs_squared(a @ quick - sides).sum([-2]) if has_residuals else nothing.clone()
            return quick.squeeze(-1) if is_vector else quick, misses, ranks, nothing
    u, values, v = singular_triple(a, True, False)
    kept = significant(values, a, None, as_tolerance(0.0 if method == "gels" else cutoff))
    if method == "gels" and not bool(kept.all()):
        raise RuntimeError("lstsq with the driver 'gels' needs a matrix of full rank")
    solution = stored_by_columns(
        v @ ((u.mH @ sides) * torch.where(kept, values.reciprocal(), 0).unsqueeze(-1))
    )
    if is_recorded(a):
        # Singular vectors have no derivative where singular values repeat, but the pseudoinverse does.
        solution = stored_by_columns(torch.linalg_pinv(a, rtol=0.0 if method == "gels" else cutoff) @ sides)
    residuals = values.new_empty([0])
    if a.size(-2) > a.size(-1) and method != "gelsy" and bool(kept.all()):
        residuals = abs_squared(a @ solution - sides).sum([-2])
    rank = torch.empty([0], dtype=torch.int64) if method == "gels" else kept.sum([-1])
    spectrum = values if method in ["gelsd", "gelss"] else values.new_empty([0])
    return solution.squeeze(-1) if is_vector else solution, residuals, rank, spectrum


def linalg_polar(A: Tensor) -> Tuple[Tensor, Tensor]:
    u, values, v = singular_values(A, True, False)
    stretch = recomposed(v, values, v)
    return u @ v.mH, (stretch + stretch.mH) * 0.5


def linalg_matrix_sqrth(self: Tensor) -> Tensor:
    values, vectors = torch.linalg_eigh(self)
    root = recomposed(vectors, values.clamp_min(0).sqrt(), vectors)
    return (root + root.mH) * 0.5
