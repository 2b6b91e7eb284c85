"""Times published models beside TorchScript, with its optimizer on and off, on one thread. Needs torch."""

import argparse
import json
import statistics
import sys
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from timing import Call, microseconds

import rushlight

torch: Any = import_module("torch")


def hot_call(module: Any, folder: Path, convert: Callable[[Any], Any]) -> Call:
    """The first recorded call of `forward`, or else of any method, after the calls that lead up to it."""
    cases: Any = import_module("cases")
    tensors = np.load(folder / "tensors.npz") if (folder / "tensors.npz").exists() else {}
    calls = [
        call for call in json.loads((folder / "calls.json").read_text())["calls"] if "raises" not in call
    ]
    last = next((index for index, call in enumerate(calls) if call["method"] == "forward"), 0)
    for call in calls[: last + 1]:
        bound = partial(getattr(module, call["method"]), *convert(cases.decode(call["args"], tensors)))
        bound()
    return bound


def lead_on(folder: Path) -> float:
    cases: Any = import_module("cases")
    ours = hot_call(rushlight.load(folder / "model.pt", background_compile=False), folder, list)
    times = []
    for optimizes in (False, True):
        with torch.jit.optimized_execution(optimizes):
            theirs = hot_call(torch.jit.load(folder / "model.pt", map_location="cpu"), folder, cases.to_torch)
            times.append(microseconds({"theirs": theirs, "ours": ours}, rounds=5))
    best = {name: min(taken[name] for taken in times) for name in times[0]}
    lead = best["theirs"] / best["ours"]
    print(f"{folder.name:24}{best['theirs']:13.1f}{best['ours']:13.1f}{lead:8.2f}x", flush=True)
    return lead


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with corpus/ and tools/")
    shared = parser.parse_args().shared
    sys.path.append(str(shared / "tools"))
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    print(f"{'us a call':24}{'torchscript':>13}{'rushlight':>13}{'lead':>9}")
    leads = [lead_on(path.parent) for path in sorted(shared.glob("corpus/*/model.pt"))]
    print(f"The geometric mean is {statistics.geometric_mean(leads):.2f}x, and the least {min(leads):.2f}x")


if __name__ == "__main__":
    main()
