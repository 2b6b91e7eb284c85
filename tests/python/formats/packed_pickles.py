"""Pickles of quantized and sparse tensors and of packed parameters, made without PyTorch."""

import struct
from collections.abc import Callable

import numpy as np

STORAGES = {"float32": "Float", "float64": "Double", "int16": "Short", "int32": "Int", "int64": "Long"}


class Pickled(bytes):
    pass


def named(module: str, name: str) -> Pickled:
    return Pickled(f"c{module}\n{name}\n".encode())


class Pickler:
    """`store` keeps a storage's bytes, and returns their key."""

    def __init__(self, store: Callable[[bytes], str]) -> None:
        self.store = store

    def dump(self, value: object) -> bytes:
        if isinstance(value, Pickled):
            return value
        if isinstance(value, np.ndarray):
            return self.tensor(value, STORAGES[value.dtype.name], "_rebuild_tensor_v2")
        if isinstance(value, tuple | list):
            items = b"".join(map(self.dump, value))
            return b"(" + items + b"t" if isinstance(value, tuple) else b"](" + items + b"e"
        if isinstance(value, dict):
            return b"}(" + b"".join(self.dump(part) for item in value.items() for part in item) + b"u"
        if isinstance(value, str):
            return b"X" + struct.pack("<I", len(value)) + value.encode()
        if isinstance(value, float):
            return b"G" + struct.pack(">d", value)
        return (
            {None: b"N", True: b"\x88", False: b"\x89"}[value]
            if value is None or type(value) is bool
            else b"J" + struct.pack("<i", value)
        )

    def call(self, function: Pickled, *arguments: object) -> Pickled:
        return Pickled(function + self.dump(arguments) + b"R")

    def instance(self, module: str, name: str, state: object) -> Pickled:
        return Pickled(named(module, name) + b")\x81" + self.dump(state) + b"b")

    def native(self, name: str, *state: object) -> Pickled:
        module, _, name = f"__torch__.torch.classes.{name}".rpartition(".")
        return self.instance(module, name, state)

    def tensor(self, array, kind, rebuild, *more, shape=None) -> Pickled:
        key = self.store(array.tobytes())
        storage = Pickled(
            self.dump(("storage", named("torch", f"{kind}Storage"), key, "cpu", array.size)) + b"Q"
        )
        shape = shape or array.shape
        strides = tuple(int(np.prod(shape[dim + 1 :])) for dim in range(len(shape)))
        return self.call(named("torch._utils", rebuild), storage, 0, shape, strides, *more, False, {})

    def quantized(self, integers, scale=0.5, zero_point=0, axis=0, kind="QInt8", shape=None) -> Pickled:
        per_tensor = (named("torch", "per_tensor_affine"), scale, zero_point)
        per_channel = (named("torch", "per_channel_affine"), scale, zero_point, axis)
        parameters = per_tensor if isinstance(scale, float) else per_channel
        return self.tensor(integers, kind, "_rebuild_qtensor", parameters, shape=shape)

    def sparse(self, layout: int, shape: tuple[int, ...], *parts: object) -> Pickled:
        return self.call(named("torch._utils", "_rebuild_sparse_tensor"), layout, shape, False, *parts)

    def subclass(self, **attributes: object) -> Pickled:
        """As torchao's weights are in an exported program."""
        kind = named("torchao.quantization", "Int8Tensor")
        settings = self.instance("torchao.quantization.granularity", "PerRow", {"dim": -1})
        wrap = named("torch._utils", "_rebuild_wrapper_subclass")
        arguments = (kind, named("torch", "float32"), (2, 3))
        return self.call(
            named("torch._tensor", "_rebuild_from_type_v2"),
            wrap,
            kind,
            arguments,
            attributes | {"settings": settings},
        )


MATRIX = np.int8([[1, -2, 3], [-4, 5, 6]])
FILTERS = MATRIX.reshape(2, 1, 1, 3)
BIAS = np.float32([0.5, -1])
# The axes, strides, paddings, dilations, output paddings and groups, and whether it is transposed.
SETTINGS = [2, 1, 2, 0, 1, 1, 1, 0, 0, 1, 0]
LINEAR, CONVOLUTION = "quantized.LinearPackedParamsBase", "quantized.Conv2dPackedParamsBase"
CELL, TABLE = "rnn.CellParamsBase", "quantized.EmbeddingPackedParamsBase"


def examples(p: Pickler) -> dict[str, Pickled]:
    filters = p.quantized(FILTERS)
    linear = p.native(LINEAR, p.quantized(MATRIX), BIAS)
    pairs = ([np.int64([one]) for one in SETTINGS[first : first + 2]] for first in (1, 3, 5))
    halves = p.quantized(
        np.uint8([[0x21, 0x03], [0x54, 0x0F]]),
        np.float32([0.5, 2]),
        np.float32([1, 4]),
        kind="QUInt4x2",
        shape=(2, 3),
    )
    floats = FILTERS.astype(np.float32)
    return {
        "per channel": p.quantized(MATRIX, [0.5, 0.25, 2.0], [0, 1, -1], 1),
        "linear": linear,
        "float16 linear": p.native(LINEAR, MATRIX.astype(np.float32) / 2, BIAS),
        "convolution 1": p.native(CONVOLUTION, filters, BIAS, *pairs, np.int64([1])),
        "convolution 2": p.native(CONVOLUTION, "2", [np.int16(SETTINGS), filters], [BIAS]),
        "convolution 3": p.native(CONVOLUTION, 3, SETTINGS, [None, filters, BIAS]),
        "cell": p.native(CELL, "quantized_dynamic", [BIAS, BIAS], [], [1], [linear, linear]),
        "table": p.native(TABLE, 1, [halves], [], [4]),
        "mobile linear": p.native("xnnpack.LinearOpContext", floats[:, 0, 0], BIAS, 0, 6.0),
        "mobile convolution": p.native(
            "xnnpack.Conv2dOpContext", floats, BIAS, [1, 2], [0, 1], [1, 1], 1, None, None
        ),
        "coo": p.sparse(1, (2, 3), np.int64([[0, 1, 1], [2, 0, 0]]), np.float32([1, 2, 3]), False),
        "csr": p.sparse(2, (2, 3), np.int32([0, 1, 2]), np.int32([2, 0]), np.float32([1, 5])),
        "subclass": p.subclass(qdata=MATRIX.astype(np.int16), scale=BIAS),
    }
