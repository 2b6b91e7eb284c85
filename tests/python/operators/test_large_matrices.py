"""Linear algebra at sizes where it works in blocks, compared with NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rushlight

random = np.random.default_rng(0)
SHAPES = [(25, 25), (33, 70), (70, 33), (131, 131), (530, 50), (281, 290)]
pytestmark = pytest.mark.parametrize("dtype", [np.float64, np.complex128])


def matrices(dtype, *shape):
    real, imaginary = random.standard_normal((2, 2, *shape))
    return real if dtype == np.float64 else real + 1j * imaginary


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def run(expression, *arguments):
    names = ", ".join("ab"[: len(arguments)])
    return rushlight.load(f"def f({names}): return torch.linalg.{expression}".encode())(*arguments)


@pytest.mark.parametrize("shape", SHAPES)
def test_lu(dtype, shape):
    a = matrices(dtype, *shape)
    permutation, lower, upper = run("lu(a)", a)
    assert_allclose(permutation @ lower @ upper, a, atol=1e-11)
    assert np.abs(lower).max() <= (1 if dtype == np.float64 else 2**0.5)


@pytest.mark.parametrize("shape", SHAPES)
def test_qr(dtype, shape):
    a = matrices(dtype, *shape)
    q, r = run("qr(a)", a)
    assert_allclose(q @ r, a, atol=1e-12)
    assert_allclose(adjoint(q) @ q - np.eye(min(shape)), 0, atol=1e-13)
    assert_array_equal(r, np.triu(r))


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("shape", SHAPES[:-1])
def test_svd(dtype, shape, full):
    a = matrices(dtype, *shape)
    u, values, vh = run(f"svd(a, {full})", a)
    assert_allclose(u[..., : min(shape)] * values[:, None] @ vh[:, : min(shape)], a, atol=1e-11)
    assert_allclose(adjoint(u) @ u - np.eye(u.shape[-1]), 0, atol=1e-12)
    assert_allclose(run("svdvals(a)", a), np.linalg.svd(a, compute_uv=False), atol=1e-11)


@pytest.mark.parametrize("n", [5, 25, 70, 203])
def test_positive_definite_matrices(dtype, n):
    a = matrices(dtype, n, 2 * n)
    a = a @ adjoint(a) / n
    assert_allclose(
        run("cholesky(a)", np.tril(a) + np.triu(a * np.nan, 1)), np.linalg.cholesky(a), atol=1e-12
    )
    values, vectors = run("eigh(a)", a)
    assert_allclose(vectors * values[:, None] @ adjoint(vectors), a, atol=1e-12)
    assert_allclose(run("matrix_exp(a)", a), vectors * np.exp(values[:, None]) @ adjoint(vectors), atol=1e-9)


def test_indefinite_systems(dtype):
    a, b = matrices(dtype, 60, 60), matrices(dtype, 60, 3)
    a = a + adjoint(a)
    source = b"""def f(a, b):
      factors, pivots = torch.linalg.ldl_factor(a.tril(), hermitian=True)
      return torch.linalg.ldl_solve(factors, pivots, b, hermitian=True), pivots"""
    solution, pivots = rushlight.load(source)(a, b)
    assert_allclose(a @ solution, b, atol=1e-10)
    assert pivots.min() < 0 < pivots.max()


def test_the_first_step_that_fails_is_reported(dtype):
    a = matrices(dtype, 100, 100)
    a[0, :, [61, 90]] = 0
    assert run("lu_factor_ex(a)", a)[2].tolist() == [62, 0]
    a = a @ adjoint(a) + np.eye(100)
    a[1, 77, 77] = -1
    assert run("cholesky_ex(a)", a)[1].tolist() == [0, 78]


@pytest.mark.parametrize("sides", [1, 5, 270])
@pytest.mark.parametrize("n", [3, 7, 49, 301])
def test_systems(dtype, n, sides):
    a, b = matrices(dtype, n, n), matrices(dtype, n, sides)
    assert_allclose(a @ run("solve(a, b)", a, b), b, atol=1e-9)
    a += n * np.eye(n)
    assert_allclose(np.triu(a) @ run("solve_triangular(a, b, upper=True)", a, b), b, atol=1e-11)
    assert_allclose(np.tril(a) @ run("solve_triangular(a, b, upper=False)", a, b), b, atol=1e-11)


def test_least_squares_when_the_rank_drops(dtype):
    module = rushlight.load(b"def f(a, b): return torch.linalg.lstsq(a, b)", background_compile=False)
    a, b = matrices(dtype, 90, 40), matrices(dtype, 90, 7)
    deficient = a.copy()
    deficient[1, :, 30] = deficient[1, :, 2]
    for given, ranks in [(a, [40, 40])] * 4 + [(deficient, [40, 39]), (a, [40, 40])] * 4:
        solution, _, rank, _ = module(given, b)
        assert_allclose(solution, np.linalg.pinv(given, 1e-12) @ b, atol=1e-11)
        assert rank.tolist() == ranks
