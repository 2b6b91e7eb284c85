"""A weight is held once, and still has its values for all that read it."""

import re
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rushlight
from stateful_models import module_file

random = np.random.default_rng(0)
# The last panel is not full.
ROWS, COLUMNS = 1001, 1024
METHODS = f"""\
def forward(self, x: Tensor) -> Tensor:
  return torch.linear(x, torch.view(self.a, [{ROWS}, {COLUMNS}]))
def both(self, x: Tensor) -> Tensor:
  y = torch.linear(x, torch.view(self.a, [{ROWS}, {COLUMNS}]))
  return torch.matmul(y, torch.view(self.b, [{ROWS}, {COLUMNS}]))
def folded(self, x: Tensor) -> Tensor:
  return torch.linear(x, torch.view(torch.mul(self.a, 2), [{ROWS}, {COLUMNS}]))
def halves(self, x: Tensor) -> Tensor:
  top, bottom, = torch.chunk(torch.view(self.a, [{ROWS}, {COLUMNS}]), 2)
  return torch.cat([torch.linear(x, top), torch.linear(x, bottom)], -1)
def copy(self) -> Tensor:
  return torch.clone(self.a)
def itself(self) -> Tensor:
  return self.a
"""


def floats(*shape):
    return random.standard_normal(shape, np.float32)


A, B = floats(ROWS, COLUMNS), floats(ROWS, COLUMNS)
FILE = module_file(METHODS, {"a": A.ravel(), "b": B.ravel()}, parameters=("a", "b"))
# Each rank needs a version of its own.
SHAPES = [(1, COLUMNS), (1, 20, COLUMNS), (2, 1, 7, COLUMNS), (COLUMNS,)]


def load(**options):
    return rushlight.load(FILE, **{"background_compile": False} | options)


def check(method, weight, shapes=SHAPES):
    for shape in shapes:
        for _ in range(4):
            x = floats(*shape)
            assert_allclose(method(x), x @ weight.T, rtol=1e-4, atol=1e-3)


def packed_forms(module, method):
    """Counts them in each version. Padding gives them another length than the weight's."""
    graph = module.graph("optimized", method=method)
    lengths = re.findall(r"Float\((\d{6,}), strides=\[1\]\) = prim::Constant", graph)
    return sum(int(length) != A.size for length in lengths) if "padded tiles" in graph else 0


def resident_bytes():
    return int(re.findall(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())[0]) << 10


@pytest.mark.parametrize("name", ["forward", "halves"])
def test_a_packed_weight_replaces_the_original_in_all_versions_and_clones(name):
    check(getattr(load(), name), A)  # Whatever a process needs only once.
    module = load()
    before = resident_bytes()
    clone = module.clone()
    check(getattr(module, name), A, SHAPES[:2])
    check(getattr(clone, name), A)
    assert module.stats()["versions"] + clone.stats()["versions"] == len(SHAPES)
    assert packed_forms(module, name) >= len(SHAPES)
    assert resident_bytes() - before < 0.7 * A.nbytes


def test_versions_share_a_folded_weight():
    module = load(memory_limit=int(5.5 * A.nbytes))
    check(module.folded, 2 * A)
    assert packed_forms(module, "folded") == len(SHAPES)


@pytest.mark.parametrize("name", ["forward", "halves"])
def test_a_replaced_weight_keeps_its_bits(name):
    module = load()
    check(getattr(module, name), A)
    for _ in range(6):
        assert_array_equal(module.parameters()["a"], A.ravel())
        assert_array_equal(module.clone().copy(), A.ravel())
    assert_array_equal(module.itself(), A.ravel())
    check(getattr(module, name), A)


def test_an_array_that_the_host_holds_outlasts_packing():
    module = load()
    held = module.parameters()["a"]
    check(module, A)
    assert_array_equal(held, A.ravel())


def test_setting_a_replaced_weight_leaves_clones_alone():
    module = load()
    check(module, A)
    clone = module.clone()
    module.set_attribute("a", B.ravel())
    check(module, B)
    check(clone, A)


def test_gradients_pass_through_a_replaced_weight():
    module = load()
    check(module, A)
    x, gradient = floats(3, COLUMNS), floats(3, ROWS)
    for _ in range(5):
        assert_allclose(module.vjp(x)[1](gradient).inputs[0], gradient @ A, rtol=1e-4, atol=1e-3)


def test_clones_read_a_weight_while_it_is_packed_and_rebuilt():
    def work(clone, number):
        try:
            for _ in range(3):
                check(clone, A, SHAPES[number : number + 1])
                assert_array_equal(clone.parameters()["a"], A.ravel())
        except AssertionError as error:
            errors.append(error)

    errors = []
    for _ in range(4):
        module = load(background_compile=True)
        threads = [threading.Thread(target=work, args=(module.clone(), number)) for number in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert not errors


@pytest.mark.parametrize(("weights", "packed"), [(2.4, 0), (3.4, 2)])
def test_packing_needs_room_for_one_weight_more(weights, packed):
    module = load(memory_limit=int(weights * A.nbytes))
    x = floats(20, COLUMNS)
    for _ in range(4):
        assert_allclose(module.both(x), x @ A.T @ B, rtol=1e-3, atol=0.1)
    assert module.stats()["compiled_calls"] > 0
    assert packed_forms(module, "both") == packed


def test_a_growing_state_frees_what_it_outgrew():
    module = rushlight.load(b"def f(x): return torch.cat([x, torch.ones(8, 4096)])", background_compile=False)
    state, before = floats(0, 4096), resident_bytes()
    for _ in range(150):
        state = module(state)
    assert resident_bytes() - before < 4 * state.nbytes


def test_large_results_of_several_sizes_settle():
    module = rushlight.load(b"def f(x): return x + 1", background_compile=False)
    inputs = [np.ones(millions << 20, np.float32) for millions in (1, 3, 2, 7, 4)]
    for round in range(6):
        if round == 4:
            before = module.stats()["allocations"]
        for x in inputs:
            module(x)
    assert module.stats()["allocations"] == before


@pytest.mark.parametrize("calls", [0, 20])
def test_running_out_of_memory_names_the_operator_and_the_bytes(calls):
    module = rushlight.load(
        b"def f(x, y): return torch.exp(x * y)", background_compile=False, memory_limit=8 << 20
    )
    for size in range(2, 2 + calls):
        module(floats(size, 1), floats(1, size + 1))
    with pytest.raises(rushlight.Error, match=r"mul.* needs \d{8} more"):
        module(floats(2000, 1), floats(1, 2001))
    assert module(floats(5, 1), floats(1, 6)).shape == (5, 6)
