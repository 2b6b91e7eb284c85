import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rushlight

X = np.arange(1.0, 7.0).reshape(2, 3)
HEADS = "def f(x, bias):\n  y = x + bias\n  return y * y, y.sin()"


def load(source, **options):
    return rushlight.load(source.encode(), background_compile=False, **options)


def added(module, before):
    return {name: count - before[name] for name, count in module.stats().items()}


def test_both_passes_run_as_generated_code():
    module = load(HEADS)
    for _ in range(3):
        before = module.stats()
        outputs, backward = module.vjp(X, X[0])
        gradients = backward(X, X)
    assert_allclose(outputs[1], np.sin(X + X[0]))
    assert_allclose(gradients.inputs[0], X * (2 * (X + X[0]) + np.cos(X + X[0])))
    assert_allclose(gradients.inputs[1], gradients.inputs[0].sum(0))
    counts = added(module, before)
    assert (counts["optimized_calls"], counts["interpreted_ops"], counts["versions"]) == (2, 0, 2)


def test_other_undefined_gradients_fail_the_guard_and_get_a_second_version():
    module = load(HEADS)
    _, backward = module.vjp(X, X)
    for _ in range(3):
        assert_allclose(backward(X, None).inputs[0], 4 * X * X)
    graph = module.graph("backward")
    assert all(
        part in graph for part in ("AutogradAllZero", "AutogradAllNonZero", "aten::__is__", "Fallback")
    )
    assert "AutogradAdd" not in graph
    before = module.stats()
    for _ in range(3):
        assert_allclose(backward(None, X).inputs[0], X * np.cos(2 * X))
    counts = added(module, before)
    assert (counts["guard_failures"], counts["versions"], counts["optimized_calls"]) == (2, 1, 1)
    assert module.graph("backward").count("AutogradAllZero") == 2
    assert backward(None, None).inputs == [None, None]


def test_a_bias_that_starts_to_broadcast_fails_the_guard_and_gets_a_second_version():
    module = load(HEADS)
    whole, row = module.vjp(X, X)[1], module.vjp(X, X[0])[1]
    for _ in range(3):
        assert_allclose(whole(X, None).inputs[1], 4 * X * X)
    assert module.graph("backward").count("aten::__is__") == 5
    before = module.stats()
    for _ in range(3):
        assert_allclose(row(X, None).inputs[1], (2 * X * (X + X[0])).sum(0))
    counts = added(module, before)
    assert (counts["guard_failures"], counts["versions"], counts["optimized_calls"]) == (2, 1, 1)
    assert module.graph("backward").count("aten::__is__") == 5 + 4


def test_inputs_are_chosen_by_position_and_may_be_containers():
    module = load("def f(n: int, x, parts: Dict[str, Tensor]): return {'a': [x * parts['w'] * n], 'n': n}")
    parts = {"w": X + 1, "unused": X, "whole": np.arange(2)}
    assert_array_equal(module.vjp(2, X, parts)[1](X, None).inputs, [2 * X * (X + 1)])
    of_parts, of_x = module.vjp(2, X, parts, inputs=[2, 1])[1](X, None).inputs
    np.testing.assert_equal(of_parts, {"w": 2 * X * X, "unused": None, "whole": None})
    assert of_x.shape == X.shape


def test_the_host_may_overwrite_arguments_results_and_gradients():
    module = load("def f(x, y): return (x * x).exp(), x + y")
    for _ in range(4):
        x = X / 4
        outputs, backward = module.vjp(x, X)
        x[...] = outputs[0][...] = 0
        first, second = backward(None, X).inputs
        first[...] = 0
        assert_array_equal(second, X)
        assert_allclose(backward(X, None).inputs[0], X * X / 2 * np.exp(X * X / 16))


def test_the_host_trains_parameters_without_recompiling_or_changing_a_clones(archive):
    module = rushlight.load(archive, background_compile=False)
    twin = module.clone()
    ones = np.ones(2, np.float32)
    for step in range(30):
        if step == 10:
            before = module.stats()
        _, backward = module.vjp(ones)
        gradients = backward(ones)
        assert_array_equal(gradients.inputs[0], np.array([2, 3]) - step)
        module.set_attribute("weight", module.parameters()["weight"] - gradients.parameters["weight"])
    assert (added(module, before)["versions"], added(module, before)["optimized_calls"]) == (0, 40)
    assert_array_equal(twin(ones), [2, 3])
    with pytest.raises(rushlight.Error, match="overwritten"):
        backward(ones)
    assert twin.vjp(ones)[1](ones, parameters=False).parameters == {}


