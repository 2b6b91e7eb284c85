"""Times a TorchScript file beside TorchScript, with its optimizer on and off, on one thread. Needs torch."""

import argparse
import ast
import warnings
from importlib import import_module
from typing import Any

import numpy as np
from timing import microseconds

import rushlight

torch: Any = import_module("torch")


def argument_from(text: str) -> Any:
    if not text.startswith("randn:"):
        return ast.literal_eval(text)
    sizes = [int(size) for size in text.removeprefix("randn:").split("x")]
    return np.random.default_rng(0).standard_normal(sizes, np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("arguments", nargs="*", type=argument_from, help="such as randn:1x512 or 16000")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    tensors = [torch.from_numpy(one) if isinstance(one, np.ndarray) else one for one in given.arguments]
    ours = rushlight.load(given.model, background_compile=False)
    interpreted = rushlight.load(given.model, tier="interpreter")

    def times_with(optimizes: bool) -> dict[str, float]:
        theirs = torch.jit.load(given.model, map_location="cpu")
        with torch.jit.optimized_execution(optimizes), torch.no_grad():
            return microseconds(
                {
                    "torchscript": lambda: theirs(*tensors),
                    "interpreted": lambda: interpreted(*given.arguments),
                    "rushlight": lambda: ours(*given.arguments),
                }
            )

    runs = [times_with(False), times_with(True)]
    best = {name: min(run[name] for run in runs) for name in runs[0]}
    for name, taken in best.items():
        print(f"{name:12}{taken:10.1f} us{best['torchscript'] / taken:8.2f}x")


if __name__ == "__main__":
    main()
