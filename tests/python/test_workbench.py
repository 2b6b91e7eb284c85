"""The commands explain, bench and profile."""

import json
import os
import pty
import re
import subprocess
from html.parser import HTMLParser

import pytest

from test_command import rushlight

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "model.py"
    path.write_text(
        "def body(x): return x.tanh() * 2\n"
        "def f(x):\n"
        f"  y = hints_wrapper(body, (x,), hints={{'name': '{HOSTILE}'}})\n"
        "  return torch.tensor(annotate(List[float], torch.linalg_eigvalsh(y.diag()).tolist())) + 1\n"
    )
    return path


def test_explain_shows_counts_guards_passes_kernels_and_what_stayed_interpreted(model):
    text = rushlight("explain", model, "ones:8", "--repeat", 10)
    assert text.splitlines()[1].startswith("Partly compiled: the latest forward(float32[8]) launched")
    for part in (
        "0 of 10 calls ran compiled",
        "it is cut at prim::tolist",
        "## forward/region 1",
        "float32[8] strides [1]",
        "it has no kernel",
        "model.py:4 in f",
    ):
        assert part in text
    in_full = rushlight("explain", model, "ones:8", "--all")
    for part in ("fuse_kernels", "The latest profile", "vmulps"):
        assert part in in_full
        assert part not in text


def test_explain_takes_several_sets_of_arguments(archive):
    text = rushlight("explain", archive, "ones:2", "--and", "ones:3x2", "--repeat", 20, "--and", "ones:5x2")
    assert text.splitlines()[1] == "Compiled: no operator was interpreted for any of the 3 sets of arguments."
    assert " of 60 calls ran compiled" in text
    assert re.findall(r"yes +forward\(float32(.*)\)", text) == ["[2]", "[3, 2]", "[5, 2]"]
    assert "between two sets" in rushlight("explain", archive, "ones:2", "--and", status=2)
    assert "no option --and" in rushlight("run", archive, "ones:2", "--and", "ones:2", status=2)


def test_the_page_is_self_contained_and_names_stay_text(model, tmp_path):
    rushlight("explain", model, "ones:8", "--html", tmp_path / "page.html")
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((tmp_path / "page.html").read_text())
    assert any(HOSTILE in text for text in texts)
    assert not {tag for tag, _ in tags} & {"img", "script", "link"}
    assert all(attributes.get("href", "#").startswith("#") for _, attributes in tags)


def test_bench_compares_settings_and_writes_google_benchmarks_json(archive, tmp_path):
    text = rushlight(
        "bench",
        archive,
        "ones:2",
        "--seconds",
        0.01,
        "--calls",
        3,
        "--compare",
        "tier=interpreter",
        "--compare",
        "max_versions=1,disable-pass=plan_arena",
        "--json",
        tmp_path / "out.json",
    )
    for row in ("load", "call 3", "steady p50", "steady p99", "allocations per call", "peak memory"):
        assert f"\n  {row} " in text
    report = json.loads((tmp_path / "out.json").read_text())
    assert report["context"]["num_cpus"] > 0
    entries = {entry["name"]: entry for entry in report["benchmarks"]}
    assert list(entries)[:5] == [f"base/{name}" for name in ("load", "call:1", "call:2", "call:3", "steady")]
    assert [entries[f"{name}/steady"]["optimized"] for name in ("base", "tier=interpreter")] == [1, 0]
    assert all(entry["real_time"] > 0 and entry["time_unit"] == "ns" for entry in entries.values())


def test_bench_shows_progress_on_a_terminal(archive):
    ours, theirs = pty.openpty()
    subprocess.run(
        ["rushlight", "bench", archive, "ones:2", "--seconds", "0"],
        stdout=subprocess.DEVNULL,
        stderr=theirs,
        check=True,
    )
    assert b"base: loading" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["ones:2", "--compare", "speed=high"], 2, "cannot compare with 'speed=high'"),
        (["ones:2", "--set", "max_versions"], 2, "a name and a whole number"),
        (["ones:2", "--set", "nothing=1"], 2, "no threshold 'nothing'"),
        (["ones:3"], 1, "do not broadcast"),
    ],
)
def test_bench_reports_mistakes(archive, arguments, status, message):
    assert message in rushlight("bench", archive, *arguments, status=status)


def test_profiles_are_shown_merged_and_compared(archive, model, tmp_path):
    small, large, both, other = (tmp_path / name for name in ("small", "large", "both", "other"))
    rushlight("run", archive, "ones:2", "--repeat", 10, "--save-profile", small)
    rushlight("run", archive, "ones:3x2", "--repeat", 4, "--save-profile", large)
    assert "forward(self, float32[2]): 10 calls" in rushlight("profile", "show", small)
    assert "aten::mul: runs=2, float32[2]" in rushlight("profile", "show", small, "--sites")
    assert rushlight("profile", "diff", small, small) == "The profiles are the same.\n"
    assert (
        rushlight("profile", "diff", small, large)
        == "- forward(self, float32[2]): 10 calls\n+ forward(self, float32[3, 2]): 4 calls\n"
    )

    rushlight("profile", "merge", small, large, small, "--weights", "1,10,0.5", "-o", both)
    shown = rushlight("profile", "show", both)
    assert shown.index("float32[3, 2]): 40 calls") < shown.index("float32[2]): 15 calls")
    for argument in ("ones:2", "ones:3x2"):
        assert "optimized_calls: 1" in rushlight("run", archive, argument, "--profile", both, "--stats")

    rushlight("run", model, "ones:2", "--save-profile", other)
    assert "another model" in rushlight("profile", "merge", small, other, "-o", both, status=1)
    assert "2 profiles but 1 weights" in rushlight(
        "profile", "merge", small, large, "--weights", 1, "-o", both, status=2
    )
