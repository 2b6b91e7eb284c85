# The derivatives of linear algebra, for autograd/derivative_table.txt.


@internal
def triangle_of(x: Tensor, upper: bool, without_diagonal: bool) -> Tensor:
    return x.triu(int(without_diagonal)) if upper else x.tril(-int(without_diagonal))


# Of a system's matrix, from the gradient of its right-hand sides.
@internal
def system_gradient(of_sides: Tensor, solution: Tensor, adjoint: bool) -> Tensor:
    return -solution @ of_sides.mH if adjoint else -of_sides @ solution.mH


# The factors' square part is handled last, since whatever lies beside or below it depends on it too.
@internal
def lu_gradient(given: Tensor, factors: Tensor, pivots: Tensor) -> Tensor:
    rank = min(factors.size(-2), factors.size(-1))
    square = factors[..., :rank, :rank]
    lower = square.tril(-1) + eye(rank, dtype=factors.dtype)
    beside = solve_triangle(square.mT, given[..., :rank, rank:], True, True)
    below = solve_triangle(square, given[..., rank:, :rank].mT, True, False).mT
    of_lower = given[..., :rank, :rank] - beside @ factors[..., :rank, rank:].mT
    of_upper = given[..., :rank, :rank] - factors[..., rank:, :rank].mT @ below
    middle = (lower.mT @ of_lower.tril(-1)).tril(-1) + (of_upper.triu() @ square.triu().mT).triu()
    corner = solve_triangle(square, solve_triangle(square.mT, middle, True, True).mT, True, False).mT
    whole = cat([corner, beside], -1) if factors.size(-1) > rank else cat([corner, below], -2)
    return swap_rows(whole, pivots, True)


# The exponential of [[A, G], [0, A]] holds the derivative at A along G in its upper right block.
@internal
def exponential_gradient(grad: Tensor, a: Tensor) -> Tensor:
    size = a.size(-1)
    blocks = cat([cat([a.mT, grad], -1), cat([zeros_like(a), a.mT], -1)], -2)
    return matrix_exponential(blocks)[..., :size, size:]


@internal
def is_given(grad: Tensor) -> bool:
    return ops.prim.AutogradAnyNonZero(grad)


@internal
def or_zeros(grad: Tensor, result: Tensor) -> Tensor:
    return grad if is_given(grad) else zeros_like(result)


# The Hermitian matrix that has this one's lower triangle.
@internal
def mirrored_lower(x: Tensor) -> Tensor:
    diagonal = x.diagonal(0, -2, -1)
    return x.tril(-1) + x.tril(-1).mH + diag_embed((diagonal + diagonal.conj()) * 0.5)


# x times the inverse of a triangle's adjoint.
@internal
def over_adjoint(x: Tensor, triangle: Tensor, upper: bool) -> Tensor:
    return solve_triangle(triangle, x.mH, upper, False).mH


# values[j] - values[i] in row i and column j, and 1 on the diagonal.
@internal
def gaps_between(values: Tensor) -> Tensor:
    return where(eye(values.size(-1), dtype=torch.bool), 1, values.unsqueeze(-2) - values.unsqueeze(-1))


# The matrix is assumed to stay Hermitian, here and for its eigenvalues, so its gradient is Hermitian too.
@internal
def cholesky_gradient(grad: Tensor, lower: Tensor) -> Tensor:
    product = (lower.mH @ grad).tril()
    middle = (product + product.tril(-1).mH) * 0.5
    return over_adjoint(solve_triangle(lower.mH, middle, True, False), lower.mH, True)


# From minus the gradient of the factor's product with its adjoint.
@internal
def factor_gradient(of_product: Tensor, factor: Tensor, upper: bool) -> Tensor:
    both = -(of_product + of_product.mH)
    return (factor @ both if upper else both @ factor).sum_to_size(factor.size())


@internal
def hermitian_gradient(of_values: Tensor, of_vectors: Tensor, values: Tensor, vectors: Tensor) -> Tensor:
    if not is_given(of_vectors):
        return recomposed(vectors, of_values, vectors)
    turn = vectors.mH @ of_vectors
    middle = off_diagonal(turn - turn.mH) * 0.5 / gaps_between(values) + diag_embed(
        or_zeros(of_values, values)
    )
    return vectors @ middle @ vectors.mH


