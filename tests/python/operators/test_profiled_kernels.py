"""Calls that are not specialized run their heavy operators as generated kernels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rushlight

random = np.random.default_rng(0)


def both_tiers(expression, shapes, dtype=np.float32, **options):
    """Yields the profiled tier's result and the portable one, once a call has launched a kernel."""
    source = f"def f(x, y): return {expression}".encode()
    profiled = rushlight.load(source, profile_runs=1000, **options)
    portable = rushlight.load(source, tier="interpreter")
    for round in range(0, 12, 5):
        launches = profiled.stats()["kernel_launches"]
        # Sizes in a list grow with each round.
        sizes = [[size[0] + round if isinstance(size, list) else size for size in shape] for shape in shapes]
        x, y = ((4 * random.standard_normal(shape)).astype(dtype) for shape in sizes)
        for _ in range(100):
            profiled(x, y)
            if profiled.stats()["kernel_launches"] > launches:
                break
        assert profiled.stats()["kernel_launches"] > launches
        yield profiled(x, y), portable(x, y)
    assert profiled.stats()["optimized_calls"] == portable.stats()["kernel_launches"] == 0


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int32])
@pytest.mark.parametrize(
    "expression",
    [
        "torch.add(x, y, alpha=3)",
        "torch.tanh(x) * 0.3 + torch.exp(y)",
        "torch.where(x > 1, x, y).t().contiguous()",
        "x[:, 1::2].clamp(-2, 3).double()",
        "torch.cat([x, y.expand(3, -1)])",
        "x.index_select(0, torch.arange(700) % 7)",
        "x.amax(0) - x.amin(1).unsqueeze(1)",
    ],
)
def test_maps_keep_their_bits(expression, dtype):
    for got, wanted in both_tiers(expression, [([500], [333]), ([333],)], dtype):
        assert_array_equal(got, wanted, strict=True)
        assert got.strides == wanted.strides


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("expression", "shapes"),
    [
        ("torch.linear(x, y)", [([130], [300]), ([257], [300])]),
        ("torch.linear(x, y)", [(1, 900), ([1500], 900)]),
        ("torch.linear(x, y)", [([9], 700), ([900], 700)]),
        ("x @ y", [([1500], 70), (70, [200])]),
        ("x.t() @ y", [([20000], 20), ([20000], [30])]),
        ("x @ y", [([3000], 3, 5), ([3000], 5, 3)]),
        ("x @ y.transpose(-1, -2)", [(2, 6, [100], 32), (2, 1, [90], 32)]),
        ("torch.conv2d(x, y, None, [1], [1])", [(2, 40, [30], [27]), (50, 40, 3, 3)]),
        ("torch.conv2d(x, y, None, [2], [3])", [(1, 3, [120], [101]), (32, 3, 7, 7)]),
        ("torch.conv2d(x, y, None, [1], [1])", [(1, 200, 7, [5]), (130, 200, 3, 3)]),
        ("torch.conv2d(x, y, None, [1], [1], [1], 64)", [(2, 64, [40], [40]), (64, 1, 3, 3)]),
        ("torch.conv1d(x, y, None, [2], [0], [3], 2)", [(2, 64, [900]), (48, 32, 5)]),
        ("x.sum(0) + y.sum(1).sum() + x.sum()", [([900], [130]), ([5000], 3)]),
    ],
)
def test_products_and_sums(expression, shapes, dtype, threads):
    for got, wanted in both_tiers(expression, shapes, dtype, threads=threads):
        assert_allclose(got, wanted, rtol=0, atol=100 * np.finfo(dtype).eps * np.abs(wanted).max())


def test_a_kernel_that_fails_raises_the_operators_error():
    module = rushlight.load(b"def f(x, y): return torch.floor_divide(x, y)", profile_runs=1000)
    x = np.arange(1, 1 << 20)
    assert (module(x, x) == 1).all()
    assert module.stats()["kernel_launches"] > 0
    with pytest.raises(rushlight.Error, match="division by zero"):
        module(x, x % 1000)


def test_small_operands_compile_nothing():
    module = rushlight.load(b"def f(x): return torch.tanh(x @ x).sum(1)", profile_runs=1000)
    for _ in range(500):
        module(np.ones((40, 40), np.float32))
    assert module.stats()["kernel_launches"] == 0
