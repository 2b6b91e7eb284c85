"""Measures how loading and compiling grow with a model's size. Needs rushlight and torch, on Linux."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import rushlight

# In a process of its own, so that the peak is the loader's.
PEAK = """
import re, sys, rushlight
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
before = peak()
module = rushlight.load(sys.argv[1])
print(peak() - before)
"""


def chain(operators: int) -> list[str]:
    return ["x = x * 0.5" if step % 2 else "x = x.tanh()" for step in range(operators)]


def diamonds(operators: int) -> list[str]:
    return ["x = x.sin() + x.relu()"] * (operators // 3)


def branches(operators: int) -> list[str]:
    return [f"x = x.sin() if x.size(0) > {step % 40} else x.relu()" for step in range(operators // 4)]


def time_graph(statements: Callable[[int], list[str]], operators: int) -> str:
    source = "\n  ".join(["def forward(x):", *statements(operators), "return x\n"]).encode()
    x = np.ones(20, np.float32)
    marks = [time.perf_counter()]
    module = rushlight.load(source, profile_runs=1, background_compile=False)
    marks.append(time.perf_counter())
    for _ in range(2):
        module(x)
        marks.append(time.perf_counter())
    assert module.stats()["optimized_calls"] == 1
    load, profiled, compiled = np.diff(marks) * 1e3
    return f"load {load:.0f} ms, profiled call {profiled:.0f} ms, compiling call {compiled:.0f} ms"


def peak_over_size(folder: Path) -> float:
    torch: Any = import_module("torch")
    path = folder / "large.pt"
    torch.jit.script(torch.nn.Sequential(*(torch.nn.Linear(2048, 2048) for _ in range(24)))).save(str(path))
    return int(subprocess.check_output([sys.executable, "-c", PEAK, path])) / path.stat().st_size


def main() -> None:
    time_graph(chain, 10)  # The operator library is compiled on first use.
    for statements in (chain, diamonds, branches):
        for operators in (2_000, 20_000):
            print(f"{statements.__name__}, {operators} operators: {time_graph(statements, operators)}")
    with tempfile.TemporaryDirectory() as folder:
        print(f"Loading 403 MB of weights peaks at {peak_over_size(Path(folder)):.2f} times the file's size")


if __name__ == "__main__":
    main()
