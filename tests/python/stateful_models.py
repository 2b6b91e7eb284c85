"""TorchScript files whose modules hold a few vectors, written without PyTorch."""

import io
import re
import struct
import textwrap
import zipfile

import numpy as np

from conftest import pickled_text

STORAGES = {np.dtype(np.float32): b"FloatStorage", np.dtype(np.complex64): b"ComplexFloatStorage"}


def pickled_vector(name, vector, is_parameter, bit):
    length = b"J" + struct.pack("<i", len(vector))
    storage = pickled_text("storage") + b"ctorch\n" + STORAGES[vector.dtype] + b"\n"
    storage += pickled_text(name) + pickled_text("cpu") + length + b"tQ"
    layout = b"K\x00(" + length + b"t(K\x01t" + (b"\x88" if is_parameter else b"\x89") + b"}"
    metadata = b"}(" + pickled_text(bit) + b"\x88u" if bit else b""
    return b"ctorch._utils\n_rebuild_tensor_v2\n((" + storage + layout + metadata + b"tR"


def module_file(methods, vectors, parameters=(), bits=None):
    """`bits` gives "conj" or "neg" for the vectors that are pickled as such views."""
    code = f"class M(Module):\n  __parameters__ = {list(parameters)}\n  __buffers__ = []\n".replace("'", '"')
    code += "".join(f"  {name} : Tensor\n" for name in vectors)
    code += textwrap.indent(re.sub(r"(def \w+\(self)", r"\1: __torch__.M", methods), "  ")
    state = b"".join(
        pickled_text(name) + pickled_vector(name, vector, name in parameters, (bits or {}).get(name))
        for name, vector in vectors.items()
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as zipped:
        zipped.writestr("model/version", "3\n")
        zipped.writestr("model/code/__torch__.py", code)
        zipped.writestr("model/constants.pkl", b"\x80\x02).")
        zipped.writestr("model/data.pkl", b"\x80\x02c__torch__\nM\n)\x81}(" + state + b"ub.")
        for name, vector in vectors.items():
            zipped.writestr(f"model/data/{name}", vector.tobytes())
    return file.getvalue()