@pytest.mark.parametrize("size", [1, 1000, 300_000])
@pytest.mark.parametrize("tier", ["auto", "interpreter"])
def test_dropout_saves_only_its_place_in_the_stream(size, tier):
    source = "def noise(x): return torch.rand_like(x)\ndef forward(x): return torch.dropout(x, 0.3, True)"
    lean, plain = (load(source, seed=5, tier=tier, lowmem_dropout=on) for on in (True, False))
    x = np.ones(size, np.float32)
    for _ in range(4):
        results = []
        for module in (lean, plain):
            before = module.stats()
            output, backward = module.vjp(x)
            module.noise(x)
            state = module.rng_state
            results.append(backward(x * 3).inputs[0])
            assert module.rng_state == state
            assert_array_equal(results[-1] != 0, output != 0)
            assert added(module, before)["saved_bytes"] == (0 if module is lean else size)
        assert_array_equal(*results)
    assert ("random" in lean.graph("backward")) == (tier == "auto")


def test_mistakes_are_named():
    module = load("def f(x, n): return x.sum(), x.argmax(), torch.igamma(x, x.detach())")
    whole = np.arange(2)
    with pytest.raises(rushlight.Error, match="argument 1 of forward is int64"):
        module.vjp(X, whole, inputs=[1])
    with pytest.raises(rushlight.Error, match="but there are 2"):
        module.vjp(X, whole, inputs=[2])
    with pytest.raises(rushlight.Error, match="no backward graph yet"):
        module.graph("backward")
    _, backward = module.vjp(X, whole)
    for _ in range(4):
        assert_array_equal(backward(np.float64(2), None, None).inputs[0], np.full_like(X, 2))
    for gradients, message in [
        ((None,), "3 outputs, but 1 gradients"),
        ((X, None, None), r"float64\[\], but its gradient is float64\[2, 3\]"),
        ((None, np.float64(1), None), "from aten::argmax is int64"),
        ((None, None, X), "aten::igamma, which has no derivative"),
    ]:
        with pytest.raises(rushlight.Error, match=message):
            backward(*gradients)


BACKWARD_TEXT = """
graph(%g : Tensor, %h : Tensor, %x : Float(2, 3, strides=[3, 1]), %size : int[]?):
  %empty : int[] = prim::Constant[value=annotate(List[int], [])]()
  %sum : Tensor = prim::AutogradAdd(%g, %h)
  %any : bool = prim::AutogradAnyNonZero(%sum)
  %out : Tensor = prim::If(%any)
    block0():
      %size.1 : int[]? = prim::profile_ivalue[none_counts={num_none: 1, num_present: 0}](%size)
      %sum.1 : Tensor = prim::profile[profiled_type=Tensor[Undefined], seen_none=0](%sum)
      %product : Tensor = aten::mul(%sum.1, %x)
      %fitted : Tensor = aten::_grad_sum_to_size(%product, %size.1)
      -> (%fitted)
    block1():
      %zero : Tensor = prim::AutogradZero()
      -> (%zero)
  return (%out)
"""


def test_backward_text_takes_none_for_undefined_and_is_specialized():
    module = load(BACKWARD_TEXT)
    for _ in range(3):
        assert_array_equal(module(X, None, X, None), X * X)
    assert "AutogradAllZero" in module.graph()
    assert module.stats()["optimized_calls"] == 1
    assert_array_equal(module(X, X, X, [3]), (2 * X * X).sum(0))
    assert module(None, None, X, None) is None
    with pytest.raises(rushlight.Error, match="'x' must be"):
        module(X, X, None, None)


def test_text_that_pytorch_has_specialized_runs_until_it_needs_its_fallback():
    module = load("""
graph(%g : Tensor):
  %holds : bool = prim::AutogradAllNonZero(%g)
  %out : Tensor = prim::If(%holds)
    block0():
      -> (%g)
    block1():
      %f : Function = prim::Constant[name="fallback_function", fallback=1]()
      %all : (Tensor) = prim::CallFunction(%f, %g)
      %one : Tensor = prim::TupleUnpack(%all)
      -> (%one)
  return (%out)
""")
    assert_array_equal(module(X), X)
    with pytest.raises(rushlight.Unsupported, match="fallback"):
        module(None)


def test_a_loop_needs_no_backward_graph_for_each_number_of_trips():
    source = b"""
def f(x, w):
    h = torch.zeros_like(x[0])
    outs: List[Tensor] = []
    for t in range(x.size(0)):
        h = torch.tanh(h @ w + x[t])
        outs.append(h)
    return torch.stack(outs)
"""
    module, reference = rushlight.load(source), rushlight.load(source, tier="interpreter")
    numbers = np.random.default_rng(0)
    weight = numbers.uniform(-0.5, 0.5, (4, 4))
    for trips in [*range(3, 20), 100, 7]:
        before = module.stats()
        x, seed = numbers.uniform(-1, 1, (2, trips, 4))
        got, wanted = (one.vjp(x, weight)[1](seed).inputs for one in (module, reference))
        for ours, theirs in zip(got, wanted, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)
        if trips in (100, 7) and before["calls"] > 20:
            after = module.stats()
            assert (after["versions"], after["interpreted_ops"]) == (
                before["versions"],
                before["interpreted_ops"],
            )
            assert after["optimized_calls"] == before["optimized_calls"] + 2
    assert "prim::Loop[native=1]" in module.graph("backward")
