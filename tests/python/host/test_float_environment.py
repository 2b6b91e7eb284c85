"""A host's floating-point traps, rounding mode, flags and flushing."""

import ctypes
import platform
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the constants are those of x86-64")

libm = ctypes.CDLL("libm.so.6")
INVALID, DIVISION, OVERFLOW, UNDERFLOW, INEXACT = 1, 4, 8, 16, 32
TRAPS = INVALID | DIVISION | OVERFLOW | UNDERFLOW
UPWARD = 0x800
FLUSH_TO_ZERO = 0x8040
AWKWARD = b"""
def forward(x):
    constant = torch.ones(3) / torch.zeros(3)
    return 1 / x, x.log(), (x * 1e30).exp(), torch.lgamma(x), x.softmax(0), constant, math.exp(-1e3), 1e999
"""
X = np.array([0, -1, 0.5, 2, 3], np.float32)


@contextmanager
def environment(traps=0, rounding=0, flags=0, mxcsr=0):
    before, own = (ctypes.c_uint32 * 8)(), (ctypes.c_uint32 * 8)()
    libm.fegetenv(before)
    libm.feclearexcept(TRAPS | INEXACT)
    libm.fegetenv(own)
    own[7] |= mxcsr | flags
    libm.fesetenv(own)
    libm.fesetround(rounding)
    libm.feenableexcept(traps)
    try:
        yield
    finally:
        libm.fesetenv(before)


def state():
    """The x87 unit's control word, the SSE unit's modes, and the flags that Python itself does not raise."""
    image = (ctypes.c_uint32 * 8)()
    libm.fegetenv(image)
    return image[0] & 0xFFFF, image[7] & ~0x3F, libm.fetestexcept(TRAPS)


@pytest.mark.parametrize("options", [{}, {"tier": "interpreter"}, {"background_compile": True}], ids=str)
def test_nothing_traps_and_no_flag_changes(options):
    want = rushlight.load(AWKWARD)(X)
    with environment(traps=TRAPS):
        before = state()
        module = rushlight.load(AWKWARD, **options)
        for _ in range(4):
            got = module(X)
            module.wait_for_compiler()
        module.prepare(X[:3])
        outputs, backward = module.vjp(X)
        backward(X, X, *[None] * 6)
        with pytest.raises(rushlight.Error):
            rushlight.load(b"def f(x): return (1 / x).view(7)")(X)
        after = state()
    assert after == before
    assert module.stats()["optimized_calls"] or "tier" in options
    for ours, theirs in zip(got, want, strict=True):
        assert_array_equal(ours, theirs)


def test_the_hosts_flags_stay_raised():
    module = rushlight.load(AWKWARD)
    with environment(flags=OVERFLOW):
        module(X)
        assert libm.fetestexcept(TRAPS) == OVERFLOW


def test_helper_threads_neither_trap_nor_round_upwards():
    module, x = (
        rushlight.load(b"def f(x): return 1 / x + x.sin()", threads=2),
        np.arange(1 << 18, dtype=np.float32),
    )
    want = module(x)
    with environment(traps=TRAPS, rounding=UPWARD):
        results = [module(x) for _ in range(8)]
        assert libm.fegetround() == UPWARD
    assert module.stats()["optimized_calls"]
    for result in results:
        assert_array_equal(result, want)


def test_callbacks_see_the_hosts_environment_and_keep_their_changes():
    seen = []

    def look(*_):
        seen.append(state()[:2])

    def change():
        look()
        libm.fesetround(0)

    rushlight.register_operator("environment::change() -> ()", change)
    source = b"def f(x, last: bool):\n  y = 1 / x\n  if last: ops.environment.change()\n  return y / x"
    module = rushlight.load(source, on_event=look)
    with environment(traps=TRAPS, rounding=UPWARD):
        own = state()[:2]
        for _ in range(3):
            module(X, False)
        module.wait_for_compiler()
        events = len(seen)
        module(X, True)
        assert libm.fegetround() == 0
    assert events > 0
    assert seen[: events + 1] == [own] * (events + 1)


def test_flushing_to_zero_is_honoured():
    module, x = rushlight.load(b"def f(x): return x * 1e-10"), np.full(5, 1e-30, np.float32)
    for _ in range(4):
        with environment(traps=TRAPS, mxcsr=FLUSH_TO_ZERO):
            flushed = module(x)
        assert not flushed.any()
        assert module(x).all()
    assert module.stats()["optimized_calls"]
