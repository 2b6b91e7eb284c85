"""Operators without a recorded answer, each against an equivalent that has one or is tested elsewhere."""

import numpy as np
import pytest
from numpy.testing import assert_equal

import rushlight
from case_inputs import make_input

MATRIX = make_input("spd_3x3", "ordinary")


def hot_result(source):
    module = rushlight.load(source.encode(), profile_runs=1)
    for _ in range(2):
        module.rng_state = (1, 0)
        result = module(MATRIX.copy())
    assert module.stats()["optimized_calls"] > 0
    return result


@pytest.mark.parametrize(
    ("expression", "equivalent"),
    [
        ("torch.rand([3, 3])", "torch.rand_like(x)"),
        ("torch.randn([3, 3])", "torch.randn_like(x)"),
        ("torch.randint(7, [3, 3])", "torch.randint_like(x, 7, dtype=torch.int64)"),
        ("torch.random(x, 7)", "torch.randint_like(x, 7)"),
        ("x.clone().normal_()", "torch.randn_like(x)"),
        ("torch.normal_functional(x)", "torch.randn_like(x)"),
        (
            "(torch.manual_seed(5), torch.rand_like(x))[1]",
            "torch._philox_uniform(x, torch.tensor([5, 0]).to(29))",
        ),
        (
            "(torch.manual_seed(5), torch.randn_like(x))[1]",
            "torch._philox_normal(x, torch.tensor([5, 0]).to(29))",
        ),
        ("torch.cholesky(x, True)", "torch.linalg_cholesky(x, upper=True)"),
        ("torch.qr(x[:, :2], False)", "torch.linalg_qr(x[:, :2], 'complete')"),
        ("torch.symeig(x.triu(), True)", "torch.linalg_eigh(x.triu(), 'U')"),
        ("torch.matrix_rank(x)", "torch.linalg_matrix_rank(x)"),
        ("torch.broadcast_shapes([2, 1], [3])", "[2, 3]"),
        ("ops.prim.shape(x)", "[3, 3]"),
        ("torch._get_cpu_capability()", "'DEFAULT'"),
        (
            "ops.prepacked.linear_clamp_run(x, ops.prepacked.linear_clamp_prepack(x[:2], x[0, :2], None, 6))",
            "torch.linear(x, x[:2], x[0, :2]).clamp_max(6)",
        ),
        (
            "ops.prepacked.conv2d_clamp_run(x[None, None], "
            "ops.prepacked.conv2d_clamp_prepack(x[None, None], None, [1, 2], [2, 1], [1, 1], 1, 0.0))",
            "torch.conv2d(x[None, None], x[None, None], None, [1, 2], [2, 1]).relu()",
        ),
        (
            "ops.prepacked.conv2d_transpose_clamp_run(x[None, None], ops.prepacked."
            "conv2d_transpose_clamp_prepack(x[None, None], x[0, :1], [2, 2], [1, 0], [0, 1], [1, 2], 1))",
            "torch.conv_transpose2d(x[None, None], x[None, None], x[0, :1], "
            "[2, 2], [1, 0], [0, 1], 1, [1, 2])",
        ),
        (
            "ops.mkldnn_prepacked.conv2d_run(x[None, None], ops.mkldnn_prepacked."
            "conv2d_prepack(-x[None, None], None, [1, 2], [2, 1], [1, 1], 1, [1, 1, 3, 3], 'relu'))",
            "torch.conv2d(x[None, None], -x[None, None], None, [1, 2], [2, 1]).relu()",
        ),
        ("x.cuda()", "x"),
        ("x.pin_memory()", "x"),
        ("(torch.warn('careful'), x)[1]", "x"),
    ],
)
def test_an_operator_equals_its_equivalent(expression, equivalent):
    assert_equal(*[hot_result(f"def f(x):\n  return {text}, x * 2") for text in (expression, equivalent)])


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("_cast_Byte", np.uint8),
        ("_cast_Char", np.int8),
        ("_cast_Short", np.int16),
        ("_cast_Int", np.int32),
        ("_cast_Long", np.int64),
        ("_cast_Half", np.float16),
        ("_cast_Float", np.float32),
        ("_cast_Double", np.float64),
    ],
)
def test_ir_can_hold_the_old_casts(name, dtype):
    result = hot_result(f"""graph(%x : Tensor):
  %no : bool = prim::Constant[value=0]()
  %size : Tensor = aten::abs(%x)
  %y : Tensor = aten::{name}(%size, %no)
  return (%y)""")
    assert result.dtype == dtype
    assert_equal(result, np.abs(MATRIX).astype(dtype))


def test_ir_is_told_that_it_is_script():
    assert hot_result("graph(%x : Tensor):\n  %y : bool = aten::is_scripting()\n  return (%y)") is True


def test_every_call_prints(capfd):
    module = rushlight.load(b"def f(n: int):\n  print('got', n)\n  return n", profile_runs=1)
    assert "prim::Print" in module.graph("source")
    assert [module(n) for n in range(3)] == [0, 1, 2]
    assert capfd.readouterr().out == "got 0\ngot 1\ngot 2\n"
