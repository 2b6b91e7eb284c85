"""A size that goes into a tensor and comes back as a number follows every later size."""

import numpy as np
import pytest

import rushlight

WAYS = {
    "int((torch.tensor(n) * 0.02).long())": lambda n: int(np.float32(n) * np.float32(0.02)),
    "int(torch.tensor(n).float().sqrt().to(torch.int32))": lambda n: int(n**0.5),
    "int(torch.tensor(n).to(torch.uint8))": lambda n: n % 256,
    "int(torch.tensor(n // 100).bool().long())": lambda n: int(n >= 100),
    "int(torch.tensor([n / 64]).floor().long()[0])": lambda n: n // 64,
    "int(torch.zeros(1, dtype=torch.int64).fill_(n / 70))": lambda n: n // 70,
    "int(torch.zeros(3, dtype=torch.int64).copy_(torch.tensor(n / 80)).sum())": lambda n: n // 80 * 3,
    "int(torch.full([], n // 90).clone().add_(1))": lambda n: n // 90 + 1,
    "int(torch._shape_as_tensor(x)[0].double().div(100).ceil().item())": lambda n: -(-n // 100),
    "int(torch.tensor(n - 60).clamp(0, 7).half())": lambda n: min(max(n - 60, 0), 7),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_size_through_a_tensor(way):
    source = f"import torch\ndef forward(x):\n    n = x.size(0)\n    return (x[:{way}] * 2).sum()\n"
    module = rushlight.load(source.encode(), thresholds={"static_versions": 0})
    for n in [20, 23, 27, 31, 35, 41, 45, 47, 64, 99, 100, 257, 1000, 333, 22, 5000]:
        assert module(np.ones(n, np.float32)) == 2 * min(n, WAYS[way](n)), n
    assert module.stats()["optimized_calls"] > 0
