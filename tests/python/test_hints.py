import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight

X = np.arange(4, dtype=np.float32)
BODY = """
def body(x, n: int):
    for i in range(n):
        x = (x * 2).relu() - 1
    return x
"""


def hot(source, *arguments):
    module = rushlight.load(source.encode(), background_compile=False)
    for _ in range(8):
        module(*arguments)
    return module


def launches(module, *arguments):
    before = module.stats()["kernel_launches"]
    module(*arguments)
    return module.stats()["kernel_launches"] - before


def wrapped(hints, trips=3):
    return hot(BODY + f"def f(x): return hints_wrapper(body, (x, {trips}), {{}}, hints={hints})", X)


@pytest.mark.parametrize(
    ("hints", "expected"),
    [
        ({}, 1),
        ({"no such": 0.5}, 1),
        ({"fuse": False}, 9),
        ({"unroll": False}, 2),
        ({"unroll": 2}, 2),
        ({"unroll": 3}, 1),
    ],
)
def test_hints_change_the_kernels_and_not_the_result(hints, expected):
    module = wrapped(hints)
    assert_array_equal(module(X), [-1, 1, 9, 17])
    assert launches(module, X) == expected
    assert ("prim::Loop" in module.graph()) == (hints.get("unroll", 3) < 3)


def test_unroll_lifts_the_limit():
    assert "prim::Loop" in wrapped({}, 800).graph()
    assert "prim::Loop" not in wrapped({"unroll": True}, 800).graph()


def test_the_inner_hint_wins_and_reaches_the_launch_through_calls():
    source = """
def middle(x):
    return hints_wrapper(body, (x, 1), hints={"fuse": True, "name": 'in"ner'})
def outer(x):
    return middle(x + 1) * 2
def f(x):
    return torch.ops.higher_order.hints_wrapper(
        outer, (x,), {}, hints={"fuse": False, "name": "outer", "kept": 7})
"""
    module = hot(BODY + source, X)
    assert_array_equal(module(X), [2, 6, 10, 14])
    lines = [line for line in module.graph().splitlines() if "Launch" in line]
    assert ['"outer"' in line for line in lines] == [True, False, True]
    assert r'"in\"ner"' in lines[1]
    assert all('("kept", 7)' in line for line in lines)


def test_ir_text_reads_what_is_printed():
    text = """
graph(%x : Tensor):
  %y : Tensor, %z : Tensor = prim::hints_wrapper[fuse=False, "odd key"="a"](%x)
    block0(%a : Tensor):
      %b : Tensor = aten::neg(%a)
      %c : Tensor = aten::abs(%b)
      -> (%b, %c)
  %w : Tensor = aten::mul(%y, %z)
  return (%w)
"""
    for module in (hot(text, X), hot(hot(text, X).graph("source"), X)):
        assert_array_equal(module(X), -X * X)
        assert launches(module, X) == 3


def test_gradients_flow_through():
    module = wrapped({"fuse": False, "recompute": True})
    for _ in range(5):
        assert_array_equal(module.vjp(X)[1](np.ones_like(X)).inputs[0], [0, 8, 8, 8])


RECOMPUTED = """
def body(x, y, scale: float):
    hidden = torch.dropout((x * y).sin() * scale, 0.5, True).exp().tanh()
    return hidden * torch.rand_like(x), y.cos(), x.argmax()
def region(x, y):
    return hints_wrapper(body, (x, y, 2.0), hints={"recompute": %s})
def twice(x):
    x = x.detach().requires_grad_()
    first = torch.autograd.grad([region(x, x)[0].sum()], [x], None, True, True)[0]
    assert first is not None
    return torch.autograd.grad([(first * torch.rand_like(x)).sum()], [x])[0]
def forward(x, y):
    return region(x, y)[0] + torch.rand_like(x)
"""


@pytest.mark.parametrize("tier", ["interpreter", "auto"])
def test_recompute_saves_less_and_gives_the_same_gradients_and_draws(tier):
    x = np.linspace(-1, 1, 1000)
    saving, recomputing = (
        rushlight.load((RECOMPUTED % hint).encode(), seed=5, tier=tier) for hint in (False, True)
    )
    for _ in range(6):
        seen = []
        for module in (saving, recomputing):
            before = module.stats()["saved_bytes"]
            result, backward = module.vjp(x, x + 1)
            saved = module.stats()["saved_bytes"] - before
            later = module(x, x)
            seen.append(([result, later, *backward(x).inputs, module.twice(x), module(x, x)], saved))
        np.testing.assert_allclose(seen[1][0], seen[0][0], atol=1e-12)
        assert seen[1][1] <= 2 * x.nbytes + 64 < seen[0][1]
    if tier == "auto":
        _, backward = recomputing.vjp(x, x + 1)
        before = recomputing.stats()
        backward(x)
        assert recomputing.stats()["interpreted_ops"] == before["interpreted_ops"]
        assert recomputing.stats()["kernel_launches"] > before["kernel_launches"]


@pytest.mark.parametrize(
    ("body", "call", "complaint"),
    [
        ("def g(x): return x[1:].add_(1) + 1", "(x,), hints={}", "writes to its argument 0"),
        ("def g(n: int, x): return x + n, [x.t()]", "(1, x), hints={}", "returns its argument 1 or a view"),
        ("def g(x: List[Tensor]): return x[0] + 1", "([x],), hints={}", r"argument 0 is List\[Tensor\]"),
        ("def g(x): return x + 1", "(), {'x': x}, hints={}", "no keyword arguments"),
        ("def g(x): return x + 1", "(x,), hints={'tiles': [1, 2]}", '"tiles" is'),
        ("def g(x): return x + 1", "(x,), hints={1: 2}", "key of a hint is a string"),
    ],
)
@pytest.mark.parametrize("profile_runs", [0, 2])
def test_refusals(body, call, complaint, profile_runs):
    source = f"{body}\ndef f(x): return hints_wrapper(g, {call})"
    with pytest.raises(rushlight.Unsupported, match=complaint):
        rushlight.load(source.encode(), profile_runs=profile_runs)(X.copy())
