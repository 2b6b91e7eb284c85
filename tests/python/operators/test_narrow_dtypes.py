"""bfloat16, float8, uint16 and uint32, against NumPy and ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight

FLOAT8 = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]


def results(expression, x):
    """Interpreted, and then from generated code."""
    module = rushlight.load(f"def f(x): return {expression}".encode())
    found = [module(x) for _ in range(3)]
    assert module.stats()["compiled_calls"] == 1
    return found[::2]


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, *FLOAT8, np.uint16, np.uint32])
def test_a_result_keeps_its_dtype_and_goes_back_in(dtype):
    x = np.arange(12).astype(dtype).reshape(3, 4)
    for result in results("x.t().contiguous().index_select(0, torch.arange(4))", x):
        assert_array_equal(result, x.T, strict=True)
        assert_array_equal(results("x.float()", result)[1], x.T.astype(np.float32), strict=True)


@pytest.mark.parametrize("dtype", FLOAT8)
def test_float8_converts_every_number_and_rounds_to_even(dtype):
    numbers = np.arange(256, dtype=np.uint8).view(dtype)
    for result in results("x.float()", numbers):
        assert_array_equal(result, numbers.astype(np.float32))
    finite = np.unique(result[np.isfinite(result)])
    ties = (finite[1:] + finite[:-1]) / 2
    x = np.concatenate(
        [finite, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), [np.nan]], dtype=np.float32
    )
    for result in results(f"x.to(torch.{np.dtype(dtype).name})", x):
        assert_array_equal(result.astype(np.float32), x.astype(dtype).astype(np.float32))


@pytest.mark.parametrize("dtype", [np.uint16, np.uint32])
def test_unsigned_integers_keep_their_top_bit(dtype):
    top = np.iinfo(dtype).max
    x = np.array([0, 1, top // 2 + 1, top] * 5, dtype)
    for wide, real, is_top, wrapped in results(
        f"x.long(), x.double(), x == {top}, (x.long() + 2).to(x.dtype)", x
    ):
        assert_array_equal([wide, real, is_top, wrapped], [x, x, x == top, x + dtype(2)])


@pytest.mark.parametrize(("dtype", "expression"), [(FLOAT8[0], "x + x"), (np.uint16, "x @ x")])
def test_what_they_cannot_do_is_refused(dtype, expression):
    with pytest.raises(rushlight.Unsupported, match="convert them to a wider dtype"):
        results(expression, np.ones(4, dtype))


def test_precision_is_checked():
    with pytest.raises(rushlight.Error, match="precision must be 'model', 'bfloat16' or 'tf32'"):
        rushlight.load(b"def f(x): return x", precision="half")
