"""Runs a case in Rushlight, and says how its answer differs from a recorded one."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import rushlight
from case_inputs import Array, output_gradient
from operator_cases import Case
from recordings import Answer, decoded, leaves

# Relative, and absolute near zero.
TOLERANCES = {"rtol": 1e-4, "atol": 1e-5}


def is_inexact(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "fc"


def array_differences(got: Array, wanted: Array) -> Iterator[str]:
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        yield f"is {got.dtype}{list(got.shape)}, not {wanted.dtype}{list(wanted.shape)}"
        return
    if got.dtype.kind == "c":
        got, wanted = (np.stack([array.real, array.imag], -1) for array in (got, wanted))
    agrees = np.isclose(got, wanted, equal_nan=True, **TOLERANCES) if is_inexact(got) else got == wanted
    if not agrees.all():
        yield f"has {got[~agrees]} at {np.flatnonzero(~agrees)}, not {wanted[~agrees]}"


def differences(got: Any, wanted: Any) -> Iterator[str]:
    if isinstance(got, np.ndarray) and isinstance(wanted, np.ndarray):
        yield from array_differences(got, wanted)
    elif isinstance(got, dict) and isinstance(wanted, dict):
        yield from differences(list(got.items()), [list(item) for item in wanted.items()])
    elif isinstance(got, list | tuple) and isinstance(wanted, list) and len(got) == len(wanted):
        for index, pair in enumerate(zip(got, wanted, strict=True)):
            yield from (f"[{index}] {difference}" for difference in differences(*pair))
    elif type(got) is not type(wanted) or not (
        np.isclose(got, wanted, rtol=1e-12, atol=0, equal_nan=True) if type(got) is float else got == wanted
    ):
        yield f"is {got!r}, not {wanted!r}"


def result_differences(module: rushlight.Module, case: Case, point: str, answer: Answer) -> Iterator[str]:
    try:
        result = module(*case.inputs(point))
    except rushlight.Error as error:
        if "raises" not in answer:
            yield f"it raises {error}"
        return
    if "raises" in answer:
        yield f"it gives {result!r} where PyTorch raises"
    else:
        yield from (f"the result {found}" for found in differences(result, decoded(answer["result"])))


def gradient_differences(module: rushlight.Module, case: Case, point: str, answer: Answer) -> Iterator[str]:
    wanted = answer.get("gradients")
    if not wanted:
        return
    result, backward = module.vjp(*case.inputs(point), inputs=[case.names.index(name) for name in wanted])
    gradients = backward(*[output_gradient(leaf) if is_inexact(leaf) else None for leaf in leaves(result)])
    # Some operators take another route when gradients are recorded.
    yield from (f"the result of vjp {found}" for found in differences(result, decoded(answer["result"])))
    for name, got in zip(wanted, gradients.inputs, strict=True):
        yield from (f"the gradient of {name} {found}" for found in differences(got, decoded(wanted[name])))
