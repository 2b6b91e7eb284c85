"""Runs each case at sizes that keep changing, and compares optimized code with the interpreter."""

import re

import numpy as np
import pytest

import rushlight
from case_inputs import SHAPED, make_input, output_gradient
from operator_cases import cases_of, families
from recordings import leaves
from replay import is_inexact

# The first three make a version for varying sizes.
STEPS = [0, 4, 2, 1, 3, 15]


def resized(name, old, new):
    kind, _, shape = name.partition("_")
    return kind + "_" + re.sub(rf"(?<!\d){old}(?![\dd])", str(new), shape) if shape else name


def outcome(module, names, takes_gradients):
    inputs = [make_input(name, "ordinary") for name in names]
    try:
        if not takes_gradients:
            return [*leaves(module(*inputs)), *inputs]
        result, backward = module.vjp(*inputs)
        seeds = [output_gradient(leaf) if is_inexact(leaf) else None for leaf in leaves(result)]
        return [*leaves(result), *backward(*seeds).inputs]
    except rushlight.Error as error:
        return [str(error)]


def assert_alike(got, wanted, where):
    assert len(got) == len(wanted), (where, got, wanted)
    for one, other in zip(got, wanted, strict=True):
        if not isinstance(other, np.ndarray):
            np.testing.assert_equal(one, other, where)
            continue
        assert (one.dtype, one.shape) == (other.dtype, other.shape), where
        assert one.strides == other.strides or one.size == 0, where
        tolerance = 1e-2 if one.dtype == np.float16 else 1e-4
        largest = np.abs(other[np.isfinite(other)]).max(initial=1) if is_inexact(other) else 0
        np.testing.assert_allclose(one, other, tolerance, tolerance * largest, err_msg=where)


def runs_with_varying_sizes(case, takes_gradients):
    """Varies the largest size, wherever it occurs among the inputs."""
    old = max(int(size) for name in case.names for size in re.findall(r"\d+", name.partition("_")[2] or "0"))
    events = []
    reference = rushlight.load(case.source().encode(), tier="interpreter")
    module = rushlight.load(case.source().encode(), thresholds={"static_versions": 0}, on_event=events.append)
    for new in [*(old + step for step in STEPS), 2, 1, 0, old]:
        names = [resized(name, old, new) for name in case.names]
        got, wanted = (outcome(one, names, takes_gradients) for one in (module, reference))
        assert_alike(got, wanted, f"{case.text} with {names}")
    return any(event.get("sizes") == "varying" for event in events) and module.stats()["optimized_calls"] > 1


@pytest.mark.parametrize("takes_gradients", [False, True])
@pytest.mark.parametrize("family", sorted({*families()} - {"errors", "plain_values"}))
def test_the_cases_at_other_sizes(family, takes_gradients):
    cases = [case for case in cases_of(family) if any(map(SHAPED.fullmatch, case.names))]
    general = sum(runs_with_varying_sizes(case, takes_gradients) for case in cases)
    # Some cases spell a size out, and so fail at any other.
    assert general >= len(cases) * 2 // 3
