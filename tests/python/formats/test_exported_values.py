"""Wide integers, dict keys, views and primitives in graphs from torch.export."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight
from exported_programs import BOOL, FLOAT32, INT64, ROWS, archive_of, meta, node, program

RAMP = np.arange(6, dtype=np.float32).reshape(2, 3)
WHOLE = RAMP.astype(np.int64)
GOLDEN = 0x9E3779B97F4A7C15


def load(nodes, outputs=("out",), **rest):
    return rushlight.load(archive_of(program(["x"], nodes, list(outputs), **rest)))


def check_every_tier(module, given, expected):
    for _ in range(4):
        assert_array_equal(module(given)[0], expected, strict=True)
    assert module.stats()["optimized_calls"] > 0


@pytest.mark.parametrize(
    ("target", "operands", "given", "expected"),
    [
        ("div.Tensor", [2**63], RAMP, RAMP / np.float32(2**63)),
        ("div.Tensor", [2**63], WHOLE, RAMP / np.float32(2**63)),
        ("lt.Scalar", [2**64 - 1], RAMP, RAMP >= 0),
        ("mul.Tensor", [GOLDEN], WHOLE, (WHOLE.astype(np.uint64) * np.uint64(GOLDEN)).view(np.int64)),
        ("bitwise_and.Scalar", [2**64 - 2], WHOLE, WHOLE & -2),
        ("clamp_max.default", [2**64 - 1], WHOLE, WHOLE),
    ],
)
def test_an_integer_from_2_to_the_63_means_what_it_does_in_pytorch(target, operands, given, expected):
    codes = {"f": FLOAT32, "i": INT64, "b": BOOL}
    tensors = {"x": meta(dtype=codes[given.dtype.kind]), "out": meta(dtype=codes[expected.dtype.kind])}
    applied = node(f"aten.{target}", ["out"], "x", *operands)
    applied["inputs"][1]["name"] = "max" if "clamp" in target else "other"
    check_every_tier(load([applied], tensors=tensors), given, expected)


def test_an_integer_that_a_tensor_cannot_hold_is_refused():
    tensors = dict.fromkeys(["x", "out"], meta(dtype=INT64))
    with pytest.raises(rushlight.Error, match="an int as large as"):
        load([node("aten.full_like.default", ["out"], "x", 2**63)], tensors=tensors)(WHOLE)


@pytest.mark.parametrize(
    ("function", "operand", "exact"),
    [
        ("pow", 22, 7**22),
        ("mul", 2**60 + 1, 7 * (2**60 + 1)),
        ("lshift", 60, 7 << 60),
        ("add", 2**63 - 8, 2**63 - 1),
    ],
)
def test_arithmetic_on_sizes_is_exact_or_refused(function, operand, exact):
    nodes = [
        node("aten.sym_size.int", ["$n"], "x", 0),
        node(f"_operator.{function}", ["$out"], "$n", operand),
    ]
    module = load(nodes, ["$out"], tensors={"x": meta([ROWS], [1])})
    assert [module(np.ones(7, np.float32))[0] for _ in range(4)] == [exact] * 4
    with pytest.raises(rushlight.Unsupported, match="does not fit in 64 bits"):
        module(np.ones(8, np.float32))


def test_a_result_keeps_its_keys():
    keys = [(1, ("a",)), True, 0.5, None, 2]
    result = load([], ["x"] * 5, gives=dict.fromkeys(keys, 0))(RAMP)
    assert repr(list(result)) == repr(keys)


FLAT = node("aten.view.default", ["flat"], "x", [-1])
DOUBLED = node("aten.mul.Tensor", ["out"], "flat", 2)


@pytest.mark.parametrize(
    "writes",
    [
        [node("aten.add_.Tensor", ["new"], "flat", 1)],
        [node("aten.add_.Tensor", ["new"], "x", 1)],
        [node("aten.flatten.using_ints", ["same"], "flat"), node("aten.add_.Tensor", ["new"], "same", 1)],
        [node("aten.chunk.default", [["all"]], "flat", 1), node("aten.add_.Tensor", ["new"], "all", 1)],
    ],
)
def test_a_view_that_would_miss_a_write_fails(writes):
    module = load([FLAT, *writes, DOUBLED])
    for _ in range(4):
        x = RAMP.copy()
        assert_array_equal(module(x)[0], 2 * RAMP.ravel() + 2)
        assert_array_equal(x, RAMP + 1)
    with pytest.raises(rushlight.Error, match="cannot be seen as"):
        module(np.asfortranarray(RAMP))


def test_any_other_view_takes_any_strides():
    before = node("aten.relu_.default", ["new"], "x")
    after = node("aten.add_.Tensor", ["more"], "out", "flat")
    check_every_tier(load([before, FLAT, DOUBLED, after]), np.asfortranarray(RAMP), 3 * RAMP.ravel())


@pytest.mark.parametrize(
    ("target", "operands", "expected"),
    [
        ("copy_strided", ["x", [1, 2]], np.asfortranarray(RAMP)),
        ("scalar_tensor", [2.5], np.array(2.5, np.float32)),
        ("clone", ["x"], RAMP),
        ("convert_element_type", ["x", {"as_scalar_type": INT64}], WHOLE),
        ("broadcast_in_dim", ["x", [2, 4, 3], [0, 2]], np.broadcast_to(RAMP[:, None], (2, 4, 3))),
    ],
)
def test_primitives(target, operands, expected):
    module = load([node(f"prims.{target}.default", ["out"], *operands)])
    check_every_tier(module, RAMP, expected)
    assert module(RAMP)[0].strides == expected.strides
