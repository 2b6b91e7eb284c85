"""Hosts with small stacks, no threads to spare, or no leave to make memory executable."""

import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import rushlight

PRELUDE = """
import ctypes, os, resource, threading
import numpy as np, rushlight
x = np.random.default_rng(0).standard_normal((160, 160), np.float32)
def load(source, **options):
    return rushlight.load(source.encode(), **{"background_compile": False} | options)
def on_stack(kibibytes, work):
    threading.stack_size(kibibytes << 10)
    done = []
    thread = threading.Thread(target=lambda: done.append(work()))
    thread.start()
    thread.join()
    return done[0]
"""


def run_apart(script):
    """A crash or a hang must not take the other tests along."""
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    if done.returncode == 77:
        pytest.skip("the system cannot confine a process in this way")
    assert done.returncode == 0, done.stderr


def test_ordinary_models_are_optimized_on_a_small_stack():
    run_apart("""
        def work():
            for text in [
                "(x @ x).softmax(1) + torch.randn_like(x)",
                "x.repeat(1, 40) @ x.repeat(40, 1)",
                "torch.linalg.eig(x[:60, :60])[0].abs() + torch.fft.rfft(x)[0, :60].abs()",
                "torch.layer_norm(torch.conv2d(x.view(1, 16, 40, 40), x[:1, :144].view(1, 16, 3, 3)), [38])",
            ]:
                module = load(f"def f(x): return {text}", threads=2)
                for _ in range(4):
                    module(x)
                assert module.stats()["optimized_calls"], text
        on_stack(128, work)
    """)


def test_what_nests_too_deeply_for_the_stack_is_refused():
    run_apart("""
        def sources(depth):
            yield "def f(x): return " + "(" * depth + "x" + ")" * depth
            yield "def f(x): return x" + " + x" * depth
            yield "def f(x): return " + "torch.neg(" * depth + "x" + ")" * depth
            blocks = "".join(" " * (level + 1) + "if x.size(0) > 1:\\n" for level in range(depth))
            yield "def f(x):\\n" + blocks + " " * (depth + 1) + "x = x * 2\\n return x"
            exits = "".join(f" if x.size(0) == {-n}: return x\\n" for n in range(depth))
            yield "def f(x):\\n" + exits + " return -x"
            recursion = "def g(x, n: int) -> Tensor: return g(x, n - 1) if n else -x\\n"
            yield recursion + f"def f(x): return g(x, {depth})"
            wrap = "  z: List[Any] = [y]\\n  y = z\\n"
            yield f"def f(x):\\n y: Any = x\\n for _ in range({depth}):\\n{wrap} return y"

        def attempt(make):
            try:
                module = make()
                for _ in range(4):
                    module.call("f", x[:2, :2])
                return module
            except rushlight.Error as error:
                assert "nest" in str(error), error

        for depth in (20, 120, 390):
            for source in sources(depth):
                on_stack(128, lambda: attempt(lambda: load(source)))
                # What one thread has no room for is not held against the model.
                if attempt(lambda: load(source)):
                    module = load(source)
                    on_stack(128, lambda: attempt(lambda: module))
                    assert attempt(lambda: module)
                    on_stack(128, lambda: attempt(module.clone))
    """)


def test_calls_go_on_where_no_thread_can_start():
    run_apart("""
        module = load("def f(x): return torch.tanh(x @ x)", threads=2, background_compile=True)
        large = np.tile(x, (2, 2)) / 16
        want = module(large)
        if os.getuid() == 0:  # The limit does not bind root.
            os.setuid(65534)
        resource.setrlimit(resource.RLIMIT_NPROC, (1, 1))
        for _ in range(5):
            assert np.allclose(module(large), want, atol=1e-4)
        assert module.stats()["optimized_calls"]
    """)


def test_code_is_never_writable():
    def writable_code():
        return {line for line in Path("/proc/self/maps").read_text().splitlines() if "wx" in line.split()[1]}

    before = writable_code()
    module = rushlight.load(b"def f(x): return x.exp() + torch.rand_like(x)")
    for _ in range(4):
        module(np.ones(9, np.float32))
    assert module.stats()["kernel_launches"] > 0
    assert writable_code() <= before


@pytest.mark.parametrize("is_hardened", [False, True])
def test_a_parent_and_its_child_compile_without_touching_each_others_code(is_hardened):
    run_apart(f"""
        # PR_SET_MDWE forbids making memory executable.
        if {is_hardened} and ctypes.CDLL(None).prctl(65, 1, 0, 0, 0) != 0:
            os._exit(77)
        def check(module, factor, times=4):
            for _ in range(times):
                assert (module(x) == x * factor).all()
            assert module.stats()["kernel_launches"]
            return module
        old = check(load("def f(x): return x + x"), 2)
        if os.fork() == 0:
            del old
            check(load("def f(x): return -x"), -1)
            os._exit(0)
        new = check(load("def f(x): return x * 4"), 4)
        assert os.wait()[1] == 0
        check(old, 2), check(new, 4)
    """)
