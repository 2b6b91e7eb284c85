"""Long sums, statistics of awkward numbers and half precision, in every tier, against wider arithmetic."""

import platform

import numpy as np
import pytest

import rushlight

TIERS = {"interpreter": {"tier": "interpreter"}, "exact sizes": {}, "varying sizes": {}}
if platform.machine() == "x86_64":
    TIERS["avx2"] = {"isa": "avx2"}


@pytest.fixture(params=TIERS)
def run(request):
    """Evaluates an expression of x and y. Where sizes vary, the code is compiled on a few of their rows."""
    tier = request.param

    def evaluate(expression, x, y=None):
        y = x if y is None else y
        source = f"import torch\ndef forward(x, y):\n    return {expression}\n"
        module = rushlight.load(source.encode(), thresholds={"static_versions": 0}, **TIERS[tier])
        for rows in (13, 17, 19, 23, 29, 31) if tier == "varying sizes" else (None, None):
            module(x[:rows], y[:rows] if y.ndim else y)
        before = module.stats()
        result = module(x, y)
        after = module.stats()
        if tier != "interpreter":
            assert after["interpreted_ops"] == before["interpreted_ops"]
            assert after["kernel_launches"] > before["kernel_launches"]
        return result

    return evaluate


def assert_within(got, want, units):
    """In units of the last place of `got`."""
    np.testing.assert_allclose(got.astype(np.longdouble), want, rtol=units * float(np.finfo(got.dtype).eps))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(3000, 5), (100_003, 19), (300_007,)])
def test_sums_of_equal_terms_do_not_drift(run, dtype, shape):
    x = np.full(shape, 0.1, dtype)
    want = np.longdouble(dtype(0.1)) * shape[0]
    assert_within(run("x.sum([0])", x), np.full(shape[1:], want), 6)


def test_a_long_sum_keeps_its_infinity(run):
    x = np.ones((5000, 3))
    x[100] = [np.inf, -np.inf, np.nan]
    np.testing.assert_array_equal(run("x.sum([0])", x), x[100])
    np.testing.assert_array_equal(run("x.t() @ torch.ones_like(x)", x)[:, 0], x[100])


@pytest.mark.parametrize(
    ("expression", "columns"),
    [("x.t() @ y", 3), ("x.t() @ y", 24), ("x[:, 0] @ y", 24), ("x[:, 0] @ y[:, 0]", 1)],
)
def test_products_over_many_terms(run, expression, columns):
    x = np.full((400_003, columns), 1.1, np.float32)
    got = run(expression, x)
    assert_within(got, np.full(got.shape, float(x[0, 0]) ** 2 * len(x)), 150)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_equal_numbers_have_no_spread(run, dtype):
    top = np.finfo(dtype).max / 2
    x = np.resize(np.array([0.1, 1234567.8, -3.3e19, 1e-30, top], dtype), 40)[:, None].repeat(777, 1)
    for expression in ("x.var([1])", "torch.layer_norm(x, [777])", "torch.group_norm(x.unsqueeze(1), 1)"):
        assert not run(expression, x).any(), expression
    np.testing.assert_array_equal(run("torch.var_mean(x, [1])[1]", x), x[:, 0])


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e6)])
def test_the_spread_of_extreme_numbers(run, scale, offset):
    x = (np.random.default_rng(0).standard_normal((500, 6)) * scale + offset).astype(np.float32)
    assert_within(run("x.std([0])", x), x.astype(np.float64).std(0, ddof=1), 1)


def test_batch_normalization_of_huge_numbers(run):
    x = (np.random.default_rng(0).standard_normal((500, 6)) * 1e25).astype(np.float32)
    got = run("torch.batch_norm(x, None, None, None, None, True, 0.1, 1e-5, False)", x)
    wide = x.astype(np.float64)
    np.testing.assert_allclose(got, (wide - wide.mean(0)) / wide.std(0), atol=1e-6)


# Each product is 4 * 200 * 200, which float16 cannot hold.
@pytest.mark.parametrize(
    ("expression", "want"),
    [
        ("torch.addmm(x[0, 0], x, y.t(), beta=2, alpha=0.125)", 20400),
        ("torch.addmv(x[:, 0], x, y[0], alpha=0.125)", 20200),
        ("torch.baddbmm(x[0, 0], x[None], y.t()[None], alpha=0.125)", 20200),
        ("torch.addbmm(x[0, 0], x[None], y.t()[None], alpha=0.125)", 20200),
        ("torch.linear(x[:, :2], y[:3, :2], x[0, :3] * -300)", 20000),
        ("torch.conv1d(x[:, :2, None], y[:3, :2, None], x[0, :3] * -300)", 20000),
        ("torch.conv_transpose1d(x[:, :2, None], y[:2, :3, None], x[0, :3] * -300)", 20000),
    ],
)
def test_half_products_round_once(run, expression, want):
    got = run(expression, np.full((40, 4), 200, np.float16))
    assert got.dtype == np.float16
    assert (got == np.float16(want)).all()


def test_bfloat16_adds_its_bias_before_rounding(run):
    """257 rounds to 256, and so does 256 + 1."""
    x = np.ones((40, 257), np.float32)
    got = run("torch.linear(x.to(15), y[:2].to(15), x[0, :2].to(15)).float()", x)
    assert (got == 258).all()


@pytest.mark.parametrize("wide", [np.array(1e5, np.float32), np.array(1e5), np.array(100_000)])
def test_half_is_scaled_by_a_wide_element_unrounded(run, wide):
    x = np.full(40, 0.25, np.float16)
    assert (run("x * y", x, wide) == np.float16(25000)).all()
    assert (run("(x * 4000) / y", x, wide) == np.float16(0.01)).all()
    assert np.isinf(run("x * -2e5 + y", x, wide)).all()  # As in PyTorch, an addend is rounded first.
