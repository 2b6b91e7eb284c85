"""Every way in which the interpreter multiplies matrices."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_thin_ragged_and_blocked_shapes(dtype):
    module = rushlight.load(b"def f(a, b): return a @ b", tier="interpreter")
    rng = np.random.default_rng(0)
    for rows, columns, depth in itertools.product((1, 2, 5, 9, 21), (1, 3, 7, 31, 271), (1, 3, 17, 300)):
        a = rng.integers(-3, 4, (rows, depth + 1)).astype(dtype)[:, 1:]
        b = rng.integers(-3, 4, (depth, columns + 1)).astype(dtype)[:, 1:]
        for right in (b, np.asfortranarray(b)):
            assert_array_equal(module(a, right), a @ b)
