"""What the code and attributes of a TorchScript archive mean."""

import io
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight
from conftest import pickled_text

WHOLE = np.array([7, -7])


def load(expression, version=10, device="cpu"):
    code = f"""\
class M(Module):
  __parameters__ = []
  __buffers__ = []
  device : Device
  fixed : Final[Device] = torch.device("{device}")
  def forward(self: __torch__.M, x: Tensor, out: Tensor) -> Any:
    return {expression}
"""
    state = pickled_text("device") + b"ctorch\ndevice\n" + pickled_text(device) + b"\x85R"
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("m/version", f"{version}\n")
        archive.writestr("m/code/__torch__.py", code)
        archive.writestr("m/constants.pkl", b"\x80\x02).")
        archive.writestr("m/data.pkl", b"\x80\x02c__torch__\nM\n)\x81}(" + state + b"ub.")
    return rushlight.load(file.getvalue())


@pytest.mark.parametrize(
    ("text", "values", "expected"),
    [
        ("%d_%i", "(4, 2.9)", "4_2"),
        ("%s", "(4,)", "4"),
        ("%s", "((1, 2),)", "(1, 2)"),
        ("%s", "[1, 2]", "[1, 2]"),
        ("100%%", "()", "100%"),
        ("%c%c", '(65, "b")', "Ab"),
        ("%f %e %E", "(1234.5678, 16777217, 0.5)", "1234.567749 1.677722e+07 5.000000E-01"),
    ],
)
def test_percent_formats_as_torchscript_does(text, values, expected):
    assert load(f'torch.percentFormat("{text}", {values})')(WHOLE, WHOLE) == expected
    assert rushlight.load(f'def f(): return "{text}" % {values}'.encode())() == expected


@pytest.mark.parametrize("operands", ['"%d %d", (1,)', '"%d", (1, 2)', '"%c", "ab"', '"%.2f", 1.0'])
def test_a_format_must_fit_its_values(operands):
    with pytest.raises(rushlight.Error):
        load(f"torch.percentFormat({operands})")(WHOLE, WHOLE)


@pytest.mark.parametrize(
    ("version", "call", "expected"),
    [
        (3, "div(x, torch.full_like(x, 2), out=out)", np.array([3.5, -3.5])),
        (3, "div(x, torch.full_like(x, 2), out=out)", np.array([3, -3])),
        (3, 'div(x, torch.full_like(x, 2), rounding_mode="floor", out=out)', np.array([3, -4])),
        (4, "full([2], 16777217, out=out)", np.array([16777217] * 2)),
        (4, "full([2], 0.1, out=out)", np.array([0.1] * 2)),
        (10, "full([2], 0.1, out=out)", np.array([0.1] * 2)),
        (10, "full([2], 2.5, out=out)", np.array([2] * 2)),
        (7, "linspace(0.1, 0.1, None, out=out)", np.full(100, 0.1)),
        (8, "logspace(2, 2, None, 4097., out=out)", np.full(100, 4097.0**2)),
    ],
)
def test_the_dtype_of_out_decides(version, call, expected):
    module = load(f"torch.{call}", version)
    for _ in range(4):
        out = np.zeros_like(expected)
        module(WHOLE, out)
        assert_array_equal(out, expected)
    assert module.stats()["optimized_calls"] > 0


@pytest.mark.parametrize("device", ["mps", "mps:0", "xpu:1", "meta", "xla:2", "privateuseone:0"])
def test_any_device_can_be_held_compared_and_asked_for(device):
    module = load(
        "(self.device, self.fixed, ops.prim.type(self.device), torch.eq(self.device, ops.prim.device(x)),"
        f' torch.eq(self.device, torch.device("{device}")), torch.to(x, self.device, 4))',
        device=device,
    )
    for _ in range(4):
        np.testing.assert_equal(
            module(WHOLE, WHOLE), (device, device, device.split(":")[0], False, True, WHOLE)
        )
    assert module.stats()["optimized_calls"] > 0
    assert module.get_attribute("device") == device
