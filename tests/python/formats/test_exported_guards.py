"""The guards of torch.export, spelt as PyTorch prints them."""

import json
import math
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight
from exported_programs import ROWS, Named, archive_of, meta, node, program

N = "L['x'].size()[0]"
OPEN = meta([ROWS], [1])


def load(inputs, guards, opened="x", **signature):
    nodes = [node("aten.neg.default", ["out"], opened)]
    exported = program(inputs, nodes, ["out"], tensors={opened: OPEN}, gives=0, guards=guards, **signature)
    return rushlight.load(archive_of(exported))


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize(
    ("guard", "holds"),
    [
        ("math.trunc(0.5*torch.sym_float(N)) >= 2", lambda n: n >= 4),
        ("(1 + (((-7) + N) // 2)) != 0 and ((-7) + N) % 4 != 3", lambda n: n not in (2, 5, 6)),
        ("torch.sym_max(4, N)*torch.sym_min(N, 2.5) > 10", lambda n: n > 4),
        ("max(3, N, 5) == min(N, 7, 9)", lambda n: 5 <= n <= 7),
        ("math.ceil(N / 4) == math.floor((torch.sym_float(N) / 3.0))", lambda n: n in (3, 4, 6, 7, 8)),
        ("round(N / 2) == 2", lambda n: 3 <= n <= 5),
        ("round(N / 20, 1) == 0.1", lambda n: n in (2, 3)),
        ("round(N*5.0, -1) == 20", lambda n: 3 <= n <= 5),
        ("torch._sym_sqrt(N) > 2 or math.log2(N) == 1", lambda n: n > 4 or n == 2),
        ("math.cos(N) > 0", lambda n: math.cos(n) > 0),
        ("N ** 20 % 2 == 1", lambda n: n % 2 == 1),
        ("torch.sym_float(N) ** 0.5 < 2", lambda n: n < 4),
        ("(N & 6 | 1) ^ 2 == 7", lambda n: n in (4, 5)),
        ("not (abs((-5) + N) > 1)", lambda n: 4 <= n <= 6),
        ("(12 // (N - 4) if N > 4 else 0.5) < 4", lambda n: n <= 4 or n == 8),
        ("cast_symbool_to_symint_guardless(N > 4) + N == 6", lambda n: n == 5),
        ("IsNonOverlappingAndDenseIndicator(N, 3, 1, 5) == 1", lambda n: n == 5),
        ("-math.inf < N < 5", lambda n: n < 5),
        ("N < 18446744073709551616 and N > -9223372036854775809 and N != 3", lambda n: n != 3),
        ("L['x'].stride()[0] + L['x'].storage_offset() + N == 5", lambda n: n == 4),
    ],
)
def test_a_guard_has_pythons_meaning(guard, holds):
    module = load(["x"], [re.sub(r"\bN\b", N, guard)])
    # The guard must also hold back a version that has seen only lengths that pass.
    for length in [*filter(holds, range(2, 9))] * 4 + [*range(2, 9)]:
        if holds(length):
            assert_array_equal(module(ones(length)), -ones(length))
        else:
            with pytest.raises(rushlight.Error, match="holds only where"):
                module(ones(length))
    assert module.stats()["optimized_calls"] > 0


PAIR = Named("collections.namedtuple", "m.Pair", [0, 0])
RECORD = Named("m.Record", json.dumps([["first", "second"], ["absent"]]), [0, 0])


@pytest.mark.parametrize(
    ("source", "names", "takes", "call"),
    [
        ("L['flat_args'][1]", ["p"], (((0, 0),), {}), lambda m, a, b: m((a, b))),
        ("L['flat_args'][1]", ["p"], ((0,), {"k": 0}), lambda m, a, b: m(a, k=b)),
        ("L['inputs'][1]", ["inputs_0", "inputs_1"], ((0, 0), {}), lambda m, a, b: m(a, b)),
        ("L['more']['k']", ["p"], ((0,), {"k": 0}), lambda m, a, b: m(a, k=b)),
        ("L['p'].second", ["p"], ((PAIR,), {}), lambda m, a, b: m((a, b))),
        ("L['p'].second", ["p"], ((RECORD,), {}), lambda m, a, b: m({"first": a, "second": b})),
        ("L['p'][\"it's\"][0]", ["p"], (({3: 0, "it's": [0]},), {}), lambda m, a, b: m({"it's": [b], 3: a})),
        ("L['p'][True]", ["p"], (({None: 0, True: 0},), {}), lambda m, a, b: m({None: a, True: b})),
        ("L['p'][-2.5]", ["p"], (({0.5: 0, -2.5: 0},), {}), lambda m, a, b: m({0.5: a, -2.5: b})),
        ("L['p'][(3,)]", ["p"], (({(1, "a"): 0, (3,): 0},), {}), lambda m, a, b: m({(1, "a"): a, (3,): b})),
    ],
)
def test_a_guard_finds_its_part_of_the_arguments(source, names, takes, call):
    module = load(["a", "b"], [f"{source}.size()[0] != 5"], opened="b", takes=takes, names=names)
    for _ in range(4):
        assert_array_equal(call(module, ones(2, 3), ones(4)), -ones(4))
    assert module.stats()["optimized_calls"] > 0
    with pytest.raises(rushlight.Error, match="holds only where"):
        call(module, ones(2, 3), ones(5))


@pytest.mark.parametrize(
    ("guard", "complaint"),
    [
        ("L['x']._base.size()[0] == 4", "export with clones"),
        ("L['other'].size()[0] == 4", "no argument"),
        ("L['flat_args'][1].size()[0] == 4", "names no tensor"),
        (f"print({N})", "print.* is unknown"),
        (f"{N} % 18446744073709551616 == 4", "more than 64 bits"),
        (f"{N} ** 32 > 0", "does not fit in 64 bits"),
        (f"{N} ==", "exported guard"),
    ],
)
def test_a_guard_that_cannot_be_evaluated_fails_the_call(guard, complaint):
    with pytest.raises(rushlight.Unsupported, match=complaint):
        load(["x"], [guard])(ones(4))
