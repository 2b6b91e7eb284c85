"""Runs PyTorch's saved models without PyTorch."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from typing import Any, Protocol

from rushlight import _native
from rushlight._native import (
    Backward,
    DeviceArray,
    Error,
    Gradients,
    Interrupted,
    Method,
    Module,
    ScriptObject,
    Unsupported,
    __version__,
    requires_grad,
)

__all__ = [
    "Backward",
    "DeviceArray",
    "Error",
    "Gradients",
    "Interrupted",
    "Method",
    "Module",
    "ScriptObject",
    "Unsupported",
    "__version__",
    "load",
    "register_operator",
    "requires_grad",
]


class _BinaryFile(Protocol):
    def read(self) -> bytes: ...


def _contents_of(file: _BinaryFile) -> bytes:
    advice = "a model must be read in binary; open it with 'rb'"
    if isinstance(file, io.TextIOBase):
        raise Error(advice)
    contents = file.read()
    if not isinstance(contents, bytes | bytearray | memoryview):
        raise Error(f"the file gave {type(contents).__name__}, and {advice}")
    if not contents:
        raise Error("nothing is left to read in the file; if it has just been written, call seek(0) first")
    return bytes(contents)


def _set_option(
    options: _native.Options, name: str, value: object, convert: Callable[[Any], object] | None = None
) -> None:
    try:
        setattr(options, name, convert(value) if convert else value)
    except (TypeError, ValueError):
        raise Error(f"the option {name} cannot be {value!r}; see help(rushlight.load)") from None


def _taking_json(callback: Callable[[dict[str, Any]], object]) -> Callable[[str], object]:
    if not callable(callback):
        raise TypeError
    return lambda line: callback(json.loads(line))


def _offer_pips_cuda_libraries() -> None:
    """NVIDIA's wheels put cuBLAS and cuDNN where the system's loader does not look."""
    package = find_spec("nvidia")
    roots = (package.submodule_search_locations or []) if package else []
    leaf = "bin" if os.name == "nt" else "lib"
    folders = [os.path.join(root, name, leaf) for root in roots for name in ("cu13", "cublas", "cudnn")]
    _native.set_cuda_library_folders(list(filter(os.path.isdir, folders)))


def load(
    path_or_bytes: str | os.PathLike[str] | bytes | bytearray | memoryview | _BinaryFile,
    threads: int = 1,
    device: str = "cpu",
    seed: int | None = None,
    *,
    tier: str = "auto",
    isa: str = "auto",
    precision: str = "model",
    profile_runs: int = 2,
    background_compile: bool = True,
    profile: str | os.PathLike[str] | None = None,
    disable_passes: Sequence[str] = (),
    fallback_random: bool = False,
    lowmem_dropout: bool = True,
    memory_limit: int | None = None,
    thresholds: Mapping[str, int] | None = None,
    deterministic: bool = False,
    guard_failure_rate: float = 0.0,
    event_log: str | os.PathLike[str] | None = None,
    on_event: Callable[[dict[str, Any]], object] | None = None,
    trace: str | os.PathLike[str] | None = None,
    perf_map: bool = False,
) -> Module:
    """Loads a TorchScript or torch.export archive, script source or IR text.

    Args:
        path_or_bytes: A path, the bytes, or a binary file, which is read from its position to its end.
        threads: The most threads that a call may use.
        device: "cpu", "cuda" or "cuda:N".
        seed: Of the random stream. Without one, it comes from the system.
        tier: "auto", or "interpreter" never to profile or specialize.
        isa: "auto", "amx", "avx512", "avx2" or "neon".
        precision: "model", or to let float32 products round their operands, "bfloat16" or on a GPU "tf32".
        profile_runs: How many calls are profiled before each version is compiled.
        background_compile: Compiles on another thread, while calls go on interpreted.
        profile: A file from `save_profile`, which is compiled while loading.
        disable_passes: Compiler passes to leave out, by name.
        lowmem_dropout: Dropout saves its place in the random stream for gradients, and not its mask.
        memory_limit: The most bytes that weights, state, temporaries and unreleased results may take.
        thresholds: The executor's and the passes' limits by name, such as {"max_versions": 2}.
        deterministic: No other thread compiles, the seed is 0 unless given, and events have no times.
        guard_failure_rate: The chance with which each guard fails on purpose.
        event_log: A file for compiles, guard failures and declined kernels, in JSON Lines.
        on_event: Gets each of those events as a dict, at the end of a call.
        trace: A file for a Chrome trace, which Perfetto opens.
        perf_map: Names generated code for Linux's perf.

    Raises:
        Error: The file is no model, is damaged, or an option makes no sense.
        Unsupported: The file or an option needs something that Rushlight lacks.
    """
    options = _native.Options()
    for name, value in {
        "threads": threads,
        "device": device,
        "seed": seed,
        "tier": tier,
        "isa": isa,
        "profile_runs": profile_runs,
        "background_compile": background_compile,
        "disable_passes": disable_passes,
        "fallback_random": fallback_random,
        "lowmem_dropout": lowmem_dropout,
        "memory_limit": memory_limit,
        "deterministic": deterministic,
        "guard_failure_rate": guard_failure_rate,
        "perf_map": perf_map,
    }.items():
        _set_option(options, name, value)
    for name, path in {"profile": profile, "event_log": event_log, "trace": trace}.items():
        if path is not None:
            _set_option(options, name, path, os.fsencode)
    if precision not in ("model", "bfloat16", "tf32"):
        raise Error(f"precision must be 'model', 'bfloat16' or 'tf32', not {precision!r}")
    implied = {} if precision == "model" else {f"{precision}_products": 1}
    _set_option(
        options, "thresholds", {} if thresholds is None else thresholds, lambda given: implied | dict(given)
    )
    if on_event is not None:
        _set_option(options, "on_event", on_event, _taking_json)
    if device != "cpu":
        _offer_pips_cuda_libraries()
    if isinstance(path_or_bytes, bytes | bytearray | memoryview):
        return _native.load_bytes(bytes(path_or_bytes), options)
    if hasattr(path_or_bytes, "read") and not isinstance(path_or_bytes, os.PathLike):
        return _native.load_bytes(_contents_of(path_or_bytes), options)
    return _native.load_path(os.fsencode(path_or_bytes), options)


def register_operator(
    schema: str,
    function: Callable[..., object],
    *,
    derivative: Mapping[str, str] | None = None,
    shape: str | None = None,
) -> None:
    """Gives the models that are loaded from now on an operator, in place of any earlier one of its name.

    Args:
        schema: As for `torch.library`, such as "lib::add_(Tensor(a!) total, Tensor x) -> ()".
        function: Gets every argument, defaults included. Tensors come as NumPy arrays, which are
            writable if they are marked like `Tensor(a!)`.
        derivative: A script expression for the gradient of each argument that has one: {"x": "grad * 2"}.
        shape: A script expression for tensors with the sizes and dtypes of the results: "empty_like(x)".

    Raises:
        Error: The schema, the derivative or the shape rule makes no sense.
    """
    if not callable(function):
        raise Error(f"an operator needs a function, not {function!r}")
    _native.register_operator(schema, function, dict(derivative or {}), shape or "")
