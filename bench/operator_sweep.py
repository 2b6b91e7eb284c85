"""Times operators and their gradients beside PyTorch, on one thread. Needs torch, on Linux.

For a small and a large job it gives Rushlight's lead over PyTorch, on the first call and when hot. For the
large one it also gives the megabytes by which each engine raises the peak, and how many times Rushlight's
time and memory grow from a tenth of the job. The slowest lines are repeated at the end. Times are the
process's CPU time.
"""

import argparse
import ctypes
import re
import sys
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from timing import Call

import rushlight
from operator_cases import CASES, LARGE, SMALL, Case

torch: Any = import_module("torch")

LEAST_LEAD = 0.5
# Ten times the job may take longer than that when it leaves a cache, but not as long as its square.
MOST_GROWTH = 40
# Smaller peaks are lost in the allocator's own changes.
LEAST_MEGABYTES = 2.0
HEADING = "small: first     hot | large: first     hot        ms      MB (theirs) | growth: time memory"


@dataclass
class Figures:
    first: float
    hot: float
    megabytes: float
    answer: Any


@dataclass
class Line:
    text: str
    lead: float
    fault: str


def megabytes(key: str) -> float:
    return int(re.findall(rf"{key}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3


def cpu_seconds(call: Call, repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        call()
    return (time.process_time() - start) / repeats


def measure(call: Call) -> Figures:
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    first = cpu_seconds(call)
    warm = min(cpu_seconds(call) for _ in range(4))
    peak = megabytes("VmHWM") - before
    hot = min(cpu_seconds(call, 1 + int(1e-3 / warm)) for _ in range(3))
    return Figures(first, hot, peak, call())


def of_rushlight(source: str, arguments: list[Any]) -> Figures:
    module = rushlight.load(source.encode(), background_compile=False)
    return measure(lambda: module(*arguments))


def of_pytorch(source: str, arguments: list[Any]) -> Figures:
    function = torch.jit.CompilationUnit(re.sub(r"torch\.(?!autograd)", "torch.ops.aten.", source))
    tensors = [torch.from_numpy(argument) for argument in arguments]
    with torch.jit.optimized_execution(False):
        return measure(lambda: function.forward(*tensors))


def agree(ours: Figures, theirs: Figures) -> bool:
    got, wanted = np.asarray(ours.answer, np.complex128), theirs.answer.detach().numpy().astype(np.complex128)
    return got.shape == wanted.shape and bool(
        np.linalg.norm(got - wanted) <= 2e-3 * np.linalg.norm(wanted) + 1e-3
    )


def line_for(case: Case, gradient: bool) -> Line:
    source = case.source(gradient)
    small, large = (
        (of_rushlight(source, arguments), of_pytorch(source, arguments))
        for arguments in map(case.arguments, (SMALL, LARGE))
    )
    ours, theirs = large
    tenth = of_rushlight(source, case.arguments(LARGE / 10))
    growth = ours.hot / tenth.hot, ours.megabytes / max(tenth.megabytes, LEAST_MEGABYTES)
    lead = min(peer.hot / own.hot for own, peer in (small, large))
    faults = {
        "wrong": case.family != "random" and not (agree(*small) and agree(*large)),
        "slow": lead < LEAST_LEAD,
        "grows": max(growth) > MOST_GROWTH,
    }
    leads = [f"{peer.first / own.first:12.2f}{peer.hot / own.hot:8.2f}" for own, peer in (small, large)]
    fault = " ".join(name for name, holds in faults.items() if holds)
    text = (
        f"{leads[0]} | {leads[1]}{ours.hot * 1e3:10.3f}{ours.megabytes:8.0f} ({theirs.megabytes:6.0f}) | "
        f"{growth[0]:12.1f}{growth[1]:7.1f} {fault:6}{'gradient of ' if gradient else ''}{case.text}"
    )
    return Line(text, lead, fault)


def lines_for(cases: list[Case]) -> Iterator[Line]:
    for case in cases:
        for gradient in (False, True)[: 1 + case.has_gradient]:
            try:
                line = line_for(case, gradient)
            except rushlight.Error as error:
                line = Line(f"{case.text} failed: {error}", 0, "failed")
            print(line.text, flush=True)
            yield line


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*", help="families, or parts of the cases' text; by default, all")
    parser.add_argument("--worst", type=int, default=20, help="how many lines to repeat")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    cases = [c for c in CASES if any(word == c.family or word in c.text for word in given.words or [""])]
    print(HEADING)
    lines = sorted(lines_for(cases), key=lambda line: line.lead)
    print("", HEADING, *(line.text for line in lines[: given.worst]), sep="\n")
    return int(any(line.fault for line in lines))


if __name__ == "__main__":
    sys.exit(main())
