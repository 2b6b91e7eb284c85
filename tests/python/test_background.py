import os
import subprocess
import sys
import textwrap
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rushlight

DOUBLING = b"def f(x): return x * 2"
ONES = np.ones(2, np.float32)


def run_python(source):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(source)], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_calls_go_on_interpreted_while_another_thread_compiles():
    module = rushlight.load(DOUBLING, background_compile=True)
    for _ in range(3):
        assert_array_equal(module(ONES), [2, 2])
    assert module.stats()["optimized_calls"] == 0
    module.wait_for_compiler()
    assert_array_equal(module(ONES), [2, 2])
    assert (module.stats()["optimized_calls"], module.stats()["versions"]) == (1, 1)


def test_the_compilers_thread_ends_with_its_work():
    threads = len(os.listdir("/proc/self/task"))
    module = rushlight.load(DOUBLING, background_compile=True)
    while module.stats()["optimized_calls"] == 0:
        module(ONES)
    for _ in range(1000):
        time.sleep(0 if len(os.listdir("/proc/self/task")) <= threads else 0.01)
    assert len(os.listdir("/proc/self/task")) <= threads


def test_a_process_may_fork_or_exit_while_it_compiles():
    assert (
        run_python("""
        import os, numpy as np, rushlight
        def start():
            module = rushlight.load(b"def f(x):\\n" + b"  x = (x * 0.5).tanh()\\n" * 200 + b"  return x")
            for _ in range(3):
                module(np.ones(3, np.float32))
            return module
        module = start()
        if os.fork() == 0:
            module(np.ones(3, np.float32))
            start().wait_for_compiler()
            os._exit(module.stats()["optimized_calls"])
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        kept = start()
    """)
        == "1\n"
    )


@pytest.mark.parametrize("background", [False, True])
def test_prepare_makes_every_call_optimized_and_changes_nothing(archive, background):
    module = rushlight.load(archive, background_compile=background, profile_runs=50)
    module.learn.prepare(ONES, rate=0.5)
    module.keep.prepare(ONES)
    module.prepare(ONES)
    assert_array_equal(module.get_attribute("weight"), [2, 3])
    assert_array_equal(module.get_attribute("state"), [5, 6])
    assert module.stats()["calls"] == 0
    assert_array_equal(module(ONES), [2, 3])
    assert module.stats()["optimized_calls"] == 1


def test_prepare_leaves_the_arguments_and_the_generator_alone():
    source = b"def f(x):\n  x.add_(1)\n  return x + torch.rand_like(x)"
    module, reference = (rushlight.load(source, seed=3, tier=tier) for tier in ("auto", "interpreter"))
    x = ONES.copy()
    module.prepare(x)
    assert_array_equal(x, ONES)
    assert_array_equal(module(x), reference(ONES.copy()))
    assert module.stats()["optimized_calls"] == 1


def test_prepare_raises_what_the_call_would():
    module = rushlight.load(b"def f(x): return x @ x.t()[:1]")
    with pytest.raises(rushlight.Error, match="matmul"):
        module.prepare(np.ones((2, 2), np.float32))
    assert module.stats()["calls"] == 0


def test_without_executable_memory_the_interpreter_runs_and_says_why():
    output = run_python("""
        import ctypes, errno, struct, numpy as np, rushlight
        events = []
        module = rushlight.load(b"def f(x): return x * 2", background_compile=False, on_event=events.append)
        # A filter for this process: mmap and mprotect fail when they ask for PROT_EXEC.
        load, equal, any_bit, give = 0x20, 0x15, 0x45, 0x06
        steps = [(load, 0, 0, 0), (equal, 1, 0, 9), (equal, 0, 3, 10), (load, 0, 0, 32), (any_bit, 0, 1, 4),
                 (give, 0, 0, 0x50000 | errno.EACCES), (give, 0, 0, 0x7FFF0000)]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        prctl = ctypes.CDLL(None).prctl
        assert prctl(38, 1, 0, 0, 0) == 0
        assert prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0
        print([module(np.ones(1, np.float32)).item() for _ in range(4)], module.stats()["versions"])
        print(events[0]["outcome"], events[0]["reason"], module.graph().splitlines()[0])
    """)
    assert output.startswith("[2.0, 2.0, 2.0, 2.0] 0\ninterpreted the system gives no executable memory")
    assert "# Not specialized: the system gives no executable memory" in output


def test_prepare_stops_where_further_calls_would_fail(archive):
    module = rushlight.load(archive)
    module.pop.prepare()
    assert_array_equal(module.pop(), 10)
    assert module.stats()["optimized_calls"] == 1


def test_clones_with_weights_of_their_own_come_to_share_a_version(archive):
    module = rushlight.load(archive)
    clones = [module.clone() for _ in range(12)]
    for number, clone in enumerate(clones):
        clone.set_attribute("weight", ONES * number)
        for _ in range(4):
            assert_array_equal(clone(ONES), [number, number])
    assert [clone.stats()["optimized_calls"] for clone in clones[4:]] == [4] * 8
    assert_array_equal(module(ONES), [2, 3])
