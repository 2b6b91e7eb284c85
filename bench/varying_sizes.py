"""Calls models with a new size each time, and compares a version for any size with one for an exact size.

Needs torch and torchvision.
"""

import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from timing import microseconds
from workloads import WORKLOADS, pairs_of_atoms, torch

import rushlight

CALLS = 60

# For each workload, its range of sizes and its arguments at one of them.
SIZES: dict[str, tuple[range, Callable[[int], list[Any]]]] = {
    "forces": (range(15, 75), pairs_of_atoms),
    "encoder-197": (range(16, 216), lambda tokens: [torch.randn(1, tokens, 384)]),
    "separable": (range(96, 192), lambda side: [torch.randn(1, 3, side, side)]),
}


def measure(name: str) -> str:
    sizes, arguments_at = SIZES[name]
    torch.jit.save(WORKLOADS[name]().traced(), file := io.BytesIO())
    varying, exact = (rushlight.load(file.getvalue(), background_compile=False) for _ in range(2))
    for size in np.random.default_rng(0).permutation(sizes)[:CALLS]:
        arguments = [tensor.numpy() for tensor in arguments_at(int(size))]
        varying(*arguments)
    stats = varying.stats()
    times = microseconds({"varying": lambda: varying(*arguments), "exact": lambda: exact(*arguments)})
    ratio = times["varying"] / times["exact"]
    return f"{stats['versions']:10}{stats['optimized_calls'] / CALLS:12.0%}{ratio:15.2f}"


def main() -> None:
    warnings.simplefilter("ignore")
    print(f"{'':14}{'versions':>10}{'optimized':>12}{'against exact':>15}")
    for name in SIZES:
        print(f"{name:14}{measure(name)}", flush=True)


if __name__ == "__main__":
    main()
