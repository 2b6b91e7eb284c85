"""Random programs of loops and branches, whose values share memory and are written in place, in two tiers.

RUSHLIGHT_FIRST_SEED and RUSHLIGHT_SEEDS choose a longer run.
"""

import os
import random

import numpy as np
from numpy.testing import assert_allclose

import rushlight

NAMES = ["a", "b", "c"]


class Program:
    """All tensors but `x` and `z` have four elements. No branch hangs on how a sum rounds."""

    def __init__(self, seed, takes_gradients):
        self.random = random.Random(seed)
        self.takes_gradients = takes_gradients
        self.lines = []
        self.loops = 0
        # Most hazards keep a loop from being kept, so each program has only some kinds of statement.
        self.kinds = self.random.sample(list(self.statements("0")), 4) + ["compute"] * 2

    def name(self):
        return self.random.choice(NAMES)

    def value(self, row):
        first, second = self.name(), self.name()
        return self.random.choice(
            [
                f"({first} + x[{row}]).tanh()",
                f"({first} * {second}).sin()",
                f"({first} @ w).cos()",
                f"{first} * 0.5 - y",
                f"(x[{row}] @ w + {first}).sigmoid()",
                f"{first}.flip([0]) * 0.75",
                f"x[{row}] * 0.5",
            ]
        )

    def statements(self, row):
        first, second = self.name(), self.name()
        return {
            "compute": f"{first} = {self.value(row)}",
            "alias": f"{first} = {second}",
            "swap": f"{first}, {second} = {second}, {first}",
            "view": f"{first} = {self.random.choice(['x', 'z'])}[{row}]",
            "in place": f"{first}.mul_(0.5).add_({self.value(row)})",
            "fill": f"z[{row}] = {first}",
            "fill and read": f"{first} = (z[n - 1 - {row}] + {second}).tanh()",
            "write argument": f"x[{row}] = {self.value(row)}" if not self.takes_gradients else "k += 2",
            "scatter": f"z.index_add_(0, torch.full([1], {row}), {first}.unsqueeze(0))",
            "append": f"outs.append({first})",
            "append new": f"outs.append({self.value(row)})",
            "cell": f"cells['p'] = (cells['q'] + {first}).tanh()",
            "cell alias": f"cells['q'], {first} = {first}, cells['p']",
            "count": f"k += int(({first} > 0.25).sum())",
            "scale": f"{first} = {first} * (1 / (k + 1))",
            "length": "k += len(outs)",
            "draw": f"{first} = torch.dropout({second}, 0.5, True) * 0.25",
            "detach": f"{first} = {second}.detach()",
            "mask": f"{first} = {first} * 0.5 + {second}[{second}.abs() >= 0].mean() / 4",
        }

    def block(self, depth, row, in_loop):
        pad = "  " * (depth + 1)
        for _ in range(self.random.randint(1, 4)):
            choice = self.random.random()
            condition = self.random.choice([f"bool(x[{row}, 1] > 0)", "bool(y[0] > 0)", f"{row} % 3 == 1"])
            if choice < (0.6 if depth == 0 else 0.1) and depth < 3:
                self.loop(depth)
            elif choice < (0.7 if depth == 0 else 0.22) and depth < 3:
                self.lines.append(f"{pad}if {condition}:")
                self.block(depth + 1, row, in_loop)
                if self.random.random() < 0.5:
                    self.lines.append(f"{pad}else:")
                    self.block(depth + 1, row, in_loop)
            elif choice < 0.26 and in_loop:
                self.lines += [f"{pad}if {condition}:", f"{pad}  {self.random.choice(['break', 'continue'])}"]
            else:
                self.lines.append(pad + self.statements(row)[self.random.choice(self.kinds)])

    def loop(self, depth):
        pad = "  " * (depth + 1)
        self.loops += 1
        counter = f"t{self.loops}"
        if self.random.random() < 0.15:
            self.lines += [f"{pad}{counter} = -1", f"{pad}while {counter} + 1 < n:", f"{pad}  {counter} += 1"]
        else:
            bounds = self.random.choice(["n", "n", "n", "1, n", "n - 1, -1, -1", "0, n, 2", "n // 3"])
            self.lines.append(f"{pad}for {counter} in range({bounds}):")
        self.block(depth + 1, counter, True)

    def source(self):
        self.lines = ["def forward(x: Tensor, y: Tensor, w: Tensor):", "  n, k = x.size(0), 0"]
        if self.takes_gradients:
            self.lines += [f"  {name} = {name}.detach().requires_grad_()" for name in "xyw"]
        self.lines += [
            f"  {name} = {self.random.choice(['y', 'y * 2', 'y * 2', 'torch.zeros_like(y)'])}"
            for name in NAMES
        ]
        self.lines += ["  z, outs, cells = torch.zeros_like(x), [y * 1], {'p': y * 3, 'q': y * 4}"]
        self.block(0, "0", False)
        parts = [*NAMES, "z", "outs", "torch.stack(outs)", "outs[-1]", "cells", "k", "a + b"]
        results = self.random.sample(parts, self.random.randint(1, 3))
        if self.takes_gradients:
            terms = self.random.sample([*NAMES, "z", "torch.stack(outs)", "cells['p']"], 3)
            total = " + ".join(f"{term}.sin().sum()" for term in terms)
            self.lines.append(
                f"  grads = torch.autograd.grad([{total} + y.sum()], [x, y, w], allow_unused=True)"
            )
            results = ["[g if g is None else g * 1 for g in grads]"]
        return "\n".join([*self.lines, f"  return {', '.join(results)}", ""])


