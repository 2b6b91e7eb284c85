"""The sizes that an export leaves open are variables from the first version on."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight
from exported_programs import ROWS, archive_of, meta, node, program


def load(nodes, longest):
    exported = program(["x"], nodes, ["out"], tensors={"x": meta([ROWS, 3])}, gives=0)
    exported["range_constraints"]["s0"]["max_val"] = longest
    return rushlight.load(archive_of(exported))


def ramp(rows):
    return np.arange(3 * rows, dtype=np.float32).reshape(rows, 3)


def test_the_first_version_serves_the_whole_range():
    module = load([node("aten.neg.default", ["out"], "x")], 40)
    for rows in [7, 7, 7, *range(1, 41)]:
        assert_array_equal(module(ramp(rows)), -ramp(rows))
    stats = module.stats()
    assert (stats["versions"], stats["compiled_calls"], stats["guard_failures"]) == (1, 41, 0)
    with pytest.raises(rushlight.Error, match=r"x.size\(0\) is 41, but its exported range ends at 40"):
        module(ramp(41))


def test_a_size_that_overflows_is_refused():
    nodes = [
        node("aten.sym_size.int", ["$rows"], "x", 0),
        node("_operator.pow", ["$power"], "$rows", 5),
        node("_operator.mod", ["$rest"], "$power", 7),
        node("aten.add.Tensor", ["out"], "x", "$rest"),
    ]
    module = load(nodes, None)
    for rows in [7, 7, 7, 8, 9, 100]:
        assert_array_equal(module(ramp(rows)), ramp(rows) + rows**5 % 7)
    assert module.stats()["compiled_calls"] == 4
    # The fifth power of 2^13 is 2^65, which would wrap round to 0.
    with pytest.raises(rushlight.Error, match="does not fit in 64 bits"):
        module(ramp(2**13))
    assert_array_equal(module(ramp(6000)), ramp(6000) + 6000**5 % 7)
