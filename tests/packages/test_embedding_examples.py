import math
import re
import subprocess
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def built(name: str, model: str, prefix: Path) -> list[Path]:
    """The command that runs an example on its model."""
    folder = prefix.parent / name
    subprocess.run(
        ["cmake", "-S", EXAMPLES / name, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}"], check=True
    )
    subprocess.run(["cmake", "--build", folder], check=True)
    return [folder / name, EXAMPLES / name / model]


def numbers_after(label: str, output: str) -> list[float]:
    [line] = [line.removeprefix(label) for line in output.splitlines() if line.startswith(label)]
    return [float(number) for number in re.findall(r"-?\d[\d.]*(?:E[-+]\d+)?", line)]


def test_the_control_loop_balances_its_pendulums(prefix: Path) -> None:
    output = subprocess.check_output(built("control_loop", "policy.py", prefix), text=True, timeout=60)
    assert "1000 of 1000 calls optimized, 0 allocations" in output
    median, worst = numbers_after("latency:", output)
    assert 0 < median <= worst
    first, last = numbers_after("worst angle:", output)
    assert last < first / 100


def test_audio_in_blocks_equals_the_whole_signal_filtered(prefix: Path) -> None:
    signal = np.random.default_rng(0).uniform(-1, 1, 1000).astype(np.float32)
    command = built("audio", "amplifier.py", prefix)
    done = subprocess.run(command, input=signal.tobytes(), capture_output=True, check=True, timeout=60)
    taps = np.hanning(32)
    expected = np.convolve(np.tanh(4 * signal), taps / taps.sum())[: len(signal)]
    np.testing.assert_allclose(np.frombuffer(done.stdout, np.float32), expected, atol=1e-6)
    assert b"8 of 8 blocks optimized, 0 allocations" in done.stderr


def test_fortran_gets_forces_that_conserve_energy(prefix: Path) -> None:
    command = built("forces", "potential.py", prefix)
    output = subprocess.check_output(command, text=True, timeout=60)
    first, last = numbers_after("total energy, first and last:", output)
    assert last == pytest.approx(first, rel=1e-4)
    assert numbers_after("kinetic energy:", output)[0] > 1
    assert numbers_after("largest difference from the textbook forces:", output)[0] < 1e-10

    refused = subprocess.run([command[0], "absent.pt"], capture_output=True, text=True)
    assert refused.returncode == 1
    assert "absent.pt does not exist" in refused.stderr


def price_of_the_geometric_option(steps: int, strike: float, rate: float, volatility: float) -> float:
    """The logarithm of the average is normal, which gives a formula like Black and Scholes's."""
    mean = (rate - volatility**2 / 2) * (steps + 1) / (2 * steps)
    spread = volatility * math.sqrt((steps + 1) * (2 * steps + 1) / 6) / steps
    cdf = NormalDist().cdf
    gain = math.exp(mean + spread**2 / 2) * cdf(mean / spread + spread) - cdf(mean / spread)
    return math.exp(-rate) * strike * gain


def test_any_number_of_ranks_simulates_the_same_paths(prefix: Path) -> None:
    command = built("monte_carlo", "option.py", prefix)
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]
    mpirun += ["--mca", "oob_tcp_if_include", "lo"]
    outputs = [
        subprocess.check_output([*mpirun, "-n", ranks, *command], text=True, timeout=120) for ranks in "124"
    ]
    assert "hash of all 131072 payoffs" in outputs[0]
    assert outputs[0] == outputs[1] == outputs[2]
    price, error = numbers_after("price:", outputs[0])
    assert error < 0.03
    assert price == pytest.approx(price_of_the_geometric_option(64, 100, 0.05, 0.2), abs=4 * error)
