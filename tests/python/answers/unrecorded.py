"""The operators whose answers cannot be recorded from PyTorch."""

from typing import NamedTuple


class Group(NamedTuple):
    reason: str
    test: str
    names: str


UNRECORDED = [
    Group(
        "they draw from Rushlight's own random stream",
        "tests/operators/random/distributions_test.cpp",
        "_sample_dirichlet _standard_gamma cauchy exponential geometric log_normal multinomial rand_like "
        "randint_like randn_like randperm uniform",
    ),
    Group(
        "they take or give that stream's keys or state",
        "tests/operators/random/stream_test.cpp",
        "_philox_key_fold_in _philox_key_split get_rng_state philox_rand philox_rand_like philox_seed_like "
        "set_rng_state",
    ),
    Group(
        "they are other spellings of random draws",
        "tests/python/answers/test_unrecorded.py",
        "_philox_normal _philox_uniform manual_seed normal_ normal_functional rand randint randn random",
    ),
    Group(
        "PyTorch no longer has them, or script cannot name them",
        "tests/python/answers/test_unrecorded.py",
        "_cast_Byte _cast_Char _cast_Double _cast_Float _cast_Half _cast_Int _cast_Long _cast_Short "
        "broadcast_shapes cholesky is_scripting matrix_rank prim::shape qr symeig",
    ),
    Group(
        "PyTorch is now built without XNNPACK, or does not run them from script",
        "tests/python/answers/test_unrecorded.py",
        "mkldnn_prepacked::conv2d_prepack mkldnn_prepacked::conv2d_run prepacked::conv2d_clamp_prepack "
        "prepacked::conv2d_clamp_run prepacked::conv2d_transpose_clamp_prepack "
        "prepacked::conv2d_transpose_clamp_run prepacked::linear_clamp_prepack prepacked::linear_clamp_run",
    ),
    Group(
        "they depend on the machine, or act on the host",
        "tests/python/answers/test_unrecorded.py",
        "_get_cpu_capability cuda pin_memory prim::Print warn",
    ),
]
