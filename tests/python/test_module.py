import io
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight

ONES = np.ones(2, np.float32)


@pytest.fixture
def module(archive):
    hot = rushlight.load(archive, background_compile=False)
    for _ in range(4):
        hot(ONES)
    return hot


def test_loads_from_a_path_or_from_bytes(archive):
    for source in (archive, str(archive), archive.read_bytes(), memoryview(archive.read_bytes())):
        assert_array_equal(rushlight.load(source)(ONES), [2, 3])


def test_loads_from_a_file_object_at_its_position(archive, tmp_path):
    with zipfile.ZipFile(tmp_path / "bundle.zip", "w", zipfile.ZIP_DEFLATED) as bundle:
        bundle.write(archive, "model.pt")
    after_a_header = io.BytesIO(b"header" + archive.read_bytes())
    after_a_header.seek(6)
    with archive.open("rb") as file, zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
        sources = [file, after_a_header, bundle.open("model.pt")]
        modules = [rushlight.load(source) for source in sources]
        assert not any(source.closed for source in sources)
    for module in modules:
        assert_array_equal(module(ONES), [2, 3])


def test_a_file_object_must_be_binary_and_have_something_left(archive):
    with archive.open() as text, pytest.raises(rushlight.Error, match="'rb'"):
        rushlight.load(text)
    just_written = io.BytesIO()
    just_written.write(archive.read_bytes())
    with pytest.raises(rushlight.Error, match=r"seek\(0\)"):
        rushlight.load(just_written)


def test_refusals_have_their_types(archive, module):
    with pytest.raises(rushlight.Error, match="cut-off"):
        rushlight.load(archive.read_bytes()[:500])
    with pytest.raises(rushlight.Error, match="seed cannot be -1"):
        rushlight.load(archive, seed=-1)
    with pytest.raises(rushlight.Unsupported, match="mps"):
        rushlight.load(archive, device="mps")
    with pytest.raises(rushlight.Unsupported, match="no_such_thing"):
        module.exotic(ONES)
    with pytest.raises(rushlight.Error, match="no method 'absent'"):
        module.call("absent")
    assert not hasattr(module, "absent")


def test_describes_itself(module):
    assert module.methods()["forward"].signature == "forward(x: Tensor) -> Tensor"
    assert list(module.extra_files().values()) == [b"16000"]
    assert module.missing_operators() == ["aten::no_such_thing"]
    assert "aten::mul" in module.graph("source")


def test_counts_calls(module):
    stats = module.stats()
    assert (stats["calls"], stats["optimized_calls"], stats["versions"], stats["guard_failures"]) == (
        4,
        2,
        1,
        0,
    )
    assert stats.keys() >= {
        "kernel_launches",
        "interpreted_ops",
        "host_fallbacks",
        "allocations",
        "saved_bytes",
    }
    for _ in range(10):
        module(ONES)
    assert module.stats()["allocations"] == stats["allocations"]


def test_a_hidden_method_is_reached_through_call(module):
    assert module.train().call("stats") is True
    assert module.eval().call("stats") is False


def test_parameters_are_read_only_snapshots(module):
    before = module.parameters()
    module.set_attribute("weight", ONES * 7)
    assert not before["weight"].flags.writeable
    assert_array_equal(before["weight"], [2, 3])
    assert_array_equal(module.get_attribute("weight"), [7, 7])
    assert_array_equal(module(ONES), [7, 7])


def test_a_write_to_a_returned_weight_counts(module):
    weight = module.get_weight()
    for value in range(6):
        weight[0] = value
        assert_array_equal(module(ONES), [value, 3])


def test_a_returned_buffer_survives_a_resize(module):
    state = module.get_state()
    module.grow()
    for _ in range(10):
        module(ONES)
    assert_array_equal(state, [5, 6])


def test_nothing_keeps_a_borrowed_array(module):
    given = ONES.copy()
    module.keep(given)
    box = module.box(given)
    given[:] = 0
    assert_array_equal(module.get_state(), ONES)
    assert_array_equal(module.unbox(box), ONES)
    with pytest.raises(rushlight.Error, match="that it came from"):
        module.clone().unbox(box)


def test_rng_state_is_assignable(archive):
    module = rushlight.load(archive, seed=2**64 - 1)
    assert module.rng_state == (2**64 - 1, 0)
    module.rng_state = (1, 8)
    assert module.rng_state == (1, 8)


def test_threads_share_a_module_or_use_clones(module):
    def work(number):
        mine = module.clone() if number % 2 else module
        return all((mine(ONES * n) == [2 * n, 3 * n]).all() and mine.stats() for n in range(300))

    with ThreadPoolExecutor(4) as workers:
        assert all(workers.map(work, range(4)))


def test_a_long_call_lets_other_threads_run():
    module = rushlight.load(
        b"def f(flags: Tensor, patience: int):\n"
        b"  flags[0] = 1\n"
        b"  while patience > 0 and int(flags[1]) == 0:\n"
        b"    patience -= 1\n"
        b"  return patience\n",
        tier="interpreter",
    )
    for _ in range(10):
        module(np.zeros(2), 0)
    flags = np.zeros(2)

    def answer():
        while flags[0] == 0:
            pass
        flags[1] = 1

    other = threading.Thread(target=answer, daemon=True)
    other.start()
    assert module(flags, 50_000_000) > 0
    other.join()
