"""PyTorch's answers as they are kept in recorded/: compressed JSON, which `xzcat` shows.

A file maps each case's text to its answer at each point. An answer is {"raises": true}, or has a "result" and
"gradients" by the name of each input that PyTorch can differentiate.
"""

import json
import lzma
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

FOLDER = Path(__file__).parent / "recorded"

Answer = dict[str, Any]
Recording = dict[str, dict[str, Answer]]


def encoded(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        elements = value.ravel().tolist()
        if value.dtype.kind == "c":
            elements = [part for element in elements for part in (element.real, element.imag)]
        if value.dtype.kind in "fc":
            digits = 12 if np.finfo(value.dtype).bits == 64 else 6
            elements = [float(f"{element:.{digits}g}") for element in elements]
        return {"tensor": [value.dtype.name, value.shape, elements]}
    if isinstance(value, complex):
        return {"complex": [value.real, value.imag]}
    if isinstance(value, dict):
        return {"dict": encoded(list(value.items()))}
    return [encoded(item) for item in value] if isinstance(value, list | tuple) else value


def decoded(value: Any) -> Any:
    match value:
        case {"tensor": [dtype, shape, elements]}:
            is_complex = np.dtype(dtype).kind == "c"
            return np.array(np.array(elements).view(complex) if is_complex else elements, dtype).reshape(
                shape
            )
        case {"complex": parts}:
            return complex(*parts)
        case {"dict": items}:
            return dict(decoded(items))
        case list():
            return [decoded(item) for item in value]
    return value


def leaves(value: Any) -> Iterator[Any]:
    """In the order in which `vjp` takes their gradients."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def write(family: str, recording: Recording) -> None:
    text = json.dumps(recording, separators=(",", ":"))
    (FOLDER / f"{family}.json.xz").write_bytes(lzma.compress(text.encode()))


@cache
def read(family: str) -> Recording:
    path = FOLDER / f"{family}.json.xz"
    return json.loads(lzma.decompress(path.read_bytes())) if path.exists() else {}
