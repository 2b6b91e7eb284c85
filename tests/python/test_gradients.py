"""What scripts can ask of the tape. Each case runs until it is optimized, and gives one answer throughout."""

import textwrap

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rushlight

X = np.array([1.0, 2.0, 3.0])


def load(body, parameters="x", **options):
    source = f"def f({parameters}):\n" + textwrap.indent(textwrap.dedent(body), "  ")
    return rushlight.load(source.encode(), background_compile=False, **options)


def hot_result(body):
    module = load("x = x.detach().requires_grad_()\n" + textwrap.dedent(body))
    results = [module(X) for _ in range(5)]
    np.testing.assert_equal(results[-1], results[0])
    assert module.stats()["optimized_calls"] == 3
    return results[-1]


@pytest.mark.parametrize(
    ("output", "slope"),
    [
        ("x * x.detach()", [1, 2, 3]),
        ("x.floor()", [0, 0, 0]),
        ("x.clone().zero_()", [0, 0, 0]),
        ("torch.where(x > 1, x - 1, 0.0).sqrt()", [0, 0.5, 0.5 / 2**0.5]),
        ("(x - 1).relu().sqrt()", [0, 0.5, 0.5 / 2**0.5]),
        ("torch.maximum(x, torch.full_like(x, 2))", [0, 0.5, 1]),
        ("x.clamp_max(2).amax([0])", [0, 0, 0]),
        ("(x * (x - 4)).max(0)[0]", [-2, 0, 0]),
        ("(x * (x - 4)).max()", [-1, 0, 1]),
        ("(x - x.detach()).norm()", [0, 0, 0]),
        ("torch.linalg.vector_norm(x + torch.tensor([0.0, math.nan, 0.0]), math.inf)", [0, 0, 0]),
        ("(x - 1).prod()", [2, 0, 0]),
        ("torch.embedding(x.view([3, 1]), torch.tensor([0, 1, 1, 2, 2]), 2, True)", [1, 1, 0]),
        ("torch.fake_quantize_per_tensor_affine(x, 0.5, 0, 0, 5)", [1, 1, 0]),
        ("torch.normal(x, x)", [0, 0, 0]),
        ("torch.cat([x[:0], torch.ones([1], dtype=x.dtype)])", [0, 0, 0]),
        ("torch.zeros([3], dtype=x.dtype).index_fill(0, torch.tensor([1, 1]), x[0])", [1, 0, 0]),
    ],
)
def test_slopes_are_pytorchs_where_calculus_leaves_a_choice(output, slope):
    assert_allclose(hot_result(f"return torch.autograd.grad([({output}).sum()], [x])")[0], slope)


@pytest.mark.parametrize(
    ("forward", "backward"),
    [
        ("x.tanh()", "torch.tanh_backward(g, y)"),
        ("x.sigmoid()", "torch.sigmoid_backward(g, y)"),
        ("torch.gelu(x)", "torch.gelu_backward(g, x)"),
        ("torch.silu(x)", "torch.silu_backward(g, x)"),
        ("x.relu()", "torch.threshold_backward(g, x, 0)"),
        ("torch.hardtanh(x, 0, 0.5)", "torch.hardtanh_backward(g, x, 0, 0.5)"),
        (
            "torch.embedding(x[0], i, 1)",
            "torch.stack([torch.embedding_backward(g, i, 5, 1, False, False), x[0] * 0])",
        ),
        (
            "torch.layer_norm(x, [6], w)",
            "torch.native_layer_norm_backward(g, x, [6], x.mean([2], True),"
            " (x.var([2], False, True) + 1e-5).rsqrt(), w, None, [True] * 3)[0]",
        ),
        (
            "torch.batch_norm(x, w[:5], None, None, None, True, 0.1, 0.0, False)",
            "torch._batch_norm_impl_index_backward(0, x, g, w[:5], None, None, x.mean([0, 2]),"
            " x.var([0, 2], False).rsqrt(), True, 0.0, [True] * 3, w)[0]",
        ),
        (
            "torch.avg_pool2d(x, [3], [2], [1], True, False)",
            "torch.avg_pool2d_backward(g, x, [3], [2], [1], True, False, None)",
        ),
        ("torch.adaptive_avg_pool2d(x, [3, 4])", "torch._adaptive_avg_pool2d_backward(g, x)"),
    ],
)
def test_pytorchs_backward_operators_agree_with_the_tape(forward, backward):
    module = load(
        f"w, i = x[0, 0].clone(), torch.tensor([0, 1, 0])\nx.requires_grad_()\ny = {forward}\n"
        f"g = y.detach().cos()\nreturn torch.autograd.grad([y], [x], [g])[0], {backward}"
    )
    assert_allclose(*module(np.sin(np.arange(60.0)).reshape(2, 5, 6)), atol=1e-12)


def test_products_keep_their_second_derivative_at_a_zero():
    for product in (
        "z.cumprod(0)[2]",
        "z.prod()",
        "torch.ones_like(z[:1]).scatter_reduce(0, torch.zeros([3]).long(), z, 'prod')[0]",
    ):
        (curve,) = hot_result(f"""
            z = x - 2
            slope = torch.autograd.grad([{product}], [x], create_graph=True)[0]
            assert slope is not None
            return torch.autograd.grad([slope[0]], [x])
        """)
        assert_array_equal(curve, [0, 1, 0])


