"""Archives that hold quantized or sparse tensors, or the packed parameters of libtorch's classes."""

import io
import math
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rushlight
from packed_pickles import (
    BIAS,
    CELL,
    CONVOLUTION,
    FILTERS,
    LINEAR,
    MATRIX,
    SETTINGS,
    TABLE,
    Pickler,
    examples,
)

STORED = {}
P = Pickler(lambda contents: (key := str(len(STORED)), STORED.setdefault(key, contents))[0])
EXAMPLES = examples(P)
X = np.float32([[1, 0, 2], [3, 1, 0]])
QUANTIZED = "torch.quantize_per_tensor(x, 0.5, 3, 13)"
FILTERED = f"torch.dequantize(ops.quantized.conv2d(torch.view({QUANTIZED}, [1, 1, 2, 3]), self.a, 0.25, 100))"
# The windows of X, at a stride of 2 with a padding of 1.
WINDOWS = np.float32([[[0, 1, 0], [0, 2, 0]], [[0, 3, 1], [1, 0, 0]]])
DENSE = np.float32([[0, 0, 1], [5, 0, 0]])


def module_with(pickled, expression="x"):
    native = pickled.startswith(b"c__torch__")
    kind = ".".join(part.decode() for part in pickled[1:].split(b"\n")[:2]) if native else "Tensor"
    code = f"class M(Module):\n  a : {kind}\n"
    code += f"  def forward(self: __torch__.M, x: Tensor):\n    return {expression}\n"
    root = b"\x80\x02" + P.instance("__torch__", "M", {"a": pickled}) + b"."
    files = {"version": "3", "code/__torch__.py": code, "constants.pkl": b"\x80\x02).", "data.pkl": root}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, contents in (files | {f"data/{key}": value for key, value in STORED.items()}).items():
            archive.writestr(f"model/{name}", contents)
    return rushlight.load(file.getvalue())


def filtered(scale):
    return (WINDOWS @ MATRIX.T * scale + BIAS).transpose(2, 0, 1)[None]


@pytest.mark.parametrize(
    ("name", "expression", "wanted"),
    [
        ("per channel", "torch.add(torch.dequantize(self.a), x)", (MATRIX - [0, 1, -1]) * [0.5, 0.25, 2] + X),
        (
            "linear",
            f"torch.dequantize(ops.quantized.linear({QUANTIZED}, self.a, 0.25, 100))",
            X @ MATRIX.T / 2 + BIAS,
        ),
        ("linear", "ops.quantized.linear_dynamic(x, self.a)", X @ MATRIX.T / 2 + BIAS),
        ("float16 linear", "ops.quantized.linear_dynamic_fp16(x, self.a)", X @ MATRIX.T / 2 + BIAS),
        *[(f"convolution {version}", FILTERED, filtered(0.5)) for version in (1, 2, 3)],
        ("convolution 2", "torch.dequantize((self.a).unpack()[0])", FILTERS / 2),
        ("table", "ops.quantized.embedding_4bit(self.a, torch.to(x[0][:2], 4))", [[0, 2, 22], [0, 0.5, 1]]),
        ("mobile linear", "ops.prepacked.linear_clamp_run(x, self.a)", (X @ MATRIX.T + BIAS).clip(0, 6)),
        (
            "mobile convolution",
            "ops.prepacked.conv2d_clamp_run(torch.view(x, [1, 1, 2, 3]), self.a)",
            filtered(1),
        ),
        *[(name, "torch.relu(torch.mm(self.a, torch.t(x)))", DENSE @ X.T) for name in ("coo", "csr")],
    ],
)
def test_every_tier_reads_them(name, expression, wanted):
    module = module_with(EXAMPLES[name], expression)
    for _ in range(4):
        assert_allclose(module(X), wanted, rtol=1e-6, atol=1e-6)
    assert module.stats()["optimized_calls"] > 0
    assert_allclose(module.clone()(X), wanted, rtol=1e-6, atol=1e-6)


def test_a_cell_keeps_its_weights_and_its_range():
    weights = [P.native(LINEAR, P.quantized(np.tile(MATRIX, (5, 1))[:9], 0.1), None)] * 2
    gru = "torch.quantized_gru(x[None], x[None], [{}], True, 1, 0., False, False, False)[0]"
    floats = f"torch.tensor({MATRIX.tolist()}).repeat([5, 1])[:9] * 0.1"
    prepack = f"ops.quantized.linear_prepack(torch.quantize_per_tensor({floats}, 0.1, 0, 12))"
    results = []
    for reduces in (False, True):
        stored = module_with(
            P.native(CELL, "quantized_dynamic", [], [], [int(reduces)], weights), gru.format("self.a")
        )
        made = gru.format(
            f"ops.quantized.make_quantized_cell_params_dynamic({prepack}, {prepack}, x, x, {reduces})"
        )
        results.append(stored(X))
        assert_array_equal(results[-1], rushlight.load(f"def f(x): return {made}".encode())(X))
    assert not np.array_equal(*results)


def convolution(**changes):
    settings = [changes.get(f"at{index}", number) for index, number in enumerate(SETTINGS)]
    return P.native(CONVOLUTION, 3, settings, [None, P.quantized(FILTERS), BIAS])


def mobile(weight=FILTERS, bias=BIAS, stride=(1, 1), bounds=(None, None)):
    return P.native(
        "xnnpack.Conv2dOpContext", weight.astype(np.float32), bias, [*stride], [0, 0], [1, 1], 1, *bounds
    )