def leaves_of(value):
    if isinstance(value, dict):
        value = list(value.values())
    return (
        [leaf for item in value for leaf in leaves_of(item)] if isinstance(value, list | tuple) else [value]
    )


def outcome(module, arguments):
    """What a caller can see: the results or the error, the arguments, and the generator."""
    copies = [argument.copy() for argument in arguments]
    try:
        result = module(*copies)
    except rushlight.Error as error:
        result = str(error)
    return leaves_of([result, copies, module.rng_state])


def assert_alike(got, wanted):
    assert [type(leaf) for leaf in got] == [type(leaf) for leaf in wanted]
    arrays = [(a, b) for a, b in zip(got, wanted, strict=True) if isinstance(a, np.ndarray)]
    assert [a for a in got if not isinstance(a, np.ndarray)] == [
        b for b in wanted if not isinstance(b, np.ndarray)
    ]
    for index, (a, b) in enumerate(arrays):
        assert (a.shape, a.strides) == (b.shape, b.strides)
        assert_allclose(a, b, rtol=1e-7, atol=1e-9)
        for c, d in arrays[max(0, index - 4) : index] + arrays[-3:]:
            assert np.may_share_memory(a, c) == np.may_share_memory(b, d)


def check_program(seed):
    """Says whether the program ended up as one region with a loop."""
    source = Program(seed, takes_gradients=seed % 3 == 0).source()
    reference = rushlight.load(source.encode(), tier="interpreter", seed=1)
    module = rushlight.load(source.encode(), seed=1)
    numbers = np.random.default_rng(seed)
    for length in [5, 6, 7, 8, 9, 6, 5, 1, 2, 3, 7, 4, 8, 6]:
        arguments = [numbers.uniform(-1, 1, shape) for shape in [(length, 4), (4,), (4, 4)]]
        try:
            assert_alike(outcome(module, arguments), outcome(reference, arguments))
        except AssertionError as failure:
            raise AssertionError(f"seed {seed}, length {length}:\n{source}") from failure
    try:
        graph = module.graph()
    except rushlight.Error:  # Every call has failed.
        return False
    return "prim::Loop" in graph and "Not specialized" not in graph


def test_random_loops_agree_with_the_interpreter():
    first, count = (
        int(os.environ.get("RUSHLIGHT_FIRST_SEED", "0")),
        int(os.environ.get("RUSHLIGHT_SEEDS", "120")),
    )
    assert sum(check_program(seed) for seed in range(first, first + count)) > count // 4
