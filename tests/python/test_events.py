import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight

SOURCE = b"def f(x, n: int):\n  y = x * 2\n  return torch.linalg_eigvalsh(y.view([-1, 1, 1]))[:n, 0] + 1\n"


def ones(count):
    return np.ones(count, np.float32)


def exercise(**options):
    module = rushlight.load(SOURCE, **options)
    for count in (4, 4, 4, 5):
        assert_array_equal(module(ones(count), 2), [3, 3])
    return module


def test_the_log_and_the_callback_tell_of_compiles_failures_and_declined_kernels(tmp_path):
    events = []
    exercise(event_log=tmp_path / "log", on_event=events.append)
    assert [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()] == events
    compiled, declined, failure = events
    assert compiled.items() >= {"event": "compile", "region": "forward", "outcome": "specialized"}.items()
    assert compiled["duration_us"] > 0
    assert (declined["event"], declined["reason"]) == ("declined", "it has no kernel")
    assert declined["source"] == "<memory>:3 in f"
    assert failure.items() >= {"event": "guard_failure", "value": "x", "source": "<memory>:2 in f"}.items()
    assert (failure["expected"], failure["seen"]) == ("float32[4] strides [1]", "float32[5] strides [1]")


def test_a_callback_may_use_its_module_and_may_raise():
    seen = []

    def note(event):
        seen.append(module.stats()["calls"])
        raise KeyError(event["event"])

    module = rushlight.load(b"def f(x): return x * 2", profile_runs=0, on_event=note)
    with pytest.raises(KeyError, match="compile"):
        module(ones(1))
    assert_array_equal(module(ones(1)), [2])
    assert seen == [1]


def test_deterministic_runs_repeat_exactly(tmp_path):
    def run(name):
        options = {"deterministic": True, "background_compile": True, "guard_failure_rate": 0.3}
        module = rushlight.load(
            b"def f(x): return x + torch.rand_like(x)", event_log=tmp_path / name, **options
        )
        return [module(ones(1)).item() for _ in range(40)], module.stats(), (tmp_path / name).read_text()

    first = run("first")
    assert first == run("second")
    assert first[1]["guard_failures"] > 0 < first[1]["optimized_calls"]
    assert "a failure on purpose" in first[2]


def test_the_trace_is_whole_after_each_call(tmp_path):
    module = exercise(trace=tmp_path / "trace.json")
    entries = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {entry["cat"] for entry in entries} == {"call", "compile", "pass", "kernel", "event"}
    calls = [entry for entry in entries if entry["cat"] == "call"]
    kernels = [entry for entry in entries if entry["cat"] == "kernel"]
    assert (len(calls), len(kernels)) == (4, module.stats()["kernel_launches"])
    assert calls[2]["ts"] <= kernels[0]["ts"] <= calls[2]["ts"] + calls[2]["dur"]


def test_the_perf_map_and_the_assembly_name_each_kernel():
    module = exercise(perf_map=True)
    path = Path(f"/tmp/perf-{os.getpid()}.map")
    text = path.read_text()
    path.unlink()
    assert re.search(r"^[0-9a-f]+ [0-9a-f]+ rushlight forward: mul$", text, re.MULTILINE)
    assert re.search(r"# forward, version 1: mul\n.*vmulps", module.graph("assembly"), re.DOTALL)


def test_thresholds_are_set_for_each_module():
    assert exercise(thresholds={"profile_runs": 0, "max_versions": 1}).stats()["optimized_calls"] == 3
    assert exercise().stats()["optimized_calls"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thresholds": {"most_versions": 1}}, "no threshold 'most_versions'; there are .*max_versions"),
        ({"thresholds": {"max_versions": 0}}, "between 1 and 64"),
        ({"thresholds": {"max_versions": "two"}}, "the option thresholds"),
        ({"on_event": 3}, "the option on_event"),
        ({"event_log": "/no/such/folder/log"}, "cannot write /no/such/folder/log"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(rushlight.Error, match=message):
        rushlight.load(SOURCE, **options)