MALFORMED = [
    *[
        (P.quantized(MATRIX, scale), "scale of a quantized tensor")
        for scale in (0.0, -1.0, 1e-60, math.inf, math.nan)
    ],
    (P.quantized(MATRIX, 0.5, 128), "zero point of a quantized tensor of int8"),
    (P.quantized(MATRIX, [0.5, 0.0], [0, 0]), "scale of a quantized tensor"),
    (P.quantized(MATRIX, [0.5, 0.5], [0, -129]), "zero point of a quantized tensor of int8"),
    (P.quantized(MATRIX, [0.5], [0]), "needs as many scales and zero points"),
    (P.quantized(MATRIX, [0.5, 0.5], [0, 0], 2), "axis 2"),
    (P.quantized(MATRIX, shape=(2, 4)), "does not fit its storage"),
    (P.quantized(MATRIX, kind="QUInt4x2", shape=(2, 8)), "does not fit its storage"),
    (P.native(LINEAR, 1, 2), f"malformed {LINEAR}: its state has no known form"),
    (P.native(LINEAR, P.quantized(FILTERS), None), f"malformed {LINEAR}: .* 2 dimensions"),
    (P.native(LINEAR, P.quantized(MATRIX, kind="QUInt8"), None), f"malformed {LINEAR}: .* qint8"),
    (P.native(LINEAR, P.quantized(MATRIX), BIAS[:1]), f"malformed {LINEAR}: .*the bias must be 2 floats"),
    (
        P.native(LINEAR, P.quantized(MATRIX, [1.0] * 3, [0] * 3, 1), None),
        f"malformed {LINEAR}: .* each output channel",
    ),
    (P.native(CONVOLUTION, 4, SETTINGS, [None, None, None]), f"malformed {CONVOLUTION}: .*version 3"),
    (P.native(CONVOLUTION, 3, SETTINGS, [None, None, None]), f"malformed {CONVOLUTION}: .*lacks a weight"),
    (
        P.native(CONVOLUTION, 3, [], [None, P.quantized(FILTERS), None]),
        f"malformed {CONVOLUTION}: .*settings",
    ),
    (convolution(at0=3), f"malformed {CONVOLUTION}: .*settings"),
    (convolution(at1=0), f"malformed {CONVOLUTION}: .*stride"),
    (convolution(at3=-1), f"malformed {CONVOLUTION}: .*padding"),
    (convolution(at9=0), f"malformed {CONVOLUTION}: .*0 groups"),
    (P.native(CELL, "quantized_dynamic", [], [], [], []), f"malformed {CELL}: .*two weights"),
    (P.native(TABLE, 1, [P.quantized(MATRIX)], [], [8]), f"malformed {TABLE}: .*a scale for each row"),
    (mobile(weight=MATRIX), "malformed xnnpack.Conv2dOpContext: .*weight"),
    (mobile(bias=BIAS[:1]), "malformed xnnpack.Conv2dOpContext: .*bias"),
    (mobile(stride=(1, 1, 1)), "malformed xnnpack.Conv2dOpContext: .*stride"),
    (mobile(bounds=(1.0, 0.0)), "malformed xnnpack.Conv2dOpContext: .*bound"),
    (P.sparse(1, (2, 3), np.int64([[0, 1]]), BIAS, False), "cannot have the indices"),
    (P.sparse(2, (2, 3), np.int64([0, 3, 2]), np.int64([0, 1]), BIAS), "must rise from 0 to 2"),
    (P.sparse(2, (5, 3), np.int64([0, 1, 2]), np.int64([0, 1]), BIAS), "cannot have the row indices"),
]


@pytest.mark.parametrize(("pickled", "complaint"), MALFORMED, ids=[complaint for _, complaint in MALFORMED])
def test_what_is_malformed_is_refused_by_name(pickled, complaint):
    with pytest.raises(rushlight.Error, match=complaint):
        module_with(pickled)


@pytest.mark.parametrize("indices", [[[2], [0]], [[0], [3]], [[-1], [0]], [[0], [-1]]])
@pytest.mark.parametrize("expression", ["torch.mm(self.a, torch.t(x))", "torch.to_dense(self.a)"])
def test_a_sparse_index_out_of_range_fails_the_call(indices, expression):
    module = module_with(P.sparse(1, (2, 3), np.int64(indices), BIAS[:1], False), expression)
    with pytest.raises(rushlight.Error, match=r"(?i)index"):
        module(X)


@pytest.mark.parametrize(
    ("name", "expression", "advice"),
    [
        ("linear", f"torch.exp({QUANTIZED})", "call dequantize"),
        ("linear", QUANTIZED, "call dequantize"),
        ("per channel", "torch.dequantize(torch.t(self.a))", "a view of a tensor"),
        ("coo", "torch.add(self.a, x)", "call to_dense"),
        ("coo", "self.a", "call to_dense"),
        ("coo", "ops.prim.ConstantMKLDNNTensor()", "save the model before that step"),
    ],
)
def test_other_operators_refuse_them_in_every_tier(name, expression, advice):
    module = module_with(EXAMPLES[name], expression)
    for _ in range(4):
        with pytest.raises(rushlight.Unsupported, match=advice):
            module(X)


@pytest.mark.parametrize("name", ["per channel", "coo", "linear", "mobile linear"])
def test_saving_them_is_refused(name, tmp_path):
    with pytest.raises(rushlight.Unsupported, match="cannot save the module"):
        module_with(EXAMPLES[name]).save(tmp_path / "saved.pt")
