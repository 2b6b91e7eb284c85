"""Compares Rushlight's answers for a model with PyTorch's. Only this module needs PyTorch."""

from __future__ import annotations

import dataclasses
import enum
import os
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np

import rushlight

__all__ = ["Mismatch", "Report", "against_pytorch"]

# NumPy has these from ml_dtypes.
_ADDED_FLOATS = ("bfloat16", "float8")


class Mismatch(AssertionError):
    """The two disagree. The message says in which call, and where."""


@dataclasses.dataclass(frozen=True)
class Report:
    calls: int
    optimized_calls: int
    """The others were interpreted."""
    largest_difference: float
    """Between two finite elements."""


def _torch() -> Any:
    return import_module("torch")


def _load_in_pytorch(path: str | os.PathLike[str]) -> Any:
    with zipfile.ZipFile(path) as archive:
        is_exported = any(os.path.basename(name) == "archive_format" for name in archive.namelist())
    if is_exported:
        with open(path, "rb") as file:  # Given a path, PyTorch would check its suffix.
            return _torch().export.load(file).module()
    return _torch().jit.load(os.fspath(path), map_location="cpu")


def _map(convert: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _map(convert, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_map(convert, item) for item in value]
        if isinstance(value, list):
            return items
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    return convert(value)


def _copy_for_pytorch(leaf: Any) -> Any:
    if isinstance(leaf, np.ndarray):
        return _torch().from_numpy(leaf.copy(order="K"))
    if isinstance(leaf, _torch().Tensor):
        return leaf.detach().cpu().clone().requires_grad_(leaf.requires_grad)
    return leaf


def _lend_to_rushlight(leaf: Any) -> Any:
    if isinstance(leaf, _torch().Tensor):
        return rushlight.requires_grad(leaf.detach()) if leaf.requires_grad else leaf
    return leaf.value if isinstance(leaf, enum.Enum) else leaf


def _as_rushlight_returns(leaf: Any) -> Any:
    torch = _torch()
    if isinstance(leaf, torch.Tensor):
        name = str(leaf.dtype).removeprefix("torch.")
        if name.startswith(_ADDED_FLOATS):
            return leaf.float().numpy(force=True).astype(getattr(import_module("ml_dtypes"), name))
        return leaf.numpy(force=True)
    if dataclasses.is_dataclass(leaf):
        fields = {field.name: getattr(leaf, field.name) for field in dataclasses.fields(leaf)}
        return _map(_as_rushlight_returns, {name: item for name, item in fields.items() if item is not None})
    if isinstance(leaf, enum.Enum):
        return leaf.name, leaf.value
    return str(leaf) if isinstance(leaf, torch.device) else leaf


def _describe(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{list(value.shape)}"
    if isinstance(value, Mapping):
        return f"a dict with the keys {sorted(value, key=repr)}"
    if isinstance(value, list | tuple):
        return f"a {'list' if isinstance(value, list) else 'tuple'} of {len(value)}"
    return "a float" if isinstance(value, float) else repr(value)


@dataclasses.dataclass
class _Comparison:
    rtol: float
    atol: float
    largest_difference: float = 0.0

    def values(self, where: str, ours: Any, theirs: Any) -> None:
        if _describe(ours) != _describe(theirs):
            raise Mismatch(f"{where} is {_describe(ours)}, but in PyTorch {_describe(theirs)}")
        if isinstance(theirs, dict | list | tuple):
            for key in theirs if isinstance(theirs, dict) else range(len(theirs)):
                self.values(f"{where}[{key!r}]", ours[key], theirs[key])
        elif isinstance(theirs, np.ndarray | float):
            self._elements(where, np.asarray(ours), np.asarray(theirs))

    def _elements(self, where: str, ours: Any, theirs: Any) -> None:
        if theirs.dtype.name.startswith(_ADDED_FLOATS):
            ours, theirs = ours.astype(np.float32), theirs.astype(np.float32)
        if np.issubdtype(theirs.dtype, np.inexact):
            agrees = np.isclose(ours, theirs, self.rtol, self.atol, equal_nan=True)
            finite = np.isfinite(ours) & np.isfinite(theirs)
            difference = float(np.abs(ours[finite] - theirs[finite]).max(initial=0))
            self.largest_difference = max(self.largest_difference, difference)
        else:
            agrees = ours == theirs
        if not np.all(agrees):
            index = np.unravel_index(np.argmin(agrees), theirs.shape)
            raise Mismatch(
                f"{where} differs in {np.count_nonzero(~agrees)} of {theirs.size} elements, first at "
                f"{[int(at) for at in index]}: {ours[index]}, but in PyTorch {theirs[index]}"
            )


def _compare_call(
    ours: Any, theirs: Any, method: str | None, call: Sequence[Any], compare: _Comparison
) -> None:
    our_arguments, their_arguments = _map(_copy_for_pytorch, call), _map(_copy_for_pytorch, call)
    with _torch().jit.optimized_execution(False):
        expected = (getattr(theirs, method) if method else theirs)(*their_arguments)
    result = (ours.methods()[method] if method else ours)(*_map(_lend_to_rushlight, our_arguments))
    pairs = {"the result": (result, expected), "after the call, arguments": (our_arguments, their_arguments)}
    for name, buffer in theirs.named_buffers():
        pairs[f"the buffer {name}"] = (ours.get_attribute(name), buffer)
    for where, pair in pairs.items():
        compare.values(where, *_map(_as_rushlight_returns, pair))


def against_pytorch(
    path: str | os.PathLike[str],
    calls: Iterable[Sequence[Any]],
    *,
    method: str | None = None,
    reference: Any = None,
    rounds: int = 4,
    rtol: float = 1e-4,
    atol: float = 1e-5,
    **options: Any,
) -> Report:
    """Makes the same calls in both, and compares results, arguments and buffers after each.

    Args:
        path: A TorchScript or torch.export archive.
        calls: The arguments of each call, with tensors or NumPy arrays. They are copied.
        method: By default the module itself is called.
        reference: The `nn.Module` in the state in which it was saved. By default PyTorch loads `path`.
        rounds: How often to go through the calls. The first are interpreted, and later ones optimized.
        rtol: Floating-point elements may differ by `atol + rtol * abs(expected)`. Others must be equal.
        options: For `rushlight.load`.

    Raises:
        Mismatch: They disagree.
        rushlight.Error: Rushlight refuses the model or fails a call.
    """
    calls = list(calls) * rounds
    if not calls or not all(isinstance(call, list | tuple) for call in calls):
        raise ValueError("calls must hold a tuple of arguments for each call, such as [(x,)]")
    ours = rushlight.load(path, **{"background_compile": False, **options})
    theirs = _load_in_pytorch(path) if reference is None else reference
    compare = _Comparison(rtol, atol)
    for number, call in enumerate(calls, 1):
        optimized, position = ours.stats()["optimized_calls"], ours.rng_state
        try:
            _compare_call(ours, theirs, method, call, compare)
        except Mismatch as mismatch:
            tier = "optimized" if ours.stats()["optimized_calls"] > optimized else "interpreted"
            hint = "; the model draws random numbers, which differ from PyTorch's" * (
                ours.rng_state != position
            )
            raise Mismatch(f"call {number}, {tier}: {mismatch}{hint}") from None
    return Report(len(calls), ours.stats()["optimized_calls"], compare.largest_difference)
