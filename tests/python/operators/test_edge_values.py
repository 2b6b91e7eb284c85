"""Places where the exact answer, or the error, is PyTorch's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight


def load(parameters, body, **options):
    return rushlight.load(f"def f({parameters}):\n  {body}\n".encode(), **options)


@pytest.mark.parametrize(
    "expression",
    [
        "x.clone().fill_(v)",
        "torch.full([2], v, dtype=x.dtype)",
        "torch.full_like(x, v)",
        "x.masked_fill(x == 0, v)",
        "x.masked_fill(x == 0, torch.scalar_tensor(v, dtype=torch.float64))",
        "x.index_fill(0, torch.arange(2), v)",
        "x.scatter(0, torch.arange(2), v)",
        "torch.constant_pad_nd(x, [2, 0], v)[:2] * 1",
        "torch.add(x, x + 1, alpha=v)",
    ],
)
@pytest.mark.parametrize(("dtype", "largest"), [(np.int8, 127), (np.float16, 65504)])
def test_a_number_must_fit_the_dtype_in_a_hot_call_too(expression, dtype, largest):
    module, x = load("x, v: int", f"return {expression}"), np.zeros(2, dtype)
    for value in [*range(12), largest]:
        assert_array_equal(module(x, value), [value] * 2)
    assert module.stats()["optimized_calls"] > 6
    with pytest.raises(rushlight.Error, match="without overflow"):
        module(x, largest + 1)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("torch.full([2], -1, dtype=torch.uint8)", [255, 255]),
        ("torch.full([2], 255.5, dtype=torch.uint8)", [255, 255]),
        ("torch.full([1], -1e9, dtype=torch.float16)", [-np.inf]),
        ("torch.full([2], float('inf'), dtype=torch.float16)", [np.inf] * 2),
        ("torch.tensor(300, dtype=torch.uint8)", 44),
        ("torch.tensor(0.1, dtype=torch.float64)", np.float32(0.1)),
        ("torch.tensor([0.1], dtype=torch.float64)", [0.1]),
        ("[int(float('nan')), int(1e30), int(-2.5)]", [-(2**63), -(2**63), -2]),
    ],
)
def test_conversions_that_do_not_fail(expression, expected):
    assert_array_equal(load("", f"return {expression}")(), expected)


@pytest.mark.parametrize("offsets", [[1, 2], [0, 5], [0, 3, 1]])
def test_bag_offsets_are_checked(offsets):
    module = load("w, offsets", "return torch.embedding_bag(w, torch.arange(4), offsets)[0]")
    w = np.arange(4, dtype=np.float32)[:, None]
    for _ in range(4):
        assert_array_equal(module(w, np.arange(len(offsets)))[:, 0].sum(), 6)
    assert module.stats()["optimized_calls"] > 0
    with pytest.raises(rushlight.Error, match="offsets"):
        module(w, np.array(offsets))


def test_nearest_exact_between_two_inputs():
    module = load("x, n: int", "return torch._upsample_nearest_exact1d(x, [n], None)")
    for _ in range(4):
        assert module(np.arange(2, dtype=np.float32)[None, None], 41)[0, 0, 20] == 1
    assert module.stats()["optimized_calls"] > 0


def test_strides_of_slice_scatter_and_einsum():
    body = (
        "return torch.slice_scatter(x[:, ::2], x[:1, :2], 0, 0, 1).stride(),"
        " torch.einsum('ij,jk,kl->li', [x, x.t(), x]).stride()"
    )
    assert load("x", body)(np.ones((3, 4), np.float32)) == ([4, 2], [1, 4])


@pytest.mark.parametrize(
    ("array", "text"),
    [
        (np.array(1.5, np.float32), "1.5\n[ CPUFloatType{} ]"),
        (np.array([1.5, -200]), "   1.5000\n-200.0000\n[ CPUDoubleType{2} ]"),
        (np.array([[1, 2], [3, 4]]), " 1  2\n 3  4\n[ CPULongType{2,2} ]"),
        (np.array([1e-3, 2e-3]), "0.001 *\n 1.0000\n 2.0000\n[ CPUDoubleType{2} ]"),
        (np.ones((2, 1, 2)), "(1,.,.) = \n 1  1\n\n(2,.,.) = \n 1  1\n[ CPUDoubleType{2,1,2} ]"),
    ],
)
def test_the_text_of_a_tensor(array, text):
    assert load("x", "return str(x), '{}'.format(x)")(array) == (text, text)


@pytest.mark.parametrize(
    "expression", ["z.nansum()", "torch.cdist(z, z)", "torch.mse_loss(z, z)", "torch.glu(z)", "z.logit()"]
)
def test_operators_for_real_numbers_fail_on_complex_ones(expression):
    with pytest.raises(rushlight.Error, match="does not take complex"):
        load("z", f"return {expression}")(np.ones((2, 2), np.complex64))


def test_unique_numbers_each_nan_in_order():
    module = load("x", "return torch._unique2(x, True, True, True)")
    x = np.arange(40, dtype=np.float32) % 5
    x[::3] = np.nan
    for _ in range(4):
        values, inverse, counts = module(x)
        assert_array_equal(values[inverse], x)
        assert_array_equal(inverse[::3], np.arange(5, 19))
        assert_array_equal(counts[5:], 1)
    assert module.stats()["optimized_calls"] > 0
