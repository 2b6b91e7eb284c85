"""A tensor without elements costs nothing, however long its other dimensions are."""

import numpy as np
import pytest

import rushlight

LONG = 2**40


@pytest.mark.parametrize(
    ("expression", "shape"),
    [
        ("x + 1", (LONG, 0)),
        ("x.t().double()", (0, LONG)),
        ("x.sum(0)", (0,)),
        ("x.argmax(0)", (0,)),
        ("x.mode(0)[1]", (0,)),
        ("x.softmax(1)", (LONG, 0)),
        ("x.log_softmax(1)", (LONG, 0)),
        ("x.cummax(0)[1]", (LONG, 0)),
        ("x.sort(0)[0]", (LONG, 0)),
        ("x[5:, 1:][-1] + 1", (0,)),
        ("x.tril()", (LONG, 0)),
        ("x.t() @ x", (0, 0)),
        ("torch.cat([x, x])", (2 * LONG, 0)),
        ("torch.randn_like(x)", (LONG, 0)),
    ],
)
def test_in_every_tier(expression, shape):
    module = rushlight.load(f"def f(x): return {expression}".encode(), memory_limit=1 << 20)
    for _ in range(4):
        assert module(np.empty((LONG, 0), np.float32)).shape == shape
    assert module.stats()["optimized_calls"]
