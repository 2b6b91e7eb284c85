import copy
import json
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight
from conftest import pickled_text
from exported_programs import PROGRAMS, meta, node, program
from test_command import rushlight as command

ONES = np.ones((2, 3), np.float32)
RAMP = np.arange(6, dtype=np.float32).reshape(2, 3)
addresses = []


def add(total, x, scale):
    addresses.append(total.ctypes.data)
    total += x * scale


rushlight.register_operator("exported::add_(Tensor(a!) total, Tensor x, float scale=1.) -> ()", add)


def write_zip(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, contents in files.items():
            archive.writestr(f"model/{name}", contents)
    return path


def pickled_ramp():
    storage = pickled_text("storage") + b"ctorch\nFloatStorage\n" + pickled_text("0") + pickled_text("cpu")
    return (
        b"ctorch._utils\n_rebuild_tensor_v2\n(("
        + storage
        + b"K\x06tQK\x00K\x02K\x03\x86K\x03K\x01\x86\x89}tR"
    )


@pytest.fixture
def save(tmp_path):
    """Each tensor of the state is RAMP."""

    def checkpoint(pickled):
        files = {"data.pkl": b"\x80\x02" + pickled + b".", "data/0": RAMP.tobytes()}
        return write_zip(tmp_path / "inner.pt", files).read_bytes()

    def write(exported, as_in_2_8=False, shares_memory=False):
        specs = [next(iter(spec.items())) for spec in exported["graph_module"]["signature"]["input_specs"]]
        files = {"archive_format": "pt2", "models/model.json": json.dumps(exported), "extra/note": "kept"}
        files["data/sample_inputs/model.pt"] = checkpoint(pickled_ramp() + b"\x85}\x86")
        for folder, kinds in {"weights": ["buffer", "parameter"], "constants": ["tensor_constant"]}.items():
            names = {spec[f"{kind}_name"]: kind for kind, spec in specs if kind in kinds}
            if as_in_2_8:
                items = b"".join(
                    pickled_text(name) + pickled_ramp().replace(b"0X", bytes([48 + i]) + b"X")
                    for i, name in enumerate(names)
                )
                inner = {"data.pkl": b"\x80\x02}(" + items + b"u."} | {
                    f"data/{i}": RAMP.tobytes() for i in range(len(names))
                }
                files[f"data/{folder}/model.pt"] = write_zip(tmp_path / "inner.pt", inner).read_bytes()
                continue
            config = {
                name: {
                    "path_name": next(iter(names)) if shares_memory else name,
                    "use_pickle": False,
                    "tensor_meta": meta(requires_grad=kind == "parameter"),
                }
                for name, kind in names.items()
            }
            files[f"data/{folder}/model_{folder}_config.json"] = json.dumps({"config": config})
            files |= {f"data/{folder}/{name}": RAMP.tobytes() for name in names}
        return write_zip(tmp_path / "model.pt2", files)

    return write


def load(path):
    return rushlight.load(path, background_compile=False)


@pytest.mark.parametrize("as_in_2_8", [False, True])
def test_reads_state_and_writes_mutations_back(save, as_in_2_8):
    module = load(save(PROGRAMS["state"], as_in_2_8))
    for calls in range(1, 6):
        x = ONES.copy()
        assert_array_equal(module(x)[0], RAMP * (2 + 2 * calls))
        assert_array_equal(x, -ONES)
        assert_array_equal(module.get_attribute("inner.total"), RAMP * (1 + 2 * calls))
    assert module.stats()["optimized_calls"] > 0
    assert list(module.parameters()) == ["inner.weight"]
    assert module.extra_files() == {"note": b"kept"}


def test_an_unused_name_for_a_written_tensor_cuts_nothing(save):
    state = {"unused": "buffer", "total": "buffer"}
    exported = program(["x"], [node("aten.add_.Tensor", ["y"], "total", "x")], ["y"], state=state)
    module = load(save(exported, shares_memory=True))
    for calls in range(1, 7):
        assert_array_equal(module(ONES)[0], RAMP + calls)
    assert_array_equal(module.get_attribute("inner.unused"), RAMP + 6)
    assert module.stats()["optimized_calls"] > 0
    assert "Not specialized" not in module.graph()


def test_gradients_reach_parameters(save):
    exported = program(["x"], [node("aten.mul.Tensor", ["y"], "x", "w")], ["y"], state={"w": "parameter"})
    _, backward = load(save(exported)).vjp(2 * ONES)
    gradients = backward(ONES)
    assert_array_equal(gradients.inputs[0], RAMP)
    assert_array_equal(gradients.parameters["inner.w"], 2 * ONES)


def test_nested_and_keyword_arguments(save):
    module = load(save(PROGRAMS["nested"]))
    for keywords in [{}, {"count": 3}] * 2:
        result = module(ONES, {"many": [RAMP], "one": -RAMP}, **keywords)
        np.testing.assert_equal(result, {"same": ONES, "rest": ([-RAMP[:, 1:]], None, [1, 1, 1], -np.inf)})
    for more, count, complaint in [
        ({"many": [RAMP], "one": RAMP}, 4, "count must be 3"),
        ({"many": [RAMP], "one": RAMP, "extra": RAMP}, 3, "just the keys"),
        ({"many": RAMP, "one": RAMP}, 3, r'y\["many"\] must be Tuple'),
        (
            {"many": [RAMP], "one": RAMP.astype(np.float64)},
            3,
            r"is float64\[2, 3\], but was exported as float32",
        ),
        ({"many": [RAMP.T], "one": RAMP}, 3, r"exported as float32\[2, 3\]"),
    ]:
        with pytest.raises(rushlight.Error, match=complaint):
            module(ONES, more, count=count)


def test_symbolic_sizes_keep_to_their_range_relations_and_guards(save):
    module = load(save(PROGRAMS["symbolic"]))

    def call(rows, length):
        return module(np.ones((3, rows), np.float32).T, np.ones(length, np.float32))[0]

    for rows in [3, 3, 3, 3, 8, 2]:
        assert_array_equal(call(rows, 2 * rows), np.full(3 * rows, rows))
    assert module.stats()["optimized_calls"] > 0
    for rows, length, complaint in [
        (9, 18, r"x.size\(0\) is 9, but its exported range ends at 8"),
        (1, 2, r"y.size\(0\) is 2, but its exported range starts at 4"),
        (3, 7, r"exported as 2 \* n"),
        (3, 8, r"y.size\(0\) does not go with x.size\(0\)"),
        (5, 10, "holds only where"),
    ]:
        with pytest.raises(rushlight.Error, match=complaint):
            call(rows, length)


def test_control_flow(save):
    module = load(save(PROGRAMS["control"]))
    for _ in range(6):
        stacked = [RAMP[0], 2 * RAMP[0]]
        np.testing.assert_equal(module(RAMP), (2 * RAMP, RAMP + 14, 2 * RAMP[0] + RAMP[1], stacked, 2 * RAMP))
        assert_array_equal(module(0 * RAMP)[1], 21 * ONES)
    assert module.stats()["kernel_launches"] > 0


def test_a_functionalized_write_stays_in_place(save):
    module = load(save(PROGRAMS["in_place"]))
    addresses.clear()
    for calls in range(1, 8):
        assert_array_equal(module(ONES)[0], -RAMP - calls)
    assert addresses == [addresses[0], addresses[0] - 12] * 7
    assert_array_equal(module.get_attribute("inner.cache"), RAMP + 7)
    assert module.stats()["optimized_calls"] > 0


def test_a_functionalized_write_spares_what_is_still_read(save):
    module = load(save(PROGRAMS["old_view"]))
    for calls in range(6):
        assert_array_equal(module(ONES)[0], -(RAMP + [[0], [calls]]).T)
    x = RAMP.copy()
    assert_array_equal(load(save(PROGRAMS["first_form"]))(x)[0], 3 * RAMP)
    assert_array_equal(x, RAMP)


def test_an_unregistered_operator_is_named_with_its_schema(save):
    module = load(save(json.loads(json.dumps(PROGRAMS["in_place"]).replace("exported.add_", "absent.add_"))))
    assert module.missing_operators() == ["absent::add_"]
    with pytest.raises(rushlight.Unsupported, match=r"absent::add_\(Tensor\(a!\) total, Tensor x\) -> \(\)"):
        module(ONES)


def test_an_error_names_the_authors_line(save):
    with pytest.raises(rushlight.Error, match="written at author.py:12"):
        load(save(program(["x"], [node("aten.mm.default", ["y"], "x", "x")], ["y"])))(ONES)


def test_another_schema_or_a_damaged_program_is_refused(save):
    later = copy.deepcopy(PROGRAMS["state"])
    later["schema_version"]["major"] = 9
    with pytest.raises(rushlight.Unsupported, match="version 9"):
        load(save(later))
    del later["schema_version"]
    with pytest.raises(rushlight.Error, match="lacks .schema_version"):
        load(save(later))


def test_the_command_uses_the_sample_inputs(save):
    path = save(program(["x"], [node("aten.sum.default", ["y"], "x")], ["y"]))
    assert "15" in command("run", path)
    assert "15" not in command("run", path, "zeros:2x3")


def test_an_effect_runs_without_its_token(save):
    check = {"as_operator": "torch.ops.aten._linalg_check_errors.default"}
    nodes = [
        node(
            "higher_order.with_effects",
            ["next", None],
            "token",
            check,
            "x",
            {"as_string": "inv"},
            is_matrix=True,
        )
    ]
    exported = program(["token", "x"], nodes, ["next", "x"], takes=((0,), {}), gives=(0,))
    for specs in exported["graph_module"]["signature"].values():
        specs[0] = {"token": {}}
    module = load(save(exported))
    for _ in range(4):
        assert_array_equal(module(0 * ONES), [0 * ONES])
        with pytest.raises(rushlight.Error, match="is singular"):
            module(ONES)
