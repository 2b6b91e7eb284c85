"""Tensors that a module keeps from one call to the next, and the gradient mode of a call."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight
from stateful_models import module_file

X = np.array([1, 2], np.float32)
METHODS = """\
def keep(self, x: Tensor) -> NoneType:
  self.h = torch.mul(self.w, x)
  return None
def accumulate(self, x: Tensor) -> NoneType:
  _0 = torch.add_(torch.slice(self.h, 0, 1), torch.sum(torch.mul(self.w, x)))
  return None
def cut(self) -> NoneType:
  _0 = torch.detach_(self.h)
  return None
def by_w(self, x: Tensor) -> Optional[Tensor]:
  return (torch.autograd.grad([torch.sum(torch.add(self.h, torch.mul(self.w, x)))], [self.w]))[0]
def by_u(self, x: Tensor) -> Optional[Tensor]:
  return (torch.autograd.grad([torch.sum(torch.add(self.h, torch.mul(self.u, x)))], [self.u]))[0]
def by_h(self, x: Tensor) -> Optional[Tensor]:
  return (torch.autograd.grad([torch.sum(torch.mul(self.h, x))], [self.h]))[0]
def by_x(self, x: Tensor) -> Optional[Tensor]:
  leaf = torch.requires_grad_(torch.detach(x))
  self.h = torch.add(self.h, torch.mul(leaf, self.w))
  return (torch.autograd.grad([torch.sum(self.h)], [leaf]))[0]
def step(self, x: Tensor) -> Tensor:
  self.h = torch.add(self.h, torch.mul(self.w, x))
  return torch.sum(self.h)
def ask(self, x: Tensor) -> Tuple[Tensor, bool, bool]:
  return (torch.mul(x, 2), ops.prim.requires_grad(self.w), ops.prim.requires_grad(self.h))
def mode(self, x: Tensor) -> Tuple[bool, bool, bool]:
  before = torch.is_grad_enabled()
  y = torch.mul(self.w, x)
  torch.set_grad_enabled(False)
  return (before, ops.prim.requires_grad(y), ops.prim.requires_grad(torch.mul(self.w, x)))
def path(self, x: Tensor) -> Tensor:
  if torch.is_grad_enabled() and ops.prim.requires_grad(self.w):
    y = torch.mul(x, 2)
  else:
    y = torch._nested_tensor_from_mask(x, x)
  return y
"""


@pytest.fixture
def module():
    return rushlight.load(module_file(METHODS, {"w": X + 2, "u": X, "h": 0 * X}, parameters=["w", "u"]))


@pytest.mark.parametrize("method", ["keep", "accumulate", "step"])
def test_a_gradient_passes_through_a_kept_tensor_until_that_is_detached(module, method):
    for _ in range(8):
        before = module.stats()["optimized_calls"]
        module.call(method, 3 * X)
        was_optimized = module.stats()["optimized_calls"] > before
        assert_array_equal(module.by_w(X), 4 * X)
        with pytest.raises(rushlight.Error, match="an earlier gradient has freed"):
            module.by_w(X)
        module.cut()
        assert_array_equal(module.by_w(X), X)
    assert was_optimized


@pytest.mark.parametrize("method", ["accumulate", "step"])
def test_a_history_spans_many_calls_whatever_becomes_of_their_arguments(module, method):
    for _ in range(5):
        x = X.copy()
        for _ in range(4):
            module.call(method, x)
            x += 1
        assert_array_equal(module.by_w(X), 5 * X + 6)
        module.cut()
    assert module.stats()["optimized_calls"] > 10


def test_a_clone_does_not_get_the_history(module):
    module.keep(X)
    with pytest.raises(rushlight.Unsupported, match="kept from an earlier call"):
        module.clone().by_w(X)
    assert_array_equal(module.by_w(X), 2 * X)


def test_setting_an_attribute_ends_its_history(module):
    for method in ["accumulate", "keep"]:
        module.call(method, X)
        module.set_attribute("h", X)
        assert_array_equal(module.by_w(X), X)


def test_a_write_that_no_tape_has_seen_ends_in_a_refusal():
    methods = """\
def add(self, x: Tensor) -> Tensor:
  return torch.sum(torch.add_(self.h, torch.mul(self.w, x)))
"""
    module = rushlight.load(module_file(methods, {"w": X, "h": 0 * X}, parameters=["w"]))
    module.vjp(X, method="add")
    module.add(X)
    _, backward = module.vjp(X, method="add")
    with pytest.raises(rushlight.Unsupported, match="kept from an earlier call"):
        backward(np.float32(1))


def test_gradients_that_do_not_need_the_history_work(module):
    for _ in range(6):
        assert_array_equal(module.by_x(X), X + 2)
        assert_array_equal(module.by_u(X), X)
        assert_array_equal(module.by_h(X), X)
    assert module.stats()["optimized_calls"] > 0


def test_vjp_reaches_the_parameters_behind_a_kept_tensor(module):
    module.step(X)
    for calls in range(2, 8):
        _, backward = module.vjp(X, method="step")
        gradients = backward(np.float32(1))
        assert_array_equal(gradients.inputs[0], X + 2)
        assert_array_equal(gradients.parameters["w"], calls * X)


def test_requires_grad_is_true_of_parameters_and_kept_tensors(module):
    for _ in range(4):
        assert module.ask(X)[1:] == (True, False)
    assert module.stats()["optimized_calls"] > 0
    module.keep(X)
    assert module.ask(X)[1:] == (True, True)


def test_gradients_are_on_until_the_model_switches_them_off(module):
    for _ in range(4):
        assert module.mode(X) == (True, True, False)


def test_parameters_that_want_gradients_keep_a_transformer_off_its_fast_path(module):
    for _ in range(4):
        assert_array_equal(module.path(X), 2 * X)
    assert module.stats()["optimized_calls"] > 0
