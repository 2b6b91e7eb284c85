"""Operators that take another way at sizes above those of the recorded answers, compared with NumPy."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rushlight

random = np.random.default_rng(0)


def floats(*shape):
    return random.standard_normal(shape, np.float32)


def load(expression):
    return rushlight.load(f"def f(x, y): return {expression}".encode(), background_compile=False)


def in_each_tier(expression, x, y=None):
    module = load(expression)
    results = [module(x, x if y is None else y) for _ in range(4)]
    assert module.stats()["compiled_calls"] > 0
    return results[0], results[-1]


@pytest.mark.parametrize("k", [1, 2, 9, 100, 700, 1500])
@pytest.mark.parametrize("kind", ["distinct", "tied", "integers"])
def test_ranks_are_those_of_a_stable_sort(kind, k):
    x = floats(5, 1500)
    if kind == "tied":
        x = x.round()
        x[1, ::7], x[2, 40], x[3], x[4, :20] = np.nan, np.inf, 0, np.nan
    elif kind == "integers":
        x = (x * 1e17).astype(np.int64)
    rising = np.argsort(x, stable=True)
    falling = (x.shape[1] - 1 - np.argsort(x[:, ::-1], stable=True))[:, ::-1]
    calls = f"x.topk({k})[1], x.topk({k}, 1, False)[1], x.t().topk({k}, 0)[1].t(), x.kthvalue({k})[1]"
    for results in in_each_tier(calls, x):
        for got, wanted in zip(
            results, [falling[:, :k], rising[:, :k], falling[:, :k], rising[:, k - 1]], strict=True
        ):
            assert_array_equal(got, wanted)


def test_scans_of_many_lines():
    x = floats(11, 5000)
    for sums, peaks in in_each_tier("x.cumsum(1), x.cummax(1)[0]", x):
        assert_array_equal(sums, x.astype(np.float64).cumsum(1).astype(np.float32))
        assert_array_equal(peaks, np.maximum.accumulate(x, 1))


@pytest.mark.parametrize("width", [5, 37, 256])
def test_rows_by_index(width):
    x, places = floats(300, width), random.integers(20, size=300)
    totals = np.zeros((20, width), np.float32)
    np.add.at(totals, places, x)
    for got in in_each_tier("x[y] * 2, torch.zeros_like(x[:20]).index_add(0, y, x)", x, places):
        assert_array_equal(got[0], x[places] * 2)
        assert_array_equal(got[1], totals)


@pytest.mark.parametrize("shape", [(3, 45, 128), (2, 256, 37), (1, 128, 256)])
def test_transposing_rows_that_share_cache_sets(shape):
    x = floats(*shape)
    for got in in_each_tier("(x.mT + 1).contiguous(), x.mT.contiguous().double()", x):
        assert_array_equal(got[0], x.swapaxes(1, 2) + 1)
        assert_array_equal(got[1], x.swapaxes(1, 2))


def test_the_distances_of_close_rows_far_from_the_origin():
    x = floats(2, 40, 100) + 1000
    y = np.concatenate([x[0, :10], x[1, :10] + floats(10, 100) * 1e-3, floats(20, 100) + 1000])
    for got in in_each_tier("torch.cdist(x, y)", x, y):
        assert_allclose(got, np.linalg.norm(x[:, :, None] - y.astype(np.float64), axis=-1), rtol=1e-5)


@pytest.mark.parametrize("count", [2, 3, 40, 41])
def test_the_distances_of_all_pairs(count):
    x = floats(count, 9)
    first, second = np.triu_indices(count, 1)
    for got in in_each_tier("torch.pdist(x)", x):
        assert_allclose(got, np.linalg.norm(x[first] - x[second], axis=1), rtol=1e-5)


def transposed_convolution(x, weight, stride, padding, extra, dilation):
    spans = np.subtract(x.shape[2:], 1) * stride + 1
    lengths = spans + np.subtract(weight.shape[2:], 1) * dilation + extra
    sums = np.zeros((len(x), weight.shape[1], *lengths))
    for tap in itertools.product(*map(range, weight.shape[2:])):
        reach = [
            slice(t * d, t * d + span, s) for t, d, span, s in zip(tap, dilation, spans, stride, strict=True)
        ]
        sums[(..., *reach)] += np.einsum("nchw,cf->nfhw", x, weight[(..., *tap)])
    return sums[(..., *(slice(p, length - p) for p, length in zip(padding, lengths, strict=True)))]


@pytest.mark.parametrize(
    ("taps", "stride", "padding", "extra", "dilation"),
    [
        ([9, 9], [1, 1], [4, 7], [0, 0], [1, 1]),
        ([4, 4], [2, 2], [1, 2], [0, 1], [1, 1]),
        ([5, 7], [2, 3], [4, 6], [1, 0], [1, 1]),
        ([2, 5], [3, 1], [0, 5], [2, 1], [1, 2]),
    ],
)
def test_transposed_convolutions_as_weights_become_infinite(taps, stride, padding, extra, dilation):
    module = load(f"torch.conv_transpose2d(x, y, None, {stride}, {padding}, {extra}, 1, {dilation})")
    x, weight = floats(2, 3, 20, 23), floats(3, 5, *taps)
    x[0, 1, 0, 22] = np.inf
    infinite = weight.copy()
    infinite[1, 2, 1, 0] = np.inf
    for given in [weight] * 4 + [infinite, weight] * 6:
        with np.errstate(invalid="ignore"):
            assert_allclose(
                module(x, given),
                transposed_convolution(x, given, stride, padding, extra, dilation),
                atol=1e-4,
            )
    assert module.stats()["compiled_calls"] > 0
