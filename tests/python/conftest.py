import struct
import zipfile
from pathlib import Path

import pytest

import rushlight

CODE = """\
class M(Module):
  __parameters__ = ["weight", ]
  __buffers__ = ["state", ]
  weight : Tensor
  state : Tensor
  training : bool
  def forward(self: __torch__.M, x: Tensor) -> Tensor:
    return torch.mul(x, self.weight)
  def get_weight(self: __torch__.M) -> Tensor:
    return self.weight
  def get_state(self: __torch__.M) -> Tensor:
    return self.state
  def grow(self: __torch__.M) -> NoneType:
    _0 = torch.resize_(self.state, [1000])
    return None
  def keep(self: __torch__.M, x: Tensor) -> NoneType:
    self.state = x
    return None
  def pop(self: __torch__.M) -> Tensor:
    first = torch.select(self.state, 0, 0)
    self.state = torch.slice(self.state, 0, 1)
    return torch.mul(first, 2)
  def stats(self: __torch__.M) -> bool:
    return self.training
  def box(self: __torch__.M, x: Tensor) -> __torch__.Box:
    box = __torch__.Box.__new__(__torch__.Box)
    _1 = (box).__init__(x, )
    return box
  def unbox(self: __torch__.M, box: __torch__.Box) -> Tensor:
    return box.x
  def learn(self: __torch__.M, x: Tensor, rate: float) -> NoneType:
    weight = self.weight
    torch.backward(torch.sum(torch.mul(x, weight)))
    _2 = torch.sub_(ops.prim.data(weight), ops.prim.grad(weight), alpha=rate)
    _3 = torch.zero_(ops.prim.grad(weight))
    return None
  def exotic(self: __torch__.M, x: Tensor) -> Tensor:
    return torch.no_such_thing(x)
class Box:
  x : Tensor
  def __init__(self: __torch__.Box, x: Tensor) -> NoneType:
    self.x = x
    return None
"""


def pickled_text(text: str) -> bytes:
    return b"X" + struct.pack("<I", len(text)) + text.encode()


def pickled_pair_of_floats(key: str) -> bytes:
    requires_grad = b"\x88" if key == "weight" else b"\x89"
    storage = pickled_text("storage") + b"ctorch\nFloatStorage\n" + pickled_text(key) + pickled_text("cpu")
    layout = b"K\x02tQK\x00(K\x02t(K\x01t"
    return b"ctorch._utils\n_rebuild_tensor_v2\n((" + storage + layout + requires_grad + b"}tR"


@pytest.fixture
def archive(tmp_path: Path) -> Path:
    """A TorchScript file, with the ZIP64 records that PyTorch writes."""
    tensors = b"".join(pickled_text(name) + pickled_pair_of_floats(name) for name in ("weight", "state"))
    files = {
        "version": b"3\n",
        "code/__torch__.py": CODE.encode(),
        "constants.pkl": b"\x80\x02).",
        "data.pkl": b"\x80\x02c__torch__\nM\n)\x81}(" + tensors + pickled_text("training") + b"\x89ub.",
        "data/weight": struct.pack("<2f", 2, 3),
        "data/state": struct.pack("<2f", 5, 6),
        "extra/rate\x1b[2J": b"16000",
    }
    path = tmp_path / "modèle one.bin"
    with zipfile.ZipFile(path, "w") as zipped:
        for name, contents in files.items():
            with zipped.open(f"model/{name}", "w", force_zip64=True) as entry:
                entry.write(contents)
    return path


@pytest.fixture(autouse=True)
def compile_in_the_call(monkeypatch):
    """Most tests count on the third call being optimized."""
    monkeypatch.setitem(rushlight.load.__kwdefaults__, "background_compile", False)
