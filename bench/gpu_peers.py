"""Times gpu_workloads.py as bench/gpu.cpp does, in eager PyTorch and under torch.compile with CUDA graphs."""

import argparse
import statistics
import time
from collections.abc import Callable
from importlib import import_module
from itertools import cycle
from typing import Any

torch: Any = import_module("torch")
workloads: Any = import_module("gpu_workloads")


def microseconds(
    function: Callable[..., Any], variants: list[Any], finish: Callable[[], None], calls: int
) -> float:
    firsts, rest = cycle([arguments[0] for arguments in variants]), variants[0][1:]
    rounds = []
    for _ in range(7):
        start = time.perf_counter()
        for _ in range(calls):
            function(next(firsts), *rest)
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
    # Rushlight uses TF32 only when asked, and PyTorch's convolutions would by default.
    torch.backends.cudnn.allow_tf32 = False
    anchor = torch.empty(0, device=given.device)
    for name in [name.removesuffix("_inputs") for name in vars(workloads) if name.endswith("_inputs")]:
        variants = [getattr(workloads, f"{name}_inputs")(anchor, given.shrink) for _ in range(8)]
        # Like a module's parameters, these stay where they are, so a CUDA graph need not copy them.
        for argument in variants[0][1:]:
            for tensor in argument if isinstance(argument, list) else [argument]:
                torch._dynamo.mark_static_address(tensor)
        # A graph would copy a large input first, which takes longer than its one kernel.
        mode = "default" if variants[0][0].numel() > 1 << 24 else "reduce-overhead"
        row = f"{name:16}"
        for function in (getattr(workloads, name), torch.compile(getattr(workloads, name), mode=mode)):
            try:
                row += f"{microseconds(function, variants, finish, max(200 // given.shrink, 1)):12.1f}"
            except RuntimeError:  # torch.compile needs Triton and a C compiler.
                row += f"{'-':>12}"
        print(row, flush=True)


if __name__ == "__main__":
    main()
