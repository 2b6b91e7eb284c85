"""Times Rushlight beside TorchScript, ONNX Runtime and OpenVINO, and compares their peak memory.

"Of limit" is the share of Rushlight's time that the workload's products and convolutions would take, at the
best rate at which any of the engines multiplies two matrices here. Needs torch, torchvision, onnx,
onnxruntime and openvino, on Linux.
"""

import argparse
import contextlib
import pickle
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from timing import Call, microseconds, warm_up

ENGINES = ("torchscript", "onnxruntime", "openvino", "rushlight")


def save(workload: Any, folder: Path) -> None:
    torch: Any = import_module("torch")
    calls = workload.calls()
    (folder / "calls").write_bytes(pickle.dumps([[given.numpy() for given in call] for call in calls]))
    traced = workload.traced()
    traced.save(str(folder / "model.pt"))
    # ONNX has no gradients.
    if "aten::grad(" in str(traced.inlined_graph):
        return
    varying = {
        f"x{index}": [dim for dim in range(first.dim()) if len({call[index].size(dim) for call in calls}) > 1]
        for index, first in enumerate(workload.arguments)
    }
    model = workload.model if isinstance(workload.model, torch.nn.Module) else traced
    settings = {"dynamo": False, "opset_version": 20, "input_names": list(varying), "dynamic_axes": varying}
    torch.onnx.export(model, workload.arguments, str(folder / "model.onnx"), **settings)


def count_operations(workload: Any) -> int:
    """The multiplications and additions in one pass's products and convolutions."""
    torch: Any = import_module("torch")
    attention: Any = import_module("torch.nn.attention")
    counter = import_module("torch.utils.flop_counter").FlopCounterMode(display=False)
    # The counter does not see into fused kernels.
    with counter, attention.sdpa_kernel(attention.SDPBackend.MATH), torch.jit.optimized_execution(False):
        for call in workload.calls():
            workload.model(*call)
    return int(counter.get_total_flops())


def open_model(engine: str, folder: Path, options: argparse.Namespace) -> Callable[..., Any]:
    """A function of arrays."""
    library: Any = import_module("torch" if engine == "torchscript" else engine)
    if engine == "rushlight":
        thresholds = {name: int(number) for name, number in (given.split("=") for given in options.set)}
        module: Callable[..., Any] = library.load(
            folder / "model.pt",
            threads=options.threads,
            isa=options.isa,
            tier=options.tier,
            thresholds=thresholds,
            background_compile=False,
        )
        return module
    if engine == "onnxruntime":
        settings = library.SessionOptions()
        settings.intra_op_num_threads = options.threads
        settings.log_severity_level = 3
        session = library.InferenceSession(folder / "model.onnx", settings)
        names = [given.name for given in session.get_inputs()]
        return lambda *arguments: session.run(None, dict(zip(names, arguments, strict=True)))
    if engine == "openvino":
        hints = {"INFERENCE_NUM_THREADS": options.threads, "INFERENCE_PRECISION_HINT": "f32"}
        request = library.Core().compile_model(folder / "model.onnx", "CPU", hints).create_infer_request()
        return lambda *arguments: request.infer(arguments, share_inputs=True)
    library.set_num_threads(options.threads)
    frozen: Callable[..., Any] = library.jit.freeze(library.jit.load(folder / "model.pt").eval())
    return frozen


def load(engine: str, folder: Path, options: argparse.Namespace) -> Call:
    """One pass, which gives the last call's result."""
    calls = pickle.loads((folder / "calls").read_bytes())
    if engine == "torchscript":
        calls = [[import_module("torch").from_numpy(given) for given in call] for call in calls]
    model = open_model(engine, folder, options)
    *earlier, last = calls

    def run() -> object:
        for arguments in earlier:
            model(*arguments)
        return model(*last)

    return run


def first_of(result: Any) -> Any:
    return np.asarray(result[0] if isinstance(result, list | tuple) else result)


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def print_memory(engine: str, folder: Path, options: argparse.Namespace) -> None:
    """What importing the engine, loading the model and calling it add to a process that has NumPy."""
    before = peak_megabytes()
    warm_up(load(engine, folder, options))
    print(f"{peak_megabytes() - before:.0f}")


def race(workload: Any, folder: Path, options: argparse.Namespace) -> dict[str, float]:
    """Each engine's microseconds a pass, if it can run the workload."""
    save(workload, folder)
    calls = {}
    for engine in ENGINES:
        if engine in ("torchscript", "rushlight"):
            calls[engine] = load(engine, folder, options)
        elif (folder / "model.onnx").exists():
            # OpenVINO lacks some of ONNX's operators.
            with contextlib.suppress(RuntimeError):
                calls[engine] = load(engine, folder, options)
    times = microseconds(calls, pause=0.1 if options.threads > 1 else 0)
    wanted = first_of(calls["torchscript"]())
    np.testing.assert_allclose(
        first_of(calls["rushlight"]()), wanted, rtol=1e-4, atol=workload.tolerance * abs(wanted).max()
    )
    return times


def compare(workload: Any, folder: Path, best_rate: float, options: argparse.Namespace) -> str:
    times = race(workload, folder, options)
    ours = times["rushlight"]
    lead = min(taken for engine, taken in times.items() if engine != "rushlight") / ours
    row = "".join(f"{times[engine]:13.1f}" if engine in times else f"{'-':>13}" for engine in ENGINES)
    command = [sys.executable, *sys.argv, "--peak-of"]
    measured = [engine for engine in ("onnxruntime", "rushlight") if engine in times]
    peaks = [subprocess.check_output([*command, engine, folder], text=True).strip() for engine in measured]
    return f"{row}{lead:7.2f}x{count_operations(workload) / best_rate / ours:10.0%}{' / '.join(peaks):>14}"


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
    workloads: Any = import_module("workloads")
    with tempfile.TemporaryDirectory() as folder:
        product = workloads.layers(workloads.nn.Linear(384, 768, bias=False), 240, 384)
        best_rate = count_operations(product) / min(race(product, Path(folder), options).values())
    print(f"The limit is {best_rate / 1e3:.0f} GFLOP/s.")
    engines = "".join(f"{engine:>13}" for engine in ENGINES)
    print(f"{'us a pass':14}{engines}{'lead':>8}{'of limit':>10}{'MB: ORT / us':>14}")
    for name in options.names or workloads.WORKLOADS:
        with tempfile.TemporaryDirectory() as folder:
            print(
                f"{name:14}{compare(workloads.WORKLOADS[name](), Path(folder), best_rate, options)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
