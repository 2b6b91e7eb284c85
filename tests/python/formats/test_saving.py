"""Saving a module as a TorchScript archive."""

import io
import pickletools
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight
from stateful_models import module_file

MODELS = Path(__file__).parents[2] / "libtorch" / "models"
X = np.array([1, 2, 3], np.float32)


def test_the_state_is_saved_as_it_is_now(tmp_path):
    module = rushlight.load(MODELS / "recurrent.pt", background_compile=False)
    for _ in range(6):
        module(X)
    module.set_attribute("cell.bias", X[:2])
    module.eval()
    module.save(tmp_path / "saved.pt")
    loaded = rushlight.load(tmp_path / "saved.pt", tier="interpreter")
    for name in ["hidden", "total", "cell.weight", "cell.bias", "training"]:
        assert_array_equal(loaded.get_attribute(name), module.get_attribute(name))
    np.testing.assert_allclose(loaded(X), module(X), rtol=1e-6)
    assert loaded.vjp(X)[1](np.ones(2, np.float32)).parameters["cell.bias"] is not None


def test_containers_keep_their_types_and_extra_files_stay(tmp_path):
    source = io.BytesIO((MODELS / "net.pt").read_bytes())
    with zipfile.ZipFile(source, "a") as archive:
        archive.writestr(archive.namelist()[0].split("/")[0] + "/extra/rate", "16000")
    module = rushlight.load(source.getvalue())
    module.set_attribute("labels", [])
    module.save(tmp_path / "saved.pt")
    with zipfile.ZipFile(tmp_path / "saved.pt") as archive:
        assert archive.testzip() is None
        assert archive.read("archive/extra/rate") == b"16000"
        assert "List[str]" in [text for _, text, _ in pickletools.genops(archive.read("archive/data.pkl"))]
    assert rushlight.load(tmp_path / "saved.pt").get_attribute("labels") == []


def test_tensors_that_share_memory_still_do(tmp_path):
    methods = """\
def tie(self) -> NoneType:
  self.b = torch.slice(self.a, 0, 1)
  return None
def forward(self) -> Tensor:
  _0 = torch.add_(self.a, 1)
  return self.b
"""
    module = rushlight.load(module_file(methods, {"a": X, "b": X}))
    module.tie()
    module.save(tmp_path / "saved.pt")
    assert_array_equal(rushlight.load(tmp_path / "saved.pt")(), X[1:] + 1)


def test_a_failure_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "saved.pt"
    path.write_bytes(b"old")
    with pytest.raises(rushlight.Unsupported, match="only a module from a TorchScript archive"):
        rushlight.load(b"def forward(x): return x").save(path)
    (tmp_path / "folder").mkdir()
    with pytest.raises(rushlight.Error, match="cannot write"):
        rushlight.load(MODELS / "net.pt").save(tmp_path / "folder")
    assert path.read_bytes() == b"old"
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["folder", "saved.pt"]
