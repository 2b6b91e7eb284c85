import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight


def load(source):
    return rushlight.load(source.encode(), background_compile=False)


def floats(*numbers):
    return np.array(numbers, np.float32)


@pytest.fixture
def calls():
    made = []

    def add(total, x, *, scale):
        made.append(scale)
        total += x * scale

    schema = "lib::add_(Tensor(a!) total, Tensor x, *, float scale=1.) -> ()"
    rushlight.register_operator(schema, add, derivative={"total": "grad", "x": "grad * scale"})
    return made


def test_runs_once_a_call_between_optimized_regions_even_when_a_guard_fails(calls):
    module = load("""
def f(total, x, y):
    view = total.t()
    before = view * 2
    torch.ops.lib.add_(total[1], x + 1)
    return before, view * y
""")
    total = np.zeros((2, 2), np.float32)
    for count in range(1, 13):
        y = floats(1) if count < 6 else floats(1, 1)
        before, after = module(total, floats(0, 1), y)
        assert_array_equal(after, [[0, count], [0, 2 * count]])
        assert_array_equal(before, [[0, 2 * count - 2], [0, 4 * count - 4]])
        assert calls == [1.0] * count
    stats = module.stats()
    assert stats["guard_failures"] > 0
    module(total, floats(0, 1), y)
    assert module.stats()["interpreted_ops"] == stats["interpreted_ops"]


def test_lists_optionals_and_views_of_one_base():
    def spread(parts, spare, others, label):
        for part in [*parts, *([] if spare is None else [spare]), *(others or [])]:
            part += 1
        return parts[0].sum(), len(parts), label + "!"

    rushlight.register_operator(
        "lib::spread_(Tensor(a!)[] parts, Tensor(b!)? spare, Tensor(c!)[]? others=None, str label='a')"
        " -> (Tensor, int, str)",
        spread,
    )
    module = load("""
def f(x):
    y = x * 2
    torch.ops.lib.spread_([y[:2]], y[2], [y])
    return torch.ops.lib.spread_([y[:2], y[1:]], None), y + 0
""")
    for _ in range(6):
        np.testing.assert_equal(module(floats(0, 1, 2)), ((9, 2, "a!"), [3, 6, 7]))
    assert module.stats()["optimized_calls"] > 0


def test_a_result_may_be_a_view_of_an_argument_and_is_otherwise_copied():
    kept = floats(1, 2)
    rushlight.register_operator("lib::tail(Tensor(a) x) -> (Tensor(a), Tensor)", lambda x: (x[1:], kept))
    module = load("""
def f(x):
    y = x + 1
    tail, other = torch.ops.lib.tail(y)
    tail.mul_(other.add_(1))
    return y
""")
    for _ in range(6):
        assert_array_equal(module(floats(0, 1, 2)), [1, 4, 9])
    assert_array_equal(kept, [1, 2])


def test_kept_arrays_stay_readable():
    kept = []
    rushlight.register_operator("lib::keep(Tensor x) -> ()", kept.append)
    module = load(
        "def f(x):\n  y = x * 2\n  ops.lib.keep(x)\n  ops.lib.keep(y)\n  y.resize_([99999]).fill_(0)"
    )
    for count in range(5):
        module(floats(count))
    assert_array_equal(kept, [[factor * count] for count in range(5) for factor in (1, 2)])


def test_half_floats_are_written_back(calls):
    module = load("def f(x):\n  y = x.bfloat16()\n  ops.lib.add_(y, x, scale=2.)\n  return y")
    assert_array_equal(module(floats(1, 2)), [3, 6])


def test_an_exception_comes_with_the_scripts_stack():
    rushlight.register_operator("lib::spoil(Tensor x) -> ()", lambda x: x.fill(0))
    module = load("def inner(x):\n  ops.lib.spoil(x)\ndef f(x):\n  inner(x + 1)")
    for _ in range(5):
        with pytest.raises(
            rushlight.Error, match=r"(?s)lib::spoil.*read-only.*:2 in inner.*:4 in f"
        ) as raised:
            module(floats(1))
        assert isinstance(raised.value.__cause__, ValueError)


