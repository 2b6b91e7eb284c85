"""These take whichever driver there is. scripts/test gives them the stand-in."""

import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rushlight

SOURCE = b"def f(x, y): x.add_(1); return x * y, x[1:]"


def has_driver():
    try:
        return rushlight.load(SOURCE, device="cuda") is not None
    except rushlight.Unsupported:
        return False


needs_driver = pytest.mark.skipif(not has_driver(), reason="there is no CUDA driver")


class Foreign:
    """Another library's float32 vector on the GPU: NumPy's description of it, moved there."""

    def __init__(self, numbers):
        self.array, self.streams = np.array(numbers, np.float32), []
        driver, context, self.address = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
        size = ctypes.c_size_t(self.array.nbytes)
        assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
        assert driver.cuCtxPushCurrent_v2(context) == 0
        assert driver.cuMemAlloc_v2(ctypes.byref(self.address), size) == 0
        assert driver.cuMemcpyHtoDAsync_v2(self.address, self.array.ctypes, size, None) == 0
        assert driver.cuCtxPopCurrent_v2(ctypes.byref(context)) == 0

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        capsule = self.array.__dlpack__()
        pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        tensor = pointer_in(capsule, b"dltensor")
        ctypes.c_void_p.from_address(tensor).value = self.address.value
        ctypes.c_int32.from_address(tensor + 8).value = 2
        return capsule


class Passed:
    """Shows only the protocol of a DeviceArray."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@needs_driver
def test_gradients_stay_on_the_gpu_and_draw_the_cpus_mask():
    source = b"def f(x, w): return torch.dropout((x @ w).tanh(), 0.5, True)[1:]"
    x = np.linspace(-1, 1, 16).reshape(4, 4)
    on_gpu, on_cpu = (rushlight.load(source, device=device, seed=1) for device in ("cuda", "cpu"))
    for _ in range(4):
        got, wanted = (module.vjp(x, x)[1](x[1:]).inputs for module in (on_gpu, on_cpu))
        np.testing.assert_allclose(got, wanted, atol=1e-12)
    assert (on_gpu.stats()["optimized_calls"], on_gpu.stats()["host_fallbacks"]) == (4, 0)


@needs_driver
def test_host_arrays_go_there_and_back():
    module = rushlight.load(SOURCE, device="cuda")
    x = np.zeros(3, np.float32)
    for call in range(1, 6):
        product, tail = module(x, np.arange(3, dtype=np.float32))
        assert product.tolist() == [0, call, 2 * call]
        assert x.tolist() == [call] * 3
        assert np.shares_memory(tail, x)
    assert module.stats()["optimized_calls"] == 3
    assert module.stats()["host_fallbacks"] == 0


@needs_driver
def test_dlpack_in_and_out():
    module = rushlight.load(SOURCE, device="cuda")
    x = Foreign([0, 1])
    for call in range(1, 6):
        product, tail = module(x, np.float32(2))
        assert (product.shape, product.dtype, product.__dlpack_device__()) == ((2,), "float32", (2, 0))
        assert tail.numpy().tolist() == [call + 1]
        assert module(Passed(product), product)[0].numpy().tolist() == [
            (2 * call + 1) ** 2,
            (2 * call + 3) ** 2,
        ]
    assert x.streams == [1] * 5
    with pytest.raises(rushlight.Error, match="is on cuda:0 but the module is on the CPU"):
        rushlight.load(SOURCE)(x, x)


@pytest.mark.parametrize("has_wheel", [False, True])
def test_cublas_is_found_in_its_wheel_or_else_reported(has_wheel, tmp_path):
    stand_in = Path(os.environ.get("LD_LIBRARY_PATH", "").split(":")[0])
    if not (stand_in / "libcublas.so.13").exists():
        pytest.skip("this needs the stand-in")
    shutil.copy(stand_in / "libcuda.so.1", tmp_path)
    # These hide any real library from the loader.
    for version in (11, 12, 13):
        shutil.copy(stand_in / "libcudnn.so.9", tmp_path / f"libcublas.so.{version}")
    (wheel := tmp_path / "nvidia/cu13/lib").mkdir(parents=True)
    if has_wheel:
        shutil.copy(stand_in / "libcublas.so.13", wheel)
    program = f"""
import sys, numpy, rushlight
sys.path.insert(0, {str(tmp_path)!r})
module = rushlight.load(b"def f(x): return x @ x", device="cuda", precision="tf32")
module.prepare(numpy.ones((256, 256), numpy.float32))
print(module.explain(), module.graph("assembly"))
"""
    settings = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    said = subprocess.check_output([sys.executable, "-c", program], env=settings, text=True)
    assert ("cuBLAS could not be loaded" in said, "tf32.tf32" in said) == (not has_wheel, not has_wheel)


def test_without_a_driver_the_cpu_still_works():
    program = f"""
import ctypes.util, numpy, rushlight
try:
    rushlight.load({SOURCE}, device="cuda")
    print("there is a driver")
except rushlight.Unsupported as error:
    print(error, rushlight.load({SOURCE})(numpy.ones(1), numpy.ones(1))[0])
"""
    plain = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    said = subprocess.check_output([sys.executable, "-c", program], env=plain, text=True)
    if said.startswith("there is a driver"):
        pytest.skip("a real driver is installed")
    assert "NVIDIA driver" in said
    assert said.endswith("[2.]\n")


@needs_driver
def test_a_custom_operator_sees_overlapping_views_on_the_host():
    def bump(first, second):
        first += 1
        second *= 2
        return second[1:]

    rushlight.register_operator("gpu::bump_(Tensor(a!) first, Tensor(b!) second) -> Tensor(b)", bump)
    source = b"def f(x):\n  y = x + 1\n  ops.gpu.bump_(y[:2], y[1:]).neg_()\n  return y * 1"
    module = rushlight.load(source, device="cuda")
    for _ in range(5):
        np.testing.assert_array_equal(module(np.arange(3, dtype=np.float32)), [2, 6, -6])
    assert module.stats()["host_fallbacks"] == 5


@needs_driver
def test_the_compilers_thread_and_saved_profiles_serve_a_gpu(archive, tmp_path):
    x = np.ones(2, np.float32)
    module = rushlight.load(archive, device="cuda", background_compile=True)
    for _ in range(5):
        assert module(x).tolist() == [2, 3]
        module.wait_for_compiler()
    assert module.stats()["optimized_calls"] == 2
    assert ".entry" in module.graph("assembly")
    module.save_profile(tmp_path / "profile")
    again = rushlight.load(archive, device="cuda", profile=tmp_path / "profile")
    assert again(x).tolist() == [2, 3]
    assert again.stats()["optimized_calls"] == 1
