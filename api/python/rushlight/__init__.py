"""Runs PyTorch's saved models without PyTorch."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence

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


def load(
    path_or_bytes: str | os.PathLike[str] | bytes | bytearray | memoryview,
    threads: int = 1,
    device: str = "cpu",
    seed: int | None = None,
    *,
    tier: str = "auto",
    isa: str = "auto",
    profile_runs: int = 2,
    background_compile: bool = True,
    profile: str | os.PathLike[str] | None = None,
    disable_passes: Sequence[str] = (),
    fallback_random: bool = False,
    lowmem_dropout: bool = True,
    memory_limit: int | None = None,
) -> Module:
    """Loads a TorchScript or torch.export archive, script source or IR text, from a path or from its bytes.

    Args:
        threads: The most threads that a call may use.
        device: "cpu", "cuda" or "cuda:N".
        seed: Of the random stream. Without one, it comes from the system.
        tier: "auto", or "interpreter" never to profile or specialize.
        isa: "auto", "avx512" or "avx2".
        profile_runs: The call after this many runs optimized.
        disable_passes: Compiler passes to leave out, by name.
        lowmem_dropout: Dropout saves its place in the random stream for gradients, and not its mask.
        memory_limit: The most bytes that weights, state, temporaries and unreleased results may take.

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
        "profile": "" if profile is None else os.fspath(profile),
        "disable_passes": disable_passes,
        "fallback_random": fallback_random,
        "lowmem_dropout": lowmem_dropout,
        "memory_limit": memory_limit,
    }.items():
        try:
            setattr(options, name, value)
        except TypeError:
            raise Error(f"the option {name} cannot be {value!r}; see help(rushlight.load)") from None
    if isinstance(path_or_bytes, bytes | bytearray | memoryview):
        return _native.load_bytes(bytes(path_or_bytes), options)
    return _native.load_path(os.fsencode(path_or_bytes), options)


def register_operator(
    schema: str, function: Callable[..., object], *, derivative: Mapping[str, str] | None = None
) -> None:
    """Gives the models that are loaded from now on an operator, in place of any earlier one of its name.

    Args:
        schema: As for `torch.library`, such as "lib::add_(Tensor(a!) total, Tensor x) -> ()".
        function: Gets every argument, defaults included. Tensors come as NumPy arrays, which are
            writable if they are marked like `Tensor(a!)`.
        derivative: A script expression for the gradient of each argument that has one: {"x": "grad * 2"}.

    Raises:
        Error: The schema or the derivative makes no sense.
    """
    if not callable(function):
        raise Error(f"an operator needs a function, not {function!r}")
    _native.register_operator(schema, function, dict(derivative or {}))
