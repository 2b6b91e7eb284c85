"""`Module.explain`, and the counter `compiled_calls`."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight

X = np.ones(8, np.float32)


def called(source, calls=5, **options):
    module = rushlight.load(source.encode(), background_compile=False, **options)
    for _ in range(calls):
        module(X)
    return module


def verdict_of(text):
    return text.split("\n\n")[0].splitlines()[1:]


def table_of(text, caption):
    rows = text.split(f"\n{caption}\n")[1].split("\n\n")[0].splitlines()
    return [re.split(r"  +", row.strip()) for row in rows]


@pytest.fixture
def opaque():
    """An operator without a shape rule, at which a graph is always cut."""
    rushlight.register_operator("explained::opaque(Tensor x) -> Tensor", np.copy)
    return "torch.ops.explained.opaque"


def test_a_call_is_compiled_only_if_it_interprets_nothing():
    whole = called("def f(x): return x * 2").stats()
    assert (whole["optimized_calls"], whole["compiled_calls"]) == (3, 3)
    partly = called("def f(x): return x * 2 + torch.rand_like(x)", fallback_random=True).stats()
    assert (partly["optimized_calls"], partly["compiled_calls"]) == (3, 0)


def test_explains_ordinary_calls_under_default_options():
    module = rushlight.load(b"def f(x):\n  y = x.view(2, 4) @ x.view(4, 2)\n  return y, x.tanh()\n")
    for _ in range(5):
        module(X)
    text = module.explain()
    assert verdict_of(text)[:2] == [
        "Compiled: no operator is left to the interpreter.",
        "What to do: nothing.",
    ]
    assert "have not been timed" in text
    assert table_of(text, "By operator")[1:] == [["1", "0", "matmul, convolution"], ["1", "0", "tanh"]]
    assert [row[2].split(":")[-1] for row in table_of(text, "By source line")[1:]] == ["2 in f", "3 in f"]
    assert module.stats()["calls"] == 5


@pytest.mark.parametrize(
    ("calls", "options", "outcome", "why", "advice"),
    [
        (0, {}, "Not compiled", "no call has finished", "make more calls"),
        (1, {}, "Not compiled", "not run often enough", "make more calls"),
        (5, {"tier": "interpreter"}, "Not compiled", "the tier is 'interpreter'", "the tier 'auto'"),
        (5, {"fallback_random": True}, "Partly compiled", ":1 in f", "others that have kernels"),
    ],
)
def test_the_verdict_says_why_and_what_to_do(calls, options, outcome, why, advice):
    lines = verdict_of(called("def f(x): return x * 2 + torch.rand_like(x)", calls, **options).explain())
    assert lines[0].startswith(outcome)
    assert lines[1].startswith("Why: ")
    assert why in lines[1]
    assert lines[2].startswith("What to do: ")
    assert advice in lines[2]


def test_the_verdict_notices_calls_that_no_version_takes():
    module = called("def f(x): return x * 2")
    module(X.astype(np.float64))
    assert "passed the guards of no version" in verdict_of(module.explain())[1]
    for _ in range(3):
        module(X.astype(np.float64))
    assert verdict_of(module.explain())[0].startswith("Compiled")


def test_work_inside_an_operator_counts_under_the_line_that_calls_it():
    text = called("def f(x):\n  y = x + 1\n  return y[y > 0].exp()\n", calls=12).explain()
    places = {row[-1].split(":")[-1] for row in table_of(text, "By source line")[1:]}
    assert "3 in f" in places
    assert places <= {"2 in f", "3 in f"}


def test_the_backward_graph_of_profiled_calls_is_no_cause():
    source = (
        "def f(x):\n  y = x.detach().requires_grad_()\n  return torch.autograd.grad([y.sin().sum()], [y])[0]"
    )
    assert verdict_of(called(source).explain())[0].startswith("Compiled")


def test_example_arguments_give_times_and_change_nothing():
    module = rushlight.load(b"def f(x): return x.add_(torch.rand_like(x)).sum()")
    x, position = X.copy(), module.rng_state
    text = module.explain(x)
    assert verdict_of(text)[0].startswith("Compiled: the latest forward(float32[8]) launched")
    titles, *rows = table_of(text, "Kernels")
    assert titles[:2] == ["share", "each"]
    assert all(re.fullmatch(r"[\d.]+ [num]s", row[1]) for row in rows)
    assert sum(int(row[0].rstrip("%")) for row in rows) == pytest.approx(100, abs=len(rows))
    assert_array_equal(x, X)
    assert (module.rng_state, module.stats()["calls"], module.stats()["compiled_calls"]) == (position, 0, 0)

    # Timing ends with the explanation.
    module(x)
    assert module.stats()["compiled_calls"] == 1
    assert table_of(module.explain(), "Kernels") == [titles, *rows]
    with pytest.raises(rushlight.Error, match="too many arguments"):
        module.explain(x, x)


def test_a_method_can_be_named(archive):
    module = rushlight.load(archive)
    module.prepare(X[:2])
    assert verdict_of(module.explain(method="forward"))[0].startswith("Compiled")
    assert verdict_of(module.explain(method="keep"))[1] == "Why: no call has finished yet."
    assert "the latest keep(float32[8])" in module.explain(X, method="keep")
    assert module.get_state().shape == (2,)


def test_a_models_own_explain_is_still_reached():
    module = rushlight.load(b"def explain(x): return x * 2\ndef forward(x): return x\n")
    assert_array_equal(module.explain(X), 2 * X)
    assert "Not compiled" in rushlight.Module.explain(module)


def test_a_hundred_regions_take_a_few_screens(opaque):
    lines = "".join(f"  x = {opaque}(x.tanh() + {number})\n" for number in range(100))
    module = called(f"def f(x):\n{lines}  return x\n")
    text = module.explain()
    assert len(text.splitlines()) < 120
    assert len(verdict_of(text)) <= 6
    assert table_of(text, "By operator")[1][:2] == ["100", "0"]
    assert table_of(text, "By source line")[-1] == ["and 90 more"]
    assert module.explain(full=True).count("\n## forward/region ") == 100
