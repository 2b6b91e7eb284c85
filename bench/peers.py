"""Times Rushlight beside TorchScript and ONNX Runtime, and compares their peak memory.

Needs torch, onnx and onnxruntime, on Linux.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from timing import WARM_UP_CALLS, microseconds

ENGINES = ("torchscript", "onnxruntime", "rushlight")


def models() -> dict[str, tuple[Any, tuple[int, ...]]]:
    nn: Any = import_module("torch.nn")

    def unit(given: int, made: int, size: int, stride: int = 1, groups: int = 1) -> Any:
        convolution = nn.Conv2d(given, made, size, stride, size // 2, groups=groups, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(made), nn.ReLU())

    def encoder(width: int, heads: int, layers: int) -> Any:
        layer = nn.TransformerEncoderLayer(width, heads, 4 * width, activation="gelu", batch_first=True)
        return nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)

    separable = [
        nn.Sequential(unit(given, given, 3, made // given, given), unit(given, made, 1))
        for given, made in pairwise([32, 32, 64, 64, 128, 128, 256, 256, 256, 512, 512])
    ]
    plain = [
        nn.Sequential(unit(given, made, 3), unit(made, made, 3), nn.MaxPool2d(2))
        for given, made in pairwise([3, 48, 96, 192])
    ]
    dense = [nn.Sequential(nn.Linear(given, made), nn.Tanh()) for given, made in pairwise([60, 400, 300, 7])]
    return {
        "dense, batch of 8": (nn.Sequential(*dense), (8, 60)),
        "LSTM, 1,000 steps": (nn.LSTM(1, 24), (1000, 1, 1)),
        "3x3 convolutions": (nn.Sequential(*plain), (2, 3, 100, 100)),
        "separable convolutions": (nn.Sequential(unit(3, 32, 3, 2), *separable), (1, 3, 224, 224)),
        "encoder, 24 tokens": (encoder(768, 12, 3), (1, 24, 768)),
        "encoder, 197 tokens": (encoder(384, 6, 4), (1, 197, 384)),
        "encoder, 512 tokens": (encoder(256, 4, 4), (1, 512, 256)),
    }


def save(model: Any, shape: tuple[int, ...], folder: Path) -> None:
    torch: Any = import_module("torch")
    # The ONNX exporter has no form for the fused layer.
    torch.backends.mha.set_fastpath_enabled(False)
    given = torch.randn(shape)
    np.save(folder / "input.npy", given.numpy())
    model.eval().requires_grad_(False)
    torch.jit.trace(model, given).save(folder / "model.pt")
    torch.onnx.export(model, (given,), str(folder / "model.onnx"), dynamo=False, opset_version=20)


def load(engine: str, folder: Path, threads: int) -> Callable[[], Any]:
    given = np.load(folder / "input.npy")
    library: Any = import_module("torch" if engine == "torchscript" else engine)
    if engine == "rushlight":
        module = library.load(folder / "model.pt", threads=threads, background_compile=False)
        return lambda: module(given)
    if engine == "onnxruntime":
        options = library.SessionOptions()
        options.intra_op_num_threads = threads
        session = library.InferenceSession(folder / "model.onnx", options)
        feed = {session.get_inputs()[0].name: given}
        return lambda: session.run(None, feed)
    library.set_num_threads(threads)
    frozen, tensor = library.jit.freeze(library.jit.load(folder / "model.pt")), library.from_numpy(given)
    return lambda: frozen(tensor)


def first_of(result: Any) -> Any:
    return np.asarray(result[0] if isinstance(result, list | tuple) else result)


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def print_memory(engine: str, folder: Path, threads: int) -> None:
    """What importing the engine, loading the model and calling it add to a process that has NumPy."""
    before = peak_megabytes()
    call = load(engine, folder, threads)
    for _ in range(WARM_UP_CALLS):
        call()
    print(f"{peak_megabytes() - before:.0f}")


def compare(folder: Path, threads: int) -> str:
    calls = {engine: load(engine, folder, threads) for engine in ENGINES}
    times = microseconds(calls, pause=0.1 if threads > 1 else 0)
    wanted = first_of(calls["torchscript"]())
    np.testing.assert_allclose(
        first_of(calls["rushlight"]()), wanted, rtol=1e-4, atol=2e-5 * abs(wanted).max()
    )
    lead = min(times["torchscript"], times["onnxruntime"]) / times["rushlight"]
    command = [sys.executable, __file__, "--threads", str(threads), "--memory"]
    peaks = [
        subprocess.check_output([*command, engine, str(folder)], text=True).strip() for engine in ENGINES[1:]
    ]
    return "".join(f"{times[engine]:13.1f}" for engine in ENGINES) + f"{lead:7.2f}x{' / '.join(peaks):>14}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--memory", nargs=2, metavar=("ENGINE", "FOLDER"), help="only print one engine's peak, in MB"
    )
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    if given.memory:
        print_memory(given.memory[0], Path(given.memory[1]), given.threads)
        return
    print(
        f"{'us a call':24}"
        + "".join(f"{engine:>13}" for engine in ENGINES)
        + f"{'lead':>8}{'MB: ORT / us':>14}"
    )
    for name, (model, shape) in models().items():
        with tempfile.TemporaryDirectory() as folder:
            save(model, shape, Path(folder))
            print(f"{name:24}{compare(Path(folder), given.threads)}", flush=True)


if __name__ == "__main__":
    main()
