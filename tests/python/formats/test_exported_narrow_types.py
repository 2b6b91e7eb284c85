"""Exported programs with integer products, autocast regions, and torchao's weights."""

import io
import json
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rushlight
from exported_programs import PROGRAMS, archive_of, blockwise_product, integer_product, meta, node, program
from packed_pickles import BIAS, MATRIX, Pickler, examples
from test_command import rushlight as command

X = np.float32([[1.26, -3, 2], [30, 0.1, -0.74]])
W = np.float32([[0.5, -1, 2], [3, 0.26, -7]])


def hot(file, *arguments):
    module = rushlight.load(file)
    results = [module(*arguments) for _ in range(3)]
    assert module.stats()["compiled_calls"] == 1
    np.testing.assert_equal(results[0], results[2])
    return module, results[2]


def rounded(x, scale, zero_point):
    return (np.clip(np.round(x / scale) + zero_point, -128, 127) - zero_point) * scale


@pytest.mark.parametrize("weight_zero_point", [0, 9])
def test_a_product_of_dequantized_tensors_multiplies_their_integers(weight_zero_point):
    module, (result,) = hot(archive_of(integer_product(weight_zero_point)), X, W)
    assert_allclose(result, rounded(X, 0.125, 3) @ rounded(W, 0.25, weight_zero_point).T)
    assert "contract_mixed" in module.graph()
    assert "dequantize" not in module.graph("source")


def test_a_write_to_the_dequantized_tensor_is_seen():
    doubled = integer_product(0, node("aten.mul_.Tensor", ["twice"], "dx", 2))
    _, (result,) = hot(archive_of(doubled), X, W)
    assert_allclose(result, 2 * rounded(X, 0.125, 3) @ rounded(W, 0.25, 0).T)


def test_autocast_rounds_the_operands_of_a_product():
    _, (result,) = hot(archive_of(PROGRAMS["autocast"]), X, W)
    x, w = (operand.astype(np.float16).astype(np.float32) for operand in (X, W))
    assert_array_equal(result, (x @ w.T).astype(np.float16), strict=True)


def test_an_associative_scan_combines_rows_in_order():
    _, (result,) = hot(archive_of(PROGRAMS["associative_scan"]), X)
    assert_array_equal(result, X.cumprod(0))


def with_subclass(*nodes):
    stored = {}
    pickled = examples(
        Pickler(lambda contents: (key := str(len(stored)), stored.setdefault(key, contents))[0])
    )
    with zipfile.ZipFile(weight := io.BytesIO(), "w") as archive:
        archive.writestr("archive/data.pkl", b"\x80\x02" + pickled["subclass"] + b".")
        for key, contents in stored.items():
            archive.writestr(f"archive/data/{key}", contents)
    config = {"config": {"inner.w": {"path_name": "weight_0", "use_pickle": True}}}
    file = io.BytesIO(archive_of(program(["x"], list(nodes), ["out"], state={"w": "parameter"})))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("model/data/weights/model_weights_config.json", json.dumps(config))
        archive.writestr("model/data/weights/weight_0", weight.getvalue())
    return file.getvalue()


def inner(name):
    return node("export.access_subclass_inner_tensor.default", [name], "w", {"as_string": name})


def test_a_subclass_of_tensor_gives_its_inner_tensors():
    scaled = [node("aten.t.default", ["t"], "qdata"), node("aten.mul.Tensor", ["out"], "t", "scale")]
    module = rushlight.load(with_subclass(inner("qdata"), inner("scale"), *scaled))
    for _ in range(3):
        assert_array_equal(module(X)[0], MATRIX.T * BIAS)
    with pytest.raises(rushlight.Error, match='no inner tensor "zeros"'):
        rushlight.load(with_subclass(inner("zeros"), node("aten.neg.default", ["out"], "zeros")))(X)


def test_what_must_be_decomposed_says_so():
    batched = node("aten.neg.default", ["out"], "x") | {
        "target": "torch._functorch.predispatch._add_batch_dim"
    }
    for file in (
        archive_of(program(["x"], [batched], ["out"])),
        with_subclass(node("aten.linear.default", ["out"], "x", "w")),
    ):
        with pytest.raises(rushlight.Unsupported, match=r"call run_decompositions\(\)"):
            rushlight.load(file)(X)


def test_a_refusal_names_no_internal_operator():
    with pytest.raises(rushlight.Error, match=r"^(RuntimeError: )?x is float64\[2, 3\], but was exported as"):
        rushlight.load(archive_of(PROGRAMS["associative_scan"]))(X.astype(np.float64))


@pytest.mark.parametrize("zero_points", [0, 3, 127])
@pytest.mark.parametrize("is_written", [False, True])
def test_a_weight_with_a_scale_for_each_group_is_multiplied_before_it_is_scaled(zero_points, is_written):
    random = np.random.default_rng(0)
    x, scale = (random.integers(-4, 5, shape).astype(np.float32) for shape in [(3, 64), (5, 2)])
    q, zero = random.integers(-8, 8, (5, 64), np.int8), np.full((5, 2), zero_points, np.int8)
    write = [node("aten.mul_.Tensor", ["twice"], "weight", 2)] if is_written else []
    module, (result,) = hot(archive_of(blockwise_product(*write)), x, q, scale, zero)
    weight = (q.astype(np.float32) - zero_points) * scale.repeat(32, 1)
    assert_array_equal(result, x @ weight.T * (2 if is_written else 1))
    assert ("dequantize_affine" in module.graph("source")) == is_written


def test_the_commands_precision_lets_a_product_round_its_weight(tmp_path):
    square = meta((128, 128), (128, 1))
    tensors = {"x": meta((1, 128), (128, 1)), "w": square}
    product = node("aten.linear.default", ["out"], "x", "w")
    path = tmp_path / "model.pt2"
    path.write_bytes(
        archive_of(program(["x"], [product], ["out"], state={"w": "parameter"}, tensors=tensors))
    )
    config = {"config": {"inner.w": {"path_name": "w", "use_pickle": False, "tensor_meta": square}}}
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("model/data/weights/model_weights_config.json", json.dumps(config))
        archive.writestr("model/data/weights/w", np.full(128 * 128, 1.001, np.float32).tobytes())
    for precision, is_exact in [("model", True), ("bfloat16", False)]:
        assert (
            "128.128" in command("run", path, "ones:1x128", "--repeat", 3, "--precision", precision)
        ) == is_exact
