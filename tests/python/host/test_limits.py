"""The memory limit, interrupt() and Ctrl-C."""

import signal
import subprocess
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight

# Its arguments' sizes do not tell how long it runs, so a call may start out with the GIL.
COUNTDOWN = b"""
def forward(x: Tensor, step: Tensor):
    while bool(x.sum() > 0):
        x = x - step
    return x
"""
ONE = np.ones(1, np.float32)
ZERO = np.zeros(1, np.float32)


@contextmanager
def signalled(handler, every=0.02):
    previous = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, every, every)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@pytest.fixture(params=[0, 300], ids=["cold", "hot"])
def countdown(request):
    module = rushlight.load(COUNTDOWN)
    for _ in range(request.param):
        module(ONE, ONE)
    yield module
    assert_array_equal(module(ONE * 3, ONE * 2), [-1])


def test_ctrl_c_raises_keyboard_interrupt(countdown):
    sender = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        sender.start()
        with pytest.raises(KeyboardInterrupt):
            countdown(ONE, ZERO)
    finally:
        signal.signal(signal.SIGINT, previous)


def test_another_thread_interrupts(countdown):
    stopped = threading.Event()

    def interrupt():
        while not stopped.wait(0.005):
            countdown.interrupt()

    interrupter = threading.Thread(target=interrupt)
    interrupter.start()
    with pytest.raises(rushlight.Interrupted, match="interrupted"):
        countdown(ONE, ZERO)
    stopped.set()
    interrupter.join()


def test_a_signal_handler_can_interrupt_a_call_but_not_reenter_it(countdown):
    refusals = []

    def handler(*_):
        try:
            countdown.stats()
        except rushlight.Error as error:
            refusals.append(str(error))
            countdown.interrupt()

    with signalled(handler), pytest.raises(rushlight.Interrupted):
        countdown(ONE, ZERO)
    assert "signal handler" in refusals[0]


def test_memory_limit():
    module = rushlight.load(b"def f(n: int): return torch.ones([n])", memory_limit=1 << 20)
    with pytest.raises(rushlight.Error, match="memory limit of 1048576 bytes"):
        module(1 << 20)
    assert module(1000).sum() == 1000
    with pytest.raises(rushlight.Error, match="memory_limit"):
        rushlight.load(b"def f(): return 1", memory_limit=-1)


def test_strings_count_towards_the_memory_limit():
    module = rushlight.load(
        b"def f(length: int, count: int): return len(['a' * length + str(i) for i in range(count)])",
        memory_limit=1 << 20,
    )
    for length, count in [(2 << 20, 1), (100_000, 20)]:
        with pytest.raises(rushlight.Error, match="memory limit"):
            module(length, count)
    assert module(100_000, 5) == 5


def test_the_command_takes_a_memory_limit(tmp_path):
    path = tmp_path / "f.py"
    path.write_text("def f(n: int): return torch.ones([n]).sum()")

    def run(count, limit):
        command = ["rushlight", "run", path, count, "--memory-limit", limit]
        return subprocess.run(command, capture_output=True, text=True)

    assert run("1000", "1MiB").stdout == "output: float32[] 1000\n"
    refused = run("1000000", "1MiB")
    assert (refused.returncode, "memory limit of 1048576 bytes" in refused.stderr) == (1, True)
    assert [run("1", limit).returncode for limit in ("lots", "-1", "0")] == [2, 2, 2]


def test_ctrl_c_ends_the_command(tmp_path):
    path = tmp_path / "f.py"
    path.write_bytes(COUNTDOWN)
    # A shell starts background jobs with SIGINT ignored, which the command would inherit.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    command = subprocess.Popen(["rushlight", "run", path, "ones:1", "zeros:1"])
    signal.signal(signal.SIGINT, previous)
    time.sleep(0.1)
    command.send_signal(signal.SIGINT)
    assert command.wait() == -signal.SIGINT


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.int64])
def test_the_smallest_integer_divided_by_minus_one_wraps(dtype):
    module = rushlight.load(b"""
def f(x, y, n: int):
    quotients = [x // y, x // n, x // -1, torch.div(x, y, rounding_mode="trunc")]
    return quotients, [x % y, x % n, x % -1, torch.fmod(x, y)]
""")
    smallest = np.full(37, np.iinfo(dtype).min, dtype)
    for _ in range(4):
        quotients, remainders = module(smallest, np.full(37, -1, dtype), -1)
        assert_array_equal(quotients, [smallest] * 4)
        assert_array_equal(remainders, 0)
    assert module.stats()["kernel_launches"] > 0


def test_the_smallest_int_divided_by_minus_one_wraps():
    module = rushlight.load(b"def f(a: int, b: int): return a // b, a % b, divmod(a, b), a / b, a // -1")
    smallest = -(2**63)
    assert module(smallest, -1) == (smallest, 0, (smallest, 0), 2.0**63, smallest)


def test_a_script_may_nest_lists_without_end():
    module = rushlight.load(b"""
def f(depth: int):
    nested: Any = 1
    for i in range(depth):
        outer: List[Any] = [nested]
        nested = outer
    return depth
""")
    assert module(500_000) == 500_000
