"""Times Rushlight beside TorchScript and ONNX Runtime, and compares their peak memory.

Needs torch, torchvision, onnx and onnxruntime, on Linux.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from timing import WARM_UP_CALLS, Call, microseconds

ENGINES = ("torchscript", "onnxruntime", "rushlight")


def save(workload: Any, folder: Path) -> None:
    torch: Any = import_module("torch")
    np.savez(folder / "arguments.npz", *(argument.numpy() for argument in workload.arguments))
    traced = workload.traced()
    traced.save(str(folder / "model.pt"))
    model = workload.model if isinstance(workload.model, torch.nn.Module) else traced
    # ONNX has no gradients.
    if "aten::grad(" not in str(traced.inlined_graph):
        torch.onnx.export(
            model, workload.arguments, str(folder / "model.onnx"), dynamo=False, opset_version=20
        )


def load(engine: str, folder: Path, options: argparse.Namespace) -> Call:
    arguments = list(np.load(folder / "arguments.npz").values())
    library: Any = import_module("torch" if engine == "torchscript" else engine)
    if engine == "rushlight":
        thresholds = {name: int(number) for name, number in (given.split("=") for given in options.set)}
        module = library.load(
            folder / "model.pt",
            threads=options.threads,
            isa=options.isa,
            tier=options.tier,
            thresholds=thresholds,
            background_compile=False,
        )
        return lambda: module(*arguments)
    if engine == "onnxruntime":
        settings = library.SessionOptions()
        settings.intra_op_num_threads = options.threads
        settings.log_severity_level = 3
        session = library.InferenceSession(folder / "model.onnx", settings)
        feed = {given.name: argument for given, argument in zip(session.get_inputs(), arguments, strict=True)}
        return lambda: session.run(None, feed)
    library.set_num_threads(options.threads)
    frozen = library.jit.freeze(library.jit.load(folder / "model.pt").eval())
    tensors = [library.from_numpy(argument) for argument in arguments]
    return lambda: frozen(*tensors)


def first_of(result: Any) -> Any:
    return np.asarray(result[0] if isinstance(result, list | tuple) else result)


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def print_memory(engine: str, folder: Path, options: argparse.Namespace) -> None:
    """What importing the engine, loading the model and calling it add to a process that has NumPy."""
    before = peak_megabytes()
    call = load(engine, folder, options)
    for _ in range(WARM_UP_CALLS):
        call()
    print(f"{peak_megabytes() - before:.0f}")


def compare(folder: Path, tolerance: float, options: argparse.Namespace) -> str:
    engines = [engine for engine in ENGINES if engine != "onnxruntime" or (folder / "model.onnx").exists()]
    calls = {engine: load(engine, folder, options) for engine in engines}
    times = microseconds(calls, pause=0.1 if options.threads > 1 else 0)
    wanted = first_of(calls["torchscript"]())
    np.testing.assert_allclose(
        first_of(calls["rushlight"]()), wanted, rtol=1e-4, atol=tolerance * abs(wanted).max()
    )
    lead = min(times[engine] for engine in engines[:-1]) / times["rushlight"]
    row = "".join(f"{times[engine]:13.1f}" if engine in times else f"{'-':>13}" for engine in ENGINES)
    command = [sys.executable, *sys.argv, "--peak-of"]
    peaks = [subprocess.check_output([*command, engine, folder], text=True).strip() for engine in engines[1:]]
    return f"{row}{lead:7.2f}x{' / '.join(peaks):>14}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of workloads.py; by default all")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--isa", default="auto")
    parser.add_argument("--tier", default="auto")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=N", help="a threshold")
    parser.add_argument(
        "--peak-of", nargs=2, metavar=("ENGINE", "FOLDER"), help="only print one engine's peak, in MB"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.peak_of:
        print_memory(options.peak_of[0], Path(options.peak_of[1]), options)
        return
    # Only now, since it imports PyTorch, which would count towards every engine's peak.
    workloads = import_module("workloads").WORKLOADS
    print(
        f"{'us a call':14}"
        + "".join(f"{engine:>13}" for engine in ENGINES)
        + f"{'lead':>8}{'MB: ORT / us':>14}"
    )
    for name in options.names or workloads:
        with tempfile.TemporaryDirectory() as folder:
            workload = workloads[name]()
            save(workload, Path(folder))
            print(f"{name:14}{compare(Path(folder), workload.tolerance, options)}", flush=True)


if __name__ == "__main__":
    main()
