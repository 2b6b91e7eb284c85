"""Files as people have them, through the Python package and the command."""

import io
import json
import struct
import subprocess
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight

ONES = np.ones(2, np.float32)
SCRIPT = '''# déjà vu
def forward(x):
    if x.dim() > 0:  # é

        x = x + 1
    return x * len("""\n""")
'''
IR = """# déjà vu
graph(%x : Tensor):
    %one : int = prim::Constant[value=1]() # é.py:1:2
    %y : Tensor = aten::add(%x, %one, %one)
    return (%y)
"""


def command(*arguments):
    return subprocess.run(["rushlight", *map(str, arguments)], capture_output=True, text=True)


def zipped_again(path, compression=zipfile.ZIP_DEFLATED, folder="model/", edit=lambda contents: contents):
    result = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(result, "w", compression) as new:
        new.comment = b"a comment"
        new.writestr(f"{folder}code/", b"")
        new.writestr(f"{folder}extra/.DS_Store", b"\0")
        new.writestr("__MACOSX/._constants.pkl", b"\0")
        for name in reversed(old.namelist()):
            new.writestr(name.replace("model/", folder, 1), edit(old.read(name)))
    return result.getvalue()


def assert_same_model(contents):
    module = rushlight.load(contents)
    assert_array_equal(module(ONES), [2, 3])
    assert list(module.extra_files().values()) == [b"16000"]


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("folder", ["", "./", "mon modèle/", "outer/inner/"])
def test_an_archive_that_was_zipped_again(archive, compression, folder):
    assert_same_model(zipped_again(archive, compression, folder))


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_the_directory_of_an_archive_past_4_gib(archive, compression, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 4)
        contents = zipped_again(archive, compression)
    assert b"\xff" * 8 in contents
    assert_same_model(contents)


def test_an_archive_saved_on_cuda(archive):
    def to_cuda(contents):
        return contents.replace(b"X\3\0\0\0cpu", b"X\6\0\0\0cuda:1")

    assert zipped_again(archive, edit=to_cuda) != zipped_again(archive)
    assert_same_model(zipped_again(archive, edit=to_cuda))


@pytest.mark.parametrize("name", ["a b.onnx", "no suffix", "模型.py", "-x.npy", "{0} %s.pt"])
def test_any_name(archive, name):
    path = archive.rename(archive.with_name(name))
    assert_same_model(path)
    assert command("run", path, "ones:2").stdout == "output: float32[2] [2, 3]\n"


def test_a_download_cut_off_anywhere(archive):
    whole = archive.read_bytes()
    for length in range(1, whole.rindex(b"PK\5\6")):
        with pytest.raises(rushlight.Error, match=r"^[^\n]*cut-off download; fetch it again$"):
            rushlight.load(whole[:length])


@pytest.mark.parametrize("text", [SCRIPT, IR], ids=["script", "ir"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \t\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
def test_text_as_editors_save_it(text, newline, encoding):
    saved = text.replace("\n", newline).replace('""" \t', '"""')
    for variant in (saved, saved.rstrip(), saved.replace("    ", "\t").replace("def ", "def\t")):
        assert_array_equal(rushlight.load(variant.encode(encoding))(ONES), [2, 2])


@pytest.mark.parametrize("dtype", ["?", "u1", "<i2", ">i4", ">i8", ">f2", "<f4", ">f4", ">f8", ">c8"])
def test_npy_files_in_any_order_and_format(tmp_path, dtype):
    model, given, saved = tmp_path / "f.py", tmp_path / "entrée 1.npy", tmp_path / "out.npz"
    model.write_text("def f(x): return x")
    array = np.arange(24).reshape(2, 3, 4).astype(dtype)
    for version, order in [((1, 0), "C"), ((2, 0), "F"), ((3, 0), "F")]:
        with given.open("wb") as file:
            np.lib.format.write_array(file, np.asarray(array, order=order), version)
        assert command("run", model, given, "-o", saved).stderr == ""
        with np.load(saved) as result:
            assert_array_equal(result["output"], array)


@pytest.mark.parametrize(
    ("contents", "kind"),
    [
        (b"", "empty"),
        (b"\x08\x09\x12\x07pytorch", "ONNX"),
        (struct.pack("<Q", 64) + b'{"w":{}}'.ljust(64), "safetensors"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_the_command_refuses_in_one_line(tmp_path, contents, kind):
    path = tmp_path / "model.pt"
    path.write_bytes(contents)
    for verb in ("run", "inspect"):
        done = command(verb, path)
        (line,) = done.stderr.splitlines()
        what, advice = line.split("; ")
        assert (done.returncode, kind in what, advice != "") == (1, True, True)


@pytest.mark.parametrize("calls_before", [0, 5])
def test_float64_for_a_float32_model_says_so(archive, calls_before):
    def multiply_matrices(contents):
        return contents.replace(b"torch.mul(", b"torch.matmul(")

    module = rushlight.load(zipped_again(archive, edit=multiply_matrices))
    for _ in range(calls_before):
        assert module(ONES) == 5
    with pytest.raises(rushlight.Error, match=r"float64.*float32"):
        module(np.ones(2))


def test_inspect_lists_all_missing_operators_at_once(tmp_path):
    path = tmp_path / "f.py"
    path.write_text(
        "def unused(x): return torch.third(x)\n"
        "def forward(x):\n"
        "    a, b = torch.first(x)\n"
        "    for i in range(a.size(0)):\n"
        "        b = torch.ops.mine.second(b[i] + 1).fourth().long().relu()\n"
        "    return b\n"
    )
    listed = json.loads(command("inspect", path, "--json").stdout)["unsupported"]
    assert listed == ["aten::first", "aten::fourth", "aten::third", "mine::second"]
