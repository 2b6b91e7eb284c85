"""The `rushlight` on the PATH."""

import json
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal


def rushlight(*arguments, status=0):
    done = subprocess.run(["rushlight", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert (done.stdout if status else done.stderr) == ""
    return done.stderr if status else done.stdout


@pytest.fixture
def echo(tmp_path):
    path = tmp_path / "echo.py"
    path.write_text("def text(x: str): return x\ndef forward(x: Any): return x\n")
    return path


def test_runs_repeatedly_and_shows_counters_and_graph(archive):
    output = rushlight(
        "run", archive, "ones:2", "--repeat", 5, "--profile-runs", 1, "--stats", "--graph", "source"
    )
    assert output.startswith("output: float32[2] [2, 3]\ncalls: 5\noptimized_calls: 4\n")
    assert "aten::mul" in output
    assert "versions: 0" in rushlight(
        "run", archive, "ones:2", "--repeat", 5, "--tier", "interpreter", "--stats"
    )


@pytest.mark.parametrize(
    ("argument", "shown"),
    [
        ("-3", "output: -3"),
        ("-.5", "output: -0.5"),
        ("None", "output: None"),
        ("[]", "output: []"),
        ("[1,True]", "output.0: 1\noutput.1: True"),
        ("('a,b', [2])", "output.0: a,b\noutput.1.0: 2"),
        ("{'k': zeros:1x2:int8}", "output.k: int8[1, 2] [[0, 0]]"),
        ("ones:", "output: float32[] 1"),
    ],
)
def test_reads_literals(echo, argument, shown):
    assert rushlight("run", echo, argument) == shown + "\n"


def test_random_arguments_follow_the_seed(echo):
    first, again, other = (rushlight("run", echo, "randn:2x3", "--seed", seed) for seed in (1, 1, 2))
    assert first == again != other


def test_reads_npy_and_writes_npz(echo, tmp_path):
    given = np.asfortranarray(np.arange(6, dtype=">f8").reshape(2, 3))
    np.save(tmp_path / "x.npy", given)
    rushlight("run", echo, f"[{tmp_path / 'x.npy'}, 7, None]", "-o", tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as saved:
        assert list(saved) == ["output.0", "output.1"]
        assert_array_equal(saved["output.0"], given)
        assert saved["output.1"] == 7


def test_inspects(archive):
    text = rushlight("inspect", archive)
    for part in ("forward(x: Tensor) -> Tensor", "weight = float32[2]", "aten::no_such_thing", "(5 bytes)"):
        assert part in text
    report = json.loads(rushlight("inspect", archive, "--json"))
    assert report["unsupported"] == ["aten::no_such_thing"]
    assert report["attributes"][0] == {
        "name": "weight",
        "role": "parameter",
        "type": "Tensor",
        "value": "float32[2]",
    }


def test_escapes_text_from_the_model(archive, echo):
    assert "rate\\x1b[2J" in rushlight("inspect", archive)
    assert rushlight("run", echo, "--method", "text", "é\x1b\x9b") == "output: é\\x1b\\xc2\\x9b\n"


def test_a_refused_model_or_failed_call_exits_with_1(archive, tmp_path):
    assert rushlight("inspect", tmp_path, status=1).count("\n") == 1
    assert "expected forward(x: Tensor)" in rushlight("run", archive, status=1)
    assert "[3]" in rushlight("run", archive, "ones:3", status=1)
    assert "does not exist" in rushlight("run", archive, tmp_path / "absent.npy", status=1)


@pytest.mark.parametrize(
    "arguments", [["--fast"], ["randn:1xq"], ["ones:2:float99"], ["[1,"], ["--repeat", "0"], ["--seed", "-1"]]
)
def test_wrong_usage_exits_with_2(archive, arguments):
    assert rushlight("run", archive, *arguments, status=2)


def test_needs_a_subcommand_and_a_model():
    assert "subcommand" in rushlight(status=2)
    assert "MODEL" in rushlight("run", status=2)
    assert "--repeat" in rushlight("run", "--help")
