"""Bounds that arrive while a call is hot, and that the tensor's dtype may not hold."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight


def warmed_up(call, number_type, x):
    source = f"def f(x, low: {number_type.__name__}, high: {number_type.__name__}):\n  return {call}"
    module = rushlight.load(source.encode())
    for step in range(4):
        module(x, number_type(step), number_type(step + 50))
    return module


@pytest.mark.parametrize(
    "call", ["x.clamp(low, high)", "x.clamp_min(low).clamp_max(high)", "torch.hardtanh(x, low, high)"]
)
@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int16, np.int32])
def test_a_bound_saturates_where_it_bounds_nothing_and_fails_elsewhere(call, dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, 0, 100, limits.max], dtype)
    module = warmed_up(call, int, x)
    before = module.stats()
    assert_array_equal(module(x, limits.min - 1, limits.max + 1), x, strict=True)
    assert module.stats()["kernel_launches"] > before["kernel_launches"]
    for bound in (limits.min - 1, limits.max + 1):
        with pytest.raises(rushlight.Error, match="outside the range"):
            module(x, bound, bound)


@pytest.mark.parametrize(("dtype", "too_large"), [(np.float16, 1e6), (np.float32, 1e300)])
def test_a_float_bound_may_be_infinite_but_not_overflow(dtype, too_large):
    x = np.array([-2, 0, 100], dtype)
    module = warmed_up("x.clamp(low, high)", float, x)
    before = module.stats()
    assert_array_equal(module(x, -np.inf, np.inf), x, strict=True)
    assert module.stats()["kernel_launches"] > before["kernel_launches"]
    with pytest.raises(rushlight.Error, match="outside the range"):
        module(x, 0.0, too_large)
