"""The command's .npz arguments and .npy results."""

import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from test_command import rushlight

A, B = np.array([1.0, 2.0]), np.array([10.0, 30.0])
MODEL = """
def items(xs: List[Tensor], named: Dict[str, Tensor]): return xs[0] - xs[-1] + named["b"]
def both(a, b): return b, a
def forward(a, b, scale: float = 1.0, shift: int = 0): return (a - b) * scale + shift
"""


@pytest.fixture(autouse=True)
def in_a_folder_with_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.py").write_text(MODEL)


def result_of(*arguments):
    rushlight("run", "m.py", *arguments, "-o", "out.npy")
    return np.load("out.npy")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_gives_its_arrays_in_order_or_by_name(save):
    save("unnamed.npz", z=A, y=B)
    save("named.npz", shift=5, b=B, a=A)
    assert_array_equal(result_of("unnamed.npz", "2"), 2 * (A - B), strict=True)
    assert_array_equal(result_of("named.npz"), A - B + 5)
    assert_array_equal(result_of("named.npz", "2"), 2 * (A - B) + 5)
    assert_array_equal(result_of("named.npz:b", "unnamed.npz:z"), B - A)
    assert_array_equal(result_of("[unnamed.npz]", "{named.npz}", "--method", "items"), A)
    assert_array_equal(result_of("[named.npz:a]", '{"b":unnamed.npz:y}', "--method", "items"), B)


def test_the_commands_own_output_is_an_input():
    np.savez("in.npz", A, B)
    rushlight("run", "m.py", "in.npz", "--method", "both", "-o", "out.npz")
    assert_array_equal(result_of("out.npz"), B - A)
    assert_array_equal(result_of("out.npz:output.1", "out.npz:output.0"), A - B)


def test_what_cannot_be_read_or_written_is_named():
    np.savez("in.npz", a=A, b=B)
    with zipfile.ZipFile("other.npz", "w") as other:
        other.writestr("notes.txt", "")
    for arguments, complaint in [
        (["in.npz:c"], 'no array "c", but only a, b'),
        (["other.npz"], '"notes.txt" is no array'),
        (["absent.npz"], "absent.npz does not exist"),
        (["in.npz", "--method", "both", "-o", "out.npy"], "the result has 2; name a .npz"),
        (["in.npz", "-o", "absent/out.npy"], "cannot be written"),
    ]:
        assert complaint in rushlight("run", "m.py", *arguments, status=1)
