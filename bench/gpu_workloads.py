"""The GPU's workloads. Rushlight loads this file as script, and PyTorch imports it.

Each `NAME_inputs` makes the arguments of `NAME` on the anchor's device, with `shrink` times fewer elements.
"""

import torch
import torch.nn.functional as F


def copy(x: torch.Tensor) -> torch.Tensor:
    return x.clone()


def copy_inputs(anchor: torch.Tensor, shrink: int) -> list[torch.Tensor]:
    return [torch.randn([(1 << 26) // shrink], device=anchor.device)]


def dropout(x: torch.Tensor) -> torch.Tensor:
    return F.dropout(x, 0.1, True)


def dropout_inputs(anchor: torch.Tensor, shrink: int) -> list[torch.Tensor]:
    return copy_inputs(anchor, shrink)


def large_map(x: torch.Tensor) -> torch.Tensor:
    return torch.sigmoid(x * 1.5) * x + 1


def large_map_inputs(anchor: torch.Tensor, shrink: int) -> list[torch.Tensor]:
    return copy_inputs(anchor, shrink)


def dropout_block(x: torch.Tensor, bias: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
    return residual + F.dropout(F.gelu(bias + x), 0.1, True)


def dropout_block_inputs(anchor: torch.Tensor, shrink: int) -> list[torch.Tensor]:
    rows = max(512 // shrink, 1)
    return [torch.randn(size, device=anchor.device) for size in [[rows, 1024], [1024], [rows, 1024]]]


def asian_option(price: torch.Tensor) -> torch.Tensor:
    prices = torch.zeros_like(price)
    for _ in range(16):
        price = price * (torch.randn_like(price) * 0.05 + 0.001875).exp()
        prices = prices + price
    return (prices / 16 - 100).relu().mean()


def asian_option_inputs(anchor: torch.Tensor, shrink: int) -> list[torch.Tensor]:
    return [torch.full([max(65536 // shrink, 1)], 100.0, device=anchor.device)]


def policy_mlp(
    x: torch.Tensor,
    w1: torch.Tensor,
    b1: torch.Tensor,
    w2: torch.Tensor,
    b2: torch.Tensor,
    w3: torch.Tensor,
    b3: torch.Tensor,
    w4: torch.Tensor,
    b4: torch.Tensor,
) -> torch.Tensor:
    for weight, bias in [(w1, b1), (w2, b2), (w3, b3)]:
        x = F.elu(F.linear(x, weight, bias))
    return F.linear(x, w4, b4)


def policy_mlp_inputs(anchor: torch.Tensor, shrink: int) -> list[torch.Tensor]:
    sizes = [[1, 48], [512, 48], [512], [256, 512], [256], [128, 256], [128], [12, 128], [12]]
    return [torch.randn(size, device=anchor.device) * 0.1 for size in sizes]
