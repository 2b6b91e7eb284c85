"""Eigenvalues and eigenvectors of matrices without symmetry."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rushlight


def matrices():
    rng = np.random.default_rng(0)
    for n in (1, 2, 3, 4, 7, 30):
        yield from rng.standard_normal((8, n, n))
        yield from rng.integers(-1, 2, (8, n, n)).astype(np.float64)
        yield from rng.standard_normal((4, n, n)) + 1j * rng.standard_normal((4, n, n))
        square = rng.standard_normal((n, n))
        cycle = np.roll(np.eye(n), 1, 0)
        yield from (square * 1e200, square * 1e-200, square - square.T, np.triu(square), cycle, cycle * 1j)
        yield from (np.zeros((n, n)), np.ones((n, n)), np.eye(n) + np.eye(n, k=1), np.eye(n, k=-1))


def test_pairs_satisfy_their_equation():
    module = rushlight.load(
        b"def f(a): return torch.linalg.eig(a), torch.linalg.eigvals(a)", tier="interpreter"
    )
    for a in matrices():
        (values, vectors), alone = module(a)
        scale = np.abs(a).max() or 1
        assert_allclose(a / scale @ vectors, vectors * (values / scale), atol=1e-12)
        assert_allclose(np.linalg.norm(vectors, axis=0), 1)
        assert_allclose(alone / scale, values / scale, atol=1e-12)
        for power in (1, 2, 3):
            want = np.trace(np.linalg.matrix_power(a / scale, power))
            assert_allclose(((values / scale) ** power).sum(), want, atol=1e-9)
        if not np.iscomplexobj(a):
            assert sorted(values.imag) == sorted(-values.imag)
            assert not vectors[:, values.imag == 0].imag.any()


def test_a_rotation():
    values = rushlight.load(b"def f(a): return torch.linalg.eigvals(a)")(np.array([[0.0, -2], [2, 0]]))
    assert values.tolist() == pytest.approx([2j, -2j])
