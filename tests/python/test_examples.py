import json
import subprocess
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[2] / "examples"


def train(dropout):
    done = subprocess.run(
        ["train_classifier", EXAMPLES / "classifier.py", dropout], capture_output=True, text=True, check=True
    )
    assert "1198 of 1204 calls ran optimized, in 2 versions" in done.stderr
    return np.loadtxt(done.stdout.splitlines())


def test_the_classifier_follows_pytorchs_curve():
    np.testing.assert_allclose(train("0"), np.loadtxt(EXAMPLES / "pytorch_curve.txt"), rtol=1e-3)


def test_the_classifier_learns_with_dropout_too():
    losses = train("0.1")[:, 1]
    assert losses[-1] < losses[0] / 3


def test_value_profiling_keeps_the_answers_behind_its_guard():
    plain, with_pass, _ = subprocess.check_output(["value_profiling"], text=True).splitlines()
    assert plain.split(";")[1] == with_pass.split(";")[1]
    assert plain.endswith("guard failures: 0")
    assert with_pass.endswith("guard failures: 1")


def test_the_benchmark_fixture_times_optimized_calls():
    command = ["fixture_benchmark", "--benchmark_min_time=0.001", "--benchmark_format=json"]
    entries = json.loads(subprocess.check_output(command))["benchmarks"]
    assert [(entry["optimized"], entry["allocations"]) for entry in entries] == [(1, 0), (1, 0)]