@internal
def off_diagonal(x: Tensor) -> Tensor:
    return unless(eye(x.size(-1), dtype=torch.bool), x)


@internal
def spectrum_gradient(of_values: Tensor, of_vectors: Tensor, spectrum: Tuple[Tensor, Tensor]) -> Tensor:
    values, vectors = spectrum
    middle = diag_embed(or_zeros(of_values, values))
    if is_given(of_vectors):
        turn = vectors.mH @ of_vectors
        # Eigenvectors are normalized, so drop the part of the gradient that would change their length.
        turn = turn - vectors.mH @ (vectors * real_part(turn.diagonal(0, -2, -1)).unsqueeze(-2))
        middle = middle + off_diagonal(turn) / gaps_between(values).conj()
    return solved_by_rows(vectors.mH, middle @ vectors.mH)


@internal
def solved_by_rows(a: Tensor, b: Tensor) -> Tensor:
    factors, pivots, _ = factor_lu(a)
    return solved_by_lu(factors, pivots, b, False)


# The matrix has at least as many rows as columns. Columns of u past those are arbitrary, and have no effect.
@internal
def singular_gradient(
    of_u: Tensor, of_values: Tensor, of_v: Tensor, triple: Tuple[Tensor, Tensor, Tensor]
) -> Tensor:
    whole_u, values, v = triple
    u = whole_u.narrow(-1, 0, values.size(-1))
    if not is_given(of_u) and not is_given(of_v):
        return recomposed(u, of_values, v)
    left = or_zeros(of_u, whole_u).narrow(-1, 0, values.size(-1))
    u_turn = u.mH @ left
    v_turn = v.mH @ or_zeros(of_v, v)
    turns = (u_turn - u_turn.mH) * values.unsqueeze(-2) + values.unsqueeze(-1) * (v_turn - v_turn.mH)
    middle = off_diagonal(turns) / gaps_between(values * values) + diag_embed(or_zeros(of_values, values))
    if u.is_complex():
        middle = middle + diag_embed((u_turn - u_turn.mH).diagonal(0, -2, -1) / (values * 2))
    if u.size(-2) == u.size(-1) or not is_given(of_u):
        return u @ middle @ v.mH
    return (u @ middle + (left - u @ u_turn) / values.unsqueeze(-2)) @ v.mH


# Columns past the square part of a wide matrix are q times those of r.
@internal
def qr_gradient(of_q: Tensor, of_r: Tensor, q: Tensor, r: Tensor, mode: str) -> Tensor:
    if mode == "r" or r.size(-2) > r.size(-1):
        raise NotImplementedError(
            "linalg_qr has no derivative in the mode '{}' for this shape; use 'reduced'".format(mode)
        )
    rank = r.size(-2)
    given = or_zeros(of_r, r)
    left = or_zeros(of_q, q) + q @ r[..., rank:] @ given[..., rank:].mH
    square = r[..., :rank]
    middle = mirrored_lower(square @ given[..., :rank].mH - left.mH @ q)
    return cat([over_adjoint(left + q @ middle, square, True), q @ given[..., rank:]], -1)


# Holds while the rank stays the same.
@internal
def pseudoinverse_gradient(grad: Tensor, a: Tensor, inverse: Tensor) -> Tensor:
    left = grad.mH - a @ (inverse @ grad.mH)
    right = grad.mH - grad.mH @ inverse @ a
    return left @ inverse @ inverse.mH + inverse.mH @ (inverse @ right) - inverse.mH @ grad @ inverse.mH


# A singular matrix has cofactors too, though it has no inverse.
@internal
def cofactors(a: Tensor, determinant: Tensor) -> Tensor:
    if not bool((determinant == 0).any()):
        return solved_by_rows(a.mT, identities(a, a.size(-1), a.size(-1))) * with_trailing(determinant, 2)
    u, values, v = singular_values(a, True, False)
    turn = torch.linalg_det(u) * torch.linalg_det(v).conj()
    return recomposed(u, product_of_others(values, 1), v).conj() * with_trailing(turn, 2)