def test_writes_are_seen_through_every_view():
    of_x, of_base, of_view = hot_result("""
        base = torch.zeros([2, 3], dtype=x.dtype)
        early, whole = base[0], base.t()
        base[0, 1:] = x[:2] * 2
        whole.mul_(x[2])
        return torch.autograd.grad([early.sum()], [x, base, whole], allow_unused=True)
    """)
    assert_array_equal(of_x, [6, 6, 6])
    assert_array_equal(of_base, [[1, 1, 1], [0, 0, 0]])
    assert of_view is None


def test_backward_accumulates_in_leaves_and_retained_tensors():
    of_x, of_middle, flags = hot_result("""
        middle = x * x
        middle.retain_grad()
        (middle * 3).sum().backward(retain_graph=True)
        torch.autograd.backward([middle], [x.detach()])
        with torch.no_grad():
            still = x * 2
        return x.grad, middle.grad, [x.is_leaf, middle.is_leaf, middle.requires_grad, still.requires_grad]
    """)
    assert_array_equal(of_x, 6 * X + 2 * X**2)
    assert_array_equal(of_middle, 3 + X)
    assert flags == [True, False, True, False]


def test_a_gradient_in_a_region_fuses_with_the_forward_work():
    module = load("x.requires_grad_()\nreturn torch.autograd.grad([(x.sin() * x).sum()], [x])")
    for _ in range(3):
        before = module.stats()
        assert_allclose(module(X.copy())[0], np.sin(X) + X * np.cos(X))
    assert module.stats()["kernel_launches"] - before["kernel_launches"] == 1
    assert module.stats()["interpreted_ops"] == before["interpreted_ops"]


def test_a_loop_too_long_to_unroll_is_compiled_both_ways():
    module = load(
        """
        x = x.detach().requires_grad_()
        y = x
        while bool(y[0] < 100):
            y = y * x
        return torch.autograd.grad([y.sum()], [x])
        """
    )
    for _ in range(5):
        before = module.stats()
        assert_allclose(module(X + 1)[0], 7 * (X + 1) ** 6)
    assert module.stats()["kernel_launches"] - before["kernel_launches"] > 6
    assert "rl::Launch" in module.graph("backward")


def test_one_tensor_passed_twice_gets_both_gradients():
    module = load("x.requires_grad_()\nreturn torch.autograd.grad([(x * y).sum()], [x])", "x, y")
    for _ in range(4):
        assert_array_equal(module(X, X + 1)[0], X + 1)
    for _ in range(4):
        assert_array_equal(module(X, X)[0], 2 * X)
    assert module.stats()["guard_failures"] > 0


def test_the_host_marks_an_argument():
    module = load("return torch.autograd.grad([(x * x).sum()], [x])")
    for _ in range(4):
        assert_array_equal(module(rushlight.requires_grad(X))[0], 2 * X)
    assert module.stats()["optimized_calls"] == 2
    with pytest.raises(rushlight.Error, match="does not require a gradient"):
        module(X)
    with pytest.raises(rushlight.Error, match="int64"):
        module(rushlight.requires_grad(np.arange(3)))


def test_a_script_trains_its_parameters_without_recompiling_or_changing_a_clones(archive):
    module = rushlight.load(archive, background_compile=False)
    twin = module.clone()
    for step in range(20):
        module.learn(np.ones(2, np.float32), step / 8)
    assert_array_equal(module.parameters()["weight"], np.array([2, 3]) - 190 / 8)
    assert_array_equal(twin.parameters()["weight"], [2, 3])
    assert (module.stats()["versions"], module.stats()["optimized_calls"]) == (1, 18)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = x.exp()\ny.add_(1)\ny.sum().backward()", "aten::exp needs a tensor that has been overwritten"),
        ("y = x.exp().sum()\ny.backward()\ny.backward()", "aten::exp .* retain_graph=True"),
        ("x.add_(1)", "aten::add_.* cannot be written in place"),
        ("x[:1].zero_()", "cannot be written in place"),
        ("torch.igamma(x, x.detach()).sum().backward()", "aten::igamma, which has no derivative"),
        ("torch.floor_divide(x, 2).sum().backward()", "aten::floor_divide, which has no derivative"),
        ("x.long().requires_grad_()", "aten::requires_grad_.* int64"),
        ("torch.autograd.grad([x.argmax()], [x])", "aten::grad.* integers have no gradient"),
        ("torch.autograd.grad([x.sum()], [x * 2])", "allow_unused=True"),
        ("(x * 2).backward()", "needs a gradient"),
        ("(x * 2).requires_grad_(False)", "only a leaf"),
    ],
)
def test_mistakes_are_named_on_every_call(body, message):
    module = load("x = x.clone().requires_grad_()\n" + body)
    for _ in range(4):
        with pytest.raises(rushlight.Error, match=message):
            module(X)
