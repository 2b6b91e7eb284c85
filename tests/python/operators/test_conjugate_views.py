import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rushlight
from stateful_models import module_file

Z = np.array([1 + 2j, 3 - 1j, -2 + 1j], np.complex64)


def results(body, *arguments):
    """Of the interpreted calls, and then of optimized ones."""
    module = rushlight.load(f"def f(z):\n  {body}\n".encode())
    for _ in range(6):
        yield module(*[argument.copy() for argument in arguments])
    assert module.stats()["optimized_calls"] > 0


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = z * 1; c = y.conj(); y.mul_(3); return c", 3 * Z.conj()),
        ("y = z * 1; c = y.view(1, -1).mH; y.add_(1j); return c[:, 0] + 0", (Z + 1j).conj()),
        ("y = z * 1; y.conj().add_(1j); return y", Z - 1j),
        ("y = z * 1; y.view(1, -1).H[0] = z[1]; return y", [Z[1].conj(), Z[1], Z[2]]),
        ("y = z * 1; i = y.conj().imag; y.mul_(2); return i * 1", -2 * Z.imag),
        ("y = z * 1; y.conj().imag.add_(1); return y", Z - 1j),
        ("y = z * 1; c = y.conj().resolve_conj(); y.zero_(); return c", Z.conj()),
        ("y = z * 1; c = y.conj_physical(); y.zero_(); return c", Z.conj()),
    ],
)
def test_a_conjugate_shares_its_elements(body, expected):
    for result in results(body, Z):
        assert_array_equal(result, expected)


def test_the_bits_can_be_asked_for():
    body = (
        "c = (z * 2).conj(); return [t.is_conj() for t in [c, c[1:], c.conj(), c.clone()]], c.imag.is_neg()"
    )
    for result in results(body, Z):
        assert result == ([True, True, False, False], True)


def test_sizes_may_vary():
    module = rushlight.load(b"def f(z):\n  y = z * 2\n  y.conj()[1:].add_(1j)\n  return y.conj()\n")
    for count in range(2, 16):
        assert_array_equal(module(np.full(count, 1j, np.complex64)), [-2j] + [-1j] * (count - 1))
    assert "BindSizes" in module.graph()


def test_a_conjugate_cannot_be_seen_as_real_numbers():
    with pytest.raises(rushlight.Error, match="resolve_conj"):
        rushlight.load(b"def f(z):\n  return torch.view_as_real(z.conj())\n")(Z)


def test_gradients_follow_a_write_through_a_conjugate():
    module = rushlight.load(b"def f(z):\n  y = z * 2\n  y.conj()[0] = z[1] * 1j\n  return y.conj()\n")
    for _ in range(4):
        result, backward = module.vjp(Z)
        assert_allclose(result, [Z[1] * 1j, 2 * Z[1].conj(), 2 * Z[2].conj()])
        assert_allclose(backward(Z).inputs[0], [0, 2 * Z[1].conj() - 1j * Z[0], 2 * Z[2].conj()])
    assert module.stats()["optimized_calls"] > 0


def test_views_last_in_attributes_and_in_files():
    methods = """\
def link(self) -> NoneType:
  self.mirror = torch.conj(self.z)
  return None
def forward(self, x: Tensor) -> Tensor:
  _0 = torch.add_(self.z, x)
  return torch.add(self.mirror, self.negative)
"""
    vectors = {"z": Z, "mirror": Z, "negative": Z.real.copy()}
    module = rushlight.load(module_file(methods, vectors, bits={"mirror": "conj", "negative": "neg"}))
    for _ in range(5):
        assert_array_equal(module(0 * Z), Z.conj() - Z.real)
    module.link()
    for count in range(2, 8):
        assert_array_equal(module(Z), count * Z.conj() - Z.real)
    assert_array_equal(module.clone()(Z), 8 * Z.conj() - Z.real)
    assert_array_equal(module.get_attribute("mirror"), 7 * Z.conj())
    assert module.stats()["optimized_calls"] > 4


def test_a_custom_operator_reads_and_writes_the_values():
    def add_j(z):
        z += 1j

    rushlight.register_operator("conjugates::add_j_(Tensor(a!) z) -> ()", add_j)
    for result in results("y = z * 1; torch.ops.conjugates.add_j_(y.conj()); return y * 2", Z):
        assert_array_equal(result, 2 * (Z - 1j))
