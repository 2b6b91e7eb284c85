"""Times gpu_workloads.py in eager PyTorch and under torch.compile, as bench/gpu.cpp does in Rushlight."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

torch: Any = import_module("torch")
workloads: Any = import_module("gpu_workloads")


def microseconds(call: Callable[[], Any], finish: Callable[[], None], calls: int) -> float:
    rounds = []
    for _ in range(7):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        finish()
        rounds.append((time.perf_counter() - start) / calls * 1e6)
    return statistics.median(rounds[2:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shrink", type=int, help="divides the sizes, to try the script out")
    parser.add_argument("--device", default="cuda")
    given = parser.parse_args()
    finish = getattr(torch, given.device).synchronize
    print(f"{'us a call':16}{'eager':>12}{'compiled':>12}   PyTorch {torch.__version__} on {given.device}")
    for name in [name.removesuffix("_inputs") for name in vars(workloads) if name.endswith("_inputs")]:
        arguments = getattr(workloads, f"{name}_inputs")(torch.empty(0, device=given.device), given.shrink)
        row = f"{name:16}"
        for function in (getattr(workloads, name), torch.compile(getattr(workloads, name))):
            try:
                with torch.inference_mode():
                    taken = microseconds(partial(function, *arguments), finish, max(200 // given.shrink, 1))
                row += f"{taken:12.1f}"
            except RuntimeError:  # torch.compile needs Triton and a C compiler.
                row += f"{'-':>12}"
        print(row, flush=True)


if __name__ == "__main__":
    main()
