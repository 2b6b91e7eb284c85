"""Operators whose plain formulas would need a huge intermediate fit in little memory, in every tier."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rushlight

random = np.random.default_rng(0)


def floats(*shape):
    return random.standard_normal(shape, np.float32)


def check(expression, x, y, expected):
    module = rushlight.load(f"def f(x, y): return {expression}".encode(), memory_limit=16 << 20)
    for _ in range(4):
        assert_allclose(module(x, y), expected, rtol=1e-4, atol=1e-3)
    assert module.stats()["optimized_calls"] > 0


def test_a_transposed_convolution_with_a_long_stride():
    x, weight = floats(1, 256, 100), floats(256, 2, 512)
    weight[3, 1, 5] = np.inf
    expected = np.zeros((1, 2, 101 * 256))
    for at in range(100):
        expected[0, :, at * 256 : at * 256 + 512] += np.einsum("c,cft->ft", x[0, :, at], weight)
    assert np.isinf(expected).sum() == 100
    check("torch.conv_transpose1d(x, y, None, [256])", x, weight, expected)


@pytest.mark.parametrize(("p", "mode"), [(1.0, 0), (2.0, 0), (2.0, 2), (3.0, 0), (np.inf, 0)])
def test_the_distances_between_long_rows(p, mode):
    x = floats(70, 1100)
    y = np.concatenate([x[:2], floats(60, 1100)])
    expected = [np.linalg.norm(row - y.astype(np.float64), p, axis=1) for row in x]
    check(f"torch.cdist(x, y, float('{p}'), {mode})", x, y, expected)


@pytest.mark.parametrize(("mode", "reduce"), [(0, np.sum), (1, np.mean), (2, np.max)])
def test_long_bags(mode, reduce):
    table, indices = floats(300, 133), random.integers(300, size=(200, 250))
    expected = [reduce(table[bag], axis=0) for bag in indices]
    call = f"torch.embedding_bag(x, y.flatten(), torch.arange(200) * 250, False, {mode})[0]"
    check(call, table, indices, expected)
