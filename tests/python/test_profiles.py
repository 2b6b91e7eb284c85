import json
import random
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight

ONES = np.ones(2, np.float32)
STORED = Path(__file__).parent / "stored"
BRANCHY = b"""
def f(x, table: Dict[str, Tensor], n: int, k: float, pair: Tuple[Tensor, Optional[int]]):
    y = x * k + table["bias"]
    for _ in range(n):
        y = y + pair[0]
    if bool(y.sum() > 0):
        y = y * 2
    return y[y > 0] + 1
"""


def branchy_arguments(size=3, k=0.25):
    x = np.arange(size, dtype=np.float32)
    return x, {"bias": x + 1}, 2, k, (x, None)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "profile.json"


def profiled(model, path, calls):
    module = rushlight.load(model, background_compile=True)
    for arguments in calls:
        module(*arguments)
        module.wait_for_compiler()
    module.save_profile(path)
    return module


@pytest.mark.parametrize("calls", [1, 2, 9])
def test_the_first_call_is_optimized(archive, path, calls):
    profiled(archive, path, [(ONES,)] * calls)
    module = rushlight.load(archive, profile=path, background_compile=True)
    assert_array_equal(module(ONES), [2, 3])
    assert (module.stats()["optimized_calls"], module.stats()["interpreted_ops"]) == (1, 0)


def test_regions_and_varying_sizes_are_kept(path):
    first = profiled(BRANCHY, path, [branchy_arguments(size) for size in range(3, 16)])
    module = rushlight.load(BRANCHY, profile=path)
    versions = module.stats()["versions"]
    for size in (40, 7, 21):
        assert_array_equal(module(*branchy_arguments(size)), first(*branchy_arguments(size)))
    assert module.stats().items() >= {"optimized_calls": 3, "guard_failures": 0, "versions": versions}.items()


def test_state_is_expected_to_change_but_starts_as_it_was_saved(archive, path):
    module = rushlight.load(archive)
    for _ in range(6):
        module.learn(ONES, 0.5)
        module.keep(ONES)
        module(ONES)
    module.save_profile(path)
    module = rushlight.load(archive, profile=path)
    assert_array_equal(module(ONES), [2, 3])
    assert module.stats()["optimized_calls"] == 1
    assert_array_equal(module.get_state(), [5, 6])
    module.learn(ONES, 0.5)
    assert_array_equal(module(ONES), [1.5, 2.5])


def test_a_profile_survives_saving_again_and_new_weights(archive, path):
    profiled(archive, path, [(ONES,)] * 4)
    rushlight.load(archive, profile=path).save_profile(path)
    module = rushlight.load(archive, profile=path)
    assert module.stats()["versions"] == 1
    module.set_attribute("weight", ONES * 7)
    assert_array_equal(module(ONES), [7, 7])


def test_it_holds_no_data(path):
    source = b"def f(x, k: float, name: str, ids: List[int]): return x * k + int(x[0]), name, ids"
    profiled(source, path, [(ONES * 31337, 0.987654, "secret", [7777770 + call] * 3) for call in range(4)])
    assert not any(data in path.read_text() for data in ("31337", "987654", "secret", "777777"))


def test_a_profile_of_format_1_still_opens():
    module = rushlight.load(BRANCHY, profile=STORED / "profile-1.json")
    assert_array_equal(module(*branchy_arguments()), [3, 9.5, 16])
    assert module.stats().items() >= {"optimized_calls": 1, "guard_failures": 0}.items()


def test_line_ends_and_a_byte_order_mark_change_nothing(path):
    profiled(BRANCHY, path, [branchy_arguments()] * 5)
    path.write_bytes(
        b"\xef\xbb\xbf" + json.dumps(json.loads(path.read_text()), indent=1).replace("\n", "\r\n").encode()
    )
    assert rushlight.load(BRANCHY.replace(b"\n", b"\r\n"), profile=path).stats()["versions"] > 0


def places_in(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places_in(item)


def test_no_edit_changes_an_answer(archive, path):
    draw = random.Random(1)
    edits = [
        0,
        1,
        2,
        5,
        -1,
        2**40,
        2**63,
        True,
        None,
        0.5,
        "",
        "weight",
        "state",
        "int64",
        "tensor",
        "object",
        [],
        [3, 1],
        {},
    ]
    compiled = 0
    for model, arguments in ((BRANCHY, branchy_arguments()), (archive, (ONES,))):
        wanted = profiled(model, path, [arguments] * 5)(*arguments)
        text = path.read_text()
        for _ in range(150):
            profile = json.loads(text)
            holder, key = draw.choice(list(places_in(profile["methods"])))
            holder[key] = draw.choice(
                [edit for edit in edits if draw.random() < 0.1 or type(edit) is type(holder[key])] or edits
            )
            profile[draw.choice(["assigned", "written"])] = [
                draw.choice(["weight", "state", "training", "no.such"])
            ]
            path.write_text(json.dumps(profile))
            try:
                module = rushlight.load(model, profile=path)
            except rushlight.Error as error:
                assert "damaged profile" in str(error)  # noqa: PT017
                continue
            for _ in range(2):
                assert_array_equal(module(*arguments), wanted)
            compiled += module.stats()["optimized_calls"] > 0
    assert compiled > 100


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "is a damaged profile"),
        (lambda text: "", "is a damaged profile"),
        (lambda text: "[" * 100_000, "is a damaged profile"),
        (lambda text: '{"benchmarks": []}', "is no Rushlight profile"),
        (lambda text: text.replace('"version":1', '"version":2'), "version 2, and the newest known is 1"),
        (lambda text: text.replace('"model":"', '"model":"0'), "is a profile of another model"),
    ],
)
def test_a_bad_profile_is_reported_as_such(archive, path, change, message):
    profiled(archive, path, [(ONES,)] * 3)
    path.write_text(change(path.read_text()))
    with pytest.raises(rushlight.Error, match=f"profile.json .*{message}"):
        rushlight.load(archive, profile=path)


def test_a_failed_save_leaves_nothing_behind(archive, tmp_path):
    module = rushlight.load(archive)
    (tmp_path / "taken").mkdir()
    before = sorted(tmp_path.iterdir())
    for target in (tmp_path / "taken", tmp_path / "missing" / "profile.json"):
        with pytest.raises(rushlight.Error, match="cannot write"):
            module.save_profile(target)
    assert sorted(tmp_path.iterdir()) == before
