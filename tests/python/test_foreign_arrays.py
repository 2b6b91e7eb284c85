"""Arrays whose memory does not say all that they mean, or that have a protocol only to raise in it."""

import mmap
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight

Z = np.array([1 + 2j, 3 - 1j], np.complex64)


class Lazy:
    """Behaves as a torch tensor does, whose DLPack gives the memory whatever its bits say."""

    def __init__(self, memory, bit=None):
        self.memory, self.bit = memory, bit

    def is_neg(self):
        return self.bit == "neg"

    def is_conj(self):
        return self.bit == "conj"

    def _is_zerotensor(self):
        return self.bit == "zero"

    def apply(self, array):
        return {"neg": np.negative, "conj": np.conj, "zero": np.zeros_like}[self.bit](array)

    def detach(self):
        return self

    def clone(self):
        return Lazy(self.apply(self.memory))

    def copy_(self, other):
        self.memory[...] = self.apply(other.memory)

    def untyped_storage(self):
        return SimpleNamespace(data_ptr=lambda: self.memory.ctypes.data, nbytes=lambda: self.memory.nbytes)

    def __dlpack__(self, **options):
        return self.memory.__dlpack__(**options)


rushlight.register_operator("foreign::negated(Tensor x) -> Tensor", lambda x: Lazy(x.copy(), "neg"))


@pytest.mark.parametrize(("bit", "meant"), [("neg", -Z), ("conj", Z.conj()), ("zero", 0 * Z)])
def test_a_lazy_tensor_is_read_as_it_is_meant(bit, meant):
    module = rushlight.load(b"def f(x: Tensor, more: Dict[str, List[Tensor]]): return x + more['k'][0], x")
    for _ in range(4):
        assert_array_equal(module(Lazy(Z, bit), {"k": [Lazy(Z, bit)]}), [2 * meant, meant])


def test_gradients_attributes_and_an_operators_results_may_be_lazy(archive):
    x = np.array([1, 2], np.float32)
    module = rushlight.load(archive)
    module.set_attribute("weight", Lazy(x, "neg"))
    assert_array_equal(module.get_attribute("weight"), -x)
    _, backward = module.vjp(x)
    assert_array_equal(backward(Lazy(x, "neg")).inputs[0], x * x)
    assert_array_equal(rushlight.load(b"def f(x): return torch.ops.foreign.negated(x)")(x), -x)


def test_a_write_reaches_a_lazy_tensor_or_fails():
    module = rushlight.load(b"def f(x, y): return x.add_(y) + y")
    x, y = np.array([1, 2], np.float32), np.array([10, 10], np.float32)
    assert_array_equal(module(Lazy(x, "neg"), y), [19, 18])
    assert_array_equal(x, [-9, -8])
    with pytest.raises(rushlight.Error, match="read-only"):
        module(Lazy(x, "zero"), y)
    for overlapping in [(x, Lazy(x, "neg")), (Lazy(x, "neg"), x)]:
        with pytest.raises(rushlight.Unsupported, match="shares memory"):
            module(*overlapping)


def test_an_array_that_raises_in_the_buffer_protocol_goes_through_dlpack():
    class Elsewhere(mmap.mmap):
        def __dlpack__(self, **options):
            return Z.__dlpack__(**options)

    closed = Elsewhere(-1, 1)
    closed.close()
    assert_array_equal(rushlight.load(b"def f(x): return x * 2")(closed), 2 * Z)
