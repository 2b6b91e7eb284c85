"""The tensors that a case can name.

A name is a kind and a shape, such as `x_2x3`, or `x_0d` for no dimensions. A number after the kind, as in
`x2_2x3`, gives other values of that kind. Each case runs at every one of POINTS that changes its inputs.

    x y z     float32 of either sign, at all points
    u v w     the same, but always finite
    a b c     the same, but always ordinary: for operators whose answer PyTorch leaves open at ties
    complex   complex64, always finite
    prob      between 0 and 1, which it reaches at ties
    positive  between 0.25 and 2.25
    spd       symmetric positive definite matrices
    sign      -1.0 or 1.0
    int       int64 between -4 and 4
    indexN    int64 from 0 to N - 1
    mask      bool

Elementwise operators take these vectors, which have no shape in their names:

    edge                  special values, then ordinary ones
    left right            every pair of special values, then ordinary ones
    first second third    every triple of a few special values, then ordinary ones
"""

import itertools
import math
import re
import zlib
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NOT_FINITE = {"infinity": math.inf, "minus infinity": -math.inf, "nan": math.nan}
POINTS = ["ordinary", "ties", "zeros", *NOT_FINITE]

MAGNITUDES = [0, 1e-30, 0.5, 1, 2, 3, 6, 20, 200, 1e30, math.inf]
EDGES = [sign * float(magnitude) for magnitude in MAGNITUDES for sign in (1, -1)] + [math.nan]
PAIRS = list(itertools.product([-math.inf, -2, -1, -0.0, 0, 0.5, 1, 2, math.inf, math.nan], repeat=2))
TRIPLES = list(itertools.product([-1, 0, 1, math.inf, math.nan], repeat=3))
VECTORS = {
    "edge": EDGES,
    **{name: [pair[at] for pair in PAIRS] for at, name in enumerate(["left", "right"])},
    **{name: [triple[at] for triple in TRIPLES] for at, name in enumerate(["first", "second", "third"])},
}

SHAPED = re.compile(r"([xyzuvwabc]|complex|prob|positive|spd|sign|int|index|mask)(\d*)_(0d|\d+(?:x\d+)*)")


def is_input(name: str) -> bool:
    return name in VECTORS or SHAPED.fullmatch(name) is not None


def signed(stream: np.random.RandomState, shape: list[int], point: str) -> Array:
    if point == "ties":
        return np.asarray(stream.choice([-1, -0.0, 0, 0.5, 1, 1, 2], shape))
    return np.zeros(shape) if point == "zeros" else np.asarray(stream.uniform(-2, 2, shape))


def floats(kind: str, stream: np.random.RandomState, shape: list[int], point: str) -> Array:
    if kind == "positive":
        return np.asarray(stream.uniform(0.25, 2.25, shape))
    if kind == "sign":
        return np.asarray(stream.choice([-1.0, 1.0], shape))
    if kind == "spd":
        root = stream.randint(-8, 9, shape) / 8
        return np.asarray(root @ root.swapaxes(-1, -2) + np.eye(shape[-1]))
    values = signed(stream, shape, "ordinary" if kind in "abc" else point)
    if kind == "prob":
        return np.asarray(values.clip(0, 1) if point in ("ties", "zeros") else values / 4 + 0.5)
    if kind in "xyz" and point in NOT_FINITE and values.size > 0:
        values.flat[stream.randint(values.size)] = NOT_FINITE[point]
    return values


def make_input(name: str, point: str) -> Array:
    return contents_of(name, point).copy()


@cache
def contents_of(name: str, point: str) -> Array:
    # NumPy promises that this generator's numbers never change.
    stream = np.random.RandomState(zlib.crc32(name.encode()))
    parts = SHAPED.fullmatch(name)
    if parts is None:
        return np.concatenate([VECTORS[name], stream.uniform(-2, 2, 8)]).astype(np.float32)
    kind, number, sizes = parts.groups()
    shape = [] if sizes == "0d" else [int(size) for size in sizes.split("x")]
    if kind in ("int", "index"):
        low, high = (-4, 5) if kind == "int" else (0, int(number))
        return np.asarray(stream.randint(low, high, shape, np.int64))
    if kind == "mask":
        return np.asarray(stream.uniform(size=shape) < 0.5)
    if kind == "complex":
        return np.asarray(signed(stream, shape, point) + 1j * signed(stream, shape, point), np.complex64)
    return floats(kind, stream, shape, point).astype(np.float32)


def output_gradient(output: Array) -> Array:
    """Differs from element to element, so that a gradient which is sent to the wrong place shows."""
    ramp = (0.5 + np.arange(output.size) * 5 % 13 / 8).reshape(output.shape)
    return np.asarray(ramp + 1j * (1 - ramp) if output.dtype.kind == "c" else ramp, output.dtype)