def test_a_wrong_result_or_a_call_of_its_own_module_fails():
    rushlight.register_operator("lib::wrong(int n) -> Tensor", lambda n: module(0) if n else "text")
    module = load("def f(n: int): return ops.lib.wrong(n)")
    with pytest.raises(rushlight.Error, match="its schema says Tensor"):
        module(0)
    with pytest.raises(rushlight.Error, match="cannot call the module that is calling it"):
        module(1)


def test_an_operator_may_call_another_module_from_any_thread():
    inner = load("def f(x): return x * 2")
    rushlight.register_operator("lib::delegate(Tensor x) -> Tensor", inner)
    module = load("def f(x): return ops.lib.delegate(x) + ops.lib.delegate(x[0])")
    results = []
    threads = [
        threading.Thread(target=lambda: results.extend(module(floats(1, 2)) for _ in range(20)))
        for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_array_equal(results, [[4, 6]] * 80)


def test_gradients_follow_the_derivative(calls):
    rushlight.register_operator(
        "lib::square(Tensor x) -> Tensor", np.square, derivative={"x": "2 * grad * x"}
    )
    rushlight.register_operator(
        "lib::cube_(Tensor(a!) x) -> ()",
        lambda x: np.power(x, 3, out=x),
        derivative={"x": "3 * grad * ops.lib.square(x)"},
    )
    module = load("""
def f(x):
    total = torch.zeros([2, 2])
    ops.lib.add_(total[1], ops.lib.square(x), scale=3.)
    y = x * 1
    ops.lib.cube_(y)
    return total + y
""")
    for _ in range(6):
        _, backward = module.vjp(floats(1, 2))
        assert_array_equal(backward(np.ones((2, 2), np.float32)).inputs[0], [6 + 6, 12 + 24])


@pytest.mark.parametrize("statement", ["y = ops.lib.first([y])", "ops.lib.fill_(y)", "ops.lib.fill_(y[1:])"])
def test_without_a_derivative_the_gradient_names_the_operator(statement):
    rushlight.register_operator("lib::first(Tensor[] all) -> Tensor", lambda tensors: tensors[0] * 1)
    rushlight.register_operator("lib::fill_(Tensor(a!) x) -> ()", lambda x: x.fill(1))
    module = load(f"def f(x):\n  y = x * 2\n  {statement}\n  return y")
    for _ in range(5):
        _, backward = module.vjp(floats(1, 2))
        with pytest.raises(rushlight.Error, match="passes through lib::fi"):
            backward(floats(1, 1))


def test_an_unregistered_operator_is_named_with_a_schema():
    with pytest.raises(rushlight.Unsupported, match=r"absent::blend\(Tensor arg0, float arg1\) -> Tensor"):
        load("def f(x): return torch.ops.absent.blend(x, 0.5)")(floats(1))


@pytest.mark.parametrize(
    ("schema", "derivative", "complaint"),
    [
        ("plain(Tensor x) -> ()", None, "a namespace of its own"),
        ("torchvision::nms(Tensor x) -> ()", None, "built in"),
        ("lib::bad(Tensor x", None, "never closed"),
        ("lib::bad(int(a!)[] x) -> ()", None, "only tensors can be written"),
        ("lib::bad(Tensor x) -> Tensor", {"y": "grad"}, "none of its tensors"),
        ("lib::bad(Tensor x) -> int", {"x": "grad"}, "of the type Tensor"),
    ],
)
def test_refuses_what_makes_no_sense(schema, derivative, complaint):
    with pytest.raises(rushlight.Error, match=f"(?s)cannot register.*{complaint}"):
        rushlight.register_operator(schema, print, derivative=derivative)
