"""What crosses between Python and a model."""

import array
import gc
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight

ECHO = b"def f(x: Tensor): return x"
INCREMENT = b"def f(x: Tensor): return x.add_(1)"
GRID = np.arange(24, dtype=np.float32).reshape(4, 6)


class OnlyDLPack:
    def __init__(self, given):
        self.given = given

    def __dlpack__(self, **options):
        return self.given.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.given.__dlpack_device__()


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i2", "i4", "l", "q", "f2", "f4", "f8"])
def test_each_dtype_goes_in_and_out(dtype):
    given = np.array([0, 1], dtype)
    assert_array_equal(rushlight.load(b"def f(x: Tensor): return x.clone()")(given), given, strict=True)


@pytest.mark.parametrize(
    "view", [GRID, GRID.T, GRID[::-1, ::2], GRID[1, 1, ...], np.broadcast_to(GRID[0], (3, 6)), GRID[:, None]]
)
def test_any_strides_go_in_without_a_copy(view):
    module = rushlight.load(b"def f(x: Tensor): return x, x + 1", background_compile=False)
    for _ in range(5):
        same, more = module(view)
        assert np.shares_memory(same, view)
        assert same.flags.writeable == view.flags.writeable
        assert_array_equal(same, view, strict=True)
        assert_array_equal(more, view + 1, strict=True)


def test_empty_and_zero_dimensional_results_are_arrays():
    empty, total = rushlight.load(b"def f(x: Tensor): return x + 1, x.sum()")(GRID[:0])
    assert (empty.shape, type(total), total.shape) == ((0, 6), np.ndarray, ())


@pytest.mark.parametrize(
    "make",
    [lambda: np.zeros(2, ">f4"), lambda: np.frombuffer(bytearray(9), "f4", offset=1)],
    ids=["byte-swapped", "unaligned"],
)
def test_an_array_that_must_be_copied_still_sees_writes(make):
    given = make()
    assert_array_equal(rushlight.load(INCREMENT)(given), [1, 1])
    assert_array_equal(given, [1, 1])


def test_buffers_and_dlpack_go_in_without_a_copy():
    buffer, packed = array.array("d", [1, 2]), GRID.copy().T
    rushlight.load(INCREMENT)(buffer)
    rushlight.load(INCREMENT)(OnlyDLPack(packed))
    assert list(buffer) == [2, 3]
    assert_array_equal(packed, GRID.T + 1)


def test_a_read_only_array_is_never_written():
    given = np.frombuffer(bytes(8), "f4")
    with pytest.raises(rushlight.Error, match="read-only"):
        rushlight.load(INCREMENT)(given)
    assert not given.any()


def test_a_result_keeps_the_argument_that_it_aliases_alive():
    given = GRID.copy()
    references = sys.getrefcount(given)
    result = rushlight.load(ECHO)(given)
    assert sys.getrefcount(given) == references + 1
    del result
    assert sys.getrefcount(given) == references


def test_results_survive_later_calls_and_their_module():
    module = rushlight.load(b"def f(x: Tensor, n: float): return (x + n).chunk(2)", background_compile=False)
    results = [module(GRID, n) for n in range(8)]
    del module
    gc.collect()
    for n, halves in enumerate(results):
        assert_array_equal(np.concatenate(halves), GRID + n)


def test_one_array_passed_twice_is_one_tensor():
    assert rushlight.load(b"def f(x: Tensor, y: Tensor): return x is y")(GRID, GRID)


def test_plain_values_keep_their_types():
    given = (None, True, -(2**63), 0.5, "é", [1, 2], {"b": (1.0,), "a": ()})
    assert repr(rushlight.load(b"def f(x: Any): return x")(given)) == repr(given)


def test_numpy_scalars_are_numbers_or_tensors_as_wanted():
    module = rushlight.load(b"def f(i: int, r: float, b: bool, t: Tensor): return i, r, b, t")
    *numbers, tensor = module(np.int8(1), np.float32(0.5), np.True_, np.float64(2))
    assert repr(numbers) == "[1, 0.5, True]"
    assert_array_equal(tensor, np.array(2.0), strict=True)


def test_keywords_and_defaults():
    module = rushlight.load(b"def f(a: int, b: int = 2, c: float = 3.0): return a, b, c")
    assert module(1, c=5) == module.f(c=5, a=1) == module.call("f", 1, c=5) == (1, 2, 5.0)
    for wrong in ({"a": 1}, {"d": 1}):
        with pytest.raises(rushlight.Error, match="unknown or repeats"):
            module(1, **wrong)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([1.0], "must be Tensor"),
        (object(), "type object cannot be passed"),
        (np.zeros(1, "M8[s]"), "datetime64.* is not supported"),
        (np.zeros(1, "M8[s]"), "is not supported; convert it"),
        (np.zeros(1, object), "object is not supported"),
        (2**70, "64 bits"),
    ],
)
def test_a_wrong_argument_is_named_beside_the_signature(given, message):
    module = rushlight.load(ECHO)
    with pytest.raises(rushlight.Error, match=message) as raised:
        module(given)
    assert "(x: Tensor) -> " in str(raised.value)
    assert_array_equal(module(GRID), GRID)


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(rushlight.Error, match="deep"):
        rushlight.load(ECHO)(endless)
