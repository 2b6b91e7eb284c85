"""A classifier for three interleaved spirals. Rushlight loads this file as script, and PyTorch imports it."""

import torch
import torch.nn.functional as F


def spirals(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    labels = torch.arange(count) % 3
    radius = torch.linspace(0.1, 1.0, count)
    angle = radius * 4 + labels * 2.0944
    return torch.stack([radius * angle.cos(), radius * angle.sin()], 1), labels


def initial_weights(hidden: int) -> list[torch.Tensor]:
    """Scattered, but the same in both libraries, whose random streams differ."""
    weights: list[torch.Tensor] = []
    for rows, columns in [(hidden, 2), (hidden, hidden), (3, hidden)]:
        scattered = (torch.arange(rows * columns, dtype=torch.float64) ** 2).sin().float()
        weights.append(scattered.view([rows, columns]) * (2 / columns) ** 0.5)
        weights.append(torch.zeros([rows]))
    return weights


def loss(weights: list[torch.Tensor], x: torch.Tensor, labels: torch.Tensor, dropout: float) -> torch.Tensor:
    for layer in range(2):
        x = F.dropout(F.linear(x, weights[2 * layer], weights[2 * layer + 1]).tanh(), dropout, True)
    return F.nll_loss(F.linear(x, weights[4], weights[5]).log_softmax(1), labels)
