"""Interrupts that come in the middle of one long operator."""

import signal
import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight


def expanded(*shape):
    """Large to compute on, and small to hold."""
    return np.broadcast_to(np.ones(shape[-1], np.float32), shape)


def assert_stops(module, *arguments, stop=None, raises=rushlight.Interrupted):
    """Counts the processor's time, so that a busy machine does not matter."""
    sent = []
    clock = time.pthread_getcpuclockid(threading.get_ident())
    start = time.clock_gettime(clock)

    def send():
        while time.clock_gettime(clock) < start + 0.1 and not sent:
            time.sleep(0.005)
        if not sent:
            sent.append(time.clock_gettime(clock))
            (stop or module.interrupt)()

    sender = threading.Thread(target=send)
    sender.start()
    try:
        with pytest.raises(raises):
            module(*arguments)
    finally:
        sent.append(None)
        sender.join()
    assert time.clock_gettime(clock) - start < 0.7


@pytest.mark.parametrize(
    ("expression", "shape"),
    [
        ("x @ x", (4000, 4000)),
        ("torch.conv1d(x.view(1, 1, -1), x[:20000].view(1, 1, -1).expand(512, 1, -1))", (24000,)),
        ("x[:1].expand(1 << 20, 1 << 20).sum()", (1,)),
        ("x.sort(0)", (6_000_000,)),
        ("torch.linalg.inv(x)", (2500, 2500)),
        ("torch.linalg.eigvals(x)", (1500, 1500)),
        ("torch.linalg.svdvals(x)", (2000, 2000)),
        ("torch.linalg.matrix_exp(x)", (1000, 1000)),
        ("torch.fft.fft(x, 7_000_003)", (5,)),
        ("ops.torchvision.nms(torch.cat([x, x + 1e-4], 1), x[:, 0], 0.5)", (60_000, 2)),
    ],
)
def test_an_interpreted_operator_stops(expression, shape):
    module = rushlight.load(f"def f(x): return {expression}".encode(), tier="interpreter")
    assert_stops(module, np.random.default_rng(0).random(shape, np.float32))


def hot_at_any_size(source, shapes, **options):
    module = rushlight.load(source, **options)
    for size in range(70, 100):
        module(*[expanded(*shape) for shape in shapes(size)])
    return module


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("source", "shapes", "size"),
    [
        (b"def f(a, b): return a @ b", lambda n: [(n, 30 * n), (30 * n, n)], 3001),
        (b"def f(a, b): return (a * b).amax()", lambda n: [(n, n), (n, n)], 300_007),
        (b"def f(a, b): return (a - b).abs().amax(0)", lambda n: [(n, n), (n, n)], 300_007),
    ],
)
def test_a_kernel_for_any_size_stops(source, shapes, size, threads):
    module = hot_at_any_size(source, shapes, threads=threads)
    before = module.stats()
    assert_stops(module, *[expanded(*shape) for shape in shapes(size)])
    assert module.stats()["interpreted_ops"] == before["interpreted_ops"]
    small = [expanded(*shape) for shape in shapes(75)]
    assert_array_equal(module(*small), rushlight.load(source)(*small))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_long_kernel_stops_before_the_region_writes(threads):
    module = rushlight.load(
        b"def f(counts, total, a, b):\n  counts[0] += 1\n  total += a @ b",
        threads=threads,
        profile_runs=0,
    )
    counts, total = np.zeros(2, np.float32), np.zeros((2048, 2048), np.float32)
    arguments = counts, total, expanded(2048, 50_000), expanded(50_000, 2048)
    for _ in range(2):
        assert_stops(module, *arguments)
    assert module.stats()["kernel_launches"] > 0
    assert not counts.any()
    assert not total.any()


def test_an_interrupt_undoes_the_writes_that_were_made_in_place():
    module = rushlight.load(
        b"def f(table, at, a, b):\n  table.index_fill_(0, at, 1)\n  return (a @ b) * table[0]", profile_runs=0
    )
    table = np.zeros((8, 2048), np.float32)
    assert_stops(module, table, np.array([3, 0, 3]), expanded(2048, 50_000), expanded(50_000, 2048))
    assert module.stats()["kernel_launches"] > 2
    assert not table.any()


@pytest.mark.parametrize("tier", ["interpreter", "auto"])
def test_ctrl_c_stops_a_call_that_used_to_be_quick(tier):
    source = b"def f(x, y): return x.expand(y.size(0), y.size(0)).amax()"
    module = hot_at_any_size(source, lambda n: [(1,), (n,)], tier=tier)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert_stops(
            module,
            expanded(1),
            expanded(300_007),
            stop=lambda: signal.raise_signal(signal.SIGINT),
            raises=KeyboardInterrupt,
        )
    finally:
        signal.signal(signal.SIGINT, previous)


def test_an_interrupt_during_the_last_operator_is_not_lost():
    rushlight.register_operator("interrupts::last() -> ()", lambda: module.interrupt())
    module = rushlight.load(b"def f(): ops.interrupts.last()")
    with pytest.raises(rushlight.Interrupted):
        module()
