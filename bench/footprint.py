"""Compares what it costs to embed Rushlight and libtorch: size, compile time, start-up time and memory.

Needs GNU time.
"""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RUNTIMES = ("libc.so", "libm.so", "libdl.so", "libpthread.so", "librt.so", "libgcc_s.so", "libstdc++.so")

Command = Sequence[str | Path]


def seconds_for(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def peak_megabytes(command: Command) -> float:
    # A child of this process would start out with its peak.
    done = subprocess.run(["time", "--format=%M", *command], capture_output=True, text=True, check=True)
    return int(done.stderr.splitlines()[-1]) * 1024 / 1e6


def loaded_megabytes(program: Path) -> float:
    """The stripped size of the libraries that it loads, beyond the C and C++ runtimes."""
    paths = re.findall(r"=> (\S+)", subprocess.check_output(["ldd", program], text=True))
    stripped = program.with_name("stripped")
    total = 0
    for library in {Path(path).resolve() for path in paths if not Path(path).name.startswith(RUNTIMES)}:
        subprocess.run(["strip", library, "-o", stripped], check=True)
        total += stripped.stat().st_size
    return total / 1e6


def compile_host(source: Path, program: Path, includes: Path, libraries: Path, flags: Command) -> float:
    paths = [f"-I{includes}", f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
    return seconds_for(["c++", "-O2", source, *paths, *flags, "-o", program])


def show(label: str, ours: float, theirs: float) -> None:
    print(f"{label:<28}{ours:>10.2f}{theirs:>10.1f}{theirs / ours:>8.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libtorch", type=Path, help="the folder with its include/ and lib/")
    parser.add_argument("model", type=Path, help="a TorchScript file whose forward takes one float32 tensor")
    parser.add_argument("sizes", help="of that tensor, as in 1x47")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=30)
    given = parser.parse_args()
    build = given.build.resolve()
    torch = given.libtorch.resolve()

    print(f"{'':<28}{'Rushlight':>10}{'libtorch':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        our_host, their_host = Path(folder, "ours"), Path(folder, "theirs")
        our_source, their_source = ROOT / "examples/demo.cpp", ROOT / "bench/libtorch_host.cpp"
        our_flags = ["-std=c++17", f'-DEXAMPLES_FOLDER="{our_source.parent}"', "-lrushlight"]
        their_flags = ["-std=c++20", "-ltorch_cpu", "-lc10", "-Wl,--allow-shlib-undefined"]
        show(
            "Building a host, s",
            compile_host(our_source, our_host, ROOT / "api/include", build / "api", our_flags),
            compile_host(their_source, their_host, torch / "include", torch / "lib", their_flags),
        )
        show("Libraries, MB", loaded_megabytes(our_host), loaded_megabytes(their_host))

        ours = [build / "rushlight", "run", given.model, f"randn:{given.sizes}"]
        theirs = [their_host, given.model, *given.sizes.split("x")]
        show("Peak memory, MB", peak_megabytes(ours), peak_megabytes(theirs))
        rounds = [(seconds_for(ours), seconds_for(theirs)) for _ in range(given.rounds)]
        our_times, their_times = zip(*rounds, strict=True)
        show("One run, median, ms", 1e3 * statistics.median(our_times), 1e3 * statistics.median(their_times))
        show("One run, best, ms", 1e3 * min(our_times), 1e3 * min(their_times))


if __name__ == "__main__":
    main()
